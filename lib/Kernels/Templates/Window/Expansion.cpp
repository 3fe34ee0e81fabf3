//===- Expansion.cpp - A product ahead of a depthwise layer ---------------===//

#include "Expansion.h"
#include "fuser/Dialect/Shapes.h"

using namespace mlir;
using namespace fuser;

/// The epilogue is printed once for each of a thread's sums.
constexpr int kMaxInstructions = 48;

Refusal Expansion::trace(ConvOp conv, ArrayRef<Operation *> members,
                         const ExtentAnalysis &extents) {
  constexpr Refusal kFromMemory{"a depthwise layer reads it from memory"};
  int64_t channels = shapeOf(conv)[1];
  auto reach = [&](Value value) {
    Operation *op = skipReshapes(value).getDefiningOp();
    if (!llvm::is_contained(members, op))
      return false;
    ops.insert(op);
    return true;
  };
  if (!reach(skipViews(conv.getInput())))
    return kFromMemory;

  int instructions = 0;
  for (size_t next = 0; next < ops.size(); ++next) {
    Operation *op = ops[next];
    Value result = op->getResult(0);
    if (extents.getElementCount(result) !=
            extents.getElementCount(conv.getInput()) ||
        shapeOf(result).back() != channels || !holdsFloats(result))
      return kFromMemory;
    if (auto found = dyn_cast<PackedProductOp>(op)) {
      if (std::exchange(product, found) || !found.isPlain() ||
          found.getWindows())
        return kFromMemory;
      continue;
    }
    instructions += estimateInstructions(op);
    if (!isa<ElementwiseOpInterface>(op) || getComputeType(op).isF64() ||
        instructions > kMaxInstructions)
      return kFromMemory;
    for (Value operand : op->getOperands()) {
      Operation *maker = skipViews(operand).getDefiningOp();
      bool isOfChannel = shapeOf(operand).empty() ||
                         dropOnes(shapeOf(operand).drop_back()).empty();
      if (!reach(operand) && (!isOfChannel || !holdsFloats(operand) ||
                              llvm::is_contained(members, maker)))
        return kFromMemory;
    }
  }
  if (!product || ops.contains(skipViews(conv.getWeight()).getDefiningOp()))
    return kFromMemory;
  for (Operation *op : ops)
    if (!visitUsers(op->getResult(0), [&](Operation *user) {
          return user == conv || ops.contains(user);
        }))
      return {"the depthwise layer's input is needed in memory too"};
  return {};
}

int64_t Expansion::countInnerBytes() const {
  PackedProductOp op = product;
  return std::min(shapeOf(op.getInput()).back(),
                  shapeOf(op.getWeight()).back()) *
         getElementBytes(op.getWeight());
}
