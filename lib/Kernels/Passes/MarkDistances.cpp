//===- MarkDistances.cpp - Products that measure distances ----------------===//
//
// For the nearest pair, the terms of `z e` all have one sign. The tensor cores
// cut such a sum short, and the squares then cancel the rest of it.
//
//===----------------------------------------------------------------------===//

#include "fuser/Dialect/Neighbours.h"
#include "fuser/Dialect/PrecisionMarks.h"
#include "fuser/Dialect/Views.h"
#include "fuser/KernelDialect/Ops.h"
#include "fuser/Kernels/Group.h"
#include "fuser/Kernels/Passes.h"

namespace fuser {
#define GEN_PASS_DEF_MARKDISTANCESPASS
#include "fuser/Kernels/Passes.h.inc"
} // namespace fuser

using namespace mlir;
using namespace fuser;

/// A distance is spelled in so many ops, or not at all.
constexpr size_t kMaxVisitedOps = 12;

/// Whether `value` is a sum of squares, or has one within `steps` elementwise
/// ops.
static bool hasSquares(Value value, int steps = 3) {
  Operation *op = skipViews(value).getDefiningOp();
  if (auto reduce = dyn_cast_if_present<ReduceOp>(op))
    return reduce.getKind() == ReductionKind::Sum &&
           isSquare(skipViews(reduce.getInput()).getDefiningOp());
  return steps > 0 && isa_and_present<ElementwiseOpInterface>(op) &&
         llvm::any_of(op->getOperands(), [&](Value operand) {
           return hasSquares(operand, steps - 1);
         });
}

/// Whether `op` adds the operands' squares, which for unit vectors are a
/// number.
static bool addsSquares(Operation *op) {
  if (auto linear = dyn_cast<LinearOp>(op))
    return linear.getBias() && getNumber(linear.getBias()).value_or(0) != 0;
  return (isa<SubOp>(op) && getNumber(op->getOperand(0)).value_or(0) != 0) ||
         (isa<AddOp, SubOp>(op) && hasSquares(op->getResult(0)));
}

static bool findsLeastDistance(Operation *product) {
  bool meetsSquares = addsSquares(product), takesExtreme = false;
  walkNeighbours(product, Side::Later, kMaxVisitedOps, [&](Operation *op) {
    auto reduce = dyn_cast<ReduceOp>(op);
    if (reduce && (reduce.getKind() == ReductionKind::Min ||
                   reduce.getKind() == ReductionKind::Max))
      takesExtreme = true;
    else if (!isa<ElementwiseOpInterface, ViewOpInterface>(op))
      return WalkResult::skip();
    meetsSquares |= addsSquares(op);
    return WalkResult::advance();
  });
  return meetsSquares && takesExtreme;
}

namespace {

struct MarkDistancesPass
    : fuser::impl::MarkDistancesPassBase<MarkDistancesPass> {
  void runOnOperation() override {
    for (Operation &op : getOperation().getOps())
      if (isa<LinearOp, MatmulOp>(op) && !allowsTf32(&op) &&
          findsLeastDistance(&op))
        op.setAttr(kIeeeAttr, UnitAttr::get(&getContext()));
  }
};

} // namespace
