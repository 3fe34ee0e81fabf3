// Work that several blocks share, each of which leaves its part in memory.
#pragma once

namespace fuser {

/// A warp calls it once it has stored its share. The last of `shares` to do so
/// gets true, and can read them all. `counter` starts and ends as 0.
__device__ __forceinline__ bool isLastShare(unsigned *counter,
                                            unsigned shares) {
  __threadfence();
  __syncwarp();
  unsigned earlier = threadIdx.x % 32 == 0 ? atomicAdd(counter, 1u) : 0;
  if (__shfl_sync(~0u, earlier, 0) != shares - 1)
    return false;
  // Only lane 0 has seen the counter, so the others read after its fence.
  __threadfence();
  __syncwarp();
  if (threadIdx.x % 32 == 0)
    *counter = 0;
  return true;
}

} // namespace fuser
