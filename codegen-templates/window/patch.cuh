// The outputs that one thread of a window kernel makes. Threads share nothing
// but the caches.
#pragma once

#include "stream/reduce.cuh"
#include "window/strip.cuh"

namespace fuser {

/// The result is `images` x `features` x depth x height x width. A tensor with
/// fewer axes has sizes of 1 first.
template <class Coordinate>
struct WindowSizes {
  Index images;
  Coordinate features, inputs[3], outputs[3];
  bool isBackwards;

  /// The image that the kernel takes after so many others.
  __device__ __forceinline__ Index findImage(Index turn) const {
    return isBackwards ? images - 1 - turn : turn;
  }
};

/// A few features by rows by columns, at one depth. It is a tile of
/// stream/reduce.cuh that reduces nothing. A tensor's `At` has a row for each
/// channel of each image.
template <class Config>
struct Patch {
  using Coordinate = typename Config::Coordinate;
  using Depth = typename Config::Depth;
  using Height = typename Config::Height;
  using Width = typename Config::Width;
  static constexpr int kFeatures = Config::kFeatures, kRows = Height::kOutputs,
                       kColumns = Width::kOutputs,
                       kCount = kFeatures * kRows * kColumns;
  static constexpr int kWidth = Config::kStoreWidth, kSlots = kCount / kWidth;
  static_assert(Depth::kSpan == 1 && kColumns % kWidth == 0);

  struct Pass {
    Coordinate z, y, x;
  };

  /// An output of the patch, and a step along its rows and columns.
  struct Term {
    int row, column, down, across;
  };

  static __device__ __forceinline__ int getNumber(int feature, int row,
                                                  int column) {
    return (feature * kRows + row) * kColumns + column;
  }

  template <class F>
  __device__ __forceinline__ void forEachPass(F f) const {
    for (Coordinate z = 0; z < Depth::kPasses; ++z)
      for (Coordinate y = 0; y < Height::kPasses; ++y)
        for (Coordinate x = 0; x < Width::kPasses; ++x)
          if (depth.hasAnyTap(z) && height.hasAnyTap(y) && width.hasAnyTap(x))
            f(Pass{z, y, x});
  }

  /// Calls `f(term, x)` for each term that takes an input of row `y`. Both
  /// count from the first input of a pass.
  template <class F>
  static __device__ __forceinline__ void forEachTerm(int y, F f) {
#pragma unroll
    for (int down = 0; down < Height::kSteps; ++down) {
      int above = y - down * Height::kPerStep, row = above / Height::kPerOutput;
      if (above < 0 || above % Height::kPerOutput != 0 || row >= kRows)
        continue;
#pragma unroll
      for (int i = 0; i < Width::kSteps * kColumns; ++i) {
        int across = i / kColumns, column = i % kColumns;
        f(Term{row, column, down, across},
          int(column * Width::kPerOutput + across * Width::kPerStep));
      }
    }
  }

  /// Reads each input of a pass once, and calls `add(term, value, isInside)`
  /// for each term that takes it.
  template <class T, class Input, class Add>
  __device__ __forceinline__ void
  slide(Input input, Index plane, Pass passIndex, T padding, Add add) const {
    // Vectors are aligned, so each lies wholly inside or outside.
    constexpr int kLanes = Config::kLoadWidth,
                  kLead = wrapAround<Coordinate>(-Width::kBefore, kLanes),
                  kVectors = divideUp(kLead + Width::kSpan, kLanes);
    Coordinate corner = (depth.getFirstInput(passIndex.z) * height.inputs +
                         height.getFirstInput(passIndex.y)) *
                            width.inputs +
                        width.getFirstInput(passIndex.x) - kLead;
#pragma unroll
    for (int y = 0; y < Height::kSpan; ++y) {
      Vector<T, kLanes> line[kVectors];
      bool isInside[kVectors];
#pragma unroll
      for (int x = 0; x < kVectors; ++x) {
        isInside[x] = depth.contains(passIndex.z, 0) &
                      height.contains(passIndex.y, y) &
                      width.contains(passIndex.x, x * kLanes - kLead);
        line[x] = generate<kLanes>([&](int) { return padding; });
        if (isInside[x]) {
          auto loaded = input(
              At{plane, Index(corner) + (y * width.inputs + x * kLanes), 0});
          line[x] = generate<kLanes>(
              [&](int lane) { return T(getLane(loaded, lane)); });
        }
      }
      forEachTerm(y, [&](Term term, int x) {
        x += kLead;
        if (height.hasTap(passIndex.y, term.down) &
            width.hasTap(passIndex.x, term.across))
          add(term, line[x / kLanes].lanes[x % kLanes], isInside[x / kLanes]);
      });
    }
  }

  /// Runs `epilogue(tile, product)` on the values `f(feature, row, column)`.
  template <class Epilogue, class F>
  __device__ __forceinline__ void finish(Epilogue epilogue, F f) const {
    auto values = generate<kCount>([&](int i) {
      return f(i / kColumns / kRows, i / kColumns % kRows, i % kColumns);
    });
    epilogue(*this, [&](At at, int) {
      auto vector = generate<kWidth>(
          [&](int lane) { return values.lanes[at.slot * kWidth + lane]; });
      if constexpr (kWidth == 1)
        return vector.lanes[0];
      else
        return vector;
    });
  }

  template <class F>
  __device__ __forceinline__ auto keep(F f) const {
    return keepSlots<kSlots>(f, [&](int slot) { return locate(slot); });
  }

  template <class Stored, class F>
  __device__ __forceinline__ void store(Stored *to, F f) const {
    forEach(f, [&](At at, const auto &value) {
      fuser::store<kWidth>(to, at.row * countPixels() + at.column, value);
    });
  }

  /// Writes a tensor that has its features last, and its pixels `pitch` apart.
  template <class Stored, class F>
  __device__ __forceinline__ void storeChannelsLast(Stored *to, Index pitch,
                                                    F f) const {
    forEach(f, [&](At at, const auto &value) {
      Stored *first = to + (image * countPixels() + at.column) * pitch +
                      getFeature(at.slot);
#pragma unroll
      for (int lane = 0; lane < kWidth; ++lane)
        fuser::store<1>(first + lane * pitch, getLane(value, lane));
    });
  }

  Index image;
  Coordinate features, feature;
  Depth depth;
  Height height;
  Width width;

protected:
  static __device__ __forceinline__ int getRow(int slot) {
    return slot * kWidth / kColumns % kRows;
  }

  static __device__ __forceinline__ int getColumn(int slot) {
    return slot * kWidth % kColumns;
  }

  __device__ __forceinline__ Coordinate countPixels() const {
    return depth.outputs * height.outputs * width.outputs;
  }

  __device__ __forceinline__ Index getFeature(int slot) const {
    return Index(feature) + slot * kWidth / kColumns / kRows;
  }

  __device__ __forceinline__ At locate(int slot) const {
    Index pixel =
        (depth.first * height.outputs + height.getOutput(getRow(slot))) *
            width.outputs +
        width.getOutput(getColumn(slot));
    return {image * features + getFeature(slot), pixel, slot};
  }

  template <class F, class Write>
  __device__ __forceinline__ void forEach(F f, Write put) const {
    writeSlots<kSlots>(
        [&](int slot) {
          return height.holds(getRow(slot)) & width.holds(getColumn(slot));
        },
        [&](int slot) { return locate(slot); }, f, put);
  }
};

/// Calls `body(patch)` for each patch. Adjacent threads take a band of
/// `Config::kBand` places, or with 0 a whole image, and then the next features.
template <class Config, class Body>
__device__ __forceinline__ void
forEachPatch(WindowSizes<typename Config::Coordinate> sizes, Share share,
             Body body) {
  using Own = Patch<Config>;
  using Coordinate = typename Config::Coordinate;
  using Count = typename Config::Count;

  followPreviousKernel();
  Count down = Own::Height::count(sizes.outputs[1]),
        across = Own::Width::count(sizes.outputs[2]),
        inImage = Own::Depth::count(sizes.outputs[0]) * down * across,
        sets = sizes.features / Own::kFeatures,
        band = Config::kBand ? Config::kBand : inImage;
  if (inImage == 0)
    return;
  Index places = sizes.images * inImage,
        patches =
            (Config::kBand ? divideUp<Index>(places, band) * band : places) *
            sets;
#pragma unroll 1
  for (Index index = Index{share.index} * Config::kThreads + threadIdx.x;
       index < patches; index += Index{share.count} * Config::kThreads) {
    Index bands = index / (band * sets), image = bands;
    Count inBand = index % (band * sets), place = inBand % band;
    if constexpr (Config::kBand != 0) {
      image = (bands * band + place) / inImage;
      place = (bands * band + place) % inImage;
    }
    Own patch{
        sizes.findImage(image),
        sizes.features,
        Coordinate(inBand / band * Own::kFeatures),
        {sizes.inputs[0], sizes.outputs[0], Coordinate(place / across / down)},
        {sizes.inputs[1], sizes.outputs[1], Coordinate(place / across % down)},
        {sizes.inputs[2], sizes.outputs[2], Coordinate(place % across)}};
    // The last strips of a transposed axis lack some phases.
    if ((Config::kBand <= 1 || image < sizes.images) &&
        (Own::Depth::kPhases == 1 || patch.depth.holds(0)) &&
        (Own::Height::kPhases == 1 || patch.height.holds(0)) &&
        (Own::Width::kPhases == 1 || patch.width.holds(0)))
      body(patch);
  }
}

/// A running value for each output of a patch. So that a long sum's error stays
/// small, it is put aside every `Config::kRun` passes, unless that is 0.
template <class Config, class Op>
struct PatchTotals {
  using T = typename Config::Scalar;
  static constexpr int kCount = Patch<Config>::kCount;

  __device__ __forceinline__ PatchTotals()
      : running(
            generate<kCount>([](int) { return Op::template identity<T>(); })) {}

  __device__ __forceinline__ void endPass() {
    if (Config::kRun == 0 || ++passes < Config::kRun)
      return;
    passes = 0;
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      earlier[i] += running.lanes[i];
      running.lanes[i] = 0;
    }
  }

  __device__ __forceinline__ T get(int i) const {
    return Config::kRun == 0 ? running.lanes[i]
                             : T(earlier[i] + running.lanes[i]);
  }

  Vector<T, kCount> running;

private:
  typename Config::Total earlier[kCount] = {};
  int passes = 0;
};

} // namespace fuser
