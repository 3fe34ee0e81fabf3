//===- ExplainFormulas.h - A function as lines of mathematics ---*- C++ -*-===//

#ifndef FUSER_DRIVER_EXPLAINFORMULAS_H
#define FUSER_DRIVER_EXPLAINFORMULAS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <string>
#include <vector>

namespace fuser {

/// Lines such as `y = relu(linear(x, w)) : [64, 10]`, in the user's names.
struct Formulas {
  std::vector<std::string> prepare, forward;
};

/// With `splitsPrepare`, the work on parameters gets lines of its own.
Formulas writeFormulas(mlir::func::FuncOp function, bool splitsPrepare);

} // namespace fuser

#endif // FUSER_DRIVER_EXPLAINFORMULAS_H
