//===- AttentionKernels.cpp - Kernels from attention/ ---------------------===//

#include "AttentionSchedule.h"
#include "AttentionTemplate.h"
#include "HeadLayout.h"
#include "ScoreFunction.h"
#include "Templates/Shared/Hopper.h"
#include "fuser/Dialect/Types.h"
#include "fuser/Kernels/PhaseBuilder.h"
#include "fuser/Kernels/Schedule.h"
#include "fuser/Kernels/Strides.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>
#include <numeric>

using namespace mlir;
using namespace fuser;
using llvm::formatv;

/// A warpgroup that loads, and two that multiply.
constexpr int kThreads = 384;
/// What the epilogue's early loads may take of a thread's registers.
constexpr int64_t kLoadedRegisters = 64;

namespace {

/// Prints the arguments of `runAttention`.
class AttentionPrinter {
public:
  AttentionPrinter(const KernelSite &site, PhaseBuilder &phase)
      : site(site), op(cast<AttentionOp>(site.plan.anchor)),
        problem(op, site.extents),
        schedule(readSchedule<AttentionSchedule>(site.group.getScheduleAttr())),
        interface(site.group, phase.getMemory()), phase(phase) {
    interface.takeFunctionsFrom("quick");
  }

  void emit();

private:
  std::string printModel();
  std::string printHeads(StringRef name, Value exact, ValueRange planes,
                         Value units, int64_t boxTokens);
  std::string printSurveys();
  std::string printPartials();
  std::string printEpilogue();
  KernelConfig printConfig();
  std::string summarize();

  /// Which of the matrices of `operand` serves the head `at.image`.
  Index locateMatrix(Value operand) const {
    Extents shape = site.extents.getShape(operand);
    shape.truncate(problem.batch.size());
    return Index::inMatrices(problem.heads, 1, 1, 1)
        .restride(problem.batch, getBroadcastStrides(shape, shape.size()));
  }

  /// Prints a function that points to an offset in `operand`.
  std::string printPointer(Value operand, const Index &offset) {
    return formatv("[&](MatrixAt at) {{ return {0} + {1}; }",
                   interface.read(skipReshapes(operand)), offset.print());
  }

  Extents withMatrix(ArrayRef<Size> matrix) const {
    Extents shape = problem.batch;
    llvm::append_range(shape, matrix);
    return shape;
  }

  /// A thread has pairs of adjacent keys.
  int getScoreWidth() const {
    return static_cast<int>(std::gcd(problem.keys.getCommonFactor(), 2));
  }

  /// The channels that the epilogue takes at a time.
  int64_t getRun() const {
    return site.plan.reduction ? site.plan.reduction->length.constant
                               : problem.pieceWidth;
  }

  /// Pairs of floats fill a sector, but pairs of narrower elements do not.
  int getResultWidth() const {
    bool isNarrow = llvm::any_of(site.group->getResults(), [](Value output) {
      return getElementBytes(output) < 4;
    });
    bool fits = getRun() % 32 == 0 && problem.pieceWidth % 32 == 0;
    return isNarrow && fits ? 8 : 2;
  }

  DType getElementType() {
    return problem.isScaled ? DType::F16 : getDType(op.getKey().getType());
  }

  const KernelSite &site;
  AttentionOp op;
  AttentionProblem problem;
  AttentionSchedule schedule;
  KernelInterface interface;
  PhaseBuilder &phase;
};

} // namespace

std::string AttentionPrinter::printHeads(StringRef name, Value exact,
                                         ValueRange planes, Value units,
                                         int64_t boxTokens) {
  std::array<std::string, 2> maps{"nullptr", "nullptr"};
  std::optional<HeadLayout> layout;
  for (auto [map, plane, suffix] :
       llvm::zip(maps, planes.empty() ? ValueRange(exact) : planes,
                 std::array{"", "Low"})) {
    layout = HeadLayout::of(plane, site.extents);
    FUSER_CHECK(layout, "TMA cannot read an operand of an attention");
    map = "&" + interface.passMap(name + suffix,
                                  layout->getMap(interface, boxTokens));
  }
  if (!planes.empty())
    phase.discount(skipViews(exact));

  Extents shape = site.extents.getShape(exact);
  std::string element =
      Body(site.plan, site.extents, {}, interface)
          .printFunction(
              exact,
              locateInMatrices(exact, withMatrix(ArrayRef(shape).take_back(2)),
                               site.extents),
              10, "MatrixAt at");
  std::string unit =
      units ? printPointer(units, locateMatrix(units) * shape.back())
            : "nullptr";
  return formatv("describeHeads({0}, {1},\n"
                 "          [&](MatrixAt at) {{ return {2}; },\n"
                 "          {3},\n"
                 "          {4})",
                 maps[0], maps[1], layout->printCorner(locateMatrix(exact)),
                 element, unit);
}

std::string AttentionPrinter::printSurveys() {
  Value survey = op.getSurvey();
  if (!survey)
    return "nullptr";
  Extents shape = site.extents.getShape(survey);
  Size down = shape.end()[-3], pitch = multiply(ArrayRef(shape).take_back(2));
  return printPointer(
      survey,
      (locateMatrix(survey) * down + Index::inMatrix(down, 1, 1)) * pitch);
}

std::string AttentionPrinter::printPartials() {
  if (schedule.shares == 1)
    return "nullptr";
  // Each consumer's thread leaves its sums and 8 more floats.
  int64_t bytes = (kThreads - 128) * (problem.pieceWidth / 2 + 8) * 4;
  return interface.pass(
      "float *", "partials",
      phase.getMemory().getScratch(problem.countJobs().constant *
                                   schedule.shares * bytes));
}

std::string AttentionPrinter::printModel() {
  ValueRange units = op.getUnits();
  // Braces fix the order in which the parameters are declared.
  std::array parts{
      problem.skipsTiles || schedule.shares > 1
          ? interface.pass("unsigned *", "counters", phase.getCounters({}))
          : "nullptr",
      printPartials(),
      printHeads("query", op.getQuery(), {}, {}, SurveyOp::kTileQueries),
      printHeads("key", op.getKey(), op.getKeyPlanes(),
                 units.empty() ? Value() : units[0], schedule.tileKeys),
      printHeads("value", op.getValue(), op.getValuePlanes(),
                 units.empty() ? Value() : units[1], schedule.tileKeys),
      printScoreFunction(site, interface, op.getTerms(),
                         withMatrix({problem.queries, problem.keys}),
                         getScoreWidth()),
      printSurveys()};
  return formatv(
      "describeAttention(\n"
      "      {{unsigned({0}), unsigned({1}), unsigned({2}), unsigned({3})},\n"
      "      {4:$[,\n      ]})",
      printSize(problem.heads), printSize(problem.queries),
      printSize(problem.keys),
      printSize(multiply(ArrayRef(problem.batch).drop_front(op.getQueryDim()))),
      llvm::make_range(parts.begin(), parts.end()));
}

std::string AttentionPrinter::printEpilogue() {
  Size rows = problem.heads * problem.queries;
  Body body(site.plan, site.extents,
            {Index::inMatrix(rows, problem.width, getResultWidth()),
             Index::inMatrix(
                 rows, llvm::divideCeilSigned(problem.width, getRun()), 1),
             site.plan.elements, getResultWidth()},
            interface);
  body.bind(op.getResult(), "result(at)");
  body.storeResults(site.group);
  size_t room = kLoadedRegisters / (problem.pieceWidth / 2);
  std::string loads = body.takeLoads("elements", room, /*waitInPairs=*/true,
                                     [](const Index &) { return true; })
                          .text;
  return formatv("{0}, [&](auto tile, auto result, auto elements) {{\n{1}  }",
                 loads, body.print(4));
}

KernelConfig AttentionPrinter::printConfig() {
  ScoreGain gain = ScoreGain::of(op.getFunction());
  KernelConfig config;
  config.type("Query", getDType(op.getQuery().getType()))
      .type("Element", getElementType())
      .flag("kIsHalf", getElementType() == DType::F16)
      .number("kKeyTerms", problem.terms.keys)
      .number("kValueTerms", problem.terms.values)
      .number("kDepth", problem.depth)
      .number("kRootOfDepth", std::lround(std::sqrt(problem.depth)))
      .number("kWidth", problem.width)
      .number("kKeys", problem.keys.isStatic() ? problem.keys.constant : 0)
      .constant("float", "kGain", formatv("{0:e9}", gain.gain).str())
      .flag("kIsLinear", gain.isLinear)
      .flag("kHasTerms", !op.getTerms().empty())
      .flag("kOverlaps", problem.hasLightScores)
      .flag("kIsCausal", op.getCausal())
      .flag("kIsSurveyed", op.getSurvey() != nullptr)
      .flag("kZeroesEmptyRows", op.getZeroesEmptyRows())
      .number("kScoreWidth", getScoreWidth())
      .number("kScoreParts", problem.countScoreParts())
      .number("kPartSteps", problem.countPartSteps())
      .constant("float", "kScoreLoss",
                formatv("{0:e9}", estimateLoss(problem.countPartSteps())).str())
      .number("kTileKeys", schedule.tileKeys)
      .number("kTileRegisters", problem.countRegisters(schedule.tileKeys))
      .number("kPieceWidth", problem.pieceWidth)
      .number("kQuerySlots", schedule.querySlots)
      .number("kStages", schedule.stages)
      .number("kBandHeads", schedule.bandHeads)
      .number("kBlocks", schedule.blocks)
      .number("kShares", schedule.shares)
      .number("kSharedBytes", schedule.getSharedBytes(problem))
      .flag("kReduces", site.plan.reduction.has_value())
      .number("kResultWidth", getResultWidth())
      .number("kRun", getRun());
  return config;
}

std::string AttentionPrinter::summarize() {
  std::string text =
      formatv("wgmma attention, {0} + {1} x {2}, {3}x{4} tiles, {5} stages",
              2 * problem.terms.keys - 1, 2 * problem.terms.values - 1,
              getName(getElementType()), SurveyOp::kTileQueries,
              schedule.tileKeys, schedule.stages);
  if (problem.countPieces() > 1)
    text += formatv(", values in {0} pieces", problem.countPieces());
  if (schedule.shares > 1)
    text += formatv(", keys in {0} shares", schedule.shares);
  if (schedule.blocks > 1)
    text += ", two blocks together";
  if (op.getCausal())
    text += ", causal";
  if (op.getSurvey())
    text += ", surveyed mask";
  return text;
}

void AttentionPrinter::emit() {
  std::string model = printModel();
  std::string statement =
      formatv("auto model = {0};\n  runAttention<Config>(model, {1})", model,
              printEpilogue());
  Kernel kernel =
      interface.finish("attention/kernel.cuh", printConfig(), kThreads,
                       static_cast<int>(schedule.blocks), 1, statement);
  kernel.sharedBytes = static_cast<int>(schedule.getSharedBytes(problem));
  // Spare blocks find no job, and leave.
  Size jobs = problem.countJobs() * schedule.shares;
  phase.addLaunch(site, std::move(kernel), summarize(), interface,
                  {.work = jobs,
                   .maxClusters = site.target.multiprocessors * schedule.blocks,
                   .narrowSizes = {jobs, problem.queries, problem.keys}});
}

LogicalResult AttentionTemplate::emit(const KernelSite &site,
                                      PhaseBuilder &phase) const {
  AttentionPrinter(site, phase).emit();
  return success();
}
