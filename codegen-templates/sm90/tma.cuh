// The tensor memory accelerator (sm_90).
#pragma once

#include "sm90/barrier.cuh"

namespace fuser {

/// A CUtensorMap.
struct alignas(64) TensorMap {
  unsigned long long opaque[16];
};

__device__ __forceinline__ void prefetch(const TensorMap &map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

/// Starts to copy the map's box at (`row`, `column`) to shared memory.
__device__ __forceinline__ void loadBox(void *to, const TensorMap &map, int row,
                                        int column, Barrier &barrier) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::"
      "bytes [%0], [%1, {%2, %3}], [%4];" ::"r"(toSharedAddress(to)),
      "l"(&map), "r"(column), "r"(row), "r"(toSharedAddress(&barrier))
      : "memory");
}

/// Like `loadBox`, to the same place and barrier in each block that `ranks` has
/// a bit for.
__device__ __forceinline__ void multicastBox(void *to, const TensorMap &map,
                                             int row, int column,
                                             Barrier &barrier,
                                             unsigned short ranks) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::"
      "bytes.multicast::cluster [%0], [%1, {%2, %3}], [%4], %5;" ::"r"(
          toSharedAddress(to)),
      "l"(&map), "r"(column), "r"(row), "r"(toSharedAddress(&barrier)),
      "h"(ranks)
      : "memory");
}

} // namespace fuser
