//===- Collapse.cpp - Rules that move a linear map into a product ---------===//
//
// They drive down the size of products. A map along the features moves into the
// weight, and one along the rows moves ahead of the product. Scales, shifts,
// views and sums of branches may lie between the two.
//
// Numerics: all reassociate. The product's result is no longer rounded, and its
// new operand has more digits than the model's type (AffineForm.h).
//
//===----------------------------------------------------------------------===//

#include "Rule.h"
#include "fuser/Dialect/Ops.h"

using namespace mlir;
using namespace fuser;
using namespace fuser::rules;

namespace {

struct CollapseRule : Rule {
  using Rule::Rule;

  /// Replaces the roots of `region` by their forms, if that pays.
  LogicalResult collapse(Operation *op, PatternRewriter &rewriter,
                         ArrayRef<Operation *> roots,
                         const AffineRegion &region, const Twine &subject,
                         std::string &objection) const {
    if (!isa<NarrowOp>(op) && facts.sharesRoundedWeight(region.getProducts())) {
      objection = kSharedRounding;
      return rewriter.notifyMatchFailure(op, objection);
    }
    Draft draft(*this, op, rewriter);
    // A slice of an attention is one too, but a sum or a product parts it.
    if (!isa<NarrowOp>(op))
      for (Operation *each :
           llvm::concat<Operation *const>(region.getProducts(), roots))
        if (auto product = dyn_cast<ContractionOpInterface>(each))
          draft.discount(facts.getAttentionGain(product));
    bool mappedWeight = false, mappedInput = false;
    for (Operation *root : roots) {
      draft.moveTo(root);
      std::optional<AffineForm> form = region.expand(root, draft);
      if (!form) {
        objection = "the map mixes rows and features";
        return rewriter.notifyMatchFailure(op, objection);
      }
      mappedWeight |= form->hasMappedWeight();
      mappedInput |= form->hasMappedInput();
      draft.replace(root, form->build(elementTypeOf(root->getResult(0))));
    }
    if (std::optional<std::string> found = draft.findObjection()) {
      objection = *found;
      return rewriter.notifyMatchFailure(op, objection);
    }
    StringRef place = !mappedInput ? "into the weight"
                      : mappedWeight
                          ? "into the weight and ahead of the product"
                          : "ahead of the product";
    return draft.commit(subject + " moves " + place);
  }

  /// Collapses `op` into the products that only it needs.
  LogicalResult collapse(Operation *op, PatternRewriter &rewriter,
                         const Twine &subject) const {
    // A slice gets past a tensor's scale by `hoist-slice`.
    AffineRegion own(op, facts, {.takesTensorScales = !isa<NarrowOp>(op)});
    if (own.getProducts().empty())
      return passOverSharedProduct(op, rewriter, "not collapsed");
    std::string objection;
    if (succeeded(collapse(op, rewriter, op, own, subject, objection)))
      return success();
    return passOver(op, rewriter, "not collapsed: " + objection);
  }
};

/// sum(linear(x, W, b), features) -> linear(x, sum(W), sum(b))
/// sum(linear(x, W, b), rows) -> linear(sum(x), W, b * count)
/// and the same for a mean, and so for an average pool.
/// When: only this op needs the product.
struct CollapseReduction : CollapseRule {
  using CollapseRule::CollapseRule;

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    auto reduce = dyn_cast<ReduceOp>(op);
    if (!reduce || getAffineOperands(op, facts).empty())
      return rewriter.notifyMatchFailure(op, "not a sum or a mean");
    if (filterVarying(reduce.getInput(), reduce.getDims()).empty())
      return rewriter.notifyMatchFailure(op, "it has one element");
    return collapse(op, rewriter, "the " + stringifyEnum(reduce.getKind()));
  }
};

/// narrow(linear(x, W, b), features) -> linear(x, narrow(W), narrow(b))
/// narrow(linear(x, W, b), rows) -> linear(narrow(x), W, b)
/// When: only this op needs the product.
struct CollapseSlice : CollapseRule {
  using CollapseRule::CollapseRule;

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    if (!isa<NarrowOp>(op) || getAffineOperands(op, facts).empty())
      return rewriter.notifyMatchFailure(op, "not a slice");
    return collapse(op, rewriter, "the slice");
  }
};

/// linear(linear(x, W, b), V, c) -> linear(x, V W, V b + c), and the same for
/// any two products, along features or rows.
/// When: the result is cheaper, so a bottleneck stays. The first product may
///       have other users if the second is wide and x is the narrower input.
struct CollapseProduct : CollapseRule {
  using CollapseRule::CollapseRule;

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    if (!isa<ContractionOpInterface>(op) ||
        getAffineOperands(op, facts).empty())
      return rewriter.notifyMatchFailure(op, "not a product");
    StringRef subject = "the second product";
    if (succeeded(collapse(op, rewriter, subject)))
      return success();

    // A product with few columns joins the first one's kernel instead.
    AffineRegion shared(op, facts, {.takesSharedOps = true});
    if (shapeOf(op->getResult(0)).back() <= facts.rates.fewColumns ||
        !shared.findOutsideUse())
      return failure();
    std::string objection;
    return collapse(op, rewriter, op, shared, subject, objection);
  }
};

/// y = linear(x, W); f(y), g(y) -> linear(x, f(W)), linear(x, g(W))
/// When: every user of the product leads to a map that could collapse, and the
///       new products together are cheaper. So slices that cover a product
///       stay.
struct CollapseEachUser : CollapseRule {
  using CollapseRule::CollapseRule;

  static constexpr size_t kMaxVisitedOps = 64;

  /// The last affine op on each path from `product`, or the first that shrinks.
  /// Returns none if the whole product is needed.
  SmallVector<Operation *> findRoots(Operation *product) const {
    llvm::SetVector<Operation *> visited;
    visited.insert(product);
    SmallVector<Operation *> roots;
    for (size_t i = 0; i < visited.size(); ++i) {
      Operation *op = visited[i];
      auto isAffineUser = [&](Operation *user) {
        return user->getBlock() == op->getBlock() &&
               llvm::is_contained(getAffineOperands(user, facts),
                                  op->getResult(0));
      };
      if (op->getResult(0).hasNUsesOrMore(kMaxVisitedOps) ||
          visited.size() > kMaxVisitedOps)
        return {};
      bool shrinks = op != product &&
                     (isa<ReduceOp>(op) || isa<ContractionOpInterface>(op));
      if (!shrinks && llvm::all_of(op->getUsers(), isAffineUser))
        visited.insert_range(op->getUsers());
      else if (op == product)
        return {};
      else
        roots.push_back(op);
    }
    return roots;
  }

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    if (!isa<ContractionOpInterface>(op) ||
        getAffineOperands(op, facts).empty())
      return rewriter.notifyMatchFailure(op, "not a product");
    SmallVector<Operation *> roots = findRoots(op);
    if (roots.size() < 2)
      return rewriter.notifyMatchFailure(op, "not several linear users");
    std::string objection;
    return collapse(op, rewriter, roots, AffineRegion(roots, facts, {}),
                    "each of " + Twine(roots.size()) + " linear maps",
                    objection);
  }
};

} // namespace

ArrayRef<RuleEntry> rules::getCollapseRules() {
  static constexpr RuleEntry rules[] = {
      RuleEntry::of<CollapseReduction>("collapse-reduction"),
      RuleEntry::of<CollapseSlice>("collapse-slice"),
      RuleEntry::of<CollapseProduct>("collapse-product"),
      RuleEntry::of<CollapseEachUser>("collapse-each-user", Stage::Joint)};
  return rules;
}
