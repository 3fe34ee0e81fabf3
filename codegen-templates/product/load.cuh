// TMA fills the product's ring of stages.
#pragma once

#include "product/tiles.cuh"
#include "product/windows.cuh"

namespace fuser {

/// Loads one operand's part of each stage: a line of `Rows` rows, as two halves
/// that start at `firstRows`. If it `IsShared` by a cluster, each block loads
/// one half for both. `Boxes` is 2 where the halves cannot be one box.
template <class L, class Kind, int Rows, int Boxes, bool IsShared>
struct Loader {
  const Operand &operand;
  unsigned matrix;
  int firstRows[2];
  /// The tensor map of each half.
  const TensorMap *maps[2] = {operand.planes[0], operand.planes[0]};

  __device__ __forceinline__ void load(unsigned char *to, int line,
                                       Barrier &loaded) const {
    // A transposed box is one term of 64 rows.
    constexpr int kBoxes = Kind::kIsTransposed ? Rows / 64 * L::kTerms : Boxes;
    constexpr int kOwnBoxes = IsShared ? kBoxes / 2 : kBoxes;
    static_assert(!IsShared || kBoxes % 2 == 0);
#pragma unroll
    for (int own = 0; own < kOwnBoxes; ++own) {
      int box = IsShared ? blockIdx.x % 2 * kOwnBoxes + own : own;
      unsigned char *place = to + box * (Rows * L::kLineBytes / kBoxes);
      if constexpr (Kind::kIsTransposed)
        loadAt(place, box % L::kTerms ? operand.planes[1] : operand.planes[0],
               firstRows[0] + box / L::kTerms * 64, line * 64 / L::kTerms,
               loaded);
      else
        loadAt(place, box ? maps[1] : maps[0],
               line * (Kind::kFormat == Format::split_on_chip
                           ? 32
                           : L::kLineElements),
               box ? firstRows[1] : firstRows[0], loaded);
    }
  }

private:
  __device__ __forceinline__ void loadAt(void *to, const TensorMap *map, int x,
                                         int y, Barrier &loaded) const {
    auto loadCorner = [&](auto... corner) {
      if constexpr (IsShared)
        multicastBox(to, *map, loaded, 0b11, corner...);
      else
        loadBox(to, *map, loaded, corner...);
    };
    if constexpr (Kind::kIsBatched)
      loadCorner(x, y, int(matrix));
    else
      loadCorner(x, y);
  }
};

/// The one thread that starts the block's loads.
template <class L>
class Producer {
public:
  __device__ explicit Producer(typename L::Storage &storage)
      : storage(storage) {}

  /// Loads the lines of one product.
  template <class Windows>
  __device__ __forceinline__ void
  load(const Operand &input, const Operand &weight, const ProductTask &task) {
    constexpr int kParts = L::kParts / L::kProducts;
    auto inputs = openInput<Windows>(input, task);
    Loader<L, typename L::Weight, L::kStageColumns,
           greatest(kParts, L::kClusterRows), L::kClusterRows == 2>
        weights{weight,
                task.matrix,
                {task.getWeightRow(false, task.firstColumn),
                 kParts == 2
                     ? task.getWeightRow(true, task.firstColumn)
                     : task.getWeightRow(false, task.firstColumn +
                                                    L::kStageColumns / 2)}};
    if constexpr (L::kIsStacked) {
      weights.maps[0] = task.slice.matrices[0];
      weights.maps[1] = task.slice.matrices[L::kParts - 1];
    }
#pragma unroll 1
    for (int line = task.firstLine; line < task.endLine; ++line) {
      auto &stage = storage.stages[cursor.stage];
      Barrier &loaded = storage.loaded[cursor.stage];
      wait(storage.consumed[cursor.stage], cursor.parity ^ 1);
      arriveAndExpect(loaded,
                      (L::kLoadedRows + L::kStageColumns) * L::kLineBytes);
      inputs.load(stage.input, line, loaded);
      weights.load(stage.weight, line, loaded);
      cursor.advance();
    }
  }

  /// Keeps the block alive until its neighbour has stopped signalling it.
  __device__ __forceinline__ void finish() {
    if constexpr (L::kClusterSize > 1) {
      for (int i = 0; i < L::kStages; ++i, cursor.advance())
        wait(storage.consumed[cursor.stage], cursor.parity ^ 1);
    }
  }

private:
  template <class Windows>
  static __device__ __forceinline__ auto openInput(const Operand &input,
                                                   const ProductTask &task) {
    if constexpr (Windows::kExist)
      return WindowLoader<L, Windows>(input, task.firstRow);
    else
      return Loader<L, typename L::Input, L::kTileRows, L::kClusterColumns,
                    L::kClusterColumns == 2>{
          input,
          task.matrix,
          {task.firstRow, task.firstRow + L::kTileRows / 2}};
  }

  typename L::Storage &storage;
  RingCursor<L::kStages> cursor;
};

} // namespace fuser
