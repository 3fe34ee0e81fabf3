// RUN: fuser-opt %s --fuser-fold-constants | FileCheck %s

// In f32, adding 1 to 2^24 twice would leave 2^24.
// CHECK-LABEL: @rounds_once
// CHECK-NEXT: %[[C:.*]] = arith.constant dense<[0x4B800001, 3.000000e+00]> : tensor<2xf32>
// CHECK-NEXT: fuser.mul %arg0, %[[C]]
func.func @rounds_once(%x: tensor<2xf32>) -> tensor<2xf32> {
  %w = arith.constant dense<[16777216.0, 1.0]> : tensor<2xf32>
  %one = fuser.constant 1.0 : tensor<f32>
  %0 = fuser.add %w, %one : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  %1 = fuser.add %0, %one : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  %2 = fuser.mul %x, %1 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %2 : tensor<2xf32>
}

// CHECK-LABEL: @a_cast_rounds
// CHECK-NEXT: arith.constant dense<[2.048000e+03, 1.000000e+00]> : tensor<2xf32>
func.func @a_cast_rounds() -> tensor<2xf32> {
  %w = arith.constant dense<[2049.0, 1.0]> : tensor<2xf32>
  %0 = fuser.cast %w : (tensor<2xf32>) -> tensor<2xf16>
  %1 = fuser.cast %0 : (tensor<2xf16>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}

// CHECK-LABEL: @resource
// CHECK-NEXT: %[[C:.*]] = arith.constant dense_resource<[[NAME:folded_[0-9a-f]+]]> : tensor<1x2xf32>
// CHECK-NEXT: fuser.broadcast %[[C]]
func.func @resource() -> tensor<9x2xf32> {
  %w = arith.constant dense_resource<one_to_four> : tensor<2x2xf32>
  %0 = fuser.reduce sum %w over [0] : tensor<2x2xf32> -> tensor<1x2xf32>
  %1 = fuser.broadcast %0 : tensor<1x2xf32> -> tensor<9x2xf32>
  return %1 : tensor<9x2xf32>
}

// CHECK-LABEL: @elided
// CHECK: fuser.exp
func.func @elided() -> tensor<2xf32> {
  %w = arith.constant dense_resource<__elided__> : tensor<2xf32>
  %0 = fuser.exp %w : (tensor<2xf32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}

// CHECK-LABEL: @only_a_view
// CHECK: fuser.permute
func.func @only_a_view() -> tensor<2x1xf32> {
  %w = arith.constant dense<[[1.0, 2.0]]> : tensor<1x2xf32>
  %0 = fuser.permute %w [1, 0] : tensor<1x2xf32> -> tensor<2x1xf32>
  return %0 : tensor<2x1xf32>
}

// The sums are 4 and 6.
// CHECK: [[NAME]]: "0x08000000000080400000C040"
{-#
  dialect_resources: {
    builtin: { one_to_four: "0x040000000000803F000000400000404000008040" }
  }
#-}
