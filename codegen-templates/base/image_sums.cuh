// Where an epilogue leaves the sums of its images.
#pragma once

namespace fuser {

/// Each channel over the pixels, and with two `Moments` its squares too, as
/// [image][part][moment][channel].
template <int Moments, int Parts, bool Averages>
struct ImageSums {
  double *start;
};

} // namespace fuser
