// RUN: split-file %s %t
// RUN: fuser-opt %t/fires.mlir --fuser-simplify=enable-rules=fold-input-scale | FileCheck %s
// RUN: fuser-check-rules %t/fires.mlir --rule=fold-input-scale
// RUN: fuser-opt %t/stays.mlir --fuser-simplify=disable-rules=all -o %t/before
// RUN: fuser-opt %t/stays.mlir --fuser-simplify=enable-rules=fold-input-scale | diff %t/before -

//--- fires.mlir

// CHECK-LABEL: func.func @quotient(
// CHECK-NEXT:    %[[W:.*]] = fuser.div %arg1, %arg2
// CHECK-NEXT:    %[[Y:.*]] = fuser.linear %arg0, %[[W]]
// CHECK-NEXT:    return %[[Y]]
func.func @quotient(
    %x: tensor<?x8xf32>,
    %w: tensor<16x8xf32> {fuser.param},
    %s: tensor<8xf32> {fuser.param}) -> tensor<?x16xf32> {
  %a = fuser.div %x, %s : (tensor<?x8xf32>, tensor<8xf32>) -> tensor<?x8xf32>
  %y = fuser.linear %a, %w : (tensor<?x8xf32>, tensor<16x8xf32>) -> tensor<?x16xf32>
  return %y : tensor<?x16xf32>
}

// CHECK-LABEL: func.func @swapped_operands(
// CHECK-NEXT:    %[[W:.*]] = fuser.mul %arg1, %arg2
// CHECK-NEXT:    fuser.linear %arg0, %[[W]]
func.func @swapped_operands(
    %x: tensor<4x8xf32>,
    %w: tensor<16x8xf32> {fuser.param},
    %s: tensor<1x8xf32> {fuser.param}) -> tensor<4x16xf32> {
  %a = fuser.mul %s, %x : (tensor<1x8xf32>, tensor<4x8xf32>) -> tensor<4x8xf32>
  %y = fuser.linear %a, %w : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  return %y : tensor<4x16xf32>
}

// CHECK-LABEL: func.func @makes_a_sibling(
// CHECK:         %[[H:.*]] = fuser.relu
// CHECK-NEXT:    fuser.linear %[[H]],
// CHECK-NEXT:    fuser.linear %[[H]], %arg1
func.func @makes_a_sibling(
    %x: tensor<4x8xf32>,
    %w: tensor<16x8xf32> {fuser.param},
    %s: tensor<8xf32> {fuser.param}) -> (tensor<4x16xf32>, tensor<4x16xf32>) {
  %h = fuser.relu %x : (tensor<4x8xf32>) -> tensor<4x8xf32>
  %a = fuser.mul %h, %s : (tensor<4x8xf32>, tensor<8xf32>) -> tensor<4x8xf32>
  %y = fuser.linear %a, %w : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  %z = fuser.linear %h, %w : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  return %y, %z : tensor<4x16xf32>, tensor<4x16xf32>
}

//--- stays.mlir

func.func @joins_a_kernel(
    %x: tensor<4x8xf32>,
    %w: tensor<16x8xf32> {fuser.param},
    %s: tensor<8xf32> {fuser.param}) -> tensor<4x16xf32> {
  %h = fuser.relu %x : (tensor<4x8xf32>) -> tensor<4x8xf32>
  %a = fuser.mul %h, %s : (tensor<4x8xf32>, tensor<8xf32>) -> tensor<4x8xf32>
  %y = fuser.linear %a, %w : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  return %y : tensor<4x16xf32>
}

func.func @scaled_input_is_needed(
    %x: tensor<4x8xf32>,
    %w: tensor<16x8xf32> {fuser.param},
    %s: tensor<8xf32> {fuser.param}) -> (tensor<4x8xf32>, tensor<4x16xf32>) {
  %a = fuser.mul %x, %s : (tensor<4x8xf32>, tensor<8xf32>) -> tensor<4x8xf32>
  %y = fuser.linear %a, %w : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  return %a, %y : tensor<4x8xf32>, tensor<4x16xf32>
}

func.func @half_weight(
    %x: tensor<4x8xbf16>,
    %w: tensor<16x8xbf16> {fuser.param},
    %s: tensor<8xbf16> {fuser.param}) -> tensor<4x16xbf16> {
  %a = fuser.mul %x, %s : (tensor<4x8xbf16>, tensor<8xbf16>) -> tensor<4x8xbf16>
  %y = fuser.linear %a, %w : (tensor<4x8xbf16>, tensor<16x8xbf16>) -> tensor<4x16xbf16>
  return %y : tensor<4x16xbf16>
}

func.func @weight_is_an_input(
    %x: tensor<4x8xf32>,
    %w: tensor<16x8xf32>,
    %s: tensor<8xf32> {fuser.param}) -> tensor<4x16xf32> {
  %a = fuser.mul %x, %s : (tensor<4x8xf32>, tensor<8xf32>) -> tensor<4x8xf32>
  %y = fuser.linear %a, %w : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  return %y : tensor<4x16xf32>
}

func.func @scale_is_an_input(
    %x: tensor<4x8xf32>,
    %w: tensor<16x8xf32> {fuser.param},
    %s: tensor<8xf32>) -> tensor<4x16xf32> {
  %a = fuser.mul %x, %s : (tensor<4x8xf32>, tensor<8xf32>) -> tensor<4x8xf32>
  %y = fuser.linear %a, %w : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  return %y : tensor<4x16xf32>
}

func.func @varies_along_rows(
    %x: tensor<4x8xf32>,
    %w: tensor<4x8xf32> {fuser.param},
    %s: tensor<4x1xf32> {fuser.param}) -> tensor<4x4xf32> {
  %a = fuser.mul %x, %s : (tensor<4x8xf32>, tensor<4x1xf32>) -> tensor<4x8xf32>
  %y = fuser.linear %a, %w : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x4xf32>
  return %y : tensor<4x4xf32>
}

func.func @widens(
    %x: tensor<4x1xf32>,
    %w: tensor<16x8xf32> {fuser.param},
    %s: tensor<8xf32> {fuser.param}) -> tensor<4x16xf32> {
  %a = fuser.mul %x, %s : (tensor<4x1xf32>, tensor<8xf32>) -> tensor<4x8xf32>
  %y = fuser.linear %a, %w : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  return %y : tensor<4x16xf32>
}

func.func @weight_would_underflow(
    %x: tensor<4x8xf32>,
    %w: tensor<16x8xf32> {fuser.param}) -> tensor<4x16xf32> {
  %tiny = fuser.constant 1.0e-30 : tensor<f32>
  %a = fuser.mul %x, %tiny : (tensor<4x8xf32>, tensor<f32>) -> tensor<4x8xf32>
  %y = fuser.linear %a, %w : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  return %y : tensor<4x16xf32>
}
