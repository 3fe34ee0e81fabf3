// A product whose input has a row for each window over channels-last images,
// which makes it a convolution. Only TMA sees those rows: each line of them is
// some channels of one tap.
#pragma once

#include "base/slide.cuh"
#include "product/operand.cuh"

namespace fuser {

/// How the windows move, and the terms of each.
template <class Down, class Across, int Inner>
struct Windows {
  static constexpr bool kExist = true;
  using Y = Down;
  using X = Across;
  static constexpr int kTapTerms = Inner / (Y::kTaps * X::kTaps);
};

struct NoWindows {
  static constexpr bool kExist = false;
};

/// Loads the input's part of each stage. If a cluster shares that, each block
/// loads one half for both.
template <class L, class Windows>
class WindowLoader {
public:
  __device__ __forceinline__ WindowLoader(const Operand &input, int firstRow)
      : map(*input.planes[0]), offset(kIsShared ? blockIdx.x % 2 * kRows : 0) {
    unsigned window = firstRow + offset, row = window / input.windowsAcross;
    first.x = window % input.windowsAcross * X::kStride - X::kBefore;
    first.y = row % input.windowsDown * Y::kStride - Y::kBefore;
    first.image = row / input.windowsDown;
  }

  __device__ __forceinline__ void load(unsigned char *to, unsigned line,
                                       Barrier &loaded) const {
    unsigned tap = line / kTapLines;
    WindowBox box = first;
    box.channel = line % kTapLines * L::kLineElements;
    box.tapX = tap % X::kTaps * X::kDilation;
    box.tapY = tap / X::kTaps * Y::kDilation;
    if constexpr (kIsShared)
      multicastBox(to + offset * L::kLineBytes, map, loaded, 0b11, box);
    else
      loadBox(to, map, loaded, box);
  }

private:
  using X = typename Windows::X;
  using Y = typename Windows::Y;

  static constexpr bool kIsShared = L::kClusterColumns == 2;
  static constexpr int kRows = L::kTileRows / L::kClusterColumns;
  static constexpr int kTapLines =
      divideUp(Windows::kTapTerms, L::kLineElements);

  const TensorMap &map;
  /// The rows of the tile ahead of this block's.
  int offset;
  WindowBox first;
};

} // namespace fuser
