//===- Expansion.h - A product ahead of a depthwise layer -------*- C++ -*-===//

#ifndef FUSER_LIB_KERNELS_TEMPLATES_WINDOW_EXPANSION_H
#define FUSER_LIB_KERNELS_TEMPLATES_WINDOW_EXPANSION_H

#include "fuser/KernelDialect/ProductOps.h"
#include "fuser/Kernels/Group.h"

namespace fuser {

/// A product and its epilogue, which window/expansion.cuh runs on each pixel
/// that a depthwise layer reads.
struct Expansion {
  /// Fills it in with those of `members` that make the input of `conv`.
  Refusal trace(ConvOp conv, llvm::ArrayRef<mlir::Operation *> members,
                const ExtentAnalysis &extents);

  /// Those of a pixel that the product reads.
  int64_t countInnerBytes() const;

  PackedProductOp product;
  /// With the product.
  llvm::SmallSetVector<mlir::Operation *, 8> ops;
};

} // namespace fuser

#endif // FUSER_LIB_KERNELS_TEMPLATES_WINDOW_EXPANSION_H
