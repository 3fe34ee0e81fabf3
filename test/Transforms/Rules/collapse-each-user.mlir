// RUN: split-file %s %t
// RUN: fuser-opt %t/fires.mlir --fuser-simplify=enable-rules=collapse-each-user | FileCheck %s
// RUN: fuser-check-rules %t/fires.mlir --rule=collapse-each-user
// RUN: fuser-opt %t/stays.mlir --fuser-simplify=disable-rules=all -o %t/before
// RUN: fuser-opt %t/stays.mlir --fuser-simplify=enable-rules=collapse-each-user | diff %t/before -

//--- fires.mlir

// CHECK-LABEL: func.func @two_reductions(
// CHECK:         %[[A:.*]] = fuser.linear %arg0, {{.*}} -> tensor<?x1xf32>
// CHECK-NEXT:    %[[WIDE:.*]] = fuser.linear %arg0, {{.*}} -> tensor<?x1xf64>
// CHECK-NEXT:    %[[B:.*]] = fuser.cast %[[WIDE]]
// CHECK-NEXT:    return %[[A]], %[[B]]
func.func @two_reductions(
    %x: tensor<?x8xf32>,
    %w: tensor<64x8xf32> {fuser.param},
    %s: tensor<64xf32> {fuser.param}) -> (tensor<?x1xf32>, tensor<?x1xf32>) {
  %y = fuser.linear %x, %w : (tensor<?x8xf32>, tensor<64x8xf32>) -> tensor<?x64xf32>
  %a = fuser.reduce sum %y over [1] : tensor<?x64xf32> -> tensor<?x1xf32>
  %m = fuser.mul %y, %s : (tensor<?x64xf32>, tensor<64xf32>) -> tensor<?x64xf32>
  %b = fuser.reduce mean %m over [1] : tensor<?x64xf32> -> tensor<?x1xf32>
  return %a, %b : tensor<?x1xf32>, tensor<?x1xf32>
}

// CHECK-LABEL: func.func @unused_columns(
// CHECK:         %[[S:.*]] = fuser.linear %arg0, {{.*}} -> tensor<4x8xf32>
// CHECK-NEXT:    %[[T:.*]] = fuser.linear %arg0, {{.*}} -> tensor<4x8xf32>
// CHECK-NEXT:    return %[[S]], %[[T]]
func.func @unused_columns(
    %x: tensor<4x8xf32>,
    %w: tensor<48x8xf32> {fuser.param}) -> (tensor<4x8xf32>, tensor<4x8xf32>) {
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<48x8xf32>) -> tensor<4x48xf32>
  %s = fuser.narrow %y dim 1 start 0 : tensor<4x48xf32> -> tensor<4x8xf32>
  %t = fuser.narrow %y dim 1 start 40 : tensor<4x48xf32> -> tensor<4x8xf32>
  return %s, %t : tensor<4x8xf32>, tensor<4x8xf32>
}

// CHECK-LABEL: func.func @scaled_half_product(
// CHECK-COUNT-2: fuser.linear {{.*}} : (tensor<64x8xf32>, tensor<8x8xf32>)
func.func @scaled_half_product(
    %x: tensor<64x8xbf16>,
    %w: tensor<256x8xbf16> {fuser.param},
    %s: tensor<256xbf16> {fuser.param}) -> (tensor<64x8xbf16>, tensor<64x8xbf16>) {
  %y = fuser.linear %x, %w : (tensor<64x8xbf16>, tensor<256x8xbf16>) -> tensor<64x256xbf16>
  %m = fuser.mul %y, %s : (tensor<64x256xbf16>, tensor<256xbf16>) -> tensor<64x256xbf16>
  %a = fuser.narrow %m dim 1 start 0 : tensor<64x256xbf16> -> tensor<64x8xbf16>
  %b = fuser.narrow %m dim 1 start 80 : tensor<64x256xbf16> -> tensor<64x8xbf16>
  return %a, %b : tensor<64x8xbf16>, tensor<64x8xbf16>
}

//--- stays.mlir

func.func @one_user(%x: tensor<4x8xf32>, %w: tensor<64x8xf32> {fuser.param}) -> tensor<4x1xf32> {
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<64x8xf32>) -> tensor<4x64xf32>
  %a = fuser.reduce sum %y over [1] : tensor<4x64xf32> -> tensor<4x1xf32>
  return %a : tensor<4x1xf32>
}

func.func @one_user_is_not_linear(
    %x: tensor<4x8xf32>,
    %w: tensor<64x8xf32> {fuser.param}) -> (tensor<4x1xf32>, tensor<4x1xf32>, tensor<4x1xf32>) {
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<64x8xf32>) -> tensor<4x64xf32>
  %a = fuser.reduce sum %y over [1] : tensor<4x64xf32> -> tensor<4x1xf32>
  %b = fuser.reduce mean %y over [1] : tensor<4x64xf32> -> tensor<4x1xf32>
  %c = fuser.reduce amax %y over [1] : tensor<4x64xf32> -> tensor<4x1xf32>
  return %a, %b, %c : tensor<4x1xf32>, tensor<4x1xf32>, tensor<4x1xf32>
}

func.func @chunks_cover_the_product(
    %x: tensor<4x8xf32>,
    %w: tensor<16x8xf32> {fuser.param}) -> (tensor<4x8xf32>, tensor<4x8xf32>) {
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  %s = fuser.narrow %y dim 1 start 0 : tensor<4x16xf32> -> tensor<4x8xf32>
  %t = fuser.narrow %y dim 1 start 8 : tensor<4x16xf32> -> tensor<4x8xf32>
  return %s, %t : tensor<4x8xf32>, tensor<4x8xf32>
}

func.func @users_of_a_reduction(
    %x: tensor<4x8x8xf32>,
    %w: tensor<64x8xf32> {fuser.param}) -> (tensor<4x1x1xf32>, tensor<4x1x1xf32>) {
  %y = fuser.linear %x, %w : (tensor<4x8x8xf32>, tensor<64x8xf32>) -> tensor<4x8x64xf32>
  %r = fuser.reduce sum %y over [1] : tensor<4x8x64xf32> -> tensor<4x1x64xf32>
  %a = fuser.reduce sum %r over [2] : tensor<4x1x64xf32> -> tensor<4x1x1xf32>
  %b = fuser.reduce mean %r over [2] : tensor<4x1x64xf32> -> tensor<4x1x1xf32>
  return %a, %b : tensor<4x1x1xf32>, tensor<4x1x1xf32>
}
