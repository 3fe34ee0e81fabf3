//===- Geometry.cpp - A convolution's cells, patches and steps ------------===//

#include "Geometry.h"
#include "fuser/Support/Program.h"

#include <map>
#include <numeric>

using namespace llvm;
using namespace fuser;

Triple fuser::toTriple(ArrayRef<int64_t> last) {
  Triple triple{1, 1, 1};
  copy(last, triple.end() - last.size());
  return triple;
}

int64_t ConvolutionSchedule::countProducerRegisters() const {
  if (consumers == 3)
    return producers == 1 ? 56 : 48;
  return producers + consumers == 3 ? 72 : 64;
}

int64_t ConvolutionSchedule::countConsumerRegisters() const {
  // A kernel starts with equal shares of a lane's 512.
  int64_t all = 512 / (producers + consumers) / 8 * 8 * (producers + consumers);
  return (all - producers * countProducerRegisters()) / consumers / 8 * 8;
}

//===----------------------------------------------------------------------===//
// Cells
//===----------------------------------------------------------------------===//

Cell::Cell(const ConvolutionProblem &problem, bool joinsPhases)
    : problem(problem), filter(problem.axes, problem.inputChannels) {
  for (auto [index, own, axis] : enumerate(axes, problem.axes)) {
    own.window = problem.window[index];
    own.cycle = axis.isTransposed ? axis.stride : 1;
    int64_t period = std::lcm(own.window, own.cycle);
    own.phases = period / own.window;
    own.advance =
        axis.isTransposed ? period / axis.stride : period * axis.stride;
    own.count =
        divideCeilSigned(problem.outputs[index] / own.window, own.phases);
    // A hint must not make the tiles too small for other sizes.
    if (problem.isOpen[index])
      own.count = std::max<int64_t>(own.count, index == 2 ? 32 : 8);
    own.first = std::numeric_limits<int64_t>::max();
    own.last = std::numeric_limits<int64_t>::min();
    bool isLast = index == 2;
    int64_t reach = isLast ? (filter.chunkTaps - 1) * filter.shift : 0;
    own.taps.resize(period);
    for (int64_t pixel : seq(period)) {
      for (int64_t tap : seq(isLast ? filter.bundles : axis.taps)) {
        int64_t first = isLast ? filter.getFirstTap(tap) : tap;
        std::optional<int64_t> input = axis.findInput(pixel, first);
        if (!input || first >= axis.taps)
          continue;
        own.taps[pixel].push_back({tap, *input});
        own.first = std::min({own.first, *input, *input + reach});
        own.last = std::max({own.last, *input, *input + reach});
      }
    }
  }
  joinedPhases = joinsPhases ? axes[1].phases : 1;
  if (!joinsPhases || joinedPhases > 1)
    return;
  CellAxis &x = axes[2];
  pairing = x.phases = x.advance = 2;
  x.count = divideCeilSigned(x.count, 2);
  x.last = x.first + 2 * filter.pairedBundles - 1;
  x.taps[0].clear();
  for (int64_t bundle : seq(filter.pairedBundles))
    x.taps[0].push_back({bundle, x.first + 2 * bundle});
}

bool Cell::canJoinPhases(const ConvolutionProblem &problem) {
  Cell cell(problem, false);
  return problem.reduced != Reduced::Rows &&
         (cell.axes[1].phases > 1 ||
          (cell.filter.pairedBundles > 0 && problem.window[2] == 1));
}

int64_t Cell::countPasses() const {
  return axes[0].phases * axes[1].phases / joinedPhases *
         product_of(problem.window);
}

int64_t Cell::countSlices(int64_t sliceChunks) const {
  return divideCeilSigned(filter.channelChunks, sliceChunks);
}

SmallVector<Triple> Cell::listRuns() const {
  const auto &[z, y, x] = axes;
  SmallVector<Triple> pixels;
  int64_t down = y.phases / joinedPhases;
  for (int64_t visit : seq(z.phases * down))
    for (int64_t tap : seq(z.window * y.window * x.window))
      for (int64_t phase : seq(countPhases() / pairing))
        pixels.push_back({visit / down * z.window + tap / x.window / y.window,
                          (visit % down + phase / x.phases) * y.window +
                              tap / x.window % y.window,
                          phase % x.phases * x.window + tap % x.window});
  return pixels;
}

Triple Cell::findTwin(Triple pixel, int64_t sliceChunks, bool joinsRows) const {
  // A step's chunks go by their order in the patch. If they are of two taps,
  // that can differ along an axis that the patch has split up.
  std::array isSplit{false, joinsRows, true};
  for (auto [at, axis, splits] : zip(pixel, axes, isSplit))
    if (sliceChunks % 2 == 0 || axis.advance == 1 || !splits)
      at %= axis.cycle;
  return pixel;
}

int64_t Cell::countChunks(Triple pixel, int64_t sliceChunks) const {
  for (auto [axis, at] : zip(axes, pixel))
    sliceChunks *= std::ssize(axis.taps[at]);
  return sliceChunks;
}

StepCounts Cell::countSteps(int64_t sliceChunks, bool joinsRows) const {
  StepCounts counts;
  for (Triple pixel : listRuns()) {
    int64_t steps =
        std::max<int64_t>((countChunks(pixel, sliceChunks) + 1) / 2, 1);
    counts.runs.push_back(steps);
    counts.total += steps;
    counts.most = std::max(counts.most, steps);
    counts.resident +=
        findTwin(pixel, sliceChunks, joinsRows) == pixel ? steps : 0;
  }
  return counts;
}

int64_t StepCounts::countStreamed(int64_t segmentSteps) const {
  int64_t lines = 0;
  for (int64_t steps : runs)
    lines += divideCeilSigned(steps, segmentSteps) * segmentSteps;
  return lines;
}

bool Cell::fillsSteps(int64_t sliceChunks) const {
  return problem.inputChannels % (8 * sliceChunks) != 0 ||
         any_of(listRuns(), [&](Triple pixel) {
           int64_t chunks = countChunks(pixel, sliceChunks);
           return chunks == 0 || chunks % 2 != 0;
         });
}

int64_t Cell::getBoxUnit() const {
  if (problem.hasAlignedRows)
    return kTmaBytes / problem.inputBytes;
  if (problem.isChannelsLast || problem.isOpen[2])
    return 1;
  for (int64_t bytes : {kTmaBytes, int64_t{4}})
    if (problem.inputs[2] * problem.inputBytes % bytes == 0)
      return bytes / problem.inputBytes;
  return 1;
}

//===----------------------------------------------------------------------===//
// Shared memory
//===----------------------------------------------------------------------===//

PatchLayout::PatchLayout(const Cell &cell, const ConvolutionSchedule &schedule)
    : advance(cell.axes[2].advance),
      rowSplit(schedule.joinsRows() ? cell.axes[1].advance : 1) {
  for (auto [index, axis] : enumerate(cell.axes)) {
    int64_t unit = index == 2 ? schedule.itemPixels : 1;
    int64_t end = (schedule.cells[index] - 1) * axis.advance + axis.last + 1;
    origin[index] = divideFloorSigned(axis.first, unit) * unit;
    extent[index] = divideCeilSigned(end, unit) * unit - origin[index];
  }
  rowPitch = divideCeilSigned(extent[2], advance);
  cellRowPitch = cell.axes[1].advance / rowSplit * rowPitch;
  planePitch = divideCeilSigned(extent[1], rowSplit) * rowPitch;
  phasePitch = extent[0] * planePitch;
  // Neighbours that write different channels then meet different banks.
  channelPitch = rowSplit * advance * phasePitch | cell.problem.isChannelsLast;
  groupPitch =
      schedule.shape == SheetShape::Block ? cellRowPitch : 8 * schedule.across;

  // The last sheet's spare cells may read past the end.
  int64_t spare = schedule.shape == SheetShape::Flat
                      ? rowPitch - schedule.cells[2]
                      : 7 * groupPitch + 8 * schedule.across -
                            (schedule.countSheetRows() - 1) * cellRowPitch -
                            schedule.cells[2];
  chunks = cell.problem.terms * schedule.sliceChunks * channelPitch +
           std::max<int64_t>(spare, 0);
}

int64_t PatchLayout::locate(Triple input) const {
  int64_t x = input[2] - origin[2], y = input[1] - origin[1];
  return (y % rowSplit * advance + x % advance) * phasePitch +
         (input[0] - origin[0]) * planePitch + y / rowSplit * rowPitch +
         x / advance;
}

BoxLayout::BoxLayout(const Cell &cell, const ConvolutionSchedule &schedule,
                     const PatchLayout &patch) {
  const ConvolutionProblem &problem = cell.problem;
  const CellAxis &x = cell.axes[2];
  channels = problem.inputChannels < 8 ? problem.inputChannels
                                       : 8 * schedule.sliceChunks;
  int64_t unit = cell.getBoxUnit();
  if (schedule.cells[2] < x.count || problem.isOpen[2])
    unit = std::gcd(unit, schedule.cells[2] * x.advance);
  auto setRow = [&] {
    lead = mod(patch.origin[2], unit);
    size = {std::max<int64_t>(schedule.boxRows / patch.extent[1], 1),
            std::min(schedule.boxRows, patch.extent[1]),
            divideCeilSigned(lead + patch.extent[2], unit) * unit};
  };
  setRow();
  int64_t aligned = problem.isChannelsLast ? problem.inputChannels : unit;
  gatherWidth = 0;
  if (aligned * problem.inputBytes % kTmaBytes != 0 ||
      *max_element(size) > kMaxBoxSide || problem.batch > TensorMap::kMaxSide) {
    gatherWidth = unit = std::min(unit, 4 / problem.inputBytes);
    setRow();
  }
  couriers = gatherWidth > 0 ? 64 * schedule.producers : 32;
  converters =
      128 * schedule.producers - couriers - (schedule.stages > 1 ? 32 : 0);
  bytes =
      divideCeilSigned(product_of(size) * channels * problem.inputBytes, 128) *
      128;
  if (problem.prologueInstructions > 0)
    bytes += 16 * channels;
  count = divideCeilSigned(patch.extent[0], size[0]) *
          divideCeilSigned(patch.extent[1], size[1]);
}

RunLayout::RunLayout(const Cell &cell, const ConvolutionSchedule &schedule) {
  const ConvolutionProblem &problem = cell.problem;
  const CellAxis &x = cell.axes[2];
  int64_t row = problem.outputs[2] / x.window;
  hasWholeRows = !problem.isOpen[2] && schedule.cells[2] >= x.count;
  rowResults = hasWholeRows ? row : schedule.cells[2] * x.phases;
  int64_t sector = kSectorBytes / problem.inputBytes;
  isAligned =
      (problem.isOpen[2] ? problem.hasAlignedResults : row % sector == 0) &&
      schedule.shape != SheetShape::Flat && rowResults % sector == 0;
  int64_t rows = schedule.cells[1] * cell.joinedPhases,
          results = 64 * schedule.countBlocks() * cell.countPhases();
  bool joinsRows = hasWholeRows && cell.axes[1].phases == cell.joinedPhases;
  count = schedule.cells[0] * (joinsRows ? 1 : rows);
  length = std::min(rowResults * (joinsRows ? rows : 1),
                    results / schedule.cells[0]);
  // Four shelves, and the gaps that set them apart in the banks.
  stagingChunks = results * schedule.bundleBytes / 4 + 8;
}

int64_t fuser::countSharedBytes(const Cell &cell,
                                const ConvolutionSchedule &schedule,
                                const PatchLayout &patch, int64_t lines) {
  // The jobs, the surveys and the barriers.
  constexpr int64_t kOtherBytes = 1536;
  return schedule.boxes * BoxLayout(cell, schedule, patch).bytes +
         (32 * cell.problem.terms * cell.pairing * lines + 8) *
             schedule.columns +
         16 * (schedule.patches * patch.chunks +
               schedule.consumers * RunLayout(cell, schedule).stagingChunks) +
         kOtherBytes;
}

Triple fuser::countTiles(const Cell &cell, const ConvolutionSchedule &schedule,
                         const PatchLayout &patch) {
  Triple tiles;
  for (auto [own, axis, cells] : zip(tiles, cell.axes, schedule.cells))
    own = divideCeilSigned(axis.count, cells);
  if (int64_t cells = schedule.countFlatCells())
    tiles[1] = divideCeilSigned((cell.axes[1].count - 1) * patch.cellRowPitch +
                                    schedule.cells[2],
                                cells);
  return tiles;
}

//===----------------------------------------------------------------------===//
// Steps
//===----------------------------------------------------------------------===//

namespace {
/// Half a step: a chunk of the patch, and which of the filter it meets.
struct Half {
  int64_t offset;
  /// Its place in `FilterLayout`, for the first slice. Zeros have no row.
  std::optional<int64_t> row;
  int64_t bundle = 0, channelChunk = 0;
};
} // namespace

static SmallVector<Half> listHalves(const Cell &cell, const PatchLayout &patch,
                                    Triple pixel, int64_t sliceChunks) {
  SmallVector<Half> halves;
  for (CellAxis::Tap z : cell.axes[0].taps[pixel[0]])
    for (CellAxis::Tap y : cell.axes[1].taps[pixel[1]])
      for (CellAxis::Tap x : cell.axes[2].taps[pixel[2]])
        for (int64_t chunk : seq(sliceChunks))
          halves.push_back({patch.locate({z.input, y.input, x.input}) +
                                chunk * patch.channelPitch,
                            z.index * cell.problem.axes[1].taps + y.index,
                            x.index, chunk});
  while (halves.empty() || halves.size() % 2 != 0)
    halves.push_back({halves.empty() ? 0 : halves.back().offset});
  // A descriptor's distances are not negative.
  for (size_t index = 0; index < halves.size(); index += 2)
    if (halves[index].offset > halves[index + 1].offset)
      std::swap(halves[index], halves[index + 1]);
  return halves;
}

StepTables::StepTables(const Cell &cell, const ConvolutionSchedule &schedule) {
  PatchLayout patch(cell, schedule);
  const FilterLayout &filter = cell.filter;
  std::vector<SmallVector<Half>> halves;
  SmallVector<size_t> distinct;
  std::map<Triple, int64_t> firstLines;
  int64_t lines = 0;
  for (Triple pixel : cell.listRuns()) {
    ArrayRef<Half> own = halves.emplace_back(
        listHalves(cell, patch, pixel, schedule.sliceChunks));
    int64_t count = std::ssize(own) / 2;
    auto [twin, isNew] = firstLines.try_emplace(
        cell.findTwin(pixel, schedule.sliceChunks, schedule.joinsRows()),
        lines);
    if (isNew) {
      distinct.push_back(halves.size() - 1);
      lines += count;
    }
    runs.insert(runs.end(), {std::ssize(steps), count, twin->second});
    for (; !own.empty(); own = own.drop_front(2))
      steps.push_back(own[0].offset | (own[1].offset - own[0].offset) << 16);
  }

  auto addSources = [&](size_t run, int64_t slice) {
    for (const Half &half : halves[run]) {
      int64_t chunk = slice * schedule.sliceChunks + half.channelChunk;
      for (int64_t pixel : seq(cell.pairing))
        sources.push_back(
            half.row && chunk < filter.channelChunks
                ? filter.getChunk(*half.row,
                                  half.bundle + pixel * filter.pairedBundles,
                                  chunk)
                : filter.getZeroChunk());
    }
  };
  auto slices = seq(cell.countSlices(schedule.sliceChunks));
  if (schedule.stages == 1) {
    for (int64_t slice : slices)
      for (size_t run : distinct)
        addSources(run, slice);
    return;
  }
  int64_t phases = cell.countPhases() / cell.pairing;
  for (int64_t pass : seq(cell.countPasses())) {
    for (int64_t slice : slices) {
      for (int64_t phase : seq(phases)) {
        addSources(pass * phases + phase, slice);
        sources.resize(alignTo(sources.size(), 2 * schedule.segmentSteps),
                       filter.getZeroChunk());
      }
    }
  }
}
