// Runs a compiled model through its C interface, and checks the result.
//
//   fuser compile model.json --dynamic batch --arch sm_90 -o model.cu
//   nvcc -std=c++17 -gencode=arch=compute_90a,code=sm_90a model.cu main.cu
//   ./a.out

#include <cuda_runtime_api.h>

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <random>
#include <vector>

extern "C" {
size_t fuser_prepared_bytes(void);
size_t fuser_prepare_workspace_bytes(void);
size_t fuser_forward_workspace_bytes(int64_t rows);
int fuser_prepare(const void *const *params, void *prepared, void *workspace,
                  cudaStream_t stream);
int fuser_forward(const void *const *inputs, void *const *outputs,
                  const void *prepared, void *workspace, int64_t rows,
                  cudaStream_t stream);
const char *fuser_error_string(int status);
}

constexpr int kIn = 256;
constexpr int kOut = 192;

using Floats = std::vector<float>;
using Buffer = std::unique_ptr<void, cudaError_t (*)(void *)>;

static void check(int status) {
  if (status != 0) {
    std::fprintf(stderr, "error: %s\n", fuser_error_string(status));
    std::exit(1);
  }
}

static Buffer allocate(size_t bytes) {
  void *data = nullptr;
  check(cudaMalloc(&data, bytes));
  return {data, cudaFree};
}

static Buffer upload(const Floats &values) {
  Buffer buffer = allocate(values.size() * sizeof(float));
  check(cudaMemcpy(buffer.get(), values.data(), values.size() * sizeof(float),
                   cudaMemcpyHostToDevice));
  return buffer;
}

static Floats draw(size_t count, float bound) {
  static std::mt19937 generator;
  Floats values(count);
  for (float &value : values)
    value = std::uniform_real_distribution<float>(-bound, bound)(generator);
  return values;
}

/// The parameters are not needed on the GPU once they are prepared.
static Buffer prepare(const Floats &weight, const Floats &bias) {
  Buffer deviceWeight = upload(weight), deviceBias = upload(bias);
  Buffer prepared = allocate(fuser_prepared_bytes());
  Buffer workspace = allocate(fuser_prepare_workspace_bytes());
  const void *params[] = {deviceWeight.get(), deviceBias.get()};
  check(fuser_prepare(params, prepared.get(), workspace.get(), nullptr));
  return prepared; // cudaFree waits for the GPU.
}

static Floats forward(const Buffer &prepared, const Floats &x) {
  int64_t rows = x.size() / kIn;
  Floats y(rows * kOut);
  Buffer deviceX = upload(x), deviceY = allocate(y.size() * sizeof(float));
  Buffer workspace = allocate(fuser_forward_workspace_bytes(rows));
  const void *inputs[] = {deviceX.get()};
  void *outputs[] = {deviceY.get()};
  check(fuser_forward(inputs, outputs, prepared.get(), workspace.get(), rows,
                      nullptr));
  check(cudaMemcpy(y.data(), deviceY.get(), y.size() * sizeof(float),
                   cudaMemcpyDeviceToHost));
  return y;
}

/// The relative error against the model in f64.
static double measureError(const Floats &y, const Floats &x,
                           const Floats &weight, const Floats &bias) {
  double squaredError = 0, squaredNorm = 0;
  for (size_t index = 0; index < y.size(); ++index) {
    size_t row = index / kOut, column = index % kOut;
    double sum = bias[column];
    for (int k = 0; k < kIn; ++k)
      sum += double(x[row * kIn + k]) * weight[column * kIn + k];
    squaredError += std::pow(y[index] - std::tanh(sum), 2);
    squaredNorm += std::pow(std::tanh(sum), 2);
  }
  return std::sqrt(squaredError / squaredNorm);
}

int main() {
  Floats weight = draw(kOut * kIn, 1 / std::sqrt(kIn)), bias = draw(kOut, 1);
  Buffer prepared = prepare(weight, bias);
  for (int rows : {1, 30, 200}) {
    Floats x = draw(rows * kIn, 1);
    double error = measureError(forward(prepared, x), x, weight, bias);
    std::printf("%d rows: error %.1e\n", rows, error);
    if (!(error < 1e-6))
      return 1;
  }
}
