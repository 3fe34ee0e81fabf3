// RUN: split-file %s %t
// RUN: fuser-opt %t/fires.mlir --fuser-simplify=enable-rules=merge-sibling-products | FileCheck %s
// RUN: fuser-check-rules %t/fires.mlir --rule=merge-sibling-products
// RUN: fuser-opt %t/stays.mlir --fuser-simplify=disable-rules=all -o %t/before
// RUN: fuser-opt %t/stays.mlir --fuser-simplify=enable-rules=merge-sibling-products | diff %t/before -

//--- fires.mlir

// CHECK-LABEL: func.func @unlike_biases(
// CHECK-DAG:     %[[ZEROS:.*]] = fuser.constant 0.0{{.*}} : tensor<16xf32>
// CHECK-DAG:     %[[W:.*]] = fuser.concat %arg1, %arg2 dim 0
// CHECK-DAG:     %[[B:.*]] = fuser.concat %[[ZEROS]], %arg3 dim 0
// CHECK:         %[[P:.*]] = fuser.linear %arg0, %[[W]], %[[B]]
// CHECK-NEXT:    %[[Y:.*]] = fuser.narrow %[[P]] dim 1 start 0 {{.*}} -> tensor<?x16xf32>
// CHECK-NEXT:    %[[Z:.*]] = fuser.narrow %[[P]] dim 1 start 16 {{.*}} -> tensor<?x8xf32>
// CHECK-NEXT:    return %[[Y]], %[[Z]]
func.func @unlike_biases(
    %x: tensor<?x8xf32>,
    %w: tensor<16x8xf32> {fuser.param},
    %v: tensor<8x8xf32> {fuser.param},
    %b: tensor<8xf32> {fuser.param}) -> (tensor<?x16xf32>, tensor<?x8xf32>) {
  %y = fuser.linear %x, %w : (tensor<?x8xf32>, tensor<16x8xf32>) -> tensor<?x16xf32>
  %z = fuser.linear %x, %v, %b : (tensor<?x8xf32>, tensor<8x8xf32>, tensor<8xf32>) -> tensor<?x8xf32>
  return %y, %z : tensor<?x16xf32>, tensor<?x8xf32>
}

// CHECK-LABEL: func.func @weight_is_computed_later(
// CHECK-NEXT:    %[[T:.*]] = fuser.permute %arg2
// CHECK-NEXT:    %[[W:.*]] = fuser.concat %arg1, %[[T]] dim 0
// CHECK-NEXT:    fuser.linear %arg0, %[[W]] :
// CHECK-NOT:     fuser.linear
func.func @weight_is_computed_later(
    %x: tensor<2x3x8xf32>,
    %w: tensor<16x8xf32> {fuser.param},
    %v: tensor<8x8xf32> {fuser.param}) -> (tensor<2x3x16xf32>, tensor<6x8xf32>) {
  %y = fuser.linear %x, %w : (tensor<2x3x8xf32>, tensor<16x8xf32>) -> tensor<2x3x16xf32>
  %f = fuser.reshape %x : tensor<2x3x8xf32> -> tensor<6x8xf32>
  %t = fuser.permute %v [1, 0] : tensor<8x8xf32> -> tensor<8x8xf32>
  %z = fuser.linear %f, %t : (tensor<6x8xf32>, tensor<8x8xf32>) -> tensor<6x8xf32>
  return %y, %z : tensor<2x3x16xf32>, tensor<6x8xf32>
}

//--- stays.mlir

func.func @other_input(
    %x: tensor<4x8xf32>,
    %u: tensor<4x8xf32>,
    %w: tensor<16x8xf32> {fuser.param},
    %v: tensor<16x8xf32> {fuser.param}) -> (tensor<4x16xf32>, tensor<4x16xf32>) {
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  %z = fuser.linear %u, %v : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  return %y, %z : tensor<4x16xf32>, tensor<4x16xf32>
}

func.func @other_inner_size(
    %x: tensor<4x8xf32>,
    %w: tensor<16x8xf32> {fuser.param},
    %v: tensor<16x16xf32> {fuser.param}) -> (tensor<4x16xf32>, tensor<2x16xf32>) {
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  %f = fuser.reshape %x : tensor<4x8xf32> -> tensor<2x16xf32>
  %z = fuser.linear %f, %v : (tensor<2x16xf32>, tensor<16x16xf32>) -> tensor<2x16xf32>
  return %y, %z : tensor<4x16xf32>, tensor<2x16xf32>
}

func.func @few_columns(
    %x: tensor<4x8xf32>,
    %w: tensor<16x8xf32> {fuser.param},
    %v: tensor<4x8xf32> {fuser.param}) -> (tensor<4x16xf32>, tensor<4x4xf32>) {
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  %z = fuser.linear %x, %v : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x4xf32>
  return %y, %z : tensor<4x16xf32>, tensor<4x4xf32>
}

func.func @weight_is_an_input(
    %x: tensor<4x8xf32>,
    %w: tensor<16x8xf32> {fuser.param},
    %v: tensor<16x8xf32>) -> (tensor<4x16xf32>, tensor<4x16xf32>) {
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  %z = fuser.linear %x, %v : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  return %y, %z : tensor<4x16xf32>, tensor<4x16xf32>
}

func.func @bias_is_an_input(
    %x: tensor<4x8xf32>,
    %w: tensor<16x8xf32> {fuser.param},
    %v: tensor<16x8xf32> {fuser.param},
    %b: tensor<16xf32>) -> (tensor<4x16xf32>, tensor<4x16xf32>) {
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  %z = fuser.linear %x, %v, %b : (tensor<4x8xf32>, tensor<16x8xf32>, tensor<16xf32>) -> tensor<4x16xf32>
  return %y, %z : tensor<4x16xf32>, tensor<4x16xf32>
}

func.func @types_differ(
    %x: tensor<4x8xf32>,
    %w: tensor<16x8xf32> {fuser.param},
    %v: tensor<16x8xbf16> {fuser.param}) -> (tensor<4x16xf32>, tensor<4x16xf32>) {
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  %z = fuser.linear %x, %v : (tensor<4x8xf32>, tensor<16x8xbf16>) -> tensor<4x16xf32>
  return %y, %z : tensor<4x16xf32>, tensor<4x16xf32>
}

func.func @one_row(
    %x: tensor<1x8xf32>,
    %w: tensor<16x8xf32> {fuser.param},
    %v: tensor<16x8xf32> {fuser.param}) -> (tensor<1x16xf32>, tensor<1x16xf32>) {
  %y = fuser.linear %x, %w : (tensor<1x8xf32>, tensor<16x8xf32>) -> tensor<1x16xf32>
  %z = fuser.linear %x, %v : (tensor<1x8xf32>, tensor<16x8xf32>) -> tensor<1x16xf32>
  return %y, %z : tensor<1x16xf32>, tensor<1x16xf32>
}
