//===- Hopper.h - What the templates know of the GPU ------------*- C++ -*-===//

#ifndef FUSER_LIB_KERNELS_TEMPLATES_SHARED_HOPPER_H
#define FUSER_LIB_KERNELS_TEMPLATES_SHARED_HOPPER_H

#include <cstdint>

namespace fuser {

/// TMA loads only rows that start at a multiple of this.
inline constexpr int64_t kTmaBytes = 16;
/// The most that a box of it has along an axis.
inline constexpr int64_t kMaxBoxSide = 256;
/// The least that memory moves.
inline constexpr int64_t kSectorBytes = 32;
/// What the widest swizzle takes of a row.
inline constexpr int kLineBytes = 128;

/// The shared memory of a block that has a multiprocessor to itself, and of one
/// of two.
inline constexpr int kMaxSharedBytes = 227 << 10, kHalfSharedBytes = 113 << 10;

/// What memory moves in a cycle, for each multiprocessor.
inline constexpr double kMemoryBytesPerCycle = 17;
/// What even the smallest kernel takes.
inline constexpr double kLaunchCycles = 4000;

/// The share of a sum that the tensor cores cut off in so many `steps`, on
/// average and for terms of either sign. They cut towards 0, so the losses of
/// successive products add up unless an operand makes up for them.
constexpr double estimateLoss(int64_t steps) {
  return (static_cast<double>(steps) + 1.6) * 0x1p-26;
}

} // namespace fuser

#endif // FUSER_LIB_KERNELS_TEMPLATES_SHARED_HOPPER_H
