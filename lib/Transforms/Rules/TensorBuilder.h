//===- TensorBuilder.h - Builds tensor algebra on trial ---------*- C++ -*-===//

#ifndef FUSER_TRANSFORMS_RULES_TENSORBUILDER_H
#define FUSER_TRANSFORMS_RULES_TENSORBUILDER_H

#include "Dims.h"
#include "Facts.h"
#include "fuser/Dialect/Ops.h"
#include "llvm/ADT/SetVector.h"

namespace fuser::rules {

inline bool isHalf(mlir::Type type) {
  return type.getIntOrFloatBitWidth() == 16;
}

/// Stands for infinity in f64. Times any two numbers of f32 but 0, it is still
/// far out of f32's range.
inline constexpr double kHuge = 0x1p500;

/// Builds ops that no listener hears of, and erases them again unless they are
/// released. Callers may pad shapes with dims of size 1 as they please: each op
/// is built on the value beneath that padding. Equal ops are built once, and
/// ops that compute give f32 or f64.
class TensorBuilder {
public:
  TensorBuilder(mlir::Operation *root, Facts &facts);
  TensorBuilder(const TensorBuilder &) = delete;
  ~TensorBuilder();

  /// Builds the following ops just ahead of `root`.
  void moveTo(mlir::Operation *root);

  /// Erases the ops for the current root, and computes its next ones in f64.
  void restartInF64();

  const Facts &getFacts() const { return facts; }
  mlir::Type getComputeType() const { return computeType; }
  /// The type of a product that is wider than the model's, or null.
  mlir::Type getWidenedType() const { return widenedType; }
  void setWidenedType(mlir::Type type) { widenedType = type; }
  bool hasBuilt(mlir::Operation *op) const { return ops.contains(op); }

  mlir::Value number(double value);
  mlir::Value wideNumber(double value);
  mlir::Value reshape(mlir::Value value, llvm::ArrayRef<int64_t> shape);
  /// Adds leading dims of size 1.
  mlir::Value raiseRank(mlir::Value value, size_t rank);
  mlir::Value unsqueeze(mlir::Value value, size_t dim);
  mlir::Value permute(mlir::Value value, llvm::ArrayRef<int64_t> dims);
  mlir::Value transpose(mlir::Value value, int64_t first, int64_t second);
  mlir::Value narrow(mlir::Value value, int64_t dim, int64_t start,
                     int64_t length);
  mlir::Value unfold(mlir::Value value, int64_t size, int64_t step);
  mlir::Value broadcast(mlir::Value value, llvm::ArrayRef<int64_t> shape);
  mlir::Value concat(mlir::ValueRange values, int64_t dim);
  mlir::Value reduce(ReductionKind kind, mlir::Value value,
                     llvm::ArrayRef<int64_t> dims);

  template <typename Op, typename... Values>
  mlir::Value apply(Values... operands) {
    return apply(Op::getOperationName(), {operands...});
  }

  /// `sum(lhs * rhs, dims) + bias`, as a product of operands of type `type`.
  /// All have one rank, and the result keeps `dims`, with size 1. A bias varies
  /// only where `rhs` alone does.
  mlir::Value contract(mlir::Value lhs, mlir::Value rhs,
                       llvm::ArrayRef<int64_t> dims, mlir::Type type,
                       mlir::Value bias = {});

  /// A copy of `op` with other operands and another result type.
  mlir::Value clone(mlir::Operation *op, mlir::ValueRange operands,
                    mlir::Type type);

  /// Returns `value` in another element type, with no second rounding where the
  /// op that computes it can give that type.
  mlir::Value convert(mlir::Value value, mlir::Type elementType);

  /// Rounds `value` to the type, even where a kernel could keep more digits.
  mlir::Value round(mlir::Value value, mlir::Type elementType);

  /// Returns `value` in f64, with `kHuge` for infinity. A root of type f64 has
  /// no room for that, so its ops are then of no use.
  mlir::Value makeFinite(mlir::Value value);

protected:
  /// Why the ops cannot be used, or empty.
  llvm::StringRef getDefect() const { return defect; }

  /// Erases the ops that `results` do not need, and returns the others.
  llvm::ArrayRef<mlir::Operation *> prune(mlir::ValueRange results);

  /// Leaves the ops in the IR for good.
  void release() { ops.clear(); }

private:
  template <typename Op, typename... Arguments>
  mlir::Value create(Arguments &&...arguments) {
    return adopt(
        Op::create(builder, loc, std::forward<Arguments>(arguments)...));
  }

  mlir::Value adopt(mlir::Operation *op);
  mlir::Value apply(llvm::StringRef name, llvm::ArrayRef<mlir::Value> operands);
  mlir::Value retype(mlir::Value value, mlir::Type elementType);
  mlir::Value unround(mlir::Value value);
  mlir::Value arrange(mlir::Value value, llvm::ArrayRef<Dims> groups);

  Facts &facts;
  mlir::OpBuilder builder;
  mlir::Location loc;
  mlir::Type rootType, computeType, widenedType;
  llvm::SetVector<mlir::Operation *> ops;
  /// Where in `ops` those for the current root start.
  size_t firstLocalOp = 0;
  llvm::StringRef defect;
};

} // namespace fuser::rules

#endif // FUSER_TRANSFORMS_RULES_TENSORBUILDER_H
