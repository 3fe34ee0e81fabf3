//===- Group.cpp - The ops of one kernel ----------------------------------===//

#include "fuser/Kernels/Group.h"
#include "fuser/Dialect/Shapes.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace fuser;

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

bool fuser::isPointwise(Operation *op) {
  return isa<ElementwiseOpInterface, ConcatOp, GatherOp>(op);
}

bool fuser::isTable(OpOperand &use) {
  return isa<GatherOp>(use.getOwner()) && use.getOperandNumber() == 0;
}

bool fuser::writesOperand(Operation *op) {
  return isa_and_present<PackOp, PackWeightOp, SpillOp>(op);
}

bool fuser::needsWholeLines(Operation *op) {
  return isa<ReduceOp, PartialReduceOp>(op) || writesOperand(op);
}

bool fuser::reducesLastDim(ReductionOpInterface op) {
  return op.getDims() == ArrayRef(typeOf(op->getResult(0)).getRank() - 1);
}

bool fuser::isSquare(Operation *op) {
  return isa_and_present<SquareOp>(op) ||
         (isa_and_present<PowOp>(op) && getNumber(op->getOperand(1)) == 2) ||
         (isa_and_present<MulOp>(op) && llvm::all_equal(op->getOperands()));
}

int64_t fuser::estimateMovedBytes(Value value, const ExtentAnalysis &extents) {
  auto source = dyn_cast<OpResult>(skipViews(value));
  Operation *op = source ? source.getOwner() : nullptr;
  if (auto group = dyn_cast_if_present<GroupOp>(op))
    op = group.getBody()
             ->getTerminator()
             ->getOperand(source.getResultNumber())
             .getDefiningOp();
  return isa_and_present<SpillOp, ArangeOp>(op)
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

std::optional<Reduction> fuser::getReduction(Operation *op,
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

std::optional<JoinedPart> JoinedPart::of(Value result) {
  if (!result.hasOneUse() ||
      result.user_begin()->getBlock() != result.getParentBlock())
    return std::nullopt;
  OpOperand &use = *result.use_begin();
  if (isReshaping(use.getOwner()))
    return of(use.getOwner()->getResult(0));
  auto whole = dyn_cast<ConcatOp>(use.getOwner());
  return whole ? std::optional(of(whole, use.getOperandNumber()))
               : std::nullopt;
}

JoinedPart JoinedPart::of(ConcatOp whole, unsigned index) {
  auto measure = [&](Value value) {
    return multiplySizes(shapeOf(value).drop_front(whole.getDim()));
  };
  OperandRange parts = whole.getInputs();
  return {whole,
          llvm::sum_of(llvm::map_range(parts.take_front(index), measure)),
          measure(parts[index]), measure(whole)};
}

SmallVector<Operation *> fuser::getMembers(GroupOp group) {
  SmallVector<Operation *> members;
  for (Operation &op : group.getBody()->without_terminator())
    if (!isFree(&op))
      members.push_back(&op);
  return members;
}

llvm::SetVector<Value> fuser::getTensorsInMemory(GroupOp group) {
  llvm::SetVector<Value> tensors;
  getUsedValuesDefinedAbove(group.getRegion(), tensors);
  tensors.insert_range(group.getOutputs());
  return tensors;
}

bool fuser::isWide(GroupOp group) {
  return llvm::any_of(*group.getBody(), [](Operation &op) {
    return llvm::any_of(op.getOperands(), [](Value operand) {
      return elementTypeOf(operand).isF64() && !getNumber(operand);
    });
  });
}
