// What the blocks of a cluster do together, on sm_90 and later.
#pragma once

namespace fuser {

__device__ __forceinline__ unsigned toSharedAddress(const void *pointer) {
  return unsigned(__cvta_generic_to_shared(pointer));
}

__device__ __forceinline__ void syncCluster() {
  asm volatile("barrier.cluster.arrive;\n"
               "barrier.cluster.wait;" ::
                   : "memory");
}

/// Writes the same variable in shared memory of block `rank`.
__device__ __forceinline__ void storeInCluster(float &variable, unsigned rank,
                                               float value) {
  asm volatile("{\n"
               ".reg .b32 remote;\n"
               "mapa.shared::cluster.u32 remote, %0, %1;\n"
               "st.shared::cluster.f32 [remote], %2;\n"
               "}" ::"r"(toSharedAddress(&variable)),
               "r"(rank), "f"(value)
               : "memory");
}

} // namespace fuser
