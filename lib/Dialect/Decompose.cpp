//===- Decompose.cpp - Named ops in terms of plain ones -------------------===//

#include "fuser/Dialect/Decompose.h"
#include "fuser/Dialect/TensorBuilder.h"

using namespace mlir;
using namespace fuser;

/// Whether `value` is rounded to 16 bits within `steps` ops: a norm's reshape,
/// weight and bias.
static bool endsIn16Bits(Value value, int steps = 3) {
  return elementTypeOf(value).getIntOrFloatBitWidth() == 16 ||
         (steps > 0 && value.hasOneUse() &&
          isa<ReshapeOp, MulOp, AddOp>(*value.user_begin()) &&
          endsIn16Bits(value.user_begin()->getResult(0), steps - 1));
}

namespace {

/// Builds the steps of an op that reduces its input over `dims`.
class Steps : public TensorBuilder {
public:
  Steps(ReductionOpInterface op, PatternRewriter &rewriter)
      : TensorBuilder(op, rewriter.getListener()), rewriter(rewriter), op(op),
        dims(op.getDims()) {}

  Value along(ReductionKind kind, Value input) {
    return reduce(kind, input, dims);
  }

  Value subtract(ReductionKind kind, Value input) {
    return apply<SubOp>(input, along(kind, input));
  }

  Value meanOfSquares(Value input) {
    return along(ReductionKind::Mean, apply<SquareOp>(input));
  }

  /// The number of elements that are reduced together, or 0 if that is open.
  int64_t getCount() const {
    int64_t count = 1;
    for (int64_t dim : dims)
      count *= std::max<int64_t>(shapeOf(op->getOperand(0))[dim], 0);
    return count;
  }

  /// Whether the rounding error of the mean shows, in data that are far from
  /// zero. The mean of what is left of them then measures it.
  bool needsSecondMean() const {
    if (!endsIn16Bits(op->getResult(0)))
      return !elementTypeOf(op->getResult(0)).isF64();
    // It shows only if all values are equal, and then these means are exact.
    constexpr int64_t kMaxExactCount = 2048;
    int64_t count = getCount();
    return count == 0 ||
           (count > kMaxExactCount && !llvm::isPowerOf2_64(count));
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
};

} // namespace

static LogicalResult decomposeSoftmax(SoftmaxOp op, PatternRewriter &rewriter) {
  Steps steps(op, rewriter);
  Value terms =
      steps.apply<ExpOp>(steps.subtract(ReductionKind::Max, op.getInput()));
  Value total = steps.along(ReductionKind::Sum, terms);
  return steps.replaceWith(
      steps.apply<MulOp>(terms, steps.apply<DivOp>(steps.number(1), total)));
}

static LogicalResult decomposeLogSoftmax(LogSoftmaxOp op,
                                         PatternRewriter &rewriter) {
  Steps steps(op, rewriter);
  Value shifted = steps.subtract(ReductionKind::Max, op.getInput());
  Value total = steps.along(ReductionKind::Sum, steps.apply<ExpOp>(shifted));
  return steps.replaceWith(
      steps.apply<SubOp>(shifted, steps.apply<LogOp>(total)));
}

static LogicalResult decomposeNormalize(NormalizeOp op,
                                        PatternRewriter &rewriter) {
  Steps steps(op, rewriter);
  Value mean = steps.along(ReductionKind::Mean, op.getInput());
  Value centered = steps.apply<SubOp>(op.getInput(), mean);
  Value error = steps.needsSecondMean()
                    ? steps.along(ReductionKind::Mean, centered)
                    : nullptr;
  Value variance = steps.meanOfSquares(
      error ? steps.apply<SubOp>(centered, error) : centered);
  if (error) {
    // With a mean below the spread, it is the subtraction that rounds, the same
    // way in most elements. Taking that out would spoil those near the mean.
    error = steps.apply<IfAtMostOp>(variance, steps.apply<SquareOp>(mean),
                                    error, steps.number(0));
    centered = steps.apply<SubOp>(centered, error);
  }
  Value scale = steps.apply<RsqrtOp>(steps.apply<AddOp>(
      variance, steps.number(op.getEps().convertToDouble())));
  return steps.replaceWith(steps.apply<MulOp>(centered, scale));
}

static LogicalResult decomposeVar(VarOp op, PatternRewriter &rewriter) {
  Steps steps(op, rewriter);
  auto count = static_cast<double>(steps.getCount());
  double freedom = std::max(count - op.getCorrection().convertToDouble(), 0.0);
  Value centered = steps.subtract(ReductionKind::Mean, op.getInput());
  if (steps.needsSecondMean())
    centered = steps.subtract(ReductionKind::Mean, centered);
  return steps.replaceWith(steps.apply<MulOp>(steps.meanOfSquares(centered),
                                              steps.number(count / freedom)));
}

void fuser::populateDecompositionPatterns(RewritePatternSet &patterns) {
  patterns.add(decomposeSoftmax);
  patterns.add(decomposeLogSoftmax);
  patterns.add(decomposeNormalize);
  patterns.add(decomposeVar);
}
