//===- Passes.h - From and to upstream dialects -----------------*- C++ -*-===//

#ifndef FUSER_CONVERSION_PASSES_H
#define FUSER_CONVERSION_PASSES_H

#include "mlir/Pass/Pass.h"

namespace fuser {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "fuser/Conversion/Passes.h.inc"

/// Adds the upstream dialects that the conversions read and write.
void registerUpstreamDialects(mlir::DialectRegistry &registry);

} // namespace fuser

#endif // FUSER_CONVERSION_PASSES_H
