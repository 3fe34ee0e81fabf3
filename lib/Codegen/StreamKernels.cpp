//===- StreamKernels.cpp - Kernels from stream/ ---------------------------===//

#include "PhaseBuilder.h"
#include "fuser/Dialect/Shapes.h"
#include "fuser/Schedule/StreamSchedule.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace fuser;
using llvm::formatv;

/// A block's registers must leave room for this many threads.
constexpr int kResidentThreads = 512;

/// How many blocks of a column kernel its registers must leave room for. A bare
/// sum in f64 would otherwise have too few loads in flight.
static int countResidentBlocks(GroupOp group, const Size &length,
                               const ColumnSchedule &schedule, bool isWide) {
  // Any other mean divides, and would spill.
  bool isMeanFree = length.isStatic() && llvm::isPowerOf2_64(length.constant);
  bool isBareSum =
      llvm::all_of(group.getBody()->without_terminator(), [&](Operation &op) {
        if (auto reduce = dyn_cast<ReduceOp>(op))
          return reduce.getKind() == ReductionKind::Sum ||
                 (reduce.getKind() == ReductionKind::Mean && isMeanFree);
        return isFree(&op) || isa<CastOp>(op);
      });
  if (isWide && isBareSum && schedule.threads >= 256)
    return 3 * kResidentThreads / schedule.threads;
  return schedule.slots ? kResidentThreads / schedule.threads : 1;
}

static Body buildBody(GroupOp group, const GroupPlan &plan,
                      const ExtentAnalysis &extents, Frame frame,
                      KernelInterface &interface) {
  Body body(plan, extents, std::move(frame), interface);
  body.storeResults(group);
  return body;
}

/// An upper bound on `count * ceil(size / piece)`, as work for a launch.
static std::pair<Size, int64_t> countPieces(const Size &count, const Size &size,
                                            int64_t piece) {
  if (size.isStatic())
    return {count * llvm::divideCeilSigned(size.constant, piece), 1};
  return {count * (size + (piece - 1)), piece};
}

/// How many elements are usually reduced together.
static int64_t estimateRun(const Reduction &reduction,
                           const ExtentAnalysis &extents) {
  if (reduction.run && !reduction.shares)
    return reduction.run;
  return llvm::divideCeilSigned(extents.estimate(reduction.length),
                                reduction.getRunCount());
}

/// With nothing to reduce, any cut of the tensor into rows will do. Its own
/// keeps offsets simple, once the rows are long enough for a warp.
static Reduction cutIntoRows(ArrayRef<Size> shape,
                             const ExtentAnalysis &extents) {
  constexpr int64_t kWarpElements = 512;
  size_t dim = shape.size();
  while (dim > 0 &&
         extents.estimate(multiply(shape.drop_front(dim))) < kWarpElements / 4)
    --dim;
  Size length = multiply(shape.drop_front(dim));
  bool isShort = length.isStatic() && length.constant <= kWarpElements;
  return {multiply(shape.take_front(dim)), length, 1,
          isShort ? 0 : kWarpElements};
}

static Frame getRowFrame(const Reduction &rows, int width) {
  return {Index::inMatrix(rows.outer, rows.length, width),
          Index::inMatrix(rows.outer, rows.getRunCount(), 1),
          rows.getInputCount(), width};
}

std::optional<Reduction>
PhaseBuilder::cutAcrossTranspose(GroupOp group, const GroupPlan &plan) const {
  constexpr int64_t kMinSide = 16;
  Extents shape = extents.getShape(group.getResult(0));
  for (size_t dim = 1; dim < shape.size(); ++dim) {
    Reduction rows{multiply(ArrayRef(shape).take_front(dim)),
                   multiply(ArrayRef(shape).drop_front(dim)), 1};
    if (extents.estimate(shape[dim - 1]) < kMinSide ||
        extents.estimate(rows.length) < kMinSide)
      continue;
    KernelInterface interface(group, memory);
    int width = chooseWidth(group, interface, rows.length);
    // Only a vector can be scattered.
    Body body = buildBody(group, plan, extents,
                          getRowFrame(rows, std::max(width, 2)), interface);
    rows.run = chooseTransposingRun(extents.estimate(rows.length), width);
    if (body.readsDownRows())
      return rows;
  }
  return std::nullopt;
}

void PhaseBuilder::addRows(GroupOp group, const GroupPlan &plan) {
  std::optional<Reduction> transposed =
      plan.reduction ? std::nullopt : cutAcrossTranspose(group, plan);
  Reduction rows = plan.reduction
                       ? *plan.reduction
                       : transposed.value_or(cutIntoRows(
                             extents.getShape(group.getResult(0)), extents));
  KernelInterface interface(group, memory);
  int width = chooseWidth(group, interface, {rows.length, rows.run});
  Body body =
      buildBody(group, plan, extents, getRowFrame(rows, width), interface);
  std::string arguments =
      formatv("{0}, {1}, [&](auto tile) {{\n{2}  }", printSize(rows.outer),
              printSize(rows.length), body.print(4));

  auto [tiles, scale] =
      rows.run && !rows.shares
          ? countPieces(rows.outer, rows.length, rows.run)
          : std::pair<Size, int64_t>(rows.outer * rows.getRunCount(), 1);
  int64_t length = estimateRun(rows, extents);
  // A pack also writes its padding.
  for (PackOp pack : group.getOps<PackOp>())
    length = llvm::alignTo(length, PackOp::kLineElements / pack.getTerms());
  StringRef header = "stream/row.cuh";
  for (PackWeightOp pack : group.getOps<PackWeightOp>()) {
    length = llvm::alignTo(length, PackOp::kLineElements / pack.getTerms());
    header = "product/packed_weight.cuh";
  }
  StreamProblem problem{
      .outer = extents.estimate(tiles) / scale,
      .length = length,
      .hasDynamicLength = rows.shares || (!rows.run && !rows.length.isStatic()),
      .width = width,
      .keptWords = body.getKeptWords(),
      .isF64 = interface.isWide(),
      .readsDownRows = transposed.has_value()};
  RowSchedule schedule = scheduleRows(problem, target);
  if (form == GroupForm::Stage)
    schedule = fitToBlock(schedule, problem, kStageThreads);
  int tilesInBlock = llvm::divideCeilSigned(schedule.threads, schedule.lanes);
  KernelConfig config;
  config.type("Scalar", interface.getScalarType())
      .number("kWidth", width)
      .number("kLanes", schedule.lanes)
      .number("kSlots", schedule.slots)
      .number("kBlocks", schedule.blocks)
      .number("kRun", rows.run)
      .number("kShares", rows.shares)
      .number("kBand", transposed ? tilesInBlock : 1);
  std::string summary = transposed ? "elementwise, transposing" : "elementwise";
  if (plan.reduction)
    summary = formatv("row, {0} threads for each{1}", schedule.lanes,
                      schedule.blocks > 1 ? ", in clusters"
                      : schedule.slots    ? ""
                                          : ", streamed");
  addLaunch(group,
            callTemplate(interface, header, "runRows", arguments, config,
                         schedule.threads, kResidentThreads / schedule.threads,
                         schedule.blocks),
            summary, interface,
            {.work = tiles,
             .workPerCluster = scale * tilesInBlock,
             .maxClusters = schedule.maxClusters});
}

void PhaseBuilder::addColumns(GroupOp group, const GroupPlan &plan) {
  const Reduction &reduction = *plan.reduction;
  Size runs = reduction.outer * reduction.getRunCount();
  KernelInterface interface(group, memory);
  int width = chooseWidth(group, interface, reduction.inner);
  Body body = buildBody(group, plan, extents,
                        {Index::inMatrix(reduction.outer * reduction.length,
                                         reduction.inner, width),
                         Index::inMatrix(runs, reduction.inner, width),
                         plan.elements, width},
                        interface);
  std::string arguments = formatv(
      "{0}, {1}, {2}, [&](auto tile) {{\n{3}  }", printSize(reduction.outer),
      printSize(reduction.length), printSize(reduction.inner), body.print(4));

  ColumnSchedule schedule =
      scheduleColumns({.outer = extents.estimate(runs),
                       .length = estimateRun(reduction, extents),
                       .inner = extents.estimate(reduction.inner),
                       .hasDynamicLength = !reduction.length.isStatic(),
                       .width = width,
                       .keptWords = body.getKeptWords(),
                       .isF64 = interface.isWide()},
                      target);
  if (form == GroupForm::Stage)
    schedule = fitToBlock(schedule, kStageThreads);
  KernelConfig config;
  config.type("Scalar", interface.getScalarType())
      .number("kWidth", width)
      .number("kLanes", schedule.lanes)
      .number("kSlots", schedule.slots)
      .number("kRun", reduction.run)
      .number("kShares", reduction.shares);
  auto [strips, scale] =
      countPieces(runs, reduction.inner, schedule.lanes * width);
  addLaunch(
      group,
      callTemplate(interface, "stream/column.cuh", "runColumns", arguments,
                   config, schedule.threads,
                   countResidentBlocks(group, reduction.length, schedule,
                                       interface.isWide())),
      formatv("column, strips of {0}{1}", schedule.lanes * width,
              schedule.slots ? " in registers" : ""),
      interface,
      {.work = strips, .workPerCluster = scale, .maxClusters = kMaxGridBlocks});
}
