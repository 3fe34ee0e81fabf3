// Writes a tile to images that have their channels first.
//
// Memory is several times as slow if two stores share a 32-byte sector, and
// rows may start anywhere. So a tile goes through shared memory, and leaves it
// in *runs* of adjacent pixels, cut where the sectors are. Channels that are
// 8 apart lie alike in their sectors, and travel as one *bundle*.
#pragma once

#include "conv/layout.cuh"

namespace fuser {

template <class L, class Stored>
class ImageWriter {
public:
  __device__ __forceinline__ ImageWriter(const Place<L> &place, Chunk *staging,
                                         unsigned barrier)
      : place(place), staging(reinterpret_cast<Bundle *>(staging)),
        barrier(barrier) {}

  /// The whole warpgroup calls it. `slots` has a vector for each of a thread's
  /// channels.
  template <class Slots>
  __device__ __forceinline__ void write(Stored *to, const Slots &slots) const {
    auto orders = generate<L::kPixels>(
        [&](int pixel) { return place.locate(pixel).order; });
    Bundle bundles[2][kBundles][L::kPixels];
#pragma unroll
    for (int index = 0; index < 2 * kBundles; ++index)
#pragma unroll
      for (int pixel = 0; pixel < L::kPixels; ++pixel)
        bundles[index % 2][index / 2][pixel] = bind([&](int lane) {
          return slots[2 * (index / 2 * kEach + lane) + index % 2].lanes[pixel];
        });
    Bundle *own = getShelf(place.thread % 4);
    unsigned warp = __shfl_sync(~0u, place.thread / 32, 0);
    unsigned plane = place.results.getVolume();
    Index corner =
        (place.image * L::kAllOutputChannels + place.getChannel(0)) * plane +
        place.results.flatten(place.getCorner());
#pragma unroll
    for (int odd = 0; odd < 2; ++odd) {
#pragma unroll
      for (int first = 0; first < L::kColumns / 8; first += kEach) {
        syncNamed(barrier, 128);
#pragma unroll
        for (int pixel = 0; pixel < L::kPixels; ++pixel)
          if (orders.lanes[pixel] >= 0)
            own[orders.lanes[pixel]] = bundles[odd][first / kEach][pixel];
        syncNamed(barrier, 128);
        writeShelf(to + Index(8 * first) * plane,
                   corner + Index(2 * warp + odd) * plane, getShelf(warp),
                   8 * first + 2 * warp + odd);
      }
    }
  }

private:
  using X = typename L::X;
  using Y = typename L::Y;
  using Z = typename L::Z;

  static constexpr int kEach = least<int>(L::kBundleBytes / sizeof(Stored),
                                          L::kColumns / 8 & -L::kColumns / 8);
  static constexpr int kBundles = L::kColumns / 8 / kEach;

  /// Two narrow elements share a word, or each would take a register.
  static constexpr bool kIsPaired = kIsNarrow<Stored> && kEach > 1;

  template <class F>
  static __device__ __forceinline__ auto bind(F f) {
    if constexpr (kIsPaired)
      return generate<kEach / 2>([&](int pair) {
        return forget(roundPair(Stored{}, f(2 * pair), f(2 * pair + 1)));
      });
    else
      return apply(Convert<Stored>{}, generate<kEach>(f));
  }

  using Bundle =
      Vector<Either<kIsPaired, unsigned, Stored>, kEach / (1 + kIsPaired)>;

  static __device__ __forceinline__ Stored unbind(const Bundle &bundle,
                                                  int lane) {
    if constexpr (kIsPaired)
      return {(unsigned short)(bundle.lanes[lane / 2] >> lane % 2 * 16)};
    else
      return bundle.lanes[lane];
  }

  /// Whole rows that follow each other in memory are one run.
  static constexpr bool kJoinsRows = L::kHasWholeRows && L::kVisitsDown == 1;
  static constexpr int kRows = Y::kCells * L::kJoinedPhases;
  static constexpr int kLayerRuns = kJoinsRows ? 1 : kRows;
  static constexpr int kMaxRun =
      least(L::kRowResults * (kJoinsRows ? kRows : 1), L::kLayerResults);
  /// A warp stores a *piece* of a run at a time. If it costs no more of them,
  /// they are whole lines of the cache.
  static constexpr int kSector = L::kAreRowsAligned ? 1 : 32 / sizeof(Stored);
  static constexpr int kRunPieces = divideUp(kMaxRun + kSector - 1, 32);
  static constexpr int kUnit = 32 * kRunPieces - kMaxRun >= 31 ? 32 : kSector;
  static constexpr int kPieces = Z::kCells * kLayerRuns * kRunPieces;
  static constexpr int kBatches =
      divideUp<int>(kPieces, least<int>(80 / sizeof(Bundle), 10));
  static constexpr int kBatch = divideUp(kPieces, kBatches);

  /// Each thread of a quad has a *shelf*, in other banks than the others'.
  __device__ __forceinline__ Bundle *getShelf(unsigned index) const {
    constexpr int kBanks = 128 / greatest<int>(sizeof(Bundle), 4);
    return staging + index * Z::kCells * L::kLayerResults +
           (X::kPhases % 2 == 0 ? index % 2 + index / 2 * kBanks / 2
                                : index * kBanks / 4);
  }

  struct Piece {
    /// Of this lane's pixel: from the tile's corner, and on the shelf.
    int offset, order;
    bool isReal;
  };

  /// `start` is the offset of the tile's corner.
  __device__ __forceinline__ Piece locate(int index, unsigned start) const {
    int run = index / kRunPieces, y = run % kLayerRuns, z = run / kLayerRuns;
    Triple corner = place.getCorner(), size = place.results;
    Triple step{z * Z::kPhases, y * L::kVisitsDown, 0};
    int length = kJoinsRows ? least(size.y - corner.y, kRows) * L::kRowResults
                            : least(size.x - corner.x, L::kRowResults);
    int ahead = y * L::kRowResults, first = place.getFirstOrder(), begin = 0;
    if constexpr (L::kFlatCells > 0) {
      begin = greatest(first - ahead, 0);
      length = least(length, place.getLastOrder() - ahead);
    }
    if (index >= kPieces || corner.z + step.z >= size.z ||
        corner.y + step.y >= size.y)
      length = 0;
    int x = begin - int((start + size.flatten(step) + begin) % kUnit) +
            index % kRunPieces * 32 + int(place.thread % 32);
    return {size.flatten(step) + x, z * L::kLayerResults + ahead - first + x,
            (index % kRunPieces > 0 || x >= begin) && x < length};
  }

  __device__ __forceinline__ void
  writeShelf(Stored *to, Index start, const Bundle *shelf, int column) const {
    unsigned plane = place.results.getVolume();
#pragma unroll(kPieces <= 20 ? kBatches : 1)
    for (int first = 0; first < kPieces; first += kBatch) {
      Piece pieces[kBatch];
      Bundle bundles[kBatch];
#pragma unroll
      for (int index = 0; index < kBatch; ++index) {
        pieces[index] = locate(first + index, start);
        if (pieces[index].isReal)
          bundles[index] = shelf[pieces[index].order];
      }
#pragma unroll
      for (int index = 0; index < kBatch; ++index)
#pragma unroll
        for (int lane = 0; lane < kEach; ++lane)
          if (pieces[index].isReal && place.holdsColumn(column + 8 * lane))
            (to + start + pieces[index].offset)[Index(8 * lane) * plane] =
                unbind(bundles[index], lane);
    }
  }

  const Place<L> &place;
  Bundle *staging;
  unsigned barrier;
};

} // namespace fuser
