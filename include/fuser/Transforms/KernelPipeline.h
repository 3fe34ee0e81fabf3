//===- KernelPipeline.h - From simplified IR to fused groups ----*- C++ -*-===//
//
// The passes of this pipeline, and the ops that they make, are internal.
//
//===----------------------------------------------------------------------===//

#ifndef FUSER_TRANSFORMS_KERNELPIPELINE_H
#define FUSER_TRANSFORMS_KERNELPIPELINE_H

#include "fuser/Support/Target.h"
#include "mlir/Pass/PassManager.h"

namespace fuser {

#define GEN_PASS_DECL
#include "fuser/Transforms/KernelPasses.h.inc"

/// Adds the passes that take a simplified module to what `generateProgram`
/// reads: each function split from its `prepare`, and both fused into groups.
void buildKernelPipeline(mlir::OpPassManager &modulePasses,
                         const Target &target);

/// Registers those passes, and the pipeline as `fuser-to-kernels`.
void registerKernelPipeline();

} // namespace fuser

#endif // FUSER_TRANSFORMS_KERNELPIPELINE_H
