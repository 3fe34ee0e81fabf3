//===- TrialBuilder.h - Builds ops that can be taken back -------*- C++ -*-===//

#ifndef FUSER_TRANSFORMS_RULES_TRIALBUILDER_H
#define FUSER_TRANSFORMS_RULES_TRIALBUILDER_H

#include "Facts.h"
#include "fuser/Dialect/TensorBuilder.h"
#include "llvm/ADT/SetVector.h"

namespace fuser::rules {

/// Builds ops that no listener hears of, and erases them again unless they are
/// released. Equal ops are built once. It never returns null: what the dialect
/// cannot say is a defect, which keeps the ops from being used.
class TrialBuilder : public TensorBuilder {
public:
  TrialBuilder(mlir::Operation *root, Facts &facts);
  ~TrialBuilder() override;

  /// Builds the following ops just ahead of `root`.
  void moveTo(mlir::Operation *root);

  /// Erases the ops for the current root, and computes its next ones in f64.
  void restartInF64();

  const Facts &getFacts() const { return facts; }
  /// The element type of the current root.
  mlir::Type getRootType() const { return rootType; }
  bool hasBuilt(mlir::Operation *op) const { return ops.contains(op); }

  /// A copy of `op` with other operands and another result type.
  mlir::Value clone(mlir::Operation *op, mlir::ValueRange operands,
                    mlir::Type type);

  /// Notes a defect.
  bool tolerate(llvm::StringRef reason) override;

protected:
  mlir::Value adopt(mlir::Operation *op) override;

  /// Why the ops cannot be used, or empty.
  llvm::StringRef getDefect() const { return defect; }

  /// Erases the ops that `results` do not need, and returns the others.
  llvm::ArrayRef<mlir::Operation *> prune(mlir::ValueRange results);

  /// Leaves the ops in the IR for good.
  void release() { ops.clear(); }

private:
  Facts &facts;
  mlir::Type rootType;
  llvm::SetVector<mlir::Operation *> ops;
  /// Where in `ops` those for the current root start.
  size_t firstLocalOp = 0;
  llvm::StringRef defect;
};

} // namespace fuser::rules

#endif // FUSER_TRANSFORMS_RULES_TRIALBUILDER_H
