//===- Dims.cpp - Following dims through views ----------------------------===//

#include "Dims.h"

using namespace mlir;
using namespace fuser;
using namespace fuser::rules;

Dims rules::filterVarying(Value value, ArrayRef<int64_t> dims) {
  return llvm::filter_to_vector<4>(
      dims, [&](int64_t dim) { return variesAlong(value, dim); });
}

bool rules::fitsWithin(Value value, Value frame) {
  return llvm::all_of(getVaryingDims(shapeOf(value)),
                      [&](int64_t dim) { return variesAlong(frame, dim); });
}

Dims rules::getVaryingDims(ArrayRef<int64_t> shape) {
  return llvm::filter_to_vector<4>(
      llvm::seq<int64_t>(0, std::ssize(shape)),
      [&](int64_t dim) { return shape[dim] != 1; });
}

Value rules::stripPadding(Value value) {
  auto reshape = value.getDefiningOp<ReshapeOp>();
  return reshape &&
                 isSameButForOnes(shapeOf(reshape.getInput()), shapeOf(value))
             ? stripPadding(reshape.getInput())
             : value;
}

Dims rules::translate(ArrayRef<int64_t> dims, Value from, Value to) {
  Dims source = getVaryingDims(shapeOf(from));
  Dims target = getVaryingDims(shapeOf(to));
  return llvm::map_to_vector<4>(dims, [&](int64_t dim) {
    return target[llvm::find(source, dim) - source.begin()];
  });
}

SmallVector<DimGroup> rules::groupDims(ArrayRef<int64_t> from,
                                       ArrayRef<int64_t> to) {
  Dims fromDims = getVaryingDims(from), toDims = getVaryingDims(to);
  SmallVector<DimGroup> groups;
  if (isSameButForOnes(from, to)) {
    for (auto [source, target] : llvm::zip(fromDims, toDims))
      groups.push_back({{source}, {target}});
    return groups;
  }

  // Static groups come off either end. The rest holds the dynamic size.
  auto takeGroup = [&](bool atFront) {
    auto take = [&](ArrayRef<int64_t> dims, size_t count) {
      return Dims(atFront ? dims.take_front(count) : dims.take_back(count));
    };
    for (size_t i = 1, j = 1; i <= fromDims.size() && j <= toDims.size();) {
      DimGroup group{take(fromDims, i), take(toDims, j)};
      int64_t fromSize = multiplySizes(select(from, group.from));
      int64_t toSize = multiplySizes(select(to, group.to));
      if (ShapedType::isDynamic(fromSize) || ShapedType::isDynamic(toSize))
        return false;
      if (fromSize != toSize) {
        ++(fromSize < toSize ? i : j);
        continue;
      }
      llvm::erase_if(fromDims, [&](int64_t dim) {
        return llvm::is_contained(group.from, dim);
      });
      llvm::erase_if(toDims, [&](int64_t dim) {
        return llvm::is_contained(group.to, dim);
      });
      groups.push_back(group);
      return true;
    }
    return false;
  };
  while (takeGroup(true) || takeGroup(false)) {
  }
  if (!fromDims.empty() || !toDims.empty())
    groups.push_back({fromDims, toDims});
  return groups;
}

std::optional<Dims> rules::findPermutation(Value value) {
  auto permute = stripPadding(value).getDefiningOp<PermuteOp>();
  if (!permute)
    return std::nullopt;
  Dims sources = translate(filterVarying(permute.getInput(), permute.getDims()),
                           permute.getInput(), value);
  if (llvm::is_sorted(sources))
    return std::nullopt;
  return placeDims(shapeOf(value), sources);
}

Dims rules::placeDims(ArrayRef<int64_t> shape, ArrayRef<int64_t> order) {
  auto dims = llvm::to_vector<4>(llvm::seq<int64_t>(0, std::ssize(shape)));
  for (auto [dim, source] : llvm::zip(getVaryingDims(shape), order))
    dims[dim] = source;
  return dims;
}
