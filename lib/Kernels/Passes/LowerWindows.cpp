//===- LowerWindows.cpp - Readies convolutions for CUDA cores -------------===//

#include "Templates/Window/DepthwiseSchedule.h"
#include "fuser/Dialect/Parameters.h"
#include "fuser/Dialect/Shapes.h"
#include "fuser/Dialect/TensorBuilder.h"
#include "fuser/KernelDialect/ConvolutionOps.h"
#include "fuser/Kernels/Passes.h"
#include "fuser/Transforms/ProductGuards.h"

namespace fuser {
#define GEN_PASS_DEF_LOWERWINDOWSPASS
#include "fuser/Kernels/Passes.h.inc"
} // namespace fuser

using namespace mlir;
using namespace fuser;

namespace {

/// The operands that are first copied into another order, or by the kernel.
struct Copies {
  /// A thread reads the channels of a group one by one, so its neighbours had
  /// best be along the same plane.
  bool input;
  /// Where neighbours take adjacent features, so should their weights be.
  bool weight;
  /// Whether the input goes through shared memory.
  bool isStaged;
};

} // namespace

/// Returns a view of a copy of `weight` that has its features last.
static Value storeFeaturesLast(TensorBuilder &builder, Value weight) {
  Value matrix =
      builder.reshape(weight, {shapeOf(weight)[0],
                               multiplySizes(shapeOf(weight).drop_front())});
  Value copy =
      builder.round(builder.transpose(matrix, 0, 1), elementTypeOf(weight));
  return builder.reshape(builder.transpose(copy, 0, 1), shapeOf(weight));
}

/// Starts the sums over the pixels of `images` in the epilogue that makes them,
/// and those of the images that elementwise ops make of them.
static void sumInEpilogue(Value images) {
  ArrayRef<int64_t> shape = shapeOf(images);
  int64_t rank = std::ssize(shape), pixels = multiplySizes(shape.drop_front(2));
  SmallVector<ReduceOp> reductions;
  for (Operation *user : llvm::SmallSetVector<Operation *, 4>(
           llvm::from_range, images.getUsers())) {
    if (isa<ElementwiseOpInterface>(user) && user->getOperand(0) == images &&
        shapeOf(user->getResult(0)) == shape && !getComputeType(user).isF64())
      sumInEpilogue(user->getResult(0));
    auto permute = dyn_cast<PermuteOp>(user);
    if (!permute || permute.getDims() != ArrayRef(moveDim(rank, 1, rank - 1)))
      continue;
    for (Operation *copy : permute->getUsers())
      for (Operation *reader : copy->getUsers())
        if (auto reduce = dyn_cast<ReduceOp>(reader);
            reduce && isa<CastOp>(copy) &&
            copy->getResult(0).getType() == permute.getType() &&
            reduce.getKind() <= ReductionKind::Mean &&
            !elementTypeOf(reduce).isF64() &&
            llvm::equal(reduce.getDims(), llvm::seq<int64_t>(1, rank - 1)))
          reductions.push_back(reduce);
  }
  for (ReduceOp reduce : reductions) {
    TensorBuilder builder(reduce);
    Type f64 = builder.getF64Type();
    Value parts = ImageSumsOp::create(
        builder,
        RankedTensorType::get({shape[0], countSummedParts(pixels), 1, shape[1]},
                              f64),
        builder.reshape(images, {shape[0], shape[1], pixels}),
        reduce.getKind() == ReductionKind::Mean);
    Value total = builder.reduce(ReductionKind::Sum, parts, 1, f64);
    reduce.replaceAllUsesWith(builder.reshape(
        castTo(builder, total, elementTypeOf(reduce)), shapeOf(reduce)));
    reduce.erase();
  }
}

static void lower(ConvOp conv, Copies copies) {
  TensorBuilder builder(conv);
  Value input = conv.getInput(), weight = conv.getWeight();
  Type factor = elementTypeOf(weight), sums = builder.getComputeType();
  if (!sums.isF64() && !factor.isF32() && elementTypeOf(input) != factor)
    input = builder.round(input, factor);
  else if (copies.input)
    input = builder.round(input, elementTypeOf(input));
  if (copies.weight)
    weight = storeFeaturesLast(builder, weight);

  WindowAxes axes = conv.getAxes();
  Shape column(axes.size() + 1, 1);
  column.front() = shapeOf(weight).front();
  Value result;
  if (Value marks = takeNanMarks(conv))
    result =
        MarkedConvOp::create(builder, conv.getType().clone(sums), input, weight,
                             marks, listSlides(axes), conv.getTransposed());
  else
    result = ConvOp::create(builder, sums, input, weight, Value(), Value(),
                            axes, conv.getGroups());
  bool isStaged = copies.isStaged && input == conv.getInput() &&
                  result.getDefiningOp<ConvOp>();
  if (isStaged)
    result.getDefiningOp()->setAttr(kStagedAttr, builder.getUnitAttr());
  if (Value scale = conv.getScale())
    result = builder.apply<MulOp>(result, builder.reshape(scale, column));
  if (Value bias = conv.getBias())
    result = builder.apply<AddOp>(result, builder.reshape(bias, column));
  // A cast would round even where the next op is in the same kernel.
  result.setType(conv.getType());
  conv.replaceAllUsesWith(result);
  conv.erase();
  if (isStaged && ShapedType::isStaticShape(shapeOf(result).drop_front()))
    sumInEpilogue(result);
}

namespace {

struct LowerWindowsPass : fuser::impl::LowerWindowsPassBase<LowerWindowsPass> {
  using Base::Base;

  void runOnOperation() override {
    if (getOperation().getOps<ConvOp>().empty())
      return;
    FailureOr<ExtentAnalysis> extents = ExtentAnalysis::create(getOperation());
    if (failed(extents))
      return signalPassFailure();
    ParameterAnalysis parameters(getOperation());
    // Both analyses are asked before anything changes.
    SmallVector<std::pair<ConvOp, Copies>> convolutions;
    for (ConvOp conv : getOperation().getOps<ConvOp>()) {
      if (countsForNanCheck(conv))
        continue;
      WindowProblem problem(conv, *extents);
      convolutions.push_back(
          {conv,
           {problem.isChannelsLast && !problem.runsAcrossFeatures(),
            problem.runsAcrossFeatures() &&
                parameters.isParameter(conv.getWeight()),
            Target{arch}.isHopper() && !parameters.isParameter(conv) &&
                canBeStaged(conv, *extents)}});
    }
    for (auto [conv, copies] : convolutions)
      lower(conv, copies);
  }
};

} // namespace
