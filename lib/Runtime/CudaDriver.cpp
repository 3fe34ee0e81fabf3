//===- CudaDriver.cpp - Loads the driver and asks it about the GPU --------===//

#include "CudaDriver.h"

#include "SharedLibrary.h"
#include "fuser/Runtime/Device.h"
#include "llvm/Support/FormatVariadic.h"

using namespace fuser;
using namespace fuser::cuda;
using namespace llvm;

Expected<const Driver &> Driver::get() { return getLoaded<Driver>(); }

Error Driver::load() {
  Expected<SharedLibrary> library = SharedLibrary::openDriver();
  if (!library)
    return library.takeError();
#define FUSER_BIND(name, suffix, ...) library->bind(name, #name suffix);
  FUSER_CUDA_FUNCTIONS(FUSER_BIND)
#undef FUSER_BIND
  if (Error error = library->checkBindings())
    return error;
  return check(cuInit(0), "start the NVIDIA driver");
}

Error Driver::describe(Result result, const Twine &action) const {
  const char *name = nullptr;
  const char *text = nullptr;
  if (cuGetErrorName(result, &name) != 0 ||
      cuGetErrorString(result, &text) != 0)
    return createStringError("cannot " + action + ": CUDA error " +
                             Twine(result));
  return createStringError("cannot " + action + ": " + text + " (" + name +
                           ")");
}

Expected<void *> Driver::requireContext() const {
  void *context = nullptr;
  Result result = cuCtxGetCurrent(&context);
  if (result == 0 && !context) {
    int device = 0;
    result = cuDeviceGet(&device, 0);
    if (result == 0)
      result = cuDevicePrimaryCtxRetain(&context, device);
    if (result == 0)
      result = cuCtxSetCurrent(context);
  }
  if (Error error = check(result, "open the GPU"))
    return error;
  return context;
}

Expected<unsigned long long> Driver::identifyContext() const {
  unsigned long long id = 0;
  if (Error error =
          check(cuCtxGetId(nullptr, &id), "identify the CUDA context"))
    return error;
  return id;
}

Expected<Device> fuser::queryDevice() {
  Expected<const Driver &> driver = Driver::get();
  if (!driver)
    return driver.takeError();

  void *context = nullptr;
  int handle = 0;
  Result result = driver->cuCtxGetCurrent(&context);
  if (result == 0)
    result = context ? driver->cuCtxGetDevice(&handle)
                     : driver->cuDeviceGet(&handle, 0);
  char name[256] = {};
  if (result == 0)
    result = driver->cuDeviceGetName(name, sizeof name - 1, handle);
  auto ask = [&](int attribute) {
    int value = 0;
    if (result == 0)
      result = driver->cuDeviceGetAttribute(&value, attribute, handle);
    return value;
  };

  Device device;
  device.name = name;
  device.arch = 10 * ask(kDeviceCapabilityMajor) + ask(kDeviceCapabilityMinor);
  device.multiprocessors = ask(kDeviceMultiprocessorCount);
  // Rates are in kHz and the width in bits. Memory moves data twice a cycle.
  device.memoryBytesPerSecond =
      2e3 * ask(kDeviceMemoryClockRate) * ask(kDeviceMemoryBusWidth) / 8;
  device.clockHz = 1e3 * ask(kDeviceClockRate);
  if (Error error = driver->check(result, "query the GPU"))
    return error;
  if (device.arch < kOldestArch)
    return createStringError(
        formatv("{0} is sm_{1}, and fuser needs sm_{2} or later", device.name,
                device.arch, kOldestArch));
  return device;
}
