//===- RoundReduced.cpp - Tensors that meet their own reduction -----------===//
//
// A kernel keeps 16-bit values in f32 until it stores them. In `y - amin(y)`,
// one side may then be rounded and the other not, and the result be negative.
//
//===----------------------------------------------------------------------===//

#include "fuser/Dialect/Neighbours.h"
#include "fuser/Dialect/Shapes.h"
#include "fuser/Dialect/Views.h"
#include "fuser/KernelDialect/Ops.h"
#include "fuser/Kernels/Passes.h"

namespace fuser {
#define GEN_PASS_DEF_ROUNDREDUCEDPASS
#include "fuser/Kernels/Passes.h.inc"
} // namespace fuser

using namespace mlir;
using namespace fuser;

/// A reduction meets its input within so many ops, or not at all.
constexpr size_t kMaxVisitedOps = 16;

/// Looks through the ops that keep every digit.
static Value findSource(Value value) {
  value = skipViews(value);
  Operation *op = value.getDefiningOp();
  return op && isWidening(op) ? findSource(op->getOperand(0)) : value;
}

/// Whether elementwise ops lead from `reduce` to one that takes `source`.
static bool meets(ReduceOp reduce, Value source) {
  return walkNeighbours(
      reduce, Side::Later, kMaxVisitedOps, [&](Operation *op) {
        if (!isa<ElementwiseOpInterface, ViewOpInterface>(op))
          return WalkResult::skip();
        if (!llvm::is_contained(llvm::map_range(op->getOperands(), findSource),
                                source))
          return WalkResult::advance();
        // A product has nothing to cancel, as where a mean gates its channels.
        return isa<MulOp>(op) ? WalkResult::skip() : WalkResult::interrupt();
      });
}

namespace {

struct RoundReducedPass : fuser::impl::RoundReducedPassBase<RoundReducedPass> {
  void runOnOperation() override {
    for (ReduceOp reduce : getOperation().getOps<ReduceOp>()) {
      Value source = findSource(reduce.getInput());
      Operation *maker = source.getDefiningOp();
      if (!maker || isa<CastOp>(maker) || !holdsFloats(source) ||
          getElementBytes(source) != 2 || !meets(reduce, source))
        continue;
      OpBuilder builder(maker->getNextNode());
      auto rounded =
          CastOp::create(builder, source.getLoc(), source.getType(), source);
      source.replaceAllUsesExcept(rounded, rounded);
    }
  }
};

} // namespace
