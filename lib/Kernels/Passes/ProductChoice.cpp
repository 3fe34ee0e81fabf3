//===- ProductChoice.cpp - fuser's product or the library's ---------------===//
//
// Times are in units of that to move a byte, so they hold for a GPU of any
// size.
//
//===----------------------------------------------------------------------===//

#include "ProductChoice.h"
#include "llvm/Support/MathExtras.h"

#include <algorithm>

using namespace fuser;

/// A small kernel takes about 3 µs; this is one multiprocessor's share of them.
constexpr double kLaunchBytes = 68e3;
/// The library's 16-bit product is up to this much faster than fuser's.
constexpr double kLibraryLead = 1.04;

bool ProductChoice::beatsLibrary(const Target &target) const {
  bool isSplit = !isNarrow && target.precision == Precision::Fp32;
  double width = isNarrow ? 2 : 4, packedWidth = isSplit ? 4 : 2;
  double launch = kLaunchBytes * target.multiprocessors;
  auto countFlops = [&](int64_t tile) {
    double flops = 2.0 * static_cast<double>(batch);
    for (int64_t size : {rows, columns, inner})
      flops *= static_cast<double>(llvm::alignTo(size, tile));
    return flops;
  };
  auto operands = static_cast<double>(input.elements + weight.elements);
  double resultBytes = width * static_cast<double>(batch * rows * columns);

  double halfRate = target.rates.half;
  double libraryRate = isSplit    ? target.rates.twoInputs
                       : isNarrow ? halfRate
                                  : halfRate / 2;
  double library =
      std::max(countFlops(1) / libraryRate, operands * width + resultBytes);
  if (hasEpilogue)
    library += 2 * resultBytes + launch;

  double own =
      kLibraryLead * std::max(countFlops(64) * (isSplit ? 3 : 1) / halfRate,
                              operands * packedWidth + resultBytes);
  // A transposed operand is usually read twice: its rows are measured first.
  for (const Operand &operand : {input, weight})
    if (operand.isPacked)
      own += launch + static_cast<double>(operand.elements) *
                          (width * (1 + operand.isTransposed) + packedWidth);
  return own < library || target.avoidsLibrary;
}

bool Tf32Choice::beatsScaling(const Target &target) const {
  auto inputs = static_cast<double>(rows * inner),
       weights = static_cast<double>(columns * inner);
  auto estimate = [&](double width) {
    double multiplying =
        width * inputs * static_cast<double>(columns) / target.rates.half;
    return std::max(multiplying, width * (inputs + weights) +
                                     4 * static_cast<double>(rows * columns));
  };
  double scaling =
      isScalingFree ? 0 : kLaunchBytes * target.multiprocessors + 6 * inputs;
  return estimate(4) < estimate(2) + scaling;
}
