// Brings a box of the input to shared memory as it is, with zeros outside the
// image.
#pragma once

#include "conv/layout.cuh"

namespace fuser {

/// Where a patch has its `index`th box.
template <class L>
__device__ __forceinline__ Triple locateBox(int index) {
  return {index / L::kBoxesDown * L::Z::kBox,
          index % L::kBoxesDown * L::Y::kBox, 0};
}

/// The input with which a job's patch starts.
template <class L>
__device__ __forceinline__ Triple locatePatch(const Job &job) {
  return {job.firstCell.z * L::Z::kAdvance + L::Z::kOrigin,
          job.firstCell.y * L::Y::kAdvance + L::Y::kOrigin,
          job.firstCell.x * L::X::kAdvance + L::X::kOrigin};
}

template <class L>
__device__ __forceinline__ int getFirstChannel(const Job &job) {
  return L::getGroup() * L::kInputChannels + job.slice * L::kSliceChannels;
}

/// For rows that TMA cannot take, as they start at any address.
template <class L, int Threads, class Source>
__device__ __forceinline__ void
gatherBox(typename L::Box &box, Barrier &barrier, Source source, Triple size,
          Index image, Triple corner, int firstChannel, int channels,
          unsigned thread) {
  using Input = typename L::Input;
  constexpr int kEach = L::kGatherWidth, kPlaces = L::kBoxPixels / kEach;
  constexpr bool kIsAsync = kEach * sizeof(Input) == 4;
  // Finding a place serves a *column* of channels.
  constexpr int kColumn =
      L::kBoxChannels % 16 == 0 ? 16 : least(L::kBoxChannels, 8);
  constexpr int kColumns = L::kBoxChannels / kColumn * kPlaces;
  const Input *start =
      source.getImage(size, image) + source.locate(size, {}, firstChannel);
  auto channelPitch = source.locate(size, {}, 1);
#pragma unroll 1
  for (unsigned index = thread; index < kColumns; index += Threads) {
    auto [column, place] = divideSmall<kPlaces>(index);
    auto [row, x] = divideSmall<L::X::kBox / kEach>(place);
    auto [z, y] = divideSmall<L::Y::kBox>(row);
    Triple at{corner.z + int(z), corner.y + int(y), corner.x + int(x) * kEach};
    int first = column * kColumn;
    bool isInside = size.holds(at);
    const Input *from = start + (isInside ? source.locate(size, at, first) : 0);
    Input *to = box.values + (first * L::kBoxPixels + place * kEach);
    auto reads = [&](int channel) {
      return isInside & (L::kInputChannels % L::kBoxChannels == 0 ||
                         channel < channels - first);
    };
    if constexpr (kIsAsync) {
#pragma unroll
      for (int channel = 0; channel < kColumn; ++channel)
        loadWord(to + channel * L::kBoxPixels, from + channel * channelPitch,
                 reads(channel));
    } else {
      auto values = generate<kColumn>([&](int channel) {
        return reads(channel) ? from[channel * channelPitch] : Input{};
      });
#pragma unroll
      for (int channel = 0; channel < kColumn; ++channel)
        to[channel * L::kBoxPixels] = values.lanes[channel];
    }
  }
  if constexpr (kIsAsync)
    holdForWords(barrier);
  arrive(barrier);
}

/// Starts to load the `index`th box of a job's patch, which ends a phase of
/// `barrier`. Each of `Threads` calls it.
template <class L, int Threads, class Operands>
__device__ __forceinline__ void
startBox(typename L::Box &box, Barrier &barrier, const Operands &operands,
         const Job &job, int index, unsigned thread) {
  if (L::kGatherWidth == 0 && thread != 0)
    return;
  Triple corner = locatePatch<L>(job), at = locateBox<L>(index);
  at = {corner.z + at.z, corner.y + at.y, corner.x - L::kBoxLead};
  auto source = operands.findSource(getFirstChannel<L>(job));
  int channel = getFirstChannel<L>(job) - source.firstChannel;
  if constexpr (L::kGatherWidth > 0) {
    gatherBox<L, Threads>(
        box, barrier, source, operands.inputs, job.image, at, channel,
        L::kInputChannels - job.slice * L::kSliceChannels, thread);
  } else {
    arriveAndExpect(barrier, sizeof box.values);
    if constexpr (L::kIsChannelsLast)
      loadBox(box.values, *source.map, barrier, channel, at.x, at.y, at.z,
              job.image);
    else
      loadBox(box.values, *source.map, barrier, at.x, at.y, at.z, channel,
              job.image);
  }
}

} // namespace fuser
