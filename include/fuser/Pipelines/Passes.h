//===- Passes.h - fuser in another compiler's pipeline ----------*- C++ -*-===//

#ifndef FUSER_PIPELINES_PASSES_H
#define FUSER_PIPELINES_PASSES_H

#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"

#include <string>
#include <vector>

namespace fuser {

#define GEN_PASS_DECL
#include "fuser/Pipelines/Passes.h.inc"

struct LinalgPipelineOptions {
  /// Arguments that are parameters, as `fuser-mark-params` takes them.
  std::vector<std::string> params;
  /// Rules of `fuser-simplify` that must not fire, or "all".
  std::vector<std::string> disabledRules;
  /// Whether work on parameters accumulates in f64.
  bool widenPrepare = false;
  /// Whether work on parameters moves to a function of its own.
  bool splitPrepare = false;
};

/// Adds the pipeline `fuser-linalg`, from linalg to linalg, to a pass manager
/// that runs on modules.
void buildLinalgPipeline(mlir::OpPassManager &manager,
                         const LinalgPipelineOptions &options = {});

/// Adds the fuser dialect and the upstream ones that its passes read and write.
void registerDialects(mlir::DialectRegistry &registry);

/// Makes each pass, and `fuser-linalg`, known to textual pipelines.
void registerPasses();

} // namespace fuser

#endif // FUSER_PIPELINES_PASSES_H
