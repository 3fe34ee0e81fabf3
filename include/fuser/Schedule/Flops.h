//===- Flops.h - The work that an op stands for -----------------*- C++ -*-===//

#ifndef FUSER_SCHEDULE_FLOPS_H
#define FUSER_SCHEDULE_FLOPS_H

#include "fuser/Dialect/Extents.h"

namespace fuser {

/// Counts elements, flops and bytes in a function, with each open size at its
/// hint. It takes any IR, and counts no work for ops of other dialects. Counts
/// are doubles, which cannot overflow.
class WorkCounter {
public:
  explicit WorkCounter(mlir::func::FuncOp function)
      : extents(ExtentAnalysis::guess(function)) {}

  /// Takes in an op that was added after its operands.
  void update(mlir::Operation *op) { (void)extents.update(op); }

  double countElements(mlir::Value value) const;
  double countBytes(mlir::Value value) const;

  /// Two for each multiply-add of a product, none for shape ops, and for any
  /// other op one for each element that it reads or writes, whichever is more.
  double countFlops(mlir::Operation *op) const;

  /// What the op would read and write as a kernel of its own. Views are free.
  double countMovedBytes(mlir::Operation *op) const;

private:
  ExtentAnalysis extents;
};

/// Rounds a count, which stops at the limits of the type.
int64_t toInteger(double count);

} // namespace fuser

#endif // FUSER_SCHEDULE_FLOPS_H
