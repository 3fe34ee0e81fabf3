//===- Parameters.h - Values that outlast a call ----------------*- C++ -*-===//

#ifndef FUSER_DIALECT_PARAMETERS_H
#define FUSER_DIALECT_PARAMETERS_H

#include "mlir/IR/Value.h"
#include "llvm/ADT/DenseSet.h"

namespace fuser {

/// Whether `value` is a function's argument that is marked `fuser.param`.
bool isParamArgument(mlir::Value value);

/// Knows which values depend only on parameters and constants, so that
/// `prepare` can compute them.
class ParameterAnalysis {
public:
  explicit ParameterAnalysis(mlir::Operation *root);

  bool isParameter(mlir::Value value) const;

  /// Classifies the results of an op that was added or changed. Its operands
  /// must have been classified.
  void update(mlir::Operation *op);

  /// Forgets an op that is about to be erased.
  void erase(mlir::Operation *op);

private:
  llvm::DenseSet<mlir::Operation *> parameterOps;
};

} // namespace fuser

#endif // FUSER_DIALECT_PARAMETERS_H
