// The figures of the back end decide which rules gain.

// RUN: fuser-opt %s --fuser-simplify | FileCheck %s --check-prefix=ONE
// RUN: fuser-opt %s --fuser-simplify=few-columns=8 | FileCheck %s --check-prefix=TWO
// RUN: not fuser-opt %s --fuser-simplify=two-input-rate=0 2>&1 | FileCheck %s --check-prefix=BAD

// ONE-COUNT-1: fuser.linear
// ONE-NOT:     fuser.linear
// TWO-COUNT-2: fuser.linear
// BAD: the rates of fuser-simplify must be above 0
func.func @siblings(%x: tensor<64x32xf32>, %v: tensor<8x32xf32> {fuser.param},
                    %w: tensor<8x32xf32> {fuser.param}) -> (tensor<64x8xf32>, tensor<64x8xf32>) {
  %a = fuser.linear %x, %v : (tensor<64x32xf32>, tensor<8x32xf32>) -> tensor<64x8xf32>
  %b = fuser.linear %x, %w : (tensor<64x32xf32>, tensor<8x32xf32>) -> tensor<64x8xf32>
  return %a, %b : tensor<64x8xf32>, tensor<64x8xf32>
}
