//===- ProductKernels.cpp - Kernels from product/ -------------------------===//

#include "ProductOperands.h"
#include "ProductSchedule.h"
#include "ProductTemplate.h"
#include "Templates/Shared/Hopper.h"
#include "fuser/Dialect/Shapes.h"
#include "fuser/Dialect/Types.h"
#include "fuser/Kernels/PhaseBuilder.h"
#include "fuser/Kernels/Schedule.h"
#include "llvm/Support/FormatVariadic.h"

#include <numeric>

using namespace mlir;
using namespace fuser;
using llvm::formatv;

constexpr int64_t kUnbounded = std::numeric_limits<int64_t>::max();

/// An epilogue has too few loads in flight to wait for memory. Behind a longer
/// inner size that wait is hidden.
constexpr int64_t kMaxLinesToPrefetch = 8;

/// So many elements are independent enough to keep a scheduler busy.
constexpr int kInterleavedElements = 32;
/// Unrolled further, an epilogue would miss in the cache of instructions.
constexpr int kMaxUnrolledInstructions = 1400;

namespace {
/// The most rows that a schedule serves, if their number is open. It takes over
/// where the one before it ends.
struct RowLimit {
  int64_t maxRows = kUnbounded;

  template <typename Visit>
  void visit(Visit each) {
    each("max_rows", maxRows);
  }

  /// In units of the rows' common factor.
  int64_t countUnits(const Size &rows) const {
    return maxRows == kUnbounded ? maxRows : maxRows / rows.getCommonFactor();
  }
};
} // namespace

/// Whether all that an epilogue usually reads and writes for each element has
/// 16 bits.
static bool movesOnlyNarrowElements(const KernelSite &site) {
  GroupOp group = site.group;
  llvm::SetVector<Value> tensors = getTensorsInMemory(group);
  for (PackedProductOp product : group.getOps<PackedProductOp>())
    for (Value operand : product->getOperands())
      tensors.remove(skipViews(operand));
  return llvm::all_of(tensors, [&](Value tensor) {
    return getElementBytes(tensor) == 2 ||
           estimateMovedBytes(tensor, site.extents) <
               site.extents.estimate(site.plan.elements);
  });
}

/// Those of each product of the kernel.
static SmallVector<ProductOperands, 2> listOperands(const KernelSite &site) {
  GroupOp group = site.group;
  return llvm::map_to_vector<2>(group.getOps<PackedProductOp>(),
                                [&](PackedProductOp product) {
                                  return ProductOperands(product, site.extents);
                                });
}

static ProductProblem describeProblem(const KernelSite &site,
                                      ArrayRef<ProductOperands> products) {
  GroupOp group = site.group;
  const GroupPlan &plan = site.plan;
  const ExtentAnalysis &extents = site.extents;
  ProductProblem problem = products.size() == 1
                               ? products[0].describe()
                               : describeBoth(products[0], products[1]);
  problem.parts = static_cast<int>(plan.slices.front().size());
  problem.swap = cast<PackedProductOp>(plan.anchor).getSwap();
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
    if (isFree(&op) || isa<PackedProductOp>(op))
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
  Extents sizes{problem.run};
  llvm::append_range(sizes, problem.sliceColumns);
  for (Value stored : group.getBody()->getTerminator()->getOperands()) {
    PermuteOp permute = plan.permuted.lookup(stored);
    if (!permute)
      continue;
    if (auto [size, staysLast] = getInnermost(permute, extents); staysLast)
      sizes.push_back(size);
    else
      problem.transposedRows = std::max<int>(
          problem.transposedRows, kSectorBytes / getElementBytes(stored));
  }
  // A run has few lanes, whose stores must still fill sectors.
  problem.width =
      problem.run > 0 && problem.run % 64 == 0 && movesOnlyNarrowElements(site)
          ? 8
          : 4;
  for (const Size &size : sizes)
    problem.width = std::gcd<int>(problem.width, size.getCommonFactor() % 8);
  return problem;
}

/// With an open row count, each of a few ranges gets the schedule for its upper
/// end, or for the hint if that lies in it.
FailureOr<Attribute> ProductTemplate::schedule(const KernelSite &site) const {
  auto product = cast<PackedProductOp>(site.plan.anchor);
  SmallVector<ProductOperands, 2> products = listOperands(site);
  const Size &rows = products.front().rows;
  if (llvm::any_of(products, [&](const ProductOperands &each) {
        return std::max(rows.constant,
                        *llvm::max_element(shapeOf(each.weight.values))) >
               TensorMap::kMaxSide;
      }))
    return emitError(product.getLoc(), "a side of this product exceeds ")
           << TensorMap::kMaxSide << "; use --precision ieee";

  ProductProblem problem = describeProblem(site, products);
  MLIRContext *context = product.getContext();
  Attribute fixed = site.group.getScheduleAttr();
  auto choose = [&](int64_t usualRows, int64_t maxRows, Attribute numbers) {
    std::optional<ProductSchedule> best =
        scheduleProduct(problem, usualRows, maxRows, site.target,
                        [&](const ProductSchedule &schedule) {
                          return readSchedule(numbers, schedule) == schedule;
                        });
    if (!best)
      emitError(product.getLoc(), "this product kernel has no schedule")
          << (numbers ? " with those numbers" : "");
    return best;
  };
  if (rows.isStatic()) {
    std::optional<ProductSchedule> best =
        choose(rows.constant, rows.constant, fixed);
    if (!best)
      return failure();
    return writeSchedule(context, *best);
  }

  constexpr int64_t kManyRows = 8192;
  int64_t hint = site.extents.estimate(rows), unit = rows.getCommonFactor();
  // Only a bounded range can split tiles, so the hint gets one of its own.
  int64_t nearHint = llvm::PowerOf2Ceil(hint);
  SmallVector<std::pair<RowLimit, Attribute>> ranges;
  auto list = dyn_cast_if_present<ArrayAttr>(fixed);
  if (list) {
    for (Attribute numbers : list)
      ranges.emplace_back(readSchedule<RowLimit>(numbers), numbers);
    ranges.back().first = {};
  } else {
    for (int64_t limit :
         std::array<int64_t, 6>{16, 64, 256, 1024, nearHint, kUnbounded})
      ranges.emplace_back(RowLimit{limit}, fixed);
  }

  SmallVector<Attribute> variants;
  int64_t servedUnits = 0;
  for (auto [limit, numbers] : ranges) {
    int64_t units = limit.countUnits(rows);
    if (units <= servedUnits)
      continue;
    bool hasHint =
        (variants.empty() || servedUnits < hint / unit) && hint / unit <= units;
    std::optional<ProductSchedule> best = choose(
        hasHint ? hint
                : std::min(limit.maxRows, std::max(kManyRows, 2 * nearHint)),
        limit.maxRows, numbers);
    if (!best)
      return failure();
    if (!list && !variants.empty() &&
        readSchedule<ProductSchedule>(variants.back()) == *best)
      variants.pop_back();
    variants.push_back(writeSchedule(context, *best, limit));
    servedUnits = units;
  }
  return Attribute(ArrayAttr::get(context, variants));
}

/// What a thread of an epilogue can spend on values that it loads or keeps.
static int countEpilogueRegisters(const ProductProblem &problem,
                                  const ProductSchedule &schedule) {
  if (problem.splitsInput || schedule.finishers == 0)
    return 80;
  return schedule.finishers == 2 ? 92 : 116;
}

/// Prints the call of one slice's `drain`. As many loads as the registers allow
/// start early: those of a batch of rows, and once for all rows those of
/// columns.
static std::string printDrain(Body &body, const ProductProblem &problem,
                              const ProductSchedule &schedule) {
  int each = schedule.slots * problem.width,
      working = each *
                std::max(body.getKeptWords(), problem.swap ? 2 : problem.parts);
  int room =
      problem.rowRun ? 0 : countEpilogueRegisters(problem, schedule) - working;
  Body::EarlyLoads elements =
      body.takeLoads("elements", room >= 2 * std::max(each, 16) ? 2 : 0,
                     /*waitInPairs=*/true, std::mem_fn(&Index::dependsOnRow));
  int loaded = llvm::divideCeilSigned(each * elements.bytes, 4), batch = 1,
      group = 1;
  room -= loaded;
  // Each doubles its number until that has the most elements, if it can.
  auto grow = [&](int &rows, int registers, int mostElements) {
    for (; 2 * rows * each <= mostElements && rows * registers <= room;
         rows *= 2)
      room -= rows * registers;
  };
  // Around a reduction's shuffles, only a finisher that is alone gains by it.
  int mostUnrolled =
      problem.run && loaded == 0 && schedule.finishers != 1
          ? 0
          : kMaxUnrolledInstructions / (problem.instructions + 4);
  grow(batch, loaded, std::min(kInterleavedElements, mostUnrolled));
  Body::EarlyLoads columns =
      body.takeLoads("columns", std::max(room, 0) / each, /*waitInPairs=*/false,
                     std::not_fn(&Index::dependsOnRow));
  room -= each * columns.bytes / 4;
  if (loaded > 0)
    grow(batch, loaded, std::min(2 * kInterleavedElements, mostUnrolled));
  grow(group, working, batch * each);
  return formatv("    drain(RowsAtOnce<{0}, {1}>{{}, {2}, {3}, [&](auto tile, "
                 "auto product, auto columns, auto elements) {{\n{4}    });\n",
                 batch, group, columns.text, elements.text, body.print(6));
}

/// Prints the functions that `runProduct` takes.
static std::string printEpilogue(const KernelSite &site,
                                 const ProductProblem &problem,
                                 const ProductSchedule &schedule,
                                 const Size &rows, KernelInterface &interface) {
  const GroupPlan &plan = site.plan;
  std::string text, prefetches;
  for (auto [slice, columns] : llvm::enumerate(problem.sliceColumns)) {
    int64_t runs =
        problem.run ? llvm::divideCeilSigned(columns, problem.run) : 1;
    Index reduced = problem.rowRun
                        ? Index::inMatrix(plan.reduction->outer *
                                              plan.reduction->getRunCount(),
                                          columns, problem.width)
                        : Index::inMatrix(rows, runs, 1);
    Index elements = Index::inMatrix(rows, columns, problem.width);
    Body body(plan, site.extents,
              {elements, reduced, rows * columns, problem.width}, interface);
    for (auto [index, part] : llvm::enumerate(plan.slices[slice])) {
      auto product = part.getDefiningOp<PackedProductOp>();
      for (Value result : product.getSlices())
        if (product.getUnswapped(result) == part)
          body.bind(result,
                    formatv("product(at, {0})", result == part ? index : 1));
    }
    body.storeResults(site.group, slice);
    // Two finishers have enough loads of f32 in flight without it.
    if (plan.slices.size() == 1 &&
        (schedule.finishers < 2 || problem.width == 8) &&
        problem.lines <= kMaxLinesToPrefetch * problem.terms)
      for (StringRef pointer : body.getInputsAt(elements))
        prefetches += formatv("    prefetchToL2({0} + offset);\n", pointer);
    text += plan.slices.size() == 1
                ? printDrain(body, problem, schedule)
                : formatv("    if (slice == {0})\n{1}", slice,
                          printDrain(body, problem, schedule))
                      .str();
  }
  return formatv(
      "[&](Index offset) {{\n{0}  }, [&](int slice, auto drain) {{\n{1}  }",
      prefetches, text);
}

static KernelConfig printConfig(ArrayRef<ProductOperands> products,
                                const ProductProblem &problem,
                                const ProductSchedule &schedule) {
  KernelConfig config = products.front().printConfig();
  if (products.size() > 1)
    config.type("SecondWindows", products.back().printWindows());
  config.number("kProducts", problem.products)
      .number("kParts", problem.parts)
      .number("kSwap", problem.swap)
      .number("kTileRows", schedule.tileRows)
      .number("kTileColumns", schedule.tileColumns)
      .number("kStages", schedule.stages)
      .number("kClusterRows", schedule.clusterRows)
      .number("kClusterColumns", schedule.clusterColumns)
      .number("kBandRows", schedule.bandRows)
      .number("kSplits", schedule.splits)
      .number("kFinishers", schedule.finishers)
      .number("kOwnRows", schedule.ownRows)
      .number("kLoadedRows", schedule.loadedRows)
      .number("kStagedRows", schedule.stagedRows)
      .number("kSharedBytes", schedule.getSharedBytes(problem))
      .number("kRowRun", problem.rowRun)
      .flag("kTransposes", problem.transposedRows != 0)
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

static bool hasWindows(ArrayRef<ProductOperands> products) {
  return llvm::any_of(products, [](const ProductOperands &operands) {
    return !operands.windows.empty();
  });
}

static std::string summarize(ArrayRef<ProductOperands> products,
                             const ProductProblem &problem,
                             const ProductSchedule &schedule) {
  const ProductOperands &first = products.front();
  std::string text =
      formatv("wgmma product, {0} x {1}, {2}x{3} tiles, {4} stages",
              problem.terms == 2 ? 3 : 1,
              first.isTf32() ? "tf32"
                             : getName(getDType(first.weight.values.getType())),
              schedule.tileRows, schedule.tileColumns, schedule.stages);
  if (products.size() > 1)
    text += ", two side by side";
  if (schedule.getClusterSize() > 1)
    text += formatv(", {0}x{1} clusters", schedule.clusterRows,
                    schedule.clusterColumns);
  if (schedule.splits > 1)
    text += formatv(", inner size in {0} shares", schedule.splits);
  if (problem.splitsInput)
    text += ", input split on chip";
  if (hasWindows(products))
    text += ", input in windows";
  if (problem.isInputTransposed)
    text += ", input transposed";
  if (problem.isWeightTransposed)
    text += ", weight transposed";
  if (problem.transposedRows)
    text += ", result transposed";
  if (problem.rowRun)
    text += formatv(", runs of {0} rows", problem.rowRun);
  if (schedule.ownRows)
    return text + ", partly overlapped epilogue";
  return text + (schedule.finishers ? ", overlapped epilogue" : "");
}

LogicalResult ProductTemplate::emit(const KernelSite &site,
                                    PhaseBuilder &phase) const {
  const GroupPlan &plan = site.plan;
  SmallVector<ProductOperands, 2> products = listOperands(site);
  const ProductOperands &operands = products.front();
  const Size &rows = operands.rows;
  ProductProblem problem = describeProblem(site, products);
  MemoryPlan &memory = phase.getMemory();
  if (Value marks = operands.weight.guard)
    phase.discount(marks);

  // Either the operands or the results have no more than 11 bits.
  bool isRough =
      operands.terms == 1 &&
      (operands.isTf32() || operands.input.format != OperandFormat::Plain ||
       site.hasNarrowResults());

  Attribute chosen = site.group.getScheduleAttr();
  int64_t servedUnits = -1;
  for (Attribute variant : rows.isStatic()
                               ? ArrayRef(chosen)
                               : cast<ArrayAttr>(chosen).getValue()) {
    auto schedule = readSchedule<ProductSchedule>(variant);
    RowLimit limit = readSchedule(variant, RowLimit{rows.constant});
    KernelInterface interface(site.group, memory);
    interface.takeFunctionsFrom(isRough ? "rough" : "quick");
    int boxRows = schedule.countBoxColumns(problem);
    std::string passed = operands.passSides(interface, "", schedule, boxRows);
    passed += "      " + printSize(operands.batch) + ", " +
              operands.passSlices(interface, plan, boxRows);

    std::vector<SizeRange> guards;
    if (!rows.isStatic()) {
      guards.push_back({*rows.divideExactly(rows.getCommonFactor()),
                        servedUnits + 1, limit.countUnits(rows)});
      servedUnits = guards.back().max;
    }

    std::string splitting = "nullptr, nullptr";
    if (schedule.splits > 1) {
      Address counters = phase.getCounters(guards);
      int64_t shares = schedule.countClusters(problem, limit.maxRows) *
                       schedule.getClusterSize() * schedule.splits;
      splitting = interface.pass("float *", "partials",
                                 memory.getScratch(shares * schedule.tileRows *
                                                   schedule.tileColumns * 4));
      splitting += ", " + interface.pass("unsigned *", "counters", counters);
    }

    std::string rest = phase.passDirection(interface);
    if (products.size() > 1)
      rest += ",\n" + products.back().passSides(interface, "OfSecond", schedule,
                                                boxRows);
    std::string statement =
        formatv("ProductOperands<{0}> operands{{\n{1}, {2}, {3}};\n"
                "  runProduct<Config>(operands, {4})",
                plan.slices.size(), passed, splitting, rest,
                printEpilogue(site, problem, schedule, operands.batch * rows,
                              interface));
    Kernel kernel = interface.finish(
        "product/kernel.cuh", printConfig(products, problem, schedule),
        schedule.getThreads(), 1, schedule.getClusterSize(), statement);
    kernel.sharedBytes = schedule.getSharedBytes(problem);

    // Open rows each count as a band: spare blocks find no task and leave.
    int64_t band = schedule.tileRows * schedule.clusterRows;
    int64_t tasksAcross =
        schedule.countClustersAcross(problem) * schedule.splits;
    Size bands = rows.isStatic()
                     ? Size(llvm::divideCeilSigned(rows.constant, band))
                     : rows;
    Step &step = phase.addLaunch(
        site, std::move(kernel), summarize(products, problem, schedule),
        interface,
        {.work = operands.batch * bands * tasksAcross,
         .maxClusters = std::max(
             site.target.multiprocessors / schedule.getClusterSize(), 1),
         .narrowSizes = {operands.inner * operands.terms,
                         hasWindows(products) ? rows : 0}});
    step.guards = guards;
  }
  return success();
}
