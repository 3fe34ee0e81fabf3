//===- ModelStep.cpp - One entry of a model's `ops` -----------------------===//

#include "ModelStep.h"
#include "fuser/Support/Spelling.h"

using namespace mlir;
using namespace fuser;

Extents OpenShapes::of(Value value) const {
  Extents shape = analysis.getShape(value);
  for (Extent &size : shape)
    size.perRow *= multiple;
  return shape;
}

std::nullptr_t ModelStep::fail(StringRef key, const Twine &message) {
  const Json *value = find(key);
  return reader.fail(value ? *value : object, getOpName() + ": " + message);
}

std::nullptr_t ModelStep::failOpen(StringRef key, const Twine &what) {
  return fail(key, "cannot " + what + " the size " +
                       quote(reader.getOpenSize()) +
                       ", which --dynamic leaves open; only a size that counts "
                       "rows can stay open");
}

const Json *ModelStep::find(StringRef key) const {
  const Json *value = object.find(key);
  return value && value->kind != Json::Kind::Null ? value : nullptr;
}

const Json &ModelStep::require(StringRef key) {
  static const Json absent;
  if (const Json *value = find(key))
    return *value;
  fail(key, "the key " + quote(key) + " is required");
  return absent;
}

Value ModelStep::readTensor(StringRef key) {
  return reader.readTensor(require(key));
}

Value ModelStep::readOptionalTensor(StringRef key) {
  return find(key) ? readTensor(key) : nullptr;
}

Value ModelStep::readInput() {
  if (find("input"))
    return readTensor("input");
  return previous ? previous
                  : fail("input", "the model has several inputs, so its first "
                                  "op needs the key 'input'");
}

double ModelStep::readNumber(StringRef key, std::optional<double> otherwise) {
  return otherwise && !find(key) ? *otherwise : reader.readNumber(require(key));
}

int64_t ModelStep::readInteger(StringRef key,
                               std::optional<int64_t> otherwise) {
  if (otherwise && !find(key))
    return *otherwise;
  // A list is no product here: PyTorch would take it for several values.
  const Json &value = require(key);
  if (value.kind == Json::Kind::Array && value.elements.size() != 1)
    fail(key, quote(key) + " takes one integer");
  return reader.readInteger(value);
}

bool ModelStep::readFlag(StringRef key) {
  const Json *value = find(key);
  return value && reader.expect(*value, Json::Kind::Boolean, "true or false") &&
         value->boolean;
}

int64_t ModelStep::wrapDim(StringRef key, int64_t dim, int64_t rank) {
  rank = std::max<int64_t>(rank, 1);
  if (dim >= -rank && dim < rank)
    return dim < 0 ? dim + rank : dim;
  fail(key, "the dimension " + Twine(dim) + " is out of range: expected " +
                Twine(-rank) + " to " + Twine(rank - 1));
  return 0;
}

int64_t ModelStep::readDim(StringRef key, int64_t rank,
                           std::optional<int64_t> otherwise) {
  return wrapDim(key, readInteger(key, otherwise), rank);
}

Shape ModelStep::readDims(StringRef key, int64_t rank) {
  const Json &value = require(key);
  if (value.kind != Json::Kind::Array)
    return {readDim(key, rank)};
  Shape dims;
  for (const Json &element : value.elements) {
    int64_t dim = wrapDim(key, reader.readInteger(element), rank);
    if (llvm::is_contained(dims, dim))
      fail(key, "the dimension " + Twine(dim) + " appears twice");
    else
      dims.push_back(dim);
  }
  return dims;
}

Shape fuser::mergeDims(ArrayRef<int64_t> shape, size_t first, size_t last) {
  ArrayRef<int64_t> merged = shape.take_front(last + 1).drop_front(first);
  Shape result(shape.take_front(first));
  result.push_back(ShapedType::isStaticShape(merged)
                       ? ShapedType::getNumElements(merged)
                       : ShapedType::kDynamic);
  llvm::append_range(result, shape.drop_front(last + 1));
  return result;
}

Shape fuser::dropDims(ArrayRef<int64_t> shape, ArrayRef<int64_t> dims) {
  Shape result;
  for (auto [dim, size] : llvm::enumerate(shape))
    if (!llvm::is_contained(dims, static_cast<int64_t>(dim)))
      result.push_back(size);
  return result;
}
