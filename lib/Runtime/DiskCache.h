//===- DiskCache.h - Keeps compiled kernels between runs --------*- C++ -*-===//

#ifndef FUSER_LIB_RUNTIME_DISKCACHE_H
#define FUSER_LIB_RUNTIME_DISKCACHE_H

#include "fuser/Runtime/KernelCompiler.h"

#include <optional>

namespace fuser {

/// One file for each kernel, published by rename and checked by digest, so it
/// needs no lock. Any failure only makes a miss.
class DiskCache {
public:
  /// Uses the folder `kernels` in `root`, unless someone else could write to
  /// it.
  explicit DiskCache(llvm::StringRef root, uint64_t maxBytes = 512 << 20);

  /// `FUSER_CACHE_DIR`, else `fuser` in the user's cache folder, else nothing.
  static std::string getDefaultRoot();

  std::optional<CompiledKernel> find(llvm::StringRef key) const;
  void store(const CompiledKernel &kernel) const;

  /// Removes the least recently used files, and with them any that a killed
  /// writer left, until the rest fit.
  void prune() const;

private:
  std::string getPath(llvm::StringRef key) const;

  /// Empty if there is none to use.
  std::string folder;
  uint64_t maxBytes;
};

} // namespace fuser

#endif // FUSER_LIB_RUNTIME_DISKCACHE_H
