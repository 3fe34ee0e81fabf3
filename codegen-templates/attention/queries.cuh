// A job's queries, from the model's type to the tensor cores'.
#pragma once

#include "attention/layout.cuh"

namespace fuser {

/// Each quad works on its two rows in place. Of each line, a lane takes a
/// quarter.
template <class L>
class QueryRows {
public:
  __device__ __forceinline__ QueryRows(typename L::Storage &storage, int slot)
      : queries(storage.queries[slot]), keyUnits(storage.keyUnits[slot]),
        firstRow(forget(getQueryInTile())), quarter(forget(threadIdx.x % 4)) {}

  /// Finds the largest magnitude of each row, in the units of the keys. It is
  /// NaN if an element of the row, or of any key, is not finite.
  __device__ __forceinline__ void measure(float (&sizes)[2]) const {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      float size = 0;
#pragma unroll
      for (int line = 0; line < L::kQueryLines; ++line)
#pragma unroll
        for (int chunk = 0; chunk < 2; ++chunk)
          for (float value : read(half, line, chunk).lanes)
            size = larger(size, fabsf(value));
      size = reduceInQuad(Max{}, size);
      sizes[half] = fmaf(size, 0, size);
    }
  }

  /// Takes each row to the top of f16's range, and splits it. `units` get what
  /// 1 then stands for in its products with the keys.
  __device__ __forceinline__ void split(const float (&sizes)[2],
                                        float (&units)[2]) const {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      unsigned exponent =
          __float_as_uint(fmaxf(sizes[half], 0x1p-100f)) & 0x7f800000;
      float scale = __uint_as_float((254u + 14 << 23) - exponent);
      units[half] = __uint_as_float(exponent - (14 << 23));
#pragma unroll
      for (int line = 0; line < L::kQueryLines; ++line) {
        Vector<unsigned, 4> hi, lo;
#pragma unroll
        for (int chunk = 0; chunk < 2; ++chunk) {
          auto values = read(half, line, chunk);
#pragma unroll
          for (int pair = 0; pair < 2; ++pair) {
            float left = values.lanes[2 * pair] * scale,
                  right = values.lanes[2 * pair + 1] * scale;
            unsigned rounded = roundPair(Half{}, left, right);
            hi.lanes[2 * chunk + pair] = rounded;
            lo.lanes[2 * chunk + pair] = roundPair(
                Half{}, getRest(left, takeHalf(Half{}, rounded, false)),
                getRest(right, takeHalf(Half{}, rounded, true)));
          }
        }
        __syncwarp();
        *locate<decltype(hi)>(half, line, quarter) = hi;
        if constexpr (L::kKeyTerms == 2)
          *locate<decltype(lo)>(half, line, 4 + quarter) = lo;
      }
    }
    publishToAsyncProxy();
  }

private:
  static constexpr int kChunkChannels = L::kQueryChannels / 8;
  using Chunk = Vector<float, kChunkChannels>;

  /// What `hi` lacks of `value`, and of the growth that makes up for what the
  /// tensor cores cut off a score. A small integer may well have exact scores,
  /// and stays as it is.
  static __device__ __forceinline__ float getRest(float value, float hi) {
    return value == hi ? 0 : fmaf(value, L::kScoreLoss, value - hi);
  }

  template <class T>
  __device__ __forceinline__ T *locate(int half, int line,
                                       unsigned chunk) const {
    unsigned row = firstRow + 8 * half;
    return reinterpret_cast<T *>(queries.lines[line][row] +
                                 (chunk ^ firstRow % 8) * 16);
  }

  __device__ __forceinline__ Chunk read(int half, int line, int own) const {
    unsigned chunk = quarter * 2 + own;
    unsigned channel = line * L::kQueryChannels + chunk * kChunkChannels;
    // Past the last channel the queries are 0.
    if ((line + 1) * L::kQueryChannels > L::kDepth && channel >= L::kDepth)
      channel = 0;
    return apply([](float value, float unit) { return value * unit; },
                 load<float, kChunkChannels>(
                     locate<typename L::Query>(half, line, chunk)),
                 load<float, kChunkChannels>(keyUnits + channel));
  }

  typename L::Queries &queries;
  const float *keyUnits;
  /// Offsets that follow from these are not worth a register between jobs.
  unsigned firstRow, quarter;
};

} // namespace fuser
