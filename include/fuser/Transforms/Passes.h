//===- Passes.h - Passes that suit any back end -----------------*- C++ -*-===//

#ifndef FUSER_TRANSFORMS_PASSES_H
#define FUSER_TRANSFORMS_PASSES_H

#include "fuser/Support/Target.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Pass/Pass.h"

#include <functional>
#include <string>
#include <vector>

namespace fuser {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "fuser/Transforms/Passes.h.inc"

/// The names of all rules of `fuser-simplify`, registered ones included.
std::vector<std::string> getRuleNames();

using RuleFactory =
    std::function<std::unique_ptr<mlir::RewritePattern>(mlir::MLIRContext *)>;

/// Adds a rule to every later run of `fuser-simplify` in this process, or
/// replaces the one that was registered under `name`. Options, remarks and
/// `explain` know it by that name. No cost model checks it, so it must not undo
/// another rule.
void registerRule(llvm::StringRef name, RuleFactory factory);

template <typename Pattern>
void registerRule(llvm::StringRef name) {
  registerRule(name, [](mlir::MLIRContext *context) {
    return mlir::RewritePattern::create<Pattern>(context);
  });
}

} // namespace fuser

#endif // FUSER_TRANSFORMS_PASSES_H
