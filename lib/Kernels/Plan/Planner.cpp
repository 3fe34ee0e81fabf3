//===- Planner.cpp - The checks that templates share ----------------------===//

#include "fuser/Kernels/Planner.h"
#include "fuser/Dialect/Shapes.h"
#include "fuser/Kernels/KernelTemplate.h"
#include "llvm/ADT/IntEqClasses.h"

using namespace mlir;
using namespace fuser;

// Limits that keep a kernel's registers and compile time in bounds.
constexpr size_t kMaxMembers = 96;
constexpr int kMaxReductions = 10;
constexpr int kMaxOutputs = 16;
/// About what a GPU executes in the time that another launch would take.
constexpr double kLaunchInstructions = 1e8;

Planner::Planner(ArrayRef<Operation *> members, const ExtentAnalysis &extents,
                 const KernelTemplate &kind, Operation *anchor)
    : members(members), extents(extents), isMember(llvm::from_range, members) {
  if (kind.traits.startsKernel)
    addSource(anchor);
  plan.kind = &kind;
  plan.anchor = anchor;
  plan.elements =
      count((sources.empty() ? members.back() : anchor)->getResult(0));
}

Refusal Planner::checkMembers(function_ref<bool(Operation *)> isOwn) {
  if (members.size() > kMaxMembers)
    return {"the kernel would be too large"};
  int reductions = 0;
  for (Operation *op : members) {
    if (auto gather = dyn_cast<GatherOp>(op)) {
      if (!sources.empty())
        return {"an epilogue looks nothing up"};
      if (isMember.contains(skipViews(gather.getInput()).getDefiningOp()))
        return {"a lookup reads its table from memory"};
    }
    if (llvm::is_contained(sources, op) || isPointwise(op))
      continue;
    if (isOwn && isOwn(op)) {
      plan.collectives.insert(op);
      continue;
    }
    std::optional<Reduction> reduction = getReduction(op, extents);
    if (!reduction)
      return {startsKernel(op, extents) && !sources.empty()
                  ? "its kernel has no room for another product"
                  : "it needs another kind of kernel"};
    if (plan.reduction && plan.reduction != reduction)
      return {"it reduces other elements than the kernel before it does"};
    if (++reductions > kMaxReductions)
      return {"the kernel would have too many reductions"};
    plan.reduction = reduction;
    plan.collectives.insert(op);
  }
  if (plan.reduction && sources.empty())
    plan.elements = plan.reduction->getInputCount();
  return {};
}

bool Planner::undoesReduction(OpOperand &use) const {
  Extents shape = extents.getShape(use.getOwner()->getResult(0));
  int64_t missing = std::ssize(shape) - typeOf(use.get()).getRank();
  SmallVector<int64_t> spread;
  for (int64_t dim : llvm::seq<int64_t>(shape.size()))
    if (dim < missing || shapeOf(use.get())[dim - missing] == 1)
      spread.push_back(dim);
  return plan.reduction && Reduction::over(shape, spread) == plan.reduction;
}

Refusal Planner::checkResidentUse(OpOperand &use) const {
  Operation *op = use.getOwner();
  Value operand = use.get(), made = skipViews(operand);
  if (made != skipReshapes(operand) || isa<ConcatOp, GatherOp>(op) ||
      writesOperand(made.getDefiningOp()))
    return {"it rearranges elements that other threads compute"};
  if (!plan.collectives.contains(op) &&
      count(operand) != count(op->getResult(0)) &&
      (count(operand) == plan.elements || !undoesReduction(use)))
    return {"it broadcasts elements that other threads compute"};
  return {};
}

Refusal Planner::traceResidents(function_ref<bool(OpOperand &)> reaches) {
  SmallVector<Value> started;
  for (Operation *source : sources)
    llvm::append_range(started, source->getResults());
  for (auto [number, result] : llvm::enumerate(started))
    plan.resident[result] = number;
  llvm::IntEqClasses slices(std::max<size_t>(started.size(), 1));
  for (Operation *op : members) {
    if (llvm::is_contained(sources, op)) {
      for (Value operand : op->getOperands())
        if (isMember.contains(skipViews(operand).getDefiningOp()))
          return {"a product reads its operands from memory"};
      continue;
    }
    std::optional<unsigned> slice;
    for (OpOperand &use : op->getOpOperands()) {
      auto found = plan.resident.find(skipViews(use.get()));
      if (found == plan.resident.end())
        continue;
      if (Refusal refusal = checkResidentUse(use);
          refusal && !(reaches && reaches(use)))
        return refusal;
      slice = slices.join(slice.value_or(found->second), found->second);
    }
    if (slice || plan.collectives.contains(op))
      for (Value own : op->getResults())
        plan.resident[own] = slice.value_or(0);
  }

  slices.compress();
  for (auto &[value, slice] : plan.resident)
    slice = slices[slice];
  plan.slices.resize(sources.empty() ? 0 : slices.getNumClasses());
  for (Value result : started)
    plan.slices[plan.resident[result]].push_back(result);
  return {};
}

Refusal Planner::checkEvaluations() {
  struct Evaluation {
    /// Equal for equal places.
    size_t place;
    Size count;
    int rearrangements = 0;
  };
  auto inPlace = [&](Value value) {
    Operation *permute = plan.permuted.lookup(value);
    return Evaluation{llvm::hash_combine(count(value), permute), count(value)};
  };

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
    if (llvm::is_contained(sources, op))
      continue;
    Value result = op->getResult(0);
    bool isResident = plan.resident.contains(result);
    bool reduces = plan.collectives.contains(op);
    bool isStored = llvm::is_contained(outputs, result);
    if (isStored) {
      bool fits =
          count(result) == plan.elements ||
          (plan.reduction && count(result) == plan.reduction->getResultCount());
      if (!isResident && (!sources.empty() || !fits))
        return {"its operand is needed in memory, in another shape"};
      if (++outputCount > kMaxOutputs)
        return {"the kernel would have too many results"};
    }
    if ((isResident || isStored) &&
        !record(op, inPlace(reduces ? op->getOperand(0) : result)))
      return {kRepeated};

    Evaluation own = evaluations.lookup_or(op, inPlace(result));
    if (!reduces)
      repeatedInstructions +=
          estimateInstructions(op) *
          static_cast<double>(extents.estimate(own.count) -
                              extents.estimate(count(result)));
    for (OpOperand &use : op->getOpOperands()) {
      Value made = skipViews(use.get());
      if (!isMember.contains(made.getDefiningOp()) ||
          plan.resident.contains(made))
        continue;
      Evaluation needed = own;
      needed.rearrangements +=
          countRearrangements(use.get()) + isa<ConcatOp>(op);
      if (needed.rearrangements > kMaxRearrangements)
        return {"its elements would be rearranged too many times"};
      if (isa<ConcatOp>(op))
        needed.place = llvm::hash_value(&use);
      else if (made != skipReshapes(use.get()) ||
               (!reduces && count(made) != count(result)))
        needed.place = llvm::hash_combine(
            own.place, use.get(),
            llvm::hash_combine_range(extents.getShape(result)));
      if (!record(made.getDefiningOp(), needed))
        return {kRepeated};
    }
  }
  if (repeatedInstructions > kLaunchInstructions)
    return {"a broadcast would repeat too much work"};
  return {};
}
