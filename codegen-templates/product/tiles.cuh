// The order in which blocks take the product's tiles.
#pragma once

#include "product/layout.cuh"

namespace fuser {

/// One block's share of the work for a while: a tile, or part of its inner
/// size.
struct ProductTask {
  /// The tile's number, and which of its splits this is.
  unsigned tile, split;
  int firstLine, endLine;
  unsigned matrix;
  /// Within the matrix.
  int firstRow;
  int sliceIndex;
  Slice slice;
  /// Within the slice. It lies past the end where a cluster hangs over.
  int firstColumn;

  __device__ __forceinline__ int getWeightRow(bool isSecondPart,
                                              int column) const {
    return (isSecondPart ? slice.starts[1] : slice.starts[0]) + column;
  }

  /// The same tile of a second product, which has that input.
  template <class L>
  __device__ __forceinline__ ProductTask moveTo(const Operand &input) const {
    ProductTask second = *this;
    second.endLine = divideUp(input.inner, L::kLineElements);
    return second;
  }
};

/// Calls `f(task)` for this block's tasks. Clusters go down a band of rows
/// before they move right, so those that run together share their operands in
/// L2.
template <class L, int SliceCount, class F>
__device__ __forceinline__ void
forEachTask(const ProductOperands<SliceCount> &operands, F f) {
  unsigned tilesAcross = 0;
#pragma unroll
  for (const Slice &slice : operands.slices)
    tilesAcross += divideUp(slice.columns, L::kUsedColumns);
  unsigned across = divideUp<unsigned>(tilesAcross, L::kClusterColumns);
  unsigned down =
      divideUp<Index>(operands.input.rows, L::kTileRows * L::kClusterRows);
  unsigned clusters = unsigned(operands.batch) * down * across;
  unsigned rank = blockIdx.x % L::kClusterSize;

#pragma unroll 1
  for (unsigned index = blockIdx.x / L::kClusterSize;
       index < clusters * L::kSplits; index += gridDim.x / L::kClusterSize) {
    unsigned cluster = operands.isBackwards ? clusters - 1 - index / L::kSplits
                                            : index / L::kSplits;
    unsigned matrix = L::kIsBatched ? cluster / (down * across) : 0;
    unsigned inMatrix = cluster - matrix * down * across;
    unsigned bandTop = inMatrix / (L::kBandRows * across) * L::kBandRows;
    unsigned inBand = inMatrix - bandTop * across;
    unsigned height = least<unsigned>(L::kBandRows, down - bandTop);
    unsigned tileRow =
        (bandTop + inBand % height) * L::kClusterRows + rank % L::kClusterRows;
    unsigned tileColumn =
        inBand / height * L::kClusterColumns + rank % L::kClusterColumns;

    ProductTask task;
    task.tile = cluster * L::kClusterSize + rank;
    task.split = index % L::kSplits;
    // Two terms take their lines in pairs; TMA fills an odd one out with zeros.
    Index steps = divideUp(operands.input.inner, L::kLineElements);
    task.firstLine = steps * task.split / L::kSplits * L::kTerms;
    task.endLine = steps * (task.split + 1) / L::kSplits * L::kTerms;
    task.matrix = matrix;
    task.firstRow = tileRow * L::kTileRows;
    int column = tileColumn * L::kUsedColumns;
#pragma unroll
    for (int i = 0; i < SliceCount; ++i) {
      if (i == 0 || column >= 0) {
        task.sliceIndex = i;
        task.slice = operands.slices[i];
        task.firstColumn = column;
      }
      column -= divideUp(operands.slices[i].columns, L::kUsedColumns) *
                L::kUsedColumns;
    }
    f(task);
  }
}

} // namespace fuser
