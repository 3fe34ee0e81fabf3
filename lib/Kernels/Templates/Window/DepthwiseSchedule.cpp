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

static int64_t getInputBytes(const WindowProblem &problem) {
  return getElementBytes(problem.op->getOperand(0));
}

/// The channels that a tile can have.
static SmallVector<int> listChannels(const WindowProblem &problem) {
  SmallVector<int> counts;
  for (int count : llvm::seq_inclusive<int>(1, kMaxBoxSide))
    if (int64_t bytes = count * getInputBytes(problem);
        problem.features.constant % count == 0 && bytes % kTmaBytes == 0 &&
        bytes >= kSectorBytes)
      counts.push_back(count);
  return counts;
}

bool fuser::canBeStaged(ConvOp conv, const ExtentAnalysis &extents) {
  WindowProblem problem(conv, extents);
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
DepthwiseSchedule::countSharedBytes(const WindowProblem &problem) const {
  // Two boxes, and their barriers.
  int64_t box =
      llvm::product_of(getBox(problem)) * channels * getInputBytes(problem);
  return 128 * (2 * divideCeilSigned(box, 128) + 1);
}

int DepthwiseSchedule::countBlocks(const WindowProblem &problem) const {
  constexpr int64_t kSpareRegisters = 40, kSchedulers = 4;
  int64_t registers = llvm::alignTo(
      patch.countOutputs() + problem.countTerms() +
          getSpan(problem.getWidth(), patch.columns) + kSpareRegisters,
      8);
  return static_cast<int>(
      std::min(512 / registers * kSchedulers * 32 / countThreads(),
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

/// The clocks of one multiprocessor. `instructions` are those of each output.
static double estimateClocks(const KernelSite &site,
                             const WindowProblem &problem,
                             const DepthwiseSchedule &schedule,
                             int instructions) {
  constexpr double kPerTile = 90, kCacheBytes = 34, kMemoryBytes = 16,
                   kLatency = 1500, kRowBytes = 24, kLineBytes = 128;
  auto real = [](int64_t count) { return static_cast<double>(count); };
  const WindowSchedule &patch = schedule.patch;
  double bytes = real(getInputBytes(problem) * schedule.channels);
  double loads = real(getSpan(problem.getHeight(), patch.rows) *
                      getSpan(problem.getWidth(), patch.columns));
  double each =
      patch.countOutputs() * real(problem.countTerms() + instructions) +
      loads * (getInputBytes(problem) == 2 ? 2 : 1) + kPerTile;

  int64_t tiles = schedule.countTiles(problem, site.extents),
          parts = schedule.parts ? schedule.parts : tiles,
          channelBlocks = problem.features.constant / schedule.channels;
  int64_t tasks =
      std::max<int64_t>(site.extents.estimate(problem.images), 1) * parts;
  int64_t blocks =
      std::clamp<int64_t>(site.target.multiprocessors *
                              schedule.countBlocks(problem) / channelBlocks,
                          1, tasks);
  double turns = real(divideCeilSigned(tasks, blocks) *
                      divideCeilSigned(tiles, parts)),
         together = real(divideCeilSigned(blocks * channelBlocks,
                                          site.target.multiprocessors)),
         warps = together * schedule.countThreads() / 32;

  // A warp alone issues about every third clock.
  double issuing = each * (warps / 4 + 1);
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
      (real(llvm::product_of(schedule.getBox(problem))) * (bytes + kRowBytes) +
       stored) /
      kCacheBytes;
  double moving =
      together * stored *
      real(1 + problem.getHeight().stride * problem.getWidth().stride) /
      kMemoryBytes;
  // Blocks that share a pixel do not meet it at the same time.
  if (channelBlocks > 1)
    moving *= std::fmod(bytes, kLineBytes) == 0 ? 1.1 : 1.35;
  double sum = 0;
  for (double clocks : {issuing, caching, moving, kLatency / 2})
    sum += clocks * clocks * clocks;
  // Nothing hides a block's first load.
  return turns * std::cbrt(sum) + kLatency + caching / 2;
}

static std::vector<DepthwiseSchedule> listTiles(const WindowProblem &problem,
                                                int mostOutputs) {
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
  return tiles;
}

DepthwiseSchedule fuser::scheduleDepthwise(const KernelSite &site,
                                           const WindowProblem &problem) {
  int instructions = 0;
  int64_t mostParts = 0;
  for (Operation *op : getMembers(site.group)) {
    instructions += std::min(estimateInstructions(op), 6);
    if (auto sums = dyn_cast<ImageSumsOp>(op))
      mostParts =
          std::min(mostParts ? mostParts : sums.getParts(), sums.getParts());
  }

  DepthwiseSchedule best;
  std::pair fewest(true, HUGE_VAL);
  for (DepthwiseSchedule own :
       listTiles(problem, getMostOutputs(site, problem))) {
    auto [rows, columns] = own.getBox(problem);
    if (std::max(rows, columns) > kMaxBoxSide ||
        own.countSharedBytes(problem) > kHalfSharedBytes ||
        own.countBlocks(problem) == 0)
      continue;
    int64_t parts = std::min(mostParts / (own.tall * own.wide),
                             own.countTiles(problem, site.extents));
    for (own.parts = mostParts > 0; own.parts <= parts; ++own.parts) {
      std::pair cost(readSchedule(site.group.getScheduleAttr(), own) != own,
                     estimateClocks(site, problem, own, instructions));
      if (cost < fewest)
        std::tie(best, fewest) = std::tie(own, cost);
    }
  }
  return best;
}
