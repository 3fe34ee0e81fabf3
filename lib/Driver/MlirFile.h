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

/// Emits an error if `value` has too many dimensions or elements. Dynamic
/// sizes count as in `expected`, or else as 1.
mlir::LogicalResult verifyShapeLimits(mlir::Value value,
                                      llvm::ArrayRef<int64_t> expected = {});

} // namespace fuser

#endif // FUSER_LIB_DRIVER_MLIRFILE_H
