//===- ImageEpilogues.cpp - Reductions that follow a convolution ----------===//

#include "ImageEpilogues.h"
#include "Templates/Convolution/ConvolutionSchedule.h"
#include "Templates/Convolution/ConvolutionTemplate.h"
#include "fuser/Dialect/Neighbours.h"
#include "fuser/Dialect/TensorBuilder.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace fuser;

/// Tells a repeated convolution from the first, which CSE would merge it with.
constexpr llvm::StringLiteral kRepeatAttr = "repeat";
/// A few pixels are as cheap to store as their sums.
constexpr int64_t kMinSummedPixels = 64;
/// Partial sums may take a byte for so many of the convolution's input.
constexpr int64_t kInputBytesPerSum = 64;
/// A norm and its activation end within so many ops.
constexpr size_t kMaxSearchedOps = 24;

namespace {

/// A value that a convolution's epilogue can hold.
struct Images {
  PackedConvOp conv;
  /// The value whose shape they have: the convolution, or its pool.
  Value source;
  /// What the epilogue has normalized them over.
  Reduced reduced = Reduced::Nothing;
};

/// Builds ops ahead of one, and tells the analysis of them.
class TrackingBuilder : public TensorBuilder {
public:
  TrackingBuilder(Operation *op, ExtentAnalysis &extents)
      : TensorBuilder(op), extents(extents) {
    computeType = getF64Type();
  }

  Value track(Value value) {
    if (Operation *op = value.getDefiningOp())
      (void)extents.update(op);
    return value;
  }

  Value regroup(Value value, ArrayRef<Size> shape) {
    return track(extents.reshape(*this, getLoc(), value,
                                 extents.getShape(value), shape));
  }

private:
  Value adopt(Operation *op) override {
    return track(TensorBuilder::adopt(op));
  }

  ExtentAnalysis &extents;
};

class EpilogueShaper {
public:
  EpilogueShaper(ExtentAnalysis &extents, const Target &target)
      : extents(extents), target(target) {}

  void visit(Operation *op);

private:
  /// Notes what the result of `op` is, and what it waits for.
  void trace(Operation *op);
  void repeatFor(Operation *op);
  Value repeat(Value value, OpBuilder &builder);
  bool gainsByRepeating(Images images) const;

  int64_t countShares(Images images) const;
  bool sumPixels(ReductionOpInterface op, Images images);
  Value getSums(Value value, Images images, bool averages,
                TrackingBuilder &builder);

  /// Takes a part of `window` into the epilogue, ahead of `op`, and returns it.
  Triple poolAhead(Operation *op, ReductionKind kind, Triple window);
  Triple chooseWindow(Images images, Triple window) const;
  void splitPool(PoolOp pool);
  void splitReduction(ReduceOp reduce);

  ConvolutionProblem describe(PackedConvOp conv) const {
    return describeConvolution(conv, shapeOf(conv.getPacked())[1], extents);
  }
  /// A kernel that writes the results of `problem`, and one that reads them.
  double estimateStored(ConvolutionProblem problem, int64_t trips) const;

  ExtentAnalysis &extents;
  const Target &target;
  DenseMap<Value, Images> held;
  /// The latest convolution whose sums a value needs.
  DenseMap<Value, PackedConvOp> waitsFor;
  /// Without `averages`, and with it.
  std::array<DenseMap<Value, ImageSumsOp>, 2> sums;
  IRMapping repeats;
};

} // namespace

double EpilogueShaper::estimateStored(ConvolutionProblem problem,
                                      int64_t trips) const {
  problem.storedBytes = problem.stagedBytes = problem.inputBytes;
  std::optional<RatedSchedule> best = scheduleConvolution(problem, target);
  if (!best)
    return HUGE_VAL;
  int64_t elements = problem.batch * problem.groups * problem.outputChannels *
                     llvm::product_of(problem.outputs) /
                     llvm::product_of(problem.window);
  return best->cycles +
         static_cast<double>(trips * elements * problem.storedBytes) /
             kMemoryBytesPerCycle / target.multiprocessors;
}

//===----------------------------------------------------------------------===//
// Pools
//===----------------------------------------------------------------------===//

Triple EpilogueShaper::chooseWindow(Images images, Triple window) const {
  auto listParts = [](int64_t size) {
    int64_t factor = std::min<int64_t>(size, 2);
    while (size % factor != 0)
      ++factor;
    SmallVector<int64_t> parts{size, factor, 1};
    parts.erase(llvm::unique(parts), parts.end());
    return parts;
  };
  ConvolutionProblem problem = describe(images.conv);
  problem.reduced = images.reduced;
  Triple best{1, 1, 1};
  double least = HUGE_VAL;
  for (int64_t z : listParts(window[0])) {
    for (int64_t y : listParts(window[1])) {
      for (int64_t x : listParts(window[2])) {
        problem.window = {z, y, x};
        // The whole window also lets what follows it join the kernel.
        double cycles = problem.window == window
                            ? 0.9 * estimateStored(problem, 0)
                            : estimateStored(problem, 1);
        if (cycles < least)
          std::tie(least, best) = std::tie(cycles, problem.window);
      }
    }
  }
  return best;
}

Triple EpilogueShaper::poolAhead(Operation *op, ReductionKind kind,
                                 Triple window) {
  Value input = op->getOperand(0);
  PackedConvOp conv = held[input].conv;
  if (held[input].source != conv || shapeOf(input) != shapeOf(conv) ||
      !input.hasOneUse() || getComputeType(op).isF64() ||
      extents.getElementCount(op->getResult(0)) == 0)
    return {1, 1, 1};
  Triple part = chooseWindow(held[input], window);
  if (llvm::product_of(part) == 1 || (part == window && isa<PoolOp>(op)))
    return part;
  WindowAxes axes;
  for (int64_t size : ArrayRef(part).take_back(shapeOf(conv).size() - 2))
    axes.push_back({size, size});
  // A choice among values loses nothing in their own type.
  bool chooses = kind == ReductionKind::Max || kind == ReductionKind::Min;
  TrackingBuilder builder(op, extents);
  Value pooled = builder.track(PoolOp::create(
      builder, chooses ? elementTypeOf(input) : builder.getF32Type(), kind,
      input, axes));
  op->setOperand(0, pooled);
  return part;
}

void EpilogueShaper::splitPool(PoolOp pool) {
  Value input = pool.getInput();
  std::optional<Triple> window = getCellWindow(pool, shapeOf(input).size());
  if (!window)
    return;
  Triple part = poolAhead(pool, pool.getKind(), *window);
  if (part == *window) {
    held[pool] = {held[input].conv, pool};
    return;
  }
  Shape rest(pool.getWindow());
  for (auto [size, taken] : llvm::zip(llvm::reverse(rest), llvm::reverse(part)))
    size /= taken;
  pool.setWindow(rest);
  pool.setStrides(rest);
  pool->setAttr(kApartAttr, UnitAttr::get(pool.getContext()));
}

void EpilogueShaper::splitReduction(ReduceOp reduce) {
  ArrayRef<int64_t> shape = shapeOf(reduce.getInput()), dims = reduce.getDims();
  if (dims.empty() || dims.front() < 2 ||
      dims.back() + 1 == std::ssize(shape) ||
      shape.size() > 2 + kMaxWindowAxes ||
      reduce.getKind() == ReductionKind::LogSumExp)
    return;
  Shape window(shape.size() - 2, 1);
  for (int64_t dim : dims)
    window[dim - 2] = shape[dim];
  if (ShapedType::isStaticShape(window))
    poolAhead(reduce, reduce.getKind(), toTriple(window));
}

//===----------------------------------------------------------------------===//
// Sums over whole images
//===----------------------------------------------------------------------===//

/// Whether the variance of `value` is needed, in whatever shape.
static bool needsSquares(Value value) {
  return !visitUsers(
      value, [](Operation *user) { return !isa<VarOp, NormalizeOp>(user); });
}

/// Enough that a few warpgroups on each multiprocessor have equal shares. With
/// more, the tiles that run together are neighbours, whose inputs meet in L2.
int64_t EpilogueShaper::countShares(Images images) const {
  Extents shape = extents.getShape(images.source);
  int64_t batch = std::max<int64_t>(extents.estimate(shape[0]), 1),
          pixels = extents.estimate(multiply(ArrayRef(shape).drop_front(2)));
  int64_t inputBytes =
      extents.estimate(getByteCount(images.conv.getInput(), extents));
  // Each share has two moments for each of four warps.
  int64_t shareBytes = 8 * sizeof(double) * batch * shape[1].constant;
  int64_t shares = std::max<int64_t>(
      {llvm::divideCeilSigned(4 * target.multiprocessors, batch), 4,
       inputBytes / kInputBytesPerSum / std::max<int64_t>(shareBytes, 1)});
  return std::max<int64_t>(std::min(shares, pixels / kMinSummedPixels), 1);
}

Value EpilogueShaper::getSums(Value value, Images images, bool averages,
                              TrackingBuilder &builder) {
  value = skipReshapes(value);
  if (ImageSumsOp known = sums[averages].lookup(value))
    return known;
  int64_t moments = needsSquares(value) ? 2 : 1;
  if (moments == 2 && typeOf(value).getElementTypeBitWidth() == 16 &&
      !gainsByRepeating(images)) {
    // What is normalized is then the rounded values. All users take those, so
    // that the epilogue holds one set.
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointAfterValue(value);
    Value rounded = builder.round(value, elementTypeOf(value));
    value.replaceAllUsesExcept(rounded, rounded.getDefiningOp());
    trace(rounded.getDefiningOp());
    value = rounded;
  }
  Extents shape = extents.getShape(images.source);
  Size pixels = multiply(ArrayRef(shape).drop_front(2));
  Shape result{shapeOf(images.source)[0], 4 * countShares(images), moments,
               shape[1].constant};
  auto op = ImageSumsOp::create(
      builder, RankedTensorType::get(result, builder.getF64Type()),
      builder.regroup(value, {shape[0], shape[1], pixels}), averages);
  sums[averages][value] = op;
  return builder.track(op);
}

bool EpilogueShaper::sumPixels(ReductionOpInterface op, Images images) {
  auto reduce = dyn_cast<ReduceOp>(*op);
  bool isSum = reduce && reduce.getKind() == ReductionKind::Sum;
  if (reduce ? !isSum && reduce.getKind() != ReductionKind::Mean
             : !isa<VarOp, NormalizeOp>(op))
    return false;
  // The squares have f32's range, and a deviation needs more.
  Value input = op.getInput(), result = op->getResult(0);
  if (isa<VarOp>(op) && llvm::any_of(result.getUsers(), llvm::IsaPred<SqrtOp>))
    return false;

  Extents shape = extents.getShape(input);
  Size count = 1;
  for (int64_t dim : op.getDims())
    count = count * shape[dim];
  auto variance = dyn_cast<VarOp>(*op);
  double correction = variance ? variance.getCorrection().convertToDouble() : 0;
  if (correction != 0 && !count.isStatic())
    return false;

  // The last reduced dimensions must be whole images.
  Extents imageShape = extents.getShape(images.source);
  Size pixels = multiply(ArrayRef(imageShape).drop_front(2)), tail = 1;
  Dims dims(op.getDims());
  while (!shape.empty() &&
         (shape.back().isStatic() || !tail.divideExactly(pixels))) {
    if (!dims.empty() && dims.back() + 1 == std::ssize(shape))
      dims.pop_back();
    else if (shape.back() != 1)
      break;
    tail = tail * shape.pop_back_val();
  }
  if (extents.estimate(pixels) < kMinSummedPixels)
    return false;
  std::optional<Size> planes = tail.divideExactly(pixels);
  if (!planes)
    return false;

  TrackingBuilder builder(op, extents);
  Value parts = getSums(input, images, !isSum, builder);
  int64_t partCount = shapeOf(parts)[1];
  input = op.getInput();
  dims.push_back(std::ssize(shape));
  shape.push_back(*planes * partCount);
  Extents reducedShape = extents.getShape(input);
  for (int64_t dim : op.getDims())
    reducedShape[dim] = 1;
  auto takeMoment = [&](int64_t moment) {
    Value own = builder.regroup(
        builder.permute(builder.narrow(parts, 2, moment, 1), {0, 2, 3, 1}),
        shape);
    own = builder.reduce(isSum ? ReductionKind::Sum : ReductionKind::Mean, own,
                         dims);
    if (!isSum)
      own = builder.apply<MulOp>(own, builder.number(double(partCount)));
    waitsFor[own] = images.conv;
    return builder.regroup(own, reducedShape);
  };

  Value mean = takeMoment(0), replacement = mean;
  if (!reduce)
    replacement = builder.apply<MaximumOp>(
        builder.apply<SubOp>(takeMoment(1), builder.apply<SquareOp>(mean)),
        builder.number(0));
  if (correction != 0) {
    auto all = static_cast<double>(count.constant);
    replacement = builder.apply<MulOp>(
        replacement, builder.number(all / std::max(all - correction, 0.0)));
  }
  auto finish = [&](Value value, Type type) {
    value = builder.track(castTo(builder, value, type));
    waitsFor[value] = images.conv;
    return value;
  };
  if (auto normalize = dyn_cast<NormalizeOp>(*op)) {
    Type type = builder.getF32Type();
    Value scale = finish(
        builder.apply<RsqrtOp>(builder.apply<AddOp>(
            replacement, builder.number(normalize.getEps().convertToDouble()))),
        type);
    Value centered = builder.elementwise(SubOp::getOperationName(),
                                         {input, finish(mean, type)}, type);
    visit(centered.getDefiningOp());
    replacement = builder.elementwise(MulOp::getOperationName(),
                                      {centered, scale}, elementTypeOf(result));
    visit(replacement.getDefiningOp());
  } else {
    replacement = finish(replacement, elementTypeOf(result));
  }
  result.replaceAllUsesWith(replacement);
  return true;
}

//===----------------------------------------------------------------------===//
// Running a convolution twice
//===----------------------------------------------------------------------===//

/// Whether another convolution reads the images, once they are normalized.
static bool feedsConvolution(PackedConvOp conv) {
  return walkNeighbours(conv, Side::Later, kMaxSearchedOps, [](Operation *op) {
    if (isa<ConvOp, PackedConvOp>(op))
      return WalkResult::interrupt();
    return isa<ElementwiseOpInterface, NormalizeOp, ConcatOp>(op) ||
                   isReshaping(op)
               ? WalkResult::advance()
               : WalkResult::skip();
  });
}

bool EpilogueShaper::gainsByRepeating(Images images) const {
  if (images.source != images.conv)
    return false;
  ConvolutionProblem problem = describe(images.conv);
  problem.instructions = 8;
  // Either way, the first kernel takes sums and a second writes the result.
  double again = estimateStored(problem, 0);
  problem.maxParts = countShares(images);
  // A convolution can normalize as it loads, for about the time of one trip.
  return scheduleConvolution(problem, target)->cycles + again <
         estimateStored(problem, feedsConvolution(images.conv) ? 1 : 2);
}

Value EpilogueShaper::repeat(Value value, OpBuilder &builder) {
  if (Value known = repeats.lookupOrNull(value))
    return known;
  Operation *op = value.getDefiningOp();
  auto conv = dyn_cast<PackedConvOp>(op);
  IRMapping operands;
  for (Value operand : op->getOperands())
    if (!conv && held.lookup(operand).conv == held.lookup(value).conv)
      operands.map(operand, repeat(operand, builder));
  Operation *copy = builder.clone(*op, operands);
  if (conv) {
    auto earlier = conv->getAttrOfType<IntegerAttr>(kRepeatAttr);
    copy->setAttr(kRepeatAttr, builder.getI64IntegerAttr(
                                   earlier ? earlier.getInt() + 1 : 1));
  }
  (void)extents.update(copy);
  trace(copy);
  repeats.map(value, copy->getResult(0));
  return copy->getResult(0);
}

void EpilogueShaper::repeatFor(Operation *op) {
  for (OpOperand &use : op->getOpOperands()) {
    Images images = held.lookup(use.get());
    auto waits = [&](Value other) {
      return waitsFor.lookup(other) == images.conv;
    };
    if (images.conv && llvm::any_of(op->getOperands(), waits) &&
        gainsByRepeating(images)) {
      OpBuilder builder(op);
      use.set(repeat(use.get(), builder));
    }
  }
}

//===----------------------------------------------------------------------===//
// The walk
//===----------------------------------------------------------------------===//

void EpilogueShaper::trace(Operation *op) {
  Value result = op->getResult(0);
  if (auto conv = dyn_cast<PackedConvOp>(op)) {
    held[conv] = {conv, conv};
    return;
  }
  PackedConvOp awaited;
  Images latest;
  for (Value operand : op->getOperands()) {
    if (PackedConvOp conv = waitsFor.lookup(operand);
        conv && (!awaited || awaited->isBeforeInBlock(conv)))
      awaited = conv;
    if (Images images = held.lookup(operand);
        images.conv &&
        extents.getElementCount(operand) == extents.getElementCount(result) &&
        (!latest.conv || latest.conv->isBeforeInBlock(images.conv)))
      latest = images;
  }
  if (awaited)
    waitsFor[result] = awaited;
  if (!latest.conv || latest.conv == awaited || getComputeType(op).isF64())
    return;
  if (isa<SoftmaxOp, LogSoftmaxOp, NormalizeOp>(op)) {
    auto reduction = Reduction::over(extents.getShape(result),
                                     cast<ReductionOpInterface>(op).getDims());
    Extents shape = extents.getShape(latest.source);
    if (reduction == Reduction::over(shape, 1))
      latest.reduced = Reduced::Channels;
    else if (reduction == Reduction::over(shape, std::ssize(shape) - 1))
      latest.reduced = Reduced::Rows;
    else
      return;
    held[result] = latest;
  } else if (isa<ElementwiseOpInterface>(op) || isReshaping(op)) {
    held[result] = latest;
  }
}

void EpilogueShaper::visit(Operation *op) {
  if (op->getNumResults() != 1)
    return;
  if (isa<ElementwiseOpInterface>(op))
    repeatFor(op);
  Images images =
      op->getNumOperands() ? held.lookup(op->getOperand(0)) : Images();
  if (images.conv) {
    if (auto reduction = dyn_cast<ReductionOpInterface>(op);
        reduction && sumPixels(reduction, images))
      return op->erase();
    if (auto pool = dyn_cast<PoolOp>(op))
      splitPool(pool);
    else if (auto reduce = dyn_cast<ReduceOp>(op))
      splitReduction(reduce);
  }
  trace(op);
}

void fuser::shapeImageEpilogues(Block &block, ExtentAnalysis &extents,
                                const Target &target) {
  EpilogueShaper shaper(extents, target);
  for (Operation &op : llvm::make_early_inc_range(block))
    shaper.visit(&op);
}
