//===- Extent.h - A size that may depend on the row count -------*- C++ -*-===//

#ifndef FUSER_SUPPORT_EXTENT_H
#define FUSER_SUPPORT_EXTENT_H

#include "fuser/Support/Check.h"

#include <cstdint>

namespace fuser {

/// `constant + perRow * rows`, where `rows` is the size that `--dynamic` leaves
/// open.
struct Extent {
  int64_t constant = 0;
  int64_t perRow = 0;

  constexpr Extent(int64_t constant = 0, int64_t perRow = 0)
      : constant(constant), perRow(perRow) {}

  constexpr bool isStatic() const { return perRow == 0; }
  constexpr int64_t at(int64_t rows) const { return constant + perRow * rows; }

  friend constexpr bool operator==(Extent, Extent) = default;

  friend constexpr Extent operator+(Extent lhs, Extent rhs) {
    return {lhs.constant + rhs.constant, lhs.perRow + rhs.perRow};
  }

  friend constexpr Extent operator*(Extent lhs, Extent rhs) {
    FUSER_CHECK(lhs.isStatic() || rhs.isStatic(),
                "an extent is linear in rows");
    return {lhs.constant * rhs.constant,
            lhs.constant * rhs.perRow + lhs.perRow * rhs.constant};
  }
};

} // namespace fuser

#endif // FUSER_SUPPORT_EXTENT_H
