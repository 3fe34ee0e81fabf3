//===- Fold.cpp - Rules that fold affine maps into a product --------------===//
//
// They drive down the elementwise work around a product, and bring products to
// the one form `linear(input, weight, bias)`.
//
//===----------------------------------------------------------------------===//

#include "Rule.h"
#include "fuser/Dialect/Ops.h"

#include <cmath>

using namespace mlir;
using namespace fuser;
using namespace fuser::rules;

/// Attention's kernel scales and shifts for free. Built anew, one of its
/// products could have the heads that share their keys as its rows.
static bool holdsAttention(const AffineRegion &region, const Facts &facts) {
  return llvm::any_of(region.getProducts(), [&](Operation *op) {
    auto product = dyn_cast<ContractionOpInterface>(op);
    return product && facts.getAttentionGain(product) > 0;
  });
}

namespace {

/// linear(x, W, b) + c -> linear(x, W, b + c), and the same for a difference
/// When:     c does not vary along the rows, and only this op needs the
///           product.
/// Numerics: reassociates the sum.
struct FoldShift : Rule {
  using Rule::Rule;

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    if (!isa<AddOp, SubOp>(op) || getAffineOperands(op, facts).empty())
      return rewriter.notifyMatchFailure(op, "not a sum");
    AffineRegion region(op, facts, {.takesTensorScales = false});
    Value shifted = op->getOperand(0), shift = op->getOperand(1);
    if (region.comesFromProduct(shift))
      std::swap(shifted, shift);
    if (region.getProducts().empty() &&
        (facts.isParameter(shift) || facts.isParameter(shifted)))
      return passOverSharedProduct(op, rewriter, "not folded");
    if (!region.comesFromProduct(shifted) || region.comesFromProduct(shift))
      return rewriter.notifyMatchFailure(op, "not one product of its own");
    if (!facts.isParameter(shift) &&
        facts.countElements(shift) >= facts.countElements(shifted))
      return rewriter.notifyMatchFailure(op, "the other side is a branch");
    if (holdsAttention(region, facts))
      return rewriter.notifyMatchFailure(op, "attention takes the shift");

    Draft draft(*this, op, rewriter);
    std::optional<AffineForm> form = region.expand(op, draft);
    if (!form)
      return rewriter.notifyMatchFailure(op, "too many branches");
    draft.replace(op, form->build(elementTypeOf(op->getResult(0))));
    return draft.commitIfCheaper("the shift joins the bias");
  }
};

/// linear(x, W, b) * s -> linear(x, W * s, b * s), and the same for a quotient
/// and a negation
/// When:     s is a number, and only this op needs the product. A 16-bit weight
///           is left alone, but a run of scales becomes one. A tensor may hold
///           an infinity, so it stays in the epilogue.
/// Numerics: rounds the weight once more.
struct FoldScale : Rule {
  using Rule::Rule;

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    if (!isa<MulOp, DivOp, NegOp>(op) || scalesByTensor(op) ||
        getAffineOperands(op, facts).empty())
      return rewriter.notifyMatchFailure(op, "not a scale by a number");
    AffineRegion region(op, facts, {.takesTensorScales = false});
    if (region.getProducts().empty())
      return passOverSharedProduct(op, rewriter, "not folded");
    if (holdsAttention(region, facts))
      return rewriter.notifyMatchFailure(op, "attention takes the scale");

    Draft draft(*this, op, rewriter);
    std::optional<AffineForm> form = region.expand(op, draft);
    if (!form)
      return rewriter.notifyMatchFailure(op, "a reshape is in the way");
    draft.replace(op, form->build(elementTypeOf(op->getResult(0))));
    bool areHalf = llvm::all_of(region.getProducts(), [](Operation *product) {
      return isHalf(elementTypeOf(product->getOperand(1)));
    });
    if (areHalf && draft.findObjection())
      return passOver(op, rewriter,
                      "not folded: a 16-bit weight would be rounded again");
    return draft.commitIfCheaper(
        areHalf ? "the scale joins the others"
                : "the scale joins the weight and the bias");
  }
};

/// linear(x * s, W, b) -> linear(x, W * s, b)
/// When:     s is a parameter that does not vary along the rows, W is one of 32
///           bits or more, and x is an input or has another product.
/// Why:      such a scale has no kernel to join, or it keeps products apart. A
///           shift never folds, as `x W - c W` cancels where `x - c` is exact.
/// Numerics: rounds the weight once more, in place of the input.
struct FoldInputScale : Rule {
  using Rule::Rule;

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    auto linear = dyn_cast<LinearOp>(op);
    if (!linear || facts.isInPrepare(op))
      return rewriter.notifyMatchFailure(op, "not a linear");
    Value weight = linear.getWeight();
    if (!facts.isParameter(weight) ||
        typeOf(weight).getElementTypeBitWidth() < 32)
      return rewriter.notifyMatchFailure(op, "no wide, fixed weight");
    Operation *scaling = linear.getInput().getDefiningOp();
    if (!isa_and_present<MulOp, DivOp>(scaling) ||
        getAffineOperands(scaling, facts).empty())
      return rewriter.notifyMatchFailure(op, "the input is not scaled");
    Value input = getAffineOperands(scaling, facts).front();
    Value scale = scaling->getOperand(scaling->getOperand(0) == input ? 1 : 0);
    if (!facts.isParameter(scale) ||
        !isModerate(getNumber(scale).value_or(1)) ||
        input.getType() != linear.getInput().getType() ||
        (!shapeOf(scale).empty() &&
         !getVaryingDims(shapeOf(scale).drop_back()).empty()))
      return rewriter.notifyMatchFailure(op, "not a plain scale of features");
    if (Operation *source = skipPlainReshapes(input).getDefiningOp();
        source && isa_and_present<FuserDialect>(source->getDialect()) &&
        llvm::none_of(input.getUsers(), llvm::IsaPred<ContractionOpInterface>))
      return rewriter.notifyMatchFailure(op, "the scale joins a kernel");

    Draft draft(*this, op, rewriter);
    Value scaled = isa<MulOp>(scaling) ? draft.apply<MulOp>(weight, scale)
                                       : draft.apply<DivOp>(weight, scale);
    SmallVector<Value> operands = op->getOperands();
    operands[0] = input;
    operands[1] = convert(draft, draft.reshape(scaled, shapeOf(weight)),
                          elementTypeOf(weight));
    draft.replace(op, draft.clone(op, operands, linear.getType()));
    return draft.commitIfCheaper("the input's scale joins the weight");
  }
};

/// x / c -> x * (1 / c)
/// When:     c is a number, and both it and its reciprocal are normal in f32.
/// Why:      a division takes about nine instructions on the GPU.
/// Numerics: one more rounding, unless c is a power of two.
struct MultiplyByReciprocal : Rule {
  using Rule::Rule;

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    auto div = dyn_cast<DivOp>(op);
    std::optional<double> divisor =
        div ? getNumber(div.getOther()) : std::nullopt;
    if (!divisor || facts.isInPrepare(op))
      return rewriter.notifyMatchFailure(op, "not a division by a number");
    if (!std::isnormal(static_cast<float>(*divisor)) ||
        !std::isnormal(static_cast<float>(1 / *divisor)))
      return rewriter.notifyMatchFailure(op, "the reciprocal loses digits");

    Draft draft(*this, op, rewriter);
    Value product =
        draft.apply<MulOp>(div.getInput(), draft.number(1 / *divisor));
    draft.replace(op, draft.broadcast(product, shapeOf(div)));
    return draft.commit("the division becomes a multiplication");
  }
};

/// matmul(P, x) -> transpose(linear(transpose(x), P))
/// When:     one side is a parameter that the whole batch shares, and it is not
///           the weight of a `linear` yet.
/// Why:      `prepare` can then lay it out for the tensor cores.
/// Numerics: exact, but for the order of the sum.
struct MakeParameterTheWeight : Rule {
  using Rule::Rule;

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    if (!isa<ContractionOpInterface>(op) ||
        getAffineOperands(op, facts).empty())
      return rewriter.notifyMatchFailure(op, "not a product");
    Value lhs = op->getOperand(0), rhs = op->getOperand(1);
    if (facts.isParameter(lhs) == facts.isParameter(rhs) ||
        (isa<LinearOp>(op) && facts.isParameter(rhs)))
      return rewriter.notifyMatchFailure(op, "no parameter to move");

    Draft draft(*this, op, rewriter);
    AffineForm form =
        AffineForm::getProduct(draft, cast<ContractionOpInterface>(op));
    const Term &term = form.getTerms().front();
    if (!filterVarying(term.input,
                       getVaryingDims(shapeOf(term.weight).drop_back()))
             .empty())
      return rewriter.notifyMatchFailure(op, "the parameter is a batch");
    draft.replace(op, form.build(elementTypeOf(op->getResult(0))));
    return draft.commit("the parameter becomes the product's weight");
  }
};

/// sum(x * y, dims) -> a product of x and y, and the same for a mean
/// When:     each of x and y is repeated along a dim that is kept, so that
///           their elementwise product is larger than either.
/// Numerics: exact, but for the order of the sum.
struct RecognizeProduct : Rule {
  using Rule::Rule;

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    auto reduce = dyn_cast<ReduceOp>(op);
    auto mul = reduce ? reduce.getInput().getDefiningOp<MulOp>() : nullptr;
    if (!mul || getAffineOperands(op, facts).empty())
      return rewriter.notifyMatchFailure(op, "not a sum of products");
    Type type = elementTypeOf(mul.getInput());
    if (type != elementTypeOf(mul.getOther()))
      return rewriter.notifyMatchFailure(op, "the types differ");
    if (!isOuterProduct(mul))
      return rewriter.notifyMatchFailure(op,
                                         "one pass over an operand does it");

    Draft draft(*this, op, rewriter);
    ArrayRef<int64_t> dims = reduce.getDims();
    Value lhs = draft.raiseRank(mul.getInput(), shapeOf(mul).size());
    Value rhs = draft.raiseRank(mul.getOther(), shapeOf(mul).size());
    double count = 1;
    for (int64_t dim : dims) {
      if (shapeOf(lhs)[dim] != shapeOf(rhs)[dim] ||
          typeOf(lhs).isDynamicDim(dim))
        return rewriter.notifyMatchFailure(op, "no common, static inner size");
      count *= static_cast<double>(shapeOf(lhs)[dim]);
    }
    if (draft.getComputeType().isF64())
      type = draft.getComputeType();
    Value product = draft.contract(lhs, rhs, dims, type);
    if (reduce.getKind() == ReductionKind::Mean)
      product = draft.apply<DivOp>(product, draft.number(count));
    draft.replace(op, product);
    return draft.commitIfCheaper("this sum of products is a matrix product");
  }
};

} // namespace

ArrayRef<RuleEntry> rules::getFoldRules() {
  static constexpr RuleEntry rules[] = {
      RuleEntry::of<MakeParameterTheWeight>("make-parameter-the-weight"),
      RuleEntry::of<RecognizeProduct>("recognize-product"),
      RuleEntry::of<FoldShift>("fold-shift"),
      RuleEntry::of<FoldScale>("fold-scale"),
      RuleEntry::of<FoldInputScale>("fold-input-scale"),
      RuleEntry::of<MultiplyByReciprocal>("multiply-by-reciprocal",
                                          Stage::Final)};
  return rules;
}
