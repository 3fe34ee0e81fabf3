//===- Rotation.cpp - Rotary embeddings -----------------------------------===//

#include "Rotation.h"
#include "fuser/Dialect/Views.h"

using namespace mlir;
using namespace fuser;

/// The tensor whose last dimension has these two halves, if there is one.
static Value findWhole(Value first, Value second) {
  auto lower = first.getDefiningOp<NarrowOp>(),
       upper = second.getDefiningOp<NarrowOp>();
  if (!lower || !upper || lower.getInput() != upper.getInput())
    return nullptr;
  ArrayRef<int64_t> whole = shapeOf(lower.getInput());
  auto isHalf = [&](NarrowOp half, int64_t index) {
    int64_t length = shapeOf(half).back();
    return half.getDim() + 1 == whole.size() && 2 * length == whole.back() &&
           std::cmp_equal(half.getStart(), index * length);
  };
  return isHalf(lower, 0) && isHalf(upper, 1) ? lower.getInput() : nullptr;
}

static ConcatOp findPair(Value value) {
  auto concat = value.getDefiningOp<ConcatOp>();
  return concat && concat.getInputs().size() == 2 &&
                 concat.getDim() + 1 == shapeOf(concat).size()
             ? concat
             : nullptr;
}

Value fuser::findUnswapped(Value swapped) {
  ConcatOp pair = findPair(swapped);
  return pair ? findWhole(pair.getInputs()[1], pair.getInputs()[0]) : nullptr;
}

Value fuser::swapHalves(TensorBuilder &builder, Value value) {
  int64_t last = typeOf(value).getRank() - 1, half = shapeOf(value).back() / 2;
  return builder.concat({builder.narrow(value, last, half, half),
                         builder.narrow(value, last, 0, half)},
                        last);
}

Value fuser::signSines(TensorBuilder &builder, Value sines, int64_t depth) {
  Type type = elementTypeOf(sines);
  Value signs =
      builder.concat({builder.broadcast(builder.number(-1, type), depth / 2),
                      builder.broadcast(builder.number(1, type), depth / 2)},
                     0);
  return builder.elementwise(MulOp::getOperationName(), {sines, signs}, type);
}

std::optional<Rotation> Rotation::of(Value value) {
  auto sum = value.getDefiningOp<AddOp>();
  if (!sum || getComputeType(sum).isF64())
    return std::nullopt;
  // Either operand of each op may come first.
  for (unsigned order : llvm::seq(8U)) {
    auto straight = sum->getOperand(order & 1).getDefiningOp<MulOp>(),
         crossed = sum->getOperand(~order & 1).getDefiningOp<MulOp>();
    if (!straight || !crossed || !straight->hasOneUse() ||
        !crossed->hasOneUse())
      return std::nullopt;
    unsigned left = order >> 1 & 1, right = order >> 2;
    Rotation found{straight->getOperand(left), straight->getOperand(1 - left),
                   crossed->getOperand(1 - right)};
    ConcatOp pair = findPair(crossed->getOperand(right));
    auto negated = pair ? pair.getInputs()[0].getDefiningOp<NegOp>() : nullptr;
    if (negated && pair->hasOneUse() &&
        found.heads.getType() == sum.getType() &&
        findWhole(pair.getInputs()[1], negated.getInput()) == found.heads)
      return found;
  }
  return std::nullopt;
}
