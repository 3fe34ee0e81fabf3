//===- Indexing.cpp - Importing lookups, and ops along a line -------------===//

#include "Operators.h"
#include "fuser/Support/Spelling.h"

using namespace mlir;
using namespace fuser;

static bool expectIndices(ModelStep &step, StringRef key, Value indices) {
  if (indices && !holdsIntegers(indices))
    step.fail(key, quote(key) + " must hold i32 or i64, not " +
                       getName(getDType(indices.getType())));
  return !step.hasFailed();
}

/// Reads the input of an op that needs a dimension of it.
static Value readRankedInput(ModelStep &step) {
  Value input = step.readInput();
  if (input && shapeOf(input).empty())
    return step.fail("input", "needs an input of rank 1 or more");
  return input;
}

/// Indexes as NumPy does. The indices' dimensions take the place of `dims` if
/// those are adjacent, and else come first.
static Value createIndexing(ModelStep &step, Value input,
                            ArrayRef<Value> indices, Shape dims, bool wraps) {
  int64_t added = std::ssize(*broadcastShapes(indices));
  int64_t place =
      dims.back() - dims.front() < std::ssize(dims) ? dims.front() : 0;
  Shape shape(shapeOf(input));
  int64_t later = std::ssize(shape) - place;
  shape.insert(shape.begin() + place, added, 1);
  for (int64_t &dim : dims)
    dim += added;

  // What repeated indices look up is repeated too, and need not be stored so.
  Shape whole = shape;
  llvm::copy(*broadcastShapes(indices), whole.begin() + place);
  auto aligned = llvm::map_to_vector(indices, [&](Value index) {
    if (auto repeated = index.getDefiningOp<BroadcastOp>();
        repeated && repeated.getType().hasStaticShape() &&
        ShapedType::isStaticShape(whole) && !llvm::is_contained(whole, 0))
      index = repeated.getInput();
    Shape own(place + added - typeOf(index).getRank(), 1);
    llvm::append_range(own, shapeOf(index));
    own.append(later, 1);
    return step.reshape(index, own);
  });
  Value result =
      step.create<GatherOp>(step.reshape(input, shape), aligned, dims, wraps);
  result = step.reshape(result, dropDims(shapeOf(result), dims));
  whole = dropDims(whole, dims);
  if (!result || shapeOf(result) == ArrayRef(whole))
    return result;
  return step.create<BroadcastOp>(typeOf(result).clone(whole), result);
}

static Value importEmbedding(ModelStep &step) {
  Value indices = step.readInput(), weight = step.readTensor("weight");
  if (!expectIndices(step, "input", indices))
    return nullptr;
  if (shapeOf(weight).size() != 2)
    return step.fail("weight", "'weight' must have rank 2, not " +
                                   step.formatShapeOf(weight));
  return createIndexing(step, weight, indices, {0}, /*wraps=*/false);
}

static Value importIndexSelect(ModelStep &step) {
  Value input = readRankedInput(step), index = step.readTensor("index");
  if (!expectIndices(step, "index", index))
    return nullptr;
  int64_t dim = step.readDim("dim", typeOf(input).getRank());
  if (shapeOf(index).size() > 1)
    return step.fail("index", "'index' must have rank 0 or 1, not " +
                                  step.formatShapeOf(index));
  if (shapeOf(index).empty())
    index = step.reshape(index, 1);
  return createIndexing(step, input, index, {dim}, /*wraps=*/false);
}

static Value importIndex(ModelStep &step) {
  Value input = readRankedInput(step);
  SmallVector<Value> indices = step.readTensors("indices");
  if (indices.empty())
    step.fail("indices", "takes a list of names in 'indices'");
  for (Value index : indices)
    expectIndices(step, "indices", index);
  if (step.hasFailed() || !step.expectBroadcast("indices", indices))
    return nullptr;
  int64_t rank = typeOf(input).getRank();
  if (std::ssize(indices) > rank)
    return step.fail("indices",
                     "too many indices for " + step.formatShapeOf(input));
  Shape dims = step.has("dims") ? step.readDims("dims", rank)
                                : listDims(std::ssize(indices));
  if (dims.size() != indices.size() || !llvm::is_sorted(dims))
    return step.fail("dims", "'dims' needs a dimension for each of 'indices', "
                             "in ascending order");
  return createIndexing(step, input, indices, dims, /*wraps=*/true);
}

static Value importGather(ModelStep &step) {
  Value input = readRankedInput(step), index = step.readTensor("index");
  if (!expectIndices(step, "index", index))
    return nullptr;
  Extents whole = step.model.getShape(input), part = step.model.getShape(index);
  int64_t dim = step.readDim("dim", std::ssize(whole));
  auto refuse = [&, shape = step.formatShapeOf(input)](const Twine &cause) {
    return step.fail("index", "cannot index " + shape + " with " +
                                  step.formatShapeOf(index) + ": " + cause);
  };
  if (whole.size() != part.size())
    return refuse("the ranks differ");
  // PyTorch broadcasts nothing here, and ignores what `index` does not reach.
  for (int64_t other : listDims(std::ssize(whole))) {
    if (other == dim || whole[other] == part[other])
      continue;
    if (!whole[other].isStatic() || !part[other].isStatic())
      return refuse("outside 'dim', an open size must be the same in both");
    if (part[other].constant > whole[other].constant)
      return refuse("outside 'dim', 'index' cannot be the larger");
    input = step.create<NarrowOp>(input, other, 0, part[other].constant);
  }
  return step.create<GatherOp>(input, index, ArrayRef(dim), /*wraps=*/false);
}

static Value importSelect(ModelStep &step) {
  Value input = readRankedInput(step);
  if (!input)
    return nullptr;
  int64_t dim = step.readDim("dim", typeOf(input).getRank());
  int64_t index = step.readInteger("index"), size = shapeOf(input)[dim];
  if (step.hasFailed())
    return nullptr;
  // No view can check an index against an open size.
  if (ShapedType::isDynamic(size))
    return createIndexing(step, input,
                          step.createNumber(static_cast<double>(index),
                                            step.builder.getI64Type()),
                          {dim}, /*wraps=*/true);
  if (index < -size || index >= size)
    return step.fail("index", "the index " + Twine(index) +
                                  " is not within dimension " + Twine(dim) +
                                  " of " + step.formatShapeOf(input));
  return step.reshape(
      step.create<NarrowOp>(input, dim, index < 0 ? index + size : index, 1),
      dropDims(shapeOf(input), dim));
}

static Value importCumsum(ModelStep &step) {
  Value input = readRankedInput(step);
  if (!input)
    return nullptr;
  int64_t dim = step.readDim("dim", typeOf(input).getRank());
  Type type =
      holdsFloats(input) ? elementTypeOf(input) : step.builder.getI64Type();
  if (step.has("dtype")) {
    type = step.readElementType("dtype");
    if (type.isInteger(1))
      return step.fail("dtype", "cannot sum in booleans");
    input = step.cast(input, type);
  }
  return step.create<CumsumOp>(typeOf(input).clone(type), input, dim);
}

template <typename Op>
static Value importSearch(ModelStep &step) {
  Value input = readRankedInput(step);
  if (!input)
    return nullptr;
  if (holdsBooleans(input))
    return step.fail("input", "'input' must not hold booleans; convert it with "
                              "the op 'to'");
  int64_t dim = step.readDim("dim", typeOf(input).getRank());
  if (shapeOf(input)[dim] == 0)
    return step.fail("dim", "the dimension " + Twine(dim) + " of " +
                                step.formatShapeOf(input) + " is empty");
  Value result =
      step.create<Op>(RankedTensorType::get(reduceShape(shapeOf(input), dim),
                                            step.builder.getI64Type()),
                      input, dim);
  return step.readFlag("keepdim")
             ? result
             : step.reshape(result, dropDims(shapeOf(result), dim));
}

void fuser::addIndexingOperators(Operators &operators) {
  auto add = [&](StringRef name, ArrayRef<StringRef> keys, auto import) {
    operators[name] = {SmallVector<StringRef>(keys), import, true};
  };
  add("embedding", {"weight"}, importEmbedding);
  add("index_select", {"dim", "index"}, importIndexSelect);
  add("index", {"indices", "dims"}, importIndex);
  add("gather", {"dim", "index"}, importGather);
  add("select", {"dim", "index"}, importSelect);
  add("cumsum", {"dim", "dtype"}, importCumsum);
  add("argmax", {"dim", "keepdim"}, importSearch<ArgmaxOp>);
  add("argmin", {"dim", "keepdim"}, importSearch<ArgminOp>);
}
