//===- TensorCores.h - TMA and wgmma ----------------------------*- C++ -*-===//

#ifndef FUSER_TEST_EMULATOR_TENSORCORES_H
#define FUSER_TEST_EMULATOR_TENSORCORES_H

#include "Machine.h"

namespace emulator {

/// What the emulator keeps in a two-dimensional CUtensorMap.
struct TensorMap {
  static constexpr Bits kMagic = 0x74656e736f726d61;

  Bits magic;
  const char *data;
  int64_t elementBytes, columns, rows, pitchBytes, boxColumns, boxRows;
  /// 0, 32, 64 or 128.
  int64_t swizzleBytes;
};

/// Poisons the destination now, and fills it later.
void startTensorLoad(Bits to, const TensorMap *map, int32_t column, int32_t row,
                     Bits mbarrier);

void fenceWgmma();
/// The operands are read, and the sums written, only when the warp waits.
void startWgmma(const Wgmma &wgmma);
void commitWgmmas();
void awaitWgmmas(Bits pendingGroups);

} // namespace emulator

#endif // FUSER_TEST_EMULATOR_TENSORCORES_H
