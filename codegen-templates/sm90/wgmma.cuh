// Warpgroups and their tensor cores (sm_90a).
#pragma once

#include "base/intrinsics.cuh"
#include "sm90/cluster.cuh"

namespace fuser {

template <int Count>
__device__ __forceinline__ void shrinkRegisters() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Count));
}

template <int Count>
__device__ __forceinline__ void growRegisters() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Count));
}

/// Orders earlier uses of registers before the `wgmma`s that follow.
__device__ __forceinline__ void beginProducts() {
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

__device__ __forceinline__ void commitProducts() {
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

/// Waits until at most `Pending` committed groups are still running.
template <int Pending>
__device__ __forceinline__ void waitForProducts() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
}

/// Keeps the compiler from moving uses of these registers across this point.
template <int Count>
__device__ __forceinline__ void pin(float (&registers)[Count]) {
#pragma unroll
  for (int i = 0; i < Count; ++i)
    asm volatile("" : "+f"(registers[i])::"memory");
}

template <int Count>
__device__ __forceinline__ void pin(unsigned (&registers)[Count]) {
#pragma unroll
  for (unsigned &value : registers)
    asm volatile("" : "+r"(value)::"memory");
}

/// An f32 of which the tensor cores read 11 significant bits.
struct Tf32 {
  float value;
};

/// Matrix descriptors for elements in 128-byte lines under the 128-byte
/// swizzle. A line runs along the inner size, or if `IsTransposed` across 64
/// rows; `Lines` then follow each other before the next such rows.
template <bool IsTransposed, int Lines = 64>
struct SharedMatrix {
  /// What the terms of one `wgmma` add to a descriptor.
  static constexpr int kStep = (IsTransposed ? 16 * 128 : 16 * 2) >> 4;

  static __device__ __forceinline__ unsigned long long
  describe(const unsigned char *lines) {
    constexpr unsigned long long kEightLines = 1024 >> 4,
                                 kNextRows =
                                     IsTransposed ? Lines * 128 >> 4 : 1;
    return 1ull << 62 | kEightLines << 32 | kNextRows << 16 |
           (toSharedAddress(lines) & 0x3ffff) >> 4;
  }
};

/// The descriptor of a matrix with no swizzle, whose rows are adjacent 16-byte
/// chunks in groups of eight. All counts are in chunks. `start` has in its
/// upper half how far on the second 8 terms lie.
__device__ __forceinline__ unsigned long long
describeChunks(unsigned start, unsigned long long groupPitch) {
  return groupPitch << 32 | start;
}

// wgmma(Element, d, a, b, accumulates) starts d = a * transpose(b), plus d if
// `accumulates`. `a` is 64 x 16, as a matrix descriptor or as a fragment in
// registers; `b` is the descriptor of N x 16; each thread holds N / 2 of `d`.
// The template arguments say which descriptors are of transposed matrices.
// `Tf32` has 8 terms in place of 16, and only plain descriptors.
// Inline PTX must spell out every register, hence the macros.

// clang-format off
#define FUSER_NAMES_4 "%0, %1, %2, %3"
#define FUSER_NAMES_8 FUSER_NAMES_4 ", %4, %5, %6, %7"
#define FUSER_NAMES_12 FUSER_NAMES_8 ", %8, %9, %10, %11"
#define FUSER_NAMES_16 FUSER_NAMES_12 ", %12, %13, %14, %15"
#define FUSER_NAMES_24 FUSER_NAMES_16 \
  ", %16, %17, %18, %19, %20, %21, %22, %23"
#define FUSER_NAMES_32 FUSER_NAMES_24 \
  ", %24, %25, %26, %27, %28, %29, %30, %31"
#define FUSER_NAMES_40 FUSER_NAMES_32 \
  ", %32, %33, %34, %35, %36, %37, %38, %39"
#define FUSER_NAMES_48 FUSER_NAMES_40 \
  ", %40, %41, %42, %43, %44, %45, %46, %47"
#define FUSER_NAMES_56 FUSER_NAMES_48 \
  ", %48, %49, %50, %51, %52, %53, %54, %55"
#define FUSER_NAMES_64 FUSER_NAMES_56 \
  ", %56, %57, %58, %59, %60, %61, %62, %63"
#define FUSER_NAMES_96 FUSER_NAMES_64 \
  ", %64, %65, %66, %67, %68, %69, %70, %71" \
  ", %72, %73, %74, %75, %76, %77, %78, %79" \
  ", %80, %81, %82, %83, %84, %85, %86, %87" \
  ", %88, %89, %90, %91, %92, %93, %94, %95"
#define FUSER_NAMES_128 FUSER_NAMES_96 \
  ", %96, %97, %98, %99, %100, %101, %102, %103" \
  ", %104, %105, %106, %107, %108, %109, %110, %111" \
  ", %112, %113, %114, %115, %116, %117, %118, %119" \
  ", %120, %121, %122, %123, %124, %125, %126, %127"

#define FUSER_SUMS_4(i) "+f"(d[i]), "+f"(d[(i) + 1]), "+f"(d[(i) + 2]), "+f"(d[(i) + 3])
#define FUSER_SUMS_8(i) FUSER_SUMS_4(i), FUSER_SUMS_4((i) + 4)
#define FUSER_SUMS_12(i) FUSER_SUMS_8(i), FUSER_SUMS_4((i) + 8)
#define FUSER_SUMS_16(i) FUSER_SUMS_8(i), FUSER_SUMS_8((i) + 8)
#define FUSER_SUMS_24(i) FUSER_SUMS_16(i), FUSER_SUMS_8((i) + 16)
#define FUSER_SUMS_32(i) FUSER_SUMS_16(i), FUSER_SUMS_16((i) + 16)
#define FUSER_SUMS_40(i) FUSER_SUMS_32(i), FUSER_SUMS_8((i) + 32)
#define FUSER_SUMS_48(i) FUSER_SUMS_32(i), FUSER_SUMS_16((i) + 32)
#define FUSER_SUMS_56(i) FUSER_SUMS_48(i), FUSER_SUMS_8((i) + 48)
#define FUSER_SUMS_64(i) FUSER_SUMS_32(i), FUSER_SUMS_32((i) + 32)
#define FUSER_SUMS_96(i) FUSER_SUMS_64(i), FUSER_SUMS_32((i) + 64)
#define FUSER_SUMS_128(i) FUSER_SUMS_64(i), FUSER_SUMS_64((i) + 64)

#define FUSER_WGMMA_TEXT(N, COUNT, TYPE, FLAG, OPERANDS) \
  "{\n.reg .pred accumulates;\nsetp.ne.b32 accumulates, " FLAG ", 0;\n" \
  "wgmma.mma_async.sync.aligned.m64n" #N TYPE \
  " {" FUSER_NAMES_##COUNT "}, " OPERANDS ";\n}"

#define FUSER_WGMMA_OF(ELEMENT, TYPE, N, COUNT, FLAG, B, B_IS, A, NEXT, REST) \
  template <bool IsATransposed, bool IsBTransposed> \
  __device__ __forceinline__ void wgmma(ELEMENT, float (&d)[COUNT], \
      unsigned long long a, unsigned long long b, bool accumulates) { \
    asm volatile( \
        FUSER_WGMMA_TEXT(N, COUNT, TYPE, FLAG, \
                         A ", " B ", accumulates, 1, 1, " NEXT ", " B_IS) \
        : FUSER_SUMS_##COUNT(0) \
        : "r"(int(accumulates)), "l"(b), "n"(int(IsBTransposed)), "l"(a), \
          "n"(int(IsATransposed))); \
  } \
  template <bool, bool IsBTransposed> \
  __device__ __forceinline__ void wgmma(ELEMENT, float (&d)[COUNT], \
      const unsigned (&a)[4], unsigned long long b, bool accumulates) { \
    asm volatile( \
        FUSER_WGMMA_TEXT(N, COUNT, TYPE, FLAG, \
                         "{" A ", " NEXT ", " REST "}, " B ", accumulates, 1, 1, " B_IS) \
        : FUSER_SUMS_##COUNT(0) \
        : "r"(int(accumulates)), "l"(b), "n"(int(IsBTransposed)), \
          "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3])); \
  }

#define FUSER_WGMMA_OF_TF32(N, COUNT, FLAG, B, A, ...) \
  template <bool, bool> \
  __device__ __forceinline__ void wgmma(Tf32, float (&d)[COUNT], \
      unsigned long long a, unsigned long long b, bool accumulates) { \
    asm volatile( \
        FUSER_WGMMA_TEXT(N, COUNT, "k8.f32.tf32.tf32", FLAG, \
                         A ", " B ", accumulates, 1, 1") \
        : FUSER_SUMS_##COUNT(0) : "r"(int(accumulates)), "l"(b), "l"(a)); \
  }

#define FUSER_WGMMA(...) \
  FUSER_WGMMA_OF(Half, "k16.f32.f16.f16", __VA_ARGS__) \
  FUSER_WGMMA_OF(BFloat, "k16.f32.bf16.bf16", __VA_ARGS__) \
  FUSER_WGMMA_OF_TF32(__VA_ARGS__)

FUSER_WGMMA(8, 4, "%4", "%5", "%6", "%7", "%8", "%9, %10")
FUSER_WGMMA(16, 8, "%8", "%9", "%10", "%11", "%12", "%13, %14")
FUSER_WGMMA(24, 12, "%12", "%13", "%14", "%15", "%16", "%17, %18")
FUSER_WGMMA(32, 16, "%16", "%17", "%18", "%19", "%20", "%21, %22")
FUSER_WGMMA(48, 24, "%24", "%25", "%26", "%27", "%28", "%29, %30")
FUSER_WGMMA(64, 32, "%32", "%33", "%34", "%35", "%36", "%37, %38")
FUSER_WGMMA(80, 40, "%40", "%41", "%42", "%43", "%44", "%45, %46")
FUSER_WGMMA(96, 48, "%48", "%49", "%50", "%51", "%52", "%53, %54")
FUSER_WGMMA(112, 56, "%56", "%57", "%58", "%59", "%60", "%61, %62")
FUSER_WGMMA(128, 64, "%64", "%65", "%66", "%67", "%68", "%69, %70")
FUSER_WGMMA(192, 96, "%96", "%97", "%98", "%99", "%100", "%101, %102")
FUSER_WGMMA(256, 128, "%128", "%129", "%130", "%131", "%132", "%133, %134")
// clang-format on

} // namespace fuser
