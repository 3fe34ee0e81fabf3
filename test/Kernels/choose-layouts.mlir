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
