// The tile that a convolution's epilogue runs on, in the accumulators'
// registers.
//
// It follows stream/reduce.cuh. A vector is one channel of the thread's pixels,
// and `Config` says what a reduction goes over. Where it stores says how.
#pragma once

#include "base/quick_ops.cuh"
#include "conv/channels.cuh"
#include "conv/store.cuh"
#include "conv/sums.cuh"

namespace fuser {

/// Where a vector lies: `row` is its channel, and each lane has its own pixel.
template <int Width>
struct ImageAt {
  Index image, row, column;
  int slot;
  Vector<int, Width> columns;
};

/// Reduced values have fewer lanes than the tile, so `at` gives the width.
template <class T, int, class Pointer, int Width, class F>
__device__ __forceinline__ Vector<T, Width>
gather(Pointer from, ImageAt<Width> at, F offset) {
  return generate<Width>([&](int lane) {
    at.column = at.columns.lanes[lane];
    return load<T>(from + offset(at));
  });
}

/// Its pixels are `Pitch` elements apart.
template <class Stored, Index Pitch>
struct ChannelsLast {
  Stored *start;
};

/// The results of a pool, while the passes go through its window.
template <class L>
struct Pooling {
  Vector<float, L::kPixels> slots[L::kSlots];
};

/// `IsPooled` says whether its pixels are results, or the convolution's own.
template <class L, bool IsPooled>
struct ImageTile {
  static constexpr int kWidth = L::kPixels, kSlots = L::kSlots;
  using Scalar = float;
  using At = ImageAt<kWidth>;
  using Values = Vector<float, kWidth>;

  const Place<L> &place;
  /// The size of its images.
  Triple sizes;
  /// Its warpgroup's own.
  Chunk *staging;
  unsigned barrier;
  /// Which part of the image it is in, and whether it starts that.
  unsigned part;
  bool isFirst;

  template <class F>
  __device__ __forceinline__ auto keep(F f) const {
    Kept<Values, kSlots> kept;
#pragma unroll
    for (int slot = 0; slot < kSlots; ++slot)
      kept.slots[slot] = evaluate(f, slot);
    return kept;
  }

  template <class Op, class F>
  __device__ __forceinline__ auto reduce(Op op, F f) const {
    return Reducer{place}.reduce(op,
                                 [&](int slot) { return evaluate(f, slot); });
  }

  /// Makes reduced values a function of `At` again.
  template <class Dealt>
  __device__ __forceinline__ auto spread(const Dealt &dealt) const {
    return Reducer{place}.spread(dealt);
  }

  __device__ __forceinline__ auto reducedAt() const {
    constexpr int kDealt = OverChannels<L>::kDealt;
    return ImageAt<kDealt>{
        place.image, 0, 0, 0, generate<kDealt>([&](int lane) {
          return getOffset(OverChannels<L>{place}.locate(lane).at);
        })};
  }

  template <class Stored, class Dealt>
  __device__ __forceinline__ void storeReduced(Stored *to,
                                               const Dealt &dealt) const {
    Reducer{place}.write(to, dealt);
  }

  /// Asks L2 for the tile's part of a tensor of its shape, all at once.
  template <class Stored>
  __device__ __forceinline__ void prefetch(const Stored *from) const {
    AcrossQuads team{place.thread};
#pragma unroll
    for (int first = 0; first < kSlots; first += team.kSize) {
      int slot = least<int>(first + team.getRank(), kSlots - 1);
      Index plane = place.image * L::kAllOutputChannels +
                    place.getChannel(place.getColumn(slot));
#pragma unroll
      for (int pixel = 0; pixel < kWidth; pixel += L::X::kPhases)
        prefetchToL2(from + plane * sizes.getVolume() +
                     getOffset(place.locate(pixel).at));
    }
  }

  /// The same where a pixel has its channels side by side. The lanes of a quad
  /// take turns at its sectors.
  template <class Stored>
  __device__ __forceinline__ void
  prefetchChannelsLast(const Stored *from) const {
    constexpr int kEach = 64 / sizeof(Stored);
#pragma unroll
    for (int pixel = 0; pixel < kWidth; ++pixel) {
      Index start = (place.image * sizes.getVolume() +
                     getOffset(place.locate(pixel).at)) *
                    L::kAllOutputChannels;
#pragma unroll
      for (int first = 0; first < L::kColumns; first += 4 * kEach)
        prefetchToL2(from + start +
                     place.getChannel(least<int>(
                         first + place.thread % 4 * kEach, L::kColumns - 1)));
    }
  }

  template <class Stored, class F>
  __device__ __forceinline__ void store(Stored *to, F f) const {
    // No load overtakes a store, so all is computed before it is written.
    ImageWriter<L, Stored>(place, staging, barrier).write(to, keep(f).slots);
  }

  template <class Stored, Index Pitch, class F>
  __device__ __forceinline__ void store(ChannelsLast<Stored, Pitch> to,
                                        F f) const {
    auto kept = keep(f);
#pragma unroll
    for (int lane = 0; lane < kWidth; ++lane) {
      auto pixel = place.locate(lane);
      Index offset = place.image * sizes.getVolume() + getOffset(pixel.at);
      writeChannels(place, to.start + place.getChannel(0) + offset * Pitch,
                    pixel.isReal,
                    [&](int slot) { return kept.slots[slot].lanes[lane]; });
    }
  }

  template <class F>
  __device__ __forceinline__ void store(Pooling<L> &pooling, F f) const {
#pragma unroll
    for (int slot = 0; slot < kSlots; ++slot)
      pooling.slots[slot] = apply(
          [](float total, float x) {
            if constexpr (L::kAverages)
              return fmaf(x, 1.0f / L::kWindow, total);
            else
              return typename L::Pool{}(total, x);
          },
          pooling.slots[slot], evaluate(f, slot));
  }

  template <int Moments, int Parts, bool Averages, class F>
  __device__ __forceinline__ void store(ImageSums<Moments, Parts, Averages> to,
                                        F f) const {
    addToSums(to, place, part, isFirst,
              [&](int slot) { return evaluate(f, slot); });
  }

private:
  using Reducer = typename L::template Reducer<L>;

  __device__ __forceinline__ int getOffset(Triple result) const {
    return sizes.flatten(IsPooled ? result : place.unpool(result));
  }

  __device__ __forceinline__ At locate(int slot) const {
    // Written so, each channel's parameters are a constant apart.
    Index row = L::kOutputChannels % L::kColumns == 0
                    ? Index(place.getChannel(place.getColumn(0))) +
                          (slot / 2 * 8 + slot % 2)
                    : place.getChannel(place.getColumn(slot));
    return {place.image, row, 0, slot, generate<kWidth>([&](int lane) {
              return getOffset(place.locate(lane).at);
            })};
  }

  template <class F>
  __device__ __forceinline__ Values evaluate(F f, int slot) const {
    auto value = f(locate(slot));
    return generate<kWidth>([&](int lane) { return getLane(value, lane); });
  }
};

/// The sum is at least 1, and its large terms have small exponents. So the bare
/// instructions are accurate enough.
template <class L, bool IsPooled, class F>
__device__ __forceinline__ auto logsumexp(const ImageTile<L, IsPooled> &tile,
                                          F f) {
  auto kept = tile.keep(f);
  auto shift =
      apply([](float top) { return fabs(top) == infinity<float>() ? 0 : top; },
            amax(tile, kept));
  auto shifts = tile.spread(shift);
  auto total = sum(tile, [&](auto at) {
    return apply(
        [](float x, float by) {
          return bareExp2(Subtract{}(x, by) * kLog2OfE);
        },
        kept(at), shifts(at));
  });
  return apply(
      [](float x, float by) { return fmaf(bareLog2(x), 1 / kLog2OfE, by); },
      total, shift);
}

} // namespace fuser
