//===- Prelude.cuh - What CUDA gives a kernel, for a host compiler --------===//

#pragma once

#include "Interface.h"

#define __host__
#define __device__
#define __constant__
#define __grid_constant__
#define __forceinline__ inline __attribute__((always_inline))
#define __noinline__ __attribute__((noinline))
#define __align__(bytes) __attribute__((aligned(bytes)))

using emulator::blockDim;
using emulator::blockIdx;
using emulator::gridDim;
using emulator::threadIdx;

//===----------------------------------------------------------------------===//
// What translate() refers to
//===----------------------------------------------------------------------===//

namespace emulator {

/// UBSan checks the alignment of a reference, but not of a struct's copy.
template <class Pointer, class From>
__forceinline__ Pointer castAndCheck(From from) {
  auto pointer = reinterpret_cast<Pointer>(from);
  auto &checked = *pointer;
  return &checked;
}

template <class T>
__forceinline__ Bits toBits(T value) {
  Bits bits = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  return bits;
}

template <class T>
__forceinline__ T fromBits(Bits bits) {
  T value;
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
}

template <class T>
__forceinline__ Operand input(T value) {
  return {toBits(value), 0};
}

template <class T>
__forceinline__ Operand output(T &value) {
  return {reinterpret_cast<Bits>(&value), sizeof value};
}

template <unsigned Count>
__forceinline__ void inlinePtx(const char *ptx,
                               const Operand (&operands)[Count]) {
  if (*ptx)
    execute(ptx, operands);
}

template <class Variables>
const unsigned sharedOffset =
    declareShared(sizeof(Variables), alignof(Variables));

template <class Variables>
__forceinline__ Variables &shared() {
  return *reinterpret_cast<Variables *>(getStaticShared() +
                                        sharedOffset<Variables>);
}

template <class Variables>
const bool isDeclared = declareDynamicShared(alignof(Variables));

template <class Variables>
__forceinline__ Variables *dynamicShared() {
  return isDeclared<Variables>
             ? reinterpret_cast<Variables *>(getDynamicShared())
             : nullptr;
}

template <class T, T... Indices>
struct Sequence {};

template <class... Parameters, unsigned... Indices>
__forceinline__ void callWith(void (*kernel)(Parameters...), void **arguments,
                              Sequence<unsigned, Indices...>) {
  kernel(*static_cast<Parameters *>(arguments[Indices])...);
}

template <class... Parameters>
__forceinline__ void callWith(void (*kernel)(Parameters...), void **arguments) {
  callWith(kernel, arguments,
           __make_integer_seq<Sequence, unsigned, sizeof...(Parameters)>{});
}

template <auto Kernel>
void call(void **arguments) {
  callWith(Kernel, arguments);
}

constexpr unsigned first(unsigned value, unsigned = 0, unsigned = 0) {
  return value;
}

constexpr unsigned second(unsigned, unsigned value = 1) { return value; }

} // namespace emulator

//===----------------------------------------------------------------------===//
// Built-in functions
//===----------------------------------------------------------------------===//

__forceinline__ void __syncthreads() { emulator::syncThreads(); }
__forceinline__ void __syncwarp(unsigned mask = ~0u) {
  emulator::syncWarp(mask);
}
__forceinline__ void __threadfence() {}

extern "C" inline void __assertfail(const char *condition, const char *,
                                    unsigned, const char *, unsigned long) {
  emulator::failAssertion(condition);
}

template <class T>
__forceinline__ T __shfl_sync(unsigned mask, T value, unsigned lane,
                              unsigned width = 32) {
  unsigned source = (threadIdx.x % 32 & ~(width - 1)) + lane % width;
  return emulator::fromBits<T>(
      emulator::shuffle(mask, emulator::toBits(value), source));
}

template <class T>
__forceinline__ T __shfl_xor_sync(unsigned mask, T value, unsigned flips) {
  return __shfl_sync(mask, value, threadIdx.x ^ flips);
}

#define EMULATOR_REDUCE(name, combined)                                        \
  __forceinline__ unsigned name(unsigned mask, unsigned own) {                 \
    for (unsigned distance = 16; distance > 0; distance /= 2) {                \
      unsigned other = __shfl_xor_sync(mask, own, distance);                   \
      own = combined;                                                          \
    }                                                                          \
    return own;                                                                \
  }

EMULATOR_REDUCE(__reduce_add_sync, own + other)
EMULATOR_REDUCE(__reduce_max_sync, own > other ? own : other)
EMULATOR_REDUCE(__reduce_min_sync, own < other ? own : other)

__forceinline__ unsigned __ballot_sync(unsigned mask, bool vote) {
  return emulator::ballot(mask, vote);
}

__forceinline__ bool __any_sync(unsigned mask, bool vote) {
  return emulator::ballot(mask, vote) != 0;
}

__forceinline__ bool __all_sync(unsigned mask, bool vote) {
  return emulator::ballot(mask, !vote) == 0;
}

template <class T>
__forceinline__ T atomicAdd(T *to, T value) {
  T old = *to;
  *to += value;
  return old;
}

template <class T>
__forceinline__ T atomicMax(T *to, T value) {
  T old = *to;
  *to = old < value ? value : old;
  return old;
}

__forceinline__ unsigned atomicInc(unsigned *to, unsigned last) {
  unsigned old = *to;
  *to = old < last ? old + 1 : 0;
  return old;
}

template <class T>
__forceinline__ T __ldg(const T *from) {
  return *from;
}

__forceinline__ unsigned long __cvta_generic_to_shared(const void *pointer) {
  return emulator::toSharedAddress(pointer);
}

__forceinline__ unsigned __float_as_uint(float value) {
  return __builtin_bit_cast(unsigned, value);
}

__forceinline__ int __ffs(unsigned value) { return __builtin_ffs(value); }

__forceinline__ int __clzll(long long value) {
  return value ? __builtin_clzll(value) : 64;
}

__forceinline__ float __saturatef(float value) {
  return value > 1 ? 1 : value > 0 ? value : 0;
}

/// CUDA never fuses these sums with a product, so clang must not see one.
template <class T>
__forceinline__ T addUnfused(T lhs, T rhs) {
  __asm__("" : "+x"(lhs), "+x"(rhs));
  return lhs + rhs;
}
__forceinline__ float __fadd_rn(float lhs, float rhs) {
  return addUnfused(lhs, rhs);
}
__forceinline__ double __dadd_rn(double lhs, double rhs) {
  return addUnfused(lhs, rhs);
}

__forceinline__ float __uint_as_float(unsigned bits) {
  return __builtin_bit_cast(float, bits);
}

//===----------------------------------------------------------------------===//
// <cmath>, which takes longer to parse than most kernels
//===----------------------------------------------------------------------===//

// As templates, the overloads leave room for those of <cmath> itself.
#define EMULATOR_UNARY(Result, name)                                           \
  extern "C" Result(double) name(double) noexcept;                             \
  extern "C" Result(float) name##f(float) noexcept;                            \
  template <class = void>                                                      \
  __forceinline__ Result(float) name(float x) {                                \
    return name##f(x);                                                         \
  }

#define EMULATOR_BINARY(name, Second)                                          \
  extern "C" double name(double, Second(double)) noexcept;                     \
  extern "C" float name##f(float, Second(float)) noexcept;                     \
  template <class = void>                                                      \
  __forceinline__ float name(float x, Second(float) y) {                       \
    return name##f(x, y);                                                      \
  }

#define EMULATOR_SAME(T) T
#define EMULATOR_INT(T) int

EMULATOR_UNARY(EMULATOR_SAME, erf)
EMULATOR_UNARY(EMULATOR_SAME, erfc)
EMULATOR_UNARY(EMULATOR_SAME, exp)
EMULATOR_UNARY(EMULATOR_SAME, exp2)
EMULATOR_UNARY(EMULATOR_SAME, expm1)
EMULATOR_UNARY(EMULATOR_SAME, fabs)
EMULATOR_UNARY(EMULATOR_SAME, floor)
EMULATOR_UNARY(EMULATOR_SAME, log)
EMULATOR_UNARY(EMULATOR_SAME, log1p)
EMULATOR_UNARY(EMULATOR_SAME, log2)
EMULATOR_UNARY(EMULATOR_SAME, rint)
EMULATOR_UNARY(EMULATOR_SAME, sin)
EMULATOR_UNARY(EMULATOR_SAME, cos)
EMULATOR_UNARY(EMULATOR_SAME, sqrt)
template <class T>
__forceinline__ T rsqrt(T value) {
  return 1 / sqrt(value);
}
EMULATOR_UNARY(EMULATOR_SAME, tanh)
EMULATOR_UNARY(EMULATOR_INT, ilogb)
EMULATOR_BINARY(copysign, EMULATOR_SAME)
EMULATOR_BINARY(fmax, EMULATOR_SAME)
EMULATOR_BINARY(fmin, EMULATOR_SAME)
EMULATOR_BINARY(pow, EMULATOR_SAME)
EMULATOR_BINARY(ldexp, EMULATOR_INT)
extern "C" float fmaf(float, float, float) noexcept;
extern "C" double fma(double, double, double) noexcept;
template <class = void>
__forceinline__ float fma(float x, float y, float z) {
  return fmaf(x, y, z);
}
