//===- MemoryPlan.h - Where each tensor of a function lives -----*- C++ -*-===//

#ifndef FUSER_KERNELS_MEMORYPLAN_H
#define FUSER_KERNELS_MEMORYPLAN_H

#include "fuser/Dialect/Extents.h"
#include "fuser/Support/Program.h"

namespace fuser {

/// Places the tensors of a fused function. A group writes a result of the
/// function where it belongs; other tensors take turns in the workspace.
class MemoryPlan {
public:
  MemoryPlan(mlir::func::FuncOp function, const ExtentAnalysis &extents,
             llvm::ArrayRef<Address> arguments,
             llvm::ArrayRef<Address> results);

  /// The address of a tensor, or of the one that it reshapes.
  Address getAddress(mlir::Value value) const;

  /// Memory for one step's own use, which the next step may reuse.
  Address getScratch(int64_t bytes);
  /// Memory that nothing else will use.
  Address reserve(int64_t bytes);

  const ExtentAnalysis &getExtents() const { return extents; }
  Size getWorkspaceBytes() const { return workspaceBytes; }

  /// The results that no group writes in place.
  llvm::ArrayRef<Copy> getCopies() const { return copies; }

private:
  void placeInWorkspace(mlir::Block &block);

  const ExtentAnalysis &extents;
  llvm::DenseMap<mlir::Value, Address> addresses;
  std::vector<Copy> copies;
  Size workspaceBytes;
  Address scratch;
  int64_t scratchBytes = 0;
};

} // namespace fuser

#endif // FUSER_KERNELS_MEMORYPLAN_H
