//===- Norms.cpp - Rules that spare a norm or a softmax some work ---------===//

#include "MeanPath.h"
#include "Ranges.h"
#include "WindowDraft.h"

using namespace mlir;
using namespace fuser;
using namespace fuser::rules;

namespace {

/// normalize(y + c) -> normalize(y)
/// When:     c is a finite number, or the bias of a convolution whose channels
///           are normalized apart. Such a bias leaves `b - b`, which is NaN
///           where the norm would be. Scales may lie between.
/// Numerics: better, as the shift took digits from y. A 16-bit convolution
///           keeps its bias, which may cancel an offset ahead of its rounding.
struct DropShiftBeforeNorm : Rule {
  using Rule::Rule;

  static constexpr int kMaxSteps = 8;

  /// Whether `operand` is the same along `dims` of the result of `op`.
  static bool isConstantAlong(Value operand, Operation *op,
                              ArrayRef<int64_t> dims) {
    int64_t missing =
        typeOf(op->getResult(0)).getRank() - typeOf(operand).getRank();
    return llvm::none_of(dims, [&](int64_t dim) {
      return dim >= missing && variesAlong(operand, dim - missing);
    });
  }

  /// Goes from `op` to the operand that is normalized, and takes `dims` along.
  static Value stepBack(Operation *op, Dims &dims) {
    ArrayRef<int64_t> shape = shapeOf(op->getResult(0));
    if (auto reshape = dyn_cast<ReshapeOp>(op)) {
      Dims sources;
      for (const DimGroup &group :
           groupDims(shapeOf(reshape.getInput()), shape))
        if (llvm::any_of(group.to, [&](int64_t dim) {
              return llvm::is_contained(dims, dim);
            }))
          sources.append(group.from);
      dims = sources;
      return reshape.getInput();
    }
    if (isa<AddOp, SubOp, MulOp, DivOp>(op) &&
        shapeOf(op->getOperand(0)) == shape &&
        isConstantAlong(op->getOperand(1), op, dims))
      return op->getOperand(0);
    return nullptr;
  }

  LogicalResult dropBias(ConvOp source, PatternRewriter &rewriter) const {
    WindowDraft draft(*this, source, rewriter);
    Convolution conv(source);
    conv.bias = draft.voidBias(conv.bias);
    draft.replace(source, draft.convolve(conv));
    return draft.commit("the norm that follows takes the bias away");
  }

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    auto norm = dyn_cast<NormalizeOp>(op);
    if (!norm || facts.isInPrepare(op))
      return rewriter.notifyMatchFailure(op, "not a norm");
    Dims dims(norm.getDims());
    Value value = norm.getInput();
    for (int step = 0; step < kMaxSteps && value && value.hasOneUse(); ++step) {
      Operation *source = value.getDefiningOp();
      if (!source || !isa_and_present<FuserDialect>(source->getDialect()))
        break;
      if (auto conv = dyn_cast<ConvOp>(source);
          conv && conv.getBias() && facts.isParameter(conv.getBias()) &&
          elementTypeOf(conv).getIntOrFloatBitWidth() > 16 &&
          !isVoidBias(conv.getBias()) && !llvm::is_contained(dims, kChannelDim))
        return dropBias(conv, rewriter);
      value = stepBack(source, dims);
      if (value && isa<AddOp, SubOp>(source) &&
          std::isfinite(getNumber(source->getOperand(1)).value_or(NAN)) &&
          value.getType() == source->getResult(0).getType()) {
        Draft draft(*this, source, rewriter);
        draft.replace(source, value);
        return draft.commit("the norm that follows takes the shift away");
      }
    }
    return rewriter.notifyMatchFailure(op, "no shift is ahead");
  }
};

/// mean(normalize(y), dims) -> (mean(y, dims) - mean(y)) * rsqrt(var(y) + eps),
/// and the same for a sum
/// When:     `dims` are among those that are normalized. Scales and shifts may
///           lie between.
/// Why:      it needs no second pass over y.
/// Numerics: the means are close, so all is f64.
struct CollapseNorm : Rule {
  using Rule::Rule;

  struct NormDraft : Draft {
    using Draft::Draft;

    Value measureVariance(NormalizeOp norm) {
      return build<VarOp>(
          RankedTensorType::get(reduceShape(shapeOf(norm), norm.getDims()),
                                computeType),
          norm.getInput(), norm.getDims(), APFloat(0.0));
    }
  };

  /// The dims of the path's source to average, and the shape of the means as
  /// `norm` sees them.
  static std::pair<Dims, Shape> findAveragedDims(const MeanPath &path,
                                                 NormalizeOp norm) {
    Dims dims;
    if (path.getSource() == norm) {
      dims = llvm::filter_to_vector<4>(
          norm.getDims(), [&](int64_t dim) { return path.averages(dim); });
      return {dims, reduceShape(shapeOf(norm), dims)};
    }
    // Through a reshape, only the end of the last dim is known to stay whole.
    Shape shape(shapeOf(norm));
    if (norm.getDims().back() + 1 != std::ssize(shape))
      return {};
    ArrayRef<int64_t> source = shapeOf(path.getSource());
    for (int64_t dim : llvm::reverse(llvm::seq(std::ssize(source)))) {
      if (source[dim] != 1 &&
          (!path.averages(dim) || shape.back() % source[dim] != 0))
        break;
      shape.back() /= source[dim];
      dims.insert(dims.begin(), dim);
    }
    return {dims, shape};
  }

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    auto getNorm = [](Value value) {
      return skipPlainReshapes(value).getDefiningOp<NormalizeOp>();
    };
    std::optional<MeanPath> path = MeanPath::find(
        op, facts, [&](Value value) { return getNorm(value) != nullptr; });
    if (!path || !isa<ReduceOp>(op))
      return rewriter.notifyMatchFailure(op, "not a sum of a norm");
    Value source = path->getSource();
    NormalizeOp norm = getNorm(source);
    if (norm.getDims().empty() ||
        ShapedType::isDynamicShape(select(shapeOf(norm), norm.getDims())))
      return rewriter.notifyMatchFailure(op, "the count is open");
    auto [dims, shape] = findAveragedDims(*path, norm);
    if (filterVarying(source, dims).empty())
      return rewriter.notifyMatchFailure(op, "it sums over other dims");

    NormDraft draft(*this, op, rewriter);
    draft.restartInF64();
    Value means = draft.reshape(
        draft.reduce(ReductionKind::Mean,
                     draft.reshape(norm.getInput(), shapeOf(source)), dims),
        shape);
    Value centered = draft.apply<SubOp>(
        means, draft.reduce(ReductionKind::Mean, means, norm.getDims()));
    Value variance = draft.measureVariance(norm);
    Value scale = draft.apply<RsqrtOp>(draft.apply<AddOp>(
        variance, draft.number(norm.getEps().convertToDouble())));
    Value mean = draft.reshape(draft.apply<MulOp>(centered, scale),
                               reduceShape(shapeOf(source), dims));
    draft.replace(op, path->finish(draft, mean));
    return draft.commitIfCheaper("the " + getDisplayName(op) +
                                 " of the norm comes from its statistics");
  }
};

/// softmax(x) -> exp(x) / sum(exp(x))
/// When:     x is known to be so small that no term leaves the range of f32,
///           and is not the scores of an attention.
/// Why:      the maximum takes a pass of its own.
/// Numerics: as good.
struct DropSoftmaxMaximum : Rule {
  using Rule::Rule;

  static constexpr ValueBounds kSafeBounds{-32, 32};

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    auto softmax = dyn_cast<SoftmaxOp>(op);
    if (!softmax || facts.isInPrepare(op) ||
        filterVarying(softmax, softmax.getDims()).empty())
      return rewriter.notifyMatchFailure(op, "not a softmax of several");
    if (!kSafeBounds.contains(findBounds(softmax.getInput())))
      return rewriter.notifyMatchFailure(op, "a term may overflow");
    if (facts.isInAttention(softmax))
      return rewriter.notifyMatchFailure(op, "attention takes one pass anyway");

    Draft draft(*this, op, rewriter);
    Value terms = draft.apply<ExpOp>(softmax.getInput());
    Value total = draft.reduce(ReductionKind::Sum, terms, softmax.getDims());
    draft.replace(op, draft.apply<MulOp>(
                          terms, draft.apply<DivOp>(draft.number(1), total)));
    return draft.commit("the input of this softmax is too small to need a "
                        "maximum");
  }
};

} // namespace

ArrayRef<RuleEntry> rules::getNormRules() {
  static constexpr RuleEntry rules[] = {
      RuleEntry::of<DropShiftBeforeNorm>("drop-shift-before-norm"),
      RuleEntry::of<CollapseNorm>("collapse-norm"),
      RuleEntry::of<DropSoftmaxMaximum>("drop-softmax-maximum", Stage::Final)};
  return rules;
}
