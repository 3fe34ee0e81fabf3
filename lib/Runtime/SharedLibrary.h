//===- SharedLibrary.h - Finds CUDA's libraries at run time -----*- C++ -*-===//

#ifndef FUSER_LIB_RUNTIME_SHAREDLIBRARY_H
#define FUSER_LIB_RUNTIME_SHAREDLIBRARY_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/VersionTuple.h"

#include <atomic>
#include <mutex>
#include <optional>
#include <string>

namespace fuser {

/// A library that stays loaded until the process ends.
class SharedLibrary {
public:
  /// Opens the driver, which only the loader's path can give.
  static llvm::Expected<SharedLibrary> openDriver();

  /// Opens `lib<name>.so` of a CUDA that the driver runs, by preference
  /// PyTorch's. `title` names it in errors.
  static llvm::Expected<SharedLibrary> openFromToolkit(llvm::StringRef name,
                                                       llvm::StringRef title);

  template <typename Function>
  void bind(Function *&function, const char *symbol) {
    function = reinterpret_cast<Function *>(find(symbol));
  }

  /// Fails if `bind` missed any symbol.
  llvm::Error checkBindings() const;

  std::string getPath() const;

private:
  explicit SharedLibrary(void *handle) : handle(handle) {}

  void *find(const char *symbol);

  void *handle;
  const char *missingSymbol = nullptr;
};

/// The latest CUDA that the driver supports, if there is a driver. This does
/// not start it.
std::optional<llvm::VersionTuple> getDriverCuda();

/// Names the driver's CUDA and PyTorch's, for an error that a mismatch may have
/// caused.
std::string describeCudaVersions();

/// Returns the one `Api`, whose `load` is called until it has succeeded.
template <typename Api>
llvm::Expected<const Api &> getLoaded() {
  static Api api;
  static std::atomic<bool> isLoaded;
  static std::mutex mutex;
  if (!isLoaded) {
    std::scoped_lock lock(mutex);
    if (!isLoaded) {
      if (llvm::Error error = api.load())
        return error;
      isLoaded = true;
    }
  }
  return api;
}

} // namespace fuser

#endif // FUSER_LIB_RUNTIME_SHAREDLIBRARY_H
