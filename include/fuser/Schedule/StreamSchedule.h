//===- StreamSchedule.h - Threads for the memory-bound kernels --*- C++ -*-===//

#ifndef FUSER_SCHEDULE_STREAMSCHEDULE_H
#define FUSER_SCHEDULE_STREAMSCHEDULE_H

#include "fuser/Support/Target.h"

namespace fuser {

/// What a row or column kernel walks over, at the row count to tune for.
struct StreamProblem {
  /// The tensor is `outer` x `length` x `inner`, reduced along its middle.
  int64_t outer = 1, length = 1, inner = 1;
  bool hasDynamicLength = false;
  /// Elements in a vector.
  int width = 1;
  /// The most 32-bit words that are kept for each element at one time.
  int keptWords = 0;
};

/// The numbers of row.cuh.
struct RowSchedule {
  int threads = 0, lanes = 0, slots = 0;
};

/// The numbers of column.cuh.
struct ColumnSchedule {
  int threads = 0, lanes = 0;
};

RowSchedule scheduleRows(const StreamProblem &problem, const Target &target);
ColumnSchedule scheduleColumns(const StreamProblem &problem,
                               const Target &target);

/// The run into which a reduction is best cut so that it fills the GPU, or 0.
int64_t chooseReductionRun(const StreamProblem &problem, const Target &target);

} // namespace fuser

#endif // FUSER_SCHEDULE_STREAMSCHEDULE_H
