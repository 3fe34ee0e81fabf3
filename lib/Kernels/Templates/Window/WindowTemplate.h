//===- WindowTemplate.h - Windows on CUDA cores -----------------*- C++ -*-===//

#ifndef FUSER_LIB_KERNELS_TEMPLATES_WINDOW_WINDOWTEMPLATE_H
#define FUSER_LIB_KERNELS_TEMPLATES_WINDOW_WINDOWTEMPLATE_H

#include "fuser/Kernels/KernelTemplate.h"

namespace fuser {

/// Runs any pool or resampling, and any convolution that `fuser-lower-windows`
/// has seen, with an elementwise epilogue.
class WindowTemplate : public KernelTemplate {
public:
  WindowTemplate()
      : KernelTemplate(
            {.name = "window", .startsKernel = true, .runsAsStage = true}) {}

  bool takes(mlir::Operation *op, const ExtentAnalysis &extents) const override;
  bool readsView(mlir::OpOperand &, const ExtentAnalysis &) const override {
    return true;
  }
  Refusal plan(Planner &planner) const override;
  bool storesApart(mlir::Value value, int64_t length, const GroupPlan &plan,
                   const ExtentAnalysis &extents) const override;
  mlir::FailureOr<mlir::Attribute>
  schedule(const KernelSite &site) const override;
  mlir::LogicalResult emit(const KernelSite &site,
                           PhaseBuilder &phase) const override;
};

/// If `op` copies a resident of `plan` with its features last, returns that.
mlir::Value findChannelsLastSource(mlir::Operation *op, const GroupPlan &plan,
                                   size_t axisCount);

} // namespace fuser

#endif // FUSER_LIB_KERNELS_TEMPLATES_WINDOW_WINDOWTEMPLATE_H
