//===- Folds.cpp - Exact, local clean-ups ---------------------------------===//

#include "fuser/Dialect/Ops.h"
#include "fuser/Dialect/Shapes.h"

using namespace mlir;
using namespace fuser;

OpFoldResult ConstantOp::fold(FoldAdaptor) { return getValueAttr(); }

// These join two views in one. Every view has the folds of `foldView` besides.

OpFoldResult ReshapeOp::fold(FoldAdaptor) {
  auto inner = getInput().getDefiningOp<ReshapeOp>();
  bool joins =
      inner && isReshapable(shapeOf(inner.getInput()), getType().getShape());
  if (joins)
    getInputMutable().assign(inner.getInput());
  if (getInput().getType() == getType())
    return getInput();
  return joins ? getResult() : OpFoldResult();
}

OpFoldResult PermuteOp::fold(FoldAdaptor) {
  auto inner = getInput().getDefiningOp<PermuteOp>();
  if (!inner)
    return {};
  setDims(select(inner.getDims(), getDims()));
  getInputMutable().assign(inner.getInput());
  return getResult();
}

OpFoldResult NarrowOp::fold(FoldAdaptor) {
  auto inner = getInput().getDefiningOp<NarrowOp>();
  if (!inner || inner.getDim() != getDim())
    return {};
  setStart(inner.getStart() + getStart());
  getInputMutable().assign(inner.getInput());
  return getResult();
}

/// matmul(x, w) -> linear(x, transpose(w)), for a matrix w.
LogicalResult MatmulOp::canonicalize(MatmulOp op, PatternRewriter &rewriter) {
  if (typeOf(op.getOther()).getRank() != 2)
    return rewriter.notifyMatchFailure(op, "the right side is a batch");
  Value weight = rewriter.createOrFold<PermuteOp>(op.getLoc(), op.getOther(),
                                                  ArrayRef<int64_t>{1, 0});
  rewriter.replaceOpWithNewOp<LinearOp>(op, op.getType(), op.getInput(), weight,
                                        Value());
  return success();
}
