// RUN: fuser-opt --fuser-lower-convolutions %s | FileCheck %s
// RUN: fuser-opt --fuser-lower-convolutions=arch=80 %s | FileCheck %s --check-prefix=OTHER
// RUN: fuser-opt --fuser-lower-convolutions=precision=tf32 %s | FileCheck %s --check-prefix=TF32

// OTHER-NOT: kernel.

// TF32-LABEL: func @packed
// TF32: kernel.packed_conv {{.*}} tensor<10x1x16x8xf16>)

// Nine taps of one chunk, and the chunk of zeros, in two terms.
// CHECK-LABEL: func @packed
// CHECK: kernel.packed_conv %arg0, {{.*}} axes [1, 1, 1, 1, 1, 1, 1, 1] {{.*}} tensor<10x2x16x8xf16>)
func.func @packed(%x: tensor<2x8x9x9xf32>, %w: tensor<16x8x3x3xf32>) -> tensor<2x16x9x9xf32> {
  %y = fuser.conv %x, %w strides [1, 1] dilations [1, 1] before [1, 1] after [1, 1]
      : (tensor<2x8x9x9xf32>, tensor<16x8x3x3xf32>) -> tensor<2x16x9x9xf32>
  return %y : tensor<2x16x9x9xf32>
}

// With three channels, a chunk has two taps. Odd pixels have chunks of their own.
// CHECK-LABEL: func @few_channels
// CHECK: kernel.packed_conv {{.*}} tensor<5x1x16x8xbf16>)
func.func @few_channels(%x: tensor<2x3x40xbf16>, %w: tensor<16x3x3xbf16>) -> tensor<2x16x38xbf16> {
  %y = fuser.conv %x, %w strides [1] dilations [1] before [0] after [0]
      : (tensor<2x3x40xbf16>, tensor<16x3x3xbf16>) -> tensor<2x16x38xbf16>
  return %y : tensor<2x16x38xbf16>
}

// CHECK-LABEL: func @depthwise
// CHECK: fuser.conv
func.func @depthwise(%x: tensor<2x8x40xf16>, %w: tensor<8x1x3xf16>) -> tensor<2x8x38xf16> {
  %y = fuser.conv %x, %w groups 8 strides [1] dilations [1] before [0] after [0]
      : (tensor<2x8x40xf16>, tensor<8x1x3xf16>) -> tensor<2x8x38xf16>
  return %y : tensor<2x8x38xf16>
}

// A short sum is cheaper to repeat than its results are to store.
// CHECK-LABEL: func @short_then_norm
// CHECK: kernel.packed_conv
// CHECK: kernel.image_sums {{.*}} averages {{.*}}x2x64xf64>
// CHECK: kernel.packed_conv {{.*}} {repeat = 1 : i64
// CHECK-NOT: fuser.normalize
func.func @short_then_norm(%x: tensor<64x8x65538xf32>, %w: tensor<64x8x3xf32>) -> tensor<64x64x65536xf32> {
  %y = fuser.conv %x, %w strides [1] dilations [1] before [0] after [0]
      : (tensor<64x8x65538xf32>, tensor<64x8x3xf32>) -> tensor<64x64x65536xf32>
  %z = fuser.normalize %y over [2] eps 1.0e-5 : tensor<64x64x65536xf32> -> tensor<64x64x65536xf32>
  return %z : tensor<64x64x65536xf32>
}

// CHECK-LABEL: func @long_then_norm
// CHECK: kernel.packed_conv
// CHECK: kernel.image_sums
// CHECK-NOT: kernel.packed_conv
func.func @long_then_norm(%x: tensor<64x512x4102xf32>, %w: tensor<64x512x7xf32>) -> tensor<64x64x4096xf32> {
  %y = fuser.conv %x, %w strides [1] dilations [1] before [0] after [0]
      : (tensor<64x512x4102xf32>, tensor<64x512x7xf32>) -> tensor<64x64x4096xf32>
  %z = fuser.normalize %y over [2] eps 1.0e-5 : tensor<64x64x4096xf32> -> tensor<64x64x4096xf32>
  return %z : tensor<64x64x4096xf32>
}

// These are stored if a convolution follows, which can normalize as it loads.
// CHECK-LABEL: func @norm_between
// TF32-LABEL: func @norm_between
// TF32-NOT: repeat
!images = tensor<32x32x256x256xf32>
!filter = tensor<32x32x3x3xf32>
func.func @norm_between(%x: !images, %w: !filter) -> !images {
  %0 = fuser.conv %x, %w strides [1, 1] dilations [1, 1] before [1, 1] after [1, 1] : (!images, !filter) -> !images
  %1 = fuser.normalize %0 over [2, 3] eps 1.0e-5 : !images -> !images
  %2 = fuser.conv %1, %w strides [1, 1] dilations [1, 1] before [1, 1] after [1, 1] : (!images, !filter) -> !images
  return %2 : !images
}

// TF32-LABEL: func @norm_at_the_end
// TF32: repeat
func.func @norm_at_the_end(%x: !images, %w: !filter) -> !images {
  %0 = fuser.conv %x, %w strides [1, 1] dilations [1, 1] before [1, 1] after [1, 1] : (!images, !filter) -> !images
  %1 = fuser.normalize %0 over [2, 3] eps 1.0e-5 : !images -> !images
  return %1 : !images
}

// What a collapse leaves of a 16-bit model keeps two terms under TF32.
// CHECK-LABEL: func @collapsed
// TF32-LABEL: func @collapsed
// TF32: kernel.packed_conv {{.*}} tensor<4x2x16x8xf16>)
func.func @collapsed(%x: tensor<2x8x40xf32>, %w: tensor<16x8x3xf32>) -> tensor<2x16x38xf32> {
  %y = fuser.conv %x, %w strides [1] dilations [1] before [0] after [0] {full_precision}
      : (tensor<2x8x40xf32>, tensor<16x8x3xf32>) -> tensor<2x16x38xf32>
  return %y : tensor<2x16x38xf32>
}
