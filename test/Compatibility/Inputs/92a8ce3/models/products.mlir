module attributes {fuser.name = "products"} {
  func.func @forward(%arg0: tensor<?x3x6xf32> {fuser.name = "x", fuser.range = array<f64: -1.000000e+00, 1.000000e+00>}, %arg1: tensor<6xf32> {fuser.name = "v", fuser.range = array<f64: -1.000000e+00, 1.000000e+00>}, %arg2: tensor<6x4xf32> {fuser.name = "m", fuser.range = array<f64: -1.000000e+00, 1.000000e+00>}, %arg3: tensor<2x1x6x5xf32> {fuser.name = "stack", fuser.range = array<f64: -1.000000e+00, 1.000000e+00>}, %arg4: tensor<4x6xf32> {fuser.name = "w", fuser.param, fuser.range = array<f64: -0.40824829046386307, 0.40824829046386307>}, %arg5: tensor<4xf32> {fuser.name = "b", fuser.param, fuser.range = array<f64: -1.000000e+00, 1.000000e+00>}, %arg6: tensor<1xf32> {fuser.name = "one", fuser.param, fuser.range = array<f64: -1.000000e+00, 1.000000e+00>}) -> (tensor<?x3x4xf32> {fuser.name = "0 linear"}, tensor<?x3x4xf32> {fuser.name = "1 linear"}, tensor<?x3x4xf32> {fuser.name = "2 linear"}, tensor<?x3xf32> {fuser.name = "3 linear"}, tensor<4xf32> {fuser.name = "4 linear"}, tensor<?x3xf32> {fuser.name = "5 matmul"}, tensor<?x3x4xf32> {fuser.name = "6 matmul"}, tensor<2x?x3x5xf32> {fuser.name = "7 matmul"}, tensor<f32> {fuser.name = "8 matmul"}, tensor<4xf32> {fuser.name = "9 matmul"}, tensor<2x1x5xf32> {fuser.name = "10 matmul"}, tensor<2x1x4x5xf32> {fuser.name = "11 matmul"}, tensor<4x4xf32> {fuser.name = "12 matmul"}) attributes {fuser.rows_hint = 7 : i64} {
    %0 = fuser.linear %arg0, %arg4 : (tensor<?x3x6xf32>, tensor<4x6xf32>) -> tensor<?x3x4xf32>
    %1 = fuser.linear %arg0, %arg4, %arg5 : (tensor<?x3x6xf32>, tensor<4x6xf32>, tensor<4xf32>) -> tensor<?x3x4xf32>
    %2 = fuser.add %0, %arg6 : (tensor<?x3x4xf32>, tensor<1xf32>) -> tensor<?x3x4xf32>
    %3 = fuser.reshape %arg1 : tensor<6xf32> -> tensor<1x6xf32>
    %4 = fuser.linear %arg0, %3 : (tensor<?x3x6xf32>, tensor<1x6xf32>) -> tensor<?x3x1xf32>
    %5 = fuser.reshape %4 : tensor<?x3x1xf32> -> tensor<?x3xf32>
    %6 = fuser.linear %arg1, %arg4, %arg5 : (tensor<6xf32>, tensor<4x6xf32>, tensor<4xf32>) -> tensor<4xf32>
    %7 = fuser.permute %arg2 [1, 0] : tensor<6x4xf32> -> tensor<4x6xf32>
    %8 = fuser.linear %arg0, %7 : (tensor<?x3x6xf32>, tensor<4x6xf32>) -> tensor<?x3x4xf32>
    %9 = fuser.matmul %arg0, %arg3 : (tensor<?x3x6xf32>, tensor<2x1x6x5xf32>) -> tensor<2x?x3x5xf32>
    %10 = fuser.linear %arg1, %3 : (tensor<6xf32>, tensor<1x6xf32>) -> tensor<1xf32>
    %11 = fuser.reshape %10 : tensor<1xf32> -> tensor<f32>
    %12 = fuser.linear %arg1, %7 : (tensor<6xf32>, tensor<4x6xf32>) -> tensor<4xf32>
    %13 = fuser.matmul %3, %arg3 : (tensor<1x6xf32>, tensor<2x1x6x5xf32>) -> tensor<2x1x1x5xf32>
    %14 = fuser.reshape %13 : tensor<2x1x1x5xf32> -> tensor<2x1x5xf32>
    %15 = fuser.permute %arg3 [0, 1, 3, 2] : tensor<2x1x6x5xf32> -> tensor<2x1x5x6xf32>
    %16 = fuser.linear %15, %arg4 : (tensor<2x1x5x6xf32>, tensor<4x6xf32>) -> tensor<2x1x5x4xf32>
    %17 = fuser.permute %16 [0, 1, 3, 2] : tensor<2x1x5x4xf32> -> tensor<2x1x4x5xf32>
    %18 = fuser.linear %7, %arg4 : (tensor<4x6xf32>, tensor<4x6xf32>) -> tensor<4x4xf32>
    %19 = fuser.permute %18 [1, 0] : tensor<4x4xf32> -> tensor<4x4xf32>
    return %0, %1, %2, %5, %6, %5, %8, %9, %11, %12, %14, %17, %19 : tensor<?x3x4xf32>, tensor<?x3x4xf32>, tensor<?x3x4xf32>, tensor<?x3xf32>, tensor<4xf32>, tensor<?x3xf32>, tensor<?x3x4xf32>, tensor<2x?x3x5xf32>, tensor<f32>, tensor<4xf32>, tensor<2x1x5xf32>, tensor<2x1x4x5xf32>, tensor<4x4xf32>
  }
}
