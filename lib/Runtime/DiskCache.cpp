//===- DiskCache.cpp - Keeps compiled kernels between runs ----------------===//
//
// An entry is a digest of the key and the rest, the log, a zero byte and the
// code.
//
//===----------------------------------------------------------------------===//

#include "DiskCache.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/CachePruning.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

#include <cstdlib>
#include <unistd.h>

using namespace fuser;
using namespace llvm;
namespace fs = llvm::sys::fs;

static constexpr size_t kDigestBytes = 32;

static std::string getDigest(StringRef key, StringRef body) {
  BLAKE3 hasher;
  hasher.update(key);
  hasher.update(body);
  return toStringRef(hasher.final<kDigestBytes>()).str();
}

std::string DiskCache::getDefaultRoot() {
  if (const char *root = std::getenv("FUSER_CACHE_DIR"))
    return root;
  SmallString<128> root;
  if (!sys::path::cache_directory(root))
    return "";
  sys::path::append(root, "fuser");
  return std::string(root);
}

DiskCache::DiskCache(StringRef root, uint64_t maxBytes) : maxBytes(maxBytes) {
  std::string path = (root + "/kernels").str();
  fs::file_status status;
  if (root.empty() ||
      fs::create_directories(path, /*IgnoreExisting=*/true, fs::owner_all) ||
      fs::status(path, status))
    return;
  // Whoever can write an entry can run code as this user.
  if (fs::is_directory(status) && status.getUser() == geteuid() &&
      !(status.permissions() & (fs::group_write | fs::others_write)))
    folder = std::move(path);
}

std::string DiskCache::getPath(StringRef key) const {
  // pruneCache touches only files with this prefix.
  return (folder + "/llvmcache-" + key).str();
}

std::optional<CompiledKernel> DiskCache::find(StringRef key) const {
  fs::file_status status;
  if (folder.empty() || fs::status(getPath(key), status) ||
      !fs::is_regular_file(status) || status.getSize() > maxBytes)
    return std::nullopt;
  auto file = MemoryBuffer::getFileAsStream(getPath(key));
  if (!file)
    return std::nullopt;
  StringRef entry = (*file)->getBuffer();
  StringRef body = entry.substr(kDigestBytes);
  if (!entry.starts_with(getDigest(key, body)))
    return std::nullopt;
  auto [log, code] = body.split('\0');
  return CompiledKernel{key.str(), code.str(), log.str()};
}

void DiskCache::store(const CompiledKernel &kernel) const {
  if (folder.empty())
    return;
  // Not writeToOutput, which takes over the signals of the host process.
  std::string path = getPath(kernel.key);
  std::string draft = path + ".XXXXXX";
  int descriptor = mkstemp(draft.data());
  if (descriptor < 0)
    return;
  std::string body = kernel.log + '\0' + kernel.code;
  raw_fd_ostream os(descriptor, /*shouldClose=*/true);
  os << getDigest(kernel.key, body) << body;
  os.close();
  if (os.has_error() || fs::rename(draft, path))
    unlink(draft.c_str());
  os.clear_error();
}

void DiskCache::prune() const {
  CachePruningPolicy policy;
  policy.Interval = std::chrono::seconds(0);
  policy.Expiration = std::chrono::days(90);
  policy.MaxSizeBytes = maxBytes;
  pruneCache(folder, policy);
}
