// The warps that keep a block's ring of boxes full, and tell it of its jobs.
#pragma once

#include "conv/box.cuh"
#include "conv/order.cuh"

namespace fuser {

template <class L, class Operands>
__device__ __forceinline__ void runCouriers(typename L::Storage &storage,
                                            const Operands &operands) {
  bool leads = threadIdx.x == 0;
  constexpr bool kNeedsAll = L::kGatherWidth > 0 || L::kHasPrologue;
  if (!kNeedsAll && !leads)
    return;
  JobOrder<L> order(operands.batch, L::pool(operands.outputs),
                    operands.counters);
  RingCursor<L::kBoxes> box;
  RingCursor<L::kJobs> entry;
#pragma unroll 1
  for (unsigned number = 0;; ++number, entry.advance()) {
    Job job = leads ? order.takeNext() : Job{};
    if (operands.isBackwards)
      job.image = operands.batch - 1 - job.image;
    constexpr unsigned kFilterJobs = L::kConsumers * L::kTilePatches;
    if (L::kIsInStep && leads && number % kFilterJobs == 0) {
      wait(storage.heeded, (number / kFilterJobs + 1) % 2);
      storage.needsFilter = !job.isPastEnd;
      arrive(storage.posted);
    }
    wait(storage.emptied[box.stage], box.parity ^ 1);
    if (leads)
      storage.jobs[entry.stage] = job;
    if constexpr (kNeedsAll) {
      syncNamed(L::kCourierBarrier, L::kCouriers);
      job = storage.jobs[entry.stage];
    }
#pragma unroll 1
    for (int index = 0; index < L::kPatchBoxes; ++index, box.advance()) {
      if (index > 0)
        wait(storage.emptied[box.stage], box.parity ^ 1);
      Barrier &loaded = storage.loaded[box.stage];
      if (!job.isPastEnd)
        startBox<L, L::kCouriers>(storage.boxes[box.stage], loaded, operands,
                                  job, index, threadIdx.x);
      else if (L::kGatherWidth > 0 || leads)
        arrive(loaded);
      if constexpr (L::kHasPrologue) {
#pragma unroll
        for (int first = 0; first < L::kBoxChannels; first += L::kCouriers)
          if (int own = first + threadIdx.x;
              own < L::kBoxChannels && !job.isPastEnd)
            storage.boxes[box.stage].coefficients[own] =
                operands.getCoefficients(job.image,
                                         getFirstChannel<L>(job) + own);
        arrive(loaded);
      }
    }
    if (job.isPastEnd)
      return;
  }
}

} // namespace fuser
