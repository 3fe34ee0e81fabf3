//===- DepthwiseSchedule.h - Tiles in shared memory -------------*- C++ -*-===//

#ifndef FUSER_LIB_KERNELS_TEMPLATES_WINDOW_DEPTHWISESCHEDULE_H
#define FUSER_LIB_KERNELS_TEMPLATES_WINDOW_DEPTHWISESCHEDULE_H

#include "Expansion.h"
#include "WindowSchedule.h"

namespace fuser {

/// Marks a convolution for window/depthwise.cuh.
inline constexpr llvm::StringLiteral kStagedAttr = "staged";

struct DepthwiseProblem : WindowProblem {
  using WindowProblem::WindowProblem;
  /// For a group with these `members`.
  DepthwiseProblem(const GroupPlan &plan,
                   llvm::ArrayRef<mlir::Operation *> members,
                   const ExtentAnalysis &extents);

  std::optional<Expansion> expansion;
  /// The convolution and what follows it.
  llvm::SmallVector<mlir::Operation *> epilogue;
};

/// That header explains the words.
struct DepthwiseSchedule {
  WindowSchedule patch;
  /// A tile's channels, and its patches.
  int channels = 0, tall = 1, wide = 1;
  int parts = 0;
  /// The tiles that load at a time.
  int stages = 2;

  template <typename Visit>
  void visit(Visit each) {
    patch.visit(each);
    each("channels", channels);
    each("tall", tall);
    each("wide", wide);
    each("parts", parts);
    each("stages", stages);
  }

  friend bool operator==(const DepthwiseSchedule &,
                         const DepthwiseSchedule &) = default;

  int countThreads(const DepthwiseProblem &problem) const {
    return static_cast<int>(
        llvm::alignTo(channels * tall * wide, problem.expansion ? 128 : 32));
  }
  /// The inputs of a tile, down and across.
  std::array<int64_t, 2> getBox(const WindowProblem &problem) const;
  /// The sums of an expansion that each thread holds.
  int64_t countExpanded(const DepthwiseProblem &problem) const;
  int64_t countSharedBytes(const DepthwiseProblem &problem) const;
  /// How many fit in a multiprocessor.
  int countBlocks(const DepthwiseProblem &problem) const;
  int64_t countTiles(const WindowProblem &problem,
                     const ExtentAnalysis &extents) const;
};

/// Whether window/depthwise.cuh can run it.
bool canBeStaged(ConvOp conv, const ExtentAnalysis &extents);

/// The parts that the sums of an image with so many pixels had best have.
int64_t countSummedParts(int64_t pixels);

/// Returns the cheapest schedule that has the group's own numbers, if any does.
DepthwiseSchedule scheduleDepthwise(const KernelSite &site);

/// Whether its expansion costs less there than in a kernel of its own.
bool gainsByExpanding(DepthwiseProblem problem, const ExtentAnalysis &extents);

} // namespace fuser

#endif // FUSER_LIB_KERNELS_TEMPLATES_WINDOW_DEPTHWISESCHEDULE_H
