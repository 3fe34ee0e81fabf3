// How attention divides its work and its shared memory.
//
// A *job* is a tile of the queries of one head, with all the keys that they
// need. Values that are too wide for the registers take a job for each *piece*.
// Where jobs are few, each takes only a *share* of those keys.
#pragma once

#include "attention/scores.cuh"
#include "sm90/tma.cuh"

namespace fuser {

/// The coordinates of a head in a tensor map, after its channels and tokens.
struct HeadCorner {
  int x, y, z;
};

/// The queries, the keys or the values. Each function takes a `MatrixAt`.
template <class Locate, class Exact, class Units>
struct Heads {
  /// What the tensor cores read: one plane for each term.
  const TensorMap *planes[2];
  /// Gives a `HeadCorner`.
  Locate locate;
  /// Gives an element as the model has it.
  Exact exact;
  /// Points to what 1 stands for in each channel of a head's planes. A unit is
  /// NaN if its channel has an element that is not finite.
  Units units;
};

template <class Locate, class Exact, class Units>
__device__ __forceinline__ Heads<Locate, Exact, Units>
describeHeads(const TensorMap *high, const TensorMap *low, Locate locate,
              Exact exact, Units units) {
  return {{high, low}, locate, exact, units};
}

struct AttentionSizes {
  unsigned heads, queries, keys;
  /// The heads that lie between two queries in the result.
  unsigned innerHeads;
};

/// All that a kernel is given.
template <class Query, class Key, class Value, class Score, class Surveys>
struct Attention : AttentionSizes {
  Query query;
  Key key;
  Value value;
  Score score;
  /// Points to the `TileSurvey`s of a head's tile of queries.
  Surveys surveys;
  /// They start and end as 0. The first hands out the jobs if their lengths
  /// differ, and the others count shares.
  unsigned *counters;
  /// Room for the shares.
  float *partials;
};

template <class... Parts>
__device__ __forceinline__ Attention<Parts...>
describeAttention(AttentionSizes sizes, unsigned *counters, float *partials,
                  Parts... parts) {
  return {sizes, parts..., counters, partials};
}

struct AttentionJob {
  unsigned head, firstQuery, piece, share;
  /// How many tiles of keys follow.
  int tiles;
  /// Where the units of its values are.
  unsigned unitSlot;

  static constexpr int kPastEnd = -1;
};

struct KeyTile {
  unsigned firstKey;
  unsigned isPlain;
};

template <class Config>
struct AttentionLayout : Config {
  static constexpr int kLineBytes = 128;
  static constexpr int kConsumerWarps = 8;

  /// Whether the operands are f32, and so come as scaled f16 planes.
  static constexpr bool kIsScaled = sizeof(typename Config::Query) == 4;
  static constexpr bool kSkipsTiles = Config::kIsCausal || Config::kIsSurveyed;
  static constexpr bool kHasUnits = kIsScaled || kSkipsTiles;
  /// Whether a tile of keys may hang over the edge.
  static constexpr bool kIsRagged =
      Config::kKeys == 0 || Config::kKeys % Config::kTileKeys != 0;

  /// A line of f32 queries turns into the `hi` and then the `lo` of its 32.
  static constexpr int kQueryChannels = kIsScaled ? 32 : 64;
  static constexpr int kQueryLines = divideUp(Config::kDepth, kQueryChannels);
  static constexpr int kKeyLines = divideUp(Config::kDepth, 64);
  static constexpr int kValueLines = divideUp(Config::kPieceWidth, 64);
  static constexpr int kStageLines =
      greatest(Config::kKeyTerms * kKeyLines, Config::kValueTerms *kValueLines);
  static constexpr int kPieces = divideUp(Config::kWidth, Config::kPieceWidth);

  /// A thread's share of a tile's scores, and of a job's result.
  static constexpr int kScores = Config::kTileKeys / 2;
  static constexpr int kSums = Config::kPieceWidth / 2;

  /// Whether the product with a tile's values takes no longer than finding the
  /// top of the next scores.
  static constexpr bool kWaitsEarly =
      Config::kPieceWidth * Config::kValueTerms <= 128;

  /// Whether two blocks share a multiprocessor.
  static constexpr bool kIsPaired = Config::kBlocks == 2;
  /// The loader gets more registers where the tiles leave some.
  static constexpr bool kHasRoom = Config::kTileRegisters <= 160;
  static constexpr int kProducerRegisters = kIsPaired  ? 32
                                            : kHasRoom ? 40
                                                       : 24,
                       kConsumerRegisters = kIsPaired  ? 104
                                            : kHasRoom ? 232
                                                       : 240;

  struct Queries {
    alignas(1024) unsigned char lines[kQueryLines][kTileQueries][kLineBytes];
  };

  /// A tile of keys, or one of values, a term after the other.
  struct Stage {
    alignas(
        1024) unsigned char lines[kStageLines][Config::kTileKeys][kLineBytes];
  };

  struct Storage {
    Queries queries[Config::kQuerySlots];
    Stage stages[Config::kStages];
    alignas(16) float keyUnits[Config::kQuerySlots][Config::kDepth];
    /// A job needs them after it has given its slot back.
    alignas(16) float valueUnits[Config::kQuerySlots + 1][Config::kWidth];
    AttentionJob jobs[Config::kQuerySlots];
    KeyTile tiles[Config::kStages];
    Barrier posted[Config::kQuerySlots], scored[Config::kQuerySlots];
    Barrier loaded[Config::kStages], consumed[Config::kStages];
  };

  static_assert(sizeof(Storage) == Config::kSharedBytes);
  static_assert(Config::kThreads == 128 + 32 * kConsumerWarps);
  static_assert(Config::kDepth % 8 == 0 && Config::kWidth % 8 == 0);
  static_assert(Config::kTileKeys % 16 == 0 && Config::kStages >= 2);
  static_assert(kIsScaled || Config::kKeyTerms + Config::kValueTerms == 2);
};

/// A consumer's thread has two rows of a tile, each with the others of its
/// quad: this one, and the one 8 below.
__device__ __forceinline__ unsigned getQueryInTile() {
  return (threadIdx.x - 128) / 32 * 16 + threadIdx.x % 32 / 4;
}

/// Which of those two rows has element `index` of a thread's `wgmma` sums, and
/// in which column.
__device__ __forceinline__ constexpr int getHalf(int index) {
  return index / 2 % 2;
}

__device__ __forceinline__ unsigned getColumn(int index) {
  return index / 4 * 8 + index % 2 + threadIdx.x % 4 * 2;
}

template <class Op, class T>
__device__ __forceinline__ T reduceInQuad(Op op, T value) {
  value = op(value, __shfl_xor_sync(~0u, value, 1));
  return op(value, __shfl_xor_sync(~0u, value, 2));
}

} // namespace fuser
