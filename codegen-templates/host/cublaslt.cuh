// Products by cuBLASLt, for fuser's runtime and for a standalone file. The
// declarations follow its binary interface.
#pragma once

#include "host/queue.cuh"

namespace fuser::host {
namespace {

// X(name, parameters...). Each returns a cublasStatus_t.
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
    void *, void *, int, void *, int *)                                        \
  X(cublasLtMatmul, void *, void *, const void *, const void *, void *,        \
    const void *, void *, const void *, const void *, void *, void *, void *,  \
    const void *, void *, size_t, void *)

struct CublasLt {
#define FUSER_DECLARE(name, ...) int (*name)(__VA_ARGS__);
  FUSER_CUBLAS_FUNCTIONS(FUSER_DECLARE)
#undef FUSER_DECLARE
};

/// Contiguous row-major matrices, one after the other.
struct Matrices {
  char *data;
  /// Whether memory holds each one's transpose, and whether one serves all.
  bool transposed, shared;
};

/// `batch` times m x k by k x n, with sums of at least f32.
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
};

/// Puts products on a stream. After a failure it only keeps the status.
class Multiplier {
public:
  Multiplier(const CublasLt &library, void *handle, void *stream)
      : library(library), handle(handle), stream(stream) {}

  /// Returns a cublasStatus_t.
  int multiply(const Product &product) {
    // A grid's last dimension, which takes the batch, is under 65,536.
    constexpr int64_t kMaxBatch = 32768;
    if (product.m == 0 || product.n == 0)
      return status;
    int64_t share = chooseShare(product);
    for (int64_t first = 0; first < product.batch; first += kMaxBatch)
      for (int64_t term = 0; term < product.k; term += share)
        multiplySome(product, Range::within(product.batch, first, kMaxBatch),
                     Range::within(product.k, term, share));
    return status;
  }

private:
  static constexpr int kNotSupported = 15;
  static constexpr int kCompute32 = 68, kCompute64 = 70, kComputeTf32 = 77;
  // Attributes of the operation, of a layout and of the preference.
  static constexpr int kTransposeA = 3, kTransposeB = 4, kEpilogue = 7,
                       kBiasPointer = 8;
  static constexpr int kBatchCount = 5, kBatchStride = 6;
  static constexpr int kMaxWorkspace = 1, kReductionMask = 3, kAlignmentA = 5,
                       kAlignmentB = 6, kAlignmentC = 7, kAlignmentD = 8;
  static constexpr uint32_t kAddBias = 4, kReduceInPlace = 1,
                            kReduceInComputeType = 2;

  struct Range {
    int64_t first, count;

    static Range within(int64_t size, int64_t first, int64_t most) {
      return {first, size - first < most ? size - first : most};
    }
  };

  /// The terms of each call. For a large result, cuBLASLt cuts a long f32 sum
  /// into fewer shares than PyTorch's cuBLAS does, and so is less exact.
  static int64_t chooseShare(const Product &product) {
    constexpr int64_t kSmallResult = 1 << 18, kShortSum = 1536, kMaxShares = 8;
    if (product.element.bytes != f32.bytes || product.allowsTf32 ||
        product.batch * product.m * product.n <= kSmallResult)
      return product.k;
    int64_t shares = (product.k + kShortSum - 1) / kShortSum;
    shares = shares < kMaxShares ? shares : kMaxShares;
    return (product.k + shares * 64 - 1) / (shares * 64) * 64;
  }

  struct Heuristic {
    uint64_t algorithm[8];
    size_t workspaceBytes;
    int status;
    float waves;
    int reserved[4];
  };

  struct Descriptor {
    explicit Descriptor(int (*destroy)(void *)) : destroy(destroy) {}
    Descriptor(const Descriptor &) = delete;
    ~Descriptor() {
      if (handle)
        destroy(handle);
    }

    int (*destroy)(void *);
    void *handle = nullptr;
  };

  /// A part of `height` x `width` matrices. cuBLASLt is column-major, so it
  /// sees each one's transpose.
  struct Layout : Descriptor {
    Layout(Multiplier &owner, Element element, const Matrices &of,
           int64_t height, int64_t width, Range batch, Range rows,
           Range columns)
        : Descriptor(owner.library.cublasLtMatrixLayoutDestroy) {
      Range lines = of.transposed ? columns : rows,
            along = of.transposed ? rows : columns;
      int64_t pitch = of.transposed ? height : width;
      int64_t stride = of.shared ? 0 : height * width;
      int64_t strideBytes = stride * element.bytes;
      auto count = int32_t(batch.count);
      data = of.data + batch.first * strideBytes +
             (lines.first * pitch + along.first) * element.bytes;
      uint64_t offsets = uintptr_t(data) | (count > 1 ? strideBytes : 0) | 16;
      alignment = uint32_t(offsets & (0 - offsets));

      owner.call(owner.library.cublasLtMatrixLayoutCreate, &handle,
                 element.libraryType, along.count, lines.count, pitch);
      if (count > 1) {
        auto *set = owner.library.cublasLtMatrixLayoutSetAttribute;
        owner.call(set, handle, kBatchCount, &count, sizeof count);
        owner.call(set, handle, kBatchStride, &stride, sizeof stride);
      }
    }

    char *data;
    uint32_t alignment;
  };

  template <class Function, class... Arguments>
  void call(Function function, Arguments... arguments) {
    if (status == 0)
      status = function(arguments...);
  }

  /// Computes each transposed result, as `rhs' * lhs'`. Terms other than the
  /// first are added to it.
  void multiplySome(const Product &product, Range batch, Range terms) {
    Element element = product.element;
    bool isDouble = element.bytes == f64.bytes;
    int compute = isDouble ? kCompute64 : kCompute32;
    if (product.allowsTf32 && element.bytes == f32.bytes)
      compute = kComputeTf32;
    Descriptor operation(library.cublasLtMatmulDescDestroy);
    call(library.cublasLtMatmulDescCreate, &operation.handle, compute,
         isDouble ? f64.libraryType : f32.libraryType);
    auto set = [&](int attribute, auto value) {
      call(library.cublasLtMatmulDescSetAttribute, operation.handle, attribute,
           &value, sizeof value);
    };
    set(kTransposeA, int32_t(product.rhs.transposed));
    set(kTransposeB, int32_t(product.lhs.transposed));
    if (product.bias && terms.first == 0) {
      set(kEpilogue, kAddBias);
      set(kBiasPointer, uintptr_t(product.bias));
    }
    Range rows = {0, product.m}, columns = {0, product.n};
    Layout a(*this, element, product.rhs, product.k, product.n, batch, terms,
             columns);
    Layout b(*this, element, product.lhs, product.m, product.k, batch, rows,
             terms);
    Layout c(*this, product.widensResult ? f32 : element,
             {product.result, false, false}, product.m, product.n, batch, rows,
             columns);

    // The choice of algorithm, and so the result's bits, must not depend on
    // where the caller's buffers lie: claim only the room and alignment that
    // any has.
    uint64_t scratchBytes =
        product.scratchBytes > 256 ? product.scratchBytes - 256 : 0;
    char *scratch =
        scratchBytes ? product.scratch + (0 - uintptr_t(product.scratch)) % 256
                     : nullptr;
    Descriptor preference(library.cublasLtMatmulPreferenceDestroy);
    call(library.cublasLtMatmulPreferenceCreate, &preference.handle);
    auto prefer = [&](int attribute, auto value) {
      call(library.cublasLtMatmulPreferenceSetAttribute, preference.handle,
           attribute, &value, sizeof value);
    };
    prefer(kMaxWorkspace, scratchBytes);
    bool isResultF32 = product.widensResult || element.bytes == f32.bytes;
    prefer(kReductionMask,
           kReduceInComputeType | (isResultF32 ? kReduceInPlace : 0));
    prefer(kAlignmentA, a.alignment);
    prefer(kAlignmentB, b.alignment);
    prefer(kAlignmentC, c.alignment);
    prefer(kAlignmentD, c.alignment);

    Heuristic choice = {};
    int found = 0;
    call(library.cublasLtMatmulAlgoGetHeuristic, handle, operation.handle,
         a.handle, b.handle, c.handle, c.handle, preference.handle, 1, &choice,
         &found);
    if (status == 0 && found == 0)
      status = kNotSupported;

    const double oneDouble = 1,
                 zero = 0; // Zero has the same bits in both types.
    const float oneFloat = 1;
    const void *one =
        isDouble ? static_cast<const void *>(&oneDouble) : &oneFloat;
    call(library.cublasLtMatmul, handle, operation.handle, one, a.data,
         a.handle, b.data, b.handle, terms.first == 0 ? &zero : one, c.data,
         c.handle, c.data, c.handle, choice.algorithm, scratch, scratchBytes,
         stream);
  }

  const CublasLt &library;
  void *handle, *stream;
  int status = 0;
};

} // namespace
} // namespace fuser::host
