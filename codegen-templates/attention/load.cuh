// The warp that chooses a block's jobs and tiles, and loads them.
#pragma once

#include "attention/layout.cuh"

namespace fuser {

/// A tile is skipped if all its offsets lie this far below one that each row
/// has elsewhere. The consumers check that no product could close that gap.
inline constexpr float kSkippedGap = 0x1p26f;

/// The tiles of keys that a job needs. All lanes of a warp keep it.
template <class L>
class TileChoice {
public:
  template <class Model>
  __device__ __forceinline__ TileChoice(const Model &model,
                                        const AttentionJob &job) {
    unsigned keys = model.keys;
    if constexpr (L::kIsCausal)
      keys = least(keys, least(job.firstQuery + kTileQueries, model.queries));
    end = divideUp<unsigned>(keys, L::kTileKeys);
    if constexpr (L::kIsSurveyed) {
      surveys = reinterpret_cast<const TileSurvey *>(
          model.surveys(MatrixAt{job.head, job.firstQuery / kTileQueries, 0}));
      float assured = -infinity<float>();
#pragma unroll 1
      for (unsigned tile = threadIdx.x; tile < end; tile += 32)
        assured = fmaxf(assured, surveys[tile].assured);
#pragma unroll
      for (int distance = 16; distance > 0; distance /= 2)
        assured = fmaxf(assured, __shfl_xor_sync(~0u, assured, distance));
      // So low an offset would absorb the gap, and count as below itself.
      floor = fabsf(assured) < kSkippedGap ? assured - kSkippedGap
                                           : -infinity<float>();
    }
    begin = end * job.share / L::kShares;
    end = end * (job.share + 1) / L::kShares;
  }

  __device__ __forceinline__ int count() const {
    if constexpr (!L::kIsSurveyed)
      return end - begin;
    int tiles = 0;
#pragma unroll 1
    for (unsigned first = begin; first < end; first += 32)
      tiles += __reduce_add_sync(~0u, isNeeded(first + threadIdx.x));
    return tiles;
  }

  /// Calls `f(keyTile)` for each.
  template <class F>
  __device__ __forceinline__ void forEach(F f) const {
#pragma unroll 1
    for (unsigned first = begin; first < end; first += 32) {
      unsigned own = first + threadIdx.x;
      unsigned needed = __ballot_sync(~0u, isNeeded(own));
      unsigned plain = __ballot_sync(~0u, L::kIsSurveyed && own < end &&
                                              surveys[own].isPlain != 0);
#pragma unroll 1
      for (; needed != 0; needed &= needed - 1) {
        unsigned place = __ffs(needed) - 1;
        f(KeyTile{(first + place) * L::kTileKeys, plain >> place & 1});
      }
    }
  }

private:
  __device__ __forceinline__ bool isNeeded(unsigned tile) const {
    return tile < end && !(L::kIsSurveyed && surveys[tile].highest <= floor);
  }

  const TileSurvey *surveys = nullptr;
  float floor = 0;
  unsigned begin, end;
};

template <class L, class Model>
class AttentionLoader {
public:
  __device__ __forceinline__ AttentionLoader(typename L::Storage &storage,
                                             const Model &model)
      : storage(storage), model(model) {}

  __device__ __forceinline__ void run() {
    unsigned headJobs = divideUp<unsigned>(model.queries, kTileQueries) *
                        L::kPieces * L::kShares;
    unsigned jobs = model.heads * headJobs;
#pragma unroll 1
    for (unsigned number = blockIdx.x; number < jobs;) {
      unsigned next = number;
      if (L::kSkipsTiles && leads())
        next = atomicInc(model.counters, jobs - 1);
      load(findJob(number, headJobs));
      number = gridDim.x + __shfl_sync(~0u, next, 0);
    }
    if (leads()) {
      wait(storage.scored[slot.stage], slot.parity ^ 1);
      storage.jobs[slot.stage].tiles = AttentionJob::kPastEnd;
      arrive(storage.posted[slot.stage]);
    }
  }

private:
  static __device__ __forceinline__ bool leads() { return threadIdx.x == 0; }

  /// Jobs go through a band of heads, whose keys fit in L2, before the next.
  /// The last queries come first, as a causal mask leaves them the most work.
  __device__ __forceinline__ AttentionJob findJob(unsigned number,
                                                  unsigned headJobs) const {
    unsigned first = number / headJobs / L::kBandHeads * L::kBandHeads;
    unsigned heads = least<unsigned>(L::kBandHeads, model.heads - first);
    number -= first * headJobs;
    unsigned place = headJobs - 1 - number / heads;
    return {first + number % heads,
            place / L::kShares / L::kPieces * kTileQueries,
            place / L::kShares % L::kPieces, place % L::kShares};
  }

  /// Tiles come as the consumers need them: each of values after the next of
  /// keys.
  __device__ __forceinline__ void load(AttentionJob job) {
    TileChoice<L> choice(model, job);
    job.tiles = choice.count();
    MatrixAt head{job.head, 0, 0};
    if (leads())
      loadQueries(job, head);

    HeadCorner keys = model.key.locate(head), values = model.value.locate(head);
    auto loadValues = [&](unsigned firstKey) {
      loadTile<L::kValueTerms, L::kValueLines>(model.value.planes, values,
                                               job.piece * L::kPieceWidth,
                                               {firstKey, 0});
    };
    constexpr unsigned kNone = ~0u;
    unsigned previous = kNone;
    choice.forEach([&](KeyTile tile) {
      loadTile<L::kKeyTerms, L::kKeyLines>(model.key.planes, keys, 0, tile);
      if (previous != kNone)
        loadValues(previous);
      previous = tile.firstKey;
    });
    if (previous != kNone)
      loadValues(previous);
  }

  __device__ __forceinline__ void loadQueries(const AttentionJob &job,
                                              MatrixAt head) {
    constexpr unsigned kKeyBytes = L::kHasUnits * sizeof storage.keyUnits[0],
                       kValueBytes =
                           L::kHasUnits * sizeof storage.valueUnits[0];
    Barrier &posted = storage.posted[slot.stage];
    HeadCorner corner = model.query.locate(head);
    wait(storage.scored[slot.stage], slot.parity ^ 1);
    storage.jobs[slot.stage] = job;
    storage.jobs[slot.stage].unitSlot = unitSlot.stage;
    arriveAndExpect(posted,
                    sizeof(typename L::Queries) + kKeyBytes + kValueBytes);
#pragma unroll
    for (int line = 0; line < L::kQueryLines; ++line)
      loadBox(storage.queries[slot.stage].lines[line], *model.query.planes[0],
              posted, line * L::kQueryChannels, job.firstQuery, corner.x,
              corner.y, corner.z);
    if constexpr (L::kHasUnits) {
      loadBytes(storage.keyUnits[slot.stage], model.key.units(head), kKeyBytes,
                posted);
      loadBytes(storage.valueUnits[unitSlot.stage], model.value.units(head),
                kValueBytes, posted);
    }
    unitSlot.advance();
    slot.advance();
  }

  template <int Terms, int Lines>
  __device__ __forceinline__ void loadTile(const TensorMap *const (&planes)[2],
                                           HeadCorner corner, int firstChannel,
                                           KeyTile tile) {
    if (leads()) {
      Barrier &loaded = storage.loaded[cursor.stage];
      wait(storage.consumed[cursor.stage], cursor.parity ^ 1);
      storage.tiles[cursor.stage] = tile;
      arriveAndExpect(loaded, Terms * Lines * L::kTileKeys * L::kLineBytes);
#pragma unroll
      for (int term = 0; term < Terms; ++term)
#pragma unroll
        for (int line = 0; line < Lines; ++line)
          loadBox(storage.stages[cursor.stage].lines[term * Lines + line],
                  *planes[term], loaded, firstChannel + line * 64,
                  tile.firstKey, corner.x, corner.y, corner.z);
      cursor.advance();
    }
    __syncwarp();
  }

  typename L::Storage &storage;
  const Model &model;
  /// Only the leading lane's are kept up.
  RingCursor<L::kQuerySlots> slot;
  RingCursor<L::kQuerySlots + 1> unitSlot;
  RingCursor<L::kStages> cursor;
};

} // namespace fuser
