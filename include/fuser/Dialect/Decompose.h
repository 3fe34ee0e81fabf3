//===- Decompose.h - Named ops in terms of plain ones -----------*- C++ -*-===//

#ifndef FUSER_DIALECT_DECOMPOSE_H
#define FUSER_DIALECT_DECOMPOSE_H

#include "mlir/IR/PatternMatch.h"

namespace fuser {

/// Spells out `softmax`, `log_softmax`, `normalize` and `var` as `reduce` and
/// elementwise ops, with intermediates of at least f32.
void populateDecompositionPatterns(mlir::RewritePatternSet &patterns);

} // namespace fuser

#endif // FUSER_DIALECT_DECOMPOSE_H
