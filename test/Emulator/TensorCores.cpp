//===- TensorCores.cpp - TMA and wgmma ------------------------------------===//
//
// The layouts are those of the PTX ISA's sections on tensor swizzling modes and
// on the asynchronous warpgroup-level matrix instructions.
//
//===----------------------------------------------------------------------===//

#include "TensorCores.h"

#include "Barriers.h"
#include "Floats.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <span>
#include <utility>

using namespace emulator;

/// A swizzle moves 16-byte chunks by the bits of their address from 7 up.
static Bits swizzle(Bits address, Bits swizzleBytes) {
  return swizzleBytes ? address ^ (address >> 7) % (swizzleBytes / 16) << 4
                      : address;
}

//===----------------------------------------------------------------------===//
// TMA
//===----------------------------------------------------------------------===//

/// How many runs along the innermost axis a box has.
static int64_t countLines(const TensorMap &map) {
  return std::accumulate(map.box.begin() + 1, map.box.begin() + map.rank,
                         int64_t{1}, std::multiplies());
}

/// The coordinates of a line of a box.
static std::vector<int64_t> findLine(const TensorMap &map, const Corner &corner,
                                     int64_t line) {
  std::vector<int64_t> at = corner.start;
  int axis = 1;
  if (!map.isIm2col()) {
    for (; axis < map.rank; line /= map.box[axis++])
      at[axis] += line % map.box[axis];
    return at;
  }
  for (auto [stride, lower, upper] : map.slides) {
    int64_t last = map.sizes[axis] - 1 + upper;
    if (at[axis] < lower || at[axis] > last || (at[axis] - lower) % stride != 0)
      fail("no window starts at %d of axis %d", int(at[axis]), axis);
    line += (at[axis] - lower) / stride;
    int64_t windows = (last - lower) / stride + 1;
    at[axis] = lower + line % windows * stride + corner.tap[axis - 1];
    line /= windows;
    ++axis;
  }
  at[axis] += line;
  return at;
}

/// Where a line has its column 0, or null if it is out of bounds.
static const char *locateLine(const TensorMap &map,
                              const std::vector<int64_t> &at) {
  const char *start = map.data;
  for (int axis = 1; axis < map.rank; ++axis) {
    if (at[axis] < 0 || at[axis] >= map.sizes[axis])
      return nullptr;
    start += at[axis] * map.pitchBytes[axis];
  }
  return start;
}

static void copyBox(const TensorMap &map, const Corner &corner, Bits to,
                    char *data) {
  int64_t chunkColumns = 16 / map.elementBytes, columns = map.sizes[0],
          first = corner.start[0];
  Bits address = to;
  for (int64_t line = 0, lines = countLines(map); line < lines; ++line) {
    const char *start = locateLine(map, findLine(map, corner, line));
    for (int64_t column = first; column < first + map.box[0];
         column += chunkColumns, address += 16) {
      char *chunk = data + (swizzle(address, map.swizzleBytes) - to);
      std::memset(chunk, 0, 16);
      if (start && column >= 0 && column < columns)
        std::memcpy(chunk, start + column * map.elementBytes,
                    std::min(chunkColumns, columns - column) *
                        map.elementBytes);
      if (map.roundsToTf32)
        for (float &value : std::span(reinterpret_cast<float *>(chunk), 4))
          value = roundToTf32(value);
    }
  }
}

void emulator::startTensorLoad(Bits to, const TensorMap *map,
                               const Corner &corner, Bits mbarrier) {
  if (reinterpret_cast<uintptr_t>(map) % 64 != 0 ||
      map->magic != TensorMap::kMagic)
    fail("%p is not an aligned tensor map", static_cast<const void *>(map));
  if (corner.start.size() != map->rank)
    fail("a tensor map of rank %d is given %zu coordinates", map->rank,
         corner.start.size());
  if (corner.tap.size() != (map->isIm2col() ? map->slides.size() : 0))
    fail("a tensor map is used in another mode than it was made for");
  if (std::ranges::any_of(corner.tap,
                          [](int64_t offset) { return offset > 255; }))
    fail("the offset of a tap has more than 8 bits");
  if (corner.start[0] * map->elementBytes % 16 != 0)
    fail("a box starts at column %d, which is not at a multiple of 16 bytes",
         int(corner.start[0]));
  int64_t lineBytes = map->box[0] * map->elementBytes;
  if (map->swizzleBytes != 0 && lineBytes != map->swizzleBytes)
    fail("a box narrower than its swizzle is not emulated");

  Cluster &cluster = current->block->cluster;
  int64_t bytes = countLines(*map) * lineBytes;
  SharedPlace place = locateShared(cluster, to, bytes, 128);
  if (&locateShared(cluster, mbarrier, 8, 8).block != &place.block)
    fail("a box and its mbarrier lie in different blocks");
  std::memset(place.data, kPoison, bytes);
  // Completing no bytes only checks that the mbarrier is initialized by now.
  completeBytes(cluster, mbarrier, 0);
  startAsync([=, &cluster, map = *map] {
    copyBox(map, corner, to, locateShared(cluster, to, bytes, 128).data);
    completeBytes(cluster, mbarrier, bytes);
  });
}

void emulator::startBulkLoad(Bits to, const char *from, int64_t bytes,
                             Bits mbarrier) {
  if (reinterpret_cast<uintptr_t>(from) % 16 != 0 || bytes % 16 != 0)
    fail("a bulk copy of %ld bytes from %p is not in whole chunks of 16", bytes,
         static_cast<const void *>(from));
  Cluster &cluster = current->block->cluster;
  std::memset(locateShared(cluster, to, bytes, 16).data, kPoison, bytes);
  completeBytes(cluster, mbarrier, 0);
  startAsync([=, &cluster] {
    std::memcpy(locateShared(cluster, to, bytes, 16).data, from, bytes);
    completeBytes(cluster, mbarrier, bytes);
  });
}

//===----------------------------------------------------------------------===//
// wgmma
//===----------------------------------------------------------------------===//

static constexpr int kDepth = 16;
static constexpr int kWarpRows = 16;
static constexpr int kMaxColumns = 256;

/// Calls `take(row - firstRow, k, bits)` for rows of a matrix, which is K-major
/// unless it `isTransposed`.
template <typename Take>
static void readMatrix(Bits descriptor, bool isTransposed, int firstRow,
                       int rows, Take take) {
  constexpr Bits kField = 0x3fff;
  constexpr Bits kKnownBits = kField | kField << 16 | kField << 32 | 3ULL << 62;
  if (descriptor & ~kKnownBits)
    fail("the matrix descriptor %#llx has a base offset or a reserved bit",
         descriptor);
  Bits start = (descriptor & kField) << 4;
  Bits leadingBytes = (descriptor >> 16 & kField) << 4;
  Bits strideBytes = (descriptor >> 32 & kField) << 4;
  Bits swizzleBytes = std::array{0, 128, 64, 32}[descriptor >> 62];

  if (isTransposed && swizzleBytes == 0)
    fail("a transposed matrix with no swizzle is not emulated");

  const Block &block = *current->block;
  auto readChunk = [&](Bits offset) {
    Bits address =
        mapToBlock(swizzle(start + offset, swizzleBytes), block.rank);
    std::array<uint16_t, 8> elements;
    std::memcpy(elements.data(),
                locateShared(block.cluster, address, 16, 16).data, 16);
    return elements;
  };
  if (isTransposed) {
    for (int index = 0; index < rows; index += 8) {
      Bits byte = Bits{2} * (firstRow + index);
      for (int k = 0; k < kDepth; ++k) {
        auto elements =
            readChunk(byte / swizzleBytes * leadingBytes + byte % swizzleBytes +
                      k / 8 * strideBytes + k % 8 * swizzleBytes);
        for (int row = 0; row < 8; ++row)
          take(index + row, k, elements[row]);
      }
    }
    return;
  }
  for (int index = 0; index < rows; ++index) {
    Bits row = firstRow + index;
    for (int chunk = 0; chunk < 2; ++chunk) {
      Bits offset = swizzleBytes ? row % 8 * swizzleBytes + Bits{16} * chunk
                                 : row % 8 * 16 + chunk * leadingBytes;
      auto elements = readChunk(row / 8 * strideBytes + offset);
      for (int k = 0; k < 8; ++k)
        take(index, 8 * chunk + k, elements[k]);
    }
  }
}

static float truncate(double value) {
  constexpr uint64_t kExtraBits = (uint64_t{1} << 29) - 1;
  return float(
      std::bit_cast<double>(std::bit_cast<uint64_t>(value) & ~kExtraBits));
}

/// The power of two at or below the magnitude of `value`.
static float getBinade(float value) {
  return std::bit_cast<float>(std::bit_cast<uint32_t>(value) & 0x7f800000);
}

using Row = float[kMaxColumns];

/// Hopper cuts each exact product, and the sum so far, to 25 bits below the
/// largest exponent among them. It adds those and truncates again, so terms of
/// one sign come out too small.
static void accumulate(Row &sums, const float (&a)[kDepth],
                       const Row (&b)[kDepth], int columns) {
  constexpr float kSteps = 0x1p25f;
  for (int column = 0; column < columns; ++column) {
    float binade = std::max(getBinade(sums[column]), 0x1p-100f);
    float plain = sums[column];
#pragma GCC unroll 16
    for (int k = 0; k < kDepth; ++k) {
      binade = std::max(binade, getBinade(a[k]) * getBinade(b[k][column]));
      plain += a[k] * b[k][column];
    }
    float scale = kSteps / binade;
    int32_t steps = 0;
#pragma GCC unroll 16
    for (int k = 0; k < kDepth; ++k)
      steps += int32_t(a[k] * b[k][column] * scale);
    double total = double(steps) + int32_t(sums[column] * scale);
    float cut = truncate(total * (binade / kSteps));
    sums[column] = binade > 0x1p-100f && std::isfinite(plain) ? cut : plain;
  }
}

/// Computes the warp's 16 rows of its `index`th wgmma in flight.
static void finishWgmma(size_t index) {
  const Thread *lanes = getWarp().lanes;
  const Wgmma &wgmma = lanes[0].wgmmas[index];
  auto widen = [&](uint16_t bits) {
    return wgmma.type == Wgmma::BFloat ? fromBFloat(bits) : fromHalf(bits);
  };
  // A TF32 term takes two places, of which the first counts as 0.
  auto decode = [&, low = 0U](int k, uint16_t bits) mutable -> float {
    if (wgmma.type != Wgmma::Tf32)
      return widen(bits);
    unsigned lower = std::exchange(low, bits) & 0xe000;
    return k % 2 == 0 ? 0 : std::bit_cast<float>(unsigned{bits} << 16 | lower);
  };
  static float a[kWarpRows][kDepth];
  static Row b[kDepth], sums[kWarpRows];

  for (int lane = 0; lane < 32; ++lane) {
    const Wgmma &own = lanes[lane].wgmmas[index];
    if (own.columns != wgmma.columns || own.a != wgmma.a || own.b != wgmma.b ||
        own.accumulates != wgmma.accumulates)
      fail("the lanes of a warp disagree on a wgmma's operands");
    for (int i = 0; own.hasFragment && i < 8; ++i)
      a[lane / 4 + i / 2 % 2 * 8][lane % 4 * 2 + i % 2 + i / 4 * 8] =
          widen(own.fragment[i / 2] >> i % 2 * 16);
  }
  if (!wgmma.hasFragment)
    readMatrix(
        wgmma.a, wgmma.isATransposed, int(current->index / 32 % 4) * kWarpRows,
        kWarpRows,
        [&](int row, int k, uint16_t bits) { a[row][k] = decode(k, bits); });
  readMatrix(
      wgmma.b, wgmma.isBTransposed, 0, wgmma.columns,
      [&](int row, int k, uint16_t bits) { b[k][row] = decode(k, bits); });

  auto forEachSum = [&](auto visit) {
    for (int lane = 0; lane < 32; ++lane)
      for (int i = 0; i < wgmma.columns / 2; ++i)
        visit(*lanes[lane].wgmmas[index].sums[i],
              sums[lane / 4 + i / 2 % 2 * 8][i / 4 * 8 + lane % 4 * 2 + i % 2]);
  };
  forEachSum(
      [&](float held, float &sum) { sum = wgmma.accumulates ? held : 0; });
  for (int row = 0; row < kWarpRows; ++row) {
    for (float &factor : a[row])
      factor *= float(wgmma.sign);
    accumulate(sums[row], a[row], b, wgmma.columns);
  }
  forEachSum([](float &held, float sum) { held = sum; });
}

void emulator::fenceWgmma() {
  release(gather("wgmma.fence"));
  current->hasFencedWgmma = true;
}

void emulator::startWgmma(const Wgmma &wgmma) {
  if (!current->hasFencedWgmma)
    fail("a wgmma lacks a wgmma.fence before it");
  if (current->index / 128 >= blockDim.x / 128)
    fail("a wgmma needs a whole warpgroup");
  current->wgmmas.push_back(wgmma);
}

void emulator::commitWgmmas() {
  std::vector<size_t> &groups = current->wgmmaGroups;
  groups.push_back(current->wgmmas.size() -
                   std::reduce(groups.begin(), groups.end()));
}

void emulator::awaitWgmmas(Bits pendingGroups) {
  unsigned arrived = gather("wgmma.wait_group");
  if (arrived == 0)
    return;
  std::vector<size_t> groups = current->wgmmaGroups;
  Thread *lanes = getWarp().lanes;
  for (int lane = 0; lane < 32; ++lane)
    if (arrived != ~0U || lanes[lane].wgmmaGroups != groups)
      fail("the lanes of a warp ran different wgmmas");

  auto ended =
      ptrdiff_t(groups.size() - std::min<size_t>(pendingGroups, groups.size()));
  size_t count = std::reduce(groups.begin(), groups.begin() + ended);
  for (size_t index = 0; index < count; ++index)
    finishWgmma(index);
  for (int lane = 0; lane < 32; ++lane) {
    Thread &thread = lanes[lane];
    thread.wgmmaGroups.assign(groups.begin() + ended, groups.end());
    thread.wgmmas.erase(thread.wgmmas.begin(),
                        thread.wgmmas.begin() + ptrdiff_t(count));
  }
  release(arrived);
}
