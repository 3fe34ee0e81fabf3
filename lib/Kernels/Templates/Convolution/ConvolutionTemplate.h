//===- ConvolutionTemplate.h - The tensor-core convolution ------*- C++ -*-===//

#ifndef FUSER_LIB_KERNELS_TEMPLATES_CONVOLUTION_CONVOLUTIONTEMPLATE_H
#define FUSER_LIB_KERNELS_TEMPLATES_CONVOLUTION_CONVOLUTIONTEMPLATE_H

#include "Geometry.h"
#include "Prologue.h"
#include "fuser/Kernels/KernelInterface.h"
#include "fuser/Kernels/KernelTemplate.h"

namespace fuser {

/// Marks a pool that is cheaper in a kernel of its own.
inline constexpr llvm::StringLiteral kApartAttr = "apart";

/// Marks a `packed_conv` with no negative scale, so that a pool can choose
/// among its sums before they have their scales.
inline constexpr llvm::StringLiteral kRisingAttr = "rising";

/// What the template finds out about a group.
struct ConvolutionPlan {
  ConvolutionProblem problem;
  Prologue prologue;
  /// It may be null.
  PoolOp pool;
  /// The value that each copy through a permutation stores channels-last.
  llvm::DenseMap<mlir::Value, mlir::Value> channelsLast;
};

/// A `fuser.conv` or a `kernel.packed_conv`, with no epilogue.
ConvolutionProblem describeConvolution(WindowOpInterface conv, int64_t terms,
                                       const ExtentAnalysis &extents);

/// The window of a pool over images of this rank, if its windows lie side by
/// side and so can be cells.
std::optional<Triple> getCellWindow(PoolOp pool, size_t rank);

class ConvolutionTemplate : public KernelTemplate {
public:
  ConvolutionTemplate()
      : KernelTemplate({.name = "convolution",
                        .startsKernel = true,
                        .attractsOps = true,
                        .takesPrologue = true,
                        .shrinksCache = true}) {}

  bool takes(mlir::Operation *op, const ExtentAnalysis &) const override {
    return llvm::isa<PackedConvOp>(op);
  }

  bool readsView(mlir::OpOperand &use,
                 const ExtentAnalysis &extents) const override;
  Refusal plan(Planner &planner) const override;
  bool storesApart(mlir::Value value, int64_t length, const GroupPlan &plan,
                   const ExtentAnalysis &extents) const override;
  mlir::FailureOr<mlir::Attribute>
  schedule(const KernelSite &site) const override;
  mlir::LogicalResult emit(const KernelSite &site,
                           PhaseBuilder &phase) const override;
};

} // namespace fuser

#endif // FUSER_LIB_KERNELS_TEMPLATES_CONVOLUTION_CONVOLUTIONTEMPLATE_H
