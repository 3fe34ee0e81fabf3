// RUN: mlir-opt %s --pass-pipeline='builtin.module(func.func(tosa-to-linalg-named,tosa-to-linalg,tosa-to-arith,tosa-to-tensor))' \
// RUN:   | fuser-opt --fuser-raise-linalg --canonicalize | FileCheck %s --implicit-check-not=linalg. --implicit-check-not=scf.

!rows = tensor<1x?x8xf32>
!column = tensor<1x?x1xf32>

// CHECK-LABEL: @linear_and_softmax
// CHECK: %[[Y:.*]] = fuser.linear %arg0, %{{.*}}, %{{.*}} :
// CHECK-NEXT: %[[S:.*]] = fuser.softmax %[[Y]] over [2]
// CHECK-NEXT: return %[[S]]
func.func @linear_and_softmax(%x: tensor<1x?x16xf32>, %w: tensor<1x16x8xf32>, %b: tensor<1x1x8xf32>) -> !rows {
  %zero = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
  %shift = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
  %0 = tosa.matmul %x, %w, %zero, %zero : (tensor<1x?x16xf32>, tensor<1x16x8xf32>, tensor<1xf32>, tensor<1xf32>) -> !rows
  %1 = tosa.add %0, %b : (!rows, tensor<1x1x8xf32>) -> !rows
  %2 = tosa.reduce_max %1 {axis = 2 : i32} : (!rows) -> !column
  %3 = tosa.sub %1, %2 : (!rows, !column) -> !rows
  %4 = tosa.exp %3 : (!rows) -> !rows
  %5 = tosa.reduce_sum %4 {axis = 2 : i32} : (!rows) -> !column
  %6 = tosa.reciprocal %5 : (!column) -> !column
  %7 = tosa.mul %4, %6, %shift : (!rows, !column, tensor<1xi8>) -> !rows
  return %7 : !rows
}

// CHECK-LABEL: @activations
// CHECK: %[[S:.*]] = fuser.sigmoid %arg0
// CHECK: fuser.minimum %[[S]]
func.func @activations(%x: !rows) -> !rows {
  %0 = tosa.sigmoid %x : (!rows) -> !rows
  %1 = tosa.clamp %0 {min_val = 0.25 : f32, max_val = 0.5 : f32} : (!rows) -> !rows
  return %1 : !rows
}
