// Short vectors of adjacent elements: what generated code computes on.
#pragma once

#include "base/intrinsics.cuh"

namespace fuser {

using Index = unsigned long long;

/// What integers are computed in, whatever their type in memory.
using Integer = long long;

/// A boolean in memory. In registers it is 0 or 1 in a float.
struct Boolean {
  unsigned char byte;
};

/// Where a vector starts, in a tensor that is seen as a matrix.
struct At {
  Index row, column;
  /// Which of its thread's vectors this is; a constant once loops are unrolled.
  int slot;
};

/// Which of how many equal parts of a kernel's work a block does.
struct Share {
  unsigned index, count;
};

__device__ __forceinline__ Share getShareOfGrid() {
  return {blockIdx.x, gridDim.x};
}

/// One array for all that a kernel does with this type and size.
template <class T, int Size>
__device__ __forceinline__ T *getSharedArray() {
  __shared__ T array[Size];
  return array;
}

template <bool IsFirst, class First, class Second>
struct TypeChoice {
  using Type = First;
};

template <class First, class Second>
struct TypeChoice<false, First, Second> {
  using Type = Second;
};

template <bool IsFirst, class First, class Second>
using Either = typename TypeChoice<IsFirst, First, Second>::Type;

/// The largest power of two, up to 16, that divides `Bytes`.
template <int Bytes>
inline constexpr int kAlignment = Bytes % 16 == 0 ? 16 : Bytes & -Bytes;

template <class T, int Width>
struct alignas(kAlignment<sizeof(T) * Width>) Vector {
  T lanes[Width];
};

/// A scalar stands for a vector of any width.
template <class T>
struct VectorTraits {
  using Scalar = T;
  static constexpr int kWidth = 0;
};

template <class T, int Width>
struct VectorTraits<Vector<T, Width>> {
  using Scalar = T;
  static constexpr int kWidth = Width;
};

template <class T>
__device__ __forceinline__ T getLane(T scalar, int) {
  return scalar;
}

template <class T, int Width>
__device__ __forceinline__ T getLane(const Vector<T, Width> &vector, int lane) {
  return vector.lanes[lane];
}

/// The vector of `f(0)`, `f(1)` and so on.
template <int Width, class F>
__device__ __forceinline__ auto generate(F f) {
  Vector<decltype(f(0)), Width> result;
#pragma unroll
  for (int lane = 0; lane < Width; ++lane)
    result.lanes[lane] = f(lane);
  return result;
}

/// Applies a scalar function to vectors of one width, and to scalars.
template <class F, class... Operands>
__device__ __forceinline__ auto apply(F f, const Operands &...operands) {
  constexpr int kWidth = (VectorTraits<Operands>::kWidth | ...);
  if constexpr (kWidth == 0)
    return f(operands...);
  else
    return generate<kWidth>(
        [&](int lane) { return f(getLane(operands, lane)...); });
}

/// A sum that is never fused with a multiplication. If it were, a product could
/// have two values in its two uses, and `y - amax(y)` would not be 0 at the
/// top.
struct Add {
  __device__ __forceinline__ float operator()(float lhs, float rhs) const {
    return __fadd_rn(lhs, rhs);
  }
  __device__ __forceinline__ double operator()(double lhs, double rhs) const {
    return __dadd_rn(lhs, rhs);
  }
  __device__ __forceinline__ Integer operator()(Integer lhs,
                                                Integer rhs) const {
    return lhs + rhs;
  }
};

struct Subtract {
  template <class T>
  __device__ __forceinline__ T operator()(T lhs, T rhs) const {
    return Add{}(lhs, -rhs);
  }
};

/// Has `Choice` compare values of one type, to choose between those of another.
template <class Choice>
struct Choose {
  template <class Compared, class T>
  __device__ __forceinline__ T operator()(Compared input, Compared other,
                                          T chosen, T otherwise) const {
    return Choice{}(input, other, Compared(1), Compared(0)) != 0 ? chosen
                                                                 : otherwise;
  }
};

template <class T>
__host__ __device__ constexpr T least(T lhs, T rhs) {
  return lhs < rhs ? lhs : rhs;
}

template <class T>
__host__ __device__ constexpr T greatest(T lhs, T rhs) {
  return lhs > rhs ? lhs : rhs;
}

template <class T>
__host__ __device__ constexpr T divideUp(T size, T divisor) {
  return (size + divisor - 1) / divisor;
}

/// `index - start`, if that is in a range of `size` elements. Otherwise it is
/// the same lane of the range's first vector.
__device__ __forceinline__ Index within(Index index, Index start, Index size,
                                        unsigned width) {
  return (unsigned long long)(index - start) < size ? index - start
                                                    : unsigned(index) % width;
}

//===----------------------------------------------------------------------===//
// Conversions
//===----------------------------------------------------------------------===//

template <class T>
inline constexpr bool kIsNarrow = sizeof(T) == 2;

template <class To>
struct Convert {
  template <class From>
  __device__ __forceinline__ To operator()(From value) const {
    if constexpr (kIsNarrow<From>)
      return (*this)(toFloat(value));
    else if constexpr (kIsNarrow<To>)
      return {(unsigned short)roundPair(To{}, float(value), 0.0f)};
    else
      return To(value);
  }

  __device__ __forceinline__ To operator()(Boolean value) const {
    return value.byte != 0 ? To(1) : To(0);
  }
};

template <>
struct Convert<Boolean> {
  template <class From>
  __device__ __forceinline__ Boolean operator()(From value) const {
    return {value != 0};
  }
};

/// Rounds to a type that memory holds, and comes back.
template <class Stored>
struct RoundTo {
  template <class T>
  __device__ __forceinline__ T operator()(T value) const {
    return Convert<T>{}(Convert<Stored>{}(value));
  }
};

/// The high half of a pair is a float as it stands.
template <>
struct RoundTo<BFloat> {
  template <class T>
  __device__ __forceinline__ T operator()(T value) const {
    return __uint_as_float(roundPair(BFloat{}, 0.0f, float(value)));
  }
};

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

template <class T, class Stored>
__device__ __forceinline__ T load(const Stored *from) {
  return Convert<T>{}(*from);
}

/// Narrow elements as memory has them, two in a register.
template <class Stored, int Width>
struct Pairs {
  Vector<unsigned, Width / 2> words;
};

template <int Width, class Stored>
__device__ __forceinline__ Pairs<Stored, Width> loadPairs(const Stored *from) {
  return {*reinterpret_cast<const Vector<unsigned, Width / 2> *>(from)};
}

template <class T, class Stored, int Width>
__device__ __forceinline__ Vector<T, Width>
unpair(const Pairs<Stored, Width> &pairs) {
  return generate<Width>([&](int lane) {
    return T(takeHalf(Stored{}, pairs.words.lanes[lane / 2], lane % 2));
  });
}

template <class T, int Width, class Stored>
__device__ __forceinline__ Vector<T, Width> load(const Stored *from) {
  if constexpr (kIsNarrow<Stored> && Width > 1) {
    return unpair<T>(loadPairs<Width>(from));
  } else {
    // Through a reference, each lane would be a load of its own.
    auto copy = *reinterpret_cast<const Vector<Stored, Width> *>(from);
    return apply(Convert<T>{}, copy);
  }
}

/// Stands for a pointer to 0, 1, 2 and so on.
struct Arange {
  Index first;

  __device__ __forceinline__ Arange operator+(Index offset) const {
    return {first + offset};
  }
};

template <class T>
__device__ __forceinline__ T load(Arange from) {
  return T(from.first);
}

template <class T, int Width>
__device__ __forceinline__ Vector<T, Width> load(Arange from) {
  return generate<Width>([&](int lane) { return T(from.first + lane); });
}

/// Loads elements that are not adjacent, each from its own `offset(at)`.
template <class T, int Width, class Pointer, class F>
__device__ __forceinline__ Vector<T, Width> gather(Pointer from, At at,
                                                   F offset) {
  return generate<Width>([&](int lane) {
    return load<T>(from + offset(At{at.row, at.column + lane, at.slot}));
  });
}

/// Takes each element from `first` where `condition(at)` holds, else from
/// `second`.
template <int Width, class F, class First, class Second>
__device__ __forceinline__ auto pick(At at, F condition, const First &first,
                                     const Second &second) {
  return generate<Width>([&](int lane) {
    return condition(At{at.row, at.column + lane, at.slot})
               ? getLane(first, lane)
               : getLane(second, lane);
  });
}

template <class Stored, int Width>
__device__ __forceinline__ void storePairs(Stored *to,
                                           const Pairs<Stored, Width> &pairs) {
  // NVCC 13 may split the store of two words, but not that of one long one.
  if constexpr (Width == 4)
    *reinterpret_cast<Index *>(to) =
        pairs.words.lanes[0] | Index(pairs.words.lanes[1]) << 32;
  else
    *reinterpret_cast<Vector<unsigned, Width / 2> *>(to) = pairs.words;
}

template <class Stored, int Width, class Value>
__device__ __forceinline__ Pairs<Stored, Width> roundPairs(const Value &value) {
  return {generate<Width / 2>([&](int pair) {
    return roundPair(Stored{}, getLane(value, 2 * pair),
                     getLane(value, 2 * pair + 1));
  })};
}

template <int Width, class Stored, class Value>
__device__ __forceinline__ void store(Stored *to, const Value &value) {
  if constexpr (kIsNarrow<Stored> && Width > 1)
    storePairs(to, roundPairs<Stored, Width>(value));
  else
    *reinterpret_cast<Vector<Stored, Width> *>(to) = generate<Width>(
        [&](int lane) { return Convert<Stored>{}(getLane(value, lane)); });
}

/// The same at `start + offset`, where both are aligned. Given an offset in
/// elements, NVCC 13 may lose sight of that and store each lane alone.
template <int Width, class Stored, class Value>
__device__ __forceinline__ void store(Stored *start, unsigned long long offset,
                                      const Value &value) {
  auto *vectors = reinterpret_cast<Vector<Stored, Width> *>(start);
  constexpr bool kIsOneWord = Width == 1 || (kIsNarrow<Stored> && Width <= 4);
  store<Width>(kIsOneWord ? start + offset : vectors[offset / Width].lanes,
               value);
}

/// Stores values rounded, and what the rounding took from them.
template <int Width, class Value>
__device__ __forceinline__ void storeSplit(Half *hi, Half *lo,
                                           const Value &value) {
  using T = typename VectorTraits<Value>::Scalar;
  if constexpr (Width > 1) {
    auto rounded = roundPairs<Half, Width>(value);
    storePairs(hi, rounded);
    store<Width>(lo, apply(Subtract{}, value, unpair<T>(rounded)));
  } else {
    store<1>(hi, value);
    store<1>(lo, apply(Subtract{}, value, apply(RoundTo<Half>{}, value)));
  }
}

} // namespace fuser
