// Puts a program's steps on a stream. fuser's runtime and a standalone file
// both use this, each with its own way to CUDA, so it needs none of CUDA's
// headers.
#pragma once

#include <stddef.h>
#include <stdint.h>

// A model need not use every kind of step.
#ifdef __NVCC__
#pragma nv_diag_suppress declared_but_not_referenced
#endif

namespace fuser::host {
namespace {

// The driver and the runtime number their errors alike.
constexpr int kInvalidValue = 1, kInvalidConfiguration = 9;

/// The values of a model's open and derived sizes, and then zeros.
struct Sizes {
  static constexpr int kMaxCount = 32;

  long long values[kMaxCount];
};

constexpr int64_t roundUp(int64_t bytes, int64_t alignment) {
  return (bytes + alignment - 1) / alignment * alignment;
}

/// An element type, with its CUtensorMapDataType and its cudaDataType.
struct Element {
  int bytes, tensorMapType, libraryType;
};

constexpr Element f16 = {2, 6, 2}, bf16 = {2, 9, 14}, f32 = {4, 7, 0},
                  f64 = {8, 8, 1};
/// TMA rounds these as it loads them.
constexpr Element tf32 = {4, 11, 0};

/// How a kernel is launched. With no work it is skipped.
struct Grid {
  int64_t work, workPerCluster, maxClusters;
  int clusterSize, threads, sharedBytes;
  /// Whether it may start before the launch ahead of it ends.
  bool overlapsPrevious;
  /// How many of the open sizes the kernel takes.
  int sizeCount;
};

/// How TMA reads a tensor: in boxes, with zeros out of bounds.
struct Boxes {
  static constexpr int kMaxRank = 5;

  struct Dim {
    int64_t size;
    int box;
    /// The last dimension is contiguous, and has none.
    int64_t pitchBytes;
  };

  /// Along one axis, windows start `stride` apart, from `lower` up to `upper`
  /// past its last pixel.
  struct Slide {
    int stride, lower, upper;
  };

  Element element;
  int rank;
  bool isSwizzled;
  /// The outermost comes first.
  Dim dims[kMaxRank];
  /// Zeros, but for `[image, y, x, channel]` in im2col mode. A box then has
  /// one tap of as many successive windows as x's `box` says.
  Slide y = {}, x = {};
};

/// A kernel takes a number or a pointer, or with `boxes` the tensor map of what
/// lies there.
struct Argument {
  Argument(char *data, const Boxes &boxes = {}) : data(data), boxes(boxes) {}
  explicit Argument(long long number) : number(number) {}

  union {
    char *data;
    long long number;
  };
  Boxes boxes = {};
};

/// cuTensorMapEncodeTiled.
using EncodeTiled = int (*)(void *, int, uint32_t, void *, const uint64_t *,
                            const uint64_t *, const uint32_t *,
                            const uint32_t *, int, int, int, int);
/// cuTensorMapEncodeIm2col.
using EncodeIm2col = int (*)(void *, int, uint32_t, void *, const uint64_t *,
                             const uint64_t *, const int *, const int *,
                             uint32_t, uint32_t, const uint32_t *, int, int,
                             int, int);

struct Encoders {
  EncodeTiled tiled;
  EncodeIm2col im2col;
};

/// `Cuda` has these, which return a status:
///
///   copy(to, from, bytes, stream)
///   clear(to, bytes, stream)
///   launch(kernel, grid, blocks, arguments, stream)
///   findEncoders(encoders)
///
/// Once a step has failed, the queue keeps that status and skips the others.
template <class Cuda>
class Queue {
public:
  Queue(Cuda cuda, void *stream, const Sizes &sizes)
      : stream(stream), sizes(sizes), cuda(cuda) {}

  void copy(char *to, char *from, int64_t bytes) {
    if (status == 0 && bytes > 0)
      status = cuda.copy(to, from, bytes, stream);
  }

  void clear(char *to, int64_t bytes) {
    if (status == 0 && bytes > 0)
      status = cuda.clear(to, bytes, stream);
  }

  /// The kernel takes open sizes and then `arguments`.
  template <class Arguments>
  void launch(void *kernel, const Grid &grid, const Arguments &arguments) {
    if (status != 0 || grid.work <= 0)
      return;
    int64_t clusters = (grid.work - 1) / grid.workPerCluster + 1;
    int64_t blocks =
        grid.clusterSize *
        (clusters < grid.maxClusters ? clusters : grid.maxClusters);
    if (blocks > INT32_MAX)
      status = kInvalidConfiguration;

    EncodedMap maps[kParameterBytes / sizeof(EncodedMap)];
    void *values[kParameterBytes / sizeof(void *)];
    EncodedMap *map = maps;
    void **value = values;
    for (int position = 0; position < grid.sizeCount; ++position)
      *value++ = &sizes.values[position];
    size_t bytes = grid.sizeCount * sizeof(long long);
    for (const Argument &argument : arguments) {
      bool isMap = argument.boxes.rank > 0;
      bytes += isMap ? sizeof(EncodedMap) : sizeof(void *);
      if (status == 0 && bytes > kParameterBytes)
        status = kInvalidValue;
      if (status != 0)
        return;
      if (isMap) {
        encode(argument.data, argument.boxes, *map);
        *value++ = map++;
      } else {
        *value++ =
            const_cast<void *>(static_cast<const void *>(&argument.data));
      }
    }
    if (status == 0)
      status = cuda.launch(kernel, grid, unsigned(blocks), values, stream);
  }

  void *const stream;
  int status = 0;

private:
  /// The most that a kernel's parameters may take.
  static constexpr size_t kParameterBytes = 4096;

  struct alignas(128) EncodedMap {
    uint64_t opaque[16];
  };

  void encode(char *data, const Boxes &boxes, EncodedMap &map) {
    constexpr int kNoInterleave = 0, kNoSwizzle = 0, kSwizzle128B = 3,
                  kPromote64B = 1, kPromote256B = 3, kFillZeros = 0;
    // CUDA lists the innermost dimension first.
    uint64_t sizes[Boxes::kMaxRank], pitches[Boxes::kMaxRank] = {};
    uint32_t box[Boxes::kMaxRank], steps[Boxes::kMaxRank];
    for (int axis = 0; axis < boxes.rank; ++axis) {
      const Boxes::Dim &dim = boxes.dims[boxes.rank - 1 - axis];
      // CUDA has no map of an empty tensor, and no kernel reads one.
      if (dim.size == 0) {
        map = {};
        return;
      }
      sizes[axis] = dim.size;
      box[axis] = dim.box;
      steps[axis] = 1;
      if (axis > 0)
        pitches[axis - 1] = dim.pitchBytes;
    }
    Encoders encoders{};
    status = cuda.findEncoders(encoders);
    if (status != 0)
      return;
    int type = boxes.element.tensorMapType,
        swizzle = boxes.isSwizzled ? kSwizzle128B : kNoSwizzle,
        promotion = boxes.isSwizzled ? kPromote256B : kPromote64B;
    if (boxes.x.stride == 0) {
      status =
          encoders.tiled(&map, type, boxes.rank, data, sizes, pitches, box,
                         steps, kNoInterleave, swizzle, promotion, kFillZeros);
      return;
    }
    steps[1] = boxes.x.stride;
    steps[2] = boxes.y.stride;
    int lower[] = {boxes.x.lower, boxes.y.lower},
        upper[] = {boxes.x.upper, boxes.y.upper};
    status = encoders.im2col(&map, type, boxes.rank, data, sizes, pitches,
                             lower, upper, box[0], box[1], steps, kNoInterleave,
                             swizzle, promotion, kFillZeros);
  }

  Sizes sizes;
  Cuda cuda;
};

} // namespace
} // namespace fuser::host
