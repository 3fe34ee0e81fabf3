//===- TensorBuilder.h - Builds fuser ops from formulas and axes *- C++ -*-===//

#ifndef FUSER_LIB_CONVERSION_TENSORBUILDER_H
#define FUSER_LIB_CONVERSION_TENSORBUILDER_H

#include "Formula.h"
#include "fuser/Dialect/Ops.h"
#include "fuser/Dialect/Shapes.h"
#include "mlir/IR/Builders.h"

namespace fuser {

using Variables = llvm::SmallDenseMap<llvm::StringRef, mlir::Value, 4>;

/// Labels each dimension of a tensor with the loop that runs over it.
using Axes = llvm::SmallVector<int64_t, 6>;
/// The label of a dimension of size 1 that no loop runs over.
inline constexpr int64_t kNoAxis = -1;

/// Returns the number that `value` is, if it is a constant of rank 0.
std::optional<double> getScalarNumber(mlir::Value value);

/// Returns the input of the cast that makes `value`, if that is a narrower
/// type.
mlir::Value getWidened(mlir::Value value);

/// Rounds to the nearest value of a float type.
double roundToType(double number, mlir::Type type);

/// Whether the shapes differ only by dimensions of size 1.
bool isSameButForOnes(llvm::ArrayRef<int64_t> lhs, llvm::ArrayRef<int64_t> rhs);

/// Builds ops of the dialect, folding as it goes. A method returns null if the
/// dialect cannot say what is asked, or if it is given null.
class TensorBuilder : public mlir::ImplicitLocOpBuilder {
public:
  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;

  void moveBefore(mlir::Operation *op) {
    setInsertionPoint(op);
    setLoc(op->getLoc());
  }

  mlir::Value number(double value, mlir::Type type);

  mlir::Value elementwise(llvm::StringRef name,
                          llvm::ArrayRef<mlir::Value> operands,
                          mlir::Type type);

  /// Builds a formula in the element type `type`. Besides elementwise ops it
  /// may call the kinds of `reduce`, `softmax`, `log_softmax`, `var(x,
  /// correction)` and `normalize(x, eps)`, which all work over `dims`.
  mlir::Value formula(llvm::StringRef text, const Variables &variables,
                      mlir::Type type, llvm::ArrayRef<int64_t> dims = {});

  mlir::Value reshape(mlir::Value value, llvm::ArrayRef<int64_t> shape);

  /// Returns `value`, or a view of it, as it was before a cast widened it.
  mlir::Value unwiden(mlir::Value value);

  /// Adds leading dimensions of size 1.
  mlir::Value withRank(mlir::Value value, int64_t rank);

  mlir::Value broadcast(mlir::Value value, llvm::ArrayRef<int64_t> shape);

  /// Moves each dimension to where its label is in `to`. Labels align with
  /// the last dimensions, of both `value` and the result.
  mlir::Value rearrange(mlir::Value value, llvm::ArrayRef<int64_t> from,
                        llvm::ArrayRef<int64_t> to);

private:
  mlir::Value call(llvm::StringRef name, llvm::ArrayRef<mlir::Value> operands,
                   mlir::Type type, llvm::ArrayRef<int64_t> dims);
  mlir::Value applyBeforeSqueeze(llvm::StringRef name,
                                 llvm::ArrayRef<mlir::Value> operands,
                                 mlir::Type type);
};

} // namespace fuser

#endif // FUSER_LIB_CONVERSION_TENSORBUILDER_H
