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

/// `batch` times m x k by k x n, with sums of at least f32.
struct Product {
  Element element;
  bool allowsTf32;
  int64_t batch, m, n, k;
  Matrices lhs, rhs;
  char *result;
  char *scratch;
  int64_t scratchBytes;
};

} // namespace
} // namespace fuser::host
