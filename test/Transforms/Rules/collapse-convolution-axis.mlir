// RUN: split-file %s %t
// RUN: fuser-opt %t/fires.mlir --fuser-simplify=enable-rules=collapse-convolution-axis | FileCheck %s
// RUN: fuser-check-rules %t/fires.mlir --rule=collapse-convolution-axis
// RUN: fuser-opt %t/stays.mlir --fuser-simplify=disable-rules=all -o %t/before
// RUN: fuser-opt %t/stays.mlir --fuser-simplify=enable-rules=collapse-convolution-axis | diff %t/before -
// RUN: fuser-opt %t/tf32.mlir --fuser-simplify="enable-rules=collapse-convolution-axis convolution-tf32" \
// RUN:   | FileCheck %s --check-prefix=TF32
// RUN: fuser-opt %t/stays.mlir --fuser-simplify=enable-rules=collapse-convolution-axis --remarks-filter=fuser-simplify 2>&1 \
// RUN:   | FileCheck %s --check-prefix=REMARK

//--- fires.mlir

// Each tap gets a channel: the sum of the planes that it takes.
// CHECK-LABEL: func.func @depth(
// CHECK:          fuser.conv transposed {{.*}} bias %arg2 strides [1, 1] dilations [1, 1] before [1, 1] after [1, 1] : (tensor<2x6x5x6xf32>, tensor<8x6x3x3xf32>,
// CHECK-NOT:      fuser.reduce
func.func @depth(%x: tensor<2x2x8x5x6xf32>, %w: tensor<8x2x3x3x3xf32> {fuser.param}, %b: tensor<8xf32> {fuser.param}) -> tensor<2x8x1x5x6xf32> {
  %y = fuser.conv transposed %x, %w bias %b strides [1, 1, 1] dilations [1, 1, 1] before [1, 1, 1] after [1, 1, 1]
      : (tensor<2x2x8x5x6xf32>, tensor<8x2x3x3x3xf32>, tensor<8xf32>) -> tensor<2x8x8x5x6xf32>
  %m = fuser.reduce mean %y over [2] : tensor<2x8x8x5x6xf32> -> tensor<2x8x1x5x6xf32>
  return %m : tensor<2x8x1x5x6xf32>
}

// CHECK-LABEL: func.func @last_axis_in_groups(
// CHECK:          fuser.conv {{.*}} groups 2 strides [1] {{.*}} -> tensor<2x8x9xf32>
// CHECK-NOT:      fuser.reduce
func.func @last_axis_in_groups(%x: tensor<2x4x9x30xf32>, %w: tensor<8x2x3x3xf32> {fuser.param}) -> tensor<2x8x9x1xf32> {
  %y = fuser.conv %x, %w groups 2 strides [1, 2] dilations [1, 1] before [1, 0] after [1, 0]
      : (tensor<2x4x9x30xf32>, tensor<8x2x3x3xf32>) -> tensor<2x8x9x14xf32>
  %m = fuser.reduce sum %y over [3] : tensor<2x8x9x14xf32> -> tensor<2x8x9x1xf32>
  return %m : tensor<2x8x9x1xf32>
}

// CHECK-LABEL: func.func @half(
// CHECK:          fuser.conv {{.*}} {full_precision} : (tensor<2x4x6xf32>, tensor<8x4x3xf32>,
func.func @half(%x: tensor<2x2x20x6xbf16>, %w: tensor<8x2x3x3xbf16> {fuser.param}) -> tensor<2x8x1x8xbf16> {
  %y = fuser.conv transposed %x, %w strides [1, 1] dilations [1, 1] before [0, 0] after [0, 0]
      : (tensor<2x2x20x6xbf16>, tensor<8x2x3x3xbf16>) -> tensor<2x8x22x8xbf16>
  %m = fuser.reduce mean %y over [2] : tensor<2x8x22x8xbf16> -> tensor<2x8x1x8xbf16>
  return %m : tensor<2x8x1x8xbf16>
}

// A bias could cancel an offset in all results.
// CHECK-LABEL: func.func @no_borders(
// CHECK:          fuser.conv {{.*}} : (tensor<1x6x6xf64>, tensor<8x6x3xf64>,
func.func @no_borders(%x: tensor<1x2x40x6xf32>, %w: tensor<8x2x3x3xf32> {fuser.param}) -> tensor<1x8x1x4xf32> {
  %y = fuser.conv %x, %w strides [1, 1] dilations [1, 1] before [0, 0] after [0, 0]
      : (tensor<1x2x40x6xf32>, tensor<8x2x3x3xf32>) -> tensor<1x8x38x4xf32>
  %m = fuser.reduce mean %y over [2] : tensor<1x8x38x4xf32> -> tensor<1x8x1x4xf32>
  return %m : tensor<1x8x1x4xf32>
}

// CHECK-LABEL: func.func @long_axis(
// CHECK:          fuser.conv {{.*}} : (tensor<1x4x6xf64>, tensor<8x4x3xf64>,
func.func @long_axis(%x: tensor<1x2x100x6xf32>, %w: tensor<8x2x3x3xf32> {fuser.param}) -> tensor<1x8x1x8xf32> {
  %y = fuser.conv transposed %x, %w strides [1, 1] dilations [1, 1] before [0, 0] after [0, 0]
      : (tensor<1x2x100x6xf32>, tensor<8x2x3x3xf32>) -> tensor<1x8x102x8xf32>
  %m = fuser.reduce mean %y over [2] : tensor<1x8x102x8xf32> -> tensor<1x8x1x8xf32>
  return %m : tensor<1x8x1x8xf32>
}

// CHECK-LABEL: func.func @open_axis_is_summed_afterwards(
// CHECK:          fuser.conv {{.*}} -> tensor<2x16x?xf{{32|64}}>
func.func @open_axis_is_summed_afterwards(%x: tensor<2x3x?x40xf32>, %w: tensor<16x3x3x3xf32> {fuser.param}) -> tensor<1x16x1x1xf32> {
  %y = fuser.conv %x, %w strides [1, 1] dilations [1, 1] before [1, 1] after [1, 1] : (tensor<2x3x?x40xf32>, tensor<16x3x3x3xf32>) -> tensor<2x16x?x40xf32>
  %m = fuser.reduce mean %y over [2, 3] : tensor<2x16x?x40xf32> -> tensor<2x16x1x1xf32>
  %z = fuser.reduce mean %m over [0, 2, 3] : tensor<2x16x1x1xf32> -> tensor<1x16x1x1xf32>
  return %z : tensor<1x16x1x1xf32>
}

//--- tf32.mlir

// TF32-LABEL: func.func @no_borders(
// TF32:          fuser.conv {{.*}} after [0] {full_precision} : (tensor<1x6x6xf32>, tensor<8x6x3xf32>,
func.func @no_borders(%x: tensor<1x2x100x6xf32>, %w: tensor<8x2x3x3xf32> {fuser.param}) -> tensor<1x8x1x4xf32> {
  %y = fuser.conv %x, %w strides [1, 1] dilations [1, 1] before [0, 0] after [0, 0]
      : (tensor<1x2x100x6xf32>, tensor<8x2x3x3xf32>) -> tensor<1x8x98x4xf32>
  %m = fuser.reduce mean %y over [2] : tensor<1x8x98x4xf32> -> tensor<1x8x1x4xf32>
  return %m : tensor<1x8x1x4xf32>
}

//--- stays.mlir

// REMARK: not collapsed: other ops need the whole convolution
func.func @needed_whole(%x: tensor<2x2x8x5x6xf32>, %w: tensor<8x2x3x3x3xf32> {fuser.param}, %b: tensor<8xf32> {fuser.param}) -> tensor<2x8x6x3x4xf32> {
  %y = fuser.conv %x, %w strides [1, 1, 1] dilations [1, 1, 1] before [0, 0, 0] after [0, 0, 0]
      : (tensor<2x2x8x5x6xf32>, tensor<8x2x3x3x3xf32>) -> tensor<2x8x6x3x4xf32>
  %m = fuser.reduce mean %y over [2] : tensor<2x8x6x3x4xf32> -> tensor<2x8x1x3x4xf32>
  %z = fuser.sub %y, %m : (tensor<2x8x6x3x4xf32>, tensor<2x8x1x3x4xf32>) -> tensor<2x8x6x3x4xf32>
  return %z : tensor<2x8x6x3x4xf32>
}

// REMARK: not collapsed: it would save no time in f32
func.func @half_is_faster(%x: tensor<8x64x4x500xbf16>, %w: tensor<64x64x3x3xbf16> {fuser.param}) -> tensor<8x64x1x498xbf16> {
  %y = fuser.conv %x, %w strides [1, 1] dilations [1, 1] before [0, 0] after [0, 0]
      : (tensor<8x64x4x500xbf16>, tensor<64x64x3x3xbf16>) -> tensor<8x64x2x498xbf16>
  %m = fuser.reduce mean %y over [2] : tensor<8x64x2x498xbf16> -> tensor<8x64x1x498xbf16>
  return %m : tensor<8x64x1x498xbf16>
}

func.func @all_axes(%x: tensor<2x3x9x10xf32>, %w: tensor<8x3x3x3xf32> {fuser.param}) -> tensor<2x8x1x1xf32> {
  %y = fuser.conv %x, %w strides [1, 1] dilations [1, 1] before [0, 0] after [0, 0]
      : (tensor<2x3x9x10xf32>, tensor<8x3x3x3xf32>) -> tensor<2x8x7x8xf32>
  %m = fuser.reduce mean %y over [2, 3] : tensor<2x8x7x8xf32> -> tensor<2x8x1x1xf32>
  return %m : tensor<2x8x1x1xf32>
}

func.func @samples(%x: tensor<2x3x9x10xf32>, %w: tensor<8x3x3x3xf32> {fuser.param}) -> tensor<1x8x7x8xf32> {
  %y = fuser.conv %x, %w strides [1, 1] dilations [1, 1] before [0, 0] after [0, 0]
      : (tensor<2x3x9x10xf32>, tensor<8x3x3x3xf32>) -> tensor<2x8x7x8xf32>
  %m = fuser.reduce mean %y over [0] : tensor<2x8x7x8xf32> -> tensor<1x8x7x8xf32>
  return %m : tensor<1x8x7x8xf32>
}
