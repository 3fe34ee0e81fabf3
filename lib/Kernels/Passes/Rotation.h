//===- Rotation.h - Rotary embeddings ---------------------------*- C++ -*-===//

#ifndef FUSER_LIB_KERNELS_PASSES_ROTATION_H
#define FUSER_LIB_KERNELS_PASSES_ROTATION_H

#include "fuser/Dialect/TensorBuilder.h"

namespace fuser {

/// `heads * cosines + concat(-second, first) * sines`, where `first` and
/// `second` are the halves of the last dimension of `heads`.
struct Rotation {
  static std::optional<Rotation> of(mlir::Value value);

  mlir::Value heads, cosines, sines;
};

/// Swaps the halves of the last dimension.
mlir::Value swapHalves(TensorBuilder &builder, mlir::Value value);

/// Negates the first half of the last dimension, so that the sines of a
/// rotation can multiply what `swapHalves` gives.
mlir::Value signSines(TensorBuilder &builder, mlir::Value sines, int64_t depth);

/// If `swapped` is made as by `swapHalves`, returns its operand.
mlir::Value findUnswapped(mlir::Value swapped);

} // namespace fuser

#endif // FUSER_LIB_KERNELS_PASSES_ROTATION_H
