//===- Passes.td - Passes that suit any back end -----------*- tablegen -*-===//

#ifndef FUSER_TRANSFORMS_PASSES_TD
#define FUSER_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

#endif // FUSER_TRANSFORMS_PASSES_TD
