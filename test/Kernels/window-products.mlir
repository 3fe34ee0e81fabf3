// RUN: fuser-opt --fuser-choose-layouts %s | FileCheck %s

!pixels = tensor<128x14x14x200xbf16>
!images = tensor<128x200x14x14xbf16>
!filter = tensor<256x200x3x3xbf16>
!result = tensor<128x256x7x7xbf16>
!stored = tensor<128x7x7x256xbf16>

// Each tap of the filter is padded to whole lines.
// CHECK-LABEL: func @wide
// CHECK:     fuser.concat {{.*}} -> tensor<256x9x256xbf16>
// CHECK:     kernel.packed_product %arg0, {{.*}}windows = array<i64: 3, 2, 1, 1, 1, 3, 2, 1, 1, 1>
// CHECK-NOT: fuser.permute
func.func @wide(%x: !pixels, %w: !filter {fuser.param}) -> !stored {
  %0 = fuser.permute %x [0, 3, 1, 2] : !pixels -> !images
  %1 = fuser.conv %0, %w strides [2, 2] dilations [1, 1] before [1, 1] after [1, 1] : (!images, !filter) -> !result
  %2 = fuser.permute %1 [0, 2, 3, 1] : !result -> !stored
  return %2 : !stored
}

// The convolution's kernel takes the statistics in its epilogue.
// CHECK-LABEL: func @normed
// CHECK-NOT: kernel.packed_product
// CHECK:     return
func.func @normed(%x: !pixels, %w: !filter {fuser.param}) -> !result {
  %0 = fuser.permute %x [0, 3, 1, 2] : !pixels -> !images
  %1 = fuser.conv %0, %w strides [2, 2] dilations [1, 1] before [1, 1] after [1, 1] : (!images, !filter) -> !result
  %2 = fuser.normalize %1 over [2, 3] eps 1.0e-5 : !result -> !result
  return %2 : !result
}

// Only that kernel knows where a sum of filters turns an infinity to NaN.
// CHECK-LABEL: func @regrouped
// CHECK-NOT: kernel.packed_product
// CHECK:     return
func.func @regrouped(%x: !pixels, %w: !filter {fuser.param}, %v: !filter {fuser.param}) -> !stored {
  %sum = fuser.add %w, %v {regrouped} : (!filter, !filter) -> !filter
  %0 = fuser.permute %x [0, 3, 1, 2] : !pixels -> !images
  %1 = fuser.conv %0, %sum strides [2, 2] dilations [1, 1] before [1, 1] after [1, 1] : (!images, !filter) -> !result
  %2 = fuser.permute %1 [0, 2, 3, 1] : !result -> !stored
  return %2 : !stored
}

// With few channels a line would be mostly zeros.
// CHECK-LABEL: func @narrow
// CHECK-NOT: kernel.packed_product
// CHECK:     return
func.func @narrow(%x: tensor<32x112x112x16xbf16>, %w: tensor<16x16x3x3xbf16> {fuser.param}) -> tensor<32x112x112x16xbf16> {
  %0 = fuser.permute %x [0, 3, 1, 2] : tensor<32x112x112x16xbf16> -> tensor<32x16x112x112xbf16>
  %1 = fuser.conv %0, %w strides [1, 1] dilations [1, 1] before [1, 1] after [1, 1] : (tensor<32x16x112x112xbf16>, tensor<16x16x3x3xbf16>) -> tensor<32x16x112x112xbf16>
  %2 = fuser.permute %1 [0, 2, 3, 1] : tensor<32x16x112x112xbf16> -> tensor<32x112x112x16xbf16>
  return %2 : tensor<32x112x112x16xbf16>
}

// In the filter's type, these pixels are no multiple of 16 bytes.
// CHECK-LABEL: func @narrowed
// CHECK-NOT: windows =
// CHECK:     return
func.func @narrowed(%x: tensor<2x6x10x68xf32>, %w: tensor<64x68x1x1xbf16> {fuser.param}) -> tensor<2x3x5x64xbf16> {
  %0 = fuser.permute %x [0, 3, 1, 2] : tensor<2x6x10x68xf32> -> tensor<2x68x6x10xf32>
  %1 = fuser.conv %0, %w strides [2, 2] dilations [1, 1] before [0, 0] after [0, 0] : (tensor<2x68x6x10xf32>, tensor<64x68x1x1xbf16>) -> tensor<2x64x3x5xbf16>
  %2 = fuser.permute %1 [0, 2, 3, 1] : tensor<2x64x3x5xbf16> -> tensor<2x3x5x64xbf16>
  return %2 : tensor<2x3x5x64xbf16>
}
