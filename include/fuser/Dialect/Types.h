//===- Types.h - Between MLIR's element types and DType ---------*- C++ -*-===//

#ifndef FUSER_DIALECT_TYPES_H
#define FUSER_DIALECT_TYPES_H

#include "fuser/Support/DType.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/TypeUtilities.h"

namespace fuser {

/// The DType of a float type, or of a tensor's elements.
inline DType getDType(mlir::Type type) {
  type = mlir::getElementTypeOrSelf(type);
  if (type.isF16())
    return DType::F16;
  if (type.isBF16())
    return DType::BF16;
  return type.isF32() ? DType::F32 : DType::F64;
}

inline mlir::FloatType getFloatType(mlir::MLIRContext *context, DType type) {
  mlir::Builder builder(context);
  return std::array{builder.getF16Type(), builder.getBF16Type(),
                    builder.getF32Type(),
                    builder.getF64Type()}[static_cast<int>(type)];
}

} // namespace fuser

#endif // FUSER_DIALECT_TYPES_H
