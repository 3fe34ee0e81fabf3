//===- TensorBuilder.cpp - Builds tensor algebra on trial -----------------===//

#include "TensorBuilder.h"
#include "mlir/IR/IRMapping.h"

#include <cmath>

using namespace mlir;
using namespace fuser;
using namespace fuser::rules;

/// How far back to look for an op that is equal to a new one.
static constexpr size_t kMaxSearchedOps = 256;

static ArrayRef<int64_t> dropLeadingOnes(ArrayRef<int64_t> shape) {
  return shape.drop_while([](int64_t size) { return size == 1; });
}

//===----------------------------------------------------------------------===//
// Ownership
//===----------------------------------------------------------------------===//

TensorBuilder::TensorBuilder(Operation *root, Facts &facts)
    : facts(facts), builder(root), loc(root->getLoc()) {
  moveTo(root);
}

TensorBuilder::~TensorBuilder() { (void)prune({}); }

void TensorBuilder::moveTo(Operation *root) {
  builder.setInsertionPoint(root);
  // The user's name is for the root's value alone.
  auto named = dyn_cast<NameLoc>(root->getLoc());
  loc = named ? named.getChildLoc() : root->getLoc();
  firstLocalOp = ops.size();
  rootType = elementTypeOf(root->getResult(0));
  computeType = rootType.isF64() ? rootType : builder.getF32Type();
}

void TensorBuilder::restartInF64() {
  while (ops.size() > firstLocalOp)
    ops.pop_back_val()->erase();
  computeType = builder.getF64Type();
}

ArrayRef<Operation *> TensorBuilder::prune(ValueRange results) {
  llvm::SmallPtrSet<Value, 4> needed(llvm::from_range, results);
  SmallVector<Operation *> kept;
  for (Operation *op : llvm::reverse(ops)) {
    if (op->use_empty() && !needed.contains(op->getResult(0)))
      op->erase();
    else
      kept.push_back(op);
  }
  ops.clear();
  ops.insert_range(llvm::reverse(kept));
  firstLocalOp = ops.size();
  return ops.getArrayRef();
}

Value TensorBuilder::adopt(Operation *op) {
  for (Operation *other :
       ops.getArrayRef().drop_front(firstLocalOp).take_back(kMaxSearchedOps)) {
    if (other->getName() == op->getName() &&
        llvm::equal(other->getOperands(), op->getOperands()) &&
        other->getResultTypes() == op->getResultTypes() &&
        op->getName().compareOpProperties(other->getPropertiesStorage(),
                                          op->getPropertiesStorage()) &&
        other->getRawDictionaryAttrs() == op->getRawDictionaryAttrs()) {
      op->erase();
      return other->getResult(0);
    }
  }
  ops.insert(op);
  facts.update(op);
  return op->getResult(0);
}

Value TensorBuilder::clone(Operation *op, ValueRange operands, Type type) {
  Operation *copy = builder.clone(*op);
  copy->setLoc(loc);
  copy->setOperands(operands);
  copy->getResult(0).setType(type);
  return adopt(copy);
}

//===----------------------------------------------------------------------===//
// Types
//===----------------------------------------------------------------------===//

/// Returns null unless the op that computes `value` is free to change.
Value TensorBuilder::retype(Value value, Type elementType) {
  Operation *op = value.getDefiningOp();
  if (!op || !isa_and_present<FuserDialect>(op->getDialect()) ||
      isa<CastOp>(op) || !(hasBuilt(op) || facts.isParameter(value)))
    return nullptr;
  SmallVector<Value> operands = op->getOperands();
  if (op->hasTrait<View>()) {
    operands[0] = retype(operands[0], elementType);
    if (!operands[0])
      return nullptr;
  }
  return clone(op, operands, typeOf(value).clone(elementType));
}

Value TensorBuilder::convert(Value value, Type elementType) {
  if (elementTypeOf(value) == elementType)
    return value;
  Value retyped = retype(value, elementType);
  return retyped ? retyped : round(value, elementType);
}

Value TensorBuilder::round(Value value, Type elementType) {
  Value base = stripReshapes(value);
  return reshape(create<CastOp>(typeOf(base).clone(elementType), base),
                 shapeOf(value));
}

Value TensorBuilder::makeFinite(Value value) {
  if (rootType.isF64())
    defect = "in f64, an infinite factor could turn the result to NaN";
  return apply<ClampOp>(value, wideNumber(-kHuge), wideNumber(kHuge));
}

/// Undoes the rounding of a weight that an earlier rule computed.
Value TensorBuilder::unround(Value value) {
  if (typeOf(value).getElementTypeBitWidth() >=
          computeType.getIntOrFloatBitWidth() ||
      !facts.isParameter(value))
    return value;
  Value retyped = retype(value, computeType);
  return retyped ? retyped : value;
}

//===----------------------------------------------------------------------===//
// Views
//===----------------------------------------------------------------------===//

Value TensorBuilder::reshape(Value value, ArrayRef<int64_t> shape) {
  if (shapeOf(value) == shape)
    return value;
  auto inner = value.getDefiningOp<ReshapeOp>();
  if (inner && isReshapable(shapeOf(inner.getInput()), shape))
    return reshape(inner.getInput(), shape);
  if (!isReshapable(shapeOf(value), shape))
    defect = "it would reshape a tensor with several open sizes";
  return create<ReshapeOp>(value, shape);
}

Value TensorBuilder::raiseRank(Value value, size_t rank) {
  Shape shape(rank - shapeOf(value).size(), 1);
  llvm::append_range(shape, shapeOf(value));
  return reshape(value, shape);
}

Value TensorBuilder::unsqueeze(Value value, size_t dim) {
  Shape shape(shapeOf(value));
  shape.insert(shape.begin() + dim, 1);
  return reshape(value, shape);
}

Value TensorBuilder::permute(Value value, ArrayRef<int64_t> dims) {
  Value base = stripPadding(value);
  Dims order = translate(filterVarying(value, dims), value, base);
  while (auto inner = base.getDefiningOp<PermuteOp>()) {
    base = stripPadding(inner.getInput());
    order = translate(select(inner.getDims(), order), inner.getInput(), base);
  }
  if (!llvm::is_sorted(order))
    base = create<PermuteOp>(base, ArrayRef(placeDims(shapeOf(base), order)));
  return reshape(base, select(shapeOf(value), dims));
}

Value TensorBuilder::transpose(Value value, int64_t first, int64_t second) {
  auto dims = llvm::to_vector<4>(llvm::seq(typeOf(value).getRank()));
  std::swap(dims[first], dims[second]);
  return permute(value, dims);
}

Value TensorBuilder::narrow(Value value, int64_t dim, int64_t start,
                            int64_t length) {
  if (shapeOf(value)[dim] == length)
    return value;
  Shape shape(shapeOf(value));
  shape[dim] = length;
  Value base = stripPadding(value);
  return reshape(create<NarrowOp>(base, translate(dim, value, base).front(),
                                  start, length),
                 shape);
}

Value TensorBuilder::unfold(Value value, int64_t size, int64_t step) {
  return create<UnfoldOp>(value, size, step);
}

Value TensorBuilder::broadcast(Value value, ArrayRef<int64_t> shape) {
  if (dropLeadingOnes(shapeOf(value)) == dropLeadingOnes(shape))
    return reshape(value, shape);
  if (llvm::count(shape, ShapedType::kDynamic) !=
      llvm::count(shapeOf(value), ShapedType::kDynamic))
    defect = "it would broadcast to an open size";
  return create<BroadcastOp>(value, shape);
}

Value TensorBuilder::concat(ValueRange values, int64_t dim) {
  return create<ConcatOp>(values, dim);
}

//===----------------------------------------------------------------------===//
// Arithmetic
//===----------------------------------------------------------------------===//

Value TensorBuilder::number(double value) {
  if (!computeType.isF64() && std::isnormal(value) &&
      !std::isnormal(static_cast<float>(value)))
    defect = "a combined number would leave the range of f32";
  return create<ConstantOp>(value, computeType);
}

Value TensorBuilder::wideNumber(double value) {
  return create<ConstantOp>(value, builder.getF64Type());
}

Value TensorBuilder::apply(StringRef name, ArrayRef<Value> operands) {
  Shape shape = broadcastShapes(operands).value_or(Shape());
  Dims dims = getVaryingDims(shape);

  // Work in the shape beneath an operand that is as large as the result.
  Shape frame = shape;
  for (Value operand : llvm::reverse(operands))
    if (getVaryingDims(shapeOf(operand)).size() == dims.size())
      frame = Shape(shapeOf(stripPadding(operand)));

  Type elementType = computeType;
  SmallVector<Value> framed;
  for (Value operand : operands) {
    Shape sizes(frame.size(), 1);
    for (auto [dim, target] : llvm::zip(dims, getVaryingDims(frame))) {
      int64_t source = dim + typeOf(operand).getRank() - std::ssize(shape);
      sizes[target] = source < 0 ? 1 : shapeOf(operand)[source];
    }
    Value base = stripPadding(operand);
    if (shapeOf(base).size() > sizes.size() ||
        dropLeadingOnes(shapeOf(base)) != dropLeadingOnes(sizes))
      base = reshape(base, dropLeadingOnes(sizes));
    framed.push_back(unround(base));
    if (elementTypeOf(operand).isF64())
      elementType = elementTypeOf(operand);
  }
  Type type = RankedTensorType::get(broadcastShapes(framed).value_or(Shape()),
                                    elementType);
  return reshape(
      adopt(builder.create(loc, builder.getStringAttr(name), framed, type)),
      shape);
}

Value TensorBuilder::reduce(ReductionKind kind, Value value,
                            ArrayRef<int64_t> dims) {
  Value base = unround(stripPadding(value));
  Dims reduced = translate(filterVarying(value, dims), value, base);
  if (reduced.empty())
    return value;
  if (auto inner = base.getDefiningOp<PermuteOp>()) {
    Dims sources = select(inner.getDims(), reduced);
    llvm::sort(sources);
    return reshape(
        permute(reduce(kind, inner.getInput(), sources), inner.getDims()),
        reduceShape(shapeOf(value), dims));
  }
  Type type = RankedTensorType::get(
      reduceShape(shapeOf(base), reduced),
      elementTypeOf(base).isF64() ? elementTypeOf(base) : computeType);
  return reshape(create<ReduceOp>(type, kind, base, ArrayRef(reduced)),
                 reduceShape(shapeOf(value), dims));
}

/// Makes one dim of each group, in order. The dims that are in none have
/// size 1.
Value TensorBuilder::arrange(Value value, ArrayRef<Dims> groups) {
  Dims order;
  Shape shape;
  for (const Dims &group : groups) {
    order.append(group);
    shape.push_back(multiplySizes(select(shapeOf(value), group)));
  }
  for (int64_t dim : llvm::seq(typeOf(value).getRank()))
    if (!llvm::is_contained(order, dim))
      order.push_back(dim);
  return reshape(permute(value, order), shape);
}

Value TensorBuilder::contract(Value lhs, Value rhs, ArrayRef<int64_t> dims,
                              Type type, Value bias) {
  Shape shape =
      reduceShape(broadcastShapes({lhs, rhs}).value_or(Shape()), dims);
  Dims inner = filterVarying(lhs, dims), batch, rows, columns;
  for (int64_t dim : getVaryingDims(shape)) {
    bool inLhs = variesAlong(lhs, dim), inRhs = variesAlong(rhs, dim);
    (inLhs && inRhs ? batch : inLhs ? rows : columns).push_back(dim);
  }

  bool isLhsFixed = facts.isParameter(lhs), isRhsFixed = facts.isParameter(rhs);
  if (isLhsFixed && isRhsFixed && !bias &&
      (rows.empty() || columns.empty() || inner.empty()))
    return reduce(ReductionKind::Sum, apply<MulOp>(lhs, rhs), dims);
  // A parameter is the weight. Else the order that needs no transpose is best.
  bool areColumnsFirst = !columns.empty() && (rows.empty() || columns < rows);
  if (!bias && (isLhsFixed == isRhsFixed ? areColumnsFirst : isLhsFixed)) {
    std::swap(lhs, rhs);
    std::swap(rows, columns);
  }

  int64_t width = multiplySizes(select(shape, columns));
  if (type.isF64()) {
    lhs = unround(lhs);
    rhs = unround(rhs);
  } else {
    rhs = convert(rhs, type);
    // The row kernel reads an input of any type.
    if (!batch.empty() || isHalf(type) || width <= 0 ||
        width > kMaxRowKernelColumns)
      lhs = convert(lhs, type);
  }
  Type sumType = isHalf(type) ? builder.getF32Type() : type;
  Value lateBias = batch.empty() ? Value() : std::exchange(bias, nullptr);

  auto separately = [](ArrayRef<int64_t> list, ArrayRef<Dims> rest) {
    auto groups = llvm::map_to_vector(list, [](int64_t d) { return Dims{d}; });
    llvm::append_range(groups, rest);
    return groups;
  };
  Value product;
  if (batch.empty()) {
    Value input = arrange(lhs, separately(rows, inner));
    Value base = stripPadding(input);
    if (!shapeOf(base).empty() && shapeOf(base).back() == shapeOf(input).back())
      input = base;
    input = raiseRank(input, std::max<size_t>(shapeOf(input).size(), 2));
    if (bias)
      bias = reshape(broadcast(arrange(bias, separately(columns, {})),
                               select(shape, columns)),
                     width);
    Shape result(shapeOf(input));
    result.back() = width;
    product = create<LinearOp>(RankedTensorType::get(result, sumType), input,
                               arrange(rhs, {columns, inner}), bias);
  } else {
    Value input = arrange(lhs, separately(batch, {rows, inner}));
    Value other = arrange(rhs, separately(batch, {inner, columns}));
    product = convert(create<MatmulOp>(input, other), sumType);
  }

  Dims order = batch;
  order.append(rows);
  order.append(columns);
  Dims inverse =
      llvm::map_to_vector<4>(getVaryingDims(shape), [&](int64_t dim) {
        return static_cast<int64_t>(llvm::find(order, dim) - order.begin());
      });
  product =
      reshape(permute(reshape(product, select(shape, order)), inverse), shape);
  return lateBias ? apply<AddOp>(product, lateBias) : product;
}
