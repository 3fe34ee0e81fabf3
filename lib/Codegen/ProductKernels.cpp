//===- ProductKernels.cpp - Kernels from product/ -------------------------===//

#include "PhaseBuilder.h"
#include "ProductOperands.h"
#include "fuser/Dialect/Shapes.h"
#include "fuser/Dialect/Types.h"
#include "fuser/Schedule/ProductSchedule.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace fuser;
using llvm::formatv;

constexpr int64_t kUnbounded = std::numeric_limits<int64_t>::max();

/// An epilogue has too few loads in flight to wait for memory. Behind a longer
/// inner size that wait is hidden.
constexpr int64_t kMaxLinesToPrefetch = 8;

namespace {
/// A schedule, and the row counts that it serves, in units of their common
/// factor.
struct Variant {
  ProductSchedule schedule;
  int64_t minRows = 0, maxRows = kUnbounded;
  /// The most rows that the product itself has there.
  int64_t productRows = 0;
};
} // namespace

/// With an open row count, each of a few ranges gets the schedule for its upper
/// end, or for the hint if that lies in it.
static SmallVector<Variant> chooseVariants(const ProductProblem &problem,
                                           const Size &rows,
                                           const ExtentAnalysis &extents,
                                           const Target &target) {
  if (rows.isStatic())
    return {{.schedule =
                 scheduleProduct(problem, rows.constant, rows.constant, target),
             .productRows = rows.constant}};
  constexpr int64_t kManyRows = 8192;
  SmallVector<Variant> variants;
  int64_t minRows = 0, unit = rows.getCommonFactor();
  int64_t hint = extents.estimate(rows) / unit;
  // Only a bounded range can split tiles, so the hint gets one of its own.
  int64_t nearHint = llvm::PowerOf2Ceil(hint * unit);
  for (int64_t limit :
       std::array<int64_t, 6>{16, 64, 256, 1024, nearHint, kUnbounded}) {
    int64_t maxRows = limit == kUnbounded ? limit : limit / unit;
    if (maxRows < std::max<int64_t>(minRows, 1))
      continue;
    int64_t usualRows =
        minRows <= hint && hint <= maxRows
            ? hint * unit
            : std::min(limit, std::max(kManyRows, 2 * nearHint));
    ProductSchedule schedule =
        scheduleProduct(problem, usualRows, limit, target);
    if (variants.empty() || variants.back().schedule != schedule)
      variants.push_back({schedule, minRows});
    variants.back().maxRows = maxRows;
    variants.back().productRows = limit;
    if (limit != kUnbounded)
      minRows = maxRows + 1;
  }
  return variants;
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

static ProductProblem describeProblem(GroupOp group, const GroupPlan &plan,
                                      const ProductOperands &operands,
                                      const ExtentAnalysis &extents) {
  ProductProblem problem{
      .parts = static_cast<int>(plan.slices.front().size()),
      .batch = std::max<int64_t>(extents.estimate(operands.batch), 1),
      .isBatchOpen = !operands.batch.isStatic(),
      .isInputTransposed = operands.input.isTransposed,
      .isWeightTransposed = operands.weight.isTransposed,
      .lines = operands.countLines(),
      .terms = operands.terms,
      .splitsInput = operands.input.format == OperandFormat::SplitOnChip};
  if (plan.reduction && !plan.reduction->isAlongRows())
    problem.rowRun = plan.reduction->run;
  else if (plan.reduction)
    problem.run = plan.reduction->run ? plan.reduction->run
                                      : plan.reduction->length.constant;
  double elements = 0, instructions = 0, bytes = 0;
  for (ArrayRef<Value> slice : plan.slices) {
    problem.sliceColumns.push_back(shapeOf(slice.front()).back());
    elements += extents.estimate(extents.getElementCount(slice.front()));
  }
  for (Operation &op : group.getBody()->without_terminator()) {
    if (isFree(&op) || &op == plan.product)
      continue;
    Value walked = isa<ElementwiseOpInterface, ConcatOp>(op) ? op.getResult(0)
                                                             : op.getOperand(0);
    instructions += 1.0 * estimateInstructions(&op) *
                    extents.estimate(extents.getElementCount(walked));
    for (Value operand : op.getOperands())
      if (skipViews(operand).getParentBlock() != group.getBody())
        bytes += estimateMovedBytes(operand, extents);
  }
  for (Value output : group.getOutputs())
    bytes += estimateMovedBytes(output, extents);
  problem.instructions = instructions / elements;
  problem.epilogueBytes = bytes / elements;
  return problem;
}

static std::string printSlices(const GroupPlan &plan) {
  auto product = cast<PackedProductOp>(plan.product);
  return llvm::join(
      llvm::map_range(
          plan.slices,
          [&](ArrayRef<Value> parts) {
            auto starts = llvm::map_range(parts, [&](Value part) {
              return product
                  .getStarts()[cast<OpResult>(part).getResultNumber()];
            });
            return formatv("{{{0}, {{{1}}}", shapeOf(parts.front()).back(),
                           starts)
                .str();
          }),
      ", ");
}

/// Prints the functions that `runProduct` takes.
static std::string printEpilogue(GroupOp group, const GroupPlan &plan,
                                 const ExtentAnalysis &extents,
                                 const ProductProblem &problem,
                                 const Size &rows, KernelInterface &interface) {
  std::string text, prefetches;
  for (auto [slice, columns] : llvm::enumerate(problem.sliceColumns)) {
    int64_t runs =
        problem.run ? llvm::divideCeilSigned(columns, problem.run) : 1;
    Index reduced = problem.rowRun
                        ? Index::inMatrix(plan.reduction->outer *
                                              plan.reduction->getRunCount(),
                                          columns, problem.width)
                        : Index::inMatrix(rows, runs, 1);
    Body body(plan, extents,
              {Index::inMatrix(rows, columns, problem.width), reduced,
               rows * columns, problem.width},
              interface);
    body.storeResults(group, slice);
    text += plan.slices.size() == 1
                ? body.print(4)
                : formatv("    if (slice == {0}) {{\n{1}    }\n", slice,
                          body.print(6))
                      .str();
    if (plan.slices.size() == 1 &&
        problem.lines <= kMaxLinesToPrefetch * problem.terms)
      for (StringRef pointer : body.getWholeInputs())
        prefetches += formatv("    prefetchToL2({0} + offset);\n", pointer);
  }
  return formatv("[&](Index offset) {{\n{0}  }, [&](auto tile, int slice, auto "
                 "product) {{\n{1}  }",
                 prefetches, text);
}

static KernelConfig printConfig(const ProductOperands &operands,
                                const ProductProblem &problem,
                                const ProductSchedule &schedule) {
  KernelConfig config = operands.printConfig();
  config.number("kLines", problem.lines)
      .number("kParts", problem.parts)
      .number("kTileRows", schedule.tileRows)
      .number("kTileColumns", schedule.tileColumns)
      .number("kStages", schedule.stages)
      .number("kClusterRows", schedule.clusterRows)
      .number("kClusterColumns", schedule.clusterColumns)
      .number("kBandRows", schedule.bandRows)
      .number("kSplits", schedule.splits)
      .number("kFinishers", schedule.finishers)
      .number("kLoadedRows", schedule.loadedRows)
      .number("kStagedRows", schedule.stagedRows)
      .number("kSharedBytes", schedule.getSharedBytes())
      .number("kRowRun", problem.rowRun)
      .number("kRun", schedule.run)
      .flag("kHasShortRuns", llvm::any_of(problem.sliceColumns,
                                          [&](int64_t columns) {
                                            return columns % schedule.run != 0;
                                          }))
      .number("kWidth", problem.width)
      .number("kLanes", schedule.lanes)
      .number("kSlots", schedule.slots);
  return config;
}

static std::string summarize(const ProductProblem &problem,
                             const ProductSchedule &schedule, DType element) {
  std::string text =
      formatv("wgmma product, {0} x {1}, {2}x{3} tiles, {4} stages",
              problem.terms == 2 ? 3 : 1, getName(element), schedule.tileRows,
              schedule.tileColumns, schedule.stages);
  if (schedule.getClusterSize() > 1)
    text += formatv(", {0}x{1} clusters", schedule.clusterRows,
                    schedule.clusterColumns);
  if (schedule.splits > 1)
    text += formatv(", inner size in {0} shares", schedule.splits);
  if (problem.splitsInput)
    text += ", input split on chip";
  if (problem.isInputTransposed)
    text += ", input transposed";
  if (problem.isWeightTransposed)
    text += ", weight transposed";
  if (problem.rowRun)
    text += formatv(", runs of {0} rows", problem.rowRun);
  return text + (schedule.finishers ? ", overlapped epilogue" : "");
}

LogicalResult PhaseBuilder::addProduct(GroupOp group, const GroupPlan &plan) {
  auto product = cast<PackedProductOp>(plan.product);
  ProductOperands operands(product, extents, memory);
  const Size &rows = operands.rows;
  if (std::max(
          {rows.constant, llvm::max_element(shapeOf(product.getWeight()))[0]}) >
      TensorMap::kMaxSide)
    return emitError(product.getLoc(), "a side of this product exceeds ")
           << TensorMap::kMaxSide << "; use --precision ieee";

  ProductProblem problem = describeProblem(group, plan, operands, extents);
  Extents sizes(problem.sliceColumns.begin(), problem.sliceColumns.end());
  sizes.push_back(problem.run);
  problem.width = chooseWidth(group, KernelInterface(group, memory), sizes);
  DType element = getDType(product.getWeight().getType());

  for (const Variant &variant :
       chooseVariants(problem, rows, extents, target)) {
    const ProductSchedule &schedule = variant.schedule;
    KernelInterface interface(group, memory);
    std::string passed = operands.pass(interface, problem.parts, schedule);

    std::vector<SizeRange> guards;
    if (!rows.isStatic())
      guards.push_back({*rows.divideExactly(rows.getCommonFactor()),
                        variant.minRows, variant.maxRows});

    std::string splitting = "nullptr, nullptr";
    if (schedule.splits > 1) {
      if (!counterClearing)
        counterClearing = {
            Clear{memory.reserve(4 * kSplitCounters), 4 * kSplitCounters},
            guards};
      counterClearing->guards = joinGuards(counterClearing->guards, guards);
      int64_t shares = schedule.countClusters(problem, variant.productRows) *
                       schedule.getClusterSize() * schedule.splits;
      splitting = interface.pass("float *", "partials",
                                 memory.getScratch(shares * schedule.tileRows *
                                                   schedule.tileColumns * 4));
      splitting +=
          ", " + interface.pass("unsigned *", "counters",
                                std::get<Clear>(counterClearing->action).to);
    }

    std::string statement =
        formatv("ProductOperands<{0}> operands{{\n{1}, {{{2}}, {3}};\n"
                "  runProduct<Config>(operands, {4})",
                plan.slices.size(), passed, printSlices(plan), splitting,
                printEpilogue(group, plan, extents, problem,
                              operands.batch * rows, interface));
    Kernel kernel = interface.finish(
        "product/kernel.cuh", printConfig(operands, problem, schedule),
        schedule.getThreads(), 1, schedule.getClusterSize(), statement);
    kernel.sharedBytes = schedule.getSharedBytes();

    // Open rows each count as a band: spare blocks find no task and leave.
    int64_t band = schedule.tileRows * schedule.clusterRows;
    int64_t tasksAcross =
        schedule.countClustersAcross(problem) * schedule.splits;
    Size bands = rows.isStatic()
                     ? Size(llvm::divideCeilSigned(rows.constant, band))
                     : rows;
    Step &step =
        addLaunch(group, std::move(kernel),
                  summarize(problem, schedule, element), interface,
                  {.work = operands.batch * bands * tasksAcross,
                   .maxClusters = std::max(
                       target.multiprocessors / schedule.getClusterSize(), 1)});
    step.guards = guards;
  }
  return success();
}
