// RUN: split-file %s %t
// RUN: fuser-opt %t/fires.mlir --fuser-simplify=enable-rules=drop-softmax-maximum | FileCheck %s
// RUN: fuser-check-rules %t/fires.mlir --rule=drop-softmax-maximum
// RUN: fuser-opt %t/stays.mlir --fuser-simplify=disable-rules=all -o %t/before
// RUN: fuser-opt %t/stays.mlir --fuser-simplify=enable-rules=drop-softmax-maximum | diff %t/before -

//--- fires.mlir

// CHECK-LABEL: func.func @clamped(
// CHECK:          %[[E:.*]] = fuser.exp {{.*}} -> tensor<2x3x20xf32>
// CHECK-NEXT:     fuser.reduce sum %[[E]] over [2]
// CHECK-NOT:      fuser.softmax
func.func @clamped(%x: tensor<2x3x4x5xbf16>) -> tensor<2x3x20xbf16> {
  %l = fuser.constant 0.0 : tensor<bf16>
  %h = fuser.constant 1.0 : tensor<bf16>
  %c = fuser.clamp %x, %l, %h : (tensor<2x3x4x5xbf16>, tensor<bf16>, tensor<bf16>) -> tensor<2x3x4x5xbf16>
  %r = fuser.reshape %c : tensor<2x3x4x5xbf16> -> tensor<2x3x20xbf16>
  %z = fuser.softmax %r over [2] : tensor<2x3x20xbf16> -> tensor<2x3x20xbf16>
  return %z : tensor<2x3x20xbf16>
}

// CHECK-LABEL: func.func @capped(
// CHECK:          fuser.exp
// CHECK-NOT:      fuser.softmax
func.func @capped(%x: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %t = fuser.tanh %x : (tensor<4x8xf32>) -> tensor<4x8xf32>
  %c = fuser.constant -30.0 : tensor<f32>
  %s = fuser.mul %t, %c : (tensor<4x8xf32>, tensor<f32>) -> tensor<4x8xf32>
  %z = fuser.softmax %s over [1] : tensor<4x8xf32> -> tensor<4x8xf32>
  return %z : tensor<4x8xf32>
}

//--- stays.mlir

func.func @unbounded(%x: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %r = fuser.relu %x : (tensor<4x8xf32>) -> tensor<4x8xf32>
  %z = fuser.softmax %r over [1] : tensor<4x8xf32> -> tensor<4x8xf32>
  return %z : tensor<4x8xf32>
}

func.func @wide_bounds(%x: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %t = fuser.tanh %x : (tensor<4x8xf32>) -> tensor<4x8xf32>
  %c = fuser.constant 50.0 : tensor<f32>
  %s = fuser.mul %c, %t : (tensor<f32>, tensor<4x8xf32>) -> tensor<4x8xf32>
  %z = fuser.softmax %s over [1] : tensor<4x8xf32> -> tensor<4x8xf32>
  return %z : tensor<4x8xf32>
}

func.func @one_element(%x: tensor<4x1xf32>) -> tensor<4x1xf32> {
  %t = fuser.tanh %x : (tensor<4x1xf32>) -> tensor<4x1xf32>
  %z = fuser.softmax %t over [1] : tensor<4x1xf32> -> tensor<4x1xf32>
  return %z : tensor<4x1xf32>
}

func.func @attention(%q: tensor<2x8x16xf32>, %k: tensor<2x16x8xf32>) -> tensor<2x8x16xf32> {
  %s = fuser.matmul %q, %k : (tensor<2x8x16xf32>, tensor<2x16x8xf32>) -> tensor<2x8x8xf32>
  %t = fuser.tanh %s : (tensor<2x8x8xf32>) -> tensor<2x8x8xf32>
  %w = fuser.softmax %t over [2] : tensor<2x8x8xf32> -> tensor<2x8x8xf32>
  %z = fuser.matmul %w, %q : (tensor<2x8x8xf32>, tensor<2x8x16xf32>) -> tensor<2x8x16xf32>
  return %z : tensor<2x8x16xf32>
}
