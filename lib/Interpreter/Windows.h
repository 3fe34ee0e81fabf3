//===- Windows.h - The loops of convolutions and pools ----------*- C++ -*-===//
//
// Each computes in f64 and fills a result that the caller has allocated.
//
//===----------------------------------------------------------------------===//

#ifndef FUSER_LIB_INTERPRETER_WINDOWS_H
#define FUSER_LIB_INTERPRETER_WINDOWS_H

#include "fuser/Dialect/Window.h"
#include "fuser/Support/Tensor.h"

namespace fuser {

/// The operands of a `fuser.conv`. The pointers may be null.
struct ConvOperands {
  const Tensor &input, &weight;
  const Tensor *scale = nullptr, *bias = nullptr;
  /// An infinity that meets one that is not 0 gives NaN.
  const Tensor *marks = nullptr;
};

/// `advance` is told each share of the work that is done.
void convolve(const ConvOperands &operands, llvm::ArrayRef<WindowAxis> axes,
              Tensor &result, llvm::function_ref<void(double)> advance);

/// Stores `reduce` of the elements of `input` in each window.
void reduceWindows(const Tensor &input, llvm::ArrayRef<WindowAxis> axes,
                   Tensor &result,
                   llvm::function_ref<double(llvm::ArrayRef<double>)> reduce);

/// Lists the windows over channels-last `images` as `rows`, which has their
/// pixels and starts as zeros. Each tap has an equal share of a row.
void listWindows(const Tensor &images, llvm::ArrayRef<WindowAxis> axes,
                 Tensor &rows);

} // namespace fuser

#endif // FUSER_LIB_INTERPRETER_WINDOWS_H
