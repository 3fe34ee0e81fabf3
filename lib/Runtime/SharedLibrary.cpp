//===- SharedLibrary.cpp - Finds CUDA's libraries at run time -------------===//

#include "SharedLibrary.h"

#include "fuser/Runtime/Device.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <cstdlib>
#include <dlfcn.h>
#include <link.h>

using namespace fuser;
using namespace llvm;

namespace {
struct NamedFolders {
  std::mutex mutex;
  std::vector<std::string> prefixes;
};
} // namespace

static NamedFolders &getNamedFolders() {
  static NamedFolders folders;
  return folders;
}

void fuser::addCudaLibraryFolder(StringRef folder) {
  NamedFolders &folders = getNamedFolders();
  std::scoped_lock lock(folders.mutex);
  folders.prefixes.push_back((folder + "/").str());
}

/// What to put ahead of a file's name, in the order of search.
static std::vector<std::string> getPrefixes() {
  NamedFolders &folders = getNamedFolders();
  std::scoped_lock lock(folders.mutex);
  std::vector<std::string> prefixes = folders.prefixes;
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
  for (const std::string &prefix : getPrefixes())
    for (int major : {13, 12}) {
      std::string path = formatv("{0}lib{1}.so.{2}", prefix, name, major);
      if (void *handle = dlopen(path.c_str(), RTLD_NOW))
        return SharedLibrary(handle);
    }
  return createStringError(
      formatv("cannot load {0}: neither lib{1}.so.13 nor lib{1}.so.12 is on "
              "the loader's path, under CUDA_HOME or in /usr/local/cuda",
              title, name));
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
                           "; fuser needs CUDA 12 or later");
}

std::string SharedLibrary::getPath() const {
  link_map *entry = nullptr;
  return dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void *>(&entry)) == 0
             ? entry->l_name
             : "";
}
