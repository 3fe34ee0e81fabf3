// Depthwise convolutions of channels-last images, through shared memory
// (sm_90).
//
// A block keeps to some channels, and each of its threads to one, whose filter
// stays in registers. A *tile* has a patch for each thread. Its inputs are a
// *box*, which comes ahead of time with zeros for the padding, so no load has a
// test or an address of its own.
#pragma once

#include "base/image_sums.cuh"
#include "sm90/tma.cuh"
#include "window/patch.cuh"

namespace fuser {

/// Walks through a block's tiles. It takes a *part* of an image at a time,
/// which is one tile unless the epilogue adds up images.
template <class Config>
class DepthwiseTiles {
public:
  using Height = typename Config::Height;
  using Width = typename Config::Width;

  template <class Sizes>
  __device__ __forceinline__ explicit DepthwiseTiles(const Sizes &sizes)
      : patchesDown(Height::count(sizes.outputs[1])),
        patchesAcross(Width::count(sizes.outputs[2])),
        across(divideUp<unsigned>(patchesAcross, Config::kWide)),
        tiles(divideUp<unsigned>(patchesDown, Config::kTall) * across),
        parts(Config::kParts ? Config::kParts : tiles),
        tasks(sizes.images * parts), task(blockIdx.x / Config::kChannelBlocks),
        tile(getPart()) {}

  __device__ __forceinline__ bool isPastEnd() const { return task >= tasks; }

  __device__ __forceinline__ void advance() {
    if (Config::kParts == 0 || (tile += parts) >= tiles) {
      task += gridDim.x / Config::kChannelBlocks;
      tile = getPart();
    }
  }

  __device__ __forceinline__ unsigned getImage() const { return task / parts; }
  __device__ __forceinline__ unsigned getPart() const { return task % parts; }
  __device__ __forceinline__ bool startsPart() const { return tile < parts; }

  /// The tile's first patch, and how many of the image's lie from there on.
  __device__ __forceinline__ int getTop() const {
    return tile / across * Config::kTall;
  }
  __device__ __forceinline__ int getLeft() const {
    return tile % across * Config::kWide;
  }
  __device__ __forceinline__ int countDown() const {
    return patchesDown - getTop();
  }
  __device__ __forceinline__ int countAcross() const {
    return patchesAcross - getLeft();
  }

private:
  unsigned patchesDown, patchesAcross, across, tiles, parts, tasks, task, tile;
};

template <class Config>
struct DepthwisePatch : Patch<Config> {
  using Own = Patch<Config>;
  using Own::store;

  /// Each patch of a tile has a part of the sums to itself.
  template <int Parts, bool Averages, class F>
  __device__ __forceinline__ void store(ImageSums<1, Parts, Averages> to,
                                        F f) const {
    constexpr int kUsedParts = Config::kParts * Config::kTall * Config::kWide;
    // A power of two changes no digit, and keeps the sum from overflowing.
    constexpr float kShare = 0x1p-6f;
    float sum = 0;
    this->forEach(f, [&](At, float value) { sum = fmaf(value, kShare, sum); });
    if (sumsPart < 0)
      return;
    double *total = to.start +
                    (this->image * Parts + sumsPart) * this->features +
                    this->feature;
    double own =
        isTwin ? 0
               : sum * (1.0 / kShare / (Averages ? this->countPixels() : 1));
    // Only this thread adds to a total, so the order is fixed.
    if (!startsPart)
      return void(atomicAdd(total, own));
    *total = own;
#pragma unroll 1
    for (int spare = kUsedParts; sumsPart + spare < Parts; spare += kUsedParts)
      total[spare * this->features] = 0;
  }

  /// It is -1 in a thread that only fills its warp.
  int sumsPart;
  bool startsPart;
  /// A patch past the edge repeats the last, down to its stores.
  bool isTwin;
};

/// The inputs of a tile, each with room for `Pitch` channels.
template <class Config, class Element, int Pitch>
struct alignas(128) DepthwiseBox {
  using Height = typename Config::Height;
  using Width = typename Config::Width;
  /// From one patch to the next.
  static constexpr int kPatchRows = Height::kOutputs * Height::kPerOutput,
                       kPatchColumns = Width::kOutputs * Width::kPerOutput;
  static constexpr int kRows = (Config::kTall - 1) * kPatchRows + Height::kSpan,
                       kColumns =
                           (Config::kWide - 1) * kPatchColumns + Width::kSpan;

  static __device__ __forceinline__ int
  getTop(const DepthwiseTiles<Config> &tile) {
    return tile.getTop() * kPatchRows - Height::kBefore;
  }
  static __device__ __forceinline__ int
  getLeft(const DepthwiseTiles<Config> &tile) {
    return tile.getLeft() * kPatchColumns - Width::kBefore;
  }

  Element pixels[kRows * kColumns][Pitch];
};

/// A *source* of boxes: images in memory. window/expansion.cuh has another.
template <class Config>
struct StoredImages {
  using Box = DepthwiseBox<Config, typename Config::Input, Config::kChannels>;
  /// Whether a box is made of what a stage has loaded, and is not that itself.
  static constexpr bool kMakesBoxes = false;

  struct Storage {
    Box boxes[Config::kStages];

    __device__ __forceinline__ const Box &getBox(int stage) const {
      return boxes[stage];
    }
  };

  __device__ __forceinline__ void start(Storage &storage, int stage,
                                        Barrier &loaded, int channel, int x,
                                        int y, int image) const {
    arriveAndExpect(loaded, sizeof storage.boxes[0].pixels);
    loadBox(storage.boxes[stage].pixels, map, loaded, channel, x, y, 0, image);
  }

  const TensorMap &map;
};

/// `weight(at)` has a row for each channel.
template <class Config, class Source, class Weight, class Epilogue>
__device__ __forceinline__ void
runDepthwise(WindowSizes<typename Config::Coordinate> sizes, Source source,
             Weight weight, Epilogue epilogue) {
  using Own = DepthwisePatch<Config>;
  using Box = typename Source::Box;
  using Height = typename Config::Height;
  using Width = typename Config::Width;
  constexpr int kChannels = Config::kChannels,
                kPatches = Config::kTall * Config::kWide;
  struct Storage : Source::Storage {
    Barrier loaded[Config::kStages], isPrepared;
  };
  static_assert(sizeof(Storage) == Config::kSharedBytes);
  auto &storage = *reinterpret_cast<Storage *>(getSharedMemory());

  int firstChannel = blockIdx.x % Config::kChannelBlocks * kChannels;
  auto startStage = [&](const DepthwiseTiles<Config> &tile, int stage) {
    if (threadIdx.x == 0 && !tile.isPastEnd())
      source.start(storage, stage, storage.loaded[stage], firstChannel,
                   Box::getLeft(tile), Box::getTop(tile),
                   sizes.findImage(tile.getImage()));
  };
  if (threadIdx.x == 0) {
    prefetch(source.map);
    for (Barrier &barrier : storage.loaded)
      initBarrier(barrier, 1);
    initBarrier(storage.isPrepared, 1);
    publishBarriers();
  }
  __syncthreads();
  followPreviousKernel();

  DepthwiseTiles<Config> tile(sizes), ahead(sizes);
  for (int stage = 0; stage < Config::kStages; ++stage, ahead.advance())
    startStage(ahead, stage);
  if constexpr (Source::kMakesBoxes)
    source.prepare(storage, storage.isPrepared, firstChannel);
  int channel = threadIdx.x % kChannels,
      place = least<int>(threadIdx.x / kChannels, kPatches - 1);
  auto filter = generate<Height::kTaps * Width::kTaps>([&](int tap) {
    return weight(At{Index(firstChannel + channel), Index(tap), 0});
  });

#pragma unroll 1
  for (RingCursor<Config::kStages> ring; !tile.isPastEnd();
       tile.advance(), ahead.advance(), ring.advance()) {
    wait(storage.loaded[ring.stage], ring.parity);
    if constexpr (Source::kMakesBoxes) {
      source.makeBox(storage, ring.stage, sizes, firstChannel,
                     Box::getLeft(tile), Box::getTop(tile));
      __syncthreads();
      startStage(ahead, ring.stage);
    }

    int down = least(place / Config::kWide, tile.countDown() - 1),
        across = least(place % Config::kWide, tile.countAcross() - 1);
    Own patch{{unsigned(sizes.findImage(tile.getImage())),
               sizes.features,
               firstChannel + channel,
               {1, 1, 0},
               {sizes.inputs[1], sizes.outputs[1], tile.getTop() + down},
               {sizes.inputs[2], sizes.outputs[2], tile.getLeft() + across}},
              threadIdx.x < kChannels * kPatches
                  ? int(tile.getPart()) * kPatches + place
                  : -1,
              tile.startsPart(),
              down * Config::kWide + across != place};

    Vector<float, Own::kCount> sums{};
    const auto *corner = &storage.getBox(ring.stage)
                              .pixels[down * Box::kPatchRows * Box::kColumns +
                                      across * Box::kPatchColumns];
#pragma unroll
    for (int y = 0; y < Height::kSpan; ++y) {
      auto line = generate<Width::kSpan>([&](int x) {
        return load<float>(corner[y * Box::kColumns + x] + channel);
      });
      Own::forEachTerm(y, [&](typename Own::Term term, int x) {
        sums.lanes[Own::getNumber(0, term.row, term.column)] +=
            line.lanes[x] *
            filter.lanes[term.down * Width::kTaps + term.across];
      });
    }
    __syncthreads();
    if constexpr (!Source::kMakesBoxes)
      startStage(ahead, ring.stage);
    epilogue(patch, [&](At at, int) { return sums.lanes[at.slot]; });
  }
}

} // namespace fuser
