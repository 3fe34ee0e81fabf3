//===- Index.cpp - Element offsets, as CUDA expressions -------------------===//

#include "Index.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;
using namespace fuser;

std::string fuser::printExtent(Extent extent) {
  if (extent.isStatic())
    return itostr(extent.constant);
  std::string rows =
      extent.perRow == 1 ? "rows" : itostr(extent.perRow) + " * rows";
  if (extent.constant != 0)
    rows += " + " + itostr(extent.constant);
  return extent == Extent(0, 1) ? rows : "(" + rows + ")";
}

Extents fuser::getStrides(ArrayRef<Extent> shape) {
  Extents strides(shape.size());
  Extent stride = 1;
  for (size_t dim = shape.size(); dim-- > 0; stride = stride * shape[dim])
    strides[dim] = stride;
  return strides;
}

/// The quotient, if it is whole for every row count. A divisor is a size, so it
/// is either static or a multiple of the rows.
static std::optional<Extent> divideExactly(Extent dividend, Extent divisor) {
  if (!divisor.isStatic()) {
    if (dividend.constant == 0 && dividend.perRow % divisor.perRow == 0)
      return Extent(dividend.perRow / divisor.perRow);
  } else if (dividend.constant % divisor.constant == 0 &&
             dividend.perRow % divisor.constant == 0) {
    return Extent(dividend.constant / divisor.constant,
                  dividend.perRow / divisor.constant);
  }
  return std::nullopt;
}

Index Index::inMatrix(Extent rows, Extent columns, int width) {
  Index index;
  index.width = width;
  if (rows != 1 && columns != 0)
    index.terms.push_back({columns, "at.row", rows + -1, Lanes::Equal, true});
  if (columns != 1)
    index.terms.push_back({1, "at.column", columns + -1, Lanes::AlignedRun});
  return index;
}

Index Index::operator+(const Index &other) const {
  Index sum = *this + other.constant;
  sum.width = std::max(width, other.width);
  for (const Term &term : other.terms) {
    auto *same = find_if(
        sum.terms, [&](const Term &own) { return own.atom == term.atom; });
    if (same == sum.terms.end())
      sum.terms.push_back(term);
    else
      same->factor = same->factor + term.factor;
  }
  return sum;
}

Index Index::operator+(Extent offset) const {
  Index sum = *this;
  sum.constant = constant + offset;
  return sum;
}

Index Index::operator*(Extent factor) const {
  if (factor == 0)
    return {};
  bool isLinear = factor.isStatic() ||
                  (constant.isStatic() && all_of(terms, [](const Term &term) {
                     return term.factor.isStatic();
                   }));
  if (!isLinear)
    return {{factor, printAtom(), std::nullopt, getLanes()}, width};
  Index product = *this;
  product.constant = constant * factor;
  for (Term &term : product.terms)
    term.factor = term.factor * factor;
  return product;
}

std::optional<Extent> Index::getLargest() const {
  Extent largest = constant;
  for (const Term &term : terms) {
    if (!term.largest || (!term.largest->isStatic() && !term.factor.isStatic()))
      return std::nullopt;
    largest = largest + term.factor * *term.largest;
  }
  return largest;
}

bool Index::isBelow(Extent bound) const {
  std::optional<Extent> largest = getLargest();
  return largest && largest->perRow <= bound.perRow &&
         largest->at(1) < bound.at(1);
}

bool Index::isAligned(Extent extent) const {
  return divideExactly(extent, width).has_value();
}

std::pair<Index, Index> Index::separate(Extent divisor) const {
  Index whole, rest;
  whole.width = rest.width = width;
  for (Term term : terms) {
    std::optional<Extent> quotient = divideExactly(term.factor, divisor);
    term.factor = quotient.value_or(term.factor);
    (quotient ? whole : rest).terms.push_back(std::move(term));
  }
  if (std::optional<Extent> quotient = divideExactly(constant, divisor))
    whole.constant = *quotient;
  else
    rest.constant = constant;
  return {whole, rest};
}

Index Index::divide(Extent divisor) const {
  auto [whole, rest] = separate(divisor);
  if (rest.isBelow(divisor))
    return whole;
  std::optional<Extent> largest = rest.getLargest();
  if (largest && largest->isStatic() && divisor.isStatic())
    largest = largest->constant / divisor.constant;
  Lanes lanes = rest.getLanes();
  if (lanes == Lanes::AlignedRun)
    lanes = isAligned(divisor) ? Lanes::Equal : Lanes::Scattered;
  return whole +
         Index({1, rest.printDivision('/', divisor), largest, lanes}, width);
}

Index Index::modulo(Extent modulus) const {
  Index rest = separate(modulus).second;
  if (rest.isBelow(modulus))
    return rest;
  Lanes lanes = rest.getLanes();
  if (lanes == Lanes::AlignedRun && !isAligned(modulus))
    lanes = Lanes::Scattered;
  return {{1, rest.printDivision('%', modulus), modulus + -1, lanes,
           rest.terms.size() == 1 && rest.terms[0].countsRows &&
               rest.terms[0].factor == 1},
          width};
}

Index Index::within(int64_t start, int64_t size) const {
  if (size == 1)
    return {};
  Lanes lanes = getLanes() == Lanes::Equal ? Lanes::Equal : Lanes::Scattered;
  return {{1, formatv("within({0}, {1}, {2})", print(), start, size), size - 1,
           lanes},
          width};
}

Index Index::restride(ArrayRef<Extent> shape, ArrayRef<Extent> strides) const {
  if (is_contained(shape, 0))
    return {};
  // Dimensions that stay adjacent move as one, so nothing divides them apart.
  SmallVector<std::pair<Extent, Extent>> blocks;
  for (auto [size, stride] : zip_equal(shape, strides)) {
    if (size == 1)
      continue;
    if (!blocks.empty() && (size.isStatic() || stride.isStatic()) &&
        blocks.back().second == size * stride)
      blocks.back() = {blocks.back().first * size, stride};
    else
      blocks.emplace_back(size, stride);
  }

  Index result;
  Extent below = 1;
  for (size_t block = blocks.size(); block-- > 0;) {
    auto [size, stride] = blocks[block];
    Index coordinate = divide(below);
    result =
        (block == 0 ? coordinate : coordinate.modulo(size)) * stride + result;
    below = below * size;
  }
  return result;
}

Index::Lanes Index::getLanes() const {
  auto varying = filter_to_vector(
      terms, [](const Term &term) { return term.lanes != Lanes::Equal; });
  if (varying.empty() || width == 1)
    return Lanes::Equal;
  bool isRun = varying.size() == 1 && varying[0].lanes == Lanes::AlignedRun &&
               varying[0].factor == 1 && isAligned(constant) &&
               all_of(terms, [&](const Term &term) {
                 return term.lanes != Lanes::Equal || isAligned(term.factor);
               });
  return isRun ? Lanes::AlignedRun : Lanes::Scattered;
}

bool Index::runsDownRows() const {
  return getLanes() == Lanes::Scattered && any_of(terms, [](const Term &term) {
           return term.countsRows && term.factor == 1;
         });
}

std::string Index::print() const {
  SmallVector<std::string> parts;
  for (const Term &term : terms)
    parts.push_back(term.factor == 1
                        ? term.atom
                        : term.atom + " * " + printExtent(term.factor));
  if (constant != 0 || parts.empty())
    parts.push_back(printExtent(constant));
  return join(parts, " + ");
}

std::string Index::printDivision(char sign, Extent divisor) const {
  // In 32 bits it takes far fewer instructions.
  if (divisor.isStatic() && isBelow(1LL << 32))
    return formatv("Index(unsigned({0}) {1} {2})", print(), sign,
                   divisor.constant);
  return formatv("({0} {1} {2})", printAtom(), sign, printExtent(divisor));
}

std::string Index::printAtom() const {
  bool isAtom = terms.empty() ||
                (terms.size() == 1 && terms[0].factor == 1 && constant == 0);
  return isAtom ? print() : "(" + print() + ")";
}
