//===- fuser-opt.cpp - Runs fuser's passes on MLIR ------------------------===//

#include "fuser/Dialect/Ops.h"
#include "fuser/Transforms/KernelPipeline.h"
#include "fuser/Transforms/Passes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"

int main(int argc, char **argv) {
  mlir::registerCanonicalizerPass();
  mlir::registerCSEPass();
  fuser::registerFuserAlgebraPasses();
  fuser::registerKernelPipeline();

  mlir::DialectRegistry registry;
  registry.insert<fuser::FuserDialect, mlir::arith::ArithDialect,
                  mlir::func::FuncDialect>();
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "fuser's optimizer driver\n", registry));
}
