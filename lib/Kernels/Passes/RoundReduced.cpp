//===- RoundReduced.cpp - Tensors that meet their own reduction -----------===//
//
// A kernel keeps 16-bit values in f32 until it stores them. In `y - amin(y)`,
// one side may then be rounded and the other not, and the result be negative.
//
//===----------------------------------------------------------------------===//

#include "fuser/Dialect/Shapes.h"
#include "fuser/Dialect/Views.h"
#include "fuser/KernelDialect/Ops.h"
#include "fuser/Kernels/Passes.h"
#include "llvm/ADT/SetVector.h"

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
  llvm::SetVector<Operation *> reached(reduce->user_begin(),
                                       reduce->user_end());
  for (size_t next = 0; next < std::min(reached.size(), kMaxVisitedOps);
       ++next) {
    Operation *op = reached[next];
    if (!isa<ElementwiseOpInterface, ViewOpInterface>(op))
      continue;
    // A product has nothing to cancel, as where a mean gates its channels.
    if (llvm::is_contained(llvm::map_range(op->getOperands(), findSource),
                           source)) {
      if (!isa<MulOp>(op))
        return true;
      continue;
    }
    reached.insert_range(op->getUsers());
  }
  return false;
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
