//===- PrecisionMarks.h - Ops with a precision of their own -----*- C++ -*-===//

#ifndef FUSER_DIALECT_PRECISIONMARKS_H
#define FUSER_DIALECT_PRECISIONMARKS_H

#include "mlir/IR/Operation.h"

namespace fuser {

/// Marks an f32 convolution that stands for a 16-bit one. The model multiplied
/// exactly, so the operands must not be rounded to TF32.
inline constexpr llvm::StringLiteral kFullPrecisionAttr = "full_precision";

/// Marks an f32 product that stands for a convolution which may use TF32.
inline constexpr llvm::StringLiteral kAllowsTf32Attr = "allows_tf32";

/// Marks a product that needs plain fp32 arithmetic, as under `ieee`.
inline constexpr llvm::StringLiteral kIeeeAttr = "ieee";

inline bool needsFullPrecision(mlir::Operation *op) {
  return op->hasAttr(kFullPrecisionAttr);
}

inline bool allowsTf32(mlir::Operation *op) {
  return op->hasAttr(kAllowsTf32Attr);
}

} // namespace fuser

#endif // FUSER_DIALECT_PRECISIONMARKS_H
