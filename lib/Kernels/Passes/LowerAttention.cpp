//===- LowerAttention.cpp - The operands of attention's kernel ------------===//

#include "OperandPacker.h"
#include "Projection.h"
#include "Templates/Attention/AttentionSchedule.h"
#include "TrialEpilogue.h"
#include "fuser/Dialect/DeadCode.h"
#include "fuser/Kernels/Passes.h"
#include "mlir/IR/IRMapping.h"

#include <cmath>

namespace fuser {
#define GEN_PASS_DEF_LOWERATTENTIONPASS
#include "fuser/Kernels/Passes.h.inc"
} // namespace fuser

using namespace mlir;
using namespace fuser;

/// For each multiprocessor. Fewer are measured sooner than they are bounded.
constexpr int64_t kMinBoundedElements = 8192;

/// Whether `term` numbers the elements along the dimension `fromEnd` before its
/// last.
static bool countsAlong(Value term, size_t fromEnd) {
  ArrayRef<int64_t> shape = shapeOf(term);
  return skipReshapes(term).getDefiningOp<ArangeOp>() &&
         dropOnes(shape).size() == 1 && shape.drop_back(fromEnd).back() != 1;
}

/// If the last step of the score function adds a causal mask, and no other
/// needs a term, lets the flag do that. Then no tile needs a survey.
static void liftCausalMask(AttentionOp op) {
  Block &function = op.getFunction().front();
  auto sum = function.getTerminator()->getOperand(0).getDefiningOp<AddOp>();
  auto mask = sum ? sum.getOther().getDefiningOp<IfAtMostOp>() : nullptr;
  auto isIndex = [&](Value value, size_t fromEnd) {
    auto argument = dyn_cast<BlockArgument>(value);
    return argument && argument.getArgNumber() > 0 && argument.hasOneUse() &&
           countsAlong(op.getTerms()[argument.getArgNumber() - 1], fromEnd);
  };
  if (!mask || !mask->hasOneUse() || op.getTerms().size() != 2 ||
      !isIndex(mask.getInput(), 0) || !isIndex(mask.getOther(), 1) ||
      getNumber(mask.getChosen()) != 0 ||
      getNumber(mask.getOtherwise()) != -HUGE_VAL)
    return;
  sum.replaceAllUsesWith(sum.getInput());
  eraseDeadOps(op);
  function.eraseArguments(1, 2);
  op.getTermsMutable().clear();
  op.setCausal(true);
}

/// Whether a survey could save more than it reads.
static bool gainsFromSurvey(AttentionOp op, const AttentionProblem &problem,
                            const ExtentAnalysis &extents, int64_t tileKeys) {
  if (op.getTerms().empty() || broadcastShapes(op.getTerms())->back() == 1 ||
      (problem.keys.isStatic() && problem.keys.constant <= tileKeys) ||
      extents.countSymbols() + 2 > kMaxSizeSymbols)
    return false;
  int64_t bytes = 0;
  for (Value term : op.getTerms())
    bytes += extents.estimate(getByteCount(skipViews(term), extents));
  return bytes <=
         extents.estimate(problem.heads * problem.queries * problem.keys);
}

/// PyTorch's own attention, which zeroes empty rows, never rounds to TF32, and
/// a softmax magnifies the rounding of large scores past any fixed allowance.
static AttentionTerms countTerms(AttentionOp op, Precision precision) {
  if (precision == Precision::Fp32)
    return {2, 2};
  return {op.getZeroesEmptyRows() ? 2 : 1, 1};
}

static void prepareOperands(AttentionOp op, TensorBuilder &builder,
                            AttentionTerms terms, ExtentAnalysis &extents,
                            const Target &target) {
  bool isScaled = elementTypeOf(op.getKey()).isF32();
  // A skipped tile must be known to be finite.
  bool needsUnits = isScaled || op.getCausal() || op.getSurvey();
  std::array<Value, 3> operands{op.getQuery(), op.getKey(), op.getValue()};
  auto projections = llvm::map_to_vector<3>(
      operands, [&](Value heads) { return Projection::of(heads, extents); });
  // An epilogue takes slices only if all users do.
  llvm::SmallPtrSet<Operation *, 3> sliced;
  for (const std::optional<Projection> &projection : projections)
    if (projection && projection->isRotated())
      sliced.insert(projection->getProduct());

  auto isBounded = [&](size_t index) {
    return needsUnits && projections[index] &&
           extents.estimate(extents.getElementCount(operands[index])) >=
               kMinBoundedElements * target.multiprocessors;
  };
  for (size_t index : {1, 2})
    if (isScaled && isBounded(index))
      sliced.insert(projections[index]->getProduct());

  for (auto [index, heads, projection] :
       llvm::enumerate(operands, projections)) {
    bool takesBound = isBounded(index);
    if (projection && sliced.contains(projection->getProduct()))
      heads = projection->rebuild(builder);
    op->setOperand(index, heads);
    if (index == 0 || !needsUnits)
      continue;
    int64_t count = index == 1 ? terms.keys : terms.values;
    OperandPacker::ScaledColumns columns =
        takesBound ? projection->scale(builder, count)
                   : OperandPacker(builder, count).scaleColumns(heads);
    if (isScaled)
      (index == 1 ? op.getKeyPlanesMutable() : op.getValuePlanesMutable())
          .assign(columns.planes);
    op.getUnitsMutable().append(columns.units);
  }
}

static LogicalResult lower(AttentionOp op, ExtentAnalysis &extents,
                           const Target &target) {
  NewOps built(op);
  TensorBuilder builder(op);
  bool isScaled = elementTypeOf(op.getKey()).isF32();
  AttentionTerms terms =
      isScaled ? countTerms(op, target.precision) : AttentionTerms();

  // Without a bound on the scores, one under a mask may yet be NaN.
  if (ScoreGain::of(op.getFunction()).gain > 0) {
    liftCausalMask(op);
    AttentionProblem problem(op, terms, extents);
    int64_t tileKeys = scheduleAttention(problem, extents, target)->tileKeys;
    if (gainsFromSurvey(op, problem, extents, tileKeys)) {
      auto survey = SurveyOp::create(
          builder, SurveyOp::inferType(op.getTerms(), tileKeys), op.getTerms(),
          tileKeys);
      IRMapping mapping;
      op.getFunction().cloneInto(&survey.getFunction(), mapping);
      op.getSurveyMutable().assign(survey);
      op.setTileKeys(tileKeys);
    }
  }

  prepareOperands(op, builder, terms, extents, target);
  return built.addTo(extents);
}

namespace {

struct LowerAttentionPass
    : fuser::impl::LowerAttentionPassBase<LowerAttentionPass> {
  using Base::Base;

  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (function.getOps<AttentionOp>().empty())
      return;
    FailureOr<ExtentAnalysis> extents = ExtentAnalysis::create(function);
    if (failed(extents))
      return signalPassFailure();
    for (AttentionOp op : function.getOps<AttentionOp>())
      if (failed(lower(
              op, *extents,
              {.multiprocessors = multiprocessors, .precision = precision})))
        return signalPassFailure();
    eraseDeadOps(function);
  }
};

} // namespace
