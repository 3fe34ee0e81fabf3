//===- CublasLt.h - Library products ----------------------------*- C++ -*-===//
//
// The declarations follow cuBLASLt's binary interface, as in CudaDriver.h.
//
//===----------------------------------------------------------------------===//

#ifndef FUSER_LIB_RUNTIME_CUBLASLT_H
#define FUSER_LIB_RUNTIME_CUBLASLT_H

#include "fuser/Support/Program.h"
#include "llvm/Support/Error.h"

namespace fuser::cublas {

inline constexpr int kNotSupported = 15;

inline constexpr int kFloat32 = 0;
inline constexpr int kFloat64 = 1;
inline constexpr int kFloat16 = 2;
inline constexpr int kBFloat16 = 14;

inline constexpr int kCompute32 = 68;
inline constexpr int kCompute64 = 70;
inline constexpr int kComputeTf32 = 77;

inline constexpr int kMatmulTransposeA = 3;
inline constexpr int kMatmulTransposeB = 4;
inline constexpr int kMatmulEpilogue = 7;
inline constexpr int kMatmulBiasPointer = 8;
inline constexpr uint32_t kEpilogueBias = 4;
inline constexpr int kLayoutBatchCount = 5;
inline constexpr int kLayoutBatchStride = 6;
inline constexpr int kPreferMaxWorkspace = 1;
inline constexpr int kPreferReductionMask = 3;
/// Those of B, C and D follow it.
inline constexpr int kPreferAlignmentA = 5;
inline constexpr uint32_t kReduceInComputeType = 2;

struct Heuristic {
  uint64_t algorithm[8];
  size_t workspaceBytes;
  int status;
  float waves;
  int reserved[4];
};

// X(name, parameters...)
#define FUSER_CUBLAS_FUNCTIONS(X)                                              \
  X(cublasLtCreate, void **)                                                   \
  X(cublasLtMatmulDescCreate, void **, int, int)                               \
  X(cublasLtMatmulDescSetAttribute, void *, int, const void *, size_t)         \
  X(cublasLtMatmulDescDestroy, void *)                                         \
  X(cublasLtMatrixLayoutCreate, void **, int, uint64_t, uint64_t, int64_t)     \
  X(cublasLtMatrixLayoutSetAttribute, void *, int, const void *, size_t)       \
  X(cublasLtMatrixLayoutDestroy, void *)                                       \
  X(cublasLtMatmulPreferenceCreate, void **)                                   \
  X(cublasLtMatmulPreferenceSetAttribute, void *, int, const void *, size_t)   \
  X(cublasLtMatmulPreferenceDestroy, void *)                                   \
  X(cublasLtMatmulAlgoGetHeuristic, void *, void *, void *, void *, void *,    \
    void *, void *, int, Heuristic *, int *)                                   \
  X(cublasLtMatmul, void *, void *, const void *, const void *, void *,        \
    const void *, void *, const void *, const void *, void *, void *, void *,  \
    const void *, void *, size_t, void *)

/// Loads cuBLASLt and returns a handle for the current context.
llvm::Expected<void *> createHandle();

/// Where a product's addresses lie in one call.
struct Pointers {
  char *lhs, *rhs, *result, *bias, *scratch;
};

llvm::Error multiply(void *handle, const LibraryProduct &product,
                     const Pointers &pointers, int64_t rows, void *stream);

} // namespace fuser::cublas

#endif // FUSER_LIB_RUNTIME_CUBLASLT_H
