// RUN: fuser-opt %s --fuser-raise-linalg | FileCheck %s --implicit-check-not=linalg.
// RUN: mlir-opt %s --linalg-generalize-named-ops | fuser-opt --fuser-raise-linalg \
// RUN:   | FileCheck %s --implicit-check-not=linalg.

#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
#each = {indexing_maps = [#all, #row, #all], iterator_types = ["parallel", "parallel"]}
#shifted_rows = {indexing_maps = [#all, #row, #row], iterator_types = ["parallel", "reduction"]}
!matrix = tensor<8x4xf32>
!column = tensor<8xf32>

// CHECK-LABEL: @maximum_from_zero
// CHECK: %[[M:.*]] = fuser.reduce amax %arg0 over [1]
// CHECK-NEXT: fuser.relu %[[M]]
func.func @maximum_from_zero(%x: !matrix) -> !column {
  %zero = arith.constant dense<0.0> : !column
  %y = linalg.reduce { arith.maximumf } ins(%x : !matrix) outs(%zero : !column) dimensions = [1]
  return %y : !column
}

// CHECK-LABEL: @sum_from_a_tensor
// CHECK: fuser.reduce sum %arg0 over [1]
// CHECK: fuser.add
func.func @sum_from_a_tensor(%x: !matrix, %start: !column) -> !column {
  %y = linalg.reduce { arith.addf } ins(%x : !matrix) outs(%start : !column) dimensions = [1]
  return %y : !column
}

// CHECK-LABEL: @minimum_that_skips_nan
// CHECK: %[[X:.*]] = fuser.if_equal %arg0, %arg0, %arg0,
// CHECK-NEXT: fuser.reduce amin %[[X]] over [1]
func.func @minimum_that_skips_nan(%x: !matrix) -> (!column, !column) {
  %inf = arith.constant dense<0x7F800000> : !column
  %nan = arith.constant dense<0x7FC00000> : !column
  %y = linalg.reduce { arith.minnumf } ins(%x : !matrix) outs(%inf : !column) dimensions = [1]
  %z = linalg.reduce { arith.minnumf } ins(%x : !matrix) outs(%nan : !column) dimensions = [1]
  return %y, %z : !column, !column
}

// CHECK-LABEL: @sum_of_a_broadcast
// CHECK: %[[X:.*]] = fuser.broadcast {{.*}} -> tensor<8x4xf32>
// CHECK-NEXT: fuser.reduce sum %[[X]] over [1]
func.func @sum_of_a_broadcast(%x: !column) -> !column {
  %empty = tensor.empty() : !matrix
  %copies = linalg.broadcast ins(%x : !column) outs(%empty : !matrix) dimensions = [1]
  %zero = arith.constant dense<0.0> : !column
  %y = linalg.reduce { arith.addf } ins(%copies : !matrix) outs(%zero : !column) dimensions = [1]
  return %y : !column
}

// CHECK-LABEL: @means
// CHECK-DAG: fuser.reduce mean %arg0 over [1]
// CHECK-DAG: %[[S:.*]] = fuser.reduce sum %arg0 over [1]
// CHECK-DAG: fuser.div %[[S]]
func.func @means(%x: !matrix) -> (!column, !column) {
  %zero = arith.constant dense<0.0> : !column
  %quarter = arith.constant dense<0.25> : !column
  %eight = arith.constant dense<8.0> : !column
  %sum = linalg.reduce { arith.addf } ins(%x : !matrix) outs(%zero : !column) dimensions = [1]
  %mean = arith.mulf %quarter, %sum : !column
  %no_mean = arith.divf %sum, %eight : !column
  return %mean, %no_mean : !column, !column
}

// As upstream decomposes linalg.softmax.
// CHECK-LABEL: @softmax
// CHECK-NEXT: %[[Y:.*]] = fuser.softmax %arg0 over [1]
// CHECK-NEXT: return %[[Y]]
func.func @softmax(%x: !matrix) -> !matrix {
  %nan = arith.constant dense<0xFFC00000> : !column
  %zero = arith.constant dense<0.0> : !column
  %empty = tensor.empty() : !matrix
  %top = linalg.reduce { arith.maxnumf } ins(%x : !matrix) outs(%nan : !column) dimensions = [1]
  %terms = linalg.generic #each ins(%x, %top : !matrix, !column) outs(%empty : !matrix) {
  ^bb0(%a: f32, %m: f32, %out: f32):
    %d = arith.subf %a, %m : f32
    %e = math.exp %d : f32
    linalg.yield %e : f32
  } -> !matrix
  %sum = linalg.reduce { arith.addf } ins(%terms : !matrix) outs(%zero : !column) dimensions = [1]
  %y = linalg.generic #each ins(%terms, %sum : !matrix, !column) outs(%empty : !matrix) {
  ^bb0(%e: f32, %s: f32, %out: f32):
    %q = arith.divf %e, %s : f32
    linalg.yield %q : f32
  } -> !matrix
  return %y : !matrix
}

// The sums are of columns, and each row is divided by one of them.
// CHECK-LABEL: @no_softmax
// CHECK-NOT: fuser.softmax
// CHECK: fuser.div
func.func @no_softmax(%x: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %low = arith.constant dense<0xFF800000> : tensor<4xf32>
  %zero = arith.constant dense<0.0> : tensor<4xf32>
  %empty = tensor.empty() : tensor<4x4xf32>
  %top = linalg.reduce { arith.maximumf } ins(%x : tensor<4x4xf32>) outs(%low : tensor<4xf32>) dimensions = [0]
  %tops = linalg.broadcast ins(%top : tensor<4xf32>) outs(%empty : tensor<4x4xf32>) dimensions = [0]
  %shifted = arith.subf %x, %tops : tensor<4x4xf32>
  %terms = math.exp %shifted : tensor<4x4xf32>
  %sum = linalg.reduce { arith.addf } ins(%terms : tensor<4x4xf32>) outs(%zero : tensor<4xf32>) dimensions = [0]
  %sums = linalg.broadcast ins(%sum : tensor<4xf32>) outs(%empty : tensor<4x4xf32>) dimensions = [1]
  %y = arith.divf %terms, %sums : tensor<4x4xf32>
  return %y : tensor<4x4xf32>
}

// With no guard for an infinite maximum, such a row gives NaN.
// CHECK-LABEL: @unguarded_logsumexp
// CHECK-NEXT: %[[L:.*]] = fuser.reduce logsumexp %arg0 over [1]
// CHECK-NEXT: %[[D:.*]] = fuser.sub %[[L]], %[[L]]
// CHECK-NEXT: fuser.add %[[L]], %[[D]]
func.func @unguarded_logsumexp(%x: !matrix) -> !column {
  %low = arith.constant dense<0xFF800000> : !column
  %zero = arith.constant dense<0.0> : !column
  %top = linalg.reduce { arith.maximumf } ins(%x : !matrix) outs(%low : !column) dimensions = [1]
  %sum = linalg.generic #shifted_rows ins(%x, %top : !matrix, !column) outs(%zero : !column) {
  ^bb0(%a: f32, %m: f32, %out: f32):
    %d = arith.subf %a, %m : f32
    %e = math.exp %d : f32
    %s = arith.addf %out, %e : f32
    linalg.yield %s : f32
  } -> !column
  %log = math.log %sum : !column
  %y = arith.addf %top, %log : !column
  return %y : !column
}

// CHECK-LABEL: @logsumexp_from_the_lowest_number
// CHECK-NEXT: %[[L:.*]] = fuser.reduce logsumexp %arg0 over [1]
// CHECK: fuser.if_equal %[[L]]
func.func @logsumexp_from_the_lowest_number(%x: !matrix) -> !column {
  %low = arith.constant dense<-3.40282347E+38> : !column
  %zero = arith.constant dense<0.0> : !column
  %top = linalg.reduce { arith.maximumf } ins(%x : !matrix) outs(%low : !column) dimensions = [1]
  %sum = linalg.generic #shifted_rows ins(%x, %top : !matrix, !column) outs(%zero : !column) {
  ^bb0(%a: f32, %m: f32, %out: f32):
    %d = arith.subf %a, %m : f32
    %e = math.exp %d : f32
    %s = arith.addf %out, %e : f32
    linalg.yield %s : f32
  } -> !column
  %log = math.log %sum : !column
  %y = arith.addf %top, %log : !column
  return %y : !column
}

// CHECK-LABEL: @two_results
// CHECK-DAG: fuser.reduce sum %arg0 over [1]
// CHECK-DAG: %[[Q:.*]] = fuser.square %arg0
// CHECK-DAG: fuser.reduce sum %[[Q]] over [1]
func.func @two_results(%x: !matrix) -> (!column, !column) {
  %zero = arith.constant dense<0.0> : !column
  %y:2 = linalg.generic #shifted_rows ins(%x : !matrix) outs(%zero, %zero : !column, !column) {
  ^bb0(%a: f32, %sum: f32, %squares: f32):
    %q = arith.mulf %a, %a : f32
    %s = arith.addf %a, %sum : f32
    %t = arith.addf %q, %squares : f32
    linalg.yield %s, %t : f32, f32
  } -> (!column, !column)
  return %y#0, %y#1 : !column, !column
}

// CHECK-LABEL: @pool
// CHECK: fuser.unfold %{{.*}} step 2 : {{.*}} -> tensor<2x3x4x3xf32>
// CHECK: fuser.reduce amax
func.func @pool(%x: tensor<2x3x9xf32>) -> tensor<2x3x4xf32> {
  %low = arith.constant dense<0xFF800000> : tensor<2x3x4xf32>
  %window = tensor.empty() : tensor<3xf32>
  %y = linalg.pooling_ncw_max {strides = dense<2> : tensor<1xi64>, dilations = dense<1> : tensor<1xi64>}
      ins(%x, %window : tensor<2x3x9xf32>, tensor<3xf32>) outs(%low : tensor<2x3x4xf32>) -> tensor<2x3x4xf32>
  return %y : tensor<2x3x4xf32>
}
