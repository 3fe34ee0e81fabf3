module {
  func.func @forward(%arg0: tensor<2x3xf32>, %arg1: tensor<2x3xf32>) -> (tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>) {
    %cst = arith.constant dense<[[1.000000e+00, 2.000000e+00, 3.000000e+00], [4.000000e+00, 5.000000e+00, 6.000000e+00]]> : tensor<2x3xf32>
    %cst_0 = arith.constant dense_resource<row> : tensor<3xf32>
    %0 = fuser.broadcast %cst_0 : tensor<3xf32> -> tensor<2x3xf32>
    %1 = fuser.expm1 %arg0 : (tensor<2x3xf32>) -> tensor<2x3xf32>
    %2 = fuser.log1p %arg1 : (tensor<2x3xf32>) -> tensor<2x3xf32>
    %3 = fuser.if_less %arg0, %arg1, %1, %2 : (tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
    %4 = fuser.if_at_most %arg0, %arg1, %1, %2 : (tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
    %5 = fuser.if_equal %arg0, %arg1, %1, %2 : (tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
    %6 = fuser.mul %arg0, %cst : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
    return %1, %2, %3, %4, %5, %6, %0 : tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>
  }
}
