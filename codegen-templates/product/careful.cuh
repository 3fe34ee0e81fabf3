// The tensor-core product's careful path, for f32 operands.
//
// f16 drops digits of faint elements, and has no `lo` for an infinity. So a sum
// is in doubt if it is NaN, or so small that what the faint elements may have
// lost would show in it. The thread that holds such a sum adds it up again from
// the exact operands.
#pragma once

#include "product/packed_weight.cuh"
#include "product/tiles.cuh"

namespace fuser {

/// Gathers what a thread's sums may have lost, while they are added up.
template <class L>
class Doubt {
public:
  /// Starts to load the counts of the weight's faint elements. The eight lanes
  /// with the same columns share that.
  __device__ Doubt(const ProductScaling &scaling, const ProductTask &task) {
    if constexpr (L::kIsScaled) {
#pragma unroll
      for (int i = 0; i < kLoads; ++i) {
        int inTile = i / 2 * 64 + threadIdx.x % 32 * 2 + i % 2;
        int column = least(task.firstColumn + inTile % L::kPartColumns,
                           task.slice.columns - 1);
        weightFaint[i] = scaling.weightFaint[task.getWeightRow(
            L::kParts == 2 && inTile >= L::kPartColumns, column)];
      }
    }
  }

  /// Counts a run of one of the thread's two rows that has `faint` such
  /// elements, and whose products are multiplied by `scale`.
  __device__ __forceinline__ void addRun(int half, float scale, float faint) {
    bounds[half] += faint * scale;
    tops[half] = fmaxf(tops[half], scale);
  }

  /// The whole warp calls it, after the last run.
  __device__ __forceinline__ void setBounds() {
    float most = 0;
#pragma unroll
    for (float faint : weightFaint)
      most = fmaxf(most, faint);
#pragma unroll
    for (int distance = 4; distance < 32; distance *= 2)
      most = fmaxf(most, __shfl_xor_sync(~0u, most, distance));
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      // Four lanes have each counted a part of the row.
      if constexpr (L::kSplitsInput) {
        bounds[half] += __shfl_xor_sync(~0u, bounds[half], 1);
        bounds[half] += __shfl_xor_sync(~0u, bounds[half], 2);
      }
      // A faint element loses up to 2^-25, times a factor of about 2^15. That
      // may be 2^-20 of a sum with two terms, and 2^-11 with one.
      bounds[half] = (bounds[half] + most * tops[half]) *
                     (L::kTerms == 2 ? 0x1p10f : 0x1p1f);
    }
    isCleared = most == 0 && bounds[0] == 0 && bounds[1] == 0;
  }

  /// A part of a sum that reaches the bound shows that its terms do, so any
  /// later sum is as good as f32's.
  __device__ __forceinline__ void clearBy(const float (&parts)[L::kSums]) {
    if (!isCleared)
      isCleared = !holdsForAny(parts, 0) && !holdsForAny(parts, 1);
  }

  /// Whether any sum of the thread's upper or lower row is in doubt.
  __device__ __forceinline__ bool remains(const float (&sums)[L::kSums],
                                          int half) const {
    // One term takes an infinity as it is, unless it meets a faint element.
    // With two, one in the input turns its whole row to NaN.
    if (isCleared)
      return L::kTerms == 2 && sums[2 * half] != sums[2 * half];
    return holdsForAny(sums, half);
  }

  __device__ __forceinline__ float getBound(int i) const {
    return i / 2 % 2 ? bounds[1] : bounds[0];
  }

  /// Whether the thread's sum `i` is in doubt.
  __device__ __forceinline__ bool holds(int i, float sum) const {
    return !(fabsf(sum) >= getBound(i));
  }

private:
  static constexpr int kLoads = 2 * divideUp(L::kTileColumns, 64);

  __device__ __forceinline__ bool holdsForAny(const float (&sums)[L::kSums],
                                              int half) const {
    // Four chains hide each other's latency.
    float nearest[4];
#pragma unroll
    for (int i = 0; i < L::kSums / 2; ++i) {
      float size = -fabsf(sums[i / 2 * 4 + half * 2 + i % 2]);
      nearest[i % 4] = i < 4 ? size : larger(nearest[i % 4], size);
    }
    return holds(2 * half, larger(larger(nearest[0], nearest[1]),
                                  larger(nearest[2], nearest[3])));
  }

  float weightFaint[kLoads];
  float bounds[2] = {}, tops[2] = {};
  bool isCleared = false;
};

/// `Count` elements of a row of the input, as they were before their scaling.
template <class L, int Count>
__device__ __forceinline__ Vector<float, Count>
readExactInput(const ProductScaling &scaling, Index row, int first) {
  if constexpr (!L::kSplitsInput) {
    RunScale run{scaling.scales[L::locateRun(row, first)]};
    if (run.getFaint() == 0) {
      float unit = run.getScale() * kScaledSize;
      return apply([&](float value) { return value * unit; },
                   unpack<L::kTerms, Count>(
                       scaling.inputLines + row * L::kLines * 64, first));
    }
  }
  return generate<Count>([&](int lane) {
    int place = first + lane;
    float value =
        place < L::kInner ? scaling.input[row * L::kInner + place] : 0;
    return L::kSplitsInput ? value * scaling.scales[place] : value;
  });
}

/// The right value of `sum`, which is the task's share of the product of two
/// rows. Most sums in doubt are small only because they cancel. Those stand as
/// soon as a part of them reaches `bound`.
template <class L>
__device__ __forceinline__ float
sumCarefully(const ProductScaling &scaling, const ProductTask &task, Index row,
             Index weightRow, float sum, float bound) {
  using Row = WeightRow<L::kTerms, L::kInner, L::kNoteWords>;
  constexpr int kCount = 4 * L::kTerms, kPerLine = 64 / L::kTerms;
  Row weight(scaling.weightLines, scaling.notes, weightRow);
  float state = weight.notes[0];
  bool isNumber = sum == sum;
  if (isNumber && state == Row::kAllZero)
    return sum;

  double total = 0;
  int note = 1, end = least(task.endLine * kPerLine, L::kInner);
#pragma unroll 1
  for (int first = task.firstLine * kPerLine; first < end && total == total;
       first += kCount) {
    auto inputs = readExactInput<L, kCount>(scaling, row, first);
    auto weights = unpack<L::kTerms, kCount>(weight.lines, first);
    if (state == Row::kPlain)
      weights = generate<kCount>([&](int lane) {
        return first + lane < L::kInner ? weight.getPlain(first + lane) : 0.0f;
      });
#pragma unroll 1
    for (; note <= state && weight.notes[2 * note] < first + kCount; ++note)
      weights = generate<kCount>([&](int lane) {
        return weight.notes[2 * note] == first + lane
                   ? weight.notes[2 * note + 1]
                   : weights.lanes[lane];
      });

    float part = 0;
#pragma unroll
    for (int lane = 0; lane < kCount; ++lane)
      part = fmaf(inputs.lanes[lane], weights.lanes[lane] / kScaledSize, part);
    total += part;
    if (isNumber && fabs(total) >= bound)
      return sum;
  }
  return total;
}

/// Mends one thread's sums in doubt. `row` is the upper of its two.
template <class L>
__device__ __forceinline__ void
mendOwnSums(const ProductScaling &scaling, const ProductTask &task, Index row,
            Index rows, const Doubt<L> &doubt, float (&sums)[L::kSums]) {
  int firstColumn = task.firstColumn + threadIdx.x % 4 * 2;
  int columns = least(task.slice.columns, task.firstColumn + L::kUsedColumns) -
                firstColumn;
  auto getColumn = [](int i) { return i / 4 * 8 % L::kPartColumns + i % 2; };
  constexpr int kWords = divideUp(L::kSums, 32);
  unsigned inDoubt[kWords] = {}, anyInDoubt = 0;
#pragma unroll
  for (int i = 0; i < L::kSums; ++i)
    if (getColumn(i) < columns && doubt.holds(i, sums[i]))
      inDoubt[i / 32] |= 1u << i % 32;
  // Pairs of sums alternate between the rows.
  for (unsigned &word : inDoubt)
    anyInDoubt |= word &= row + 8 < rows ? ~0u : 0x33333333;
  if (anyInDoubt == 0)
    return;

  // Local memory takes an index, and leaves the registers to the loop. A bare
  // array would take the main loop's with it: the compiler merges like arrays.
  auto stored = generate<L::kSums>([&](int i) { return sums[i]; });
#pragma unroll 1
  for (int word = 0; word < kWords; ++word) {
#pragma unroll 1
    for (unsigned left = inDoubt[word]; left != 0; left &= left - 1) {
      int i = word * 32 + __ffs(left) - 1;
      int weightRow = task.getWeightRow(i >= L::kSums / L::kParts,
                                        firstColumn + getColumn(i));
      stored.lanes[i] =
          sumCarefully<L>(scaling, task, row + i / 2 % 2 * 8, weightRow,
                          stored.lanes[i], doubt.getBound(i));
    }
  }
#pragma unroll
  for (int i = 0; i < L::kSums; ++i)
    sums[i] = stored.lanes[i];
}

/// Mends the sums in doubt of the warp whose rows start at `firstRow`.
template <class L>
__device__ __forceinline__ void
mendSums(const ProductScaling &scaling, const ProductTask &task, Index firstRow,
         Index rows, const Doubt<L> &doubt, float (&sums)[L::kSums]) {
  Index row = firstRow + threadIdx.x % 32 / 4;
  if ((doubt.remains(sums, 0) && row < rows) |
      (doubt.remains(sums, 1) && row + 8 < rows))
    mendOwnSums<L>(scaling, task, row, rows, doubt, sums);
  __syncwarp();
}

} // namespace fuser
