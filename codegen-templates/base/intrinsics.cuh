// The instructions that every kernel may use, on sm_80 and later.
#pragma once

namespace fuser {

struct Half {
  unsigned short bits;
};

struct BFloat {
  unsigned short bits;
};

__device__ __forceinline__ float toFloat(Half value) {
  float result;
  asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(value.bits));
  return result;
}

__device__ __forceinline__ float toFloat(BFloat value) {
  return __uint_as_float(unsigned(value.bits) << 16);
}

/// The low or the high element of a pair, which have the type of the tag.
__device__ __forceinline__ float takeHalf(Half, unsigned pair, bool isHigh) {
  return toFloat(Half{(unsigned short)(isHigh ? pair >> 16 : pair)});
}

__device__ __forceinline__ float takeHalf(BFloat, unsigned pair, bool isHigh) {
  return __uint_as_float(isHigh ? pair & 0xffff0000 : pair << 16);
}

/// Rounds two floats to the type of the tag, `low` into the low 16 bits.
__device__ __forceinline__ unsigned roundPair(Half, float low, float high) {
  unsigned pair;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
}

__device__ __forceinline__ unsigned roundPair(BFloat, float low, float high) {
  unsigned pair;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
}

/// What the rounding to `pair` took from two floats, rounded in its turn.
__device__ __forceinline__ unsigned roundRest(unsigned pair, float low,
                                              float high) {
  return roundPair(Half{}, low - takeHalf(Half{}, pair, false),
                   high - takeHalf(Half{}, pair, true));
}

/// 1 / value within one unit in the last place, for a magnitude of 2^-124 or
/// more. The instruction flushes subnormal results, hence the scaling.
__device__ __forceinline__ float reciprocal(float value) {
  float result;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(value * 0.25f));
  return result * 0.25f;
}

__device__ __forceinline__ double reciprocal(double value) { return 1 / value; }

/// 2^value within two units in the last place, or 0 where that is subnormal.
__device__ __forceinline__ float bareExp2(float value) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(value));
  return value;
}

inline constexpr float kLog2OfE = 1.44269504f;

/// 1 / (1 + exp(-value)), in a form that cannot overflow on the way to a result
/// near 0.
__device__ __forceinline__ float logistic(float value) {
  float tail = exp(-fabs(value)), share;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(share) : "f"(1 + tail));
  return value < 0 ? tail * share : share;
}

__device__ __forceinline__ double logistic(double value) {
  return 1 / (1 + exp(-value));
}

/// 1 + erf(value), in half the instructions. The polynomial is a minimax fit of
/// log2(erfc) that is weighted for an absolute error of 3.3e-8, and falls
/// without end.
__device__ __forceinline__ float onePlusErf(float value) {
  constexpr float kCoefficients[] = {
      -3.75025047e-05f, 0.000388276851f, -0.00132634048f, -0.00100675866f,
      0.0284281708f,    -0.148548827f,   -0.918404698f,   -1.6279093f};
  float size = fabs(value), exponent = kCoefficients[0];
#pragma unroll
  for (int i = 1; i < 8; ++i)
    exponent = fmaf(exponent, size, kCoefficients[i]);
  float tail = bareExp2(exponent * size);
  return value > 0 ? 2 - tail : tail;
}

__device__ __forceinline__ double onePlusErf(double value) {
  return 1 + erf(value);
}

/// The larger, or NaN if either is.
__device__ __forceinline__ float larger(float lhs, float rhs) {
  float result;
  asm("max.NaN.f32 %0, %1, %2;" : "=f"(result) : "f"(lhs), "f"(rhs));
  return result;
}

__device__ __forceinline__ double larger(double lhs, double rhs) {
  return lhs != lhs || rhs != rhs ? lhs + rhs : fmax(lhs, rhs);
}

__device__ __forceinline__ float smaller(float lhs, float rhs) {
  float result;
  asm("min.NaN.f32 %0, %1, %2;" : "=f"(result) : "f"(lhs), "f"(rhs));
  return result;
}

__device__ __forceinline__ double smaller(double lhs, double rhs) {
  return -larger(-lhs, -rhs);
}

/// Returns `value`, of which the compiler then knows nothing.
__device__ __forceinline__ unsigned forget(unsigned value) {
  asm volatile("" : "+r"(value));
  return value;
}

__device__ __forceinline__ void prefetchToL2(const void *address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

/// Lets the next kernel on the stream set itself up, and waits until the
/// results of the one before can be read. A kernel calls it before it touches
/// memory.
__device__ __forceinline__ void followPreviousKernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

} // namespace fuser
