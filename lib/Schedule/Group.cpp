//===- Group.cpp - Which template can run a set of ops --------------------===//

#include "fuser/Schedule/Group.h"
#include "fuser/Dialect/Shapes.h"
#include "llvm/ADT/IntEqClasses.h"

using namespace mlir;
using namespace fuser;

// Limits that keep a kernel's registers and compile time in bounds.
constexpr size_t kMaxMembers = 96;
constexpr int kMaxReductions = 10;
constexpr int kMaxOutputs = 16;
/// About what a GPU executes in the time that another launch would take.
constexpr double kLaunchInstructions = 1e8;

std::optional<Reduction> Reduction::over(ArrayRef<Size> shape,
                                         ArrayRef<int64_t> dims) {
  Reduction reduction{1, 1, 1};
  bool hasStarted = false, hasEnded = false;
  for (auto [dim, size] : llvm::enumerate(shape)) {
    if (size == 1)
      continue;
    bool isReduced = llvm::is_contained(dims, static_cast<int64_t>(dim));
    if (isReduced && hasEnded)
      return std::nullopt;
    hasEnded = hasStarted && !isReduced;
    hasStarted |= isReduced;
    Size &part = isReduced  ? reduction.length
                 : hasEnded ? reduction.inner
                            : reduction.outer;
    part = part * size;
  }
  return reduction;
}

int64_t Reduction::getRunCount() const {
  if (shares)
    return shares;
  return run ? llvm::divideCeilSigned(length.constant, run) : 1;
}

bool fuser::isProduct(Operation *op) {
  return isa<ContractionOpInterface, PackedProductOp>(op);
}

bool fuser::writesOperand(Operation *op) {
  return isa_and_present<PackOp, PackWeightOp, SpillOp>(op);
}

bool fuser::needsWholeLines(Operation *op) {
  return isa<ReduceOp, PartialReduceOp>(op) || writesOperand(op);
}

bool fuser::libraryTakesBias(Value weight, Value bias, Type resultType) {
  return !resultType.isF64() && shapeOf(weight).back() > 0 &&
         elementTypeOf(weight) == resultType &&
         elementTypeOf(bias) == resultType;
}

int64_t fuser::estimateMovedBytes(Value value, const ExtentAnalysis &extents) {
  auto source = dyn_cast<OpResult>(skipViews(value));
  Operation *op = source ? source.getOwner() : nullptr;
  if (auto group = dyn_cast_if_present<GroupOp>(op))
    op = group.getBody()
             ->getTerminator()
             ->getOperand(source.getResultNumber())
             .getDefiningOp();
  return isa_and_present<SpillOp>(op)
             ? 0
             : extents.estimate(getByteCount(value, extents));
}

SmallVector<Value> fuser::getOutputs(ArrayRef<Operation *> members) {
  llvm::SmallPtrSet<Operation *, 32> isMember(llvm::from_range, members);
  SmallVector<Value> outputs;
  for (Operation *op : members)
    for (Value result : op->getResults())
      if (!visitUsers(result,
                      [&](Operation *user) { return isMember.contains(user); }))
        outputs.push_back(result);
  return outputs;
}

int fuser::estimateInstructions(Operation *op) {
  if (auto elementwise = dyn_cast<ElementwiseOpInterface>(op))
    return elementwise.getFunction().cost;
  if (isa<SpillOp>(op))
    return 0;
  auto partial = dyn_cast<PartialReduceOp>(op);
  return partial && partial.getKind() == ReductionKind::LogSumExp ? 16 : 4;
}

static std::optional<Reduction> getReduction(Operation *op,
                                             const ExtentAnalysis &extents) {
  if (!needsWholeLines(op))
    return std::nullopt;
  Extents shape = extents.getShape(op->getOperand(0));
  if (auto reduce = dyn_cast<ReduceOp>(op))
    return Reduction::over(shape, reduce.getDims());
  auto partial = dyn_cast<PartialReduceOp>(op);
  std::optional<Reduction> reduction =
      Reduction::over(shape, partial ? partial.getDim() : shape.size() - 1);
  reduction->run = partial ? partial.getChunk() : 0;
  if (partial && !reduction->length.isStatic())
    reduction->shares = shapeOf(partial)[partial.getDim()];
  return reduction;
}

/// Whether a library can multiply the operands as they lie in memory.
static bool suitsLibrary(Operation *product, const ExtentAnalysis &extents) {
  Value result = product->getResult(0);
  Type type = elementTypeOf(product->getOperand(0));
  if (type.isF64() ||
      (elementTypeOf(result) != type && !elementTypeOf(result).isF32()) ||
      shapeOf(product->getOperand(0)).back() == 0)
    return false;
  auto countMatrices = [&](Value value) {
    return multiply(ArrayRef(extents.getShape(value)).drop_back(2));
  };
  return llvm::all_of(product->getOperands(), [&](Value operand) {
    return elementTypeOf(operand) == type &&
           (isa<LinearOp>(product) || countMatrices(operand) == 1 ||
            countMatrices(operand) == countMatrices(result));
  });
}

namespace {

/// Each step returns its reason to refuse the group, or nothing.
class Planner {
public:
  Planner(ArrayRef<Operation *> members, const ExtentAnalysis &extents)
      : members(members), isMember(members.begin(), members.end()),
        extents(extents) {}

  std::variant<GroupPlan, Refusal> run() {
    for (auto step : {&Planner::chooseTemplate, &Planner::traceResidents,
                      &Planner::checkEpilogue, &Planner::checkEvaluations})
      if (StringRef reason = (this->*step)(); !reason.empty())
        return Refusal{reason};
    return std::move(plan);
  }

private:
  StringRef chooseTemplate();
  StringRef traceResidents();
  StringRef checkEpilogue();
  StringRef checkEvaluations();

  Size count(Value value) const { return extents.getElementCount(value); }

  /// Whether `op` spreads `operand` back over just what was reduced.
  bool undoesReduction(Operation *op, Value operand) const {
    Extents shape = extents.getShape(op->getResult(0));
    int64_t missing = std::ssize(shape) - typeOf(operand).getRank();
    SmallVector<int64_t> spread;
    for (int64_t dim : llvm::seq<int64_t>(shape.size()))
      if (dim < missing || shapeOf(operand)[dim - missing] == 1)
        spread.push_back(dim);
    return plan.reduction && Reduction::over(shape, spread) == plan.reduction;
  }

  ArrayRef<Operation *> members;
  llvm::SmallPtrSet<Operation *, 32> isMember;
  const ExtentAnalysis &extents;
  GroupPlan plan;
};

} // namespace

StringRef Planner::chooseTemplate() {
  if (members.size() > kMaxMembers)
    return "the kernel would be too large";
  int reductions = 0;
  for (Operation *op : members) {
    if (isProduct(op)) {
      if (plan.product)
        return "a kernel runs one product";
      plan.product = op;
    } else if (std::optional<Reduction> reduction = getReduction(op, extents)) {
      if (plan.reduction && plan.reduction != reduction)
        return "it reduces other elements than the kernel before it does";
      if (++reductions > kMaxReductions)
        return "the kernel would have too many reductions";
      plan.reduction = reduction;
    }
  }

  if (plan.product) {
    plan.elements = count(plan.product->getResult(0));
    plan.kind = isa<PackedProductOp>(plan.product) ? GroupKind::Product
                : suitsLibrary(plan.product, extents)
                    ? GroupKind::LibraryProduct
                    : GroupKind::PlainProduct;
    if (plan.kind == GroupKind::LibraryProduct && members.size() > 1)
      return "the library's product has no epilogue";
    if (plan.kind == GroupKind::PlainProduct && plan.reduction)
      return "a plain product's epilogue is elementwise";
  } else if (plan.reduction) {
    plan.elements = plan.reduction->getInputCount();
    plan.kind =
        plan.reduction->isAlongRows() ? GroupKind::Row : GroupKind::Column;
  } else {
    plan.elements = count(members.back()->getResult(0));
  }
  return {};
}

StringRef Planner::traceResidents() {
  llvm::IntEqClasses slices(plan.product ? plan.product->getNumResults() : 1);
  for (Operation *op : members) {
    if (op == plan.product) {
      for (Value operand : op->getOperands())
        if (isMember.contains(skipViews(operand).getDefiningOp()))
          return "a product reads its operands from memory";
      for (OpResult result : op->getResults())
        plan.resident[result] = result.getResultNumber();
      continue;
    }
    Value result = op->getResult(0);
    bool reduces = needsWholeLines(op);
    std::optional<unsigned> slice;
    for (Value operand : op->getOperands()) {
      Value source = skipViews(operand);
      auto found = plan.resident.find(source);
      if (found == plan.resident.end())
        continue;
      if (source != skipReshapes(operand) || isa<ConcatOp>(op) ||
          writesOperand(source.getDefiningOp()))
        return "it rearranges elements that other threads compute";
      if (!reduces && count(operand) != count(result) &&
          (count(operand) == plan.elements || !undoesReduction(op, operand)))
        return "it broadcasts elements that other threads compute";
      slice = slices.join(slice.value_or(found->second), found->second);
    }
    if (slice || reduces)
      for (Value own : op->getResults())
        plan.resident[own] = slice.value_or(0);
  }

  slices.compress();
  for (auto &[value, slice] : plan.resident)
    slice = slices[slice];
  if (plan.product) {
    plan.slices.resize(slices.getNumClasses());
    for (Value result : plan.product->getResults())
      plan.slices[plan.resident[result]].push_back(result);
  }
  return {};
}

StringRef Planner::checkEpilogue() {
  if (plan.kind != GroupKind::Product)
    return {};
  size_t parts = plan.slices.front().size();
  for (ArrayRef<Value> slice : plan.slices)
    if (slice.size() != parts || parts > 2 ||
        count(slice.front()) != count(slice.back()))
      return "an epilogue combines slices of a product only in pairs";
  for (Operation *op : members)
    for (Value value : llvm::concat<Value>(op->getOperands(), op->getResults()))
      if (elementTypeOf(value).isF64() && !getNumber(value))
        return "an epilogue computes in f32";
  if (!plan.reduction)
    return {};

  const Reduction &reduction = *plan.reduction;
  int64_t columns = shapeOf(plan.product->getResult(0)).back();
  int64_t length = reduction.length.constant;
  auto product = cast<PackedProductOp>(plan.product);
  // Each matrix of a batch starts a tile.
  int64_t matrixRows = product.isBatched()
                           ? shapeOf(product->getResult(0)).drop_back().back()
                           : 0;
  bool takesRunsOfRows =
      !reduction.isAlongRows() && reduction.inner == columns && reduction.run &&
      !reduction.shares && kEpilogueRows % reduction.run == 0 &&
      length % reduction.run == 0 && ShapedType::isStatic(matrixRows) &&
      matrixRows % reduction.run == 0;
  if (!takesRunsOfRows &&
      (!reduction.isAlongRows() || !reduction.length.isStatic()))
    return "it reduces over rows, which lie in different tiles";
  if (plan.slices.size() > 1 || reduction.getInputCount() != plan.elements)
    return "it does not reduce the whole product";
  if (takesRunsOfRows)
    return {};
  int64_t run = reduction.run ? reduction.run : length;
  if (run * static_cast<int64_t>(parts) > kMaxEpilogueRun)
    return "it needs more of a row at once than a tile holds";
  if (product.getWeightTransposed() && run % 8 != 0 && 8 % run != 0)
    return "its groups would start tiles where TMA cannot";
  bool isWholeRow = length == columns;
  // Only the end of a row has room for a pack's padding.
  bool pads = llvm::any_of(members, llvm::IsaPred<PackOp>) &&
              length % PackOp::kLineElements != 0;
  if (!isWholeRow && (columns % run != 0 || length % run != 0 || pads))
    return "its groups do not divide the product's rows";
  return {};
}

/// An op that is not resident is evaluated wherever its user needs it. That is
/// sound anywhere, but must happen at just one place, and cheaply.
StringRef Planner::checkEvaluations() {
  struct Evaluation {
    /// Equal for equal places.
    size_t place;
    Size count;
    int rearrangements = 0;
  };
  auto inPlace = [](const Size &count) {
    return Evaluation{hash_value(count), count};
  };
  if (plan.kind == GroupKind::LibraryProduct)
    return {};

  DenseMap<Operation *, Evaluation> evaluations;
  auto record = [&](Operation *op, const Evaluation &evaluation) {
    return evaluations.try_emplace(op, evaluation).first->second.place ==
           evaluation.place;
  };
  constexpr StringLiteral kRepeated = "it would be computed more than once";
  SmallVector<Value> outputs = getOutputs(members);
  int outputCount = 0;
  double repeatedInstructions = 0;
  for (Operation *op : llvm::reverse(members)) {
    if (op == plan.product)
      continue;
    Value result = op->getResult(0);
    bool isResident = plan.resident.contains(result);
    bool reduces = needsWholeLines(op);
    bool isStored = llvm::is_contained(outputs, result);
    if (isStored) {
      bool fits =
          count(result) == plan.elements ||
          (plan.reduction && count(result) == plan.reduction->getResultCount());
      if (!isResident && (plan.product || !fits))
        return "its operand is needed in memory, in another shape";
      if (++outputCount > kMaxOutputs)
        return "the kernel would have too many results";
    }
    if ((isResident || isStored) &&
        !record(op, inPlace(count(reduces ? op->getOperand(0) : result))))
      return kRepeated;

    Evaluation own = evaluations.lookup_or(op, inPlace(count(result)));
    if (!reduces)
      repeatedInstructions +=
          estimateInstructions(op) *
          static_cast<double>(extents.estimate(own.count) -
                              extents.estimate(count(result)));
    for (OpOperand &use : op->getOpOperands()) {
      Value source = skipViews(use.get());
      if (!isMember.contains(source.getDefiningOp()) ||
          plan.resident.contains(source))
        continue;
      Evaluation needed = own;
      needed.rearrangements +=
          countRearrangements(use.get()) + isa<ConcatOp>(op);
      if (needed.rearrangements > kMaxRearrangements)
        return "its elements would be rearranged too many times";
      if (isa<ConcatOp>(op))
        needed.place = llvm::hash_value(&use);
      else if (source != skipReshapes(use.get()) ||
               (!reduces && count(source) != count(result)))
        needed.place = llvm::hash_combine(
            own.place, use.get(),
            llvm::hash_combine_range(extents.getShape(result)));
      if (!record(source.getDefiningOp(), needed))
        return kRepeated;
    }
  }
  if (repeatedInstructions > kLaunchInstructions)
    return "a broadcast would repeat too much work";
  return {};
}

std::variant<GroupPlan, Refusal>
fuser::planGroup(ArrayRef<Operation *> members, const ExtentAnalysis &extents) {
  return Planner(members, extents).run();
}
