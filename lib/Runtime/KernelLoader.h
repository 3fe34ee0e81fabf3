//===- KernelLoader.h - Loads kernels into a context ------------*- C++ -*-===//

#ifndef FUSER_LIB_RUNTIME_KERNELLOADER_H
#define FUSER_LIB_RUNTIME_KERNELLOADER_H

#include "fuser/Support/Program.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

namespace fuser {

/// Returns a CUfunction of the current context for each kernel, which was
/// written for `arch`. A context loads each distinct kernel once and keeps it,
/// as a CUDA graph may outlive the executable that it captured.
llvm::Expected<std::vector<void *>> loadKernels(llvm::ArrayRef<Kernel> kernels,
                                                llvm::ArrayRef<Header> headers,
                                                int arch);

/// Returns the one cuBLASLt handle of the current context.
llvm::Expected<void *> loadProductLibrary();

} // namespace fuser

#endif // FUSER_LIB_RUNTIME_KERNELLOADER_H
