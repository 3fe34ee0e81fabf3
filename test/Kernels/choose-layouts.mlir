// RUN: fuser-opt --fuser-choose-layouts=convolution-precision=tf32 %s | FileCheck %s

!images = tensor<?x32x8x8xf32>
!dense = tensor<32x32x3x3xf32>
!pointwise = tensor<32x32x1x1xf32>

// The first layer's epilogue keeps its ReLU, and the product's takes the residual.
// CHECK-LABEL: func @inside
// CHECK-NEXT: fuser.conv
// CHECK-NEXT: fuser.relu
// CHECK-NEXT: fuser.permute %{{.*}} [0, 2, 3, 1]
// CHECK-NEXT: %[[STORED:.*]] = fuser.cast
// CHECK:      %[[SUMS:.*]] = fuser.linear %[[STORED]], %{{.*}} {allows_tf32}
// CHECK-NEXT: fuser.add %[[SUMS]], %[[STORED]]
// CHECK-NEXT: %[[VIEW:.*]] = fuser.permute %{{.*}} [0, 3, 1, 2]
// CHECK-NEXT: fuser.conv %[[VIEW]]
func.func @inside(%x: !images, %w: !dense {fuser.param}, %v: !pointwise {fuser.param}) -> !images {
  %0 = fuser.conv %x, %w strides [1, 1] dilations [1, 1] before [1, 1] after [1, 1] : (!images, !dense) -> !images
  %1 = fuser.relu %0 : (!images) -> !images
  %2 = fuser.conv %1, %v strides [1, 1] dilations [1, 1] before [0, 0] after [0, 0] : (!images, !pointwise) -> !images
  %3 = fuser.add %2, %1 : (!images, !images) -> !images
  %4 = fuser.conv %3, %w strides [1, 1] dilations [1, 1] before [1, 1] after [1, 1] : (!images, !dense) -> !images
  return %4 : !images
}

// Transposing would cost more than the product gains.
// CHECK-LABEL: func @at_the_edges
// CHECK-NEXT: fuser.conv
// CHECK-NEXT: return
func.func @at_the_edges(%x: !images, %v: !pointwise {fuser.param}) -> !images {
  %0 = fuser.conv %x, %v strides [1, 1] dilations [1, 1] before [0, 0] after [0, 0] : (!images, !pointwise) -> !images
  return %0 : !images
}

!tokens = tensor<?x64x32xf32>
!flat = tensor<?x32x64xf32>

// Tokens are channels-last pixels, so nothing is transposed, and the activation joins the layer.
// CHECK-LABEL: func @between_tokens
// CHECK-NEXT: %[[PIXELS:.*]] = fuser.reshape %arg0 {{.*}} -> tensor<?x8x8x32xf32>
// CHECK-NEXT: %[[VIEW:.*]] = fuser.permute %[[PIXELS]] [0, 3, 1, 2]
// CHECK-NEXT: fuser.conv %[[VIEW]]
// CHECK-NEXT: fuser.gelu
// CHECK-NEXT: fuser.permute %{{.*}} [0, 2, 3, 1]
// CHECK-NEXT: fuser.cast
// CHECK-NEXT: fuser.reshape
// CHECK-NEXT: return
func.func @between_tokens(%x: !tokens, %w: tensor<32x1x3x3xf32> {fuser.param}) -> !tokens {
  %0 = fuser.permute %x [0, 2, 1] : !tokens -> !flat
  %1 = fuser.reshape %0 : !flat -> !images
  %2 = fuser.conv %1, %w strides [1, 1] dilations [1, 1] before [1, 1] after [1, 1] {groups = 32} : (!images, tensor<32x1x3x3xf32>) -> !images
  %3 = fuser.reshape %2 : !images -> !flat
  %4 = fuser.permute %3 [0, 2, 1] : !flat -> !tokens
  %5 = fuser.gelu %4 : (!tokens) -> !tokens
  return %5 : !tokens
}
