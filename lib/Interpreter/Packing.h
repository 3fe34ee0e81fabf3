//===- Packing.h - The tensor cores' operands, on the CPU -------*- C++ -*-===//

#ifndef FUSER_LIB_INTERPRETER_PACKING_H
#define FUSER_LIB_INTERPRETER_PACKING_H

#include "fuser/Dialect/Ops.h"
#include "fuser/Support/Tensor.h"

namespace fuser {

/// Fills `lines` as `fuser.pack` does.
void packRows(const Tensor &input, int64_t terms, Tensor &lines);

/// Fills `lines` and `notes` as `fuser.pack_weight` does.
void packWeight(const Tensor &weight, const Tensor &faint, const Tensor &size,
                int64_t terms, Tensor &lines, Tensor &notes);

/// Sets `input` and `weight` to the plain matrices, in f64, whose product is
/// that of a scaled `product`.
llvm::Error unpackOperands(PackedProductOp product,
                           llvm::ArrayRef<Tensor> operands, Tensor &input,
                           Tensor &weight);

} // namespace fuser

#endif // FUSER_LIB_INTERPRETER_PACKING_H
