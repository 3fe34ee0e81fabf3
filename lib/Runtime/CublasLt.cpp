//===- CublasLt.cpp - Library products ------------------------------------===//

#include "CublasLt.h"

#include "SharedLibrary.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/Alignment.h"

#include <memory>

using namespace fuser;
using namespace fuser::cublas;
using namespace llvm;

namespace {
struct Api {
#define FUSER_DECLARE(name, ...) int (*name)(__VA_ARGS__) = nullptr;
  FUSER_CUBLAS_FUNCTIONS(FUSER_DECLARE)
#undef FUSER_DECLARE
  const char *(*cublasLtGetStatusName)(int) = nullptr;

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

  Error check(int status, const Twine &action) const {
    if (status == 0)
      return Error::success();
    return createStringError("cannot " + action + ": " +
                             cublasLtGetStatusName(status));
  }
};

using Descriptor = std::unique_ptr<void, int (*)(void *)>;

/// Makes descriptors. After a failure it does nothing but keep the status.
struct Describer {
  const Api &api;
  int status = 0;

  template <typename Create, typename... Arguments>
  Descriptor create(Create create, int (*destroy)(void *),
                    Arguments... arguments) {
    void *descriptor = nullptr;
    if (status == 0)
      status = create(&descriptor, arguments...);
    return {descriptor, destroy};
  }

  template <typename Set, typename Value>
  void set(Set set, const Descriptor &descriptor, int attribute, Value value) {
    if (status == 0)
      status = set(descriptor.get(), attribute, &value, sizeof value);
  }
};

/// A batch of row-major matrices, which cuBLASLt sees transposed.
struct Matrices {
  char *data;
  DType type;
  int64_t rows, columns, stride;
};
} // namespace

Expected<void *> cublas::createHandle() {
  Expected<const Api &> api = getLoaded<Api>();
  if (!api)
    return api.takeError();
  void *handle = nullptr;
  if (Error error = api->check(api->cublasLtCreate(&handle), "start cuBLASLt"))
    return createStringError(toString(std::move(error)) + "; " +
                             describeCudaVersions());
  return handle;
}

static Matrices getMatrices(const LibraryProduct::Operand &operand, char *data,
                            DType type, int64_t rows, int64_t columns) {
  if (operand.transposed)
    std::swap(rows, columns);
  return {data, type, rows, columns, operand.shared ? 0 : rows * columns};
}

/// Computes the transposed result, `rhs' * lhs'`, as cuBLASLt is column-major.
static int multiplyBatch(const Api &api, void *handle,
                         const LibraryProduct &product,
                         const std::array<Matrices, 3> &matrices, int32_t batch,
                         char *bias, char *scratch, void *stream) {
  bool isDouble = product.type == DType::F64;
  bool usesTf32 = product.allowsTf32 && product.type == DType::F32;
  int narrowCompute = usesTf32 ? kComputeTf32 : kCompute32;

  Describer describer{api};
  Descriptor operation = describer.create(
      api.cublasLtMatmulDescCreate, api.cublasLtMatmulDescDestroy,
      isDouble ? kCompute64 : narrowCompute, isDouble ? kFloat64 : kFloat32);
  describer.set(api.cublasLtMatmulDescSetAttribute, operation,
                kMatmulTransposeA, int32_t{product.rhs.transposed});
  describer.set(api.cublasLtMatmulDescSetAttribute, operation,
                kMatmulTransposeB, int32_t{product.lhs.transposed});

  if (bias) {
    describer.set(api.cublasLtMatmulDescSetAttribute, operation,
                  kMatmulEpilogue, kEpilogueBias);
    describer.set(api.cublasLtMatmulDescSetAttribute, operation,
                  kMatmulBiasPointer, reinterpret_cast<uintptr_t>(bias));
  }

  auto describe = [&](const Matrices &of) {
    int type = std::array{kFloat16, kBFloat16, kFloat32,
                          kFloat64}[static_cast<int>(of.type)];
    Descriptor layout = describer.create(api.cublasLtMatrixLayoutCreate,
                                         api.cublasLtMatrixLayoutDestroy, type,
                                         of.columns, of.rows, of.columns);
    if (batch > 1) {
      describer.set(api.cublasLtMatrixLayoutSetAttribute, layout,
                    kLayoutBatchCount, batch);
      describer.set(api.cublasLtMatrixLayoutSetAttribute, layout,
                    kLayoutBatchStride, of.stride);
    }
    return layout;
  };
  const auto &[a, b, c] = matrices;
  Descriptor aLayout = describe(a);
  Descriptor bLayout = describe(b);
  Descriptor cLayout = describe(c);

  // The choice of algorithm, and so the result's bits, must not depend on where
  // the caller's buffers lie: claim only the room and alignment that any has.
  uint64_t scratchBytes = std::max<int64_t>(product.scratchBytes - 256, 0);
  scratch = scratchBytes ? scratch + offsetToAlignedAddr(scratch, Align(256))
                         : nullptr;
  Descriptor preference = describer.create(api.cublasLtMatmulPreferenceCreate,
                                           api.cublasLtMatmulPreferenceDestroy);
  auto prefer = [&](int attribute, auto value) {
    describer.set(api.cublasLtMatmulPreferenceSetAttribute, preference,
                  attribute, value);
  };
  prefer(kPreferMaxWorkspace, scratchBytes);
  prefer(kPreferReductionMask, kReduceInComputeType);
  int attribute = kPreferAlignmentA;
  for (const Matrices &of : {a, b, c, c}) {
    uint64_t offsets = reinterpret_cast<uintptr_t>(of.data) |
                       (batch > 1 ? of.stride * getByteWidth(of.type) : 0);
    prefer(attribute++, uint32_t(MinAlign(offsets, kPointerAlignment)));
  }
  if (describer.status != 0)
    return describer.status;

  Heuristic heuristic{};
  int found = 0;
  if (int status = api.cublasLtMatmulAlgoGetHeuristic(
          handle, operation.get(), aLayout.get(), bLayout.get(), cLayout.get(),
          cLayout.get(), preference.get(), 1, &heuristic, &found))
    return status;
  if (found == 0)
    return kNotSupported;

  const double oneDouble = 1;
  const float oneFloat = 1;
  const double zero = 0; // In either type.
  const void *one = &oneFloat;
  if (isDouble)
    one = &oneDouble;
  return api.cublasLtMatmul(handle, operation.get(), one, a.data, aLayout.get(),
                            b.data, bLayout.get(), &zero, c.data, cLayout.get(),
                            c.data, cLayout.get(), heuristic.algorithm, scratch,
                            scratchBytes, stream);
}

Error cublas::multiply(void *handle, const LibraryProduct &product,
                       const Pointers &pointers, int64_t rows, void *stream) {
  // A grid's last dimension, which takes the batch, is under 65,536.
  constexpr int64_t kMaxBatch = 32768;

  int64_t batch = product.batch.at(rows);
  int64_t m = product.m.at(rows);
  int64_t n = product.n.at(rows);
  int64_t k = product.k.at(rows);
  if (m == 0 || n == 0)
    return Error::success();

  DType resultType = product.widensResult ? DType::F32 : product.type;
  const Api &api = cantFail(getLoaded<Api>());
  for (int64_t first = 0; first < batch; first += kMaxBatch) {
    std::array matrices = {
        getMatrices(product.rhs, pointers.rhs, product.type, k, n),
        getMatrices(product.lhs, pointers.lhs, product.type, m, k),
        Matrices{pointers.result, resultType, m, n, m * n}};
    for (Matrices &of : matrices)
      of.data += first * of.stride * getByteWidth(of.type);
    auto count = static_cast<int32_t>(std::min(batch - first, kMaxBatch));
    if (Error error =
            api.check(multiplyBatch(api, handle, product, matrices, count,
                                    pointers.bias, pointers.scratch, stream),
                      "multiply " + Twine(m) + " x " + Twine(k) + " by " +
                          Twine(k) + " x " + Twine(n) + " with cuBLASLt"))
      return error;
  }
  return Error::success();
}
