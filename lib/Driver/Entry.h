//===- Entry.h - The function that a program is made from -------*- C++ -*-===//

#ifndef FUSER_LIB_DRIVER_ENTRY_H
#define FUSER_LIB_DRIVER_ENTRY_H

#include "fuser/Driver/Signature.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace fuser {

/// A copy of a module's entry function, in a module of its own. It holds only
/// fuser ops, and its arguments and results have distinct names.
struct Entry {
  mlir::OwningOpRef<mlir::ModuleOp> module;
  mlir::func::FuncOp function;
  /// The constants that became the last parameters.
  llvm::SmallVector<mlir::ElementsAttr> constants;

  /// Takes the entry function of a module that has been raised.
  static mlir::FailureOr<Entry> extract(mlir::ModuleOp source);

  mlir::FailureOr<Signature> getSignature();

  /// Makes every op compute in f64. The arguments keep their types.
  void widenToF64();

  /// Makes kernels round each 16-bit result, as one kernel for each op would.
  void roundEachOp();
};

} // namespace fuser

#endif // FUSER_LIB_DRIVER_ENTRY_H
