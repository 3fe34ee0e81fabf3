// Pools over any windows.
#pragma once

#include "window/patch.cuh"

namespace fuser {

/// `Config::Op` combines the taps. A mean is their sum over their count.
template <class Config, class Input, class Epilogue>
__device__ __forceinline__ void
runPool(WindowSizes<typename Config::Coordinate> sizes, Input input,
        Epilogue epilogue, Share share = getShareOfGrid()) {
  using T = typename Config::Scalar;
  using Op = typename Config::Op;
  using Own = Patch<Config>;
  static_assert(Own::kFeatures == 1);
  // A power of two changes no digit, and keeps a mean's sum from overflowing.
  constexpr T kScale = T(1) / T(Index{1} << Config::kScaleBits);

  forEachPatch<Config>(sizes, share, [&](const Own &patch) {
    PatchTotals<Config, Op> totals;
    patch.forEachPass([&](typename Own::Pass passIndex) {
      patch.slide(
          input, patch.image * sizes.features + patch.feature, passIndex,
          Op::template identity<T>(),
          [&](typename Own::Term term, T value, bool) {
            T &total =
                totals.running.lanes[Own::getNumber(0, term.row, term.column)];
            total = Op{}(total, Config::kIsMean ? value * kScale : value);
          });
      totals.endPass();
    });
    patch.finish(epilogue, [&](int, int row, int column) {
      T total = totals.get(Own::getNumber(0, row, column));
      if constexpr (Config::kIsMean)
        total /= kScale *
                 T(patch.depth.countInputs(0) * patch.height.countInputs(row) *
                   patch.width.countInputs(column));
      return total;
    });
  });
}

} // namespace fuser
