//===- Strides.h - Where a view's elements come from ------------*- C++ -*-===//

#ifndef FUSER_KERNELS_STRIDES_H
#define FUSER_KERNELS_STRIDES_H

#include "fuser/Dialect/Extents.h"
#include "fuser/Dialect/Ops.h"
#include "fuser/Kernels/Index.h"

namespace fuser {

/// The strides of a contiguous tensor of shape `from`, broadcast to `rank`.
Extents getBroadcastStrides(llvm::ArrayRef<Size> from, size_t rank);

/// A part of a dimension of each of two shapes.
struct CommonFactor {
  Size size;
  size_t left, right;
};

/// Cuts two shapes with equally many elements into the fewest dimensions that
/// each is a merging of, if there are such. None has the size 1.
std::optional<llvm::SmallVector<CommonFactor>>
findCommonFactors(llvm::ArrayRef<Size> left, llvm::ArrayRef<Size> right);

/// Turns an offset into the result of `view` into one into its input.
Index lookThrough(mlir::Operation *view, const Index &offset,
                  const ExtentAnalysis &extents);

/// The same through all views that `value` is made by. It becomes their start.
Index lookThroughViews(mlir::Value &value, Index offset,
                       const ExtentAnalysis &extents);

/// Turns an offset into the input of `permute` into one into its result.
Index lookAhead(PermuteOp permute, const Index &offset,
                const ExtentAnalysis &extents);

} // namespace fuser

#endif // FUSER_KERNELS_STRIDES_H
