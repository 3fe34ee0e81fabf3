//===- Operators.h - The ops that a model file can name ---------*- C++ -*-===//

#ifndef FUSER_LIB_IMPORT_OPERATORS_H
#define FUSER_LIB_IMPORT_OPERATORS_H

#include "ModelStep.h"

#include <functional>
#include <map>

namespace fuser {

struct Operator {
  /// Its keys beside `op`, `name` and `input`.
  llvm::SmallVector<llvm::StringRef> keys;
  /// Returns the result, or null after an error.
  std::function<mlir::Value(ModelStep &)> import;
};

using Operators = std::map<llvm::StringRef, Operator>;

void addElementwiseOperators(Operators &operators, mlir::MLIRContext &context);
void addProductOperators(Operators &operators);
/// Reductions, pools and norms.
void addReducingOperators(Operators &operators);
void addShapeOperators(Operators &operators);

} // namespace fuser

#endif // FUSER_LIB_IMPORT_OPERATORS_H
