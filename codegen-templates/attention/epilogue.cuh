// From a job's weighted sums to its result, and on through the epilogue.
#pragma once

#include "attention/softmax.cuh"
#include "base/held.cuh"
#include "base/quick_ops.cuh"
#include "stream/row.cuh"

namespace fuser {

/// The units of the channels of which a thread has sums.
template <class L>
class ValueUnits {
public:
  __device__ __forceinline__ ValueUnits(const float *units,
                                        const AttentionJob &job) {
    if constexpr (L::kHasUnits) {
#pragma unroll
      for (int pair = 0; pair < L::kSums / 4; ++pair) {
        unsigned channel = job.piece * L::kPieceWidth + getColumn(4 * pair);
        // Channels past the last have sums of 0.
        if constexpr (L::kWidth % L::kPieceWidth != 0)
          channel = least<unsigned>(channel, L::kWidth - 2);
        auto both = load<float, 2>(units + channel);
        if constexpr (L::kIsScaled)
          pairs[pair] = both;
        largest = larger(largest, larger(both.lanes[0], both.lanes[1]));
      }
      largest = reduceInQuad(Max{}, largest);
    }
  }

  __device__ __forceinline__ float get(int index) const {
    if constexpr (L::kIsScaled)
      return pairs[index / 4].lanes[index % 2];
    return 1;
  }

  /// It is NaN if a value is not finite.
  __device__ __forceinline__ float getLargest() const { return largest; }

private:
  Vector<float, 2> pairs[L::kIsScaled ? L::kSums / 4 : 1];
  float largest = 0;
};

/// Divides a row's sums by `total`, the sum of its weights. Returns whether the
/// row is in doubt.
template <class L>
__device__ __forceinline__ bool
normalizeSums(float (&sums)[L::kSums], int half, float total,
              const ValueUnits<L> &units, unsigned keys) {
  bool isEmpty = total == 0;
  float inverse = isEmpty ? 0 : reciprocal(total), size = 0;
#pragma unroll
  for (int i = 0; i < L::kSums; ++i) {
    if (getHalf(i) == half) {
      sums[i] = sums[i] * inverse * units.get(i);
      size = larger(size, fabsf(sums[i]));
      if (!L::kZeroesEmptyRows && isEmpty && keys > 0)
        sums[i] = notANumber<float>();
    }
  }
  size = reduceInQuad(Max{}, size);

  // Each scaled weight and value may be off by 2^-25. Those errors are below
  // the rounding of a result of this many units.
  float faint = 0;
  if (L::kIsScaled && !isEmpty)
    faint = (L::kValueTerms == 2 ? 0x1p-3f : 0x1p-13f) *
            fmaf(0x1p14f * sqrt(float(keys)), inverse, 1);
  return !(size >= faint * units.getLargest() && size < infinity<float>());
}

/// The tiles on which a warp runs the epilogue: each run of each of its rows.
template <class L>
class ResultTiles {
public:
  __device__ __forceinline__ ResultTiles(const AttentionSizes &sizes,
                                         const AttentionJob &job)
      : sizes(sizes), job(job), own(job.firstQuery + getQueryInTile()),
        firstQuery(__shfl_sync(~0u, own, 0)) {}

  /// Starts the loads of all tiles.
  template <class Elements>
  __device__ __forceinline__ auto load(Elements loadElements) const {
    // A slot that a path leaves unset would hold its registers in every job.
    Kept<decltype(loadElements(Tile{})), 2 * kRuns> loaded{};
    forEach([&](const Tile &tile, int half, int run) {
      loaded.slots[half * kRuns + run] = loadElements(tile);
    });
    return loaded;
  }

  template <class Loaded, class Epilogue>
  __device__ __forceinline__ void drain(float (&sums)[L::kSums],
                                        const Loaded &loaded,
                                        Epilogue epilogue) const {
    if (firstQuery >= sizes.queries)
      return;
    if (L::kReduces && firstQuery + 16 > sizes.queries)
      makeTwins(sums);
    if constexpr (kWidth == 8)
      widenVectors(sums);
    forEach([&](const Tile &tile, int half, int run) {
      auto result = [&](At at) {
        return generate<kWidth>([&](int lane) {
          int pair = run * L::kRun / 8 + at.slot * kWidth / 2 + lane / 2;
          return sums[pair * 4 + half * 2 + lane % 2];
        });
      };
      epilogue(tile, result, loaded.slots[half * kRuns + run]);
    });
  }

private:
  static constexpr int kWidth = L::kResultWidth,
                       kRuns = divideUp(L::kPieceWidth, L::kRun);
  using Tile = RowTile<float, kWidth, 4, L::kRun / 4 / kWidth>;

  template <class F>
  __device__ __forceinline__ void forEach(F f) const {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      bool isReal = own + 8 * half < sizes.queries;
      if (L::kReduces ? firstQuery >= sizes.queries : !isReal)
        break;
      unsigned query = isReal ? own + 8 * half : firstQuery;
      Index row = (Index(job.head / sizes.innerHeads) * sizes.queries + query) *
                      sizes.innerHeads +
                  job.head % sizes.innerHeads;
#pragma unroll
      for (int run = 0; run < kRuns; ++run) {
        int first =
            (L::kPieces > 1 ? job.piece * L::kPieceWidth : 0) + run * L::kRun;
        if (first >= L::kWidth)
          break;
        int length = L::kWidth % L::kRun == 0
                         ? L::kRun
                         : least(L::kRun, L::kWidth - first);
        f(Tile{L::kWidth, Index(divideUp(L::kWidth, L::kRun)), row,
               Index(first / L::kRun), Index(first), Index(length)},
          half, run);
      }
    }
  }

  /// The rows of a warp reduce together, so one past the last repeats the
  /// first.
  __device__ __forceinline__ void makeTwins(float (&sums)[L::kSums]) const {
#pragma unroll
    for (int i = L::kSums - 1; i >= 0; --i) {
      float twin = __shfl_sync(~0u, sums[i / 4 * 4 + i % 2], threadIdx.x % 4);
      if (own + 8 * getHalf(i) >= sizes.queries)
        sums[i] = twin;
    }
  }

  /// A lane has a pair of each 8 columns. The lanes of a quad trade four such
  /// pairs for 8 adjacent columns, which 16-bit stores need to fill a sector.
  static __device__ __forceinline__ void widenVectors(float (&sums)[L::kSums]) {
#pragma unroll
    for (int distance = 1; distance < 4; distance *= 2) {
      bool isUpper = threadIdx.x & distance;
#pragma unroll
      for (int i = 0; i < L::kSums; ++i) {
        if (i / 4 & distance)
          continue;
        float &low = sums[i], &high = sums[i + 4 * distance];
        float traded = __shfl_xor_sync(~0u, isUpper ? low : high, distance);
        low = isUpper ? traded : low;
        high = isUpper ? high : traded;
      }
    }
  }

  const AttentionSizes &sizes;
  const AttentionJob &job;
  /// The warp's first comes by a shuffle, or the compiler would doubt that its
  /// lanes agree on any loop after a branch on it.
  unsigned own, firstQuery;
};

} // namespace fuser
