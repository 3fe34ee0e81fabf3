//===- WindowKernels.cpp - Kernels from window/ ---------------------------===//

#include "DepthwiseSchedule.h"
#include "Templates/Shared/Hopper.h"
#include "Templates/Shared/Images.h"
#include "Templates/Stream/StreamSchedule.h"
#include "WindowTemplate.h"
#include "fuser/Dialect/PrecisionMarks.h"
#include "fuser/Dialect/Types.h"
#include "fuser/KernelDialect/ConvolutionOps.h"
#include "fuser/Kernels/PhaseBuilder.h"
#include "fuser/Kernels/Schedule.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace fuser;
using llvm::formatv;

constexpr int kThreads = 128, kRegisterFile = 65536;

namespace {

class WindowPrinter {
public:
  WindowPrinter(const KernelSite &site, PhaseBuilder &phase)
      : site(site), phase(phase), problem(site.plan.anchor, site.extents),
        schedule(readSchedule<WindowSchedule>(site.group.getScheduleAttr())),
        layout(site, problem, schedule),
        interface(site.group, phase.getMemory()) {}

  void emit();
  void emitStaged();

private:
  /// Each adds its own part of the config and the arguments ahead of the
  /// epilogue, and returns the name of its header.
  StringRef describe(ConvOp) { return describeConvolution(nullptr); }
  StringRef describe(MarkedConvOp conv) {
    return describeConvolution(conv.getMarks());
  }
  StringRef describe(PoolOp pool);
  StringRef describe(ResampleOp resample);

  StringRef describeConvolution(Value marks);
  void describePatch();
  void passSizes();
  void passOperand(Value operand, const Size &rows, const Size &columns,
                   int width);
  void passInput(const Size &planes) {
    passOperand(problem.op->getOperand(0), planes,
                problem.countPixels(&SizedAxis::inputs), layout.loadWidth);
  }
  void chooseFunctions();
  void passEpilogue();
  std::string printStoredImages(const DepthwiseSchedule &tile);
  std::string printExpansion(const Expansion &expansion,
                             const DepthwiseSchedule &tile);
  Launch countPatches(int threads) const;

  std::array<int, kMaxWindowAxes> getStripLengths() const {
    return {1, schedule.rows, schedule.columns};
  }

  const KernelSite &site;
  PhaseBuilder &phase;
  WindowProblem problem;
  WindowSchedule schedule;
  PatchAccess layout;
  KernelInterface interface;
  KernelConfig config;
  SmallVector<std::string> arguments;
};

} // namespace

void WindowPrinter::describePatch() {
  config.type("Scalar", interface.getScalarType())
      .type("Total", layout.hasWideTotals ? "double" : "Scalar")
      .type("Coordinate", problem.isSmall() ? "int" : "long long")
      .type("Count", problem.isSmall() ? "unsigned" : "Index");
  for (auto [name, axis, length, steps] : llvm::zip_equal(
           std::array{"Depth", "Height", "Width"}, problem.axes,
           getStripLengths(), std::array{1, schedule.down, schedule.across}))
    config.type(name,
                formatv("Strip<Coordinate, {0}, {1}, {2}, {3}, {4}, {5}, {6}>",
                        axis.taps, axis.stride, axis.dilation, axis.before,
                        axis.isTransposed, length, steps)
                    .str());
  config.number("kFeatures", schedule.features)
      .number("kLoadWidth", layout.loadWidth)
      .number("kStoreWidth", layout.storeWidth)
      .number("kBand", layout.band)
      .number("kRun", layout.run);
}

void WindowPrinter::passSizes() {
  auto print = [](const Size &size) {
    return size.isStatic() ? printSize(size)
                           : "Config::Coordinate(" + printSize(size) + ")";
  };
  auto printAll = [&](Size SizedAxis::*side) {
    return llvm::join(llvm::map_to_vector(problem.axes,
                                          [&](const SizedAxis &axis) {
                                            return print(axis.*side);
                                          }),
                      ", ");
  };
  arguments.push_back(
      "{" + printSize(problem.images) + ", " + print(problem.features) + ", {" +
      printAll(&SizedAxis::inputs) + "}, {" + printAll(&SizedAxis::outputs) +
      "}, " + phase.passDirection(interface) + "}");
}

void WindowPrinter::passOperand(Value operand, const Size &rows,
                                const Size &columns, int width) {
  arguments.push_back(
      Body(site.plan, site.extents, {.width = width}, interface)
          .printFunction(operand, Index::inMatrix(rows, columns, width), 2));
}

/// Whether all results of `group` are rounded to 16 bits, or are sums of such.
static bool storesNarrowImages(GroupOp group) {
  return llvm::all_of(
      group.getBody()->getTerminator()->getOperands(), [](Value output) {
        auto sums = output.getDefiningOp<ImageSumsOp>();
        return getElementBytes(sums ? sums.getInput() : output) == 2;
      });
}

void WindowPrinter::chooseFunctions() {
  if (!problem.weight || interface.isWide() || site.form != GroupForm::Kernel)
    return;
  bool isRough = getElementBytes(problem.weight) == 2
                     ? storesNarrowImages(site.group)
                     : site.target.convolutionPrecision == Precision::Tf32 &&
                           !needsFullPrecision(problem.op);
  interface.include("base/quick_ops.cuh");
  interface.takeFunctionsFrom(isRough ? "rough" : "quick");
}

void WindowPrinter::passEpilogue() {
  Body body(site.plan, site.extents,
            {.elements = Index::inMatrix(
                 problem.images * problem.features,
                 problem.countPixels(&SizedAxis::outputs), layout.storeWidth),
             .elementCount = site.plan.elements,
             .width = layout.storeWidth},
            interface);
  body.bind(problem.op->getResult(0), "product(at, 0)");
  for (auto [value, result] :
       llvm::zip_equal(site.group.getBody()->getTerminator()->getOperands(),
                       site.group->getOpResults())) {
    std::optional<JoinedPart> part = JoinedPart::of(result);
    if (auto sums = value.getDefiningOp<ImageSumsOp>())
      body.addPass("tile.store", printImageSums(sums, interface.write(result)),
                   sums.getInput());
    else if (Value source = findChannelsLastSource(
                 value.getDefiningOp(), site.plan, problem.axisCount))
      body.addPass("tile.storeChannelsLast",
                   {interface.write(result),
                    printSize(part ? part->pitch : problem.features)},
                   source);
    else
      body.store(value, interface.write(result));
  }
  arguments.push_back("[&](auto tile, auto product) {\n" + body.print(4) +
                      "  }");
}

StringRef WindowPrinter::describeConvolution(Value marks) {
  config
      .constant("Coordinate", "kGroupChannels",
                std::to_string(problem.groupChannels))
      .constant("Coordinate", "kGroupFeatures",
                std::to_string(problem.groupFeatures))
      .flag("kIsTransposed", problem.getWidth().isTransposed)
      .flag("kHasNanMarks", marks != nullptr);
  passInput(problem.images * shapeOf(problem.op->getOperand(0))[1]);
  int64_t terms = multiplySizes(shapeOf(problem.weight).drop_front());
  passOperand(problem.weight, problem.features, terms, 1);
  if (marks)
    passOperand(marks, problem.features, terms, 1);
  else
    arguments.push_back("nullptr");
  return "conv";
}

StringRef WindowPrinter::describe(PoolOp pool) {
  ReductionKind kind = pool.getKind();
  config
      .type("Op", kind == ReductionKind::Max   ? "Max"
                  : kind == ReductionKind::Min ? "Min"
                                               : "Sum")
      .flag("kIsMean", kind == ReductionKind::Mean)
      .number("kScaleBits", llvm::Log2_64_Ceil(problem.countTerms()));
  passInput(problem.images * problem.features);
  return "pool";
}

StringRef WindowPrinter::describe(ResampleOp resample) {
  config
      .constant("Resampling", "kMode",
                "Resampling::" +
                    llvm::convertToCamelFromSnakeCase(
                        stringifyResampling(resample.getMode()), true))
      .number("kAxes", problem.axisCount);
  SmallVector<std::string> rulers(kMaxWindowAxes - problem.axisCount, "{}");
  for (auto [step, start] :
       llvm::zip_equal(resample.getSteps(), resample.getStarts()))
    rulers.push_back(formatv("{{{0:e16}, {1:e16}}", step, start));
  arguments.push_back("{" + llvm::join(rulers, ", ") + "}");
  passInput(problem.images * problem.features);
  return "resample";
}

/// An open size counts as if each output had a thread, and a block more of
/// them.
Launch WindowPrinter::countPatches(int threads) const {
  Launch launch{.work = problem.images,
                .workPerCluster = threads * schedule.features,
                .maxClusters = kMaxGridBlocks};
  for (auto [axis, length] : llvm::zip_equal(problem.axes, getStripLengths())) {
    if (axis.outputs.isStatic()) {
      launch.work =
          launch.work * axis.countStrips(axis.outputs.constant, length);
    } else {
      launch.work = launch.work * (axis.outputs + (length - 1));
      launch.workPerCluster *= length;
    }
  }
  launch.work = (launch.work + std::max(layout.band - 1, 0)) * problem.features;
  return launch;
}

void WindowPrinter::emit() {
  describePatch();
  passSizes();
  StringRef name = TypeSwitch<Operation *, StringRef>(problem.op)
                       .Case<ConvOp, MarkedConvOp, PoolOp, ResampleOp>(
                           [&](auto op) { return describe(op); });
  chooseFunctions();
  passEpilogue();

  int threads = site.form == GroupForm::Stage ? kStageThreads : kThreads;
  int blocks = std::clamp(kRegisterFile / threads / layout.registers, 2, 4);
  phase.addLaunch(
      site,
      phase.callTemplate(interface, ("window/" + name + ".cuh").str(),
                         "run" + llvm::convertToCamelFromSnakeCase(name, true),
                         llvm::join(arguments, ", "), config, threads, blocks),
      formatv("window {0} in {1}, {2}x{3}x{4} for each thread{5}", name,
              getName(interface.getScalarType()), schedule.features,
              schedule.rows, schedule.columns,
              problem.runsAcrossFeatures() ? ", channels last" : ""),
      interface, countPatches(threads));
}

std::string WindowPrinter::printStoredImages(const DepthwiseSchedule &tile) {
  Value input = problem.op->getOperand(0);
  auto [rows, columns] = tile.getBox(problem);
  config.type("Input", getDType(input.getType()));
  return formatv(
      "StoredImages<Config>{{{0}}",
      interface.passMap("map", mapImages(interface, skipViews(input),
                                         site.extents.getShape(input),
                                         /*isChannelsLast=*/true, tile.channels,
                                         {1, rows, columns})));
}

std::string WindowPrinter::printExpansion(const Expansion &expansion,
                                          const DepthwiseSchedule &tile) {
  constexpr int64_t kStepBytes = 32;
  PackedProductOp product = expansion.product;
  Value input = problem.op->getOperand(0), weight = product.getWeight();
  DType type = getDType(weight.getType());
  int64_t bytes = getElementBytes(weight);
  interface.include("window/expansion.cuh");
  config.type("Input", type)
      .type("Element", type == DType::F32 ? "Tf32" : "Input")
      .number("kSteps",
              llvm::divideCeilSigned(expansion.countInnerBytes(), kStepBytes));

  Extents shape = site.extents.getShape(input);
  shape[1] = shapeOf(product.getInput()).back();
  auto [rows, columns] = tile.getBox(problem);
  TensorMap pixels =
      mapImages(interface, product.getInput(), shape, /*isChannelsLast=*/true,
                kLineBytes / bytes, {1, rows, columns});
  int64_t inner = shapeOf(weight).back();
  TensorMap weights{interface.getAddress(weight),
                    type,
                    {{problem.features, tile.channels, inner * bytes},
                     {inner, static_cast<int>(kLineBytes / bytes)}}};
  pixels.isSwizzled = true;
  pixels.roundsToTf32 = weights.roundsToTf32 = type == DType::F32;

  Body change(site.plan, site.extents, {.width = 2}, interface);
  change.bind(product.getResult(0), "sums");
  // Braces fix the order in which the parameters are declared.
  std::array parts{interface.passMap("map", pixels),
                   interface.passMap("weightMap", weights),
                   change.printFunction(
                       skipViews(input),
                       Index::inMatrix(problem.images * problem.countPixels(
                                                            &SizedAxis::inputs),
                                       problem.features, 2),
                       2, "At at, Vector<float, 2> sums")};
  return "expand<Config>(" + llvm::join(parts, ", ") + ")";
}

void WindowPrinter::emitStaged() {
  auto tile = readSchedule<DepthwiseSchedule>(site.group.getScheduleAttr());
  DepthwiseProblem staged(site.plan, getMembers(site.group), site.extents);
  int64_t channelBlocks = problem.features.constant / tile.channels;
  interface.computeInF32();
  layout.storeWidth = 1;
  describePatch();
  config.number("kChannels", tile.channels)
      .number("kChannelBlocks", channelBlocks)
      .number("kTall", tile.tall)
      .number("kWide", tile.wide)
      .number("kParts", tile.parts)
      .number("kStages", tile.stages)
      .number("kSharedBytes", tile.countSharedBytes(staged));
  passSizes();
  chooseFunctions();
  arguments.push_back(staged.expansion ? printExpansion(*staged.expansion, tile)
                                       : printStoredImages(tile));
  passOperand(problem.weight, problem.features, problem.countTerms(), 1);
  passEpilogue();

  int blocks = tile.countBlocks(staged);
  Kernel kernel = phase.callTemplate(
      interface, "window/depthwise.cuh", "runDepthwise",
      llvm::join(arguments, ", "), config, tile.countThreads(staged), blocks);
  kernel.sharedBytes = static_cast<int>(tile.countSharedBytes(staged));
  // An open pixel counts as a tile: spare blocks find none, and leave.
  Size pixels = problem.countPixels(&SizedAxis::outputs);
  Size tasks = problem.images * (tile.parts ? tile.parts
                                 : pixels.isStatic()
                                     ? tile.countTiles(problem, site.extents)
                                     : pixels);
  phase.addLaunch(
      site, std::move(kernel),
      formatv("depthwise conv in shared memory, {0}x{1} patches of {2}x{3}, "
              "{4} channels",
              tile.tall, tile.wide, schedule.rows, schedule.columns,
              tile.channels),
      interface,
      {.work = tasks * channelBlocks,
       .maxClusters =
           std::max<int64_t>(
               site.target.multiprocessors * blocks / channelBlocks, 1) *
           channelBlocks,
       .narrowSizes = {tasks}});
}

LogicalResult WindowTemplate::emit(const KernelSite &site,
                                   PhaseBuilder &phase) const {
  WindowPrinter printer(site, phase);
  if (site.plan.anchor->hasAttr(kStagedAttr))
    printer.emitStaged();
  else
    printer.emit();
  return success();
}
