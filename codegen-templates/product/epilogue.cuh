// The tensor-core product's epilogue. Each warp's sums go through shared
// memory, from wgmma's layout into the tiles of the row or the column kernel.
#pragma once

#include "base/held.cuh"
#include "base/quick_ops.cuh"
#include "base/shares.cuh"
#include "product/tiles.cuh"
#include "stream/column.cuh"
#include "stream/row.cuh"

namespace fuser {

/// Leaves this warp's share of a split tile in memory. The last warp to do so
/// adds up all the shares, always in one order, and returns true.
template <class L>
__device__ __forceinline__ bool
combineSplits(float (&sums)[L::kSums], const ProductTask &task, int warp,
              float *partials, unsigned *counters) {
  constexpr int kShare = 32 * L::kSums;
  Index place = Index(task.tile) * L::kConsumerWarps + warp;
  float *shares = partials + place * L::kSplits * kShare + threadIdx.x % 32 * 4;
#pragma unroll
  for (int i = 0; i < L::kSums; i += 4)
    store<4>(shares + task.split * kShare + i * 32,
             generate<4>([&](int lane) { return sums[i + lane]; }));
  if (!isLastShare(counters + place, L::kSplits))
    return false;

  constexpr int kUnrolled = 128 / L::kSums;
#pragma unroll
  for (float &sum : sums)
    sum = 0;
#pragma unroll kUnrolled
  for (int split = 0; split < L::kSplits; ++split) {
#pragma unroll
    for (int i = 0; i < L::kSums; i += 4) {
      auto share = load<float, 4>(shares + split * kShare + i * 32);
#pragma unroll
      for (int lane = 0; lane < 4; ++lane)
        sums[i + lane] += share.lanes[lane];
    }
  }
  return true;
}

/// A warp calls `f(offset)` for every 32nd element of its rows of the tile:
/// once for each cache line of floats. Two lanes share a row.
template <class L, class F>
__device__ __forceinline__ void prefetchTile(const ProductTask &task,
                                             Index firstRow, Index rows, F f) {
  Index row = firstRow + threadIdx.x % L::kWarpRows;
#pragma unroll
  for (int start = 0; start < L::kUsedColumns; start += 64) {
    int column = start + threadIdx.x % 32 / L::kWarpRows * 32;
    if (row < rows && column < L::kUsedColumns &&
        task.firstColumn + column < task.slice.columns)
      f(row * task.slice.columns + task.firstColumn + column);
  }
}

/// Stages as many of the warp's rows as fit, starting at `firstRow`.
template <class L>
__device__ __forceinline__ void stageRows(typename L::Staging &staging,
                                          const float (&sums)[L::kSums],
                                          int firstRow) {
  int lane = threadIdx.x % 32;
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    unsigned row = lane / 4 + half * 8 - firstRow;
    if (row < L::kStagedRows) {
#pragma unroll
      for (int eighth = 0; eighth < L::kSums / 4; ++eighth)
        store<2>(staging.at(row, eighth * 8 + lane % 4 * 2),
                 generate<2>(
                     [&](int i) { return sums[eighth * 4 + half * 2 + i]; }));
    }
  }
}

/// How many of its rows a lane has the registers for: what the epilogue loads
/// for a *batch* of them, and the sums of a *group*.
template <int Batch, int Group>
struct RowsAtOnce {
  static constexpr int kBatch = Batch, kGroup = Group;
};

/// Staged sums are there after `await()`, and may be replaced after
/// `release()`.
template <class Await, class Release>
struct Handover {
  Await await;
  Release release;
};

template <class Await, class Release>
Handover(Await, Release) -> Handover<Await, Release>;

/// A lane keeps to one run as it goes down the rows, so it loads what belongs
/// to columns once.
template <class L, int First, int Count, class AtOnce, class Sums,
          class Columns, class Elements, class Body>
__device__ __forceinline__ void
drainAlongRows(typename L::Staging &staging, const ProductTask &task,
               Index firstRow, int liveRows, Sums handover, Columns loadColumns,
               Elements loadElements, Body body) {
  using Tile = RowTile<float, L::kWidth, L::kLanes, L::kSlots>;
  static_assert(L::kLanes <= 32 &&
                L::kLanes * L::kSlots * L::kWidth >= L::kRun);
  // Where a result is stored transposed, adjacent lanes take adjacent rows.
  constexpr int kTiles = 32 / L::kLanes,
                kEvenRuns =
                    L::kTransposes ? 1 : L::kRunsInTile & -L::kRunsInTile,
                kRows = least(divideUp(kTiles, kEvenRuns), Count & -Count),
                kRuns = kTiles / kRows;
  constexpr int kBatch = least(AtOnce::kBatch, (Count & -Count) / kRows),
                kGroup = least(AtOnce::kGroup, kBatch);
  constexpr int kReads = L::kSwap ? 2 : L::kParts;
  int columns = task.slice.columns, place = threadIdx.x % 32 / L::kLanes;
  int ownRow = L::kTransposes ? place % kRows : place / kRuns,
      ownRun = L::kTransposes ? place / kRows : place % kRuns;

#pragma unroll 1
  for (int runs = 0;; runs += kRuns) {
    bool isLastRun = runs + kRuns >= L::kRunsInTile ||
                     task.firstColumn + (runs + kRuns) * L::kRun >= columns;
    int first =
        task.firstColumn + least(runs + ownRun, L::kRunsInTile - 1) * L::kRun;
    if (first >= columns)
      first = task.firstColumn;
    int length = L::kHasShortRuns ? least(L::kRun, columns - first) : L::kRun;
    auto getRow = [&](int rows) { return least(rows + ownRow, liveRows - 1); };
    auto getTile = [&](int rows) {
      return Tile{Index(columns),
                  Index(divideUp(columns, L::kRun)),
                  firstRow + getRow(rows),
                  Index(first / L::kRun),
                  Index(first),
                  Index(length)};
    };
    auto ofColumns = loadColumns(getTile(0));
#pragma unroll 1
    for (int rows = 0; rows < liveRows; rows += kBatch * kRows) {
      decltype(loadElements(Tile{})) ofElements[kBatch];
#pragma unroll
      for (int step = 0; step < kBatch; ++step)
        ofElements[step] = loadElements(getTile(rows + step * kRows));
      if (runs == 0 && rows == 0)
        handover.await();
#pragma unroll
      for (int group = 0; group < kBatch; group += kGroup) {
        auto sums = generate<kGroup * kReads>([&](int index) {
          int step = rows + (group + index / kReads) * kRows,
              part = index % kReads;
          return getTile(step).keep([&](At at) {
            int column = int(at.column) - task.firstColumn;
            return staging.read(First + getRow(step),
                                L::kSwap ? column ^ part * L::kSwap
                                         : column + part * L::kPartColumns);
          });
        });
        if (group + kGroup == kBatch && isLastRun &&
            rows + kBatch * kRows >= liveRows)
          handover.release();
#pragma unroll
        for (int step = 0; step < kGroup; ++step)
          body(
              getTile(rows + (group + step) * kRows),
              [&](At at, int part) {
                return sums.lanes[step * kReads + part](at);
              },
              ofColumns, ofElements[group + step]);
      }
    }
    if (isLastRun)
      return;
  }
}

/// Each thread takes a vector of columns down a run of rows.
template <class L, class Body>
__device__ __forceinline__ void
drainDownColumns(typename L::Staging &staging, const ProductTask &task,
                 Index firstRow, int liveRows, Body body) {
  using Tile = ColumnTile<float, L::kWidth, 32, 1>;
  static_assert(L::kStagedRows % L::kRowRun == 0);
  constexpr int kVectors = L::kPartColumns / L::kWidth;

#pragma unroll 1
  for (int index = threadIdx.x % 32; index < liveRows / L::kRowRun * kVectors;
       index += 32) {
    int column = index % kVectors * L::kWidth;
    Index first = firstRow + index / kVectors * L::kRowRun;
    if (task.firstColumn + column >= task.slice.columns)
      continue;
    Tile tile{Index(task.slice.columns), Index(task.firstColumn + column),
              first / L::kRowRun, first, L::kRowRun};
    auto product = [&](At at, int part) {
      return staging.read(int(at.row - firstRow),
                          column + part * L::kPartColumns);
    };
    body(tile, product, hold(), hold());
  }
}

/// One warp runs the epilogue on `Count` staged rows from `First` on. Those of
/// `staging` start at `firstRow` of the product.
///
/// `epilogue(slice, drain)` calls `drain(rowsAtOnce, loadColumns, loadElements,
/// body)`. The two `hold` what they load for a tile. `body(tile, product,
/// columns, elements)` gets that, and reads the sums with `product(at, part)`.
/// With `kSwap`, part 1 has those of the columns that differ in that bit.
template <class L, int First, int Count, class Sums, class Epilogue>
__device__ __forceinline__ void
drainRows(typename L::Staging &staging, const ProductTask &task, Index firstRow,
          Index rows, Sums handover, Epilogue epilogue) {
  firstRow += First;
  if (firstRow >= rows || task.firstColumn >= task.slice.columns) {
    handover.await();
    return handover.release();
  }
  int liveRows = least<Index>(Count, rows - firstRow);
  epilogue(task.sliceIndex,
           [&](auto atOnce, auto loadColumns, auto loadElements, auto body) {
             if constexpr (L::kRowRun > 0) {
               handover.await();
               drainDownColumns<L>(staging, task, firstRow, liveRows, body);
               handover.release();
             } else {
               drainAlongRows<L, First, Count, decltype(atOnce)>(
                   staging, task, firstRow, liveRows, handover, loadColumns,
                   loadElements, body);
             }
           });
}

} // namespace fuser
