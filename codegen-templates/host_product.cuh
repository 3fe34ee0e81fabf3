// A product that a library computes.
#pragma once

#include "host.cuh"

namespace fuser::host {
namespace {

enum class Element { f16, bf16, f32, f64 };

/// Contiguous row-major matrices, one after the other.
struct Matrices {
  char *data;
  /// Whether memory holds each one's transpose, and whether one serves all.
  bool transposed, shared;
};

/// `batch` times m x k by k x n, with sums of at least f32 that are rounded
/// once.
struct Product {
  Element element;
  /// Whether 16-bit operands give an f32 result.
  bool widensResult;
  bool allowsTf32;
  int64_t batch, m, n, k;
  Matrices lhs, rhs;
  char *result;
  /// Null, or a value for each column of a batch of one that is not widened.
  char *bias;
  char *scratch;
  int64_t scratchBytes;

  Element getResultElement() const {
    return widensResult ? Element::f32 : element;
  }
};

} // namespace
} // namespace fuser::host
