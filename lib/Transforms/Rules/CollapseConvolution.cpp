//===- CollapseConvolution.cpp - Linear maps move into a convolution ------===//
//
// They drive down the size of convolutions. A sum over an axis becomes sums of
// the input, and the axis becomes more channels. Pools and sums over channels
// go into the filter. Scales and shifts may lie between (MeanPath.h).
//
// Numerics: all but the slice reassociate, and no new operand is 16-bit.
//
//===----------------------------------------------------------------------===//

#include "MeanPath.h"
#include "TapSums.h"

using namespace mlir;
using namespace fuser;
using namespace fuser::rules;

/// Past this many results, the model's roundings average out too well for f32.
static constexpr int64_t kMaxAveragedInF32 = 64;
/// Along a longer axis, the borders are too small a part of the result.
static constexpr int64_t kMaxLengthWithBorders = 256;

/// Whether the ends of an axis have fewer terms than its middle, so that no
/// bias can cancel an offset of the input in both.
static bool hasBorders(const WindowAxis &axis, int64_t inputs) {
  if (ShapedType::isDynamic(inputs) ||
      axis.countOutputs(inputs) > kMaxLengthWithBorders)
    return false;
  return axis.isTransposed
             ? std::min(axis.before, axis.after) < axis.getSpan() - axis.stride
             : !staysInside(axis, inputs);
}

static bool liesSideBySide(const WindowAxis &axis) {
  return axis == WindowAxis{axis.taps, axis.taps};
}

static bool isConvolution(Value value) {
  return isa<ConvOp>(value.getDefiningOp());
}

namespace {

/// Builds a convolution whose each result is the mean of several of `op`'s.
class MeanConvolution {
public:
  MeanConvolution(WindowDraft &draft, ConvOp op, int64_t count)
      : draft(draft), op(op), conv(op), count(count) {}

  /// Sums over the axes at `dims`, and returns the result with them at size 1.
  Value collapseAxes(ArrayRef<int64_t> dims);
  Value collapseChannels();
  Value collapseWindows(ArrayRef<PooledAxis> axes);

private:
  void chooseDigits(ArrayRef<int64_t> droppedDims = {});
  Value moveToChannels(Value value, ArrayRef<int64_t> dims);
  Value convolveMeans();
  void dropAxes(ArrayRef<int64_t> dims);
  Value multiplyMeans(ArrayRef<int64_t> dims);
  double getShare() const { return 1 / static_cast<double>(count); }

  WindowDraft &draft;
  ConvOp op;
  Convolution conv;
  int64_t count;
};

} // namespace

/// The model's roundings average out, and those of the new convolution do not.
/// That shows where a bias cancels an offset, unless it has digits to spare.
void MeanConvolution::chooseDigits(ArrayRef<int64_t> droppedDims) {
  conv.needsFullPrecision |= isHalf(elementTypeOf(conv.weight));
  // TF32 rounds the model's weight, which no mean over outputs takes back.
  bool hasSpareDigits =
      conv.needsFullPrecision || draft.getFacts().allowsTf32InConvolutions;
  bool mayCancel = llvm::none_of(llvm::enumerate(conv.axes), [&](auto axis) {
    int64_t dim = kFirstAxisDim + static_cast<int64_t>(axis.index());
    return !llvm::is_contained(droppedDims, dim) &&
           hasBorders(axis.value(), shapeOf(conv.input)[dim]);
  });
  if (droppedDims.size() == conv.axes.size() || getComputeType(op).isF64() ||
      (!hasSpareDigits && (mayCancel || count > kMaxAveragedInF32)))
    draft.restartInF64();
  conv.needsFullPrecision &= draft.getComputeType().isF32();
  if (draft.getComputeType() != elementTypeOf(conv.weight))
    draft.setWidenedType(draft.getComputeType());
}

/// The channels stay outermost, which keeps their groups apart.
Value MeanConvolution::moveToChannels(Value value, ArrayRef<int64_t> dims) {
  Dims order{0, kChannelDim};
  llvm::append_range(order, dims);
  Shape shape{shapeOf(value).front(),
              multiplySizes(select(shapeOf(value), ArrayRef(order).slice(1)))};
  for (int64_t dim : llvm::seq(kFirstAxisDim, typeOf(value).getRank())) {
    if (!llvm::is_contained(dims, dim)) {
      order.push_back(dim);
      shape.push_back(shapeOf(value)[dim]);
    }
  }
  return draft.reshape(draft.permute(value, order), shape);
}

/// The scale divides by the count, so that the weight is not rounded again.
Value MeanConvolution::convolveMeans() {
  double share = getShare();
  std::optional<double> number = conv.scale ? getNumber(conv.scale) : 1;
  conv.scale = draft.broadcast(
      number ? draft.number(*number * share)
             : draft.apply<MulOp>(conv.scale, draft.number(share)),
      shapeOf(conv.weight).front());
  conv.weight = convert(draft, conv.weight, draft.getComputeType());
  return draft.convolve(conv);
}

/// Turns the axes at `dims`, whose sums have been taken, into more channels.
void MeanConvolution::dropAxes(ArrayRef<int64_t> dims) {
  Shape shape(shapeOf(conv.input));
  for (int64_t dim : llvm::reverse(dims)) {
    shape[dim] = shapeOf(conv.weight)[dim];
    conv.axes.erase(conv.axes.begin() + (dim - kFirstAxisDim));
  }
  conv.input = moveToChannels(draft.broadcast(conv.input, shape), dims);
  conv.weight = moveToChannels(conv.weight, dims);
}

/// With all axes summed, a convolution is a product for each group.
Value MeanConvolution::multiplyMeans(ArrayRef<int64_t> dims) {
  int64_t batch = shapeOf(op)[0], filters = shapeOf(op)[kChannelDim];
  conv.weight = draft.apply<MulOp>(conv.weight, draft.number(getShare()));
  // Sums that several taps share would take a launch to repeat.
  double terms = draft.getFacts().countElements(conv.weight) *
                 draft.getFacts().countElements(op) /
                 static_cast<double>(count * filters);
  bool isSpelledOut =
      terms <= kTermsInALaunch &&
      select(shapeOf(conv.input), dims) != select(shapeOf(conv.weight), dims);
  if (!isSpelledOut)
    dropAxes(dims);

  auto splitGroups = [&](Value value, Shape leading) {
    leading.push_back(shapeOf(conv.weight)[kChannelDim]);
    llvm::append_range(leading, shapeOf(value).drop_front(kFirstAxisDim));
    return draft.reshape(value, leading);
  };
  Value input = splitGroups(conv.input, {batch, conv.groups, 1});
  Value weight =
      splitGroups(conv.weight, {1, conv.groups, filters / conv.groups});
  auto inner =
      llvm::to_vector<4>(llvm::seq<int64_t>(3, typeOf(input).getRank()));
  Value sums =
      isSpelledOut
          ? draft.reduce(ReductionKind::Sum, draft.apply<MulOp>(input, weight),
                         inner)
          : draft.contract(input, weight, inner, draft.getComputeType());
  sums = draft.reshape(sums, {batch, filters});
  if (conv.scale)
    sums = draft.apply<MulOp>(sums, conv.scale);
  return conv.bias ? draft.apply<AddOp>(sums, conv.bias) : sums;
}

Value MeanConvolution::collapseAxes(ArrayRef<int64_t> dims) {
  // The roundings of different pixels average out, and those of a sum do not.
  conv.needsFullPrecision |= draft.getFacts().allowsTf32InConvolutions;
  chooseDigits(dims);
  if (failed(sumForEachTap(draft, conv, dims)))
    return nullptr;
  Shape shape = reduceShape(shapeOf(op), dims);
  if (dims.size() == conv.axes.size())
    return draft.reshape(multiplyMeans(dims), shape);
  dropAxes(dims);
  return draft.reshape(convolveMeans(), shape);
}

Value MeanConvolution::collapseChannels() {
  // The roundings of different filters do average out.
  conv.needsFullPrecision |= draft.getFacts().allowsTf32InConvolutions;
  chooseDigits();
  conv.weight =
      draft.markRegrouped(draft.reduce(ReductionKind::Mean, conv.weight, 0));
  if (conv.scale)
    conv.scale = draft.narrow(conv.scale, 0, 0, 1);
  if (conv.bias)
    conv.bias = draft.reduce(ReductionKind::Mean, conv.bias, 0);
  return draft.convolve(conv);
}

Value MeanConvolution::collapseWindows(ArrayRef<PooledAxis> axes) {
  conv.axes =
      llvm::map_to_vector<kMaxWindowAxes>(axes, std::mem_fn(&PooledAxis::axis));
  chooseDigits();
  for (auto [index, pooled] : llvm::enumerate(axes))
    conv.weight = draft.sumSubsets(conv.weight,
                                   kFirstAxisDim + static_cast<int64_t>(index),
                                   pooled.sources);
  return convolveMeans();
}

/// Leaves out the outputs at the ends of an axis.
static void crop(WindowAxis &axis, int64_t ahead, int64_t behind) {
  int64_t step = axis.isTransposed ? 1 : -axis.stride;
  axis.before += ahead * step;
  axis.after += behind * step;
}

namespace {

struct ConvolutionRule : Rule {
  using Rule::Rule;

  /// Replaces `op`, which ends `path`, if that pays. `mean` is null if the
  /// draft has a defect.
  LogicalResult collapse(Operation *op, PatternRewriter &rewriter,
                         WindowDraft &draft, const MeanPath &path, Value mean,
                         const Twine &summary) const {
    if (facts.sharesRoundedWeight(path.getSource().getDefiningOp()))
      return passOver(op, rewriter, Twine("not collapsed: ") + kSharedRounding);
    if (mean)
      draft.replace(op, path.finish(draft, mean));
    if (std::optional<std::string> objection = draft.findObjection())
      return passOver(op, rewriter, "not collapsed: " + *objection);
    return draft.commit(summary);
  }

  LogicalResult passOverShared(Operation *op, PatternRewriter &rewriter) const {
    return passOver(op, rewriter,
                    "not collapsed: other ops need the whole convolution");
  }
};

/// What the two collapses of axes share.
struct CollapseAxes : ConvolutionRule {
  using ConvolutionRule::ConvolutionRule;

  LogicalResult collapseAxes(Operation *op, PatternRewriter &rewriter,
                             bool takesAll) const {
    std::optional<MeanPath> path = MeanPath::find(op, facts, isConvolution);
    if (!path || !isa<ReduceOp>(op))
      return rewriter.notifyMatchFailure(op, "not a sum of a convolution");
    auto conv = path->getSource().getDefiningOp<ConvOp>();
    Dims dims = llvm::filter_to_vector<4>(
        llvm::seq(kFirstAxisDim, conv.getType().getRank()), [&](int64_t dim) {
          return path->averages(dim) || !variesAlong(conv, dim);
        });
    int64_t count = multiplySizes(select(shapeOf(conv), dims));
    if (count == 1 || llvm::is_contained(shapeOf(conv.getInput()), 0) ||
        (dims.size() == conv.getAxes().size()) != takesAll)
      return rewriter.notifyMatchFailure(op, "it sums over other dims");
    if (path->isShared())
      return passOverShared(op, rewriter);

    WindowDraft draft(*this, op, rewriter);
    Value mean = MeanConvolution(draft, conv, count).collapseAxes(dims);
    return collapse(op, rewriter, draft, *path, mean,
                    "the " + getDisplayName(op) +
                        " moves ahead of the convolution, which " +
                        (takesAll ? "becomes a product" : "has fewer axes"));
  }
};

/// mean(conv(x, W), all axes) -> linear(sums of x, W), and the same for a sum
/// When:     only this op needs the convolution. In `y - mean(y)`, an exact
///           mean would leave the roundings of y that the model's own takes
///           out.
/// Numerics: the sums and the product are f64.
struct CollapseConvolution : CollapseAxes {
  using CollapseAxes::CollapseAxes;

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    return collapseAxes(op, rewriter, true);
  }
};

/// mean(conv(x, W), some axes) -> conv(sums of x, W) over the others
/// When: only this op needs the convolution.
struct CollapseConvolutionAxis : CollapseAxes {
  using CollapseAxes::CollapseAxes;

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    return collapseAxes(op, rewriter, false);
  }
};

/// mean(conv(x, W), channels) -> conv(x, mean(W)), and the same for a sum
/// When: only this op needs the convolution, which has one group and one scale
///       for all channels.
struct CollapseConvolutionChannels : ConvolutionRule {
  using ConvolutionRule::ConvolutionRule;

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    std::optional<MeanPath> path = MeanPath::find(op, facts, isConvolution);
    if (!path || !isa<ReduceOp>(op) || !path->averages(kChannelDim) ||
        !variesAlong(path->getSource(), kChannelDim))
      return rewriter.notifyMatchFailure(op, "not a sum over channels");
    auto conv = path->getSource().getDefiningOp<ConvOp>();
    if (conv.getGroups() != 1 ||
        (conv.getScale() && !getNumber(conv.getScale())))
      return rewriter.notifyMatchFailure(op, "the channels differ in kind");
    if (path->isShared())
      return passOverShared(op, rewriter);

    WindowDraft draft(*this, op, rewriter);
    Value mean = MeanConvolution(draft, conv, shapeOf(conv)[kChannelDim])
                     .collapseChannels();
    return collapse(op, rewriter, draft, *path, mean,
                    "the " + getDisplayName(op) + " moves into the filter");
  }
};

/// avg_pool(conv(x, W)) -> conv(x, W * box), with the strides multiplied
/// When: only this op needs the convolution, and no window reaches past it. The
///       stride of a transposed one divides the pool's, or is a multiple of it.
struct CollapseConvolutionPool : ConvolutionRule {
  using ConvolutionRule::ConvolutionRule;

  static SmallVector<PooledAxis>
  foldAxes(ConvOp conv, ArrayRef<WindowAxis> pool, bool asTransposed) {
    SmallVector<PooledAxis> axes;
    for (auto [inner, outer, inputs] :
         llvm::zip(conv.getAxes(), pool,
                   shapeOf(conv.getInput()).drop_front(kFirstAxisDim))) {
      std::optional<PooledAxis> pooled =
          foldPool(inner, outer, inputs, asTransposed);
      if (!pooled)
        return {};
      axes.push_back(*pooled);
    }
    return axes;
  }

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    std::optional<MeanPath> path = MeanPath::find(op, facts, isConvolution);
    auto pool = dyn_cast<PoolOp>(op);
    if (!path || !pool)
      return rewriter.notifyMatchFailure(op, "not a pool of a convolution");
    auto conv = path->getSource().getDefiningOp<ConvOp>();
    if (pool.getWindow().size() > conv.getAxes().size())
      return rewriter.notifyMatchFailure(op, "it pools over channels");
    if (path->isShared())
      return passOverShared(op, rewriter);
    WindowAxes windows = raiseAxes(pool.getAxes(), conv.getAxes().size());
    if (!llvm::equal(windows, shapeOf(conv).drop_front(kFirstAxisDim),
                     staysInside))
      return passOver(op, rewriter,
                      "not collapsed: windows reach past the convolution");
    SmallVector<PooledAxis> axes = foldAxes(conv, windows, false);
    if (axes.empty())
      axes = foldAxes(conv, windows, true);
    if (axes.empty())
      return passOver(op, rewriter,
                      "not collapsed: the filter would need zeros, which make "
                      "NaN of an infinity");

    WindowDraft draft(*this, op, rewriter);
    Value mean = MeanConvolution(draft, conv, multiplySizes(pool.getWindow()))
                     .collapseWindows(axes);
    // The tensor cores would pool in their epilogue, and never store the
    // convolution: its elements cost an instruction, and no write or read. That
    // can beat a smaller one in a wider type.
    if (mean &&
        elementTypeOf(mean).getIntOrFloatBitWidth() >
            typeOf(conv.getWeight()).getElementTypeBitWidth() &&
        conv.getGroups() == 1 && llvm::all_of(windows, liesSideBySide))
      draft.discount(
          static_cast<double>(sizeof(float) + getElementBytes(conv) - 1) *
          facts.countElements(conv));
    return collapse(op, rewriter, draft, *path, mean,
                    "the pool moves into the filter");
  }
};

/// narrow(conv(x, W)) -> a convolution of fewer samples, with fewer filters, or
/// with less padding
/// When:     only this op needs the convolution. Its channels are one group.
/// Numerics: exact.
struct CollapseConvolutionSlice : Rule {
  using Rule::Rule;

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    auto slice = dyn_cast<NarrowOp>(op);
    auto source = slice ? slice.getInput().getDefiningOp<ConvOp>() : nullptr;
    if (!source || !source->hasOneUse() ||
        source->getBlock() != op->getBlock() ||
        llvm::is_contained(shapeOf(slice), 0))
      return rewriter.notifyMatchFailure(op, "not a convolution's only slice");
    int64_t dim = slice.getDimAttr().getInt();
    int64_t start = slice.getStartAttr().getInt(), length = shapeOf(slice)[dim];
    Convolution conv(source);
    if (dim == kChannelDim && conv.groups != 1)
      return rewriter.notifyMatchFailure(op, "it cuts into groups");

    WindowDraft draft(*this, op, rewriter);
    if (dim == 0) {
      conv.input = draft.narrow(conv.input, 0, start, length);
    } else if (dim == kChannelDim) {
      for (Value *operand : {&conv.weight, &conv.scale, &conv.bias})
        if (*operand)
          *operand = draft.narrow(*operand, 0, start, length);
    } else {
      crop(conv.axes[dim - kFirstAxisDim], start,
           shapeOf(source)[dim] - start - length);
    }
    draft.replace(op, draft.convolve(conv));
    return draft.commitIfCheaper("only a slice of the convolution is computed");
  }
};

/// pool(f(conv(x, W))) -> the same, without the last outputs of each axis if no
/// window reaches them
/// When:     f treats each pixel alone, and only the pool needs it.
/// Numerics: exact.
struct CropBeforePool : Rule {
  using Rule::Rule;

  static constexpr int kMaxSteps = 16;

  /// Computes `value` without `unused` elements at the end of each of its last
  /// dims, or returns null if no convolution leads there by such ops.
  static Value rebuild(WindowDraft &draft, Value value,
                       ArrayRef<int64_t> unused, int steps = kMaxSteps) {
    Operation *op = value.getDefiningOp();
    if (!op || !value.hasOneUse() || steps == 0 ||
        op->getBlock() != draft.getInsertionBlock() ||
        draft.getFacts().isInPrepare(op))
      return nullptr;
    Shape shape(shapeOf(value));
    int64_t firstDim = std::ssize(shape) - std::ssize(unused);
    for (auto [size, count] :
         llvm::zip(llvm::drop_begin(shape, firstDim), unused))
      size -= count;

    if (auto source = dyn_cast<ConvOp>(op);
        source && firstDim >= kFirstAxisDim) {
      Convolution conv(source);
      for (auto [axis, count] :
           llvm::zip(llvm::reverse(conv.axes), llvm::reverse(unused)))
        crop(axis, 0, count);
      return draft.convolve(conv, elementTypeOf(source));
    }
    auto reduction = dyn_cast<ReductionOpInterface>(op);
    if (reduction ? llvm::any_of(reduction.getDims(),
                                 [&](int64_t dim) { return dim >= firstDim; })
                  : !isa<ElementwiseOpInterface>(op))
      return nullptr;
    auto variesByPixel = [&](Value operand) {
      return !dropOnes(shapeOf(operand).take_back(unused.size())).empty();
    };
    SmallVector<Value> operands = op->getOperands();
    if (llvm::count_if(operands, variesByPixel) != 1)
      return nullptr;
    Value &images = *llvm::find_if(operands, variesByPixel);
    if (typeOf(images).getRank() != std::ssize(shape))
      return nullptr;
    images = rebuild(draft, images, unused, steps - 1);
    return images ? draft.clone(op, operands, typeOf(value).clone(shape))
                  : nullptr;
  }

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    auto pool = dyn_cast<PoolOp>(op);
    if (!pool)
      return rewriter.notifyMatchFailure(op, "not a pool");
    WindowAxes axes = pool.getAxes();
    Shape unused;
    for (auto [axis, inputs] :
         llvm::zip(axes, shapeOf(pool.getInput()).take_back(axes.size()))) {
      int64_t used = ShapedType::isDynamic(inputs)
                         ? 0
                         : (axis.countOutputs(inputs) - 1) * axis.stride +
                               axis.getSpan() - axis.before;
      unused.push_back(0 < used && used < inputs ? inputs - used : 0);
      if (unused.back() > 0)
        axis.after = 0;
    }
    if (llvm::sum_of(unused) == 0)
      return rewriter.notifyMatchFailure(op, "the windows reach the end");

    WindowDraft draft(*this, op, rewriter);
    Value input = rebuild(draft, pool.getInput(), unused);
    if (!input)
      return rewriter.notifyMatchFailure(op, "no convolution is the pool's");
    draft.replace(op, draft.poolWindows(pool.getKind(), input, axes,
                                        elementTypeOf(pool)));
    return draft.commitIfCheaper(
        "the convolution leaves out what no window reaches");
  }
};

} // namespace

ArrayRef<RuleEntry> rules::getCollapseConvolutionRules() {
  // A later mean may yet remove all axes, and pools may yet merge.
  static constexpr RuleEntry rules[] = {
      RuleEntry::of<CollapseConvolution>("collapse-convolution"),
      RuleEntry::of<CollapseConvolutionSlice>("collapse-convolution-slice"),
      RuleEntry::of<CollapseConvolutionAxis>("collapse-convolution-axis",
                                             Stage::Joint),
      RuleEntry::of<CollapseConvolutionChannels>(
          "collapse-convolution-channels", Stage::Joint),
      RuleEntry::of<CollapseConvolutionPool>("collapse-convolution-pool",
                                             Stage::Joint),
      RuleEntry::of<CropBeforePool>("crop-before-pool", Stage::Final)};
  return rules;
}
