//===- DeferNorms.h - A norm's factor, left to the next product -*- C++ -*-===//

#ifndef FUSER_LIB_KERNELS_PASSES_DEFERNORMS_H
#define FUSER_LIB_KERNELS_PASSES_DEFERNORMS_H

#include "fuser/Dialect/Ops.h"

namespace fuser {

/// The op that makes a product's `input`, if that product is to multiply the
/// op's own `input`, and then scale each row of the result by its `other`.
MulOp findDeferredNorm(mlir::Value input);

} // namespace fuser

#endif // FUSER_LIB_KERNELS_PASSES_DEFERNORMS_H
