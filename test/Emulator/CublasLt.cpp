//===- CublasLt.cpp - A stand-in for libcublasLt --------------------------===//
//
// It knows column-major matrices of one type, f32 results of 16-bit operands,
// and the epilogue that adds a bias.
//
//===----------------------------------------------------------------------===//

#include "Floats.h"

#include <cstdio>
#include <cstring>
#include <map>
#include <vector>

#pragma GCC visibility push(default)
#include <cublasLt.h>
#pragma GCC visibility pop

using namespace emulator;

namespace {
/// Any descriptor: what it was created with, and its attributes.
struct Descriptor {
  cudaDataType type = CUDA_R_32F;
  cublasComputeType_t compute = CUBLAS_COMPUTE_32F;
  int64_t rows = 0, columns = 0, leading = 0;
  std::map<int, int64_t> attributes;

  int64_t get(int attribute, int64_t fallback = 0) const {
    auto found = attributes.find(attribute);
    return found == attributes.end() ? fallback : found->second;
  }
};

/// What a heuristic's algorithm was told that it can count on.
struct Algorithm {
  int64_t alignments[4];
  size_t workspaceBytes;
};
} // namespace

#define REQUIRE(condition)                                                     \
  if (!(condition))                                                            \
  return std::fprintf(stderr, "emulator: %s requires %s\n", __func__,          \
                      #condition),                                             \
         CUBLAS_STATUS_INVALID_VALUE

static Descriptor &open(void *handle) {
  return *static_cast<Descriptor *>(handle);
}

template <typename Handle>
static cublasStatus_t create(Handle *handle, Descriptor descriptor) {
  *handle = reinterpret_cast<Handle>(new Descriptor(std::move(descriptor)));
  return CUBLAS_STATUS_SUCCESS;
}

static cublasStatus_t destroy(void *handle) {
  delete &open(handle);
  return CUBLAS_STATUS_SUCCESS;
}

static cublasStatus_t setAttribute(void *handle, int attribute,
                                   const void *value, size_t bytes,
                                   const std::map<int, size_t> &knownSizes) {
  REQUIRE(knownSizes.contains(attribute) && knownSizes.at(attribute) == bytes);
  std::memcpy(&(open(handle).attributes[attribute] = 0), value, bytes);
  return CUBLAS_STATUS_SUCCESS;
}

const char *cublasLtGetStatusName(cublasStatus_t status) {
  return "the emulator failed";
}

cublasStatus_t cublasLtCreate(cublasLtHandle_t *handle) {
  return create(handle, {});
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t *operation,
                                        cublasComputeType_t compute,
                                        cudaDataType_t scale) {
  REQUIRE(compute == CUBLAS_COMPUTE_32F || compute == CUBLAS_COMPUTE_64F ||
          compute == CUBLAS_COMPUTE_32F_FAST_TF32);
  REQUIRE(scale == (compute == CUBLAS_COMPUTE_64F ? CUDA_R_64F : CUDA_R_32F));
  return create(operation, {scale, compute});
}

cublasStatus_t
cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t operation,
                               cublasLtMatmulDescAttributes_t attribute,
                               const void *value, size_t bytes) {
  return setAttribute(operation, attribute, value, bytes,
                      {{CUBLASLT_MATMUL_DESC_TRANSA, 4},
                       {CUBLASLT_MATMUL_DESC_TRANSB, 4},
                       {CUBLASLT_MATMUL_DESC_EPILOGUE, 4},
                       {CUBLASLT_MATMUL_DESC_BIAS_POINTER, 8}});
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t operation) {
  return destroy(operation);
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t *layout,
                                          cudaDataType type, uint64_t rows,
                                          uint64_t columns, int64_t leading) {
  REQUIRE(rows > 0 && columns > 0 && leading >= int64_t(rows));
  REQUIRE(type == CUDA_R_16F || type == CUDA_R_16BF || type == CUDA_R_32F ||
          type == CUDA_R_64F);
  return create(layout, {.type = type,
                         .rows = int64_t(rows),
                         .columns = int64_t(columns),
                         .leading = leading});
}

cublasStatus_t
cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t layout,
                                 cublasLtMatrixLayoutAttribute_t attribute,
                                 const void *value, size_t bytes) {
  return setAttribute(layout, attribute, value, bytes,
                      {{CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 4},
                       {CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, 8}});
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) {
  return destroy(layout);
}

cublasStatus_t
cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t *preference) {
  return create(preference, {});
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(
    cublasLtMatmulPreference_t preference,
    cublasLtMatmulPreferenceAttributes_t attribute, const void *value,
    size_t bytes) {
  return setAttribute(preference, attribute, value, bytes,
                      {{CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, 8},
                       {CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, 4},
                       {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, 4},
                       {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, 4},
                       {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, 4},
                       {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, 4}});
}

cublasStatus_t
cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t preference) {
  return destroy(preference);
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(
    cublasLtHandle_t handle, cublasLtMatmulDesc_t operation,
    cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
    cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
    cublasLtMatmulPreference_t preference, int wanted,
    cublasLtMatmulHeuristicResult_t results[], int *found) {
  REQUIRE(handle && wanted > 0);
  const Descriptor &limits = open(preference);
  Algorithm algorithm{
      {limits.get(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, 256),
       limits.get(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, 256),
       limits.get(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, 256),
       limits.get(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, 256)},
      size_t(limits.get(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES))};
  results[0] = {.workspaceSize = algorithm.workspaceBytes};
  std::memcpy(&results[0].algo, &algorithm, sizeof algorithm);
  *found = 1;
  return CUBLAS_STATUS_SUCCESS;
}

static int64_t locate(const Descriptor &layout, int64_t batch, int64_t row,
                      int64_t column) {
  return batch * layout.get(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET) +
         column * layout.leading + row;
}

static double load(const void *data, cudaDataType type, int64_t index,
                   bool usesTf32) {
  if (type == CUDA_R_64F)
    return static_cast<const double *>(data)[index];
  if (type != CUDA_R_32F)
    return (type == CUDA_R_16F ? fromHalf : fromBFloat)(
        static_cast<const uint16_t *>(data)[index]);
  float value = static_cast<const float *>(data)[index];
  return usesTf32 ? roundToTf32(value) : value;
}

static void store(void *data, cudaDataType type, int64_t index, double value) {
  if (type == CUDA_R_64F)
    static_cast<double *>(data)[index] = value;
  else if (type == CUDA_R_32F)
    static_cast<float *>(data)[index] = float(value);
  else
    static_cast<uint16_t *>(data)[index] =
        (type == CUDA_R_16F ? toHalf : toBFloat)(float(value));
}

/// Returns `lines` runs of `depth` elements.
static std::vector<double> unpack(const void *data, const Descriptor &layout,
                                  int64_t batch, int64_t lines, int64_t depth,
                                  bool linesAreColumns, bool usesTf32) {
  std::vector<double> values(lines * depth);
  for (int64_t line = 0; line < lines; ++line)
    for (int64_t k = 0; k < depth; ++k)
      values[line * depth + k] =
          load(data, layout.type,
               linesAreColumns ? locate(layout, batch, k, line)
                               : locate(layout, batch, line, k),
               usesTf32);
  return values;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle,
                              cublasLtMatmulDesc_t description,
                              const void *alpha, const void *aData,
                              cublasLtMatrixLayout_t aLayout, const void *bData,
                              cublasLtMatrixLayout_t bLayout, const void *beta,
                              const void *cData, cublasLtMatrixLayout_t cLayout,
                              void *dData, cublasLtMatrixLayout_t dLayout,
                              const cublasLtMatmulAlgo_t *algo, void *workspace,
                              size_t workspaceBytes, cudaStream_t stream) {
  const Descriptor &operation = open(description);
  const Descriptor &a = open(aLayout);
  const Descriptor &b = open(bLayout);
  const Descriptor &d = open(dLayout);
  // The emulator's own limits.
  REQUIRE(algo && cLayout == dLayout && a.type == b.type);
  REQUIRE(d.type == a.type || (d.type == CUDA_R_32F && a.type != CUDA_R_64F));
  const auto *bias = std::bit_cast<const void *>(
      operation.get(CUBLASLT_MATMUL_DESC_BIAS_POINTER));
  REQUIRE(
      operation.get(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_DEFAULT) ==
      (bias ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT));
  REQUIRE(load(alpha, operation.type, 0, false) == 1);
  double kept = load(beta, operation.type, 0, false);
  REQUIRE(kept == 0 || kept == 1);

  bool usesTf32 = operation.compute == CUBLAS_COMPUTE_32F_FAST_TF32;
  bool flipsA = operation.get(CUBLASLT_MATMUL_DESC_TRANSA) == CUBLAS_OP_T;
  bool flipsB = operation.get(CUBLASLT_MATMUL_DESC_TRANSB) == CUBLAS_OP_T;
  int64_t depth = flipsA ? a.rows : a.columns;
  int64_t batches = d.get(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 1);
  REQUIRE((d.type == CUDA_R_64F) == (operation.type == CUDA_R_64F));
  REQUIRE(!usesTf32 || a.type == CUDA_R_32F);
  REQUIRE((flipsA ? a.columns : a.rows) == d.rows);
  REQUIRE((flipsB ? b.rows : b.columns) == d.columns);
  REQUIRE((flipsB ? b.columns : b.rows) == depth);
  REQUIRE(a.get(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 1) == batches);
  REQUIRE(b.get(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 1) == batches);

  Algorithm algorithm;
  std::memcpy(&algorithm, algo, sizeof algorithm);
  const void *pointers[] = {aData, bData, cData, dData};
  for (int i = 0; i < 4; ++i)
    REQUIRE(reinterpret_cast<intptr_t>(pointers[i]) % algorithm.alignments[i] ==
            0);
  REQUIRE(reinterpret_cast<intptr_t>(workspace) % 256 == 0);
  REQUIRE(workspaceBytes >= algorithm.workspaceBytes);
  // Nothing that the caller left in the workspace may survive.
  if (workspaceBytes > 0)
    std::memset(workspace, 0x7f, workspaceBytes);

  for (int64_t batch = 0; batch < batches; ++batch) {
    auto lhs = unpack(aData, a, batch, d.rows, depth, flipsA, usesTf32);
    auto rhs = unpack(bData, b, batch, d.columns, depth, !flipsB, usesTf32);
    for (int64_t column = 0; column < d.columns; ++column) {
      for (int64_t row = 0; row < d.rows; ++row) {
        double sum = bias ? load(bias, d.type, row, false) : 0;
        if (kept == 1)
          sum += load(cData, d.type, locate(d, batch, row, column), false);
        for (int64_t k = 0; k < depth; ++k)
          sum += lhs[row * depth + k] * rhs[column * depth + k];
        store(dData, d.type, locate(d, batch, row, column), sum);
      }
    }
  }
  return CUBLAS_STATUS_SUCCESS;
}
