//===- ProductTemplate.h - The tensor-core product --------------*- C++ -*-===//

#ifndef FUSER_LIB_KERNELS_TEMPLATES_PRODUCT_PRODUCTTEMPLATE_H
#define FUSER_LIB_KERNELS_TEMPLATES_PRODUCT_PRODUCTTEMPLATE_H

#include "fuser/Kernels/KernelTemplate.h"

namespace fuser {

/// The size of the last dimension that `permute` gives, and whether that was
/// the last before too. Sizes of 1 do not count.
std::pair<Size, bool> getInnermost(PermuteOp permute,
                                   const ExtentAnalysis &extents);

class ProductTemplate : public KernelTemplate {
public:
  ProductTemplate()
      : KernelTemplate({.name = "product",
                        .startsKernel = true,
                        .attractsOps = true,
                        .shrinksCache = true}) {}

  bool takes(mlir::Operation *op, const ExtentAnalysis &extents) const override;
  Refusal plan(Planner &planner) const override;
  int64_t offerRun(const Reduction &reduction) const override;
  bool storesApart(mlir::Value value, int64_t length, const GroupPlan &plan,
                   const ExtentAnalysis &extents) const override;
  mlir::FailureOr<mlir::Attribute>
  schedule(const KernelSite &site) const override;
  mlir::LogicalResult emit(const KernelSite &site,
                           PhaseBuilder &phase) const override;
};

} // namespace fuser

#endif // FUSER_LIB_KERNELS_TEMPLATES_PRODUCT_PRODUCTTEMPLATE_H
