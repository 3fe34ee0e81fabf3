//===- Nvrtc.cpp - Compiles one translation unit --------------------------===//

#include "Nvrtc.h"

#include "SharedLibrary.h"
#include "fuser/Runtime/Device.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"

#include <dlfcn.h>

using namespace fuser;
using namespace llvm;

Expected<const Nvrtc &> Nvrtc::get() { return getLoaded<Nvrtc>(); }

Error Nvrtc::load() {
  Expected<SharedLibrary> library =
      SharedLibrary::openFromToolkit("nvrtc", "NVRTC");
  if (!library)
    return library.takeError();
#define FUSER_BIND(name, ...) library->bind(name, #name);
  FUSER_NVRTC_FUNCTIONS(FUSER_BIND)
#undef FUSER_BIND
  library->bind(nvrtcGetErrorString, "nvrtcGetErrorString");
  if (Error error = library->checkBindings())
    return error;

  int major = 0;
  int minor = 0;
  nvrtcVersion(&major, &minor);
  version = VersionTuple(major, minor);
  int count = 0;
  nvrtcGetNumSupportedArchs(&count);
  archs.resize(count);
  nvrtcGetSupportedArchs(archs.data());

  std::string path = library->getPath();
  sys::fs::file_status status;
  if (std::error_code error = sys::fs::status(path, status))
    return createFileError(path, error);
  build = formatv("{0} {1}", status.getSize(),
                  status.getLastModificationTime().time_since_epoch().count());

  // NVRTC opens this by name alone, which fails off the loader's path unless it
  // is loaded already.
  std::string builtins =
      formatv("{0}/libnvrtc-builtins.so.{1}", sys::path::parent_path(path),
              version.getAsString());
  dlopen(builtins.c_str(), RTLD_NOW);
  return Error::success();
}

int Nvrtc::findNearestArch(int arch) const {
  if (is_contained(archs, arch))
    return arch;
  // A generation's later members may be embedded GPUs, whose code runs nowhere
  // else.
  int first = arch / 10 * 10;
  while (first > kOldestArch && !is_contained(archs, first))
    first -= 10;
  return first;
}

static int read(void *program, int (*getSize)(void *, size_t *),
                int (*getText)(void *, char *), std::string &text) {
  size_t size = 0;
  if (int status = getSize(program, &size))
    return status;
  text.resize(size);
  return getText(program, text.data());
}

Expected<CompiledKernel> Nvrtc::compile(const TranslationUnit &unit) const {
  std::vector<const char *> names, texts, flags;
  for (const Header *header : unit.headers) {
    names.push_back(header->name.c_str());
    texts.push_back(header->text.c_str());
  }
  flags.reserve(unit.flags.size());
  for (const std::string &flag : unit.flags)
    flags.push_back(flag.c_str());

  CompiledKernel result;
  void *program = nullptr;
  int status = nvrtcCreateProgram(
      &program, unit.source.c_str(), unit.fileName.c_str(),
      static_cast<int>(names.size()), texts.data(), names.data());
  if (status == 0) {
    scope_exit destroy([&] { nvrtcDestroyProgram(&program); });
    status = nvrtcCompileProgram(program, static_cast<int>(flags.size()),
                                 flags.data());
    read(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog, result.log);
    std::erase(result.log, '\0');
    if (status == 0)
      status =
          unit.format == CodeFormat::Cubin
              ? read(program, nvrtcGetCUBINSize, nvrtcGetCUBIN, result.code)
              : read(program, nvrtcGetPTXSize, nvrtcGetPTX, result.code);
  }
  if (status != 0)
    return createStringError(
        "NVRTC " + version.getAsString() + " cannot compile " + unit.fileName +
        " with " + unit.flags.front() + ": " + nvrtcGetErrorString(status) +
        "\n" + StringRef(result.log).rtrim());
  return result;
}
