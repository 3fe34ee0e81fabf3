//===- BodyText.cpp - From a body's nodes to text -------------------------===//

#include "fuser/Kernels/Body.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <charconv>
#include <cmath>

using namespace mlir;
using namespace fuser;
using llvm::formatv;

std::string fuser::printNumber(double value, bool isWide) {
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

StringRef Body::printScalar(Scalar scalar) {
  return std::array{"T", "float", "Integer"}[static_cast<int>(scalar)];
}

bool Body::Node::usesPlace() const {
  if (const auto *load = std::get_if<Load>(&action))
    return !load->offset.isUniform();
  if (const auto *select = std::get_if<Select>(&action))
    return !select->isScalar || !select->coordinate.isUniform();
  return is<Given>() || is<JoinedLoad>();
}

bool Body::isKept(unsigned index) const {
  const Node &node = nodes[index];
  return !node.is<Call>() && !node.isReduced && node.owner == index;
}

void Body::assignOwners() {
  for (Node &node : nodes)
    node.owner.reset();
  for (unsigned index : llvm::reverse(llvm::seq<unsigned>(nodes.size()))) {
    Node &node = nodes[index];
    if (node.isReduced || !node.owner)
      node.owner = index;
    for (unsigned operand : node.operands) {
      std::optional<unsigned> &owner = nodes[operand].owner;
      owner = !owner || owner == node.owner ? node.owner : operand;
    }
  }
}

int Body::getKeptWords() {
  assignOwners();
  std::vector<unsigned> lastUse(nodes.size());
  for (const Node &node : nodes)
    for (unsigned operand : node.operands)
      lastUse[operand] = std::max(lastUse[operand], *node.owner);
  auto countWords = [&](Scalar scalar) {
    return scalar == Scalar::Integer ||
                   (scalar == Scalar::T && interface.isWide())
               ? 2
               : 1;
  };
  // A kept value takes over the registers of those that it uses last.
  int mostWords = 0;
  for (unsigned index : llvm::seq<unsigned>(nodes.size())) {
    int words = 0;
    for (unsigned earlier : llvm::seq(index + 1))
      if (isKept(earlier) && lastUse[earlier] > index)
        words += countWords(nodes[earlier].scalar);
    mostWords = std::max(mostWords, words);
  }
  return mostWords;
}

std::string Body::printOperand(unsigned node) const {
  if (nodes[node].is<Number>())
    return printNode(nodes[node], node, 0);
  return formatv(isKept(node) || nodes[node].is<Spread>() ? "v{0}(at)" : "v{0}",
                 node);
}

std::string Body::printAddress(const Load &load) {
  std::string pointer = load.pointer.value_or("Arange{}");
  return load.offset == Index() ? pointer
                                : pointer + " + " + load.offset.print();
}

std::string Body::printAddress(const Index &coordinate,
                               ArrayRef<JoinedLoad::Part> parts) {
  if (parts.size() == 1)
    return printAddress(parts.front().load);
  size_t half = parts.size() / 2;
  return formatv("({0} < {1} ? {2} : {3})", coordinate.print(),
                 parts[half].start,
                 printAddress(coordinate, parts.take_front(half)),
                 printAddress(coordinate, parts.drop_front(half)));
}

std::string Body::printRead(StringRef address, Index::Lanes lanes,
                            Scalar scalar) const {
  if (lanes == Index::Lanes::Equal)
    return formatv("load<{0}>({1})", printScalar(scalar), address);
  return formatv("load<{0}, {1}>({2})", printScalar(scalar), frame.width,
                 address);
}

std::string Body::printLoad(const Load &load, const Node &node) const {
  // The reduced values of a tile may have an `at` of their own type.
  if (load.offset.getLanes() == Index::Lanes::Scattered)
    return formatv("gather<{0}, {1}>({2}, at, [&](auto at) {{ return {3}; })",
                   printScalar(node.scalar), frame.width,
                   load.pointer.value_or("Arange{}"), load.offset.print());
  std::string address = printAddress(load);
  for (unsigned shift : node.operands)
    address += formatv(" + getLane({0}, 0)", printOperand(shift));
  return printRead(address, load.offset.getLanes(), node.scalar);
}

Body::EarlyLoads Body::takeLoads(StringRef name, size_t limit, bool waitInPairs,
                                 function_ref<bool(const Index &)> isWanted) {
  SmallVector<std::string> kept;
  int bytes = 0;
  for (Node &node : nodes) {
    const auto *load = std::get_if<Load>(&node.action);
    if (!load || !load->pointer || node.isReduced || !node.operands.empty() ||
        node.scalar != Scalar::T || kept.size() == limit ||
        !isWanted(load->offset))
      continue;
    bool isPaired = waitInPairs && load->isNarrow && frame.width > 1 &&
                    load->offset.getLanes() == Index::Lanes::AlignedRun;
    bytes += isPaired ? 2 : 4;
    kept.push_back(formatv("tile.keep([&]({0}) {{ return {1}; })", kAt,
                           isPaired ? formatv("loadPairs<{0}>({1})",
                                              frame.width, printAddress(*load))
                                    : printLoad(*load, node)));
    std::string held = formatv("take<{0}>({1})(at)", kept.size() - 1, name);
    node.action = Given{isPaired ? "unpair<T>(" + held + ")" : held};
  }
  return {formatv("[&](auto tile) {{\n      return hold({0});\n    }",
                  llvm::join(kept, ",\n                  ")),
          bytes};
}

std::string Body::printNode(const Node &node, unsigned owner,
                            unsigned indent) const {
  auto operands = llvm::map_to_vector(
      node.operands, [&](unsigned operand) { return printOperand(operand); });
  if (node.isPass()) {
    // A sum may have a second form of its terms.
    size_t first = node.is<Reduce>() ? 0 : operands.size() - 1;
    for (auto [text, operand] :
         llvm::drop_begin(llvm::zip_equal(operands, node.operands), first))
      text = isKept(operand) ? formatv("v{0}", operand).str()
                             : printLambda(operand, owner, indent);
  }
  auto printCall = [&](StringRef callee,
                       ArrayRef<std::string> first) -> std::string {
    operands.insert(operands.begin(), first.begin(), first.end());
    return formatv("{0}({1})", callee, llvm::join(operands, ", "));
  };
  return std::visit(
      llvm::makeVisitor(
          [&](const Number &number) -> std::string {
            if (node.scalar == Scalar::Integer)
              return formatv("Integer({0})",
                             static_cast<int64_t>(number.value));
            return printNumber(number.value, interface.isWide());
          },
          [&](const Given &given) { return given.expression; },
          [&](const Load &load) { return printLoad(load, node); },
          [&](const JoinedLoad &joined) {
            return printRead(printAddress(joined.coordinate, joined.parts),
                             joined.parts.front().load.offset.getLanes(),
                             node.scalar);
          },
          [&](const Apply &apply) {
            return printCall("apply",
                             apply.function + "{" + apply.members + "}");
          },
          [&](const Select &select) -> std::string {
            std::string condition =
                formatv("{0} < {1}", select.coordinate.print(), select.start);
            if (select.isScalar)
              return condition + " ? " + operands[0] + " : " + operands[1];
            // Lanes that agree take the answer of the first.
            std::string lane =
                select.coordinate.isWholeAt(select.start) ? "At" : "At at";
            return printCall(
                formatv("pick<{0}>", frame.width).str(),
                {"at", "[&](" + lane + ") { return " + condition + "; }"});
          },
          [&](const Reduce &reduce) {
            SmallVector<std::string> first{"tile"};
            if (reduce.count)
              first.push_back(printSize(*reduce.count));
            return printCall(reduce.isOfFloats
                                 ? "meanOfFloats"
                                 : stringifyReductionKind(reduce.kind),
                             first);
          },
          [&](const Spread &) { return "tile.spread(" + operands[0] + ")"; },
          [&](const Call &call) {
            return printCall(call.callee, call.arguments);
          }),
      node.action);
}

std::string Body::printLambda(unsigned result, unsigned owner, unsigned indent,
                              StringRef parameters) const {
  std::string margin(indent, ' '), text = ("[&](" + parameters + ") {\n").str();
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
        return node.isReduced && node.usesPlace();
      }))
    text = margin + "auto at = tile.reducedAt();\n";
  for (auto [index, node] : llvm::enumerate(nodes)) {
    if (node.is<Number>() || node.owner != index)
      continue;
    text += margin;
    if (!node.is<Call>())
      text += formatv("auto v{0} = ", index);
    text += isKept(index)
                ? "tile.keep(" + printLambda(index, index, indent) + ")"
                : printNode(node, index, indent);
    text += ";\n";
  }
  return text;
}

std::string Body::printFunction(Value value, const Index &offset,
                                unsigned indent, StringRef parameters) {
  unsigned result = evaluate(value, offset, false);
  unsigned owner = add(Call{}, false, result);
  assignOwners();
  return printLambda(result, owner, indent, parameters);
}
