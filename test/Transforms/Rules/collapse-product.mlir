// RUN: split-file %s %t
// RUN: fuser-opt %t/fires.mlir --fuser-simplify=enable-rules=collapse-product | FileCheck %s
// RUN: fuser-opt %t/fires.mlir --fuser-simplify="enable-rules=collapse-product tf32" | FileCheck %s --check-prefix=TF32
// RUN: fuser-check-rules %t/fires.mlir --rule=collapse-product
// RUN: fuser-opt %t/stays.mlir --fuser-simplify=disable-rules=all -o %t/before
// RUN: fuser-opt %t/stays.mlir --fuser-simplify=enable-rules=collapse-product | diff %t/before -
// RUN: fuser-opt %t/stays.mlir --fuser-simplify=enable-rules=collapse-product --remarks-filter=fuser-simplify 2>&1 \
// RUN:   | FileCheck %s --check-prefix=REMARK

//--- fires.mlir

// CHECK-LABEL: func.func @features(
// CHECK:         %[[V:.*]] = fuser.clamp %arg3,
// CHECK-NEXT:    %[[T:.*]] = fuser.permute %arg1 [1, 0]
// CHECK-NEXT:    %[[VW:.*]] = fuser.linear %[[V]], %[[T]]
// CHECK:         %[[W:.*]] = fuser.div %[[VW]], {{.*}} -> tensor<8x8xf32>
// CHECK:         %[[Y:.*]] = fuser.linear %arg0, %[[W]], {{.*}} -> tensor<?x8xf32>
// CHECK-NEXT:    %[[Z:.*]] = fuser.mul %[[Y]],
// CHECK-NEXT:    return %[[Z]]
func.func @features(
    %x: tensor<?x8xf32>,
    %w: tensor<32x8xf32> {fuser.param},
    %b: tensor<32xf32> {fuser.param},
    %v: tensor<8x32xf32> {fuser.param},
    %c: tensor<8xf32> {fuser.param}) -> tensor<?x8xf32> {
  %y = fuser.linear %x, %w, %b : (tensor<?x8xf32>, tensor<32x8xf32>, tensor<32xf32>) -> tensor<?x32xf32>
  %z = fuser.linear %y, %v, %c : (tensor<?x32xf32>, tensor<8x32xf32>, tensor<8xf32>) -> tensor<?x8xf32>
  return %z : tensor<?x8xf32>
}

// CHECK-LABEL: func.func @swapped_operands(
// CHECK:         %[[C:.*]] = fuser.clamp %arg2,
// CHECK-NEXT:    %[[U:.*]] = fuser.linear %[[C]], {{.*}} -> tensor<2x8xf64>
// CHECK-NEXT:    fuser.linear %[[U]], %arg0
func.func @swapped_operands(
    %x: tensor<32x8xf32>,
    %w: tensor<64x8xf32> {fuser.param},
    %u: tensor<2x64xf32>) -> tensor<2x32xf32> {
  %y = fuser.linear %x, %w : (tensor<32x8xf32>, tensor<64x8xf32>) -> tensor<32x64xf32>
  %z = fuser.linear %u, %y : (tensor<2x64xf32>, tensor<32x64xf32>) -> tensor<2x32xf32>
  return %z : tensor<2x32xf32>
}

// CHECK-LABEL: func.func @rows(
// CHECK:         %[[A:.*]] = fuser.clamp %arg1,
// CHECK-NEXT:    %[[X:.*]] = fuser.matmul %[[A]], %arg0
// CHECK:         fuser.linear %[[X]], %arg2 :
func.func @rows(
    %x: tensor<2x32x8xf32>,
    %a: tensor<2x4x32xf32>,
    %w: tensor<16x8xf32> {fuser.param},
    %b: tensor<16xf32> {fuser.param}) -> tensor<2x4x16xf32> {
  %y = fuser.linear %x, %w, %b : (tensor<2x32x8xf32>, tensor<16x8xf32>, tensor<16xf32>) -> tensor<2x32x16xf32>
  %z = fuser.matmul %a, %y : (tensor<2x4x32xf32>, tensor<2x32x16xf32>) -> tensor<2x4x16xf32>
  return %z : tensor<2x4x16xf32>
}

// CHECK-LABEL: func.func @flattened_rows(
// CHECK:         %[[X:.*]] = fuser.reshape %arg0 {{.*}} -> tensor<4x24xf32>
// CHECK-NEXT:    %[[Y:.*]] = fuser.linear %[[X]],
// CHECK-NEXT:    %[[Z:.*]] = fuser.mul %[[Y]],
// CHECK-NEXT:    return %[[Z]]
func.func @flattened_rows(
    %x: tensor<4x3x8xf32>,
    %w: tensor<32x8xf32> {fuser.param},
    %b: tensor<32xf32> {fuser.param},
    %v: tensor<6x96xf32> {fuser.param}) -> tensor<4x6xf32> {
  %y = fuser.linear %x, %w, %b : (tensor<4x3x8xf32>, tensor<32x8xf32>, tensor<32xf32>) -> tensor<4x3x32xf32>
  %f = fuser.reshape %y : tensor<4x3x32xf32> -> tensor<4x96xf32>
  %z = fuser.linear %f, %v : (tensor<4x96xf32>, tensor<6x96xf32>) -> tensor<4x6xf32>
  return %z : tensor<4x6xf32>
}

// CHECK-LABEL: func.func @residual_between(
// CHECK:         %[[SUM:.*]] = fuser.add
// CHECK:         %[[W:.*]] = fuser.div %[[SUM]],
// CHECK:         %[[Y:.*]] = fuser.linear %arg0, %[[W]]
// CHECK-NEXT:    %[[Z:.*]] = fuser.mul %[[Y]],
// CHECK-NEXT:    return %[[Z]]
// TF32-LABEL:  func.func @residual_between(
// TF32:          fuser.linear %arg0, {{.*}} : (tensor<4x8xf32>, tensor<8x8xf32>)
func.func @residual_between(
    %x: tensor<4x8xf32>,
    %w: tensor<8x8xf32> {fuser.param},
    %v: tensor<8x8xf32> {fuser.param}) -> tensor<4x8xf32> {
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<8x8xf32>) -> tensor<4x8xf32>
  %r = fuser.add %x, %y : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x8xf32>
  %z = fuser.linear %r, %v : (tensor<4x8xf32>, tensor<8x8xf32>) -> tensor<4x8xf32>
  return %z : tensor<4x8xf32>
}

// CHECK-LABEL: func.func @first_is_needed_but_wider(
// CHECK:         %[[Y:.*]] = fuser.linear %arg0, %arg1
// CHECK-NEXT:    %[[U:.*]] = fuser.linear %arg0,
// CHECK-NEXT:    %[[Z:.*]] = fuser.mul %[[U]],
// CHECK-NEXT:    return %[[Y]], %[[Z]]
func.func @first_is_needed_but_wider(
    %x: tensor<4x8xf32>,
    %w: tensor<64x8xf32> {fuser.param},
    %v: tensor<16x64xf32> {fuser.param}) -> (tensor<4x64xf32>, tensor<4x16xf32>) {
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<64x8xf32>) -> tensor<4x64xf32>
  %z = fuser.linear %y, %v : (tensor<4x64xf32>, tensor<16x64xf32>) -> tensor<4x16xf32>
  return %y, %z : tensor<4x64xf32>, tensor<4x16xf32>
}

// CHECK-LABEL: func.func @half_weight_turns_wide(
// CHECK:         %[[X:.*]] = fuser.cast %arg0 {{.*}} -> tensor<4x8xf32>
// CHECK-NEXT:    fuser.linear %[[X]], {{.*}} : (tensor<4x8xf32>, tensor<8x8xf32>)
// CHECK-NOT:     fuser.linear
// TF32-LABEL:  func.func @half_weight_turns_wide(
// TF32:          fuser.linear %arg0, {{.*}} : (tensor<4x8xbf16>, tensor<32x8xf64>)
func.func @half_weight_turns_wide(
    %x: tensor<4x8xbf16>,
    %w: tensor<32x8xbf16> {fuser.param},
    %v: tensor<32x32xbf16> {fuser.param},
    %u: tensor<8x32xbf16> {fuser.param}) -> tensor<4x8xbf16> {
  %y = fuser.linear %x, %w : (tensor<4x8xbf16>, tensor<32x8xbf16>) -> tensor<4x32xbf16>
  %z = fuser.linear %y, %v : (tensor<4x32xbf16>, tensor<32x32xbf16>) -> tensor<4x32xbf16>
  %o = fuser.linear %z, %u : (tensor<4x32xbf16>, tensor<8x32xbf16>) -> tensor<4x8xbf16>
  return %o : tensor<4x8xbf16>
}

// CHECK-LABEL: func.func @norm_and_branch_between(
// CHECK-COUNT-2: fuser.linear %arg{{[01]}},
// CHECK-NOT:     fuser.linear
// CHECK:         return
// TF32-LABEL:  func.func @norm_and_branch_between(
// TF32:          fuser.linear %arg1, {{.*}} : (tensor<16x32xf32>, tensor<8x32xf64>
func.func @norm_and_branch_between(
    %x: tensor<16x8xf32>,
    %u: tensor<16x32xf32>,
    %w: tensor<32x8xf32> {fuser.param},
    %s: tensor<32xf32> {fuser.param},
    %c: tensor<32xf32> {fuser.param},
    %v: tensor<8x32xf32> {fuser.param}) -> tensor<16x8xf32> {
  %y = fuser.linear %x, %w : (tensor<16x8xf32>, tensor<32x8xf32>) -> tensor<16x32xf32>
  %a = fuser.add %y, %u : (tensor<16x32xf32>, tensor<16x32xf32>) -> tensor<16x32xf32>
  %d = fuser.div %a, %s : (tensor<16x32xf32>, tensor<32xf32>) -> tensor<16x32xf32>
  %e = fuser.add %d, %c : (tensor<16x32xf32>, tensor<32xf32>) -> tensor<16x32xf32>
  %z = fuser.linear %e, %v : (tensor<16x32xf32>, tensor<8x32xf32>) -> tensor<16x8xf32>
  return %z : tensor<16x8xf32>
}

// CHECK-LABEL: func.func @head_keeps_more_digits(
// CHECK:         fuser.linear %arg0, {{.*}} : (tensor<4x8xf32>, tensor<2x8xf64>)
func.func @head_keeps_more_digits(
    %x: tensor<4x8xf32>,
    %w: tensor<32x8xf32> {fuser.param},
    %v: tensor<2x32xf32> {fuser.param}) -> tensor<4x2xf32> {
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<32x8xf32>) -> tensor<4x32xf32>
  %z = fuser.linear %y, %v : (tensor<4x32xf32>, tensor<2x32xf32>) -> tensor<4x2xf32>
  return %z : tensor<4x2xf32>
}

// CHECK-LABEL: func.func @summed_input_keeps_more_digits(
// CHECK:         fuser.linear {{.*}}, %arg2 : (tensor<2x4x8xf64>, tensor<16x8xf32>)
func.func @summed_input_keeps_more_digits(
    %x: tensor<2x32x8xf32>,
    %a: tensor<2x4x32xf32>,
    %w: tensor<16x8xf32> {fuser.param}) -> tensor<2x4x16xf32> {
  %y = fuser.linear %x, %w : (tensor<2x32x8xf32>, tensor<16x8xf32>) -> tensor<2x32x16xf32>
  %z = fuser.matmul %a, %y : (tensor<2x4x32xf32>, tensor<2x32x16xf32>) -> tensor<2x4x16xf32>
  return %z : tensor<2x4x16xf32>
}

//--- stays.mlir

func.func @shift_after_a_flatten_could_cancel(
    %x: tensor<4x3x8xf32>,
    %w: tensor<8x8xf32> {fuser.param},
    %c: tensor<24xf32> {fuser.param},
    %v: tensor<6x24xf32> {fuser.param}) -> tensor<4x6xf32> {
  %y = fuser.linear %x, %w : (tensor<4x3x8xf32>, tensor<8x8xf32>) -> tensor<4x3x8xf32>
  %f = fuser.reshape %y : tensor<4x3x8xf32> -> tensor<4x24xf32>
  %d = fuser.sub %f, %c : (tensor<4x24xf32>, tensor<24xf32>) -> tensor<4x24xf32>
  %z = fuser.linear %d, %v : (tensor<4x24xf32>, tensor<6x24xf32>) -> tensor<4x6xf32>
  return %z : tensor<4x6xf32>
}

func.func @bottleneck(
    %x: tensor<4x32xf32>,
    %w: tensor<8x32xf32> {fuser.param},
    %v: tensor<32x8xf32> {fuser.param}) -> tensor<4x32xf32> {
  %y = fuser.linear %x, %w : (tensor<4x32xf32>, tensor<8x32xf32>) -> tensor<4x8xf32>
  %z = fuser.linear %y, %v : (tensor<4x8xf32>, tensor<32x8xf32>) -> tensor<4x32xf32>
  return %z : tensor<4x32xf32>
}

func.func @activation_between(
    %x: tensor<4x8xf32>,
    %w: tensor<32x8xf32> {fuser.param},
    %v: tensor<8x32xf32> {fuser.param}) -> tensor<4x8xf32> {
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<32x8xf32>) -> tensor<4x32xf32>
  %r = fuser.gelu %y : (tensor<4x32xf32>) -> tensor<4x32xf32>
  %z = fuser.linear %r, %v : (tensor<4x32xf32>, tensor<8x32xf32>) -> tensor<4x8xf32>
  return %z : tensor<4x8xf32>
}

func.func @first_is_needed(
    %x: tensor<4x8xf32>,
    %w: tensor<8x8xf32> {fuser.param},
    %v: tensor<8x8xf32> {fuser.param}) -> (tensor<4x8xf32>, tensor<4x8xf32>) {
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<8x8xf32>) -> tensor<4x8xf32>
  %z = fuser.linear %y, %v : (tensor<4x8xf32>, tensor<8x8xf32>) -> tensor<4x8xf32>
  return %y, %z : tensor<4x8xf32>, tensor<4x8xf32>
}

func.func @narrow_head_joins_the_first(
    %x: tensor<4x8xf32>,
    %w: tensor<64x8xf32> {fuser.param},
    %v: tensor<2x64xf32> {fuser.param}) -> (tensor<4x64xf32>, tensor<4x2xf32>) {
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<64x8xf32>) -> tensor<4x64xf32>
  %z = fuser.linear %y, %v : (tensor<4x64xf32>, tensor<2x64xf32>) -> tensor<4x2xf32>
  return %y, %z : tensor<4x64xf32>, tensor<4x2xf32>
}

func.func @too_few_rows_without_parameters(
    %x: tensor<2x8xf32>,
    %w: tensor<32x8xf32>,
    %v: tensor<8x32xf32>) -> tensor<2x8xf32> {
  %y = fuser.linear %x, %w : (tensor<2x8xf32>, tensor<32x8xf32>) -> tensor<2x32xf32>
  %z = fuser.linear %y, %v : (tensor<2x32xf32>, tensor<8x32xf32>) -> tensor<2x8xf32>
  return %z : tensor<2x8xf32>
}

func.func @weight_would_grow_too_much(
    %x: tensor<4096x2048x2048xf32>,
    %w: tensor<2x2048xf32> {fuser.param},
    %v: tensor<2x4096xf32> {fuser.param}) -> tensor<4096x2xf32> {
  %y = fuser.linear %x, %w : (tensor<4096x2048x2048xf32>, tensor<2x2048xf32>) -> tensor<4096x2048x2xf32>
  %f = fuser.reshape %y : tensor<4096x2048x2xf32> -> tensor<4096x4096xf32>
  %z = fuser.linear %f, %v : (tensor<4096x4096xf32>, tensor<2x4096xf32>) -> tensor<4096x2xf32>
  return %z : tensor<4096x2xf32>
}

// REMARK: [Missed] collapse-product {{.*}}Function=gate_spans_rows_and_features {{.*}}the map mixes rows and features
func.func @gate_spans_rows_and_features(
    %x: tensor<2x64x8xf32>,
    %g: tensor<2x1x32xf32>,
    %w: tensor<32x8xf32> {fuser.param},
    %v: tensor<8x32xf32> {fuser.param}) -> tensor<2x64x8xf32> {
  %y = fuser.linear %x, %w : (tensor<2x64x8xf32>, tensor<32x8xf32>) -> tensor<2x64x32xf32>
  %a = fuser.mul %y, %g : (tensor<2x64x32xf32>, tensor<2x1x32xf32>) -> tensor<2x64x32xf32>
  %z = fuser.linear %a, %v : (tensor<2x64x32xf32>, tensor<8x32xf32>) -> tensor<2x64x8xf32>
  return %z : tensor<2x64x8xf32>
}

// REMARK: [Missed] collapse-product {{.*}}Function=result_in_f64 {{.*}}an infinite factor could turn the result to NaN
func.func @result_in_f64(
    %x: tensor<4x8xf64>,
    %w: tensor<32x8xf64> {fuser.param},
    %v: tensor<8x32xf64> {fuser.param}) -> tensor<4x8xf64> {
  %y = fuser.linear %x, %w : (tensor<4x8xf64>, tensor<32x8xf64>) -> tensor<4x32xf64>
  %z = fuser.linear %y, %v : (tensor<4x32xf64>, tensor<8x32xf64>) -> tensor<4x8xf64>
  return %z : tensor<4x8xf64>
}
