//===- HeadLayout.h - Heads that TMA reads where they lie -------*- C++ -*-===//

#ifndef FUSER_LIB_KERNELS_TEMPLATES_ATTENTION_HEADLAYOUT_H
#define FUSER_LIB_KERNELS_TEMPLATES_ATTENTION_HEADLAYOUT_H

#include "fuser/Kernels/Index.h"
#include "fuser/Kernels/KernelInterface.h"

namespace fuser {

/// A view `[..., tokens, channels]` of a tensor in memory, as the dimensions of
/// a tensor map.
struct HeadLayout {
  /// Returns nothing if no tensor map can describe `view`.
  static std::optional<HeadLayout> of(mlir::Value view,
                                      const ExtentAnalysis &extents);

  /// A box is a line of the channels of so many tokens.
  TensorMap getMap(const KernelInterface &interface, int64_t boxTokens) const;

  /// Prints the `HeadCorner` of the view's matrix number `matrix`.
  std::string printCorner(const Index &matrix) const;

  /// Evenly spaced elements.
  struct Run {
    Size size, stride;
  };

  mlir::Value base;
  /// With a stride of 0 where the view repeats.
  llvm::SmallVector<Run> heads;
  Run tokens;
  Size channels, offset;
};

} // namespace fuser

#endif // FUSER_LIB_KERNELS_TEMPLATES_ATTENTION_HEADLAYOUT_H
