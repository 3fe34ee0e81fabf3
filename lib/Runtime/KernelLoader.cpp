//===- KernelLoader.cpp - Loads kernels into a context --------------------===//

#include "KernelLoader.h"

#include "CublasLt.h"
#include "CudaDriver.h"
#include "fuser/Runtime/Device.h"
#include "fuser/Runtime/KernelCompiler.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <map>
#include <mutex>

using namespace fuser;
using namespace llvm;
using cuda::Driver;

/// Returns the handle that `create` gave for `key` in the current context.
static Expected<void *>
getOrCreate(std::string key,
            function_ref<Expected<void *>(const Driver &)> create) {
  static std::mutex mutex;
  static std::map<std::pair<unsigned long long, std::string>, void *> handles;

  Expected<const Driver &> driver = Driver::get();
  if (!driver)
    return driver.takeError();
  // Unlike its address, a context's id is never used again.
  unsigned long long context = 0;
  if (Error error = driver->check(driver->cuCtxGetId(nullptr, &context),
                                  "identify the CUDA context"))
    return error;

  std::scoped_lock lock(mutex);
  void *&handle = handles[{context, std::move(key)}];
  if (!handle)
    if (Error error = create(*driver).moveInto(handle))
      return error;
  return handle;
}

static Expected<CodeFormat> chooseFormat(int arch) {
  Expected<Device> device = queryDevice();
  if (!device)
    return device.takeError();
  if (arch == device->arch)
    return CodeFormat::Cubin;
  // No later GPU has Hopper's `wgmma`.
  if (arch < device->arch && !Target{arch}.isHopper())
    return CodeFormat::Ptx;
  return createStringError(
      formatv("a program for sm_{0} cannot run on {1}; use --arch sm_{2}", arch,
              device->name, device->arch));
}

static Expected<void *> loadFunction(const Driver &driver, const Kernel &kernel,
                                     const std::string &code) {
  void *module = nullptr;
  void *function = nullptr;
  cuda::Result result = driver.cuModuleLoadData(&module, code.c_str());
  if (result == 0)
    result = driver.cuModuleGetFunction(&function, module, kernel.name.c_str());
  if (Error error = driver.check(result, "load kernel " + kernel.name))
    return error;
  if (kernel.sharedBytes > 0)
    result = driver.cuFuncSetAttribute(
        function, cuda::kFunctionMaxDynamicSharedBytes, kernel.sharedBytes);
  if (Error error = driver.check(result, "give kernel " + kernel.name + " " +
                                             Twine(kernel.sharedBytes) +
                                             " bytes of shared memory"))
    return error;
  return function;
}

Expected<std::vector<void *>> fuser::loadKernels(ArrayRef<Kernel> kernels,
                                                 ArrayRef<Header> headers,
                                                 int arch) {
  Expected<CodeFormat> format = chooseFormat(arch);
  if (!format)
    return format.takeError();
  Expected<std::vector<CompiledKernel>> compiled =
      compileKernels(kernels, headers, arch, *format);
  if (!compiled)
    return compiled.takeError();

  std::vector<void *> functions(kernels.size());
  for (auto [kernel, code, function] : zip_equal(kernels, *compiled, functions))
    if (Error error = getOrCreate(code.key + std::to_string(kernel.sharedBytes),
                                  [&](const Driver &driver) {
                                    return loadFunction(driver, kernel,
                                                        code.code);
                                  })
                          .moveInto(function))
      return error;
  return functions;
}

Expected<void *> fuser::loadProductLibrary() {
  return getOrCreate("cuBLASLt",
                     [](const Driver &) { return cublas::createHandle(); });
}
