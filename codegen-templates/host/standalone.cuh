// A standalone file's way to CUDA: the runtime API, with no link to the driver.
#pragma once

#include "host/queue.cuh"

#include <cuda_runtime_api.h>
#include <initializer_list>

namespace fuser::host {
namespace {

#ifdef __CUDA_ARCH_LIST__
constexpr int kBuiltArchs[] = {__CUDA_ARCH_LIST__}; // The oldest comes first.
#else
constexpr int kBuiltArchs[] = {0};
#endif

/// Code for an architecture before sm_90 does not wait for the kernel ahead of
/// it, even on a later GPU, so the stream must.
constexpr bool kCanOverlap = kBuiltArchs[0] >= 900;

struct RuntimeApi {
  static int copy(char *to, char *from, int64_t bytes, void *stream) {
    return cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice,
                           cudaStream_t(stream));
  }

  static int clear(char *to, int64_t bytes, void *stream) {
    return cudaMemsetAsync(to, 0, bytes, cudaStream_t(stream));
  }

  static int launch(const void *kernel, const Grid &grid, unsigned blocks,
                    void **arguments, void *stream) {
#if CUDART_VERSION >= 11080
    cudaLaunchAttribute overlap = {};
    overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    overlap.val.programmaticStreamSerializationAllowed = 1;
    cudaLaunchConfig_t config = {};
    config.gridDim = dim3(blocks);
    config.blockDim = dim3(grid.threads);
    config.dynamicSmemBytes = grid.sharedBytes;
    config.stream = cudaStream_t(stream);
    config.attrs = &overlap;
    config.numAttrs = kCanOverlap && grid.overlapsPrevious ? 1 : 0;
    return cudaLaunchKernelExC(&config, kernel, arguments);
#else
    return cudaLaunchKernel(kernel, dim3(blocks), dim3(grid.threads), arguments,
                            grid.sharedBytes, cudaStream_t(stream));
#endif
  }

  static int findEncoders(Encoders &encoders) {
    static Encoders found{};
    static const int status = [] {
      int first = findInDriver("cuTensorMapEncodeTiled", found.tiled);
      return first ? first
                   : findInDriver("cuTensorMapEncodeIm2col", found.im2col);
    }();
    encoders = found;
    return status;
  }

private:
  template <class Function>
  static int findInDriver(const char *name, Function &function) {
    void *address = nullptr;
    // A file that CUDA 12.5 or later has built may run on an earlier
    // libcudart.so.12, such as PyTorch's, which lacks the newer function.
#if CUDART_VERSION >= 13000
    int status = cudaGetDriverEntryPointByVersion(name, &address, 12000,
                                                  cudaEnableDefault);
#else
    int status = cudaGetDriverEntryPoint(name, &address, cudaEnableDefault);
#endif
    function = reinterpret_cast<Function>(address);
    return status == 0 && !function ? cudaErrorInsufficientDriver : status;
  }
};

/// Whether no size is negative, and their product is at most `limit` with each
/// counted as 1 at least.
inline bool isWithin(std::initializer_list<int64_t> sizes, int64_t limit) {
  for (int64_t size : sizes) {
    if (size < 0 || size > limit)
      return false;
    limit /= size > 0 ? size : 1;
  }
  return true;
}

/// The product of `factors` plus `offset`, over `divisor` and rounded down. It
/// is 0 where that is not positive, or a factor is negative or absurd.
inline int64_t deriveSize(std::initializer_list<int64_t> factors,
                          int64_t offset, int64_t divisor) {
  if (!isWithin(factors, INT64_MAX / 2))
    return 0;
  int64_t product = 1;
  for (int64_t factor : factors)
    product *= factor;
  return product + offset > 0 ? (product + offset) / divisor : 0;
}

/// The queue of one call of the C interface.
struct Call : Queue<RuntimeApi> {
  Call(cudaStream_t stream, const Sizes &sizes = {}, bool isWithinLimits = true)
      : Queue({}, stream, sizes) {
    if (!isWithinLimits)
      status = cudaErrorInvalidValue;
  }

  /// Checks a pointer of the caller's.
  char *accept(const void *pointer, bool hasBytes = true) {
    if (status == 0 && hasBytes && !pointer)
      status = cudaErrorInvalidValue;
    if (status == 0 && hasBytes && reinterpret_cast<uintptr_t>(pointer) % 16)
      status = cudaErrorMisalignedAddress;
    return static_cast<char *>(const_cast<void *>(pointer));
  }

  char *accept(const void *const *pointers, int index, bool hasBytes) {
    return accept(pointers ? pointers[index] : nullptr, hasBytes);
  }

  template <class Kernel>
  void launch(Kernel *kernel, const Grid &grid,
              std::initializer_list<Argument> arguments) {
    void *address = reinterpret_cast<void *>(kernel);
    // This also gives a new thread the context that tensor maps need.
    if (status == 0 && grid.work > 0 && grid.sharedBytes > 0)
      status = cudaFuncSetAttribute(address,
                                    cudaFuncAttributeMaxDynamicSharedMemorySize,
                                    grid.sharedBytes);
    Queue::launch(address, grid, arguments);
  }
};

} // namespace
} // namespace fuser::host
