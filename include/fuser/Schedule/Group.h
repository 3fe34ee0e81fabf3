//===- Group.h - Which template can run a set of ops ------------*- C++ -*-===//
//
// A group's members are the ops that compute. Views and numbers are free: every
// kernel that needs one repeats it.
//
//===----------------------------------------------------------------------===//

#ifndef FUSER_SCHEDULE_GROUP_H
#define FUSER_SCHEDULE_GROUP_H

#include "fuser/Dialect/Extents.h"
#include "fuser/Dialect/Views.h"

#include <variant>

namespace fuser {

/// The longest run that a product's epilogue can reduce.
inline constexpr int64_t kMaxEpilogueRun = 128;
/// The rows that one warp of an epilogue holds. It can reduce runs that divide
/// them.
inline constexpr int64_t kEpilogueRows = 16;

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

/// How a group runs as one kernel.
struct GroupPlan {
  GroupKind kind = GroupKind::Elementwise;
  /// The size of the tensors that the kernel walks over.
  Size elements;
  /// What all of its reductions share.
  std::optional<Reduction> reduction;
  mlir::Operation *product = nullptr;
  /// The results of the product, in sets that share an epilogue.
  llvm::SmallVector<llvm::SmallVector<mlir::Value, 2>> slices;
  /// The values that come from the product or a reduction, and so exist only in
  /// the threads that made them. Each has the index of its slices.
  llvm::DenseMap<mlir::Value, unsigned> resident;
};

/// Why ops cannot be one kernel, in words for `explain`.
struct Refusal {
  llvm::StringRef reason;
};

bool isProduct(mlir::Operation *op);

/// Whether `op` lays out an operand of a product, which only memory can hold.
bool writesOperand(mlir::Operation *op);

/// Whether each result of `op` needs a whole line of its operand.
bool needsWholeLines(mlir::Operation *op);

/// Whether a library can multiply by `weight`, add `bias` and only then round
/// to `resultType`, if the input has the weight's type.
bool libraryTakesBias(mlir::Value weight, mlir::Value bias,
                      mlir::Type resultType);

/// The bytes that writing or reading `value` usually moves: none for a spill.
int64_t estimateMovedBytes(mlir::Value value, const ExtentAnalysis &extents);

/// The results of `members` that other ops use, and so are stored.
llvm::SmallVector<mlir::Value>
getOutputs(llvm::ArrayRef<mlir::Operation *> members);

/// Plans the kernel for `members`, which are in the order of their block.
std::variant<GroupPlan, Refusal>
planGroup(llvm::ArrayRef<mlir::Operation *> members,
          const ExtentAnalysis &extents);

/// The rough number of GPU instructions that `op` takes for each element.
int estimateInstructions(mlir::Operation *op);

} // namespace fuser

#endif // FUSER_SCHEDULE_GROUP_H
