// Convolutions of any kind, in plain arithmetic.
#pragma once

#include "window/patch.cuh"

namespace fuser {

/// Adds `multiply(input, weight)` for each term to the totals of a patch.
template <class Config, class Input, class Weight, class Multiply>
__device__ __forceinline__ void
addTerms(const Patch<Config> &patch, Input input, Weight weight,
         Multiply multiply, PatchTotals<Config, Sum> &totals) {
  using T = typename Config::Scalar;
  using Own = Patch<Config>;
  using Coordinate = typename Config::Coordinate;
  constexpr int kDown = Own::Height::kSteps, kAcross = Own::Width::kSteps;

  Index group = patch.image * (patch.features / Config::kGroupFeatures) +
                patch.feature / Config::kGroupFeatures;
  for (Coordinate channel = 0; channel < Config::kGroupChannels; ++channel)
    patch.forEachPass([&](typename Own::Pass passIndex) {
      auto filter = generate<Own::kFeatures * kDown * kAcross>([&](int i) {
        int down = i / kAcross % kDown, across = i % kAcross;
        Coordinate tap = ((channel * Own::Depth::kTaps +
                           patch.depth.getTap(passIndex.z, 0)) *
                              Own::Height::kTaps +
                          patch.height.getTap(passIndex.y, down)) *
                             Own::Width::kTaps +
                         patch.width.getTap(passIndex.x, across);
        Index feature = Index(patch.feature) + i / kAcross / kDown;
        return patch.height.hasTap(passIndex.y, down) &
                       patch.width.hasTap(passIndex.x, across)
                   ? T(weight(At{feature, Index(tap), 0}))
                   : T(0);
      });
      patch.slide(
          input, group * Config::kGroupChannels + channel, passIndex, T(0),
          [&](typename Own::Term term, T value, bool isInside) {
            // Padding is multiplied, which shows if a weight is not finite.
            // A transposed convolution has none.
            if (Config::kIsTransposed && !isInside)
              return;
#pragma unroll
            for (int feature = 0; feature < Own::kFeatures; ++feature)
              totals.running
                  .lanes[Own::getNumber(feature, term.row, term.column)] +=
                  multiply(
                      value,
                      filter.lanes[(feature * kDown + term.down) * kAcross +
                                   term.across]);
          });
      totals.endPass();
    });
}

/// Puts NaN in the totals where an infinite input meets a mark.
template <class Config, class Input, class Marks>
__device__ __forceinline__ void meetMarks(const Patch<Config> &patch,
                                          Input input, Marks marks,
                                          PatchTotals<Config, Sum> &totals) {
  using T = typename Config::Scalar;
  bool isAnyInfinite = false;
#pragma unroll
  for (int i = 0; i < Patch<Config>::kCount; ++i)
    isAnyInfinite |= fabs(totals.get(i)) == infinity<T>();
  if (isAnyInfinite)
    addTerms(
        patch, input, marks,
        [](T value, T mark) {
          return fabs(value) == infinity<T>() && mark != 0 ? notANumber<T>()
                                                           : T(0);
        },
        totals);
}

/// A group turns `Config::kGroupChannels` into `Config::kGroupFeatures`, of
/// which a patch has some. `weight(at)` has a row for each feature, and so have
/// the `marks` of a `kernel.marked_conv`.
template <class Config, class Input, class Weight, class Marks, class Epilogue>
__device__ __forceinline__ void
runConv(WindowSizes<typename Config::Coordinate> sizes, Input input,
        Weight weight, Marks marks, Epilogue epilogue,
        Share share = getShareOfGrid()) {
  using T = typename Config::Scalar;
  using Own = Patch<Config>;
  forEachPatch<Config>(sizes, share, [&](const Own &patch) {
    PatchTotals<Config, Sum> totals;
    addTerms(
        patch, input, weight, [](T value, T factor) { return value * factor; },
        totals);
    if constexpr (Config::kHasNanMarks)
      meetMarks(patch, input, marks, totals);
    patch.finish(epilogue, [&](int feature, int row, int column) {
      return totals.get(Own::getNumber(feature, row, column));
    });
  });
}

} // namespace fuser
