//===- CentreInputs.cpp - Takes out the offset that a bias cancels --------===//
//
// Where `b` is about `-c * sum(W)`, the sums of `x W + b` are far larger than
// its results. The model's roundings of those sums average out in a later sum.
// The rounding of a new weight does not, and nor does the tensor cores'
// truncation. `(x - c) W + (b + c * sum(W))` has no such sums.
//
// A centre costs digits if the input is not near it. So `prepare` takes one
// only from a bias that was evidently made to cancel it, and else takes 0.
//
//===----------------------------------------------------------------------===//

#include "fuser/Dialect/Parameters.h"
#include "fuser/Dialect/PrecisionMarks.h"
#include "fuser/Dialect/TensorBuilder.h"
#include "fuser/Dialect/Views.h"
#include "fuser/Transforms/Passes.h"
#include "fuser/Transforms/ProductGuards.h"
#include "fuser/Transforms/WeightMakeup.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <cmath>

namespace fuser {
#define GEN_PASS_DEF_CENTREINPUTSPASS
#include "fuser/Transforms/Passes.h.inc"
} // namespace fuser

using namespace mlir;
using namespace fuser;

static constexpr StringLiteral kCentringAttr = "centres";
/// How often a bias may fit a centre by luck.
static constexpr double kChance = 0x1p-10;
/// A row's sum tells of a centre if its square is this share of the row's.
static constexpr double kTellingSum = 1.0 / 16;

namespace {

class Centring : TensorBuilder {
public:
  explicit Centring(LinearOp linear) : TensorBuilder(linear), linear(linear) {
    computeType = getF64Type();
  }

  void run() {
    Value bias = linear.getBias(), sums = sumRows(linear.getWeight());
    Value centre = round(findCentre(sums), getF32Type());
    // A weight may be infinite.
    Value shifted = apply<IfEqualOp>(centre, number(0), bias,
                                     apply<FmaOp>(centre, sums, bias));
    Value centred = elementwise(SubOp::getOperationName(),
                                {linear.getInput(), centre}, getF32Type());
    centred.getDefiningOp()->setAttr(kCentringAttr, getUnitAttr());
    linear.getInputMutable().assign(centred);
    linear.getBiasMutable().assign(round(shifted, getF32Type()));
  }

private:
  Value sumRows(Value matrix) {
    return reshape(reduce(ReductionKind::Sum, matrix, 1),
                   shapeOf(matrix).drop_back());
  }

  Value mean(Value vector) {
    return reshape(reduce(ReductionKind::Mean, vector, 0), {});
  }

  /// Fits the bias to the rows' `sums` by least squares, with all rows at one
  /// size. Any NaN gives 0.
  Value findCentre(Value sums) {
    Value zero = number(0);
    Value squares = sumRows(apply<SquareOp>(linear.getWeight()));
    Value units = apply<IfLessOp>(zero, squares, apply<RsqrtOp>(squares), zero);
    Value bias = apply<MulOp>(linear.getBias(), units);
    sums = apply<MulOp>(sums, units);

    // The margin keeps two perfect fits from being told apart by rounding.
    Value whole =
        apply<MulOp>(mean(apply<SquareOp>(bias)), number(1 + 0x1p-40));
    struct Fit {
      Value factor, misfit;
    };
    auto fitTo = [&](Value vector) -> Fit {
      Value shared = mean(apply<MulOp>(bias, vector));
      Value factor = apply<DivOp>(shared, mean(apply<SquareOp>(vector)));
      return {factor, apply<SubOp>(whole, apply<MulOp>(factor, shared))};
    };
    Fit offset = fitTo(sums), constant = fitTo(units);

    // The sums must explain the bias better than a constant does, and better
    // than luck, which does more with fewer rows.
    auto rows = static_cast<double>(shapeOf(bias).front());
    Value allowed = apply<MinimumOp>(
        apply<MulOp>(constant.misfit, number(0.5)),
        apply<MulOp>(whole, number(std::pow(kChance, 2 / (rows - 1)))));
    Value centre = apply<IfLessOp>(offset.misfit, allowed,
                                   apply<NegOp>(offset.factor), zero);
    // Most rows must have a say, and `x - c` must not overflow.
    Value say =
        mean(apply<MinimumOp>(apply<SquareOp>(sums), number(kTellingSum)));
    centre = apply<IfLessOp>(number(kTellingSum / 2), say, centre, zero);
    return apply<IfLessOp>(apply<AbsOp>(centre), number(0x1p100), centre, zero);
  }

  LinearOp linear;
};

} // namespace

/// The values that lead to a sum of many elements.
static DenseSet<Value> findSummedValues(Operation *root) {
  SmallVector<Operation *> ops;
  root->walk([&](Operation *op) { ops.push_back(op); });
  auto adds = [](ReductionKind kind) {
    return kind != ReductionKind::Max && kind != ReductionKind::Min;
  };
  DenseSet<Value> summed;
  for (Operation *op : llvm::reverse(ops)) {
    auto reduce = dyn_cast<ReduceOp>(op);
    auto pool = dyn_cast<PoolOp>(op);
    if (isa<ContractionOpInterface, ConvOp>(op) ||
        (reduce && adds(reduce.getKind())) || (pool && adds(pool.getKind())) ||
        llvm::any_of(op->getResults(),
                     [&](Value result) { return summed.contains(result); }))
      summed.insert_range(op->getOperands());
  }
  return summed;
}

/// Whether all that `linear` takes and gives has the digits of f32.
static bool isInF32(LinearOp linear) {
  auto isF32 = [](Value value) { return elementTypeOf(value).isF32(); };
  auto cast = skipViews(linear.getInput()).getDefiningOp<CastOp>();
  return llvm::all_of(linear->getOperands(), isF32) && isF32(linear) &&
         !(cast && typeOf(cast.getInput()).getElementTypeBitWidth() == 16);
}

namespace {

struct CentreInputsPass : fuser::impl::CentreInputsPassBase<CentreInputsPass> {
  using Base::Base;

  void runOnOperation() override {
    ParameterAnalysis parameters(getOperation());
    WeightMakeup makeup(getOperation());
    DenseSet<Value> summed = findSummedValues(getOperation());
    SmallVector<LinearOp> products;
    getOperation().walk([&](LinearOp linear) {
      Value weight = linear.getWeight();
      // Narrow products run as plain sums, and collapse in f64.
      if (!linear.getBias() || !parameters.isParameter(linear.getBias()) ||
          !parameters.isParameter(weight) || parameters.isParameter(linear) ||
          !typeOf(weight).hasStaticShape() || shapeOf(weight).back() == 0 ||
          shapeOf(weight).front() <= ProductRates().fewColumns ||
          !isInF32(linear) || allowsTf32(linear))
        return;
      bool isScaled =
          isa_and_present<MulOp, DivOp>(skipViews(weight).getDefiningOp());
      if (makeup.isRegrouped(weight) ||
          ((splitsOperands || isScaled) && summed.contains(linear)))
        products.push_back(linear);
    });
    for (LinearOp linear : products)
      Centring(linear).run();
  }
};

} // namespace

SubOp fuser::findCentring(Value input) {
  auto sub = input.getDefiningOp<SubOp>();
  return sub && sub->hasAttr(kCentringAttr) ? sub : nullptr;
}
