//===- CudaRuntime.cpp - The part of libcudart that a standalone file uses ===//

#include "Modules.h"

#pragma GCC visibility push(default)
#include <cuda_runtime_api.h>
#pragma GCC visibility pop

#include <cstring>
#include <vector>

/// Calls the driver in the primary context. Both number their errors alike.
template <typename Function, typename... Arguments>
static cudaError_t call(Function function, Arguments... arguments) {
  CUcontext context = nullptr;
  CUresult result = cuInit(0);
  if (result == CUDA_SUCCESS)
    result = cuDevicePrimaryCtxRetain(&context, 0);
  if (result == CUDA_SUCCESS)
    result = cuCtxSetCurrent(context);
  if (result == CUDA_SUCCESS)
    result = function(arguments...);
  return static_cast<cudaError_t>(result);
}

static CUdeviceptr toDevice(const void *pointer) {
  return reinterpret_cast<CUdeviceptr>(pointer);
}

const char *cudaGetErrorString(cudaError_t error) {
  if (error == cudaErrorMisalignedAddress)
    return "misaligned address";
  return error == cudaErrorInvalidValue ? "invalid argument"
                                        : "the emulator failed";
}

cudaError_t cudaGetDevice(int *device) { return call(cuDeviceGet, device, 0); }

cudaError_t
cudaGetDriverEntryPointByVersion(const char *symbol, void **function,
                                 unsigned version, unsigned long long flags,
                                 cudaDriverEntryPointQueryResult *status) {
  *function = nullptr;
  if (version >= 12000 && std::strcmp(symbol, "cuTensorMapEncodeTiled") == 0)
    *function = reinterpret_cast<void *>(cuTensorMapEncodeTiled);
  if (version >= 12000 && std::strcmp(symbol, "cuTensorMapEncodeIm2col") == 0)
    *function = reinterpret_cast<void *>(cuTensorMapEncodeIm2col);
  return cudaSuccess;
}

cudaError_t cudaMalloc(void **pointer, size_t bytes) {
  *pointer = nullptr;
  return bytes == 0 ? cudaSuccess
                    : call(cuMemAlloc, reinterpret_cast<CUdeviceptr *>(pointer),
                           bytes);
}

cudaError_t cudaFree(void *pointer) {
  return pointer ? call(cuMemFree, toDevice(pointer)) : cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes,
                            cudaMemcpyKind kind, cudaStream_t stream) {
  if (kind == cudaMemcpyHostToDevice)
    return call(cuMemcpyHtoD, toDevice(to), from, bytes);
  if (kind == cudaMemcpyDeviceToHost)
    return call(cuMemcpyDtoH, to, toDevice(from), bytes);
  return call(cuMemcpyDtoDAsync, toDevice(to), toDevice(from), bytes, stream);
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes,
                       cudaMemcpyKind kind) {
  return cudaMemcpyAsync(to, from, bytes, kind, nullptr);
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return call(cuStreamSynchronize, stream);
}

cudaError_t cudaMemsetAsync(void *to, int value, size_t bytes,
                            cudaStream_t stream) {
  return call(cuMemsetD8Async, toDevice(to), value, bytes, stream);
}

cudaError_t cudaFuncSetAttribute(const void *kernel,
                                 cudaFuncAttribute attribute, int value) {
  return call(cuFuncSetAttribute, emulator::findLinkedFunction(kernel),
              static_cast<CUfunction_attribute>(attribute), value);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config,
                                const void *kernel, void **arguments) {
  std::vector<CUlaunchAttribute> attributes(config->numAttrs);
  for (size_t index = 0; index < attributes.size(); ++index) {
    attributes[index].id =
        static_cast<CUlaunchAttributeID>(config->attrs[index].id);
    attributes[index].value.programmaticStreamSerializationAllowed =
        config->attrs[index].val.programmaticStreamSerializationAllowed;
  }
  CUlaunchConfig launch = {config->gridDim.x,
                           config->gridDim.y,
                           config->gridDim.z,
                           config->blockDim.x,
                           config->blockDim.y,
                           config->blockDim.z,
                           unsigned(config->dynamicSmemBytes),
                           config->stream,
                           attributes.data(),
                           config->numAttrs};
  return call(cuLaunchKernelEx, &launch, emulator::findLinkedFunction(kernel),
              arguments, nullptr);
}
