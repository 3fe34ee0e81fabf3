// Adds a tile to the sums of its image.
#pragma once

#include "base/image_sums.cuh"
#include "conv/reduce.cuh"

namespace fuser {

/// `f(slot)` gives the thread's pixels of a channel. A tile that `isFirst` in
/// its part replaces the sums. Each warp has a part of those to itself.
template <int Moments, int Parts, bool Averages, class L, class F>
__device__ __forceinline__ void
addToSums(ImageSums<Moments, Parts, Averages> all, const Place<L> &place,
          unsigned part, bool isFirst, F f) {
  constexpr int kChannels = L::kAllOutputChannels,
                kPartPitch = Moments * kChannels,
                kBatch = least(L::kSlots, AcrossQuads::kSize);
  AcrossQuads team{place.thread};
  auto isReal = generate<L::kPixels>(
      [&](int pixel) { return place.locate(pixel).isReal; });
  int own = 0;
#pragma unroll
  for (bool counts : isReal.lanes)
    own += counts;
  // The lanes of a quad have the same pixels.
  double count = __reduce_add_sync(~0u, own) / 4;
  unsigned source = (__ffs(__ballot_sync(~0u, own != 0)) + 31) % 32 / 4 * 4 +
                    place.thread % 4;
  unsigned ownPart = 4 * part + place.thread / 32;

#pragma unroll
  for (int first = 0; first < L::kSlots; first += kBatch) {
    auto values = generate<kBatch>(
        [&](int index) { return f(least(first + index, L::kSlots - 1)); });
    auto getPixel = [&](int pixel) {
      return generate<kBatch>(
          [&](int index) { return values.lanes[index].lanes[pixel]; });
    };

    // Squares are taken about one of the values, or they would cancel. A bare
    // sum is scaled so that it cannot overflow.
    constexpr float kShare = Moments == 1 ? 0x1p-10f : 1;
    Vector<float, kBatch> pivots{}, sums{}, squares{};
    float ownPivot = 0;
    if constexpr (Moments == 2) {
      pivots = getPixel(0);
      if (!isReal.lanes[0]) {
#pragma unroll
        for (int pixel = 1; pixel < L::kPixels; ++pixel)
          pivots = isReal.lanes[pixel] ? getPixel(pixel) : pivots;
      }
#pragma unroll
      for (int index = 0; index < kBatch; ++index) {
        float &pivot = pivots.lanes[index];
        pivot = __shfl_sync(~0u, pivot * 0 == 0 ? pivot : 0, source);
        ownPivot = team.getRank() == index ? pivot : ownPivot;
      }
    }
#pragma unroll
    for (int pixel = 0; pixel < L::kPixels; ++pixel) {
      if (!isReal.lanes[pixel])
        continue;
#pragma unroll
      for (int index = 0; index < kBatch; ++index) {
        float x = getPixel(pixel).lanes[index] - pivots.lanes[index];
        sums.lanes[index] = fmaf(x, kShare, sums.lanes[index]);
        squares.lanes[index] = fmaf(x, x, squares.lanes[index]);
      }
    }

    int slot = first + team.getRank();
    // Or the compiler would keep the part's address in registers.
    double *total = all.start +
                    (place.image * Parts + forget(ownPart)) * kPartPitch +
                    place.getChannel(place.getColumn(slot));
    // Only this thread adds to a total, so the order is fixed.
    auto addTo = [&](double *to, double value) {
      if (slot >= L::kSlots || !place.holdsSlot(slot) || part >= L::kParts)
        return;
      if constexpr (Averages)
        value *= 1.0 / place.results.getVolume();
      if (!isFirst)
        return void(atomicAdd(to, value));
      *to = value;
#pragma unroll 1
      for (int spare = 4 * L::kParts; ownPart + spare < Parts;
           spare += 4 * L::kParts)
        to[spare * kPartPitch] = 0;
    };
    double sum = double(team.deal(Sum{}, sums).lanes[0]) / kShare,
           offset = count * ownPivot;
    addTo(total, sum + offset);
    if constexpr (Moments == 2)
      addTo(total + kChannels,
            team.deal(Sum{}, squares).lanes[0] + (2 * sum + offset) * ownPivot);
  }
}

} // namespace fuser
