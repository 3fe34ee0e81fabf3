// RUN: fuser-opt %s --fuser-raise-linalg | FileCheck %s --implicit-check-not=linalg. \
// RUN:   --implicit-check-not=arith. --implicit-check-not=math.
// RUN: mlir-opt %s --convert-elementwise-to-linalg --linalg-generalize-named-ops \
// RUN:   | fuser-opt --fuser-raise-linalg | FileCheck %s --implicit-check-not=linalg.

!matrix = tensor<8x8xf32>
!mask = tensor<8x8xi1>

// CHECK-LABEL: @named
// CHECK-NEXT: %[[S:.*]] = fuser.sub %arg0, %arg1
// CHECK-NEXT: %[[T:.*]] = fuser.tanh %[[S]]
// CHECK-NEXT: %[[M:.*]] = fuser.maximum %[[T]], %arg1
// CHECK-NEXT: %[[P:.*]] = fuser.permute %[[M]] [1, 0]
// CHECK-NEXT: return %[[P]]
func.func @named(%a: !matrix, %b: !matrix) -> !matrix {
  %empty = tensor.empty() : !matrix
  %0 = linalg.sub ins(%a, %b : !matrix, !matrix) outs(%empty : !matrix) -> !matrix
  %1 = linalg.elementwise kind=#linalg.elementwise_kind<tanh> ins(%0 : !matrix) outs(%empty : !matrix) -> !matrix
  %2 = linalg.map { arith.maximumf } ins(%1, %b : !matrix, !matrix) outs(%empty : !matrix)
  %3 = linalg.transpose ins(%2 : !matrix) outs(%empty : !matrix) permutation = [1, 0]
  return %3 : !matrix
}

// CHECK-LABEL: @reads_its_destination_and_a_transpose
// CHECK-DAG: fuser.permute %arg1 [1, 0]
// CHECK: fuser.sub
func.func @reads_its_destination_and_a_transpose(%a: !matrix, %b: !matrix) -> !matrix {
  %y = linalg.generic {indexing_maps = [affine_map<(i, j) -> (j, i)>, affine_map<(i, j) -> (i, j)>],
                       iterator_types = ["parallel", "parallel"]} ins(%a : !matrix) outs(%b : !matrix) {
  ^bb0(%in: f32, %out: f32):
    %d = arith.subf %out, %in : f32
    linalg.yield %d : f32
  } -> !matrix
  return %y : !matrix
}

// CHECK-LABEL: @comparisons
// CHECK: fuser.if_equal %arg0, %arg1, %arg0,
// CHECK: fuser.if_less %arg1, %arg0, %arg0,
func.func @comparisons(%a: !matrix, %b: !matrix)
    -> (!matrix, !matrix, !matrix, !matrix, !matrix, !matrix, !matrix,
        !matrix, !matrix, !matrix, !matrix, !matrix, !matrix, !matrix) {
  %seven = arith.constant dense<7.0> : !matrix
  %is_oeq = arith.cmpf oeq, %a, %b : !matrix
  %oeq = arith.select %is_oeq, %a, %seven : !mask, !matrix
  %is_ogt = arith.cmpf ogt, %a, %b : !matrix
  %ogt = arith.select %is_ogt, %a, %seven : !mask, !matrix
  %is_oge = arith.cmpf oge, %a, %b : !matrix
  %oge = arith.select %is_oge, %a, %seven : !mask, !matrix
  %is_olt = arith.cmpf olt, %a, %b : !matrix
  %olt = arith.select %is_olt, %a, %seven : !mask, !matrix
  %is_ole = arith.cmpf ole, %a, %b : !matrix
  %ole = arith.select %is_ole, %a, %seven : !mask, !matrix
  %is_one = arith.cmpf one, %a, %b : !matrix
  %one = arith.select %is_one, %a, %seven : !mask, !matrix
  %is_ord = arith.cmpf ord, %a, %b : !matrix
  %ord = arith.select %is_ord, %a, %seven : !mask, !matrix
  %is_ueq = arith.cmpf ueq, %a, %b : !matrix
  %ueq = arith.select %is_ueq, %a, %seven : !mask, !matrix
  %is_ugt = arith.cmpf ugt, %a, %b : !matrix
  %ugt = arith.select %is_ugt, %a, %seven : !mask, !matrix
  %is_uge = arith.cmpf uge, %a, %b : !matrix
  %uge = arith.select %is_uge, %a, %seven : !mask, !matrix
  %is_ult = arith.cmpf ult, %a, %b : !matrix
  %ult = arith.select %is_ult, %a, %seven : !mask, !matrix
  %is_ule = arith.cmpf ule, %a, %b : !matrix
  %ule = arith.select %is_ule, %a, %seven : !mask, !matrix
  %is_une = arith.cmpf une, %a, %b : !matrix
  %une = arith.select %is_une, %a, %seven : !mask, !matrix
  %is_uno = arith.cmpf uno, %a, %b : !matrix
  %uno = arith.select %is_uno, %a, %seven : !mask, !matrix
  return %oeq, %ogt, %oge, %olt, %ole, %one, %ord,
         %ueq, %ugt, %uge, %ult, %ule, %une, %uno
    : !matrix, !matrix, !matrix, !matrix, !matrix, !matrix, !matrix,
      !matrix, !matrix, !matrix, !matrix, !matrix, !matrix, !matrix
}

// CHECK-LABEL: @logic
// CHECK: fuser.minimum
// CHECK: fuser.maximum
func.func @logic(%a: !matrix, %b: !matrix) -> (!matrix, !matrix) {
  %zero = arith.constant dense<0.0> : !matrix
  %p = arith.cmpf ogt, %a, %zero : !matrix
  %q = arith.cmpf ult, %b, %zero : !matrix
  %both = arith.andi %p, %q : !mask
  %either = arith.ori %p, %q : !mask
  %one = arith.xori %both, %either : !mask
  %y = arith.select %both, %a, %b : !mask, !matrix
  %z = arith.uitofp %one : !mask to !matrix
  return %y, %z : !matrix, !matrix
}

// CHECK-LABEL: @no_relu_where_nan_gives_zero
// CHECK-NOT: fuser.relu
// CHECK: return
func.func @no_relu_where_nan_gives_zero(%a: !matrix) -> (!matrix, !matrix) {
  %zero = arith.constant dense<0.0> : !matrix
  %positive = arith.cmpf ogt, %a, %zero : !matrix
  %y = arith.select %positive, %a, %zero : !mask, !matrix
  %z = arith.maxnumf %a, %zero : !matrix
  return %y, %z : !matrix, !matrix
}

// CHECK-LABEL: @powers
// CHECK: fuser.square %arg0
// CHECK: %[[X:.*]] = fuser.if_equal %arg0
// CHECK: fuser.pow %[[X]]
func.func @powers(%a: !matrix) -> (!matrix, !matrix) {
  %two = arith.constant dense<2.0> : !matrix
  %half = arith.constant dense<0.5> : !matrix
  %y = math.powf %a, %two : !matrix
  %z = math.powf %a, %half : !matrix
  return %y, %z : !matrix, !matrix
}

// CHECK-LABEL: @gelu_of_a_product
// CHECK: %[[X:.*]] = fuser.mul %arg0, %arg1
// CHECK-COUNT-3: fuser.gelu %[[X]]
// CHECK-NOT: fuser.gelu
// CHECK: fuser.erf
// CHECK-NOT: fuser.gelu
// CHECK: return
func.func @gelu_of_a_product(%a: !matrix, %b: !matrix) -> (!matrix, !matrix, !matrix, !matrix) {
  %half = arith.constant dense<0.5> : !matrix
  %one = arith.constant dense<1.0> : !matrix
  %two = arith.constant dense<2.0> : !matrix
  %rough = arith.constant dense<0.707> : !matrix
  %x = arith.mulf %a, %b : !matrix
  %root = math.sqrt %two : !matrix
  %scaled = arith.divf %x, %root : !matrix
  %erf = math.erf %scaled : !matrix
  %gate = arith.addf %one, %erf : !matrix
  %half_x = arith.mulf %x, %half : !matrix
  %y0 = arith.mulf %gate, %half_x : !matrix
  %half_gate = arith.mulf %half, %gate : !matrix
  %y1 = arith.mulf %half_gate, %x : !matrix
  %twice = arith.mulf %x, %gate : !matrix
  %y2 = arith.divf %twice, %two : !matrix

  %roughly = arith.mulf %x, %rough : !matrix
  %rough_erf = math.erf %roughly : !matrix
  %rough_gate = arith.addf %one, %rough_erf : !matrix
  %y3 = arith.mulf %rough_gate, %half_x : !matrix
  return %y0, %y1, %y2, %y3 : !matrix, !matrix, !matrix, !matrix
}

// CHECK-LABEL: @gelu_by_tanh
// CHECK-NEXT: %[[Y:.*]] = fuser.gelu_tanh %arg0
// CHECK-NEXT: return %[[Y]]
func.func @gelu_by_tanh(%x: !matrix) -> !matrix {
  %half = arith.constant dense<0.5> : !matrix
  %one = arith.constant dense<1.0> : !matrix
  %k = arith.constant dense<0.044715> : !matrix
  %slope = arith.constant dense<0.7978846> : !matrix
  %0 = arith.mulf %x, %x : !matrix
  %1 = arith.mulf %x, %0 : !matrix
  %2 = arith.mulf %1, %k : !matrix
  %3 = arith.addf %2, %x : !matrix
  %4 = arith.mulf %3, %slope : !matrix
  %5 = math.tanh %4 : !matrix
  %6 = arith.addf %5, %one : !matrix
  %7 = arith.mulf %6, %half : !matrix
  %8 = arith.mulf %x, %7 : !matrix
  return %8 : !matrix
}

// CHECK-LABEL: @shapes
// CHECK: fuser.narrow %arg0 dim 0 start 2
// CHECK: fuser.narrow %{{.*}} dim 1 start 1
// CHECK: fuser.concat %{{.*}} dim 0
// CHECK: fuser.concat %{{.*}} dim 1
func.func @shapes(%a: !matrix) -> (tensor<4xf32>, tensor<9x11xf32>) {
  %row = tensor.extract_slice %a[2, 1] [1, 4] [1, 1] : !matrix to tensor<4xf32>
  %seven = arith.constant 7.0 : f32
  %padded = tensor.pad %a low[0, 1] high[1, 2] {
  ^bb0(%i: index, %j: index):
    tensor.yield %seven : f32
  } : !matrix to tensor<9x11xf32>
  return %row, %padded : tensor<4xf32>, tensor<9x11xf32>
}
