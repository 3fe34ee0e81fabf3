// RUN: split-file %s %t
// RUN: fuser-opt %t/fires.mlir --fuser-simplify=enable-rules=hoist-slice | FileCheck %s
// RUN: fuser-check-rules %t/fires.mlir --rule=hoist-slice
// RUN: fuser-opt %t/stays.mlir --fuser-simplify=disable-rules=all -o %t/before
// RUN: fuser-opt %t/stays.mlir --fuser-simplify=enable-rules=hoist-slice | diff %t/before -

//--- fires.mlir

// CHECK-LABEL: func.func @through_a_norm(
// CHECK-NEXT:    %[[S:.*]] = fuser.narrow %arg0 dim 1 start 4 {{.*}} -> tensor<?x1x8xf32>
// CHECK-NEXT:    %[[N:.*]] = fuser.normalize %[[S]]
// CHECK-NEXT:    %[[A:.*]] = fuser.mul %arg1, %[[N]]
// CHECK-NEXT:    return %[[A]]
func.func @through_a_norm(%x: tensor<?x5x8xf32>, %g: tensor<8xf32> {fuser.param}) -> tensor<?x1x8xf32> {
  %n = fuser.normalize %x over [2] eps 1.0e-05 : tensor<?x5x8xf32> -> tensor<?x5x8xf32>
  %a = fuser.mul %g, %n : (tensor<8xf32>, tensor<?x5x8xf32>) -> tensor<?x5x8xf32>
  %s = fuser.narrow %a dim 1 start 4 : tensor<?x5x8xf32> -> tensor<?x1x8xf32>
  return %s : tensor<?x1x8xf32>
}

// CHECK-LABEL: func.func @through_branches_that_meet(
// CHECK-NEXT:    %[[S:.*]] = fuser.narrow %arg0 dim 1 start 2
// CHECK-NEXT:    %[[E:.*]] = fuser.exp %[[S]]
// CHECK-NEXT:    %[[G:.*]] = fuser.sigmoid %[[E]]
// CHECK-NEXT:    fuser.mul %[[E]], %[[G]]
func.func @through_branches_that_meet(%x: tensor<4x8xf32>) -> tensor<4x3xf32> {
  %e = fuser.exp %x : (tensor<4x8xf32>) -> tensor<4x8xf32>
  %g = fuser.sigmoid %e : (tensor<4x8xf32>) -> tensor<4x8xf32>
  %a = fuser.mul %e, %g : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x8xf32>
  %s = fuser.narrow %a dim 1 start 2 : tensor<4x8xf32> -> tensor<4x3xf32>
  return %s : tensor<4x3xf32>
}

// CHECK-LABEL: func.func @through_views(
// CHECK-NEXT:    fuser.narrow %arg0 dim 2 start 1 {{.*}} -> tensor<4x6x2xf32>
func.func @through_views(%x: tensor<4x6x8xf32>) -> tensor<2x24xf32> {
  %e = fuser.exp %x : (tensor<4x6x8xf32>) -> tensor<4x6x8xf32>
  %p = fuser.permute %e [2, 0, 1] : tensor<4x6x8xf32> -> tensor<8x4x6xf32>
  %r = fuser.reshape %p : tensor<8x4x6xf32> -> tensor<8x24xf32>
  %s = fuser.narrow %r dim 0 start 1 : tensor<8x24xf32> -> tensor<2x24xf32>
  return %s : tensor<2x24xf32>
}

//--- stays.mlir

func.func @whole_is_needed(%x: tensor<4x8xf32>) -> (tensor<4x8xf32>, tensor<4x2xf32>) {
  %e = fuser.exp %x : (tensor<4x8xf32>) -> tensor<4x8xf32>
  %s = fuser.narrow %e dim 1 start 0 : tensor<4x8xf32> -> tensor<4x2xf32>
  return %e, %s : tensor<4x8xf32>, tensor<4x2xf32>
}

func.func @other_slice_is_needed(%x: tensor<4x8xf32>) -> (tensor<4x2xf32>, tensor<4x2xf32>) {
  %e = fuser.exp %x : (tensor<4x8xf32>) -> tensor<4x8xf32>
  %s = fuser.narrow %e dim 1 start 0 : tensor<4x8xf32> -> tensor<4x2xf32>
  %t = fuser.narrow %e dim 1 start 1 : tensor<4x8xf32> -> tensor<4x2xf32>
  return %s, %t : tensor<4x2xf32>, tensor<4x2xf32>
}

func.func @op_mixes_along_the_dim(%x: tensor<4x8xf32>) -> tensor<4x2xf32> {
  %e = fuser.softmax %x over [1] : tensor<4x8xf32> -> tensor<4x8xf32>
  %s = fuser.narrow %e dim 1 start 0 : tensor<4x8xf32> -> tensor<4x2xf32>
  return %s : tensor<4x2xf32>
}

func.func @reshape_joins_the_dim(%x: tensor<4x8xf32>) -> tensor<5xf32> {
  %r = fuser.reshape %x : tensor<4x8xf32> -> tensor<32xf32>
  %s = fuser.narrow %r dim 0 start 0 : tensor<32xf32> -> tensor<5xf32>
  return %s : tensor<5xf32>
}

func.func @empty_slice_of_one(%x: tensor<4x1xf32>) -> tensor<4x0xf32> {
  %e = fuser.exp %x : (tensor<4x1xf32>) -> tensor<4x1xf32>
  %s = fuser.narrow %e dim 1 start 0 : tensor<4x1xf32> -> tensor<4x0xf32>
  return %s : tensor<4x0xf32>
}

func.func @empty_reshape_changes_the_size(%x: tensor<0x4xf32>) -> tensor<0x2xf32> {
  %r = fuser.reshape %x : tensor<0x4xf32> -> tensor<0x6xf32>
  %s = fuser.narrow %r dim 1 start 4 : tensor<0x6xf32> -> tensor<0x2xf32>
  return %s : tensor<0x2xf32>
}
