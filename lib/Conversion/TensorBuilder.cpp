//===- TensorBuilder.cpp - Builds fuser ops from formulas and axes --------===//

#include "TensorBuilder.h"
#include "fuser/Support/Check.h"

using namespace mlir;
using namespace fuser;

std::optional<double> fuser::getScalarNumber(Value value) {
  return value && typeOf(value).getRank() == 0 ? getNumber(value)
                                               : std::nullopt;
}

Value fuser::getWidened(Value value) {
  auto cast = value.getDefiningOp<CastOp>();
  bool widens = cast && typeOf(cast.getInput()).getElementTypeBitWidth() <
                            typeOf(value).getElementTypeBitWidth();
  return widens ? cast.getInput() : Value();
}

double fuser::roundToType(double number, Type type) {
  return FloatAttr::get(type, number).getValueAsDouble();
}

static Shape dropOnes(ArrayRef<int64_t> shape) {
  return llvm::filter_to_vector<4>(shape,
                                   [](int64_t size) { return size != 1; });
}

static ArrayRef<int64_t> dropLeadingOnes(ArrayRef<int64_t> shape) {
  return shape.drop_while([](int64_t size) { return size == 1; });
}

bool fuser::isSameButForOnes(ArrayRef<int64_t> lhs, ArrayRef<int64_t> rhs) {
  return dropOnes(lhs) == dropOnes(rhs);
}

Value TensorBuilder::number(double value, Type type) {
  return ConstantOp::create(*this, value, type);
}

/// f(squeeze(a), squeeze(b)) -> squeeze(f(a, b))
///
/// Linalg's reductions drop their dimensions and ours keep them. This keeps the
/// difference from coming between the steps of a spelled-out function.
Value TensorBuilder::applyBeforeSqueeze(StringRef name,
                                        ArrayRef<Value> operands, Type type) {
  ReshapeOp first;
  SmallVector<Value> inputs(operands);
  for (Value &input : inputs) {
    if (getScalarNumber(input))
      continue;
    auto squeeze = input.getDefiningOp<ReshapeOp>();
    if (!squeeze)
      return {};
    first = first ? first : squeeze;
    ArrayRef<int64_t> from = shapeOf(squeeze.getInput()), to = shapeOf(input);
    if (from.size() <= to.size() || !isSameButForOnes(from, to) ||
        from != shapeOf(first.getInput()) || to != shapeOf(first))
      return {};
    input = squeeze.getInput();
  }
  return first ? reshape(elementwise(name, inputs, type), shapeOf(first))
               : Value();
}

Value TensorBuilder::elementwise(StringRef name, ArrayRef<Value> operands,
                                 Type type) {
  OperationName opName(("fuser." + name).str(), getContext());
  auto *interface = opName.getInterface<ElementwiseOpInterface>();
  if (!interface || llvm::is_contained(operands, Value()) ||
      interface->getFunction().operands.size() != operands.size())
    return {};

  SmallVector<double> numbers;
  for (Value operand : operands)
    if (std::optional<double> value = getScalarNumber(operand))
      numbers.push_back(*value);
  if (numbers.size() == operands.size())
    return number(
        roundToType(interface->getFunction().evaluate(numbers.data()), type),
        type);

  if (Value result = applyBeforeSqueeze(name, operands, type))
    return result;
  std::optional<Shape> shape = broadcastShapes(operands);
  if (!shape)
    return {};
  return OpBuilder::create(getLoc(), opName.getIdentifier(), operands,
                           RankedTensorType::get(*shape, type))
      ->getResult(0);
}

Value TensorBuilder::call(StringRef name, ArrayRef<Value> operands, Type type,
                          ArrayRef<int64_t> dims) {
  if (llvm::is_contained(operands, Value()))
    return {};
  Value input = operands.front();
  RankedTensorType whole = typeOf(input).clone(type);
  auto reduced = [&] { return whole.clone(reduceShape(shapeOf(input), dims)); };
  if (std::optional<ReductionKind> kind = symbolizeReductionKind(name))
    return ReduceOp::create(*this, reduced(), *kind, input, dims);
  if (name == "softmax")
    return SoftmaxOp::create(*this, whole, input, dims);
  if (name == "log_softmax")
    return LogSoftmaxOp::create(*this, whole, input, dims);
  if (name != "normalize" && name != "var")
    return elementwise(name, operands, type);

  std::optional<double> setting = getScalarNumber(operands.back());
  if (!setting ||
      llvm::any_of(dims, [&](int64_t dim) { return whole.isDynamicDim(dim); }))
    return {};
  if (name == "var")
    return VarOp::create(*this, reduced(), input, dims, APFloat(*setting));
  return NormalizeOp::create(*this, whole, input, dims, APFloat(*setting));
}

Value TensorBuilder::formula(StringRef text, const Variables &variables,
                             Type type, ArrayRef<int64_t> dims) {
  DenseMap<const Formula *, Value> built;
  auto build = [&](auto &build, const FormulaRef &node) -> Value {
    if (node->isVariable())
      return variables.lookup(node->name);
    if (node->isNumber())
      return number(node->number, type);
    if (Value known = built.lookup(node.get()))
      return known;
    SmallVector<Value> operands;
    for (const FormulaRef &operand : node->operands)
      operands.push_back(build(build, operand));
    Value result = call(node->name, operands, type, dims);
    return built[node.get()] = result;
  };
  FormulaRef root = parseFormula(text);
  FUSER_CHECK(root, "a malformed formula");
  return build(build, root);
}

Value TensorBuilder::reshape(Value value, ArrayRef<int64_t> shape) {
  if (!value || !isReshapable(shapeOf(value), shape))
    return {};
  return createOrFold<ReshapeOp>(value, shape);
}

Value TensorBuilder::unwiden(Value value) {
  if (Value narrow = getWidened(value))
    return narrow;
  Operation *view = value.getDefiningOp();
  if (!isa_and_present<ReshapeOp, PermuteOp>(view))
    return value;
  Value input = unwiden(view->getOperand(0));
  if (input == view->getOperand(0))
    return value;
  if (auto permute = dyn_cast<PermuteOp>(view))
    return createOrFold<PermuteOp>(input, permute.getDims());
  return reshape(input, shapeOf(value));
}

Value TensorBuilder::withRank(Value value, int64_t rank) {
  if (!value)
    return {};
  Shape shape(rank - typeOf(value).getRank(), 1);
  llvm::append_range(shape, shapeOf(value));
  return reshape(value, shape);
}

Value TensorBuilder::broadcast(Value value, ArrayRef<int64_t> shape) {
  if (!value || isSameButForOnes(shapeOf(value), shape))
    return reshape(value, shape);
  if (typeOf(value).getNumDynamicDims() !=
      static_cast<size_t>(llvm::count(shape, ShapedType::kDynamic)))
    return {};
  return createOrFold<BroadcastOp>(value, shape);
}

Value TensorBuilder::rearrange(Value value, ArrayRef<int64_t> from,
                               ArrayRef<int64_t> to) {
  if (!value)
    return {};
  ArrayRef<int64_t> input = shapeOf(value);
  from = from.take_back(input.size());
  Shape shape(to.size(), 1), order;
  for (auto [size, axis] : llvm::zip(shape, to)) {
    int64_t dim = llvm::find(from, axis) - from.begin();
    if (dim < std::ssize(from) && input[dim] != 1) {
      size = input[dim];
      order.push_back(dim);
    }
  }
  if (order.size() != dropOnes(input).size())
    return {};

  if (!llvm::is_sorted(order)) {
    // Dimensions of size 1 go first, so that they keep no two permutations
    // from cancelling.
    auto squeezed = [&](int64_t dim) {
      return static_cast<int64_t>(dropOnes(input.take_front(dim)).size());
    };
    value = createOrFold<PermuteOp>(reshape(value, dropOnes(input)),
                                    llvm::map_to_vector(order, squeezed));
  }
  bool broadcastsAsItIs =
      shapeOf(value).size() <= shape.size() &&
      dropLeadingOnes(shapeOf(value)) == dropLeadingOnes(shape);
  return broadcastsAsItIs ? value : reshape(value, shape);
}
