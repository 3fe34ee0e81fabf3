//===- KernelCompiler.h - NVRTC behind a disk cache -------------*- C++ -*-===//
//
// Nothing here needs a GPU.
//
//===----------------------------------------------------------------------===//

#ifndef FUSER_RUNTIME_KERNELCOMPILER_H
#define FUSER_RUNTIME_KERNELCOMPILER_H

#include "fuser/Support/Program.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

namespace fuser {

enum class CodeFormat : uint8_t {
  /// Machine code for one architecture.
  Cubin,
  /// What the driver can compile for that architecture and all later ones.
  Ptx,
};

struct CompiledKernel {
  /// A digest of everything that `code` depends on.
  std::string key;
  std::string code;
  /// NVRTC's warnings and, for a cubin, ptxas's count of registers and spills.
  std::string log;
};

/// Compiles, in parallel, those of `kernels` that the disk cache lacks.
llvm::Expected<std::vector<CompiledKernel>>
compileKernels(llvm::ArrayRef<Kernel> kernels, llvm::ArrayRef<Header> headers,
               int arch, CodeFormat format = CodeFormat::Cubin);

/// Totals for this process.
struct CompileStatistics {
  /// Kernels that NVRTC compiled.
  int64_t compiledKernels = 0;
  /// Kernels that a cache had.
  int64_t cachedKernels = 0;
  /// Wall time spent waiting for NVRTC.
  double seconds = 0;
};

CompileStatistics getCompileStatistics();

} // namespace fuser

#endif // FUSER_RUNTIME_KERNELCOMPILER_H
