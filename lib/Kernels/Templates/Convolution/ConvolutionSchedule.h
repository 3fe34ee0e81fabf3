//===- ConvolutionSchedule.h - Tiles for the convolution --------*- C++ -*-===//

#ifndef FUSER_LIB_KERNELS_TEMPLATES_CONVOLUTION_CONVOLUTIONSCHEDULE_H
#define FUSER_LIB_KERNELS_TEMPLATES_CONVOLUTION_CONVOLUTIONSCHEDULE_H

#include "Geometry.h"
#include "fuser/Support/Target.h"

namespace fuser {

/// The tensor cores truncate as they add, which two terms must not show.
inline constexpr int64_t kMaxExactSteps = 9;

struct RatedSchedule {
  ConvolutionSchedule schedule;
  /// The estimated time.
  double cycles;
};

/// Returns the fastest schedule that has the numbers of `fixed`, which may be
/// null.
std::optional<RatedSchedule>
scheduleConvolution(const ConvolutionProblem &problem, const Target &target,
                    mlir::Attribute fixed = {});

/// It does not depend on the target.
bool hasSchedule(const ConvolutionProblem &problem);

} // namespace fuser

#endif // FUSER_LIB_KERNELS_TEMPLATES_CONVOLUTION_CONVOLUTIONSCHEDULE_H
