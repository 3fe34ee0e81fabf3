//===- WeightMakeup.h - How the rules have made each weight -----*- C++ -*-===//

#ifndef FUSER_TRANSFORMS_WEIGHTMAKEUP_H
#define FUSER_TRANSFORMS_WEIGHTMAKEUP_H

#include "mlir/IR/Operation.h"

namespace fuser {

/// Follows the rules' sums, and the zeros that pad their terms, through the ops
/// that keep or multiply signs.
class WeightMakeup {
public:
  explicit WeightMakeup(mlir::Operation *root);

  /// Whether the elements of `value` are sums that a rule has regrouped.
  bool isRegrouped(mlir::Value value) const {
    return regrouped.contains(value);
  }
  /// Whether some elements of `value` are zeros that stand for no term.
  bool isPadded(mlir::Value value) const { return padded.contains(value); }

private:
  llvm::DenseSet<mlir::Value> regrouped, padded;
};

} // namespace fuser

#endif // FUSER_TRANSFORMS_WEIGHTMAKEUP_H
