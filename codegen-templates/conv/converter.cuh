// The warps that make patches of boxes, and find the scale of each.
#pragma once

#include "conv/inbox.cuh"
#include "conv/patch.cuh"

namespace fuser {

template <class L, class Operands>
class Converter {
public:
  __device__ __forceinline__ Converter(typename L::Storage &storage,
                                       const Operands &operands)
      : storage(storage), operands(operands),
        thread(threadIdx.x - L::kFirstConverter) {
    setGuess(0x1p11f);
  }

  /// A job past the end has boxes too, so that nothing waits to learn of it.
  __device__ __forceinline__ void run() {
    unsigned number = 0;
#pragma unroll 1
    for (;; patch.advance(), ++number) {
      Job &job = storage.jobs[number % L::kJobs];
      // The sums so far must suit the scale too.
      Survey before = number % kPassJobs == 0 ? Survey{} : survey;
      if (!write(job, before)) {
        if (__any_sync(~0u, seesEnd(job)))
          break;
        if constexpr (L::kIsScaled)
          rescale(job, before);
      }
      if (leads())
        Inbox<L>::ring(storage, number);
      releaseBox();
    }
    if (!leads())
      return;
#pragma unroll 1
    for (unsigned more = 1; more < L::kPatches; ++more) {
      patch.advance();
      awaitRoom();
    }
    storage.isOver = true;
#pragma unroll 1
    for (unsigned consumer = 0; consumer < L::kConsumers; ++consumer)
      Inbox<L>::ring(storage, number + consumer * L::kJobRun);
  }

private:
  static constexpr int kBoxes = L::kPatchBoxes;
  /// The jobs of one pass. If they go in step, the tiles share their scales.
  static constexpr unsigned kPassJobs =
      L::kSlices > 1 && L::kIsInStep ? L::kSlices *L::kConsumers : L::kSlices;
  /// A guess leaves this much room above the last top.
  static constexpr float kHeadroom = 8;

  /// Its warp has the fewest elements.
  __device__ __forceinline__ bool leads() const {
    return thread == L::kConverters - 1;
  }

  /// Only the lane that releases the box reads, since it vouches for the read.
  __device__ __forceinline__ bool seesEnd(const Job &job) const {
    return thread % 32 == 0 && job.isPastEnd;
  }

  __device__ __forceinline__ void meet() const {
    syncNamed(L::kConverterBarrier, L::kConverters);
  }

  __device__ __forceinline__ void awaitRoom() const {
    wait(storage.read[patch.stage], patch.parity ^ 1);
  }

  __device__ __forceinline__ void releaseBox() {
    __syncwarp();
    // Coefficients come by plain stores, which racecheck orders only after the
    // reads of threads that have arrived themselves.
    if (L::kHasPrologue || thread % 32 == 0)
      arrive(storage.emptied[box.stage]);
    box.advance();
  }

  /// The elements for which `scale` gives the results that the best would. A
  /// second term has digits two places further down, and a faint weight makes
  /// the scale show in any case.
  __device__ __forceinline__ Survey findRange(float scale) const {
    float unit = invertScale(scale);
    return {0x1p15f * unit,
            storage.isFilterIrregular
                ? 0
                : (L::kTerms == 2 ? 4 : 1) * kFaintLimit * unit};
  }

  __device__ __forceinline__ void setGuess(float scale) {
    guess = scale;
    range = findRange(scale);
  }

  /// Writes a patch at the guess, and keeps its last box. Returns false if the
  /// job needs another scale, or is past the end.
  __device__ __forceinline__ bool write(Job &job, Survey before) {
    PatchWriter<L> writer(storage.patches[patch.stage], guess, thread);
    writer.survey = before;
    bool isUnusual;
    awaitRoom();
#pragma unroll 1
    for (int index = 0;; ++index) {
      wait(storage.loaded[box.stage], box.parity);
      isUnusual = seesEnd(job);
      writer.add(storage.boxes[box.stage], index, operands, job);
      if (index == kBoxes - 1)
        break;
      releaseBox();
    }
    if constexpr (L::kIsScaled) {
      survey = writer.survey;
      isUnusual |= !survey.isWithin(range);
      if (leads())
        job.scale = guess;
    }
    publishToAsyncProxy();
    // Beside `wgmma`, each trip to shared memory takes hundreds of cycles.
    return !syncNamedAny(L::kConverterBarrier, L::kConverters, isUnusual);
  }

  /// Gives the patch a scale that does not depend on the guess.
  __device__ __forceinline__ void rescale(Job &job, Survey before) {
    survey = survey.settle();
    survey.add(before);
    if (Survey all = survey.gatherWarp(); thread % 32 == 0)
      storage.surveys[thread / 32] = all;
    meet();
#pragma unroll 1
    for (Survey part : storage.surveys)
      survey.add(part);
    float best = survey.getBestScale();
    if (leads()) {
      job.scale = best;
      job.hasFaint = survey.hasBelow(kFaintLimit * invertScale(best));
    }
    bool isRight = __all_sync(~0u, guess == best);
    setGuess(survey.isWithin(findRange(best / kHeadroom)) ? best / kHeadroom
                                                          : best);

    // Or the compiler would keep this rare path's addresses in registers.
    unsigned own = forget(thread);
    PatchWriter<L> writer(storage.patches[patch.stage], best, own);
#pragma unroll 1
    for (int index = kBoxes - 1; index >= 0 && !isRight; --index) {
      if (index < kBoxes - 1) {
        startBox<L, L::kConverters>(storage.boxes[box.stage], storage.reloaded,
                                    operands, job, index, own);
        wait(storage.reloaded, reloads++ % 2);
      }
      writer.add(storage.boxes[box.stage], index, operands, job);
      publishToAsyncProxy();
      meet();
    }
  }

  typename L::Storage &storage;
  const Operands &operands;
  unsigned thread;
  RingCursor<L::kBoxes> box;
  RingCursor<L::kPatches> patch;
  unsigned reloads = 0;
  /// Of this thread's elements in the pass so far, at least.
  Survey survey;
  /// The last scale that did, which nearly always does again.
  float guess;
  Survey range;
};

} // namespace fuser
