//===- Packing.cpp - The tensor cores' operands, on the CPU ---------------===//
//
// The formats are those of product/packed_weight.cuh and product/careful.cuh.
//
//===----------------------------------------------------------------------===//

#include "Packing.h"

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

llvm::Error fuser::unpackOperands(PackedProductOp product,
                                  llvm::ArrayRef<Tensor> operands,
                                  Tensor &input, Tensor &weight) {
  auto get = [&](mlir::Value operand) -> const Tensor & {
    return operands[llvm::find(product->getOperands(), operand).getIndex()];
  };
  const Tensor &exact = get(product.getExactInput()),
               &scales = get(product.getScales()),
               &weightLines = get(product.getWeight());
  auto terms = static_cast<int64_t>(product.getTerms());
  int64_t inner = getLength(exact);
  if (product.splitsInput() && scales.getElementCount() < inner)
    return llvm::createStringError(
        "the scales are shorter than the input's rows");
  if (llvm::Error error =
          Tensor::allocate(DType::F64, {countRows(weightLines), inner})
              .moveInto(weight))
    return error;
  if (llvm::Error error =
          Tensor::allocate(DType::F64, exact.getShape()).moveInto(input))
    return error;

  unpackWeight(weightLines, get(product.getNotes()), terms, weight);
  if (product.splitsInput()) {
    for (int64_t index : llvm::seq(input.getElementCount()))
      input.set(index, roundTo(exact.getType(),
                               exact.get(index) * scales.get(index % inner)));
    return llvm::Error::success();
  }
  const Tensor &lines = operands.front();
  int64_t runLength =
      product.scalesBlocks() ? PackedProductOp::kBlockTerms : inner;
  for (int64_t index : llvm::seq(input.getElementCount())) {
    double scale = scales.get(index / runLength);
    bool hasFaint = scale != 0 && scale != std::ldexp(1, std::ilogb(scale));
    input.set(index, hasFaint
                         ? exact.get(index)
                         : unpack(lines, terms, index / inner, index % inner) *
                               scale * PackOp::kScaledSize);
  }
  return llvm::Error::success();
}
