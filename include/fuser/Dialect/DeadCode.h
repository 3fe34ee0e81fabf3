//===- DeadCode.h - Erases ops that nothing uses ----------------*- C++ -*-===//

#ifndef FUSER_DIALECT_DEADCODE_H
#define FUSER_DIALECT_DEADCODE_H

#include "mlir/IR/Iterators.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "llvm/ADT/DenseSet.h"

namespace fuser {

/// Erases the ops within `root` that have no users and no effects, and those
/// that this leaves so. `mayErase`, if given, is asked just before each.
inline void
eraseDeadOps(mlir::Operation *root,
             llvm::function_ref<bool(mlir::Operation *)> mayErase = nullptr) {
  root->walk<mlir::WalkOrder::PostOrder, mlir::ReverseIterator>(
      [&](mlir::Operation *op) {
        if (op != root && mlir::isOpTriviallyDead(op) &&
            (!mayErase || mayErase(op)))
          op->erase();
      });
}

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
    eraseDeadOps(root, [&](mlir::Operation *op) {
      if (wasDead(op))
        return false;
      op->walk([&](mlir::Operation *nested) { kept.erase(nested); });
      return true;
    });
  }

private:
  mlir::Operation *root;
  llvm::DenseSet<mlir::Operation *> kept;
};

} // namespace fuser

#endif // FUSER_DIALECT_DEADCODE_H
