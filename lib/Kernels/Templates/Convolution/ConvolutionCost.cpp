//===- ConvolutionCost.cpp - How long a convolution's tiles take ----------===//
//
// A tile keeps several units busy, and its warps wait for each in turn. The
// estimate is a soft maximum of those times. Its constants were fitted on an
// H200.
//
//===----------------------------------------------------------------------===//

#include "ConvolutionCost.h"

#include <cmath>

using namespace llvm;
using namespace fuser;

namespace {

/// What one tile takes. Instructions are those of a warp.
struct Work {
  double patches = 0, boxes = 0, boxBytes = 0, boxRows = 0;
  /// What loads on their way can have.
  double ringBytes = 0;
  double courierWarps = 0, converterWarps = 0;
  double gatherInstructions = 0, convertInstructions = 0;
  /// Cycles of shared memory.
  double convertCycles = 0, operandCycles = 0, storeCycles = 0;
  double tensorCycles = 0, products = 0, passes = 0;
  /// How often a consumer waits for its products.
  double waits = 0;
  double segments = 0, streamedBytes = 0, filterCopies = 0;
  double epilogueInstructions = 0, summedSlots = 0;
  /// Runs that share a sector with those of another visit.
  double lateSectors = 0;
  double storeRounds = 0, storeInstructions = 0, runs = 0, splitSectors = 0;
  double readBytes = 0, writtenBytes = 0;
  /// Of the epilogue, which waits for them.
  double loads = 0;
};

/// Counts in floating point.
struct Tile {
  Tile(const Cell &cell, const ConvolutionSchedule &schedule,
       const PatchLayout &patch)
      : cell(cell), problem(cell.problem), schedule(schedule), patch(patch),
        blocks(real(schedule.countBlocks())), columns(real(schedule.columns)),
        slices(real(cell.countSlices(schedule.sliceChunks))),
        cells(
            real(cell.axes[0].count * cell.axes[1].count * cell.axes[2].count) /
            real(product_of(countTiles(cell, schedule, patch)))) {
    work.passes = real(cell.countPasses());
  }

  static double real(int64_t count) { return static_cast<double>(count); }

  void load();
  void multiply(const StepCounts &steps);
  void finish();
  void store(double results);

  const Cell &cell;
  const ConvolutionProblem &problem;
  const ConvolutionSchedule &schedule;
  const PatchLayout &patch;
  double blocks, columns, slices, cells;
  Work work;
};

} // namespace

void Tile::load() {
  BoxLayout box(cell, schedule, patch);
  work.patches = slices > 1 ? work.passes * slices : 1;
  work.boxes = work.patches * real(box.count);
  work.boxBytes = work.boxes * real(box.bytes);
  work.boxRows = work.boxes * real(box.size[0] * box.size[1]) *
                 real(problem.isChannelsLast ? box.size[2] : box.channels);
  work.ringBytes = real(schedule.boxes * box.bytes);
  if (box.gatherWidth > 0) {
    int64_t column =
        box.channels % 16 == 0 ? 16 : std::min<int64_t>(box.channels, 8);
    int64_t rounds = divideCeilSigned(product_of(box.size) / box.gatherWidth *
                                          box.channels / column,
                                      box.couriers);
    // Where a copy cannot take an element, each round waits for memory.
    bool waits = box.gatherWidth * problem.inputBytes < 4;
    work.gatherInstructions = work.boxes * real(rounds * box.couriers / 32) *
                              real(35 + 3 * column + (waits ? 200 : 0));
  }

  // Each warp of the converters runs all rounds of a box.
  int64_t threads = box.converters;
  work.converterWarps = real(threads / 32);
  work.courierWarps = real(box.couriers / 32);
  double items =
      work.boxes * real(threads / 32) *
      real(divideCeilSigned(box.size[0] * box.size[1] * patch.extent[2] /
                                schedule.itemPixels * schedule.sliceChunks,
                            threads));
  double channels = real(std::min<int64_t>(box.channels, 8)),
         pixels = real(schedule.itemPixels), terms = real(problem.terms),
         stores = pixels * terms * real(cell.filter.chunkTaps / cell.pairing);
  double converting = problem.inputBytes == 2 ? 0.5 : 3.5 * terms + 0.5;
  if (problem.prologueInstructions > 0)
    converting += real(problem.prologueInstructions) + 2 + 1 / pixels;
  work.convertInstructions =
      items * (6 + channels * (1 + pixels * converting) + stores);
  double conflicts = std::max(pixels / real(patch.advance), 1.0) *
                     std::max(real(patch.advance) / pixels / 2, 1.0);
  work.convertCycles =
      work.boxBytes / 128 +
      items * (channels * std::max(pixels * real(problem.inputBytes) / 4, 1.0) +
               4 * stores * conflicts);
  work.readBytes =
      cells * real(problem.inputBytes * problem.inputChannels) *
      real(cell.axes[0].advance * cell.axes[1].advance * patch.advance) /
      std::ceil(real(problem.outputChannels) / columns);
}

void Tile::multiply(const StepCounts &steps) {
  work.products =
      real(steps.total) * slices * blocks * (problem.terms == 2 ? 3 : 1);
  work.operandCycles = work.products * (16 + columns * real(cell.pairing) / 4);
  work.tensorCycles = work.products * columns * real(cell.pairing) / 2;
  double lines = real(steps.countStreamed(schedule.segmentSteps)) * slices,
         segments = lines / real(schedule.segmentSteps);
  work.waits = work.passes * (schedule.stages > 1 ? slices : 1);
  if (problem.terms == 2) {
    work.waits = 2 * segments;
    work.epilogueInstructions +=
        segments * blocks * columns * real(cell.pairing) * 5;
  }
  if (schedule.stages > 1) {
    work.segments = segments;
    work.streamedBytes =
        lines * 32 * columns * real(problem.terms) / real(schedule.consumers);
    // Rows of the filter are adjacent only if a tile has all their columns.
    bool joinsRows =
        problem.groups == 1 && schedule.columns == problem.outputChannels;
    work.filterCopies =
        work.streamedBytes / 16 / columns /
        real(joinsRows ? schedule.sliceChunks * problem.terms : 1);
  }
}

void Tile::finish() {
  double window = real(product_of(problem.window));
  double computed =
             64 * blocks * real(cell.countPhases()) * columns * work.passes,
         results = computed / window;
  work.epilogueInstructions +=
      (computed * (1.5 + real(problem.earlyInstructions)) +
       results * real(problem.instructions)) /
      32;
  if (problem.maxParts > 0)
    work.summedSlots = work.passes / window * columns;
  double moved = results * cells / (64 * blocks);
  work.readBytes += moved * real(problem.loadedBytes);
  work.writtenBytes = moved * real(problem.storedBytes);
  if (problem.stagedBytes > 0) {
    store(results);
  } else if (problem.storedBytes > 0) {
    work.storeInstructions = results / 64;
    work.storeCycles = results / 8;
  }
  work.loads =
      results / 32 * real(problem.loadedBytes) / real(problem.inputBytes);
  work.storeCycles += results * real(problem.loadedBytes) / 32;
}

void Tile::store(double results) {
  RunLayout layout(cell, schedule);
  double visits = work.passes / real(product_of(problem.window));
  int64_t slack = layout.isAligned ? 0 : kSectorBytes / problem.stagedBytes - 1;
  double pieces =
             visits * columns *
             real(layout.count * divideCeilSigned(layout.length + slack, 32)),
         each = real(schedule.bundleBytes) / real(problem.stagedBytes);
  work.storeRounds = visits * columns / 4 / each;
  work.storeInstructions = results / 32 / each + pieces * (1 + 3 / each);
  work.storeCycles += results * real(problem.stagedBytes) / 64 + pieces;
  work.runs = visits * columns * real(layout.count);
  if (layout.isAligned)
    return;
  work.splitSectors = work.runs;
  if (problem.maxParts > 0)
    work.lateSectors = work.splitSectors;
  else if (cell.axes[1].phases > cell.joinedPhases)
    work.lateSectors =
        work.splitSectors / real(countTiles(cell, schedule, patch)[2]);
}

double fuser::estimateCycles(const Cell &cell,
                             const ConvolutionSchedule &schedule,
                             const PatchLayout &patch, const StepCounts &steps,
                             int64_t tiles) {
  Tile tile(cell, schedule, patch);
  tile.load();
  tile.multiply(steps);
  tile.finish();
  const Work &work = tile.work;

  double producing = work.gatherInstructions + work.convertInstructions +
                     45 * work.patches * work.converterWarps;
  double consuming = 0.52 * work.epilogueInstructions +
                     2.2 * work.storeInstructions + 19 * work.products +
                     300 * work.passes + 8.2 * work.summedSlots + 180;

  // How long each kind of warp would take alone.
  double consumers = Tile::real(schedule.consumers);
  double producer =
      std::max(4.4 * work.convertInstructions / work.converterWarps +
                   140 * work.boxes + 190 * work.patches,
               4 * work.gatherInstructions / work.courierWarps);
  double waitingInStep = schedule.stages > 1 ? 0.28 * (consumers - 1) : 0;
  double consumer = 0.23 * std::max(work.tensorCycles, work.operandCycles) *
                        (1 + waitingInStep) +
                    0.81 * consuming + 180 * work.waits + 340 * work.segments +
                    210 * work.storeRounds + 19 * work.loads;

  double tensor = 0.7 * work.tensorCycles;
  double shared = 0.92 * (work.operandCycles + 1.2 * work.convertCycles +
                          work.storeCycles + work.streamedBytes / 128);
  double issue = (producing + consuming) / 2.8;
  double latency = 2200 * work.boxBytes / work.ringBytes;
  double cache = (work.boxBytes + 90 * work.boxRows +
                  0.53 * work.streamedBytes + work.writtenBytes) /
                 51;
  double memory = (work.readBytes + work.writtenBytes + 40 * work.runs +
                   110 * work.splitSectors + 89 * work.lateSectors) /
                  18;
  double copying = 49 * work.filterCopies;
  double sum = 0;
  for (double cycles : {producer, consumer / consumers, tensor, shared, issue,
                        latency, cache, memory, copying})
    sum += cycles * cycles * cycles;
  return Tile::real(tiles) * std::cbrt(sum) + 0.3 * (producer + consumer) +
         14000;
}
