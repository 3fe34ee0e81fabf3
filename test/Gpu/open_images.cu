// Calls the padded pool of test_open_images.py through its C functions.

#include "model.h"

#include <cstdint>
#include <cstdio>
#include <cuda_runtime_api.h>
#include <numeric>
#include <vector>

static void *allocate(size_t bytes) {
  void *data = nullptr;
  cudaMalloc(&data, bytes + 16);
  return data;
}

/// The pixels count up, so a window's greatest is its last.
static const char *judge(int64_t height, int64_t width) {
  int64_t rows = (height - 1) / 2, columns = width + 1;
  std::vector<float> x(height * width), y(rows * columns);
  std::iota(x.begin(), x.end(), 1.0f);
  void *input = allocate(x.size() * sizeof(float)),
       *output = allocate(y.size() * sizeof(float)),
       *workspace = allocate(fuser_forward_workspace_bytes(height, width));
  cudaMemcpy(input, x.data(), x.size() * sizeof(float), cudaMemcpyHostToDevice);
  if (int status = fuser_forward(&input, &output, nullptr, workspace, height,
                                 width, nullptr))
    return status == cudaErrorInvalidValue ? "invalid" : "failed";
  cudaMemcpy(y.data(), output, y.size() * sizeof(float),
             cudaMemcpyDeviceToHost);
  for (int64_t row = 0; row < rows; ++row)
    for (int64_t column = 0; column < columns; ++column)
      if (y[row * columns + column] !=
          (column == 0 ? 0 : x[(2 * row + 2) * width + column - 1]))
        return "wrong";
  return "right";
}

int main() {
  const int sizes[][2] = {{3, 1}, {12, 37}, {2, 9}, {9, 0}};
  for (auto [height, width] : sizes)
    std::printf("%d x %d: %s\n", height, width, judge(height, width));
}
