//===- TrackedProgram.h - Internal: following parameters --------*- C++ -*-===//
//
// Under PyTorch the parameters outlive each call, and may change between any
// two. tracker.py keeps the memory that is described here.
//
//===----------------------------------------------------------------------===//

#ifndef FUSER_CODEGEN_TRACKEDPROGRAM_H
#define FUSER_CODEGEN_TRACKEDPROGRAM_H

#include "fuser/Support/Program.h"
#include "llvm/ADT/ArrayRef.h"

namespace mlir::func {
class FuncOp;
} // namespace mlir::func

namespace fuser {

/// A stored result starts with a stamp of the parameters that it was made from.
/// One of zeros fits none.
inline constexpr int64_t kStampBytes = 512;

/// A result of `prepare` that needs memory of its own.
struct StoredResult {
  /// A digest of how it is made. Programs can share a result that has the same
  /// formula and the same tensors for `params`.
  std::string formula;
  std::vector<unsigned> params;
  /// With the stamp.
  int64_t bytes = 0;
};

/// Where the results of a prepare function are.
struct PreparedLayout {
  struct Place {
    TensorSpec spec;
    /// Whether the result is a parameter as it is, which is read in place.
    bool isParam = false;
    /// Which parameter, or which stored result.
    unsigned index = 0;
  };

  static PreparedLayout find(mlir::func::FuncOp prepare);

  std::vector<StoredResult> stored;
  /// One for each result.
  std::vector<Place> places;
};

/// A program whose `forward` starts with a guard, which makes the stored
/// results again unless their stamps fit the parameters.
struct TrackedProgram {
  /// Its inputs are the model's inputs, its parameters and the stored results.
  /// It has no `prepare`. Its prepared buffer is the guard's, starts as zeros,
  /// and serves one set of stored results.
  Program program;
  size_t inputCount = 0;
  std::vector<StoredResult> stored;

  llvm::ArrayRef<TensorSpec> getInputs() const {
    return llvm::ArrayRef(program.inputs).take_front(inputCount);
  }
  llvm::ArrayRef<TensorSpec> getParams() const {
    return llvm::ArrayRef(program.inputs)
        .drop_front(inputCount)
        .drop_back(stored.size());
  }
};

} // namespace fuser

#endif // FUSER_CODEGEN_TRACKEDPROGRAM_H
