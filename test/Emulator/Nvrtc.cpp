//===- Nvrtc.cpp - A stand-in for libnvrtc --------------------------------===//
//
// Both its cubins and its PTX are shared objects for the host.
//
//===----------------------------------------------------------------------===//

#include "Settings.h"
#include "Translate.h"

#pragma GCC visibility push(default)
#include <nvrtc.h>
#pragma GCC visibility pop

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <vector>

namespace fs = std::filesystem;

// NOLINTNEXTLINE(bugprone-reserved-identifier): nvrtc.h names it.
struct _nvrtcProgram {
  std::string name;
  std::map<std::string, std::string> files;
  std::string log, code;
  bool isVirtual = false;
};

static std::string readFile(const fs::path &path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

static bool runClang(const fs::path &folder, const std::string &arguments) {
  std::string command = "cd '" + folder.string() +
                        "' && '" EMULATOR_CLANG "' -std=c++17 -w " + arguments +
                        " 2>>log";
  // NOLINTNEXTLINE(bugprone-command-processor): no text in it is a user's.
  return std::system(command.c_str()) == 0;
}

static bool build(const _nvrtcProgram &program, int arch,
                  const fs::path &folder) {
  for (const auto &[name, text] : program.files) {
    fs::create_directories((folder / name).parent_path());
    std::ofstream(folder / name) << text;
  }
  if (!runClang(folder, "-E -x c++ -nostdinc -I. -D__CUDACC__ -D__CUDACC_RTC__ "
                        "-include '" EMULATOR_PRELUDE "' -o cuda.ii "
                        "-D__CUDA_ARCH__=" +
                            std::to_string(10 * arch) + " " + program.name))
    return false;
  std::ofstream(folder / "host.ii")
      << emulator::translate(readFile(folder / "cuda.ii"));
  return runClang(folder, EMULATOR_KERNEL_FLAGS
                  " -shared -nostdlib host.ii '" EMULATOR_DRIVER
                  "' -lm -lc -o code.so");
}

const char *nvrtcGetErrorString(nvrtcResult result) {
  return result == NVRTC_ERROR_COMPILATION ? "NVRTC_ERROR_COMPILATION"
                                           : "the emulator failed";
}

nvrtcResult nvrtcVersion(int *major, int *minor) {
  *major = emulator::getNvrtcVersion() / 1000;
  *minor = emulator::getNvrtcVersion() % 1000 / 10;
  return NVRTC_SUCCESS;
}

static std::vector<int> getArchs() {
  if (emulator::getNvrtcVersion() < 12080)
    return {75, 80, 86, 87, 89, 90};
  if (emulator::getNvrtcVersion() < 13000)
    return {75, 80, 86, 87, 89, 90, 100, 101, 120};
  return {75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121};
}

nvrtcResult nvrtcGetNumSupportedArchs(int *count) {
  *count = int(getArchs().size());
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int *archs) {
  std::ranges::copy(getArchs(), archs);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram *program, const char *source,
                               const char *name, int headerCount,
                               const char *const *headers,
                               const char *const *headerNames) {
  *program = new _nvrtcProgram{name, {{name, source}}};
  for (int index = 0; index < headerCount; ++index)
    (*program)->files[headerNames[index]] = headers[index];
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram *program) {
  delete *program;
  *program = nullptr;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int optionCount,
                                const char *const *options) {
  emulator::ImageTrailer trailer{.nvrtcVersion = emulator::getNvrtcVersion()};
  for (int index = 0; index < optionCount; ++index) {
    std::string option = options[index];
    if (option.starts_with("-arch=")) {
      trailer.arch = std::stoi(option.substr(option.find('_') + 1));
      trailer.isPtx = program->isVirtual = option.starts_with("-arch=compute_");
      trailer.isForOneArch = option.ends_with('a');
    }
  }
  if (std::ranges::count(getArchs(), trailer.arch) == 0)
    return NVRTC_ERROR_INVALID_OPTION;

  std::string folder = fs::temp_directory_path() / "fuser-emulator-XXXXXX";
  if (!mkdtemp(folder.data()))
    return NVRTC_ERROR_INTERNAL_ERROR;
  bool succeeded = build(*program, trailer.arch, folder);
  program->log = readFile(fs::path(folder) / "log");
  program->code = readFile(fs::path(folder) / "code.so");
  program->code.append(reinterpret_cast<const char *>(&trailer),
                       sizeof trailer);
  fs::remove_all(folder);
  return succeeded ? NVRTC_SUCCESS : NVRTC_ERROR_COMPILATION;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t *size) {
  *size = program->log.size() + 1;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char *log) {
  log[program->log.copy(log, std::string::npos)] = '\0';
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetPTXSize(nvrtcProgram program, size_t *size) {
  *size = program->code.size();
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetPTX(nvrtcProgram program, char *code) {
  program->code.copy(code, std::string::npos);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t *size) {
  return program->isVirtual ? NVRTC_ERROR_INVALID_INPUT
                            : nvrtcGetPTXSize(program, size);
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char *code) {
  return nvrtcGetPTX(program, code);
}
