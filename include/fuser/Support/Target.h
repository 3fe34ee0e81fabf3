//===- Target.h - The GPU and the precision to compile for ------*- C++ -*-===//

#ifndef FUSER_SUPPORT_TARGET_H
#define FUSER_SUPPORT_TARGET_H

#include <cstdint>

namespace fuser {

/// How f32 products are computed.
enum class Precision : uint8_t {
  /// Three fp16 products on the tensor cores, with fp32's accuracy.
  Fp32,
  /// One product with 11 significant bits.
  Tf32,
  /// Plain fp32 arithmetic.
  Ieee,
};

struct Target {
  /// The compute capability, as in `sm_90`.
  int arch = 90;
  /// Only tuning depends on it: a program is right on any number.
  int multiprocessors = 132;
  Precision precision = Precision::Fp32;

  /// Whether the GPU has TMA and `wgmma`.
  bool isHopper() const { return arch == 90; }
};

} // namespace fuser

#endif // FUSER_SUPPORT_TARGET_H
