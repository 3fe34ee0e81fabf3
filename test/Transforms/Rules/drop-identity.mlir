// RUN: split-file %s %t
// RUN: fuser-opt %t/fires.mlir --fuser-simplify=enable-rules=drop-identity | FileCheck %s
// RUN: fuser-check-rules %t/fires.mlir --rule=drop-identity
// RUN: fuser-opt %t/stays.mlir --fuser-simplify=disable-rules=all -o %t/before
// RUN: fuser-opt %t/stays.mlir --fuser-simplify=enable-rules=drop-identity | diff %t/before -
// RUN: fuser-opt %t/stays.mlir --fuser-simplify=enable-rules=drop-identity --remarks-filter=fuser-simplify 2>&1 \
// RUN:   | FileCheck %s --check-prefix=REMARK

//--- fires.mlir

// CHECK-LABEL: func.func @each_identity(
// CHECK-NEXT:    return %arg0
func.func @each_identity(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %one = fuser.constant 1.0 : tensor<f32>
  %zero = fuser.constant 0.0 : tensor<f32>
  %a = fuser.mul %x, %one : (tensor<?x8xf32>, tensor<f32>) -> tensor<?x8xf32>
  %b = fuser.div %a, %one : (tensor<?x8xf32>, tensor<f32>) -> tensor<?x8xf32>
  %c = fuser.sub %b, %zero : (tensor<?x8xf32>, tensor<f32>) -> tensor<?x8xf32>
  %d = fuser.pow %c, %one : (tensor<?x8xf32>, tensor<f32>) -> tensor<?x8xf32>
  %e = fuser.neg %d : (tensor<?x8xf32>) -> tensor<?x8xf32>
  %f = fuser.neg %e : (tensor<?x8xf32>) -> tensor<?x8xf32>
  return %f : tensor<?x8xf32>
}

// CHECK-LABEL: func.func @swapped_operands(
// CHECK-NEXT:    return %arg0
func.func @swapped_operands(%x: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %one = fuser.constant 1.0 : tensor<f32>
  %a = fuser.mul %one, %x : (tensor<f32>, tensor<4x8xf32>) -> tensor<4x8xf32>
  return %a : tensor<4x8xf32>
}

//--- stays.mlir

func.func @adding_zero_changes_minus_zero(%x: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %zero = fuser.constant 0.0 : tensor<f32>
  %a = fuser.add %x, %zero : (tensor<4x8xf32>, tensor<f32>) -> tensor<4x8xf32>
  return %a : tensor<4x8xf32>
}

func.func @so_does_subtracting_minus_zero(%x: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %zero = fuser.constant -0.0 : tensor<f32>
  %a = fuser.sub %x, %zero : (tensor<4x8xf32>, tensor<f32>) -> tensor<4x8xf32>
  return %a : tensor<4x8xf32>
}

func.func @reciprocal(%x: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %one = fuser.constant 1.0 : tensor<f32>
  %a = fuser.div %one, %x : (tensor<f32>, tensor<4x8xf32>) -> tensor<4x8xf32>
  return %a : tensor<4x8xf32>
}

func.func @broadcasts(%x: tensor<4x1xf32>) -> tensor<4x8xf32> {
  %one = fuser.constant 1.0 : tensor<8xf32>
  %a = fuser.mul %x, %one : (tensor<4x1xf32>, tensor<8xf32>) -> tensor<4x8xf32>
  return %a : tensor<4x8xf32>
}

func.func @cast_rounds_even_to_the_same_type(%x: tensor<4x8xf16>) -> tensor<4x8xf16> {
  %e = fuser.exp %x : (tensor<4x8xf16>) -> tensor<4x8xf16>
  %a = fuser.cast %e : (tensor<4x8xf16>) -> tensor<4x8xf16>
  return %a : tensor<4x8xf16>
}

func.func @times_zero_keeps_nan(%x: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %zero = fuser.constant 0.0 : tensor<f32>
  %a = fuser.mul %x, %zero : (tensor<4x8xf32>, tensor<f32>) -> tensor<4x8xf32>
  return %a : tensor<4x8xf32>
}

// REMARK: [Missed] drop-identity {{.*}}Function=difference_with_itself {{.*}}not dropped: t - t is NaN where t is not finite
func.func @difference_with_itself(%x: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %a = fuser.sub %x, %x : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x8xf32>
  return %a : tensor<4x8xf32>
}

func.func @broadcasts_open_rows(%x: tensor<?x1xf32>) -> tensor<?x8xf32> {
  %one = fuser.constant 1.0 : tensor<8xf32>
  %a = fuser.mul %x, %one : (tensor<?x1xf32>, tensor<8xf32>) -> tensor<?x8xf32>
  return %a : tensor<?x8xf32>
}
