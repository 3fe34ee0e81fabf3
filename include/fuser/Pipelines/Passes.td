//===- Passes.td - Passes that run others ------------------*- tablegen -*-===//

#ifndef FUSER_PIPELINES_PASSES_TD
#define FUSER_PIPELINES_PASSES_TD

include "mlir/Pass/PassBase.td"

def RaiseIfUsefulPass : Pass<"fuser-raise-if-useful", "::mlir::func::FuncOp"> {
  let summary = "Raises, simplifies and folds a function, or leaves it as it is";
  let description = [{
    Runs `fuser-raise-linalg`, `fuser-simplify` and `fuser-fold-constants`. If
    no rule fires and nothing folds, the function gets its own body back, with
    the fusion, the named ops and the destinations that it came with.
  }];
  let options = [
    ListOption<"disabledRules", "disable-rules", "std::string",
               "Rules that must not fire, or `all`">];
  let statistics = [
    Statistic<"numRewritten", "rewritten", "Number of functions rewritten">,
    Statistic<"numRestored", "restored", "Number of functions left as they were">];
}

#endif // FUSER_PIPELINES_PASSES_TD
