//===- PhaseBuilder.cpp - From a function's groups to steps ---------------===//

#include "fuser/Kernels/PhaseBuilder.h"
#include "fuser/Dialect/Shapes.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/xxhash.h"

using namespace mlir;
using namespace fuser;

/// On an H200, a kernel that moves more gains more from a whole L1 cache than
/// from an early start.
constexpr int64_t kMaxBytesWithSmallL1 = 40 << 20;
/// What one kernel can leave in an H200's L2 for the next.
constexpr int64_t kCachedBytes = 24 << 20;

unsigned KernelTable::intern(Kernel kernel, StringRef stem) {
  // A name that depends on the text alone lets programs share compiled kernels.
  std::string nameless = kernel.getDefinition("");
  auto [entry, isNew] = indices.try_emplace(nameless, program.kernels.size());
  if (isNew) {
    kernel.name = (stem + "_" +
                   llvm::utohexstr(llvm::xxh3_64bits(nameless) >> 24, true, 10))
                      .str();
    program.kernels.push_back(std::move(kernel));
  }
  return entry->second;
}

static std::string describeOp(Operation *op) {
  if (auto reduce = dyn_cast<ReduceOp>(op))
    return stringifyReductionKind(reduce.getKind()).str();
  if (auto reduce = dyn_cast<PartialReduceOp>(op))
    return "partial " + stringifyReductionKind(reduce.getKind()).str();
  if (auto pack = dyn_cast<PackOp>(op))
    return pack.getTerms() == 2 ? "operand split" : "operand packing";
  if (auto pack = dyn_cast<PackWeightOp>(op))
    return pack.getTerms() == 2 ? "operand split" : "operand packing";
  return op->getName().stripDialect().str();
}

/// Lists the ops that a group computes, with runs of one op counted.
static std::string describeOps(const KernelSite &site) {
  SmallVector<std::pair<std::string, int>> runs;
  for (Operation &op : site.group.getBody()->without_terminator()) {
    if (isFree(&op) || op.hasAttr(kScalingAttr) || isa<CastOp>(op) ||
        (&op == site.plan.anchor && site.plan.kind->traits.startsKernel))
      continue;
    const KernelTemplate *kind = findTemplate(&op, site.extents);
    std::string name = kind && kind->traits.attractsOps
                           ? kind->traits.name.str()
                           : describeOp(&op);
    if (runs.empty() || runs.back().first != name)
      runs.emplace_back(name, 0);
    ++runs.back().second;
  }
  return llvm::join(
      llvm::map_range(runs,
                      [](const auto &run) {
                        return run.first +
                               (run.second > 1 ? " x" + llvm::itostr(run.second)
                                               : "");
                      }),
      ", ");
}

static int64_t countMovedBytes(GroupOp group, const ExtentAnalysis &extents) {
  // Of a table, only what is looked up moves.
  DenseMap<Value, int64_t> lookedUp;
  for (GatherOp gather : group.getOps<GatherOp>())
    lookedUp[skipReshapes(gather.getInput())] +=
        estimateMovedBytes(gather, extents);
  int64_t bytes = 0;
  for (Value tensor : getTensorsInMemory(group))
    bytes += std::min(estimateMovedBytes(tensor, extents),
                      lookedUp.lookup_or(tensor, INT64_MAX));
  return bytes;
}

Kernel PhaseBuilder::callTemplate(const KernelInterface &interface,
                                  StringRef header, StringRef function,
                                  StringRef arguments,
                                  const KernelConfig &config, int threads,
                                  int minBlocks, int clusterSize) const {
  std::string call = (function + "<Config>(" + arguments).str();
  if (form == GroupForm::Stage)
    return interface.finishStage(header, config, threads, call + ", share)");
  return interface.finish(header, config, threads, minBlocks, clusterSize,
                          call + ")");
}

Step &PhaseBuilder::addLaunch(const KernelSite &site, Kernel kernel,
                              const Twine &schedule,
                              const KernelInterface &interface, Launch launch) {
  std::string ops = describeOps(site);
  kernel.summary = (schedule + (ops.empty() ? "" : ": ") + ops).str();
  launch.kernel = kernels.intern(std::move(kernel), site.group.getKind());
  launch.arguments = interface.getArguments();
  // Every kernel waits for the one before it, whoever's that is, before it
  // touches memory.
  launch.overlapsPrevious = target.arch >= 90;

  if (site.plan.kind->traits.shrinksCache) {
    isL1Small = true;
  } else if (isL1Small &&
             countMovedBytes(site.group, extents) > kMaxBytesWithSmallL1) {
    launch.overlapsPrevious = false;
    isL1Small = false;
  }
  return phase.steps.emplace_back(Step{std::move(launch)});
}

std::string PhaseBuilder::passDirection(KernelInterface &interface) {
  if (!mayRunBackwards)
    return "false";
  hasCachedEnd = !*mayRunBackwards;
  return interface.pass("Index ", "backwards", int64_t{*mayRunBackwards}) +
         " != 0";
}

/// Returns guards that hold wherever either of the two sets does.
static std::vector<SizeRange> joinGuards(ArrayRef<SizeRange> lhs,
                                         ArrayRef<SizeRange> rhs) {
  std::vector<SizeRange> joined;
  for (auto [left, right] : llvm::zip(lhs, rhs))
    if (left.size == right.size)
      joined.push_back({left.size, std::min(left.min, right.min),
                        std::max(left.max, right.max)});
  return joined;
}

Address PhaseBuilder::getCounters(ArrayRef<SizeRange> guards) {
  if (!counterClearing)
    counterClearing = {Clear{memory.reserve(4 * kCounters), 4 * kCounters},
                       guards};
  counterClearing->guards = joinGuards(counterClearing->guards, guards);
  return std::get<Clear>(counterClearing->action).to;
}

FailureOr<Phase> PhaseBuilder::build(func::FuncOp function) {
  for (GroupOp group : function.getOps<GroupOp>()) {
    FailureOr<KernelSite> site =
        KernelSite::create(group, extents, target, form);
    if (failed(site))
      return failure();
    if (site->isEmpty())
      continue;
    int64_t bytes = countMovedBytes(group, extents);
    mayRunBackwards.reset();
    // The cache grows with the GPU.
    if (form == GroupForm::Kernel && bytes > kCachedBytes /
                                                 Target().multiprocessors *
                                                 target.multiprocessors)
      mayRunBackwards = std::exchange(hasCachedEnd, true);
    if (failed(site->plan.kind->emit(*site, *this)))
      return failure();
    phase.movedBytes += bytes;
  }

  if (counterClearing)
    phase.steps.insert(phase.steps.begin(), *counterClearing);
  for (const Copy &copy : memory.getCopies()) {
    phase.steps.push_back({copy});
    phase.movedBytes += 2 * extents.estimate(copy.bytes);
  }
  phase.workspaceBytes = memory.getWorkspaceBytes();
  return std::move(phase);
}
