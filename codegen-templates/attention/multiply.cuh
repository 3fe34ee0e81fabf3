// The two products of a job, a tile of keys at a time.
#pragma once

#include "attention/softmax.cuh"
#include "sm90/wgmma.cuh"

namespace fuser {

/// A warpgroup that has 64 queries of each job. The two take turns at the
/// tensor cores. In its turn each starts a tile's scores and then the values of
/// the tile before, which run while it weighs those scores.
template <class L>
class AttentionMultiplier {
public:
  using Sums = float[L::kSums];

  __device__ __forceinline__ AttentionMultiplier(typename L::Storage &storage,
                                                 int index)
      : storage(storage), index(index) {
    if (index == 1)
      passTurn();
  }

  /// Adds up the weighted values. It gives `slot` back as soon as it can.
  template <class Weigher>
  __device__ __forceinline__ void multiply(int slot, int tiles,
                                           Weigher &weigher, Sums &sums) {
#pragma unroll
    for (float &sum : sums)
      sum = 0;
    if (tiles == 0) {
      leaveSlot(slot);
      return;
    }

    Scores parts[L::kScoreParts];
    Scores &scores = parts[0];
    Weights weights;
    Sums block;
    float rescales[2], pending[2];
    int next = acquire();
    awaitTurn();
    startScores(parts, slot, next);
    passTurn();
    KeyTile tile = awaitScores<0>(parts, slot, next, tiles == 1);
    weigher.weigh(scores, tile, pending, [] {});
    round(scores, weights);
    next = acquire();

#pragma unroll 1
    for (int left = tiles - 1; left > 0; --left) {
      awaitTurn();
      startScores(parts, slot, next);
      int values = acquire();
      if constexpr (L::kScoreParts == 1) {
        startValues(getAccumulator(sums, block), weights, values);
        passTurn();
        tile = awaitScores<L::kOverlaps>(parts, slot, next, left == 1);
      } else {
        // The other parts have the registers of the block.
        passTurn();
        tile = awaitScores<0>(parts, slot, next, left == 1);
        startValues(block, weights, values);
        if constexpr (!L::kOverlaps)
          waitForProducts<0>();
      }
      auto takeValues = [&] {
        // The loop in here keeps ptxas from waiting for them any earlier.
        pin(scores);
        next = acquire();
        awaitValues(sums, block, weights, values, pending);
      };
      // If they are there by then, all that follows hides among the
      // exponentials.
      weigher.weigh(scores, tile, rescales, [&] {
        if constexpr (L::kWaitsEarly)
          takeValues();
      });
      if constexpr (!L::kWaitsEarly)
        takeValues();
      if constexpr (L::kValueTerms == 2) {
        pending[0] = rescales[0];
        pending[1] = rescales[1];
      } else {
#pragma unroll
        for (int i = 0; i < L::kSums; ++i)
          sums[i] *= rescales[getHalf(i)];
      }
      round(scores, weights);
    }

    awaitTurn();
    startValues(getAccumulator(sums, block), weights, next);
    passTurn();
    awaitValues(sums, block, weights, next, pending);
  }

  __device__ __forceinline__ void finish() const {
    if (index == 0)
      awaitTurn();
  }

private:
  using Descriptor = unsigned long long;
  using Element = typename L::Element;
  using Scores = float[L::kScores];
  using ScoreParts = Scores[L::kScoreParts];
  /// Fragments of 16 keys, for each term.
  using Weights = unsigned[L::kValueTerms][L::kTileKeys / 16][4];
  using Rows = SharedMatrix<false>;
  using Columns = SharedMatrix<true, L::kTileKeys>;

  /// What a line of all of a tile's keys adds to a descriptor.
  static constexpr int kStageLine = L::kTileKeys * L::kLineBytes >> 4;

  __device__ __forceinline__ void awaitTurn() const {
    syncNamed(1 + index, 256);
  }

  __device__ __forceinline__ void passTurn() const {
    arriveNamed(2 - index, 256);
  }

  __device__ __forceinline__ int acquire() {
    int stage = cursor.stage;
    wait(storage.loaded[stage], cursor.parity);
    cursor.advance();
    return stage;
  }

  static __device__ __forceinline__ void leave(Barrier &barrier) {
    if (threadIdx.x % 32 == 0)
      arrive(barrier);
  }

  /// Each lane has read the slot's units, and vouches for that itself.
  __device__ __forceinline__ void leaveSlot(int slot) const {
    if constexpr (L::kHasUnits)
      arrive(storage.scored[slot]);
    else
      leave(storage.scored[slot]);
  }

  /// With two terms, calls `f(left, right, isFirst)` for lo·hi, hi·lo and
  /// hi·hi. The small ones go first, where the accumulator's truncation costs
  /// least.
  template <int Terms, class F>
  static __device__ __forceinline__ void forEachTerm(F f) {
    if constexpr (Terms == 2) {
      f(1, 0, true);
      f(0, 1, false);
    }
    f(0, 0, Terms == 1);
  }

  /// The tensor cores truncate as they add, so with two terms each tile starts
  /// from zero in a block, and joins the sums in rounded arithmetic.
  static __device__ __forceinline__ Sums &getAccumulator(Sums &sums,
                                                         Sums &block) {
    if constexpr (L::kValueTerms == 2)
      return block;
    else
      return sums;
  }

  /// Truncation would also show in a long sum of one sign, such as the score of
  /// a sink. So each part takes only some steps of hi·hi.
  __device__ __forceinline__ void startScores(ScoreParts &parts, int slot,
                                              int stage) const {
    constexpr int kSteps = divideUp(L::kDepth, 16), kPartSteps = L::kPartSteps;
    constexpr int kQuerySteps = L::kQueryChannels / 16;
    constexpr int kQueryLine = kTileQueries * L::kLineBytes >> 4;
    // Or each step's descriptor would be kept in registers for the whole job.
    unsigned row = forget(64 * index);
    Descriptor queries = Rows::describe(storage.queries[slot].lines[0][row]),
               keys = Rows::describe(storage.stages[stage].lines[0][0]);
    auto startSteps = [&](Scores &into, int first, int end, int left, int right,
                          bool isFirst) {
#pragma unroll
      for (int step = 0; step < kSteps; ++step)
        if (step >= first && step < end)
          wgmma<false, false>(
              Element{}, into,
              queries +
                  (step / kQuerySteps * kQueryLine +
                   (step % kQuerySteps + left * kQuerySteps) * Rows::kStep),
              keys + ((right * L::kKeyLines + step / 4) * kStageLine +
                      step % 4 * Rows::kStep),
              !isFirst || step > first);
    };
    beginProducts();
    forEachTerm<L::kKeyTerms>([&](int left, int right, bool isFirst) {
      startSteps(parts[0], 0, left + right == 0 ? kPartSteps : kSteps, left,
                 right, isFirst);
    });
#pragma unroll
    for (int part = 1; part < L::kScoreParts; ++part)
      startSteps(parts[part], part * kPartSteps, (part + 1) * kPartSteps, 0, 0,
                 true);
    commitProducts();
  }

  /// Leaves the scores in the first part.
  template <int Pending>
  __device__ __forceinline__ KeyTile awaitScores(ScoreParts &parts, int slot,
                                                 int stage, bool isLast) const {
    // The lane that gives the stage back is the one that reads it.
    KeyTile tile{};
    if (threadIdx.x % 32 == 0)
      tile = storage.tiles[stage];
    tile = {__shfl_sync(~0u, tile.firstKey, 0),
            __shfl_sync(~0u, tile.isPlain, 0)};
    waitForProducts<Pending>();
    pin(parts[0]);
    leave(storage.consumed[stage]);
    if (isLast)
      leaveSlot(slot);
#pragma unroll
    for (int part = 1; part < L::kScoreParts; ++part) {
      pin(parts[part]);
#pragma unroll
      for (int i = 0; i < L::kScores; ++i)
        parts[0][i] += parts[part][i];
      pin(parts[0]);
    }
    return tile;
  }

  /// Scores lie in a thread as a product's left operand does.
  static __device__ __forceinline__ void round(const Scores &scores,
                                               Weights &weights) {
#pragma unroll
    for (int i = 0; i < L::kScores; i += 2) {
      unsigned rounded = roundPair(Element{}, scores[i], scores[i + 1]);
      weights[0][i / 8][i / 2 % 4] = rounded;
      if constexpr (L::kValueTerms == 2)
        weights[1][i / 8][i / 2 % 4] =
            roundRest(rounded, scores[i], scores[i + 1]);
    }
    pinWeights(weights);
  }

  static __device__ __forceinline__ void pinWeights(Weights &weights) {
#pragma unroll
    for (auto &term : weights)
#pragma unroll
      for (auto &fragment : term)
        pin(fragment);
  }

  __device__ __forceinline__ void
  startValues(Sums &into, const Weights &weights, int stage) const {
    Descriptor values = Columns::describe(storage.stages[stage].lines[0][0]);
    if constexpr (L::kValueTerms == 1)
      pin(into);
    beginProducts();
    forEachTerm<L::kValueTerms>([&](int left, int right, bool isFirst) {
#pragma unroll
      for (int step = 0; step < L::kTileKeys / 16; ++step)
        wgmma<false, true>(Element{}, into, weights[left][step],
                           values + (right * L::kValueLines * kStageLine +
                                     step * Columns::kStep),
                           L::kValueTerms == 1 || !isFirst || step > 0);
    });
    commitProducts();
  }

  /// `rescales` take the sums to the top that the block is relative to.
  __device__ __forceinline__ void
  awaitValues(Sums &sums, Sums &block, Weights &weights, int stage,
              const float (&rescales)[2]) const {
    waitForProducts<0>();
    pin(getAccumulator(sums, block));
    pinWeights(weights);
    leave(storage.consumed[stage]);
    if constexpr (L::kValueTerms == 2) {
#pragma unroll
      for (int i = 0; i < L::kSums; ++i)
        sums[i] = fmaf(sums[i], rescales[getHalf(i)], block[i]);
    }
  }

  typename L::Storage &storage;
  int index;
  RingCursor<L::kStages> cursor;
};

} // namespace fuser
