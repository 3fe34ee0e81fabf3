// Calls the model "attention" of test_open_sizes.py through its C functions.

#include "model.h"

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cuda_runtime_api.h>
#include <vector>

constexpr int kWidth = 24;

static void *allocate(size_t bytes) {
  void *data = nullptr;
  if (bytes > 0)
    cudaMalloc(&data, bytes);
  return data;
}

/// A sequence whose tokens are all alike attends to just that token.
static bool isRight(int64_t batch, int64_t tokens) {
  std::vector<float> x(batch * tokens * kWidth), y(x.size());
  for (size_t index = 0; index < x.size(); ++index)
    x[index] = 0.1f * (index / kWidth / tokens) + 0.01f * (index % kWidth);
  size_t bytes = x.size() * sizeof(float);
  void *input = allocate(bytes), *output = allocate(bytes);
  if (bytes > 0)
    cudaMemcpy(input, x.data(), bytes, cudaMemcpyHostToDevice);
  void *workspace = allocate(fuser_forward_workspace_bytes(batch, tokens));
  if (fuser_forward(&input, &output, nullptr, workspace, batch, tokens,
                    nullptr))
    return false;
  if (bytes > 0)
    cudaMemcpy(y.data(), output, bytes, cudaMemcpyDeviceToHost);
  for (size_t index = 0; index < x.size(); ++index)
    if (!(std::fabs(x[index] - y[index]) < 1e-5f))
      return false;
  return true;
}

int main() {
  const int sizes[][2] = {{2, 7}, {7, 2}, {3, 0}};
  for (auto [batch, tokens] : sizes)
    std::printf("%d x %d: %s\n", batch, tokens,
                isRight(batch, tokens) ? "right" : "wrong");
  void *any = allocate(256);
  for (int tokens : {-1, 1 << 21})
    if (fuser_forward(&any, &any, any, any, 1024, tokens, nullptr) ==
        cudaErrorInvalidValue)
      std::printf("1024 x %d: invalid\n", tokens);
}
