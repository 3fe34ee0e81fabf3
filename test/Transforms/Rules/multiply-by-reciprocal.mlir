// RUN: split-file %s %t
// RUN: fuser-opt %t/fires.mlir --fuser-simplify=enable-rules=multiply-by-reciprocal | FileCheck %s
// RUN: fuser-check-rules %t/fires.mlir --rule=multiply-by-reciprocal
// RUN: fuser-opt %t/stays.mlir --fuser-simplify=disable-rules=all -o %t/before
// RUN: fuser-opt %t/stays.mlir --fuser-simplify=enable-rules=multiply-by-reciprocal | diff %t/before -

//--- fires.mlir

// CHECK-LABEL: func.func @number(
// CHECK-NEXT:    %[[C:.*]] = fuser.constant 2.500000e-01
// CHECK-NEXT:    fuser.mul %arg0, %[[C]] {{.*}} -> tensor<?x8xbf16>
func.func @number(%x: tensor<?x8xbf16>) -> tensor<?x8xbf16> {
  %four = fuser.constant 4.0 : tensor<bf16>
  %a = fuser.div %x, %four : (tensor<?x8xbf16>, tensor<bf16>) -> tensor<?x8xbf16>
  return %a : tensor<?x8xbf16>
}

//--- stays.mlir

func.func @swapped_operands(%x: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %four = fuser.constant 4.0 : tensor<f32>
  %a = fuser.div %four, %x : (tensor<f32>, tensor<4x8xf32>) -> tensor<4x8xf32>
  return %a : tensor<4x8xf32>
}

func.func @no_number(%x: tensor<4x8xf32>, %s: tensor<8xf32> {fuser.param}) -> tensor<4x8xf32> {
  %a = fuser.div %x, %s : (tensor<4x8xf32>, tensor<8xf32>) -> tensor<4x8xf32>
  return %a : tensor<4x8xf32>
}

func.func @zero(%x: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %zero = fuser.constant 0.0 : tensor<f32>
  %a = fuser.div %x, %zero : (tensor<4x8xf32>, tensor<f32>) -> tensor<4x8xf32>
  return %a : tensor<4x8xf32>
}

func.func @reciprocal_is_subnormal(%x: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %huge = fuser.constant 2.0e+38 : tensor<f32>
  %a = fuser.div %x, %huge : (tensor<4x8xf32>, tensor<f32>) -> tensor<4x8xf32>
  return %a : tensor<4x8xf32>
}

func.func @in_prepare(%w: tensor<4x8xf32> {fuser.param}) -> tensor<4x8xf32> {
  %three = fuser.constant 3.0 : tensor<f32>
  %a = fuser.div %w, %three : (tensor<4x8xf32>, tensor<f32>) -> tensor<4x8xf32>
  return %a : tensor<4x8xf32>
}
