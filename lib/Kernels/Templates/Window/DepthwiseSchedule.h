//===- DepthwiseSchedule.h - Tiles in shared memory -------------*- C++ -*-===//

#ifndef FUSER_LIB_KERNELS_TEMPLATES_WINDOW_DEPTHWISESCHEDULE_H
#define FUSER_LIB_KERNELS_TEMPLATES_WINDOW_DEPTHWISESCHEDULE_H

#include "WindowSchedule.h"

namespace fuser {

/// Marks a convolution for window/depthwise.cuh.
inline constexpr llvm::StringLiteral kStagedAttr = "staged";

/// That header explains the words.
struct DepthwiseSchedule {
  WindowSchedule patch;
  /// A tile's channels, and its patches.
  int channels = 0, tall = 1, wide = 1;
  int parts = 0;

  template <typename Visit>
  void visit(Visit each) {
    patch.visit(each);
    each("channels", channels);
    each("tall", tall);
    each("wide", wide);
    each("parts", parts);
  }

  friend bool operator==(const DepthwiseSchedule &,
                         const DepthwiseSchedule &) = default;

  int countThreads() const {
    return static_cast<int>(llvm::alignTo(channels * tall * wide, 32));
  }
  /// The inputs of a tile, down and across.
  std::array<int64_t, 2> getBox(const WindowProblem &problem) const;
  int64_t countSharedBytes(const WindowProblem &problem) const;
  /// How many fit in a multiprocessor.
  int countBlocks(const WindowProblem &problem) const;
  int64_t countTiles(const WindowProblem &problem,
                     const ExtentAnalysis &extents) const;
};

/// Whether window/depthwise.cuh can run it.
bool canBeStaged(ConvOp conv, const ExtentAnalysis &extents);

/// The parts that the sums of an image with so many pixels had best have.
int64_t countSummedParts(int64_t pixels);

/// Returns the cheapest schedule that has the group's own numbers, if any does.
DepthwiseSchedule scheduleDepthwise(const KernelSite &site,
                                    const WindowProblem &problem);

} // namespace fuser

#endif // FUSER_LIB_KERNELS_TEMPLATES_WINDOW_DEPTHWISESCHEDULE_H
