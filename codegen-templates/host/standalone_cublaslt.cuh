// A standalone file's way to cuBLASLt: it links to the library.
#pragma once

#include "host/cublaslt.cuh"
#include "host/standalone.cuh"

#include <map>
#include <mutex>

// These need no cublasLt.h, and their namespace keeps them from clashing with
// it.
namespace fuser::host::linked {
#define FUSER_DECLARE(name, ...) int name(__VA_ARGS__) __asm__(#name);
FUSER_CUBLAS_FUNCTIONS(FUSER_DECLARE)
#undef FUSER_DECLARE
const char *getStatusName(int) __asm__("cublasLtGetStatusName");
} // namespace fuser::host::linked

namespace fuser::host {
namespace {

/// Added to a cublasStatus_t, to tell it from a cudaError_t.
constexpr int kCublasStatus = 0x10000;

void recordLibraryStatus(Call &queue, int status) {
  queue.status = status == 0 ? 0 : kCublasStatus + status;
}

/// Each GPU has one handle, made on first use.
void *getHandle(Call &queue) {
  static std::mutex mutex;
  static std::map<int, void *> handles;
  int device = 0;
  if (queue.status == 0)
    queue.status = cudaGetDevice(&device);
  std::lock_guard<std::mutex> lock(mutex);
  if (queue.status == 0 && !handles[device])
    recordLibraryStatus(queue, linked::cublasLtCreate(&handles[device]));
  return handles[device];
}

void multiply(Call &queue, const Product &product) {
#define FUSER_LIST(name, ...) linked::name,
  static const CublasLt library = {FUSER_CUBLAS_FUNCTIONS(FUSER_LIST)};
#undef FUSER_LIST
  void *handle = getHandle(queue);
  if (queue.status == 0)
    recordLibraryStatus(
        queue, Multiplier(library, handle, queue.stream).multiply(product));
}

} // namespace
} // namespace fuser::host
