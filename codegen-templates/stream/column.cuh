// The column kernel: elementwise ops and reductions along an axis that is not
// the last.
#pragma once

#include "stream/reduce.cuh"

namespace fuser {

/// `Lanes` vectors of adjacent columns over a run of rows. The block's threads
/// stand `Depth` rows deep and stream down the run, or each keep `Slots` of its
/// rows in registers. Lanes past the last column repeat its work.
template <class T, int Width, int Lanes, int Depth, int Slots = 0>
struct ColumnTile {
  static_assert((Depth & (Depth - 1)) == 0);
  using Scalar = T;

  /// The size of a whole row, and this thread's place in it.
  Index columns, column;
  /// The run's number, its first row and its length.
  Index run, first, length;

  template <class F>
  __device__ __forceinline__ auto keep(F f) const {
    if constexpr (Slots == 0)
      return f;
    else
      return keepSlots<Slots>(f, [&](int slot) { return locateSlot(slot); });
  }

  template <class Op, class F>
  __device__ __forceinline__ Vector<T, Width> reduce(Op op, F f) const {
    auto partial =
        generate<Width>([](int) { return Op::template identity<T>(); });
    if constexpr (Slots == 0) {
      partial = reduceStream<T, Width>(
          op, countSteps(), [&](Index step) { return f(locate(step)); });
    } else {
#pragma unroll
      for (int slot = 0; slot < Slots; ++slot)
        partial = apply(
            [&](T total, T value) {
              return slot < countSteps() ? op(total, value) : total;
            },
            partial, f(locateSlot(slot)));
    }
    if constexpr (Depth > 1) {
      auto *partials = getSharedArray<Vector<T, Width>, Lanes * Depth>();
      partials[threadIdx.x] = partial;
      __syncthreads();
#pragma unroll
      for (int half = Lanes * Depth / 2; half >= Lanes; half /= 2) {
        if (threadIdx.x < half)
          partials[threadIdx.x] =
              apply(op, partials[threadIdx.x], partials[threadIdx.x + half]);
        __syncthreads();
      }
      partial = partials[threadIdx.x % Lanes];
      __syncthreads();
    }
    return partial;
  }

  template <class Stored, class F>
  __device__ __forceinline__ void store(Stored *to, F f) const {
    auto put = [&](At at, const auto &value) {
      fuser::store<Width>(to + at.row * columns + column, value);
    };
    if constexpr (Slots == 0)
      writeStream(
          countSteps(), [&](Index step) { return locate(step); }, f, put);
    else
      writeSlots<Slots>([&](int slot) { return slot < countSteps(); },
                        [&](int slot) { return locateSlot(slot); }, f, put);
  }

  __device__ __forceinline__ At reducedAt() const { return {run, column, 0}; }

  template <class Stored, class Value>
  __device__ __forceinline__ void storeReduced(Stored *to,
                                               const Value &value) const {
    if (getDepth() == 0)
      fuser::store<Width>(to + run * columns + column, value);
  }

private:
  static __device__ __forceinline__ unsigned getDepth() {
    return threadIdx.x / Lanes % Depth;
  }

  __device__ __forceinline__ Index countSteps() const {
    return (length + (Depth - 1 - getDepth())) / Depth;
  }

  __device__ __forceinline__ At locate(Index step) const {
    return {first + step * Depth + getDepth(), column, 0};
  }

  /// A slot past the end repeats the last row.
  __device__ __forceinline__ At locateSlot(int slot) const {
    return {first + least<Index>(slot * Depth + getDepth(), length - 1), column,
            slot};
  }
};

/// Calls `body(tile)` for the tiles of a tensor of `outer` x `length` x
/// `columns`, which is reduced along its middle: whole, in runs of
/// `Config::kRun`, or in each `OpenRun`.
template <class Config, class Body>
__device__ __forceinline__ void runColumns(Index outer, Index length,
                                           Index columns, Body body,
                                           Share share = getShareOfGrid()) {
  using Tile =
      ColumnTile<typename Config::Scalar, Config::kWidth, Config::kLanes,
                 Config::kThreads / Config::kLanes, Config::kSlots>;
  constexpr Index kRun = Config::kRun;

  followPreviousKernel();
  Index runs = 1;
  if constexpr (Config::kShares != 0)
    runs = Config::kShares;
  else if constexpr (kRun != 0)
    runs = divideUp(length, kRun);
  Index strips = divideUp<Index>(columns, Config::kLanes * Config::kWidth);
#pragma unroll 1
  for (Index index = share.index; index < outer * runs * strips;
       index += share.count) {
    Index run = index / strips, start = run % runs * kRun;
    Index count = kRun != 0 ? least(kRun, length - start) : length;
    if constexpr (Config::kShares != 0) {
      OpenRun<Config> own(length, run % runs);
      start = own.first;
      count = own.length;
    }
    Index wanted =
        (index % strips * Config::kLanes + threadIdx.x % Config::kLanes) *
        Config::kWidth;
    body(Tile{columns, least(wanted, columns - Config::kWidth), run,
              run / runs * length + start, count});
  }
}

} // namespace fuser
