//===- DepthwiseSchedule.cpp - Tiles in shared memory ---------------------===//
//
// A larger patch loads each input from shared memory for more terms, and a
// larger tile loads less of its halo from L2. Both waste more at the edges, and
// leave room for fewer warps.
//
//===----------------------------------------------------------------------===//

#include "DepthwiseSchedule.h"
#include "Templates/Shared/Hopper.h"
#include "Templates/Shared/Images.h"
#include "fuser/Kernels/Schedule.h"

#include <cmath>

using namespace mlir;
using namespace fuser;
using llvm::divideCeilSigned;

// Limits that keep a thread's registers and its code in bounds.
constexpr int kMaxTaps = 64, kMaxSpan = 24, kMaxThreads = 384;

constexpr int64_t kMaxExpanded = 64;
/// What the epilogue of a product gets done, over all its lanes.
constexpr double kInstructionsPerClock = 72;

DepthwiseProblem::DepthwiseProblem(const GroupPlan &plan,
                                   ArrayRef<Operation *> members,
                                   const ExtentAnalysis &extents)
    : WindowProblem(plan.anchor, extents) {
  if (const auto *own = std::any_cast<Expansion>(&plan.details))
    expansion = *own;
  epilogue = llvm::filter_to_vector(members, [&](Operation *op) {
    return !expansion || !expansion->ops.contains(op);
  });
}

static int64_t getInputBytes(const WindowProblem &problem) {
  return getElementBytes(problem.op->getOperand(0));
}

/// The channels that a tile can have.
static SmallVector<int> listChannels(const DepthwiseProblem &problem) {
  SmallVector<int> counts;
  if (problem.expansion) {
    // The widths that `wgmma` has.
    for (int count : {16, 24, 32, 48, 64, 80, 96, 112, 128})
      if (problem.features.constant % count == 0)
        counts.push_back(count);
    return counts;
  }
  for (int count : llvm::seq_inclusive<int>(1, kMaxBoxSide))
    if (int64_t bytes = count * getInputBytes(problem);
        problem.features.constant % count == 0 && bytes % kTmaBytes == 0 &&
        bytes >= kSectorBytes)
      counts.push_back(count);
  return counts;
}

bool fuser::canBeStaged(ConvOp conv, const ExtentAnalysis &extents) {
  DepthwiseProblem problem(conv, extents);
  if (!isChannelsLastInMemory(conv.getInput()) || conv.getTransposed() ||
      getComputeType(conv).isF64() || problem.axisCount > 2 ||
      problem.groupChannels != 1 || problem.groupFeatures != 1 ||
      problem.countTerms() > kMaxTaps ||
      extents.getElementCount(conv.getInput()) == 0 ||
      extents.getElementCount(conv) == 0)
    return false;
  SmallVector<int> channelCounts = listChannels(problem);
  if (channelCounts.empty())
    return false;
  DepthwiseSchedule least{.channels = channelCounts.front()};
  return least.countSharedBytes(problem) <= kHalfSharedBytes &&
         llvm::all_of(problem.axes, [](const SizedAxis &axis) {
           return (axis.taps - 1) * axis.dilation < kMaxSpan &&
                  std::max({axis.stride, std::abs(axis.before), axis.after}) <
                      kMaxSpan;
         });
}

int64_t fuser::countSummedParts(int64_t pixels) {
  return std::clamp<int64_t>(pixels / 48, 1, 32);
}

static int64_t getSpan(const SizedAxis &axis, int outputs) {
  return (outputs - 1) * axis.stride + (axis.taps - 1) * axis.dilation + 1;
}

std::array<int64_t, 2>
DepthwiseSchedule::getBox(const WindowProblem &problem) const {
  return {getSpan(problem.getHeight(), tall * patch.rows),
          getSpan(problem.getWidth(), wide * patch.columns)};
}

int64_t
DepthwiseSchedule::countExpanded(const DepthwiseProblem &problem) const {
  if (!problem.expansion)
    return 0;
  return divideCeilSigned(llvm::product_of(getBox(problem)),
                          countThreads(problem) / 2) *
         channels / 2;
}

int64_t
DepthwiseSchedule::countSharedBytes(const DepthwiseProblem &problem) const {
  constexpr int64_t kBarrierBytes = 128;
  int64_t pixels = llvm::product_of(getBox(problem));
  if (!problem.expansion)
    return stages *
               llvm::alignTo(pixels * channels * getInputBytes(problem), 128) +
           kBarrierBytes;
  int64_t lineBytes =
      llvm::alignTo(problem.expansion->countInnerBytes(), kLineBytes);
  return llvm::alignTo(lineBytes *
                               (stages * llvm::alignTo(pixels, 64) + channels) +
                           pixels * (channels | 8) * sizeof(float),
                       1024) +
         1024;
}

int DepthwiseSchedule::countBlocks(const DepthwiseProblem &problem) const {
  constexpr int64_t kSpareRegisters = 40, kSchedulers = 4;
  int64_t registers =
      llvm::alignTo(std::max(patch.countOutputs() +
                                 getSpan(problem.getWidth(), patch.columns),
                             countExpanded(problem)) +
                        problem.countTerms() + kSpareRegisters,
                    8);
  return static_cast<int>(
      std::min(512 / registers * kSchedulers * 32 / countThreads(problem),
               (228 << 10) / (countSharedBytes(problem) + 1024)));
}

int64_t DepthwiseSchedule::countTiles(const WindowProblem &problem,
                                      const ExtentAnalysis &extents) const {
  auto count = [&](const SizedAxis &axis, int outputs) {
    return std::max<int64_t>(
        divideCeilSigned(extents.estimate(axis.outputs), outputs), 1);
  };
  return count(problem.getHeight(), tall * patch.rows) *
         count(problem.getWidth(), wide * patch.columns);
}

static int countInstructions(ArrayRef<Operation *> ops, int most) {
  return llvm::sum_of(llvm::map_range(ops, [&](Operation *op) {
    return std::min(estimateInstructions(op), most);
  }));
}

/// For each sum of an expansion. Its special functions come in a burst, behind
/// which little else hides.
static int countEarlyInstructions(const DepthwiseProblem &problem) {
  return problem.expansion
             ? 3 + countInstructions(problem.expansion->ops.getArrayRef(),
                                     kMaxRoughInstructions + 2)
             : 0;
}

/// The clocks of one multiprocessor. The instructions are those of each sum of
/// an expansion, and of each output.
static double estimateClocks(const DepthwiseProblem &problem,
                             const DepthwiseSchedule &schedule, int early,
                             int late, const ExtentAnalysis &extents,
                             const Target &target) {
  constexpr double kPerTile = 90, kCacheBytes = 34, kMemoryBytes = 16,
                   kLatency = 1500, kRowBytes = 24;
  auto real = [](int64_t count) { return static_cast<double>(count); };
  const WindowSchedule &patch = schedule.patch;
  double bytes = real(getInputBytes(problem) * schedule.channels);
  double loads = real(getSpan(problem.getHeight(), patch.rows) *
                      getSpan(problem.getWidth(), patch.columns));
  double each =
      patch.countOutputs() * real(problem.countTerms() + late) +
      loads * (getInputBytes(problem) == 2 && !problem.expansion ? 2 : 1) +
      kPerTile;
  // The bytes of an input pixel that a block loads, and its share of memory's.
  double loaded = bytes, read = 1;
  // A warp alone issues about every third clock.
  double idle = 1;
  if (problem.expansion) {
    each += real(schedule.countExpanded(problem) * early) + 1.8 * kPerTile;
    // A block's warps multiply together, and wait for each other.
    idle += 0.45 * schedule.countThreads(problem) / 128;
    loaded = real(problem.expansion->countInnerBytes());
    read = loaded / real(getInputBytes(problem) * problem.features.constant);
  }

  int64_t tiles = schedule.countTiles(problem, extents),
          parts = schedule.parts ? schedule.parts : tiles,
          channelBlocks = problem.features.constant / schedule.channels;
  int64_t tasks =
      std::max<int64_t>(extents.estimate(problem.images), 1) * parts;
  int64_t blocks = std::clamp<int64_t>(
      target.multiprocessors * schedule.countBlocks(problem) / channelBlocks, 1,
      tasks);
  double turns = real(divideCeilSigned(tasks, blocks) *
                      divideCeilSigned(tiles, parts)),
         together = real(
             divideCeilSigned(blocks * channelBlocks, target.multiprocessors)),
         warps = together * schedule.countThreads(problem) / 32;

  double issuing = each * (warps / 4 + idle);
  // Stores that fill no whole sectors cost as if they did.
  double stored =
      real(problem.countPixels(&SizedAxis::outputs).isStatic()
               ? problem.countPixels(&SizedAxis::outputs).constant
               : tiles * patch.countOutputs() * schedule.tall * schedule.wide) /
      real(tiles) *
      (std::ceil(bytes / kSectorBytes) * kSectorBytes +
       std::fmod(bytes, kSectorBytes));
  double caching =
      together *
      (real(llvm::product_of(schedule.getBox(problem))) * (loaded + kRowBytes) +
       stored) /
      kCacheBytes;
  double moving = together * stored *
                  (1 + read * real(problem.getHeight().stride *
                                   problem.getWidth().stride)) /
                  kMemoryBytes;
  // Blocks that share a pixel do not meet it at the same time.
  if (channelBlocks > 1)
    moving *= std::fmod(bytes, kLineBytes) == 0 ? 1.1 : 1.35;
  double sum = 0;
  for (double clocks : {issuing, caching, moving, kLatency / schedule.stages})
    sum += clocks * clocks * clocks;
  // Nothing hides a block's first load.
  return turns * std::cbrt(sum) + kLatency + caching / 2;
}

static std::vector<DepthwiseSchedule>
listTiles(const DepthwiseProblem &problem) {
  int mostOutputs = getMostOutputs(problem.epilogue, problem);
  std::vector<DepthwiseSchedule> tiles;
  const SizedAxis &height = problem.getHeight(), &width = problem.getWidth();
  auto listCounts = [](const SizedAxis &axis, int outputs) {
    int64_t all = axis.outputs.isStatic() ? axis.outputs.constant : 32;
    return llvm::seq_inclusive<int>(1, static_cast<int>(std::min<int64_t>(
                                           divideCeilSigned(all, outputs), 8)));
  };
  SmallVector<int> channelCounts = listChannels(problem);
  for (int rows : {1, 2, 4, 7, 8})
    for (int columns : {1, 2, 4, 7, 8})
      if (rows * columns <= mostOutputs && getSpan(width, columns) <= kMaxSpan)
        for (int channels : channelCounts)
          for (int tall : listCounts(height, rows))
            for (int wide : listCounts(width, columns))
              if (channels * tall * wide <= kMaxThreads)
                tiles.push_back(
                    {{1, rows, columns, static_cast<int>(height.taps),
                      static_cast<int>(width.taps)},
                     channels,
                     tall,
                     wide});
  for (size_t index : llvm::seq(problem.expansion ? tiles.size() : 0)) {
    tiles.push_back(tiles[index]);
    tiles.back().stages = 1;
  }
  return tiles;
}

/// Returns the cheapest schedule that has the `fixed` numbers, if any does, and
/// its clocks.
static std::pair<DepthwiseSchedule, double>
search(const DepthwiseProblem &problem, const ExtentAnalysis &extents,
       const Target &target, Attribute fixed = {}) {
  int early = countEarlyInstructions(problem),
      late = countInstructions(problem.epilogue, kMaxRoughInstructions);
  int64_t mostParts = 0;
  for (Operation *op : problem.epilogue)
    if (auto sums = dyn_cast<ImageSumsOp>(op))
      mostParts =
          std::min(mostParts ? mostParts : sums.getParts(), sums.getParts());

  DepthwiseSchedule best;
  std::pair fewest(true, HUGE_VAL);
  for (DepthwiseSchedule own : listTiles(problem)) {
    auto [rows, columns] = own.getBox(problem);
    if (std::max(rows, columns) > kMaxBoxSide ||
        own.countExpanded(problem) > kMaxExpanded ||
        own.countSharedBytes(problem) > kHalfSharedBytes ||
        own.countBlocks(problem) == 0)
      continue;
    int64_t parts = std::min(mostParts / (own.tall * own.wide),
                             own.countTiles(problem, extents));
    for (own.parts = mostParts > 0; own.parts <= parts; ++own.parts) {
      std::pair cost(
          readSchedule(fixed, own) != own,
          estimateClocks(problem, own, early, late, extents, target));
      if (cost < fewest)
        std::tie(best, fewest) = std::tie(own, cost);
    }
  }
  return {best, fewest.second};
}

DepthwiseSchedule fuser::scheduleDepthwise(const KernelSite &site) {
  return search({site.plan, getMembers(site.group), site.extents}, site.extents,
                site.target, site.group.getScheduleAttr())
      .first;
}

bool fuser::gainsByExpanding(DepthwiseProblem problem,
                             const ExtentAnalysis &extents) {
  Target target;
  double together = search(problem, extents, target).second;
  PackedProductOp product = problem.expansion->product;
  Value wide = problem.op->getOperand(0);
  auto estimate = [&](const Size &size) {
    return static_cast<double>(extents.estimate(size)) / target.multiprocessors;
  };
  double apart =
      std::max(estimate(getByteCount(product.getInput(), extents) +
                        getByteCount(wide, extents)) /
                   kMemoryBytesPerCycle,
               estimate(extents.getElementCount(wide)) *
                   countEarlyInstructions(problem) / kInstructionsPerClock);
  problem.expansion.reset();
  return together <
         apart + kLaunchCycles + search(problem, extents, target).second;
}
