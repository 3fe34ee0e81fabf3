//===- Evaluator.h - What each op computes ----------------------*- C++ -*-===//

#ifndef FUSER_LIB_INTERPRETER_EVALUATOR_H
#define FUSER_LIB_INTERPRETER_EVALUATOR_H

#include "fuser/Dialect/SizeInference.h"
#include "fuser/Interpreter/Interpreter.h"

namespace fuser {

/// `evaluate`, for an op that may take long: `advance` is told each share of
/// its work that is done, and `findSize` has the values of the open sizes.
mlir::FailureOr<llvm::SmallVector<Tensor>>
evaluateWithProgress(mlir::Operation *op, llvm::ArrayRef<Tensor> operands,
                     Rounding rounding, SizeLookup findSize,
                     llvm::function_ref<void(double)> advance);

} // namespace fuser

#endif // FUSER_LIB_INTERPRETER_EVALUATOR_H
