// One axis of a window, and the outputs that a thread takes along it.
//
// A transposed axis has `Stride` phases. The outputs of one phase use the same
// taps and no others, so to them the axis is a plain one with a stride of 1.
#pragma once

#include "base/vector.cuh"

namespace fuser {

__host__ __device__ constexpr long long getCommonDivisor(long long lhs,
                                                         long long rhs) {
  return rhs == 0 ? lhs : getCommonDivisor(rhs, lhs % rhs);
}

/// The remainder that is not negative.
template <class T>
__host__ __device__ constexpr T wrapAround(T value, T modulus) {
  return (value % modulus + modulus) % modulus;
}

/// The number whose product with `value` leaves 1. They must have no common
/// divisor.
__host__ __device__ constexpr long long invertModulo(long long value,
                                                     long long modulus) {
  value %= modulus;
  return value <= 1
             ? value
             : modulus - (invertModulo(modulus, value) * modulus - 1) / value;
}

/// `Outputs` neighbours of one phase. They take their taps in *passes* of
/// `Steps`, which are unrolled, in the order of their inputs. `Coordinate` is
/// signed, and holds any offset within an image.
template <class Coordinate, Coordinate Taps, Coordinate Stride,
          Coordinate Dilation, Coordinate Before, bool IsTransposed,
          int Outputs, int Steps>
struct Strip {
  static constexpr int kOutputs = Outputs, kSteps = Steps;
  static constexpr Coordinate kTaps = Taps, kBefore = Before;
  static constexpr Coordinate kPhases = IsTransposed ? Stride : 1;
  static constexpr Coordinate kCommon = getCommonDivisor(kPhases, Dilation);
  static constexpr Coordinate kTapsApart = kPhases / kCommon;
  static constexpr Coordinate kPasses = divideUp(Taps, kTapsApart *Steps);
  /// How far the input moves with each output, and with each step.
  static constexpr Coordinate kPerOutput = Stride / kPhases,
                              kPerStep = Dilation / kCommon;
  /// The inputs of a pass, from its first to its last.
  static constexpr int kSpan =
      (Outputs - 1) * kPerOutput + (Steps - 1) * kPerStep + 1;

  static __device__ __forceinline__ Coordinate count(Coordinate outputs) {
    return least(+kPhases, outputs) * divideUp(outputs, kPhases * Outputs);
  }

  __device__ __forceinline__ Strip(Coordinate inputs, Coordinate outputs,
                                   Coordinate index)
      : inputs(inputs), outputs(outputs) {
    Coordinate phases = kPhases == 1 ? 1 : least(+kPhases, outputs);
    first = index / phases * kPhases * Outputs + index % phases;
    if constexpr (IsTransposed) {
      constexpr long long kInverse = invertModulo(kPerStep, kTapsApart);
      Coordinate phase = wrapAround(index % phases + Before, Stride);
      Coordinate lowest = phase / kCommon * kInverse % kTapsApart;
      isReached = phase % kCommon == 0;
      firstTap = lowest + (kPasses * Steps - 1) * kTapsApart;
      firstInput = (first + Before - firstTap * Dilation) / Stride;
    } else {
      firstInput = first * Stride - Before;
    }
  }

  __device__ __forceinline__ bool holds(int output) const {
    return outputs % (kPhases * Outputs) == 0 ||
           first + output * kPhases < outputs;
  }

  /// The first output stands in for those past the end.
  __device__ __forceinline__ Coordinate getOutput(int output) const {
    return first + (holds(output) ? output * kPhases : 0);
  }

  __device__ __forceinline__ Coordinate getTap(Coordinate passIndex,
                                               int step) const {
    Coordinate done = passIndex * Steps + step;
    return IsTransposed ? firstTap - done * kTapsApart : done;
  }

  __device__ __forceinline__ bool hasTap(Coordinate passIndex, int step) const {
    return Taps % (kTapsApart * Steps) == 0 || getTap(passIndex, step) < Taps;
  }

  __device__ __forceinline__ bool hasAnyTap(Coordinate passIndex) const {
    return (kCommon == 1 || isReached) &&
           (!IsTransposed || hasTap(passIndex, Steps - 1));
  }

  __device__ __forceinline__ Coordinate
  getFirstInput(Coordinate passIndex) const {
    return firstInput + passIndex * Steps * kPerStep;
  }

  /// Whether the input at `offset` from the first of a pass is in the tensor.
  /// With static sizes, only the offsets that can leave it keep a test.
  __device__ __forceinline__ bool contains(Coordinate passIndex,
                                           int offset) const {
    Coordinate input = getFirstInput(passIndex) + offset;
    if constexpr (IsTransposed)
      return input >= 0 && input < inputs;
    Coordinate furthest = (count(outputs) - 1) * Outputs * Stride - Before +
                          (kPasses - 1) * Steps * Dilation + offset;
    return (offset >= Before || input >= 0) &&
           (furthest < inputs || input < inputs);
  }

  /// How many taps of an output are in the tensor, if it is not transposed.
  __device__ __forceinline__ Coordinate countInputs(int output) const {
    if (Before <= 0 &&
        (outputs - 1) * Stride - Before + (Taps - 1) * Dilation < inputs)
      return Taps;
    Coordinate start = firstInput + output * Stride;
    auto countBelow = [&](Coordinate end) {
      return least(Taps,
                   divideUp(greatest<Coordinate>(end - start, 0), Dilation));
    };
    return countBelow(inputs) - countBelow(0);
  }

  Coordinate inputs, outputs, first;

private:
  Coordinate firstInput, firstTap = 0;
  /// A dilation that shares a divisor with the stride leaves phases bare.
  bool isReached = true;
};

} // namespace fuser
