// The convolution's steps on the tensor cores.
#pragma once

#include "conv/filter.cuh"
#include "conv/patch.cuh"
#include "sm90/wgmma.cuh"

namespace fuser {

template <class L>
class Multiplier {
public:
  __device__ __forceinline__ Multiplier(Filter<L> &filter, Sums<L> &sums)
      : filter(filter), sums(sums) {
    if constexpr (L::kTerms == 1)
      pinSums();
  }

  /// Adds the products of one slice of channels to the sums of a pass. If
  /// slices overlap, only those of the slices before it are done by then.
  __device__ __forceinline__ void add(const Chunk *chunks, int passIndex,
                                      int slice) {
    patch = locate(chunks);
    // With a constant pass, the tables become constants too.
    if constexpr (L::kUnrollsPasses)
      dispatch<0, L::kPasses>(passIndex, slice);
    else
      addPass(passIndex, slice);
  }

  __device__ __forceinline__ void finish() {
    if constexpr (L::kTerms == 1) {
      waitForProducts<0>();
      filter.release(0);
      pinSums();
    }
  }

private:
  using Blocks = float[L::kBlocks][L::kRunColumns / 2];

  struct Segment {
    int firstStep, steps;
    /// Its filter's address, in chunks.
    unsigned lines;
  };

  /// If it knew them for constant, the compiler would keep all descriptors in
  /// registers.
  static __device__ __forceinline__ unsigned locate(const Chunk *chunks) {
    return forget(toSharedAddress(chunks) / sizeof(Chunk));
  }

  static __device__ __forceinline__ void pinAll(Blocks &blocks) {
#pragma unroll
    for (auto &block : blocks)
      pin(block);
  }

  __device__ __forceinline__ void pinSums() {
#pragma unroll
    for (Blocks &blocks : sums.blocks)
      pinAll(blocks);
  }

  template <int First, int Count>
  __device__ __forceinline__ void dispatch(int passIndex, int slice) {
    if constexpr (Count == 1)
      addPass(First, slice);
    else if (passIndex < First + Count / 2)
      dispatch<First, Count / 2>(passIndex, slice);
    else
      dispatch<First + Count / 2, Count - Count / 2>(passIndex, slice);
  }

  __device__ __forceinline__ void addPass(int passIndex, int slice) {
#pragma unroll
    for (int phase = 0; phase < L::kRuns; ++phase) {
      Run run = L::getRun(passIndex * L::kRuns + phase);
      int steps = L::kRunSteps ? L::kRunSteps : run.steps, done = 0;
      auto addNext = [&](int count) {
        auto *lines = filter.acquire(slice * (L::kLines / L::kSlices) +
                                     run.firstLine + done);
        addSegment({run.firstStep + done, count, locate(lines)},
                   sums.blocks[phase]);
      };
      if constexpr (L::kIsRunOneSegment) {
        addNext(steps);
      } else {
#pragma unroll 1
        for (; done < steps; done += L::kSegmentSteps)
          addNext(L::kRunSteps && L::kRunSteps % L::kSegmentSteps == 0
                      ? L::kSegmentSteps
                      : least(steps - done, L::kSegmentSteps));
      }
    }
    if constexpr (L::kOverlapsSlices)
      waitForProducts<L::kRuns>();
    else
      finish();
  }

  /// Starts the products of a term of the patch and one of the filter.
  __device__ __forceinline__ void start(Segment segment, int patchTerm,
                                        int filterTerm, Blocks &blocks) const {
#pragma unroll(L::kUnrolledSteps)
    for (int step = 0; step < segment.steps; ++step) {
      // In a loop, the compiler would add this and warn.
      if constexpr (L::kUnrolledSteps == 1)
        beginProducts();
      unsigned pixels = patch + patchTerm * L::kTermPitch +
                        L::getStep(segment.firstStep + step);
      unsigned weights = segment.lines + step * L::kLineChunks +
                         filterTerm * L::kRunColumns +
                         (L::kLineChunks / 2 << 16);
#pragma unroll
      for (int block = 0; block < L::kBlocks; ++block)
        wgmma<false, false>(
            typename L::Element{}, blocks[block],
            describeChunks(pixels + block / L::kAcross * L::kSheetPitch +
                               block % L::kAcross * 8,
                           L::kGroupPitch),
            describeChunks(weights, 8), true);
    }
  }

  __device__ __forceinline__ void addSegment(Segment segment, Blocks &totals) {
    if constexpr (L::kTerms == 1) {
      beginProducts();
      start(segment, 0, 0, totals);
      commitProducts();
      if constexpr (L::kIsInStep) {
        waitForProducts<1>();
        filter.release(1);
      }
    } else {
      // The tensor cores truncate as they add, so they get only a few terms.
      Blocks parts = {};
      auto collect = [&](auto take) {
        commitProducts();
        waitForProducts<0>();
        pinAll(parts);
#pragma unroll
        for (int block = 0; block < L::kBlocks; ++block)
#pragma unroll
          for (int index = 0; index < L::kRunColumns / 2; ++index)
            take(parts[block][index], totals[block][index]);
      };
      pinAll(parts);
      beginProducts();
      start(segment, 0, 1, parts);
      start(segment, 1, 0, parts);
      collect([](float &part, float &) { part *= 1 / kLowScale; });
      pinAll(parts);
      beginProducts();
      start(segment, 0, 0, parts);
      collect([](float &part, float &total) { total += part; });
      filter.release(0);
    }
  }

  Filter<L> &filter;
  Sums<L> &sums;
  /// Its address, in chunks.
  unsigned patch = 0;
};

} // namespace fuser
