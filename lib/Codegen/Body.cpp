//===- Body.cpp - The straight-line part of a kernel ----------------------===//

#include "Body.h"
#include "Views.h"
#include "fuser/Dialect/Shapes.h"
#include "fuser/Dialect/Types.h"
#include "llvm/Support/FormatVariadic.h"

#include <charconv>
#include <cmath>

using namespace mlir;
using namespace fuser;
using llvm::formatv;

static std::string printNumber(double value, bool isWide) {
  double rounded = isWide ? value : static_cast<float>(value);
  if (std::isnan(rounded))
    return "notANumber<T>()";
  if (std::isinf(rounded))
    return rounded < 0 ? "-infinity<T>()" : "infinity<T>()";
  std::array<char, 32> digits{};
  std::to_chars(digits.begin(), digits.end(), rounded == 0 ? rounded : value,
                std::chars_format::general);
  // An integer literal would lose the sign of zero.
  return formatv("T({0}{1})", digits.data(),
                 StringRef(digits.data()).find_first_of(".e") == StringRef::npos
                     ? ".0"
                     : "");
}

unsigned Body::add(Node::Kind kind, bool isReduced, std::string format,
                   ArrayRef<unsigned> operands) {
  nodes.push_back(
      {kind, isReduced, std::move(format), SmallVector<unsigned, 2>(operands)});
  return nodes.size() - 1;
}

unsigned Body::convert(unsigned node, bool isNarrowed) {
  if (nodes[node].isNarrowed == isNarrowed)
    return node;
  node =
      add(Node::Expression, nodes[node].isReduced,
          isNarrowed ? "apply(Convert<float>{}, $)" : "apply(Convert<T>{}, $)",
          node);
  nodes[node].isNarrowed = isNarrowed;
  return node;
}

static bool isF64(Value value) { return elementTypeOf(value).isF64(); }

//===----------------------------------------------------------------------===//
// From ops to nodes
//===----------------------------------------------------------------------===//

void Body::storeResults(GroupOp group, std::optional<unsigned> slice) {
  OperandRange values = group.getBody()->getTerminator()->getOperands();
  auto write = [&](Value value) {
    return interface.write(
        group->getResult(llvm::find(values, value) - values.begin()));
  };
  for (Value value : values) {
    if (slice && plan.resident.at(value) != slice)
      continue;
    auto pack = value.getDefiningOp<PackWeightOp>();
    if (!pack) {
      store(value, write(value));
    } else if (value == pack.getLines()) {
      std::string lines = write(value);
      storeWeight(pack, lines, write(pack.getNotes()));
    }
  }
}

void Body::storeWeight(PackWeightOp pack, StringRef lines, StringRef notes) {
  auto terms = static_cast<int64_t>(pack.getTerms());
  add(Node::Store, false,
      formatv("packWeight<WeightRow<{0}, {1}, {2}>>(tile, {3}, {4}, {5}, $, $, "
              "$)",
              terms, shapeOf(pack.getInput())[1], shapeOf(pack.getNotes())[1],
              lines, notes,
              printNumber(PackOp::getFaintLimit(terms), interface.isWide())),
      {evaluate(pack.getFaint(), frame.reduced, true),
       evaluate(pack.getSize(), frame.reduced, true),
       evaluate(pack.getInput(), frame.elements, false)});
}

void Body::store(Value value, StringRef pointer) {
  if (auto pack = value.getDefiningOp<PackOp>())
    add(Node::Store, false,
        formatv("tile.template pack<{0}>({1}, $)", pack.getTerms(), pointer),
        evaluate(pack.getInput(), frame.elements, false));
  else if (auto spill = value.getDefiningOp<SpillOp>())
    add(Node::Store, false, formatv("if ($ != 0) tile.store({0}, $)", pointer),
        {evaluate(spill.getFaint(), frame.reduced, true),
         evaluate(spill.getInput(), frame.elements, false)});
  else if (extents.getElementCount(value) == frame.elementCount)
    add(Node::Store, false, formatv("tile.store({0}, $)", pointer),
        evaluate(value, frame.elements, false));
  else
    add(Node::Store, true, formatv("tile.storeReduced({0}, $)", pointer),
        evaluate(value, frame.reduced, true));
}

unsigned Body::evaluate(Value value, const Index &offset, bool isReduced) {
  // The plan allows a resident value only at the place where it was made.
  bool isResident = plan.resident.contains(value);
  if (isResident)
    isReduced = extents.getElementCount(value) != frame.elementCount;
  const Index &place = !isResident ? offset
                       : isReduced ? frame.reduced
                                   : frame.elements;

  if (auto found = known.find(value); found != known.end())
    for (const Evaluation &earlier : found->second)
      if (earlier.isReduced == isReduced && earlier.offset == place)
        return earlier.node;
  unsigned node = build(value, place, isReduced);
  known[value].push_back({place, isReduced, node});
  return node;
}

unsigned Body::build(Value value, const Index &offset, bool isReduced) {
  if (!interface.computes(value))
    return buildLoad(value, offset, isReduced);
  if (std::optional<double> number = getNumber(value))
    return add(Node::Number, true, printNumber(*number, interface.isWide()));

  Operation *op = value.getDefiningOp();
  if (isa<ViewOpInterface>(op))
    return evaluate(op->getOperand(0), lookThrough(op, offset, extents),
                    isReduced);
  if (op == plan.product) {
    ArrayRef<Value> parts = plan.slices[plan.resident.at(value)];
    return add(
        Node::Expression, false,
        formatv("product(at, {0})", llvm::find(parts, value) - parts.begin()));
  }
  if (auto reduce = dyn_cast<ReduceOp>(op))
    return buildReduce(op, reduce.getKind());
  if (auto reduce = dyn_cast<PartialReduceOp>(op))
    return buildReduce(op, reduce.getKind());
  if (auto concat = dyn_cast<ConcatOp>(op))
    return buildConcat(concat, offset, isReduced);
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
  bool isNarrowed = interface.isWide() && !isF64(op->getResult(0)) &&
                    llvm::none_of(op->getOperands(), isF64);
  std::string function =
      isa<AddOp>(op) ? "Add"
      : isa<SubOp>(op)
          ? "Subtract"
          : interface.declare(cast<ElementwiseOpInterface>(op).getFunction());
  std::string format = "apply(" + function + "{}";
  for (unsigned &operand : operands) {
    operand = convert(operand, isNarrowed);
    format += ", $";
  }
  unsigned node = add(Node::Expression, isReduced, format + ")", operands);
  nodes[node].isNarrowed = isNarrowed;
  return node;
}

unsigned Body::buildCast(CastOp op, unsigned operand) {
  // A cast that feeds only memory is rounded by its store.
  DType type = getDType(op.getType());
  if (type == DType::F64 ||
      llvm::all_of(op->getUsers(), llvm::IsaPred<YieldOp>))
    return operand;
  operand = convert(operand, interface.isWide());
  if (type == DType::F32)
    return operand;
  unsigned node =
      add(Node::Expression, nodes[operand].isReduced,
          formatv("apply(RoundTo<{0}>{{}, $)", getCudaName(type)), operand);
  nodes[node].isNarrowed = interface.isWide();
  return node;
}

unsigned Body::buildLoad(Value value, const Index &offset, bool isReduced) {
  std::string pointer = interface.read(value), text = offset.print();
  std::string address = offset == Index() ? pointer : pointer + " + " + text;
  if (!isReduced && offset == frame.elements)
    wholeInputs.push_back(pointer);
  hasLoadDownRows |= offset.runsDownRows();
  bool isNarrowed = interface.isWide() && !isF64(value);
  StringRef type = isNarrowed ? "float" : "T";
  std::string format;
  switch (offset.getLanes()) {
  case Index::Lanes::Equal:
    format = formatv("load<{0}>({1})", type, address);
    break;
  case Index::Lanes::AlignedRun:
    format = formatv("load<{0}, {1}>({2})", type, frame.width, address);
    break;
  case Index::Lanes::Scattered:
    format = formatv("gather<{0}, {1}>({2}, at, [&](At at) {{ return {3}; })",
                     type, frame.width, pointer, text);
    break;
  }
  unsigned node = add(Node::Expression, isReduced, format);
  nodes[node].usesPlace = !offset.isUniform();
  nodes[node].isNarrowed = isNarrowed;
  return node;
}

unsigned Body::buildReduce(Operation *op, ReductionKind kind) {
  std::string count = kind == ReductionKind::Mean
                          ? printSize(plan.reduction->length) + ", "
                          : "";
  return add(
      Node::Reduce, true,
      formatv("{0}(tile, {1}$)", stringifyReductionKind(kind), count),
      convert(evaluate(op->getOperand(0), frame.elements, false), false));
}

/// Evaluates every operand, at its nearest element, and picks the one in range.
unsigned Body::buildConcat(ConcatOp op, const Index &offset, bool isReduced) {
  Extents shape = extents.getShape(op), only(shape.size(), 0);
  size_t dim = op.getDim();
  only[dim] = 1;
  Index coordinate = offset.restride(shape, only);

  std::optional<unsigned> result;
  int64_t start = 0;
  for (Value input : op.getInputs()) {
    int64_t length = shapeOf(input)[dim];
    if (length == 0)
      continue;
    Extents strides =
        getBroadcastStrides(extents.getShape(input), shape.size());
    Index along =
        coordinate.within(start, length) * std::exchange(strides[dim], 0);
    unsigned part = convert(
        evaluate(input, along + offset.restride(shape, strides), isReduced),
        false);
    // A row tile's reduced values are scalars.
    bool isScalar =
        frame.width == 1 || (isReduced && plan.reduction->isAlongRows());
    std::string format =
        isScalar
            ? formatv("{0} < {1} ? $ : $", coordinate.print(), start).str()
            : formatv("pick<{0}>(at, [&](At at) {{ return {1} < {2}; }, $, $)",
                      frame.width, coordinate.print(), start)
                  .str();
    if (result) {
      part = add(Node::Expression, isReduced, format, {*result, part});
      nodes[part].usesPlace = !isScalar || !coordinate.isUniform();
    }
    result = part;
    start += length;
  }
  return result ? *result : add(Node::Number, true, "T(0)");
}

//===----------------------------------------------------------------------===//
// From nodes to text
//===----------------------------------------------------------------------===//

bool Body::isKept(unsigned node) const {
  return nodes[node].kind == Node::Expression && !nodes[node].isReduced &&
         nodes[node].owner == node;
}

void Body::assignOwners() {
  std::vector<unsigned> lastUse(nodes.size());
  for (unsigned index : llvm::reverse(llvm::seq<unsigned>(nodes.size()))) {
    Node &node = nodes[index];
    if (node.isReduced || !node.owner)
      node.owner = index;
    for (unsigned operand : node.operands) {
      std::optional<unsigned> &owner = nodes[operand].owner;
      owner = !owner || owner == node.owner ? node.owner : operand;
      lastUse[operand] = std::max(lastUse[operand], *node.owner);
    }
  }
  // A kept value takes over the registers of those that it uses last.
  for (unsigned index : llvm::seq<unsigned>(nodes.size())) {
    int words = 0;
    for (unsigned earlier : llvm::seq(index + 1))
      if (isKept(earlier) && lastUse[earlier] > index)
        words += interface.isWide() && !nodes[earlier].isNarrowed ? 2 : 1;
    keptWords = std::max(keptWords, words);
  }
}

std::string Body::printOperand(unsigned node) const {
  if (nodes[node].kind == Node::Number)
    return nodes[node].format;
  return formatv(isKept(node) ? "v{0}(at)" : "v{0}", node);
}

std::string Body::printNode(const Node &node, unsigned owner,
                            unsigned indent) const {
  std::string text;
  StringRef rest = node.format;
  for (auto [index, operand] : llvm::enumerate(node.operands)) {
    auto [before, after] = rest.split('$');
    text += before;
    bool isFunction = node.isPass() && index + 1 == node.operands.size();
    text += !isFunction       ? printOperand(operand)
            : isKept(operand) ? formatv("v{0}", operand).str()
                              : printLambda(operand, owner, indent);
    rest = after;
  }
  return text + rest.str();
}

std::string Body::printLambda(unsigned result, unsigned owner,
                              unsigned indent) const {
  std::string margin(indent, ' '), text = "[&](At at) {\n";
  auto isLocal = [&](unsigned index) {
    return !nodes[index].isReduced && nodes[index].owner == owner;
  };
  for (unsigned index : llvm::seq(result))
    if (isLocal(index))
      text += formatv("{0}  auto v{1} = {2};\n", margin, index,
                      printNode(nodes[index], owner, indent));
  std::string value = isLocal(result) ? printNode(nodes[result], owner, indent)
                                      : printOperand(result);
  return text + formatv("{0}  return {1};\n{0}}", margin, value).str();
}

std::string Body::print(unsigned indent) {
  assignOwners();
  std::string margin(indent, ' '), text;
  if (llvm::any_of(nodes, [](const Node &node) {
        return node.isReduced && node.usesPlace;
      }))
    text = margin + "At at = tile.reducedAt();\n";
  for (auto [index, node] : llvm::enumerate(nodes)) {
    if (node.kind == Node::Number || node.owner != index)
      continue;
    text += margin;
    if (node.kind != Node::Store)
      text += formatv("auto v{0} = ", index);
    text += isKept(index)
                ? "tile.keep(" + printLambda(index, index, indent) + ")"
                : printNode(node, index, indent);
    text += ";\n";
  }
  return text;
}

std::string Body::printFunction(Value value, const Index &offset,
                                unsigned indent) {
  unsigned result = evaluate(value, offset, false);
  unsigned owner = add(Node::Store, false, "$", result);
  assignOwners();
  return printLambda(result, owner, indent);
}
