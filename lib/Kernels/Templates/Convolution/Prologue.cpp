//===- Prologue.cpp - What a convolution's loader computes ----------------===//

#include "Prologue.h"
#include "ConvolutionTemplate.h"
#include "fuser/Dialect/Shapes.h"
#include "fuser/Kernels/Strides.h"

using namespace mlir;
using namespace fuser;

/// A longer formula may call subroutines.
constexpr int kMaxInstructions = 20;

Index Prologue::locate(Value input, const ExtentAnalysis &extents) {
  Extents shape = extents.getShape(input);
  return Index::inMatrix(shape[0] * shape[1],
                         multiply(ArrayRef(shape).drop_front(2)), 1);
}

Refusal Prologue::trace(Value input, ArrayRef<Operation *> ops,
                        const ExtentAnalysis &extents) {
  constexpr Refusal kFromMemory{"a convolution reads its operands from memory"};
  int64_t channels = shapeOf(input)[1];
  Size count = extents.getElementCount(input);
  // All that has the size of the input must lie as that does.
  Value last = input;
  Index place = lookThroughViews(last, locate(input, extents), extents);
  bool isChannelsLast = isChannelsLastInMemory(input);

  llvm::SetVector<Value> reached(llvm::from_range, ValueRange(last));
  size_t traced = 0;
  for (size_t next = 0; next < reached.size(); ++next) {
    Value value = reached[next];
    Operation *op = value.getDefiningOp();
    if (!llvm::is_contained(ops, op) || isa<ConcatOp>(op)) {
      if (std::exchange(images, value))
        return {"a convolution's loader reads one tensor of images"};
      continue;
    }
    if (!isa<ElementwiseOpInterface>(op) || getComputeType(op).isF64() ||
        estimateInstructions(op) > kMaxInstructions || !holdsFloats(value))
      return kFromMemory;
    ++traced;
    Extents shape = extents.getShape(value);
    for (Value operand : op->getOperands()) {
      Index offset = place.restride(
          shape, getBroadcastStrides(extents.getShape(operand), shape.size()));
      Value made = operand;
      offset = lookThroughViews(made, offset, extents);
      if (getNumber(made))
        continue;
      if (made.getDefiningOp<ArangeOp>() || elementTypeOf(made).isF64())
        return kFromMemory;
      if (extents.getElementCount(operand) == count &&
          made == skipReshapes(operand)) {
        reached.insert(made);
        continue;
      }
      if (offset.dependsOnColumn() || !holdsFloats(made) ||
          llvm::is_contained(ops, made.getDefiningOp()) ||
          llvm::any_of(coefficients, [&](const auto &known) {
            return known.first == made && known.second != offset;
          }))
        return {"a convolution's loader reads one tensor of images"};
      if (!llvm::is_contained(coefficients, std::pair(made, offset)))
        coefficients.emplace_back(made, offset);
    }
  }
  if (!images || elementTypeOf(images) != elementTypeOf(input) ||
      llvm::is_contained(llvm::make_first_range(coefficients), images))
    return kFromMemory;
  if (coefficients.size() > kMaxCoefficients)
    return {"a convolution's loader has no room for it"};

  auto join = images.getDefiningOp<ConcatOp>();
  if (!join || !llvm::is_contained(ops, join)) {
    sources = {{images, channels}};
    return traced == ops.size() ? Refusal() : kFromMemory;
  }
  Extents shape = extents.getShape(input);
  if (isChannelsLast)
    std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
  size_t dim = isChannelsLast ? shape.size() - 1 : 1;
  if (traced + 1 != ops.size() || extents.getShape(join) != shape ||
      join.getDim() != dim || join.getInputs().size() > kMaxSources)
    return kFromMemory;
  for (Value part : join.getInputs()) {
    Value tensor = skipReshapes(part);
    Operation *maker = tensor.getDefiningOp();
    if ((maker && (isFree(maker) || llvm::is_contained(ops, maker))) ||
        elementTypeOf(part) != elementTypeOf(join) || shapeOf(part)[dim] == 0)
      return kFromMemory;
    sources.push_back({tensor, shapeOf(part)[dim]});
  }
  return {};
}
