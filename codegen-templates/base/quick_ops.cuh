// Elementwise ops in fewer instructions than their formulas, for epilogues that
// would otherwise bound a kernel.
//
// Each namespace hides some structs of the one before it, and the first of all
// is `ops`, which has the formulas. All keep NaN, infinity and the whole range
// of their results.
#pragma once

#include "base/intrinsics.cuh"

namespace fuser {

namespace ops {}

/// One instruction each. They flush subnormal operands and results.
__device__ __forceinline__ float bareLog2(float value) {
  asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(value));
  return value;
}

__device__ __forceinline__ float bareReciprocal(float value) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(value));
  return value;
}

/// `input` times the normal distribution, whose tail is 2 to the power of a
/// polynomial with these coefficients. It must fall without end.
template <int Degree>
__device__ __forceinline__ float gateByNormal(float input,
                                              const float (&fit)[Degree]) {
  float size = fabs(input), exponent = fit[0];
#pragma unroll
  for (int index = 1; index < Degree; ++index)
    exponent = fmaf(exponent, size, fit[index]);
  float share = bareExp2(fmaf(exponent, size, -1));
  return input * (input > 0 ? 1 - share : share);
}

#define FUSER_OP(Name, ...)                                                    \
  struct Name {                                                                \
    __device__ __forceinline__ float operator()(__VA_ARGS__) const;            \
  };                                                                           \
  __device__ __forceinline__ float Name::operator()(__VA_ARGS__) const

/// As accurate as the formulas.
namespace quick {
using namespace ops;

FUSER_OP(Maximum, float input, float other) { return larger(input, other); }
FUSER_OP(Minimum, float input, float other) { return smaller(input, other); }
FUSER_OP(Relu, float input) { return larger(input, 0.0f); }

FUSER_OP(Clamp, float input, float low, float high) {
  return smaller(larger(input, low), high);
}

FUSER_OP(Hardtanh, float input, float low, float high) {
  return Clamp{}(input, low, high);
}

FUSER_OP(Hardswish, float input) {
  return input * __saturatef((input + 3) * (1.0f / 6));
}

FUSER_OP(Binade, float input) {
  bool isSubnormal = input < 0x1p-126f;
  float normal = fmaxf(isSubnormal ? input * 0x1p24f : input, 0);
  float power = __uint_as_float(__float_as_uint(normal) & 0x7f800000);
  return isSubnormal ? power * 0x1p-24f : power;
}

// A predicate would be long in coming, and the product joins a sum for free.
FUSER_OP(Faint, float input, float limit) {
  float isNonzero, isBelow;
  asm("set.neu.f32.f32 %0, %1, %2;" : "=f"(isNonzero) : "f"(input), "f"(0.0f));
  asm("set.lt.f32.f32 %0, %1, %2;"
      : "=f"(isBelow)
      : "f"(fabsf(input)), "f"(limit));
  return isNonzero * isBelow;
}

FUSER_OP(Lift, float input) {
  return __uint_as_float((254u + 14 << 23) - __float_as_uint(input));
}

// A minimax fit, for an absolute error of 1.4e-8 in the distribution.
FUSER_OP(Gelu, float input) {
  return gateByNormal(input,
                      {-2.83504573e-06f, 3.93790069e-05f, -0.000186185338f,
                       -0.000136926523f, 0.00706341024f, -0.0524961725f,
                       -0.45920819f, -1.15110517f});
}

} // namespace quick

/// Within about 2e-5, for values that came from a product of 11 bits or fewer.
namespace rough {
using namespace quick;

// Squaring reaches the subnormal results.
FUSER_OP(Exp, float input) {
  float root = bareExp2(input * (kLog2OfE / 2));
  return root * root;
}

// A quarter of the denominator has a reciprocal that is not subnormal.
FUSER_OP(Sigmoid, float input) {
  return 0.25f * bareReciprocal(0.25f + bareExp2(fmaf(input, -kLog2OfE, -2)));
}

FUSER_OP(Silu, float input) { return input * Sigmoid{}(input); }

FUSER_OP(GeluTanh, float input) {
  float slope = fmaf(0.0713548163f * input, input, 1.59576912f);
  return input * Sigmoid{}(input * slope);
}

FUSER_OP(Tanh, float input) {
  float share = bareReciprocal(1 + bareExp2(input * (2 * kLog2OfE)));
  return fabs(input) < 0x1p-7f ? input : fmaf(share, -2, 1);
}

FUSER_OP(Mish, float input) {
  float e = bareExp2(fmin(input, 20.0f) * kLog2OfE), n = e * (e + 2);
  return input * (n * bareReciprocal(n + 2));
}

// The fit also keeps three digits of the tail down to -4.
FUSER_OP(Gelu, float input) {
  return gateByNormal(input, {-0.000417126284f, 0.00669449382f, -0.0509392656f,
                              -0.460707098f, -1.15069258f});
}

FUSER_OP(Div, float input, float other) {
  asm("div.full.f32 %0, %0, %1;" : "+f"(input) : "f"(other));
  return input;
}

} // namespace rough

#undef FUSER_OP

} // namespace fuser
