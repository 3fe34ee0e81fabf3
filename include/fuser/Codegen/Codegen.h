//===- Codegen.h - From fused IR to a Program -------------------*- C++ -*-===//

#ifndef FUSER_CODEGEN_CODEGEN_H
#define FUSER_CODEGEN_CODEGEN_H

#include "fuser/Codegen/TrackedProgram.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace fuser {

/// Schedules and prints a kernel for each group of `forward` and of its
/// `fuser.prepare` function, and lays out their memory. Both must have been
/// through the kernel pipeline for the same target. The program's parameters
/// are the arguments of the prepare function.
mlir::FailureOr<Program> generateProgram(mlir::func::FuncOp forward,
                                         const Target &target);

/// The same, for a caller that keeps the parameters and may change them.
mlir::FailureOr<TrackedProgram>
generateTrackedProgram(mlir::func::FuncOp forward, const Target &target);

} // namespace fuser

#endif // FUSER_CODEGEN_CODEGEN_H
