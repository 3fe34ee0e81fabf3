//===- Geometry.h - A convolution's cells, patches and steps ----*- C++ -*-===//
//
// codegen-templates/conv/layout.cuh explains the words.
//
//===----------------------------------------------------------------------===//

#ifndef FUSER_LIB_KERNELS_TEMPLATES_CONVOLUTION_GEOMETRY_H
#define FUSER_LIB_KERNELS_TEMPLATES_CONVOLUTION_GEOMETRY_H

#include "Templates/Shared/Hopper.h"
#include "Templates/Shared/Images.h"
#include "fuser/KernelDialect/ConvolutionOps.h"

#include <array>

namespace fuser {

Triple toTriple(llvm::ArrayRef<int64_t> last);

/// What an epilogue's reductions go over.
enum class Reduced : uint8_t { Nothing, Channels, Rows };

/// A convolution and its epilogue, at the sizes to tune for.
struct ConvolutionProblem {
  std::array<WindowAxis, 3> axes;
  Triple inputs, outputs;
  /// The channels are those of one group.
  int64_t batch, groups, inputChannels, outputChannels;
  int64_t inputBytes, terms;
  bool isChannelsLast = false;
  /// Whether each axis may have any length.
  std::array<bool, 3> isOpen{};
  /// Whether open rows are taken to be multiples of `kTmaBytes`, and those of
  /// the results of `kSectorBytes`.
  bool hasAlignedRows = false, hasAlignedResults = false;

  /// What a slice's channels must divide, or 0.
  int64_t seam = 0;
  /// For each element of the input, if it has a prologue.
  int64_t prologueInstructions = 0;

  /// Of the pool in the epilogue.
  Triple window{1, 1, 1};
  Reduced reduced = Reduced::Nothing;
  /// For each element, before the pool and after it.
  int64_t earlyInstructions = 0, instructions = 0;
  int64_t storedBytes = 0, loadedBytes = 0;
  /// The widest element that is stored with channels first, or 0.
  int64_t stagedBytes = 0;
  /// The most values that an element needs at one time.
  int64_t liveValues = 1;
  /// The most parts that an image's sums have room for, or 0 if there are none.
  int64_t maxParts = 0;
};

/// How the cells of a sheet lie in the patch.
enum class SheetShape : uint8_t {
  /// In eight rows.
  Block,
  /// From one row into the next, and a tile has whole rows.
  Rows,
  /// The same, but a tile starts wherever the one before it ends.
  Flat,
};

struct ConvolutionSchedule {
  /// In warpgroups.
  int64_t producers = 0, consumers = 0;
  int64_t columns = 0;
  /// The cells of a tile, or of the rows that it may touch.
  Triple cells{};
  int64_t sheets = 0, across = 0;
  SheetShape shape = SheetShape::Block;
  /// Whether more pixels are computed together: a transposed layer's phases
  /// along y, or else two along x.
  bool joinsPhases = false;
  int64_t sliceChunks = 0, segmentSteps = 0;
  /// 1 for a resident filter.
  int64_t stages = 0;
  int64_t itemPixels = 0;
  /// The rows of a box, which are whole planes if they are more than one's.
  int64_t boxRows = 0;
  /// How many shared memory has.
  int64_t boxes = 0, patches = 0;
  int64_t bundleBytes = 0;
  int64_t parts = 0;
  /// Whether blocks draw their tiles from a counter.
  bool draws = false;

  template <typename Visit>
  void visit(Visit each) {
    each("producers", producers);
    each("consumers", consumers);
    each("columns", columns);
    each("z", cells[0]);
    each("y", cells[1]);
    each("x", cells[2]);
    each("sheets", sheets);
    each("across", across);
    each("shape", shape);
    each("joins", joinsPhases);
    each("slice", sliceChunks);
    each("segment", segmentSteps);
    each("stages", stages);
    each("width", itemPixels);
    each("box_rows", boxRows);
    each("boxes", boxes);
    each("patches", patches);
    each("bundle", bundleBytes);
    each("parts", parts);
    each("draws", draws);
  }

  bool operator==(const ConvolutionSchedule &) const = default;

  int64_t countBlocks() const { return sheets * across; }
  int64_t countSheetRows() const {
    return cells[1] / (cells[0] > 1 ? 1 : sheets);
  }
  /// The cells that a flat tile has in each plane, or else 0.
  int64_t countFlatCells() const {
    return shape == SheetShape::Flat ? 64 * countBlocks() / cells[0] : 0;
  }
  /// Whether a sheet needs the rows of its cells to follow each other.
  bool joinsRows() const {
    return shape == SheetShape::Flat ||
           (shape == SheetShape::Rows && countSheetRows() > 1);
  }

  /// What a thread has, once the warpgroups have traded theirs.
  int64_t countProducerRegisters() const;
  int64_t countConsumerRegisters() const;
};

/// What the pixels of a cell read, along one axis.
struct CellAxis {
  /// A tap, or along x a bundle of them, and its input in the first cell.
  struct Tap {
    int64_t index, input;
  };

  int64_t window, phases, advance;
  /// After this many pixels, the same taps come again.
  int64_t cycle;
  /// For each pixel.
  std::vector<llvm::SmallVector<Tap>> taps;
  /// The first and the last input of the first cell.
  int64_t first, last;
  /// The cells of an image.
  int64_t count;
};

/// The steps of a tile, for one size of slice.
struct StepCounts {
  /// The lines of a streamed filter, with each run padded to whole segments.
  int64_t countStreamed(int64_t segmentSteps) const;

  /// For each run of a slice.
  llvm::SmallVector<int64_t> runs;
  int64_t total = 0, most = 0;
  /// The lines that a resident filter has for a slice.
  int64_t resident = 0;
};

/// What follows from a problem alone.
class Cell {
public:
  Cell(const ConvolutionProblem &problem, bool joinsPhases);

  static bool canJoinPhases(const ConvolutionProblem &problem);

  /// The pixels that are computed together.
  int64_t countPhases() const { return joinedPhases * axes[2].phases; }
  int64_t countPasses() const;
  int64_t countSlices(int64_t sliceChunks) const;
  StepCounts countSteps(int64_t sliceChunks, bool joinsRows) const;

  /// The pixel of each run, in their order.
  llvm::SmallVector<Triple> listRuns() const;
  /// The first pixel whose run takes the same lines of the filter.
  Triple findTwin(Triple pixel, int64_t sliceChunks, bool joinsRows) const;

  /// Whether a weight of 0 that the filter lacks may meet an input.
  bool fillsSteps(int64_t sliceChunks) const;

  /// The inputs that a box's rows had best start at a multiple of.
  int64_t getBoxUnit() const;

  const ConvolutionProblem &problem;
  FilterLayout filter;
  std::array<CellAxis, 3> axes;
  /// Of those along y.
  int64_t joinedPhases;
  /// The adjacent pixels whose columns lie side by side in one product.
  int64_t pairing = 1;

private:
  int64_t countChunks(Triple pixel, int64_t sliceChunks) const;
};

/// A patch in shared memory. Pitches count chunks.
struct PatchLayout {
  PatchLayout(const Cell &cell, const ConvolutionSchedule &schedule);

  int64_t locate(Triple input) const;

  Triple origin, extent;
  int64_t advance, rowSplit;
  int64_t rowPitch, cellRowPitch, planePitch, phasePitch, channelPitch,
      groupPitch;
  int64_t chunks;
};

/// The boxes in which the input of a patch arrives.
struct BoxLayout {
  BoxLayout(const Cell &cell, const ConvolutionSchedule &schedule,
            const PatchLayout &patch);

  Triple size;
  int64_t channels;
  /// The inputs in a row ahead of the patch's.
  int64_t lead;
  /// The inputs that a thread copies at a time, or 0 if TMA does.
  int64_t gatherWidth;
  /// The threads that load boxes, and those that make patches of them.
  int64_t couriers, converters;
  int64_t bytes;
  /// How many a patch has.
  int64_t count;
};

/// The runs in which a tile's results are stored.
struct RunLayout {
  RunLayout(const Cell &cell, const ConvolutionSchedule &schedule);

  int64_t rowResults;
  bool hasWholeRows;
  /// Whether each starts at a sector.
  bool isAligned;
  /// How many a channel has in a visit, and the results of the longest.
  int64_t count, length;
  int64_t stagingChunks;
};

/// The tables of conv/layout.cuh and conv/filter.cuh.
struct StepTables {
  StepTables(const Cell &cell, const ConvolutionSchedule &schedule);

  /// Three numbers for each run.
  std::vector<int64_t> runs, steps, sources;
};

/// The size of a block's `Storage`, with room for `lines` of the filter.
int64_t countSharedBytes(const Cell &cell, const ConvolutionSchedule &schedule,
                         const PatchLayout &patch, int64_t lines);

/// The tiles of an image, along each axis.
Triple countTiles(const Cell &cell, const ConvolutionSchedule &schedule,
                  const PatchLayout &patch);

} // namespace fuser

#endif // FUSER_LIB_KERNELS_TEMPLATES_CONVOLUTION_GEOMETRY_H
