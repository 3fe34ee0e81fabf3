//===- embed.cpp - fuser inside another compiler --------------------------===//

#include "fuser/Dialect/Ops.h"
#include "fuser/Driver/Driver.h"
#include "fuser/Pipelines/Passes.h"
#include "fuser/Transforms/Passes.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;

namespace {
/// abs(square(x)) -> square(x)
struct DropAbsOfSquare : OpRewritePattern<fuser::AbsOp> {
  using Base::Base;

  LogicalResult matchAndRewrite(fuser::AbsOp op,
                                PatternRewriter &rewriter) const override {
    auto square = op.getInput().getDefiningOp<fuser::SquareOp>();
    if (!square || square.getType() != op.getType())
      return rewriter.notifyMatchFailure(op, "the input is no square");
    rewriter.replaceOp(op, square);
    return success();
  }
};
} // namespace

int main(int argc, char **argv) {
  if (argc != 2) {
    llvm::errs() << "usage: embed MODEL.mlir > MODEL.cu\n";
    return 2;
  }
  fuser::registerRule<DropAbsOfSquare>("drop-abs-of-square");

  DialectRegistry registry;
  fuser::registerDialects(registry);
  MLIRContext context(registry);
  OwningOpRef<ModuleOp> module = parseSourceFile<ModuleOp>(argv[1], &context);
  if (!module)
    return 1;

  // For an NVIDIA GPU, one call does everything.
  FailureOr<std::string> cuda = fuser::compileToCuda(*module);
  if (failed(cuda))
    return 1;
  llvm::outs() << *cuda;

  // For any other back end, the same rewrites go from linalg to linalg.
  PassManager passes(&context);
  fuser::buildLinalgPipeline(passes);
  passes.addPass(createCSEPass());
  if (failed(passes.run(*module)))
    return 1;
  module->print(llvm::errs());
  return 0;
}
