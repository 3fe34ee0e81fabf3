//===- WindowPlan.cpp - What a window kernel can run ----------------------===//

#include "DepthwiseSchedule.h"
#include "WindowTemplate.h"
#include "fuser/KernelDialect/ConvolutionOps.h"
#include "fuser/Kernels/Planner.h"
#include "fuser/Kernels/Schedule.h"

using namespace mlir;
using namespace fuser;

bool WindowTemplate::takes(Operation *op, const ExtentAnalysis &) const {
  if (auto conv = dyn_cast<ConvOp>(op))
    return !conv.getScale() && !conv.getBias();
  return isa<MarkedConvOp, PoolOp, ResampleOp>(op);
}

Value fuser::findChannelsLastSource(Operation *op, const GroupPlan &plan,
                                    size_t axisCount) {
  auto permute =
      isa_and_present<CastOp>(op)
          ? skipReshapes(op->getOperand(0)).getDefiningOp<PermuteOp>()
          : nullptr;
  if (!permute || !plan.resident.contains(permute.getInput()) ||
      shapeOf(permute.getInput()) != shapeOf(plan.anchor->getResult(0)) ||
      permute.getDims().size() <= axisCount)
    return nullptr;
  Dims dims(permute.getDims());
  std::rotate(dims.end() - axisCount - 1, dims.end() - 1, dims.end());
  return llvm::is_sorted(dims) ? permute.getInput() : nullptr;
}

/// Whether `op` adds up the images of the anchor, for a later kernel.
static bool takesSums(Operation *op, const Planner &planner) {
  auto sums = dyn_cast<ImageSumsOp>(op);
  ArrayRef<int64_t> shape = shapeOf(planner.plan.anchor->getResult(0));
  return sums && sums.getMoments() == 1 &&
         ShapedType::isStaticShape(shape.drop_front()) &&
         shapeOf(sums.getInput()).drop_front() ==
             ArrayRef{shape[1], multiplySizes(shape.drop_front(2))} &&
         planner.count(sums.getInput()) == planner.plan.elements &&
         visitUsers(sums, [&](Operation *user) {
           return !llvm::is_contained(planner.members, user);
         });
}

static Refusal planEpilogue(Planner &planner) {
  bool isStaged = planner.plan.anchor->hasAttr(kStagedAttr);
  if (Refusal refusal = planner.checkMembers(
          [&](Operation *op) { return isStaged && takesSums(op, planner); }))
    return refusal;
  if (isStaged && llvm::any_of(planner.members, [](Operation *op) {
        return isa<ElementwiseOpInterface>(op) && getComputeType(op).isF64();
      }))
    return {"an epilogue computes in f32"};
  if (planner.plan.reduction)
    return {"a window kernel's epilogue is elementwise"};
  // Threads that read channels last can store them so, but nothing may follow.
  auto isStoredAsRead = [&](OpOperand &use) {
    WindowProblem problem(planner.plan.anchor, planner.extents);
    Operation *copy = use.getOwner();
    return problem.runsAcrossFeatures() &&
           findChannelsLastSource(copy, planner.plan, problem.axisCount) &&
           visitUsers(copy->getResult(0), [&](Operation *user) {
             return !llvm::is_contained(planner.members, user);
           });
  };
  if (Refusal refusal = planner.traceResidents(isStoredAsRead))
    return refusal;
  return planner.checkEvaluations();
}

Refusal WindowTemplate::plan(Planner &planner) const {
  Operation *anchor = planner.plan.anchor;
  if (!anchor->hasAttr(kStagedAttr) ||
      llvm::none_of(planner.members, llvm::IsaPred<PackedProductOp>))
    return planEpilogue(planner);

  Expansion expansion;
  if (Refusal refusal = expansion.trace(cast<ConvOp>(anchor), planner.members,
                                        planner.extents))
    return refusal;
  planner.plan.details = expansion;
  DepthwiseProblem problem(planner.plan, planner.members, planner.extents);
  // The epilogue comes later, and changes little about this.
  if (problem.epilogue.size() == 1 &&
      !gainsByExpanding(problem, planner.extents))
    return {"the depthwise layer would be the slower for it"};
  Planner rest(problem.epilogue, planner.extents, *this, anchor);
  rest.plan.details = std::move(expansion);
  Refusal refusal = planEpilogue(rest);
  planner.plan = std::move(rest.plan);
  return refusal;
}

bool WindowTemplate::storesApart(Value value, int64_t length,
                                 const GroupPlan &plan,
                                 const ExtentAnalysis &extents) const {
  WindowProblem problem(plan.anchor, extents);
  return problem.features == length &&
         findChannelsLastSource(value.getDefiningOp(), plan, problem.axisCount);
}

FailureOr<Attribute> WindowTemplate::schedule(const KernelSite &site) const {
  WindowProblem problem(site.plan.anchor, site.extents);
  MLIRContext *context = site.group.getContext();
  return problem.op->hasAttr(kStagedAttr)
             ? writeSchedule(context, scheduleDepthwise(site))
             : writeSchedule(context, scheduleWindows(site, problem));
}

const KernelTemplate &fuser::getWindowTemplate() {
  static const WindowTemplate instance;
  return instance;
}
