// The row kernel: elementwise ops and reductions along the last axis.
#pragma once

#include "sm90/cluster.cuh"
#include "stream/reduce.cuh"

namespace fuser {

/// The error of so few terms does not hide that a split operand has 22 bits.
inline constexpr int kFewTerms = 8;

/// A run of adjacent elements of one row, which `Lanes` adjacent threads share.
/// Each holds `Slots` vectors of it in registers; with 0 slots, values are
/// computed again by each sweep that needs them. More than a warp of lanes must
/// be the whole block, or the whole cluster of `Blocks`.
///
/// No load waits behind a branch: spare lanes repeat valid work, and a spare
/// tile is the twin of a real one, down to its stores.
template <class T, int Width, int Lanes, int Slots, int Blocks = 1>
struct RowTile {
  static_assert(Lanes <= 32 ? 32 % Lanes == 0 : Lanes % 32 == 0);
  using Scalar = T;
  static constexpr int kWidth = Width;

  /// The size of the whole row, and the number of runs in it.
  Index columns, runs;
  Index row, run;
  /// The run's first column and its length, both multiples of `Width`.
  Index first, length;

  template <class F>
  __device__ __forceinline__ auto keep(F f) const {
    if constexpr (Slots == 0)
      return f;
    else
      return keepSlots<Slots>(f, [&](int slot) { return locate(slot); });
  }

  template <class Op, class F>
  __device__ __forceinline__ T reduce(Op op, F f) const {
    T identity = Op::template identity<T>();
    auto partial = generate<Width>([&](int) { return identity; });
    if constexpr (Slots == 0) {
      partial = reduceStream<T, Width>(
          op, countSteps(), [&](Index step) { return f(locate(step)); });
    } else {
#pragma unroll
      for (int slot = 0; slot < Slots; ++slot) {
        auto value = apply([&](T x) { return holds(slot) ? x : identity; },
                           f(locate(slot)));
        partial = slot == 0 ? generate<Width>([&](int lane) {
          return getLane(value, lane);
        })
                            : apply(op, partial, value);
      }
    }
    T total = partial.lanes[0];
#pragma unroll
    for (int lane = 1; lane < Width; ++lane)
      total = op(total, partial.lanes[lane]);
    return reduceAcrossLanes(op, total);
  }

  /// Calls `put(at, f(at))` for each of this thread's vectors.
  template <class F, class Write>
  __device__ __forceinline__ void forEach(F f, Write put) const {
    auto locateStep = [&](Index step) { return locate(step); };
    if constexpr (Slots == 0)
      writeStream(countSteps(), locateStep, f, put);
    else
      writeSlots<Slots>([&](int slot) { return holds(slot); }, locateStep, f,
                        put);
  }

  template <class Stored, class F>
  __device__ __forceinline__ void store(Stored *to, F f) const {
    forEach(f, [&](At at, const auto &value) {
      fuser::store<Width>(to + row * columns + first, at.column - first, value);
    });
  }

  /// Writes each element to its own `offset(at)`. With `KeepsVectors`, those of
  /// a vector are adjacent and aligned.
  template <bool KeepsVectors, class Stored, class Offset, class F>
  __device__ __forceinline__ void scatter(Stored *to, Offset offset,
                                          F f) const {
    forEach(f, [&](At at, const auto &value) {
      if constexpr (KeepsVectors) {
        fuser::store<Width>(to + offset(at), value);
      } else {
#pragma unroll
        for (int lane = 0; lane < Width; ++lane)
          fuser::store<1>(to + offset(At{at.row, at.column + lane, at.slot}),
                          getLane(value, lane));
      }
    });
  }

  /// Writes a whole row as lines for the tensor cores: 64 rounded elements, or
  /// with two terms 32 of them and then what the rounding took from each. A
  /// length that `IsOpen` is padded by at least one zero.
  template <int Terms, bool IsOpen, class Stored, class F>
  __device__ __forceinline__ void pack(Stored *to, F f) const {
    constexpr Index kPerLine = 64 / Terms;
    Index padded = divideUp(columns + IsOpen, kPerLine) * kPerLine;
    auto put = [&](Index column, const auto &value) {
      Stored *hi = to + row * padded * Terms + column / kPerLine * 64 +
                   column % kPerLine;
      if constexpr (Terms == 2)
        storeSplit<Width>(hi, hi + kPerLine, value);
      else
        fuser::store<Width>(hi, value);
    };
    forEach(f, [&](At at, const auto &value) { put(at.column, value); });
    for (Index column = columns + getOffset(0); column < padded;
         column += Lanes * Width)
      put(column, T(0));
  }

  /// Writes a row that `pack` leaves too few digits of.
  template <class F>
  __device__ __forceinline__ void spill(float *to, T faint, F f) const {
    if (faint != 0 || columns <= kFewTerms)
      store(to, f);
  }

  __device__ __forceinline__ At reducedAt() const { return {row, run, 0}; }

  template <class Stored, class Value>
  __device__ __forceinline__ void storeReduced(Stored *to, Value value) const {
    // A branch would keep the compiler from interleaving the next row.
    if (Lanes <= 32 || isLeader())
      fuser::store<1>(to + row * runs + run, value);
  }

  /// True in one of the tile's threads.
  static __device__ __forceinline__ bool isLeader() { return getPlace() == 0; }

private:
  /// This thread's number among the lanes.
  static __device__ __forceinline__ unsigned getPlace() {
    return blockIdx.x % Blocks * (Lanes / Blocks) + threadIdx.x % Lanes;
  }

  static __device__ __forceinline__ Index getOffset(Index step) {
    return (step * Lanes + getPlace()) * Width;
  }

  __device__ __forceinline__ bool holds(Index step) const {
    return (step + 1) * Lanes * Width <= length || getOffset(step) < length;
  }

  __device__ __forceinline__ Index countSteps() const {
    return holds(0) ? divideUp<Index>(length - getOffset(0), Lanes * Width) : 0;
  }

  __device__ __forceinline__ At locate(Index step) const {
    return {row, first + (Slots == 0 || holds(step) ? getOffset(step) : 0),
            int(step)};
  }

  template <int Count, class Op>
  static __device__ __forceinline__ T reduceInWarp(Op op, T value) {
#pragma unroll
    for (int distance = Count / 2; distance > 0; distance /= 2)
      value = op(value, __shfl_xor_sync(~0u, value, distance));
    return value;
  }

  template <class Op>
  static __device__ __forceinline__ T reduceAcrossLanes(Op op, T value) {
    if constexpr (Lanes <= 32) {
      return reduceInWarp<Lanes>(op, value);
    } else if constexpr (Blocks > 1) {
      // Each block gets every warp's value, and combines them in one order.
      __shared__ T ofWarp[Lanes / 32];
      unsigned lane = threadIdx.x % 32;
      value = reduceInWarp<32>(op, value);
      // The others must have started, and have read the reduction before.
      syncCluster();
      if (lane < Blocks)
        storeInCluster(ofWarp[getPlace() / 32], lane, value);
      syncCluster();
      value = Op::template identity<T>();
      for (unsigned warp = lane; warp < Lanes / 32; warp += 32)
        value = op(value, ofWarp[warp]);
      return reduceInWarp<32>(op, value);
    } else {
      __shared__ T ofWarp[Lanes / 32];
      unsigned lane = threadIdx.x % 32;
      value = reduceInWarp<32>(op, value);
      if (lane == 0)
        ofWarp[threadIdx.x / 32] = value;
      __syncthreads();
      value = lane < Lanes / 32 ? ofWarp[lane] : Op::template identity<T>();
      __syncthreads();
      return reduceInWarp<32>(op, value);
    }
  }
};

/// A row's threads agree on its total, and so on whether it needs the check.
template <class T, int Width, int Lanes, int Slots, int Blocks, class Plain,
          class Checked>
__device__ __forceinline__ T
sum(const RowTile<T, Width, Lanes, Slots, Blocks> &tile, Plain plain,
    Checked checked) {
  T total = sum(tile, plain);
  bool isInfinite = fabs(total) == infinity<T>();
  // The rows of a warp shuffle together.
  if constexpr (Lanes > 1 && Lanes < 32)
    isInfinite = __any_sync(~0u, isInfinite);
  return isInfinite ? sum(tile, checked) : total;
}

/// Calls `body(tile)` for each row of a matrix, or with `Config::kRun` for each
/// run of that many of its elements, or for each `OpenRun`. Tiles go down a
/// band of `Config::kBand` rows before they move right.
template <class Config, class Body>
__device__ __forceinline__ void runRows(Index rows, Index columns,
                                        bool isBackwards, Body body,
                                        Share share = getShareOfGrid()) {
  using Tile = RowTile<typename Config::Scalar, Config::kWidth, Config::kLanes,
                       Config::kSlots, Config::kBlocks>;
  constexpr Index kRun = Config::kRun, kBand = Config::kBand;
  constexpr Index kTilesInBlock = divideUp(Config::kThreads, Config::kLanes);
  static_assert(Config::kLanes <= 32 || kTilesInBlock == 1);

  followPreviousKernel();
  Index runs = 1;
  if constexpr (Config::kShares != 0)
    runs = Config::kShares;
  else if constexpr (kRun != 0)
    runs = divideUp(columns, kRun);
  Index tiles = divideUp(rows, kBand) * kBand * runs;
#pragma unroll 1
  for (Index base = share.index / Config::kBlocks * kTilesInBlock; base < tiles;
       base += share.count / Config::kBlocks * kTilesInBlock) {
    Index start =
        isBackwards ? (tiles - 1) / kTilesInBlock * kTilesInBlock - base : base;
    Index index = kTilesInBlock == 1
                      ? start
                      : least(start + threadIdx.x / Config::kLanes, tiles - 1);
    Index row = index / kBand / runs * kBand + index % kBand;
    if constexpr (kBand > 1)
      row = least(row, rows - 1);
    Index run = index / kBand % runs, first = run * kRun, length = columns;
    if constexpr (Config::kShares != 0) {
      OpenRun<Config> own(columns, run);
      first = own.first;
      length = own.length;
    } else if constexpr (kRun != 0) {
      length = columns % kRun == 0 ? kRun : least(kRun, columns - first);
    }
    body(Tile{columns, runs, row, run, first, length});
  }
}

} // namespace fuser
