//===- Facts.cpp - The cost model -----------------------------------------===//

#include "Facts.h"
#include "fuser/Dialect/Neighbours.h"
#include "fuser/Dialect/Ops.h"
#include "fuser/Dialect/PrecisionMarks.h"
#include "fuser/Dialect/Shapes.h"

using namespace mlir;
using namespace fuser;
using namespace fuser::rules;

double Facts::getRate(ContractionOpInterface product) const {
  RankedTensorType weight = typeOf(product.getRhs());
  if (!product.isBatched() && weight.hasStaticShape() &&
      areFewColumns(shapeOf(product->getResult(0)).back()))
    return rates.prepared;
  if (getComputeType(product).isF64())
    return rates.f64;
  if (weight.getElementTypeBitWidth() == 16)
    return rates.half;
  return !product.isBatched() && isParameter(product.getRhs())
             ? rates.prepared
             : rates.twoInputs;
}

double Facts::getRate(ConvOp conv) const {
  if (getComputeType(conv).isF64())
    return rates.f64;
  if (conv.getGroups() != 1)
    return rates.twoInputs;
  // The tensor cores take this many filters at once, however few there are.
  constexpr int64_t kTileFilters = 64;
  RankedTensorType weight = typeOf(conv.getWeight());
  int64_t filters = std::clamp<int64_t>(weight.getDimSize(0), 1, kTileFilters);
  bool isOneProduct = weight.getElementTypeBitWidth() == 16 ||
                      (allowsTf32InConvolutions && !needsFullPrecision(conv));
  return (isOneProduct ? rates.half : rates.prepared) *
         static_cast<double>(filters) / kTileFilters;
}

bool Facts::sharesRoundedWeight(ArrayRef<Operation *> layers) const {
  return llvm::any_of(layers, [&](Operation *op) {
    Value weight = op->getOperand(1);
    auto isTwin = [&](Operation *user) {
      return user->getName() == op->getName() &&
             user->getOperand(0) != op->getOperand(0);
    };
    return (isa<ConvOp>(op) ? allowsTf32InConvolutions : allowsTf32) &&
           elementTypeOf(weight).isF32() && isParameter(weight) &&
           llvm::any_of(weight.getUsers(), isTwin);
  });
}

Cost Facts::getCost(Operation *op) const {
  if (!isa_and_present<FuserDialect>(op->getDialect()) ||
      op->getNumResults() != 1 || isInPrepare(op))
    return {};
  double flops = work.countFlops(op);

  if (auto product = dyn_cast<ContractionOpInterface>(op)) {
    // A bias is free, and the result's type is no part of the algebra.
    double bytes = work.countBytes(product.getLhs()) +
                   work.countBytes(product.getRhs()) +
                   sizeof(float) * countElements(op->getResult(0));
    return {flops, flops / getRate(product) + bytes};
  }
  if (auto conv = dyn_cast<ConvOp>(op)) {
    double bytes = work.countBytes(conv.getInput()) +
                   work.countBytes(conv.getWeight()) +
                   sizeof(float) * countElements(conv);
    return {flops, flops / getRate(conv) + bytes};
  }
  // These mostly join another op's kernel.
  if (isa<ElementwiseOpInterface, PermuteOp>(op))
    return {flops, countElements(op->getResult(0))};
  return {flops, work.countMovedBytes(op)};
}

bool Facts::isInAttention(SoftmaxOp softmax) const {
  return findProductBeside(softmax, Side::Earlier, parameters) &&
         findProductBeside(softmax, Side::Later, parameters);
}

double Facts::getAttentionGain(ContractionOpInterface product) const {
  for (Side side : {Side::Earlier, Side::Later}) {
    SoftmaxOp softmax = findSoftmaxBeside(product, side);
    if (!softmax || !softmax->hasOneUse())
      continue;
    auto first = findProductBeside(softmax, Side::Earlier, parameters),
         second = findProductBeside(softmax, Side::Later, parameters);
    if (!first || !second || (product != first && product != second))
      continue;
    int64_t depth = shapeOf(first.getLhs()).back();
    if (ShapedType::isDynamic(depth) || depth > rates.fusedHeadSize)
      continue;
    // The scores and the weights would each be written and read.
    double gain = 2 * work.countMovedBytes(softmax);
    for (ContractionOpInterface each : {first, second})
      if (getRate(each) == rates.twoInputs)
        gain +=
            work.countFlops(each) * (1 / rates.twoInputs - 1 / rates.prepared);
    return gain;
  }
  return 0;
}
