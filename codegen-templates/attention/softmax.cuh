// From a tile's products to its weights, for a thread's two rows.
#pragma once

#include "attention/layout.cuh"

namespace fuser {

/// What two parts of a row must be multiplied by, to be relative to one top.
struct Rescales {
  float earlier, later;
};

/// A softmax that meets its scores a tile at a time. Each tile's weights are
/// relative to the highest score so far.
template <class L>
class RunningSoftmax {
public:
  using Scores = float[L::kScores];

  /// The highest score has the weight 2^kTopExponent, which gives those far
  /// below it the whole range of an f16.
  static constexpr float kTopExponent = L::kIsHalf ? 15 : 0;

  /// Turns scores, each times the factor of its row, into weights. `rescales`
  /// get what earlier weights must be multiplied by. It calls `midway()` ahead
  /// of the exponentials.
  template <class F>
  __device__ __forceinline__ void add(Scores &scores, float (&factors)[2],
                                      float (&rescales)[2], F midway) {
    float origins[2], shifts[2];
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      auto higher = [](float lhs, float rhs) { return fmaxf(lhs, rhs); };
      float earlier = tops[half];
      float highest = reduceInQuad(higher, reduceRow(higher, scores, half));
      tops[half] = fmaxf(earlier, highest * factors[half]);
      origins[half] = getOrigin(tops[half]);
      shifts[half] = getShift(tops[half]);
      rescales[half] = getRescale(earlier, tops[half]);
    }
    if (__any_sync(~0u, origins[0] != 0 || origins[1] != 0)) {
#pragma unroll
      for (int i = 0; i < L::kScores; ++i)
        scores[i] =
            Subtract{}(scores[i] * factors[getHalf(i)], origins[getHalf(i)]);
      factors[0] = factors[1] = 1;
    }
    midway();
#pragma unroll
    for (int i = 0; i < L::kScores; ++i)
      scores[i] = bareExp2(
          fmaf(scores[i], factors[getHalf(i)] * kLog2OfE, shifts[getHalf(i)]));
#pragma unroll
    for (int half = 0; half < 2; ++half)
      totals[half] =
          fmaf(totals[half], rescales[half], reduceRow(Sum{}, scores, half));
  }

  /// Returns this thread's part of a row's total, and starts the row anew.
  __device__ __forceinline__ float restart(int half) {
    float total = totals[half];
    tops[half] = kLowest;
    totals[half] = 0;
    return total;
  }

  /// Takes in what another has made of other keys.
  __device__ __forceinline__ Rescales join(int half, float top, float total) {
    float earlier = tops[half];
    tops[half] = fmaxf(earlier, top);
    Rescales rescales{getRescale(earlier, tops[half]),
                      getRescale(top, tops[half])};
    totals[half] = fmaf(totals[half], rescales.earlier, total * rescales.later);
    return rescales;
  }

  __device__ __forceinline__ float getTop(int half) const { return tops[half]; }

  /// The sum of a row's weights, which is 0 only if all its scores are -inf.
  __device__ __forceinline__ float getTotal(int half) const {
    return reduceInQuad(Sum{}, totals[half]);
  }

private:
  static constexpr float kLowest = -0x1.fffffep127f;

  /// An exponent takes one FMA, unless the top is so far from 0 that its
  /// rounding would show, as in a row that is all masked by the lowest float.
  /// It is then subtracted first.
  static __device__ __forceinline__ float getOrigin(float top) {
    return fabsf(top) < 0x1p18f ? 0 : top;
  }

  static __device__ __forceinline__ float getShift(float top) {
    return fmaf(getOrigin(top) - top, kLog2OfE, kTopExponent);
  }

  static __device__ __forceinline__ float getRescale(float from, float to) {
    return bareExp2(fmaf(getOrigin(from) - getOrigin(to), kLog2OfE,
                         getShift(to) - getShift(from)));
  }

  /// In four chains, so that none waits for its last step.
  template <class Op>
  static __device__ __forceinline__ float reduceRow(Op op, const Scores &scores,
                                                    int half) {
    float chains[4];
#pragma unroll
    for (int i = 0; i < L::kScores / 2; ++i) {
      float score = scores[i / 2 * 4 + half * 2 + i % 2];
      chains[i % 4] = i < 4 ? score : op(chains[i % 4], score);
    }
    return op(op(chains[0], chains[1]), op(chains[2], chains[3]));
  }

  float tops[2] = {kLowest, kLowest};
  /// This thread's share of each row's.
  float totals[2] = {};
};

/// A job's scores: the score function, the masks of the edges, and the softmax.
template <class L, class Model>
class Weigher {
public:
  using Scores = float[L::kScores];

  /// `units` are those of each row's products.
  __device__ __forceinline__ Weigher(const Model &model,
                                     const AttentionJob &job,
                                     const float (&units)[2])
      : model(model), job(job), units{units[0], units[1]} {}

  template <class F>
  __device__ __forceinline__ void weigh(Scores &scores, KeyTile tile,
                                        float (&rescales)[2], F midway) {
    bool isRagged = L::kIsRagged && tile.firstKey + L::kTileKeys > model.keys;
    float factors[2] = {1, 1};
    if (L::kIsLinear && (!L::kHasTerms || (L::kIsSurveyed && tile.isPlain))) {
      factors[0] = units[0] * L::kGain;
      factors[1] = units[1] * L::kGain;
    } else if (isRagged) {
      applyFunction<true>(scores, tile.firstKey);
    } else {
      applyFunction<false>(scores, tile.firstKey);
    }
    if (isRagged ||
        (L::kIsCausal && tile.firstKey + L::kTileKeys - 1 > job.firstQuery))
      maskEdges(scores, tile.firstKey);
    softmax.add(scores, factors, rescales, midway);
  }

  __device__ __forceinline__ float getTotal(int half) const {
    return softmax.getTotal(half);
  }

  /// Gives up how a row stands, for `join`.
  __device__ __forceinline__ Vector<float, 4> leave(int half) {
    float top = softmax.getTop(half);
    return {top, softmax.restart(half), faintTops[half], 0};
  }

  __device__ __forceinline__ Rescales join(int half, Vector<float, 4> left) {
    faintTops[half] = fmaxf(faintTops[half], left.lanes[2]);
    return softmax.join(half, left.lanes[0], left.lanes[1]);
  }

  /// Whether the digits that f16's range took from a row's operands could show
  /// in its weights. Each lane of a quad gives the same answer.
  __device__ __forceinline__ bool lacksDigits(int half) const {
    if constexpr (!L::kIsScaled)
      return false;
    float top = softmax.getTop(half);
    if constexpr (L::kGain > 0)
      return units[half] * (L::kGain * kFaintProduct) > fmaxf(fabsf(top), 1);
    else
      return reduceInQuad(Max{}, faintTops[half]) >= top;
  }

private:
  /// Each scaled element may be off by 2^-25, which is no more than the
  /// rounding of a product as large as this.
  static constexpr float kFaintProduct =
      (L::kKeyTerms == 2 ? 0x1p11f : 2.0f) * L::kRootOfDepth;

  template <bool IsRagged>
  __device__ __forceinline__ void applyFunction(Scores &scores,
                                                unsigned firstKey) {
    constexpr int kWidth = L::kScoreWidth;
#pragma unroll
    for (int i = 0; i < L::kScores; i += kWidth) {
      int half = getHalf(i);
      MatrixAt at{job.head,
                  least(job.firstQuery + getQueryInTile() + 8 * half,
                        model.queries - 1),
                  Index(firstKey + getColumn(0)) + (i / 4 * 8 + i % 2)};
      bool isPastEdge = IsRagged && at.column >= model.keys;
      if (isPastEdge)
        at.column = 0;
      auto changed = model.score(at, generate<kWidth>([&](int lane) {
                                   return scores[i + lane] * units[half];
                                 }));
#pragma unroll
      for (int lane = 0; lane < kWidth; ++lane) {
        float score = getLane(changed, lane);
        // No bound is known of what such a function does to an error.
        if (L::kIsScaled && L::kGain == 0 && !isPastEdge &&
            fabsf(scores[i + lane]) < kFaintProduct)
          faintTops[half] = fmaxf(faintTops[half], score);
        scores[i + lane] = score;
      }
    }
  }

  /// A mask is added, so that a NaN under it stays.
  __device__ __forceinline__ void maskEdges(Scores &scores,
                                            unsigned firstKey) const {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      unsigned end = model.keys;
      if constexpr (L::kIsCausal)
        end = least(end, job.firstQuery + getQueryInTile() + 8 * half + 1);
      int room = int(end - firstKey - getColumn(0));
#pragma unroll
      for (int i = 0; i < L::kScores; ++i)
        if (getHalf(i) == half && i / 4 * 8 + i % 2 >= room)
          scores[i] -= infinity<float>();
    }
  }

  const Model &model;
  const AttentionJob &job;
  float units[2];
  /// The highest score that came from a faint product.
  float faintTops[2] = {-infinity<float>(), -infinity<float>()};
  RunningSoftmax<L> softmax;
};

} // namespace fuser
