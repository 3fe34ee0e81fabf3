//===- KernelLoader.cpp - Loads kernels into a context --------------------===//

#include "KernelLoader.h"

#include "CudaDriver.h"
#include "Nvrtc.h"
#include "SharedLibrary.h"
#include "fuser/Runtime/Device.h"
#include "fuser/Runtime/KernelCompiler.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FormatVariadic.h"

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
  Expected<unsigned long long> context = driver->identifyContext();
  if (!context)
    return context.takeError();

  std::scoped_lock lock(mutex);
  void *&handle = handles[{*context, std::move(key)}];
  if (!handle)
    if (Error error = create(*driver).moveInto(handle))
      return error;
  return handle;
}

namespace {
struct CodeKind {
  int arch;
  CodeFormat format;
};
} // namespace

/// What to make of kernels for `arch`, so that they run on the current GPU.
static Expected<CodeKind> chooseCode(int arch) {
  Expected<Device> device = queryDevice();
  if (!device)
    return device.takeError();
  // No later GPU has Hopper's `wgmma`.
  if (arch > device->arch || (Target{arch}.isHopper() && arch != device->arch))
    return createStringError(
        formatv("a program for sm_{0} cannot run on {1}; use --arch sm_{2}",
                arch, device->name, device->arch));
  Expected<const Nvrtc &> nvrtc = Nvrtc::get();
  if (!nvrtc)
    return nvrtc.takeError();

  // Machine code runs within its generation. PTX runs on any later GPU, but a
  // driver cannot read that of a later NVRTC.
  int nearest = nvrtc->findNearestArch(device->arch);
  if (nearest / 10 == device->arch / 10 &&
      (arch == device->arch || nvrtc->version > getDriverCuda()))
    return CodeKind{nearest, CodeFormat::Cubin};
  return CodeKind{nvrtc->findNearestArch(arch), CodeFormat::Ptx};
}

static Expected<void *> loadFunction(const Driver &driver, const Kernel &kernel,
                                     const std::string &code) {
  void *module = nullptr;
  void *function = nullptr;
  cuda::Result result = driver.cuModuleLoadData(&module, code.c_str());
  if (result == 0)
    result = driver.cuModuleGetFunction(&function, module, kernel.name.c_str());
  if (Error error = driver.check(result, "load kernel " + kernel.name))
    return createStringError(formatv(
        "{0}; NVRTC is {1}, {2}", toString(std::move(error)),
        cantFail(Nvrtc::get()).version.getAsString(), describeCudaVersions()));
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
  Expected<CodeKind> kind = chooseCode(arch);
  if (!kind)
    return kind.takeError();
  Expected<std::vector<CompiledKernel>> compiled =
      compileKernels(kernels, headers, kind->arch, kind->format);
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

static bool hasLibraryProduct(const Phase &phase) {
  return any_of(phase.steps, [](const Step &step) {
    return std::holds_alternative<LibraryProduct>(step.action);
  });
}

Expected<const Handles &> HandlesByContext::get(const Program &program) {
  Expected<unsigned long long> context =
      cantFail(Driver::get()).identifyContext();
  if (!context)
    return context.takeError();
  std::scoped_lock lock(mutex);
  if (auto found = byId.find(*context); found != byId.end())
    return found->second;

  Handles handles;
  if (Error error =
          loadKernels(program.kernels, program.headers, program.target.arch)
              .moveInto(handles.functions))
    return error;
  if (hasLibraryProduct(program.prepare) || hasLibraryProduct(program.forward))
    if (Error error = getOrCreate("cuBLASLt", [](const Driver &) {
                        return createProductLibrary();
                      }).moveInto(handles.productLibrary))
      return error;
  return byId[*context] = std::move(handles);
}
