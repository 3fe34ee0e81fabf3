//===- WidenPrepare.cpp - Work on parameters is rounded once --------------===//

#include "fuser/Dialect/Ops.h"
#include "fuser/Dialect/Parameters.h"
#include "fuser/Dialect/Shapes.h"
#include "fuser/Transforms/Passes.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace fuser {
#define GEN_PASS_DEF_WIDENPREPAREPASS
#include "fuser/Transforms/Passes.h.inc"
} // namespace fuser

using namespace mlir;
using namespace fuser;

static bool onlyMoves(Operation *op) {
  return isa<ViewOpInterface, ConcatOp, GatherOp>(op);
}

/// Returns the ops on parameters that can work in f64, from the last: those
/// that compute, and those that carry a value to them.
static llvm::SetVector<Operation *> findCandidates(func::FuncOp function) {
  ParameterAnalysis parameters(function);
  SmallVector<Operation *> ops;
  function.walk([&](Operation *op) {
    if (op->getNumOperands() > 0 && op->getNumResults() == 1 &&
        parameters.isParameter(op->getResult(0)) &&
        isa_and_present<FuserDialect>(op->getDialect()) && !isa<CastOp>(op) &&
        holdsFloats(op->getResult(0)))
      ops.push_back(op);
  });

  llvm::SetVector<Operation *> candidates;
  auto takesWideValues = [&](Operation *user) {
    return candidates.contains(user) || isa<CastOp>(user);
  };
  // The rounding of a large angle shows in its sine, and a model was trained
  // with it, as with a rotary embedding.
  llvm::SmallPtrSet<Operation *, 16> angles;
  auto takesAngle = [&](Operation *user) {
    return isa<SinOp, CosOp>(user) || angles.contains(user);
  };
  for (Operation *op : llvm::reverse(ops)) {
    if (llvm::any_of(op->getUsers(), takesAngle)) {
      angles.insert(op);
      // `prepare` has products only in f64. Their users here round them.
      if (onlyMoves(op) || isa<ElementwiseOpInterface>(op))
        continue;
    }
    if (!onlyMoves(op) || llvm::any_of(op->getUsers(), takesWideValues))
      candidates.insert(op);
  }
  return candidates;
}

namespace {
struct WidenPreparePass : fuser::impl::WidenPreparePassBase<WidenPreparePass> {
  void runOnOperation() override {
    OpBuilder builder(&getContext());
    llvm::MapVector<Operation *, Type> narrowTypes;
    auto isWidened = [&](Value value) {
      return narrowTypes.contains(value.getDefiningOp());
    };
    llvm::SetVector<Operation *> candidates = findCandidates(getOperation());
    for (Operation *op : llvm::reverse(candidates)) {
      Value result = op->getResult(0);
      if (elementTypeOf(result).isF64() ||
          (onlyMoves(op) && llvm::none_of(op->getOperands(), isWidened)))
        continue;
      narrowTypes[op] = result.getType();
      result.setType(typeOf(result).clone(builder.getF64Type()));
    }

    auto needsNarrowValue = [&](OpOperand &use) {
      Operation *user = use.getOwner();
      return isa<SinOp, CosOp>(user) ||
             (!candidates.contains(user) && !isa<CastOp>(user));
    };
    for (auto [op, type] : narrowTypes) {
      Value result = op->getResult(0);
      if (llvm::none_of(result.getUses(), needsNarrowValue))
        continue;
      builder.setInsertionPointAfter(op);
      result.replaceUsesWithIf(
          CastOp::create(builder, op->getLoc(), type, result),
          needsNarrowValue);
    }
  }
};
} // namespace
