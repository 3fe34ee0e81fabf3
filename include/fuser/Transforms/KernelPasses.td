//===- KernelPasses.td - Passes that shape CUDA kernels ----*- tablegen -*-===//

#ifndef FUSER_TRANSFORMS_KERNELPASSES_TD
#define FUSER_TRANSFORMS_KERNELPASSES_TD

include "mlir/Pass/PassBase.td"

#endif // FUSER_TRANSFORMS_KERNELPASSES_TD
