//===- LowerConvolutions.cpp - Convolutions for the tensor cores ----------===//

#include "ConvolutionChoice.h"
#include "ImageEpilogues.h"
#include "OperandPacker.h"
#include "Templates/Convolution/ConvolutionSchedule.h"
#include "Templates/Convolution/ConvolutionTemplate.h"
#include "Templates/Shared/Hopper.h"
#include "fuser/Dialect/Parameters.h"
#include "fuser/Kernels/Passes.h"
#include "fuser/Transforms/ProductGuards.h"

namespace fuser {
#define GEN_PASS_DEF_LOWERCONVOLUTIONSPASS
#include "fuser/Kernels/Passes.h.inc"
} // namespace fuser

using namespace mlir;
using namespace fuser;

namespace {

/// Builds the operands of a `packed_conv`.
class FilterPacker {
public:
  FilterPacker(ConvOp conv, int64_t terms)
      : conv(conv), builder(conv), packer(builder, terms), terms(terms),
        channels(shapeOf(conv.getWeight())[0]) {}

  PackedConvOp run();

private:
  /// Returns `[chunk, 1, K, 8]`.
  Value layOut(Value filter);
  Value pad(Value value, int64_t dim, int64_t size);
  /// An f32 vector of the op's, which may be null.
  Value widen(Value vector, double otherwise);

  ConvOp conv;
  TensorBuilder builder;
  OperandPacker packer;
  int64_t terms, channels;
};

} // namespace

Value FilterPacker::pad(Value value, int64_t dim, int64_t size) {
  return builder.padWithZeros(value, dim, 0, size - shapeOf(value)[dim]);
}

Value FilterPacker::layOut(Value filter) {
  WindowAxes axes = conv.getAxes();
  int64_t inputChannels = shapeOf(conv.getWeight())[1];
  FilterLayout layout(axes, inputChannels);
  filter = builder.reshape(
      filter, {channels, inputChannels, layout.rows, axes.back().taps});
  filter = pad(filter, 1, layout.channelChunks * layout.chunkChannels);
  if (layout.pairedBundles > 0)
    filter = builder.concat(
        {pad(filter, 3, 2 * layout.pairedBundles + 1), filter}, 3);
  filter = pad(filter, 3, layout.bundles * layout.chunkTaps);
  filter = builder.reshape(
      filter, {channels, layout.channelChunks, layout.chunkChannels,
               layout.rows * layout.bundles / layout.spacing, layout.chunkTaps,
               layout.spacing});
  filter = builder.reshape(builder.permute(filter, {3, 5, 1, 0, 4, 2}),
                           {layout.getZeroChunk(), 1, channels, 8});
  return pad(filter, 0, layout.getZeroChunk() + 1);
}

Value FilterPacker::widen(Value vector, double otherwise) {
  if (vector)
    return castTo(builder, vector, builder.getF32Type());
  return ConstantOp::create(
      builder, RankedTensorType::get(channels, builder.getF32Type()),
      builder.getF64FloatAttr(otherwise));
}

PackedConvOp FilterPacker::run() {
  RankedTensorType type = typeOf(conv.getWeight());
  Value filter = builder.reshape(conv.getWeight(),
                                 {channels, type.getNumElements() / channels});
  Value scales = widen(conv.getScale(), 1), packed;
  if (type.getElementType().isF32()) {
    OperandPacker::ScaledRows rows = packer.scaleRows(filter);
    filter = rows.values;
    scales = packer.apply<MulOp>(scales, builder.reshape(rows.units, channels));
    // A slice of a pointwise filter has fewer steps than a segment may.
    int64_t inner = shapeOf(filter).back(),
            mostSteps = inner == type.getDimSize(1) ? 4 : kMaxExactSteps;
    Value exact = layOut(packer.makeUpFor(
        estimateLoss(std::min(llvm::divideCeilSigned(inner, 16), mostSteps)),
        filter));
    packed = castTo(builder, exact, builder.getF16Type());
    if (terms == 2) {
      Value low = packer.apply<MulOp>(packer.apply<SubOp>(exact, packed),
                                      builder.number(PackedConvOp::kLowScale));
      packed = builder.concat(
          {packed, castTo(builder, low, builder.getF16Type())}, 1);
    }
  } else {
    packed = layOut(filter);
  }
  Value faint = packer.countIrregular(
      filter, type.getElementType().isF32() ? PackOp::getFaintLimit(1) : 0);

  Value input = castTo(builder, conv.getInput(), type.getElementType());
  filter = builder.reshape(filter, type.getShape());
  Value biases = widen(conv.getBias(), 0);
  auto result = PackedConvOp::create(
      builder, conv.getType(), input, filter, scales, biases, faint, packed,
      takeNanMarks(conv), listSlides(conv.getAxes()), conv.getTransposed());
  std::optional<double> scale =
      conv.getScale() ? getNumber(conv.getScale()) : 1;
  if (scale > 0 && std::isfinite(*scale))
    result->setAttr(kRisingAttr, builder.getUnitAttr());
  return result;
}

namespace {

struct LowerConvolutionsPass
    : fuser::impl::LowerConvolutionsPassBase<LowerConvolutionsPass> {
  using Base::Base;

  void runOnOperation() override {
    func::FuncOp function = getOperation();
    SmallVector<ConvOp> convs(function.getOps<ConvOp>());
    if (convs.empty())
      return;
    FailureOr<ExtentAnalysis> extents = ExtentAnalysis::create(function);
    if (failed(extents))
      return signalPassFailure();
    Target target{.arch = arch,
                  .multiprocessors = multiprocessors,
                  .convolutionPrecision = precision};
    // `prepare` runs nothing on the tensor cores.
    ParameterAnalysis parameters(function);
    llvm::erase_if(convs, [&](ConvOp conv) {
      return parameters.isParameter(conv) || countsForNanCheck(conv) ||
             !suitsTensorCores(conv, *extents, target) ||
             !hasSchedule(conv, *extents, target);
    });
    for (ConvOp conv : convs) {
      Value packed = FilterPacker(conv, countTerms(conv, target)).run();
      conv.replaceAllUsesWith(packed);
      conv.erase();
    }

    extents = ExtentAnalysis::create(function);
    if (failed(extents))
      return signalPassFailure();
    shapeImageEpilogues(function.front(), *extents, target);
  }
};

} // namespace
