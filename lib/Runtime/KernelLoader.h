//===- KernelLoader.h - Loads kernels into a context ------------*- C++ -*-===//

#ifndef FUSER_LIB_RUNTIME_KERNELLOADER_H
#define FUSER_LIB_RUNTIME_KERNELLOADER_H

#include "Steps.h"

#include <map>
#include <mutex>

namespace fuser {

/// Returns a CUfunction of the current context for each kernel, which was
/// written for `arch`. A context loads each distinct kernel once and keeps it,
/// as a CUDA graph may outlive the executable that it captured.
llvm::Expected<std::vector<void *>> loadKernels(llvm::ArrayRef<Kernel> kernels,
                                                llvm::ArrayRef<Header> headers,
                                                int arch);

/// One program's handles, in each context that has run it.
class HandlesByContext {
public:
  /// Those of the current context, which its first call loads.
  llvm::Expected<const Handles &> get(const Program &program);

private:
  std::mutex mutex;
  std::map<unsigned long long, Handles> byId;
};

} // namespace fuser

#endif // FUSER_LIB_RUNTIME_KERNELLOADER_H
