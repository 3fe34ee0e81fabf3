//===- Flops.cpp - The work that an op stands for -------------------------===//

#include "fuser/Schedule/Flops.h"
#include "fuser/Dialect/Ops.h"
#include "fuser/Dialect/Shapes.h"

#include <cmath>

using namespace mlir;
using namespace fuser;

static double multiplyStaticSizes(ArrayRef<int64_t> shape) {
  double product = 1;
  for (int64_t size : shape)
    if (ShapedType::isStatic(size))
      product *= static_cast<double>(size);
  return product;
}

static bool isFuserOp(Operation *op) {
  return isa_and_present<FuserDialect>(op->getDialect()) &&
         op->getNumResults() == 1;
}

WorkCounter::WorkCounter(func::FuncOp function) {
  if (auto hint = function->getAttrOfType<IntegerAttr>(
          FuserDialect::RowsHintAttrHelper::getNameStr()))
    rowsHint = std::max(static_cast<double>(hint.getInt()), 1.0);
  function.walk([&](Operation *op) { update(op); });
}

double WorkCounter::getOpenSize(Value value) const {
  return openSizes.lookup_or(
      value, std::pow(rowsHint, typeOf(value).getNumDynamicDims()));
}

void WorkCounter::update(Operation *op) {
  for (Value result : op->getResults())
    openSizes.erase(result);
  if (!isFuserOp(op) || typeOf(op->getResult(0)).hasStaticShape())
    return;
  Value result = op->getResult(0);
  if (auto reshape = dyn_cast<ReshapeOp>(op)) {
    double size = countElements(reshape.getInput()) /
                  std::max(multiplyStaticSizes(shapeOf(result)), 1.0);
    openSizes[result] = size;
    return;
  }
  for (Value operand : op->getOperands()) {
    if (typeOf(operand).getNumDynamicDims() ==
        typeOf(result).getNumDynamicDims()) {
      double size = getOpenSize(operand);
      openSizes[result] = size;
      return;
    }
  }
}

double WorkCounter::countElements(Value value) const {
  return getOpenSize(value) * multiplyStaticSizes(shapeOf(value));
}

double WorkCounter::countBytes(Value value) const {
  if (getNumber(value))
    return 0;
  return countElements(value) * typeOf(value).getElementTypeBitWidth() / 8;
}

double WorkCounter::countFlops(Operation *op) const {
  if (!isFuserOp(op) || op->hasTrait<View>() || isa<ConstantOp, ConcatOp>(op))
    return 0;
  double written = countElements(op->getResult(0));
  if (isa<LinearOp, MatmulOp>(op)) {
    int64_t inner = shapeOf(op->getOperand(0)).back();
    double terms =
        ShapedType::isDynamic(inner) ? rowsHint : static_cast<double>(inner);
    return 2 * terms * written;
  }
  double flops = written;
  for (Value operand : op->getOperands())
    flops = std::max(flops, countElements(operand));
  return flops;
}

double WorkCounter::countMovedBytes(Operation *op) const {
  if (!isFuserOp(op) || op->hasTrait<View>())
    return 0;
  double bytes = countBytes(op->getResult(0));
  for (Value operand : op->getOperands())
    bytes += countBytes(operand);
  return bytes;
}

int64_t fuser::toInteger(double count) {
  constexpr double limit = 0x1p63 - 1024;
  return std::llround(std::clamp(count, -limit, limit));
}
