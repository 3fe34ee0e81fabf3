//===- ConvolutionChoice.cpp - Where a convolution runs -------------------===//

#include "ConvolutionChoice.h"
#include "Templates/Convolution/ConvolutionSchedule.h"
#include "Templates/Convolution/ConvolutionTemplate.h"
#include "fuser/Dialect/PrecisionMarks.h"
#include "fuser/Support/Program.h"

using namespace mlir;
using namespace fuser;

/// With fewer weights than this in each tap of a group, most of a step would be
/// zeros.
constexpr int64_t kMinGroupWeights = 64;

int64_t fuser::countTerms(ConvOp conv, const Target &target) {
  bool isExact = target.convolutionPrecision == Precision::Fp32 ||
                 needsFullPrecision(conv);
  return elementTypeOf(conv.getWeight()).isF32() && isExact ? 2 : 1;
}

bool fuser::suitsTensorCores(ConvOp conv, const ExtentAnalysis &extents,
                             const Target &target) {
  auto fitsOffsets = [&](Value images) {
    Extents shape = extents.getShape(images);
    return multiply(shape) != 0 &&
           extents.estimate(multiply(ArrayRef(shape).drop_front(2))) <=
               kMaxNarrowSize;
  };
  if (!target.isHopper() || getComputeType(conv).isF64() ||
      !fitsOffsets(conv.getInput()) || !fitsOffsets(conv) ||
      (elementTypeOf(conv.getWeight()).isF32() &&
       target.convolutionPrecision == Precision::Ieee))
    return false;
  ArrayRef<int64_t> filter = shapeOf(conv.getWeight());
  auto groups = static_cast<int64_t>(conv.getGroups());
  if (groups > 1 && filter[0] / groups * filter[1] < kMinGroupWeights)
    return false;
  return countTerms(conv, target) == 1 ||
         multiplySizes(filter.drop_front()) > PackOp::kFewTerms;
}

bool fuser::hasSchedule(ConvOp conv, const ExtentAnalysis &extents,
                        const Target &target) {
  ConvolutionProblem problem =
      describeConvolution(conv, countTerms(conv, target), extents);
  problem.storedBytes = problem.stagedBytes = 4;
  return hasSchedule(problem);
}

bool fuser::mayBeProduct(ConvOp conv, const Target &target) {
  return conv.getGroups() == 1 && !conv.getTransposed() &&
         (target.precision != Precision::Tf32 || countTerms(conv, target) == 1);
}

Value fuser::buildAsProduct(TensorBuilder &builder, ConvOp conv, Value rows,
                            Value weight, const Target &target) {
  Value scale = conv.getScale(), bias = conv.getBias();
  Type type = elementTypeOf(conv);
  Shape shape(shapeOf(rows));
  shape.back() = shapeOf(weight).front();
  auto sums = LinearOp::create(
      builder,
      RankedTensorType::get(shape, scale ? builder.getComputeType() : type),
      rows, weight, scale ? Value() : bias);
  if (elementTypeOf(weight).isF32() && countTerms(conv, target) == 1)
    sums->setAttr(kAllowsTf32Attr, builder.getUnitAttr());
  return scale ? finishSums(builder, conv, sums) : sums;
}

Value fuser::finishSums(TensorBuilder &builder, ConvOp conv, Value sums) {
  Value scale = conv.getScale(), bias = conv.getBias();
  Type type = elementTypeOf(conv);
  if (!scale && !bias)
    return castTo(builder, sums, type);
  if (!bias)
    return builder.elementwise(MulOp::getOperationName(), {sums, scale}, type);
  if (scale)
    sums = builder.apply<MulOp>(sums, scale);
  return builder.elementwise(AddOp::getOperationName(), {sums, bias}, type);
}
