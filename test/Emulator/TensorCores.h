//===- TensorCores.h - TMA and wgmma ----------------------------*- C++ -*-===//

#ifndef FUSER_TEST_EMULATOR_TENSORCORES_H
#define FUSER_TEST_EMULATOR_TENSORCORES_H

#include "Machine.h"

#include <array>
#include <vector>

namespace emulator {

inline constexpr size_t kMaxRank = 5;

/// What the emulator keeps in a CUtensorMap. The innermost axis comes first.
struct TensorMap {
  static constexpr Bits kMagic = 0x74656e736f726d61;

  Bits magic;
  const char *data;
  uint16_t rank, elementBytes;
  /// 0, 32, 64 or 128.
  uint16_t swizzleBytes;
  bool roundsToTf32;
  std::array<uint16_t, kMaxRank> box;
  std::array<int64_t, kMaxRank> sizes, pitchBytes;
  /// In im2col mode, which is emulated at rank 4: x and y. The second side of
  /// the box is then its pixels.
  struct Slide {
    int8_t stride, lower, upper;
  };
  std::array<Slide, 2> slides;

  bool isIm2col() const { return slides[0].stride != 0; }
};

/// Where a box starts on each axis, and in im2col mode the offsets of its tap.
struct Corner {
  std::vector<int64_t> start, tap;
};

/// Poisons the destination now, and fills it later.
void startTensorLoad(Bits to, const TensorMap *map, const Corner &corner,
                     Bits mbarrier);
void startBulkLoad(Bits to, const char *from, int64_t bytes, Bits mbarrier);

void fenceWgmma();
/// The operands are read, and the sums written, only when the warp waits.
void startWgmma(const Wgmma &wgmma);
void commitWgmmas();
void awaitWgmmas(Bits pendingGroups);

} // namespace emulator

#endif // FUSER_TEST_EMULATOR_TENSORCORES_H
