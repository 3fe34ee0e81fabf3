//===- WindowProduct.h - A convolution on the product's kernel --*- C++ -*-===//
//
// Between channels-last images, TMA can load each tap of a window as a part of
// the row of a matrix. That reads a pixel from L2 once for each tap, but needs
// no converters, fills every tile, and can split a long sum.
//
//===----------------------------------------------------------------------===//

#ifndef FUSER_LIB_KERNELS_PASSES_WINDOWPRODUCT_H
#define FUSER_LIB_KERNELS_PASSES_WINDOWPRODUCT_H

#include "fuser/Dialect/Extents.h"
#include "fuser/Dialect/TensorBuilder.h"
#include "fuser/Support/Target.h"
#include "fuser/Transforms/WeightMakeup.h"

namespace fuser {

/// Whether the product's kernel can run a convolution that suits the tensor
/// cores.
bool mayBeWindowProduct(ConvOp conv, const ExtentAnalysis &extents,
                        const WeightMakeup &makeup, const Target &target);

/// The cycles that it would save over the convolution's kernel.
double estimateWindowProductGain(ConvOp conv, const ExtentAnalysis &extents,
                                 const Target &target);

/// Both `pixels`, the input, and the result are channels-last.
mlir::Value buildWindowProduct(TensorBuilder &builder, ConvOp conv,
                               mlir::Value pixels);

} // namespace fuser

#endif // FUSER_LIB_KERNELS_PASSES_WINDOWPRODUCT_H
