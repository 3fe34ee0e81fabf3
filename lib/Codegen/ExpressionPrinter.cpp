//===- ExpressionPrinter.cpp - A program's sizes as C++ -------------------===//

#include "ExpressionPrinter.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace fuser;
using namespace llvm;

std::string fuser::printLiteral(StringRef text) {
  std::string escaped;
  raw_string_ostream(escaped).write_escaped(text);
  // Two question marks could start a trigraph.
  return '"' + join(split(escaped, '?'), "\\?") + '"';
}

std::string ExpressionPrinter::getSizeName(unsigned position) const {
  return program.sizes.size() > 1 || position > 0 ? "size" + utostr(position)
                                                  : "rows";
}

std::string ExpressionPrinter::print(const Size &size) const {
  return size.print([&](unsigned position) { return getSizeName(position); });
}

std::string ExpressionPrinter::print(const Address &address) const {
  constexpr std::array kNames = {"input", "param", "output", "weights",
                                 "scratch"};
  std::string text = kNames[static_cast<int>(address.space)];
  if (address.space < Address::Space::Prepared)
    text += utostr(address.index);
  if (address.roundsUp())
    return formatv("{0} + host::roundUp({1}, {2})", text,
                   print(address.offsetBytes), kBufferAlignment);
  return address.offsetBytes == 0 ? text
                                  : text + " + " + print(address.offsetBytes);
}

std::string ExpressionPrinter::print(const TensorMap &map) const {
  auto dims = map_range(map.dims, [&](const TensorMap::Dim &dim) {
    return formatv("{{{0}, /*box=*/{1}, /*pitchBytes=*/{2}}", print(dim.size),
                   dim.box, print(dim.pitchBytes))
        .str();
  });
  std::string slides;
  if (map.slides)
    for (const TensorMap::Slide &slide : *map.slides)
      slides += formatv(", {{/*stride=*/{0}, /*lower=*/{1}, /*upper=*/{2}}",
                        slide.stride, slide.lower, slide.upper);
  return formatv("{{{0}, host::Boxes{{host::{1}, /*rank=*/{2}, "
                 "/*isSwizzled=*/{3}, {{{4}}{5}}}",
                 print(map.address),
                 map.roundsToTf32 ? "tf32" : getName(map.type), map.dims.size(),
                 map.isSwizzled, join(dims, ", "), slides);
}

std::string
ExpressionPrinter::print(const LibraryProduct::Operand &operand) const {
  return formatv("{{{0}, /*transposed=*/{1}, /*shared=*/{2}}",
                 print(operand.address), operand.transposed, operand.shared);
}

std::string ExpressionPrinter::printHasBytes(ArrayRef<Size> sizes) const {
  if (is_contained(sizes, Size(0)))
    return "false";
  SmallVector<std::string> conditions;
  for (const Size &size : sizes)
    if (size.constant == 0)
      conditions.push_back(print(*size.divideExactly(size.getCommonFactor())) +
                           " > 0");
  return conditions.empty() ? "true" : join(conditions, " && ");
}

std::string ExpressionPrinter::printSizes(StringRef type, size_t more) const {
  SmallVector<std::string> names;
  for (unsigned position :
       seq(std::max<size_t>(program.sizes.size() + more, 1)))
    names.push_back(type.str() + getSizeName(position));
  return join(names, ", ");
}

std::string ExpressionPrinter::printSymbols(const Size::Term &term) const {
  auto getName = [&](unsigned position) { return getSizeName(position); };
  return join(map_to_vector(term.getSymbols(), getName), ", ");
}

std::string ExpressionPrinter::printDerivedSizes() const {
  std::string text;
  for (auto [index, size] : enumerate(program.derivedSizes)) {
    const Size::Term &term = getSingleElement(size.dividend.getTerms());
    text += formatv(
        "  [[maybe_unused]] int64_t {0} = fuser::host::deriveSize({{{1}, {2}}, "
        "{3}, {4});\n",
        getSizeName(program.sizes.size() + index), term.factor,
        printSymbols(term), size.dividend.constant, size.divisor);
  }
  return text;
}

std::string ExpressionPrinter::printIsWithinLimits() const {
  SmallVector<std::string> conditions;
  for (size_t index : seq(program.derivedSizes.size()))
    conditions.push_back(getSizeName(program.sizes.size() + index) + " > 0");
  for (const SizeRange &limit : program.limits)
    conditions.push_back(formatv("host::isWithin({{{0}}, {1})",
                                 printSymbols(limit.size.getTerms().front()),
                                 limit.max));
  return join(conditions, " &&\n      ");
}

std::string ExpressionPrinter::printLegend() const {
  std::string text;
  raw_string_ostream os(text);
  os << "//\n// Tensors are contiguous and row-major. Every pointer to one, "
        "and "
        "to a buffer, is\n// a device pointer that is aligned to "
     << kPointerAlignment << " bytes.\n//\n";
  for (auto [kind, specs] : {std::pair("inputs", &program.inputs),
                             std::pair("params", &program.params),
                             std::pair("outputs", &program.outputs)})
    for (auto [index, spec] : enumerate(*specs))
      os << formatv(
          "//   {0}[{1}]: {2} [{3}] {4}\n", kind, index, getName(spec.type),
          join(map_to_vector(spec.shape,
                             [&](const Size &size) { return print(size); }),
               ", "),
          printLiteral(spec.name));

  os << "//\n";
  if (program.sizes.size() > 1)
    for (auto [position, size] : enumerate(program.sizes))
      os << formatv("// `{0}` is {1}.\n", getSizeName(position),
                    printLiteral(size.name));
  for (auto [index, size] : enumerate(program.derivedSizes))
    os << formatv(
        "// `{0}` is ({1}) / {2}, rounded down, and must be positive.\n",
        getSizeName(program.sizes.size() + index), print(size.dividend),
        size.divisor);
  for (const SizeRange &limit : program.limits)
    os << formatv("// `{0}` may be from 0 to {1}.\n", print(limit.size),
                  limit.max);
  if (program.sizes.empty())
    os << "// All sizes are fixed, so `rows` is ignored.\n";
  return text;
}
