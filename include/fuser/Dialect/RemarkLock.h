//===- RemarkLock.h - Remarks from several threads --------------*- C++ -*-===//

#ifndef FUSER_DIALECT_REMARKLOCK_H
#define FUSER_DIALECT_REMARKLOCK_H

#include <mutex>

namespace fuser {

/// MLIR's remark engine has no lock, and functions pass through a pipeline in
/// parallel. A pass holds this while it reports a remark.
[[nodiscard]] inline std::unique_lock<std::mutex> lockRemarks() {
  static std::mutex mutex;
  return std::unique_lock(mutex);
}

} // namespace fuser

#endif // FUSER_DIALECT_REMARKLOCK_H
