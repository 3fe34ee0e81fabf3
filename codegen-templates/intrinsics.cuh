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

/// 1 / value within one unit in the last place, for a magnitude of 2^-124 or
/// more. The instruction flushes subnormal results, hence the scaling.
__device__ __forceinline__ float reciprocal(float value) {
  float result;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(value * 0.25f));
  return result * 0.25f;
}

__device__ __forceinline__ double reciprocal(double value) { return 1 / value; }

/// The larger, or NaN if either is.
__device__ __forceinline__ float larger(float lhs, float rhs) {
  float result;
  asm("max.NaN.f32 %0, %1, %2;" : "=f"(result) : "f"(lhs), "f"(rhs));
  return result;
}

__device__ __forceinline__ double larger(double lhs, double rhs) {
  return lhs != lhs || rhs != rhs ? lhs + rhs : fmax(lhs, rhs);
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
