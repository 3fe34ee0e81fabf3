//===- OperandPacker.cpp - Operands for the tensor cores ------------------===//

#include "OperandPacker.h"
#include "Templates/Shared/Hopper.h"
#include "fuser/Kernels/Group.h"
#include "fuser/Transforms/ProductGuards.h"

using namespace mlir;
using namespace fuser;

constexpr double kScaledSize = PackOp::kScaledSize;
/// The least size of a run whose scale is a normal float.
constexpr double kLeastRunSize = 0x1p-126 * kScaledSize * kScaledSize;

double fuser::estimateProductLoss(int64_t inner) {
  // In the second line of a block, the steps of the small terms cut too.
  bool isOneLine = ShapedType::isStatic(inner) && inner <= 32;
  return estimateLoss(isOneLine ? llvm::divideCeilSigned(inner, 16) : 8);
}

Value OperandPacker::markAsScaling(Value value) {
  value.getDefiningOp()->setAttr(kScalingAttr, builder.getUnitAttr());
  return value;
}

Value OperandPacker::number(double value) {
  return builder.number(value, builder.getF32Type());
}

Value OperandPacker::reduce(ReductionKind kind, Value value, int64_t dim) {
  return markAsScaling(builder.reduce(kind, value, dim, elementTypeOf(value)));
}

OperandPacker::Sizes OperandPacker::measure(Value matrix, int64_t dim,
                                            double floor) {
  return roundSizes(reduce(ReductionKind::Max, apply<MagnitudeOp>(matrix), dim),
                    floor);
}

/// An epilogue has no time to test each element. So a block that is not finite
/// gets the greatest size, which makes its other elements faint.
OperandPacker::Sizes OperandPacker::measureBlocks(Value blocks) {
  Value largest = reduce(ReductionKind::Max, apply<AbsOp>(blocks),
                         typeOf(blocks).getRank() - 1);
  Value greatest = number(0x1p127);
  return roundSizes(apply<IfLessOp>(largest, greatest, largest, greatest),
                    kLeastRunSize);
}

OperandPacker::Sizes OperandPacker::roundSizes(Value largest, double floor) {
  Value size = apply<BinadeOp>(largest);
  Value divisor = apply<MaximumOp>(size, number(floor));
  return {divisor,
          apply<MinimumOp>(divisor, apply<MulOp>(size, number(0x1p100)))};
}

Value OperandPacker::scaleToTop(Value matrix, Sizes sizes) {
  return apply<MulOp>(matrix, apply<LiftOp>(sizes.divisor));
}

Value OperandPacker::buildRunScales(Sizes sizes, Value faint) {
  constexpr double kStep = PackedProductOp::kFaintStep,
                   kUnit = 1 / kScaledSize / kScaledSize;
  Value steps = apply<MinimumOp>(faint, number(1 / kStep - 1));
  return apply<MulOp>(
      sizes.factor,
      apply<AddOp>(apply<MulOp>(steps, number(kStep * kUnit)), number(kUnit)));
}

OperandPacker::ScaledRows OperandPacker::scaleRows(Value matrix) {
  Sizes rows = measure(matrix, 1, kLeastRunSize);
  return {scaleToTop(matrix, rows),
          apply<MulOp>(rows.factor, number(1 / kScaledSize))};
}

OperandPacker::ScaledColumns OperandPacker::scaleColumns(Value matrices,
                                                         Value largest) {
  if (!largest)
    largest = reduce(ReductionKind::Max, apply<AbsOp>(matrices),
                     typeOf(matrices).getRank() - 2);
  Sizes sizes = roundSizes(largest, kLeastRunSize);
  Value scaled = scaleToTop(matrices, sizes);
  ScaledColumns columns{
      {castTo(builder, scaled, builder.getF16Type())},
      apply<FmaOp>(largest, number(0),
                   apply<MulOp>(sizes.factor, number(1 / kScaledSize)))};
  if (terms == 2)
    columns.planes.push_back(castTo(builder,
                                    apply<SubOp>(scaled, columns.planes[0]),
                                    builder.getF16Type()));
  return columns;
}

/// A row of small integers, times any power of two, may well have exact sums,
/// and stays as it is.
Value OperandPacker::makeUpFor(double loss, Value weight) {
  if (terms != 2)
    return weight;
  // The least step of f16 then stands for 2^-10 of a row's largest element.
  Value tiny = apply<MulOp>(weight, number(0x1p-28));
  Value rest = apply<SubOp>(tiny, castTo(builder, tiny, builder.getF16Type()));
  Value growth =
      apply<IfEqualOp>(reduce(ReductionKind::Max, apply<AbsOp>(rest), 1),
                       number(0), number(0), number(loss));
  return apply<FmaOp>(weight, growth, weight);
}

Value OperandPacker::countIrregular(Value matrix, double faintLimit) {
  return reduce(ReductionKind::Sum,
                apply<AddOp>(apply<FaintOp>(matrix, number(faintLimit)),
                             apply<MulOp>(matrix, number(0))),
                1);
}

PackedOperand OperandPacker::keepPlain(Value matrix, bool isTransposed,
                                       Type type, int64_t alignment) {
  int64_t length = shapeOf(matrix).back();
  if (isTransposed || (ShapedType::isStatic(length) && length % alignment == 0))
    return {castTo(builder, matrix, type), OperandFormat::Plain, isTransposed};
  return {PackOp::create(builder, matrix, 1, type)};
}

OperandPacker::Packed OperandPacker::scale(Value matrix, bool isTransposed,
                                           bool inBlocks, double loss) {
  matrix = castTo(builder, matrix, builder.getF32Type());
  Shape shape(shapeOf(matrix));
  if (inBlocks) {
    shape.back() /= PackedProductOp::kBlockTerms;
    shape.push_back(PackedProductOp::kBlockTerms);
  }
  Value runs = inBlocks ? builder.reshape(matrix, shape) : matrix;
  int64_t dim = std::ssize(shape) - 1 - isTransposed;
  Sizes sizes =
      inBlocks ? measureBlocks(runs) : measure(runs, dim, kLeastRunSize);
  Type half = builder.getF16Type();
  auto buildScaled = [&] {
    Value top = scaleToTop(runs, sizes);
    if (loss == 0 || terms != 2)
      return top;
    return apply<IfEqualOp>(top, castTo(builder, top, half), top,
                            apply<FmaOp>(top, number(loss), top));
  };
  // Scaled, the faintest elements may be 0. But a column's count must follow
  // from them, or where it takes several kernels it would read the matrix
  // again.
  Value scaled = isTransposed ? buildScaled() : nullptr;
  Value limit =
      number(PackOp::getFaintLimit(terms) / (scaled ? 1 : kScaledSize));
  Value isFaint =
      scaled ? apply<FaintOp>(scaled, limit)
             : apply<FaintOp>(runs, apply<MulOp>(sizes.divisor, limit));
  Value faint = reduce(ReductionKind::Sum, isFaint, dim);

  PackedOperand operand{.format = OperandFormat::Scaled,
                        .isTransposed = isTransposed,
                        .scales = buildRunScales(sizes, faint)};
  if (isTransposed) {
    operand.values = castTo(builder, scaled, half);
    operand.exact = matrix;
    if (terms == 2)
      operand.low = castTo(builder, apply<SubOp>(scaled, operand.values), half);
    return {operand, sizes.divisor};
  }
  operand.values = PackOp::create(builder, buildScaled(), terms, half);
  operand.exact =
      markAsScaling(SpillOp::create(builder, runs.getType(), runs, faint));
  if (inBlocks) {
    shape.assign(shapeOf(matrix));
    operand.exact = builder.reshape(operand.exact, shape);
    shape.back() *= terms;
    operand.values = builder.reshape(operand.values, shape);
  }
  return {operand, sizes.divisor};
}

OperandPacker::Packed OperandPacker::balanceAndNote(Value weight,
                                                    Value &balance) {
  Sizes columns = measure(weight, 0, 0x1p-126);
  balance = builder.reshape(columns.factor, shapeOf(weight).back());
  Value balanced =
      apply<MulOp>(weight, apply<DivOp>(number(1), columns.divisor));
  Sizes rows = measure(balanced, 1, kLeastRunSize);
  Value scaled = makeUpFor(estimateProductLoss(shapeOf(weight).back()),
                           scaleToTop(balanced, rows));
  Value faint = countIrregular(scaled, PackOp::getFaintLimit(terms));
  auto packed =
      PackWeightOp::create(builder, scaled, faint, rows.factor, terms);
  return {{.values = packed.getLines(),
           .format = OperandFormat::Noted,
           .scales = apply<MagnitudeOp>(faint),
           .exact = packed.getNotes()},
          rows.divisor};
}

PackedOperand OperandPacker::splitOnChip(Value input, Value balance) {
  int64_t inner = shapeOf(input).back();
  if (int64_t missing = llvm::mod(-inner, PackedProductOp::kBlockTerms))
    balance = markAsScaling(builder.padWithZeros(balance, 0, 0, missing));
  SubOp centring = findCentring(input);
  return {.values = castTo(builder, centring ? centring.getInput() : input,
                           builder.getF32Type()),
          .format = OperandFormat::SplitOnChip,
          .scales = balance,
          .guard = centring ? centring.getOther() : Value()};
}
