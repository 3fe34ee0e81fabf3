//===- Gpu.cpp - The GPU to compile for -----------------------------------===//

#include "fuser/Driver/Gpu.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"

#include <cstdlib>
#include <dlfcn.h>
#include <optional>

using namespace llvm;
using namespace fuser;

static int getCoresPerMultiprocessor(int arch) { return arch <= 80 ? 64 : 128; }

/// Returns whether NVML has the function and it succeeds.
template <typename... Arguments>
static bool call(void *nvml, const char *name, Arguments... arguments) {
  auto *function = reinterpret_cast<int (*)(Arguments...)>(dlsym(nvml, name));
  return function && function(arguments...) == 0;
}

static std::optional<Target> describe(void *nvml, void *device) {
  int major = 0, minor = 0;
  unsigned cores = 0;
  if (!call(nvml, "nvmlDeviceGetCudaComputeCapability", device, &major,
            &minor) ||
      !call(nvml, "nvmlDeviceGetNumGpuCores", device, &cores))
    return std::nullopt;
  int arch = 10 * major + minor;
  return Target{arch, int(cores) / getCoresPerMultiprocessor(arch)};
}

/// `gpu` is an entry of CUDA_VISIBLE_DEVICES.
static std::optional<Target> askNvml(StringRef gpu) {
  constexpr unsigned kAttachLazily = 2; // NVML_INIT_FLAG_NO_ATTACH
  void *nvml = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
  if (!nvml || !call(nvml, "nvmlInitWithFlags", kAttachLazily))
    return std::nullopt;

  void *device = nullptr;
  unsigned cudaIndex = 0, count = 0;
  if (gpu.getAsInteger(10, cudaIndex))
    return call(nvml, "nvmlDeviceGetHandleByUUID", gpu.str().c_str(), &device)
               ? describe(nvml, device)
               : std::nullopt;

  // CUDA numbers the fastest GPU first and NVML goes by the bus, so an index
  // tells nothing unless all are alike.
  if (!call(nvml, "nvmlDeviceGetCount_v2", &count) || cudaIndex >= count)
    return std::nullopt;
  std::optional<Target> common;
  for (unsigned index = 0; index < count; ++index) {
    std::optional<Target> target;
    if (call(nvml, "nvmlDeviceGetHandleByIndex_v2", index, &device))
      target = describe(nvml, device);
    if (!target ||
        (common && (target->arch != common->arch ||
                    target->multiprocessors != common->multiprocessors)))
      return std::nullopt;
    common = target;
  }
  return common;
}

/// Knows the common Hoppers by their PCI ids, if all GPUs are of one kind.
static std::optional<Target> recognizeByPciId() {
  static constexpr std::pair<StringLiteral, int> kMultiprocessors[] = {
      {"0x2321", 132}, // H100 NVL
      {"0x2324", 132}, // H800
      {"0x2330", 132}, // H100
      {"0x2331", 114}, // H100 PCIe
      {"0x2335", 132}, // H200
      {"0x233b", 132}, // H200 NVL
      {"0x2342", 132}, // GH200
  };
  StringSet<> ids;
  std::error_code error;
  for (sys::fs::directory_iterator entry("/sys/bus/pci/drivers/nvidia", error),
       end;
       !error && entry != end; entry.increment(error))
    if (auto file = MemoryBuffer::getFileAsStream(entry->path() + "/device"))
      ids.insert((*file)->getBuffer().trim());
  for (auto [id, multiprocessors] : kMultiprocessors)
    if (ids.size() == 1 && ids.contains(id))
      return Target{90, multiprocessors};
  return std::nullopt;
}

Target fuser::findPresentTarget() {
  if (std::optional<Target> target = recognizeByPciId())
    return *target;
  const char *visible = std::getenv("CUDA_VISIBLE_DEVICES");
  if (std::optional<Target> target =
          askNvml(visible ? StringRef(visible).split(',').first : "0"))
    return target->arch >= kOldestArch ? *target : Target();
  if (std::optional<Device> device = expectedToOptional(queryDevice()))
    return {device->arch, device->multiprocessors};
  return {};
}

/// Dense 16-bit flops with f32 sums, for one multiprocessor and clock. Of the
/// GPUs of an architecture it is the fastest's, so that a floor stays one.
static double getTensorCoreFlops(int arch) {
  if (arch / 10 == 10 || arch / 10 == 11)
    return 8192;
  return arch == 90 ? 4096 : arch == 80 || arch == 87 ? 2048 : 1024;
}

double fuser::getPeakProductSeconds(double flops, DType type,
                                    const Target &target,
                                    const Device &device) {
  double perClock = getTensorCoreFlops(device.arch);
  if (getByteWidth(type) > 2) {
    if (target.precision == Precision::Tf32)
      perClock /= target.isHopper() ? 1 : 2;
    else if (target.precision == Precision::Fp32 && target.isHopper())
      perClock /= 3;
    else
      perClock = 2 * getCoresPerMultiprocessor(device.arch);
  }
  return flops / (perClock * device.multiprocessors * device.clockHz);
}
