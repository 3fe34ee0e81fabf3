// RUN: fuser-opt %s --fuser-widen-prepare | FileCheck %s

// CHECK-LABEL: func.func @rounds_once
// CHECK-NEXT:    %[[S:.*]] = fuser.reduce sum %arg1 {{.*}} -> tensor<1x3xf64>
// CHECK-NEXT:    %[[R:.*]] = fuser.reshape %[[S]] {{.*}} -> tensor<3xf64>
// CHECK-NEXT:    %[[E:.*]] = fuser.exp %[[R]] {{.*}} -> tensor<3xf64>
// CHECK-NEXT:    %[[C:.*]] = fuser.cast %[[E]] {{.*}} -> tensor<3xf32>
// CHECK-NEXT:    %[[V:.*]] = fuser.narrow %[[C]] {{.*}} -> tensor<1xf32>
// CHECK-NEXT:    fuser.add %arg0, %[[V]] {{.*}} -> tensor<3xf32>
func.func @rounds_once(%x: tensor<3xf32>, %w: tensor<4x3xf32> {fuser.param}) -> tensor<3xf32> {
  %s = fuser.reduce sum %w over [0] : tensor<4x3xf32> -> tensor<1x3xf32>
  %r = fuser.reshape %s : tensor<1x3xf32> -> tensor<3xf32>
  %e = fuser.exp %r : (tensor<3xf32>) -> tensor<3xf32>
  %v = fuser.narrow %e dim 0 start 1 : tensor<3xf32> -> tensor<1xf32>
  %y = fuser.add %x, %v : (tensor<3xf32>, tensor<1xf32>) -> tensor<3xf32>
  return %y : tensor<3xf32>
}

// CHECK-LABEL: func.func @moves_stored_values
// CHECK-NOT:     f64
func.func @moves_stored_values(%w: tensor<4x3xf32> {fuser.param}) -> tensor<3x8xf32> {
  %c = fuser.concat %w, %w dim 0 : (tensor<4x3xf32>, tensor<4x3xf32>) -> tensor<8x3xf32>
  %p = fuser.permute %c [1, 0] : tensor<8x3xf32> -> tensor<3x8xf32>
  return %p : tensor<3x8xf32>
}

// CHECK-LABEL: func.func @keeps_casts
// CHECK-NEXT:    %[[E:.*]] = fuser.exp %arg0 {{.*}} -> tensor<3xf64>
// CHECK-NEXT:    %[[H:.*]] = fuser.cast %[[E]] {{.*}} -> tensor<3xf16>
// CHECK-NEXT:    %[[L:.*]] = fuser.log %[[H]] {{.*}} -> tensor<3xf64>
// CHECK-NEXT:    %[[C:.*]] = fuser.cast %[[L]] {{.*}} -> tensor<3xf16>
// CHECK-NEXT:    return %[[C]]
func.func @keeps_casts(%w: tensor<3xf32> {fuser.param}) -> tensor<3xf16> {
  %e = fuser.exp %w : (tensor<3xf32>) -> tensor<3xf32>
  %h = fuser.cast %e : (tensor<3xf32>) -> tensor<3xf16>
  %l = fuser.log %h : (tensor<3xf16>) -> tensor<3xf16>
  return %l : tensor<3xf16>
}

// CHECK-LABEL: func.func @keeps_angles
// CHECK-NEXT:    %[[A:.*]] = fuser.mul %arg0, %arg1 {{.*}} -> tensor<3xf32>
// CHECK-NEXT:    fuser.cos %[[A]] {{.*}} -> tensor<3xf64>
func.func @keeps_angles(%place: tensor<3xf32> {fuser.param},
                        %rate: tensor<3xf32> {fuser.param}) -> tensor<3xf32> {
  %a = fuser.mul %place, %rate : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  %c = fuser.cos %a : (tensor<3xf32>) -> tensor<3xf32>
  return %c : tensor<3xf32>
}
