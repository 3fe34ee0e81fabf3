// The convolution's careful path.
//
// f16 drops digits of faint elements, and weights of 0 that only fill a step
// make NaN of an infinity outside the window. So where the patch or the filter
// has such an element, a sum is in doubt if it is not finite, or so small that
// the loss would show. Its thread then adds it up again from the operands.
#pragma once

#include "conv/layout.cuh"

namespace fuser {

template <class L>
class DoubtfulSums {
public:
  /// Takes sums in the units of the tensor cores.
  __device__ __forceinline__ bool find(Sums<L> &sums) {
    float smallest = kBound, probe = 0;
    sums.forEach([&](float sum, int, int) {
      if constexpr (L::kIsScaled)
        smallest = fmin(smallest, fabs(sum));
      probe = fmaf(sum, 0, probe);
    });
    areFinite = probe == 0;
    return !areFinite || smallest < kBound;
  }

  /// Gives all sums their scales and biases. `patchScale` is what they had.
  template <class Operands>
  __device__ __forceinline__ void mend(const Operands &operands,
                                       const Place<L> &place, float patchScale,
                                       Sums<L> &sums) const {
    // In memory, a short loop can go through them.
    Vector<float, L::kSlots * L::kPixels> copy;
    sums.forEach([&](float sum, int slot, int pixel) {
      copy.lanes[slot * L::kPixels + pixel] = sum;
    });
#pragma unroll 1
    for (int index = 0; index < L::kSlots * L::kPixels; ++index) {
      int column = place.getColumn(index / L::kPixels),
          channel = place.getChannel(column);
      float &value = copy.lanes[index];
      bool isSure = fabs(value) >= kBound && value * 0 == 0;
      value = fmaf(value, operands.scales[channel] * invertScale(patchScale),
                   operands.biases[channel]);
      if (isSure || !place.holdsColumn(column))
        continue;
      if (auto pixel = place.locate(index % L::kPixels); pixel.isReal)
        addUp(operands, place, channel, place.unpool(pixel.at), patchScale,
              value);
    }
    sums.forEach([&](float &sum, int slot, int pixel) {
      sum = copy.lanes[slot * L::kPixels + pixel];
    });
  }

private:
  /// Some thousands of faint elements, each times 2^15, lose about as much as
  /// rounding takes from a term of this size.
  static constexpr float kBound = L::kIsScaled ? 0x1p7f : 0;

  /// The input that a tap takes, or -1 if that is none or padding.
  template <class A>
  static __device__ __forceinline__ int findInput(int output, int tap,
                                                  int size) {
    int at = output * A::kStride + tap * A::kDilation - A::kBefore;
    if constexpr (L::kIsTransposed) {
      at = output + A::kBefore - tap * A::kDilation;
      at = at % A::kStride == 0 ? at / A::kStride : -1;
    }
    return at >= 0 && at < size ? at : -1;
  }

  template <class Operands>
  static __device__ __forceinline__ float
  loadInput(const Operands &operands, Index image, Triple at, int channel) {
    auto source = operands.findSource(channel);
    float x = load<float>(
        source.getImage(operands.inputs, image) +
        source.locate(operands.inputs, at, channel - source.firstChannel));
    if constexpr (L::kHasPrologue)
      x = RoundTo<typename L::Input>{}(
          operands.change(x, operands.getCoefficients(image, channel)));
    return x;
  }

  /// Leaves a sum that is right as it is: most are small only because large
  /// terms cancel.
  template <class Operands>
  __device__ __forceinline__ void
  addUp(const Operands &operands, const Place<L> &place, int channel,
        Triple output, float patchScale, float &value) const {
    constexpr int kTaps = L::Z::kTaps * L::Y::kTaps * L::X::kTaps;
    if (areFinite && operands.scales[channel] == 0)
      return;
    Triple inputs = operands.inputs;
    double total = 0;
#pragma unroll 1
    for (int index = 0; index < kTaps && total == total; ++index) {
      Triple tap =
          Triple{L::Z::kTaps, L::Y::kTaps, L::X::kTaps}.unflatten(index);
      Triple at{findInput<typename L::Z>(output.z, tap.z, inputs.z),
                findInput<typename L::Y>(output.y, tap.y, inputs.y),
                findInput<typename L::X>(output.x, tap.x, inputs.x)};
      bool isInside = (at.z | at.y | at.x) >= 0;
      if (L::kIsTransposed && !isInside)
        continue;
#pragma unroll 1
      for (int inner = 0; inner < L::kInputChannels; ++inner) {
        float x = isInside ? loadInput(operands, place.image, at,
                                       place.group * L::kInputChannels + inner)
                           : 0;
        Index term =
            (Index(channel) * L::kInputChannels + inner) * kTaps + index;
        float weight = load<float>(operands.filter + term);
        if (operands.marks && x * 0 != 0 &&
            load<float>(operands.marks + term) != 0)
          weight = 0;
        if (areFinite && fabs(x * patchScale * weight) >= kBound)
          return;
        total += double(x) * weight;
      }
    }
    value = total * operands.scales[channel] + operands.biases[channel];
  }

  bool areFinite = true;
};

} // namespace fuser
