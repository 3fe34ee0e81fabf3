//===- ImageLayouts.cpp - Which images are channels-last ------------------===//

#include "ImageLayouts.h"
#include "ConvolutionChoice.h"
#include "Templates/Shared/Hopper.h"
#include "Templates/Shared/Images.h"
#include "WindowProduct.h"
#include "fuser/Dialect/Parameters.h"

using namespace mlir;
using namespace fuser;

/// A kernel that transposes reads and writes each element once more.
constexpr double kTransposing = 2;
/// What the product's kernel saves of the convolution's time.
constexpr double kAsProduct = 1;
/// What TMA saves where a patch would else be gathered.
constexpr double kWithTma = 0.5;

bool fuser::hasLayouts(Value value) {
  ArrayRef<int64_t> shape = shapeOf(value);
  return shape.size() > 2 && shape[1] > 1 && !getNumber(value) &&
         multiplySizes(shape.drop_front(2)) != 1;
}

static bool fillsChunks(Value images, int64_t size) {
  return ShapedType::isStatic(size) &&
         size * getElementBytes(images) % kTmaBytes == 0;
}

/// Only the convolution's kernel takes the statistics of such a norm.
static bool isNormedOverPixels(Value images) {
  return llvm::any_of(images.getUsers(), [](Operation *user) {
    if (isReshaping(user))
      return isNormedOverPixels(user->getResult(0));
    return isa<NormalizeOp, VarOp>(user) &&
           cast<ReductionOpInterface>(user).getDims() != ArrayRef<int64_t>(1);
  });
}

ImageLayouts::ImageLayouts(func::FuncOp function, const ExtentAnalysis &extents,
                           const Target &target)
    : extents(extents), target(target), makeup(function) {
  ParameterAnalysis parameters(function);
  for (Value argument : function.getArguments())
    if (!parameters.isParameter(argument))
      vote(argument, -kTransposing);
  for (Operation &op : function.getOps())
    if (op.getNumResults() == 0 || !parameters.isParameter(op.getResult(0)))
      visit(&op);

  for (const auto *region : regions) {
    if (!region->isLeader())
      continue;
    auto members = regions.members(*region);
    double total = 0;
    for (Value images : members)
      total += votes.lookup(images);
    if (total > 0 && llvm::any_of(members, [&](Value images) {
          return convolved.contains(images);
        }))
      channelsLast.insert_range(members);
  }
}

bool ImageLayouts::isOnTensorCores(Operation *op) const {
  auto conv = dyn_cast<ConvOp>(op);
  return conv && suitsTensorCores(conv, extents, target);
}

bool ImageLayouts::keepsLayout(Operation *op) const {
  if (auto conv = dyn_cast<ConvOp>(op))
    return !isOnTensorCores(op) && shapeOf(conv.getWeight())[1] == 1;
  if (auto pool = dyn_cast<PoolOp>(op))
    return pool.getWindow().size() + 2 == shapeOf(pool).size();
  if (auto resample = dyn_cast<ResampleOp>(op))
    return resample.getSteps().size() + 2 == shapeOf(resample).size();
  // Pixels become tokens so, or tokens pixels.
  if (isReshaping(op)) {
    Value input = op->getOperand(0), result = op->getResult(0);
    return hasLayouts(input) && hasLayouts(result) &&
           ArrayRef(extents.getShape(input)).take_front(2) ==
               ArrayRef(extents.getShape(result)).take_front(2);
  }
  // A norm over pixels takes its statistics from channels-first sums.
  if (auto reduction = dyn_cast<ReductionOpInterface>(op))
    return isa<ReduceOp>(op) || reduction.getDims() == ArrayRef<int64_t>(1);
  return isa<ElementwiseOpInterface, ConcatOp, NarrowOp>(op);
}

void ImageLayouts::vote(Value images, double share) {
  if (!hasLayouts(images))
    return;
  regions.insert(images);
  votes[images] += share * count(images);
}

double ImageLayouts::count(Value images) const {
  return static_cast<double>(extents.estimate(extents.getElementCount(images)));
}

void ImageLayouts::visitConvolution(ConvOp conv) {
  Value input = conv.getInput();
  if (!fillsChunks(input, shapeOf(input)[1]))
    return;
  bool writesChunks = fillsChunks(conv, shapeOf(conv)[1]);
  bool mayHaveWindows =
      writesChunks && mayBeWindowProduct(conv, extents, makeup, target);
  if (writesChunks && mayBeProduct(conv, target) &&
      llvm::all_of(conv.getAxes(), [](const WindowAxis &axis) {
        return axis.taps == 1 && axis.before == 0 && axis.after == 0;
      })) {
    products[conv] = mayHaveWindows && llvm::product_of(conv.getStrides()) > 1;
    vote(input, kAsProduct);
    vote(conv, kAsProduct);
    return;
  }
  if (!fillsChunks(input, shapeOf(input).back()))
    vote(input, kWithTma);
  double gain = mayHaveWindows && !isNormedOverPixels(conv)
                    ? estimateWindowProductGain(conv, extents, target)
                    : 0;
  if (gain <= 0)
    return;
  products[conv] = true;
  // A kernel that transposes has a launch too.
  double savedElements = std::max(gain - 2 * kLaunchCycles, 0.0) *
                         kMemoryBytesPerCycle * target.multiprocessors /
                         getElementBytes(input);
  for (Value images : {input, Value(conv)})
    vote(images, savedElements / 2 / count(images));
}

void ImageLayouts::visit(Operation *op) {
  if (auto conv = dyn_cast<ConvOp>(op)) {
    convolved.insert_range(ValueRange{conv.getInput(), conv});
    if (isOnTensorCores(op))
      return visitConvolution(conv);
  }
  if (auto permute = dyn_cast<PermuteOp>(op)) {
    int64_t rank = typeOf(permute).getRank();
    bool endsLast =
        rank > 2 && permute.getDims() == ArrayRef(moveDim(rank, 1, rank - 1));
    vote(permute.getInput(), endsLast ? kTransposing : -kTransposing);
    vote(permute,
         isChannelsLastInMemory(permute) ? kTransposing : -kTransposing);
    return;
  }
  if (!keepsLayout(op)) {
    for (Value value : llvm::concat<Value>(op->getOperands(), op->getResults()))
      vote(value, -kTransposing);
    return;
  }
  Value result = op->getResult(0);
  for (Value operand :
       op->getOperands().take_front(isa<ConvOp>(op) ? 1 : op->getNumOperands()))
    if (hasLayouts(result) && hasLayouts(operand) &&
        (isReshaping(op) || shapeOf(operand).size() == shapeOf(result).size()))
      regions.unionSets(result, operand);
}
