//===- Dims.h - Following dims through views --------------------*- C++ -*-===//

#ifndef FUSER_TRANSFORMS_RULES_DIMS_H
#define FUSER_TRANSFORMS_RULES_DIMS_H

#include "fuser/Dialect/Views.h"

namespace fuser::rules {

inline bool variesAlong(mlir::Value value, int64_t dim) {
  return shapeOf(value)[dim] != 1;
}

/// Those of `dims` along which `value` varies.
Dims filterVarying(mlir::Value value, llvm::ArrayRef<int64_t> dims);

/// Whether `value` has size 1 wherever `frame` has.
bool fitsWithin(mlir::Value value, mlir::Value frame);

/// The dims whose size is not 1.
Dims getVaryingDims(llvm::ArrayRef<int64_t> shape);

/// The permutation that takes the varying dims of `shape` in the given order,
/// and leaves the others in place.
Dims placeDims(llvm::ArrayRef<int64_t> shape, llvm::ArrayRef<int64_t> order);

/// Skips only the reshapes that add or drop dims of size 1.
mlir::Value stripPadding(mlir::Value value);

/// Turns the n-th varying dim of `from` into the n-th varying dim of `to`.
Dims translate(llvm::ArrayRef<int64_t> dims, mlir::Value from, mlir::Value to);

/// The permutation that made `value`, padding aside, in terms of its own dims.
std::optional<Dims> findPermutation(mlir::Value value);

/// Dims on the two sides of a reshape that hold the same elements.
struct DimGroup {
  Dims from, to;
};

/// Returns the smallest such groups. Dims of size 1 are in none.
llvm::SmallVector<DimGroup> groupDims(llvm::ArrayRef<int64_t> from,
                                      llvm::ArrayRef<int64_t> to);

} // namespace fuser::rules

#endif // FUSER_TRANSFORMS_RULES_DIMS_H
