//===- Contraction.h - A sum of products as linear or matmul ----*- C++ -*-===//

#ifndef FUSER_LIB_CONVERSION_CONTRACTION_H
#define FUSER_LIB_CONVERSION_CONTRACTION_H

#include "Raising.h"

namespace fuser {

/// The sum of `lhs * rhs` over some dimensions. The factors have one rank, and
/// the same sizes in those dimensions.
class Contraction {
public:
  enum Kind : uint8_t { VectorByVector, MatrixByVector, MatrixByMatrix };

  Contraction(mlir::Value lhs, mlir::Value rhs,
              llvm::ArrayRef<int64_t> reducedDims);

  Kind getKind() const {
    return static_cast<Kind>(int{!rows.empty()} + int{!columns.empty()});
  }

  /// Returns the sum, whose shape broadcasts like a `reduce`'s, or null.
  mlir::Value build(Raiser &raiser, mlir::Type type);

private:
  mlir::Value lhs, rhs;
  /// The dimensions that both factors have and keep, that only the left or
  /// only the right has, that are summed over, and that neither has.
  Axes batch, rows, columns, inner, ones;
};

} // namespace fuser

#endif // FUSER_LIB_CONVERSION_CONTRACTION_H
