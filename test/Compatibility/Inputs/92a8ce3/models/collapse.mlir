module attributes {fuser.name = "collapse"} {
  func.func @forward(%arg0: tensor<?x16xf16> {fuser.name = "x", fuser.range = array<f64: -1.000000e+00, 1.000000e+00>}, %arg1: tensor<64x16xf16> {fuser.name = "a", fuser.param, fuser.range = array<f64: -2.500000e-01, 2.500000e-01>}, %arg2: tensor<8x64xf16> {fuser.name = "b", fuser.param, fuser.range = array<f64: -1.250000e-01, 1.250000e-01>}) -> (tensor<?x8xf16> {fuser.name = "output"}) attributes {fuser.rows_hint = 64 : i64} {
    %0 = fuser.permute %arg1 [1, 0] : tensor<64x16xf16> -> tensor<16x64xf16>
    %1 = fuser.linear %arg2, %0 : (tensor<8x64xf16>, tensor<16x64xf16>) -> tensor<8x16xf32>
    %2 = fuser.abs %1 : (tensor<8x16xf32>) -> tensor<8x16xf32>
    %3 = fuser.reduce amax %2 over [1] : tensor<8x16xf32> -> tensor<8x1xf32>
    %4 = fuser.log %3 : (tensor<8x1xf32>) -> tensor<8x1xf32>
    %5 = fuser.constant 1.4426950408889634 : tensor<f32>
    %6 = fuser.mul %4, %5 : (tensor<8x1xf32>, tensor<f32>) -> tensor<8x1xf32>
    %7 = fuser.constant 1.522000e+03 : tensor<f32>
    %8 = fuser.add %6, %7 : (tensor<8x1xf32>, tensor<f32>) -> tensor<8x1xf32>
    %9 = fuser.constant 1.436000e+03 : tensor<f32>
    %10 = fuser.constant 1.636000e+03 : tensor<f32>
    %11 = fuser.clamp %8, %9, %10 : (tensor<8x1xf32>, tensor<f32>, tensor<f32>) -> tensor<8x1xf32>
    %12 = fuser.reshape %11 : tensor<8x1xf32> -> tensor<1x8x1xf32>
    %13 = fuser.cast %12 : (tensor<1x8x1xf32>) -> tensor<1x8x1xf16>
    %14 = fuser.constant 2.000000e+00 : tensor<f32>
    %15 = fuser.constant 1.536000e+03 : tensor<f32>
    %16 = fuser.sub %13, %15 : (tensor<1x8x1xf16>, tensor<f32>) -> tensor<1x8x1xf32>
    %17 = fuser.pow %14, %16 : (tensor<f32>, tensor<1x8x1xf32>) -> tensor<1x8x1xf32>
    %18 = fuser.reshape %17 : tensor<1x8x1xf32> -> tensor<8x1xf32>
    %19 = fuser.div %1, %18 : (tensor<8x16xf32>, tensor<8x1xf32>) -> tensor<8x16xf16>
    %20 = fuser.reshape %17 : tensor<1x8x1xf32> -> tensor<8xf32>
    %21 = fuser.linear %arg0, %19 : (tensor<?x16xf16>, tensor<8x16xf16>) -> tensor<?x8xf32>
    %22 = fuser.mul %21, %20 : (tensor<?x8xf32>, tensor<8xf32>) -> tensor<?x8xf16>
    return %22 : tensor<?x8xf16>
  }
}
