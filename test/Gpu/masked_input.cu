// Calls the model of `test_booleans_and_integers` through its C functions.

#include "model.h"

#include <array>
#include <cstdint>
#include <cstdio>
#include <cuda_runtime_api.h>

template <class T>
using Row = std::array<T, 5>;

template <class T>
static void *upload(const Row<T> &row) {
  void *data = nullptr;
  cudaMalloc(&data, sizeof(row));
  cudaMemcpy(data, row.data(), sizeof(row), cudaMemcpyHostToDevice);
  return data;
}

int main() {
  Row<int64_t> chosen{};
  Row<uint8_t> negated{};
  // Any byte but 0 is true.
  const void *inputs[] = {upload(Row<uint8_t>{1, 0, 255, 0, 2}),
                          upload(Row<int32_t>{-10, -20, -30, -40, -50})};
  void *outputs[] = {upload(chosen), upload(negated)};
  if (fuser_forward(inputs, outputs, nullptr, nullptr, 5, nullptr))
    return 1;
  cudaMemcpy(chosen.data(), outputs[0], sizeof(chosen), cudaMemcpyDeviceToHost);
  cudaMemcpy(negated.data(), outputs[1], sizeof(negated),
             cudaMemcpyDeviceToHost);
  for (size_t index = 0; index < chosen.size(); ++index)
    std::printf("%d %d\n", int(chosen[index]), negated[index]);
}
