//===- ProductSchedule.cpp - Tiles for the tensor-core product ------------===//
//
// Lists the legal schedules and takes the one with the fewest estimated cycles.
//
//===----------------------------------------------------------------------===//

#include "ProductSchedule.h"
#include "Templates/Shared/Hopper.h"
#include "llvm/Support/MathExtras.h"

#include <algorithm>
#include <cmath>
#include <optional>

using namespace fuser;
using llvm::divideCeilSigned;

constexpr int kMaxStages = 12;
/// The rows of the input that tiles running together share. They then cover
/// about a square, which takes the fewest bytes from memory.
constexpr int kBandRows = 2048;

// Bytes in a cycle of a multiprocessor, fitted on an H200.
constexpr double kMemoryRate = 1750;
constexpr double kL2Rate = 6000;
constexpr double kEpilogueRate = 4200;
constexpr double kMultiprocessorRate = 56;
/// From asking for a stage until it is there, under load.
constexpr double kLoadCycles = 1600;
/// TMA takes this much longer to fill a row with zeros than to load one.
constexpr double kZeroFillCost = 3.4;

double fuser::countReuse(llvm::ArrayRef<WindowAxis> axes) {
  double reuse = 1;
  for (const WindowAxis &axis : axes)
    reuse *= std::max(1.0 * axis.taps / axis.stride, 1.0);
  return reuse;
}

int ProductSchedule::getSharedBytes(const ProductProblem &problem) const {
  int warps = tileRows / 16;
  int stageBytes = (tileRows + countStageColumns(problem)) * kLineBytes;
  int stagingBytes = stagedRows * tileColumns * 4;
  int barrierBytes = 2 * 8 * (stages + warps);
  return llvm::alignTo(
      stages * stageBytes + warps * stagingBytes + barrierBytes, 1024);
}

int64_t
ProductSchedule::countClustersAcross(const ProductProblem &problem) const {
  int usedColumns = tileColumns / problem.parts / run * run;
  int64_t tiles = 0;
  for (int64_t columns : problem.sliceColumns)
    tiles += divideCeilSigned(columns, usedColumns);
  return divideCeilSigned(tiles, clusterColumns);
}

int64_t ProductSchedule::countClusters(const ProductProblem &problem,
                                       int64_t rows) const {
  return problem.batch * divideCeilSigned(rows, tileRows * clusterRows) *
         countClustersAcross(problem);
}

/// Derives the other numbers from the tile, cluster, splits and overlap.
static std::optional<ProductSchedule> complete(ProductSchedule schedule,
                                               const ProductProblem &problem,
                                               int64_t maxRows,
                                               const Target &target) {
  int partColumns = schedule.tileColumns / problem.parts;
  // Two terms need two sets of sums in registers.
  if (partColumns < problem.run ||
      (problem.swap && partColumns % (2 * problem.swap) != 0) ||
      (problem.terms == 2 && schedule.tileColumns > 128))
    return std::nullopt;
  // A second finisher serves a second consumer, if the sums leave it registers.
  if (schedule.finishers == 2 &&
      (schedule.tileRows == 64 || problem.terms == 2 ||
       schedule.tileColumns > 128))
    return std::nullopt;
  // Only a finisher that a split on chip leaves few registers needs the help.
  if (schedule.ownRows &&
      (schedule.finishers == 0 || schedule.tileRows == 64 ||
       !problem.splitsInput || problem.rowRun || problem.transposedRows))
    return std::nullopt;
  // Sharing the weight slows the loading of windows by more than it saves.
  if (schedule.clusterRows > 1 && problem.reuse > 1)
    return std::nullopt;
  // A transposed operand comes in boxes of 64 rows, which a cluster must share
  // out.
  auto fitsBoxes = [&](int rows, int sharers) {
    return rows % 64 == 0 && rows / 64 * problem.terms % sharers == 0;
  };
  if ((problem.isInputTransposed &&
       !fitsBoxes(schedule.tileRows, schedule.clusterColumns)) ||
      (problem.isWeightTransposed &&
       !fitsBoxes(schedule.tileColumns, schedule.clusterRows)))
    return std::nullopt;
  bool hasFewRows = !problem.isInputTransposed && maxRows < schedule.tileRows &&
                    schedule.getClusterSize() == 1;
  schedule.loadedRows =
      hasFewRows ? std::max<int64_t>(maxRows, 1) : schedule.tileRows;
  schedule.run = problem.run ? problem.run : partColumns;
  schedule.stagedRows = schedule.finishers           ? 16
                        : schedule.tileColumns > 128 ? 4
                                                     : 8;
  schedule.stagedRows =
      std::max<int>({schedule.stagedRows, static_cast<int>(problem.rowRun),
                     problem.transposedRows});

  // A lane takes about 8 elements, or 16 where that saves shuffles. Yet a run's
  // lanes span 16 elements or more.
  int vectors = divideCeilSigned(schedule.run, problem.width),
      most = problem.width == 8 ? 2 : 4;
  int tiles = schedule.stagedRows * (partColumns / schedule.run);
  int lanes = std::max({vectors / most + !problem.run,
                        std::min(vectors, 16 / problem.width), 32 / tiles});
  schedule.lanes = std::min<int>(llvm::PowerOf2Ceil(lanes), 32);
  schedule.slots = divideCeilSigned(vectors, schedule.lanes);

  // For a transposed result it has a run to itself, beside those of other rows.
  if (problem.transposedRows) {
    schedule.lanes = 1;
    schedule.slots = 4;
    schedule.run = schedule.slots * problem.width;
  }

  schedule.stages = kMaxStages;
  while (schedule.getSharedBytes(problem) > kMaxSharedBytes)
    --schedule.stages;
  if (schedule.stages < 3)
    return std::nullopt;

  schedule.bandRows = kBandRows / (schedule.tileRows * schedule.clusterRows);

  if (schedule.splits > 1) {
    int64_t warps = schedule.getClusterSize() * schedule.tileRows / 16;
    if (schedule.finishers || problem.isBatchOpen || problem.products > 1 ||
        problem.lines / problem.terms < 2 * schedule.splits ||
        maxRows > problem.counters * 16 ||
        schedule.countClusters(problem, maxRows) * warps > problem.counters)
      return std::nullopt;
  }
  return schedule;
}

/// The cycles that one block needs for a line, with `blocks` running.
static double estimateLineCycles(const ProductSchedule &schedule,
                                 const ProductProblem &problem, int64_t rows,
                                 double blocks) {
  double consumers = schedule.tileRows / 64.0,
         columns = schedule.countStageColumns(problem);
  // A narrow wgmma waits for shared memory rather than for the tensor cores.
  double each =
      std::max(columns / 2, (problem.splitsInput ? 0 : 20) + columns / 4);
  double multiplying = (problem.terms == 2 ? 6 : 4) * each;
  double adding = problem.terms == 1
                      ? 0
                      : 60 + columns / 2 + (problem.splitsInput ? 300 : 0);
  double computing = std::max(consumers * multiplying, multiplying + adding);
  // Moving data, within a multiprocessor and from L2, costs power and so clock.
  double perRow = 1.0 / schedule.tileRows, perColumn = 1 / columns;
  computing *=
      1 + 12.0 / problem.terms * (perRow + perColumn) +
      4 * (perRow / schedule.clusterRows + perColumn / schedule.clusterColumns);

  double inputBytes = std::min<int64_t>(rows, schedule.tileRows) * kLineBytes;
  double zeroBytes = schedule.loadedRows * kLineBytes - inputBytes;
  double weightBytes = columns * kLineBytes;
  double fromL2 =
      inputBytes / schedule.clusterColumns + weightBytes / schedule.clusterRows;
  return std::max({computing, fromL2 * blocks / kL2Rate,
                   (inputBytes + weightBytes + kZeroFillCost * zeroBytes) /
                       kMultiprocessorRate,
                   kLoadCycles / (schedule.stages - problem.terms)});
}

static double estimateScheduleCycles(const ProductSchedule &schedule,
                                     const ProductProblem &problem,
                                     int64_t rows, const Target &target) {
  int64_t tasks = schedule.countClusters(problem, rows) * schedule.splits;
  int64_t running =
      std::max(target.multiprocessors / schedule.getClusterSize(), 1);
  double waves = divideCeilSigned(tasks, running);
  double blocks = tasks * schedule.getClusterSize() / waves;
  double mainLoop = divideCeilSigned(problem.lines, schedule.splits) *
                    estimateLineCycles(schedule, problem, rows, blocks);

  double elements = 1.0 * std::min<int64_t>(rows, schedule.tileRows) *
                    schedule.tileColumns / problem.parts;
  // A warp that goes down its columns has a lane for each vector of each run.
  if (problem.rowRun)
    elements *=
        std::max(1.0, 32.0 * problem.width * problem.parts * problem.rowRun /
                          (schedule.tileColumns * schedule.stagedRows));
  double epilogue =
      800 + std::max(elements / 128 * (problem.instructions + 6) * 1.4,
                     elements * problem.epilogueBytes * blocks / kEpilogueRate);
  double combining =
      schedule.splits == 1 ? 0 : 5000 + schedule.splits * (300 + elements / 16);
  // Four warps alone cannot hide their own latencies.
  int warpgroups =
      schedule.finishers ? schedule.finishers : schedule.tileRows / 64;
  double alone = epilogue * (warpgroups == 2 ? 1.0 : 1.4);
  double computing = waves * (mainLoop + combining + 1.5 * alone);
  if (schedule.finishers) {
    // An overlapped epilogue still takes power and shared memory's bandwidth
    // from the products.
    double own = schedule.ownRows / 16.0, handed = 1 - own;
    double slowdown = problem.splitsInput ? 1.7 : 1.4;
    computing = (waves - 1) *
                    std::max(mainLoop + (0.55 * handed + 1.5 * own) * epilogue,
                             slowdown * handed * alone) +
                mainLoop + handed * alone;
  }

  double columns = 0;
  for (int64_t slice : problem.sliceColumns)
    columns += slice;
  double bytes =
      (rows / problem.reuse + columns * problem.parts / problem.products) *
          problem.lines * kLineBytes +
      rows * columns * problem.epilogueBytes;
  // Neither hides the other completely.
  double moving = problem.batch * bytes / kMemoryRate + combining +
                  epilogue / std::sqrt(waves);
  return std::max(computing, moving) + 0.05 * std::min(computing, moving) +
         (schedule.getClusterSize() - 1) * 800;
}

std::optional<ProductSchedule> fuser::scheduleProduct(
    const ProductProblem &problem, int64_t rows, int64_t maxRows,
    const Target &target,
    llvm::function_ref<bool(const ProductSchedule &)> isAllowed) {
  rows = std::max<int64_t>(rows, 1);
  std::optional<ProductSchedule> best;
  double fewestCycles = HUGE_VAL;
  auto consider = [&](const ProductSchedule &choice) {
    std::optional<ProductSchedule> schedule =
        complete(choice, problem, maxRows, target);
    double cycles =
        schedule && isAllowed(*schedule)
            ? estimateScheduleCycles(*schedule, problem, rows, target)
            : HUGE_VAL;
    if (cycles < fewestCycles) {
      fewestCycles = cycles;
      best = schedule;
    }
  };
  for (int tileRows : {128, 64})
    for (int tileColumns : {256, 128, 96, 64, 32})
      for (auto [clusterRows, clusterColumns] :
           {std::pair(1, 1), {2, 1}, {1, 2}})
        for (int splits : {1, 2, 3, 4, 6, 8, 16})
          for (auto [finishers, ownRows] :
               {std::pair(0, 0), {1, 0}, {1, 4}, {1, 8}, {2, 0}})
            consider({.tileRows = tileRows,
                      .tileColumns = tileColumns,
                      .clusterRows = clusterRows,
                      .clusterColumns = clusterColumns,
                      .splits = splits,
                      .finishers = finishers,
                      .ownRows = ownRows});
  return best;
}

double fuser::estimateCycles(const ProductProblem &problem, int64_t rows,
                             const Target &target) {
  std::optional<ProductSchedule> best =
      scheduleProduct(problem, rows, rows, target,
                      [](const ProductSchedule &) { return true; });
  return best ? estimateScheduleCycles(*best, problem,
                                       std::max<int64_t>(rows, 1), target)
              : HUGE_VAL;
}
