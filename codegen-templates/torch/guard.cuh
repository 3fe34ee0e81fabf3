// The guard: it samples the parameters, and prepares again if they have
// changed.
//
// The samples are cut into one slice for each block. A prepared result starts
// with a stamp, which holds a hash of each slice that it was made from. A block
// whose slice still fits leaves at once. The others share the stages of
// `prepare` between them, however few they are.
//
// A network has hundreds of tensors and stages, but few kinds of either. So
// only the kinds are code, and the rest is tables.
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

/// One of the parameters that a result is made of, with its factor in the hash.
struct ParamUse {
  unsigned param, factor;
};

/// A stage calls one of the guard's functions on some of the `arguments`.
struct StageCall {
  unsigned function, firstArgument;
};

/// A place in a tensor, or with -1 in the workspace.
struct StageArgument {
  int tensor;
  Index offset;
};

/// Its tensors are `Params` parameters, then `Results` prepared results, and
/// then any others. The first `Passed` are the kernel's own arguments, and a
/// table has the `Rest`.
template <unsigned Params, unsigned Results, unsigned Calls, unsigned Passed,
          unsigned Rest>
struct Guard {
  static constexpr unsigned kParams = Params, kResults = Results,
                            kCalls = Calls;

  __device__ __forceinline__ char *getTensor(unsigned index) const {
    return Rest == 0 || index < Passed ? passed[index] : rest[index - Passed];
  }
  __device__ __forceinline__ unsigned *getStamp(unsigned result) const {
    return reinterpret_cast<unsigned *>(getTensor(Params + result));
  }

  char *const *passed, *const *rest;
  /// For each parameter, the sum of its uses' factors.
  const unsigned *factors;
  /// Those of each result start at its `firstUses`.
  const ParamUse *uses;
  const unsigned *firstUses;
  const StageCall *calls;
  const StageArgument *arguments;
  /// Where the workspace has room for a stamp of each parameter.
  Index draftsOffset;
};

//===----------------------------------------------------------------------===//
// Stamps
//===----------------------------------------------------------------------===//

__device__ __forceinline__ unsigned scramble(unsigned bits) {
  bits = (bits ^ bits >> 16) * 0x9e3779b1;
  bits = (bits ^ bits >> 15) * 0x9e3779b1;
  return bits ^ bits >> 16;
}

/// Calls `add(param, term)` with this thread's terms of the hashes of a slice,
/// for `Count` matrices of one shape from `First` on. The samples meet every
/// row and every column, up to `kMaxSamples` of them. No load waits behind a
/// branch: spare threads repeat a sample.
template <class Bits, Index Rows, Index Columns, unsigned First, unsigned Count,
          class G, class Add>
__device__ __forceinline__ void hashSlices(const G &guard, unsigned slice,
                                           Add add) {
  constexpr Index kMinSamples = 4096, kMaxSamples = 131072, kPrime = 0x9e3779b1;
  constexpr bool kIsTall = Rows >= Columns;
  constexpr Index kLength = kIsTall ? Rows : Columns;
  constexpr Index kWidth = kIsTall ? Columns : Rows;
  using Across = Either<kWidth <= 1 << 16, unsigned, Index>;
  // A lap takes one sample from each place along the longer side.
  constexpr unsigned kLap = kLength < kMaxSamples ? kLength : kMaxSamples;
  constexpr unsigned kSamples = Rows * Columns < kMinSamples ? Rows * Columns
                                : kLap < kMinSamples         ? kMinSamples
                                                             : kLap;
  constexpr unsigned kInSlice = divideUp(kSamples, kGuardBlocks),
                     kTerms = Count * kInSlice;

  // Or the compiler would keep each place for the drafts too.
  unsigned thread = forget(threadIdx.x) % kGuardThreads;
#pragma unroll 8
  for (unsigned turn = 0; turn < divideUp(kTerms, kGuardThreads); ++turn) {
    unsigned own = turn * kGuardThreads + thread, term = least(own, kTerms - 1);
    unsigned param = First + (Count == 1 ? 0 : term / kInSlice),
             place = term % kInSlice;
    unsigned sample = (slice * kInSlice + place) % kSamples;
    Index along = kLap == kLength ? sample % kLap : sample * kLength / kLap;
    Across across = Across(sample % kLap + sample / kLap) % Across(kWidth) *
                    Across(kPrime % kWidth) % Across(kWidth);
    Index bits = reinterpret_cast<const Bits *>(
        guard.getTensor(param))[kIsTall ? along * kWidth + across
                                        : Index(across) * kLength + along];
    add(param,
        (own == term) *
            scramble(unsigned(bits) ^ scramble(place + unsigned(bits >> 32))));
  }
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

/// This thread's term of the difference between the hashes and the stamps. All
/// are checked in one sum, which samples each parameter once. A stamp holds the
/// complement, so that zeros fit no parameters, not even none.
template <class G, class Sample>
__device__ __forceinline__ unsigned findDrift(const G &guard, unsigned slice,
                                              Sample sample) {
  unsigned drift = 0;
  sample(slice, [&](unsigned param, unsigned term) {
    drift += guard.factors[param] * term;
  });
#pragma unroll 8
  for (unsigned first = 0; first < G::kResults; first += kGuardThreads) {
    unsigned own = first + threadIdx.x, result = least(own, G::kResults - 1);
    drift -= (own == result) * ~guard.getStamp(result)[slice];
  }
  return drift;
}

/// Writes a slice of each parameter's hash. That comes ahead of the stages, so
/// that a write which they miss shows in the next call.
template <class G, class Sample>
__device__ __forceinline__ void draftStamps(unsigned *drafts, unsigned slice,
                                            Sample sample) {
#pragma unroll 1
  for (int param = threadIdx.x; param < int(G::kParams); param += kGuardThreads)
    drafts[param * kGuardBlocks + slice] = 0;
  __syncthreads();
  sample(slice, [&](unsigned param, unsigned term) {
    atomicAdd(drafts + param * kGuardBlocks + slice, term);
  });
}

/// The stamps reach the results last, when those can be read.
template <class G>
__device__ __forceinline__ void
writeStamps(const G &guard, const unsigned *drafts, unsigned slice) {
#pragma unroll 1
  for (unsigned result = threadIdx.x; result < G::kResults;
       result += kGuardThreads) {
    unsigned hash = 0;
#pragma unroll 1
    for (unsigned index = guard.firstUses[result];
         index < guard.firstUses[result + 1]; ++index) {
      ParamUse use = guard.uses[index];
      hash += use.factor * drafts[use.param * kGuardBlocks + slice];
    }
    guard.getStamp(result)[slice] = ~hash;
  }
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

/// Does a share of a stage: the drafts, a call, or the stamps.
template <class G, class Sample, class Functions>
__device__ __forceinline__ void runStage(const G &guard, unsigned stage,
                                         Share share, char *workspace,
                                         Sample sample, Functions functions) {
  auto *drafts = reinterpret_cast<unsigned *>(workspace + guard.draftsOffset);
  if (stage == 0)
    return draftStamps<G>(drafts, share.index, sample);
  if (stage > G::kCalls)
    return writeStamps(guard, drafts, share.index);
  StageCall call = guard.calls[stage - 1];
  functions(call.function, share, [&](unsigned index) {
    auto [tensor, offset] = guard.arguments[call.firstArgument + index];
    return Untyped{(tensor < 0 ? workspace : guard.getTensor(tensor)) + offset};
  });
}

/// `sample(slice, add)` calls `hashSlices` for each shape. `functions(number,
/// share, argument)` calls one of them, with `argument(0)` and so on.
template <class G, class Sample, class Prefetch, class Functions>
__device__ __forceinline__ void
runGuard(const G &guard, Rounds &rounds, char *workspace, Sample sample,
         Prefetch prefetchInput, Functions functions) {
  // One thread has written each pointer.
  __syncthreads();
  followPreviousKernel();
  unsigned drift = findDrift(guard, blockIdx.x, sample);
  prefetchInput();
  if (sumOverBlock(drift) == 0)
    return;

  // Ahead of the stages comes one that settles on a workspace.
  constexpr Index kTickets = (G::kCalls + 3) * kGuardBlocks;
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
      runStage(guard, stage - 1, Share{ticket % kGuardBlocks, kGuardBlocks},
               rounds.workspace, sample, functions);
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
