// TMA fills the product's ring of stages.
#pragma once

#include "product/tiles.cuh"

namespace fuser {

/// The one thread that starts the block's loads.
template <class L>
class Producer {
public:
  __device__ explicit Producer(typename L::Storage &storage)
      : storage(storage) {}

  __device__ __forceinline__ void load(const TensorMap &input,
                                       const TensorMap &weight,
                                       const ProductTask &task) {
    constexpr int kWeightBoxes = L::kParts == 2 || L::kClusterRows == 2 ? 2 : 1;
    constexpr int kInputLine = L::kSplitsInput ? 32 : 64;
    int inputRows[] = {task.firstRow, task.firstRow + L::kTileRows / 2};
    int weightRows[] = {task.slice.starts[0] + task.firstColumn,
                        task.firstColumn +
                            (L::kParts == 2
                                 ? task.slice.starts[1]
                                 : task.slice.starts[0] + L::kTileColumns / 2)};
#pragma unroll 1
    for (int line = task.firstLine; line < task.endLine; ++line) {
      auto &stage = storage.stages[cursor.stage];
      wait(storage.consumed[cursor.stage], cursor.parity ^ 1);
      arriveAndExpect(storage.loaded[cursor.stage],
                      (L::kLoadedRows + L::kTileColumns) * L::kLineBytes);
      loadBoxes<L::kClusterColumns, L::kClusterColumns == 2>(
          stage.input, input, inputRows, line * kInputLine);
      loadBoxes<kWeightBoxes, L::kClusterRows == 2>(stage.weight, weight,
                                                    weightRows, line * 64);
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
  /// Each block of a cluster loads half of the operand that they share, for
  /// both.
  template <int Boxes, bool IsShared, int Bytes>
  __device__ __forceinline__ void loadBoxes(unsigned char (&to)[Bytes],
                                            const TensorMap &map,
                                            const int (&rows)[2], int column) {
    Barrier &loaded = storage.loaded[cursor.stage];
    if constexpr (IsShared) {
      unsigned rank = blockIdx.x % 2;
      multicastBox(to + rank * (Bytes / 2), map, rank ? rows[1] : rows[0],
                   column, loaded, 0b11);
    } else {
#pragma unroll
      for (int box = 0; box < Boxes; ++box)
        loadBox(to + box * (Bytes / Boxes), map, rows[box], column, loaded);
    }
  }

  typename L::Storage &storage;
  RingCursor<L::kStages> cursor;
};

} // namespace fuser
