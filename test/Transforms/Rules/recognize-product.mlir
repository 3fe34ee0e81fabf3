// RUN: split-file %s %t
// RUN: fuser-opt %t/fires.mlir --fuser-simplify=enable-rules=recognize-product | FileCheck %s
// RUN: fuser-check-rules %t/fires.mlir --rule=recognize-product
// RUN: fuser-opt %t/stays.mlir --fuser-simplify=disable-rules=all -o %t/before
// RUN: fuser-opt %t/stays.mlir --fuser-simplify=enable-rules=recognize-product | diff %t/before -

//--- fires.mlir

// CHECK-LABEL: func.func @sum(
// CHECK-NOT:     fuser.mul
// CHECK:         fuser.linear %arg0, %arg1 :
func.func @sum(%x: tensor<?x1x8xf32>, %w: tensor<16x8xf32> {fuser.param}) -> tensor<?x16x1xf32> {
  %m = fuser.mul %x, %w : (tensor<?x1x8xf32>, tensor<16x8xf32>) -> tensor<?x16x8xf32>
  %s = fuser.reduce sum %m over [2] : tensor<?x16x8xf32> -> tensor<?x16x1xf32>
  return %s : tensor<?x16x1xf32>
}

// CHECK-LABEL: func.func @swapped_operands(
// CHECK-NOT:     fuser.mul
// CHECK:         fuser.linear %arg0, %arg1 :
func.func @swapped_operands(%x: tensor<4x1x8xf32>, %w: tensor<16x8xf32> {fuser.param}) -> tensor<4x16x1xf32> {
  %m = fuser.mul %w, %x : (tensor<16x8xf32>, tensor<4x1x8xf32>) -> tensor<4x16x8xf32>
  %s = fuser.reduce sum %m over [2] : tensor<4x16x8xf32> -> tensor<4x16x1xf32>
  return %s : tensor<4x16x1xf32>
}

//--- stays.mlir

func.func @one_pass_does_it(%x: tensor<4x8xf32>, %w: tensor<8xf32> {fuser.param}) -> tensor<4x1xf32> {
  %m = fuser.mul %x, %w : (tensor<4x8xf32>, tensor<8xf32>) -> tensor<4x8xf32>
  %s = fuser.reduce sum %m over [1] : tensor<4x8xf32> -> tensor<4x1xf32>
  return %s : tensor<4x1xf32>
}

func.func @no_sum(%x: tensor<4x1x8xf32>, %w: tensor<16x8xf32> {fuser.param}) -> tensor<4x16x1xf32> {
  %m = fuser.mul %x, %w : (tensor<4x1x8xf32>, tensor<16x8xf32>) -> tensor<4x16x8xf32>
  %s = fuser.reduce amax %m over [2] : tensor<4x16x8xf32> -> tensor<4x16x1xf32>
  return %s : tensor<4x16x1xf32>
}

func.func @terms_are_needed(
    %x: tensor<4x1x8xf32>,
    %w: tensor<16x8xf32> {fuser.param}) -> (tensor<4x16x8xf32>, tensor<4x16x1xf32>) {
  %m = fuser.mul %x, %w : (tensor<4x1x8xf32>, tensor<16x8xf32>) -> tensor<4x16x8xf32>
  %s = fuser.reduce sum %m over [2] : tensor<4x16x8xf32> -> tensor<4x16x1xf32>
  return %m, %s : tensor<4x16x8xf32>, tensor<4x16x1xf32>
}

func.func @inner_size_is_broadcast(
    %x: tensor<4x1x8xf32>,
    %w: tensor<16x1xf32> {fuser.param}) -> tensor<4x16x1xf32> {
  %m = fuser.mul %x, %w : (tensor<4x1x8xf32>, tensor<16x1xf32>) -> tensor<4x16x8xf32>
  %s = fuser.reduce sum %m over [2] : tensor<4x16x8xf32> -> tensor<4x16x1xf32>
  return %s : tensor<4x16x1xf32>
}

func.func @types_differ(%x: tensor<4x1x8xf32>, %w: tensor<16x8xf16> {fuser.param}) -> tensor<4x16x1xf32> {
  %m = fuser.mul %x, %w : (tensor<4x1x8xf32>, tensor<16x8xf16>) -> tensor<4x16x8xf32>
  %s = fuser.reduce sum %m over [2] : tensor<4x16x8xf32> -> tensor<4x16x1xf32>
  return %s : tensor<4x16x1xf32>
}

func.func @one_pass_over_many_rows(%x: tensor<512x64xf32>, %w: tensor<64xf32> {fuser.param}) -> tensor<512x1xf32> {
  %m = fuser.mul %x, %w : (tensor<512x64xf32>, tensor<64xf32>) -> tensor<512x64xf32>
  %s = fuser.reduce sum %m over [1] : tensor<512x64xf32> -> tensor<512x1xf32>
  return %s : tensor<512x1xf32>
}
