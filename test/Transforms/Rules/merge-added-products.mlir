// RUN: split-file %s %t
// RUN: fuser-opt %t/fires.mlir --fuser-simplify=enable-rules=merge-added-products | FileCheck %s
// RUN: fuser-check-rules %t/fires.mlir --rule=merge-added-products
// RUN: fuser-opt %t/stays.mlir --fuser-simplify=disable-rules=all -o %t/before
// RUN: fuser-opt %t/stays.mlir --fuser-simplify=enable-rules=merge-added-products | diff %t/before -
// RUN: fuser-opt %t/stays.mlir --fuser-simplify=enable-rules=merge-added-products --remarks-filter=fuser-simplify 2>&1 \
// RUN:   | FileCheck %s --check-prefix=REMARK

//--- fires.mlir

// CHECK-LABEL: func.func @one_input(
// CHECK-NEXT:    %[[W:.*]] = fuser.sub %arg1, %arg2
// CHECK-NEXT:    %[[Y:.*]] = fuser.linear %arg0, %[[W]]
// CHECK-NEXT:    return %[[Y]]
func.func @one_input(
    %x: tensor<?x8xf32>,
    %w: tensor<16x8xf32> {fuser.param},
    %v: tensor<16x8xf32> {fuser.param}) -> tensor<?x16xf32> {
  %y = fuser.linear %x, %w : (tensor<?x8xf32>, tensor<16x8xf32>) -> tensor<?x16xf32>
  %z = fuser.linear %x, %v : (tensor<?x8xf32>, tensor<16x8xf32>) -> tensor<?x16xf32>
  %s = fuser.sub %y, %z : (tensor<?x16xf32>, tensor<?x16xf32>) -> tensor<?x16xf32>
  return %s : tensor<?x16xf32>
}

// CHECK-LABEL: func.func @one_weight(
// CHECK-NEXT:    %[[X:.*]] = fuser.sub %arg0, %arg1
// CHECK-NEXT:    %[[Y:.*]] = fuser.linear %[[X]], %arg2
// CHECK-NEXT:    return %[[Y]]
func.func @one_weight(
    %x: tensor<4x8xf32>,
    %u: tensor<4x8xf32>,
    %w: tensor<16x8xf32> {fuser.param}) -> tensor<4x16xf32> {
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  %z = fuser.linear %u, %w : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  %s = fuser.sub %y, %z : (tensor<4x16xf32>, tensor<4x16xf32>) -> tensor<4x16xf32>
  return %s : tensor<4x16xf32>
}

// CHECK-LABEL: func.func @scaled_copy(
// CHECK-NEXT:    %[[S:.*]] = fuser.constant 1.5
// CHECK-NEXT:    %[[W:.*]] = fuser.mul %arg1, %[[S]]
// CHECK-NEXT:    %[[Y:.*]] = fuser.linear %arg0, %[[W]]
// CHECK-NEXT:    return %[[Y]]
func.func @scaled_copy(%x: tensor<4x8xf32>, %w: tensor<16x8xf32> {fuser.param}) -> tensor<4x16xf32> {
  %half = fuser.constant 0.5 : tensor<f32>
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  %a = fuser.mul %y, %half : (tensor<4x16xf32>, tensor<f32>) -> tensor<4x16xf32>
  %s = fuser.add %a, %y : (tensor<4x16xf32>, tensor<4x16xf32>) -> tensor<4x16xf32>
  return %s : tensor<4x16xf32>
}

// CHECK-LABEL: func.func @scaled_copy_of_a_half_product(
// CHECK:         %[[Y:.*]] = fuser.linear %arg0, %arg1, {{.*}} -> tensor<4x16xf32>
// CHECK-NEXT:    %[[Z:.*]] = fuser.mul %[[Y]], {{.*}} -> tensor<4x16xbf16>
// CHECK-NEXT:    return %[[Z]]
func.func @scaled_copy_of_a_half_product(
    %x: tensor<4x8xbf16>,
    %w: tensor<16x8xbf16> {fuser.param},
    %b: tensor<16xbf16> {fuser.param}) -> tensor<4x16xbf16> {
  %half = fuser.constant 0.5 : tensor<bf16>
  %y = fuser.linear %x, %w, %b : (tensor<4x8xbf16>, tensor<16x8xbf16>, tensor<16xbf16>) -> tensor<4x16xbf16>
  %a = fuser.mul %y, %half : (tensor<4x16xbf16>, tensor<bf16>) -> tensor<4x16xbf16>
  %s = fuser.add %a, %y : (tensor<4x16xbf16>, tensor<4x16xbf16>) -> tensor<4x16xbf16>
  return %s : tensor<4x16xbf16>
}

// CHECK-LABEL: func.func @centred(
// CHECK:         %[[Y:.*]] = fuser.linear %arg0,
// CHECK-NEXT:    return %[[Y]]
func.func @centred(
    %x: tensor<4x8xf32>,
    %w: tensor<16x8xf32> {fuser.param},
    %b: tensor<16xf32> {fuser.param}) -> tensor<4x16xf32> {
  %y = fuser.linear %x, %w, %b : (tensor<4x8xf32>, tensor<16x8xf32>, tensor<16xf32>) -> tensor<4x16xf32>
  %m = fuser.reduce mean %y over [1] : tensor<4x16xf32> -> tensor<4x1xf32>
  %s = fuser.sub %y, %m : (tensor<4x16xf32>, tensor<4x1xf32>) -> tensor<4x16xf32>
  return %s : tensor<4x16xf32>
}

// CHECK-LABEL: func.func @adapter(
// CHECK:         %[[SUM:.*]] = fuser.add %arg1,
// CHECK:         %[[W:.*]] = fuser.div %[[SUM]],
// CHECK:         %[[Y:.*]] = fuser.linear %arg0, %[[W]]
// CHECK-NEXT:    %[[Z:.*]] = fuser.mul %[[Y]],
// CHECK-NEXT:    return %[[Z]]
func.func @adapter(
    %x: tensor<4x32xf32>,
    %w: tensor<32x32xf32> {fuser.param},
    %a: tensor<2x32xf32> {fuser.param},
    %b: tensor<32x2xf32> {fuser.param}) -> tensor<4x32xf32> {
  %y = fuser.linear %x, %w : (tensor<4x32xf32>, tensor<32x32xf32>) -> tensor<4x32xf32>
  %d = fuser.linear %x, %a : (tensor<4x32xf32>, tensor<2x32xf32>) -> tensor<4x2xf32>
  %u = fuser.linear %d, %b : (tensor<4x2xf32>, tensor<32x2xf32>) -> tensor<4x32xf32>
  %s = fuser.add %y, %u : (tensor<4x32xf32>, tensor<4x32xf32>) -> tensor<4x32xf32>
  return %s : tensor<4x32xf32>
}

// CHECK-LABEL: func.func @swapped_operands(
// CHECK:         %[[SUM:.*]] = fuser.add {{.*}}, %arg1
// CHECK:         %[[W:.*]] = fuser.div %[[SUM]],
// CHECK:         %[[Y:.*]] = fuser.linear %arg0, %[[W]]
// CHECK-NEXT:    %[[Z:.*]] = fuser.mul %[[Y]],
// CHECK-NEXT:    return %[[Z]]
func.func @swapped_operands(
    %x: tensor<4x32xf32>,
    %w: tensor<32x32xf32> {fuser.param},
    %a: tensor<2x32xf32> {fuser.param},
    %b: tensor<32x2xf32> {fuser.param}) -> tensor<4x32xf32> {
  %y = fuser.linear %x, %w : (tensor<4x32xf32>, tensor<32x32xf32>) -> tensor<4x32xf32>
  %d = fuser.linear %x, %a : (tensor<4x32xf32>, tensor<2x32xf32>) -> tensor<4x2xf32>
  %u = fuser.linear %d, %b : (tensor<4x2xf32>, tensor<32x2xf32>) -> tensor<4x32xf32>
  %s = fuser.add %u, %y : (tensor<4x32xf32>, tensor<4x32xf32>) -> tensor<4x32xf32>
  return %s : tensor<4x32xf32>
}

// CHECK-LABEL: func.func @residual_around_a_second_product(
// CHECK:         %[[SUM:.*]] = fuser.add %arg1,
// CHECK:         %[[W:.*]] = fuser.div %[[SUM]],
// CHECK:         %[[Y:.*]] = fuser.linear %arg0, %[[W]]
// CHECK-NEXT:    %[[Z:.*]] = fuser.mul %[[Y]],
// CHECK-NEXT:    return %[[Z]]
func.func @residual_around_a_second_product(
    %x: tensor<4x8xf32>,
    %w: tensor<8x8xf32> {fuser.param},
    %v: tensor<8x8xf32> {fuser.param}) -> tensor<4x8xf32> {
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<8x8xf32>) -> tensor<4x8xf32>
  %z = fuser.linear %y, %v : (tensor<4x8xf32>, tensor<8x8xf32>) -> tensor<4x8xf32>
  %s = fuser.add %y, %z : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x8xf32>
  return %s : tensor<4x8xf32>
}

// CHECK-LABEL: func.func @sum_in_a_later_branch_keeps_its_digits(
// CHECK:         fuser.linear %arg0, {{.*}} : (tensor<4x8xf32>, tensor<1x8xf64>)
func.func @sum_in_a_later_branch_keeps_its_digits(
    %x: tensor<4x8xf32>,
    %w: tensor<1x8xf32> {fuser.param},
    %v: tensor<16x8xf32> {fuser.param}) -> tensor<4x1xf32> {
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<1x8xf32>) -> tensor<4x1xf32>
  %z = fuser.linear %x, %v : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  %m = fuser.reduce mean %z over [1] : tensor<4x16xf32> -> tensor<4x1xf32>
  %s = fuser.sub %y, %m : (tensor<4x1xf32>, tensor<4x1xf32>) -> tensor<4x1xf32>
  return %s : tensor<4x1xf32>
}

//--- stays.mlir

func.func @nothing_in_common(
    %x: tensor<4x8xf32>,
    %u: tensor<4x8xf32>,
    %w: tensor<16x8xf32> {fuser.param},
    %v: tensor<16x8xf32> {fuser.param}) -> tensor<4x16xf32> {
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  %z = fuser.linear %u, %v : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  %s = fuser.add %y, %z : (tensor<4x16xf32>, tensor<4x16xf32>) -> tensor<4x16xf32>
  return %s : tensor<4x16xf32>
}

// REMARK: [Missed] merge-added-products {{.*}}Function=one_is_needed {{.*}}not merged: the result of linear is also an output
func.func @one_is_needed(
    %x: tensor<4x8xf32>,
    %w: tensor<16x8xf32> {fuser.param},
    %v: tensor<16x8xf32> {fuser.param}) -> (tensor<4x16xf32>, tensor<4x16xf32>) {
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  %z = fuser.linear %x, %v : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  %s = fuser.add %y, %z : (tensor<4x16xf32>, tensor<4x16xf32>) -> tensor<4x16xf32>
  return %y, %s : tensor<4x16xf32>, tensor<4x16xf32>
}

func.func @activation_in_a_branch(
    %x: tensor<4x8xf32>,
    %w: tensor<16x8xf32> {fuser.param},
    %v: tensor<16x8xf32> {fuser.param}) -> tensor<4x16xf32> {
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  %z = fuser.linear %x, %v : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  %r = fuser.relu %z : (tensor<4x16xf32>) -> tensor<4x16xf32>
  %s = fuser.add %y, %r : (tensor<4x16xf32>, tensor<4x16xf32>) -> tensor<4x16xf32>
  return %s : tensor<4x16xf32>
}

func.func @gated_by_rows(
    %x: tensor<4x8xf32>,
    %g: tensor<4x1xf32>,
    %w: tensor<16x8xf32> {fuser.param},
    %v: tensor<16x8xf32> {fuser.param}) -> tensor<4x16xf32> {
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  %z = fuser.linear %x, %v : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  %r = fuser.mul %z, %g : (tensor<4x16xf32>, tensor<4x1xf32>) -> tensor<4x16xf32>
  %s = fuser.add %y, %r : (tensor<4x16xf32>, tensor<4x16xf32>) -> tensor<4x16xf32>
  return %s : tensor<4x16xf32>
}

func.func @adapter_costs_more_without_parameters(
    %x: tensor<2x32xf32>,
    %w: tensor<32x32xf32>,
    %a: tensor<2x32xf32>,
    %b: tensor<32x2xf32>) -> tensor<2x32xf32> {
  %y = fuser.linear %x, %w : (tensor<2x32xf32>, tensor<32x32xf32>) -> tensor<2x32xf32>
  %d = fuser.linear %x, %a : (tensor<2x32xf32>, tensor<2x32xf32>) -> tensor<2x2xf32>
  %u = fuser.linear %d, %b : (tensor<2x2xf32>, tensor<32x2xf32>) -> tensor<2x32xf32>
  %s = fuser.add %y, %u : (tensor<2x32xf32>, tensor<2x32xf32>) -> tensor<2x32xf32>
  return %s : tensor<2x32xf32>
}

// REMARK: [Missed] merge-added-products {{.*}}Function=half_adapter {{.*}}not merged: it would save no time in f32
func.func @half_adapter(
    %x: tensor<512x512xbf16>,
    %w: tensor<512x512xbf16> {fuser.param},
    %a: tensor<8x512xbf16> {fuser.param},
    %b: tensor<512x8xbf16> {fuser.param}) -> tensor<512x512xbf16> {
  %y = fuser.linear %x, %w : (tensor<512x512xbf16>, tensor<512x512xbf16>) -> tensor<512x512xbf16>
  %d = fuser.linear %x, %a : (tensor<512x512xbf16>, tensor<8x512xbf16>) -> tensor<512x8xbf16>
  %u = fuser.linear %d, %b : (tensor<512x8xbf16>, tensor<512x8xbf16>) -> tensor<512x512xbf16>
  %s = fuser.add %y, %u : (tensor<512x512xbf16>, tensor<512x512xbf16>) -> tensor<512x512xbf16>
  return %s : tensor<512x512xbf16>
}
