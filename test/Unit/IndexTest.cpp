//===- IndexTest.cpp - Sizes and offsets, against brute force -------------===//

#include "fuser/Kernels/Index.h"

#include <gtest/gtest.h>
#include <numeric>
#include <random>

using namespace fuser;
using llvm::ArrayRef;
using llvm::StringRef;

namespace {

/// Evaluates what `Index::print` writes, as a kernel would.
class Expression {
public:
  Expression(StringRef text, int64_t row, int64_t column,
             ArrayRef<int64_t> sizes)
      : text(text), row(row), column(column), sizes(sizes) {}

  int64_t evaluate() {
    int64_t value = readSum();
    EXPECT_EQ(text, "");
    return value;
  }

private:
  int64_t readSum(StringRef end = "") {
    int64_t sum = readProduct();
    while (text.consume_front(" + "))
      sum += readProduct();
    EXPECT_TRUE(text.consume_front(end));
    return sum;
  }

  int64_t readProduct() {
    for (int64_t value = readAtom();;) {
      if (text.consume_front(" * "))
        value *= readAtom();
      else if (text.consume_front(" / "))
        value /= readAtom();
      else if (text.consume_front(" % "))
        value %= readAtom();
      else
        return value;
    }
  }

  int64_t readAtom() {
    if (text.consume_front("(") || text.consume_front("Index("))
      return readSum(")");
    if (text.consume_front("unsigned("))
      return static_cast<uint32_t>(readSum(")"));
    if (text.consume_front("within(")) {
      int64_t value = readSum(", "), start = readSum(", "),
              size = readSum(", "), width = readSum(")");
      return value >= start && value < start + size ? value - start
                                                    : value % width;
    }
    for (auto [name, value] : {std::pair("at.row", row),
                               {"at.column", column},
                               {"rows", sizes[0]},
                               {"size1", sizes[1]}})
      if (text.consume_front(name))
        return value;
    int64_t number = 1;
    EXPECT_FALSE(text.consumeInteger(10, number)) << text.str();
    return number;
  }

  StringRef text;
  int64_t row, column;
  ArrayRef<int64_t> sizes;
};

/// A view that takes an offset into `shape` to `start` plus one under
/// `strides`. With a `window`, the offset is first held within so many elements
/// from `first`, and outside those keeps its place in a vector of `width`.
struct View {
  Extents shape, strides;
  Size start;
  int64_t window = 0, first = 0, width = 1;

  Index apply(const Index &offset) const {
    return (window ? offset.within(first, window) : offset)
               .restride(shape, strides) +
           start;
  }

  int64_t apply(int64_t offset, ArrayRef<int64_t> sizes) const {
    if (window)
      offset = offset >= first && offset < first + window ? offset - first
                                                          : offset % width;
    int64_t result = start.at(sizes);
    for (size_t dim = shape.size(); dim-- > 0; offset /= shape[dim].at(sizes))
      result += offset % shape[dim].at(sizes) * strides[dim].at(sizes);
    return result;
  }
};

// NOLINTNEXTLINE(bugprone-random-generator-seed): every run tries the same.
class IndexTest : public testing::Test {
protected:
  int64_t below(size_t bound) { return static_cast<int64_t>(engine() % bound); }

  Size pickFactor() {
    return below(3) == 0 ? Size::open(below(2))
                         : std::array{2, 2, 2, 3, 4, 5}[below(6)];
  }

  /// Deals the factors out to `rank` dimensions.
  Extents deal(ArrayRef<Size> factors, size_t rank) {
    Extents shape(rank, 1);
    for (const Size &factor : factors) {
      Size &size = shape[below(rank)];
      size = size * factor;
    }
    return shape;
  }

  /// Turns the factors of a view's element count into those of its input's.
  View pickView(Extents &factors) {
    if (below(12) == 0) {
      int64_t window = below(2) ? 1 + below(6) : 4;
      factors = {window};
      return {{window}, {1}, 0, window, below(2) ? below(4) : 4};
    }
    View view{deal(factors, 1 + below(4))};
    size_t rank = view.shape.size();
    Extents input = view.shape;
    size_t changed = below(rank);
    int64_t skipped = 0;
    if (below(4) == 0) {
      input[changed] = 1;
    } else if (below(3) == 0 && input[changed].isStatic()) {
      skipped = below(5);
      input[changed] = input[changed] + skipped + below(3);
    }
    auto order = llvm::to_vector(llvm::seq(rank));
    if (below(2) == 0)
      std::ranges::shuffle(order, engine);
    view.strides.resize(rank);
    Size stride = 1;
    for (size_t dim : llvm::reverse(order)) {
      view.strides[dim] = input[dim] == 1 ? 0 : stride;
      stride = stride * input[dim];
    }
    view.start = view.strides[changed] * skipped;
    if (input != view.shape)
      factors = input;
    return view;
  }

  std::mt19937_64 engine;
};

TEST_F(IndexTest, AgreesWithBruteForce) {
  std::array<int, 3> lanesSeen{};
  for (int trial = 0; trial < 3000; ++trial) {
    Extents factors(1 + below(5));
    llvm::for_each(factors, [&](Size &factor) { factor = pickFactor(); });
    Extents matrix = deal(factors, 2);
    int width = static_cast<int>(std::gcd(matrix[1].getCommonFactor(), 4));
    Index index = Index::inMatrix(matrix[0], matrix[1], width);
    std::vector<View> views;
    for (int64_t count = 1 + below(3); count > 0; --count) {
      index = views.emplace_back(pickView(factors)).apply(index);
      if (index.getLanes() == Index::Lanes::AlignedRun)
        views.back().width = width;
    }
    std::string text = index.print();
    Index::Lanes lanes = index.getLanes();
    ++lanesSeen[static_cast<int>(lanes)];

    std::array sizes = {1 + below(4), 1 + below(4)};
    SCOPED_TRACE(text + " at " + std::to_string(sizes[0]) + ", " +
                 std::to_string(sizes[1]));
    int64_t columns = matrix[1].at(sizes), first = 0;
    for (int64_t offset : llvm::seq(matrix[0].at(sizes) * columns)) {
      int64_t expected = offset, lane = offset % width;
      for (const View &view : views)
        expected = view.apply(expected, sizes);
      ASSERT_EQ(Expression(text, offset / columns, offset % columns, sizes)
                    .evaluate(),
                expected);
      first = lane == 0 ? expected : first;
      ASSERT_TRUE(lanes != Index::Lanes::Equal || expected == first);
      ASSERT_TRUE(lanes != Index::Lanes::AlignedRun ||
                  (expected == first + lane && first % width == 0));
    }
  }
  EXPECT_GT(*llvm::min_element(lanesSeen), 100);
}

TEST_F(IndexTest, CancelsDivisionsByOpenSizes) {
  Size batch = Size::open(0), tokens = Size::open(1);
  Index scores = Index::inMatrix(batch * tokens, tokens, 1);
  EXPECT_EQ(scores.restride({batch, tokens, tokens}, {tokens, 1, 0}).print(),
            "at.row");
  EXPECT_EQ(scores.restride({batch, tokens, tokens}, {0, 0, 1}).print(),
            "at.column");
  EXPECT_TRUE(scores.restride({batch, tokens * tokens}, {tokens * tokens, 1}) ==
              scores);
  EXPECT_FALSE(scores.within(1, 4) == scores.within(2, 4));
}

TEST_F(IndexTest, KeepsVectorsWithinAlignedParts) {
  Index column = Index::inMatrix(1, 64, 8);
  EXPECT_EQ(column.within(16, 24).getLanes(), Index::Lanes::AlignedRun);
  EXPECT_EQ(column.within(16, 20).getLanes(), Index::Lanes::Scattered);
  EXPECT_EQ(column.within(12, 24).getLanes(), Index::Lanes::Scattered);
}

TEST_F(IndexTest, DividesLargeOffsetsIn64Bits) {
  int64_t rows = 3LL << 32;
  std::string text =
      Index::inMatrix(rows, 1, 1).restride({rows / 3, 3}, {1, 0}).print();
  EXPECT_EQ(Expression(text, rows - 1, 0, {1, 1}).evaluate(), rows / 3 - 1);
}

TEST_F(IndexTest, SizesAgreeWithTheirValues) {
  auto pickSize = [&] {
    return pickFactor() * pickFactor() + pickFactor() * (below(3) - 1);
  };
  int proofs = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    Size lhs = pickSize(), rhs = pickSize(), term = pickFactor() * pickFactor();
    std::array sizes = {below(5), below(5)};
    int64_t left = lhs.at(sizes), right = rhs.at(sizes);
    ASSERT_EQ((lhs * rhs - lhs).at(sizes), left * right - left);
    ASSERT_TRUE(lhs * rhs == rhs * lhs);
    ASSERT_TRUE((lhs * term).divideExactly(term) == lhs);
    std::optional<Size> quotient = lhs.divideExactly(term);
    ASSERT_TRUE(!quotient || *quotient * term == lhs);
    ASSERT_TRUE(!lhs.covers(rhs) || left >= right);
    ASSERT_TRUE(!lhs.exceeds(rhs) || left > right ||
                llvm::is_contained(sizes, 0));
    proofs += lhs.exceeds(rhs) && !lhs.covers(rhs);
  }
  EXPECT_GT(proofs, 50);
  EXPECT_EQ((Size::open(0) * Size::open(0)).at(1LL << 40), INT64_MAX);
}

} // namespace
