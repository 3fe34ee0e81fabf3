// RUN: split-file %s %t
// RUN: fuser-opt %t/fires.mlir --fuser-simplify=enable-rules=fold-scale | FileCheck %s
// RUN: fuser-check-rules %t/fires.mlir --rule=fold-scale
// RUN: fuser-opt %t/stays.mlir --fuser-simplify=disable-rules=all -o %t/before
// RUN: fuser-opt %t/stays.mlir --fuser-simplify=enable-rules=fold-scale | diff %t/before -
// RUN: fuser-opt %t/stays.mlir --fuser-simplify=enable-rules=fold-scale --remarks-filter=fuser-simplify 2>&1 \
// RUN:   | FileCheck %s --check-prefix=REMARK

//--- fires.mlir

// CHECK-LABEL: func.func @product(
// CHECK-DAG:     %[[W:.*]] = fuser.mul %arg1,
// CHECK-DAG:     %[[B:.*]] = fuser.mul %arg2,
// CHECK:         %[[Y:.*]] = fuser.linear %arg0, %[[W]], %[[B]]
// CHECK-NEXT:    return %[[Y]]
func.func @product(
    %x: tensor<?x8xf32>,
    %w: tensor<16x8xf32> {fuser.param},
    %b: tensor<16xf32> {fuser.param}) -> tensor<?x16xf32> {
  %two = fuser.constant 2.0 : tensor<f32>
  %y = fuser.linear %x, %w, %b : (tensor<?x8xf32>, tensor<16x8xf32>, tensor<16xf32>) -> tensor<?x16xf32>
  %z = fuser.mul %y, %two : (tensor<?x16xf32>, tensor<f32>) -> tensor<?x16xf32>
  return %z : tensor<?x16xf32>
}

// CHECK-LABEL: func.func @swapped_operands(
// CHECK:         %[[W:.*]] = fuser.mul %arg1,
// CHECK-NEXT:    %[[Y:.*]] = fuser.linear %arg0, %[[W]]
// CHECK-NEXT:    return %[[Y]]
func.func @swapped_operands(%x: tensor<4x8xf32>, %w: tensor<16x8xf32> {fuser.param}) -> tensor<4x16xf32> {
  %two = fuser.constant 2.0 : tensor<f32>
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  %z = fuser.mul %two, %y : (tensor<f32>, tensor<4x16xf32>) -> tensor<4x16xf32>
  return %z : tensor<4x16xf32>
}

// CHECK-LABEL: func.func @run_of_scales(
// CHECK-NEXT:    %[[S:.*]] = fuser.constant -1.5
// CHECK-NEXT:    %[[W:.*]] = fuser.mul %arg1, %[[S]]
// CHECK-NEXT:    %[[Y:.*]] = fuser.linear %arg0, %[[W]]
// CHECK-NEXT:    return %[[Y]]
func.func @run_of_scales(%x: tensor<4x8xf32>, %w: tensor<16x8xf32> {fuser.param}) -> tensor<4x16xf32> {
  %two = fuser.constant 2.0 : tensor<f32>
  %three = fuser.constant 3.0 : tensor<f32>
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  %a = fuser.div %y, %two : (tensor<4x16xf32>, tensor<f32>) -> tensor<4x16xf32>
  %b = fuser.neg %a : (tensor<4x16xf32>) -> tensor<4x16xf32>
  %c = fuser.mul %b, %three : (tensor<4x16xf32>, tensor<f32>) -> tensor<4x16xf32>
  return %c : tensor<4x16xf32>
}

// CHECK-LABEL: func.func @through_views(
// CHECK:         %[[Y:.*]] = fuser.linear %arg0,
// CHECK-NEXT:    %[[P:.*]] = fuser.permute %[[Y]] [0, 2, 1]
// CHECK-NEXT:    return %[[P]]
func.func @through_views(
    %x: tensor<2x3x8xf32>,
    %w: tensor<16x8xf32> {fuser.param}) -> tensor<2x16x3xf32> {
  %two = fuser.constant 2.0 : tensor<f32>
  %y = fuser.linear %x, %w : (tensor<2x3x8xf32>, tensor<16x8xf32>) -> tensor<2x3x16xf32>
  %p = fuser.permute %y [0, 2, 1] : tensor<2x3x16xf32> -> tensor<2x16x3xf32>
  %z = fuser.div %p, %two : (tensor<2x16x3xf32>, tensor<f32>) -> tensor<2x16x3xf32>
  return %z : tensor<2x16x3xf32>
}

// CHECK-LABEL: func.func @narrow_half_weight_turns_wide(
// CHECK:         %[[W:.*]] = fuser.mul %arg1, {{.*}} -> tensor<2x8xf32>
// CHECK-NEXT:    fuser.linear %arg0, %[[W]] {{.*}} -> tensor<512x2xf16>
func.func @narrow_half_weight_turns_wide(
    %x: tensor<512x8xf16>,
    %w: tensor<2x8xf16> {fuser.param}) -> tensor<512x2xf16> {
  %two = fuser.constant 2.0 : tensor<f16>
  %y = fuser.linear %x, %w : (tensor<512x8xf16>, tensor<2x8xf16>) -> tensor<512x2xf16>
  %z = fuser.mul %y, %two : (tensor<512x2xf16>, tensor<f16>) -> tensor<512x2xf16>
  return %z : tensor<512x2xf16>
}

// CHECK-LABEL: func.func @scales_of_a_half_weight_join(
// CHECK-NEXT:    %[[S:.*]] = fuser.constant 6.0
// CHECK-NEXT:    %[[Y:.*]] = fuser.linear %arg0, %arg1
// CHECK-NEXT:    %[[Z:.*]] = fuser.mul %[[Y]], %[[S]] {{.*}} -> tensor<4x16xbf16>
// CHECK-NEXT:    return %[[Z]]
func.func @scales_of_a_half_weight_join(
    %x: tensor<4x8xbf16>,
    %w: tensor<16x8xbf16> {fuser.param}) -> tensor<4x16xbf16> {
  %s = fuser.constant 2.0 : tensor<bf16>
  %t = fuser.constant 3.0 : tensor<bf16>
  %y = fuser.linear %x, %w : (tensor<4x8xbf16>, tensor<16x8xbf16>) -> tensor<4x16xbf16>
  %a = fuser.mul %y, %s : (tensor<4x16xbf16>, tensor<bf16>) -> tensor<4x16xbf16>
  %b = fuser.mul %a, %t : (tensor<4x16xbf16>, tensor<bf16>) -> tensor<4x16xbf16>
  return %b : tensor<4x16xbf16>
}

//--- stays.mlir

// REMARK: [Missed] fold-scale {{.*}}Function=half_weight {{.*}}not folded: a 16-bit weight would be rounded again
func.func @half_weight(%x: tensor<4x8xf16>, %w: tensor<16x8xf16> {fuser.param}) -> tensor<4x16xf16> {
  %two = fuser.constant 2.0 : tensor<f16>
  %y = fuser.linear %x, %w : (tensor<4x8xf16>, tensor<16x8xf16>) -> tensor<4x16xf16>
  %z = fuser.mul %y, %two : (tensor<4x16xf16>, tensor<f16>) -> tensor<4x16xf16>
  return %z : tensor<4x16xf16>
}

// REMARK: [Missed] fold-scale {{.*}}Function=product_is_needed {{.*}}not folded: the result of linear is also an output
func.func @product_is_needed(
    %x: tensor<4x8xf32>,
    %w: tensor<16x8xf32> {fuser.param}) -> (tensor<4x16xf32>, tensor<4x16xf32>) {
  %two = fuser.constant 2.0 : tensor<f32>
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  %z = fuser.mul %y, %two : (tensor<4x16xf32>, tensor<f32>) -> tensor<4x16xf32>
  return %y, %z : tensor<4x16xf32>, tensor<4x16xf32>
}

func.func @scale_is_a_tensor(
    %x: tensor<4x8xf32>,
    %w: tensor<16x8xf32> {fuser.param},
    %s: tensor<16xf32> {fuser.param}) -> tensor<4x16xf32> {
  %two = fuser.constant 2.0 : tensor<f32>
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  %a = fuser.div %y, %s : (tensor<4x16xf32>, tensor<16xf32>) -> tensor<4x16xf32>
  %b = fuser.mul %a, %two : (tensor<4x16xf32>, tensor<f32>) -> tensor<4x16xf32>
  return %b : tensor<4x16xf32>
}

func.func @weight_changes_and_is_larger(%x: tensor<4x8xf32>, %w: tensor<16x8xf32>) -> tensor<4x16xf32> {
  %two = fuser.constant 2.0 : tensor<f32>
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  %z = fuser.mul %y, %two : (tensor<4x16xf32>, tensor<f32>) -> tensor<4x16xf32>
  return %z : tensor<4x16xf32>
}

func.func @divides_by_the_product(
    %x: tensor<4x8xf32>,
    %w: tensor<16x8xf32> {fuser.param},
    %s: tensor<16xf32> {fuser.param}) -> tensor<4x16xf32> {
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  %z = fuser.div %s, %y : (tensor<16xf32>, tensor<4x16xf32>) -> tensor<4x16xf32>
  return %z : tensor<4x16xf32>
}

func.func @divides_by_zero(%x: tensor<4x8xf32>, %w: tensor<16x8xf32> {fuser.param}) -> tensor<4x16xf32> {
  %zero = fuser.constant 0.0 : tensor<f32>
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  %z = fuser.div %y, %zero : (tensor<4x16xf32>, tensor<f32>) -> tensor<4x16xf32>
  return %z : tensor<4x16xf32>
}

func.func @weight_would_underflow(
    %x: tensor<4x8xf32>,
    %w: tensor<16x8xf32> {fuser.param}) -> tensor<4x16xf32> {
  %tiny = fuser.constant 1.0e-30 : tensor<f32>
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  %z = fuser.mul %y, %tiny : (tensor<4x16xf32>, tensor<f32>) -> tensor<4x16xf32>
  return %z : tensor<4x16xf32>
}

func.func @scales_would_overflow_together(
    %x: tensor<4x8xf32>,
    %w: tensor<16x8xf32> {fuser.param}) -> tensor<4x16xf32> {
  %huge = fuser.constant 1.0e+30 : tensor<f32>
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  %a = fuser.mul %y, %huge : (tensor<4x16xf32>, tensor<f32>) -> tensor<4x16xf32>
  %b = fuser.mul %a, %huge : (tensor<4x16xf32>, tensor<f32>) -> tensor<4x16xf32>
  return %b : tensor<4x16xf32>
}
