//===- Extents.h - Sizes as functions of the row count ----------*- C++ -*-===//

#ifndef FUSER_DIALECT_EXTENTS_H
#define FUSER_DIALECT_EXTENTS_H

#include "fuser/Support/Extent.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace fuser {

using Extents = llvm::SmallVector<Extent, 4>;

/// The product of sizes, of which at most one is dynamic.
Extent multiply(llvm::ArrayRef<Extent> sizes);

/// Expresses each dynamic dimension in a function as a multiple of its one open
/// size, the row count, which every dynamic dimension of an argument equals.
class ExtentAnalysis {
public:
  /// Fails, with a diagnostic, where a size is no such multiple.
  static mlir::FailureOr<ExtentAnalysis> create(mlir::func::FuncOp function);

  Extents getShape(mlir::Value value) const;
  Extent getElementCount(mlir::Value value) const;

  /// The row count to tune for.
  int64_t getRowsHint() const { return rowsHint; }
  int64_t estimate(Extent extent) const { return extent.at(rowsHint); }

  /// Takes in an op that was added after the analysis ran.
  mlir::LogicalResult update(mlir::Operation *op);

private:
  int64_t getMultiple(mlir::Value value) const;

  /// The dynamic dimension over the row count, where that is not 1.
  llvm::DenseMap<mlir::Value, int64_t> multiples;
  int64_t rowsHint = 1024;
};

} // namespace fuser

#endif // FUSER_DIALECT_EXTENTS_H
