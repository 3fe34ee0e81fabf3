// RUN: split-file %s %t
// RUN: fuser-opt %t/fires.mlir --fuser-simplify=enable-rules=make-parameter-the-weight | FileCheck %s
// RUN: fuser-check-rules %t/fires.mlir --rule=make-parameter-the-weight
// RUN: fuser-opt %t/stays.mlir --fuser-simplify=disable-rules=all -o %t/before
// RUN: fuser-opt %t/stays.mlir --fuser-simplify=enable-rules=make-parameter-the-weight | diff %t/before -

//--- fires.mlir

// CHECK-LABEL: func.func @left_of_a_batch(
// CHECK-NEXT:    %[[X:.*]] = fuser.permute %arg0 [0, 2, 1]
// CHECK-NEXT:    %[[Y:.*]] = fuser.linear %[[X]], %arg1 :
// CHECK-NEXT:    fuser.permute %[[Y]] [0, 2, 1] {{.*}} -> tensor<?x7x8xf32>
func.func @left_of_a_batch(%x: tensor<?x5x8xf32>, %w: tensor<7x5xf32> {fuser.param}) -> tensor<?x7x8xf32> {
  %y = fuser.matmul %w, %x : (tensor<7x5xf32>, tensor<?x5x8xf32>) -> tensor<?x7x8xf32>
  return %y : tensor<?x7x8xf32>
}

// CHECK-LABEL: func.func @input_of_a_linear(
// CHECK-NEXT:    %[[Y:.*]] = fuser.linear %arg0, %arg1 :
// CHECK-NEXT:    fuser.permute %[[Y]] [1, 0]
func.func @input_of_a_linear(%x: tensor<4x8xf32>, %w: tensor<7x8xf32> {fuser.param}) -> tensor<7x4xf32> {
  %y = fuser.linear %w, %x : (tensor<7x8xf32>, tensor<4x8xf32>) -> tensor<7x4xf32>
  return %y : tensor<7x4xf32>
}

// CHECK-LABEL: func.func @batch_of_one(
// CHECK:         fuser.linear %arg0, {{.*}} : (tensor<3x4x8xf32>, tensor<7x8xf32>)
func.func @batch_of_one(%x: tensor<3x4x8xf32>, %w: tensor<1x8x7xf32> {fuser.param}) -> tensor<3x4x7xf32> {
  %y = fuser.matmul %x, %w : (tensor<3x4x8xf32>, tensor<1x8x7xf32>) -> tensor<3x4x7xf32>
  return %y : tensor<3x4x7xf32>
}

//--- stays.mlir

func.func @is_the_weight(%x: tensor<4x8xf32>, %w: tensor<7x8xf32> {fuser.param}) -> tensor<4x7xf32> {
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<7x8xf32>) -> tensor<4x7xf32>
  return %y : tensor<4x7xf32>
}

func.func @two_inputs(%x: tensor<3x4x8xf32>, %y: tensor<3x8x7xf32>) -> tensor<3x4x7xf32> {
  %z = fuser.matmul %x, %y : (tensor<3x4x8xf32>, tensor<3x8x7xf32>) -> tensor<3x4x7xf32>
  return %z : tensor<3x4x7xf32>
}

func.func @one_parameter_for_each_matrix(
    %x: tensor<3x5x8xf32>,
    %w: tensor<3x7x5xf32> {fuser.param}) -> tensor<3x7x8xf32> {
  %y = fuser.matmul %w, %x : (tensor<3x7x5xf32>, tensor<3x5x8xf32>) -> tensor<3x7x8xf32>
  return %y : tensor<3x7x8xf32>
}
