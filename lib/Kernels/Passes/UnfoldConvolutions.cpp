//===- UnfoldConvolutions.cpp - Windows as the rows of a matrix -----------===//
//
// The convolution's kernel needs many outputs that share a small patch. One
// whose windows are far apart, or that has a single output, is better served by
// a view that lists each window's taps.
//
//===----------------------------------------------------------------------===//

#include "ConvolutionChoice.h"
#include "Templates/Shared/Images.h"
#include "fuser/Dialect/Parameters.h"
#include "fuser/Dialect/Shapes.h"
#include "fuser/Dialect/TensorBuilder.h"
#include "fuser/Kernels/Passes.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace fuser {
#define GEN_PASS_DEF_UNFOLDCONVOLUTIONSPASS
#include "fuser/Kernels/Passes.h.inc"
} // namespace fuser

using namespace mlir;
using namespace fuser;

/// The windows are stored, so they may hold at most so many times the input.
constexpr int64_t kMaxGrowth = 27;
/// Few windows of this size fit a patch, unless they overlap.
constexpr int64_t kManyTaps = 64;

namespace {

class Unfolder {
public:
  explicit Unfolder(ConvOp conv)
      : conv(conv), builder(conv), axes(conv.getAxes()),
        batch(shapeOf(conv)[0]), features(shapeOf(conv)[1]),
        channels(shapeOf(conv.getInput())[1]),
        taps(multiplySizes(shapeOf(conv.getWeight()).drop_front(2))),
        pixels(multiplySizes(shapeOf(conv).drop_front(2))) {}

  bool hasOnePixel() const { return pixels == 1; }
  bool hasLargeWindows() const { return taps >= kManyTaps; }
  /// Whether the windows hold at most `times` as much as the input.
  bool growsAtMost(int64_t times) {
    return taps * pixels <=
           times * multiplySizes(shapeOf(conv.getInput()).drop_front(2));
  }

  /// A `linear` with a row for each pixel.
  Value buildProduct(const Target &target);
  /// A convolution with one tap, and with the taps among its channels.
  Value buildPointwise();

private:
  /// Returns `[batch, channels, taps, pixels]`.
  Value unfoldInput();
  Value cutIntoPatches(Value images);
  Value unfoldAxis(Value images, int64_t dim, const WindowAxis &axis);
  Value pad(Value images, int64_t dim, const WindowAxis &axis);

  ConvOp conv;
  TensorBuilder builder;
  WindowAxes axes;
  int64_t batch, features, channels, taps, pixels;
};

} // namespace

/// Negative padding crops.
Value Unfolder::pad(Value images, int64_t dim, const WindowAxis &axis) {
  return builder.narrow(
      builder.padWithZeros(images, dim, axis.before, axis.after), dim,
      std::max<int64_t>(-axis.before, 0),
      axis.before + shapeOf(images)[dim] + axis.after);
}

/// `images` are `[batch, channels, taps so far, ...]`, and so is the result.
Value Unfolder::unfoldAxis(Value images, int64_t dim, const WindowAxis &axis) {
  int64_t rank = typeOf(images).getRank();
  Value windows = builder.permute(images, moveDim(rank, dim, rank - 1));
  windows = builder.unfold(windows, axis.getSpan(), axis.stride);
  if (axis.dilation > 1) {
    windows = builder.unfold(windows, 1, axis.dilation);
    windows = builder.reshape(windows, shapeOf(windows).drop_back());
  }
  windows = builder.permute(windows, moveDim(rank + 1, rank - 1, dim));
  windows = builder.permute(windows, moveDim(rank + 1, rank, 3));
  Shape shape(shapeOf(windows));
  shape[2] *= axis.taps;
  shape.erase(shape.begin() + 3);
  return builder.reshape(windows, shape);
}

/// Windows that lie side by side need fewer views, and a single one needs none.
Value Unfolder::cutIntoPatches(Value images) {
  Shape shape{batch, channels};
  Dims order{0, 1}, outputDims;
  for (auto [dim, axis, outputs] :
       llvm::zip(llvm::seq(int64_t{2}, typeOf(images).getRank()), axes,
                 shapeOf(conv).drop_front(2))) {
    images = builder.narrow(images, dim, 0, outputs * axis.taps);
    outputDims.push_back(std::ssize(shape));
    order.push_back(std::ssize(shape) + 1);
    shape.append({outputs, axis.taps});
  }
  order.append(outputDims);
  return hasOnePixel() ? images
                       : builder.permute(builder.reshape(images, shape), order);
}

Value Unfolder::unfoldInput() {
  Value images = conv.getInput();
  for (auto [index, axis] : llvm::enumerate(axes))
    images = pad(images, 2 + static_cast<int64_t>(index), axis);
  if (llvm::all_of(axes, [&](const WindowAxis &axis) {
        return axis.getSpan() == axis.taps &&
               (hasOnePixel() || axis.stride == axis.taps);
      })) {
    images = cutIntoPatches(images);
  } else {
    images = builder.unsqueeze(images, 2);
    for (auto [index, axis] : llvm::enumerate(axes))
      images = unfoldAxis(images, 3 + static_cast<int64_t>(index), axis);
  }
  return builder.reshape(images, {batch, channels, taps, pixels});
}

Value Unfolder::buildProduct(const Target &target) {
  Value rows = unfoldInput();
  Value weight = builder.reshape(conv.getWeight(), {features, channels, taps});
  // A row follows the order of memory.
  if (taps > 1 && isChannelsLastInMemory(conv.getInput())) {
    rows = builder.transpose(rows, 1, 2);
    weight = builder.transpose(weight, 1, 2);
  }
  if (!hasOnePixel())
    rows = builder.permute(rows, {0, 3, 1, 2});
  rows = builder.reshape(rows, {batch, pixels, channels * taps});
  weight = builder.reshape(weight, {features, channels * taps});

  Value sums = buildAsProduct(builder, conv, rows, weight, target);
  Shape shape(shapeOf(conv));
  if (hasOnePixel())
    return builder.reshape(sums, shape);
  return builder.reshape(builder.transpose(sums, 1, 2), shape);
}

Value Unfolder::buildPointwise() {
  Shape shape(shapeOf(conv)), filter(shape.size(), 1);
  shape[1] = channels * taps;
  filter[0] = features;
  filter[1] = shapeOf(conv.getWeight())[1] * taps;
  Value input = builder.reshape(unfoldInput(), shape);
  auto pointwise =
      ConvOp::create(builder, elementTypeOf(conv), input,
                     builder.reshape(conv.getWeight(), filter), conv.getScale(),
                     conv.getBias(), WindowAxes(shape.size() - 2),
                     static_cast<int64_t>(conv.getGroups()));
  pointwise->setDiscardableAttrs(conv->getDiscardableAttrDictionary());
  return pointwise;
}

/// Returns null if `conv` is best left as it is.
static Value unfold(ConvOp conv, const ExtentAnalysis &extents,
                    const Target &target) {
  if (conv.getTransposed() || !typeOf(conv.getWeight()).hasStaticShape() ||
      ShapedType::isDynamicShape(shapeOf(conv.getInput()).drop_front()) ||
      !suitsTensorCores(conv, extents, target))
    return nullptr;
  Unfolder unfolder(conv);
  bool isTiled = hasSchedule(conv, extents, target);
  bool hasPatches =
      unfolder.growsAtMost(1) && (!isTiled || unfolder.hasLargeWindows());
  if (mayBeProduct(conv, target) && (hasPatches || unfolder.hasOnePixel()))
    return unfolder.buildProduct(target);
  return !isTiled && unfolder.growsAtMost(kMaxGrowth)
             ? unfolder.buildPointwise()
             : nullptr;
}

namespace {

struct UnfoldConvolutionsPass
    : fuser::impl::UnfoldConvolutionsPassBase<UnfoldConvolutionsPass> {
  using Base::Base;

  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (function.getOps<ConvOp>().empty())
      return;
    FailureOr<ExtentAnalysis> extents = ExtentAnalysis::create(function);
    if (failed(extents))
      return signalPassFailure();
    Target target{.precision = precision,
                  .convolutionPrecision = convolutionPrecision};
    ParameterAnalysis parameters(function);
    // The analyses know no new op, so each keeps its users until all are built.
    SmallVector<std::pair<ConvOp, Value>> replacements;
    for (ConvOp conv : function.getOps<ConvOp>())
      if (!parameters.isParameter(conv))
        if (Value unfolded = unfold(conv, *extents, target))
          replacements.emplace_back(conv, unfolded);

    for (auto [conv, unfolded] : replacements) {
      conv.replaceAllUsesWith(unfolded);
      conv.erase();
    }
    // A model that wants its patches as tokens undoes the transposition.
    if (!replacements.empty())
      (void)applyPatternsGreedily(
          function, RewritePatternSet(&getContext()),
          GreedyRewriteConfig().enableConstantCSE(false));
  }
};

} // namespace
