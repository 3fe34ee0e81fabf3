// Products by cuBLASLt.
#pragma once

#include "host.cuh"

#include <cublasLt.h>

#include <map>
#include <mutex>

namespace fuser::host {
namespace {

enum class Element { f16, bf16, f32, f64 };

/// Contiguous row-major matrices, one after the other.
struct Matrices {
  char *data;
  /// Whether memory holds each one's transpose, and whether one serves all.
  bool transposed, shared;
};

/// `batch` times m x k by k x n, with sums of at least f32 that are rounded
/// once.
struct Product {
  Element element;
  /// Whether 16-bit operands give an f32 result.
  bool widensResult;
  bool allowsTf32;
  int64_t batch, m, n, k;
  Matrices lhs, rhs;
  char *result;
  /// Null, or a value for each column of a batch of one that is not widened.
  char *bias;
  char *scratch;
  int64_t scratchBytes;

  Element getResultElement() const {
    return widensResult ? Element::f32 : element;
  }
};

/// Added to a cublasStatus_t, to tell it from a cudaError_t.
constexpr int kCublasStatus = 0x10000;

/// Calls cuBLASLt unless a step has failed.
template <class Function, class... Arguments>
void call(Queue &queue, Function function, Arguments... arguments) {
  if (queue.status == 0)
    if (cublasStatus_t status = function(arguments...))
      queue.status = kCublasStatus + status;
}

/// Each GPU has one handle, made on first use.
cublasLtHandle_t getHandle(Queue &queue) {
  static std::mutex mutex;
  static std::map<int, cublasLtHandle_t> handles;
  int device = 0;
  if (queue.status == 0)
    queue.status = cudaGetDevice(&device);
  std::lock_guard<std::mutex> lock(mutex);
  if (!handles[device])
    call(queue, cublasLtCreate, &handles[device]);
  return handles[device];
}

template <class Handle, cublasStatus_t (*Destroy)(Handle)>
struct Owner {
  Handle handle = nullptr;

  ~Owner() {
    if (handle)
      Destroy(handle);
  }
};

/// One operand of `count` products, from product `first` on. cuBLASLt is
/// column-major, so it sees each matrix's transpose.
struct Layout : Owner<cublasLtMatrixLayout_t, cublasLtMatrixLayoutDestroy> {
  Layout(Queue &queue, Element element, const Matrices &of, int64_t rows,
         int64_t columns, int64_t first, int32_t count) {
    const cudaDataType types[] = {CUDA_R_16F, CUDA_R_16BF, CUDA_R_32F,
                                  CUDA_R_64F};
    const int64_t widths[] = {2, 2, 4, 8};
    int64_t pitch = of.transposed ? rows : columns;
    int64_t stride = of.shared ? 0 : rows * columns;
    int64_t strideBytes = stride * widths[int(element)];
    data = of.data + first * strideBytes;
    uint64_t offsets = uintptr_t(data) | (count > 1 ? strideBytes : 0) | 16;
    alignment = uint32_t(offsets & (0 - offsets));

    call(queue, cublasLtMatrixLayoutCreate, &handle, types[int(element)], pitch,
         of.transposed ? columns : rows, pitch);
    if (count > 1) {
      call(queue, cublasLtMatrixLayoutSetAttribute, handle,
           CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &count, sizeof count);
      call(queue, cublasLtMatrixLayoutSetAttribute, handle,
           CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &stride, sizeof stride);
    }
  }

  char *data;
  uint32_t alignment;
};

/// Computes each transposed result, as `rhs' * lhs'`.
void multiplySome(Queue &queue, const Product &product, int64_t first,
                  int32_t count) {
  Element element = product.element;
  bool isDouble = element == Element::f64;
  cublasComputeType_t compute =
      isDouble ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F;
  if (product.allowsTf32 && element == Element::f32)
    compute = CUBLAS_COMPUTE_32F_FAST_TF32;
  Owner<cublasLtMatmulDesc_t, cublasLtMatmulDescDestroy> operation;
  call(queue, cublasLtMatmulDescCreate, &operation.handle, compute,
       isDouble ? CUDA_R_64F : CUDA_R_32F);
  auto set = [&](cublasLtMatmulDescAttributes_t what, auto value) {
    call(queue, cublasLtMatmulDescSetAttribute, operation.handle, what, &value,
         sizeof value);
  };
  set(CUBLASLT_MATMUL_DESC_TRANSA,
      product.rhs.transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
  set(CUBLASLT_MATMUL_DESC_TRANSB,
      product.lhs.transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
  if (product.bias) {
    set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
    set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, product.bias);
  }
  Layout a(queue, element, product.rhs, product.k, product.n, first, count);
  Layout b(queue, element, product.lhs, product.m, product.k, first, count);
  Layout c(queue, product.getResultElement(), {product.result, false, false},
           product.m, product.n, first, count);

  // The choice of algorithm, and so the result's bits, must not depend on where
  // the caller's buffers lie: claim only the room and alignment that any has.
  uint64_t scratchBytes =
      product.scratchBytes > 256 ? product.scratchBytes - 256 : 0;
  char *scratch = scratchBytes
                      ? product.scratch + (0 - uintptr_t(product.scratch)) % 256
                      : nullptr;
  Owner<cublasLtMatmulPreference_t, cublasLtMatmulPreferenceDestroy> preference;
  call(queue, cublasLtMatmulPreferenceCreate, &preference.handle);
  auto prefer = [&](cublasLtMatmulPreferenceAttributes_t what, auto value) {
    call(queue, cublasLtMatmulPreferenceSetAttribute, preference.handle, what,
         &value, sizeof value);
  };
  prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, scratchBytes);
  prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
         uint32_t(CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE));
  prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, a.alignment);
  prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, b.alignment);
  prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, c.alignment);
  prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, c.alignment);

  cublasLtHandle_t handle = getHandle(queue);
  cublasLtMatmulHeuristicResult_t choice = {};
  int found = 0;
  call(queue, cublasLtMatmulAlgoGetHeuristic, handle, operation.handle,
       a.handle, b.handle, c.handle, c.handle, preference.handle, 1, &choice,
       &found);
  if (queue.status == 0 && found == 0)
    queue.status = kCublasStatus + CUBLAS_STATUS_NOT_SUPPORTED;

  const double oneDouble = 1, zero = 0; // Zero has the same bits in both types.
  const float oneFloat = 1;
  const void *one =
      isDouble ? static_cast<const void *>(&oneDouble) : &oneFloat;
  call(queue, cublasLtMatmul, handle, operation.handle, one, a.data, a.handle,
       b.data, b.handle, &zero, c.data, c.handle, c.data, c.handle,
       &choice.algo, scratch, scratchBytes, queue.stream);
}

void multiply(Queue &queue, const Product &product) {
  // A grid's last dimension, which takes the batch, is under 65,536.
  constexpr int64_t kMaxBatch = 32768;
  if (product.m == 0 || product.n == 0)
    return;
  for (int64_t first = 0; first < product.batch; first += kMaxBatch) {
    int64_t left = product.batch - first;
    multiplySome(queue, product, first,
                 int32_t(left < kMaxBatch ? left : kMaxBatch));
  }
}

} // namespace
} // namespace fuser::host
