//===- Extents.cpp - Sizes as functions of the row count ------------------===//

#include "fuser/Dialect/Extents.h"
#include "fuser/Dialect/Ops.h"
#include "fuser/Dialect/Shapes.h"

#include <numeric>

using namespace mlir;
using namespace fuser;

Extent fuser::multiply(ArrayRef<Extent> sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), Extent(1),
                         std::multiplies());
}

static LogicalResult verifyOneDynamicSize(Value value) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  if (!type)
    return emitError(value.getLoc(), "a kernel needs ranked tensors, not ")
           << value.getType();
  if (type.getNumDynamicDims() > 1)
    return emitError(value.getLoc(), "only one size of a tensor can stay open "
                                     "until run time, but more do in ")
           << type;
  return success();
}

FailureOr<ExtentAnalysis> ExtentAnalysis::create(func::FuncOp function) {
  ExtentAnalysis analysis;
  if (auto hint = function->getAttrOfType<IntegerAttr>(
          FuserDialect::RowsHintAttrHelper::getNameStr()))
    analysis.rowsHint = std::max<int64_t>(hint.getInt(), 1);
  for (Value argument : function.getArguments())
    if (failed(verifyOneDynamicSize(argument)))
      return failure();
  if (function.getBody()
          .walk([&](Operation *op) { return WalkResult(analysis.update(op)); })
          .wasInterrupted())
    return failure();
  return analysis;
}

int64_t ExtentAnalysis::getMultiple(Value value) const {
  return multiples.lookup_or(value, 1);
}

Extents ExtentAnalysis::getShape(Value value) const {
  Extents shape;
  for (int64_t size : shapeOf(value))
    shape.push_back(ShapedType::isDynamic(size) ? Extent(0, getMultiple(value))
                                                : Extent(size));
  return shape;
}

Extent ExtentAnalysis::getElementCount(Value value) const {
  return multiply(getShape(value));
}

LogicalResult ExtentAnalysis::update(Operation *op) {
  for (Value result : op->getResults()) {
    if (failed(verifyOneDynamicSize(result)))
      return failure();
    multiples.erase(result);
  }
  if (op->getNumResults() == 0)
    return success();

  if (auto group = dyn_cast<GroupOp>(op)) {
    for (auto [result, value] : llvm::zip(
             op->getResults(), group.getBody()->getTerminator()->getOperands()))
      multiples.insert({result, getMultiple(value)});
    return success();
  }

  std::optional<int64_t> multiple;
  for (Value operand : op->getOperands()) {
    if (typeOf(operand).hasStaticShape())
      continue;
    if (multiple && multiple != getMultiple(operand))
      return emitError(op->getLoc(), "these open sizes are not always equal");
    multiple = getMultiple(operand);
  }
  if (auto reshape = dyn_cast<ReshapeOp>(op); reshape && multiple) {
    int64_t from = getElementCount(reshape.getInput()).perRow;
    int64_t to = getElementCount(reshape).perRow;
    if (to != 0 && from % to != 0)
      return emitError(op->getLoc(), "this reshape needs a row count that is a "
                                     "multiple of ")
             << to / std::gcd(from, to) << ", so that size cannot stay open";
    multiple = to == 0 ? *multiple : from / to;
  }
  if (multiple.value_or(1) != 1)
    for (Value result : op->getResults())
      multiples[result] = *multiple;
  return success();
}
