// Hopper's barriers (sm_90).
#pragma once

#include "sm90/cluster.cuh"

namespace fuser {

/// An mbarrier in shared memory.
struct Barrier {
  unsigned long long state;
};

/// The block's dynamic shared memory, aligned for the 128-byte swizzle.
__device__ __forceinline__ unsigned char *getSharedMemory() {
  extern __shared__ __align__(1024) unsigned char sharedMemory[];
  return sharedMemory;
}

__device__ __forceinline__ void initBarrier(Barrier &barrier,
                                            unsigned arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(
                   toSharedAddress(&barrier)),
               "r"(arrivals)
               : "memory");
}

/// Lets TMA and `wgmma` see what this thread wrote to shared memory.
__device__ __forceinline__ void publishToAsyncProxy() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

/// Makes initialised barriers visible to TMA and to the cluster.
__device__ __forceinline__ void publishBarriers() {
  asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
  publishToAsyncProxy();
}

__device__ __forceinline__ void arrive(Barrier &barrier) {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(
                   toSharedAddress(&barrier))
               : "memory");
}

/// Arrives at the same barrier in block `rank` of the cluster.
__device__ __forceinline__ void arriveInCluster(Barrier &barrier,
                                                unsigned rank) {
  asm volatile("{\n"
               ".reg .b32 remote;\n"
               "mapa.shared::cluster.u32 remote, %0, %1;\n"
               "mbarrier.arrive.shared::cluster.b64 _, [remote];\n"
               "}" ::"r"(toSharedAddress(&barrier)),
               "r"(rank)
               : "memory");
}

/// Arrives, and makes the phase wait for `bytes` from TMA too.
__device__ __forceinline__ void arriveAndExpect(Barrier &barrier,
                                                unsigned bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(
                   toSharedAddress(&barrier)),
               "r"(bytes)
               : "memory");
}

/// Waits for the end of the phase with this parity. On a new barrier, parity 1
/// has ended.
__device__ __forceinline__ void wait(Barrier &barrier, unsigned parity) {
  asm volatile("{\n"
               ".reg .pred ended;\n"
               "retry:\n"
               "mbarrier.try_wait.parity.shared::cta.b64 ended, [%0], %1;\n"
               "@!ended bra retry;\n"
               "}" ::"r"(toSharedAddress(&barrier)),
               "r"(parity)
               : "memory");
}

/// A place in the ring of stages.
template <int Stages>
struct RingCursor {
  int stage = 0;
  unsigned parity = 0;

  __device__ __forceinline__ void advance() {
    if (++stage == Stages) {
      stage = 0;
      parity ^= 1;
    }
  }
};

/// Waits at one of the block's named barriers until `threads` have come.
__device__ __forceinline__ void syncNamed(unsigned name, unsigned threads) {
  asm volatile("bar.sync %0, %1;" ::"r"(name), "r"(threads) : "memory");
}

/// The same, and returns whether any of them has cast a `vote`.
__device__ __forceinline__ bool syncNamedAny(unsigned name, unsigned threads,
                                             bool vote) {
  unsigned count;
  asm volatile("{\n"
               ".reg .pred vote;\n"
               "setp.ne.u32 vote, %3, 0;\n"
               "bar.red.popc.u32 %0, %1, %2, vote;\n"
               "}"
               : "=r"(count)
               : "r"(name), "r"(threads), "r"(unsigned(vote))
               : "memory");
  return count != 0;
}

__device__ __forceinline__ void arriveNamed(unsigned name, unsigned threads) {
  asm volatile("bar.arrive %0, %1;" ::"r"(name), "r"(threads) : "memory");
}

} // namespace fuser
