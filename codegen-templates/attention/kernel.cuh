// Attention on Hopper's tensor cores, with a fused epilogue.
//
// Blocks are persistent. One warp loads, and two warpgroups, the consumers,
// multiply and weigh. No score leaves their registers.
#pragma once

#include "attention/careful.cuh"
#include "attention/epilogue.cuh"
#include "attention/load.cuh"
#include "attention/multiply.cuh"
#include "attention/queries.cuh"
#include "attention/shares.cuh"

namespace fuser {

/// The lane that gives a slot back is the one that reads it. The shuffles also
/// tell the compiler that a warp agrees on its loops.
template <class L>
__device__ __forceinline__ AttentionJob readJob(const AttentionJob &posted) {
  AttentionJob job{};
  if (threadIdx.x % 32 == 0)
    job = posted;
  return {__shfl_sync(~0u, job.head, 0),
          __shfl_sync(~0u, job.firstQuery, 0),
          __shfl_sync(~0u, job.piece, 0),
          L::kShares > 1 ? __shfl_sync(~0u, job.share, 0) : 0,
          __shfl_sync(~0u, job.tiles, 0),
          L::kHasUnits ? __shfl_sync(~0u, job.unitSlot, 0) : 0};
}

/// Readies a consumer's queries, and gives the units of their products. A row
/// is in doubt if a product is not finite, or could matter in a skipped tile.
template <class L>
__device__ __forceinline__ void
openQueries(typename L::Storage &storage, int slot, int consumer,
            float (&units)[2], bool (&doubts)[2]) {
  if constexpr (L::kHasUnits) {
    QueryRows<L> rows(storage, slot);
    float sizes[2];
    rows.measure(sizes);
    // A key is below 2^15 of its units.
    constexpr float kReach =
        L::kSkipsTiles ? L::kGain * L::kDepth * 0x1p15f : 0;
#pragma unroll
    for (int half = 0; half < 2; ++half)
      doubts[half] = !(sizes[half] * kReach < kSkippedGap / 4);
    if constexpr (L::kIsScaled) {
      rows.split(sizes, units);
      syncNamed(3 + consumer, 128);
    }
  }
}

template <class L, class Model, class Elements, class Epilogue>
__device__ __forceinline__ void
attend(typename L::Storage &storage, const Model &model, int consumer,
       Elements loadElements, Epilogue epilogue) {
  AttentionMultiplier<L> multiplier(storage, consumer);
#pragma unroll 1
  for (RingCursor<L::kQuerySlots> slot;; slot.advance()) {
    wait(storage.posted[slot.stage], slot.parity);
    AttentionJob job = readJob<L>(storage.jobs[slot.stage]);
    if (job.tiles == AttentionJob::kPastEnd)
      break;

    float units[2] = {1, 1};
    bool doubts[2] = {};
    openQueries<L>(storage, slot.stage, consumer, units, doubts);
    Weigher<L, Model> weigher(model, job, units);
    float sums[L::kSums];
    multiplier.multiply(slot.stage, job.tiles, weigher, sums);
    if constexpr (L::kShares > 1)
      if (!joinShares<L>(model, job, weigher, sums))
        continue;
    ValueUnits<L> valueUnits(storage.valueUnits[job.unitSlot], job);
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      doubts[half] |= weigher.lacksDigits(half);
      doubts[half] |= normalizeSums<L>(sums, half, weigher.getTotal(half),
                                       valueUnits, model.keys);
    }
    mendQueries<L>(model, job, doubts, sums);
    ResultTiles<L> tiles(model, job);
    tiles.drain(sums, tiles.load(loadElements), epilogue);
  }
  multiplier.finish();
}

/// `loadElements(tile)` holds what `epilogue(tile, result, elements)` reads.
template <class Config, class Model, class Elements, class Epilogue>
__device__ __forceinline__ void
runAttention(const Model &model, Elements loadElements, Epilogue epilogue) {
  using L = AttentionLayout<Config>;
  auto &storage = *reinterpret_cast<typename L::Storage *>(getSharedMemory());
  if (threadIdx.x == 0) {
    prefetch(*model.query.planes[0]);
    if (model.keys > 0) {
      for (int term = 0; term < L::kKeyTerms; ++term)
        prefetch(*model.key.planes[term]);
      for (int term = 0; term < L::kValueTerms; ++term)
        prefetch(*model.value.planes[term]);
    }
    for (int slot = 0; slot < L::kQuerySlots; ++slot) {
      initBarrier(storage.posted[slot], 1);
      initBarrier(storage.scored[slot],
                  L::kConsumerWarps * (L::kHasUnits ? 32 : 1));
    }
    for (int stage = 0; stage < L::kStages; ++stage) {
      initBarrier(storage.loaded[stage], 1);
      initBarrier(storage.consumed[stage], L::kConsumerWarps);
    }
    publishBarriers();
  }
  __syncthreads();
  followPreviousKernel();

  // The shuffle tells the compiler that a warp agrees on its role.
  int warp = __shfl_sync(~0u, threadIdx.x / 32, 0);
  if (warp < 4) {
    shrinkRegisters<L::kProducerRegisters>();
    if (warp == 0)
      AttentionLoader<L, Model>(storage, model).run();
  } else {
    growRegisters<L::kConsumerRegisters>();
    attend<L>(storage, model, warp / 4 - 1, loadElements, epilogue);
  }
}

} // namespace fuser
