// RUN: split-file %s %t
// RUN: fuser-opt %t/fires.mlir --fuser-simplify=enable-rules=collapse-slice | FileCheck %s
// RUN: fuser-check-rules %t/fires.mlir --rule=collapse-slice
// RUN: fuser-opt %t/stays.mlir --fuser-simplify=disable-rules=all -o %t/before
// RUN: fuser-opt %t/stays.mlir --fuser-simplify=enable-rules=collapse-slice | diff %t/before -

//--- fires.mlir

// CHECK-LABEL: func.func @features(
// CHECK-DAG:     %[[W:.*]] = fuser.narrow %arg1 dim 0 start 3
// CHECK-DAG:     %[[B:.*]] = fuser.narrow %arg2 dim 0 start 3
// CHECK:         %[[Y:.*]] = fuser.linear %arg0, %[[W]], %[[B]]
// CHECK-NEXT:    return %[[Y]]
func.func @features(
    %x: tensor<?x8xf32>,
    %w: tensor<16x8xf32> {fuser.param},
    %b: tensor<16xf32> {fuser.param}) -> tensor<?x5xf32> {
  %y = fuser.linear %x, %w, %b : (tensor<?x8xf32>, tensor<16x8xf32>, tensor<16xf32>) -> tensor<?x16xf32>
  %s = fuser.narrow %y dim 1 start 3 : tensor<?x16xf32> -> tensor<?x5xf32>
  return %s : tensor<?x5xf32>
}

// CHECK-LABEL: func.func @rows(
// CHECK-NEXT:    %[[X:.*]] = fuser.narrow %arg0 dim 1 start 4
// CHECK-NEXT:    %[[Y:.*]] = fuser.linear %[[X]], %arg1
// CHECK-NEXT:    return %[[Y]]
func.func @rows(%x: tensor<?x5x8xf32>, %w: tensor<16x8xf32> {fuser.param}) -> tensor<?x1x16xf32> {
  %y = fuser.linear %x, %w : (tensor<?x5x8xf32>, tensor<16x8xf32>) -> tensor<?x5x16xf32>
  %s = fuser.narrow %y dim 1 start 4 : tensor<?x5x16xf32> -> tensor<?x1x16xf32>
  return %s : tensor<?x1x16xf32>
}

// CHECK-LABEL: func.func @one_head(
// CHECK:         fuser.linear %arg0, {{.*}} : (tensor<4x8xf32>, tensor<8x8xf32>)
func.func @one_head(%x: tensor<4x8xf32>, %w: tensor<32x8xf32> {fuser.param}) -> tensor<1x4x8xf32> {
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<32x8xf32>) -> tensor<4x32xf32>
  %r = fuser.reshape %y : tensor<4x32xf32> -> tensor<4x4x8xf32>
  %p = fuser.permute %r [1, 0, 2] : tensor<4x4x8xf32> -> tensor<4x4x8xf32>
  %s = fuser.narrow %p dim 0 start 2 : tensor<4x4x8xf32> -> tensor<1x4x8xf32>
  return %s : tensor<1x4x8xf32>
}

//--- stays.mlir

func.func @product_is_needed(
    %x: tensor<4x8xf32>,
    %w: tensor<16x8xf32> {fuser.param}) -> (tensor<4x16xf32>, tensor<4x8xf32>) {
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  %s = fuser.narrow %y dim 1 start 0 : tensor<4x16xf32> -> tensor<4x8xf32>
  return %y, %s : tensor<4x16xf32>, tensor<4x8xf32>
}

func.func @chunks(
    %x: tensor<4x8xf32>,
    %w: tensor<16x8xf32> {fuser.param}) -> (tensor<4x8xf32>, tensor<4x8xf32>) {
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  %s = fuser.narrow %y dim 1 start 0 : tensor<4x16xf32> -> tensor<4x8xf32>
  %t = fuser.narrow %y dim 1 start 8 : tensor<4x16xf32> -> tensor<4x8xf32>
  return %s, %t : tensor<4x8xf32>, tensor<4x8xf32>
}

func.func @slice_crosses_rows(%x: tensor<4x8xf32>, %w: tensor<16x8xf32> {fuser.param}) -> tensor<20xf32> {
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  %r = fuser.reshape %y : tensor<4x16xf32> -> tensor<64xf32>
  %s = fuser.narrow %r dim 0 start 3 : tensor<64xf32> -> tensor<20xf32>
  return %s : tensor<20xf32>
}
