//===- Packing.cpp - The tensor cores' operands, on the CPU ---------------===//
//
// The formats are those of product/packed_weight.cuh and product/careful.cuh.
//
//===----------------------------------------------------------------------===//

#include "Packing.h"
#include "Arrays.h"
#include "Windows.h"

#include <cmath>
#include <cstring>

using namespace fuser;

/// The states of a weight's row other than a number of notes.
constexpr double kPlain = -1, kAllZero = -2;

static int64_t getLength(const Tensor &matrix) {
  return matrix.getShape().back();
}

static int64_t countRows(const Tensor &matrix) {
  return llvm::product_of(matrix.getShape().drop_back());
}

/// The index of an element's `hi`. Its `lo` is half a line further.
static int64_t locate(const Tensor &lines, int64_t terms, int64_t row,
                      int64_t place) {
  int64_t perLine = PackOp::kLineElements / terms;
  return row * getLength(lines) + place / perLine * PackOp::kLineElements +
         place % perLine;
}

static double unpack(const Tensor &lines, int64_t terms, int64_t row,
                     int64_t place) {
  int64_t at = locate(lines, terms, row, place);
  double hi = lines.get(at);
  return terms == 2 && std::isfinite(hi)
             ? hi + lines.get(at + PackOp::kLineElements / 2)
             : hi;
}

/// Whether a plain row has a NaN in the word of its lines at `place`.
static bool holdsNan(const Tensor &lines, int64_t terms, int64_t place) {
  return place < getLength(lines) / 2 && place % (32 * terms) == 0;
}

/// The bytes of an element of a plain row.
static const char *locatePlain(const Tensor &lines, const Tensor &notes,
                               int64_t terms, int64_t row, int64_t place) {
  int64_t lineWords = getLength(lines) / 2, blockWords = 32 * terms;
  bool isDisplaced = holdsNan(lines, terms, place);
  if (!isDisplaced && place < lineWords)
    return lines.getData() + (row * lineWords + place) * sizeof(float);
  int64_t word = isDisplaced ? place / blockWords
                             : llvm::divideCeilSigned(lineWords, blockWords) +
                                   place - lineWords;
  return notes.getData() + (row * getLength(notes) + 1 + word) * sizeof(float);
}

void fuser::packRows(const Tensor &input, int64_t terms, Tensor &lines) {
  for (int64_t index : llvm::seq(input.getElementCount())) {
    int64_t at = locate(lines, terms, index / getLength(input),
                        index % getLength(input));
    lines.set(at, input.get(index));
    if (terms == 2)
      lines.set(at + PackOp::kLineElements / 2,
                input.get(index) - lines.get(at));
  }
}

void fuser::packWeight(const Tensor &weight, const Tensor &faint,
                       const Tensor &size, int64_t terms, Tensor &lines,
                       Tensor &notes) {
  packRows(weight, terms, lines);
  // Lines that are not rounded need no notes.
  if (lines.getType() == DType::F64)
    return;
  int64_t inner = getLength(weight);
  auto capacity = static_cast<double>(PackWeightOp::getCapacity(inner, terms));
  for (int64_t row : llvm::seq(countRows(weight))) {
    bool isPlain = !(faint.get(row) <= capacity);
    int64_t note = row * getLength(notes);
    notes.set(note, isPlain              ? kPlain
                    : size.get(row) == 0 ? kAllZero
                                         : faint.get(row));
    for (int64_t place : llvm::seq(inner)) {
      auto value = static_cast<float>(weight.get(row * inner + place));
      if (isPlain) {
        std::memcpy(
            const_cast<char *>(locatePlain(lines, notes, terms, row, place)),
            &value, sizeof value);
        if (holdsNan(lines, terms, place))
          lines.write(row * getLength(lines) + 2 * place, {NAN, NAN});
      } else if (value != 0 &&
                 std::fabs(value) < PackOp::getFaintLimit(terms)) {
        notes.write(note += 2, {static_cast<double>(place), value});
      }
    }
  }
}

static void unpackWeight(const Tensor &lines, const Tensor &notes,
                         int64_t terms, Tensor &weight) {
  std::vector<double> values(getLength(weight));
  for (int64_t row : llvm::seq(countRows(weight))) {
    int64_t first = row * getLength(notes);
    double state = notes.get(first);
    for (auto [index, value] : llvm::enumerate(values)) {
      auto place = static_cast<int64_t>(index);
      float plain = 0;
      if (state == kPlain)
        std::memcpy(&plain, locatePlain(lines, notes, terms, row, place),
                    sizeof plain);
      value = state == kPlain ? plain : unpack(lines, terms, row, place);
    }
    for (int64_t note = 1; note <= static_cast<int64_t>(state); ++note)
      values[static_cast<size_t>(notes.get(first + 2 * note))] =
          notes.get(first + 2 * note + 1);
    for (double &value : values)
      value /= PackOp::kScaledSize;
    weight.write(row * getLength(weight), values);
  }
}

namespace {
/// Turns the sides of one product into plain matrices in f64.
struct Unpacker {
  PackedProductOp product;
  llvm::ArrayRef<Tensor> operands;
  int64_t terms, inner = 0;

  const Tensor &get(mlir::Value operand) const {
    return operands[llvm::find(product->getOperands(), operand).getIndex()];
  }

  /// The element `place` of a row that is not noted. `at` is its offset in the
  /// operand in f32.
  double read(const PackedOperand &side, int64_t row, int64_t place, int64_t at,
              bool isWeight) const;
  llvm::Expected<Tensor> run(const PackedOperand &side, bool isWeight) const;
};
} // namespace

double Unpacker::read(const PackedOperand &side, int64_t row, int64_t place,
                      int64_t at, bool isWeight) const {
  const Tensor &values = get(side.values);
  if (side.format == OperandFormat::Plain)
    return values.get(side.isTransposed ? at : row * getLength(values) + place);
  if (side.format == OperandFormat::SplitOnChip) {
    double centre = side.guard ? get(side.guard).get(0) : 0;
    return roundTo(values.getType(),
                   (values.get(at) - centre) * get(side.scales).get(place));
  }

  double run =
      get(side.scales)
          .get(side.scalesBlocks() ? at / PackedProductOp::kBlockTerms : row);
  double scale = run == 0 ? 0 : std::ldexp(1, std::ilogb(run));
  double size = scale * PackOp::kScaledSize * PackOp::kScaledSize;
  if (run != scale || inner <= PackOp::kFewTerms)
    return get(side.exact).get(at) / (isWeight && size != 0 ? size : 1);
  double value =
      side.isTransposed ? values.get(at) : unpack(values, terms, row, place);
  if (side.low && std::isfinite(value))
    value += get(side.low).get(at);
  return value / PackOp::kScaledSize * (isWeight ? 1 : size);
}

llvm::Expected<Tensor> Unpacker::run(const PackedOperand &side,
                                     bool isWeight) const {
  const Tensor &values = get(side.values);
  int64_t rows =
      side.isTransposed ? values.getElementCount() / inner : countRows(values);
  llvm::Expected<Tensor> plain = Tensor::allocate(DType::F64, {rows, inner});
  if (!plain)
    return plain;
  if (side.format == OperandFormat::Noted) {
    unpackWeight(values, get(side.exact), terms, *plain);
    return plain;
  }
  int64_t across = getLength(values);
  for (int64_t index : llvm::seq(rows * inner)) {
    int64_t row = index / inner, place = index % inner;
    int64_t at = side.isTransposed
                     ? (row / across * inner + place) * across + row % across
                     : index;
    plain->set(index, read(side, row, place, at, isWeight));
  }
  return plain;
}

/// Puts NaN where an infinity of `lhs` meets a mark. The rows of `marks` from
/// `start` are the columns of `slice`.
static void meetMarks(const Tensor &lhs, const Tensor &marks, int64_t start,
                      Tensor &slice) {
  int64_t inner = getLength(lhs), columns = getLength(slice);
  for (int64_t index : llvm::seq(lhs.getElementCount()))
    if (std::isinf(lhs.get(index)))
      for (int64_t column : llvm::seq(columns))
        if (marks.get((start + column) * inner + index % inner) != 0)
          slice.set(index / inner * columns + column, NAN);
}

static void swapColumns(Tensor &slice, int64_t distance) {
  for (int64_t index : llvm::seq(slice.getElementCount())) {
    if ((index & distance) != 0)
      continue;
    double lower = slice.get(index);
    slice.set(index, slice.get(index + distance));
    slice.set(index + distance, lower);
  }
}

llvm::Error fuser::multiplyPacked(PackedProductOp product,
                                  llvm::ArrayRef<Tensor> operands,
                                  llvm::MutableArrayRef<Tensor> results,
                                  llvm::function_ref<void(double)> advance) {
  auto [input, weight] = getSides(product);
  auto listed = llvm::to_vector(operands);
  if (!input.axes.empty()) {
    auto shape = llvm::to_vector(results.front().getShape());
    shape.back() = getLength(operands[1]);
    if (llvm::Error error =
            Tensor::allocate(DType::F64, shape).moveInto(listed[0]))
      return error;
    listWindows(operands[0], input.axes, listed[0]);
    operands = listed;
  }
  Unpacker unpacker{product, operands,
                    static_cast<int64_t>(product.getTerms())};
  auto getInnerSize = [&](const PackedOperand &side) {
    return side.getInnerSize(unpacker.get(side.getUnpacked()).getShape());
  };
  int64_t inner = unpacker.inner =
      std::min(getInnerSize(input), getInnerSize(weight));
  // The results start as zeros.
  if (inner == 0)
    return llvm::Error::success();
  if (input.format == OperandFormat::SplitOnChip &&
      unpacker.get(input.scales).getElementCount() < inner)
    return llvm::createStringError(
        "the scales are shorter than the input's rows");
  Tensor lhs, rhs;
  if (llvm::Error error = unpacker.run(input, false).moveInto(lhs))
    return error;

  std::optional<size_t> unpacked;
  for (auto [first, slice] : llvm::zip(product.getStarts(), results)) {
    auto [matrix, start] = weight.findRow(first);
    PackedOperand side = weight;
    side.values = weight.getMatrix(matrix);
    if (std::exchange(unpacked, matrix) != matrix)
      if (llvm::Error error = unpacker.run(side, true).moveInto(rhs))
        return error;
    int64_t weightRows =
        unpacker.get(side.values).getShape()[weight.getRowDim()];
    int64_t allRows = countRows(slice), columns = getLength(slice);
    int64_t rows =
        product.isBatched() ? slice.getShape().drop_back().back() : allRows;
    double share = static_cast<double>(rows) /
                   static_cast<double>(allRows * std::ssize(results));
    // An operand with one matrix wraps around to it.
    for (int64_t row = 0; row < allRows; row += rows)
      multiplyMatrices(
          {lhs, row % countRows(lhs) * inner, rows, inner},
          {rhs, (row / rows * weightRows % countRows(rhs) + start) * inner,
           columns, inner},
          inner, nullptr, slice, row * columns,
          [&](double done) { advance(done * share); });
    if (weight.guard)
      meetMarks(lhs, unpacker.get(weight.guard), start, slice);
  }
  for (auto [result, slice] : llvm::zip(product.getSlices(), results))
    if (int64_t swap = product.getSwap(result))
      swapColumns(slice, swap);
  return llvm::Error::success();
}
