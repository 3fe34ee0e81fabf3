module attributes {fuser.name = "types"} {
  func.func @forward(%arg0: tensor<5x4xf16> {fuser.name = "x", fuser.range = array<f64: -1.000000e+00, 1.000000e+00>}, %arg1: tensor<4xbf16> {fuser.name = "b", fuser.range = array<f64: -1.000000e+00, 1.000000e+00>}, %arg2: tensor<4xf32> {fuser.name = "f", fuser.range = array<f64: -1.000000e+00, 1.000000e+00>}, %arg3: tensor<f32> {fuser.name = "s", fuser.range = array<f64: -1.000000e+00, 1.000000e+00>}, %arg4: tensor<bf16> {fuser.name = "t", fuser.range = array<f64: -1.000000e+00, 1.000000e+00>}) -> (tensor<5x4xf32> {fuser.name = "0 add"}, tensor<5x4xf32> {fuser.name = "1 add"}, tensor<5x4xf16> {fuser.name = "2 add"}, tensor<5x4xf16> {fuser.name = "3 add"}, tensor<5x4xf16> {fuser.name = "4 add"}, tensor<f32> {fuser.name = "5 mul"}, tensor<bf16> {fuser.name = "6 mul"}, tensor<5x4xf16> {fuser.name = "7 batch_norm"}, tensor<8xf32> {fuser.name = "8 cat"}, tensor<5x4xf32> {fuser.name = "9 to"}, tensor<4xbf16> {fuser.name = "10 to"}) {
    %0 = fuser.constant 1.000000e-01 : tensor<f16>
    %1 = fuser.constant 3.000000e+00 : tensor<bf16>
    %2 = fuser.add %arg0, %arg1 : (tensor<5x4xf16>, tensor<4xbf16>) -> tensor<5x4xf32>
    %3 = fuser.add %arg0, %arg2 : (tensor<5x4xf16>, tensor<4xf32>) -> tensor<5x4xf32>
    %4 = fuser.add %arg0, %arg3 : (tensor<5x4xf16>, tensor<f32>) -> tensor<5x4xf16>
    %5 = fuser.add %arg0, %arg4 : (tensor<5x4xf16>, tensor<bf16>) -> tensor<5x4xf16>
    %6 = fuser.add %arg0, %0 : (tensor<5x4xf16>, tensor<f16>) -> tensor<5x4xf16>
    %7 = fuser.mul %arg3, %arg4 : (tensor<f32>, tensor<bf16>) -> tensor<f32>
    %8 = fuser.mul %arg4, %1 : (tensor<bf16>, tensor<bf16>) -> tensor<bf16>
    %9 = fuser.normalize %arg0 over [0] eps 1.000000e-05 : tensor<5x4xf16> -> tensor<5x4xf32>
    %10 = fuser.mul %9, %arg2 : (tensor<5x4xf32>, tensor<4xf32>) -> tensor<5x4xf32>
    %11 = fuser.add %10, %arg2 : (tensor<5x4xf32>, tensor<4xf32>) -> tensor<5x4xf16>
    %12 = fuser.concat %arg1, %arg2 dim 0 : (tensor<4xbf16>, tensor<4xf32>) -> tensor<8xf32>
    %13 = fuser.cast %arg0 : (tensor<5x4xf16>) -> tensor<5x4xf32>
    %14 = fuser.cast %arg2 : (tensor<4xf32>) -> tensor<4xbf16>
    return %2, %3, %4, %5, %6, %7, %8, %11, %12, %13, %14 : tensor<5x4xf32>, tensor<5x4xf32>, tensor<5x4xf16>, tensor<5x4xf16>, tensor<5x4xf16>, tensor<f32>, tensor<bf16>, tensor<5x4xf16>, tensor<8xf32>, tensor<5x4xf32>, tensor<4xbf16>
  }
}
