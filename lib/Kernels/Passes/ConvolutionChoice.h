//===- ConvolutionChoice.h - Where a convolution runs -----------*- C++ -*-===//

#ifndef FUSER_KERNELS_PASSES_CONVOLUTIONCHOICE_H
#define FUSER_KERNELS_PASSES_CONVOLUTIONCHOICE_H

#include "fuser/Dialect/Extents.h"
#include "fuser/Dialect/TensorBuilder.h"
#include "fuser/Support/Target.h"

namespace fuser {

/// The f16 terms of each operand on the tensor cores.
int64_t countTerms(ConvOp conv, const Target &target);

/// Whether its type, its precision and its groups allow them, and fill them.
bool suitsTensorCores(ConvOp conv, const ExtentAnalysis &extents,
                      const Target &target);

/// Whether shared memory also holds the patch of some tile.
bool hasSchedule(ConvOp conv, const ExtentAnalysis &extents,
                 const Target &target);

/// Whether a `linear` could stand for it, with no loss of precision.
bool mayBeProduct(ConvOp conv, const Target &target);

/// Builds that `linear`, with the convolution's scale and bias. The `rows` have
/// the taps of an output each, in the order of `weight`'s rows.
mlir::Value buildAsProduct(TensorBuilder &builder, ConvOp conv,
                           mlir::Value rows, mlir::Value weight,
                           const Target &target);

/// Gives channels-last `sums` the convolution's scale, bias and type.
mlir::Value finishSums(TensorBuilder &builder, ConvOp conv, mlir::Value sums);

} // namespace fuser

#endif // FUSER_KERNELS_PASSES_CONVOLUTIONCHOICE_H
