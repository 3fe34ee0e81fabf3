// The host's side of a standalone file: it puts steps on a stream.
#pragma once

#include <cuda_runtime_api.h>
#include <stddef.h>
#include <stdint.h>

// A model need not use every kind of step.
#pragma nv_diag_suppress declared_but_not_referenced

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

/// How a kernel is launched. With no work it is skipped.
struct Grid {
  int64_t work, workPerCluster, maxClusters;
  int clusterSize, threads, sharedBytes;
  /// Whether it may start before the launch ahead of it ends.
  bool overlapsPrevious;
};

/// Once a step has failed, it keeps that status and skips the others.
class Queue {
public:
  Queue(cudaStream_t stream, int64_t rows = 0, int64_t maxRows = 0)
      : stream(stream), rows(rows) {
    if (rows < 0 || rows > maxRows)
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

  void copy(char *to, const char *from, int64_t bytes) {
    if (status == 0 && bytes > 0)
      status =
          cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, stream);
  }

  void clear(char *to, int64_t bytes) {
    if (status == 0 && bytes > 0)
      status = cudaMemsetAsync(to, 0, bytes, stream);
  }

  template <class Kernel, class... Arguments>
  void launch(Kernel *kernel, const Grid &grid, const Arguments &...arguments) {
    if (status != 0 || grid.work == 0)
      return;
    // This also gives a new thread the context that tensor maps need.
    const void *address = reinterpret_cast<const void *>(kernel);
    if (grid.sharedBytes > 0)
      status = cudaFuncSetAttribute(address,
                                    cudaFuncAttributeMaxDynamicSharedMemorySize,
                                    grid.sharedBytes);
    start(address, grid, (long long)rows, encode(*this, arguments)...);
  }

  const cudaStream_t stream;
  const int64_t rows;
  int status = 0;

private:
  friend char *encode(Queue &, char *pointer) { return pointer; }

  template <class... Values>
  void start(const void *kernel, const Grid &grid, const Values &...values) {
    void *arguments[] = {const_cast<Values *>(&values)...};
    int64_t clusters = (grid.work - 1) / grid.workPerCluster + 1;
    int64_t blocks =
        grid.clusterSize *
        (clusters < grid.maxClusters ? clusters : grid.maxClusters);
    if (status == 0 && blocks > INT32_MAX)
      status = cudaErrorInvalidConfiguration;
    if (status != 0)
      return;

#if CUDART_VERSION >= 11080
    cudaLaunchAttribute overlap = {};
    overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    overlap.val.programmaticStreamSerializationAllowed = 1;
    cudaLaunchConfig_t config = {};
    config.gridDim = dim3(unsigned(blocks));
    config.blockDim = dim3(grid.threads);
    config.dynamicSmemBytes = grid.sharedBytes;
    config.stream = stream;
    config.attrs = &overlap;
    config.numAttrs = kCanOverlap && grid.overlapsPrevious ? 1 : 0;
    status = cudaLaunchKernelExC(&config, kernel, arguments);
#else
    status =
        cudaLaunchKernel(kernel, dim3(unsigned(blocks)), dim3(grid.threads),
                         arguments, grid.sharedBytes, stream);
#endif
  }
};

} // namespace
} // namespace fuser::host
