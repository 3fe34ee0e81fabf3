//===- Gpu.h - Internal: the GPU to compile for -----------------*- C++ -*-===//

#ifndef FUSER_DRIVER_GPU_H
#define FUSER_DRIVER_GPU_H

#include "fuser/Runtime/Device.h"
#include "fuser/Support/DType.h"
#include "fuser/Support/Target.h"

namespace fuser {

/// The target for the first GPU, or the default one if it is missing or too
/// old. It tries the cheapest sources first: NVML alone takes 0.15 s, far
/// longer than compiling.
Target findPresentTarget();

/// The least time for `flops` of products in `type`, with the arithmetic that
/// `target` allows.
double getPeakProductSeconds(double flops, DType type, const Target &target,
                             const Device &device);

} // namespace fuser

#endif // FUSER_DRIVER_GPU_H
