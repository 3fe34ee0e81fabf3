//===- LowerRotations.cpp - Rotary embeddings with no kernel of their own -===//
//
// A rotation pairs elements that different threads hold, so as written it needs
// its heads in memory.
//
//===----------------------------------------------------------------------===//

#include "Rotation.h"
#include "fuser/Dialect/DeadCode.h"
#include "fuser/Kernels/Group.h"
#include "fuser/Kernels/Passes.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/IRMapping.h"

namespace fuser {
#define GEN_PASS_DEF_LOWERROTATIONSPASS
#include "fuser/Kernels/Passes.h.inc"
} // namespace fuser

using namespace mlir;
using namespace fuser;

/// A norm ends within so many ops of its reduction.
constexpr int kMaxSteps = 8;

/// Whether `value` comes from a reduction of each head by elementwise ops.
static bool isNormed(Value value, int steps = kMaxSteps) {
  Operation *op = value.getDefiningOp();
  if (isa_and_present<NormalizeOp, ReduceOp, VarOp>(op))
    return reducesLastDim(cast<ReductionOpInterface>(op));
  return steps > 0 && isa_and_present<ElementwiseOpInterface>(op) &&
         llvm::any_of(op->getOperands(), [&](Value operand) {
           return isNormed(operand, steps - 1);
         });
}

/// The cast that `value` is a view of, if it takes 16 bits to f32.
static CastOp findWidening(Value value) {
  auto widening = skipViews(value).getDefiningOp<CastOp>();
  return widening && elementTypeOf(widening).isF32() &&
                 getElementBytes(widening.getInput()) == 2
             ? widening
             : nullptr;
}

/// The same views of what `findWidening` casts.
static Value skipWidening(TensorBuilder &builder, Value value) {
  Operation *op = value.getDefiningOp();
  if (isa<CastOp>(op))
    return op->getOperand(0);
  Value input = skipWidening(builder, op->getOperand(0));
  Operation *view = builder.clone(*op);
  view->setOperand(0, input);
  view->getResult(0).setType(typeOf(value).clone(elementTypeOf(input)));
  return view->getResult(0);
}

/// As `swapHalves`, but ahead of the norm. What that found of each head serves
/// both.
static Value swapAheadOfNorm(TensorBuilder &builder, Value value,
                             IRMapping &swapped, int steps = kMaxSteps) {
  if (shapeOf(value).empty() || shapeOf(value).back() == 1)
    return value;
  if (Value known = swapped.lookupOrNull(value))
    return known;
  if (isNormed(value, steps)) {
    Operation *op = value.getDefiningOp();
    for (Value operand : op->getOperands())
      swapAheadOfNorm(builder, operand, swapped, steps - 1);
    builder.clone(*op, swapped);
  } else {
    swapped.map(value, swapHalves(builder, findWidening(value)
                                               ? skipWidening(builder, value)
                                               : value));
  }
  return swapped.lookup(value);
}

/// Rotates normed heads in the order in which the norm has them.
static Value rotateInNorm(TensorBuilder &builder, const Rotation &rotation) {
  Value heads = rotation.heads;
  int64_t rank = typeOf(heads).getRank();
  auto dims = llvm::to_vector<4>(llvm::seq(rank));
  if (auto permute = heads.getDefiningOp<PermuteOp>()) {
    heads = permute.getInput();
    dims.assign(permute.getDims().begin(), permute.getDims().end());
  }
  if (dims.back() != rank - 1 || !isNormed(heads) ||
      !holdsFloats(rotation.sines))
    return nullptr;
  auto read = [&](Value table) {
    return builder.permute(builder.raiseRank(table, rank),
                           invertPermutationVector(dims));
  };
  IRMapping swapped;
  Value sines = signSines(builder, read(rotation.sines), shapeOf(heads).back());
  Value straight = builder.apply<MulOp>(heads, read(rotation.cosines)),
        crossed = builder.apply<MulOp>(swapAheadOfNorm(builder, heads, swapped),
                                       sines);
  return builder.permute(builder.elementwise(AddOp::getOperationName(),
                                             {straight, crossed},
                                             elementTypeOf(heads)),
                         dims);
}

/// Builds the rotation again on the heads as they were before they were
/// widened.
static Value rotateNarrow(TensorBuilder &builder, const Rotation &rotation,
                          Type type) {
  Value heads = skipWidening(builder, rotation.heads);
  int64_t last = typeOf(heads).getRank() - 1, half = shapeOf(heads).back() / 2;
  Value negated = builder.elementwise(NegOp::getOperationName(),
                                      builder.narrow(heads, last, half, half),
                                      elementTypeOf(heads));
  Value turned =
      builder.concat({negated, builder.narrow(heads, last, 0, half)}, last);
  Value straight = builder.apply<MulOp>(heads, rotation.cosines),
        crossed = builder.apply<MulOp>(turned, rotation.sines);
  return builder.elementwise(AddOp::getOperationName(), {straight, crossed},
                             type);
}

static void lower(AddOp sum, const Rotation &rotation) {
  TensorBuilder builder(sum);
  if (Value rotated = rotateInNorm(builder, rotation))
    return sum.replaceAllUsesWith(rotated);
  CastOp widening = findWidening(rotation.heads);
  auto rounding =
      sum->hasOneUse() ? dyn_cast<CastOp>(*sum->user_begin()) : nullptr;
  if (widening && rounding &&
      elementTypeOf(rounding) == elementTypeOf(widening.getInput()))
    rounding.replaceAllUsesWith(
        rotateNarrow(builder, rotation, elementTypeOf(rounding)));
}

namespace {

struct LowerRotationsPass
    : fuser::impl::LowerRotationsPassBase<LowerRotationsPass> {
  void runOnOperation() override {
    for (AddOp sum : getOperation().getOps<AddOp>())
      if (std::optional<Rotation> rotation = Rotation::of(sum))
        lower(sum, *rotation);
    eraseDeadOps(getOperation());
  }
};

} // namespace
