// Turns boxes of the input into a patch, as the tensor cores take it.
#pragma once

#include "conv/box.cuh"

namespace fuser {

/// What rounding took from a number is stored times this, which gives two terms
/// the range of one.
inline constexpr float kLowScale = 0x1p11f;

/// The `hi` of two scaled numbers, or with `term` 1 their `lo`.
__device__ __forceinline__ unsigned splitPair(float first, float second,
                                              int term) {
  unsigned hi = roundPair(Half{}, first, second);
  if (term == 0)
    return hi;
  return roundPair(
      Half{}, (first - toFloat(Half{(unsigned short)hi})) * kLowScale,
      (second - toFloat(Half{(unsigned short)(hi >> 16)})) * kLowScale);
}

template <class L>
class PatchWriter {
public:
  __device__ __forceinline__ PatchWriter(Chunk *chunks, float scale,
                                         unsigned thread)
      : chunks(chunks), scale(scale), thread(thread) {}

  /// All converters call it, for each of the patch's boxes.
  template <class Operands>
  __device__ __forceinline__ void add(const typename L::Box &box, int index,
                                      const Operands &operands,
                                      const Job &job) {
    Triple corner = locateBox<L>(index);
    Chunk *start = chunks + L::locateRow(corner.z, corner.y);
    Triple origin{};
    if constexpr (L::kHasPrologue)
      origin = locatePatch<L>(job);
    // The compiler keeps each round's addresses, even where it has no room.
    unsigned own = L::kTerms == 1 && !L::kHasPrologue &&
                           8 * kRounds <= L::kProducerRegisters - 40
                       ? thread
                       : forget(thread);
    __builtin_assume(own < L::kConverters);
    // Unrolled batches overlap, for which two terms leave no registers.
#pragma unroll(L::kTerms == 1 && kBatches <= 4 ? kBatches : 1)
    for (int first = 0; first < kRounds; first += kBatch) {
      auto getIndex = [&](int round) {
        return (first + round) * L::kConverters + own;
      };
      Item<Input> items[kBatch];
#pragma unroll
      for (int round = 0; round < kBatch; ++round)
        items[round] = read(box, least<unsigned>(getIndex(round), kItems - 1));
#pragma unroll
      for (int round = 0; round < kBatch; ++round) {
        const Item<Input> &item = items[round];
        bool isInPatch =
            (Z::kExtent % Z::kBox == 0 || corner.z + item.z < Z::kExtent) &&
            (Y::kExtent % Y::kBox == 0 || corner.y + item.y < Y::kExtent);
        if (first + round >= kRounds || getIndex(round) >= kItems || !isInPatch)
          continue;
        if constexpr (L::kHasPrologue)
          write(change(item, box, operands,
                       {origin.z + corner.z, origin.y + corner.y, origin.x}),
                start);
        else
          write(item, start);
      }
    }
  }

  /// Of this thread's elements.
  Survey survey;

private:
  using Input = typename L::Input;
  using X = typename L::X;
  using Y = typename L::Y;
  using Z = typename L::Z;

  static constexpr bool kIsChannelsLast =
      L::kIsChannelsLast && L::kGatherWidth == 0;
  static constexpr int kChannels = least(L::kChunkChannels, L::kBoxChannels);
  static constexpr int kPixels = L::kItemPixels;
  static constexpr int kAlongRow = X::kExtent / kPixels;
  static constexpr int kPlaces = Z::kBox * Y::kBox * kAlongRow;
  static constexpr int kItems = kPlaces * L::kSliceChunks;
  static constexpr int kOtherRegisters =
      L::kHasPrologue ? 48 : 30 + 2 * L::kPairing;
  /// A thread reads a batch of items before it writes any.
  static constexpr int kRounds = divideUp(kItems, L::kConverters);
  static constexpr int kBatches = divideUp(
      kRounds,
      greatest((L::kProducerRegisters - kOtherRegisters) /
                   (2 + divideUp<int>(kChannels * kPixels * sizeof(Input), 4)),
               1));
  static constexpr int kBatch = divideUp(kRounds, kBatches);

  /// The channels of one chunk, for some adjacent pixels.
  template <class T>
  struct Item {
    T values[L::kChunkChannels][kPixels];
    unsigned chunk, z, y, x;
  };

  static __device__ __forceinline__ Item<Input> read(const typename L::Box &box,
                                                     unsigned index) {
    // Neighbours read adjacent memory.
    Quotient split =
        divideSmall<kIsChannelsLast ? L::kSliceChunks : kPlaces>(index);
    unsigned chunk = L::kSliceChunks == 1 ? 0
                     : kIsChannelsLast    ? split.rest
                                          : split.whole;
    unsigned place = L::kSliceChunks == 1 ? index
                     : kIsChannelsLast    ? split.whole
                                          : split.rest;
    auto [row, column] = divideSmall<kAlongRow>(place);
    auto [z, y] = Z::kBox == 1 ? Quotient{0, row} : divideSmall<Y::kBox>(row);
    Item<Input> item{{}, chunk, z, y, column * kPixels};
    unsigned pixel = row * X::kBox + L::kBoxLead + item.x;
    if constexpr (kIsChannelsLast) {
      auto loaded = *reinterpret_cast<const Vector<Input, kChannels> *>(
          box.values + pixel * L::kBoxChannels + chunk * kChannels);
#pragma unroll
      for (int channel = 0; channel < kChannels; ++channel)
        item.values[channel][0] = loaded.lanes[channel];
    } else {
      const Input *start =
          box.values + (chunk * kChannels * L::kBoxPixels + pixel);
#pragma unroll
      for (int channel = 0; channel < kChannels; ++channel) {
        auto loaded = *reinterpret_cast<const Vector<Input, kPixels> *>(
            start + channel * L::kBoxPixels);
#pragma unroll
        for (int lane = 0; lane < kPixels; ++lane)
          item.values[channel][lane] = loaded.lanes[lane];
      }
    }
    return item;
  }

  /// Runs the prologue on an item of a box at `corner`. Padding stays 0.
  template <class Operands>
  static __device__ __forceinline__ Item<float>
  change(const Item<Input> &item, const typename L::Box &box,
         const Operands &operands, Triple corner) {
    Item<float> changed{{}, item.chunk, item.z, item.y, item.x};
#pragma unroll
    for (int channel = 0; channel < kChannels; ++channel) {
      Coefficients own = box.coefficients[item.chunk * kChannels + channel];
#pragma unroll
      for (int pixel = 0; pixel < kPixels; ++pixel) {
        float value =
            operands.change(Convert<float>{}(item.values[channel][pixel]), own);
        bool isInside = operands.inputs.holds({corner.z + int(item.z),
                                               corner.y + int(item.y),
                                               corner.x + int(item.x) + pixel});
        changed.values[channel][pixel] = isInside ? value : 0;
      }
    }
    return changed;
  }

  template <class T>
  __device__ __forceinline__ unsigned convert(T first, T second,
                                              int term) const {
    if constexpr (L::kIsScaled)
      return splitPair(first * scale, second * scale, term);
    else if constexpr (L::kHasPrologue)
      return roundPair(Input{}, first, second);
    else
      return first.bits | unsigned(second.bits) << 16;
  }

  template <class T>
  __device__ __forceinline__ void write(const Item<T> &item, Chunk *start) {
    using Part = Vector<unsigned, L::kChunkChannels / 2>;
    start += item.chunk * L::kChannelPitch + L::locateRow(item.z, item.y);
#pragma unroll
    for (int pixel = 0; pixel < kPixels; ++pixel) {
      if constexpr (L::kIsScaled) {
#pragma unroll
        for (int channel = 0; channel < kChannels; ++channel)
          survey.add(item.values[channel][pixel]);
      }
#pragma unroll
      for (int term = 0; term < L::kTerms; ++term) {
        Part part = generate<L::kChunkChannels / 2>([&](int pair) {
          return convert(item.values[2 * pair][pixel],
                         item.values[2 * pair + 1][pixel], term);
        });
        // With few channels, a chunk also holds the pixels of the next taps.
#pragma unroll
        for (int shift = 0; shift < 8 / L::kChunkChannels; ++shift) {
          unsigned x = item.x + pixel - shift * L::kShift;
          bool isRead = (int(x) + X::kOrigin + X::kBefore) % L::kPairing == 0;
          if (isRead && (shift == 0 || x < X::kExtent))
            reinterpret_cast<Part *>(start + term * L::kTermPitch +
                                     x % X::kAdvance * L::kPhasePitch +
                                     x / X::kAdvance)[shift] = part;
        }
      }
    }
  }

  Chunk *chunks;
  float scale;
  unsigned thread;
};

} // namespace fuser
