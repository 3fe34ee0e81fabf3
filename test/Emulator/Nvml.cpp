//===- Nvml.cpp - A stand-in for libnvidia-ml -----------------------------===//
//
// FUSER_EMULATOR_BUS lists the GPUs' architectures in NVML's order, as in
// "80,90". Without it NVML does not start. A GPU's UUID is "GPU-" and its
// index.
//
//===----------------------------------------------------------------------===//

#include <cstdlib>
#include <sstream>
#include <string>
#include <vector>

static constexpr int kSuccess = 0, kNotFound = 6, kNoDriver = 9;

/// A GPU's handle points to its element.
static std::vector<int> archs;

#pragma GCC visibility push(default)
extern "C" {
// NOLINTBEGIN(readability-identifier-naming): NVML names them.

int nvmlInitWithFlags(unsigned flags) {
  const char *bus = std::getenv("FUSER_EMULATOR_BUS");
  std::istringstream list(bus ? bus : "");
  archs.clear();
  for (std::string arch; std::getline(list, arch, ',');)
    archs.push_back(std::stoi(arch));
  return bus ? kSuccess : kNoDriver;
}

int nvmlDeviceGetCount_v2(unsigned *count) {
  *count = archs.size();
  return kSuccess;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, const int **device) {
  if (index >= archs.size())
    return kNotFound;
  *device = &archs[index];
  return kSuccess;
}

int nvmlDeviceGetHandleByUUID(const char *uuid, const int **device) {
  for (unsigned index = 0; index < archs.size(); ++index)
    if (uuid == "GPU-" + std::to_string(index))
      return nvmlDeviceGetHandleByIndex_v2(index, device);
  return kNotFound;
}

int nvmlDeviceGetCudaComputeCapability(const int *device, int *major,
                                       int *minor) {
  *major = *device / 10;
  *minor = *device % 10;
  return kSuccess;
}

int nvmlDeviceGetNumGpuCores(const int *device, unsigned *cores) {
  *cores = 1024;
  return kSuccess;
}

// NOLINTEND(readability-identifier-naming)
}
#pragma GCC visibility pop
