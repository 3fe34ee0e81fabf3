// RUN: split-file %s %t
// RUN: fuser-opt %t/fires.mlir --fuser-simplify=enable-rules=sink-permutation | FileCheck %s
// RUN: fuser-check-rules %t/fires.mlir --rule=sink-permutation
// RUN: fuser-opt %t/stays.mlir --fuser-simplify=disable-rules=all -o %t/before
// RUN: fuser-opt %t/stays.mlir --fuser-simplify=enable-rules=sink-permutation | diff %t/before -

//--- fires.mlir

// CHECK-LABEL: func.func @meets_its_inverse(
// CHECK:         %[[B:.*]] = fuser.reshape %arg1 {{.*}} -> tensor<1x1x4xf32>
// CHECK-NEXT:    %[[A:.*]] = fuser.add %[[B]], %arg0
// CHECK-NEXT:    %[[R:.*]] = fuser.relu %[[A]]
// CHECK-NEXT:    return %[[R]]
func.func @meets_its_inverse(%x: tensor<2x3x4xf32>, %b: tensor<4x1xf32> {fuser.param}) -> tensor<2x3x4xf32> {
  %p = fuser.permute %x [0, 2, 1] : tensor<2x3x4xf32> -> tensor<2x4x3xf32>
  %a = fuser.add %b, %p : (tensor<4x1xf32>, tensor<2x4x3xf32>) -> tensor<2x4x3xf32>
  %r = fuser.relu %a : (tensor<2x4x3xf32>) -> tensor<2x4x3xf32>
  %q = fuser.permute %r [0, 2, 1] : tensor<2x4x3xf32> -> tensor<2x3x4xf32>
  return %q : tensor<2x3x4xf32>
}

// CHECK-LABEL: func.func @both_operands(
// CHECK-NEXT:    %[[A:.*]] = fuser.sub %arg0, %arg1
// CHECK-NEXT:    fuser.permute %[[A]] [1, 0]
func.func @both_operands(%x: tensor<3x4xf32>, %y: tensor<3x4xf32>) -> tensor<4x3xf32> {
  %p = fuser.permute %x [1, 0] : tensor<3x4xf32> -> tensor<4x3xf32>
  %q = fuser.permute %y [1, 0] : tensor<3x4xf32> -> tensor<4x3xf32>
  %a = fuser.sub %p, %q : (tensor<4x3xf32>, tensor<4x3xf32>) -> tensor<4x3xf32>
  return %a : tensor<4x3xf32>
}

// CHECK-LABEL: func.func @past_a_squeeze(
// CHECK:         %[[A:.*]] = fuser.exp {{.*}} -> tensor<3x4xf32>
// CHECK-NEXT:    fuser.permute %[[A]] [1, 0]
func.func @past_a_squeeze(%x: tensor<3x1x4xf32>) -> tensor<4x3xf32> {
  %p = fuser.permute %x [2, 1, 0] : tensor<3x1x4xf32> -> tensor<4x1x3xf32>
  %r = fuser.reshape %p : tensor<4x1x3xf32> -> tensor<4x3xf32>
  %a = fuser.exp %r : (tensor<4x3xf32>) -> tensor<4x3xf32>
  return %a : tensor<4x3xf32>
}

// CHECK-LABEL: func.func @reduction(
// CHECK-NEXT:    %[[M:.*]] = fuser.reduce amax %arg0 over [1]
// CHECK-NEXT:    fuser.reshape %[[M]]
func.func @reduction(%x: tensor<2x3x4xf32>) -> tensor<2x4x1xf32> {
  %p = fuser.permute %x [0, 2, 1] : tensor<2x3x4xf32> -> tensor<2x4x3xf32>
  %m = fuser.reduce amax %p over [2] : tensor<2x4x3xf32> -> tensor<2x4x1xf32>
  return %m : tensor<2x4x1xf32>
}

//--- stays.mlir

func.func @other_operand_is_large(%x: tensor<3x4xf32>, %y: tensor<4x3xf32>) -> tensor<4x3xf32> {
  %p = fuser.permute %x [1, 0] : tensor<3x4xf32> -> tensor<4x3xf32>
  %a = fuser.add %p, %y : (tensor<4x3xf32>, tensor<4x3xf32>) -> tensor<4x3xf32>
  return %a : tensor<4x3xf32>
}

func.func @permutation_is_needed_anyway(%x: tensor<3x4xf32>) -> (tensor<4x3xf32>, tensor<4x3xf32>) {
  %p = fuser.permute %x [1, 0] : tensor<3x4xf32> -> tensor<4x3xf32>
  %a = fuser.exp %p : (tensor<4x3xf32>) -> tensor<4x3xf32>
  return %p, %a : tensor<4x3xf32>, tensor<4x3xf32>
}

func.func @widens(%x: tensor<3x4xf32>, %y: tensor<2x1x1xf32>) -> tensor<2x4x3xf32> {
  %p = fuser.permute %x [1, 0] : tensor<3x4xf32> -> tensor<4x3xf32>
  %a = fuser.add %p, %y : (tensor<4x3xf32>, tensor<2x1x1xf32>) -> tensor<2x4x3xf32>
  return %a : tensor<2x4x3xf32>
}

func.func @reduction_of_one(%x: tensor<3x4x1xf32>) -> tensor<4x3x1xf32> {
  %p = fuser.permute %x [1, 0, 2] : tensor<3x4x1xf32> -> tensor<4x3x1xf32>
  %m = fuser.reduce amax %p over [2] : tensor<4x3x1xf32> -> tensor<4x3x1xf32>
  return %m : tensor<4x3x1xf32>
}

func.func @no_elements(%x: tensor<2x0x3xf32>, %y: tensor<0x3x2xf32>) -> tensor<0x3x2xf32> {
  %p = fuser.permute %x [1, 2, 0] : tensor<2x0x3xf32> -> tensor<0x3x2xf32>
  %s = fuser.add %p, %y : (tensor<0x3x2xf32>, tensor<0x3x2xf32>) -> tensor<0x3x2xf32>
  return %s : tensor<0x3x2xf32>
}
