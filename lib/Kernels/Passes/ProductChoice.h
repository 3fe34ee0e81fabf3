//===- ProductChoice.h - fuser's product or the library's -------*- C++ -*-===//

#ifndef FUSER_LIB_KERNELS_PASSES_PRODUCTCHOICE_H
#define FUSER_LIB_KERNELS_PASSES_PRODUCTCHOICE_H

#include "fuser/Support/Target.h"

namespace fuser {

/// A product of two inputs, at the sizes to tune for.
struct ProductChoice {
  struct Operand {
    int64_t elements = 0;
    bool isTransposed = false;
    /// Whether fuser's kernel needs another to lay it out first.
    bool isPacked = false;
  };

  int64_t batch = 1, rows = 0, columns = 0, inner = 0;
  Operand input, weight;
  /// Whether the operands have 16 bits.
  bool isNarrow = false;
  /// Whether more work follows that the library would leave to a kernel.
  bool hasEpilogue = false;

  /// Whether fuser's kernel, with its packing, is expected to be the faster.
  bool beatsLibrary(const Target &target) const;
};

/// An f32 product with a prepared weight that may round its operands to TF32.
struct Tf32Choice {
  int64_t rows = 0, columns = 0, inner = 0;
  /// Whether the kernel that makes the input could scale it for nothing.
  bool isScalingFree = false;

  /// Whether TF32 instructions on the operands as they are beat f16 ones, which
  /// are twice as fast but need scaled copies.
  bool beatsScaling(const Target &target) const;
};

} // namespace fuser

#endif // FUSER_LIB_KERNELS_PASSES_PRODUCTCHOICE_H
