// RUN: fuser-opt --fuser-find-attention %s | FileCheck %s

// CHECK-LABEL: func @quotient(
// CHECK-NEXT:    fuser.permute
// CHECK-NEXT:    kernel.attention
// CHECK-NOT:     fuser.exp
func.func @quotient(%q: tensor<2x128x64xf32>, %k: tensor<2x64x128xf32>, %v: tensor<2x128x64xf32>) -> tensor<2x128x64xf32> {
  %x = fuser.matmul %q, %k : (tensor<2x128x64xf32>, tensor<2x64x128xf32>) -> tensor<2x128x128xf32>
  %m = fuser.reduce amax %x over [2] : tensor<2x128x128xf32> -> tensor<2x128x1xf32>
  %d = fuser.sub %x, %m : (tensor<2x128x128xf32>, tensor<2x128x1xf32>) -> tensor<2x128x128xf32>
  %e = fuser.exp %d : (tensor<2x128x128xf32>) -> tensor<2x128x128xf32>
  %s = fuser.reduce sum %e over [2] : tensor<2x128x128xf32> -> tensor<2x128x1xf32>
  %w = fuser.div %e, %s : (tensor<2x128x128xf32>, tensor<2x128x1xf32>) -> tensor<2x128x128xf32>
  %z = fuser.matmul %w, %v : (tensor<2x128x128xf32>, tensor<2x128x64xf32>) -> tensor<2x128x64xf32>
  return %z : tensor<2x128x64xf32>
}

// CHECK-LABEL: func @divided_after_the_product(
// CHECK-NEXT:    fuser.permute
// CHECK-NEXT:    kernel.attention
// CHECK-NOT:     fuser.exp
func.func @divided_after_the_product(%q: tensor<2x128x64xf32>, %k: tensor<2x64x128xf32>, %v: tensor<2x128x64xf32>) -> tensor<2x128x64xf32> {
  %x = fuser.matmul %q, %k : (tensor<2x128x64xf32>, tensor<2x64x128xf32>) -> tensor<2x128x128xf32>
  %m = fuser.reduce amax %x over [2] : tensor<2x128x128xf32> -> tensor<2x128x1xf32>
  %d = fuser.sub %x, %m : (tensor<2x128x128xf32>, tensor<2x128x1xf32>) -> tensor<2x128x128xf32>
  %e = fuser.exp %d : (tensor<2x128x128xf32>) -> tensor<2x128x128xf32>
  %s = fuser.reduce sum %e over [2] : tensor<2x128x128xf32> -> tensor<2x128x1xf32>
  %p = fuser.matmul %e, %v : (tensor<2x128x128xf32>, tensor<2x128x64xf32>) -> tensor<2x128x64xf32>
  %z = fuser.div %p, %s : (tensor<2x128x64xf32>, tensor<2x128x1xf32>) -> tensor<2x128x64xf32>
  return %z : tensor<2x128x64xf32>
}

// CHECK-LABEL: func @shifted(
// CHECK-NEXT:    fuser.permute
// CHECK-NEXT:    kernel.attention
// CHECK-NOT:     fuser.exp
func.func @shifted(%q: tensor<2x128x64xf32>, %k: tensor<2x64x128xf32>, %v: tensor<2x128x64xf32>) -> tensor<2x128x64xf32> {
  %x = fuser.matmul %q, %k : (tensor<2x128x64xf32>, tensor<2x64x128xf32>) -> tensor<2x128x128xf32>
  %m = fuser.reduce amax %x over [2] : tensor<2x128x128xf32> -> tensor<2x128x1xf32>
  %d = fuser.sub %x, %m : (tensor<2x128x128xf32>, tensor<2x128x1xf32>) -> tensor<2x128x128xf32>
  %w = fuser.softmax %d over [2] : tensor<2x128x128xf32> -> tensor<2x128x128xf32>
  %z = fuser.matmul %w, %v : (tensor<2x128x128xf32>, tensor<2x128x64xf32>) -> tensor<2x128x64xf32>
  return %z : tensor<2x128x64xf32>
}

// CHECK-LABEL: func @from_logarithms(
// CHECK-NEXT:    fuser.permute
// CHECK-NEXT:    kernel.attention
// CHECK-NOT:     fuser.exp
func.func @from_logarithms(%q: tensor<2x128x64xf32>, %k: tensor<2x64x128xf32>, %v: tensor<2x128x64xf32>) -> tensor<2x128x64xf32> {
  %x = fuser.matmul %q, %k : (tensor<2x128x64xf32>, tensor<2x64x128xf32>) -> tensor<2x128x128xf32>
  %d = fuser.log_softmax %x over [2] : tensor<2x128x128xf32> -> tensor<2x128x128xf32>
  %e = fuser.exp %d : (tensor<2x128x128xf32>) -> tensor<2x128x128xf32>
  %z = fuser.matmul %e, %v : (tensor<2x128x128xf32>, tensor<2x128x64xf32>) -> tensor<2x128x64xf32>
  return %z : tensor<2x128x64xf32>
}

// A row of the lowest float would give ones.
// CHECK-LABEL: func @by_logsumexp(
// CHECK-NOT:     fuser.softmax
// CHECK:         fuser.exp
func.func @by_logsumexp(%q: tensor<2x128x64xf32>, %k: tensor<2x64x128xf32>, %v: tensor<2x128x64xf32>) -> tensor<2x128x64xf32> {
  %x = fuser.matmul %q, %k : (tensor<2x128x64xf32>, tensor<2x64x128xf32>) -> tensor<2x128x128xf32>
  %m = fuser.reduce logsumexp %x over [2] : tensor<2x128x128xf32> -> tensor<2x128x1xf32>
  %d = fuser.sub %x, %m : (tensor<2x128x128xf32>, tensor<2x128x1xf32>) -> tensor<2x128x128xf32>
  %e = fuser.exp %d : (tensor<2x128x128xf32>) -> tensor<2x128x128xf32>
  %z = fuser.matmul %e, %v : (tensor<2x128x128xf32>, tensor<2x128x64xf32>) -> tensor<2x128x64xf32>
  return %z : tensor<2x128x64xf32>
}

// CHECK-LABEL: func @other_dims(
// CHECK-NOT:     fuser.softmax
// CHECK:         fuser.exp
func.func @other_dims(%q: tensor<2x128x64xf32>, %k: tensor<2x64x128xf32>, %v: tensor<2x128x64xf32>) -> tensor<2x128x64xf32> {
  %x = fuser.matmul %q, %k : (tensor<2x128x64xf32>, tensor<2x64x128xf32>) -> tensor<2x128x128xf32>
  %m = fuser.reduce amax %x over [1] : tensor<2x128x128xf32> -> tensor<2x1x128xf32>
  %d = fuser.sub %x, %m : (tensor<2x128x128xf32>, tensor<2x1x128xf32>) -> tensor<2x128x128xf32>
  %e = fuser.exp %d : (tensor<2x128x128xf32>) -> tensor<2x128x128xf32>
  %s = fuser.reduce sum %e over [2] : tensor<2x128x128xf32> -> tensor<2x128x1xf32>
  %w = fuser.div %e, %s : (tensor<2x128x128xf32>, tensor<2x128x1xf32>) -> tensor<2x128x128xf32>
  %z = fuser.matmul %w, %v : (tensor<2x128x128xf32>, tensor<2x128x64xf32>) -> tensor<2x128x64xf32>
  return %z : tensor<2x128x64xf32>
}
