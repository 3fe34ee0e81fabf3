// The forms in which the tensor-core product takes an operand. Each is a
// matrix, or a batch of them, whose *rows* run along the inner size.
#pragma once

#include "base/vector.cuh"
#include "sm90/tma.cuh"

namespace fuser {

/// As `kernel.packed_product` describes them.
enum class Format { plain, scaled, noted, split_on_chip };

/// A transposed operand has its rows side by side in memory. A *run*, which has
/// one scale, is a row or a block of 64 of its elements.
template <Format F, bool IsTransposed, bool IsBatched, bool ScalesBlocks,
          bool IsGuarded>
struct OperandKind {
  static constexpr Format kFormat = F;
  static constexpr bool kIsTransposed = IsTransposed, kIsBatched = IsBatched,
                        kScalesBlocks = ScalesBlocks, kIsGuarded = IsGuarded;
};

/// The largest value of a scaled row or block lies in this binade.
inline constexpr float kScaledSize = 0x1p14f;

/// A power of two, whose mantissa counts the faint elements of its run.
struct RunScale {
  float bits;

  __device__ __forceinline__ float getScale() const {
    return __uint_as_float(__float_as_uint(bits) & 0x7f800000);
  }
  __device__ __forceinline__ unsigned getFaint() const {
    return __float_as_uint(bits) & 0x007fffff;
  }
};

struct Operand {
  /// The rows of one matrix, and their length.
  Index rows;
  int inner;
  /// A transposed operand has a plane for each term; any other has one.
  const TensorMap *planes[2];
  /// Only the careful path reads the rest.
  const Half *lines;
  /// Scaled: a `RunScale` for each run. Split on chip: the factor of each
  /// column. Noted: the count of each row's faint elements.
  const float *scales;
  /// The operand in f32, or its notes.
  const float *exact;
  /// Of an input that is split on chip: the centre that it has yet to lose. Of
  /// a noted weight: a bf16 for each element, which is not 0 if that turns an
  /// infinity to NaN.
  const void *guard;
  /// If its rows are windows: those of an image.
  unsigned windowsDown, windowsAcross;

  __device__ __forceinline__ float getCentre() const {
    return *static_cast<const float *>(guard);
  }

  __device__ __forceinline__ bool turnsInfinityToNan(Index element) const {
    return static_cast<const unsigned short *>(guard)[element] != 0;
  }

  /// A row's number, counted through the batch.
  template <class Kind>
  __device__ __forceinline__ Index locateRow(unsigned matrix, Index row) const {
    return Kind::kIsBatched ? matrix * rows + row : row;
  }
};

} // namespace fuser
