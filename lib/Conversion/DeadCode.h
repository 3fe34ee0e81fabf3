//===- DeadCode.h - Erases what a conversion left unused --------*- C++ -*-===//

#ifndef FUSER_LIB_CONVERSION_DEADCODE_H
#define FUSER_LIB_CONVERSION_DEADCODE_H

#include "mlir/IR/Iterators.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "llvm/ADT/DenseSet.h"

namespace fuser {

/// Erases the ops that have become dead since its construction. Those that
/// were dead already are the user's, and stay.
class DeadCodeSweeper {
public:
  explicit DeadCodeSweeper(mlir::Operation *root) : root(root) {
    root->walk([&](mlir::Operation *op) {
      if (mlir::isOpTriviallyDead(op))
        kept.insert(op);
    });
  }

  bool wasDead(mlir::Operation *op) const { return kept.contains(op); }

  void sweep() {
    root->walk<mlir::WalkOrder::PostOrder, mlir::ReverseIterator>(
        [&](mlir::Operation *op) {
          if (op == root || wasDead(op) || !mlir::isOpTriviallyDead(op))
            return;
          op->walk([&](mlir::Operation *nested) { kept.erase(nested); });
          op->erase();
        });
  }

private:
  mlir::Operation *root;
  llvm::DenseSet<mlir::Operation *> kept;
};

} // namespace fuser

#endif // FUSER_LIB_CONVERSION_DEADCODE_H
