// Which patches a block takes, and in which order.
//
// An image is cut into *parts*. A part is one tile, unless the epilogue adds up
// images. A block takes a *round* of parts at a time.
#pragma once

#include "conv/layout.cuh"

namespace fuser {

/// One thread of a block keeps it.
template <class L>
class JobOrder {
public:
  /// Blocks that draw their rounds from a counter stay abreast, so neighbours
  /// meet in L2. They leave it at 0.
  __device__ __forceinline__ JobOrder(Index batch, Triple results,
                                      unsigned *counters)
      : tiles(countTiles(results)), batch(batch),
        round(blockIdx.x / L::kColumnBlocks),
        counter(counters + (L::kDraws ? blockIdx.x % L::kColumnBlocks : 0)) {}

  __device__ __forceinline__ Job takeNext() {
    unsigned parts = L::kParts ? L::kParts : tiles.getVolume();
    unsigned blocks = gridDim.x / L::kColumnBlocks;
    Index rounds = divideUp<Index>(batch * parts, kRoundParts);
    if (step ==
        divideUp<unsigned>(tiles.getVolume(), parts) * kRoundParts * kPatches) {
      step = 0;
      round = Index(blocks) + (L::kDraws ? drawn : round);
    }
    Job job{};
    if (round >= rounds) {
      job.isPastEnd = true;
      return job;
    }
    if (L::kDraws && step == 0)
      drawn = atomicInc(counter, unsigned(rounds - 1));

    unsigned turn = step / (kRoundParts * kPatches);
    Index task = round * kRoundParts + step / L::kJobRun % kRoundParts;
    job.slice = (L::kIsInStep ? step / kRoundParts : step) % L::kSlices;
    job.startsPart = turn == 0;
    ++step;
    // What only fills a round or a part lies outside the last image.
    job.image = least(task / parts, batch - 1);
    job.part = task - job.image * parts;
    Triple at = tiles.unflatten(job.part < parts ? job.part + turn * parts
                                                 : tiles.getVolume());
    job.firstCell = {at.z * Z::kCells, at.y * Y::kCells, at.x * X::kCells};
    if constexpr (L::kFlatCells > 0) {
      job.firstCell.y = Index(at.y) * L::kFlatCells / L::kCellRowPitch;
      job.skew = Index(at.y) * L::kFlatCells % L::kCellRowPitch;
    }
    return job;
  }

private:
  using X = typename L::X;
  using Y = typename L::Y;
  using Z = typename L::Z;

  static constexpr unsigned kPatches = L::kTilePatches;
  static constexpr unsigned kRoundParts =
      L::kIsInStep || L::kParts > 0 ? L::kConsumers : 1;

  static __device__ __forceinline__ Triple countTiles(Triple results) {
    int rows = divideUp(results.y, Y::kPhases);
    return {divideUp(results.z, Z::kCells * Z::kPhases),
            L::kFlatCells == 0
                ? divideUp(rows, Y::kCells)
                : int(divideUp<Index>(Index(rows - 1) * L::kCellRowPitch +
                                          X::kCells,
                                      greatest(L::kFlatCells, 1))),
            divideUp(results.x, X::kCells * X::kPhases)};
  }

  Triple tiles;
  Index batch, round;
  unsigned *counter;
  unsigned drawn = 0, step = 0;
};

} // namespace fuser
