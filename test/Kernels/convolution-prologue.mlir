// RUN: fuser-opt --fuser-to-kernels %s | FileCheck %s

!quarter = tensor<8x16x56x56xbf16>
!part = tensor<8x32x56x56xbf16>
!images = tensor<8x64x56x56xbf16>
!filter = tensor<32x64x3x3xbf16>
!column = tensor<8x64x1x1xbf16>

// CHECK-LABEL: func @joined(
// CHECK:       kernel.group convolution
// CHECK-NEXT:    fuser.concat %arg0, %arg1
// CHECK-NEXT:    fuser.relu
// CHECK:         kernel.packed_conv
func.func @joined(%a: !part, %b: !part, %w: !filter {fuser.param}) -> !part {
  %x = fuser.concat %a, %b dim 1 : (!part, !part) -> !images
  %z = fuser.relu %x : (!images) -> !images
  %y = fuser.conv %z, %w strides [1, 1] dilations [1, 1] before [1, 1] after [1, 1]
      : (!images, !filter) -> !part
  return %y : !part
}

// Only channels can be joined.
// CHECK-LABEL: func @joined_rows(
// CHECK:       kernel.group elementwise
// CHECK:         fuser.concat
// CHECK:       kernel.group convolution
// CHECK:         kernel.packed_conv
func.func @joined_rows(%a: tensor<8x64x28x56xbf16>, %b: tensor<8x64x28x56xbf16>, %w: !filter {fuser.param}) -> !part {
  %x = fuser.concat %a, %b dim 2 : (tensor<8x64x28x56xbf16>, tensor<8x64x28x56xbf16>) -> !images
  %y = fuser.conv %x, %w strides [1, 1] dilations [1, 1] before [1, 1] after [1, 1]
      : (!images, !filter) -> !part
  return %y : !part
}

// CHECK-LABEL: func @four_sources(
// CHECK:       kernel.group convolution
// CHECK-NEXT:    fuser.concat
// CHECK:         kernel.packed_conv
func.func @four_sources(%a: !quarter, %b: !quarter, %w: !filter {fuser.param}) -> !part {
  %x = fuser.concat %a, %b, %a, %b dim 1 : (!quarter, !quarter, !quarter, !quarter) -> !images
  %y = fuser.conv %x, %w strides [1, 1] dilations [1, 1] before [1, 1] after [1, 1]
      : (!images, !filter) -> !part
  return %y : !part
}

// The loader has no room for a fifth.
// CHECK-LABEL: func @five_sources(
// CHECK:       kernel.group elementwise
// CHECK:         fuser.concat
// CHECK:       kernel.group convolution
// CHECK:         kernel.packed_conv
func.func @five_sources(%a: !quarter, %b: !quarter, %w: tensor<32x80x3x3xbf16> {fuser.param}) -> !part {
  %x = fuser.concat %a, %b, %a, %b, %a dim 1 : (!quarter, !quarter, !quarter, !quarter, !quarter) -> tensor<8x80x56x56xbf16>
  %y = fuser.conv %x, %w strides [1, 1] dilations [1, 1] before [1, 1] after [1, 1]
      : (tensor<8x80x56x56xbf16>, tensor<32x80x3x3xbf16>) -> !part
  return %y : !part
}

// Coefficients may differ by channel and by image.
// CHECK-LABEL: func @normed(
// CHECK:       kernel.group convolution
// CHECK-NEXT:    fuser.sub %arg0, %arg1
// CHECK-NEXT:    fuser.mul
// CHECK-NEXT:    fuser.relu
// CHECK:         kernel.packed_conv
func.func @normed(%x: !images, %mean: !column, %scale: !column, %w: !filter {fuser.param}) -> !part {
  %centred = fuser.sub %x, %mean : (!images, !column) -> !images
  %scaled = fuser.mul %centred, %scale : (!images, !column) -> !images
  %z = fuser.relu %scaled : (!images) -> !images
  %y = fuser.conv %z, %w strides [1, 1] dilations [1, 1] before [1, 1] after [1, 1]
      : (!images, !filter) -> !part
  return %y : !part
}

// They may not differ by pixel.
// CHECK-LABEL: func @masked(
// CHECK:       kernel.group elementwise
// CHECK:         fuser.mul
// CHECK:       kernel.group convolution
// CHECK:         kernel.packed_conv
func.func @masked(%x: !images, %mask: tensor<56x56xbf16>, %w: !filter {fuser.param}) -> !part {
  %z = fuser.mul %x, %mask : (!images, tensor<56x56xbf16>) -> !images
  %y = fuser.conv %z, %w strides [1, 1] dilations [1, 1] before [1, 1] after [1, 1]
      : (!images, !filter) -> !part
  return %y : !part
}

// The loader reads one tensor of images.
// CHECK-LABEL: func @residual(
// CHECK:       kernel.group elementwise
// CHECK:         fuser.add
// CHECK:       kernel.group convolution
// CHECK:         kernel.packed_conv
func.func @residual(%x: !images, %skip: !images, %w: !filter {fuser.param}) -> !part {
  %z = fuser.add %x, %skip : (!images, !images) -> !images
  %y = fuser.conv %z, %w strides [1, 1] dilations [1, 1] before [1, 1] after [1, 1]
      : (!images, !filter) -> !part
  return %y : !part
}

// CHECK-LABEL: func @costly(
// CHECK:       kernel.group elementwise
// CHECK:         fuser.sin
// CHECK:       kernel.group convolution
// CHECK:         kernel.packed_conv
func.func @costly(%x: !images, %w: !filter {fuser.param}) -> !part {
  %z = fuser.sin %x : (!images) -> !images
  %y = fuser.conv %z, %w strides [1, 1] dilations [1, 1] before [1, 1] after [1, 1]
      : (!images, !filter) -> !part
  return %y : !part
}

// The loader stores nothing.
// CHECK-LABEL: func @returned(
// CHECK:       kernel.group elementwise
// CHECK:         fuser.relu
// CHECK:       kernel.group convolution
// CHECK:         kernel.packed_conv
func.func @returned(%x: !images, %w: !filter {fuser.param}) -> (!part, !images) {
  %z = fuser.relu %x : (!images) -> !images
  %y = fuser.conv %z, %w strides [1, 1] dilations [1, 1] before [1, 1] after [1, 1]
      : (!images, !filter) -> !part
  return %y, %z : !part, !images
}
