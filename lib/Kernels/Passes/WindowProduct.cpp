//===- WindowProduct.cpp - A convolution on the product's kernel ----------===//

#include "WindowProduct.h"
#include "ConvolutionChoice.h"
#include "Templates/Convolution/ConvolutionSchedule.h"
#include "Templates/Convolution/ConvolutionTemplate.h"
#include "Templates/Product/ProductSchedule.h"
#include "Templates/Shared/Hopper.h"
#include "fuser/KernelDialect/ProductOps.h"
#include "fuser/Kernels/PhaseBuilder.h"

using namespace mlir;
using namespace fuser;

/// What TMA's im2col mode takes.
constexpr int64_t kMaxStride = 8, kMaxOverhang = 127;
/// On an H200, these make the product's estimate one like the convolution's.
constexpr double kProductOverhead = 11500, kProductSlowdown = 1.08;

static int64_t countTaps(ConvOp conv) {
  return multiplySizes(shapeOf(conv.getWeight()).drop_front(2));
}

static int64_t countTapLines(ConvOp conv) {
  Value weight = conv.getWeight();
  return llvm::divideCeilSigned(shapeOf(weight)[1] * getElementBytes(weight),
                                kLineBytes);
}

static int64_t estimateRows(ConvOp conv, const ExtentAnalysis &extents) {
  return extents.estimate(extents.getElementCount(conv)) / shapeOf(conv)[1];
}

bool fuser::mayBeWindowProduct(ConvOp conv, const ExtentAnalysis &extents,
                               const WeightMakeup &makeup,
                               const Target &target) {
  // It has no way to meet the marks of a regrouped filter, and TMA reads the
  // pixels in the filter's type.
  Value weight = conv.getWeight();
  if (makeup.isRegrouped(weight) ||
      shapeOf(weight)[1] * getElementBytes(weight) % kTmaBytes != 0)
    return false;
  WindowAxes axes = conv.getAxes();
  return conv.getGroups() == 1 && !conv.getTransposed() && axes.size() <= 2 &&
         countTerms(conv, target) == 1 &&
         estimateRows(conv, extents) <= kMaxNarrowSize &&
         llvm::all_of(axes, [](const WindowAxis &axis) {
           return axis.stride <= kMaxStride &&
                  std::max({std::abs(axis.before), axis.getSpan() / 2,
                            std::abs(axis.after - axis.getSpan() + 1)}) <=
                      kMaxOverhang;
         });
}

double fuser::estimateWindowProductGain(ConvOp conv,
                                        const ExtentAnalysis &extents,
                                        const Target &target) {
  if (target.avoidsLibrary)
    return HUGE_VAL;
  constexpr int kInstructions = 4;
  ConvolutionProblem patches = describeConvolution(conv, 1, extents);
  patches.isChannelsLast = true;
  patches.instructions = kInstructions;
  patches.storedBytes = patches.inputBytes;
  std::optional<RatedSchedule> rival = scheduleConvolution(patches, target);
  if (!rival)
    return 0;

  ProductProblem problem{.sliceColumns = {patches.outputChannels},
                         .lines = countTaps(conv) * countTapLines(conv),
                         .reuse = countReuse(conv.getAxes()),
                         .width = 4,
                         .instructions = kInstructions,
                         .epilogueBytes =
                             static_cast<double>(patches.storedBytes),
                         .counters = PhaseBuilder::kCounters};
  return rival->cycles - kProductOverhead -
         kProductSlowdown *
             estimateCycles(problem, estimateRows(conv, extents), target);
}

/// Returns a row for each output channel.
static Value listFilter(TensorBuilder &builder, ConvOp conv) {
  Value filter = conv.getWeight();
  int64_t features = shapeOf(filter)[0], channels = shapeOf(filter)[1],
          taps = countTaps(conv);
  if (taps == 1)
    return builder.reshape(filter, {features, channels});
  int64_t padded = countTapLines(conv) * kLineBytes / getElementBytes(filter);
  filter = builder.transpose(
      builder.reshape(filter, {features, channels, taps}), 1, 2);
  return builder.reshape(builder.padWithZeros(filter, 2, 0, padded - channels),
                         {features, taps * padded});
}

Value fuser::buildWindowProduct(TensorBuilder &builder, ConvOp conv,
                                Value pixels) {
  PackedOperand input{castTo(builder, pixels, elementTypeOf(conv.getWeight()))};
  input.axes = conv.getAxes();
  Shape result(shapeOf(conv));
  std::rotate(result.begin() + 1, result.begin() + 2, result.end());
  Shape windows = result;
  if (input.axes.size() == 1) {
    input.axes.insert(input.axes.begin(), WindowAxis{});
    input.values = builder.unsqueeze(input.values, 1);
    windows.insert(windows.begin() + 1, 1);
  }
  Value sums =
      createPackedProduct(builder, builder.getLoc(),
                          RankedTensorType::get(windows, builder.getF32Type()),
                          input, {listFilter(builder, conv)}, 1, 0)
          .getResult(0);
  return finishSums(builder, conv, builder.reshape(sums, result));
}
