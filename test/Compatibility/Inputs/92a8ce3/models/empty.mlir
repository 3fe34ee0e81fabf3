module attributes {fuser.name = "empty"} {
  func.func @forward(%arg0: tensor<?x0xf32> {fuser.name = "x", fuser.range = array<f64: -1.000000e+00, 1.000000e+00>}, %arg1: tensor<0x4xf32> {fuser.name = "none", fuser.range = array<f64: -1.000000e+00, 1.000000e+00>}, %arg2: tensor<3x0xf32> {fuser.name = "w", fuser.param, fuser.range = array<f64: -1.000000e+00, 1.000000e+00>}, %arg3: tensor<3xf32> {fuser.name = "b", fuser.param, fuser.range = array<f64: -1.000000e+00, 1.000000e+00>}) -> (tensor<?xf32> {fuser.name = "0 sum"}, tensor<?xf32> {fuser.name = "1 mean"}, tensor<?xf32> {fuser.name = "2 logsumexp"}, tensor<?xf32> {fuser.name = "3 var"}, tensor<?x0xf32> {fuser.name = "4 softmax"}, tensor<0xf32> {fuser.name = "5 amax"}, tensor<?x3xf32> {fuser.name = "6 linear"}, tensor<?x4xf32> {fuser.name = "7 matmul"}, tensor<0x4xf32> {fuser.name = "8 layer_norm"}) attributes {fuser.rows_hint = 7 : i64} {
    %0 = fuser.reduce sum %arg0 over [1] : tensor<?x0xf32> -> tensor<?x1xf32>
    %1 = fuser.reshape %0 : tensor<?x1xf32> -> tensor<?xf32>
    %2 = fuser.reduce mean %arg0 over [1] : tensor<?x0xf32> -> tensor<?x1xf32>
    %3 = fuser.reshape %2 : tensor<?x1xf32> -> tensor<?xf32>
    %4 = fuser.reduce logsumexp %arg0 over [1] : tensor<?x0xf32> -> tensor<?x1xf32>
    %5 = fuser.reshape %4 : tensor<?x1xf32> -> tensor<?xf32>
    %6 = fuser.var %arg0 over [1] correction 1.000000e+00 : tensor<?x0xf32> -> tensor<?x1xf32>
    %7 = fuser.reshape %6 : tensor<?x1xf32> -> tensor<?xf32>
    %8 = fuser.softmax %arg0 over [1] : tensor<?x0xf32> -> tensor<?x0xf32>
    %9 = fuser.reduce amax %arg1 over [1] : tensor<0x4xf32> -> tensor<0x1xf32>
    %10 = fuser.reshape %9 : tensor<0x1xf32> -> tensor<0xf32>
    %11 = fuser.linear %arg0, %arg2, %arg3 : (tensor<?x0xf32>, tensor<3x0xf32>, tensor<3xf32>) -> tensor<?x3xf32>
    %12 = fuser.permute %arg1 [1, 0] : tensor<0x4xf32> -> tensor<4x0xf32>
    %13 = fuser.linear %arg0, %12 : (tensor<?x0xf32>, tensor<4x0xf32>) -> tensor<?x4xf32>
    %14 = fuser.normalize %arg1 over [1] eps 1.000000e-05 : tensor<0x4xf32> -> tensor<0x4xf32>
    return %1, %3, %5, %7, %8, %10, %11, %13, %14 : tensor<?xf32>, tensor<?xf32>, tensor<?xf32>, tensor<?xf32>, tensor<?x0xf32>, tensor<0xf32>, tensor<?x3xf32>, tensor<?x4xf32>, tensor<0x4xf32>
  }
}
