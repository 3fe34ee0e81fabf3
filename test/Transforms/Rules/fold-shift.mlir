// RUN: split-file %s %t
// RUN: fuser-opt %t/fires.mlir --fuser-simplify=enable-rules=fold-shift | FileCheck %s
// RUN: fuser-check-rules %t/fires.mlir --rule=fold-shift
// RUN: fuser-opt %t/stays.mlir --fuser-simplify=disable-rules=all -o %t/before
// RUN: fuser-opt %t/stays.mlir --fuser-simplify=enable-rules=fold-shift | diff %t/before -
// RUN: fuser-opt %t/stays.mlir --fuser-simplify=enable-rules=fold-shift --remarks-filter=fuser-simplify 2>&1 \
// RUN:   | FileCheck %s --check-prefix=REMARK

//--- fires.mlir

// CHECK-LABEL: func.func @difference(
// CHECK-NEXT:    %[[B:.*]] = fuser.sub %arg2, %arg3
// CHECK-NEXT:    %[[Y:.*]] = fuser.linear %arg0, %arg1, %[[B]]
// CHECK-NEXT:    return %[[Y]]
func.func @difference(
    %x: tensor<?x8xf32>,
    %w: tensor<16x8xf32> {fuser.param},
    %b: tensor<16xf32> {fuser.param},
    %c: tensor<16xf32> {fuser.param}) -> tensor<?x16xf32> {
  %y = fuser.linear %x, %w, %b : (tensor<?x8xf32>, tensor<16x8xf32>, tensor<16xf32>) -> tensor<?x16xf32>
  %z = fuser.sub %y, %c : (tensor<?x16xf32>, tensor<16xf32>) -> tensor<?x16xf32>
  return %z : tensor<?x16xf32>
}

// CHECK-LABEL: func.func @swapped_operands(
// CHECK-NEXT:    %[[B:.*]] = fuser.reshape %arg2
// CHECK-NEXT:    %[[Y:.*]] = fuser.linear %arg0, %arg1, %[[B]]
// CHECK-NEXT:    return %[[Y]]
func.func @swapped_operands(
    %x: tensor<4x8xf32>,
    %w: tensor<16x8xf32> {fuser.param},
    %c: tensor<1x16xf32> {fuser.param}) -> tensor<4x16xf32> {
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  %z = fuser.add %c, %y : (tensor<1x16xf32>, tensor<4x16xf32>) -> tensor<4x16xf32>
  return %z : tensor<4x16xf32>
}

// CHECK-LABEL: func.func @number(
// CHECK:         %[[B:.*]] = fuser.constant 2.0{{.*}} : tensor<16xf32>
// CHECK-NEXT:    %[[Y:.*]] = fuser.linear %arg0, %arg1, %[[B]]
// CHECK-NEXT:    return %[[Y]]
func.func @number(%x: tensor<4x8xf32>, %w: tensor<16x8xf32> {fuser.param}) -> tensor<4x16xf32> {
  %two = fuser.constant 2.0 : tensor<f32>
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  %z = fuser.add %y, %two : (tensor<4x16xf32>, tensor<f32>) -> tensor<4x16xf32>
  return %z : tensor<4x16xf32>
}

// CHECK-LABEL: func.func @past_a_residual(
// CHECK-NEXT:    %[[Y:.*]] = fuser.linear %arg0, %arg1, %arg2
// CHECK-NEXT:    %[[Z:.*]] = fuser.add %[[Y]], %arg0
// CHECK-NEXT:    return %[[Z]]
func.func @past_a_residual(
    %x: tensor<4x8xf32>,
    %w: tensor<8x8xf32> {fuser.param},
    %c: tensor<8xf32> {fuser.param}) -> tensor<4x8xf32> {
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<8x8xf32>) -> tensor<4x8xf32>
  %r = fuser.add %y, %x : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x8xf32>
  %z = fuser.add %r, %c : (tensor<4x8xf32>, tensor<8xf32>) -> tensor<4x8xf32>
  return %z : tensor<4x8xf32>
}

// CHECK-LABEL: func.func @bias_stays_wide(
// CHECK-NEXT:    %[[B:.*]] = fuser.add %arg2, %arg3 {{.*}} -> tensor<16xf32>
// CHECK-NEXT:    fuser.linear %arg0, %arg1, %[[B]] {{.*}} -> tensor<4x16xbf16>
func.func @bias_stays_wide(
    %x: tensor<4x8xbf16>,
    %w: tensor<16x8xbf16> {fuser.param},
    %b: tensor<16xbf16> {fuser.param},
    %c: tensor<16xbf16> {fuser.param}) -> tensor<4x16xbf16> {
  %y = fuser.linear %x, %w, %b : (tensor<4x8xbf16>, tensor<16x8xbf16>, tensor<16xbf16>) -> tensor<4x16xbf16>
  %z = fuser.add %y, %c : (tensor<4x16xbf16>, tensor<16xbf16>) -> tensor<4x16xbf16>
  return %z : tensor<4x16xbf16>
}

// CHECK-LABEL: func.func @no_parameters(
// CHECK-NEXT:    %[[Y:.*]] = fuser.linear %arg0, %arg1, %arg2
// CHECK-NEXT:    return %[[Y]]
func.func @no_parameters(%x: tensor<4x8xf32>, %w: tensor<16x8xf32>, %c: tensor<16xf32>) -> tensor<4x16xf32> {
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  %z = fuser.add %y, %c : (tensor<4x16xf32>, tensor<16xf32>) -> tensor<4x16xf32>
  return %z : tensor<4x16xf32>
}

//--- stays.mlir

// REMARK: [Missed] fold-shift {{.*}}Function=product_is_needed {{.*}}not folded: the result of linear is also an output
func.func @product_is_needed(
    %x: tensor<4x8xf32>,
    %w: tensor<16x8xf32> {fuser.param},
    %c: tensor<16xf32> {fuser.param}) -> (tensor<4x16xf32>, tensor<4x16xf32>) {
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  %z = fuser.add %y, %c : (tensor<4x16xf32>, tensor<16xf32>) -> tensor<4x16xf32>
  return %y, %z : tensor<4x16xf32>, tensor<4x16xf32>
}

func.func @varies_along_rows(
    %x: tensor<4x8xf32>,
    %w: tensor<16x8xf32> {fuser.param},
    %c: tensor<4x1xf32> {fuser.param}) -> tensor<4x16xf32> {
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  %z = fuser.add %y, %c : (tensor<4x16xf32>, tensor<4x1xf32>) -> tensor<4x16xf32>
  return %z : tensor<4x16xf32>
}

func.func @widens(
    %x: tensor<4x8xf32>,
    %w: tensor<1x8xf32> {fuser.param},
    %c: tensor<16xf32> {fuser.param}) -> tensor<4x16xf32> {
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<1x8xf32>) -> tensor<4x1xf32>
  %z = fuser.add %y, %c : (tensor<4x1xf32>, tensor<16xf32>) -> tensor<4x16xf32>
  return %z : tensor<4x16xf32>
}

func.func @residual(%x: tensor<4x8xf32>, %w: tensor<8x8xf32> {fuser.param}) -> tensor<4x8xf32> {
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<8x8xf32>) -> tensor<4x8xf32>
  %z = fuser.add %y, %x : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x8xf32>
  return %z : tensor<4x8xf32>
}

func.func @rounded_on_purpose(
    %x: tensor<4x8xf32>,
    %w: tensor<16x8xf32> {fuser.param},
    %c: tensor<16xf16> {fuser.param}) -> tensor<4x16xf16> {
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  %h = fuser.cast %y : (tensor<4x16xf32>) -> tensor<4x16xf16>
  %z = fuser.add %h, %c : (tensor<4x16xf16>, tensor<16xf16>) -> tensor<4x16xf16>
  return %z : tensor<4x16xf16>
}

func.func @ahead_of_the_product(
    %x: tensor<4x8xf32>,
    %w: tensor<16x8xf32> {fuser.param},
    %c: tensor<8xf32> {fuser.param}) -> tensor<4x16xf32> {
  %d = fuser.sub %x, %c : (tensor<4x8xf32>, tensor<8xf32>) -> tensor<4x8xf32>
  %y = fuser.linear %d, %w : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  return %y : tensor<4x16xf32>
}

func.func @residual_of_one_row(%x: tensor<1x8xf32>, %w: tensor<8x8xf32> {fuser.param}) -> tensor<1x8xf32> {
  %y = fuser.linear %x, %w : (tensor<1x8xf32>, tensor<8x8xf32>) -> tensor<1x8xf32>
  %z = fuser.add %y, %x : (tensor<1x8xf32>, tensor<1x8xf32>) -> tensor<1x8xf32>
  return %z : tensor<1x8xf32>
}

func.func @shift_is_a_product(
    %x: tensor<4x8xf32>,
    %u: tensor<1x8xf32>,
    %w: tensor<16x8xf32> {fuser.param},
    %v: tensor<16x8xf32> {fuser.param}) -> tensor<4x16xf32> {
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  %c = fuser.linear %u, %v : (tensor<1x8xf32>, tensor<16x8xf32>) -> tensor<1x16xf32>
  %z = fuser.add %c, %y : (tensor<1x16xf32>, tensor<4x16xf32>) -> tensor<4x16xf32>
  return %z : tensor<4x16xf32>
}

func.func @reshape_mixes_rows_and_features(
    %x: tensor<4x8xf32>,
    %w: tensor<6x8xf32> {fuser.param},
    %c: tensor<8xf32> {fuser.param}) -> tensor<3x8xf32> {
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<6x8xf32>) -> tensor<4x6xf32>
  %r = fuser.reshape %y : tensor<4x6xf32> -> tensor<3x8xf32>
  %z = fuser.add %r, %c : (tensor<3x8xf32>, tensor<8xf32>) -> tensor<3x8xf32>
  return %z : tensor<3x8xf32>
}

func.func @past_a_tensor_scale(
    %x: tensor<4x8xf32>,
    %w: tensor<16x8xf32> {fuser.param},
    %s: tensor<16xf32> {fuser.param},
    %c: tensor<16xf32> {fuser.param}) -> tensor<4x16xf32> {
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  %a = fuser.mul %y, %s : (tensor<4x16xf32>, tensor<16xf32>) -> tensor<4x16xf32>
  %z = fuser.add %a, %c : (tensor<4x16xf32>, tensor<16xf32>) -> tensor<4x16xf32>
  return %z : tensor<4x16xf32>
}
