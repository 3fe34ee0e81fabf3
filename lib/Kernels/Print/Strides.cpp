//===- Strides.cpp - Where a view's elements come from --------------------===//

#include "fuser/Kernels/Strides.h"
#include "fuser/Dialect/Views.h"

using namespace mlir;
using namespace fuser;

Extents fuser::getBroadcastStrides(ArrayRef<Size> from, size_t rank) {
  Extents strides(rank - from.size(), 0);
  for (auto [size, stride] : llvm::zip(from, getStrides(from)))
    strides.push_back(size == 1 ? 0 : stride);
  return strides;
}

std::optional<SmallVector<CommonFactor>>
fuser::findCommonFactors(ArrayRef<Size> left, ArrayRef<Size> right) {
  if (llvm::is_contained(left, 0))
    return std::nullopt;
  Extents lhs(left), rhs(right);
  SmallVector<CommonFactor> factors;
  for (size_t i = 0, j = 0; i < lhs.size() && j < rhs.size();) {
    Size size = lhs[i].divideExactly(rhs[j]) ? rhs[j] : lhs[i];
    std::optional<Size> rest = rhs[j].divideExactly(size);
    if (!rest)
      return std::nullopt;
    if (size != 1)
      factors.push_back({size, i, j});
    lhs[i] = *lhs[i].divideExactly(size);
    rhs[j] = *rest;
    i += lhs[i] == 1;
    j += rhs[j] == 1;
  }
  return factors;
}

Index fuser::lookThrough(Operation *view, const Index &offset,
                         const ExtentAnalysis &extents) {
  std::optional<IndexMap> map = IndexMap::of(cast<ViewOpInterface>(view));
  if (!map)
    return offset;
  Extents inputStrides = getStrides(extents.getShape(view->getOperand(0)));
  auto [strides, start] = map->restride(ArrayRef(inputStrides));
  return offset.restride(extents.getShape(view->getResult(0)), strides) + start;
}

Index fuser::lookAhead(PermuteOp permute, const Index &offset,
                       const ExtentAnalysis &extents) {
  Extents strides(permute.getDims().size());
  for (auto [dim, stride] : llvm::zip_equal(
           permute.getDims(), getStrides(extents.getShape(permute))))
    strides[dim] = stride;
  return offset.restride(extents.getShape(permute.getInput()), strides);
}

Index fuser::lookThroughViews(Value &value, Index offset,
                              const ExtentAnalysis &extents) {
  for (; auto view = value.getDefiningOp<ViewOpInterface>();
       value = view.getInput())
    offset = lookThrough(view, offset, extents);
  return offset;
}
