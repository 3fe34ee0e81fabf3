//===- CudaDriver.h - The part of cuda.h that fuser calls -------*- C++ -*-===//
//
// These follow CUDA's binary interface, so that building needs no toolkit.
// The emulator, which the tests call through them, uses the real headers.
//
//===----------------------------------------------------------------------===//

#ifndef FUSER_LIB_RUNTIME_CUDADRIVER_H
#define FUSER_LIB_RUNTIME_CUDADRIVER_H

#include "llvm/ADT/Twine.h"
#include "llvm/Support/Error.h"

namespace fuser::cuda {

using Result = int;

inline constexpr Result kErrorOutOfMemory = 2;

inline constexpr int kDeviceClockRate = 13;
inline constexpr int kDeviceMultiprocessorCount = 16;
inline constexpr int kDeviceMemoryClockRate = 36;
inline constexpr int kDeviceMemoryBusWidth = 37;
inline constexpr int kDeviceCapabilityMajor = 75;
inline constexpr int kDeviceCapabilityMinor = 76;

inline constexpr int kFunctionMaxDynamicSharedBytes = 8;
inline constexpr int kLaunchProgrammaticSerialization = 6;

struct LaunchAttribute {
  int id;
  alignas(8) int value[16];
};

struct LaunchConfig {
  unsigned grid[3];
  unsigned block[3];
  unsigned sharedBytes;
  void *stream;
  LaunchAttribute *attributes;
  unsigned attributeCount;
};

// X(name, the suffix of its symbol, parameters...). Handles are `void *`, and
// so are device pointers, which are passed alike on 64-bit hosts.
#define FUSER_CUDA_FUNCTIONS(X)                                                \
  X(cuInit, "", unsigned)                                                      \
  X(cuGetErrorName, "", Result, const char **)                                 \
  X(cuGetErrorString, "", Result, const char **)                               \
  X(cuDeviceGet, "", int *, int)                                               \
  X(cuDeviceGetName, "", char *, int, int)                                     \
  X(cuDeviceGetAttribute, "", int *, int, int)                                 \
  X(cuDevicePrimaryCtxRetain, "", void **, int)                                \
  X(cuCtxGetCurrent, "", void **)                                              \
  X(cuCtxSetCurrent, "", void *)                                               \
  X(cuCtxGetDevice, "", int *)                                                 \
  X(cuCtxGetId, "", void *, unsigned long long *)                              \
  X(cuModuleLoadData, "", void **, const void *)                               \
  X(cuModuleGetFunction, "", void **, void *, const char *)                    \
  X(cuFuncSetAttribute, "", void *, int, int)                                  \
  X(cuLaunchKernelEx, "", const LaunchConfig *, void *, void **, void **)      \
  X(cuTensorMapEncodeTiled, "", void *, int, uint32_t, void *,                 \
    const uint64_t *, const uint64_t *, const uint32_t *, const uint32_t *,    \
    int, int, int, int)                                                        \
  X(cuTensorMapEncodeIm2col, "", void *, int, uint32_t, void *,                \
    const uint64_t *, const uint64_t *, const int *, const int *, uint32_t,    \
    uint32_t, const uint32_t *, int, int, int, int)                            \
  X(cuMemGetInfo, "_v2", size_t *, size_t *)                                   \
  X(cuMemAlloc, "_v2", void **, size_t)                                        \
  X(cuMemFree, "_v2", void *)                                                  \
  X(cuMemcpyHtoD, "_v2", void *, const void *, size_t)                         \
  X(cuMemcpyDtoH, "_v2", void *, void *, size_t)                               \
  X(cuMemcpyDtoDAsync, "_v2", void *, void *, size_t, void *)                  \
  X(cuMemsetD8Async, "", void *, unsigned char, size_t, void *)                \
  X(cuStreamSynchronize, "", void *)                                           \
  X(cuEventCreate, "", void **, unsigned)                                      \
  X(cuEventRecord, "", void *, void *)                                         \
  X(cuEventElapsedTime, "", float *, void *, void *)                           \
  X(cuEventDestroy, "_v2", void *)

struct Driver {
#define FUSER_DECLARE(name, suffix, ...) Result (*name)(__VA_ARGS__) = nullptr;
  FUSER_CUDA_FUNCTIONS(FUSER_DECLARE)
#undef FUSER_DECLARE

  /// Loads and initializes the driver on first use.
  static llvm::Expected<const Driver &> get();
  llvm::Error load();

  /// Turns a failure into "cannot <action>: <cause>".
  llvm::Error check(Result result, const llvm::Twine &action) const {
    return result == 0 ? llvm::Error::success() : describe(result, action);
  }

  /// Returns this thread's context, which becomes the first GPU's primary one
  /// if there is none.
  llvm::Expected<void *> requireContext() const;

  /// The current context's id. Unlike its address, that is never used again.
  llvm::Expected<unsigned long long> identifyContext() const;

private:
  llvm::Error describe(Result result, const llvm::Twine &action) const;
};

} // namespace fuser::cuda

#endif // FUSER_LIB_RUNTIME_CUDADRIVER_H
