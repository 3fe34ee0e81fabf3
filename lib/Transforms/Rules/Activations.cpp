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

/// Whether `gate` is `1 + tanh(√(2/π) (x + 0.044715 x³))`.
static bool isTanhGateOf(Value gate, Value input) {
  Value sum = matchWithNumber<AddOp>(gate, 1);
  auto tanh = sum && sum.hasOneUse() ? sum.getDefiningOp<TanhOp>() : nullptr;
  Value inner = tanh ? matchWithNumber<MulOp>(tanh.getInput(),
                                              std::sqrt(2 / std::numbers::pi))
                     : nullptr;
  auto add =
      inner && inner.hasOneUse() ? inner.getDefiningOp<AddOp>() : nullptr;
  return add && add.getInput() == input &&
         matchWithNumber<PowOp>(
             matchWithNumber<MulOp>(add.getOther(), 0.044715), 3) == input;
}

namespace {

/// x * sigmoid(x) -> silu(x); x * tanh(softplus(x)) -> mish(x);
/// x * clamp((x + 3) / 6, 0, 1) -> hardswish(x);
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
      Value input = op->getOperand(index), gate = op->getOperand(1 - index);
      StringRef name = findActivation(input, gate);
      if (Value whole = matchWithNumber<MulOp>(input, 0.5);
          whole && isTanhGateOf(gate, whole)) {
        input = whole;
        name = GeluTanhOp::getOperationName();
      }
      if (name.empty() || !gate.hasOneUse() ||
          shapeOf(input) != shapeOf(op->getResult(0)))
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
