//===- SpelledSoftmax.cpp - Names the softmax of an attention -------------===//

#include "SpelledSoftmax.h"
#include "fuser/Dialect/Neighbours.h"
#include "fuser/Dialect/TensorBuilder.h"
#include "fuser/Kernels/Group.h"

using namespace mlir;
using namespace fuser;

static ReduceOp matchReduce(Value value, ReductionKind kind, Value input) {
  auto reduce = value.getDefiningOp<ReduceOp>();
  return reduce && reduce.getKind() == kind && reduce.getInput() == input
             ? reduce
             : nullptr;
}

/// Returns the maximum if `value` is `x - amax(x)`.
static ReduceOp matchShift(Value value) {
  auto sub = value.getDefiningOp<SubOp>();
  return sub ? matchReduce(sub.getOther(), ReductionKind::Max, sub.getInput())
             : nullptr;
}

/// Returns the maximum if `terms` is `exp(x - amax(x))`, `total` is their sum,
/// and only one more op needs them.
static ReduceOp matchTerms(Value terms, Value total) {
  auto exp = terms.getDefiningOp<ExpOp>();
  ReduceOp top = exp ? matchShift(exp.getInput()) : nullptr,
           sum = matchReduce(total, ReductionKind::Sum, terms);
  return top && sum && top.getDims() == sum.getDims() && terms.hasNUses(2)
             ? top
             : nullptr;
}

/// Whether each row of `terms` gives the same row of `sums`, and no other.
static bool keepsRows(MatmulOp product, Value terms, Value sums) {
  ArrayRef<int64_t> left = shapeOf(product.getInput()), own = shapeOf(product);
  return left.back() == shapeOf(terms).back() &&
         left.drop_back() == own.drop_back() &&
         own.back() == shapeOf(sums).back() &&
         shapeOf(sums).drop_back() == shapeOf(terms).drop_back();
}

/// The softmax of what `like` reduces, in the type of `result`.
static Value buildSoftmax(TensorBuilder &builder, ReductionOpInterface like,
                          Value result) {
  return SoftmaxOp::create(builder, result.getType(), like->getOperand(0),
                           like.getDims());
}

/// The reshapes and the product that make `value` of `terms`, but of `weights`.
static Value rebuild(TensorBuilder &builder, Value value, Value terms,
                     Value weights) {
  if (value == terms)
    return weights;
  Operation *op = value.getDefiningOp();
  Value input = rebuild(builder, op->getOperand(0), terms, weights);
  Operation *copy = builder.clone(*op);
  copy->setOperand(0, input);
  return copy->getResult(0);
}

static Value rewriteQuotient(TensorBuilder &builder, DivOp div) {
  Value sums = div.getInput(), total = div.getOther();
  if (ReduceOp top = matchTerms(sums, total))
    return buildSoftmax(builder, top, div);
  auto product = skipReshapes(sums).getDefiningOp<MatmulOp>();
  if (!product || !product->hasOneUse() || !sums.hasOneUse() ||
      sums.getType() != div.getType())
    return nullptr;
  Value terms = skipReshapes(product.getInput());
  ReduceOp top = matchTerms(terms, total);
  if (!top || !reducesLastDim(top) || !keepsRows(product, terms, sums))
    return nullptr;
  return rebuild(builder, sums, terms, buildSoftmax(builder, top, terms));
}

/// Returns null unless `op` ends one of the spellings.
static Value rewrite(Operation *op) {
  TensorBuilder builder(op);
  if (auto div = dyn_cast<DivOp>(op))
    return rewriteQuotient(builder, div);
  Value input = op->getOperand(0), result = op->getResult(0);
  if (auto softmax = dyn_cast<SoftmaxOp>(op)) {
    ReduceOp top = matchShift(input);
    return top && top.getDims() == softmax.getDims()
               ? buildSoftmax(builder, top, result)
               : nullptr;
  }
  auto logs = input.getDefiningOp<LogSoftmaxOp>();
  return logs && logs->hasOneUse() ? buildSoftmax(builder, logs, result)
                                   : nullptr;
}

void fuser::nameSpelledSoftmaxes(func::FuncOp function) {
  ParameterAnalysis parameters(function);
  for (Operation &op : function.getOps()) {
    if (!isa<DivOp, SoftmaxOp, ExpOp>(op))
      continue;
    // The search passes no reduction.
    Operation *logs = op.getOperand(0).getDefiningOp<LogSoftmaxOp>();
    if (findProductBeside(logs ? logs : &op, Side::Earlier, parameters))
      if (Value named = rewrite(&op))
        op.getResult(0).replaceAllUsesWith(named);
  }
}
