//===- SpelledSoftmax.h - Names the softmax of an attention -----*- C++ -*-===//

#ifndef FUSER_LIB_KERNELS_PASSES_SPELLEDSOFTMAX_H
#define FUSER_LIB_KERNELS_PASSES_SPELLEDSOFTMAX_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace fuser {

/// Where `x` comes from a product of two inputs, and `e` is `exp(x - amax(x))`,
/// replaces each of these, and leaves its ops dead:
///
///   e / sum(e), softmax(x - amax(x)), exp(log_softmax(x))  ->  softmax(x)
///   (e @ v) / sum(e)  ->  softmax(x) @ v
///
/// `exp(x - logsumexp(x))` is none: a row of the lowest float gives ones.
void nameSpelledSoftmaxes(mlir::func::FuncOp function);

} // namespace fuser

#endif // FUSER_LIB_KERNELS_PASSES_SPELLEDSOFTMAX_H
