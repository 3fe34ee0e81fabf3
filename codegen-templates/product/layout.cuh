// How the tensor-core product divides its work and its shared memory.
#pragma once

#include "product/operand.cuh"

namespace fuser {

/// Columns of the product that have an epilogue of their own. With two parts,
/// it combines two ranges of columns element by element.
struct Slice {
  int columns;
  /// Where each part starts among the rows of the weight.
  int starts[2];
  /// With `kIsStacked`: the matrix of the weight that has those rows.
  const TensorMap *matrices[2];
};

template <int SliceCount>
struct ProductOperands {
  Operand input, weight;
  /// The matrices of the result.
  Index batch;
  Slice slices[SliceCount];
  /// With `kSplits`: room for every tile's sums, and zeroed counters of
  /// arrivals.
  float *partials;
  unsigned *counters;
  /// Whether the last rows come first.
  bool isBackwards;
  /// With two `kProducts`: those of the one that makes each slice's second
  /// part.
  Operand secondInput, secondWeight;
};

template <class Config>
struct ProductLayout : Config {
  static constexpr int kLineBytes = 128;
  static constexpr int kWarpRows = 16;
  static constexpr int kConsumers = Config::kTileRows / 64;
  static constexpr int kConsumerWarps = 4 * kConsumers;
  static constexpr int kClusterSize =
      Config::kClusterRows * Config::kClusterColumns;
  static constexpr int kPartColumns = Config::kTileColumns / Config::kParts;
  /// The rows of a weight in a stage. Two products take theirs in turn.
  static constexpr int kStageColumns = Config::kTileColumns / Config::kProducts;
  /// A tile holds whole runs of its epilogue's reductions.
  static constexpr int kRunsInTile = kPartColumns / Config::kRun;
  static constexpr int kUsedColumns = kRunsInTile * Config::kRun;
  /// The rows of a warp that it leaves to a finisher.
  static constexpr int kHandedRows = kWarpRows - Config::kOwnRows;
  /// Each thread's share of the tile's sums.
  static constexpr int kSums = Config::kTileColumns / 2;

  using Input = typename Config::Input;
  using Weight = typename Config::Weight;
  static constexpr bool kIsScaled = Input::kFormat != Format::plain;
  static constexpr bool kSplitsInput = Input::kFormat == Format::split_on_chip;
  static constexpr bool kHasNotes = Weight::kFormat == Format::noted;
  static constexpr bool kHasCentre = Input::kIsGuarded;
  static constexpr bool kHasNanMarks = Weight::kIsGuarded;
  static constexpr bool kIsBatched = Input::kIsBatched || Weight::kIsBatched;
  /// Whether only the operands know their inner size, which may then be 0.
  static constexpr bool kIsInnerOpen = Config::kInner == 0;
  /// The elements of the weight in a line.
  static constexpr int kLineElements =
      kLineBytes / sizeof(typename Config::Element);
  /// The terms that the careful path takes at a time.
  static constexpr int kCarefulTerms = 4 * Config::kTerms;

  static constexpr int kWarpgroups = 1 + kConsumers + Config::kFinishers;
  // Warpgroups start with equal shares of a lane's 512 registers, and trade
  // them.
  static constexpr bool kTradesRegisters = kConsumers == 2;
  static constexpr int kInitialRegisters = 512 / kWarpgroups / 8 * 8;
  static constexpr int kProducerRegisters = 24;
  static constexpr int kConsumerRegisters = Config::kFinishers == 0   ? 232
                                            : kSplitsInput            ? 184
                                            : Config::kTerms == 2     ? 168
                                            : Config::kFinishers == 1 ? 160
                                            : kIsScaled               ? 104
                                                                      : 96;
  static constexpr int kSpareRegisters = kInitialRegisters * kWarpgroups -
                                         kProducerRegisters -
                                         kConsumers * kConsumerRegisters;

  struct Stage {
    alignas(1024) unsigned char input[Config::kTileRows * kLineBytes];
    alignas(1024) unsigned char weight[kStageColumns * kLineBytes];
  };

  /// Rows of one warp's sums on their way to the epilogue.
  struct Staging {
    alignas(16) float sums[Config::kStagedRows * Config::kTileColumns];

    /// The swizzle spreads four rows over the banks, and two over their halves.
    /// Lanes that take 8 columns each start with different halves of those.
    __device__ __forceinline__ float *at(unsigned row, unsigned column) {
      unsigned half =
          Config::kWidth == 8 ? (column / 32 ^ column / 64) % 2 * 4 : 0;
      // Written so, columns that are 32 apart share a register.
      return sums +
             (row * Config::kTileColumns +
              (column % 32 ^ ((row & 1) * 16 + (row & 2) * 4 + half))) +
             column / 32 * 32;
    }

    __device__ __forceinline__ auto read(int row, int column) {
      constexpr int kEach = least(Config::kWidth, 4);
      auto parts = generate<Config::kWidth / kEach>([&](int part) {
        return load<float, kEach>(at(row, column + part * kEach));
      });
      return generate<Config::kWidth>([&](int lane) {
        return parts.lanes[lane / kEach].lanes[lane % kEach];
      });
    }
  };

  struct Storage {
    Stage stages[Config::kStages];
    Staging staging[kConsumerWarps];
    Barrier loaded[Config::kStages], consumed[Config::kStages];
    Barrier staged[kConsumerWarps], drained[kConsumerWarps];
  };

  static_assert(sizeof(Storage) == Config::kSharedBytes);
  static_assert(Config::kThreads == 128 * kWarpgroups);
  static_assert(kConsumers == 1 || kConsumers == 2);
  static_assert(Config::kLoadedRows == Config::kTileRows || kClusterSize == 1);
  static_assert(kClusterSize <= 2 && Config::kParts <= 2 && kRunsInTile > 0);
  static_assert(Config::kTileColumns % 32 == 0 && Config::kStages >= 3);
  static_assert(Config::kFinishers <= kConsumers);
  static_assert(Config::kFinishers == 0 ||
                (Config::kStagedRows == kWarpRows && Config::kSplits == 1));
  static_assert(Config::kTerms == 2 ? kIsScaled
                                    : !kSplitsInput && !Input::kScalesBlocks);
  static_assert(Config::kProducts == 1 ||
                (Config::kParts == 2 && Config::kSplits == 1 && !kIsScaled));
  static_assert(!Input::kIsTransposed ||
                Config::kLoadedRows == Config::kTileRows);
  static_assert(!Weight::kIsTransposed ||
                (Config::kParts == 1 && Config::kTileColumns % 64 == 0 &&
                 kUsedColumns % 8 == 0));
};

} // namespace fuser
