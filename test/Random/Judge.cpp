//===- Judge.cpp - Tells rounding from faults -----------------------------===//
//
// A result that misses the contract gets a second hearing. The model as written
// runs many times with random errors of the size of rounding in each op. The
// result is a fault only if it is much further from the exact one than those
// runs are.
//
//===----------------------------------------------------------------------===//

#include "Judge.h"
#include "fuser/Dialect/Extents.h"
#include "fuser/Dialect/Ops.h"
#include "fuser/Dialect/Parameters.h"
#include "fuser/Dialect/Shapes.h"
#include "fuser/Dialect/Types.h"
#include "fuser/Interpreter/Interpreter.h"
#include "fuser/Support/Accuracy.h"
#include "llvm/Support/FormatVariadic.h"

#include <cfloat>
#include <cmath>

using namespace mlir;
using namespace fuser;
using namespace fuser::test;

/// On their own, `regroup` and `arange` do not know the values of the open
/// sizes.
static Tensor evaluateOp(const Case &model, Operation &op,
                         ArrayRef<Tensor> operands, Rounding rounding) {
  if (!isa<RegroupOp, ArangeOp>(op))
    return evaluate(&op, operands, rounding)->front();
  auto extents = ExtentAnalysis::guess(op.getParentOfType<func::FuncOp>());
  SmallVector<int64_t> shape = getShapeAt(extents.getShape(op.getResult(0)),
                                          *model.getAllValues(extents));
  if (isa<RegroupOp>(op))
    return operands.front().reshape(shape);
  return llvm::cantFail(Tensor::fromValues(
      DType::I64, shape, llvm::to_vector_of<double>(llvm::seq(shape.front()))));
}

/// Whether `value` is about the lowest f32 or bf16. A mask adds that to absorb
/// a score, so it is neither rounded nor near an overflow by accident.
static bool isLowest(double value) {
  return value <= -0x1.fep127 && value >= -FLT_MAX;
}

static bool isProduct(Operation &op) {
  return isa<LinearOp, MatmulOp, ConvOp>(op);
}

/// Whether `op` adds up elements of its operand, with no other factors than
/// numbers.
static bool isWindowSum(Operation &op) {
  if (auto pool = dyn_cast<PoolOp>(op))
    return pool.getKind() <= ReductionKind::Mean;
  auto resample = dyn_cast<ResampleOp>(op);
  return resample && resample.getMode() >= Resampling::Linear;
}

static constexpr int kNoisyRuns = 32;
/// How much further a result may be than the furthest noisy run.
static constexpr double kMargin = 2;

/// The spacing of a type's values above 1, and near 0.
static double getEpsilon(DType type) {
  return type == DType::F16 ? 0x1p-10 : type == DType::BF16 ? 0x1p-7 : 0x1p-23;
}
static double getSmallest(DType type) {
  return getEpsilon(type) * (type == DType::F16 ? 0x1p-14 : 0x1p-126);
}

static bool anyOf(const Tensor &tensor, function_ref<bool(double)> holds) {
  for (int64_t index = 0; index < tensor.getElementCount(); ++index)
    if (holds(tensor.get(index)))
      return true;
  return false;
}

static Tensor map(const Tensor &tensor,
                  function_ref<double(double, int64_t)> function) {
  Tensor result =
      llvm::cantFail(Tensor::allocate(DType::F64, tensor.getShape()));
  for (int64_t index = 0; index < tensor.getElementCount(); ++index)
    result.set(index, function(tensor.get(index), index));
  return result;
}

/// The model in f64, with the errors that any careful f32 or 16-bit evaluation
/// may make.
class Judge::NoisyRun {
public:
  NoisyRun(const Judge &judge, int run, bool isFromKernels, bool forgetsNaNs)
      : model(judge.model), parameters(judge.function), run(run), random(run),
        isFromKernels(isFromKernels), forgetsNaNs(forgetsNaNs) {
    func::FuncOp function = judge.function;
    for (auto [argument, tensor] :
         llvm::zip(function.getArguments(), judge.arguments))
      values[argument] = tensor;
    for (Operation &op : function.front().without_terminator())
      values.insert({op.getResult(0), evaluateNoisily(op)});
    for (Value result : function.front().getTerminator()->getOperands())
      results.push_back(values[result]);
  }

  SmallVector<Tensor> results;
  bool isOutOfRange = false;
  /// Whether an infinity may meet a sum whose terms `prepare` cannot see.
  bool hasUnseenTerms = false;

private:
  Tensor perturb(const Tensor &tensor, double epsilon) {
    return map(tensor, [&](double value, int64_t) {
      return isLowest(value) ? value
                             : value * (1 + epsilon * random.getSigned());
    });
  }

  /// Sums may be taken in any order, which is like an error in each term.
  /// Tensor cores also round the operands of an f32 product.
  double getOperandError(Operation &op) const {
    if (!isProduct(op))
      return isa<ReductionOpInterface>(op) || isWindowSum(op)
                 ? getEpsilon(DType::F32)
                 : 0;
    if (!isFromKernels || model.target.precision == Precision::Ieee ||
        !elementTypeOf(op.getOperand(1)).isF32())
      return 0;
    return getEpsilon(model.target.precision == Precision::Tf32 ? DType::F16
                                                                : DType::F32);
  }

  /// Adds the roundings of a product's terms in f32. They differ from result to
  /// result, so unlike an operand's they average out.
  Tensor roundTerms(Operation &product, ArrayRef<Tensor> operands,
                    const Tensor &result) {
    auto squares = llvm::map_to_vector(operands, [](const Tensor &operand) {
      return map(operand, [](double value, int64_t) { return value * value; });
    });
    Tensor sizes = evaluate(&product, squares, Rounding::None)->front();
    return map(result, [&](double value, int64_t index) {
      double size = std::sqrt(sizes.get(index));
      return std::isfinite(size) ? value + 2 * getEpsilon(DType::F32) * size *
                                               random.getSigned()
                                 : value;
    });
  }

  /// A norm rounds its mean, which moves a whole line alike. So unlike the
  /// errors of its operand, that shows in the mean of the result.
  Tensor roundMeans(NormalizeOp norm, const Tensor &input,
                    const Tensor &result) {
    ArrayRef<int64_t> shape = input.getShape();
    auto findLine = [&](int64_t index) {
      for (int64_t dim : norm.getDims()) {
        int64_t stride = llvm::product_of(shape.drop_front(dim + 1));
        index -= index / stride % shape[dim] * stride;
      }
      return index;
    };
    struct Line {
      double count = 0, mean = 0, squares = 0, luck = 0;
    };
    DenseMap<int64_t, Line> lines;
    for (int64_t index : llvm::seq(input.getElementCount())) {
      Line &line = lines[findLine(index)];
      double step = input.get(index) - line.mean;
      line.mean += step / ++line.count;
      line.squares += step * (input.get(index) - line.mean);
      line.luck = random.getSigned();
    }
    return map(result, [&](double value, int64_t index) {
      const Line &line = lines.at(findLine(index));
      double shift = getEpsilon(DType::F32) / 2 * line.luck * line.mean /
                     std::sqrt(line.squares / line.count +
                               norm.getEps().convertToDouble());
      return std::isfinite(shift) ? value + shift : value;
    });
  }

  /// The error that an op's usual formula makes however small its result is.
  double getAbsoluteError(Operation &op, ArrayRef<Tensor> operands,
                          int64_t index) const {
    auto reduction = dyn_cast<ReduceOp>(op);
    double scale = 0;
    if (isa<GeluOp, GeluTanhOp>(op))
      scale = std::min(std::fabs(operands[0].get(index)), 6.0);
    if (isa<LogSoftmaxOp>(op) ||
        (reduction && reduction.getKind() == ReductionKind::LogSumExp))
      scale = 1;
    return scale * getEpsilon(DType::F32) +
           getSmallest(getDType(op.getResult(0).getType()));
  }

  /// Whether `op` is a product, or a linear map after one.
  bool mayCollapse(Operation &op) {
    auto reduction = dyn_cast<ReduceOp>(op);
    bool isLinear =
        isa<AddOp, SubOp, MulOp, DivOp, NegOp, CastOp, ConcatOp>(op) ||
        isa<ViewOpInterface>(op) || isWindowSum(op) ||
        (reduction && reduction.getKind() <= ReductionKind::Mean);
    bool followsProduct = llvm::any_of(op.getOperands(), [&](Value operand) {
      return products.contains(operand);
    });
    if (!isProduct(op) && !(isLinear && followsProduct))
      return false;
    products.insert(op.getResult(0));
    return true;
  }

  /// Whether `op` multiplies two inputs, or has a fixed operand that is
  /// infinite or divides by 0.
  bool hidesTerms(Operation &op) {
    auto isFixed = [&](Value value) { return parameters.isParameter(value); };
    if ((isa<MulOp>(op) || isProduct(op)) &&
        llvm::none_of(op.getOperands().take_front(2), isFixed))
      return true;
    return llvm::any_of(op.getOpOperands(), [&](OpOperand &operand) {
      bool divides = isa<DivOp>(op) && operand.getOperandNumber() == 1;
      return isFixed(operand.get()) &&
             anyOf(values[operand.get()], [&](double value) {
               return std::isinf(value) || (divides && value == 0);
             });
    });
  }

  /// Puts a number for each NaN that comes of an infinity or a divisor of 0.
  /// Results that are NaN for that reason alone are then not judged.
  Tensor forgetNewNaNs(Operation &op, ArrayRef<Tensor> operands,
                       const Tensor &result) {
    auto tame = llvm::map_to_vector(operands, [](const Tensor &operand) {
      return map(operand, [](double value, int64_t) {
        return std::isnan(value) ? value : 1;
      });
    });
    Tensor other = evaluateOp(model, op, tame, Rounding::None);
    return map(result, [&](double value, int64_t index) {
      return std::isnan(value) && !std::isnan(other.get(index))
                 ? std::ldexp(random.getSigned(), run)
                 : value;
    });
  }

  void checkRange(const Tensor &tensor, double limit) {
    isOutOfRange |= anyOf(tensor, [&](double value) {
      return std::isfinite(value) && std::fabs(value) > limit &&
             !isLowest(value);
    });
  }

  Tensor evaluateNoisily(Operation &op) {
    SmallVector<Tensor> operands;
    for (Value operand : op.getOperands())
      operands.push_back(getOperandError(op) > 0
                             ? perturb(values[operand], getOperandError(op))
                             : values[operand]);
    Tensor result = evaluateOp(model, op, operands, Rounding::None);
    if (!holdsFloats(op.getResult(0)))
      return result;
    if (isa<ConstantOp>(op))
      return map(result, [](double value, int64_t) {
        return roundTo(DType::F32, value);
      });

    checkRange(result, 1e36);
    if (isa<NormalizeOp, VarOp>(op))
      checkRange(operands[0], 1e18);
    if (mayCollapse(op)) {
      hasUnseenTerms |= hidesTerms(op);
      if (forgetsNaNs)
        result = forgetNewNaNs(op, operands, result);
    }
    if (isProduct(op))
      result = roundTerms(op, operands, result);
    if (auto norm = dyn_cast<NormalizeOp>(op))
      result = roundMeans(norm, operands[0], result);
    if (isa<ViewOpInterface>(op) || isa<ConcatOp>(op))
      return result;

    // A kernel may keep more digits than the result's type, or not.
    DType type = getDType(op.getResult(0).getType());
    if (isChoice(&op))
      return run % 2 ? llvm::cantFail(result.convert(type)) : result;
    double epsilon =
        getEpsilon(type) *
        (isa<AddOp, SubOp, MulOp>(op) || type != DType::F32 ? 1 : 2);
    return map(perturb(result, epsilon), [&](double value, int64_t index) {
      if (value != 0 && std::isfinite(value))
        value += getAbsoluteError(op, operands, index) * random.getSigned();
      // The log of a sum that rounds to 1.
      if (isa<LogSoftmaxOp>(op) && run % 2 && std::fabs(value) < epsilon)
        return 0.0;
      return run % 2 ? roundTo(type, value) : value;
    });
  }

  const Case &model;
  ParameterAnalysis parameters;
  int run;
  Random random;
  bool isFromKernels, forgetsNaNs;
  DenseMap<Value, Tensor> values;
  /// The results of products, and of the linear maps after them.
  DenseSet<Value> products;
};

Judge::Judge(const Case &model, func::FuncOp function,
             ArrayRef<Tensor> arguments)
    : model(model), function(function), arguments(arguments),
      exact(*interpret(function, arguments, {Rounding::None})) {}

bool Judge::isTelling() const {
  return llvm::any_of(exact, [](const Tensor &tensor) {
    return anyOf(tensor, [](double value) {
      return std::isfinite(value) && value != 0;
    });
  });
}

/// To 11 significant bits, with ties away from zero.
static double roundToTf32(double value, int64_t) {
  int exponent = 0;
  double fraction = std::frexp(value, &exponent);
  return std::ldexp(std::round(fraction * 0x1p11), exponent - 11);
}

SmallVector<Tensor> Judge::runAsWritten(Precision precision) {
  DenseMap<Value, Tensor> values;
  for (auto [argument, tensor] : llvm::zip(function.getArguments(), arguments))
    values[argument] = tensor;
  auto getOperands = [&](Operation &op) {
    return llvm::map_to_vector(op.getOperands(),
                               [&](Value value) { return values.at(value); });
  };
  for (Operation &op : function.front().without_terminator()) {
    SmallVector<Tensor> operands = getOperands(op);
    if (precision == Precision::Tf32 && isProduct(op))
      for (Tensor &factor : MutableArrayRef(operands).take_front(2))
        factor =
            llvm::cantFail(map(factor, roundToTf32).convert(factor.getType()));
    values.insert({op.getResult(0),
                   evaluateOp(model, op, operands, Rounding::ToResultType)});
  }
  return getOperands(*function.front().getTerminator());
}

/// Whether two values are both finite in `type`, or else the same.
static bool areOfOneClass(DType type, double lhs, double rhs) {
  lhs = roundTo(type, lhs);
  rhs = roundTo(type, rhs);
  return (std::isfinite(lhs) && std::isfinite(rhs)) || lhs == rhs ||
         (std::isnan(lhs) && std::isnan(rhs));
}

/// Returns what is wrong with `result`, or nothing if it is no further from
/// `exact` than the margin allows beyond `peers`.
static std::string compare(const Tensor &result, const Tensor &exact,
                           ArrayRef<Tensor> peers) {
  DType type = result.getType();
  double error = 0, norm = 0;
  std::vector<double> spreads(peers.size());
  for (int64_t index = 0; index < exact.getElementCount(); ++index) {
    double found = result.get(index), wanted = exact.get(index);
    // Where rounding decides whether a value is finite, it says nothing.
    if (!llvm::all_of(peers, [&](const Tensor &peer) {
          return areOfOneClass(type, peer.get(index), wanted);
        }))
      continue;
    // A value that grows as the errors shrink is at a pole, which even f64
    // misses: the mean of a norm is 0, and its log infinite.
    if (std::isinf(found) && std::isfinite(wanted) &&
        llvm::all_of(peers, [&](const Tensor &peer) {
          return std::fabs(peer.get(index)) < 0.75 * std::fabs(wanted);
        }))
      continue;
    if (!areOfOneClass(type, found, wanted))
      return llvm::formatv("element {0} is {1:e} but should be {2:e}", index,
                           found, wanted);
    if (!std::isfinite(found))
      continue;
    error += std::pow(found - wanted, 2);
    norm += wanted * wanted;
    for (auto [peer, spread] : llvm::zip(peers, spreads))
      spread += std::pow(peer.get(index) - wanted, 2);
  }
  norm = std::max(std::sqrt(norm), 1e-30);
  error = std::sqrt(error) / norm;
  double spread = std::sqrt(*llvm::max_element(spreads)) / norm;
  if (error <= std::max(kMargin * spread, getAllowedError(Precision::Fp32, 0)))
    return "";
  return llvm::formatv("the error is {0:e1}, and rounding explains {1:e1}",
                       error, spread);
}

Finding Judge::judge(ArrayRef<Tensor> results, bool isFromKernels) {
  Precision precision =
      isFromKernels ? model.target.precision : Precision::Fp32;
  Finding finding;
  SmallVector<Tensor> asWritten;
  std::vector<NoisyRun> runs;
  for (auto [index, result] : llvm::enumerate(results)) {
    std::string output = "in '" + model.outputs[index] + "' ";
    if (result.getShape() != exact[index].getShape() ||
        result.getType() != getDType(function.getResultTypes()[index]))
      return {Verdict::Wrong, output + "the type or the shape is wrong"};
    double error = measureError(result, exact[index]);
    if (error <= getAllowedError(precision, 0))
      continue;
    if (asWritten.empty())
      asWritten = runAsWritten(precision);
    if (error <= getAllowedError(precision,
                                 measureError(asWritten[index], exact[index])))
      continue;

    // More runs only allow more, so most results need few.
    std::string problem;
    SmallVector<Tensor> peers = {asWritten[index]};
    for (int run = 0; run < kNoisyRuns; ++run) {
      if (run == std::ssize(runs))
        runs.emplace_back(*this, run, isFromKernels,
                          regroupsSums && run > 0 &&
                              runs.front().hasUnseenTerms);
      peers.push_back(runs[run].results[index]);
      if (!llvm::isPowerOf2_32(run + 1))
        continue;
      problem = compare(result, exact[index], peers);
      if (problem.empty())
        break;
    }
    Verdict verdict = problem.empty()             ? Verdict::WithinConditioning
                      : runs.front().isOutOfRange ? Verdict::OutOfRange
                                                  : Verdict::Wrong;
    if (verdict > finding.verdict)
      finding = {verdict, output + problem};
  }
  return finding;
}
