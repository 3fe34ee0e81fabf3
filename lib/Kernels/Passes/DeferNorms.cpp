//===- DeferNorms.cpp - A norm's factor, left to the next product ---------===//
//
// An RMS norm gives each row one positive factor, which passes through a
// product without changing a sign. A layer norm's mean would have to be taken
// off the sums, which makes NaN of an infinite weight. f16 lacks the range for
// rows that are not yet normalized.
//
//===----------------------------------------------------------------------===//

#include "DeferNorms.h"
#include "TrialEpilogue.h"
#include "fuser/Dialect/DeadCode.h"
#include "fuser/Dialect/Parameters.h"
#include "fuser/Dialect/TensorBuilder.h"
#include "fuser/Kernels/Passes.h"

namespace fuser {
#define GEN_PASS_DEF_DEFERNORMSPASS
#include "fuser/Kernels/Passes.h.inc"
} // namespace fuser

using namespace mlir;
using namespace fuser;

constexpr StringLiteral kDeferredAttr = "deferred";
/// With this many terms, a product hides a longer epilogue.
constexpr int64_t kMinInner = 1024;
/// For each multiprocessor. A norm of fewer takes little more than its launch,
/// as would the kernel that finishes its sums.
constexpr int64_t kMinElements = 16384;
/// A residual, a bias, a scale and a cast may follow the first product.
constexpr int kMaxSteps = 4;

MulOp fuser::findDeferredNorm(Value input) {
  auto mul = input.getDefiningOp<MulOp>();
  return mul && mul->hasAttr(kDeferredAttr) ? mul : nullptr;
}

static bool isPerRow(Value value) {
  return !shapeOf(value).empty() && shapeOf(value).back() == 1;
}

/// Whether `factor` is `rsqrt(mean(square(rows)) + eps)`. It is then infinite
/// only for a row of zeros, which gives NaN either way.
static bool isRmsFactor(Value factor, Value rows) {
  auto root = factor.getDefiningOp<RsqrtOp>();
  auto sum = root ? root.getInput().getDefiningOp<AddOp>() : nullptr;
  auto mean = sum && getNumber(sum.getOther()) >= 0
                  ? sum.getInput().getDefiningOp<ReduceOp>()
                  : nullptr;
  if (!mean || mean.getKind() != ReductionKind::Mean || !reducesLastDim(mean))
    return false;
  Operation *square = mean.getInput().getDefiningOp();
  auto isRows = [&](Value value) {
    auto widening = value.getDefiningOp<CastOp>();
    return value == rows || (widening && widening.getInput() == rows);
  };
  return isSquare(square) && isRows(square->getOperand(0));
}

namespace {

/// `rows * factor * gains...`
struct RmsNorm {
  Value rows, factor;
  SmallVector<Value, 1> gains;
};

class Deferral {
public:
  Deferral(func::FuncOp function, ExtentAnalysis &extents, int multiprocessors)
      : parameters(function), extents(extents),
        minElements(kMinElements * multiprocessors) {}

  LogicalResult run(LinearOp linear);

private:
  bool isLong(LinearOp linear) const;
  bool endsLongProduct(Value value, int steps = kMaxSteps) const;
  std::optional<RmsNorm> findNorm(Value input) const;

  ParameterAnalysis parameters;
  ExtentAnalysis &extents;
  int64_t minElements;
};

} // namespace

bool Deferral::isLong(LinearOp linear) const {
  ArrayRef<int64_t> weight = shapeOf(linear.getWeight());
  return elementTypeOf(linear.getWeight()).isBF16() &&
         parameters.isParameter(linear.getWeight()) &&
         !parameters.isParameter(linear.getInput()) &&
         !getComputeType(linear).isF64() &&
         std::min(weight.front(), weight.back()) >= kMinInner;
}

/// Whether the epilogue of such a product would make `value`.
bool Deferral::endsLongProduct(Value value, int steps) const {
  Operation *op = skipReshapes(value).getDefiningOp();
  if (auto linear = dyn_cast_if_present<LinearOp>(op))
    return isLong(linear);
  return steps > 0 && isa_and_present<ElementwiseOpInterface>(op) &&
         llvm::none_of(op->getOperands(), isPerRow) &&
         llvm::any_of(op->getOperands(), [&](Value operand) {
           return extents.getElementCount(operand) ==
                      extents.getElementCount(value) &&
                  endsLongProduct(operand, steps - 1);
         });
}

std::optional<RmsNorm> Deferral::findNorm(Value input) const {
  RmsNorm norm;
  int64_t width = shapeOf(input).back();
  for (Value value = input;
       value.hasOneUse() && value.getDefiningOp() &&
       shapeOf(value).take_back() == ArrayRef(width) &&
       (elementTypeOf(value).isBF16() || elementTypeOf(value).isF32());) {
    Operation *op = value.getDefiningOp();
    if (isReshaping(op) || isa<CastOp>(op)) {
      value = op->getOperand(0);
      continue;
    }
    if (!isa<MulOp>(op) || getComputeType(op).isF64())
      break;
    Value rows = op->getOperand(0), other = op->getOperand(1);
    if (isPerRow(rows) || parameters.isParameter(rows))
      std::swap(rows, other);
    if (extents.getShape(rows) != extents.getShape(value))
      break;
    if (isRmsFactor(other, rows)) {
      norm.rows = rows;
      norm.factor = other;
      return norm;
    }
    if (!parameters.isParameter(other) || shapeOf(other).size() > 1)
      break;
    norm.gains.push_back(other);
    value = rows;
  }
  return std::nullopt;
}

LogicalResult Deferral::run(LinearOp linear) {
  Value input = linear.getInput();
  if (!isLong(linear) ||
      extents.estimate(extents.getElementCount(input)) < minElements)
    return success();
  std::optional<RmsNorm> norm = findNorm(input);
  if (!norm || !endsLongProduct(norm->rows))
    return success();

  NewOps built(linear);
  TensorBuilder builder(linear);
  Extents from = extents.getShape(norm->rows), to = extents.getShape(input);
  Value rows = norm->rows;
  for (Value gain : llvm::reverse(norm->gains))
    rows = builder.apply<MulOp>(rows, gain);
  rows =
      extents.reshape(builder, builder.getLoc(),
                      castTo(builder, rows, builder.getBF16Type()), from, to);
  from.back() = to.back() = 1;
  Value normed =
      builder.elementwise(MulOp::getOperationName(),
                          {rows, extents.reshape(builder, builder.getLoc(),
                                                 norm->factor, from, to)},
                          elementTypeOf(input));
  normed.getDefiningOp()->setAttr(kDeferredAttr, builder.getUnitAttr());
  linear.getInputMutable().assign(normed);
  return built.addTo(extents);
}

namespace {

struct DeferNormsPass : fuser::impl::DeferNormsPassBase<DeferNormsPass> {
  using Base::Base;

  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (function.getOps<RsqrtOp>().empty())
      return;
    FailureOr<ExtentAnalysis> extents = ExtentAnalysis::create(function);
    if (failed(extents))
      return signalPassFailure();
    Deferral deferral(function, *extents, multiprocessors);
    for (LinearOp linear : function.getOps<LinearOp>())
      if (failed(deferral.run(linear)))
        return signalPassFailure();
    eraseDeadOps(function);
  }
};

} // namespace
