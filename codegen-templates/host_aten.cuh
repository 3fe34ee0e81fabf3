// Products by ATen, on PyTorch's current stream. It uses TF32 only where both
// the program and PyTorch's own setting allow that.
#pragma once

#include "host_product.cuh"

#include <ATen/Context.h>
#include <ATen/ops/addmm.h>
#include <ATen/ops/bmm.h>
#include <ATen/ops/from_blob.h>
#include <torch/version.h>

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
  auto view = [&](const Matrices &of, Element element, int64_t rows,
                  int64_t columns) {
    return at::from_blob(of.data, {product.batch, rows, columns},
                         {of.shared ? 0 : rows * columns,
                          of.transposed ? 1 : columns,
                          of.transposed ? rows : 1},
                         at::device({at::kCUDA, at::DeviceIndex(device)})
                             .dtype(types[int(element)]));
  };
  at::Tensor lhs = view(product.lhs, product.element, product.m, product.k);
  at::Tensor rhs = view(product.rhs, product.element, product.k, product.n);
  at::Tensor result = view({product.result, false, false},
                           product.getResultElement(), product.m, product.n);
  auto run = [&] {
    if (product.bias) {
      at::Tensor matrix = result[0];
      at::addmm_out(matrix,
                    at::from_blob(product.bias, product.n, result.options()),
                    lhs[0], rhs[0]);
    } else if (product.widensResult) {
#if TORCH_VERSION_MAJOR * 100 + TORCH_VERSION_MINOR >= 208
      at::bmm_out(result, lhs, rhs, at::kFloat);
#else
      at::bmm_out(result, lhs.to(at::kFloat), rhs.to(at::kFloat));
#endif
    } else {
      at::bmm_out(result, lhs, rhs);
    }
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
