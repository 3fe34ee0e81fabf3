//===- Interpreter.h - The plain CPU reference ------------------*- C++ -*-===//

#ifndef FUSER_INTERPRETER_INTERPRETER_H
#define FUSER_INTERPRETER_INTERPRETER_H

#include "fuser/Support/Tensor.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <functional>

namespace fuser {

/// Every op computes in f64. This says what happens to its results.
enum class Rounding : uint8_t {
  /// They stay f64, and so do the function's: the contract's exact result.
  None,
  /// They are rounded to their types.
  ToResultType,
};

struct InterpreterOptions {
  Rounding rounding = Rounding::ToResultType;
  /// Called now and then with the share of the work that is done, from 0 to 1.
  std::function<void(double)> reportProgress;
};

/// Runs a function at any stage of compilation. It does not follow
/// `fuser.prepare`: run that function first and pass its results. The arguments
/// may have any float type. A failure comes with a diagnostic.
mlir::FailureOr<llvm::SmallVector<Tensor>>
interpret(mlir::func::FuncOp function, llvm::ArrayRef<Tensor> arguments,
          const InterpreterOptions &options = {});

/// Runs one `arith.constant`, or one op of the dialect that has no region.
mlir::FailureOr<llvm::SmallVector<Tensor>>
evaluate(mlir::Operation *op, llvm::ArrayRef<Tensor> operands,
         Rounding rounding = Rounding::ToResultType);

} // namespace fuser

#endif // FUSER_INTERPRETER_INTERPRETER_H
