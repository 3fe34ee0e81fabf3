//===- Floats.h - The 16-bit floating-point types ---------------*- C++ -*-===//

#ifndef FUSER_TEST_EMULATOR_FLOATS_H
#define FUSER_TEST_EMULATOR_FLOATS_H

#include <bit>
#include <cmath>
#include <cstdint>
#include <immintrin.h>

namespace emulator {

inline float fromHalf(uint16_t bits) { return _cvtsh_ss(bits); }

inline uint16_t toHalf(float value) {
  return _cvtss_sh(value, _MM_FROUND_TO_NEAREST_INT);
}

inline float fromBFloat(uint16_t bits) {
  return std::bit_cast<float>(uint32_t{bits} << 16);
}

inline uint16_t toBFloat(float value) {
  auto bits = std::bit_cast<uint32_t>(value);
  return std::isnan(value) ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

inline float roundToTf32(float value) {
  auto bits = std::bit_cast<uint32_t>(value);
  return std::isfinite(value) ? std::bit_cast<float>((bits + 0x1000) & ~0x1fffU)
                              : value;
}

} // namespace emulator

#endif // FUSER_TEST_EMULATOR_FLOATS_H
