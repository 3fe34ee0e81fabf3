//===- Group.h - The ops of one kernel --------------------------*- C++ -*-===//
//
// A group's members are the ops that compute. Views and numbers are free: every
// kernel that needs one repeats it.
//
//===----------------------------------------------------------------------===//

#ifndef FUSER_KERNELS_GROUP_H
#define FUSER_KERNELS_GROUP_H

#include "fuser/Dialect/Extents.h"
#include "fuser/Dialect/Views.h"
#include "fuser/KernelDialect/Ops.h"
#include "llvm/ADT/SetVector.h"

#include <any>

namespace fuser {

/// The expression for an offset may double with each view that it goes through,
/// so this many in a row are the most that a kernel looks through at once.
inline constexpr int kMaxRearrangements = 4;

/// Marks an op that only scales a product's operands or undoes that. Reports of
/// the model's kernels leave it out.
inline constexpr llvm::StringLiteral kScalingAttr = "scaling";

/// A tensor seen as `outer` x `length` x `inner`, and reduced along its middle.
struct Reduction {
  Size outer, length, inner;
  /// If not 0, each run of this many is reduced on its own.
  int64_t run = 0;
  /// An open length is cut into this many runs, each a multiple of `run`.
  int64_t shares = 0;

  /// The reduction over `dims`, unless a dimension that it keeps parts them.
  static std::optional<Reduction> over(llvm::ArrayRef<Size> shape,
                                       llvm::ArrayRef<int64_t> dims);

  bool isAlongRows() const { return inner == 1; }
  int64_t getRunCount() const;
  Size getInputCount() const { return outer * length * inner; }
  Size getResultCount() const { return outer * getRunCount() * inner; }

  friend bool operator==(const Reduction &, const Reduction &) = default;
};

/// Where a group's result lies within a `concat` that stands between groups. It
/// has `length` of each `pitch` elements, from `start` on.
struct JoinedPart {
  /// Returns nothing if `result` has memory of its own.
  static std::optional<JoinedPart> of(mlir::Value result);
  static JoinedPart of(ConcatOp whole, unsigned index);

  ConcatOp whole;
  int64_t start, length, pitch;
};

class KernelTemplate;

/// How a group runs as one kernel.
struct GroupPlan {
  const KernelTemplate *kind = nullptr;
  /// The first member that the template takes.
  mlir::Operation *anchor = nullptr;
  /// The size of the tensors that the kernel walks over.
  Size elements;
  /// What all of its reductions share.
  std::optional<Reduction> reduction;
  /// The members whose results each combine elements of several threads.
  llvm::SmallPtrSet<mlir::Operation *, 4> collectives;
  /// The results of the ops that start the kernel, in sets that share an
  /// epilogue.
  llvm::SmallVector<llvm::SmallVector<mlir::Value, 2>> slices;
  /// The values that come from those or from a collective, and so exist only in
  /// the threads that made them. Each has the index of its slices.
  llvm::DenseMap<mlir::Value, unsigned> resident;
  /// The residents that a permutation has moved, which their threads store far
  /// apart. A template that has any fills this in.
  llvm::DenseMap<mlir::Value, PermuteOp> permuted;
  /// Whatever else the template found out, for its own use.
  std::any details;
};

/// Why ops cannot be one kernel, in words for `explain`. It is false if they
/// can.
struct [[nodiscard]] Refusal {
  llvm::StringRef reason;

  explicit operator bool() const { return !reason.empty(); }
};

/// Whether a `Body` can compute `op` for any element, at any place.
bool isPointwise(mlir::Operation *op);

/// Whether `use` is the input of a `gather`, which only memory can hold.
bool isTable(mlir::OpOperand &use);

/// Whether `op` lays out an operand of a product, which only memory can hold.
bool writesOperand(mlir::Operation *op);

/// Whether each result of `op` needs a whole line of its operand.
bool needsWholeLines(mlir::Operation *op);

/// Whether `op` reduces along its last dimension, and no other.
bool reducesLastDim(ReductionOpInterface op);

/// Whether `op`, which may be null, squares its first operand.
bool isSquare(mlir::Operation *op);

/// How an op that `needsWholeLines` reduces, unless its dimensions are not
/// adjacent.
std::optional<Reduction> getReduction(mlir::Operation *op,
                                      const ExtentAnalysis &extents);

/// The bytes that writing or reading `value` usually moves: none for a spill.
int64_t estimateMovedBytes(mlir::Value value, const ExtentAnalysis &extents);

/// The results of `members` that other ops use, and so are stored.
llvm::SmallVector<mlir::Value>
getOutputs(llvm::ArrayRef<mlir::Operation *> members);

/// The ops of `group` that compute.
llvm::SmallVector<mlir::Operation *> getMembers(GroupOp group);

/// The tensors that `group` reads and writes.
llvm::SetVector<mlir::Value> getTensorsInMemory(GroupOp group);

/// Whether `group` computes in f64.
bool isWide(GroupOp group);

/// The rough number of GPU instructions that `op` takes for each element.
int estimateInstructions(mlir::Operation *op);
/// What a rough activation of base/quick_ops.cuh takes instead.
inline constexpr int kMaxRoughInstructions = 6;

} // namespace fuser

#endif // FUSER_KERNELS_GROUP_H
