// Jobs that take only a share of their keys, so that a few queries fill the
// GPU.
#pragma once

#include "attention/softmax.cuh"
#include "base/shares.cuh"

namespace fuser {

/// Leaves this warp's share in memory. The last warp to do so joins all the
/// shares, always in one order, and returns true.
template <class L, class Model>
__device__ __forceinline__ bool
joinShares(const Model &model, const AttentionJob &job,
           Weigher<L, Model> &weigher, float (&sums)[L::kSums]) {
  // Each thread leaves its sums, and then how each of its rows stands.
  constexpr int kShareFloats = 32 * (L::kSums + 8);
  unsigned warp = getQueryInTile() / 16;
  if (job.firstQuery + 16 * warp >= model.queries)
    return false;
  unsigned tiles = divideUp<unsigned>(model.queries, kTileQueries);
  unsigned place =
      ((job.head * tiles + job.firstQuery / kTileQueries) * L::kPieces +
       job.piece) *
          L::kConsumerWarps +
      warp;
  float *shares =
      model.partials + place * L::kShares * kShareFloats + threadIdx.x % 32 * 4;
  float *own = shares + job.share * kShareFloats;
#pragma unroll
  for (int i = 0; i < L::kSums; i += 4)
    store<4>(own + i * 32,
             generate<4>([&](int lane) { return sums[i + lane]; }));
#pragma unroll
  for (int half = 0; half < 2; ++half)
    store<4>(own + (L::kSums + 4 * half) * 32, weigher.leave(half));
  if (!isLastShare(model.counters + 1 + place, L::kShares))
    return false;

#pragma unroll
  for (float &sum : sums)
    sum = 0;
#pragma unroll 1
  for (int share = 0; share < L::kShares; ++share, shares += kShareFloats) {
    Rescales rescales[2];
#pragma unroll
    for (int half = 0; half < 2; ++half)
      rescales[half] = weigher.join(
          half, load<float, 4>(shares + (L::kSums + 4 * half) * 32));
#pragma unroll
    for (int first = 0; first < L::kSums; first += 4) {
      auto given = load<float, 4>(shares + first * 32);
#pragma unroll
      for (int i = 0; i < 4; ++i)
        sums[first + i] = fmaf(sums[first + i], rescales[getHalf(i)].earlier,
                               given.lanes[i] * rescales[getHalf(i)].later);
    }
  }
  return true;
}

} // namespace fuser
