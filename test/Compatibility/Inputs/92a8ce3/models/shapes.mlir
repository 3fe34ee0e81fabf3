module attributes {fuser.name = "shapes"} {
  func.func @forward(%arg0: tensor<?x1x4x6xf32> {fuser.name = "x", fuser.range = array<f64: -1.000000e+00, 1.000000e+00>}, %arg1: tensor<f32> {fuser.name = "scalar", fuser.range = array<f64: -1.000000e+00, 1.000000e+00>}, %arg2: tensor<1x3x1xf32> {fuser.name = "ones", fuser.range = array<f64: -1.000000e+00, 1.000000e+00>}) -> (tensor<?x24xf32> {fuser.name = "0 reshape"}, tensor<?x3xf32> {fuser.name = "1 reshape"}, tensor<2x?x12xf32> {fuser.name = "2 reshape"}, tensor<6x1x4x?xf32> {fuser.name = "3 transpose"}, tensor<f32> {fuser.name = "4 transpose"}, tensor<4x6x?x1xf32> {fuser.name = "5 permute"}, tensor<?x4x6xf32> {fuser.name = "6 squeeze"}, tensor<?x4x6xf32> {fuser.name = "7 squeeze"}, tensor<3xf32> {fuser.name = "8 squeeze"}, tensor<?x1x4x6x1xf32> {fuser.name = "9 unsqueeze"}, tensor<1xf32> {fuser.name = "10 unsqueeze"}, tensor<?xf32> {fuser.name = "11 flatten"}, tensor<?x4x6xf32> {fuser.name = "12 flatten"}, tensor<1xf32> {fuser.name = "13 flatten"}, tensor<?x1x4x3xf32> {fuser.name = "14 narrow"}, tensor<?x1x0x6xf32> {fuser.name = "15 narrow"}, tensor<?x1x8x6xf32> {fuser.name = "16 cat"}) attributes {fuser.rows_hint = 7 : i64} {
    %0 = fuser.reshape %arg0 : tensor<?x1x4x6xf32> -> tensor<?x24xf32>
    %1 = fuser.reshape %arg0 : tensor<?x1x4x6xf32> -> tensor<?x3xf32>
    %2 = fuser.reshape %arg0 : tensor<?x1x4x6xf32> -> tensor<2x?x12xf32>
    %3 = fuser.permute %arg0 [3, 1, 2, 0] : tensor<?x1x4x6xf32> -> tensor<6x1x4x?xf32>
    %4 = fuser.permute %arg0 [2, 3, 0, 1] : tensor<?x1x4x6xf32> -> tensor<4x6x?x1xf32>
    %5 = fuser.reshape %arg0 : tensor<?x1x4x6xf32> -> tensor<?x4x6xf32>
    %6 = fuser.reshape %arg2 : tensor<1x3x1xf32> -> tensor<3xf32>
    %7 = fuser.reshape %arg0 : tensor<?x1x4x6xf32> -> tensor<?x1x4x6x1xf32>
    %8 = fuser.reshape %arg1 : tensor<f32> -> tensor<1xf32>
    %9 = fuser.reshape %arg0 : tensor<?x1x4x6xf32> -> tensor<?xf32>
    %10 = fuser.narrow %arg0 dim 3 start 2 : tensor<?x1x4x6xf32> -> tensor<?x1x4x3xf32>
    %11 = fuser.narrow %arg0 dim 2 start 4 : tensor<?x1x4x6xf32> -> tensor<?x1x0x6xf32>
    %12 = fuser.concat %arg0, %arg0 dim 2 : (tensor<?x1x4x6xf32>, tensor<?x1x4x6xf32>) -> tensor<?x1x8x6xf32>
    return %0, %1, %2, %3, %arg1, %4, %5, %5, %6, %7, %8, %9, %5, %8, %10, %11, %12 : tensor<?x24xf32>, tensor<?x3xf32>, tensor<2x?x12xf32>, tensor<6x1x4x?xf32>, tensor<f32>, tensor<4x6x?x1xf32>, tensor<?x4x6xf32>, tensor<?x4x6xf32>, tensor<3xf32>, tensor<?x1x4x6x1xf32>, tensor<1xf32>, tensor<?xf32>, tensor<?x4x6xf32>, tensor<1xf32>, tensor<?x1x4x3xf32>, tensor<?x1x0x6xf32>, tensor<?x1x8x6xf32>
  }
}
