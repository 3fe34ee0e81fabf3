//===- OperandPacker.h - Operands for the tensor cores ----------*- C++ -*-===//
//
// The scaling that gives f16 products fp32's accuracy is ordinary IR, so the
// later passes move its weight side to `prepare` and fuse the rest.
// docs/kernels.md says why each step is needed.
//
//===----------------------------------------------------------------------===//

#ifndef FUSER_LIB_KERNELS_PASSES_OPERANDPACKER_H
#define FUSER_LIB_KERNELS_PASSES_OPERANDPACKER_H

#include "fuser/Dialect/Shapes.h"
#include "fuser/Dialect/TensorBuilder.h"
#include "fuser/KernelDialect/ProductOps.h"

namespace fuser {

/// `estimateLoss` for the product's kernel, with two terms.
double estimateProductLoss(int64_t inner);

/// Builds the ops that turn matrices into the operands of one product. The rows
/// of each matrix run along the inner size, unless it `isTransposed`.
class OperandPacker {
public:
  OperandPacker(TensorBuilder &builder, int64_t terms)
      : builder(builder), terms(terms) {}

  /// An operand, and the size that each of its rows was divided by.
  struct Packed {
    PackedOperand operand;
    mlir::Value sizes;
  };

  /// 16-bit values, padded unless the inner size is a multiple of `alignment`.
  PackedOperand keepPlain(mlir::Value matrix, bool isTransposed,
                          mlir::Type type, int64_t alignment);
  /// A scale for each row, or for each block of one. Elements with a `lo` grow
  /// by the share `loss`.
  Packed scale(mlir::Value matrix, bool isTransposed, bool inBlocks = false,
               double loss = 0);
  /// `balance` gets the factor that each column of the input must take.
  Packed balanceAndNote(mlir::Value weight, mlir::Value &balance);
  PackedOperand splitOnChip(mlir::Value input, mlir::Value balance);

  /// Rows at the top of f16's range, and what 1 stands for in each.
  struct ScaledRows {
    mlir::Value values, units;
  };
  ScaledRows scaleRows(mlir::Value matrix);
  /// Each term of columns at the top of f16's range, and what 1 stands for in
  /// each column, or NaN if it is not finite.
  struct ScaledColumns {
    llvm::SmallVector<mlir::Value, 2> planes;
    mlir::Value units;
  };
  /// `largest`, if given, is no less than any magnitude in each column.
  ScaledColumns scaleColumns(mlir::Value matrices, mlir::Value largest = {});
  /// Lets the rows of `weight`, which are at the top of f16's range, grow by
  /// the share `loss`, if there are two terms.
  mlir::Value makeUpFor(double loss, mlir::Value weight);
  /// The faint elements of each row, or NaN if it has one that is not finite.
  mlir::Value countIrregular(mlir::Value matrix, double faintLimit);

  /// An f32 op that reports of the model's kernels leave out.
  template <typename Op, typename... Operands>
  mlir::Value apply(Operands... operands) {
    return markAsScaling(builder.elementwise(
        Op::getOperationName(), {operands...}, builder.getF32Type()));
  }
  /// A reduction that they leave out too.
  mlir::Value reduce(ReductionKind kind, mlir::Value value, int64_t dim);

private:
  /// The size of each line of a matrix, which is a power of two.
  struct Sizes {
    /// No less than a floor, so that its inverse is finite.
    mlir::Value divisor;
    /// The same, but 0 for a line of zeros.
    mlir::Value factor;
  };

  Sizes measure(mlir::Value matrix, int64_t dim, double floor);
  Sizes measureBlocks(mlir::Value blocks);
  Sizes roundSizes(mlir::Value largest, double floor);
  mlir::Value scaleToTop(mlir::Value matrix, Sizes sizes);
  mlir::Value buildRunScales(Sizes sizes, mlir::Value faint);

  mlir::Value markAsScaling(mlir::Value value);
  mlir::Value number(double value);

  TensorBuilder &builder;
  int64_t terms;
};

} // namespace fuser

#endif // FUSER_LIB_KERNELS_PASSES_OPERANDPACKER_H
