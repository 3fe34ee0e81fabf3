//===- ImageLayouts.cpp - Which images are channels-last ------------------===//

#include "ImageLayouts.h"
#include "ConvolutionChoice.h"
#include "Templates/Convolution/ConvolutionTemplate.h"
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

ImageLayouts::ImageLayouts(func::FuncOp function, const ExtentAnalysis &extents,
                           const Target &target)
    : extents(extents), target(target) {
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

bool ImageLayouts::isPointwise(Operation *op) const {
  auto conv = dyn_cast<ConvOp>(op);
  return isOnTensorCores(op) && mayBeProduct(conv, target) &&
         fillsChunks(conv.getInput(), shapeOf(conv.getInput())[1]) &&
         fillsChunks(conv, shapeOf(conv)[1]) &&
         llvm::all_of(conv.getAxes(), [](const WindowAxis &axis) {
           return axis.taps == 1 && axis.before == 0 && axis.after == 0;
         });
}

bool ImageLayouts::keepsLayout(Operation *op) const {
  if (auto conv = dyn_cast<ConvOp>(op))
    return !isOnTensorCores(op) && shapeOf(conv.getWeight())[1] == 1;
  if (auto pool = dyn_cast<PoolOp>(op))
    return pool.getWindow().size() + 2 == shapeOf(pool).size();
  if (auto resample = dyn_cast<ResampleOp>(op))
    return resample.getSteps().size() + 2 == shapeOf(resample).size();
  // A norm over pixels takes its statistics from channels-first sums.
  if (auto reduction = dyn_cast<ReductionOpInterface>(op))
    return isa<ReduceOp>(op) || reduction.getDims() == ArrayRef<int64_t>(1);
  return isa<ElementwiseOpInterface, ConcatOp, NarrowOp>(op);
}

void ImageLayouts::vote(Value images, double share) {
  if (!hasLayouts(images))
    return;
  regions.insert(images);
  votes[images] +=
      share *
      static_cast<double>(extents.estimate(extents.getElementCount(images)));
}

void ImageLayouts::visitConvolution(ConvOp conv) {
  Value input = conv.getInput();
  if (isPointwise(conv)) {
    vote(input, kAsProduct);
    vote(conv, kAsProduct);
  } else if (fillsChunks(input, shapeOf(input)[1]) &&
             !fillsChunks(input, shapeOf(input).back())) {
    vote(input, kWithTma);
  }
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
        shapeOf(operand).size() == shapeOf(result).size())
      regions.unionSets(result, operand);
}
