//===- MlirFile.h - Reads an MLIR model within the limits -------*- C++ -*-===//

#ifndef FUSER_LIB_DRIVER_MLIRFILE_H
#define FUSER_LIB_DRIVER_MLIRFILE_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "llvm/Support/SourceMgr.h"

namespace fuser {

/// Parses and verifies the main buffer, which is text or bytecode. For a bad
/// file it emits an error and returns null.
mlir::OwningOpRef<mlir::ModuleOp> parseMlirFile(const llvm::SourceMgr &sources,
                                                mlir::MLIRContext *context);

/// Emits an error if `value` has too many dimensions or elements. A dynamic
/// size counts as `openSize`.
mlir::LogicalResult verifyShapeLimits(mlir::Value value, int64_t openSize);

} // namespace fuser

#endif // FUSER_LIB_DRIVER_MLIRFILE_H
