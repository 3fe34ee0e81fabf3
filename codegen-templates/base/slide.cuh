// How the windows of a convolution move along one axis.
#pragma once

namespace fuser {

template <int Taps, int Stride, int Dilation, int Before>
struct Slide {
  static constexpr int kTaps = Taps, kStride = Stride, kDilation = Dilation,
                       kBefore = Before;
};

} // namespace fuser
