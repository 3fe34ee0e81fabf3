// Tensor maps, made through the runtime so that nothing links to the driver.
#pragma once

#include "host.cuh"

#include <cuda.h>

namespace fuser::host {
namespace {

/// A row-major matrix that TMA reads in boxes.
struct Boxes {
  char *data;
  CUtensorMapDataType type;
  int64_t rows, columns, pitchBytes;
  int boxRows, boxColumns;
};

struct Encoder {
  void *function = nullptr;
  // A file that CUDA 12.5 or later has built may run on an earlier
  // libcudart.so.12, such as PyTorch's, which lacks the newer function.
#if CUDART_VERSION >= 13000
  int status = cudaGetDriverEntryPointByVersion(
      "cuTensorMapEncodeTiled", &function, 12000, cudaEnableDefault);
#else
  int status = cudaGetDriverEntryPoint("cuTensorMapEncodeTiled", &function,
                                       cudaEnableDefault);
#endif
};

CUtensorMap encode(Queue &queue, const Boxes &boxes) {
  static const Encoder encoder;
  CUtensorMap map = {};
  if (queue.status == 0)
    queue.status = encoder.status;
  if (queue.status == 0 && !encoder.function)
    queue.status = cudaErrorInsufficientDriver;
  if (queue.status != 0)
    return map;

  const cuuint64_t sizes[] = {cuuint64_t(boxes.columns),
                              cuuint64_t(boxes.rows)};
  const cuuint64_t pitches[] = {cuuint64_t(boxes.pitchBytes)};
  const cuuint32_t box[] = {cuuint32_t(boxes.boxColumns),
                            cuuint32_t(boxes.boxRows)};
  const cuuint32_t steps[] = {1, 1};
  // The driver numbers its errors as the runtime does.
  queue.status = reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(
      encoder.function)(
      &map, boxes.type, 2, boxes.data, sizes, pitches, box, steps,
      CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
      CU_TENSOR_MAP_L2_PROMOTION_L2_256B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  return map;
}

} // namespace
} // namespace fuser::host
