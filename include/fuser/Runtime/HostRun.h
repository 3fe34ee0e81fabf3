//===- HostRun.h - Runs a Program on tensors in host memory -----*- C++ -*-===//

#ifndef FUSER_RUNTIME_HOSTRUN_H
#define FUSER_RUNTIME_HOSTRUN_H

#include "fuser/Runtime/Executable.h"
#include "fuser/Support/Tensor.h"

namespace fuser {

/// Copies the tensors, which are in the program's order, to the GPU, runs
/// `prepare` and `forward`, and returns the outputs. What the program writes
/// starts as NaN, and a write just outside any buffer is an error.
llvm::Expected<std::vector<Tensor>> runOnDevice(const Executable &executable,
                                                llvm::ArrayRef<Tensor> inputs,
                                                llvm::ArrayRef<Tensor> params,
                                                llvm::ArrayRef<int64_t> sizes);

} // namespace fuser

#endif // FUSER_RUNTIME_HOSTRUN_H
