// RUN: fuser-opt %s --fuser-raise-linalg | FileCheck %s --implicit-check-not=linalg.
// RUN: mlir-opt %s --linalg-generalize-named-ops | fuser-opt --fuser-raise-linalg \
// RUN:   | FileCheck %s --implicit-check-not=linalg.

// CHECK-LABEL: @matmul
// CHECK-NEXT: %[[W:.*]] = fuser.permute %arg1 [1, 0]
// CHECK-NEXT: %[[Y:.*]] = fuser.linear %arg0, %[[W]] :
// CHECK-NEXT: return %[[Y]]
func.func @matmul(%x: tensor<?x4xf32>, %w: tensor<4x5xf32>) -> tensor<?x5xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %rows = tensor.dim %x, %c0 : tensor<?x4xf32>
  %empty = tensor.empty(%rows) : tensor<?x5xf32>
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x5xf32>) -> tensor<?x5xf32>
  %y = linalg.matmul ins(%x, %w : tensor<?x4xf32>, tensor<4x5xf32>) outs(%init : tensor<?x5xf32>) -> tensor<?x5xf32>
  return %y : tensor<?x5xf32>
}

// CHECK-LABEL: @starts_from_a_bias
// CHECK-NEXT: %[[Y:.*]] = fuser.linear %arg0, %arg1, %arg2 :
// CHECK-NEXT: return %[[Y]]
func.func @starts_from_a_bias(%x: tensor<3x4xf32>, %w: tensor<5x4xf32>, %b: tensor<5xf32>) -> tensor<3x5xf32> {
  %empty = tensor.empty() : tensor<3x5xf32>
  %init = linalg.broadcast ins(%b : tensor<5xf32>) outs(%empty : tensor<3x5xf32>) dimensions = [0]
  %y = linalg.matmul
      indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>]
      ins(%x, %w : tensor<3x4xf32>, tensor<5x4xf32>) outs(%init : tensor<3x5xf32>) -> tensor<3x5xf32>
  return %y : tensor<3x5xf32>
}

// CHECK-LABEL: @starts_from_a_tensor
// CHECK: %[[Y:.*]] = fuser.linear %arg0, %{{[0-9]+}} :
// CHECK-NEXT: fuser.add %[[Y]], %arg2
func.func @starts_from_a_tensor(%x: tensor<3x4xf32>, %w: tensor<4x5xf32>, %c: tensor<3x5xf32>) -> tensor<3x5xf32> {
  %y = linalg.matmul ins(%x, %w : tensor<3x4xf32>, tensor<4x5xf32>) outs(%c : tensor<3x5xf32>) -> tensor<3x5xf32>
  return %y : tensor<3x5xf32>
}

// CHECK-LABEL: @starts_from_one
// CHECK-DAG: %[[ONE:.*]] = fuser.constant 1.0
// CHECK-DAG: %[[Y:.*]] = fuser.linear
// CHECK: fuser.add %[[Y]], %[[ONE]]
func.func @starts_from_one(%x: tensor<3x4xf32>, %w: tensor<4x5xf32>) -> tensor<3x5xf32> {
  %ones = arith.constant dense<1.0> : tensor<3x5xf32>
  %y = linalg.matmul ins(%x, %w : tensor<3x4xf32>, tensor<4x5xf32>) outs(%ones : tensor<3x5xf32>) -> tensor<3x5xf32>
  return %y : tensor<3x5xf32>
}

// CHECK-LABEL: @weight_on_the_left
// CHECK-NEXT: %[[X:.*]] = fuser.permute %arg1 [1, 0]
// CHECK-NEXT: %[[Y:.*]] = fuser.linear %[[X]], %arg0 :
// CHECK-NEXT: fuser.permute %[[Y]] [1, 0]
func.func @weight_on_the_left(%w: tensor<5x4xf32> {fuser.param}, %x: tensor<4x3xf32>) -> tensor<5x3xf32> {
  %init = arith.constant dense<0.0> : tensor<5x3xf32>
  %y = linalg.matmul ins(%w, %x : tensor<5x4xf32>, tensor<4x3xf32>) outs(%init : tensor<5x3xf32>) -> tensor<5x3xf32>
  return %y : tensor<5x3xf32>
}

// CHECK-LABEL: @splat_weight
// CHECK-NEXT: %[[W:.*]] = fuser.constant 5.000000e-01 : tensor<5x4xf32>
// CHECK-NEXT: fuser.linear %arg0, %[[W]] :
func.func @splat_weight(%x: tensor<3x4xf32>) -> tensor<3x5xf32> {
  %w = arith.constant dense<0.5> : tensor<4x5xf32>
  %init = arith.constant dense<0.0> : tensor<3x5xf32>
  %y = linalg.matmul ins(%x, %w : tensor<3x4xf32>, tensor<4x5xf32>) outs(%init : tensor<3x5xf32>) -> tensor<3x5xf32>
  return %y : tensor<3x5xf32>
}

// CHECK-LABEL: @one_row
// CHECK: fuser.linear %arg0, %{{.*}} : (tensor<1x4xf32>, tensor<5x4xf32>) -> tensor<1x5xf32>
func.func @one_row(%x: tensor<1x4xf32>, %w: tensor<4x5xf32>) -> tensor<1x5xf32> {
  %init = arith.constant dense<0.0> : tensor<1x5xf32>
  %y = linalg.matmul ins(%x, %w : tensor<1x4xf32>, tensor<4x5xf32>) outs(%init : tensor<1x5xf32>) -> tensor<1x5xf32>
  return %y : tensor<1x5xf32>
}

// CHECK-LABEL: @matvec
// CHECK: fuser.linear %arg0, %{{.*}} : (tensor<3x4xf32>, tensor<1x4xf32>) -> tensor<3x1xf32>
func.func @matvec(%x: tensor<3x4xf32>, %v: tensor<4xf32>) -> tensor<3xf32> {
  %init = arith.constant dense<0.0> : tensor<3xf32>
  %y = linalg.matvec ins(%x, %v : tensor<3x4xf32>, tensor<4xf32>) outs(%init : tensor<3xf32>) -> tensor<3xf32>
  return %y : tensor<3xf32>
}

// CHECK-LABEL: @dot
// CHECK-NEXT: %[[P:.*]] = fuser.mul %arg0, %arg1
// CHECK-NEXT: fuser.reduce sum %[[P]] over [0]
func.func @dot(%u: tensor<4xf32>, %v: tensor<4xf32>) -> tensor<f32> {
  %init = arith.constant dense<0.0> : tensor<f32>
  %y = linalg.dot ins(%u, %v : tensor<4xf32>, tensor<4xf32>) outs(%init : tensor<f32>) -> tensor<f32>
  return %y : tensor<f32>
}

// CHECK-LABEL: @batch
// CHECK-NEXT: %[[Y:.*]] = fuser.matmul %arg0, %arg1
// CHECK-NEXT: return %[[Y]]
func.func @batch(%a: tensor<2x3x4xf32>, %b: tensor<2x4x5xf32>) -> tensor<2x3x5xf32> {
  %init = arith.constant dense<0.0> : tensor<2x3x5xf32>
  %y = linalg.batch_matmul ins(%a, %b : tensor<2x3x4xf32>, tensor<2x4x5xf32>) outs(%init : tensor<2x3x5xf32>) -> tensor<2x3x5xf32>
  return %y : tensor<2x3x5xf32>
}

// CHECK-LABEL: @batch_of_one_weight
// CHECK: fuser.linear %arg0, %{{.*}} : (tensor<2x3x4xf32>, tensor<5x4xf32>) -> tensor<2x3x5xf32>
func.func @batch_of_one_weight(%x: tensor<2x3x4xf32>, %w: tensor<4x5xf32>) -> tensor<2x3x5xf32> {
  %empty = tensor.empty() : tensor<2x4x5xf32>
  %copies = linalg.broadcast ins(%w : tensor<4x5xf32>) outs(%empty : tensor<2x4x5xf32>) dimensions = [0]
  %init = arith.constant dense<0.0> : tensor<2x3x5xf32>
  %y = linalg.batch_matmul ins(%x, %copies : tensor<2x3x4xf32>, tensor<2x4x5xf32>) outs(%init : tensor<2x3x5xf32>) -> tensor<2x3x5xf32>
  return %y : tensor<2x3x5xf32>
}

// CHECK-LABEL: @two_inner_dimensions
// CHECK: fuser.linear {{.*}} : (tensor<3x8xf32>, tensor<30x8xf32>) -> tensor<3x30xf32>
func.func @two_inner_dimensions(%x: tensor<2x3x4xf32>, %w: tensor<4x5x2x6xf32>) -> tensor<6x3x5xf32> {
  %init = arith.constant dense<0.0> : tensor<6x3x5xf32>
  %y = linalg.contract
      indexing_maps = [affine_map<(m, n, o, j, k) -> (j, m, k)>, affine_map<(m, n, o, j, k) -> (k, n, j, o)>, affine_map<(m, n, o, j, k) -> (o, m, n)>]
      ins(%x, %w : tensor<2x3x4xf32>, tensor<4x5x2x6xf32>) outs(%init : tensor<6x3x5xf32>) -> tensor<6x3x5xf32>
  return %y : tensor<6x3x5xf32>
}

// CHECK-LABEL: @wider_accumulator
// CHECK: %[[Y:.*]] = fuser.linear %arg0, %{{.*}} : (tensor<3x4xf16>, tensor<5x4xf16>) -> tensor<3x5xf16>
// CHECK-NEXT: return %[[Y]]
func.func @wider_accumulator(%x: tensor<3x4xf16>, %w: tensor<4x5xf16>) -> tensor<3x5xf16> {
  %init = arith.constant dense<0.0> : tensor<3x5xf32>
  %y = linalg.matmul ins(%x, %w : tensor<3x4xf16>, tensor<4x5xf16>) outs(%init : tensor<3x5xf32>) -> tensor<3x5xf32>
  %narrow = arith.truncf %y : tensor<3x5xf32> to tensor<3x5xf16>
  return %narrow : tensor<3x5xf16>
}

// CHECK-LABEL: @multiply_and_then_sum
// CHECK-NEXT: %[[Y:.*]] = fuser.linear %arg0, %arg1 :
// CHECK-NEXT: return %[[Y]]
func.func @multiply_and_then_sum(%x: tensor<3x4xf32>, %w: tensor<5x4xf32>) -> tensor<3x5xf32> {
  %empty = tensor.empty() : tensor<3x5x4xf32>
  %xs = linalg.broadcast ins(%x : tensor<3x4xf32>) outs(%empty : tensor<3x5x4xf32>) dimensions = [1]
  %ws = linalg.broadcast ins(%w : tensor<5x4xf32>) outs(%empty : tensor<3x5x4xf32>) dimensions = [0]
  %terms = linalg.mul ins(%xs, %ws : tensor<3x5x4xf32>, tensor<3x5x4xf32>) outs(%empty : tensor<3x5x4xf32>) -> tensor<3x5x4xf32>
  %init = arith.constant dense<0.0> : tensor<3x5xf32>
  %y = linalg.reduce { arith.addf } ins(%terms : tensor<3x5x4xf32>) outs(%init : tensor<3x5xf32>) dimensions = [2]
  return %y : tensor<3x5xf32>
}

// A bias that joined this product would need it computed twice.
// CHECK-LABEL: @product_with_two_users
// CHECK: %[[Y:.*]] = fuser.linear %arg0, %{{[0-9]+}} :
// CHECK-NEXT: %[[Z:.*]] = fuser.add %[[Y]], %arg2
// CHECK-NEXT: return %[[Y]], %[[Z]]
func.func @product_with_two_users(%x: tensor<3x4xf32>, %w: tensor<4x5xf32>, %b: tensor<5xf32>) -> (tensor<3x5xf32>, tensor<3x5xf32>) {
  %init = arith.constant dense<0.0> : tensor<3x5xf32>
  %y = linalg.matmul ins(%x, %w : tensor<3x4xf32>, tensor<4x5xf32>) outs(%init : tensor<3x5xf32>) -> tensor<3x5xf32>
  %bs = linalg.broadcast ins(%b : tensor<5xf32>) outs(%init : tensor<3x5xf32>) dimensions = [0]
  %z = arith.addf %y, %bs : tensor<3x5xf32>
  return %y, %z : tensor<3x5xf32>, tensor<3x5xf32>
}
