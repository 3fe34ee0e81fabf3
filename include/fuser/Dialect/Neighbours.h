//===- Neighbours.h - The ops on either side of another ---------*- C++ -*-===//

#ifndef FUSER_DIALECT_NEIGHBOURS_H
#define FUSER_DIALECT_NEIGHBOURS_H

#include "fuser/Dialect/Ops.h"
#include "fuser/Dialect/Parameters.h"

namespace fuser {

enum class Side : uint8_t { Earlier, Later };

/// Visits the ops on one side of `start`, the nearest first, and at most
/// `limit`. It goes on past those for which `visit` advances. Returns the one
/// that interrupts it, or null.
mlir::Operation *
walkNeighbours(mlir::Operation *start, Side side, size_t limit,
               llvm::function_ref<mlir::WalkResult(mlir::Operation *)> visit);

/// The nearest softmax that only views and pointwise ops part from `op`, or
/// null.
SoftmaxOp findSoftmaxBeside(mlir::Operation *op, Side side);

/// The same for a product of two inputs.
ContractionOpInterface findProductBeside(mlir::Operation *op, Side side,
                                         const ParameterAnalysis &parameters);

} // namespace fuser

#endif // FUSER_DIALECT_NEIGHBOURS_H
