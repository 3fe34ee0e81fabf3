//===- Views.cpp - Where a view's elements come from ----------------------===//

#include "Views.h"
#include "fuser/Dialect/Ops.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace fuser;

Extents fuser::getBroadcastStrides(ArrayRef<Size> from, size_t rank) {
  Extents strides(rank - from.size(), 0);
  for (auto [size, stride] : llvm::zip(from, getStrides(from)))
    strides.push_back(size == 1 ? 0 : stride);
  return strides;
}

Index fuser::lookThrough(Operation *view, const Index &offset,
                         const ExtentAnalysis &extents) {
  Extents from = extents.getShape(view->getOperand(0));
  Extents shape = extents.getShape(view->getResult(0));
  Extents strides = getStrides(from);
  return TypeSwitch<Operation *, Index>(view)
      .Case<ReshapeOp, RegroupOp>([&](auto) { return offset; })
      .Case([&](BroadcastOp) {
        return offset.restride(shape, getBroadcastStrides(from, shape.size()));
      })
      .Case([&](PermuteOp op) {
        return offset.restride(
            shape, llvm::map_to_vector(op.getDims(), [&](int64_t dim) {
              return strides[dim];
            }));
      })
      .Case([&](NarrowOp op) {
        return offset.restride(shape, strides) +
               strides[op.getDim()] * op.getStartAttr().getInt();
      })
      .Case([&](UnfoldOp op) {
        strides.insert(strides.end() - 1, op.getStepAttr().getInt());
        return offset.restride(shape, strides);
      });
}
