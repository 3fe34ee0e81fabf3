// Products by ATen, on PyTorch's current stream. It uses TF32 only where both
// the program and PyTorch's own setting allow that.
#pragma once

#include "host_product.cuh"

#include <ATen/Context.h>
#include <ATen/ops/bmm.h>
#include <ATen/ops/from_blob.h>

namespace fuser::host {
namespace {

void multiply(Queue &queue, const Product &product) {
  int device = 0;
  if (queue.status == 0)
    queue.status = cudaGetDevice(&device);
  if (queue.status != 0 || product.batch * product.m * product.n == 0)
    return;

  const at::ScalarType types[] = {at::kHalf, at::kBFloat16, at::kFloat,
                                  at::kDouble};
  auto options = at::TensorOptions()
                     .dtype(types[int(product.element)])
                     .device(at::Device(at::kCUDA, at::DeviceIndex(device)));
  auto view = [&](const Matrices &of, int64_t rows, int64_t columns) {
    return at::from_blob(of.data, {product.batch, rows, columns},
                         {of.shared ? 0 : rows * columns,
                          of.transposed ? 1 : columns,
                          of.transposed ? rows : 1},
                         options);
  };
  auto run = [&] {
    at::Tensor result =
        view({product.result, false, false}, product.m, product.n);
    at::bmm_out(result, view(product.lhs, product.m, product.k),
                view(product.rhs, product.k, product.n));
  };
  if (product.allowsTf32) {
    run();
  } else {
    at::NoTF32Guard guard;
    run();
  }
}

} // namespace
} // namespace fuser::host
