// A warpgroup that multiplies patches, and runs the epilogue on the results.
#pragma once

#include "conv/careful.cuh"
#include "conv/inbox.cuh"
#include "conv/multiply.cuh"
#include "conv/tile.cuh"

namespace fuser {

template <class L, class Operands>
class TileConsumer {
public:
  __device__ __forceinline__ TileConsumer(typename L::Storage &storage,
                                          const Operands &operands,
                                          Place<L> place, unsigned warp)
      : storage(storage), operands(operands), place(place), index(warp / 4),
        inbox(storage, index), filter(storage) {
    if constexpr (!L::kIsInStep)
      FilterLoader<L>(storage, operands.packed, place).loadResident(warp);
  }

  template <class Pool, class Epilogue>
  __device__ __forceinline__ void run(Pool pool, Epilogue epilogue) {
#pragma unroll 1
    while (inbox.awaitTile()) {
      const Job &job = inbox.getJob();
      place.image = job.image;
      place.firstCell = job.firstCell;
      place.skew = job.skew;
      unsigned part = job.part;
      bool startsPart = job.startsPart;
      if constexpr (L::kSlices == 1)
        takePatch();
#pragma unroll 1
      for (int visit = 0; visit < L::kVisits; ++visit) {
        place.phase = Triple{Z::kPhases, L::kVisitsDown, 1}.unflatten(visit);
        finish(visit, pool, epilogue,
               {place, place.results, storage.staging[index], 1 + index, part,
                startsPart && visit == 0});
        // Or the compiler may doubt that a warp agrees on its descriptors.
        __syncwarp();
      }
    }
  }

private:
  using X = typename L::X;
  using Y = typename L::Y;
  using Z = typename L::Z;

  __device__ __forceinline__ void takePatch() {
    if constexpr (L::kIsScaled) {
      scale = inbox.getJob().scale;
      hasFaint = inbox.getJob().hasFaint;
    }
    patch = inbox.take();
    if constexpr (L::kFlatCells > 0)
      patch += __shfl_sync(~0u, place.skew, 0);
  }

  __device__ __forceinline__ void multiply(int passIndex, Sums<L> &sums) {
    sums.forEach([](float &sum, int, int) { sum = 0; });
    Multiplier<L> multiplier(filter, sums);
    if constexpr (L::kSlices == 1) {
      multiplier.add(patch, passIndex, 0);
      if (passIndex == L::kPasses - 1)
        inbox.release();
    } else {
#pragma unroll 1
      for (int slice = 0; slice < L::kSlices; ++slice) {
        inbox.awaitPatch();
        float before = scale;
        takePatch();
        if (slice > 0 && __any_sync(~0u, scale != before)) {
          // Only sums of 0 would need more.
          float ratio = fmin(scale * invertScale(before), 0x1p127f);
          multiplier.finish();
          sums.forEach([&](float &sum, int, int) { sum *= ratio; });
        }
        multiplier.add(patch, passIndex, slice);
        if (!L::kOverlapsSlices || slice > 0)
          inbox.release(L::kOverlapsSlices);
      }
      if constexpr (L::kOverlapsSlices) {
        multiplier.finish();
        inbox.release();
      }
    }
  }

  __device__ __forceinline__ bool isInDoubt() const {
    return hasFaint || storage.isFilterIrregular ||
           (!L::kIsScaled && L::kFillsSteps);
  }

  __device__ __forceinline__ float unscale(float sum, int slot) const {
    Vector<float, 4> affine = storage.affine[slot / 2 * 4 + place.thread % 4];
    return fmaf(sum, affine.lanes[slot % 2] * invertScale(scale),
                affine.lanes[2 + slot % 2]);
  }

  /// Returns the pixels of a pass, with their scales and biases unless those
  /// are put off.
  __device__ __forceinline__ void convolve(int passIndex, Sums<L> &sums,
                                           bool putsOff = false) {
    multiply(passIndex, sums);
    if (putsOff)
      return;
    // Or the compiler would keep all that follows from it in registers.
    place.thread = forget(threadIdx.x) % 128;
    if (DoubtfulSums<L> doubtful; isInDoubt() && doubtful.find(sums))
      return doubtful.mend(operands, place, scale, sums);
    sums.forEach([&](float &sum, int slot, int) { sum = unscale(sum, slot); });
  }

  template <class Pool, class Epilogue>
  __device__ __forceinline__ void
  finish(int visit, Pool pool, Epilogue epilogue, ImageTile<L, true> tile) {
    Sums<L> sums;
    auto product = [&](auto at) {
      return generate<L::kPixels>(
          [&](int pixel) { return sums.at(at.slot, pixel); });
    };
    if constexpr (L::kWindow == 1) {
      convolve(visit, sums);
      place.thread = forget(place.thread) % 128;
      epilogue(tile, product);
    } else {
      Pooling<L> pooling;
#pragma unroll
      for (auto &values : pooling.slots)
        values = generate<L::kPixels>(
            [](int) { return L::Pool::template identity<float>(); });
      bool poolsFirst = L::kPoolsFirst && __all_sync(~0u, !isInDoubt());
#pragma unroll 1
      for (int tap = 0; tap < L::kWindow; ++tap) {
        place.tap = Triple{Z::kWindow, Y::kWindow, X::kWindow}.unflatten(tap);
        convolve(visit * L::kWindow + tap, sums, poolsFirst);
        pool(ImageTile<L, false>{place, operands.outputs}, product, pooling);
      }
      place.thread = forget(threadIdx.x) % 128;
      if (poolsFirst) {
#pragma unroll
        for (int slot = 0; slot < L::kSlots; ++slot)
          pooling.slots[slot] =
              apply([&](float sum) { return unscale(sum, slot); },
                    pooling.slots[slot]);
      }
      epilogue(tile, [&](auto at) { return pooling.slots[at.slot]; });
    }
  }

  typename L::Storage &storage;
  const Operands &operands;
  Place<L> place;
  unsigned index;
  Inbox<L> inbox;
  Filter<L> filter;
  /// The latest patch.
  const Chunk *patch = nullptr;
  float scale = 1;
  bool hasFaint = false;
};

} // namespace fuser
