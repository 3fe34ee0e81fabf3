//===- KernelPipeline.cpp - From simplified IR to fused groups ------------===//

#include "fuser/Dialect/Decompose.h"
#include "fuser/KernelDialect/Ops.h"
#include "fuser/Kernels/Passes.h"
#include "fuser/Transforms/Passes.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Transforms/Passes.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

namespace fuser {
#define GEN_PASS_DEF_DECOMPOSEPASS
#define GEN_PASS_REGISTRATION
#include "fuser/Kernels/Passes.h.inc"
} // namespace fuser

using namespace mlir;
using namespace fuser;

namespace {

struct DecomposePass : fuser::impl::DecomposePassBase<DecomposePass> {
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    populateDecompositionPatterns(patterns);
    MatmulOp::getCanonicalizationPatterns(patterns, &getContext());
    walkAndApplyPatterns(getOperation(), std::move(patterns));
  }
};

} // namespace

void fuser::buildKernelPipeline(OpPassManager &modulePasses,
                                const Target &target,
                                SchedulePassOptions scheduling) {
  OpPassManager &lowering = modulePasses.nest<func::FuncOp>();
  if (target.isHopper())
    lowering.addPass(createFindAttentionPass({target.precision}));
  lowering.addPass(createRoundReducedPass());
  if (target.isHopper()) {
    lowering.addPass(createUnfoldConvolutionsPass(
        {target.precision, target.convolutionPrecision}));
    lowering.addPass(createChooseLayoutsPass(
        {target.precision, target.convolutionPrecision, target.multiprocessors,
         target.avoidsLibrary}));
  }
  if (target.isHopper() && target.precision == Precision::Fp32)
    lowering.addPass(createMarkDistancesPass());
  // TF32 rounds an offset input far more than any sum, in PyTorch too.
  if (target.precision != Precision::Tf32)
    lowering.addPass(createCentreInputsPass(
        {target.isHopper() && target.precision == Precision::Fp32}));
  lowering.addPass(createRestoreNansPass({.hasBf16 = true}));
  lowering.addPass(createWidenPreparePass());
  if (target.isHopper())
    lowering.addPass(createDeferNormsPass({target.multiprocessors}));
  lowering.addPass(createLowerRotationsPass());
  lowering.addPass(
      createLowerAttentionPass({target.precision, target.multiprocessors}));
  lowering.addPass(createLowerConvolutionsPass(
      {target.arch, target.convolutionPrecision, target.multiprocessors}));
  lowering.addPass(createDecomposePass());
  lowering.addPass(
      createLowerProductsPass({target.arch, target.precision,
                               target.multiprocessors, target.avoidsLibrary}));
  lowering.addPass(createLowerWindowsPass({target.arch}));
  lowering.addPass(createLowerReductionsPass({target.multiprocessors}));
  lowering.addPass(createCSEPass());
  modulePasses.addPass(createSplitPreparePass({.always = true}));
  modulePasses.addNestedPass<func::FuncOp>(createFusePass());
  modulePasses.addNestedPass<func::FuncOp>(createJoinInPlacePass());
  scheduling.arch = target.arch;
  scheduling.multiprocessors = target.multiprocessors;
  modulePasses.addNestedPass<func::FuncOp>(
      createSchedulePass(std::move(scheduling)));
}

void fuser::registerKernelPipeline() {
  registerFuserKernelPasses();
  PassPipelineRegistration<>(
      "fuser-to-kernels", "Internal: shapes the kernels for Hopper, at fp32",
      [](OpPassManager &passes) { buildKernelPipeline(passes, {}); });
}
