//===- WindowSchedule.cpp - The patch that a thread takes -----------------===//
//
// A larger patch reads each input and weight for more terms. It also wastes
// more at the edges, spreads a warp's loads over more cache lines, and may
// leave the GPU idle. The costs are counted from instructions, and not fitted.
//
//===----------------------------------------------------------------------===//

#include "WindowSchedule.h"
#include "fuser/Kernels/Schedule.h"

#include <numeric>

using namespace mlir;
using namespace fuser;
using llvm::divideCeilSigned;

// Limits that keep a thread's registers and its code in bounds.
constexpr int kMaxOutputs = 32, kMaxWeightWords = 49, kMaxSpan = 40,
              kMaxLoadsInPass = 104, kMaxTermsInPass = 1600,
              kMaxEpilogueInstructions = 4096;

/// A sum of up to so many terms is accurate as it is. A longer one is taken in
/// runs, and with very many of those their total is in f64.
constexpr int64_t kMaxPlainTerms = 96, kTermsInRun = 48, kMaxTermsInF32 = 4096;

static int getBytes(Value value) {
  return static_cast<int>(getElementBytes(value));
}

static int64_t getSpan(const SizedAxis &axis, int outputs, int steps) {
  return (outputs - 1) * axis.getMovePerOutput() +
         (steps - 1) * axis.getMovePerStep() + 1;
}

static int countWeights(const WindowProblem &problem,
                        const WindowSchedule &schedule) {
  return problem.weight ? schedule.features * schedule.down * schedule.across
                        : 0;
}

PatchAccess::PatchAccess(const KernelSite &site, const WindowProblem &problem,
                         const WindowSchedule &schedule) {
  const SizedAxis &width = problem.getWidth();
  if (!isa<ResampleOp>(problem.op) && !problem.isChannelsLast &&
      !width.isTransposed && schedule.across == width.taps)
    loadWidth = std::gcd(std::gcd(16 / getBytes(problem.op->getOperand(0)),
                                  schedule.columns * width.stride),
                         width.inputs.getCommonFactor());
  if (width.countPhases() == 1)
    storeWidth = site.chooseWidth({width.outputs, schedule.columns});

  int64_t span = getSpan(width, schedule.columns, schedule.across);
  loads = std::min<int64_t>(
              getSpan(problem.getHeight(), schedule.rows, schedule.down),
              schedule.rows * schedule.down) *
          std::min<int64_t>(
              divideCeilSigned(llvm::mod(-width.before, loadWidth) + span,
                               loadWidth),
              schedule.columns * schedule.across);

  // The warps of a block share their inputs, if a group has features for them.
  if (problem.runsAcrossFeatures())
    band = 1;
  else if (problem.groupFeatures > schedule.features)
    band = 32;

  auto pool = dyn_cast<PoolOp>(problem.op);
  bool sums = !pool || pool.getKind() <= ReductionKind::Mean;
  int words = isWide(site.group) ? 2 : 1;
  if (sums && words == 1 && problem.countTerms() > kMaxPlainTerms) {
    run = divideCeilSigned(kTermsInRun, schedule.down * schedule.across);
    hasWideTotals = problem.countTerms() > kMaxTermsInF32;
  }
  // The compiler starts some of the loads early.
  constexpr int kSpareRegisters = 48;
  registers = words * (schedule.countOutputs() +
                       countWeights(problem, schedule) + span + loads / 3) +
              schedule.countOutputs() * ((run != 0) + hasWideTotals) +
              kSpareRegisters;
  // Across channels, fewer loads share an address.
  if (problem.isChannelsLast)
    registers += loads / 3;
}

/// The clocks of one multiprocessor, for issuing instructions and in its L1.
static double estimateClocks(const KernelSite &site,
                             const WindowProblem &problem,
                             const WindowSchedule &schedule) {
  constexpr double kSetUp = 100, kPerPass = 12, kPerOutput = 3, kSchedulers = 4,
                   kWarpsToFill = 16;
  PatchAccess layout(site, problem, schedule);
  const auto &[depth, height, width] = problem.axes;
  int inputBytes = getBytes(problem.op->getOperand(0));
  // How many lines of 128 bytes a warp meets, with its lanes so far apart.
  auto countLines = [](int64_t bytes) {
    return std::clamp(static_cast<double>(bytes) / 4, 1.0, 32.0);
  };

  double loads = layout.loads;
  double terms = schedule.countOutputs() * schedule.down * schedule.across *
                 (isWide(site.group) ? 2 : 1);
  double lines = problem.runsAcrossFeatures()
                     ? 1
                     : countLines(schedule.columns * width.getMovePerOutput() *
                                  inputBytes);
  double weights = countWeights(problem, schedule);
  double inPass = (terms + 2 * loads + weights + kPerPass) / kSchedulers +
                  loads * lines + weights;
  double passes = static_cast<double>(problem.groupChannels) *
                  static_cast<double>(depth.countSteps()) *
                  divideCeilSigned(height.countSteps(), schedule.down) *
                  divideCeilSigned(width.countSteps(), schedule.across);
  // A store takes a clock for each quarter of a line that it meets.
  double stores =
      static_cast<double>(schedule.countOutputs()) / layout.storeWidth * 4 *
      (problem.runsAcrossFeatures()
           ? 1
           : countLines(schedule.columns * getBytes(site.group.getResult(0))));

  double warps = static_cast<double>(
                     site.extents.estimate(problem.images * problem.features)) /
                 schedule.features / 32;
  for (auto [axis, length] :
       llvm::zip(problem.axes, std::array{1, schedule.rows, schedule.columns}))
    warps *= static_cast<double>(
        axis.countStrips(site.extents.estimate(axis.outputs), length));
  return std::max(warps / site.target.multiprocessors, kWarpsToFill) *
         (passes * inPass + stores +
          (kSetUp + kPerOutput * schedule.countOutputs()) / kSchedulers);
}

int fuser::getMostOutputs(ArrayRef<Operation *> epilogue,
                          const WindowProblem &problem) {
  int most = problem.weight ? kMaxOutputs : kMaxOutputs / 2;
  // Each output of these holds the addresses of its own inputs.
  if (auto resample = dyn_cast<ResampleOp>(problem.op))
    most = resample.getMode() == Resampling::Area ? 1
           : resample.getMode() == Resampling::Linear
               ? kMaxOutputs >> problem.axisCount
               : most;
  int instructions = 1;
  for (Operation *op : epilogue)
    instructions += estimateInstructions(op);
  return std::clamp(kMaxEpilogueInstructions / instructions, 1, most);
}

static std::vector<WindowSchedule> listSchedules(const KernelSite &site,
                                                 const WindowProblem &problem) {
  auto listStrips = [](const SizedAxis &axis, ArrayRef<int> lengths) {
    SmallVector<std::pair<int, int>> strips;
    int64_t all = axis.countSteps();
    for (int length : lengths)
      for (int steps : {1, 4, 8, static_cast<int>(std::min<int64_t>(all, 16))})
        if (steps <= all && getSpan(axis, length, steps) <= kMaxSpan &&
            !llvm::is_contained(strips, std::pair(length, steps)))
          strips.emplace_back(length, steps);
    return strips;
  };
  int mostOutputs = getMostOutputs(getMembers(site.group), problem);
  int mostWeights = kMaxWeightWords / (isWide(site.group) ? 2 : 1);
  std::vector<WindowSchedule> schedules;
  for (int features : llvm::seq_inclusive(1, 8))
    for (auto [rows, down] :
         listStrips(problem.getHeight(), {1, 2, 3, 4, 7, 8}))
      for (auto [columns, across] :
           listStrips(problem.getWidth(), {1, 2, 4, 7, 8})) {
        WindowSchedule schedule{features, rows, columns, down, across};
        if (problem.groupFeatures % features == 0 &&
            schedule.countOutputs() <= mostOutputs &&
            schedule.countOutputs() * down * across <= kMaxTermsInPass &&
            countWeights(problem, schedule) <= mostWeights &&
            PatchAccess(site, problem, schedule).loads <= kMaxLoadsInPass)
          schedules.push_back(schedule);
      }
  return schedules;
}

WindowSchedule fuser::scheduleWindows(const KernelSite &site,
                                      const WindowProblem &problem) {
  WindowSchedule best;
  double fewest = HUGE_VAL;
  for (const WindowSchedule &schedule : listSchedules(site, problem)) {
    if (readSchedule(site.group.getScheduleAttr(), schedule) != schedule)
      continue;
    if (double clocks = estimateClocks(site, problem, schedule);
        clocks < fewest)
      std::tie(best, fewest) = std::tie(schedule, clocks);
  }
  return best;
}
