//===- Settings.h - What the stand-ins pretend to be ------------*- C++ -*-===//

#ifndef FUSER_TEST_EMULATOR_SETTINGS_H
#define FUSER_TEST_EMULATOR_SETTINGS_H

#include <cstdlib>

namespace emulator {

inline int getSetting(const char *name, int fallback) {
  const char *text = std::getenv(name);
  return text ? int(std::strtol(text, nullptr, 10)) : fallback;
}

inline int getArch() { return getSetting("FUSER_EMULATOR_ARCH", 90); }

// Versions are written as CUDA does: 12080 is 12.8.
inline int getDriverVersion() {
  return getSetting("FUSER_EMULATOR_DRIVER", 13000);
}

inline int getNvrtcVersion() {
  return getSetting("FUSER_EMULATOR_NVRTC", 13000);
}

/// Follows the shared object in an image, and says where the real one would
/// load.
struct ImageTrailer {
  int arch, nvrtcVersion;
  bool isPtx;
  /// As in `sm_90a`.
  bool isForOneArch;
};

} // namespace emulator

#endif // FUSER_TEST_EMULATOR_SETTINGS_H
