//===- DType.h - Element types ----------------------------------*- C++ -*-===//

#ifndef FUSER_SUPPORT_DTYPE_H
#define FUSER_SUPPORT_DTYPE_H

#include "llvm/ADT/StringRef.h"

#include <array>
#include <cstdint>

namespace fuser {

enum class DType : uint8_t { F16, BF16, F32, F64 };

constexpr int64_t getByteWidth(DType type) {
  return std::array{2, 2, 4, 8}[static_cast<int>(type)];
}

/// The spelling in a model file and in MLIR.
constexpr llvm::StringRef getName(DType type) {
  return std::array{"f16", "bf16", "f32", "f64"}[static_cast<int>(type)];
}

} // namespace fuser

#endif // FUSER_SUPPORT_DTYPE_H
