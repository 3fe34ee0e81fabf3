//===- Import.h - From a model file to the fuser dialect --------*- C++ -*-===//

#ifndef FUSER_IMPORT_IMPORT_H
#define FUSER_IMPORT_IMPORT_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

#include <map>
#include <string>

namespace llvm {
class SourceMgr;
} // namespace llvm

namespace fuser {

struct ImportOptions {
  /// Values that replace those of the file's `sizes`.
  std::map<std::string, int64_t> sizes;
  /// The sizes that stay open until run time.
  std::vector<std::string> dynamicSizes;
};

/// Turns the main buffer, a JSON model, into a module that holds `@forward`,
/// whose arguments are the inputs and then the parameters. It loads the
/// dialects that it needs. For a bad model it emits one error and returns null.
mlir::OwningOpRef<mlir::ModuleOp>
importModel(const llvm::SourceMgr &sources, mlir::MLIRContext *context,
            const ImportOptions &options = {});

} // namespace fuser

#endif // FUSER_IMPORT_IMPORT_H
