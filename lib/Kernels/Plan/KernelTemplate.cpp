//===- KernelTemplate.cpp - Finds the template for a group ----------------===//

#include "fuser/Kernels/KernelTemplate.h"
#include "fuser/Dialect/Shapes.h"
#include "fuser/Kernels/Planner.h"

#include <numeric>

using namespace mlir;
using namespace fuser;

ArrayRef<const KernelTemplate *> fuser::getTemplates() {
  static const KernelTemplate *const templates[] = {
#define FUSER_TEMPLATE(NAME) &get##NAME##Template(),
#include "fuser/Kernels/Templates.def"
  };
  return templates;
}

const KernelTemplate *fuser::findTemplate(Operation *op,
                                          const ExtentAnalysis &extents) {
  for (const KernelTemplate *kind : getTemplates())
    if (kind->takes(op, extents))
      return kind;
  return nullptr;
}

bool fuser::startsKernel(Operation *op, const ExtentAnalysis &extents) {
  const KernelTemplate *kind = findTemplate(op, extents);
  return kind && kind->traits.startsKernel;
}

std::variant<GroupPlan, Refusal>
fuser::planGroup(ArrayRef<Operation *> members, const ExtentAnalysis &extents) {
  for (const KernelTemplate *kind : getTemplates()) {
    const auto *anchor = llvm::find_if(
        members, [&](Operation *op) { return kind->takes(op, extents); });
    if (anchor == members.end())
      continue;
    Planner planner(members, extents, *kind, *anchor);
    if (Refusal refusal = kind->plan(planner))
      return refusal;
    return std::move(planner.plan);
  }
  return Refusal{"no template takes its ops"};
}

FailureOr<KernelSite> KernelSite::create(GroupOp group,
                                         const ExtentAnalysis &extents,
                                         const Target &target, GroupForm form) {
  std::variant<GroupPlan, Refusal> planned =
      planGroup(getMembers(group), extents);
  if (auto *refusal = std::get_if<Refusal>(&planned))
    return group.emitOpError("is no kernel: ") << refusal->reason;
  KernelSite site{group, std::get<GroupPlan>(std::move(planned)), extents,
                  target, form};
  const KernelTemplate::Traits &traits = site.plan.kind->traits;
  if (group.getKind() != traits.name)
    return group.emitOpError("has the ops of the kind ") << traits.name;
  if (form == GroupForm::Stage && !traits.runsAsStage && !site.isEmpty())
    return group.emitOpError("is a ")
           << traits.name << ", which no guard can run";
  return site;
}

bool KernelSite::hasNarrowResults() const {
  return llvm::all_of(group.getOutputs(), [](Value output) {
    return getElementBytes(output) == 2;
  });
}

bool KernelSite::isEmpty() const {
  return llvm::all_of(group.getOutputs(), [&](Value output) {
    return extents.getElementCount(output) == 0;
  });
}

int KernelSite::chooseWidth(ArrayRef<Size> sizes) const {
  // Sixteen bytes of the type that holds the most elements.
  Value largest = *llvm::max_element(getTensorsInMemory(group), [&](Value lhs,
                                                                    Value rhs) {
    return estimateMovedBytes(lhs, extents) < estimateMovedBytes(rhs, extents);
  });
  bool isNarrow = typeOf(largest).getElementTypeBitWidth() == 16 &&
                  !isWide(group) &&
                  llvm::none_of(group.getOps<PackOp>(), [](PackOp pack) {
                    return elementTypeOf(pack.getInput()).isF32();
                  });
  int64_t width = isNarrow ? 8 : 4;
  for (const Size &size : sizes)
    width = std::gcd(width, size.getCommonFactor());
  return width;
}
