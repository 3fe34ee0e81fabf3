//===- Simplify.cpp - Applies the rules until none fires ------------------===//

#include "fuser/Dialect/Ops.h"
#include "fuser/Transforms/Passes.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

#include <map>
#include <mutex>

namespace fuser {
#define GEN_PASS_DEF_SIMPLIFYPASS
#include "fuser/Transforms/Passes.h.inc"
} // namespace fuser

using namespace mlir;
using namespace fuser;

static std::mutex registryMutex;
static std::map<std::string, RuleFactory> registry;

void fuser::registerRule(StringRef name, RuleFactory factory) {
  std::scoped_lock lock(registryMutex);
  registry[name.str()] = std::move(factory);
}

std::vector<std::string> fuser::getRuleNames() {
  std::scoped_lock lock(registryMutex);
  auto names = llvm::make_first_range(registry);
  return {names.begin(), names.end()};
}

namespace {
struct SimplifyPass : fuser::impl::SimplifyPassBase<SimplifyPass> {
  using Base::Base;

  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    MatmulOp::getCanonicalizationPatterns(patterns, &getContext());
    {
      std::scoped_lock lock(registryMutex);
      for (auto &[name, factory] : registry)
        patterns.add(factory(&getContext()));
    }
    if (failed(applyPatternsGreedily(getOperation(), std::move(patterns))))
      signalPassFailure();
  }
};
} // namespace
