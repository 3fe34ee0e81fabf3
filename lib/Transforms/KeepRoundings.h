//===- KeepRoundings.h - Sums that are there to round -----------*- C++ -*-===//

#ifndef FUSER_TRANSFORMS_KEEPROUNDINGS_H
#define FUSER_TRANSFORMS_KEEPROUNDINGS_H

#include "mlir/IR/Operation.h"

namespace fuser {

/// Puts casts around each sum that is written for its rounding, as the first in
/// `(y + 12582912) - 12582912` is. No rewrite crosses such a cast, and it
/// rounds wherever more digits would be kept: in a kernel, and in `prepare`.
void keepRoundings(mlir::Operation *function);

} // namespace fuser

#endif // FUSER_TRANSFORMS_KEEPROUNDINGS_H
