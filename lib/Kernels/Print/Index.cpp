//===- Index.cpp - Element offsets ----------------------------------------===//

#include "fuser/Kernels/Index.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;
using namespace fuser;

std::string fuser::getSizeParameter(unsigned position) {
  return position == 0 ? "rows" : "size" + utostr(position);
}

std::string fuser::printSizeParameters(int count) {
  SmallVector<std::string> parameters;
  for (int position : seq(count))
    parameters.push_back("Index " + getSizeParameter(position));
  return join(parameters, ", ");
}

std::string fuser::printSize(const Size &size) {
  std::string text = size.print(getSizeParameter);
  bool isAtom =
      size.isStatic() || (size.getSymbol() && size.getCommonFactor() == 1);
  return isAtom ? text : "(" + text + ")";
}

Extents fuser::getStrides(ArrayRef<Size> shape) {
  Extents strides(shape.size());
  Size stride = 1;
  for (size_t dim = shape.size(); dim-- > 0; stride = stride * shape[dim])
    strides[dim] = stride;
  return strides;
}

Index Index::inMatrix(const Size &rows, const Size &columns, int width) {
  Index index;
  index.width = width;
  if (rows != 1 && columns != 0)
    index.terms.push_back({columns, {Atom::Row}, rows - 1, Lanes::Equal, true});
  if (columns != 1)
    index.terms.push_back({1, {Atom::Column}, columns - 1, Lanes::AlignedRun});
  return index;
}

Index Index::inMatrices(const Size &matrices, const Size &rows,
                        const Size &columns, int width) {
  Index index = inMatrix(rows, columns, width);
  if (matrices != 1 && rows * columns != 0)
    index.terms.push_back(
        {rows * columns, {Atom::Image}, matrices - 1, Lanes::Equal});
  return index;
}

Index Index::inImages(const Size &images, const Size &rows, const Size &pixels,
                      int width) {
  Index index = inMatrices(images, rows, pixels, width);
  for (Term &term : index.terms)
    if (term.atom.kind == Atom::Column)
      term.lanes = Lanes::Scattered;
  return index;
}

bool Index::Atom::operator==(const Atom &other) const {
  return kind == other.kind && size == other.size && start == other.start &&
         (operand == other.operand || *operand == *other.operand);
}

bool Index::operator==(const Index &other) const {
  return constant == other.constant &&
         equal(terms, other.terms, [](const Term &lhs, const Term &rhs) {
           return lhs.factor == rhs.factor && lhs.atom == rhs.atom;
         });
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

Index Index::operator+(const Size &offset) const {
  Index sum = *this;
  sum.constant = constant + offset;
  return sum;
}

Index Index::operator*(const Size &factor) const {
  if (factor == 0)
    return {};
  Index product = *this;
  product.constant = constant * factor;
  for (Term &term : product.terms)
    term.factor = term.factor * factor;
  return product;
}

Size Index::getLargest() const {
  Size largest = constant;
  for (const Term &term : terms)
    largest = largest + term.factor * term.largest;
  return largest;
}

bool Index::isAligned(const Size &size) const {
  return size.getCommonFactor() % width == 0;
}

std::pair<Index, Index> Index::separate(const Size &divisor) const {
  Index whole, rest;
  whole.width = rest.width = width;
  for (Term term : terms) {
    std::optional<Size> quotient = term.factor.divideExactly(divisor);
    term.factor = quotient.value_or(term.factor);
    (quotient ? whole : rest).terms.push_back(std::move(term));
  }
  if (std::optional<Size> quotient = constant.divideExactly(divisor))
    whole.constant = *quotient;
  else
    rest.constant = constant;
  return {whole, rest};
}

Index::Atom Index::apply(Atom::Kind kind, const Size &size,
                         int64_t start) const {
  return {kind, std::make_shared<Index>(*this), size, start};
}

Index Index::divide(const Size &divisor) const {
  auto [whole, rest] = separate(divisor);
  if (rest.isBelow(divisor))
    return whole;
  // Terms that stay below another's factor cannot carry into the quotient.
  for (const Term &term : rest.terms) {
    std::optional<Size> share = divisor.divideExactly(term.factor);
    if (auto [high, low] = rest.separate(term.factor);
        share && term.factor != 1 && low.isBelow(term.factor))
      return whole + high.divide(*share);
  }
  Size largest = rest.getLargest();
  if (largest.isStatic() && divisor.isStatic())
    largest = largest.constant / divisor.constant;
  else if (std::optional<Size> count = (largest + 1).divideExactly(divisor))
    largest = *count - 1;
  Lanes lanes = rest.getLanes();
  if (lanes == Lanes::AlignedRun)
    lanes = isAligned(divisor) ? Lanes::Equal : Lanes::Scattered;
  return whole +
         Index({1, rest.apply(Atom::Quotient, divisor), largest, lanes}, width);
}

Index Index::modulo(const Size &modulus) const {
  Index rest = separate(modulus).second;
  if (rest.isBelow(modulus))
    return rest;
  Lanes lanes = rest.getLanes();
  if (lanes == Lanes::AlignedRun && !isAligned(modulus))
    lanes = Lanes::Scattered;
  return {{1, rest.apply(Atom::Remainder, modulus), modulus - 1, lanes,
           rest.terms.size() == 1 && rest.terms[0].countsRows &&
               rest.terms[0].factor == 1},
          width};
}

Index Index::within(int64_t start, int64_t size) const {
  if (size == 1)
    return {};
  return {{1, apply(Atom::Within, size, start), size - 1,
           getLanesWithin(start, size)},
          width};
}

Index::Lanes Index::getLanesWithin(int64_t start, int64_t size) const {
  return isWholeAt(start) && isWholeAt(start + size) ? getLanes()
                                                     : Lanes::Scattered;
}

bool Index::isWholeAt(int64_t bound) const {
  return getLanes() == Lanes::Equal ||
         (getLanes() == Lanes::AlignedRun && bound % width == 0);
}

Index Index::restride(ArrayRef<Size> shape, ArrayRef<Size> strides) const {
  if (is_contained(shape, 0))
    return {};
  // Dimensions that stay adjacent move as one, so nothing divides them apart.
  SmallVector<std::pair<Size, Size>> blocks;
  for (auto [size, stride] : zip_equal(shape, strides)) {
    if (size == 1)
      continue;
    if (!blocks.empty() && blocks.back().second == size * stride)
      blocks.back() = {blocks.back().first * size, stride};
    else
      blocks.emplace_back(size, stride);
  }

  Index result;
  Size below = 1;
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
  auto varies = [](const Term &term) { return term.lanes != Lanes::Equal; };
  if (width == 1 || none_of(terms, varies))
    return Lanes::Equal;
  bool isRun = count_if(terms, varies) == 1 && isAligned(constant) &&
               all_of(terms, [&](const Term &term) {
                 return varies(term) ? term.lanes == Lanes::AlignedRun &&
                                           term.factor == 1
                                     : isAligned(term.factor);
               });
  return isRun ? Lanes::AlignedRun : Lanes::Scattered;
}

bool Index::dependsOn(bool onColumn) const {
  return any_of(terms, [&](const Term &term) {
    const Atom &atom = term.atom;
    return atom.operand ? atom.operand->dependsOn(onColumn)
                        : (atom.kind == Atom::Column) == onColumn;
  });
}

bool Index::runsDownRows() const {
  return getLanes() == Lanes::Scattered && any_of(terms, [](const Term &term) {
           return term.countsRows && term.factor == 1;
         });
}

//===----------------------------------------------------------------------===//
// Printing
//===----------------------------------------------------------------------===//

std::string Index::Atom::print() const {
  switch (kind) {
  case Image:
    return "at.image";
  case Row:
    return "at.row";
  case Column:
    return "at.column";
  case Quotient:
    return operand->printDivision('/', size);
  case Remainder:
    return operand->printDivision('%', size);
  case Within: {
    bool isRun =
        operand->getLanesWithin(start, size.constant) == Lanes::AlignedRun;
    return formatv("within({0}, {1}, {2}, {3})", operand->print(), start,
                   printSize(size), isRun ? operand->width : 1);
  }
  }
  FUSER_FAIL("unknown atom");
}

std::string Index::print() const {
  SmallVector<std::string> parts;
  for (const Term &term : terms)
    parts.push_back(term.atom.print() +
                    (term.factor == 1 ? "" : " * " + printSize(term.factor)));
  if (constant != 0 || parts.empty())
    parts.push_back(printSize(constant));
  return join(parts, " + ");
}

std::string Index::printDivision(char sign, const Size &divisor) const {
  // In 32 bits it takes far fewer instructions.
  if (divisor.isStatic() && isBelow(1LL << 32))
    return formatv("Index(unsigned({0}) {1} {2})", print(), sign,
                   divisor.constant);
  bool isAtom = terms.empty() ||
                (terms.size() == 1 && terms[0].factor == 1 && constant == 0);
  return formatv(isAtom ? "({0} {1} {2})" : "(({0}) {1} {2})", print(), sign,
                 printSize(divisor));
}
