// RUN: fuser-opt %s --split-input-file --verify-diagnostics --fuser-split-prepare | FileCheck %s
// RUN: fuser-opt %s --split-input-file --verify-diagnostics --fuser-split-prepare=always --fuser-split-prepare=always \
// RUN:   | FileCheck %s --check-prefix=ALWAYS

// CHECK:      func.func @f_prepare(%[[W:.*]]: tensor<3x4xf32> {fuser.name = "w", fuser.param},
// CHECK-SAME:     %{{.*}}: tensor<9xf32> {fuser.name = "unused", fuser.param},
// CHECK-SAME:     %[[B:.*]]: tensor<4xf32> {fuser.name = "b", fuser.param})
// CHECK-NEXT:   %[[TWO:.*]] = fuser.constant 2.0
// CHECK-NEXT:   %[[SCALED:.*]] = fuser.mul %[[W]], %[[TWO]]
// CHECK-NEXT:   %[[TURNED:.*]] = fuser.permute %[[SCALED]]
// CHECK-NEXT:   return %[[TURNED]], %[[B]] :
// CHECK:      func.func @f(%[[X:.*]]: tensor<2x3xf32>, %[[W:.*]]: tensor<4x3xf32> {fuser.param},
// CHECK-SAME:     %[[B:.*]]: tensor<4xf32> {fuser.name = "b", fuser.param})
// CHECK-SAME:     fuser.prepare = @f_prepare
// CHECK-NEXT:   %[[TWO:.*]] = fuser.constant 2.0
// CHECK-NEXT:   %[[Y:.*]] = fuser.linear %[[X]], %[[W]], %[[B]]
// CHECK-NEXT:   %[[WIDE:.*]] = fuser.broadcast %[[B]]
// CHECK-NEXT:   %[[Z:.*]] = fuser.clamp %[[Y]], %[[WIDE]], %[[TWO]]
// CHECK-NEXT:   return %[[Z]], %[[W]] :
func.func @f(%w: tensor<3x4xf32> {fuser.param, fuser.name = "w"}, %x: tensor<2x3xf32>,
             %unused: tensor<9xf32> {fuser.param, fuser.name = "unused"},
             %b: tensor<4xf32> {fuser.param, fuser.name = "b"}) -> (tensor<2x4xf32>, tensor<4x3xf32>) {
  %two = fuser.constant 2.0 : tensor<f32>
  %scaled = fuser.mul %w, %two : (tensor<3x4xf32>, tensor<f32>) -> tensor<3x4xf32>
  %turned = fuser.permute %scaled [1, 0] : tensor<3x4xf32> -> tensor<4x3xf32>
  %y = fuser.linear %x, %turned, %b : (tensor<2x3xf32>, tensor<4x3xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  %wide = fuser.broadcast %b : tensor<4xf32> -> tensor<2x4xf32>
  %z = fuser.clamp %y, %wide, %two : (tensor<2x4xf32>, tensor<2x4xf32>, tensor<f32>) -> tensor<2x4xf32>
  return %z, %turned : tensor<2x4xf32>, tensor<4x3xf32>
}

// -----

// CHECK-NOT:   _prepare
// CHECK-LABEL: func.func @no_params
// ALWAYS:      func.func @no_params_prepare() {
// ALWAYS-NEXT:   return
// ALWAYS-NOT:  func.func @no_params_prepare
// ALWAYS:      func.func @no_params({{.*}}fuser.prepare = @no_params_prepare}
func.func @no_params(%x: tensor<3xf32>) -> tensor<3xf32> {
  return %x : tensor<3xf32>
}

// -----

// A caller prepares its own parameters once, and anything else at each call.
// CHECK:      func.func @caller_prepare(%[[W:.*]]: tensor<3xf32> {fuser.param})
// CHECK-NEXT:   %[[P:.*]] = call @called_prepare(%[[W]])
// CHECK-NEXT:   return %[[P]]
// CHECK:      func.func @caller(%[[X:.*]]: tensor<3xf32>, %[[P:.*]]: tensor<3xf32> {fuser.param})
// CHECK-NEXT:   %[[Y:.*]] = call @called(%[[X]], %[[P]])
// CHECK-NEXT:   %[[Q:.*]] = call @called_prepare(%[[X]])
// CHECK-NEXT:   call @called(%[[Y]], %[[Q]])
// CHECK:      func.func @called_prepare(
// CHECK-NEXT:   fuser.exp
// CHECK:      func.func @called(%[[X:.*]]: tensor<3xf32>, %[[P:.*]]: tensor<3xf32> {fuser.param})
// CHECK-NEXT:   fuser.mul %[[X]], %[[P]]
func.func @caller(%x: tensor<3xf32>, %w: tensor<3xf32> {fuser.param}) -> tensor<3xf32> {
  %y = call @called(%w, %x) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  %z = call @called(%x, %y) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  return %z : tensor<3xf32>
}
func.func @called(%w: tensor<3xf32> {fuser.param}, %x: tensor<3xf32>) -> tensor<3xf32> {
  %e = fuser.exp %w : (tensor<3xf32>) -> tensor<3xf32>
  %y = fuser.mul %x, %e : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  return %y : tensor<3xf32>
}

// -----

// CHECK:      func.func @recursive(%[[X:.*]]: tensor<3xf32>, %[[E:.*]]: tensor<3xf32> {fuser.param})
// CHECK-NEXT:   %[[P:.*]] = call @recursive_prepare(%[[E]])
// CHECK-NEXT:   call @recursive(%[[X]], %[[P]])
func.func @recursive(%w: tensor<3xf32> {fuser.param}, %x: tensor<3xf32>) -> tensor<3xf32> {
  %e = fuser.exp %w : (tensor<3xf32>) -> tensor<3xf32>
  %y = call @recursive(%e, %x) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  return %y : tensor<3xf32>
}

// -----

func.func @taken(%w: tensor<3xf32> {fuser.param}) {
  return
}
func.func @taker() {
  // expected-error @below {{refers to @taken, whose arguments fuser-split-prepare must change}}
  %f = constant @taken : (tensor<3xf32>) -> ()
  return
}
