//===- Activations.cpp - Rules that name a spelled activation -------------===//

#include "Ranges.h"
#include "Rule.h"

#include <cmath>
#include <numbers>

using namespace mlir;
using namespace fuser;
using namespace fuser::rules;

/// Returns x if `value` is `Op(x, number)`, and nothing else needs it.
template <typename Op>
static Value matchWithNumber(Value value, double number) {
  auto op = value ? value.getDefiningOp<Op>() : nullptr;
  if (!op || !op->hasOneUse())
    return nullptr;
  Value other = op->getOperand(1);
  if (getNumber(other) == number)
    return op.getInput();
  bool commutes = isa<AddOp, MulOp>(op.getOperation());
  return commutes && getNumber(op.getInput()) == number ? other : Value();
}

static Value matchSixth(Value value) {
  Value whole = matchWithNumber<DivOp>(value, 6);
  return whole ? whole : matchWithNumber<MulOp>(value, 1.0 / 6);
}

/// Returns x if `value` is `clamp(x, 0, high)`, and nothing else needs it.
static Value matchClamp(Value value, double high) {
  Operation *op = value && value.hasOneUse() ? value.getDefiningOp() : nullptr;
  std::optional<ValueBounds> bounds = op ? getClampBounds(op) : std::nullopt;
  return bounds && bounds->low == 0 && bounds->high == high ? op->getOperand(0)
                                                            : Value();
}

static bool isHardsigmoidOf(Value gate, Value input) {
  if (auto named = gate.getDefiningOp<HardsigmoidOp>())
    return named.getInput() == input;
  return matchWithNumber<AddOp>(matchSixth(matchClamp(gate, 1)), 3) == input ||
         matchWithNumber<AddOp>(matchClamp(matchSixth(gate), 6), 3) == input;
}

static bool isTanhOfSoftplusOf(Value gate, Value input) {
  auto tanh = gate.getDefiningOp<TanhOp>();
  auto softplus = tanh ? tanh.getInput().getDefiningOp<SoftplusOp>() : nullptr;
  // Past 20, tanh is 1 with or without the threshold.
  return softplus && softplus->hasOneUse() && softplus.getInput() == input &&
         getNumber(softplus.getBeta()) == 1 &&
         getNumber(softplus.getThreshold()) >= 20;
}

/// The name of the activation that `input * gate` is, or an empty one.
static StringRef findActivation(Value input, Value gate) {
  if (auto sigmoid = gate.getDefiningOp<SigmoidOp>();
      sigmoid && sigmoid.getInput() == input)
    return SiluOp::getOperationName();
  if (isTanhOfSoftplusOf(gate, input))
    return MishOp::getOperationName();
  if (isHardsigmoidOf(gate, input))
    return HardswishOp::getOperationName();
  return {};
}

/// Whether `value` is `tanh(√(2/π) (x + 0.044715 x³))`.
static bool isCubicTanhOf(Value value, Value input) {
  auto tanh = value.getDefiningOp<TanhOp>();
  Value inner = tanh ? matchWithNumber<MulOp>(tanh.getInput(),
                                              std::sqrt(2 / std::numbers::pi))
                     : nullptr;
  auto add =
      inner && inner.hasOneUse() ? inner.getDefiningOp<AddOp>() : nullptr;
  return add && add.getInput() == input &&
         matchWithNumber<PowOp>(
             matchWithNumber<MulOp>(add.getOther(), 0.044715), 3) == input;
}

/// Whether `value` is `erf(x / √2)`.
static bool isScaledErfOf(Value value, Value input) {
  auto erf = value.getDefiningOp<ErfOp>();
  using std::numbers::sqrt2;
  return erf && (matchWithNumber<DivOp>(erf.getInput(), sqrt2) == input ||
                 matchWithNumber<MulOp>(erf.getInput(), sqrt2 / 2) == input);
}

/// The name of the GELU that is half of `input * gate`, or an empty one.
static StringRef findGelu(Value input, Value gate) {
  Value odd = input ? matchWithNumber<AddOp>(gate, 1) : nullptr;
  if (!odd || !odd.hasOneUse())
    return {};
  if (isScaledErfOf(odd, input))
    return GeluOp::getOperationName();
  return isCubicTanhOf(odd, input) ? GeluTanhOp::getOperationName() : "";
}

/// The input and the name of the activation that `lhs * rhs` is, if it is one.
static std::pair<Value, StringRef> matchActivation(Value lhs, Value rhs) {
  if (StringRef name = findActivation(lhs, rhs);
      !name.empty() && rhs.hasOneUse())
    return {lhs, name};

  // A GELU may have its factor of 0.5 in any place.
  SmallVector<std::pair<Value, Value>> factors{
      {matchWithNumber<MulOp>(lhs, 0.5), rhs},
      {lhs, matchWithNumber<MulOp>(rhs, 0.5)}};
  if (auto product = lhs.getDefiningOp<MulOp>();
      product && lhs.hasOneUse() && getNumber(rhs) == 0.5)
    factors = {{product.getInput(), product.getOther()},
               {product.getOther(), product.getInput()}};
  for (auto [input, gate] : factors)
    if (StringRef name = findGelu(input, gate); !name.empty())
      return {input, name};
  return {};
}

namespace {

/// x * sigmoid(x) -> silu(x); x * tanh(softplus(x)) -> mish(x);
/// x * clamp((x + 3) / 6, 0, 1) -> hardswish(x);
/// 0.5 x * (1 + erf(x / √2)) -> gelu(x);
/// 0.5 x * (1 + tanh(√(2/π) (x + 0.044715 x³))) -> gelu_tanh(x)
/// When:     nothing else needs the gate.
/// Why:      the op's formula is shorter, and x has one user less.
/// Numerics: the last bits differ.
struct RecognizeActivation : Rule {
  using Rule::Rule;

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    if (!isa<MulOp>(op) || facts.isInPrepare(op))
      return rewriter.notifyMatchFailure(op, "not a product");
    for (unsigned index : {0, 1}) {
      auto [input, name] =
          matchActivation(op->getOperand(index), op->getOperand(1 - index));
      if (!input || shapeOf(input) != shapeOf(op->getResult(0)))
        continue;
      Draft draft(*this, op, rewriter);
      draft.replace(op, draft.elementwise(name, input));
      return draft.commit("these ops are " + name.split('.').second);
    }
    return rewriter.notifyMatchFailure(op, "not a value times its own gate");
  }
};

} // namespace

ArrayRef<RuleEntry> rules::getActivationRules() {
  static constexpr RuleEntry rules[] = {
      RuleEntry::of<RecognizeActivation>("recognize-activation")};
  return rules;
}
