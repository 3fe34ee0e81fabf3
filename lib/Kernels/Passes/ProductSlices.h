//===- ProductSlices.h - The columns that a product's users take *- C++ -*-===//

#ifndef FUSER_LIB_KERNELS_PASSES_PRODUCTSLICES_H
#define FUSER_LIB_KERNELS_PASSES_PRODUCTSLICES_H

#include "fuser/Dialect/Extents.h"
#include "fuser/Dialect/Ops.h"

namespace fuser {

/// The users of a product, if all take columns of it and that saves storing it.
llvm::SmallVector<NarrowOp> getSlices(mlir::Value product);

/// narrow(reshape(f(product))) -> reshape(f(narrow(product))), for elementwise
/// f, where the epilogue can then combine the parts, as a gate and its value,
/// or store one that would else be copied.
void hoistSlices(mlir::Value product, ExtentAnalysis &extents);

/// The op that swaps the halves of each run of the columns of `slice`, for a
/// rotary embedding, if a tile holds whole runs.
ConcatOp findSwapped(mlir::Value slice);

} // namespace fuser

#endif // FUSER_LIB_KERNELS_PASSES_PRODUCTSLICES_H
