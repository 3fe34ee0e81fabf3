// A pointwise layer ahead of a depthwise one, whose wide result is never stored
// (sm_90a).
//
// TMA loads the narrow pixels of a box, one to a line. The tensor cores expand
// them to the block's channels, 64 pixels at a time.
#pragma once

#include "sm90/wgmma.cuh"
#include "window/depthwise.cuh"

namespace fuser {

/// A source for `runDepthwise`. `change(at, sums)` is the pointwise layer's
/// epilogue, on two adjacent channels from `at.column` on.
template <class Config, class Change>
struct Expansion {
  static constexpr int kChannels = Config::kChannels;
  /// Four pixels that a warp stores at once then lie in different banks.
  using Box = DepthwiseBox<Config, float, kChannels | 8>;
  static constexpr bool kMakesBoxes = true;

  static constexpr int kLineBytes = 128, kLineSteps = 4;
  static constexpr int kLineElements =
      kLineBytes / sizeof(typename Config::Input);
  static constexpr int kLines = divideUp(Config::kSteps, kLineSteps);
  static constexpr int kPixels = Box::kRows * Box::kColumns;
  /// Each warpgroup takes 64 pixels in each round.
  static constexpr int kRoundPixels = Config::kThreads / 2;
  static constexpr int kRounds = divideUp(kPixels, kRoundPixels);
  static constexpr int kBlocks = divideUp(kPixels, 64);

  struct Storage {
    alignas(1024) unsigned char pixels[Config::kStages][kLines][kBlocks]
                                      [64 * kLineBytes];
    alignas(1024) unsigned char weights[kLines][kChannels * kLineBytes];
    Box box;

    __device__ __forceinline__ const Box &getBox(int) const { return box; }
  };

  /// The whole block calls it, once.
  __device__ __forceinline__ void prepare(Storage &storage, Barrier &loaded,
                                          int channel) const {
    if (threadIdx.x == 0) {
      arriveAndExpect(loaded, sizeof storage.weights);
#pragma unroll
      for (int line = 0; line < kLines; ++line)
        loadBox(storage.weights[line], weightMap, loaded, line * kLineElements,
                channel);
    }
    wait(loaded, 0);
  }

  __device__ __forceinline__ void start(Storage &storage, int stage,
                                        Barrier &loaded, int, int x, int y,
                                        int image) const {
    arriveAndExpect(loaded, kLines * kPixels * kLineBytes);
#pragma unroll
    for (int line = 0; line < kLines; ++line)
      loadBox(storage.pixels[stage][line], map, loaded, line * kLineElements, x,
              y, 0, image);
  }

  /// The whole block calls it. The box starts at `left`, `top` of the image.
  template <class Sizes>
  __device__ __forceinline__ void makeBox(Storage &storage, int stage,
                                          const Sizes &sizes, int channel,
                                          int left, int top) const {
    float sums[kRounds][kChannels / 2] = {};
    multiply(storage, stage, sums);

    // Or the compiler would keep each pixel's place in registers.
    unsigned thread = forget(threadIdx.x) % Config::kThreads;
    unsigned column = thread % 4 * 2;
    Vector<float, 2> pairs[2 * kRounds][kChannels / 8];
#pragma unroll
    for (int eighth = 0; eighth < kChannels / 8; ++eighth)
#pragma unroll
      for (int own = 0; own < 2 * kRounds; ++own)
        pairs[own][eighth] =
            change(At{0, Index(channel + column) + 8 * eighth, 0},
                   generate<2>([&](int lane) {
                     return sums[own / 2][4 * eighth + own % 2 * 2 + lane];
                   }));

#pragma unroll
    for (int own = 0; own < 2 * kRounds; ++own) {
      unsigned pixel = own / 2 * kRoundPixels + own % 2 * 8 + thread / 32 * 16 +
                       thread % 32 / 4;
      unsigned y = pixel / Box::kColumns, x = pixel % Box::kColumns;
      bool isInside = unsigned(top + y) < unsigned(sizes.inputs[1]) &&
                      unsigned(left + x) < unsigned(sizes.inputs[2]);
      if (pixel >= kPixels)
        continue;
#pragma unroll
      for (int eighth = 0; eighth < kChannels / 8; ++eighth)
        store<2>(storage.box.pixels[pixel] + column + 8 * eighth,
                 isInside ? pairs[own][eighth] : Vector<float, 2>{});
    }
  }

  const TensorMap &map, &weightMap;
  Change change;

private:
  /// A warpgroup with no pixels in the last round repeats another's.
  static __device__ __forceinline__ void
  multiply(const Storage &storage, int stage,
           float (&sums)[kRounds][kChannels / 2]) {
    using Matrix = SharedMatrix<false>;
    // The shuffle tells the compiler that a warp agrees on it.
    int warpgroup = __shfl_sync(~0u, threadIdx.x / 128, 0);
    beginProducts();
#pragma unroll
    for (int round = 0; round < kRounds; ++round) {
      int block = least(round * kRoundPixels / 64 + warpgroup, kBlocks - 1);
#pragma unroll
      for (int step = 0; step < Config::kSteps; ++step) {
        int line = step / kLineSteps, skip = step % kLineSteps * Matrix::kStep;
        wgmma<false, false>(
            typename Config::Element{}, sums[round],
            Matrix::describe(storage.pixels[stage][line][block]) + skip,
            Matrix::describe(storage.weights[line]) + skip, step > 0);
      }
    }
    commitProducts();
    waitForProducts<0>();
#pragma unroll
    for (auto &round : sums)
      pin(round);
  }
};

template <class Config, class Change>
__device__ __forceinline__ Expansion<Config, Change>
expand(const TensorMap &map, const TensorMap &weightMap, Change change) {
  return {map, weightMap, change};
}

} // namespace fuser
