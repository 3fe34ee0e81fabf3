//===- WindowSchedule.h - The patch that a thread takes ---------*- C++ -*-===//

#ifndef FUSER_LIB_KERNELS_TEMPLATES_WINDOW_WINDOWSCHEDULE_H
#define FUSER_LIB_KERNELS_TEMPLATES_WINDOW_WINDOWSCHEDULE_H

#include "WindowProblem.h"
#include "fuser/Kernels/KernelTemplate.h"

namespace fuser {

struct WindowSchedule {
  /// The outputs of a thread.
  int features = 1, rows = 1, columns = 1;
  /// The steps of one pass.
  int down = 1, across = 1;

  int countOutputs() const { return features * rows * columns; }

  template <typename Visit>
  void visit(Visit each) {
    each("features", features);
    each("rows", rows);
    each("columns", columns);
    each("down", down);
    each("across", across);
  }

  friend bool operator==(const WindowSchedule &,
                         const WindowSchedule &) = default;
};

/// What follows from a schedule.
struct PatchAccess {
  PatchAccess(const KernelSite &site, const WindowProblem &problem,
              const WindowSchedule &schedule);

  /// Elements in a vector.
  int loadWidth = 1, storeWidth = 1;
  /// Of inputs, in one pass.
  int loads;
  /// As in window/patch.cuh.
  int band = 0, run = 0;
  bool hasWideTotals = false;
  /// About what a thread needs.
  int registers;
};

/// The most that a patch can have, for its registers and its code.
int getMostOutputs(llvm::ArrayRef<mlir::Operation *> epilogue,
                   const WindowProblem &problem);

/// Returns the cheapest schedule that has the group's own numbers, if any does.
WindowSchedule scheduleWindows(const KernelSite &site,
                               const WindowProblem &problem);

} // namespace fuser

#endif // FUSER_LIB_KERNELS_TEMPLATES_WINDOW_WINDOWSCHEDULE_H
