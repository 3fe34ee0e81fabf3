//===- RestoreNans.cpp - The NaNs of the sums that rules remove -----------===//
//
// For an infinite `x`, `2 x - x` is NaN and `(2 - 1) x` is not. So `prepare`
// adds up each regrouped weight a second time, with every term times infinity.
// Where that gives NaN, an infinite input must too.
//
//===----------------------------------------------------------------------===//

#include "fuser/Dialect/FastMath.h"
#include "fuser/Dialect/NanCheck.h"
#include "fuser/Dialect/Parameters.h"
#include "fuser/Dialect/TensorBuilder.h"
#include "fuser/Transforms/Passes.h"
#include "fuser/Transforms/ProductGuards.h"
#include "fuser/Transforms/WeightMakeup.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <cmath>

namespace fuser {
#define GEN_PASS_DEF_RESTORENANSPASS
#include "fuser/Transforms/Passes.h.inc"
} // namespace fuser

using namespace mlir;
using namespace fuser;

namespace {

/// Builds the check of one product.
class NanCheckBuilder : TensorBuilder {
public:
  NanCheckBuilder(Operation *product, const WeightMakeup &makeup, Type markType)
      : TensorBuilder(product), product(product), makeup(makeup),
        markType(markType) {}

  void check(unsigned weightIndex) {
    Value probed = probe(product->getOperand(weightIndex));
    if (getNumber(product->getOperand(1 - weightIndex)) == HUGE_VAL)
      return product->getResult(0).replaceAllUsesWith(
          round(probed, elementTypeOf(product->getResult(0))));
    Value marks = ifEqual({probed, probed, number(0), number(1)}, markType);
    OpOperand &input = product->getOpOperand(1 - weightIndex);
    if (isa<MulOp>(product))
      input.set(meetNanMarks(*this, input.get(), marks));
    else if (isa<LinearOp>(product) && weightIndex == 1 &&
             shapeOf(marks).front() == 1)
      input.set(meetNanMarks(*this, input.get(),
                             reshape(marks, shapeOf(marks).drop_front())));
    else
      countMeetings(weightIndex, marks);
  }

private:
  using OpBuilder::create;

  /// A second product counts the infinite inputs that meet a mark.
  void countMeetings(unsigned weightIndex, Value marks) {
    // A back end reaches the product first, and may then take over the check.
    setInsertionPointAfter(product);
    Value result = product->getResult(0);
    Value zero = number(0), one = number(1);
    std::array<Value, 2> factors;
    factors[weightIndex] = marks;
    factors[1 - weightIndex] =
        ifEqual({apply<AbsOp>(product->getOperand(1 - weightIndex)),
                 number(HUGE_VAL), one, zero},
                markType);
    Value checked = ifEqual({multiplyAlike(factors), zero, result, number(NAN)},
                            elementTypeOf(result));
    checked.getDefiningOp()->setAttr(kNanCheckAttr,
                                     getI64IntegerAttr(weightIndex));
    result.replaceAllUsesExcept(checked, checked.getDefiningOp());
  }

  Value multiplyAlike(ArrayRef<Value> factors) {
    if (auto conv = dyn_cast<ConvOp>(product))
      return ConvOp::create(*this, markType, factors[0], factors[1], Value(),
                            Value(), conv.getAxes(), conv.getGroups());
    return create(getLoc(), product->getName().getIdentifier(), factors,
                  typeOf(product->getResult(0)).clone(markType))
        ->getResult(0);
  }

  Value ifEqual(ArrayRef<Value> operands, Type type) {
    return elementwise(IfEqualOp::getOperationName(), operands, type);
  }

  bool hasTerms(Value value) const {
    return makeup.isRegrouped(value) || makeup.isPadded(value);
  }

  /// What `value` would be if each of its terms met an infinity.
  Value probe(Value value) {
    if (Value known = probes.lookup(value))
      return known;
    if (!hasTerms(value))
      return elementwise(MulOp::getOperationName(), {value, number(HUGE_VAL)},
                         elementTypeOf(value));

    Operation *op = value.getDefiningOp();
    if (isa<ClampOp>(op))
      return round(probe(op->getOperand(0)), elementTypeOf(value));
    SmallVector<Value> operands = op->getOperands();
    for (auto [index, operand] : llvm::enumerate(operands))
      if (isProbed(op, index))
        operand = probe(operand);
    Operation *copy = clone(*op);
    copy->setOperands(operands);
    setFastMath(copy, FastMath::none);
    return probes[value] = copy->getResult(0);
  }

  bool isProbed(Operation *op, size_t index) const {
    Value operand = op->getOperand(index);
    if (isa<ConcatOp>(op))
      return getNumber(operand) != 0;
    if (isa<AddOp, SubOp>(op))
      return true;
    if (auto mask = dyn_cast<IfEqualOp>(op))
      return index == mask.getChosenMutable().getOperandNumber();
    // One infinite factor is enough.
    if (isa<MulOp, ContractionOpInterface>(op) &&
        llvm::any_of(op->getOperands(), [&](Value v) { return hasTerms(v); }))
      return hasTerms(operand);
    return index == 0;
  }

  Operation *product;
  const WeightMakeup &makeup;
  Type markType;
  DenseMap<Value, Value> probes;
};

struct RestoreNansPass : fuser::impl::RestoreNansPassBase<RestoreNansPass> {
  using Base::Base;

  void runOnOperation() override {
    ParameterAnalysis parameters(getOperation());
    WeightMakeup makeup(getOperation());
    SmallVector<std::pair<Operation *, unsigned>> weights;
    getOperation().walk([&](Operation *op) {
      op->removeAttr(kRegroupedAttr);
      // In `prepare`, only a rule's own test of signs needs the terms.
      if (!isa<LinearOp, MatmulOp, ConvOp, MulOp>(op) ||
          (parameters.isParameter(op->getResult(0)) &&
           getNumber(op->getOperand(1)) != HUGE_VAL))
        return;
      for (unsigned index : {0, 1})
        if (Value weight = op->getOperand(index);
            makeup.isRegrouped(weight) && parameters.isParameter(weight))
          weights.emplace_back(op, index);
    });

    Builder types(&getContext());
    Type markType = hasBf16 ? types.getBF16Type() : types.getF32Type();
    for (auto [product, index] : weights)
      NanCheckBuilder(product, makeup, markType).check(index);
  }
};

} // namespace

Value fuser::meetNanMarks(TensorBuilder &builder, Value input, Value marks) {
  // A nudge this small changes no number, and only one of 0 makes a NaN.
  Value zero = builder.number(0);
  Value nudges = builder.elementwise(
      IfEqualOp::getOperationName(),
      {marks, zero, builder.number(0x1p-100), zero}, elementTypeOf(marks));
  Type type = elementTypeOf(input);
  Value met =
      builder.elementwise(FmaOp::getOperationName(), {input, nudges, input},
                          type.isF64() ? type : builder.getF32Type());
  met.getDefiningOp()->setAttr(kMeetsMarksAttr, builder.getUnitAttr());
  return met;
}

/// The check that alone uses `product`, or null.
static IfEqualOp findCheck(Operation *product) {
  return product->hasOneUse() ? asNanCheck(*product->user_begin()) : nullptr;
}

bool fuser::countsForNanCheck(Operation *product) {
  IfEqualOp check = findCheck(product);
  return check && check.getInput() == product->getResult(0);
}

Value fuser::takeNanMarks(Operation *product) {
  IfEqualOp check = findCheck(product);
  if (!check || countsForNanCheck(product) || getMarksIndex(check) != 1)
    return nullptr;
  Operation *count = check.getInput().getDefiningOp();
  Value marks = count->getOperand(1);
  check.replaceAllUsesWith(product->getResult(0));
  check.erase();
  // The flags of the input, and its sizes, go with the count.
  for (Operation *dead = count; dead && dead->use_empty();) {
    Operation *source = dead->getOperand(0).getDefiningOp();
    std::exchange(dead, source)->erase();
  }
  return marks;
}
