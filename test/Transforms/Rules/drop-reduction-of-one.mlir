// RUN: split-file %s %t
// RUN: fuser-opt %t/fires.mlir --fuser-simplify=enable-rules=drop-reduction-of-one | FileCheck %s
// RUN: fuser-check-rules %t/fires.mlir --rule=drop-reduction-of-one
// RUN: fuser-opt %t/stays.mlir --fuser-simplify=disable-rules=all -o %t/before
// RUN: fuser-opt %t/stays.mlir --fuser-simplify=enable-rules=drop-reduction-of-one | diff %t/before -
// RUN: fuser-opt %t/stays.mlir --fuser-simplify=enable-rules=drop-reduction-of-one --remarks-filter=fuser-simplify 2>&1 \
// RUN:   | FileCheck %s --check-prefix=REMARK

//--- fires.mlir

// CHECK-LABEL: func.func @each_kind(
// CHECK-NEXT:    return %arg0
func.func @each_kind(%x: tensor<?x1xf32>) -> tensor<?x1xf32> {
  %a = fuser.reduce sum %x over [1] : tensor<?x1xf32> -> tensor<?x1xf32>
  %b = fuser.reduce mean %a over [1] : tensor<?x1xf32> -> tensor<?x1xf32>
  %c = fuser.reduce amax %b over [1] : tensor<?x1xf32> -> tensor<?x1xf32>
  %d = fuser.reduce amin %c over [1] : tensor<?x1xf32> -> tensor<?x1xf32>
  %e = fuser.reduce logsumexp %d over [1] : tensor<?x1xf32> -> tensor<?x1xf32>
  return %e : tensor<?x1xf32>
}

//--- stays.mlir

func.func @several_elements(%x: tensor<4x1xf32>) -> tensor<1x1xf32> {
  %a = fuser.reduce sum %x over [0, 1] : tensor<4x1xf32> -> tensor<1x1xf32>
  return %a : tensor<1x1xf32>
}

func.func @open_size(%x: tensor<?x1xf32>) -> tensor<1x1xf32> {
  %a = fuser.reduce logsumexp %x over [0] : tensor<?x1xf32> -> tensor<1x1xf32>
  return %a : tensor<1x1xf32>
}

func.func @no_elements(%x: tensor<4x0xf32>) -> tensor<4x1xf32> {
  %a = fuser.reduce sum %x over [1] : tensor<4x0xf32> -> tensor<4x1xf32>
  return %a : tensor<4x1xf32>
}

// REMARK: [Missed] drop-reduction-of-one {{.*}}Function=softmax_of_infinity_is_nan {{.*}}not dropped: the softmax of one element is NaN if that is infinite
func.func @softmax_of_infinity_is_nan(%x: tensor<4x1xf32>) -> tensor<4x1xf32> {
  %a = fuser.softmax %x over [1] : tensor<4x1xf32> -> tensor<4x1xf32>
  return %a : tensor<4x1xf32>
}

func.func @variance_of_infinity_is_nan(%x: tensor<4x1xf32>) -> tensor<4x1xf32> {
  %a = fuser.var %x over [1] correction 0.0 : tensor<4x1xf32> -> tensor<4x1xf32>
  return %a : tensor<4x1xf32>
}
