//===- Projection.h - Heads that a linear layer makes -----------*- C++ -*-===//

#ifndef FUSER_LIB_KERNELS_PASSES_PROJECTION_H
#define FUSER_LIB_KERNELS_PASSES_PROJECTION_H

#include "OperandPacker.h"
#include "Rotation.h"
#include "fuser/Dialect/Extents.h"

namespace fuser {

/// Queries, keys or values that are adjacent columns of a `linear` of
/// `[batch, tokens]` rows, or a rotation of those. Their size is then bounded
/// before they exist, so the product's epilogue can scale and split them.
class Projection {
public:
  static std::optional<Projection> of(mlir::Value heads,
                                      ExtentAnalysis &extents);

  LinearOp getProduct() const { return linear; }
  bool isRotated() const { return rotation.has_value(); }

  /// Builds the same heads from a slice, which an epilogue can take.
  mlir::Value rebuild(TensorBuilder &builder);

  /// As `OperandPacker::scaleColumns` of the heads, but by that bound.
  OperandPacker::ScaledColumns scale(TensorBuilder &builder, int64_t terms);

private:
  Projection(ExtentAnalysis &extents) : extents(extents) {}

  static std::optional<Projection> ofView(mlir::Value heads,
                                          ExtentAnalysis &extents);

  mlir::Value sumInputSquares() const;
  /// These are `[batch, tokens or 1, columns]`.
  mlir::Value slice(TensorBuilder &builder);
  mlir::Value bound(TensorBuilder &builder) const;
  mlir::Value rotate(TensorBuilder &builder, mlir::Value rows) const;
  mlir::Value boundRotated(TensorBuilder &builder, mlir::Value sizes) const;
  /// Gives a table of the rotation the order `[batch, tokens, heads, depth]`.
  mlir::Value readTable(TensorBuilder &builder, mlir::Value table) const;
  mlir::Value splitIntoHeads(TensorBuilder &builder, mlir::Value rows) const;
  mlir::Value reshape(TensorBuilder &builder, mlir::Value value,
                      llvm::ArrayRef<Size> from,
                      llvm::ArrayRef<Size> to) const {
    return extents.reshape(builder, builder.getLoc(), value, from, to);
  }

  ExtentAnalysis &extents;
  mutable LinearOp linear;
  /// Of the heads, as attention takes them.
  Extents shape;
  std::optional<Rotation> rotation;
  /// What `slice` has built.
  mlir::Value sliced;
  Size batch = 1, tokens;
  int64_t start = 0, columns = 0;
};

} // namespace fuser

#endif // FUSER_LIB_KERNELS_PASSES_PROJECTION_H
