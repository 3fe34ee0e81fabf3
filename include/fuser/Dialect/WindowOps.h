//===- WindowOps.h - What ops that slide a window share ---------*- C++ -*-===//

#ifndef FUSER_DIALECT_WINDOWOPS_H
#define FUSER_DIALECT_WINDOWOPS_H

#include "fuser/Dialect/Ops.h"

namespace fuser {

/// Whether `value` comes of a convolution or a pool, with no product between.
bool followsWindow(mlir::Value value);

void inferWindowSizes(WindowOpInterface op, SizeInference &sizes);
/// The same for `axes` that follow so many `leading` dimensions.
void inferWindowSizes(llvm::ArrayRef<WindowAxis> axes, size_t leading,
                      mlir::Value result, SizeInference &sizes);

} // namespace fuser

#endif // FUSER_DIALECT_WINDOWOPS_H
