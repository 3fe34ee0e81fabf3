// RUN: split-file %s %t
// RUN: fuser-opt %t/fires.mlir --fuser-simplify=enable-rules=collapse-reduction | FileCheck %s
// RUN: fuser-check-rules %t/fires.mlir --rule=collapse-reduction
// RUN: fuser-opt %t/stays.mlir --fuser-simplify=disable-rules=all -o %t/before
// RUN: fuser-opt %t/stays.mlir --fuser-simplify=enable-rules=collapse-reduction | diff %t/before -
// RUN: fuser-opt %t/stays.mlir --fuser-simplify=enable-rules=collapse-reduction --remarks-filter=fuser-simplify 2>&1 \
// RUN:   | FileCheck %s --check-prefix=REMARK

//--- fires.mlir

// CHECK-LABEL: func.func @features(
// CHECK-DAG:     %[[W:.*]] = fuser.reduce mean %arg1 over [0]
// CHECK-DAG:     %[[B:.*]] = fuser.reduce mean %arg2 over [0]
// CHECK:         %[[Y:.*]] = fuser.linear %arg0, %[[W]], %[[B]] {{.*}} -> tensor<?x1xf32>
// CHECK-NEXT:    return %[[Y]]
func.func @features(
    %x: tensor<?x8xf32>,
    %w: tensor<16x8xf32> {fuser.param},
    %b: tensor<16xf32> {fuser.param}) -> tensor<?x1xf32> {
  %y = fuser.linear %x, %w, %b : (tensor<?x8xf32>, tensor<16x8xf32>, tensor<16xf32>) -> tensor<?x16xf32>
  %s = fuser.reduce mean %y over [1] : tensor<?x16xf32> -> tensor<?x1xf32>
  return %s : tensor<?x1xf32>
}

// CHECK-LABEL: func.func @rows(
// CHECK:         %[[FIVE:.*]] = fuser.constant 5.0
// CHECK-NEXT:    %[[B:.*]] = fuser.mul %arg2, %[[FIVE]]
// CHECK-NEXT:    %[[X:.*]] = fuser.reduce sum %arg0 over [1]
// CHECK-NEXT:    fuser.linear %[[X]], %arg1, %[[B]]
func.func @rows(
    %x: tensor<?x5x8xf32>,
    %w: tensor<16x8xf32> {fuser.param},
    %b: tensor<16xf32> {fuser.param}) -> tensor<?x1x16xf32> {
  %y = fuser.linear %x, %w, %b : (tensor<?x5x8xf32>, tensor<16x8xf32>, tensor<16xf32>) -> tensor<?x5x16xf32>
  %s = fuser.reduce sum %y over [1] : tensor<?x5x16xf32> -> tensor<?x1x16xf32>
  return %s : tensor<?x1x16xf32>
}

// CHECK-LABEL: func.func @open_rows_are_counted(
// CHECK:         fuser.pow
// CHECK:         fuser.linear {{.*}} : (tensor<1x8xf64>, tensor<16x8xf32>, tensor<16xf64>)
// CHECK-NEXT:    fuser.if_equal
func.func @open_rows_are_counted(
    %x: tensor<?x8xf32>,
    %w: tensor<16x8xf32> {fuser.param},
    %b: tensor<16xf32> {fuser.param}) -> tensor<1x16xf32> {
  %y = fuser.linear %x, %w, %b : (tensor<?x8xf32>, tensor<16x8xf32>, tensor<16xf32>) -> tensor<?x16xf32>
  %s = fuser.reduce sum %y over [0] : tensor<?x16xf32> -> tensor<1x16xf32>
  return %s : tensor<1x16xf32>
}

// CHECK-LABEL: func.func @several_open_sizes(
// CHECK:         %[[X:.*]] = fuser.reduce mean %arg0 over [1]
// CHECK-NEXT:    fuser.linear %[[X]], %arg1, %arg2
func.func @several_open_sizes(
    %x: tensor<?x?x8xf32>,
    %w: tensor<16x8xf32> {fuser.param},
    %b: tensor<16xf32> {fuser.param}) -> tensor<?x1x16xf32> {
  %y = fuser.linear %x, %w, %b : (tensor<?x?x8xf32>, tensor<16x8xf32>, tensor<16xf32>) -> tensor<?x?x16xf32>
  %s = fuser.reduce mean %y over [1] : tensor<?x?x16xf32> -> tensor<?x1x16xf32>
  return %s : tensor<?x1x16xf32>
}

// CHECK-LABEL: func.func @rows_and_features(
// CHECK:         fuser.linear {{.*}} : (tensor<4x1x8xf64>, tensor<1x8xf64>, tensor<1xf64>)
func.func @rows_and_features(
    %x: tensor<4x5x8xf32>,
    %w: tensor<16x8xf32> {fuser.param},
    %b: tensor<16xf32> {fuser.param}) -> tensor<4x1xf32> {
  %y = fuser.linear %x, %w, %b : (tensor<4x5x8xf32>, tensor<16x8xf32>, tensor<16xf32>) -> tensor<4x5x16xf32>
  %f = fuser.reshape %y : tensor<4x5x16xf32> -> tensor<4x80xf32>
  %s = fuser.reduce sum %f over [1] : tensor<4x80xf32> -> tensor<4x1xf32>
  return %s : tensor<4x1xf32>
}

// CHECK-LABEL: func.func @pool(
// CHECK:         fuser.linear %arg0, {{.*}} : (tensor<4x8xf32>, tensor<8x8xf32>, tensor<8xf32>)
func.func @pool(
    %x: tensor<4x8xf32>,
    %w: tensor<16x8xf32> {fuser.param},
    %b: tensor<16xf32> {fuser.param}) -> tensor<4x8x1xf32> {
  %y = fuser.linear %x, %w, %b : (tensor<4x8xf32>, tensor<16x8xf32>, tensor<16xf32>) -> tensor<4x16xf32>
  %r = fuser.reshape %y : tensor<4x16xf32> -> tensor<4x8x2xf32>
  %s = fuser.reduce mean %r over [2] : tensor<4x8x2xf32> -> tensor<4x8x1xf32>
  return %s : tensor<4x8x1xf32>
}

// CHECK-LABEL: func.func @padded_overlapping_pool(
// CHECK:         fuser.linear %arg0, {{.*}} : (tensor<4x8xf32>, tensor<8x8xf32>, tensor<8xf32>)
func.func @padded_overlapping_pool(
    %x: tensor<4x8xf32>,
    %w: tensor<16x8xf32> {fuser.param},
    %b: tensor<16xf32> {fuser.param}) -> tensor<4x8x1xf32> {
  %zero = fuser.constant 0.0 : tensor<1x1xf32>
  %y = fuser.linear %x, %w, %b : (tensor<4x8xf32>, tensor<16x8xf32>, tensor<16xf32>) -> tensor<4x16xf32>
  %c = fuser.concat %zero, %y, %zero dim 1 : (tensor<1x1xf32>, tensor<4x16xf32>, tensor<1x1xf32>) -> tensor<4x18xf32>
  %u = fuser.unfold %c step 2 : tensor<4x18xf32> -> tensor<4x8x4xf32>
  %s = fuser.reduce mean %u over [2] : tensor<4x8x4xf32> -> tensor<4x8x1xf32>
  return %s : tensor<4x8x1xf32>
}

// CHECK-LABEL: func.func @branches(
// CHECK-DAG:     fuser.reduce mean %arg1 over [1]
// CHECK-DAG:     fuser.linear %arg0, {{.*}} -> tensor<4x1xf64>
func.func @branches(
    %x: tensor<4x8xf32>,
    %u: tensor<4x16xf32>,
    %w: tensor<16x8xf32> {fuser.param},
    %s: tensor<16xf32> {fuser.param}) -> tensor<4x1xf32> {
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  %a = fuser.mul %s, %y : (tensor<16xf32>, tensor<4x16xf32>) -> tensor<4x16xf32>
  %r = fuser.sub %u, %a : (tensor<4x16xf32>, tensor<4x16xf32>) -> tensor<4x16xf32>
  %m = fuser.reduce mean %r over [1] : tensor<4x16xf32> -> tensor<4x1xf32>
  return %m : tensor<4x1xf32>
}

// CHECK-LABEL: func.func @residual_joins_the_weight(
// CHECK-NOT:     fuser.reduce mean %arg0
// CHECK:         %[[Y:.*]] = fuser.linear %arg0, {{.*}} -> tensor<?x1xf32>
// CHECK-NEXT:    return %[[Y]]
func.func @residual_joins_the_weight(
    %x: tensor<?x8xf32>,
    %w: tensor<8x8xf32> {fuser.param}) -> tensor<?x1xf32> {
  %y = fuser.linear %x, %w : (tensor<?x8xf32>, tensor<8x8xf32>) -> tensor<?x8xf32>
  %r = fuser.sub %y, %x : (tensor<?x8xf32>, tensor<?x8xf32>) -> tensor<?x8xf32>
  %m = fuser.reduce mean %r over [1] : tensor<?x8xf32> -> tensor<?x1xf32>
  return %m : tensor<?x1xf32>
}

// CHECK-LABEL: func.func @scaled_residual(
// CHECK-NOT:     fuser.mul %arg0
// CHECK:         %[[Y:.*]] = fuser.linear %arg0, {{.*}} -> tensor<4x1xf32>
// CHECK-NEXT:    return %[[Y]]
func.func @scaled_residual(
    %x: tensor<4x8xf32>,
    %w: tensor<8x8xf32> {fuser.param},
    %s: tensor<8xf32> {fuser.param}) -> tensor<4x1xf32> {
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<8x8xf32>) -> tensor<4x8xf32>
  %a = fuser.mul %x, %s : (tensor<4x8xf32>, tensor<8xf32>) -> tensor<4x8xf32>
  %r = fuser.add %a, %y : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x8xf32>
  %m = fuser.reduce sum %r over [1] : tensor<4x8xf32> -> tensor<4x1xf32>
  return %m : tensor<4x1xf32>
}

// CHECK-LABEL: func.func @masked_rows(
// CHECK:         %[[C:.*]] = fuser.clamp %arg1,
// CHECK-NEXT:    %[[M:.*]] = fuser.mul %arg0, %[[C]]
// CHECK-NEXT:    %[[X:.*]] = fuser.reduce sum %[[M]] over [1]
// CHECK:         fuser.linear %[[X]], %arg2 :
func.func @masked_rows(
    %x: tensor<4x5x8xf32>,
    %mask: tensor<4x5x1xf32>,
    %w: tensor<16x8xf32> {fuser.param},
    %b: tensor<16xf32> {fuser.param}) -> tensor<4x1x16xf32> {
  %y = fuser.linear %x, %w, %b : (tensor<4x5x8xf32>, tensor<16x8xf32>, tensor<16xf32>) -> tensor<4x5x16xf32>
  %a = fuser.mul %y, %mask : (tensor<4x5x16xf32>, tensor<4x5x1xf32>) -> tensor<4x5x16xf32>
  %s = fuser.reduce sum %a over [1] : tensor<4x5x16xf32> -> tensor<4x1x16xf32>
  return %s : tensor<4x1x16xf32>
}

// CHECK-LABEL: func.func @weighted_by_an_input(
// CHECK:         %[[Q:.*]] = fuser.clamp %arg1,
// CHECK-NEXT:    fuser.linear %[[Q]], {{.*}} -> tensor<4x1x8xf64>
// CHECK:         fuser.matmul %arg0,
func.func @weighted_by_an_input(
    %x: tensor<4x32x8xf32>,
    %q: tensor<4x1x16xf32>,
    %w: tensor<16x8xf32> {fuser.param}) -> tensor<4x32x1xf32> {
  %y = fuser.linear %x, %w : (tensor<4x32x8xf32>, tensor<16x8xf32>) -> tensor<4x32x16xf32>
  %a = fuser.mul %y, %q : (tensor<4x32x16xf32>, tensor<4x1x16xf32>) -> tensor<4x32x16xf32>
  %s = fuser.reduce sum %a over [2] : tensor<4x32x16xf32> -> tensor<4x32x1xf32>
  return %s : tensor<4x32x1xf32>
}

// CHECK-LABEL: func.func @product_of_inputs(
// CHECK:         %[[Y:.*]] = fuser.reduce sum %arg1 over [2]
// CHECK-NEXT:    fuser.matmul %arg0, %[[Y]]
func.func @product_of_inputs(%x: tensor<2x32x8xf32>, %y: tensor<2x8x32xf32>) -> tensor<2x32x1xf32> {
  %z = fuser.matmul %x, %y : (tensor<2x32x8xf32>, tensor<2x8x32xf32>) -> tensor<2x32x32xf32>
  %s = fuser.reduce sum %z over [2] : tensor<2x32x32xf32> -> tensor<2x32x1xf32>
  return %s : tensor<2x32x1xf32>
}

// CHECK-LABEL: func.func @no_parameters(
// CHECK-NEXT:    %[[W:.*]] = fuser.reduce sum %arg1 over [0]
// CHECK-NEXT:    fuser.linear %arg0, %[[W]]
func.func @no_parameters(%x: tensor<32x8xf32>, %w: tensor<16x8xf32>) -> tensor<32x1xf32> {
  %y = fuser.linear %x, %w : (tensor<32x8xf32>, tensor<16x8xf32>) -> tensor<32x16xf32>
  %s = fuser.reduce sum %y over [1] : tensor<32x16xf32> -> tensor<32x1xf32>
  return %s : tensor<32x1xf32>
}

// CHECK-LABEL: func.func @narrow_half_weight_stays_wide(
// CHECK-NEXT:    %[[W:.*]] = fuser.reduce sum %arg1 {{.*}} -> tensor<1x8xf32>
// CHECK-NEXT:    fuser.linear %arg0, %[[W]] {{.*}} -> tensor<4x1xbf16>
func.func @narrow_half_weight_stays_wide(
    %x: tensor<4x8xbf16>,
    %w: tensor<16x8xbf16> {fuser.param}) -> tensor<4x1xbf16> {
  %y = fuser.linear %x, %w : (tensor<4x8xbf16>, tensor<16x8xbf16>) -> tensor<4x16xbf16>
  %s = fuser.reduce sum %y over [1] : tensor<4x16xbf16> -> tensor<4x1xbf16>
  return %s : tensor<4x1xbf16>
}

// CHECK-LABEL: func.func @shift_of_an_input_stays_exact(
// CHECK:         %[[D:.*]] = fuser.sub %arg0, %arg2
// CHECK:         fuser.reduce sum %[[D]]
func.func @shift_of_an_input_stays_exact(
    %x: tensor<4x8xf32>,
    %w: tensor<8x8xf32> {fuser.param},
    %c: tensor<8xf32> {fuser.param}) -> tensor<4x1xf32> {
  %d = fuser.sub %x, %c : (tensor<4x8xf32>, tensor<8xf32>) -> tensor<4x8xf32>
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<8x8xf32>) -> tensor<4x8xf32>
  %r = fuser.add %y, %d : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x8xf32>
  %s = fuser.reduce sum %r over [1] : tensor<4x8xf32> -> tensor<4x1xf32>
  return %s : tensor<4x1xf32>
}

// CHECK-LABEL: func.func @pool_of_a_scaled_branch(
// CHECK:         fuser.linear %arg0, {{.*}} -> tensor<4x8xf64>
func.func @pool_of_a_scaled_branch(
    %x: tensor<4x8xf32>,
    %u: tensor<4x256xf32>,
    %w: tensor<256x8xf32> {fuser.param},
    %s: tensor<256xf32> {fuser.param}) -> tensor<4x8x1xf32> {
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<256x8xf32>) -> tensor<4x256xf32>
  %a = fuser.add %y, %u : (tensor<4x256xf32>, tensor<4x256xf32>) -> tensor<4x256xf32>
  %m = fuser.mul %a, %s : (tensor<4x256xf32>, tensor<256xf32>) -> tensor<4x256xf32>
  %r = fuser.reshape %m : tensor<4x256xf32> -> tensor<4x8x32xf32>
  %p = fuser.reduce mean %r over [2] : tensor<4x8x32xf32> -> tensor<4x8x1xf32>
  return %p : tensor<4x8x1xf32>
}

// CHECK-LABEL: @sum_over_one_of_two_open_sizes
// CHECK:         fuser.reduce amax {{.*}} -> tensor<1x1x
// CHECK:         fuser.linear {{.*}} -> tensor<?x1x16x
func.func @sum_over_one_of_two_open_sizes(
    %x: tensor<?x?x8xf32>,
    %w: tensor<16x8xf32> {fuser.param},
    %b: tensor<16xf32> {fuser.param}) -> tensor<?x1x16xf32> {
  %y = fuser.linear %x, %w, %b : (tensor<?x?x8xf32>, tensor<16x8xf32>, tensor<16xf32>) -> tensor<?x?x16xf32>
  %s = fuser.reduce sum %y over [1] : tensor<?x?x16xf32> -> tensor<?x1x16xf32>
  return %s : tensor<?x1x16xf32>
}

//--- stays.mlir

func.func @product_is_needed(
    %x: tensor<4x8xf32>,
    %w: tensor<16x8xf32> {fuser.param}) -> (tensor<4x16xf32>, tensor<4x1xf32>) {
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  %s = fuser.reduce sum %y over [1] : tensor<4x16xf32> -> tensor<4x1xf32>
  return %y, %s : tensor<4x16xf32>, tensor<4x1xf32>
}

func.func @not_linear(%x: tensor<4x8xf32>, %w: tensor<16x8xf32> {fuser.param}) -> tensor<4x1xf32> {
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  %s = fuser.reduce amax %y over [1] : tensor<4x16xf32> -> tensor<4x1xf32>
  return %s : tensor<4x1xf32>
}

func.func @activation_between(%x: tensor<4x8xf32>, %w: tensor<16x8xf32> {fuser.param}) -> tensor<4x1xf32> {
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  %r = fuser.relu %y : (tensor<4x16xf32>) -> tensor<4x16xf32>
  %s = fuser.reduce sum %r over [1] : tensor<4x16xf32> -> tensor<4x1xf32>
  return %s : tensor<4x1xf32>
}

func.func @square_between(%x: tensor<4x8xf32>, %w: tensor<16x8xf32> {fuser.param}) -> tensor<4x1xf32> {
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  %r = fuser.mul %y, %y : (tensor<4x16xf32>, tensor<4x16xf32>) -> tensor<4x16xf32>
  %s = fuser.reduce sum %r over [1] : tensor<4x16xf32> -> tensor<4x1xf32>
  return %s : tensor<4x1xf32>
}

func.func @quotient_between(
    %x: tensor<4x8xf32>,
    %d: tensor<4x1xf32>,
    %w: tensor<16x8xf32> {fuser.param}) -> tensor<4x1xf32> {
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  %r = fuser.div %y, %d : (tensor<4x16xf32>, tensor<4x1xf32>) -> tensor<4x16xf32>
  %s = fuser.reduce sum %r over [1] : tensor<4x16xf32> -> tensor<4x1xf32>
  return %s : tensor<4x1xf32>
}

func.func @windows_cross_rows(%x: tensor<4x8xf32>, %w: tensor<6x8xf32> {fuser.param}) -> tensor<3x1xf32> {
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<6x8xf32>) -> tensor<4x6xf32>
  %r = fuser.reshape %y : tensor<4x6xf32> -> tensor<3x8xf32>
  %s = fuser.reduce sum %r over [1] : tensor<3x8xf32> -> tensor<3x1xf32>
  return %s : tensor<3x1xf32>
}

func.func @batch_of_both_operands(%x: tensor<2x32x8xf32>, %y: tensor<2x8x32xf32>) -> tensor<1x32x32xf32> {
  %z = fuser.matmul %x, %y : (tensor<2x32x8xf32>, tensor<2x8x32xf32>) -> tensor<2x32x32xf32>
  %s = fuser.reduce sum %z over [0] : tensor<2x32x32xf32> -> tensor<1x32x32xf32>
  return %s : tensor<1x32x32xf32>
}

func.func @window_of_padding_alone(
    %x: tensor<4x8xf32>,
    %w: tensor<16x8xf32> {fuser.param}) -> tensor<4x5x1xf32> {
  %zero = fuser.constant 0.0 : tensor<1x4xf32>
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  %c = fuser.concat %zero, %y dim 1 : (tensor<1x4xf32>, tensor<4x16xf32>) -> tensor<4x20xf32>
  %r = fuser.reshape %c : tensor<4x20xf32> -> tensor<4x5x4xf32>
  %s = fuser.reduce sum %r over [2] : tensor<4x5x4xf32> -> tensor<4x5x1xf32>
  return %s : tensor<4x5x1xf32>
}

func.func @padding_is_not_zero(%x: tensor<4x8xf32>, %w: tensor<15x8xf32> {fuser.param}) -> tensor<4x4x1xf32> {
  %one = fuser.constant 1.0 : tensor<1x1xf32>
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<15x8xf32>) -> tensor<4x15xf32>
  %c = fuser.concat %one, %y dim 1 : (tensor<1x1xf32>, tensor<4x15xf32>) -> tensor<4x16xf32>
  %r = fuser.reshape %c : tensor<4x16xf32> -> tensor<4x4x4xf32>
  %s = fuser.reduce sum %r over [2] : tensor<4x4x4xf32> -> tensor<4x4x1xf32>
  return %s : tensor<4x4x1xf32>
}

func.func @no_rows(%x: tensor<0x8xf32>, %w: tensor<16x8xf32> {fuser.param}) -> tensor<1x16xf32> {
  %y = fuser.linear %x, %w : (tensor<0x8xf32>, tensor<16x8xf32>) -> tensor<0x16xf32>
  %s = fuser.reduce mean %y over [0] : tensor<0x16xf32> -> tensor<1x16xf32>
  return %s : tensor<1x16xf32>
}

func.func @pass_over_the_input_costs_more(
    %x: tensor<64x2x512xf32>,
    %w: tensor<2x512xf32> {fuser.param}) -> tensor<64x1x2xf32> {
  %y = fuser.linear %x, %w : (tensor<64x2x512xf32>, tensor<2x512xf32>) -> tensor<64x2x2xf32>
  %s = fuser.reduce sum %y over [1] : tensor<64x2x2xf32> -> tensor<64x1x2xf32>
  return %s : tensor<64x1x2xf32>
}

func.func @one_element(%x: tensor<4x8xf32>, %w: tensor<1x8xf32> {fuser.param}) -> tensor<4x1xf32> {
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<1x8xf32>) -> tensor<4x1xf32>
  %s = fuser.reduce sum %y over [1] : tensor<4x1xf32> -> tensor<4x1xf32>
  return %s : tensor<4x1xf32>
}

// REMARK: [Missed] collapse-reduction {{.*}}Function=two_gates_span_rows_and_features {{.*}}the map mixes rows and features
func.func @two_gates_span_rows_and_features(
    %x: tensor<2x64x8xf32>,
    %g: tensor<2x1x32xf32>,
    %h: tensor<2x1x32xf32>,
    %w: tensor<32x8xf32> {fuser.param}) -> tensor<2x64x1xf32> {
  %y = fuser.linear %x, %w : (tensor<2x64x8xf32>, tensor<32x8xf32>) -> tensor<2x64x32xf32>
  %a = fuser.mul %y, %g : (tensor<2x64x32xf32>, tensor<2x1x32xf32>) -> tensor<2x64x32xf32>
  %b = fuser.mul %a, %h : (tensor<2x64x32xf32>, tensor<2x1x32xf32>) -> tensor<2x64x32xf32>
  %s = fuser.reduce sum %b over [2] : tensor<2x64x32xf32> -> tensor<2x64x1xf32>
  return %s : tensor<2x64x1xf32>
}

func.func @gate_ahead_of_padding(
    %x: tensor<2x64x8xf32>,
    %g: tensor<2x1x15xf32>,
    %w: tensor<15x8xf32> {fuser.param}) -> tensor<2x64x4x1xf32> {
  %zero = fuser.constant 0.0 : tensor<1x1x1xf32>
  %y = fuser.linear %x, %w : (tensor<2x64x8xf32>, tensor<15x8xf32>) -> tensor<2x64x15xf32>
  %a = fuser.mul %y, %g : (tensor<2x64x15xf32>, tensor<2x1x15xf32>) -> tensor<2x64x15xf32>
  %c = fuser.concat %zero, %a dim 2 : (tensor<1x1x1xf32>, tensor<2x64x15xf32>) -> tensor<2x64x16xf32>
  %r = fuser.reshape %c : tensor<2x64x16xf32> -> tensor<2x64x4x4xf32>
  %s = fuser.reduce sum %r over [3] : tensor<2x64x4x4xf32> -> tensor<2x64x4x1xf32>
  return %s : tensor<2x64x4x1xf32>
}

// REMARK: [Missed] collapse-reduction {{.*}}Function=too_few_rows_to_pay_for_f64 {{.*}}it would save no time in f64
func.func @too_few_rows_to_pay_for_f64(
    %x: tensor<512x2x512xf32>,
    %w: tensor<512x512xf32> {fuser.param}) -> tensor<512x1x512xf32> {
  %y = fuser.linear %x, %w : (tensor<512x2x512xf32>, tensor<512x512xf32>) -> tensor<512x2x512xf32>
  %s = fuser.reduce mean %y over [1] : tensor<512x2x512xf32> -> tensor<512x1x512xf32>
  return %s : tensor<512x1x512xf32>
}
