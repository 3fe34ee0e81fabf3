//===- Decompose.cpp - Named ops in terms of plain ones -------------------===//

#include "fuser/Dialect/Decompose.h"
#include "fuser/Dialect/Ops.h"
#include "fuser/Dialect/Shapes.h"

using namespace mlir;
using namespace fuser;

/// Whether `value` is rounded to 16 bits, at most after a norm's weight and
/// bias.
static bool endsIn16Bits(Value value, int steps = 3) {
  return elementTypeOf(value).getIntOrFloatBitWidth() == 16 ||
         (steps > 0 && value.hasOneUse() &&
          isa<ReshapeOp, MulOp, AddOp>(*value.user_begin()) &&
          endsIn16Bits(value.user_begin()->getResult(0), steps - 1));
}

namespace {

/// Builds the steps of an op that reduces its input over `dims`.
class Steps {
public:
  template <typename Op>
  Steps(Op op, PatternRewriter &rewriter)
      : rewriter(rewriter), op(op), dims(op.getDims()),
        type(elementTypeOf(op.getInput()).isF64() || elementTypeOf(op).isF64()
                 ? rewriter.getF64Type()
                 : rewriter.getF32Type()) {}

  Value number(double value) {
    return ConstantOp::create(rewriter, op->getLoc(), value, type);
  }

  template <typename Op, typename... Operands>
  Value apply(Operands... operands) {
    Value result = createElementwise<Op>(rewriter, op->getLoc(), {operands...});
    result.setType(typeOf(result).clone(type));
    return result;
  }

  Value reduce(ReductionKind kind, Value input) {
    Value result = ReduceOp::create(rewriter, op->getLoc(), kind, input, dims);
    result.setType(typeOf(result).clone(type));
    return result;
  }

  Value subtract(ReductionKind kind, Value input) {
    return apply<SubOp>(input, reduce(kind, input));
  }

  /// The second subtraction takes out the rounding error of the first mean,
  /// which is large beside the spread of data that is far from zero.
  Value center(Value input) {
    Value centered = subtract(ReductionKind::Mean, input);
    return !elementTypeOf(op->getResult(0)).isF64() &&
                   !endsIn16Bits(op->getResult(0))
               ? subtract(ReductionKind::Mean, centered)
               : centered;
  }

  LogicalResult replaceWith(Value result) {
    result.setType(op->getResult(0).getType());
    rewriter.replaceOp(op, result);
    return success();
  }

private:
  PatternRewriter &rewriter;
  Operation *op;
  ArrayRef<int64_t> dims;
  Type type;
};

} // namespace

static LogicalResult decomposeSoftmax(SoftmaxOp op, PatternRewriter &rewriter) {
  Steps steps(op, rewriter);
  Value terms =
      steps.apply<ExpOp>(steps.subtract(ReductionKind::Max, op.getInput()));
  Value total = steps.reduce(ReductionKind::Sum, terms);
  return steps.replaceWith(
      steps.apply<MulOp>(terms, steps.apply<DivOp>(steps.number(1), total)));
}

static LogicalResult decomposeLogSoftmax(LogSoftmaxOp op,
                                         PatternRewriter &rewriter) {
  Steps steps(op, rewriter);
  Value shifted = steps.subtract(ReductionKind::Max, op.getInput());
  Value total = steps.reduce(ReductionKind::Sum, steps.apply<ExpOp>(shifted));
  return steps.replaceWith(
      steps.apply<SubOp>(shifted, steps.apply<LogOp>(total)));
}

static LogicalResult decomposeNormalize(NormalizeOp op,
                                        PatternRewriter &rewriter) {
  Steps steps(op, rewriter);
  Value centered = steps.center(op.getInput());
  Value variance =
      steps.reduce(ReductionKind::Mean, steps.apply<SquareOp>(centered));
  Value scale = steps.apply<RsqrtOp>(steps.apply<AddOp>(
      variance, steps.number(op.getEps().convertToDouble())));
  return steps.replaceWith(steps.apply<MulOp>(centered, scale));
}

static LogicalResult decomposeVar(VarOp op, PatternRewriter &rewriter) {
  Steps steps(op, rewriter);
  double count = 1;
  for (int64_t dim : op.getDims())
    count *= static_cast<double>(shapeOf(op.getInput())[dim]);
  double freedom = std::max(count - op.getCorrection().convertToDouble(), 0.0);
  Value spread = steps.reduce(
      ReductionKind::Mean, steps.apply<SquareOp>(steps.center(op.getInput())));
  return steps.replaceWith(
      steps.apply<MulOp>(spread, steps.number(count / freedom)));
}

void fuser::populateDecompositionPatterns(RewritePatternSet &patterns) {
  patterns.add(decomposeSoftmax);
  patterns.add(decomposeLogSoftmax);
  patterns.add(decomposeNormalize);
  patterns.add(decomposeVar);
}
