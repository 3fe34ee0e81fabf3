// RUN: fuser-opt --fuser-lower-products %s | FileCheck %s

!images = tensor<8x196x128xbf16>
!gates = tensor<8x1x128xbf16>
!weight = tensor<64x128xbf16>
!result = tensor<8x196x64xbf16>

// Each image gets a weight of its own, and the product reads the images in place.
// CHECK-LABEL: func @gated
// CHECK:       %[[WEIGHTS:.*]] = fuser.mul %arg1, %arg2 {{.*}} -> tensor<8x64x128xbf16>
// CHECK:       kernel.packed_product %arg0, %[[WEIGHTS]] terms 1
func.func @gated(%x: !images, %g: !gates, %w: !weight {fuser.param}) -> !result {
  %z = fuser.mul %x, %g : (!images, !gates) -> !images
  %y = fuser.linear %z, %w : (!images, !weight) -> !result
  return %y : !result
}

// Too few pixels would leave most of each tile empty.
// CHECK-LABEL: func @few_pixels
// CHECK:       %[[GATED:.*]] = fuser.mul %arg0, %arg1
// CHECK:       kernel.packed_product %[[GATED]], %arg2 terms 1
func.func @few_pixels(%x: tensor<8x49x128xbf16>, %g: !gates, %w: tensor<16x128xbf16> {fuser.param}) -> tensor<8x49x16xbf16> {
  %z = fuser.mul %x, %g : (tensor<8x49x128xbf16>, !gates) -> tensor<8x49x128xbf16>
  %y = fuser.linear %z, %w : (tensor<8x49x128xbf16>, tensor<16x128xbf16>) -> tensor<8x49x16xbf16>
  return %y : tensor<8x49x16xbf16>
}

// The weights would be larger than the images.
// CHECK-LABEL: func @many_columns
// CHECK:       %[[GATED:.*]] = fuser.mul %arg0, %arg1
// CHECK:       kernel.packed_product %[[GATED]], %arg2 terms 1
func.func @many_columns(%x: !images, %g: !gates, %w: tensor<256x128xbf16> {fuser.param}) -> tensor<8x196x256xbf16> {
  %z = fuser.mul %x, %g : (!images, !gates) -> !images
  %y = fuser.linear %z, %w : (!images, tensor<256x128xbf16>) -> tensor<8x196x256xbf16>
  return %y : tensor<8x196x256xbf16>
}

// f16 lacks the range for a small gate's weights.
// CHECK-LABEL: func @short_range
// CHECK:       %[[GATED:.*]] = fuser.mul %arg0, %arg1
// CHECK:       kernel.packed_product %[[GATED]], %arg2 terms 1
func.func @short_range(%x: tensor<8x196x128xf16>, %g: tensor<8x1x128xf16>, %w: tensor<64x128xf16> {fuser.param}) -> tensor<8x196x64xf16> {
  %z = fuser.mul %x, %g : (tensor<8x196x128xf16>, tensor<8x1x128xf16>) -> tensor<8x196x128xf16>
  %y = fuser.linear %z, %w : (tensor<8x196x128xf16>, tensor<64x128xf16>) -> tensor<8x196x64xf16>
  return %y : tensor<8x196x64xf16>
}

// The kernel that makes the images gates them at no cost.
// CHECK-LABEL: func @computed
// CHECK:       %[[IMAGES:.*]] = fuser.relu
// CHECK:       %[[GATED:.*]] = fuser.mul %[[IMAGES]], %arg1
// CHECK:       kernel.packed_product %[[GATED]], %arg2 terms 1
func.func @computed(%x: !images, %g: !gates, %w: !weight {fuser.param}) -> !result {
  %r = fuser.relu %x : (!images) -> !images
  %z = fuser.mul %r, %g : (!images, !gates) -> !images
  %y = fuser.linear %z, %w : (!images, !weight) -> !result
  return %y : !result
}
