//===- FastMath.cpp - Upstream's flags, on their way through --------------===//

#include "fuser/Dialect/FastMath.h"
#include "fuser/Dialect/Ops.h"

using namespace mlir;
using namespace fuser;

FastMath fuser::getFastMath(Operation *op) {
  auto upstream = dyn_cast<arith::ArithFastMathInterface>(op);
  auto flags =
      upstream ? upstream.getFastMathFlagsAttr()
               : op->getAttrOfType<arith::FastMathFlagsAttr>(kFastMathAttrName);
  return flags ? flags.getValue() : FastMath::none;
}

void fuser::setFastMath(Operation *op, FastMath flags) {
  if (flags == getFastMath(op))
    return;
  auto attribute = arith::FastMathFlagsAttr::get(op->getContext(), flags);
  if (auto upstream = dyn_cast<arith::ArithFastMathInterface>(op))
    op->setAttr(upstream.getFastMathAttrName(), attribute);
  else if (flags == FastMath::none)
    op->removeAttr(kFastMathAttrName);
  else if (isa_and_present<FuserDialect>(op->getDialect()))
    op->setAttr(kFastMathAttrName, attribute);
}

/// Rewrites turn the ops of one kind into each other.
static StringRef getKind(Operation *op) {
  if (isa<AddOp, SubOp, MulOp, DivOp, NegOp>(op))
    return "arithmetic";
  if (isa<LinearOp, MatmulOp>(op))
    return "product";
  auto reduce = dyn_cast<ReduceOp>(op);
  if (!reduce)
    return op->getName().getStringRef();
  return reduce.getKind() == ReductionKind::Mean
             ? "sum"
             : stringifyEnum(reduce.getKind());
}

void fuser::inheritFastMath(ArrayRef<Operation *> built,
                            ArrayRef<Operation *> erased,
                            ArrayRef<Operation *> roots) {
  // A new op may see values that only the old results depended on.
  FastMath allowed = FastMath::fast;
  for (Operation *root : roots)
    allowed &= getFastMath(root) | ~(FastMath::nnan | FastMath::ninf);

  llvm::SmallDenseMap<StringRef, FastMath> common;
  for (Operation *op : erased)
    common.try_emplace(getKind(op), allowed).first->second &= getFastMath(op);
  for (Operation *op : built)
    setFastMath(op, common.lookup_or(getKind(op), FastMath::none));
}
