// Calls the strided layer of test_open_images.py through its C functions. Its
// filter negates, so it picks every second pixel.

#include "model.h"

#include <cstdio>
#include <cuda_runtime_api.h>
#include <vector>

static void *allocate(size_t bytes) {
  void *data = nullptr;
  cudaMalloc(&data, bytes + 16);
  return data;
}

static void *upload(const std::vector<float> &values) {
  size_t bytes = values.size() * sizeof(float);
  void *data = allocate(bytes);
  cudaMemcpy(data, values.data(), bytes, cudaMemcpyHostToDevice);
  return data;
}

int main() {
  constexpr int kImages = 5, kChannels = 64;
  std::vector<float> x(kImages * 9 * 13 * kChannels),
      y(kImages * 5 * 7 * kChannels), w(kChannels * kChannels), b(kChannels);
  for (size_t index = 0; index < x.size(); ++index)
    x[index] = index % 1021;
  for (int channel = 0; channel < kChannels; ++channel)
    w[channel * kChannels + channel] = -1;

  void *params[] = {upload(w), upload(b)}, *input = upload(x),
       *output = upload(y), *prepared = allocate(fuser_prepared_bytes());
  if (fuser_prepare(params, prepared, allocate(fuser_prepare_workspace_bytes()),
                    nullptr) ||
      fuser_forward(&input, &output, prepared,
                    allocate(fuser_forward_workspace_bytes(kImages)), kImages,
                    nullptr))
    return 1;
  cudaMemcpy(y.data(), output, y.size() * sizeof(float),
             cudaMemcpyDeviceToHost);

  int wrong = 0;
  for (size_t index = 0; index < y.size(); ++index) {
    size_t pixel = index / kChannels;
    size_t source = (pixel / 35 * 9 + pixel / 7 % 5 * 2) * 13 + pixel % 7 * 2;
    wrong += y[index] != x[source * kChannels + index % kChannels];
  }
  std::printf("%d wrong\n", wrong);
}
