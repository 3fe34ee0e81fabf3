//===- Accuracy.cpp - The accuracy contract -------------------------------===//

#include "fuser/Support/Accuracy.h"

#include <cmath>

using namespace fuser;

double fuser::measureError(const Tensor &result, const Tensor &exact) {
  if (result.getShape() != exact.getShape())
    return HUGE_VAL;
  double errorSquares = 0, exactSquares = 0;
  for (int64_t index = 0; index < exact.getElementCount(); ++index) {
    double found = result.get(index), wanted = exact.get(index);
    double rounded = roundTo(result.getType(), wanted);
    if (std::isfinite(rounded)) {
      errorSquares += (found - wanted) * (found - wanted);
      exactSquares += wanted * wanted;
    } else if (std::isnan(rounded) ? !std::isnan(found) : found != rounded) {
      return HUGE_VAL;
    }
  }
  double error =
      std::sqrt(errorSquares) / std::max(std::sqrt(exactSquares), 1e-30);
  return std::isnan(error) ? HUGE_VAL : error;
}

double fuser::getAllowedError(Precision precision, double referenceError) {
  return std::max(std::isfinite(referenceError) ? 2 * referenceError : 0,
                  precision == Precision::Tf32 ? 1e-3 : 1e-6);
}
