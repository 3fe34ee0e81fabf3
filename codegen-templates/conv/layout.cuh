// How the tensor-core convolution cuts up its work and its shared memory.
//
// Pixels are wgmma's rows, and output channels its columns. The input comes to
// shared memory in *boxes*, which become a *patch*: 16-byte *chunks* of 8
// terms, one pixel after the other. So each tap of the filter is the same
// matrix descriptor at another offset, and a *step* multiplies any two chunks.
//
// A row of the product is a *cell*: the pixels after which the pattern of taps
// repeats. That is one pixel, a pool's window, or a transposed convolution's
// stride. Each pixel of a cell has its own *run* of steps.
#pragma once

#include "base/slide.cuh"
#include "conv/survey.cuh"
#include "sm90/tma.cuh"

namespace fuser {

/// A number for each axis of an image. Fewer axes are the last ones.
struct Triple {
  int z, y, x;

  __device__ __forceinline__ int getVolume() const { return z * y * x; }

  __device__ __forceinline__ bool holds(Triple at) const {
    return unsigned(at.z) < unsigned(z) && unsigned(at.y) < unsigned(y) &&
           unsigned(at.x) < unsigned(x);
  }

  /// The offset of `at` in a box of this size, and its inverse.
  __device__ __forceinline__ int flatten(Triple at) const {
    return (at.z * y + at.y) * x + at.x;
  }
  __device__ __forceinline__ Triple unflatten(unsigned index) const {
    return {int(index / x / y), int(index / x % y), int(index % x)};
  }
};

struct Quotient {
  unsigned whole, rest;
};

/// Divides a number below 2^15, in three quick instructions.
template <unsigned Divisor>
__device__ __forceinline__ Quotient divideSmall(unsigned value) {
  if constexpr ((Divisor & (Divisor - 1)) == 0)
    return {value / Divisor, value % Divisor};
  constexpr int kShift = [] {
    int shift = 15;
    while (1u << (shift - 15) < Divisor)
      ++shift;
    return shift;
  }();
  unsigned whole = value * ((1u << kShift) / Divisor + 1) >> kShift;
  return {whole, value - whole * Divisor};
}

/// A cell has `Phases` results, each pooled from `Window` pixels, and moves
/// `Advance` inputs on. A tile has `Cells` of them. Its patch has `Extent`
/// inputs, from `Origin` for the first tile, and a box has `Box`.
template <class Op, int Phases, int Window, int Advance, int Cells, int Origin,
          int Extent, int Box>
struct Axis : Op {
  static constexpr int kPhases = Phases, kWindow = Window, kAdvance = Advance,
                       kCells = Cells, kOrigin = Origin, kExtent = Extent,
                       kBox = Box;
};

/// Some of `Config::getStep`. If the filter is resident, theirs starts at
/// `firstLine` in each slice.
struct Run {
  int firstStep, steps, firstLine;
};

using Chunk = Vector<unsigned, 4>;

/// What a prologue needs to know of one channel of one image.
using Coefficients = Vector<float, 4>;

/// A patch, and the tile that it is for.
struct Job {
  Index image;
  Triple firstCell;
  /// The cells of its first row that belong to the tile before it.
  int skew;
  unsigned part, slice;
  bool startsPart, isPastEnd;
  /// The converters fill in these two.
  bool hasFaint;
  float scale;
};

template <class Config>
struct ConvolutionLayout : Config {
  using X = typename Config::X;
  using Y = typename Config::Y;
  using Z = typename Config::Z;
  using Input = typename Config::Input;

  static constexpr bool kIsScaled = !kIsNarrow<Input>;
  /// Consumers that share a streamed filter go through it together.
  static constexpr bool kIsInStep = Config::kStages > 1;

  // The first threads are couriers. Then come the warp that streams the filter,
  // the converters, and the warpgroups of consumers, which have the first named
  // barriers.
  static constexpr int kFirstConverter = Config::kCouriers + 32 * kIsInStep;
  static constexpr int kFirstConsumer =
      Config::kThreads - 128 * Config::kConsumers;
  static constexpr int kConverters = kFirstConsumer - kFirstConverter;
  static constexpr int kCourierBarrier = Config::kConsumers + 1,
                       kConverterBarrier = Config::kConsumers + 2;

  // Output channels.
  static constexpr int kBlocksInGroup =
      divideUp(Config::kOutputChannels, Config::kColumns);
  static constexpr int kColumnBlocks = Config::kGroups * kBlocksInGroup;
  static constexpr int kAllOutputChannels =
      Config::kGroups * Config::kOutputChannels;

  // Input channels, of which a patch holds one slice.
  static constexpr int kSliceChannels =
      Config::kSliceChunks * Config::kChunkChannels;
  static constexpr int kSlices =
      divideUp(Config::kInputChannels, kSliceChannels);

  static constexpr int kBoxChannels =
      Config::kInputChannels < 8 ? Config::kInputChannels : kSliceChannels;
  static constexpr int kBoxPixels = Z::kBox * Y::kBox * X::kBox;
  static constexpr int kBoxesDown = divideUp(Y::kExtent, Y::kBox);
  static constexpr int kPatchBoxes = divideUp(Z::kExtent, Z::kBox) * kBoxesDown;

  // A patch, in chunks: [term][channels][y % kRowSplit][x % advance][z]
  // [y / kRowSplit][x / advance].
  static constexpr int kRowPitch = divideUp(X::kExtent, X::kAdvance);
  static constexpr int kCellRowPitch =
      Y::kAdvance / Config::kRowSplit * kRowPitch;
  static constexpr int kPlanePitch =
      divideUp(Y::kExtent, Config::kRowSplit) * kRowPitch;
  static constexpr int kPhasePitch = Z::kExtent * kPlanePitch;
  static constexpr int kTermPitch =
      Config::kSliceChunks * Config::kChannelPitch;

  static __device__ __forceinline__ unsigned locateRow(unsigned z, unsigned y) {
    return y % Config::kRowSplit * X::kAdvance * kPhasePitch + z * kPlanePitch +
           y / Config::kRowSplit * kRowPitch;
  }

  // A tile is a stack of sheets, along z or else y. A sheet has eight groups of
  // `8 * kAcross` adjacent cells, `kGroupPitch` apart in the patch. With
  // `kFlatCells`, a tile is that many cells of each plane, from wherever in a
  // row the tile before it ends.
  static constexpr int kSheetRows =
      Z::kCells > 1 ? Y::kCells : Y::kCells / Config::kSheets;
  static constexpr int kSheetPitch = Z::kCells > 1 ? Z::kAdvance *kPlanePitch
                                     : Config::kFlatCells > 0
                                         ? 64 * Config::kAcross
                                         : kSheetRows *kCellRowPitch;
  static constexpr int kBlocks = Config::kSheets * Config::kAcross;

  // The phases along x are computed together, and so are `kJoinedPhases` of
  // those along y, which is one or all. The rest take a *visit* each, and each
  // pixel of a pool's window a *pass* of that.
  static constexpr int kPhases = Config::kJoinedPhases * X::kPhases;
  static constexpr int kVisitsDown = Y::kPhases / Config::kJoinedPhases;
  static constexpr int kVisits = Z::kPhases * kVisitsDown;
  static constexpr int kWindow = Z::kWindow * Y::kWindow * X::kWindow;
  static constexpr int kPasses = kVisits * kWindow;

  // A thread has this many channels of this many pixels.
  static constexpr int kSlots = Config::kColumns / 4;
  static constexpr int kPixels = 2 * kBlocks * kPhases;
  /// A pass has room for this many results in each plane.
  static constexpr int kLayerResults = 32 * kPixels / Z::kCells;

  /// One patch serves all passes, unless it has only a slice.
  static constexpr int kTilePatches = kSlices == 1 ? 1 : kSlices * kPasses;
  /// A consumer gets so many jobs in a row.
  static constexpr int kJobRun = kIsInStep ? 1 : kTilePatches;
  /// Whether a slice's products start before those of the last have ended.
  static constexpr bool kOverlapsSlices =
      kSlices > 1 && Config::kTerms == 1 && !kIsInStep;
  /// Those being read, those being loaded, and one at either end.
  static constexpr int kJobs =
      Config::kPatches + divideUp(Config::kBoxes, kPatchBoxes) + 2;

  static __device__ __forceinline__ int getGroup() {
    return blockIdx.x % kColumnBlocks / kBlocksInGroup;
  }

  /// The size of an image after the pool.
  static __device__ __forceinline__ Triple pool(Triple size) {
    return {size.z / Z::kWindow, size.y / Y::kWindow, size.x / X::kWindow};
  }

  /// With a `kPairing` of 2, both pixels of a cell take the same chunks of the
  /// patch. They are then one run, with their columns side by side.
  static constexpr int kRuns = kPhases / Config::kPairing;
  static constexpr int kRunColumns = Config::kPairing * Config::kColumns;
  /// A *line* is the filter of one step: [chunk][term][column].
  static constexpr int kLineChunks = 2 * Config::kTerms * kRunColumns;

  struct alignas(128) PlainBox {
    Input values[kBoxChannels * kBoxPixels];
  };
  struct BoxWithCoefficients : PlainBox {
    alignas(128) Coefficients coefficients[kBoxChannels];
  };
  using Box = Either<Config::kHasPrologue, BoxWithCoefficients, PlainBox>;

  struct Storage {
    Box boxes[Config::kBoxes];
    Chunk lines[Config::kSharedLines * kLineChunks];
    Chunk patches[Config::kPatches][Config::kPatchChunks];
    Chunk staging[Config::kConsumers][Config::kStagingChunks];
    /// The scales of two channels, and then their biases.
    Vector<float, 4> affine[Config::kColumns / 2];
    Job jobs[kJobs];
    Survey surveys[kConverters / 32];
    Barrier loaded[Config::kBoxes], emptied[Config::kBoxes], reloaded;
    Barrier written[Config::kConsumers][Config::kPatches],
        read[Config::kPatches];
    Barrier filled[Config::kStages], used[Config::kStages];
    /// The couriers' word on whether the filter is needed once more.
    Barrier posted, heeded;
    bool needsFilter;
    unsigned isFilterIrregular;
    bool isOver;
  };
  static_assert(sizeof(Storage) <= Config::kSharedBytes);
};

/// The accumulators of a thread.
template <class L>
struct Sums {
  float blocks[L::kRuns][L::kBlocks][L::kRunColumns / 2];

  /// Pixels go by sheet, group, block and phase.
  __device__ __forceinline__ float &at(int slot, int pixel) {
    int cell = pixel / L::kPhases, group = cell / L::kAcross;
    return blocks[pixel % L::kPhases / L::kPairing]
                 [group / 2 * L::kAcross + cell % L::kAcross]
                 [pixel % L::kPairing * L::kColumns / 2 + slot / 2 * 4 +
                  group % 2 * 2 + slot % 2];
  }

  /// Calls `f(sum, slot, pixel)` for each.
  template <class F>
  __device__ __forceinline__ void forEach(F f) {
#pragma unroll
    for (int slot = 0; slot < L::kSlots; ++slot)
#pragma unroll
      for (int pixel = 0; pixel < L::kPixels; ++pixel)
        f(at(slot, pixel), slot, pixel);
  }
};

/// A value for each output channel, or if that is null one for all.
struct ChannelValues {
  const float *each;
  float all;

  __device__ __forceinline__ float operator[](int channel) const {
    return each ? each[channel] : all;
  }
};

/// One of the tensors that the input joins along its channels.
template <class Config>
struct Source {
  using Offset = typename Config::Offset;

  const typename Config::Input *data;
  /// It is null if the couriers gather.
  const TensorMap *map;
  int firstChannel, channels;

  /// Where an image of this size starts, and where it has an element.
  __device__ __forceinline__ auto getImage(Triple size, Index image) const {
    return data + image * channels * size.getVolume();
  }
  __device__ __forceinline__ Offset locate(Triple size, Triple at,
                                           Offset channel) const {
    Offset pixel = size.flatten(at);
    return Config::kIsChannelsLast ? pixel * channels + channel
                                   : channel * size.getVolume() + pixel;
  }
};

template <class Config>
struct ConvolutionOperands {
  using Input = typename Config::Input;

  __device__ __forceinline__ Source<Config> findSource(int channel) const {
    Source<Config> found = sources[0];
#pragma unroll
    for (int index = 1; index < Config::kSources; ++index)
      found = channel >= sources[index].firstChannel ? sources[index] : found;
    return found;
  }

  /// No slice spans two.
  Source<Config> sources[Config::kSources];
  /// As conv/filter.cuh takes it, and the same before it was rounded.
  const typename Config::Element *packed;
  const Input *filter;
  ChannelValues scales, biases;
  /// Not 0 for an output channel with a weight that is faint or not finite.
  const float *faint;
  /// Null, or not 0 for each weight that turns an infinity to NaN.
  const BFloat *marks;
  /// It may be null.
  unsigned *counters;
  Index batch;
  /// The sizes of an image, before and after the convolution.
  Triple inputs, outputs;
  /// Whether the last image comes first.
  bool isBackwards;
};

/// With `Config::kHasPrologue`, an element of the input is `change(x,
/// coefficients)` of that in memory. `findCoefficients(at)` takes a row for
/// each channel of each image.
template <class Config, class Find, class Change>
struct OperandsWithPrologue : ConvolutionOperands<Config> {
  __device__ __forceinline__ Coefficients getCoefficients(Index image,
                                                          int channel) const {
    return findCoefficients(
        At{image * (Config::kGroups * Config::kInputChannels) + channel, 0, 0});
  }

  Find findCoefficients;
  Change change;
};

template <class Config, class Find, class Change>
__device__ __forceinline__ OperandsWithPrologue<Config, Find, Change>
withPrologue(const ConvolutionOperands<Config> &operands, Find find,
             Change change) {
  return {operands, find, change};
}

/// Where a thread's tile lies.
template <class L>
struct Place {
  Index image;
  /// The block's group, and its first output channel in that.
  int group, firstColumn;
  Triple firstCell;
  int skew;
  /// The size of an image after the pool.
  Triple results;
  /// The pass: its phases along z and y, and its pixel of the pool's window.
  Triple phase, tap;
  /// In the warpgroup.
  unsigned thread;

  /// Which of the block's columns a thread's slot is.
  __device__ __forceinline__ int getColumn(int slot) const {
    return slot / 2 * 8 + thread % 4 * 2 + slot % 2;
  }

  __device__ __forceinline__ bool holdsColumn(int column) const {
    return L::kOutputChannels % L::kColumns == 0 ||
           firstColumn + column < L::kOutputChannels;
  }

  __device__ __forceinline__ bool holdsSlot(int slot) const {
    return holdsColumn(getColumn(slot));
  }

  /// Spare columns repeat the last channel.
  __device__ __forceinline__ int getChannel(int column) const {
    return group * L::kOutputChannels + (holdsColumn(column)
                                             ? firstColumn + column
                                             : L::kOutputChannels - 1);
  }

  /// The first result of the tile's rows, in this pass.
  __device__ __forceinline__ Triple getCorner() const {
    return {firstCell.z * L::Z::kPhases + phase.z,
            firstCell.y * L::Y::kPhases + phase.y,
            L::kHasWholeRows ? 0 : firstCell.x * L::X::kPhases};
  }

  /// How many results of those rows lie ahead of the tile, and of its end.
  __device__ __forceinline__ int getFirstOrder() const {
    return L::kFlatCells ? least(skew * L::X::kPhases, L::kRowResults) : 0;
  }
  __device__ __forceinline__ int getLastOrder() const {
    auto [y, x] = divideSmall<L::kCellRowPitch>(skew + L::kFlatCells);
    return y * L::kRowResults + least<int>(x * L::X::kPhases, L::kRowResults);
  }

  struct Pixel {
    /// Among the results. A spare pixel is the first.
    Triple at;
    /// Among those of the tile, as they lie in memory, or -1 if it has no place
    /// there.
    int order;
    bool isReal;
  };

  __device__ __forceinline__ Pixel locate(unsigned pixel) const {
    using X = typename L::X;
    constexpr bool kIsDeep = L::Z::kCells > 1, kIsSkewed = L::kFlatCells > 0;
    unsigned cell = pixel / L::kPhases, group = cell / L::kAcross,
             sheet = group / 2;
    unsigned x = cell % L::kAcross * 8 + thread % 32 / 4,
             y = thread / 32 * 2 + group % 2, z = kIsDeep ? sheet : 0;
    if constexpr (kIsSkewed || L::kGroupPitch != L::kCellRowPitch) {
      unsigned offset = y * L::kGroupPitch + x;
      if constexpr (kIsSkewed)
        offset += skew + (kIsDeep ? 0 : sheet * L::kSheetPitch);
      Quotient inSheet = !kIsSkewed && L::kSheetRows == 1
                             ? Quotient{0, offset}
                             : divideSmall<L::kCellRowPitch>(offset);
      x = inSheet.rest;
      y = inSheet.whole;
    }
    x = x * X::kPhases + pixel % X::kPhases;
    bool isInTile = x < L::kRowResults && (kIsSkewed || y < L::kSheetRows) &&
                    pixel < L::kPixels;
    if constexpr (!kIsDeep && !kIsSkewed)
      y += sheet * L::kSheetRows;
    y = y * L::kJoinedPhases + pixel % L::kPhases / X::kPhases;
    Triple corner = getCorner();
    Triple at{corner.z + int(z * L::Z::kPhases),
              corner.y + int(y * L::kVisitsDown), corner.x + int(x)};
    bool isReal = isInTile && results.holds(at);
    int order = z * L::kLayerResults + y * L::kRowResults + x - getFirstOrder();
    return {isReal ? at : Triple{}, isInTile ? order : -1, isReal};
  }

  /// The pixel of the convolution that this pass has for a result.
  __device__ __forceinline__ Triple unpool(Triple at) const {
    return {at.z * L::Z::kWindow + tap.z, at.y * L::Y::kWindow + tap.y,
            at.x * L::X::kWindow + tap.x};
  }
};

} // namespace fuser
