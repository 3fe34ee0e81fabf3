// The guard: it samples the parameters, and prepares again if they have
// changed.
//
// The samples are cut into one slice for each block. A prepared result starts
// with a stamp, which holds a hash of each slice that it was made from. A block
// whose slice still fits leaves at once. The others share the stages of
// `prepare` between them, however few they are.
#pragma once

#include "base/vector.cuh"

namespace fuser {

inline constexpr unsigned kGuardBlocks = 128, kGuardThreads = 256;

/// A stage's argument.
struct Untyped {
  void *address;

  template <class T>
  __device__ __forceinline__ operator T *() const {
    return static_cast<T *>(address);
  }
};

//===----------------------------------------------------------------------===//
// Stamps
//===----------------------------------------------------------------------===//

__device__ __forceinline__ unsigned scramble(unsigned bits) {
  bits = (bits ^ bits >> 16) * 0x9e3779b1;
  bits = (bits ^ bits >> 15) * 0x9e3779b1;
  return bits ^ bits >> 16;
}

/// This thread's term of the hash of a slice of a matrix. The samples meet
/// every row and every column, up to `kMaxSamples` of them. No load waits
/// behind a branch: spare threads repeat a sample of their block.
template <class Bits, Index Rows, Index Columns>
__device__ __forceinline__ unsigned hashSlice(const void *matrix,
                                              unsigned slice) {
  constexpr Index kMinSamples = 4096, kMaxSamples = 131072, kPrime = 0x9e3779b1;
  constexpr bool kIsTall = Rows >= Columns;
  constexpr Index kLength = kIsTall ? Rows : Columns;
  constexpr Index kWidth = kIsTall ? Columns : Rows;
  // A lap takes one sample from each place along the longer side.
  constexpr unsigned kLap = kLength < kMaxSamples ? kLength : kMaxSamples;
  constexpr unsigned kSamples = Rows * Columns < kMinSamples ? Rows * Columns
                                : kLap < kMinSamples         ? kMinSamples
                                                             : kLap;
  constexpr unsigned kInSlice = divideUp(kSamples, kGuardBlocks);

  unsigned hash = 0;
#pragma unroll
  for (unsigned turn = 0; turn < divideUp(kInSlice, kGuardThreads); ++turn) {
    unsigned place = turn * kGuardThreads + threadIdx.x;
    unsigned sample = (slice * kInSlice + place % kInSlice) % kSamples;
    Index along = kLap == kLength ? sample % kLap : sample * kLength / kLap;
    Index across = (sample % kLap + sample / kLap) * (kPrime % kWidth) % kWidth;
    Index bits = static_cast<const Bits *>(
        matrix)[kIsTall ? along * kWidth + across : across * kLength + along];
    hash += scramble(unsigned(bits) ^ scramble(place + unsigned(bits >> 32)));
  }
  return hash;
}

/// The same as a call, which is slower to run and much faster to compile.
template <class Bits, Index Rows, Index Columns>
__device__ __noinline__ unsigned callHashSlice(const void *matrix,
                                               unsigned slice) {
  return hashSlice<Bits, Rows, Columns>(matrix, slice);
}

/// Memory is idle while the next kernel takes over, and can fetch the start of
/// what that reads. Asking any earlier would delay the samples.
__device__ __forceinline__ void prefetchStart(const char *tensor, Index bytes) {
  unsigned offset = (blockIdx.x * kGuardThreads + threadIdx.x) * 128;
  if (offset < bytes)
    prefetchToL2(tensor + offset);
}

__device__ __forceinline__ unsigned sumOverBlock(unsigned term) {
  __shared__ unsigned ofWarp[kGuardThreads / 32];
#pragma unroll
  for (int distance = 16; distance > 0; distance /= 2)
    term += __shfl_xor_sync(~0u, term, distance);
  if (threadIdx.x % 32 == 0)
    ofWarp[threadIdx.x / 32] = term;
  __syncthreads();
  unsigned total = 0;
#pragma unroll
  for (unsigned warp = 0; warp < kGuardThreads / 32; ++warp)
    total += ofWarp[warp];
  __syncthreads();
  return total;
}

/// A stamp holds the complement, so that zeros fit no parameters, not even
/// none.
static __device__ __noinline__ void writeStamp(void *stamp, unsigned slice,
                                               unsigned term) {
  unsigned hash = sumOverBlock(term);
  if (threadIdx.x == 0)
    static_cast<unsigned *>(stamp)[slice] = ~hash;
}

/// This thread's term of the hash that was written.
__device__ __forceinline__ unsigned readStamp(const void *stamp,
                                              unsigned slice) {
  return ~static_cast<const unsigned *>(stamp)[slice] * (threadIdx.x == 0);
}

static __device__ __noinline__ void copyStamp(void *to, const void *from,
                                              unsigned slice) {
  if (threadIdx.x == 0)
    static_cast<unsigned *>(to)[slice] =
        static_cast<const unsigned *>(from)[slice];
}

//===----------------------------------------------------------------------===//
// Preparing
//===----------------------------------------------------------------------===//

/// A round prepares once. Blocks draw tickets for its work in order, so each
/// waits only for blocks that are running, and guards on other streams can join
/// in. This starts as zeros and is never reset.
struct Rounds {
  /// The latest round in the high half, and its next ticket in the low one.
  Index tickets;
  /// The tickets that are done, in all rounds.
  Index done;
  /// That of the guard which drew the round's first ticket.
  char *workspace;

  __device__ __forceinline__ Index countDone() const {
    return *static_cast<const volatile Index *>(&done);
  }

  /// Returns once the whole block can read what that many tickets wrote.
  __device__ __forceinline__ void awaitDone(Index count) const {
    if (threadIdx.x == 0) {
      while (countDone() < count) {
      }
      __threadfence();
    }
    __syncthreads();
  }
};

/// `drift(slice)` is a thread's term of the difference between the hashes and
/// the stamps. `prepare(stage, share, workspace)` does a share of a stage.
template <unsigned Stages, class Drift, class Prepare>
__device__ __forceinline__ void runGuard(Rounds &rounds, char *workspace,
                                         Drift drift, Prepare prepare) {
  followPreviousKernel();
  if (sumOverBlock(drift(blockIdx.x)) == 0)
    return;

  // Ahead of the stages comes one that settles on a workspace.
  constexpr Index kTickets = (1 + Stages) * kGuardBlocks;
  __shared__ Index drawn;
  if (threadIdx.x == 0)
    atomicMax(&rounds.tickets, rounds.countDone() / kTickets << 32);
#pragma unroll 1
  while (true) {
    if (threadIdx.x == 0)
      drawn = atomicAdd(&rounds.tickets, Index(1));
    __syncthreads();
    Index start = (drawn >> 32) * kTickets;
    unsigned ticket = unsigned(drawn), stage = ticket / kGuardBlocks;
    if (ticket >= kTickets)
      return rounds.awaitDone(start + kTickets);

    rounds.awaitDone(start + stage * kGuardBlocks);
    if (stage > 0)
      prepare(stage - 1, Share{ticket % kGuardBlocks, kGuardBlocks},
              rounds.workspace);
    else if (ticket == 0 && threadIdx.x == 0)
      rounds.workspace = workspace;
    __syncthreads();
    if (threadIdx.x == 0) {
      __threadfence();
      atomicAdd(&rounds.done, Index(1));
    }
  }
}

} // namespace fuser
