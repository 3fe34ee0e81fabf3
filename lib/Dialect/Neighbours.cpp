//===- Neighbours.cpp - The ops on either side of another -----------------===//

#include "fuser/Dialect/Neighbours.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace fuser;

static constexpr size_t kMaxVisitedOps = 48;

Operation *fuser::walkNeighbours(Operation *start, Side side, size_t limit,
                                 function_ref<WalkResult(Operation *)> visit) {
  llvm::SmallSetVector<Operation *, 16> reached;
  auto goPast = [&](Operation *op) {
    if (side == Side::Later)
      reached.insert_range(op->getUsers());
    else
      for (Value operand : op->getOperands())
        if (Operation *source = operand.getDefiningOp())
          reached.insert(source);
  };
  goPast(start);
  for (size_t next = 0; next < std::min(reached.size(), limit); ++next) {
    Operation *op = reached[next];
    WalkResult result = visit(op);
    if (result.wasInterrupted())
      return op;
    if (!result.wasSkipped())
      goPast(op);
  }
  return nullptr;
}

static Operation *findNearest(Operation *start, Side side,
                              function_ref<bool(Operation *)> isWanted) {
  return walkNeighbours(start, side, kMaxVisitedOps, [&](Operation *op) {
    if (isWanted(op))
      return WalkResult::interrupt();
    return isa<ElementwiseOpInterface, ConcatOp, ViewOpInterface>(op)
               ? WalkResult::advance()
               : WalkResult::skip();
  });
}

SoftmaxOp fuser::findSoftmaxBeside(Operation *op, Side side) {
  return cast_if_present<SoftmaxOp>(
      findNearest(op, side, llvm::IsaPred<SoftmaxOp>));
}

ContractionOpInterface
fuser::findProductBeside(Operation *op, Side side,
                         const ParameterAnalysis &parameters) {
  return cast_if_present<ContractionOpInterface>(
      findNearest(op, side, [&](Operation *each) {
        auto product = dyn_cast<ContractionOpInterface>(each);
        return product && !(isa<LinearOp>(each) &&
                            parameters.isParameter(product.getRhs()));
      }));
}
