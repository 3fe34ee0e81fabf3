// A product in plain arithmetic of any type, for `prepare` and for references.
#pragma once

#include "vector.cuh"

namespace fuser {

/// The sizes of `result[b] = lhs[b] * transpose(rhs[b])`: `rows` x `inner` by
/// `columns` x `inner`.
struct PlainProductSizes {
  Index batch, rows, columns, inner;
};

/// `lhs(at)` and `rhs(at)` give the operands' elements; their rows count
/// through the whole batch.
template <class Config, class Lhs, class Rhs, class Stored>
__device__ __forceinline__ void
runPlainProduct(PlainProductSizes sizes, Lhs lhs, Rhs rhs, Stored *result) {
  using T = typename Config::Scalar;
  // Threads form a square, and each sums a square of the tile.
  constexpr int kSide = 16, kEach = 4, kTile = kSide * kEach, kStep = 16;
  static_assert(Config::kThreads == kSide * kSide && Config::kTile == kTile);
  __shared__ T lhsTile[kStep][kTile + 1], rhsTile[kStep][kTile + 1];

  followPreviousKernel();
  int x = threadIdx.x % kSide, y = threadIdx.x / kSide;
  Index down = divideUp<Index>(sizes.rows, kTile),
        across = divideUp<Index>(sizes.columns, kTile);
  for (Index tile = blockIdx.x; tile < sizes.batch * down * across;
       tile += gridDim.x) {
    Index matrix = tile / down / across;
    Index firstRow = tile % down * kTile,
          firstColumn = tile / down % across * kTile;
    double sums[kEach][kEach] = {};
#pragma unroll 1
    for (Index done = 0; done < sizes.inner; done += kStep) {
      bool inside = done + x < sizes.inner;
#pragma unroll
      for (int i = y; i < kTile; i += kSide) {
        lhsTile[x][i] =
            inside && firstRow + i < sizes.rows
                ? lhs(At{matrix * sizes.rows + firstRow + i, done + x, 0})
                : T(0);
        rhsTile[x][i] =
            inside && firstColumn + i < sizes.columns
                ? rhs(At{matrix * sizes.columns + firstColumn + i, done + x, 0})
                : T(0);
      }
      __syncthreads();
      T step[kEach][kEach] = {};
#pragma unroll
      for (int k = 0; k < kStep; ++k)
#pragma unroll
        for (int i = 0; i < kEach * kEach; ++i)
          step[i / kEach][i % kEach] += lhsTile[k][y + i / kEach * kSide] *
                                        rhsTile[k][x + i % kEach * kSide];
#pragma unroll
      for (int i = 0; i < kEach * kEach; ++i)
        sums[i / kEach][i % kEach] += step[i / kEach][i % kEach];
      __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < kEach * kEach; ++i) {
      Index row = firstRow + y + i / kEach * kSide,
            column = firstColumn + x + i % kEach * kSide;
      if (row < sizes.rows && column < sizes.columns)
        store<1>(result + (matrix * sizes.rows + row) * sizes.columns + column,
                 sums[i / kEach][i % kEach]);
    }
  }
}

} // namespace fuser
