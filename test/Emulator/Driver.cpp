//===- Driver.cpp - A stand-in for libcuda --------------------------------===//
//
// It is built against the real cuda.h, and refuses what the real driver's
// documentation forbids. Work is done before a call returns.
//
//===----------------------------------------------------------------------===//

#include "Modules.h"
#include "Settings.h"
#include "TensorCores.h"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <elf.h>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>
#include <utility>

using namespace emulator;

static constexpr unsigned kDefaultSharedBytes = 48 << 10;
static constexpr size_t kMemoryBytes = size_t{8} << 30;

struct CUctx_st {
  unsigned long long id;
};

struct CUfunc_st {
  KernelInfo info;
  CUmodule module;
  /// -1 until it is set.
  int maxDynamicSharedBytes = -1;
  unsigned launches = 0;
};

struct CUmod_st {
  /// Null for the program's own kernels, which run in any.
  CUcontext context = nullptr;
  std::list<CUfunc_st> functions;
  unsigned staticSharedBytes = 0;
  unsigned dynamicSharedAlignment = 16;
};

struct CUevent_st {
  std::chrono::steady_clock::time_point time;
};

namespace {
struct State {
  std::mutex mutex;
  /// The first is the primary one.
  std::list<CUctx_st> contexts{{1}};
  /// After a kernel's fault, every call fails.
  CUresult status = CUDA_ERROR_NOT_INITIALIZED;
  /// The first holds the program's own kernels; the last is the one loading.
  std::list<CUmod_st> modules{1};
  std::map<CUdeviceptr, std::unique_ptr<GuardedMemory>> allocations;
  size_t allocatedBytes = 0;
};
} // namespace

static State state;
static thread_local CUcontext currentContext;

static unsigned getMaxSharedBytes() {
  if (getArch() == 90 || getArch() == 100)
    return 227 << 10;
  return getArch() == 80 ? 163 << 10 : 99 << 10;
}

static CUresult refuse(const char *function, const char *condition) {
  std::fprintf(stderr, "emulator: %s requires %s\n", function, condition);
  return CUDA_ERROR_INVALID_VALUE;
}

#define REQUIRE(condition)                                                     \
  if (!(condition))                                                            \
  return refuse(__func__, #condition)

#define ENTER_CONTEXT()                                                        \
  std::scoped_lock lock(state.mutex);                                          \
  if (state.status != CUDA_SUCCESS)                                            \
    return state.status;                                                       \
  if (!currentContext)                                                         \
  return CUDA_ERROR_INVALID_CONTEXT

//===----------------------------------------------------------------------===//
// Devices and contexts
//===----------------------------------------------------------------------===//

CUresult cuInit(unsigned flags) {
  REQUIRE(flags == 0);
  const char *visible = std::getenv("CUDA_VISIBLE_DEVICES");
  if (visible && !*visible)
    return CUDA_ERROR_NO_DEVICE;
  // Each module keeps a file open.
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);

  std::scoped_lock lock(state.mutex);
  if (state.status == CUDA_ERROR_NOT_INITIALIZED)
    state.status = CUDA_SUCCESS;
  return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version) {
  *version = getDriverVersion();
  return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char **name) {
#define NAME(error)                                                            \
  {                                                                            \
    error, #error                                                              \
  }
  static const std::map<CUresult, const char *> kNames = {
      NAME(CUDA_ERROR_INVALID_CLUSTER_SIZE),
      NAME(CUDA_ERROR_INVALID_CONTEXT),
      NAME(CUDA_ERROR_INVALID_IMAGE),
      NAME(CUDA_ERROR_INVALID_VALUE),
      NAME(CUDA_ERROR_LAUNCH_FAILED),
      NAME(CUDA_ERROR_NO_BINARY_FOR_GPU),
      NAME(CUDA_ERROR_NO_DEVICE),
      NAME(CUDA_ERROR_NOT_FOUND),
      NAME(CUDA_ERROR_NOT_INITIALIZED),
      NAME(CUDA_ERROR_OUT_OF_MEMORY),
      NAME(CUDA_ERROR_UNSUPPORTED_PTX_VERSION)};
#undef NAME
  auto found = kNames.find(error);
  *name = found == kNames.end() ? nullptr : found->second;
  return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult error, const char **text) {
  *text = "the emulator failed";
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  REQUIRE(ordinal == 0);
  *device = 0;
  return state.status;
}

CUresult cuDeviceGetName(char *name, int length, CUdevice device) {
  std::snprintf(name, length, "Emulated sm_%d", getArch());
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute,
                              CUdevice device) {
  // The clocks and the bus are an H100's.
  const std::map<CUdevice_attribute, int> values = {
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, getArch() / 10},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, getArch() % 10},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
       getSetting("FUSER_EMULATOR_MULTIPROCESSORS", 4)},
      {CU_DEVICE_ATTRIBUTE_CLOCK_RATE, 1980000},
      {CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, 2619000},
      {CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, 5120}};
  REQUIRE(values.contains(attribute));
  *value = values.at(attribute);
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  *context = &state.contexts.front();
  return state.status;
}

// The version that every driver has.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] CUresult
cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device) {
  std::scoped_lock lock(state.mutex);
  state.contexts.push_back({state.contexts.size() + 1});
  *context = currentContext = &state.contexts.back();
  return state.status;
}

CUresult cuCtxGetCurrent(CUcontext *context) {
  *context = currentContext;
  return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
  currentContext = context;
  return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device) {
  ENTER_CONTEXT();
  *device = 0;
  return CUDA_SUCCESS;
}

CUresult cuCtxGetId(CUcontext context, unsigned long long *id) {
  ENTER_CONTEXT();
  *id = (context ? context : currentContext)->id;
  return CUDA_SUCCESS;
}

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

static bool isAllocated(CUdeviceptr start, size_t bytes) {
  auto next = state.allocations.upper_bound(start);
  if (next == state.allocations.begin())
    return false;
  const auto &[base, memory] = *--next;
  return start + bytes <= base + memory->bytes;
}

static void *toHost(CUdeviceptr pointer) {
  return reinterpret_cast<void *>(pointer);
}

CUresult cuMemGetInfo(size_t *freeBytes, size_t *totalBytes) {
  ENTER_CONTEXT();
  *freeBytes = kMemoryBytes - state.allocatedBytes;
  *totalBytes = kMemoryBytes;
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *pointer, size_t bytes) {
  ENTER_CONTEXT();
  REQUIRE(bytes > 0);
  if (bytes > kMemoryBytes - state.allocatedBytes)
    return CUDA_ERROR_OUT_OF_MEMORY;
  auto memory = std::make_unique<GuardedMemory>(bytes, 256);
  if (!memory->data)
    return CUDA_ERROR_OUT_OF_MEMORY;
  *pointer = reinterpret_cast<CUdeviceptr>(memory->data);
  state.allocations[*pointer] = std::move(memory);
  state.allocatedBytes += bytes;
  return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr pointer) {
  ENTER_CONTEXT();
  auto allocation = state.allocations.extract(pointer);
  REQUIRE(allocation);
  state.allocatedBytes -= allocation.mapped()->bytes;
  return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t bytes) {
  ENTER_CONTEXT();
  REQUIRE(isAllocated(to, bytes));
  std::memcpy(toHost(to), from, bytes);
  return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t bytes) {
  ENTER_CONTEXT();
  REQUIRE(isAllocated(from, bytes));
  std::memcpy(to, toHost(from), bytes);
  return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes,
                           CUstream stream) {
  ENTER_CONTEXT();
  REQUIRE(isAllocated(to, bytes) && isAllocated(from, bytes));
  REQUIRE(to + bytes <= from || from + bytes <= to);
  std::memcpy(toHost(to), toHost(from), bytes);
  return CUDA_SUCCESS;
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes,
                         CUstream stream) {
  ENTER_CONTEXT();
  REQUIRE(isAllocated(to, bytes));
  std::memset(toHost(to), value, bytes);
  return CUDA_SUCCESS;
}

CUresult cuTensorMapEncodeTiled(
    CUtensorMap *encoded, CUtensorMapDataType type, cuuint32_t rank,
    void *address, const cuuint64_t *sizes, const cuuint64_t *pitches,
    const cuuint32_t *box, const cuuint32_t *steps,
    CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
    CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
  ENTER_CONTEXT();
  static const std::map<CUtensorMapDataType, int64_t> kWidths = {
      {CU_TENSOR_MAP_DATA_TYPE_FLOAT16, 2},
      {CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, 2},
      {CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 4},
      {CU_TENSOR_MAP_DATA_TYPE_TFLOAT32, 4},
      {CU_TENSOR_MAP_DATA_TYPE_FLOAT64, 8}};
  REQUIRE(rank >= 1 && rank <= kMaxRank);
  // The emulator's own limits.
  REQUIRE(kWidths.contains(type));
  REQUIRE(std::count(steps, steps + rank, 1) == rank);
  REQUIRE(interleave == CU_TENSOR_MAP_INTERLEAVE_NONE);
  REQUIRE(swizzle <= CU_TENSOR_MAP_SWIZZLE_128B);
  REQUIRE(fill == CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);

  int64_t width = kWidths.at(type);
  int64_t swizzleBytes =
      swizzle == CU_TENSOR_MAP_SWIZZLE_NONE ? 0 : 16 << swizzle;
  auto start = reinterpret_cast<CUdeviceptr>(address);
  REQUIRE(getArch() >= 90);
  REQUIRE(reinterpret_cast<uintptr_t>(encoded) % 64 == 0);
  REQUIRE(start % 16 == 0);
  REQUIRE(promotion <= CU_TENSOR_MAP_L2_PROMOTION_L2_256B);
  REQUIRE(box[0] * width % 16 == 0);
  REQUIRE(swizzleBytes == 0 || box[0] * width <= swizzleBytes);

  TensorMap map{
      TensorMap::kMagic,      static_cast<const char *>(address),
      uint16_t(rank),         uint16_t(width),
      uint16_t(swizzleBytes), type == CU_TENSOR_MAP_DATA_TYPE_TFLOAT32};
  size_t spanBytes = width;
  for (cuuint32_t axis = 0; axis < rank; ++axis) {
    cuuint64_t pitch = axis == 0 ? width : pitches[axis - 1];
    REQUIRE(sizes[axis] > 0 && sizes[axis] <= 1ULL << 32);
    REQUIRE(box[axis] > 0 && box[axis] <= 256);
    REQUIRE(axis == 0 || (pitch % 16 == 0 && pitch < 1ULL << 40));
    REQUIRE(axis == 0 || pitch >= sizes[0] * width);
    map.box[axis] = box[axis];
    map.sizes[axis] = sizes[axis];
    map.pitchBytes[axis] = pitch;
    spanBytes += (sizes[axis] - 1) * pitch;
  }
  REQUIRE(isAllocated(start, spanBytes));
  static_assert(sizeof map <= sizeof *encoded);
  new (encoded) TensorMap(map);
  return CUDA_SUCCESS;
}

CUresult cuTensorMapEncodeIm2col(
    CUtensorMap *encoded, CUtensorMapDataType type, cuuint32_t rank,
    void *address, const cuuint64_t *sizes, const cuuint64_t *pitches,
    const int *lower, const int *upper, cuuint32_t channels, cuuint32_t pixels,
    const cuuint32_t *steps, CUtensorMapInterleave interleave,
    CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
    CUtensorMapFloatOOBfill fill) {
  // The emulator's own limits.
  REQUIRE(rank == 4 && steps[0] == 1 && steps[3] == 1);
  cuuint32_t box[] = {channels, pixels, 1, 1}, ones[] = {1, 1, 1, 1};
  if (CUresult result = cuTensorMapEncodeTiled(
          encoded, type, rank, address, sizes, pitches, box, ones, interleave,
          swizzle, promotion, fill))
    return result;
  for (int axis : {0, 1}) {
    REQUIRE(steps[axis + 1] >= 1 && steps[axis + 1] <= 8);
    REQUIRE(std::in_range<int8_t>(lower[axis]) &&
            std::in_range<int8_t>(upper[axis]));
    REQUIRE(lower[axis] < int64_t(sizes[axis + 1]) + upper[axis]);
    reinterpret_cast<TensorMap *>(encoded)->slides[axis] = {
        int8_t(steps[axis + 1]), int8_t(lower[axis]), int8_t(upper[axis])};
  }
  return CUDA_SUCCESS;
}

//===----------------------------------------------------------------------===//
// Modules and launches
//===----------------------------------------------------------------------===//

static unsigned roundUp(unsigned size, unsigned unit) {
  return (size + unit - 1) / unit * unit;
}

bool emulator::declareKernel(const KernelInfo &info) {
  CUmod_st &module = state.modules.back();
  module.functions.push_back({info, &module});
  return true;
}

unsigned emulator::declareShared(unsigned bytes, unsigned alignment) {
  unsigned &total = state.modules.back().staticSharedBytes;
  total = roundUp(total, alignment) + bytes;
  return total - bytes;
}

bool emulator::declareDynamicShared(unsigned alignment) {
  unsigned &largest = state.modules.back().dynamicSharedAlignment;
  largest = std::max(largest, alignment);
  return true;
}

CUfunction emulator::findLinkedFunction(const void *address) {
  for (CUfunc_st &function : state.modules.front().functions)
    if (function.info.address == address)
      return &function;
  return nullptr;
}

static CUresult checkImage(const ImageTrailer &image) {
  bool runs = image.isForOneArch
                  ? image.arch == getArch()
                  : image.arch <= getArch() &&
                        (image.isPtx || image.arch / 10 == getArch() / 10);
  if (!runs)
    return CUDA_ERROR_NO_BINARY_FOR_GPU;
  return image.isPtx && image.nvrtcVersion > getDriverVersion()
             ? CUDA_ERROR_UNSUPPORTED_PTX_VERSION
             : CUDA_SUCCESS;
}

/// An image is a shared object, which ends with its table of sections, and a
/// trailer.
CUresult cuModuleLoadData(CUmodule *module, const void *image) {
  ENTER_CONTEXT();
  Elf64_Ehdr header;
  std::memcpy(&header, image, sizeof header);
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
      header.e_machine != EM_X86_64)
    return CUDA_ERROR_INVALID_IMAGE;
  size_t bytes = header.e_shoff + size_t{header.e_shnum} * header.e_shentsize;
  ImageTrailer trailer;
  std::memcpy(&trailer, static_cast<const char *>(image) + bytes,
              sizeof trailer);
  if (CUresult result = checkImage(trailer))
    return result;
  int file = memfd_create("kernel", MFD_CLOEXEC);
  if (write(file, image, bytes) != ssize_t(bytes))
    return CUDA_ERROR_OUT_OF_MEMORY;

  *module = &state.modules.emplace_back();
  (*module)->context = currentContext;
  std::string path =
      "/proc/" + std::to_string(getpid()) + "/fd/" + std::to_string(file);
  if (!dlopen(path.c_str(), RTLD_NOW)) {
    std::fprintf(stderr, "emulator: %s\n", dlerror());
    return CUDA_ERROR_INVALID_IMAGE;
  }
  REQUIRE((*module)->staticSharedBytes <= kDefaultSharedBytes);
  return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module,
                             const char *name) {
  ENTER_CONTEXT();
  for (CUfunc_st &candidate : module->functions) {
    if (std::strcmp(candidate.info.name, name) == 0) {
      *function = &candidate;
      return CUDA_SUCCESS;
    }
  }
  return CUDA_ERROR_NOT_FOUND;
}

static unsigned getDynamicSharedOffset(CUfunction function) {
  return roundUp(function->module->staticSharedBytes,
                 function->module->dynamicSharedAlignment);
}

/// What counts toward a kernel's limit. Variables are known by module alone, so
/// for the program's own kernels, which share one, it is unknown.
static unsigned countStaticShared(CUfunction function) {
  return function->module == &state.modules.front()
             ? 0
             : getDynamicSharedOffset(function);
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute,
                            int value) {
  ENTER_CONTEXT();
  REQUIRE(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  REQUIRE(value >= 0);
  REQUIRE(countStaticShared(function) + value <= getMaxSharedBytes());
  function->maxDynamicSharedBytes = value;
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function,
                          void **arguments, void **extra) {
  ENTER_CONTEXT();
  // The emulator's own limits.
  REQUIRE(config->gridDimY == 1 && config->gridDimZ == 1);
  REQUIRE(config->blockDimY == 1 && config->blockDimZ == 1);
  REQUIRE(!extra && config->numAttrs <= 1);
  REQUIRE(config->numAttrs == 0 ||
          config->attrs->id ==
              CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION);

  REQUIRE(!function->module->context ||
          function->module->context == currentContext);
  const KernelInfo &kernel = function->info;
  unsigned offset = getDynamicSharedOffset(function);
  unsigned maxDynamicSharedBytes =
      function->maxDynamicSharedBytes < 0
          ? kDefaultSharedBytes - countStaticShared(function)
          : function->maxDynamicSharedBytes;
  REQUIRE(config->gridDimX > 0 && config->gridDimX < 1U << 31);
  REQUIRE(config->blockDimX > 0 && config->blockDimX <= kernel.maxThreads);
  REQUIRE(kernel.maxThreads <= 1024);
  REQUIRE(config->sharedMemBytes <= maxDynamicSharedBytes);
  if (kernel.clusterSize > 8 || config->gridDimX % kernel.clusterSize != 0)
    return CUDA_ERROR_INVALID_CLUSTER_SIZE;

  // There is no L2 to empty, and the reading would take minutes.
  if (std::strcmp(kernel.name, "fuser_empty_cache") == 0)
    return CUDA_SUCCESS;
  bool overlaps = config->numAttrs > 0 &&
                  config->attrs->value.programmaticStreamSerializationAllowed;
  // As on a GPU, it is a later call that learns of a fault.
  if (!run({kernel, arguments, config->gridDimX, config->blockDimX, offset,
            offset + config->sharedMemBytes, overlaps, function->launches++}))
    state.status = CUDA_ERROR_LAUNCH_FAILED;
  return CUDA_SUCCESS;
}

//===----------------------------------------------------------------------===//
// Streams and events
//===----------------------------------------------------------------------===//

CUresult cuStreamSynchronize(CUstream stream) {
  ENTER_CONTEXT();
  return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
  ENTER_CONTEXT();
  REQUIRE(flags == CU_EVENT_DEFAULT);
  *event = new CUevent_st;
  return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  ENTER_CONTEXT();
  event->time = std::chrono::steady_clock::now();
  return CUDA_SUCCESS;
}

// The version that drivers before CUDA 12.8 have too.
#undef cuEventElapsedTime
extern "C" [[gnu::visibility("default")]] CUresult
cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
  ENTER_CONTEXT();
  *milliseconds =
      std::chrono::duration<float, std::milli>(end->time - start->time).count();
  return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event) {
  delete event;
  return CUDA_SUCCESS;
}
