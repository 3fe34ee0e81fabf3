// RUN: fuser-opt %s --canonicalize | FileCheck %s

// CHECK-LABEL: @views_of_everything
// CHECK-NEXT: return %arg0
func.func @views_of_everything(%x: tensor<?x6xf32>) -> tensor<?x6xf32> {
  %0 = fuser.reshape %x : tensor<?x6xf32> -> tensor<?x2xf32>
  %1 = fuser.reshape %0 : tensor<?x2xf32> -> tensor<?x6xf32>
  %2 = fuser.permute %1 [1, 0] : tensor<?x6xf32> -> tensor<6x?xf32>
  %3 = fuser.permute %2 [1, 0] : tensor<6x?xf32> -> tensor<?x6xf32>
  %4 = fuser.narrow %3 dim 1 start 0 : tensor<?x6xf32> -> tensor<?x6xf32>
  %5 = fuser.broadcast %4 : tensor<?x6xf32> -> tensor<?x6xf32>
  return %5 : tensor<?x6xf32>
}

// The type stays the same, but the order does not.
// CHECK-LABEL: @permutes_compose
// CHECK-NEXT: fuser.permute %arg0 [1, 0, 2]
// CHECK-NEXT: return
func.func @permutes_compose(%x: tensor<2x2x2xf32>) -> tensor<2x2x2xf32> {
  %0 = fuser.permute %x [1, 2, 0] : tensor<2x2x2xf32> -> tensor<2x2x2xf32>
  %1 = fuser.permute %0 [0, 2, 1] : tensor<2x2x2xf32> -> tensor<2x2x2xf32>
  return %1 : tensor<2x2x2xf32>
}

// CHECK-LABEL: @slices_of_one_dim_compose
// CHECK-NEXT: %[[COLUMNS:.*]] = fuser.narrow %arg0 dim 1 start 5 : tensor<4x9xf32> -> tensor<4x2xf32>
// CHECK-NEXT: fuser.narrow %[[COLUMNS]] dim 0 start 1
func.func @slices_of_one_dim_compose(%x: tensor<4x9xf32>) -> tensor<2x2xf32> {
  %0 = fuser.narrow %x dim 1 start 2 : tensor<4x9xf32> -> tensor<4x6xf32>
  %1 = fuser.narrow %0 dim 1 start 3 : tensor<4x6xf32> -> tensor<4x2xf32>
  %2 = fuser.narrow %1 dim 0 start 1 : tensor<4x2xf32> -> tensor<2x2xf32>
  return %2 : tensor<2x2xf32>
}

// CHECK-LABEL: @view_of_a_number
// CHECK-NEXT: fuser.constant 1.000000e-01 : tensor<3x2xf16>
// CHECK-NEXT: return
func.func @view_of_a_number() -> tensor<3x2xf16> {
  %0 = fuser.constant 0.1 : tensor<f16>
  %1 = fuser.broadcast %0 : tensor<f16> -> tensor<4xf16>
  %2 = fuser.unfold %1 step 1 : tensor<4xf16> -> tensor<3x2xf16>
  return %2 : tensor<3x2xf16>
}

// CHECK-LABEL: @matmul_with_a_matrix
// CHECK-NEXT: fuser.linear %arg0, %arg1
// CHECK-NEXT: fuser.matmul
func.func @matmul_with_a_matrix(%x: tensor<2x3xf32>, %w: tensor<4x3xf32>, %batch: tensor<5x4x6xf32>) -> tensor<5x2x6xf32> {
  %0 = fuser.permute %w [1, 0] : tensor<4x3xf32> -> tensor<3x4xf32>
  %1 = fuser.matmul %x, %0 : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<2x4xf32>
  %2 = fuser.matmul %1, %batch : (tensor<2x4xf32>, tensor<5x4x6xf32>) -> tensor<5x2x6xf32>
  return %2 : tensor<5x2x6xf32>
}
