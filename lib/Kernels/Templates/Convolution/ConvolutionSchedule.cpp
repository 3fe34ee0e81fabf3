//===- ConvolutionSchedule.cpp - Tiles for the convolution ----------------===//
//
// Lists the legal schedules, and takes the one with the fewest estimated
// cycles.
//
//===----------------------------------------------------------------------===//

#include "ConvolutionSchedule.h"
#include "ConvolutionCost.h"
#include "fuser/Kernels/Schedule.h"

#include <cmath>
#include <numeric>

using namespace llvm;
using namespace fuser;

/// The tables of steps must fit constant memory.
constexpr int64_t kMaxLines = 4096;
/// A cell with more pixels would have too large a patch.
constexpr int64_t kMaxCellPixels = 512;
/// What a consumer needs beside its values.
constexpr int64_t kSpareRegisters = 40;
/// What ptxas asks for beside the sums of one `wgmma`.
constexpr int64_t kRegistersBesideProduct = 26;
/// With fewer, a converter that runs a prologue spills.
constexpr int64_t kPrologueRegisters = 56;
/// What a converter needs beside an item to split it into two terms.
constexpr int64_t kSplittingRegisters = 32;
/// `Storage` has room for the barriers of so many boxes, and of patches.
constexpr int64_t kMaxRing = 6;
/// A kernel that takes longer gains more by a counter than clearing it costs.
constexpr double kMinDrawingCycles = 150'000;

/// The size of the fewest even pieces of `size` that have at most `most`. It is
/// a multiple of `unit`, as `most` must be.
static int64_t cutEvenly(int64_t size, int64_t most, int64_t unit = 1) {
  return divideCeilSigned(size, divideCeilSigned(size, most) * unit) * unit;
}

namespace {

/// Each `choose` method fills in some numbers, and calls the next for each.
class Search {
public:
  Search(const ConvolutionProblem &problem, const Target &target,
         mlir::Attribute fixed, bool takesFirst, bool joinsPhases)
      : problem(problem), target(target), cell(problem, joinsPhases),
        fixed(fixed), takesFirst(takesFirst) {
    own.joinsPhases = joinsPhases;
  }

  std::optional<RatedSchedule> run() {
    chooseSlice();
    return best;
  }

private:
  void chooseSlice();
  void chooseBlocks();
  void chooseTile();
  void chooseFlatTile(int64_t unit);
  void chooseWarpgroups();
  bool chooseBuffers(const PatchLayout &patch, bool isResident);
  bool chooseSegments(int64_t room);
  void rate(const PatchLayout &patch);

  /// The registers that a consumer needs for values.
  int64_t countRegisters() const;
  /// The cells from one row of a tile to the next, if it has `length` in each.
  int64_t findPitch(int64_t length);
  const StepCounts &getSteps() const { return steps[own.joinsRows()]; }

  const ConvolutionProblem &problem;
  const Target &target;
  Cell cell;
  mlir::Attribute fixed;
  bool takesFirst;
  std::array<StepCounts, 2> steps;
  ConvolutionSchedule own;
  std::optional<RatedSchedule> best;
};

} // namespace

void Search::chooseSlice() {
  int64_t chunks = cell.filter.channelChunks;
  SmallVector<int64_t> sizes;
  if (chunks <= 16)
    sizes.push_back(chunks);
  for (int64_t size : {8, 4, 2})
    if (size < chunks)
      sizes.push_back(size);
  for (int64_t size : sizes) {
    if (problem.seam % (8 * size) != 0)
      continue;
    own.sliceChunks = size;
    steps = {cell.countSteps(size, false), cell.countSteps(size, true)};
    if (steps[0].total * cell.countSlices(size) <= kMaxLines)
      chooseBlocks();
  }
}

void Search::chooseBlocks() {
  int64_t channels = problem.outputChannels;
  bool reducesChannels = problem.reduced == Reduced::Channels;
  if (reducesChannels && problem.groups > 1)
    return;
  for (int64_t columns : {8, 16, 24, 32, 48, 64, 96, 128, 256}) {
    own.columns = columns;
    bool isWhole = columns >= channels;
    if (cell.pairing > 1 && columns > 64)
      break;
    if (!isWhole && reducesChannels)
      continue;
    for (int64_t across : {1, 2, 4, 8}) {
      for (int64_t sheets : {1, 2, 3, 4, 8}) {
        own.across = across;
        own.sheets = sheets;
        int64_t pixels = across * sheets * cell.countPhases();
        if (pixels > 16 || pixels * columns > 256 || (takesFirst && best))
          continue;
        for (int64_t width : {1, 2, 4}) {
          own.itemPixels = width;
          if (width == 1 ||
              (!problem.isChannelsLast &&
               width <= 2 * cell.axes[2].advance * 4 / problem.inputBytes))
            chooseTile();
        }
      }
    }
    if (isWhole)
      break;
  }
}

int64_t Search::findPitch(int64_t length) {
  own.cells = {1, 1, length};
  return PatchLayout(cell, own).rowPitch;
}

void Search::chooseTile() {
  const auto &[z, y, x] = cell.axes;
  auto stack = [&](int64_t rows, int64_t length) {
    rows = std::min(rows, y.count);
    own.cells = {1, rows * own.sheets, std::min(length, x.count)};
    if (rows * (own.sheets - 1) < y.count)
      chooseWarpgroups();
    own.cells = {own.sheets, rows, own.cells[2]};
    if (own.sheets > 1 && own.sheets <= z.count)
      chooseWarpgroups();
  };
  own.shape = SheetShape::Block;
  if (problem.reduced == Reduced::Rows) {
    if (!problem.isOpen[2] && problem.window[2] == 1 && y.count >= 4 &&
        problem.outputs[2] >= 8 * x.phases && x.count <= 8 * own.across)
      stack(8, x.count);
    return;
  }
  if (y.count > 1)
    stack(8, 8 * own.across);

  own.shape = SheetShape::Rows;
  int64_t unit = cell.getBoxUnit() / std::gcd(cell.getBoxUnit(), x.advance);
  int64_t capacity = 64 * own.across, halo = findPitch(1) - 1, earlier = 0;
  for (int64_t wanted = 1; wanted <= 8; ++wanted) {
    // Rows of even strips, `wanted` of which fill a sheet.
    int64_t most = (capacity + halo) / wanted - halo;
    int64_t length = most / unit * unit;
    if (length < 4)
      break;
    if (!problem.isOpen[2])
      length = most >= x.count ? x.count : cutEvenly(x.count, length, unit);
    if (std::exchange(earlier, length) != length)
      stack((capacity - length) / findPitch(length) + 1, length);
  }
  if (y.count > 1 && cell.joinedPhases == 1)
    chooseFlatTile(unit);
}

void Search::chooseFlatTile(int64_t unit) {
  const auto &[z, y, x] = cell.axes;
  own.shape = SheetShape::Flat;
  int64_t earlier = 0;
  for (int64_t most : {240, 136, 72}) {
    int64_t length = most >= x.count ? x.count : cutEvenly(x.count, most, unit);
    if (problem.isOpen[2] || std::exchange(earlier, length) == length)
      continue;
    int64_t pitch = findPitch(length);
    for (int64_t planes : {int64_t{1}, own.sheets}) {
      int64_t cells = 64 * own.countBlocks() / planes;
      own.cells = {planes, (pitch + cells - 2) / pitch + 1, length};
      // In one plane, `across` would only rename the sheets.
      if ((planes > 1 ? planes <= z.count : own.across == 1) &&
          cells % pitch != 0 && cells < y.count * pitch)
        chooseWarpgroups();
      if (own.sheets == 1)
        break;
    }
  }
}

int64_t Search::countRegisters() const {
  int64_t phase = own.countBlocks() * own.columns / 2,
          sums = phase * cell.countPhases();
  int64_t pooled = product_of(problem.window) > 1 ? sums : 0;
  int64_t multiplying = sums + (problem.terms == 2 ? phase * cell.pairing : 0);
  // Each pixel has its offsets, and each pixel or row the results of
  // reductions.
  int64_t perPixel = (problem.reduced == Reduced::Channels ? 2 : 0) +
                     (problem.loadedBytes > 0) + (problem.stagedBytes > 0);
  int64_t finishing =
      sums * problem.liveValues + perPixel * sums * 4 / own.columns +
      (problem.reduced == Reduced::Rows ? own.sheets * own.columns : 0);
  // Each run that is stored has its addresses.
  if (problem.stagedBytes > 0)
    finishing += 3 * std::min<int64_t>(RunLayout(cell, own).count - 1, 10);
  return std::max(multiplying, finishing) + pooled;
}

void Search::chooseWarpgroups() {
  // Such rows have a schedule of their own for the sake of TMA.
  if (problem.hasAlignedRows &&
      own.cells[2] * cell.axes[2].advance % cell.getBoxUnit() != 0)
    return;
  PatchLayout patch(cell, own);
  if (own.shape == SheetShape::Rows &&
      (own.countSheetRows() - 1) * patch.cellRowPitch + own.cells[2] >
          64 * own.across)
    return;
  for (auto [producers, consumers] :
       {std::pair(1, 2), {1, 3}, {1, 4}, {2, 2}, {2, 3}}) {
    own.producers = producers;
    own.consumers = consumers;
    if (problem.prologueInstructions > 0 &&
        own.countProducerRegisters() < kPrologueRegisters)
      continue;
    int64_t itemRegisters =
        std::min<int64_t>(problem.inputChannels, 8) * own.itemPixels;
    if (problem.terms == 2 &&
        own.countProducerRegisters() < itemRegisters + kSplittingRegisters)
      continue;
    // ptxas fits each `wgmma` in the registers that a thread starts with.
    if (own.columns / 2 + kRegistersBesideProduct >
        512 / (producers + consumers) / 8 * 8)
      continue;
    if (countRegisters() + kSpareRegisters <= own.countConsumerRegisters() &&
        (chooseBuffers(patch, true) ||
         (cell.pairing == 1 && chooseBuffers(patch, false))))
      rate(patch);
  }
}

/// The rows of the largest even boxes that hold at most `most`, if any do.
static int64_t chooseBoxRows(const PatchLayout &patch, int64_t most) {
  auto [planes, rows, length] = patch.extent;
  most = std::min(most, kMaxBoxSide);
  if (most >= rows)
    return cutEvenly(planes, most / rows) * rows;
  int64_t split = patch.rowSplit;
  return std::min(cutEvenly(rows, std::max(most / split * split, split), split),
                  rows);
}

bool Search::chooseSegments(int64_t room) {
  constexpr int64_t kMaxStages = 12, kStageBytes = 24 << 10;
  // With one term, the consumers hold two stages while the rest load.
  int64_t fewest = problem.terms == 2 ? 3 : 5;
  const StepCounts &counts = getSteps();
  int64_t lineBytes = 32 * problem.terms * own.columns;
  int64_t most = std::min(
      {problem.terms == 2 ? kMaxExactSteps : counts.most,
       std::min(room / fewest, kStageBytes * problem.terms) / lineBytes});
  if (most < 1)
    return false;
  // A segment costs about as much as one more line.
  int64_t least = std::numeric_limits<int64_t>::max();
  for (int64_t size = std::max<int64_t>(most / 2, 1); size <= most; ++size) {
    int64_t lines = counts.countStreamed(size);
    if (int64_t cost = lines + lines / size; cost < least) {
      least = cost;
      own.segmentSteps = size;
    }
  }
  own.stages = std::min(room / lineBytes / own.segmentSteps, kMaxStages);
  return cell.countSlices(own.sliceChunks) *
             counts.countStreamed(own.segmentSteps) <=
         kMaxLines;
}

bool Search::chooseBuffers(const PatchLayout &patch, bool isResident) {
  constexpr int64_t kKiB = 1024;
  int64_t slices = cell.countSlices(own.sliceChunks),
          lines = isResident ? slices * getSteps().resident : 0;
  auto findRoom = [&] {
    return kMaxSharedBytes - countSharedBytes(cell, own, patch, lines);
  };
  own.stages = 1;
  own.boxRows = 1;
  int64_t rowBytes = BoxLayout(cell, own, patch).bytes;
  own.boxRows = chooseBoxRows(patch, 9 * kKiB / rowBytes);
  own.boxes = 2;
  own.patches = isResident ? 2 : own.consumers;
  own.bundleBytes = problem.stagedBytes > 0 ? 4 : 0;
  if (findRoom() < 0)
    return false;

  // What is left goes first to where it helps most.
  int64_t reserved = isResident ? 0 : std::min(findRoom(), 80 * kKiB);
  auto raise = [&](int64_t &number, int64_t wanted) {
    int64_t before = std::exchange(number, std::max(number, wanted));
    if (findRoom() < reserved)
      number = before;
  };
  auto raiseBoxes = [&](int64_t bytes) {
    raise(own.boxes,
          std::min(bytes / BoxLayout(cell, own, patch).bytes, kMaxRing));
  };
  int64_t widest =
      std::gcd<int64_t>(own.columns / 8 * problem.stagedBytes, 16) *
      (problem.stagedBytes > 0);
  raise(own.boxRows, chooseBoxRows(patch, 18 * kKiB / rowBytes));
  raiseBoxes(28 * kKiB);
  raise(own.patches, own.consumers);
  raise(own.bundleBytes, std::min<int64_t>(widest, 8));
  raise(own.patches, own.consumers + 1);
  raise(own.boxRows, chooseBoxRows(patch, 30 * kKiB / rowBytes));
  raise(own.bundleBytes, widest);
  raise(own.boxes, 3);
  raiseBoxes(64 * kKiB);
  if (slices > 1)
    raise(own.patches, std::min(2 * own.consumers, kMaxRing));

  own.segmentSteps = problem.terms == 2
                         ? cutEvenly(getSteps().most, kMaxExactSteps)
                         : getSteps().most;
  return isResident || chooseSegments(findRoom());
}

void Search::rate(const PatchLayout &patch) {
  Triple along = countTiles(cell, own, patch);
  int64_t tiles = product_of(along);
  int64_t columnBlocks =
      problem.groups * divideCeilSigned(problem.outputChannels, own.columns);
  int64_t blocks = std::max<int64_t>(target.multiprocessors / columnBlocks, 1);
  int64_t roundParts =
      own.stages > 1 || problem.maxParts > 0 ? own.consumers : 1;
  auto countTurns = [&](int64_t parts) {
    return divideCeilSigned(problem.batch * parts, blocks * roundParts) *
           roundParts * divideCeilSigned(tiles, parts);
  };
  // The most parts keep neighbours close in time, unless they cost turns.
  own.parts = 0;
  int64_t fewest = std::numeric_limits<int64_t>::max();
  for (int64_t parts = 1; parts <= std::min(problem.maxParts, tiles); ++parts) {
    int64_t turns = countTurns(parts);
    fewest = std::min(fewest, turns);
    if (turns <= fewest + fewest / 40)
      own.parts = parts;
  }
  int64_t turns = countTurns(own.parts ? own.parts : tiles);

  double cycles = estimateCycles(cell, own, patch, getSteps(), turns) *
                  static_cast<double>(
                      divideCeilSigned(columnBlocks, target.multiprocessors));
  // An open axis may as well be far longer than its hint, and waste nothing.
  for (auto [isOpen, axis, cells] : zip(problem.isOpen, cell.axes, own.cells))
    if (isOpen && own.shape != SheetShape::Flat)
      cycles *= std::sqrt(static_cast<double>(axis.count) /
                          static_cast<double>(alignTo(axis.count, cells)));

  ConvolutionSchedule schedule = own;
  schedule.draws = blocks > 1 && (cycles > kMinDrawingCycles ||
                                  is_contained(problem.isOpen, true));
  if (fixed) {
    auto wanted = readSchedule(fixed, schedule);
    schedule.draws = blocks > 1 && wanted.draws;
    if (wanted != schedule)
      return;
  }
  if (!best || cycles < best->cycles)
    best = {schedule, cycles};
}

static std::optional<RatedSchedule> search(const ConvolutionProblem &problem,
                                           const Target &target,
                                           mlir::Attribute fixed,
                                           bool takesFirst) {
  double pixels = 1, taps = 1;
  for (auto [axis, window] : zip(problem.axes, problem.window)) {
    pixels *= static_cast<double>(
        std::lcm(window, axis.isTransposed ? axis.stride : 1));
    taps *= static_cast<double>(axis.taps);
  }
  if (pixels > kMaxCellPixels || taps > 8 * kMaxLines)
    return std::nullopt;
  std::optional<RatedSchedule> best =
      Search(problem, target, fixed, takesFirst, false).run();
  if ((takesFirst && best) || !Cell::canJoinPhases(problem))
    return best;
  std::optional<RatedSchedule> joined =
      Search(problem, target, fixed, takesFirst, true).run();
  return joined && (!best || joined->cycles < best->cycles) ? joined : best;
}

std::optional<RatedSchedule>
fuser::scheduleConvolution(const ConvolutionProblem &problem,
                           const Target &target, mlir::Attribute fixed) {
  return search(problem, target, fixed, false);
}

bool fuser::hasSchedule(const ConvolutionProblem &problem) {
  return search(problem, {}, {}, true).has_value();
}
