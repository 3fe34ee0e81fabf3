//===- FastMath.h - Upstream's flags, on their way through ------*- C++ -*-===//
//
// fuser makes no use of `fastmath` flags. It carries them from the ops that it
// raises to the ops that it lowers to, for the back end that follows.
//
//===----------------------------------------------------------------------===//

#ifndef FUSER_DIALECT_FASTMATH_H
#define FUSER_DIALECT_FASTMATH_H

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace fuser {

using FastMath = mlir::arith::FastMathFlags;

inline constexpr llvm::StringLiteral kFastMathAttrName = "fuser.fastmath";

/// The flags of an op of fuser, arith or math.
FastMath getFastMath(mlir::Operation *op);

/// Does nothing to an op of another dialect that can have no flags.
void setFastMath(mlir::Operation *op, FastMath flags);

/// Gives each op that a rewrite has `built` the flags that all `erased` ops of
/// its kind had. `roots` are those whose results were replaced.
void inheritFastMath(llvm::ArrayRef<mlir::Operation *> built,
                     llvm::ArrayRef<mlir::Operation *> erased,
                     llvm::ArrayRef<mlir::Operation *> roots);

} // namespace fuser

#endif // FUSER_DIALECT_FASTMATH_H
