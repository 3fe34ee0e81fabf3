//===- Planner.h - The checks that templates share --------------*- C++ -*-===//

#ifndef FUSER_KERNELS_PLANNER_H
#define FUSER_KERNELS_PLANNER_H

#include "fuser/Kernels/Group.h"

namespace fuser {

/// Fills in a plan. A template runs the checks that it needs in this order,
/// with its own between them, and may change the plan as it goes.
class Planner {
public:
  /// `plan.elements` starts as the size of the anchor's result if that starts
  /// the kernel, and else as that of the last member's.
  Planner(llvm::ArrayRef<mlir::Operation *> members,
          const ExtentAnalysis &extents, const KernelTemplate &kind,
          mlir::Operation *anchor);

  /// Lets another member start the kernel along with the anchor.
  void addSource(mlir::Operation *op) { sources.push_back(op); }

  /// Finds the collectives: reductions, which must all be alike, and the ops
  /// that the template runs in its own way, for which `isOwn` holds. Any other
  /// member must be pointwise, or start the kernel.
  Refusal checkMembers(llvm::function_ref<bool(mlir::Operation *)> isOwn = {});

  /// Finds the residents and the slices. A resident may be used in its place,
  /// by a collective, spread back over what `plan.reduction` reduced, and by
  /// any further use that `reaches` it, however that rearranges or broadcasts.
  Refusal
  traceResidents(llvm::function_ref<bool(mlir::OpOperand &)> reaches = {});

  /// An op that is not resident is evaluated wherever its user needs it. That
  /// is sound anywhere, but must happen at just one place, and cheaply.
  Refusal checkEvaluations();

  Size count(mlir::Value value) const { return extents.getElementCount(value); }

  /// In the order of their block.
  llvm::ArrayRef<mlir::Operation *> members;
  const ExtentAnalysis &extents;
  GroupPlan plan;

private:
  Refusal checkResidentUse(mlir::OpOperand &use) const;
  /// Whether `use` spreads its value back over just what was reduced.
  bool undoesReduction(mlir::OpOperand &use) const;

  llvm::SmallPtrSet<mlir::Operation *, 32> isMember;
  /// The members that start the kernel. If there are any, the anchor is first.
  llvm::SmallVector<mlir::Operation *, 2> sources;
};

} // namespace fuser

#endif // FUSER_KERNELS_PLANNER_H
