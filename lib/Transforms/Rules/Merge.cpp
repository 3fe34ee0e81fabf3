//===- Merge.cpp - Rules that make one product of several -----------------===//
//
// They drive down the number of products.
//
//===----------------------------------------------------------------------===//

#include "Rule.h"
#include "fuser/Dialect/Ops.h"

using namespace mlir;
using namespace fuser;
using namespace fuser::rules;

namespace {

/// linear(x, W) + linear(x, V) -> linear(x, W + V)
/// linear(x, W) + linear(y, W) -> linear(x + y, W)
/// and so `a * y + y`, `y - mean(y)` and a low-rank adapter beside a layer.
/// When:     only this sum or difference needs the products.
/// Numerics: reassociates; the new operand is rounded, to f32 at least.
struct MergeAddedProducts : Rule {
  using Rule::Rule;

  /// Whether the branches may meet in a product or in one of its operands.
  static bool haveCommonSource(const AffineRegion &region) {
    SmallVector<Operation *> products = region.getProducts();
    llvm::SmallPtrSet<Value, 8> sources;
    for (Operation *product : products) {
      for (Value operand : product->getOperands().take_front(2)) {
        while (isa_and_present<ReshapeOp, PermuteOp>(operand.getDefiningOp()))
          operand = operand.getDefiningOp()->getOperand(0);
        if (!sources.insert(operand).second)
          return true;
      }
    }
    return region.hasFork();
  }

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    if (!isa<AddOp, SubOp>(op) || getAffineOperands(op, facts).empty())
      return rewriter.notifyMatchFailure(op, "not a sum");

    auto isSumOfProducts = [&](const AffineRegion &region) {
      return region.comesFromProduct(op->getOperand(0)) &&
             region.comesFromProduct(op->getOperand(1));
    };

    // An adapter is two products, which pay as one only once they are merged.
    using Depth = AffineRegion::Depth;
    size_t linkCount = 0;
    std::optional<std::string> objection;
    for (Depth depth :
         {Depth::Stop, Depth::ThroughUnsharedInputs, Depth::ThroughAllInputs}) {
      AffineRegion region(op, facts, {.depth = depth});
      if (!isSumOfProducts(region) ||
          std::exchange(linkCount, region.countLinks()) ==
              region.countLinks() ||
          !haveCommonSource(region))
        continue;
      Draft draft(*this, op, rewriter);
      std::optional<AffineForm> form = region.expand(op, draft);
      if (!form || (form->hasMappedInput() &&
                    facts.sharesRoundedWeight(region.getProducts())))
        continue;
      draft.replace(op, form->build(elementTypeOf(op->getResult(0))));
      if (succeeded(draft.commitIfCheaper("the branches become one product")))
        return success();
      if (draft.getWidenedType())
        objection = draft.findObjection();
    }
    if (objection)
      return passOver(op, rewriter, "not merged: " + *objection);
    AffineRegion shared(
        op, facts,
        {.depth = Depth::ThroughUnsharedInputs, .takesSharedOps = true});
    if (linkCount == 0 && isSumOfProducts(shared) && haveCommonSource(shared))
      return passOverSharedProduct(op, rewriter, "not merged");
    return rewriter.notifyMatchFailure(op, "no branches that pay to merge");
  }
};

/// linear(x, W), linear(x, V) -> slices of linear(x, concat(W, V))
/// When:     the weights and biases are parameters, the types agree, and each
///           product is too wide for the row kernel.
/// Why:      x is read and split once, and one launch has more tiles to share.
/// Numerics: exact, but on tensor cores the weights share their column scales.
struct MergeSiblingProducts : Rule {
  using Rule::Rule;

  /// One row would save nothing, and its kernel would need the weights copied.
  bool isCandidate(LinearOp linear) const {
    return !facts.isInPrepare(linear) && session.positions.contains(linear) &&
           multiplySizes(shapeOf(linear).drop_back()) != 1 &&
           typeOf(linear.getWeight()).hasStaticShape() &&
           shapeOf(linear.getWeight()).front() > facts.rates.fewColumns &&
           llvm::all_of(linear->getOperands().drop_front(),
                        [&](Value value) { return facts.isParameter(value); });
  }

  /// Finds the products like `linear` of `input` and of its reshapes.
  void findSiblings(LinearOp linear, Value input,
                    SmallVectorImpl<LinearOp> &siblings) const {
    for (OpOperand &use : input.getUses()) {
      if (auto reshape = dyn_cast<ReshapeOp>(use.getOwner()))
        findSiblings(linear, reshape, siblings);
      auto other = dyn_cast<LinearOp>(use.getOwner());
      if (other && use.getOperandNumber() == 0 && isCandidate(other) &&
          other->getBlock() == linear->getBlock() &&
          shapeOf(input).back() == shapeOf(linear.getInput()).back() &&
          elementTypeOf(other) == elementTypeOf(linear) &&
          elementTypeOf(other.getWeight()) == elementTypeOf(linear.getWeight()))
        siblings.push_back(other);
    }
  }

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    auto linear = dyn_cast<LinearOp>(op);
    if (!linear || !isCandidate(linear))
      return rewriter.notifyMatchFailure(op, "no wide product of parameters");
    SmallVector<LinearOp> siblings;
    findSiblings(linear, skipPlainReshapes(linear.getInput()), siblings);
    llvm::sort(siblings, [&](LinearOp lhs, LinearOp rhs) {
      return session.positions.at(lhs) < session.positions.at(rhs);
    });

    // The stage starts with all work on parameters ahead of the products.
    LinearOp first = siblings.front();
    Draft draft(*this, first, rewriter);
    SmallVector<Value> weights, biases;
    for (LinearOp sibling : siblings) {
      weights.push_back(sibling.getWeight());
      biases.push_back(
          sibling.getBias()
              ? sibling.getBias()
              : draft.broadcast(draft.number(0), shapeOf(sibling).back()));
    }
    SmallVector<Value> operands{first.getInput(), draft.concat(weights, 0)};
    if (llvm::any_of(siblings, [](LinearOp each) { return each.getBias(); }))
      operands.push_back(draft.concat(biases, 0));
    Shape shape(shapeOf(first));
    shape.back() = shapeOf(operands[1]).front();
    Value merged = draft.clone(first, operands, first.getType().clone(shape));

    int64_t start = 0;
    for (LinearOp sibling : siblings) {
      int64_t width = shapeOf(sibling).back();
      draft.replace(sibling,
                    draft.narrow(merged, std::ssize(shape) - 1, start, width));
      start += width;
    }
    return draft.commitIfCheaper(Twine(siblings.size()) +
                                 " products of one input become one");
  }
};

} // namespace

ArrayRef<RuleEntry> rules::getMergeRules() {
  static constexpr RuleEntry rules[] = {
      RuleEntry::of<MergeAddedProducts>("merge-added-products"),
      RuleEntry::of<MergeSiblingProducts>("merge-sibling-products",
                                          Stage::Final)};
  return rules;
}
