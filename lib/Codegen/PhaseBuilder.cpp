//===- PhaseBuilder.cpp - From a function's groups to steps ---------------===//

#include "PhaseBuilder.h"
#include "fuser/Codegen/Templates.h"
#include "fuser/Dialect/Shapes.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/xxhash.h"

#include <numeric>

using namespace mlir;
using namespace fuser;

/// On an H200, a kernel that moves more gains more from a whole L1 cache than
/// from an early start.
constexpr int64_t kMaxBytesWithSmallL1 = 40 << 20;

unsigned KernelTable::intern(Kernel kernel, StringRef stem) {
  auto [entry, isNew] =
      indices.try_emplace(kernel.definition, program.kernels.size());
  if (isNew) {
    // A name that depends on the text alone lets programs share compiled
    // kernels.
    kernel.name =
        (stem + "_" +
         llvm::utohexstr(llvm::xxh3_64bits(kernel.definition) >> 24, true, 10))
            .str();
    kernel.definition =
        llvm::join(llvm::split(kernel.definition, kKernelName), kernel.name);
    for (StringRef declaration : kernel.declarations)
      if (declaration.consume_front("#include \""))
        addTemplate(declaration.drop_back(), program.headers);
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
static std::string describeOps(GroupOp group) {
  SmallVector<std::pair<std::string, int>> runs;
  for (Operation &op : group.getBody()->without_terminator()) {
    if (isFree(&op) || op.hasAttr(kScalingAttr) || isProduct(&op) ||
        isa<CastOp>(op))
      continue;
    std::string name = describeOp(&op);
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

static llvm::SetVector<Value> getTensorsInMemory(GroupOp group) {
  llvm::SetVector<Value> tensors;
  getUsedValuesDefinedAbove(group.getRegion(), tensors);
  tensors.insert_range(group.getOutputs());
  return tensors;
}

static int64_t countMovedBytes(GroupOp group, const ExtentAnalysis &extents) {
  int64_t bytes = 0;
  for (Value tensor : getTensorsInMemory(group))
    bytes += estimateMovedBytes(tensor, extents);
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

Step &PhaseBuilder::addLaunch(GroupOp group, Kernel kernel,
                              const Twine &schedule,
                              const KernelInterface &interface, Launch launch) {
  std::string ops = describeOps(group);
  kernel.summary = (schedule + (ops.empty() ? "" : ": ") + ops).str();
  launch.kernel =
      kernels.intern(std::move(kernel), stringifyGroupKind(group.getKind()));
  launch.arguments = interface.getArguments();
  // Every kernel waits for the one before it, whoever's that is, before it
  // touches memory.
  launch.overlapsPrevious = target.arch >= 90;

  if (group.getKind() == GroupKind::Product) {
    isL1Small = true;
  } else if (isL1Small &&
             countMovedBytes(group, extents) > kMaxBytesWithSmallL1) {
    launch.overlapsPrevious = false;
    isL1Small = false;
  }
  return phase.steps.emplace_back(Step{std::move(launch)});
}

int PhaseBuilder::chooseWidth(GroupOp group, const KernelInterface &interface,
                              ArrayRef<Size> sizes) const {
  // Sixteen bytes of the type that holds the most elements.
  Value largest = *llvm::max_element(getTensorsInMemory(group), [&](Value lhs,
                                                                    Value rhs) {
    return estimateMovedBytes(lhs, extents) < estimateMovedBytes(rhs, extents);
  });
  bool isNarrow = typeOf(largest).getElementTypeBitWidth() == 16 &&
                  !interface.isWide() &&
                  group.getKind() != GroupKind::Product &&
                  llvm::none_of(group.getOps<PackOp>(), [](PackOp pack) {
                    return elementTypeOf(pack.getInput()).isF32();
                  });
  int64_t width = isNarrow ? 8 : 4;
  for (const Size &size : sizes)
    width = std::gcd(width, size.getCommonFactor());
  return width;
}

FailureOr<Phase> PhaseBuilder::build(func::FuncOp function) {
  for (GroupOp group : function.getOps<GroupOp>()) {
    if (llvm::all_of(group.getOutputs(), [&](Value output) {
          return extents.getElementCount(output) == 0;
        }))
      continue;
    SmallVector<Operation *> members;
    for (Operation &op : group.getBody()->without_terminator())
      if (!isFree(&op))
        members.push_back(&op);
    std::variant<GroupPlan, Refusal> planned = planGroup(members, extents);
    if (auto *refusal = std::get_if<Refusal>(&planned))
      return group.emitOpError("is no kernel: ") << refusal->reason;

    const auto &plan = std::get<GroupPlan>(planned);
    if (form == GroupForm::Stage && (plan.kind == GroupKind::Product ||
                                     plan.kind == GroupKind::LibraryProduct))
      return group.emitOpError("is a product that no guard can run");
    switch (plan.kind) {
    case GroupKind::Elementwise:
    case GroupKind::Row:
      addRows(group, plan);
      break;
    case GroupKind::Column:
      addColumns(group, plan);
      break;
    case GroupKind::Product:
      if (failed(addProduct(group, plan)))
        return failure();
      break;
    case GroupKind::PlainProduct:
      addPlainProduct(group, plan);
      break;
    case GroupKind::LibraryProduct:
      addLibraryProduct(group, plan);
      break;
    }
    phase.movedBytes += countMovedBytes(group, extents);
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
