// RUN: split-file %s %t
// RUN: fuser-opt %t/fires.mlir --fuser-simplify=enable-rules=collapse-convolution | FileCheck %s
// RUN: fuser-check-rules %t/fires.mlir --rule=collapse-convolution
// RUN: fuser-opt %t/stays.mlir --fuser-simplify=disable-rules=all -o %t/before
// RUN: fuser-opt %t/stays.mlir --fuser-simplify=enable-rules=collapse-convolution | diff %t/before -
// RUN: fuser-opt %t/stays.mlir --fuser-simplify=enable-rules=collapse-convolution --remarks-filter=fuser-simplify 2>&1 \
// RUN:   | FileCheck %s --check-prefix=REMARK

//--- fires.mlir

// Two taps stand for all nine. The product is so small that it is a sum.
// CHECK-LABEL: func.func @every_tap_takes_every_input(
// CHECK-DAG:      fuser.reduce sum %arg0 over [2, 3] : {{.*}} -> tensor<2x3x1x1xf64>
// CHECK-DAG:      fuser.concat {{.*}} -> tensor<8x3x2x1xf64>
// CHECK:          fuser.mul {{.*}} -> tensor<2x1x8x3x2x1xf64>
// CHECK-NEXT:     fuser.reduce sum
// CHECK-NOT:      fuser.conv
func.func @every_tap_takes_every_input(%x: tensor<2x3x9x10xf32>, %w: tensor<8x3x3x3xf32> {fuser.param}, %b: tensor<8xf32> {fuser.param}) -> tensor<2x8x1x1xf32> {
  %y = fuser.conv transposed %x, %w bias %b strides [1, 1] dilations [1, 1] before [0, 0] after [0, 0]
      : (tensor<2x3x9x10xf32>, tensor<8x3x3x3xf32>, tensor<8xf32>) -> tensor<2x8x11x12xf32>
  %m = fuser.reduce mean %y over [2, 3] : tensor<2x8x11x12xf32> -> tensor<2x8x1x1xf32>
  return %m : tensor<2x8x1x1xf32>
}

// The first and the last row have taps of their own, and nothing is subtracted.
// CHECK-LABEL: func.func @borders(
// CHECK:          %[[INNER:.*]] = fuser.narrow %arg0 dim 2 start 1 : {{.*}} -> tensor<2x3x7x10xf32>
// CHECK-NEXT:     fuser.reduce sum %[[INNER]] over [2]
// CHECK-NOT:      fuser.sub
// CHECK:          fuser.linear {{.*}} : (tensor<2x27xf64>, tensor<8x27xf64>)
// CHECK-NOT:      fuser.conv
func.func @borders(%x: tensor<2x3x9x10xf32>, %w: tensor<8x3x3x3xf32> {fuser.param}, %b: tensor<8xf32> {fuser.param}) -> tensor<2x8x1x1xf32> {
  %y = fuser.conv %x, %w bias %b strides [1, 1] dilations [1, 1] before [1, 1] after [1, 1]
      : (tensor<2x3x9x10xf32>, tensor<8x3x3x3xf32>, tensor<8xf32>) -> tensor<2x8x9x10xf32>
  %m = fuser.reduce sum %y over [2, 3] : tensor<2x8x9x10xf32> -> tensor<2x8x1x1xf32>
  return %m : tensor<2x8x1x1xf32>
}

// CHECK-LABEL: func.func @phases_of_a_stride(
// CHECK:          fuser.reduce sum {{.*}} : tensor<2x3x10x2xf32> -> tensor<2x3x1x2xf64>
// CHECK:          fuser.linear
// CHECK-NOT:      fuser.conv
func.func @phases_of_a_stride(%x: tensor<2x3x21xf32>, %w: tensor<8x3x3xf32> {fuser.param}) -> tensor<2x8x1xf32> {
  %y = fuser.conv %x, %w strides [2] dilations [1] before [1] after [1]
      : (tensor<2x3x21xf32>, tensor<8x3x3xf32>) -> tensor<2x8x11xf32>
  %m = fuser.reduce mean %y over [2] : tensor<2x8x11xf32> -> tensor<2x8x1xf32>
  return %m : tensor<2x8x1xf32>
}

// CHECK-LABEL: func.func @inputs_that_no_tap_takes(
// CHECK:          fuser.linear {{.*}} : (tensor<2x6xf64>, tensor<8x6xf64>)
// CHECK-NOT:      fuser.conv
func.func @inputs_that_no_tap_takes(%x: tensor<2x3x21xf32>, %w: tensor<8x3x2xf32> {fuser.param}) -> tensor<2x8x1xf32> {
  %y = fuser.conv %x, %w strides [3] dilations [1] before [-1] after [-1]
      : (tensor<2x3x21xf32>, tensor<8x3x2xf32>) -> tensor<2x8x6xf32>
  %m = fuser.reduce mean %y over [2] : tensor<2x8x6xf32> -> tensor<2x8x1xf32>
  return %m : tensor<2x8x1xf32>
}

// CHECK-LABEL: func.func @groups(
// CHECK:          fuser.matmul
// CHECK-NOT:      fuser.conv
func.func @groups(%x: tensor<2x4x9x10xf32>, %w: tensor<8x2x3x3xf32> {fuser.param}) -> tensor<2x8x1x1xf32> {
  %y = fuser.conv %x, %w groups 2 strides [1, 1] dilations [2, 2] before [2, 2] after [2, 2]
      : (tensor<2x4x9x10xf32>, tensor<8x2x3x3xf32>) -> tensor<2x8x9x10xf32>
  %m = fuser.reduce mean %y over [2, 3] : tensor<2x8x9x10xf32> -> tensor<2x8x1x1xf32>
  return %m : tensor<2x8x1x1xf32>
}

// CHECK-LABEL: func.func @scales_and_shifts_follow_the_product(
// CHECK:          fuser.linear
// CHECK:          fuser.mul {{.*}} -> tensor<2x8xf64>
// CHECK:          fuser.sub {{.*}} -> tensor<2x8xf32>
// CHECK-NOT:      fuser.conv
func.func @scales_and_shifts_follow_the_product(%x: tensor<2x3x9x10xf32>, %w: tensor<8x3x3x3xf32> {fuser.param}, %b: tensor<8xf32> {fuser.param}, %c: tensor<8x1x1xf32> {fuser.param}, %d: tensor<8x1x1xf32> {fuser.param}) -> tensor<2x8x1x1xf32> {
  %y = fuser.conv %x, %w bias %b strides [1, 1] dilations [1, 1] before [0, 0] after [0, 0]
      : (tensor<2x3x9x10xf32>, tensor<8x3x3x3xf32>, tensor<8xf32>) -> tensor<2x8x7x8xf32>
  %s = fuser.mul %y, %c : (tensor<2x8x7x8xf32>, tensor<8x1x1xf32>) -> tensor<2x8x7x8xf32>
  %t = fuser.sub %d, %s : (tensor<8x1x1xf32>, tensor<2x8x7x8xf32>) -> tensor<2x8x7x8xf32>
  %m = fuser.reduce mean %t over [2, 3] : tensor<2x8x7x8xf32> -> tensor<2x8x1x1xf32>
  return %m : tensor<2x8x1x1xf32>
}

// CHECK-LABEL: func.func @flattened(
// CHECK:          fuser.linear {{.*}} : (tensor<?x27xf64>, tensor<8x27xf64>)
// CHECK-NOT:      fuser.conv
func.func @flattened(%x: tensor<?x3x20x22xbf16>, %w: tensor<8x3x3x3xbf16> {fuser.param}) -> tensor<?x1xbf16> {
  %y = fuser.conv %x, %w strides [1, 1] dilations [1, 1] before [0, 0] after [0, 0]
      : (tensor<?x3x20x22xbf16>, tensor<8x3x3x3xbf16>) -> tensor<?x8x18x20xbf16>
  %f = fuser.reshape %y : tensor<?x8x18x20xbf16> -> tensor<?x2880xbf16>
  %m = fuser.reduce sum %f over [1] : tensor<?x2880xbf16> -> tensor<?x1xbf16>
  return %m : tensor<?x1xbf16>
}

// CHECK-LABEL: func.func @one_axis_after_the_other(
// CHECK:          fuser.linear
// CHECK-NOT:      fuser.conv
func.func @one_axis_after_the_other(%x: tensor<2x3x9x10xf32>, %w: tensor<8x3x3x3xf32> {fuser.param}) -> tensor<2x8x1x1xf32> {
  %y = fuser.conv %x, %w strides [1, 1] dilations [1, 1] before [0, 0] after [0, 0]
      : (tensor<2x3x9x10xf32>, tensor<8x3x3x3xf32>) -> tensor<2x8x7x8xf32>
  %r = fuser.reduce sum %y over [3] : tensor<2x8x7x8xf32> -> tensor<2x8x7x1xf32>
  %m = fuser.reduce mean %r over [2] : tensor<2x8x7x1xf32> -> tensor<2x8x1x1xf32>
  return %m : tensor<2x8x1x1xf32>
}

//--- stays.mlir

// REMARK: not collapsed: other ops need the whole convolution
func.func @needed_whole(%x: tensor<2x3x9x10xf32>, %w: tensor<8x3x3x3xf32> {fuser.param}) -> (tensor<2x8x1x1xf32>, tensor<2x8x7x8xf32>) {
  %y = fuser.conv %x, %w strides [1, 1] dilations [1, 1] before [0, 0] after [0, 0]
      : (tensor<2x3x9x10xf32>, tensor<8x3x3x3xf32>) -> tensor<2x8x7x8xf32>
  %m = fuser.reduce mean %y over [2, 3] : tensor<2x8x7x8xf32> -> tensor<2x8x1x1xf32>
  return %m, %y : tensor<2x8x1x1xf32>, tensor<2x8x7x8xf32>
}

// REMARK: not collapsed: other ops need the whole convolution
func.func @centered(%x: tensor<2x3x9x10xf32>, %w: tensor<8x3x3x3xf32> {fuser.param}) -> tensor<2x8x7x8xf32> {
  %y = fuser.conv %x, %w strides [1, 1] dilations [1, 1] before [0, 0] after [0, 0]
      : (tensor<2x3x9x10xf32>, tensor<8x3x3x3xf32>) -> tensor<2x8x7x8xf32>
  %m = fuser.reduce mean %y over [2, 3] : tensor<2x8x7x8xf32> -> tensor<2x8x1x1xf32>
  %z = fuser.sub %y, %m : (tensor<2x8x7x8xf32>, tensor<2x8x1x1xf32>) -> tensor<2x8x7x8xf32>
  return %z : tensor<2x8x7x8xf32>
}

// A NaN in that tap's weight would be lost.
// REMARK: not collapsed: a tap meets only padding
func.func @idle_tap(%x: tensor<2x3x1x10xf32>, %w: tensor<8x3x3x3xf32> {fuser.param}) -> tensor<2x8x1x1xf32> {
  %y = fuser.conv %x, %w strides [1, 1] dilations [1, 1] before [1, 1] after [1, 1]
      : (tensor<2x3x1x10xf32>, tensor<8x3x3x3xf32>) -> tensor<2x8x1x10xf32>
  %m = fuser.reduce mean %y over [2, 3] : tensor<2x8x1x10xf32> -> tensor<2x8x1x1xf32>
  return %m : tensor<2x8x1x1xf32>
}

// REMARK: not collapsed: the borders would need too many sums
func.func @many_borders(%x: tensor<1x1x400xf32>, %w: tensor<8x1x40xf32> {fuser.param}) -> tensor<1x8x1xf32> {
  %y = fuser.conv %x, %w strides [1] dilations [1] before [0] after [0]
      : (tensor<1x1x400xf32>, tensor<8x1x40xf32>) -> tensor<1x8x361xf32>
  %m = fuser.reduce mean %y over [2] : tensor<1x8x361xf32> -> tensor<1x8x1xf32>
  return %m : tensor<1x8x1xf32>
}

func.func @activation(%x: tensor<2x3x9x10xf32>, %w: tensor<8x3x3x3xf32> {fuser.param}) -> tensor<2x8x1x1xf32> {
  %y = fuser.conv %x, %w strides [1, 1] dilations [1, 1] before [0, 0] after [0, 0]
      : (tensor<2x3x9x10xf32>, tensor<8x3x3x3xf32>) -> tensor<2x8x7x8xf32>
  %a = fuser.relu %y : (tensor<2x8x7x8xf32>) -> tensor<2x8x7x8xf32>
  %m = fuser.reduce mean %a over [2, 3] : tensor<2x8x7x8xf32> -> tensor<2x8x1x1xf32>
  return %m : tensor<2x8x1x1xf32>
}

func.func @maximum(%x: tensor<2x3x9x10xf32>, %w: tensor<8x3x3x3xf32> {fuser.param}) -> tensor<2x8x1x1xf32> {
  %y = fuser.conv %x, %w strides [1, 1] dilations [1, 1] before [0, 0] after [0, 0]
      : (tensor<2x3x9x10xf32>, tensor<8x3x3x3xf32>) -> tensor<2x8x7x8xf32>
  %m = fuser.reduce amax %y over [2, 3] : tensor<2x8x7x8xf32> -> tensor<2x8x1x1xf32>
  return %m : tensor<2x8x1x1xf32>
}

func.func @scale_varies_along_an_axis(%x: tensor<2x3x9x10xf32>, %w: tensor<8x3x3x3xf32> {fuser.param}, %c: tensor<7x1xf32> {fuser.param}) -> tensor<2x8x1x1xf32> {
  %y = fuser.conv %x, %w strides [1, 1] dilations [1, 1] before [0, 0] after [0, 0]
      : (tensor<2x3x9x10xf32>, tensor<8x3x3x3xf32>) -> tensor<2x8x7x8xf32>
  %s = fuser.mul %y, %c : (tensor<2x8x7x8xf32>, tensor<7x1xf32>) -> tensor<2x8x7x8xf32>
  %m = fuser.reduce mean %s over [2, 3] : tensor<2x8x7x8xf32> -> tensor<2x8x1x1xf32>
  return %m : tensor<2x8x1x1xf32>
}

func.func @divisor(%x: tensor<2x3x9x10xf32>, %w: tensor<8x3x3x3xf32> {fuser.param}, %c: tensor<8x1x1xf32> {fuser.param}) -> tensor<2x8x1x1xf32> {
  %y = fuser.conv %x, %w strides [1, 1] dilations [1, 1] before [0, 0] after [0, 0]
      : (tensor<2x3x9x10xf32>, tensor<8x3x3x3xf32>) -> tensor<2x8x7x8xf32>
  %s = fuser.div %c, %y : (tensor<8x1x1xf32>, tensor<2x8x7x8xf32>) -> tensor<2x8x7x8xf32>
  %m = fuser.reduce mean %s over [2, 3] : tensor<2x8x7x8xf32> -> tensor<2x8x1x1xf32>
  return %m : tensor<2x8x1x1xf32>
}

func.func @rounded(%x: tensor<2x3x9x10xf32>, %w: tensor<8x3x3x3xf32> {fuser.param}) -> tensor<2x8x1x1xf32> {
  %y = fuser.conv %x, %w strides [1, 1] dilations [1, 1] before [0, 0] after [0, 0]
      : (tensor<2x3x9x10xf32>, tensor<8x3x3x3xf32>) -> tensor<2x8x7x8xf32>
  %h = fuser.cast %y : (tensor<2x8x7x8xf32>) -> tensor<2x8x7x8xbf16>
  %m = fuser.reduce mean %h over [2, 3] : tensor<2x8x7x8xbf16> -> tensor<2x8x1x1xf32>
  return %m : tensor<2x8x1x1xf32>
}

func.func @part_of_an_axis(%x: tensor<2x3x9x10xf32>, %w: tensor<8x3x3x3xf32> {fuser.param}) -> tensor<2x8x1x2x1xf32> {
  %y = fuser.conv %x, %w strides [1, 1] dilations [1, 1] before [0, 0] after [0, 0]
      : (tensor<2x3x9x10xf32>, tensor<8x3x3x3xf32>) -> tensor<2x8x7x8xf32>
  %r = fuser.reshape %y : tensor<2x8x7x8xf32> -> tensor<2x8x7x2x4xf32>
  %m = fuser.reduce mean %r over [2, 4] : tensor<2x8x7x2x4xf32> -> tensor<2x8x1x2x1xf32>
  return %m : tensor<2x8x1x2x1xf32>
}

func.func @no_channels(%x: tensor<2x0x9x10xf32>, %w: tensor<8x0x3x3xf32> {fuser.param}) -> tensor<2x8x1x1xf32> {
  %y = fuser.conv %x, %w strides [1, 1] dilations [1, 1] before [0, 0] after [0, 0]
      : (tensor<2x0x9x10xf32>, tensor<8x0x3x3xf32>) -> tensor<2x8x7x8xf32>
  %m = fuser.reduce mean %y over [2, 3] : tensor<2x8x7x8xf32> -> tensor<2x8x1x1xf32>
  return %m : tensor<2x8x1x1xf32>
}
