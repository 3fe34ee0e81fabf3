//===- Steps.cpp - Puts one step on a stream ------------------------------===//
//
// The work is done by the headers that a standalone file holds too. This gives
// them a call's values where CudaFile.cpp prints expressions, and the libraries
// that the runtime has loaded.
//
//===----------------------------------------------------------------------===//

#include "Steps.h"

#include "CudaDriver.h"
#include "SharedLibrary.h"
#include "fuser/Support/Check.h"
#include "host/cublaslt.cuh"
#include "host/queue.cuh"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVectorExtras.h"

using namespace fuser;
using namespace llvm;

static_assert(TensorMap::kMaxRank == host::Boxes::kMaxRank);
static_assert(kMaxSizeSymbols == host::Sizes::kMaxCount);

static host::Sizes toHost(ArrayRef<int64_t> values) {
  host::Sizes sizes{};
  copy(values, sizes.values);
  return sizes;
}

namespace {
struct DriverApi {
  const cuda::Driver &driver;

  int copy(char *to, char *from, int64_t bytes, void *stream) const {
    return driver.cuMemcpyDtoDAsync(to, from, bytes, stream);
  }

  int clear(char *to, int64_t bytes, void *stream) const {
    return driver.cuMemsetD8Async(to, 0, bytes, stream);
  }

  int launch(void *function, const host::Grid &grid, unsigned blocks,
             void **arguments, void *stream) const {
    cuda::LaunchAttribute overlap{cuda::kLaunchProgrammaticSerialization, {1}};
    cuda::LaunchConfig config{{blocks, 1, 1},
                              {unsigned(grid.threads), 1, 1},
                              unsigned(grid.sharedBytes),
                              stream,
                              grid.overlapsPrevious ? &overlap : nullptr,
                              grid.overlapsPrevious ? 1U : 0U};
    return driver.cuLaunchKernelEx(&config, function, arguments, nullptr);
  }

  int findEncoders(host::Encoders &encoders) const {
    encoders = {driver.cuTensorMapEncodeTiled, driver.cuTensorMapEncodeIm2col};
    return 0;
  }
};

struct LoadedCublasLt : host::CublasLt {
  const char *(*cublasLtGetStatusName)(int);

  Error load() {
    Expected<SharedLibrary> library =
        SharedLibrary::openFromToolkit("cublasLt", "cuBLASLt");
    if (!library)
      return library.takeError();
#define FUSER_BIND(name, ...) library->bind(name, #name);
    FUSER_CUBLAS_FUNCTIONS(FUSER_BIND)
#undef FUSER_BIND
    library->bind(cublasLtGetStatusName, "cublasLtGetStatusName");
    return library->checkBindings();
  }
};

/// Visits a step's action.
struct Enqueuer {
  const Program &program;
  const Handles &handles;
  const CallArguments &call;
  const cuda::Driver &driver = cantFail(cuda::Driver::get());
  host::Queue<DriverApi> queue{{driver}, call.stream, toHost(call.sizes)};

  char *locate(const Address &address) const;
  host::Argument resolve(const Address &address) const {
    return locate(address);
  }
  host::Argument resolve(const TensorMap &map) const;
  static host::Argument resolve(int64_t number) {
    return host::Argument(number);
  }

  Error operator()(const Launch &launch);
  Error operator()(const Copy &copy);
  Error operator()(const Clear &clear);
  Error operator()(const LibraryProduct &product) const;
};
} // namespace

static host::Element getElement(DType type) {
  switch (type) {
  case DType::F16:
    return host::f16;
  case DType::BF16:
    return host::bf16;
  case DType::F32:
    return host::f32;
  case DType::F64:
    return host::f64;
  default:
    FUSER_FAIL("tensor maps and library products take only floats");
  }
}

char *Enqueuer::locate(const Address &address) const {
  void *base = call.workspace;
  switch (address.space) {
  case Address::Space::Input:
    base = call.inputs[address.index];
    break;
  case Address::Space::Param:
    base = call.params[address.index];
    break;
  case Address::Space::Output:
    base = call.outputs[address.index];
    break;
  case Address::Space::Prepared:
    base = call.prepared;
    break;
  case Address::Space::Workspace:
    break;
  }
  int64_t offset = address.offsetBytes.at(call.sizes);
  if (address.roundsUp())
    offset = host::roundUp(offset, kBufferAlignment);
  return base ? static_cast<char *>(base) + offset : nullptr;
}

host::Argument Enqueuer::resolve(const TensorMap &map) const {
  if (map.dims.empty() || map.dims.size() > TensorMap::kMaxRank)
    reportFatalInternalError("a tensor map has rank " + Twine(map.dims.size()));
  host::Boxes boxes{map.roundsToTf32 ? host::tf32 : getElement(map.type),
                    int(map.dims.size()), map.isSwizzled};
  for (auto [from, to] : zip_first(map.dims, boxes.dims))
    to = {from.size.at(call.sizes), from.box, from.pitchBytes.at(call.sizes)};
  if (map.slides) {
    auto [y, x] = *map.slides;
    boxes.y = {y.stride, y.lower, y.upper};
    boxes.x = {x.stride, x.lower, x.upper};
  }
  return {locate(map.address), boxes};
}

Error Enqueuer::operator()(const Launch &launch) {
  const Kernel &kernel = program.kernels[launch.kernel];
  queue.launch(handles.functions[launch.kernel],
               {launch.work.at(call.sizes), launch.workPerCluster,
                launch.maxClusters, kernel.clusterSize, kernel.threads,
                kernel.sharedBytes, launch.overlapsPrevious, kernel.sizeCount},
               map_to_vector<16>(launch.arguments, [&](const auto &argument) {
                 return std::visit(
                     [&](const auto &value) { return resolve(value); },
                     argument);
               }));
  if (queue.status == host::kInvalidConfiguration)
    return createStringError("kernel " + kernel.name +
                             " needs more blocks than a grid holds");
  return driver.check(queue.status, Twine("launch kernel ") + kernel.name);
}

Error Enqueuer::operator()(const Copy &copy) {
  queue.copy(locate(copy.to), locate(copy.from), copy.bytes.at(call.sizes));
  return driver.check(queue.status, "copy on the GPU");
}

Error Enqueuer::operator()(const Clear &clear) {
  queue.clear(locate(clear.to), clear.bytes.at(call.sizes));
  return driver.check(queue.status, "clear GPU memory");
}

Error Enqueuer::operator()(const LibraryProduct &product) const {
  auto getMatrices = [&](const LibraryProduct::Operand &operand) {
    return host::Matrices{locate(operand.address), operand.transposed,
                          operand.shared};
  };
  host::Product values{.element = getElement(product.type),
                       .widensResult = product.widensResult,
                       .allowsTf32 = product.allowsTf32,
                       .batch = product.batch.at(call.sizes),
                       .m = product.m.at(call.sizes),
                       .n = product.n.at(call.sizes),
                       .k = product.k.at(call.sizes),
                       .lhs = getMatrices(product.lhs),
                       .rhs = getMatrices(product.rhs),
                       .result = locate(product.result),
                       .bias = product.bias ? locate(*product.bias) : nullptr,
                       .scratch = locate(product.scratch),
                       .scratchBytes = product.scratchBytes};
  const LoadedCublasLt &library = cantFail(getLoaded<LoadedCublasLt>());
  if (int status =
          host::Multiplier(library, handles.productLibrary, call.stream)
              .multiply(values))
    return createStringError(
        "cannot multiply " + Twine(values.m) + " x " + Twine(values.k) +
        " by " + Twine(values.k) + " x " + Twine(values.n) +
        " with cuBLASLt: " + library.cublasLtGetStatusName(status));
  return Error::success();
}

Expected<void *> fuser::createProductLibrary() {
  Expected<const LoadedCublasLt &> library = getLoaded<LoadedCublasLt>();
  if (!library)
    return library.takeError();
  void *handle = nullptr;
  if (int status = library->cublasLtCreate(&handle))
    return createStringError(Twine("cannot start cuBLASLt: ") +
                             library->cublasLtGetStatusName(status) + "; " +
                             describeCudaVersions());
  return handle;
}

Error fuser::enqueue(const Step &step, const Program &program,
                     const Handles &handles, const CallArguments &call) {
  return std::visit(Enqueuer{program, handles, call}, step.action);
}
