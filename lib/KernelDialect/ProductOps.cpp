//===- ProductOps.cpp - The tensor-core product ---------------------------===//

#include "fuser/KernelDialect/ProductOps.h"
#include "fuser/Dialect/Shapes.h"
#include "fuser/Dialect/WindowOps.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/OpImplementation.h"

using namespace mlir;
using namespace fuser;

#include "fuser/KernelDialect/ProductEnums.cpp.inc"

#define GET_OP_CLASSES
#include "fuser/KernelDialect/ProductOps.cpp.inc"

void KernelDialect::addProductOps() {
  addOperations<
#define GET_OP_LIST
#include "fuser/KernelDialect/ProductOps.cpp.inc"
      >();
}

/// The numbers of an axis in `windows`.
constexpr std::array kAxisNumbers{&WindowAxis::taps, &WindowAxis::stride,
                                  &WindowAxis::dilation, &WindowAxis::before,
                                  &WindowAxis::after};

WindowAxes PackedProductOp::getAxes() {
  ArrayRef<int64_t> numbers = getWindows().value_or(ArrayRef<int64_t>());
  WindowAxes axes(numbers.size() / kAxisNumbers.size());
  for (WindowAxis &axis : axes)
    for (auto member : kAxisNumbers)
      axis.*member = numbers.consume_front();
  return axes;
}

void PackedProductOp::inferSizes(SizeInference &sizes) {
  if (getWindows())
    return inferWindowSizes(getAxes(), 1, getResult(0), sizes);
  if (!isBatched())
    return sizes.keepRows();
  sizes.broadcast(0, getInputTransposed() ? 2 : 1);
  sizes.broadcast(1, 2);
}

bool PackedOperand::takeAids(ValueRange &aids, int64_t terms) {
  bool hadAll = true;
  auto take = [&](Value &aid) {
    hadAll &= !aids.empty();
    if (hadAll) {
      aid = aids.front();
      aids = aids.drop_front();
    }
  };
  if (format != OperandFormat::Plain)
    take(scales);
  if (format == OperandFormat::SplitOnChip)
    exact = values;
  else if (format != OperandFormat::Plain)
    take(exact);
  if (isTransposed && terms == 2)
    take(low);
  if (!aids.empty() &&
      (format == OperandFormat::Noted ||
       (format == OperandFormat::SplitOnChip && shapeOf(aids.front()).empty())))
    take(guard);
  return hadAll;
}

void PackedOperand::appendAids(SmallVectorImpl<Value> &aids) const {
  for (Value aid :
       {scales, format == OperandFormat::SplitOnChip ? Value() : exact, low,
        guard})
    if (aid)
      aids.push_back(aid);
  aids.append(stacked);
}

PackedOperand::Row PackedOperand::findRow(int64_t row) const {
  size_t matrix = 0;
  for (; matrix < stacked.size() && row >= shapeOf(getMatrix(matrix)).front();
       ++matrix)
    row -= shapeOf(getMatrix(matrix)).front();
  return {matrix, row};
}

bool PackedOperand::scalesBlocks() const {
  return format == OperandFormat::Scaled &&
         typeOf(scales).getRank() > typeOf(values).getRank();
}

int64_t PackedOperand::getRowDim() const {
  return typeOf(values).getRank() - (isTransposed ? 1 : 2);
}

/// Returns whether the op's aids are just those that its formats ask for.
static bool findSides(PackedProductOp product, PackedOperand &input,
                      PackedOperand &weight) {
  input = {product.getInput(), product.getInputFormat(),
           product.getInputTransposed()};
  input.axes = product.getAxes();
  weight = {product.getWeight(), product.getWeightFormat(),
            product.getWeightTransposed()};
  ValueRange aids = product.getAids();
  auto terms = static_cast<int64_t>(product.getTerms());
  if (!input.takeAids(aids, terms) || !weight.takeAids(aids, terms))
    return false;
  weight.stacked = aids;
  return llvm::all_of(aids, [&](Value matrix) {
    return weight.format == OperandFormat::Plain && !weight.isTransposed &&
           typeOf(matrix).hasStaticShape() && typeOf(matrix).getRank() == 2 &&
           shapeOf(matrix).drop_front() ==
               shapeOf(weight.values).drop_front() &&
           elementTypeOf(matrix) == elementTypeOf(weight.values);
  });
}

std::pair<PackedOperand, PackedOperand>
fuser::getSides(PackedProductOp product) {
  PackedOperand input, weight;
  findSides(product, input, weight);
  return {input, weight};
}

PackedProductOp fuser::createPackedProduct(OpBuilder &builder, Location loc,
                                           TypeRange slices,
                                           const PackedOperand &input,
                                           const PackedOperand &weight,
                                           int64_t terms,
                                           ArrayRef<int64_t> starts) {
  SmallVector<Value> aids;
  input.appendAids(aids);
  weight.appendAids(aids);
  SmallVector<int64_t> windows;
  for (const WindowAxis &axis : input.axes)
    for (auto member : kAxisNumbers)
      windows.push_back(axis.*member);
  return PackedProductOp::create(
      builder, loc, slices, input.values, weight.values, aids, terms, starts,
      input.format, weight.format, input.isTransposed, weight.isTransposed,
      nullptr,
      windows.empty() ? nullptr : builder.getDenseI64ArrayAttr(windows));
}

int64_t PackedProductOp::getSwap(Value result) {
  return getSwaps() ? (*getSwaps())[cast<OpResult>(result).getResultNumber()]
                    : 0;
}

int64_t PackedProductOp::getSwap() {
  return getSwaps() ? *llvm::max_element(*getSwaps()) : 0;
}

Value PackedProductOp::getUnswapped(Value result) {
  if (getSwap(result) == 0)
    return result;
  int64_t start = getStarts()[cast<OpResult>(result).getResultNumber()];
  for (auto [other, own] : llvm::zip(getSlices(), getStarts()))
    if (own == start && shapeOf(other) == shapeOf(result) &&
        getSwap(other) == 0)
      return other;
  return nullptr;
}

bool PackedProductOp::isBatched() {
  return typeOf(getWeight()).getRank() > 2 || getInputTransposed();
}

bool PackedProductOp::isPlain() {
  return getInputFormat() == OperandFormat::Plain && getAids().empty() &&
         !getWeightTransposed() && !isBatched() &&
         getStarts() == ArrayRef<int64_t>(0L) &&
         ShapedType::isStatic(shapeOf(getInput()).back());
}

static LogicalResult verifyFormats(PackedProductOp op,
                                   const PackedOperand &input,
                                   const PackedOperand &weight) {
  using enum OperandFormat;
  if (input.format == Noted || weight.format == SplitOnChip ||
      (input.format == Plain) != (weight.format == Plain))
    return op.emitOpError("cannot multiply these formats");
  if (op.getTerms() == 2 && input.format == Plain)
    return op.emitOpError("needs scaling for two terms");
  if (weight.scalesBlocks() ||
      (op.getTerms() == 1 &&
       (input.format == SplitOnChip || input.scalesBlocks())))
    return op.emitOpError("scales blocks only of an input with two terms");
  if (weight.guard &&
      typeOf(weight.guard) !=
          RankedTensorType::get(
              {shapeOf(weight.values).front(),
               input.getInnerSize(shapeOf(input.getUnpacked()))},
              BFloat16Type::get(op.getContext())))
    return op.emitOpError("needs a bf16 mark for each element of the weight");
  for (const PackedOperand &side : {input, weight}) {
    if (side.isTransposed && side.format != Plain && side.format != Scaled)
      return op.emitOpError("cannot take this format transposed");
    if (side.format != Scaled)
      continue;
    Shape runs =
        reduceShape(shapeOf(side.values),
                    typeOf(side.values).getRank() - 1 - side.isTransposed);
    if (side.scalesBlocks())
      runs.insert(runs.end() - 1,
                  llvm::divideCeilSigned(shapeOf(side.values).back(),
                                         2 * PackedProductOp::kBlockTerms));
    if (shapeOf(side.scales) != ArrayRef(runs))
      return op.emitOpError("needs a scale for each run");
  }
  return success();
}

LogicalResult PackedProductOp::verify() {
  if (getTerms() != 1 && getTerms() != 2)
    return emitOpError("needs one or two terms");
  bool isTf32 = elementTypeOf(getWeight()).isF32() &&
                getWeightFormat() == OperandFormat::Plain &&
                !getInputTransposed() && !getWeightTransposed();
  if (typeOf(getWeight()).getElementTypeBitWidth() != 16 && !isTf32)
    return emitOpError("needs terms of 16 bits, or plain rows of f32");
  if (typeOf(getWeight()).getRank() < 2 ||
      ShapedType::isDynamic(
          shapeOf(getWeight()).drop_back(!getWeightTransposed()).back()))
    return emitOpError("needs a matrix of static rows as its weight");
  if (typeOf(getInput()).getRank() < (isBatched() ? 2 : 1))
    return emitOpError("needs a matrix as its input");
  PackedOperand input, weight;
  if (!findSides(*this, input, weight))
    return emitOpError("needs the aids that its formats name");
  if (failed(verifyFormats(*this, input, weight)))
    return failure();
  if (getStarts().size() != getNumResults())
    return emitOpError("needs a start for each result");
  if (getSwaps() && (getSwaps()->size() != getNumResults() ||
                     llvm::any_of(getSlices(), [&](Value slice) {
                       int64_t swap = getSwap(slice);
                       return swap != 0 &&
                              (swap != getSwap() || !canSwap(swap) ||
                               !getUnswapped(slice) || shapeOf(slice).empty() ||
                               shapeOf(slice).back() % (2 * swap) != 0);
                     })))
    return emitOpError("cannot swap these columns");

  Shape rows(shapeOf(getInput()));
  rows.erase(rows.end() - 1 - input.isTransposed);
  if (getWindows()) {
    if (input.axes.size() != 2 || rows.size() != 3 || isBatched() ||
        input.format != OperandFormat::Plain || weight.isTransposed)
      return emitOpError("takes windows only over two axes of plain images");
    for (auto [size, axis] : llvm::zip(llvm::drop_begin(rows), input.axes))
      size = axis.countOutputs(size);
  }
  for (auto [start, slice] : llvm::zip(getStarts(), getSlices())) {
    ArrayRef<int64_t> shape = shapeOf(slice);
    if (shape.size() <= rows.size() ||
        (isBatched() ? shape.drop_back().back() != rows.back()
                     : shape.drop_back() != ArrayRef(rows)))
      return emitOpError("must keep the leading sizes of its input");
    auto [matrix, first] = weight.findRow(start);
    int64_t columns = shapeOf(weight.getMatrix(matrix))[weight.getRowDim()];
    if (start < 0 || shape.back() < 1 || shape.back() > columns - first)
      return emitOpError("has a slice outside the product");
  }
  return success();
}
