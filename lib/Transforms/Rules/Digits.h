//===- Digits.h - Where a rule rounds, and where it need not ----*- C++ -*-===//

#ifndef FUSER_TRANSFORMS_RULES_DIGITS_H
#define FUSER_TRANSFORMS_RULES_DIGITS_H

#include "TrialBuilder.h"

namespace fuser::rules {

inline bool isHalf(mlir::Type type) {
  return type.getIntOrFloatBitWidth() == 16;
}

/// Returns `value` in another element type, with no second rounding where the
/// op that computes it can give that type.
mlir::Value convert(TrialBuilder &builder, mlir::Value value,
                    mlir::Type elementType);

/// Rounds `value` to the type, even where a kernel could keep more digits.
mlir::Value roundTo(TrialBuilder &builder, mlir::Value value,
                    mlir::Type elementType);

/// Undoes the rounding of a weight that an earlier rule computed.
mlir::Value unround(TrialBuilder &builder, mlir::Value value);

/// Stands for infinity in f64. Times any two numbers of f32 but 0, it is still
/// far out of f32's range.
inline constexpr double kHuge = 0x1p500;

/// Returns `value` in f64, with `kHuge` for infinity. A root of type f64 has no
/// room for that, so its ops are then of no use.
mlir::Value clampToHuge(TrialBuilder &builder, mlir::Value value);

} // namespace fuser::rules

#endif // FUSER_TRANSFORMS_RULES_DIGITS_H
