//===- Nvrtc.h - Compiles one translation unit ------------------*- C++ -*-===//

#ifndef FUSER_LIB_RUNTIME_NVRTC_H
#define FUSER_LIB_RUNTIME_NVRTC_H

#include "fuser/Runtime/KernelCompiler.h"
#include "llvm/Support/VersionTuple.h"

namespace fuser {

/// Everything that NVRTC is given.
struct TranslationUnit {
  std::string fileName;
  std::string source;
  std::vector<const Header *> headers;
  std::vector<std::string> flags;
  CodeFormat format = CodeFormat::Cubin;
};

// X(name, parameters...), as in CudaDriver.h.
#define FUSER_NVRTC_FUNCTIONS(X)                                               \
  X(nvrtcVersion, int *, int *)                                                \
  X(nvrtcGetNumSupportedArchs, int *)                                          \
  X(nvrtcGetSupportedArchs, int *)                                             \
  X(nvrtcCreateProgram, void **, const char *, const char *, int,              \
    const char *const *, const char *const *)                                  \
  X(nvrtcDestroyProgram, void **)                                              \
  X(nvrtcCompileProgram, void *, int, const char *const *)                     \
  X(nvrtcGetProgramLogSize, void *, size_t *)                                  \
  X(nvrtcGetProgramLog, void *, char *)                                        \
  X(nvrtcGetCUBINSize, void *, size_t *)                                       \
  X(nvrtcGetCUBIN, void *, char *)                                             \
  X(nvrtcGetPTXSize, void *, size_t *)                                         \
  X(nvrtcGetPTX, void *, char *)

struct Nvrtc {
#define FUSER_DECLARE(name, ...) int (*name)(__VA_ARGS__) = nullptr;
  FUSER_NVRTC_FUNCTIONS(FUSER_DECLARE)
#undef FUSER_DECLARE
  const char *(*nvrtcGetErrorString)(int) = nullptr;

  llvm::VersionTuple version;
  /// Tells apart the builds of one version.
  std::string build;
  /// The architectures that it knows.
  std::vector<int> archs;

  static llvm::Expected<const Nvrtc &> get();
  llvm::Error load();

  /// `arch` if NVRTC knows it, and else the first architecture of the latest
  /// generation up to `arch` that it knows.
  int findNearestArch(int arch) const;

  /// Leaves the result's key empty.
  llvm::Expected<CompiledKernel> compile(const TranslationUnit &unit) const;
};

} // namespace fuser

#endif // FUSER_LIB_RUNTIME_NVRTC_H
