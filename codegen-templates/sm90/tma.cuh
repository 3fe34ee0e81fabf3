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

/// Starts to copy adjacent bytes, a multiple of 16, to shared memory.
__device__ __forceinline__ void loadBytes(void *to, const void *from,
                                          unsigned bytes, Barrier &barrier) {
  asm volatile("cp.async.bulk.shared::cluster.global"
               ".mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(
                   toSharedAddress(to)),
               "l"(from), "r"(bytes), "r"(toSharedAddress(&barrier))
               : "memory");
}

// loadBox(to, map, barrier, x, y...) starts to copy the map's box at that
// corner, innermost coordinate first, to shared memory. multicastBox does so to
// the same place and barrier in each block that `ranks` has a bit for.

#define FUSER_LOAD_BOX(RANK)                                                   \
  "cp.async.bulk.tensor." RANK ".shared::cluster.global"                       \
  ".mbarrier::complete_tx::bytes"

__device__ __forceinline__ void loadBox(void *to, const TensorMap &map,
                                        Barrier &barrier, int x, int y) {
  asm volatile(FUSER_LOAD_BOX("2d") " [%0], [%1, {%3, %4}], [%2];" ::"r"(
                   toSharedAddress(to)),
               "l"(&map), "r"(toSharedAddress(&barrier)), "r"(x), "r"(y)
               : "memory");
}

__device__ __forceinline__ void multicastBox(void *to, const TensorMap &map,
                                             Barrier &barrier,
                                             unsigned short ranks, int x,
                                             int y) {
  asm volatile(
      FUSER_LOAD_BOX(
          "2d") ".multicast::cluster [%0], [%1, {%4, %5}], [%2], %3;" ::
          "r"(toSharedAddress(to)),
      "l"(&map), "r"(toSharedAddress(&barrier)), "h"(ranks), "r"(x), "r"(y)
      : "memory");
}

__device__ __forceinline__ void loadBox(void *to, const TensorMap &map,
                                        Barrier &barrier, int x, int y, int z) {
  asm volatile(FUSER_LOAD_BOX("3d") " [%0], [%1, {%3, %4, %5}], [%2];" ::"r"(
                   toSharedAddress(to)),
               "l"(&map), "r"(toSharedAddress(&barrier)), "r"(x), "r"(y), "r"(z)
               : "memory");
}

__device__ __forceinline__ void multicastBox(void *to, const TensorMap &map,
                                             Barrier &barrier,
                                             unsigned short ranks, int x, int y,
                                             int z) {
  asm volatile(
      FUSER_LOAD_BOX(
          "3d") ".multicast::cluster [%0], [%1, {%4, %5, %6}], [%2], %3;" ::
          "r"(toSharedAddress(to)),
      "l"(&map), "r"(toSharedAddress(&barrier)), "h"(ranks), "r"(x), "r"(y),
      "r"(z)
      : "memory");
}

__device__ __forceinline__ void loadBox(void *to, const TensorMap &map,
                                        Barrier &barrier, int x, int y, int z,
                                        int w, int v) {
  asm volatile(
      FUSER_LOAD_BOX("5d") " [%0], [%1, {%3, %4, %5, %6, %7}], [%2];" ::"r"(
          toSharedAddress(to)),
      "l"(&map), "r"(toSharedAddress(&barrier)), "r"(x), "r"(y), "r"(z), "r"(w),
      "r"(v)
      : "memory");
}

/// One tap of successive windows over channels-last images, from the window
/// that starts at `x`, `y` of `image`.
struct WindowBox {
  int channel, x, y, image;
  unsigned short tapX, tapY;
};

#define FUSER_LOAD_WINDOWS                                                     \
  "cp.async.bulk.tensor.4d.shared::cluster.global.im2col"                      \
  ".mbarrier::complete_tx::bytes"

__device__ __forceinline__ void loadBox(void *to, const TensorMap &map,
                                        Barrier &barrier, WindowBox box) {
  asm volatile(
      FUSER_LOAD_WINDOWS " [%0], [%1, {%3, %4, %5, %6}], [%2], {%7, %8};" ::"r"(
          toSharedAddress(to)),
      "l"(&map), "r"(toSharedAddress(&barrier)), "r"(box.channel), "r"(box.x),
      "r"(box.y), "r"(box.image), "h"(box.tapX), "h"(box.tapY)
      : "memory");
}

__device__ __forceinline__ void multicastBox(void *to, const TensorMap &map,
                                             Barrier &barrier,
                                             unsigned short ranks,
                                             WindowBox box) {
  asm volatile(FUSER_LOAD_WINDOWS
               ".multicast::cluster"
               " [%0], [%1, {%3, %4, %5, %6}], [%2], {%7, %8}, %9;" ::"r"(
                   toSharedAddress(to)),
               "l"(&map), "r"(toSharedAddress(&barrier)), "r"(box.channel),
               "r"(box.x), "r"(box.y), "r"(box.image), "h"(box.tapX),
               "h"(box.tapY), "h"(ranks)
               : "memory");
}

/// Starts to copy four bytes that TMA cannot reach, or else to clear them.
__device__ __forceinline__ void loadWord(void *to, const void *from,
                                         bool reads) {
  asm volatile(
      "cp.async.ca.shared.global [%0], [%1], 4, %2;" ::"r"(toSharedAddress(to)),
      "l"(from), "r"(reads ? 4 : 0)
      : "memory");
}

/// Keeps the phase from ending before this thread's words have come.
__device__ __forceinline__ void holdForWords(Barrier &barrier) {
  asm volatile("cp.async.mbarrier.arrive.shared::cta.b64 [%0];" ::"r"(
                   toSharedAddress(&barrier))
               : "memory");
}

} // namespace fuser
