// Writes a pixel of images that have their channels last.
//
// Of every eight channels, each thread of a quad has two. L2 takes a request
// for a few bytes no faster than a large one, so the quad trades its pairs
// until each thread has 16 adjacent bytes.
#pragma once

#include "conv/reduce.cuh"

namespace fuser {

/// Transposes the `Count` pieces of as many adjacent threads.
template <int Count, int PieceWords>
__device__ __forceinline__ void
tradePieces(Vector<unsigned, Count * PieceWords> &words, unsigned rank) {
#pragma unroll
  for (int distance = 1; distance < Count; distance *= 2) {
    bool isUpper = rank & distance;
#pragma unroll
    for (int word = 0; word < Count * PieceWords; ++word) {
      if (word / PieceWords & distance)
        continue;
      unsigned &low = words.lanes[word],
               &high = words.lanes[word + distance * PieceWords];
      unsigned got = __shfl_xor_sync(~0u, isUpper ? low : high, distance);
      low = isUpper ? got : low;
      high = isUpper ? high : got;
    }
  }
}

/// The whole warp calls it. `to` is the block's first channel, and `get(slot)`
/// gives the thread's.
template <class L, class Stored, class F>
__device__ __forceinline__ void writeChannels(const Place<L> &place, Stored *to,
                                              bool isReal, F get) {
  if constexpr (L::kOutputChannels % 2 != 0) {
#pragma unroll
    for (int slot = 0; slot < L::kSlots; ++slot)
      if (isReal && place.holdsSlot(slot))
        store<1>(to + place.getColumn(slot), get(slot));
  } else {
    constexpr int kPairWords = sizeof(Stored) / 2;
    constexpr int kPairs =
        least<int>(4 / kPairWords,
                   least(L::kColumns / 8 & -L::kColumns / 8,
                         L::kOutputChannels / 2 & -L::kOutputChannels / 2));
    unsigned rank = Quad{place.thread}.getRank();
#pragma unroll
    for (int first = 0; first < L::kSlots; first += 2 * kPairs) {
      auto words = generate<kPairs * kPairWords>([&](int word) {
        if constexpr (kIsNarrow<Stored>)
          return roundPair(Stored{}, get(first + 2 * word),
                           get(first + 2 * word + 1));
        else
          return __float_as_uint(get(first + word));
      });
      tradePieces<kPairs, kPairWords>(words, rank);
      int column = 4 * first + rank % kPairs * 8 + rank / kPairs * 2 * kPairs;
      if (isReal && place.holdsColumn(column))
        store<kPairs * kPairWords>(reinterpret_cast<unsigned *>(to),
                                   unsigned(column) / 2 * kPairWords, words);
    }
  }
}

} // namespace fuser
