//===- ConvolutionCost.h - How long a convolution's tiles take --*- C++ -*-===//

#ifndef FUSER_LIB_KERNELS_TEMPLATES_CONVOLUTION_CONVOLUTIONCOST_H
#define FUSER_LIB_KERNELS_TEMPLATES_CONVOLUTION_CONVOLUTIONCOST_H

#include "Geometry.h"

namespace fuser {

/// The cycles in which a block does so many tiles.
double estimateCycles(const Cell &cell, const ConvolutionSchedule &schedule,
                      const PatchLayout &patch, const StepCounts &steps,
                      int64_t tiles);

} // namespace fuser

#endif // FUSER_LIB_KERNELS_TEMPLATES_CONVOLUTION_CONVOLUTIONCOST_H
