// RUN: split-file %s %t
// RUN: fuser-opt %t/fires.mlir --fuser-simplify=enable-rules=share-repeated-ops | FileCheck %s
// RUN: fuser-check-rules %t/fires.mlir --rule=share-repeated-ops
// RUN: fuser-opt %t/stays.mlir --fuser-simplify=disable-rules=all -o %t/before
// RUN: fuser-opt %t/stays.mlir --fuser-simplify=enable-rules=share-repeated-ops | diff %t/before -

//--- fires.mlir

// CHECK-LABEL: func.func @repeated(
// CHECK-NEXT:    %[[A:.*]] = fuser.exp %arg0
// CHECK-NEXT:    fuser.sub %[[A]], %[[A]]
func.func @repeated(%x: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %a = fuser.exp %x : (tensor<4x8xf32>) -> tensor<4x8xf32>
  %b = fuser.exp %x : (tensor<4x8xf32>) -> tensor<4x8xf32>
  %c = fuser.sub %a, %b : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x8xf32>
  return %c : tensor<4x8xf32>
}

// CHECK-LABEL: func.func @swapped_operands(
// CHECK-NEXT:    %[[A:.*]] = fuser.mul %arg0, %arg1
// CHECK-NEXT:    return %[[A]], %[[A]]
func.func @swapped_operands(%x: tensor<4x8xf32>, %y: tensor<8xf32>) -> (tensor<4x8xf32>, tensor<4x8xf32>) {
  %a = fuser.mul %x, %y : (tensor<4x8xf32>, tensor<8xf32>) -> tensor<4x8xf32>
  %b = fuser.mul %y, %x : (tensor<8xf32>, tensor<4x8xf32>) -> tensor<4x8xf32>
  return %a, %b : tensor<4x8xf32>, tensor<4x8xf32>
}

//--- stays.mlir

func.func @order_matters(%x: tensor<4x8xf32>, %y: tensor<4x8xf32>) -> (tensor<4x8xf32>, tensor<4x8xf32>) {
  %a = fuser.sub %x, %y : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x8xf32>
  %b = fuser.sub %y, %x : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x8xf32>
  return %a, %b : tensor<4x8xf32>, tensor<4x8xf32>
}

func.func @other_attributes(%x: tensor<4x4xf32>) -> (tensor<4x4xf32>, tensor<4x4xf32>) {
  %a = fuser.softmax %x over [0] : tensor<4x4xf32> -> tensor<4x4xf32>
  %b = fuser.softmax %x over [1] : tensor<4x4xf32> -> tensor<4x4xf32>
  return %a, %b : tensor<4x4xf32>, tensor<4x4xf32>
}

func.func @other_types(%x: tensor<4x4xf32>) -> (tensor<4x4xf16>, tensor<4x4xbf16>) {
  %a = fuser.cast %x : (tensor<4x4xf32>) -> tensor<4x4xf16>
  %b = fuser.cast %x : (tensor<4x4xf32>) -> tensor<4x4xbf16>
  return %a, %b : tensor<4x4xf16>, tensor<4x4xbf16>
}
