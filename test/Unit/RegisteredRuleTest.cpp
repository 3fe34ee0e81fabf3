//===- RegisteredRuleTest.cpp - Rules from outside the tree ---------------===//

#include "fuser/Dialect/Ops.h"
#include "fuser/Transforms/Passes.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"

#include <gmock/gmock.h>

using namespace mlir;
using namespace fuser;
using testing::HasSubstr;
using testing::Not;

namespace {

template <typename From, typename To>
struct Replace : OpRewritePattern<From> {
  using OpRewritePattern<From>::OpRewritePattern;

  LogicalResult matchAndRewrite(From op,
                                PatternRewriter &rewriter) const override {
    rewriter.replaceOpWithNewOp<To>(op, op.getType(), op.getInput());
    return success();
  }
};

/// Returns the simplified IR, or the error.
std::string simplify(const SimplifyPassOptions &options) {
  registerRule<Replace<TanhOp, NegOp>>("tanh-to-neg");
  registerRule<Replace<NegOp, TanhOp>>("neg-to-tanh");

  MLIRContext context;
  context.loadDialect<FuserDialect, func::FuncDialect>();
  std::string text;
  llvm::raw_string_ostream os(text);
  ScopedDiagnosticHandler handler(&context,
                                  [&](Diagnostic &error) { os << error; });
  auto module = parseSourceString<ModuleOp>(R"(
    func.func @f(%x: tensor<4x8xf32>, %w: tensor<8x8xf32> {fuser.param}) -> tensor<4x8xf32> {
      %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<8x8xf32>) -> tensor<4x8xf32>
      %z = fuser.tanh %y : (tensor<4x8xf32>) -> tensor<4x8xf32>
      return %z : tensor<4x8xf32>
    })",
                                            &context);
  PassManager passes(&context);
  passes.addNestedPass<func::FuncOp>(createSimplifyPass(options));
  if (module && succeeded(passes.run(*module)))
    os << *module;
  return text;
}

TEST(RegisteredRule, FeedsTheBuiltInRules) {
  std::string text = simplify({.disabledRules = {"neg-to-tanh"}});
  EXPECT_THAT(text, HasSubstr("fuser.mul %arg1"));
  EXPECT_THAT(text, Not(HasSubstr("fuser.tanh")));
  EXPECT_THAT(text, Not(HasSubstr("fuser.neg")));
}

TEST(RegisteredRule, IsKnownByName) {
  EXPECT_THAT(simplify({.disabledRules = {"tanh-to-neg"}}),
              HasSubstr("fuser.tanh"));
  EXPECT_THAT(getRuleNames(), testing::Contains("tanh-to-neg"));
}

TEST(RegisteredRule, RulesThatUndoEachOtherAreAnError) {
  EXPECT_THAT(simplify({.enabledRules = {"tanh-to-neg", "neg-to-tanh"}}),
              HasSubstr("do not converge"));
}

} // namespace
