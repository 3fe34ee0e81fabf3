//===- Rows.cpp - Kernels from stream/row.cuh -----------------------------===//

#include "StreamTemplate.h"
#include "fuser/Dialect/Shapes.h"
#include "fuser/Kernels/Schedule.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace fuser;
using llvm::formatv;

namespace {
/// How a kernel with nothing to reduce cuts its tensor into rows.
struct RowCut {
  /// The leading dimensions, which count the rows.
  size_t outerDims = 0;
  int64_t run = 0;
  /// Whether a transposed operand runs down the rows.
  bool transposes = false;

  template <typename Visit>
  void visit(Visit each) {
    each("outer_dims", outerDims);
    each("run", run);
    each("transposes", transposes);
  }
};

/// The rows that a kernel walks over.
struct Rows : Reduction {
  Rows(const KernelSite &site, const RowCut &cut);

  Frame getFrame(int width) const {
    return {Index::inMatrix(outer, length, width),
            Index::inMatrix(outer, getRunCount(), 1), getInputCount(), width};
  }

  std::pair<Size, int64_t> countTiles() const {
    return run && !shares ? countPieces(outer, length, run)
                          : std::pair<Size, int64_t>(outer * getRunCount(), 1);
  }
};

class RowTemplate : public StreamTemplate {
public:
  explicit RowTemplate(StringLiteral name = "row") : StreamTemplate(name) {}

  bool takes(Operation *op, const ExtentAnalysis &extents) const override {
    std::optional<Reduction> reduction = getReduction(op, extents);
    return reduction && reduction->isAlongRows();
  }

  bool storesApart(Value value, int64_t, const GroupPlan &plan,
                   const ExtentAnalysis &extents) const override {
    return extents.getElementCount(value) == plan.elements;
  }

  FailureOr<Attribute> schedule(const KernelSite &site) const override;
  LogicalResult emit(const KernelSite &site,
                     PhaseBuilder &phase) const override;
};

class ElementwiseTemplate : public RowTemplate {
public:
  ElementwiseTemplate() : RowTemplate("elementwise") {}

  bool takes(Operation *op, const ExtentAnalysis &extents) const override {
    return isPointwise(op);
  }

  FailureOr<Attribute> schedule(const KernelSite &site) const override;
};
} // namespace

Rows::Rows(const KernelSite &site, const RowCut &cut)
    : Reduction(site.plan.reduction.value_or(Reduction{1, 1, 1, cut.run})) {
  if (site.plan.reduction)
    return;
  Extents shape = site.extents.getShape(site.group.getResult(0));
  outer = multiply(ArrayRef(shape).take_front(cut.outerDims));
  length = multiply(ArrayRef(shape).drop_front(cut.outerDims));
}

/// Any cut will do. The tensor's own keeps offsets simple, once the rows are
/// long enough for a warp.
static RowCut cutIntoRows(ArrayRef<Size> shape, const ExtentAnalysis &extents) {
  constexpr int64_t kWarpElements = 512;
  size_t dim = shape.size();
  while (dim > 0 &&
         extents.estimate(multiply(shape.drop_front(dim))) < kWarpElements / 4)
    --dim;
  Size length = multiply(shape.drop_front(dim));
  bool isShort = length.isStatic() && length.constant <= kWarpElements;
  return {dim, isShort ? 0 : kWarpElements};
}

static std::optional<RowCut> cutAcrossTranspose(const KernelSite &site,
                                                ArrayRef<Size> shape) {
  constexpr int64_t kMinSide = 16;
  for (size_t dim = 1; dim < shape.size(); ++dim) {
    Rows rows(site, {dim});
    int64_t length = site.extents.estimate(rows.length);
    if (site.extents.estimate(shape[dim - 1]) < kMinSide || length < kMinSide)
      continue;
    KernelInterface interface(site.group);
    int width = site.chooseWidth(rows.length);
    // Only a vector can be scattered.
    if (buildBody(site, rows.getFrame(std::max(width, 2)), interface)
            .readsDownRows())
      return RowCut{dim, chooseTransposingRun(length, width), true};
  }
  return std::nullopt;
}

static RowSchedule chooseThreads(const KernelSite &site, const RowCut &cut) {
  Rows rows(site, cut);
  KernelInterface interface(site.group);
  int width = site.chooseWidth({rows.length, rows.run});
  auto [tiles, scale] = rows.countTiles();
  int64_t length = estimateRun(rows, site.extents);
  // A pack also writes its padding.
  for (PackOp pack : site.group.getOps<PackOp>())
    length = llvm::alignTo(length, PackOp::kLineElements / pack.getTerms());
  for (PackWeightOp pack : site.group.getOps<PackWeightOp>())
    length = llvm::alignTo(length, PackOp::kLineElements / pack.getTerms());
  StreamProblem problem{
      .outer = site.extents.estimate(tiles) / scale,
      .length = length,
      .hasDynamicLength = rows.shares || (!rows.run && !rows.length.isStatic()),
      .width = width,
      .keptWords =
          buildBody(site, rows.getFrame(width), interface).getKeptWords(),
      .isF64 = interface.isWide(),
      .readsDownRows = cut.transposes};
  RowSchedule schedule = scheduleRows(problem, site.target);
  if (site.form == GroupForm::Stage)
    return fitToBlock(schedule, problem, kStageThreads);
  Attribute fixed = site.group.getScheduleAttr();
  if (int lanes = readSchedule(fixed, schedule).lanes;
      lanes != schedule.lanes && canShareRow(lanes))
    schedule = scheduleRows(problem, lanes, site.target);
  schedule.maxClusters =
      std::clamp<int64_t>(readSchedule(fixed, schedule).maxClusters, 1,
                          kMaxGridBlocks / schedule.blocks);
  return schedule;
}

FailureOr<Attribute> RowTemplate::schedule(const KernelSite &site) const {
  return writeSchedule(site.group.getContext(), chooseThreads(site, {}));
}

FailureOr<Attribute>
ElementwiseTemplate::schedule(const KernelSite &site) const {
  Extents shape = site.extents.getShape(site.group.getResult(0));
  RowCut cut = cutAcrossTranspose(site, shape)
                   .value_or(cutIntoRows(shape, site.extents));
  return writeSchedule(site.group.getContext(), cut, chooseThreads(site, cut));
}

LogicalResult RowTemplate::emit(const KernelSite &site,
                                PhaseBuilder &phase) const {
  auto cut = readSchedule<RowCut>(site.group.getScheduleAttr());
  auto schedule = readSchedule<RowSchedule>(site.group.getScheduleAttr());
  Rows rows(site, cut);
  KernelInterface interface(site.group, phase.getMemory());
  int width = site.chooseWidth({rows.length, rows.run});
  std::string direction = phase.passDirection(interface);
  std::string arguments =
      formatv("{0}, {1}, {2}, [&](auto tile) {{\n{3}  }", printSize(rows.outer),
              printSize(rows.length), direction,
              buildBody(site, rows.getFrame(width), interface).print(4));

  int tilesInBlock = llvm::divideCeilSigned(schedule.threads, schedule.lanes);
  KernelConfig config;
  config.type("Scalar", interface.getScalarType())
      .number("kWidth", width)
      .number("kLanes", schedule.lanes)
      .number("kSlots", schedule.slots)
      .number("kBlocks", schedule.blocks)
      .number("kRun", rows.run)
      .number("kShares", rows.shares)
      .number("kBand", cut.transposes ? tilesInBlock : 1);
  std::string summary =
      cut.transposes ? "elementwise, transposing" : "elementwise";
  if (site.plan.reduction)
    summary = formatv("row, {0} threads for each{1}", schedule.lanes,
                      schedule.blocks > 1 ? ", in clusters"
                      : schedule.slots    ? ""
                                          : ", streamed");
  StringRef header = site.group.getOps<PackWeightOp>().empty()
                         ? "stream/row.cuh"
                         : "product/packed_weight.cuh";
  auto [tiles, scale] = rows.countTiles();
  phase.addLaunch(site,
                  phase.callTemplate(interface, header, "runRows", arguments,
                                     config, schedule.threads,
                                     kResidentThreads / schedule.threads,
                                     schedule.blocks),
                  summary, interface,
                  {.work = tiles,
                   .workPerCluster = scale * tilesInBlock,
                   .maxClusters = schedule.maxClusters});
  return success();
}

const KernelTemplate &fuser::getRowTemplate() {
  static const RowTemplate instance;
  return instance;
}

const KernelTemplate &fuser::getElementwiseTemplate() {
  static const ElementwiseTemplate instance;
  return instance;
}
