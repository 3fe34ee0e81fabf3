//===- Folds.cpp - Exact, local clean-ups ---------------------------------===//

#include "fuser/Dialect/Ops.h"
#include "fuser/Dialect/Shapes.h"

using namespace mlir;
using namespace fuser;

OpFoldResult ConstantOp::fold(FoldAdaptor) { return getValueAttr(); }

/// A view of a number is that number, and a view of everything is its input.
static OpFoldResult foldView(Operation *view, bool keepsOrder = true) {
  Value input = view->getOperand(0);
  if (keepsOrder && input.getType() == view->getResult(0).getType())
    return input;
  if (auto constant = input.getDefiningOp<ConstantOp>())
    return constant.getValueAttr();
  return {};
}

OpFoldResult ReshapeOp::fold(FoldAdaptor) {
  auto inner = getInput().getDefiningOp<ReshapeOp>();
  if (!inner || !isReshapable(shapeOf(inner.getInput()), getType().getShape()))
    return foldView(*this);
  getInputMutable().assign(inner.getInput());
  OpFoldResult folded = foldView(*this);
  return folded ? folded : getResult();
}

OpFoldResult PermuteOp::fold(FoldAdaptor) {
  auto inner = getInput().getDefiningOp<PermuteOp>();
  if (inner) {
    setDims(llvm::map_to_vector(
        getDims(), [&](int64_t dim) { return inner.getDims()[dim]; }));
    getInputMutable().assign(inner.getInput());
  }
  OpFoldResult folded = foldView(*this, llvm::is_sorted(getDims()));
  return folded || !inner ? folded : getResult();
}

OpFoldResult NarrowOp::fold(FoldAdaptor) {
  auto inner = getInput().getDefiningOp<NarrowOp>();
  if (!inner || inner.getDim() != getDim())
    return foldView(*this);
  setStart(inner.getStart() + getStart());
  getInputMutable().assign(inner.getInput());
  return getResult();
}

OpFoldResult UnfoldOp::fold(FoldAdaptor) { return foldView(*this); }

OpFoldResult BroadcastOp::fold(FoldAdaptor) { return foldView(*this); }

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
