//===- ProductOps.h - The tensor-core product -------------------*- C++ -*-===//

#ifndef FUSER_KERNELDIALECT_PRODUCTOPS_H
#define FUSER_KERNELDIALECT_PRODUCTOPS_H

#include "fuser/KernelDialect/Ops.h"

#include "fuser/KernelDialect/ProductEnums.h.inc"

#define GET_OP_CLASSES
#include "fuser/KernelDialect/ProductOps.h.inc"

namespace fuser {

/// The tensors of one side of a product, by name. The op's description says
/// which of them each format has; the others are null.
struct PackedOperand {
  mlir::Value values;
  OperandFormat format = OperandFormat::Plain;
  bool isTransposed = false;
  mlir::Value scales, exact, low, guard;
  /// The further matrices of a plain weight, whose rows follow those of
  /// `values`.
  llvm::SmallVector<mlir::Value, 0> stacked;
  /// Of an input that has a row for each window.
  WindowAxes axes;

  /// Takes the tensors other than `values` from the front of `aids`, as far as
  /// that has them. Returns whether it had all.
  bool takeAids(mlir::ValueRange &aids, int64_t terms);
  void appendAids(llvm::SmallVectorImpl<mlir::Value> &aids) const;

  /// A row of a weight: which of its matrices has it, and where.
  struct Row {
    size_t matrix;
    int64_t index;
  };
  Row findRow(int64_t row) const;
  mlir::Value getMatrix(size_t number) const {
    return number == 0 ? values : stacked[number - 1];
  }

  bool scalesBlocks() const;
  /// The dimension of `values` that counts its rows.
  int64_t getRowDim() const;
  /// The tensor that has no padding, if one has none.
  mlir::Value getUnpacked() const {
    return format == OperandFormat::Scaled ? exact : values;
  }
  /// Given the shape of that: the terms of a sum, or at least as many.
  template <typename Sizes>
  auto getInnerSize(const Sizes &shape) const {
    return shape[shape.size() - 1 - isTransposed];
  }
};

/// The input and the weight.
std::pair<PackedOperand, PackedOperand> getSides(PackedProductOp product);

PackedProductOp createPackedProduct(mlir::OpBuilder &builder,
                                    mlir::Location loc, mlir::TypeRange slices,
                                    const PackedOperand &input,
                                    const PackedOperand &weight, int64_t terms,
                                    llvm::ArrayRef<int64_t> starts);

} // namespace fuser

#endif // FUSER_KERNELDIALECT_PRODUCTOPS_H
