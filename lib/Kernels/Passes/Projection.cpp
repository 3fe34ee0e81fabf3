//===- Projection.cpp - Heads that a linear layer makes -------------------===//

#include "Projection.h"
#include "DeferNorms.h"
#include "Templates/Attention/HeadLayout.h"
#include "TrialEpilogue.h"

using namespace mlir;
using namespace fuser;

/// What the roundings of the product and of its bound can add.
constexpr double kSlack = 1 + 0x1p-6;

std::optional<Projection> Projection::of(Value heads, ExtentAnalysis &extents) {
  Value made = skipReshapes(heads);
  std::optional<Rotation> rotation = Rotation::of(made);
  if (!rotation)
    return ofView(heads, extents);
  // A cache that needs them too would have them rotated a second time.
  std::optional<Projection> found = ofView(rotation->heads, extents);
  int64_t depth = shapeOf(made).back();
  if (!found || !made.hasOneUse() || !heads.hasOneUse() ||
      !PackedProductOp::canSwap(depth / 2) ||
      found->shape !=
          Extents{found->batch, found->columns / depth, found->tokens, depth} ||
      ArrayRef(extents.getShape(heads)).take_back(2) !=
          ArrayRef(found->shape).take_back(2) ||
      llvm::any_of(
          ValueRange{rotation->cosines, rotation->sines}, [&](Value table) {
            return shapeOf(table).empty() || shapeOf(table).back() != depth ||
                   !holdsFloats(table);
          }))
    return std::nullopt;
  found->shape = extents.getShape(heads);
  found->rotation = rotation;
  return found;
}

std::optional<Projection> Projection::ofView(Value heads,
                                             ExtentAnalysis &extents) {
  std::optional<HeadLayout> layout = HeadLayout::of(heads, extents);
  auto linear = layout ? layout->base.getDefiningOp<LinearOp>() : nullptr;
  if (!linear || !typeOf(linear.getWeight()).hasStaticShape() ||
      getComputeType(linear).isF64())
    return std::nullopt;
  Projection found(extents);
  found.linear = linear;
  found.shape = extents.getShape(heads);
  found.tokens = layout->tokens.size;
  Size pitch = shapeOf(linear).back(), columns = layout->channels;
  SmallVector<HeadLayout::Run> &runs = layout->heads;
  if (!runs.empty() && runs.back().stride == columns)
    columns = columns * runs.pop_back_val().size;
  if (!runs.empty() && runs.back().stride == found.tokens * pitch)
    found.batch = runs.pop_back_val().size;
  if (!runs.empty() || layout->tokens.stride != pitch || !columns.isStatic() ||
      !pitch.exceeds(layout->offset + columns - 1) ||
      extents.getElementCount(linear) != found.batch * found.tokens * pitch)
    return std::nullopt;
  found.start = layout->offset.constant;
  found.columns = columns.constant;
  return found;
}

Value Projection::slice(TensorBuilder &builder) {
  if (sliced)
    return sliced;
  Extents whole = extents.getShape(linear);
  auto last = static_cast<int64_t>(whole.size()) - 1;
  auto same = llvm::find_if(linear->getUsers(), [&](Operation *user) {
    auto narrow = dyn_cast<NarrowOp>(user);
    return narrow && std::cmp_equal(narrow.getDim(), last) &&
           std::cmp_equal(narrow.getStart(), start) &&
           shapeOf(narrow).back() == columns &&
           narrow->isBeforeInBlock(&*builder.getInsertionPoint());
  });
  Value part = same != linear->user_end()
                   ? same->getResult(0)
                   : builder.narrow(linear, last, start, columns);
  whole.back() = columns;
  part = reshape(builder, part, whole, {batch, tokens, columns});
  return sliced = rotation ? rotate(builder, part) : part;
}

Value Projection::readTable(TensorBuilder &builder, Value table) const {
  return builder.transpose(builder.raiseRank(table, 4), 1, 2);
}

Value Projection::rotate(TensorBuilder &builder, Value rows) const {
  int64_t depth = shape.back().constant;
  Extents flat{batch, tokens, columns},
      split{batch, tokens, columns / depth, depth};
  Value heads = reshape(builder, rows, flat, split);
  Value sines = signSines(builder, readTable(builder, rotation->sines), depth);
  Value straight =
            builder.apply<MulOp>(heads, readTable(builder, rotation->cosines)),
        crossed = builder.apply<MulOp>(swapHalves(builder, heads), sines);
  return reshape(builder,
                 builder.elementwise(AddOp::getOperationName(),
                                     {straight, crossed}, elementTypeOf(heads)),
                 split, flat);
}

/// Takes a bound on each column to one on each rotated column, for each
/// sequence if the tables differ.
Value Projection::boundRotated(TensorBuilder &builder, Value sizes) const {
  OperandPacker packer(builder, 1);
  int64_t depth = shape.back().constant;
  auto scale = [&](Value heads, Value table) {
    Value magnitudes = packer.apply<AbsOp>(readTable(builder, table));
    return packer.apply<MulOp>(
        heads, packer.reduce(ReductionKind::Max, magnitudes, 1));
  };
  sizes = builder.reshape(sizes, {columns / depth, depth});
  sizes =
      packer.apply<AddOp>(scale(sizes, rotation->cosines),
                          scale(swapHalves(builder, sizes), rotation->sines));
  return builder.reshape(sizes, {shapeOf(sizes).front(), 1, columns});
}

Value Projection::splitIntoHeads(TensorBuilder &builder, Value rows) const {
  int64_t depth = shape.back().constant, heads = columns / depth;
  rows = reshape(builder, rows, {batch, tokens, columns},
                 {batch, tokens, heads, depth});
  return reshape(builder, builder.transpose(rows, 1, 2),
                 {batch, heads, tokens, depth}, shape);
}

Value Projection::rebuild(TensorBuilder &builder) {
  return splitIntoHeads(builder, slice(builder));
}

static Value sumSquares(TensorBuilder &builder, Value matrix) {
  OperandPacker packer(builder, 1);
  return packer.reduce(ReductionKind::Sum, packer.apply<SquareOp>(matrix),
                       typeOf(matrix).getRank() - 1);
}

/// Ahead of the product, so that a row kernel is done with the input before it
/// splits it.
Value Projection::sumInputSquares() const {
  NewOps built(linear);
  TensorBuilder builder(linear);
  MulOp norm = findDeferredNorm(linear.getInput());
  Value squares =
      sumSquares(builder, norm ? norm.getInput() : linear.getInput());
  if (norm) {
    OperandPacker packer(builder, 1);
    squares =
        packer.apply<MulOp>(squares, packer.apply<SquareOp>(norm.getOther()));
  }
  // The input has passed the same check.
  (void)built.addTo(extents);
  return squares;
}

/// |x·w + b| is at most ‖x‖ ‖w‖ + |b|, and that is NaN or infinite if any of
/// them is.
Value Projection::bound(TensorBuilder &builder) const {
  OperandPacker packer(builder, 1);
  Type f32 = builder.getF32Type();
  // A square below the least normal float may have vanished.
  auto takeRoot = [&](Value squares) {
    double lost =
        0x1p-126 * static_cast<double>(shapeOf(linear.getWeight()).back());
    return packer.apply<SqrtOp>(
        packer.apply<AddOp>(squares, builder.number(lost, f32)));
  };
  auto takeColumns = [&](Value vector) {
    vector = builder.narrow(builder.reshape(vector, shapeOf(linear).back()), 0,
                            start, columns);
    return rotation ? boundRotated(builder, vector) : vector;
  };

  Extents rows = extents.getShape(linear);
  rows.back() = 1;
  Value squares = reshape(builder, sumInputSquares(), rows, {batch, tokens, 1});
  Value largest = packer.apply<MulOp>(
      takeRoot(packer.reduce(ReductionKind::Max, squares, 1)),
      takeColumns(takeRoot(sumSquares(builder, linear.getWeight()))));
  if (Value bias = linear.getBias())
    largest =
        packer.apply<AddOp>(largest, takeColumns(packer.apply<AbsOp>(bias)));
  // The heads may overflow their own type.
  return castTo(builder,
                packer.apply<MulOp>(largest, builder.number(kSlack, f32)),
                elementTypeOf(linear));
}

OperandPacker::ScaledColumns Projection::scale(TensorBuilder &builder,
                                               int64_t terms) {
  Value largest = bound(builder);
  OperandPacker::ScaledColumns scaled =
      OperandPacker(builder, terms).scaleColumns(slice(builder), largest);
  for (Value &plane : scaled.planes)
    plane = splitIntoHeads(builder, plane);
  Extents units = shape;
  units.end()[-2] = 1;
  scaled.units = reshape(builder, scaled.units, {batch, 1, columns}, units);
  return scaled;
}
