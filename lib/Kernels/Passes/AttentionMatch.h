//===- AttentionMatch.h - Attention, however it is spelled ------*- C++ -*-===//

#ifndef FUSER_LIB_KERNELS_PASSES_ATTENTIONMATCH_H
#define FUSER_LIB_KERNELS_PASSES_ATTENTIONMATCH_H

#include "BatchMap.h"
#include "fuser/Dialect/Parameters.h"
#include "fuser/Kernels/Group.h"

#include <variant>

namespace fuser {

/// A tensor as a batch of matrices. It may have fewer than two dimensions.
struct Matrices {
  mlir::Value value;
  BatchMap map;
  /// Whether what is meant is the transpose of each.
  bool isTransposed = false;

  bool operator==(const Matrices &) const = default;
};

/// The leading dimensions of `value`, and then the two of its matrices.
std::pair<Extents, Extents> splitMatrices(mlir::Value value,
                                          const ExtentAnalysis &extents);

/// Whether `op` is a reshape that leaves each matrix as it is.
bool keepsMatrices(mlir::Operation *op, const ExtentAnalysis &extents);

/// The positive number by which `op` multiplies its first operand, if it does.
std::optional<double> getPositiveFactor(mlir::Operation *op);

/// A softmax between two products, in the terms of `kernel.attention`.
struct AttentionMatch {
  /// The second product, and whether its matrices are the transposed result.
  mlir::Value result;
  bool isResultTransposed = false;
  Matrices query, key, value;
  std::vector<Matrices> terms;
  /// The body of the score function.
  std::unique_ptr<mlir::Block> function;
  bool zeroesEmptyRows = false;

  /// Starts the score function with a multiplication.
  void scaleProducts(double factor) const;
};

/// A refusal with no reason says that `softmax` does not even look like
/// attention, or that other kernels suit it better.
std::variant<AttentionMatch, Refusal>
matchAttention(SoftmaxOp softmax, const ExtentAnalysis &extents,
               const ParameterAnalysis &parameters);

} // namespace fuser

#endif // FUSER_LIB_KERNELS_PASSES_ATTENTIONMATCH_H
