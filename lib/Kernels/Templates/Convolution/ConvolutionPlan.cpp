//===- ConvolutionPlan.cpp - What a convolution's kernel takes ------------===//

#include "ConvolutionSchedule.h"
#include "ConvolutionTemplate.h"
#include "fuser/Dialect/Shapes.h"
#include "fuser/Kernels/Planner.h"

#include <numeric>

using namespace mlir;
using namespace fuser;

// The epilogue is printed once for each of a thread's sums.
constexpr int64_t kMaxInstructions = 200;
constexpr size_t kMaxOutputs = 4;
/// The converters have few registers.
constexpr int64_t kMaxPrologueInstructions = 24;

std::optional<Triple> fuser::getCellWindow(PoolOp pool, size_t rank) {
  bool tiles = llvm::all_of(pool.getAxes(), [](const WindowAxis &axis) {
    return axis == WindowAxis{axis.taps, axis.taps};
  });
  if (!tiles || pool.getWindow().size() + 2 > rank ||
      llvm::product_of(pool.getWindow()) == 1)
    return std::nullopt;
  return toTriple(pool.getWindow());
}

ConvolutionProblem fuser::describeConvolution(WindowOpInterface conv,
                                              int64_t terms,
                                              const ExtentAnalysis &extents) {
  auto estimate = [&](Value value) {
    return llvm::map_to_vector(extents.getShape(value), [&](const Size &size) {
      return std::max<int64_t>(extents.estimate(size), 1);
    });
  };
  SmallVector<int64_t> input = estimate(conv.getInput()),
                       result = estimate(conv->getResult(0));
  RankedTensorType filter = typeOf(conv->getOperand(1));
  int64_t groups = input[1] / filter.getDimSize(1);
  ConvolutionProblem problem{
      .inputs = toTriple(ArrayRef(input).drop_front(2)),
      .outputs = toTriple(ArrayRef(result).drop_front(2)),
      .batch = input[0],
      .groups = groups,
      .inputChannels = filter.getDimSize(1),
      .outputChannels = result[1] / groups,
      .inputBytes = filter.getElementTypeBitWidth() / 8,
      .terms = terms,
      .isChannelsLast = isChannelsLastInMemory(conv.getInput())};
  WindowAxes axes = conv.getAxes();
  llvm::transform(shapeOf(conv.getInput()).drop_front(2),
                  problem.isOpen.end() - axes.size(), ShapedType::isDynamic);
  problem.axes.fill({.isTransposed = axes.front().isTransposed});
  llvm::copy(axes, problem.axes.end() - axes.size());
  return problem;
}

/// Whether `changed` beats a kernel that stores the input, and then `plain`.
static bool gainsByPrologue(ConvolutionProblem plain,
                            ConvolutionProblem changed) {
  Target target;
  auto estimate = [&](ConvolutionProblem &problem) {
    problem.storedBytes = problem.stagedBytes = problem.inputBytes;
    std::optional<RatedSchedule> best = scheduleConvolution(problem, target);
    return best ? best->cycles : HUGE_VAL;
  };
  int64_t bytes = plain.batch * plain.groups * plain.inputChannels *
                  llvm::product_of(plain.inputs) * plain.inputBytes;
  return estimate(changed) < estimate(plain) + kLaunchCycles +
                                 2 * static_cast<double>(bytes) /
                                     kMemoryBytesPerCycle /
                                     target.multiprocessors;
}

namespace {

/// Takes the members one by one. Each must use a value of the epilogue.
class EpiloguePlanner {
public:
  explicit EpiloguePlanner(Planner &planner)
      : planner(planner), extents(planner.extents),
        conv(cast<PackedConvOp>(planner.plan.anchor)),
        shape(extents.getShape(conv)) {
    own.problem =
        describeConvolution(conv, shapeOf(conv.getPacked())[1], extents);
  }

  Refusal run();

private:
  /// Which elements a value has.
  struct Domain {
    bool isPooled = false;
    /// Whether it comes from a reduction alone, and whether nothing here can
    /// use it.
    bool isReduced = false, isFinal = false;
  };

  Refusal addPrologue(ArrayRef<Operation *> ops);
  Refusal add(Operation *op);
  Refusal addElementwise(Operation *op, Domain &domain);
  Refusal addPool(PoolOp pool, Domain &domain);
  bool storesChannelsLast(Operation *op);
  Refusal checkOutputs();

  Refusal addReduction(ReduceOp reduce, Domain &domain);

  Reduction describe(Reduced reduced, Domain domain) const {
    Extents images = extents.getShape(domain.isPooled ? own.pool->getResult(0)
                                                      : conv->getResult(0));
    return *Reduction::over(
        images, reduced == Reduced::Rows ? std::ssize(images) - 1 : 1);
  }

  /// Whether `dims` of `value` are just the channels of a domain, or its rows.
  bool spans(Value value, ArrayRef<int64_t> dims, Reduced reduced,
             Domain domain) const {
    return Reduction::over(extents.getShape(value), dims) ==
           describe(reduced, domain);
  }

  Planner &planner;
  const ExtentAnalysis &extents;
  PackedConvOp conv;
  Extents shape;
  ConvolutionPlan own;
  DenseMap<Value, Domain> domains;
  /// Before and after a pool.
  std::array<int64_t, 2> instructions{};
};

} // namespace

Refusal EpiloguePlanner::addPrologue(ArrayRef<Operation *> ops) {
  Value input = conv.getInput();
  if (ops.empty()) {
    own.prologue.sources = {{skipViews(input), shapeOf(input)[1]}};
    return {};
  }
  if (Refusal refusal = own.prologue.trace(input, ops, extents))
    return refusal;
  for (Value made : getOutputs(ops))
    if (made != skipViews(input) ||
        llvm::any_of(conv->getOperands().drop_front(),
                     [&](Value other) { return skipViews(other) == made; }) ||
        !visitUsers(made, [&](Operation *user) { return user == conv; }))
      return {"the convolution's input is needed in memory too"};

  ConvolutionProblem plain = own.problem;
  for (const Prologue::Source &source : own.prologue.sources)
    own.problem.seam = std::gcd(own.problem.seam, source.channels);
  own.problem.seam = std::gcd(own.problem.seam, plain.inputChannels);
  for (Operation *op : ops)
    if (!isa<ConcatOp>(op))
      own.problem.prologueInstructions +=
          std::clamp(estimateInstructions(op), 1,
                     plain.terms == 1 ? kMaxRoughInstructions : INT_MAX);
  if (own.problem.prologueInstructions > kMaxPrologueInstructions)
    return {"the kernel would be too large"};
  // The epilogue comes later, and changes little about this.
  if (planner.members.back() == conv && !gainsByPrologue(plain, own.problem))
    return {"the convolution's loader would be the slower for it"};
  return {};
}

bool EpiloguePlanner::storesChannelsLast(Operation *op) {
  auto permute = skipReshapes(op->getOperand(0)).getDefiningOp<PermuteOp>();
  if (!isa<CastOp>(op) || !permute || elementTypeOf(op->getResult(0)).isF64())
    return false;
  Value images = skipReshapes(permute.getInput());
  auto found = domains.find(images);
  int64_t rank = typeOf(permute).getRank();
  if (found == domains.end() || found->second.isFinal || rank < 3 ||
      permute.getDims() != ArrayRef(moveDim(rank, 1, rank - 1)) ||
      !spans(permute.getInput(), 1, Reduced::Channels, found->second))
    return false;
  own.channelsLast[op->getResult(0)] = images;
  Domain domain{.isPooled = found->second.isPooled, .isFinal = true};
  domains[op->getResult(0)] = domain;
  return true;
}

Refusal EpiloguePlanner::addElementwise(Operation *op, Domain &domain) {
  Value result = op->getResult(0);
  Reduction reduction = describe(own.problem.reduced, domain);
  domain.isReduced = planner.count(result) != reduction.getInputCount();
  if (domain.isReduced && planner.count(result) != reduction.getResultCount())
    return {"it broadcasts elements that other threads compute"};
  for (Value operand : op->getOperands()) {
    if (elementTypeOf(operand).isF64() && !getNumber(operand))
      return {"an epilogue computes in f32"};
    bool isWhole = planner.count(operand) == planner.count(result);
    if (!domains.contains(skipViews(operand))) {
      if (domain.isReduced && own.problem.reduced == Reduced::Rows &&
          planner.count(operand) != 1)
        return {"an epilogue reads no tensor for each row"};
      if (isWhole && !domain.isReduced)
        own.problem.loadedBytes += getElementBytes(operand);
      continue;
    }
    Dims spread;
    Shape padded(typeOf(result).getRank() - typeOf(operand).getRank(), 1);
    llvm::append_range(padded, shapeOf(operand));
    for (auto [dim, size] : llvm::enumerate(padded))
      if (size == 1)
        spread.push_back(static_cast<int64_t>(dim));
    bool isReduced = domains[skipViews(operand)].isReduced;
    if (isWhole
            ? isReduced != domain.isReduced
            : !isReduced || !spans(result, spread, own.problem.reduced, domain))
      return {"it broadcasts elements that other threads compute"};
  }
  if (elementTypeOf(result).isF64())
    return {"an epilogue computes in f32"};
  return {};
}

Refusal EpiloguePlanner::addPool(PoolOp pool, Domain &domain) {
  std::optional<Triple> window = getCellWindow(pool, shape.size());
  if (own.pool || extents.getShape(pool.getInput()) != shape)
    return {"an epilogue pools the convolution's own images, once"};
  if (!window || planner.count(pool) == 0 || elementTypeOf(pool).isF64())
    return {"an epilogue takes only pools whose windows lie side by side"};
  if (pool->hasAttr(kApartAttr))
    return {"the convolution's tiles would be too small"};
  own.pool = pool;
  own.problem.window = *window;
  domain.isPooled = true;
  return {};
}

Refusal EpiloguePlanner::addReduction(ReduceOp reduce, Domain &domain) {
  for (Reduced reduced : {Reduced::Channels, Reduced::Rows}) {
    if (!spans(reduce.getInput(), reduce.getDims(), reduced, domain) ||
        elementTypeOf(reduce).isF64())
      continue;
    if (own.problem.reduced != Reduced::Nothing &&
        own.problem.reduced != reduced)
      return {"it reduces other elements than the kernel before it does"};
    own.problem.reduced = reduced;
    planner.plan.reduction = describe(reduced, domain);
    domain.isReduced = true;
    return {};
  }
  return {"it reduces over pixels, which lie in different tiles"};
}

Refusal EpiloguePlanner::add(Operation *op) {
  if (storesChannelsLast(op))
    return {};
  std::optional<Domain> domain;
  for (Value operand : op->getOperands()) {
    auto found = domains.find(skipViews(operand));
    if (found == domains.end())
      continue;
    if (found->first != skipReshapes(operand) || found->second.isFinal ||
        (domain && domain->isPooled != found->second.isPooled))
      return {"it rearranges elements that other threads compute"};
    domain = found->second;
  }
  if (!domain)
    return {"a convolution reads all else from memory"};

  bool wasPooled = domain->isPooled;
  int64_t cost = 1;
  if (isa<ElementwiseOpInterface>(op)) {
    if (Refusal refusal = addElementwise(op, *domain))
      return refusal;
    cost = estimateInstructions(op);
  } else if (auto pool = dyn_cast<PoolOp>(op)) {
    if (Refusal refusal = addPool(pool, *domain))
      return refusal;
  } else if (auto reduce = dyn_cast<ReduceOp>(op)) {
    if (Refusal refusal = addReduction(reduce, *domain))
      return refusal;
    instructions[wasPooled] +=
        reduce.getKind() == ReductionKind::LogSumExp ? 12 : 2;
  } else if (auto sums = dyn_cast<ImageSumsOp>(op)) {
    if (!spans(sums.getInput(), 1, Reduced::Channels, *domain) ||
        sums.getParts() < 4)
      return {"it sums other images than the convolution's"};
    int64_t &parts = own.problem.maxParts;
    parts = std::min(parts ? parts : sums.getParts(), sums.getParts() / 4);
    domain->isFinal = true;
    cost = 3 * sums.getMoments();
  } else {
    return {"it needs another kind of kernel"};
  }
  instructions[wasPooled] +=
      domain->isReduced
          ? cost / extents.estimate(planner.plan.reduction->length)
          : cost;
  domains[op->getResult(0)] = *domain;
  return {};
}

Refusal EpiloguePlanner::checkOutputs() {
  SmallVector<Value> outputs = getOutputs(planner.members);
  if (outputs.size() > kMaxOutputs ||
      instructions[0] + instructions[1] > kMaxInstructions)
    return {"the kernel would be too large"};
  llvm::SmallDenseSet<Value> written;
  for (Value output : outputs) {
    Domain domain = domains[output];
    if (!holdsFloats(output))
      return {"an epilogue stores only floats"};
    if (own.pool && !domain.isPooled)
      return {"the pool's input is needed too"};
    if (auto sums = output.getDefiningOp<ImageSumsOp>()) {
      written.insert(skipViews(sums.getInput()));
    } else if (!domain.isReduced) {
      written.insert(own.channelsLast.lookup_or(output, output));
      int64_t bytes = getElementBytes(output);
      own.problem.storedBytes += bytes;
      if (!own.channelsLast.contains(output))
        own.problem.stagedBytes = std::max(own.problem.stagedBytes, bytes);
    }
  }
  own.problem.liveValues = written.size() > 1 ? 2 : 1;
  return {};
}

Refusal EpiloguePlanner::run() {
  size_t ahead = llvm::find(planner.members, conv) - planner.members.begin();
  if (Refusal refusal = addPrologue(planner.members.take_front(ahead)))
    return refusal;
  domains[conv] = {};
  for (Operation *op : planner.members.drop_front(ahead + 1))
    if (Refusal refusal = add(op))
      return refusal;
  if (Refusal refusal = checkOutputs())
    return refusal;
  own.problem.earlyInstructions = own.pool ? instructions[0] : 0;
  own.problem.instructions = instructions[own.pool ? 1 : 0];
  if (planner.members.size() > 1 && !hasSchedule(own.problem))
    return {"no tile holds all that it needs at once"};

  for (Value value : llvm::make_first_range(domains))
    planner.plan.resident[value] = 0;
  planner.plan.details = std::move(own);
  return {};
}

bool ConvolutionTemplate::readsView(OpOperand &use,
                                    const ExtentAnalysis &) const {
  auto conv = cast<PackedConvOp>(use.getOwner());
  if (&use == &conv.getInputMutable())
    return isChannelsLastInMemory(use.get());
  return (&use == &conv.getScalesMutable() ||
          &use == &conv.getBiasesMutable()) &&
         getNumber(use.get());
}

Refusal ConvolutionTemplate::plan(Planner &planner) const {
  return EpiloguePlanner(planner).run();
}

bool ConvolutionTemplate::storesApart(Value value, int64_t length,
                                      const GroupPlan &plan,
                                      const ExtentAnalysis &) const {
  const auto &own = std::any_cast<const ConvolutionPlan &>(plan.details);
  return own.channelsLast.contains(value) &&
         shapeOf(plan.anchor->getResult(0))[1] == length;
}
