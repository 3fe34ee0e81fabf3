//===- ConvolutionKernels.cpp - Kernels from conv/kernel.cuh --------------===//

#include "ConvolutionSchedule.h"
#include "ConvolutionTemplate.h"
#include "fuser/Dialect/Shapes.h"
#include "fuser/Dialect/Types.h"
#include "fuser/Kernels/PhaseBuilder.h"
#include "fuser/Kernels/Schedule.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace fuser;
using llvm::formatv;

/// A longer run of `wgmma`s is a loop.
constexpr int64_t kMaxUnrolledProducts = 256;

namespace {

class KernelPrinter {
public:
  KernelPrinter(const KernelSite &site, PhaseBuilder &phase,
                const ConvolutionProblem &problem, Attribute numbers)
      : site(site), phase(phase), conv(cast<PackedConvOp>(site.plan.anchor)),
        plan(std::any_cast<ConvolutionPlan>(site.plan.details)),
        problem(problem), schedule(readSchedule<ConvolutionSchedule>(numbers)),
        cell(problem, schedule.joinsPhases), patch(cell, schedule),
        box(cell, schedule, patch), runs(cell, schedule),
        tables(cell, schedule), interface(site.group, phase.getMemory()) {
    interface.computeInF32();
    interface.takeFunctionsFrom(problem.terms == 1 ? "rough" : "quick");
  }

  Step &emit();

private:
  KernelConfig printConfig();
  void addSteps(KernelConfig &config) const;
  std::string printSources();
  std::string printOperands();
  std::string addPrologue(StringRef operands);
  std::string printPool();
  std::string printEpilogue();
  std::string summarize();

  /// A body on the pixels of `images`, which it takes from the template.
  Body startBody(Value images);
  std::string printLambda(StringRef parameters, Value images, Body &body);

  Size countPixels(Value images) const {
    return multiply(ArrayRef(site.extents.getShape(images)).drop_front(2));
  }
  int64_t countLines() const {
    return std::ssize(tables.sources) / 2 / cell.pairing;
  }
  int64_t countSharedLines() const {
    return schedule.stages == 1 ? countLines()
                                : schedule.stages * schedule.segmentSteps;
  }
  int64_t countSharedBytes() const {
    return fuser::countSharedBytes(cell, schedule, patch, countSharedLines());
  }

  const KernelSite &site;
  PhaseBuilder &phase;
  PackedConvOp conv;
  ConvolutionPlan plan;
  const ConvolutionProblem &problem;
  ConvolutionSchedule schedule;
  Cell cell;
  PatchLayout patch;
  BoxLayout box;
  RunLayout runs;
  StepTables tables;
  KernelInterface interface;
};

} // namespace

/// Adds a function that looks up a table in the memory `space`.
static void addTable(KernelConfig &config, StringRef space, StringRef type,
                     StringRef name, ArrayRef<int64_t> entries) {
  constexpr size_t kEntriesInLine = 12;
  std::string text;
  for (auto [index, entry] : llvm::enumerate(entries))
    text +=
        formatv("{0}{1},", index % kEntriesInLine ? " " : "\n        ", entry);
  config.text +=
      formatv(R"(  static __device__ __forceinline__ {0} {1}(int index) {{
    static {3} constexpr {0} kTable[] = {{{2}};
    return kTable[index];
  }
)",
              type, name, text, space);
}

void KernelPrinter::addSteps(KernelConfig &config) const {
  StepCounts steps =
      cell.countSteps(schedule.sliceChunks, schedule.joinsRows());
  int64_t products = schedule.countBlocks() * (problem.terms == 2 ? 3 : 1);
  bool isRunOneSegment = steps.most <= schedule.segmentSteps;
  bool unrollsPasses = isRunOneSegment && problem.terms == 1 &&
                       steps.total * products <= kMaxUnrolledProducts;
  bool unrollsSteps =
      unrollsPasses || (llvm::all_equal(steps.runs) &&
                        schedule.segmentSteps * products * cell.countPhases() <=
                            kMaxUnrolledProducts);
  config.number("kLines", countLines())
      .number("kSharedLines", countSharedLines())
      .number("kStages", schedule.stages)
      .number("kSegmentSteps", schedule.segmentSteps)
      .number("kRunSteps", llvm::all_equal(steps.runs) ? steps.most : 0)
      .number("kUnrolledSteps",
              unrollsSteps ? std::max<int64_t>(schedule.segmentSteps, 2) : 1)
      .flag("kUnrollsPasses", unrollsPasses)
      .flag("kIsRunOneSegment", isRunOneSegment)
      .flag("kFillsSteps", cell.fillsSteps(schedule.sliceChunks));
  addTable(config, "__constant__", "Run", "getRun", tables.runs);
  addTable(config, "__constant__", "unsigned", "getStep", tables.steps);
  // It is long, and the kernels of a file share 64 KiB of constant memory.
  addTable(config, "__device__", "int", "getSource", tables.sources);
}

KernelConfig KernelPrinter::printConfig() {
  KernelConfig config;
  config.type("Input", getDType(conv.getInput().getType()))
      .type("Element", getDType(conv.getPacked().getType()));
  Size image = countPixels(conv.getInput()) * shapeOf(conv.getInput())[1];
  config.type("Offset", image.isStatic() && image.constant <= kMaxNarrowSize
                            ? "int"
                            : "long long");
  for (auto [index, name, axis, own] :
       llvm::enumerate(std::array{"Z", "Y", "X"}, problem.axes, cell.axes))
    config.type(name,
                formatv("Axis<{0}, {1}, {2}, {3}, {4}, {5}, {6}, {7}>",
                        printSlide(axis), own.phases, own.window, own.advance,
                        schedule.cells[index], patch.origin[index],
                        patch.extent[index], box.size[index])
                    .str());
  if (plan.pool) {
    ReductionKind kind = plan.pool.getKind();
    config
        .type("Pool", kind == ReductionKind::Max   ? "Max"
                      : kind == ReductionKind::Min ? "Min"
                                                   : "Sum")
        .flag("kAverages", kind == ReductionKind::Mean)
        .flag("kPoolsFirst",
              (kind == ReductionKind::Max || kind == ReductionKind::Min) &&
                  plan.pool.getInput() == conv && conv->hasAttr(kRisingAttr) &&
                  cell.countSlices(schedule.sliceChunks) == 1);
  }
  config.flag("kIsTransposed", conv.getTransposed())
      .flag("kIsChannelsLast", problem.isChannelsLast)
      .flag("kHasPrologue", problem.prologueInstructions > 0)
      .number("kSources", std::ssize(plan.prologue.sources))
      .number("kGroups", problem.groups)
      .number("kInputChannels", problem.inputChannels)
      .number("kOutputChannels", problem.outputChannels)
      .number("kTerms", problem.terms)
      .number("kColumns", schedule.columns)
      .number("kSheets", schedule.sheets)
      .number("kAcross", schedule.across)
      .number("kParts", schedule.parts)
      .number("kChunkChannels", cell.filter.chunkChannels)
      .number("kShift", cell.filter.shift)
      .number("kSliceChunks", schedule.sliceChunks)
      .number("kChannelPitch", patch.channelPitch)
      .number("kGroupPitch", patch.groupPitch)
      .number("kPatchChunks", patch.chunks)
      .number("kJoinedPhases", cell.joinedPhases)
      .number("kPairing", cell.pairing)
      .number("kRowSplit", patch.rowSplit)
      .number("kFlatCells", schedule.countFlatCells())
      .number("kItemPixels", schedule.itemPixels)
      .number("kBoxLead", box.lead)
      .number("kGatherWidth", box.gatherWidth)
      .number("kBoxes", schedule.boxes)
      .number("kPatches", schedule.patches)
      .number("kRowResults", runs.rowResults)
      .flag("kHasWholeRows", runs.hasWholeRows)
      .flag("kAreRowsAligned", runs.isAligned)
      .number("kBundleBytes", schedule.bundleBytes)
      .number("kStagingChunks", runs.stagingChunks)
      .number("kCouriers", box.couriers)
      .number("kConsumers", schedule.consumers)
      .number("kConsumerRegisters", schedule.countConsumerRegisters())
      .number("kProducerRegisters", schedule.countProducerRegisters())
      .flag("kDraws", schedule.draws)
      .number("kSharedBytes", countSharedBytes());
  config.text +=
      formatv("  template <class L> using Reducer = {0}<L>;\n",
              problem.reduced == Reduced::Rows ? "AlongRows" : "OverChannels");
  addSteps(config);
  return config;
}

std::string KernelPrinter::printSources() {
  SmallVector<std::string> sources;
  Extents shape = site.extents.getShape(conv.getInput());
  int64_t first = 0;
  for (auto [tensor, channels] : plan.prologue.sources) {
    shape[1] = channels;
    std::string pointer = interface.read(tensor), map = "nullptr";
    if (box.gatherWidth == 0)
      map = "&" + interface.passMap("map" + Twine(sources.size()),
                                    mapImages(interface, tensor, shape,
                                              problem.isChannelsLast,
                                              box.channels, box.size));
    sources.push_back(
        formatv("{{{0}, {1}, {2}, {3}}", pointer, map, first, channels));
    first += channels;
  }
  return "{" + llvm::join(sources, ", ") + "}";
}

std::string KernelPrinter::addPrologue(StringRef operands) {
  if (problem.prologueInstructions == 0)
    return operands.str();
  Body change(site.plan, site.extents, {}, interface);
  change.bind(plan.prologue.images, "x");
  SmallVector<std::string> loads;
  for (const auto &[value, offset] : plan.prologue.coefficients) {
    change.bind(value, formatv("coefficients.lanes[{0}]", loads.size()));
    loads.push_back(Body(site.plan, site.extents, {}, interface)
                        .printFunction(value, offset, 4) +
                    "(at)");
  }
  return formatv(
      "withPrologue({0}, [&](At at) {{\n    return Coefficients{{{1}};\n  }, "
      "{2})",
      operands, llvm::join(loads, ", "),
      change.printFunction(conv.getInput(),
                           Prologue::locate(conv.getInput(), site.extents), 2,
                           "float x, Coefficients coefficients"));
}

std::string KernelPrinter::printOperands() {
  auto printImage = [&](Value images) {
    Extents shape = site.extents.getShape(images);
    SmallVector<std::string> sizes(5 - shape.size(), "1");
    for (const Size &size : ArrayRef(shape).drop_front(2))
      sizes.push_back(size.isStatic() ? printSize(size)
                                      : "int(" + printSize(size) + ")");
    return "{" + llvm::join(sizes, ", ") + "}";
  };
  auto pass = [&](Value operand) {
    return operand ? interface.read(skipViews(operand)) : "nullptr";
  };
  auto passChannels = [&](Value operand) {
    std::optional<double> number = getNumber(operand);
    return "{" +
           (number ? "nullptr, " + printNumber(*number, false)
                   : pass(operand)) +
           "}";
  };
  SmallVector<std::string> members{printSources(),
                                   pass(conv.getPacked()),
                                   pass(conv.getFilter()),
                                   passChannels(conv.getScales()),
                                   passChannels(conv.getBiases()),
                                   pass(conv.getFaint()),
                                   pass(conv.getMarks())};
  members.push_back(schedule.draws ? interface.pass("unsigned *", "counters",
                                                    phase.getCounters({}))
                                   : "nullptr");
  members.append({printSize(site.extents.getShape(conv).front()),
                  printImage(conv.getInput()), printImage(conv),
                  phase.passDirection(interface)});
  return "ConvolutionOperands<Config>{" + llvm::join(members, ", ") + "}";
}

Body KernelPrinter::startBody(Value images) {
  Extents shape = site.extents.getShape(images);
  Size pixels = countPixels(images);
  int width = static_cast<int>(2 * schedule.sheets * schedule.across *
                               cell.countPhases());
  Body body(site.plan, site.extents,
            {Index::inImages(shape[0], shape[1], pixels, width),
             Index::inImages(shape[0], 1, pixels, width), multiply(shape),
             width, /*spreadsReduced=*/true},
            interface);
  body.bind(images, "product(at)");
  return body;
}

std::string KernelPrinter::printLambda(StringRef parameters, Value images,
                                       Body &body) {
  Extents shape = site.extents.getShape(images);
  Size pixels = countPixels(images);
  std::string prefetches;
  const Index &first = body.getFrame().elements;
  for (StringRef pointer : body.getInputsAt(first))
    prefetches += formatv("    tile.prefetch({0});\n", pointer);
  Index last = first.restride({shape[0], shape[1], pixels},
                              {shape[1] * pixels, 1, shape[1]});
  if (last != first)
    for (StringRef pointer : body.getInputsAt(last))
      prefetches += formatv("    tile.prefetchChannelsLast({0});\n", pointer);
  return formatv("[&](auto tile, auto product{0}) {{\n"
                 "    using At = typename decltype(tile)::At;\n{1}{2}  }",
                 parameters, prefetches, body.print(4));
}

std::string KernelPrinter::printPool() {
  if (!plan.pool)
    return "nullptr";
  Body body = startBody(conv);
  body.addPass("tile.store", {"pooling"}, plan.pool.getInput());
  return printLambda(", auto &pooling", conv, body);
}

std::string KernelPrinter::printEpilogue() {
  Value images = plan.pool ? Value(plan.pool) : conv;
  Body body = startBody(images);
  auto getValue = [&](OpResult result) {
    return site.group.getBody()->getTerminator()->getOperand(
        result.getResultNumber());
  };
  // A store frees its registers as it goes, unless sums still need them.
  SmallVector<OpResult> results(site.group->getResults());
  llvm::partition(results, [&](OpResult result) {
    return getValue(result).getDefiningOp<ImageSumsOp>();
  });
  for (OpResult result : results) {
    Value value = getValue(result);
    std::string pointer = interface.write(result);
    std::optional<JoinedPart> part = JoinedPart::of(result);
    if (auto sums = value.getDefiningOp<ImageSumsOp>())
      body.addPass("tile.store", printImageSums(sums, pointer),
                   sums.getInput());
    else if (Value source = plan.channelsLast.lookup(value))
      body.addPass("tile.store",
                   {formatv("ChannelsLast<{0}, {1}>{{{2}}",
                            getCudaName(getDType(value.getType())),
                            part ? part->pitch : shapeOf(conv)[1], pointer)},
                   source);
    else
      body.store(value, pointer);
  }
  return printLambda("", images, body);
}

std::string KernelPrinter::summarize() {
  size_t axes = shapeOf(conv).size() - 2;
  std::string text =
      formatv("convolution in {0}{1}, {2:$[ x ]} cells x {3} channels",
              problem.terms == 2 ? "3 x " : "",
              getName(getDType(conv.getPacked().getType())),
              llvm::iterator_range(ArrayRef(schedule.cells).take_back(axes)),
              schedule.columns);
  if (int64_t slices = cell.countSlices(schedule.sliceChunks); slices > 1)
    text += formatv(", {0} slices", slices);
  if (schedule.stages > 1)
    text += ", filter streamed";
  if (schedule.shape == SheetShape::Flat)
    text += ", flat";
  if (box.gatherWidth > 0)
    text += ", gathered";
  return text + (problem.isChannelsLast ? ", channels last" : "");
}

Step &KernelPrinter::emit() {
  std::string arguments = addPrologue(printOperands());
  arguments += ", " + printPool();
  arguments += ", " + printEpilogue();
  Kernel kernel = phase.callTemplate(
      interface, "conv/kernel.cuh", "runConvolution", arguments, printConfig(),
      static_cast<int>(128 * (schedule.producers + schedule.consumers)));
  kernel.sharedBytes = static_cast<int>(countSharedBytes());

  // Each block keeps to one block of columns.
  int64_t columnBlocks =
      problem.groups *
      llvm::divideCeilSigned(problem.outputChannels, schedule.columns);
  Size parts = schedule.parts
                   ? schedule.parts
                   : llvm::product_of(countTiles(cell, schedule, patch));
  if (!schedule.parts && !countPixels(conv).isStatic())
    parts = countPixels(conv);
  return phase.addLaunch(
      site, std::move(kernel), summarize(), interface,
      {.work = site.extents.getShape(conv).front() * (parts * columnBlocks),
       .maxClusters =
           std::max<int64_t>(site.target.multiprocessors / columnBlocks, 1) *
           columnBlocks,
       .narrowSizes = {countPixels(conv.getInput()), countPixels(conv)}});
}

/// Takes the open rows of `problem` to be multiples of a number, and returns
/// it. Where the hint suggests it, that lines the results up with sectors too.
static int64_t alignRows(ConvolutionProblem &problem) {
  const WindowAxis &axis = problem.axes[2];
  int64_t sector = kSectorBytes / problem.inputBytes * problem.window[2],
          unit = sector * (axis.isTransposed ? 1 : axis.stride);
  problem.hasAlignedRows = true;
  problem.hasAlignedResults = problem.stagedBytes > 0 &&
                              problem.inputs[2] % unit == 0 &&
                              problem.outputs[2] % sector == 0;
  return problem.hasAlignedResults ? unit : kTmaBytes / problem.inputBytes;
}

/// Open rows may get two schedules: first one for the lengths that TMA takes.
FailureOr<Attribute>
ConvolutionTemplate::schedule(const KernelSite &site) const {
  ConvolutionProblem problem =
      std::any_cast<const ConvolutionPlan &>(site.plan.details).problem;
  MLIRContext *context = site.group.getContext();
  Attribute fixed = site.group.getScheduleAttr();
  auto both = dyn_cast_if_present<ArrayAttr>(fixed);
  std::optional<RatedSchedule> general = scheduleConvolution(
      problem, site.target, both ? both.getValue().back() : fixed);
  if (!general)
    return emitError(site.group.getLoc(),
                     "this convolution kernel has no such schedule");
  Attribute numbers = writeSchedule(context, general->schedule);
  if (!problem.isOpen[2] || problem.isChannelsLast)
    return numbers;
  alignRows(problem);
  std::optional<RatedSchedule> aligned =
      scheduleConvolution(problem, site.target, both ? both[0] : fixed);
  if (!aligned)
    return numbers;
  return Attribute(ArrayAttr::get(
      context, {writeSchedule(context, aligned->schedule), numbers}));
}

LogicalResult ConvolutionTemplate::emit(const KernelSite &site,
                                        PhaseBuilder &phase) const {
  ConvolutionProblem problem =
      std::any_cast<const ConvolutionPlan &>(site.plan.details).problem;
  auto both = dyn_cast<ArrayAttr>(site.group.getScheduleAttr());
  if (!both) {
    KernelPrinter(site, phase, problem, site.group.getScheduleAttr()).emit();
    return success();
  }
  Size length = site.extents.getShape(site.plan.anchor->getOperand(0)).back();
  ConvolutionProblem aligned = problem;
  int64_t unit = alignRows(aligned);
  KernelPrinter(site, phase, aligned, both[0]).emit().divisibility = {
      length, unit, true};
  KernelPrinter(site, phase, problem, both[1]).emit().divisibility = {
      length, unit, false};
  return success();
}

const KernelTemplate &fuser::getConvolutionTemplate() {
  static const ConvolutionTemplate instance;
  return instance;
}
