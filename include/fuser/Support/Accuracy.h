//===- Accuracy.h - The accuracy contract -----------------------*- C++ -*-===//

#ifndef FUSER_SUPPORT_ACCURACY_H
#define FUSER_SUPPORT_ACCURACY_H

#include "fuser/Support/Target.h"
#include "fuser/Support/Tensor.h"

namespace fuser {

/// Returns ‖result − exact‖₂ / ‖exact‖₂ over the elements where `exact`,
/// rounded to the result's type, is finite. The error is infinite if the shapes
/// differ or if a NaN or an infinity is misplaced.
double measureError(const Tensor &result, const Tensor &exact);

/// Returns the most that the contract allows where PyTorch, or what stands in
/// for it, has `referenceError`.
double getAllowedError(Precision precision, double referenceError);

} // namespace fuser

#endif // FUSER_SUPPORT_ACCURACY_H
