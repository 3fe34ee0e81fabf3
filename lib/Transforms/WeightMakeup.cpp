//===- WeightMakeup.cpp - How the rules have made each weight -------------===//

#include "fuser/Transforms/WeightMakeup.h"
#include "fuser/Dialect/Shapes.h"
#include "fuser/Transforms/ProductGuards.h"

using namespace mlir;
using namespace fuser;

/// The operands whose signs alone decide those of the result.
static ValueRange getSignSources(Operation *op) {
  if (isa<MulOp, ConcatOp>(op))
    return op->getOperands();
  if (isa<ViewOpInterface, CastOp, NegOp, DivOp, ClampOp>(op))
    return op->getOperands().take_front();
  return {};
}

WeightMakeup::WeightMakeup(Operation *root) {
  root->walk([&](Operation *op) {
    if (op->hasAttr(kRegroupedAttr))
      regrouped.insert(op->getResult(0));
    for (Value source : getSignSources(op)) {
      if (isRegrouped(source))
        regrouped.insert(op->getResult(0));
      if (isPadded(source) || (isa<ConcatOp>(op) && getNumber(source) == 0))
        padded.insert(op->getResult(0));
    }
  });
}
