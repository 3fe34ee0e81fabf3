//===- LowerShapes.h - Changes of shape in the tensor dialect ---*- C++ -*-===//

#ifndef FUSER_LIB_CONVERSION_LOWERSHAPES_H
#define FUSER_LIB_CONVERSION_LOWERSHAPES_H

#include "fuser/Dialect/Ops.h"
#include "fuser/Dialect/Shapes.h"
#include "mlir/IR/Builders.h"

namespace fuser {

using MixedSizes = llvm::SmallVector<mlir::OpFoldResult>;

MixedSizes buildSizes(mlir::ImplicitLocOpBuilder &builder, mlir::Value tensor);

/// Reshapes as `fuser.reshape` does.
mlir::Value buildReshape(mlir::ImplicitLocOpBuilder &builder,
                         mlir::Value tensor, llvm::ArrayRef<int64_t> shape);

/// Makes a matrix of `tensor`, with its last dimension as the columns.
mlir::Value buildFlatten(mlir::ImplicitLocOpBuilder &builder,
                         mlir::Value tensor);

/// Splits the first dimension of `matrix` into `leadingSizes`, which, unlike in
/// a reshape, may have any number of dynamic sizes.
mlir::Value buildUnflatten(mlir::ImplicitLocOpBuilder &builder,
                           mlir::Value matrix, MixedSizes leadingSizes);

/// Lowers `op`, whose input has been lowered to `input`.
mlir::Value lowerRegroup(mlir::ImplicitLocOpBuilder &builder, RegroupOp op,
                         mlir::Value input);

/// Takes from `tensor` every `steps[i]`-th element from `starts[i]` on. Its
/// dynamic sizes stay whole.
mlir::Value buildSlice(mlir::ImplicitLocOpBuilder &builder, mlir::Value tensor,
                       llvm::ArrayRef<int64_t> shape,
                       llvm::ArrayRef<int64_t> starts,
                       llvm::ArrayRef<int64_t> steps);

} // namespace fuser

#endif // FUSER_LIB_CONVERSION_LOWERSHAPES_H
