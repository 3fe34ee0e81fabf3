// The filter in shared memory, which all consumers of a block use.
//
// In memory it is [chunk][term][output channel][8], whatever the schedule.
// `Config::getSource` lists the chunks in the order of the steps.
#pragma once

#include "conv/layout.cuh"

namespace fuser {

/// A filter that fits is loaded once. Any other streams through a ring of
/// stages, a segment in each.
template <class L>
class FilterLoader {
public:
  template <class Element>
  __device__ __forceinline__ FilterLoader(typename L::Storage &storage,
                                          const Element *packed,
                                          const Place<L> &place)
      : storage(storage),
        chunks(reinterpret_cast<const Chunk *>(packed) + place.getChannel(0)),
        columns(
            L::kOutputChannels % L::kColumns == 0
                ? L::kColumns
                : least(L::kColumns, L::kOutputChannels - place.firstColumn)) {}

  /// The consumers share the work.
  __device__ __forceinline__ void loadResident(unsigned warp) const {
    if (threadIdx.x == L::kFirstConsumer)
      arriveAndExpect(storage.filled[0], kRows * columns * sizeof(Chunk));
#pragma unroll 1
    for (int first = 32 * warp; first < kRows; first += 128 * L::kConsumers)
      start(plan(findSource(0, first), first), 0);
    wait(storage.filled[0], 0);
  }

  /// One warp does nothing else.
  __device__ __forceinline__ void stream() const {
    constexpr int kSegments = L::kLines / kStageLines;
    RingCursor<L::kStages> next;
    // The table is far away, so it is read a segment ahead.
    int source = findSource(0, 0);
#pragma unroll 1
    for (unsigned round = 0;; ++round) {
      wait(storage.posted, round % 2);
      if (!__all_sync(~0u, storage.needsFilter))
        return;
      arrive(storage.heeded);
#pragma unroll 1
      for (int segment = 0; segment < kSegments; ++segment) {
        Copy copy = plan(source, 0);
        source = findSource(segment + 1 < kSegments ? segment + 1 : 0, 0);
        wait(storage.used[next.stage], next.parity ^ 1);
        if (threadIdx.x % 32 == 0)
          arriveAndExpect(storage.filled[next.stage],
                          kRows * columns * sizeof(Chunk));
        start(copy, next.stage);
#pragma unroll 1
        for (int first = 32; first < kRows; first += 32)
          start(plan(findSource(segment, first), first), next.stage);
        next.advance();
      }
    }
  }

private:
  static constexpr int kStageLines = L::kSharedLines / L::kStages;
  /// A *row* is one term of a chunk, for all columns of a pixel.
  static constexpr int kRows = 2 * kStageLines * L::kTerms * L::kPairing;

  /// In rows, of memory and of the stage.
  struct Copy {
    int source, first, count;
  };

  /// Each lane gets a row, from `first` on.
  static __device__ __forceinline__ int getRow(int first) {
    return least<int>(first + threadIdx.x % 32, kRows - 1);
  }

  /// The chunk of the filter in memory that has the lane's row.
  static __device__ __forceinline__ int findSource(int segment, int first) {
    int row = getRow(first);
    int chunk = segment * 2 * kStageLines + row / L::kPairing / L::kTerms;
    return L::getSource(chunk * L::kPairing + row % L::kPairing);
  }

  /// Rows that are adjacent in memory go as one.
  __device__ __forceinline__ Copy plan(int chunk, int first) const {
    unsigned lane = threadIdx.x % 32;
    int row = getRow(first);
    int source = chunk * L::kTerms + row / L::kPairing % L::kTerms;
    bool starts = true;
    if constexpr (L::kGroups == 1 && L::kColumns == L::kOutputChannels)
      starts =
          __shfl_sync(~0u, source, (lane + 31) % 32) + 1 != source || lane == 0;
    unsigned later = __ballot_sync(~0u, starts) >> 1 | 1u << 31;
    return {source, row,
            starts && first + lane < kRows ? __ffs(later >> lane) : 0};
  }

  __device__ __forceinline__ void start(Copy copy, unsigned stage) const {
    if (copy.count > 0)
      loadBytes(storage.lines + (stage * kRows + copy.first) * L::kColumns,
                chunks + Index(copy.source) * L::kAllOutputChannels,
                copy.count * columns * sizeof(Chunk), storage.filled[stage]);
    __syncwarp();
  }

  typename L::Storage &storage;
  const Chunk *chunks;
  /// Those of the block's that are real.
  unsigned columns;
};

/// A consumer's way through the filter.
template <class L>
class Filter {
public:
  __device__ __forceinline__ explicit Filter(typename L::Storage &storage)
      : storage(storage) {}

  /// Waits for the next segment, which a resident filter has at `line`.
  __device__ __forceinline__ const Chunk *acquire(int line) {
    if constexpr (L::kIsInStep) {
      wait(storage.filled[next.stage], next.parity);
      line = next.stage * (L::kSharedLines / L::kStages);
      next.advance();
      ++held;
    }
    return storage.lines + line * L::kLineChunks;
  }

  /// Gives up the oldest segment that this warp holds, unless it has no more
  /// than `kept`.
  __device__ __forceinline__ void release(unsigned kept) {
    if constexpr (L::kIsInStep) {
      if (held <= kept)
        return;
      if (threadIdx.x % 32 == 0)
        arrive(storage.used[oldest.stage]);
      oldest.advance();
      --held;
    }
  }

private:
  typename L::Storage &storage;
  RingCursor<L::kStages> next, oldest;
  unsigned held = 0;
};

} // namespace fuser
