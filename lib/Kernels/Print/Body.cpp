//===- Body.cpp - The straight-line part of a kernel ----------------------===//

#include "fuser/Kernels/Body.h"
#include "fuser/Dialect/NanCheck.h"
#include "fuser/Dialect/Shapes.h"
#include "fuser/Dialect/Types.h"
#include "fuser/Kernels/Strides.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace fuser;
using llvm::formatv;

unsigned Body::add(Action action, bool isReduced, ArrayRef<unsigned> operands,
                   Scalar scalar) {
  nodes.push_back({std::move(action), isReduced,
                   SmallVector<unsigned, 2>(operands), std::nullopt, scalar});
  return nodes.size() - 1;
}

unsigned Body::convert(unsigned node, Scalar scalar) {
  if (nodes[node].scalar == scalar)
    return node;
  return add(Apply{formatv("Convert<{0}>", printScalar(scalar))},
             nodes[node].isReduced, node, scalar);
}

unsigned Body::round(unsigned node, DType type) {
  return add(Apply{formatv("RoundTo<{0}>", getCudaName(type))},
             nodes[node].isReduced, node, nodes[node].scalar);
}

static bool isF64(Value value) { return elementTypeOf(value).isF64(); }

Body::Scalar Body::getScalar(Value value) const {
  if (holdsIntegers(value))
    return Scalar::Integer;
  return interface.isWide() && !isF64(value) ? Scalar::Float : Scalar::T;
}

void Body::bind(Value value, std::string expression) {
  bind(value, [text = std::move(expression)](const Index &) { return text; });
}

void Body::bind(Value value, std::function<std::string(const Index &)> print) {
  bound[value] = std::move(print);
}

void Body::bind(Value value, Value source, const Index &offset) {
  unsigned node = evaluate(source, offset, false);
  known[value].push_back({Index(), false, node});
}

void Body::addPass(std::string callee, ArrayRef<std::string> arguments,
                   Value value) {
  add(Call{std::move(callee), SmallVector<std::string, 1>(arguments)}, false,
      evaluate(value, frame.elements, false));
}

void Body::storeResults(GroupOp group, std::optional<unsigned> slice) {
  OperandRange values = group.getBody()->getTerminator()->getOperands();
  for (auto [value, result] : llvm::zip_equal(values, group->getOpResults())) {
    if (slice && plan.resident.at(value) != slice)
      continue;
    auto pack = value.getDefiningOp<PackWeightOp>();
    if (std::optional<JoinedPart> part = JoinedPart::of(result)) {
      Size runs = *extents.getElementCount(value).divideExactly(part->length);
      scatter(value, interface.write(result),
              locate(value).restride({runs, part->length}, {part->pitch, 1}));
    } else if (!pack) {
      store(value, interface.write(result));
    } else if (value == pack.getLines()) {
      std::string lines = interface.write(result);
      storeWeight(pack, lines,
                  interface.write(group->getResult(
                      llvm::find(values, pack.getNotes()) - values.begin())));
    }
  }
}

void Body::storeWeight(PackWeightOp pack, StringRef lines, StringRef notes) {
  auto terms = static_cast<int64_t>(pack.getTerms());
  add(Call{formatv("packWeight<WeightRow<{0}, {1}, {2}>>", terms,
                   shapeOf(pack.getInput())[1], shapeOf(pack.getNotes())[1]),
           {"tile", lines.str(), notes.str(),
            printNumber(PackOp::getFaintLimit(terms), interface.isWide())}},
      false,
      {evaluate(pack.getFaint(), frame.reduced, true),
       evaluate(pack.getSize(), frame.reduced, true),
       evaluate(pack.getInput(), frame.elements, false)});
}

Index Body::locate(Value value) const {
  PermuteOp permute = plan.permuted.lookup(value);
  return permute ? lookAhead(permute, frame.elements, extents) : frame.elements;
}

void Body::scatter(Value value, StringRef pointer, const Index &offset) {
  addPass(formatv("tile.template scatter<{0}>",
                  offset.getLanes() != Index::Lanes::Scattered),
          {pointer.str(), "[&](At at) { return " + offset.print() + "; }"},
          value);
}

void Body::store(Value value, StringRef pointer) {
  if (plan.permuted.contains(value))
    return scatter(value, pointer, locate(value));
  if (auto pack = value.getDefiningOp<PackOp>())
    addPass(formatv("tile.template pack<{0}, {1}>", pack.getTerms(),
                    ShapedType::isDynamic(shapeOf(pack).back())),
            pointer.str(), pack.getInput());
  else if (auto spill = value.getDefiningOp<SpillOp>())
    add(Call{"tile.spill", {pointer.str()}}, false,
        {evaluate(spill.getFaint(), frame.reduced, true),
         evaluate(spill.getInput(), frame.elements, false)});
  else if (extents.getElementCount(value) == frame.elementCount)
    addPass("tile.store", pointer.str(), value);
  else
    add(Call{"tile.storeReduced", {pointer.str()}}, true,
        evaluate(value, frame.reduced, true));
}

unsigned Body::evaluate(Value value, const Index &offset, bool isReduced) {
  // The plan allows a resident value only at the place where it was made.
  bool isResident = plan.resident.contains(value);
  bool spreads = isResident && !isReduced && frame.spreadsReduced &&
                 extents.getElementCount(value) != frame.elementCount;
  if (isResident && !spreads)
    isReduced = extents.getElementCount(value) != frame.elementCount;
  Index place = !isResident ? offset
                : isReduced ? frame.reduced
                            : locate(value);

  if (auto found = known.find(value); found != known.end())
    for (const Evaluation &earlier : found->second)
      if (earlier.isReduced == isReduced && earlier.offset == place)
        return earlier.node;
  unsigned node =
      spreads ? evaluate(value, place, true) : build(value, place, isReduced);
  if (spreads)
    node = add(Spread{}, true, node, nodes[node].scalar);
  known[value].push_back({place, isReduced, node});
  return node;
}

unsigned Body::build(Value value, const Index &offset, bool isReduced) {
  if (auto found = bound.find(value); found != bound.end())
    return add(Given{found->second(offset)}, isReduced, {},
               holdsIntegers(value) ? Scalar::Integer : Scalar::T);
  if (!interface.computes(value))
    return add(describeLoad(value, offset), isReduced, {}, getScalar(value));
  if (std::optional<double> number = getNumber(value))
    return add(Number{*number}, true, {},
               holdsIntegers(value) ? Scalar::Integer : Scalar::T);

  Operation *op = value.getDefiningOp();
  if (isa<ArangeOp>(op))
    return add(Load{std::nullopt, offset}, isReduced, {}, Scalar::Integer);
  if (isa<ViewOpInterface>(op))
    return evaluate(op->getOperand(0), lookThrough(op, offset, extents),
                    isReduced);
  if (auto reduce = dyn_cast<ReduceOp>(op))
    return buildReduce(op, reduce.getKind());
  if (auto reduce = dyn_cast<PartialReduceOp>(op))
    return buildReduce(op, reduce.getKind());
  if (auto concat = dyn_cast<ConcatOp>(op))
    return buildConcat(concat, offset, isReduced);
  if (auto gather = dyn_cast<GatherOp>(op))
    return buildGather(gather, offset, isReduced);
  return buildElementwise(op, offset, isReduced);
}

unsigned Body::buildElementwise(Operation *op, const Index &offset,
                                bool isReduced) {
  Extents shape = extents.getShape(op->getResult(0));
  SmallVector<unsigned> operands;
  for (Value operand : op->getOperands())
    operands.push_back(evaluate(
        operand,
        offset.restride(shape, getBroadcastStrides(extents.getShape(operand),
                                                   shape.size())),
        isReduced));
  if (auto cast = dyn_cast<CastOp>(op))
    return buildCast(cast, operands.front());

  // f64 is slow, so only the ops that ask for it get it.
  Value result = op->getResult(0);
  Scalar floats = interface.isWide() && !getComputeType(op).isF64()
                      ? Scalar::Float
                      : Scalar::T;
  if (isChoice(op))
    return buildChoice(op, operands, floats, isReduced);
  Scalar scalar = holdsIntegers(result) ? Scalar::Integer : floats;
  std::string function =
      isa<AddOp>(op) ? "Add"
      : isa<SubOp>(op)
          ? "Subtract"
          : interface.declare(cast<ElementwiseOpInterface>(op).getFunction(),
                              holdsFloats(result));
  for (unsigned &operand : operands)
    operand = convert(operand, scalar);
  unsigned node = add(Apply{function}, isReduced, operands, scalar);
  return elementTypeOf(result).isInteger(32) ? round(node, DType::I32) : node;
}

unsigned Body::buildChoice(Operation *op, MutableArrayRef<unsigned> operands,
                           Scalar floats, bool isReduced) {
  Value result = op->getResult(0);
  Scalar compared = llvm::all_of(op->getOperands().take_front(2), holdsIntegers)
                        ? Scalar::Integer
                        : floats;
  Scalar chosen = holdsIntegers(result) ? Scalar::Integer : floats;
  for (auto [index, operand] : llvm::enumerate(operands))
    operand = convert(operand, index < 2 ? compared : chosen);
  std::string function =
      interface.declare(cast<ElementwiseOpInterface>(op).getFunction());
  if (compared != chosen)
    function = "Choose<" + function + ">";
  unsigned node = add(Apply{function}, isReduced, operands, chosen);
  return elementTypeOf(result).isInteger(32) ? round(node, DType::I32) : node;
}

unsigned Body::buildCast(CastOp op, unsigned operand) {
  DType type = getDType(op.getType());
  if (type == DType::Bool)
    return convert(round(operand, type), getScalar(op));
  // A cast that feeds only memory is rounded by its store.
  if (holdsFloats(op) && !holdsIntegers(op.getInput()) &&
      (type == DType::F64 ||
       llvm::all_of(op->getUsers(), llvm::IsaPred<YieldOp>)))
    return operand;
  operand = convert(operand, getScalar(op));
  return type == DType::I32 || getByteWidth(type) == 2 ? round(operand, type)
                                                       : operand;
}

Body::Load Body::describeLoad(Value value, const Index &offset) {
  auto [pointer, start] =
      interface.readFrom(value, offset.getConstant().constant);
  return {pointer, offset + Size(-start), getElementBytes(value) == 2};
}

std::optional<Body::Load> Body::findLoad(Value value, const Index &offset) {
  if (bound.contains(value))
    return std::nullopt;
  if (!interface.computes(value))
    return describeLoad(value, offset);
  auto view = value.getDefiningOp<ViewOpInterface>();
  if (!view)
    return std::nullopt;
  return findLoad(view->getOperand(0), lookThrough(view, offset, extents));
}

/// The factor of `terms` that has met marks for NaN in this kernel, or null.
static OpOperand *findMetFactor(Value terms, const KernelInterface &interface) {
  auto product = skipViews(terms).getDefiningOp<MulOp>();
  if (!product || !interface.computes(product))
    return nullptr;
  for (OpOperand &factor : product->getOpOperands())
    if (Value met = skipViews(factor.get());
        interface.computes(met) &&
        met.getDefiningOp()->hasAttr(kMeetsMarksAttr))
      return &factor;
  return nullptr;
}

unsigned Body::buildReduce(Operation *op, ReductionKind kind) {
  unsigned terms = evaluate(op->getOperand(0), frame.elements, false);
  // Only an infinite sum needs the marks, whose loads would slow any other.
  OpOperand *factor = findMetFactor(op->getOperand(0), interface);
  if (kind == ReductionKind::Sum && factor &&
      known[skipViews(factor->get())].size() == 1) {
    Node plain = nodes[terms];
    unsigned met = known[skipViews(factor->get())].front().node;
    plain.operands[factor->getOperandNumber()] =
        convert(nodes[met].operands.front(), plain.scalar);
    nodes.push_back(plain);
    unsigned plainTerms = convert(nodes.size() - 1, Scalar::T);
    return add(Reduce{kind}, true, {plainTerms, convert(terms, Scalar::T)});
  }
  Reduce reduce{kind};
  if (kind == ReductionKind::Mean) {
    const Size &count = reduce.count.emplace(plan.reduction->length);
    reduce.isOfFloats =
        nodes[terms].scalar == Scalar::Float && !isPowerOfTwo(count);
  }
  return add(reduce, true, convert(terms, Scalar::T));
}

/// Where the operands are vectors in memory, it picks an address. Otherwise it
/// evaluates them all, and picks the one in range.
unsigned Body::buildConcat(ConcatOp op, const Index &offset, bool isReduced) {
  Extents shape = extents.getShape(op), only(shape.size(), 0);
  size_t dim = op.getDim();
  only[dim] = 1;
  Index coordinate = offset.restride(shape, only);
  Scalar scalar = holdsIntegers(op) ? Scalar::Integer : Scalar::T;

  std::vector<std::tuple<Value, int64_t, Index>> operands;
  int64_t end = 0;
  for (Value input : op.getInputs()) {
    int64_t start = end, length = shapeOf(input)[dim];
    if (length == 0)
      continue;
    end += length;
    Extents strides =
        getBroadcastStrides(extents.getShape(input), shape.size());
    Index along =
        coordinate.within(start, length) * std::exchange(strides[dim], 0);
    operands.emplace_back(input, start,
                          along + offset.restride(shape, strides));
  }
  if (operands.empty())
    return add(Number{0}, true, {}, scalar);

  JoinedLoad joined{coordinate, {}};
  for (auto &[input, start, place] : operands)
    if (std::optional<Load> load = findLoad(input, place);
        load && coordinate.isWholeAt(start) &&
        elementTypeOf(input) == elementTypeOf(op) &&
        load->offset.getLanes() == offset.getLanes())
      joined.parts.push_back({start, *load});
  if (joined.parts.size() == operands.size() &&
      offset.getLanes() != Index::Lanes::Scattered)
    return add(std::move(joined), isReduced, {}, scalar);

  // A row tile's reduced values are scalars.
  bool isScalar =
      frame.width == 1 || (isReduced && plan.reduction->isAlongRows());
  std::optional<unsigned> result;
  for (auto &[input, start, place] : operands) {
    unsigned part = convert(evaluate(input, place, isReduced), scalar);
    result = result ? add(Select{coordinate, start, isScalar}, isReduced,
                          {*result, part}, scalar)
                    : part;
  }
  return *result;
}

unsigned Body::buildGather(GatherOp op, const Index &offset, bool isReduced) {
  interface.include("base/lookup.cuh");
  Extents shape = extents.getShape(op), whole = extents.getShape(op.getInput());
  Extents strides = getBroadcastStrides(whole, shape.size());
  auto addUp = [&](unsigned lhs, unsigned rhs) {
    return add(Apply{"Add"}, isReduced, {lhs, rhs}, Scalar::Integer);
  };

  std::optional<unsigned> shift;
  bool keepsVectors = true;
  for (auto [given, dim] : llvm::zip_equal(op.getIndices(), op.getDims())) {
    Value index = given;
    Index place = offset.restride(
        shape, getBroadcastStrides(extents.getShape(index), shape.size()));
    // Only past its views does it show that lanes share an index.
    for (; interface.computes(index) && index.getDefiningOp<ViewOpInterface>();
         index = index.getDefiningOp()->getOperand(0))
      place = lookThrough(index.getDefiningOp(), place, extents);
    Size stride = std::exchange(strides[dim], 0);
    keepsVectors &= place.getLanes() == Index::Lanes::Equal &&
                    stride.getCommonFactor() % frame.width == 0;
    unsigned part =
        add(Apply{formatv("CheckedOffset<{0}>", op.getWraps()),
                  printSize(whole[dim]) + ", " + printSize(stride)},
            isReduced, evaluate(index, place, isReduced), Scalar::Integer);
    shift = shift ? addUp(*shift, part) : part;
  }

  std::string table = interface.read(skipReshapes(op.getInput()));
  Scalar scalar = getScalar(op.getInput());
  Index start = offset.restride(shape, strides);
  if (keepsVectors && start.getLanes() != Index::Lanes::Scattered)
    return add(Load{table, start}, isReduced, *shift, scalar);
  unsigned starts =
      add(Load{std::nullopt, start}, isReduced, {}, Scalar::Integer);
  return add(Apply{formatv("Fetch<{0}, {1}>", printScalar(scalar),
                           getCudaName(getDType(op.getInput().getType()))),
                   table},
             isReduced, addUp(starts, *shift), scalar);
}

bool Body::readsDownRows() const {
  return llvm::any_of(nodes, [](const Node &node) {
    const auto *load = std::get_if<Load>(&node.action);
    return load && load->pointer && load->offset.runsDownRows();
  });
}

SmallVector<std::string> Body::getInputsAt(const Index &offset) const {
  SmallVector<std::string> pointers;
  for (const Node &node : nodes)
    if (const auto *load = std::get_if<Load>(&node.action);
        load && load->pointer && !node.isReduced && load->offset == offset)
      pointers.push_back(*load->pointer);
  return pointers;
}
