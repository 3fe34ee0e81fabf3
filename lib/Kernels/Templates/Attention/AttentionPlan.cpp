//===- AttentionPlan.cpp - What attention reads, and its epilogue takes ---===//

#include "AttentionSchedule.h"
#include "AttentionTemplate.h"
#include "HeadLayout.h"
#include "fuser/Dialect/Shapes.h"
#include "fuser/Kernels/Planner.h"
#include "fuser/Kernels/Schedule.h"

using namespace mlir;
using namespace fuser;

bool AttentionTemplate::takes(Operation *op, const ExtentAnalysis &) const {
  return isa<AttentionOp>(op);
}

bool AttentionTemplate::readsView(OpOperand &use,
                                  const ExtentAnalysis &extents) const {
  auto op = cast<AttentionOp>(use.getOwner());
  unsigned place = use.getOperandNumber();
  if (place == 0 || (place < 3 && op.getKeyPlanes().empty()) ||
      llvm::is_contained(op.getKeyPlanes(), use.get()) ||
      llvm::is_contained(op.getValuePlanes(), use.get()))
    return HeadLayout::of(use.get(), extents).has_value();
  return place < 3 + op.getTerms().size();
}

/// A quad of lanes holds a row of a head's result, or a piece of one.
static Refusal checkReduction(const Planner &planner) {
  const Reduction &reduction = *planner.plan.reduction;
  AttentionProblem problem(cast<AttentionOp>(planner.plan.anchor),
                           planner.extents);
  int64_t run = reduction.length.constant;
  if (!reduction.isAlongRows() || !reduction.length.isStatic() ||
      reduction.run != 0 || run == 0 || run % 8 != 0 ||
      reduction.getInputCount() != planner.plan.elements ||
      problem.width % run != 0 ||
      (problem.countPieces() > 1 && problem.pieceWidth % run != 0))
    return {"it reduces more than a part of one head's row"};
  // Only the end of a row has room for a pack's padding.
  if (llvm::any_of(planner.members, llvm::IsaPred<PackOp>) &&
      run % PackOp::kLineElements != 0 && run != problem.width)
    return {"its groups do not divide a head's row"};
  return {};
}

Refusal AttentionTemplate::plan(Planner &planner) const {
  if (Refusal refusal = planner.checkMembers())
    return refusal;
  if (Refusal refusal = planner.traceResidents())
    return refusal;
  for (Operation *op : planner.members)
    if (op != planner.plan.anchor && getComputeType(op).isF64())
      return {"an epilogue computes in f32"};
  if (planner.plan.reduction)
    if (Refusal refusal = checkReduction(planner))
      return refusal;
  return planner.checkEvaluations();
}

FailureOr<Attribute> AttentionTemplate::schedule(const KernelSite &site) const {
  auto op = cast<AttentionOp>(site.plan.anchor);
  std::optional<AttentionSchedule> best = scheduleAttention(
      AttentionProblem(op, site.extents), site.extents, site.target,
      readSchedule<AttentionSchedule>(site.group.getScheduleAttr()));
  if (!best)
    return op.emitError("this attention has no schedule with those numbers");
  return writeSchedule(op.getContext(), *best);
}

const KernelTemplate &fuser::getAttentionTemplate() {
  static const AttentionTemplate instance;
  return instance;
}
