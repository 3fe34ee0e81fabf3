//===- Prologue.h - What a convolution's loader computes --------*- C++ -*-===//

#ifndef FUSER_LIB_KERNELS_TEMPLATES_CONVOLUTION_PROLOGUE_H
#define FUSER_LIB_KERNELS_TEMPLATES_CONVOLUTION_PROLOGUE_H

#include "fuser/Kernels/Index.h"
#include "fuser/Kernels/Planner.h"

namespace fuser {

/// How a convolution's input follows from tensors in memory: by joining their
/// channels, and then by elementwise ops such as those of a norm.
struct Prologue {
  /// The loader has room for so many of each.
  static constexpr size_t kMaxSources = 4, kMaxCoefficients = 4;

  /// Fills it in. `ops` are the members ahead of the convolution.
  Refusal trace(mlir::Value input, llvm::ArrayRef<mlir::Operation *> ops,
                const ExtentAnalysis &extents);

  /// An element's offset in `input`, which has a row for each channel of each
  /// image.
  static Index locate(mlir::Value input, const ExtentAnalysis &extents);

  struct Source {
    mlir::Value tensor;
    int64_t channels;
  };
  llvm::SmallVector<Source, 1> sources;
  /// The images that the elementwise ops start from: a source, or their join.
  mlir::Value images;
  /// Their other operands, which vary only from row to row, and their offsets.
  std::vector<std::pair<mlir::Value, Index>> coefficients;
};

} // namespace fuser

#endif // FUSER_LIB_KERNELS_TEMPLATES_CONVOLUTION_PROLOGUE_H
