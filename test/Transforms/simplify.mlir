// RUN: fuser-opt %s --allow-unregistered-dialect --fuser-simplify | FileCheck %s
// RUN: fuser-opt %s --allow-unregistered-dialect --fuser-simplify=disable-rules=all | FileCheck %s --check-prefix=OFF
// RUN: fuser-opt %s --allow-unregistered-dialect --fuser-simplify=disable-rules=collapse-reduction | FileCheck %s --check-prefix=OFF
// RUN: not fuser-opt %s --allow-unregistered-dialect --fuser-simplify=disable-rules=fold 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// RUN: fuser-opt %s --allow-unregistered-dialect --fuser-simplify --remarks-filter=fuser-simplify -o %t 2>&1 \
// RUN:   | FileCheck %s --check-prefix=REMARK

// UNKNOWN: error: unknown rule 'fold'; the rules are {{.*}}fold-scale

// Other dialects' ops are neither folded nor dropped.
// CHECK-LABEL: func.func @among_other_ops
// CHECK:         arith.constant 0 : i32
// CHECK-NEXT:    arith.addi
// CHECK-NEXT:    %[[X:.*]] = "other.source"
// CHECK-NEXT:    "other.loop"
// CHECK-NEXT:      %[[W:.*]] = fuser.reduce sum %arg0
// CHECK-NEXT:      %[[Y:.*]] = fuser.linear %[[X]], %[[W]]
// CHECK-NEXT:      "other.yield"(%[[Y]])
// OFF-LABEL:   func.func @among_other_ops
// OFF:           %[[Y:.*]] = fuser.linear
// OFF-NEXT:      fuser.reduce sum %[[Y]]
// REMARK-DAG: simplify.mlir:[[@LINE+7]]:{{.*}}[Passed] collapse-reduction {{.*}}the sum moves into the weight{{.*}}SavedFlops=1024
func.func @among_other_ops(%w: tensor<16x8xf32> {fuser.param}, %n: i32) {
  %zero = arith.constant 0 : i32
  %unused = arith.addi %n, %zero : i32
  %x = "other.source"() : () -> tensor<4x8xf32>
  "other.loop"() ({
    %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
    %s = fuser.reduce sum %y over [1] : tensor<4x16xf32> -> tensor<4x1xf32>
    "other.yield"(%s) : (tensor<4x1xf32>) -> ()
  }) : () -> ()
  return
}

// CHECK-LABEL: func.func @product_stays_out_of_the_loop
// CHECK-NEXT:    %[[Y:.*]] = fuser.linear %arg0, %arg1
// CHECK-NEXT:    "other.loop"
// CHECK-NEXT:      fuser.reduce sum %[[Y]]
func.func @product_stays_out_of_the_loop(%x: tensor<4x8xf32>, %w: tensor<16x8xf32> {fuser.param}) {
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32>
  "other.loop"() ({
    %s = fuser.reduce sum %y over [1] : tensor<4x16xf32> -> tensor<4x1xf32>
    "other.yield"(%s) : (tensor<4x1xf32>) -> ()
  }) : () -> ()
  return
}

// CHECK-LABEL: func.func @constants_are_parameters
// CHECK:         %[[W:.*]] = fuser.mul
// CHECK-NEXT:    %[[Y:.*]] = fuser.linear %arg0, %[[W]]
// CHECK-NEXT:    return %[[Y]]
func.func @constants_are_parameters(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %w = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>
  %two = fuser.constant 2.0 : tensor<f32>
  %y = fuser.linear %x, %w : (tensor<1x2xf32>, tensor<2x2xf32>) -> tensor<1x2xf32>
  %z = fuser.mul %y, %two : (tensor<1x2xf32>, tensor<f32>) -> tensor<1x2xf32>
  return %z : tensor<1x2xf32>
}

// REMARK-DAG: simplify.mlir:[[@LINE+4]]:{{.*}}[Missed] collapse-reduction {{.*}}not collapsed: `y` is also an output
func.func @missed(%x: tensor<4x8xf32>, %w: tensor<16x8xf32> {fuser.param})
    -> (tensor<4x16xf32>, tensor<4x1xf32>) {
  %y = fuser.linear %x, %w : (tensor<4x8xf32>, tensor<16x8xf32>) -> tensor<4x16xf32> loc("y")
  %s = fuser.reduce sum %y over [1] : tensor<4x16xf32> -> tensor<4x1xf32>
  return %y, %s : tensor<4x16xf32>, tensor<4x1xf32>
}
