// RUN: split-file %s %t
// RUN: fuser-opt %t/fires.mlir --fuser-simplify=enable-rules=collapse-convolution-pool | FileCheck %s
// RUN: fuser-check-rules %t/fires.mlir --rule=collapse-convolution-pool
// RUN: fuser-opt %t/stays.mlir --fuser-simplify=disable-rules=all -o %t/before
// RUN: fuser-opt %t/stays.mlir --fuser-simplify=enable-rules=collapse-convolution-pool | diff %t/before -
// RUN: fuser-opt %t/tf32.mlir --fuser-simplify="enable-rules=collapse-convolution-pool convolution-tf32" \
// RUN:   | FileCheck %s --check-prefix=TF32
// RUN: fuser-opt %t/stays.mlir --fuser-simplify=enable-rules=collapse-convolution-pool --remarks-filter=fuser-simplify 2>&1 \
// RUN:   | FileCheck %s --check-prefix=REMARK

//--- fires.mlir

// CHECK-LABEL: func.func @plain(
// CHECK:          fuser.conv %arg0, %{{.*}} bias %arg2 strides [2, 2] dilations [1, 1] before [1, 1] after [1, 1] : ({{.*}}, tensor<8x3x4x4xf32>,
// CHECK-NEXT:     return
func.func @plain(%x: tensor<2x3x9x10xf32>, %w: tensor<8x3x3x3xf32> {fuser.param}, %b: tensor<8xf32> {fuser.param}) -> tensor<2x8x4x5xf32> {
  %y = fuser.conv %x, %w bias %b strides [1, 1] dilations [1, 1] before [1, 1] after [1, 1]
      : (tensor<2x3x9x10xf32>, tensor<8x3x3x3xf32>, tensor<8xf32>) -> tensor<2x8x9x10xf32>
  %z = fuser.pool mean %y window [2, 2] strides [2, 2] dilations [1, 1] before [0, 0] after [0, 0] : tensor<2x8x9x10xf32> -> tensor<2x8x4x5xf32>
  return %z : tensor<2x8x4x5xf32>
}

// CHECK-LABEL: func.func @transposed_becomes_plain(
// CHECK:          fuser.conv %arg0, %{{.*}} strides [2, 2] dilations [1, 1] before [0, 0] {{.*}} tensor<8x3x3x3xf64>,
// CHECK-NEXT:     return
func.func @transposed_becomes_plain(%x: tensor<2x3x9x10xf32>, %w: tensor<8x3x3x3xf32> {fuser.param}) -> tensor<2x8x4x4xf32> {
  %y = fuser.conv transposed %x, %w strides [2, 2] dilations [1, 1] before [1, 1] after [1, 1]
      : (tensor<2x3x9x10xf32>, tensor<8x3x3x3xf32>) -> tensor<2x8x17x19xf32>
  %z = fuser.pool mean %y window [4, 4] strides [4, 4] dilations [1, 1] before [0, 0] after [0, 0] : tensor<2x8x17x19xf32> -> tensor<2x8x4x4xf32>
  return %z : tensor<2x8x4x4xf32>
}

// CHECK-LABEL: func.func @transposed_stays_so(
// CHECK:          fuser.conv transposed %arg0, %{{.*}} strides [2, 2]
// CHECK-NOT:      fuser.pool
func.func @transposed_stays_so(%x: tensor<2x3x9x10xf32>, %w: tensor<8x3x3x3xf32> {fuser.param}) -> tensor<2x8x17x19xf32> {
  %y = fuser.conv transposed %x, %w strides [4, 4] dilations [1, 1] before [0, 0] after [0, 0]
      : (tensor<2x3x9x10xf32>, tensor<8x3x3x3xf32>) -> tensor<2x8x35x39xf32>
  %z = fuser.pool sum %y window [2, 2] strides [2, 2] dilations [1, 1] before [0, 0] after [0, 0] : tensor<2x8x35x39xf32> -> tensor<2x8x17x19xf32>
  return %z : tensor<2x8x17x19xf32>
}

// CHECK-LABEL: func.func @batch_norm(
// CHECK:          fuser.conv {{.*}} strides [1, 2]
// CHECK-NEXT:     fuser.mul
// CHECK-NEXT:     fuser.add
// CHECK-NEXT:     return
func.func @batch_norm(%x: tensor<2x3x9x10xf32>, %w: tensor<8x3x3x3xf32> {fuser.param}, %b: tensor<8xf32> {fuser.param}, %c: tensor<8x1x1xf32> {fuser.param}, %d: tensor<8x1x1xf32> {fuser.param}) -> tensor<2x8x9x5xf32> {
  %y = fuser.conv %x, %w bias %b strides [1, 1] dilations [1, 1] before [1, 1] after [1, 1]
      : (tensor<2x3x9x10xf32>, tensor<8x3x3x3xf32>, tensor<8xf32>) -> tensor<2x8x9x10xf32>
  %s = fuser.mul %y, %c : (tensor<2x8x9x10xf32>, tensor<8x1x1xf32>) -> tensor<2x8x9x10xf32>
  %t = fuser.add %s, %d : (tensor<2x8x9x10xf32>, tensor<8x1x1xf32>) -> tensor<2x8x9x10xf32>
  %z = fuser.pool mean %t window [2] strides [2] dilations [1] before [0] after [0] : tensor<2x8x9x10xf32> -> tensor<2x8x9x5xf32>
  return %z : tensor<2x8x9x5xf32>
}

// CHECK-LABEL: func.func @half(
// CHECK:          fuser.conv {{.*}} {full_precision} : (tensor<2x3x9x10xbf16>, tensor<8x3x6x6xf32>, tensor<8xf32>) -> tensor<2x8x2x2xbf16>
func.func @half(%x: tensor<2x3x9x10xbf16>, %w: tensor<8x3x3x3xbf16> {fuser.param}) -> tensor<2x8x2x2xbf16> {
  %y = fuser.conv %x, %w strides [1, 1] dilations [1, 1] before [0, 0] after [0, 0]
      : (tensor<2x3x9x10xbf16>, tensor<8x3x3x3xbf16>) -> tensor<2x8x7x8xbf16>
  %z = fuser.pool mean %y window [4, 4] strides [3, 4] dilations [1, 1] before [0, 0] after [0, 0] : tensor<2x8x7x8xbf16> -> tensor<2x8x2x2xbf16>
  return %z : tensor<2x8x2x2xbf16>
}

// CHECK-LABEL: func.func @large_window(
// CHECK:          fuser.conv {{.*}} tensor<8x2x12x12xf64>, tensor<8xf64>) -> tensor<4x8x2x2xf32>
func.func @large_window(%x: tensor<4x2x22x22xf32>, %w: tensor<8x2x3x3xf32> {fuser.param}) -> tensor<4x8x2x2xf32> {
  %y = fuser.conv %x, %w strides [1, 1] dilations [1, 1] before [0, 0] after [0, 0]
      : (tensor<4x2x22x22xf32>, tensor<8x2x3x3xf32>) -> tensor<4x8x20x20xf32>
  %z = fuser.pool mean %y window [10, 10] strides [10, 10] dilations [1, 1] before [0, 0] after [0, 0] : tensor<4x8x20x20xf32> -> tensor<4x8x2x2xf32>
  return %z : tensor<4x8x2x2xf32>
}

//--- tf32.mlir

// TF32-LABEL: func.func @no_borders(
// TF32:          fuser.conv {{.*}} : ({{.*}}, tensor<8x3x4x4xf32>,
func.func @no_borders(%x: tensor<2x3x9x10xf32>, %w: tensor<8x3x3x3xf32> {fuser.param}) -> tensor<2x8x3x4xf32> {
  %y = fuser.conv %x, %w strides [1, 1] dilations [1, 1] before [0, 0] after [0, 0]
      : (tensor<2x3x9x10xf32>, tensor<8x3x3x3xf32>) -> tensor<2x8x7x8xf32>
  %z = fuser.pool mean %y window [2, 2] strides [2, 2] dilations [1, 1] before [0, 0] after [0, 0] : tensor<2x8x7x8xf32> -> tensor<2x8x3x4xf32>
  return %z : tensor<2x8x3x4xf32>
}

//--- stays.mlir

// REMARK: not collapsed: other ops need the whole convolution
func.func @needed_whole(%x: tensor<2x3x9x10xf32>, %w: tensor<8x3x3x3xf32> {fuser.param}) -> (tensor<2x8x3x4xf32>, tensor<2x8x7x8xf32>) {
  %y = fuser.conv %x, %w strides [1, 1] dilations [1, 1] before [0, 0] after [0, 0]
      : (tensor<2x3x9x10xf32>, tensor<8x3x3x3xf32>) -> tensor<2x8x7x8xf32>
  %z = fuser.pool mean %y window [2, 2] strides [2, 2] dilations [1, 1] before [0, 0] after [0, 0] : tensor<2x8x7x8xf32> -> tensor<2x8x3x4xf32>
  return %z, %y : tensor<2x8x3x4xf32>, tensor<2x8x7x8xf32>
}

// The filter would be f32, and save no multiplication.
func.func @pointwise_half(%x: tensor<8x256x56x56xbf16>, %w: tensor<128x256x1x1xbf16> {fuser.param}) -> tensor<8x128x28x28xbf16> {
  %y = fuser.conv %x, %w strides [1, 1] dilations [1, 1] before [0, 0] after [0, 0]
      : (tensor<8x256x56x56xbf16>, tensor<128x256x1x1xbf16>) -> tensor<8x128x56x56xbf16>
  %z = fuser.pool mean %y window [2, 2] strides [2, 2] dilations [1, 1] before [0, 0] after [0, 0] : tensor<8x128x56x56xbf16> -> tensor<8x128x28x28xbf16>
  return %z : tensor<8x128x28x28xbf16>
}

// REMARK: not collapsed: windows reach past the convolution
func.func @padded(%x: tensor<2x3x9x10xf32>, %w: tensor<8x3x3x3xf32> {fuser.param}) -> tensor<2x8x4x5xf32> {
  %y = fuser.conv %x, %w strides [1, 1] dilations [1, 1] before [0, 0] after [0, 0]
      : (tensor<2x3x9x10xf32>, tensor<8x3x3x3xf32>) -> tensor<2x8x7x8xf32>
  %z = fuser.pool mean %y window [2, 2] strides [2, 2] dilations [1, 1] before [1, 1] after [1, 1] : tensor<2x8x7x8xf32> -> tensor<2x8x4x5xf32>
  return %z : tensor<2x8x4x5xf32>
}

// REMARK: not collapsed: windows reach past the convolution
func.func @last_window_is_short(%x: tensor<2x3x9x10xf32>, %w: tensor<8x3x3x3xf32> {fuser.param}) -> tensor<2x8x4x4xf32> {
  %y = fuser.conv %x, %w strides [1, 1] dilations [1, 1] before [0, 0] after [0, 0]
      : (tensor<2x3x9x10xf32>, tensor<8x3x3x3xf32>) -> tensor<2x8x7x8xf32>
  %z = fuser.pool mean %y window [2, 2] strides [2, 2] dilations [1, 1] before [0, 0] after [1, 1] : tensor<2x8x7x8xf32> -> tensor<2x8x4x4xf32>
  return %z : tensor<2x8x4x4xf32>
}

// REMARK: not collapsed: the filter would need zeros
func.func @gaps_in_the_filter(%x: tensor<2x3x9x10xf32>, %w: tensor<8x3x3x3xf32> {fuser.param}) -> tensor<2x8x1x2xf32> {
  %y = fuser.conv %x, %w strides [1, 1] dilations [3, 3] before [0, 0] after [0, 0]
      : (tensor<2x3x9x10xf32>, tensor<8x3x3x3xf32>) -> tensor<2x8x3x4xf32>
  %z = fuser.pool mean %y window [2, 2] strides [2, 2] dilations [1, 1] before [0, 0] after [0, 0] : tensor<2x8x3x4xf32> -> tensor<2x8x1x2xf32>
  return %z : tensor<2x8x1x2xf32>
}

// REMARK: not collapsed: the filter would need zeros
func.func @new_padding(%x: tensor<2x3x9x10xf32>, %w: tensor<8x3x3x3xf32> {fuser.param}) -> tensor<2x8x5x6xf32> {
  %y = fuser.conv transposed %x, %w strides [1, 1] dilations [1, 1] before [0, 0] after [0, 0]
      : (tensor<2x3x9x10xf32>, tensor<8x3x3x3xf32>) -> tensor<2x8x11x12xf32>
  %z = fuser.pool mean %y window [2, 2] strides [2, 2] dilations [1, 1] before [0, 0] after [0, 0] : tensor<2x8x11x12xf32> -> tensor<2x8x5x6xf32>
  return %z : tensor<2x8x5x6xf32>
}

// REMARK: not collapsed: the filter would need zeros
func.func @strides_do_not_divide(%x: tensor<2x3x9x10xf32>, %w: tensor<8x3x3x3xf32> {fuser.param}) -> tensor<2x8x13x15xf32> {
  %y = fuser.conv transposed %x, %w strides [3, 3] dilations [1, 1] before [0, 0] after [0, 0]
      : (tensor<2x3x9x10xf32>, tensor<8x3x3x3xf32>) -> tensor<2x8x27x30xf32>
  %z = fuser.pool mean %y window [2, 2] strides [2, 2] dilations [1, 1] before [0, 0] after [0, 0] : tensor<2x8x27x30xf32> -> tensor<2x8x13x15xf32>
  return %z : tensor<2x8x13x15xf32>
}

// REMARK: not collapsed: it would take
func.func @overlapping_windows(%x: tensor<2x3x9x10xf32>, %w: tensor<8x3x3x3xf32> {fuser.param}) -> tensor<2x8x5x6xf32> {
  %y = fuser.conv %x, %w strides [1, 1] dilations [1, 1] before [0, 0] after [0, 0]
      : (tensor<2x3x9x10xf32>, tensor<8x3x3x3xf32>) -> tensor<2x8x7x8xf32>
  %z = fuser.pool mean %y window [3, 3] strides [1, 1] dilations [1, 1] before [0, 0] after [0, 0] : tensor<2x8x7x8xf32> -> tensor<2x8x5x6xf32>
  return %z : tensor<2x8x5x6xf32>
}

func.func @maximum(%x: tensor<2x3x9x10xf32>, %w: tensor<8x3x3x3xf32> {fuser.param}) -> tensor<2x8x3x4xf32> {
  %y = fuser.conv %x, %w strides [1, 1] dilations [1, 1] before [0, 0] after [0, 0]
      : (tensor<2x3x9x10xf32>, tensor<8x3x3x3xf32>) -> tensor<2x8x7x8xf32>
  %z = fuser.pool amax %y window [2, 2] strides [2, 2] dilations [1, 1] before [0, 0] after [0, 0] : tensor<2x8x7x8xf32> -> tensor<2x8x3x4xf32>
  return %z : tensor<2x8x3x4xf32>
}

func.func @over_channels(%x: tensor<2x3x9x10xf32>, %w: tensor<8x3x3x3xf32> {fuser.param}) -> tensor<2x4x3x4xf32> {
  %y = fuser.conv %x, %w strides [1, 1] dilations [1, 1] before [0, 0] after [0, 0]
      : (tensor<2x3x9x10xf32>, tensor<8x3x3x3xf32>) -> tensor<2x8x7x8xf32>
  %z = fuser.pool mean %y window [2, 2, 2] strides [2, 2, 2] dilations [1, 1, 1] before [0, 0, 0] after [0, 0, 0] : tensor<2x8x7x8xf32> -> tensor<2x4x3x4xf32>
  return %z : tensor<2x4x3x4xf32>
}

func.func @shift_varies_in_a_window(%x: tensor<2x3x9x10xf32>, %w: tensor<8x3x3x3xf32> {fuser.param}, %c: tensor<8xf32> {fuser.param}) -> tensor<2x8x3x4xf32> {
  %y = fuser.conv %x, %w strides [1, 1] dilations [1, 1] before [0, 0] after [0, 0]
      : (tensor<2x3x9x10xf32>, tensor<8x3x3x3xf32>) -> tensor<2x8x7x8xf32>
  %s = fuser.add %y, %c : (tensor<2x8x7x8xf32>, tensor<8xf32>) -> tensor<2x8x7x8xf32>
  %z = fuser.pool mean %s window [2, 2] strides [2, 2] dilations [1, 1] before [0, 0] after [0, 0] : tensor<2x8x7x8xf32> -> tensor<2x8x3x4xf32>
  return %z : tensor<2x8x3x4xf32>
}

func.func @reshaped(%x: tensor<2x3x9x10xf32>, %w: tensor<8x3x3x3xf32> {fuser.param}) -> tensor<2x8x7x2xf32> {
  %y = fuser.conv %x, %w strides [1, 1] dilations [1, 1] before [0, 0] after [0, 0]
      : (tensor<2x3x9x10xf32>, tensor<8x3x3x3xf32>) -> tensor<2x8x7x8xf32>
  %r = fuser.reshape %y : tensor<2x8x7x8xf32> -> tensor<2x8x14x4xf32>
  %z = fuser.pool mean %r window [2, 2] strides [2, 2] dilations [1, 1] before [0, 0] after [0, 0] : tensor<2x8x14x4xf32> -> tensor<2x8x7x2xf32>
  return %z : tensor<2x8x7x2xf32>
}

// In f64 on CUDA cores, a quarter of the flops would take longer.
func.func @pooled_in_an_epilogue(%x: tensor<2x8x18x18xf32>, %w: tensor<64x8x3x3xf32> {fuser.param}) -> tensor<2x64x4x4xf32> {
  %y = fuser.conv %x, %w strides [1, 1] dilations [1, 1] before [0, 0] after [0, 0] : (tensor<2x8x18x18xf32>, tensor<64x8x3x3xf32>) -> tensor<2x64x16x16xf32>
  %z = fuser.pool mean %y window [4, 4] strides [4, 4] dilations [1, 1] before [0, 0] after [0, 0] : tensor<2x64x16x16xf32> -> tensor<2x64x4x4xf32>
  return %z : tensor<2x64x4x4xf32>
}
