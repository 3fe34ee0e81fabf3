//===- Index.h - Element offsets, as CUDA expressions -----------*- C++ -*-===//

#ifndef FUSER_LIB_CODEGEN_INDEX_H
#define FUSER_LIB_CODEGEN_INDEX_H

#include "fuser/Dialect/Extents.h"

#include <string>

namespace fuser {

/// Prints an extent in terms of the kernel's `rows`.
std::string printExtent(Extent extent);

/// A sum of terms in `at.row` and `at.column`. It knows its own bound, which
/// lets most divisions cancel, and how it varies within a vector, which decides
/// how a load is done.
class Index {
public:
  /// How the lanes of a vector differ.
  enum class Lanes : uint8_t { Equal, AlignedRun, Scattered };

  Index() = default;

  /// The offset of `at` in a matrix that is walked in vectors of `width`.
  static Index inMatrix(Extent rows, Extent columns, int width);

  /// Takes this as an offset into a tensor of `shape`, and returns the offset
  /// of the same element under `strides`.
  Index restride(llvm::ArrayRef<Extent> shape,
                 llvm::ArrayRef<Extent> strides) const;

  /// `*this - start`, held within `size` elements.
  Index within(int64_t start, int64_t size) const;

  Index operator+(const Index &other) const;
  Index operator+(Extent offset) const;
  Index operator*(Extent factor) const;

  Lanes getLanes() const;
  /// Whether neighbours in memory lie in adjacent rows, as in a transpose.
  bool runsDownRows() const;
  std::string print() const;

private:
  struct Term {
    Extent factor;
    std::string atom;
    /// The atom's largest value, if that is linear in the rows.
    std::optional<Extent> largest;
    Lanes lanes;
    /// Whether the atom mostly grows by 1 from one row to the next.
    bool countsRows = false;
  };

  Index(Term term, int width) : terms{std::move(term)}, width(width) {}

  Index divide(Extent divisor) const;
  Index modulo(Extent modulus) const;
  /// Returns the terms that `divisor` divides, divided, and the others.
  std::pair<Index, Index> separate(Extent divisor) const;
  std::optional<Extent> getLargest() const;
  bool isBelow(Extent bound) const;
  bool isAligned(Extent extent) const;
  /// Prints it so that it binds tighter than `*`.
  std::string printAtom() const;
  std::string printDivision(char sign, Extent divisor) const;

  llvm::SmallVector<Term, 2> terms;
  Extent constant;
  int width = 1;
};

/// The strides of a contiguous tensor.
Extents getStrides(llvm::ArrayRef<Extent> shape);

} // namespace fuser

#endif // FUSER_LIB_CODEGEN_INDEX_H
