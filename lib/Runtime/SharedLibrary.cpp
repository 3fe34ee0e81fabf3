//===- SharedLibrary.cpp - Finds CUDA's libraries at run time -------------===//

#include "SharedLibrary.h"

#include "fuser/Runtime/Device.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <cstdlib>
#include <dlfcn.h>
#include <link.h>

using namespace fuser;
using namespace llvm;

static constexpr unsigned kOldestCuda = 12, kNewestCuda = 13;

namespace {
/// What the Python package has said of PyTorch's installation.
struct Hints {
  std::vector<std::string> prefixes;
  std::optional<VersionTuple> pyTorchCuda;
};
} // namespace

static std::mutex hintsMutex;
static Hints hints;

static Hints getHints() {
  std::scoped_lock lock(hintsMutex);
  return hints;
}

void fuser::addCudaLibraryFolder(StringRef folder) {
  std::scoped_lock lock(hintsMutex);
  hints.prefixes.push_back((folder + "/").str());
}

void fuser::setPyTorchCuda(VersionTuple version) {
  std::scoped_lock lock(hintsMutex);
  hints.pyTorchCuda = version;
}

std::optional<VersionTuple> fuser::getDriverCuda() {
  std::optional<SharedLibrary> driver =
      expectedToOptional(SharedLibrary::openDriver());
  int (*getVersion)(int *) = nullptr;
  if (driver)
    driver->bind(getVersion, "cuDriverGetVersion");
  int version = 0;
  if (!getVersion || getVersion(&version) != 0)
    return std::nullopt;
  return VersionTuple(version / 1000, version % 1000 / 10);
}

std::string fuser::describeCudaVersions() {
  std::optional<VersionTuple> driver = getDriverCuda();
  std::string text = driver
                         ? "the driver supports CUDA " + driver->getAsString()
                         : "there is no driver";
  if (std::optional<VersionTuple> pyTorch = getHints().pyTorchCuda)
    text += ", and PyTorch was built for CUDA " + pyTorch->getAsString();
  return text;
}

/// What to put ahead of a file's name, in the order of search.
static std::vector<std::string> getPrefixes() {
  std::vector<std::string> prefixes = getHints().prefixes;
  prefixes.emplace_back(); // The loader's own path.
  if (const char *home = std::getenv("CUDA_HOME"); home && *home)
    for (const char *folder : {"/lib64/", "/lib/"})
      prefixes.push_back(std::string(home) + folder);
  prefixes.emplace_back("/usr/local/cuda/lib64/");
  return prefixes;
}

Expected<SharedLibrary> SharedLibrary::openDriver() {
  if (void *handle = dlopen("libcuda.so.1", RTLD_NOW))
    return SharedLibrary(handle);
  return createStringError(Twine("cannot load the NVIDIA driver: ") +
                           dlerror());
}

Expected<SharedLibrary> SharedLibrary::openFromToolkit(StringRef name,
                                                       StringRef title) {
  unsigned preferred =
      getHints().pyTorchCuda.value_or(VersionTuple()).getMajor();
  // A driver runs any library of its own major version, and none of a later
  // one.
  unsigned newest = std::max(kNewestCuda, preferred);
  if (std::optional<VersionTuple> driver = getDriverCuda())
    newest = std::clamp(driver->getMajor(), kOldestCuda, newest);

  auto getFileName = [&](unsigned major) {
    return formatv("lib{0}.so.{1}", name, major).str();
  };
  auto majors = reverse(seq_inclusive(kOldestCuda, newest));
  std::vector<std::string> prefixes = getPrefixes(), paths;
  if (is_contained(majors, preferred))
    for (const std::string &prefix : prefixes)
      paths.push_back(prefix + getFileName(preferred));
  for (const std::string &prefix : prefixes)
    for (unsigned major : majors)
      paths.push_back(prefix + getFileName(major));

  for (const std::string &path : paths)
    if (void *handle = dlopen(path.c_str(), RTLD_NOW))
      return SharedLibrary(handle);
  return createStringError(formatv(
      "cannot load {0}: there is no {1} on the loader's path, under CUDA_HOME "
      "or in /usr/local/cuda; {2}",
      title, join(map_range(majors, getFileName), " or "),
      describeCudaVersions()));
}

void *SharedLibrary::find(const char *symbol) {
  void *address = dlsym(handle, symbol);
  if (!address && !missingSymbol)
    missingSymbol = symbol;
  return address;
}

Error SharedLibrary::checkBindings() const {
  if (!missingSymbol)
    return Error::success();
  return createStringError(getPath() + " lacks " + missingSymbol +
                           "; fuser needs CUDA 12 or later; " +
                           describeCudaVersions());
}

std::string SharedLibrary::getPath() const {
  link_map *entry = nullptr;
  return dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void *>(&entry)) == 0
             ? entry->l_name
             : "";
}
