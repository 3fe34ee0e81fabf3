//===- WindowOps.cpp - Convolutions and pools -----------------------------===//

#include "fuser/Dialect/WindowOps.h"
#include "fuser/Dialect/Shapes.h"
#include "fuser/Dialect/SizeInference.h"
#include "fuser/Dialect/Views.h"
#include "llvm/ADT/SetVector.h"

#include <cmath>

using namespace mlir;
using namespace fuser;

int64_t WindowAxis::countOutputs(int64_t inputs) const {
  if (ShapedType::isDynamic(inputs))
    return inputs;
  if (isTransposed)
    return (inputs - 1) * stride + getSpan() - before - after;
  int64_t room = inputs + before + after - getSpan();
  return room < 0 ? -1 : room / stride + 1;
}

std::optional<int64_t> WindowAxis::findInput(int64_t output,
                                             int64_t tap) const {
  if (!isTransposed)
    return output * stride + tap * dilation - before;
  int64_t place = output + before - tap * dilation;
  if (place % stride != 0)
    return std::nullopt;
  return place / stride;
}

template <typename Op>
static WindowAxes readAxes(Op op, ArrayRef<int64_t> taps, bool isTransposed) {
  WindowAxes axes;
  for (auto [count, stride, dilation, before, after] :
       llvm::zip(taps, op.getStrides(), op.getDilations(), op.getBefore(),
                 op.getAfter()))
    axes.push_back({count, stride, dilation, before, after, isTransposed});
  return axes;
}

static Shape collect(ArrayRef<WindowAxis> axes, int64_t WindowAxis::*number) {
  return llvm::map_to_vector<4>(
      axes, [&](const WindowAxis &axis) { return axis.*number; });
}

static Shape slideOver(ArrayRef<int64_t> input, ArrayRef<WindowAxis> axes) {
  Shape shape(input);
  for (auto [size, axis] : llvm::zip(llvm::reverse(shape), llvm::reverse(axes)))
    size = axis.countOutputs(size);
  return shape;
}

static Shape inferConvShape(Value input, Value weight,
                            ArrayRef<WindowAxis> axes) {
  Shape shape = slideOver(shapeOf(input), axes);
  shape[1] = shapeOf(weight).front();
  return shape;
}

template <typename Op>
static LogicalResult verifyAxes(Op op, size_t count) {
  if (count == 0 || count > kMaxWindowAxes ||
      !llvm::all_equal({count, op.getStrides().size(), op.getDilations().size(),
                        op.getBefore().size(), op.getAfter().size()}))
    return op.emitOpError("needs one to three axes, with an entry for each in "
                          "every list");
  for (auto [axis, size] :
       llvm::zip_equal(op.getAxes(), shapeOf(op.getInput()).take_back(count))) {
    if (std::min({axis.taps, axis.stride, axis.dilation}) < 1)
      return op.emitOpError("needs positive windows, strides and dilations");
    if (std::max({axis.stride, axis.dilation, axis.before, axis.after}) >
            kMaxAxisNumber ||
        std::min(axis.before, axis.after) < -kMaxAxisNumber)
      return op.emitOpError("takes strides, dilations and padding up to ")
             << kMaxAxisNumber;
    if (ShapedType::isStatic(size) && axis.countOutputs(size) < 0)
      return op.emitOpError("has a window that does not fit a size of ")
             << size;
  }
  return success();
}

bool fuser::followsWindow(Value value) {
  // It keeps the import of a long model linear.
  constexpr size_t kMaxSearched = 256;
  llvm::SetVector<Value> sources;
  sources.insert(value);
  for (size_t next = 0; next < std::min(sources.size(), kMaxSearched); ++next) {
    Operation *op = sources[next].getDefiningOp();
    if (isa_and_present<WindowOpInterface>(op))
      return true;
    if (op && !isa<ContractionOpInterface>(op))
      sources.insert_range(op->getOperands());
  }
  return false;
}

void fuser::inferWindowSizes(WindowOpInterface op, SizeInference &sizes) {
  WindowAxes axes = op.getAxes();
  inferWindowSizes(axes, sizes.getOperand(0).size() - axes.size(),
                   op->getResult(0), sizes);
}

void fuser::inferWindowSizes(ArrayRef<WindowAxis> axes, size_t leading,
                             Value result, SizeInference &sizes) {
  ArrayRef<Size> input = sizes.getOperand(0);
  for (size_t dim : llvm::seq(leading))
    sizes.set(dim, input[dim]);
  for (auto [index, axis] : llvm::enumerate(axes)) {
    size_t dim = leading + index;
    if (!typeOf(result).isDynamicDim(dim))
      continue;
    int64_t spare = axis.before + axis.after - axis.getSpan() + axis.stride;
    if (axis.isTransposed)
      sizes.setQuotient(dim, input[dim] * axis.stride - spare, 1);
    else
      sizes.setQuotient(dim, input[dim] + spare, axis.stride);
  }
}

/// What a window without a tap gives. `kind` is no mean.
static double getNeutral(ReductionKind kind) {
  return kind == ReductionKind::Sum   ? 0
         : kind == ReductionKind::Max ? -HUGE_VAL
                                      : HUGE_VAL;
}

/// Lets `op` do the padding of a `concat` ahead of it, if that adds `neutral`
/// at the ends of an axis.
template <typename Op>
static bool absorbConcat(Op op, double neutral) {
  auto concat = op.getInput().template getDefiningOp<ConcatOp>();
  if (!concat)
    return false;
  Shape before(op.getBefore()), after(op.getAfter());
  auto dim = static_cast<int64_t>(concat.getDim());
  int64_t axis = dim + std::ssize(before) - typeOf(concat).getRank();
  if (axis < 0)
    return false;
  Value inner;
  for (Value part : concat.getInputs()) {
    if (getNumber(skipViews(part)) == neutral)
      (inner ? after : before)[axis] += shapeOf(part)[dim];
    else if (std::exchange(inner, part))
      return false;
  }
  if (!inner || std::max(before[axis], after[axis]) > kMaxAxisNumber)
    return false;
  Shape unpadded(shapeOf(concat));
  unpadded[dim] = shapeOf(inner)[dim];
  if (inner.getType() != typeOf(concat).clone(unpadded))
    return false;
  op.getInputMutable().assign(inner);
  op.setBefore(before);
  op.setAfter(after);
  return true;
}

/// The same for a pool of one tap, which is how an open axis is padded.
template <typename Op>
static bool absorbPool(Op op, ReductionKind kind) {
  auto pool = op.getInput().template getDefiningOp<PoolOp>();
  if (!pool || pool.getKind() != kind ||
      pool.getWindow().size() > op.getBefore().size() ||
      elementTypeOf(pool) != elementTypeOf(pool.getInput()))
    return false;
  // Padding after a crop must not bring back what that took away.
  auto add = [](int64_t &own, int64_t margin) {
    bool uncovers = margin < 0 && own > 0;
    own += margin;
    return !uncovers && std::abs(own) <= kMaxAxisNumber;
  };
  Shape before(op.getBefore()), after(op.getAfter());
  WindowAxes axes = pool.getAxes();
  for (auto [axis, first, last] : llvm::zip(
           llvm::reverse(axes), llvm::reverse(before), llvm::reverse(after)))
    if (axis.taps != 1 || axis.stride != 1 || !add(first, axis.before) ||
        !add(last, axis.after))
      return false;
  op.getInputMutable().assign(pool.getInput());
  op.setBefore(before);
  op.setAfter(after);
  return true;
}

/// `kind` is how `op` combines its taps.
template <typename Op>
static OpFoldResult foldPadding(Op op, ReductionKind kind) {
  bool hasChanged = false;
  while (absorbConcat(op, getNeutral(kind)) || absorbPool(op, kind))
    hasChanged = true;
  return hasChanged ? op.getResult() : OpFoldResult();
}

//===----------------------------------------------------------------------===//
// ConvOp
//===----------------------------------------------------------------------===//

void ConvOp::build(OpBuilder &builder, OperationState &state, Type elementType,
                   Value input, Value weight, Value scale, Value bias,
                   ArrayRef<WindowAxis> axes, int64_t groups) {
  build(builder, state,
        RankedTensorType::get(inferConvShape(input, weight, axes), elementType),
        input, weight, scale, bias, groups, axes.front().isTransposed,
        collect(axes, &WindowAxis::stride),
        collect(axes, &WindowAxis::dilation),
        collect(axes, &WindowAxis::before), collect(axes, &WindowAxis::after));
}

WindowAxes ConvOp::getAxes() {
  return readAxes(*this, shapeOf(getWeight()).drop_front(2), getTransposed());
}

LogicalResult ConvOp::verify() {
  ArrayRef<int64_t> input = shapeOf(getInput()), weight = shapeOf(getWeight());
  if (weight.size() < 3 || input.size() != weight.size() ||
      !typeOf(getWeight()).hasStaticShape())
    return emitOpError("needs a static weight of the input's rank, 3 to 5");
  int64_t groups = getGroupsAttr() ? getGroupsAttr().getInt() : 1;
  if (groups < 1 || weight[0] % groups != 0 || input[1] % groups != 0 ||
      input[1] / groups != weight[1])
    return emitOpError("needs groups that divide both channel counts, and a "
                       "weight with the input channels of one group");
  for (Value vector : {getScale(), getBias()})
    if (vector && shapeOf(vector) != weight.take_front())
      return emitOpError("needs a scale and a bias of the shape [")
             << weight[0] << "]";
  if (failed(verifyAxes(*this, weight.size() - 2)))
    return failure();
  return verifyResultShape(*this,
                           inferConvShape(getInput(), getWeight(), getAxes()));
}

OpFoldResult ConvOp::fold(FoldAdaptor) {
  return getTransposed() ? OpFoldResult()
                         : foldPadding(*this, ReductionKind::Sum);
}

void ConvOp::inferSizes(SizeInference &sizes) {
  inferWindowSizes(*this, sizes);
}

//===----------------------------------------------------------------------===//
// PoolOp
//===----------------------------------------------------------------------===//

void PoolOp::build(OpBuilder &builder, OperationState &state, Type elementType,
                   ReductionKind kind, Value input, ArrayRef<WindowAxis> axes) {
  build(builder, state,
        RankedTensorType::get(slideOver(shapeOf(input), axes), elementType),
        kind, input, collect(axes, &WindowAxis::taps),
        collect(axes, &WindowAxis::stride),
        collect(axes, &WindowAxis::dilation),
        collect(axes, &WindowAxis::before), collect(axes, &WindowAxis::after));
}

WindowAxes PoolOp::getAxes() { return readAxes(*this, getWindow(), false); }

LogicalResult PoolOp::verify() {
  if (getKind() == ReductionKind::LogSumExp)
    return emitOpError("cannot be a logsumexp");
  if (getWindow().size() > shapeOf(getInput()).size())
    return emitOpError("has more axes than its input has dimensions");
  if (failed(verifyAxes(*this, getWindow().size())))
    return failure();
  return verifyResultShape(*this, slideOver(shapeOf(getInput()), getAxes()));
}

OpFoldResult PoolOp::fold(FoldAdaptor) {
  // A mean would no longer count the padding.
  if (getKind() == ReductionKind::Mean)
    return {};
  return foldPadding(*this, getKind());
}

void PoolOp::inferSizes(SizeInference &sizes) {
  inferWindowSizes(*this, sizes);
}
