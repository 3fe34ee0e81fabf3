//===- Index.h - Element offsets --------------------------------*- C++ -*-===//

#ifndef FUSER_KERNELS_INDEX_H
#define FUSER_KERNELS_INDEX_H

#include "fuser/Dialect/SizeInference.h"

#include <memory>

namespace fuser {

/// The name that a kernel has for an open size: `rows`, `size1`, `size2`...
std::string getSizeParameter(unsigned position);

/// Declares the first `count` of them.
std::string printSizeParameters(int count);

/// Prints a size for a kernel, so that it binds tighter than `*`.
std::string printSize(const Size &size);

/// A sum of terms in `at.row` and `at.column`. It knows its own bound, which
/// lets most divisions cancel, and how it varies within a vector, which decides
/// how a load is done.
class Index {
public:
  /// How the lanes of a vector differ.
  enum class Lanes : uint8_t { Equal, AlignedRun, Scattered };

  Index() = default;

  /// The offset of `at` in a matrix that is walked in vectors of `width`.
  static Index inMatrix(const Size &rows, const Size &columns, int width);

  /// The same in a batch of matrices, of which `at.image` says which.
  static Index inMatrices(const Size &matrices, const Size &rows,
                          const Size &columns, int width);

  /// The offset of `at` in a batch of images, whose rows are channels. The
  /// lanes of a vector may be any pixels.
  static Index inImages(const Size &images, const Size &rows,
                        const Size &pixels, int width);

  /// Takes this as an offset into a tensor of `shape`, and returns the offset
  /// of the same element under `strides`.
  Index restride(llvm::ArrayRef<Size> shape,
                 llvm::ArrayRef<Size> strides) const;

  /// `*this - start` where that is one of `size` elements, and elsewhere any of
  /// those.
  Index within(int64_t start, int64_t size) const;
  /// Whether the lanes of each vector are all on one side of `bound`.
  bool isWholeAt(int64_t bound) const;

  Index operator+(const Index &other) const;
  Index operator+(const Size &offset) const;
  Index operator*(const Size &factor) const;

  /// Equal indices have the same terms in the same order.
  bool operator==(const Index &other) const;

  /// Whether it is the same for every `at`.
  bool isUniform() const { return terms.empty(); }
  bool dependsOnRow() const { return dependsOn(/*onColumn=*/false); }
  bool dependsOnColumn() const { return dependsOn(/*onColumn=*/true); }
  const Size &getConstant() const { return constant; }
  Lanes getLanes() const;
  /// Whether neighbours in memory lie in adjacent rows, as in a transpose.
  bool runsDownRows() const;

  /// Returns a CUDA expression.
  std::string print() const;

private:
  /// What a term multiplies.
  struct Atom {
    enum Kind : uint8_t { Image, Row, Column, Quotient, Remainder, Within };

    Kind kind;
    /// Of a quotient, a remainder or `Within`.
    std::shared_ptr<const Index> operand;
    /// The divisor, or the size to stay within.
    Size size;
    int64_t start = 0;

    bool operator==(const Atom &other) const;
    std::string print() const;
  };

  struct Term {
    Size factor;
    Atom atom;
    /// No less than the atom.
    Size largest;
    Lanes lanes;
    /// Whether the atom mostly grows by 1 from one row to the next.
    bool countsRows = false;
  };

  Index(Term term, int width) : terms{std::move(term)}, width(width) {}

  bool dependsOn(bool onColumn) const;
  Atom apply(Atom::Kind kind, const Size &size, int64_t start = 0) const;
  Index divide(const Size &divisor) const;
  Index modulo(const Size &modulus) const;
  /// Returns the terms that `divisor` divides, divided, and the others.
  std::pair<Index, Index> separate(const Size &divisor) const;
  Size getLargest() const;
  Lanes getLanesWithin(int64_t start, int64_t size) const;
  bool isBelow(const Size &bound) const { return bound.exceeds(getLargest()); }
  bool isAligned(const Size &size) const;
  std::string printDivision(char sign, const Size &divisor) const;

  llvm::SmallVector<Term, 2> terms;
  Size constant;
  int width = 1;
};

inline bool isPowerOfTwo(const Size &size) {
  return size.isStatic() && llvm::isPowerOf2_64(size.constant);
}

/// The strides of a contiguous tensor.
Extents getStrides(llvm::ArrayRef<Size> shape);

} // namespace fuser

#endif // FUSER_KERNELS_INDEX_H
