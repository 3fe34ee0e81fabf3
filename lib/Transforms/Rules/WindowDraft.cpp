//===- WindowDraft.cpp - A draft with convolutions and pools --------------===//

#include "WindowDraft.h"
#include "fuser/Dialect/PrecisionMarks.h"

using namespace mlir;
using namespace fuser;
using namespace fuser::rules;

Convolution::Convolution(ConvOp op)
    : input(op.getInput()), weight(op.getWeight()), scale(op.getScale()),
      bias(op.getBias()), axes(op.getAxes()),
      groups(static_cast<int64_t>(op.getGroups())),
      needsFullPrecision(fuser::needsFullPrecision(op)) {}

void WindowDraft::checkLimits(ArrayRef<WindowAxis> axes) {
  for (const WindowAxis &axis : axes)
    if (std::max({axis.stride, axis.dilation, std::abs(axis.before),
                  std::abs(axis.after)}) > kMaxAxisNumber)
      tolerate("its stride or its padding would be too large");
}

Value WindowDraft::convolve(const Convolution &conv, Type type) {
  checkLimits(conv.axes);
  Value result =
      build<ConvOp>(type ? type : computeType, conv.input, conv.weight,
                    conv.scale, conv.bias, conv.axes, conv.groups);
  if (conv.needsFullPrecision)
    result.getDefiningOp()->setAttr(kFullPrecisionAttr, getUnitAttr());
  return result;
}

Value WindowDraft::poolWindows(ReductionKind kind, Value input,
                               ArrayRef<WindowAxis> axes, Type type) {
  checkLimits(axes);
  return build<PoolOp>(type ? type : computeType, kind, input, axes);
}

Value WindowDraft::voidBias(Value bias) { return apply<SubOp>(bias, bias); }

bool rules::isVoidBias(Value bias) {
  auto sub = skipPlainReshapes(bias).getDefiningOp<SubOp>();
  return sub && sub.getInput() == sub.getOther();
}

Value WindowDraft::buildMasks(ArrayRef<llvm::BitVector> subsets,
                              int64_t padding) {
  SmallVector<std::pair<bool, int64_t>> runs;
  for (const llvm::BitVector &subset : subsets) {
    for (unsigned index : llvm::seq(subset.size())) {
      if (runs.empty() || runs.back().first != subset[index])
        runs.emplace_back(subset[index], 0);
      ++runs.back().second;
    }
  }
  SmallVector<Value> pieces = llvm::map_to_vector(
      runs, [&](auto run) { return broadcast(number(run.first), run.second); });
  Shape shape{std::ssize(subsets), subsets.front().size()};
  shape.append(padding, 1);
  return reshape(pieces.size() == 1 ? pieces.front() : concat(pieces, 0),
                 shape);
}

Value WindowDraft::keepWhere(Value mask, Value value) {
  return apply<IfEqualOp>(mask, number(1), value, number(0));
}

Value WindowDraft::sumSubsets(Value value, int64_t dim,
                              ArrayRef<llvm::BitVector> subsets) {
  if (subsets.size() == 1 && subsets.front().all())
    return markRegrouped(reduce(ReductionKind::Sum, value, dim));
  if (std::ssize(subsets) == shapeOf(value)[dim] &&
      llvm::all_of(llvm::enumerate(subsets), [](auto subset) {
        return subset.value().count() == 1 && subset.value()[subset.index()];
      }))
    return value;

  Value masks = buildMasks(subsets, typeOf(value).getRank() - dim - 1);
  Value terms = markRegrouped(keepWhere(masks, unsqueeze(value, dim)));
  Shape shape(shapeOf(value));
  shape[dim] = std::ssize(subsets);
  return reshape(markRegrouped(reduce(ReductionKind::Sum, terms, dim + 1)),
                 shape);
}
