module attributes {fuser.name = "binary"} {
  func.func @forward(%arg0: tensor<?x1x5xf32> {fuser.name = "x", fuser.range = array<f64: -1.000000e+00, 1.000000e+00>}, %arg1: tensor<3x1xf32> {fuser.name = "y", fuser.range = array<f64: 5.000000e-01, 2.000000e+00>}, %arg2: tensor<f32> {fuser.name = "scalar", fuser.range = array<f64: 5.000000e-01, 2.000000e+00>}, %arg3: tensor<5xf32> {fuser.name = "p", fuser.param, fuser.range = array<f64: -1.000000e+00, 1.000000e+00>}) -> (tensor<?x3x5xf32> {fuser.name = "0 add"}, tensor<?x1x5xf32> {fuser.name = "1 add"}, tensor<?x1x5xf32> {fuser.name = "2 add"}, tensor<3x1xf32> {fuser.name = "3 add"}, tensor<?x1x5xf32> {fuser.name = "4 add"}, tensor<?x3x5xf32> {fuser.name = "5 sub"}, tensor<?x1x5xf32> {fuser.name = "6 sub"}, tensor<?x1x5xf32> {fuser.name = "7 sub"}, tensor<3x1xf32> {fuser.name = "8 sub"}, tensor<?x1x5xf32> {fuser.name = "9 sub"}, tensor<?x3x5xf32> {fuser.name = "10 mul"}, tensor<?x1x5xf32> {fuser.name = "11 mul"}, tensor<?x1x5xf32> {fuser.name = "12 mul"}, tensor<3x1xf32> {fuser.name = "13 mul"}, tensor<?x1x5xf32> {fuser.name = "14 mul"}, tensor<?x3x5xf32> {fuser.name = "15 div"}, tensor<?x1x5xf32> {fuser.name = "16 div"}, tensor<?x1x5xf32> {fuser.name = "17 div"}, tensor<3x1xf32> {fuser.name = "18 div"}, tensor<?x1x5xf32> {fuser.name = "19 div"}, tensor<?x3x5xf32> {fuser.name = "20 minimum"}, tensor<?x1x5xf32> {fuser.name = "21 minimum"}, tensor<?x1x5xf32> {fuser.name = "22 minimum"}, tensor<3x1xf32> {fuser.name = "23 minimum"}, tensor<?x1x5xf32> {fuser.name = "24 minimum"}, tensor<?x3x5xf32> {fuser.name = "25 maximum"}, tensor<?x1x5xf32> {fuser.name = "26 maximum"}, tensor<?x1x5xf32> {fuser.name = "27 maximum"}, tensor<3x1xf32> {fuser.name = "28 maximum"}, tensor<?x1x5xf32> {fuser.name = "29 maximum"}) attributes {fuser.rows_hint = 7 : i64} {
    %0 = fuser.constant 3.000000e-01 : tensor<f32>
    %1 = fuser.constant -2.000000e+00 : tensor<f32>
    %2 = fuser.constant 3.3333333333333335 : tensor<f32>
    %3 = fuser.add %arg0, %arg1 : (tensor<?x1x5xf32>, tensor<3x1xf32>) -> tensor<?x3x5xf32>
    %4 = fuser.add %arg0, %arg2 : (tensor<?x1x5xf32>, tensor<f32>) -> tensor<?x1x5xf32>
    %5 = fuser.add %arg0, %0 : (tensor<?x1x5xf32>, tensor<f32>) -> tensor<?x1x5xf32>
    %6 = fuser.add %1, %arg1 : (tensor<f32>, tensor<3x1xf32>) -> tensor<3x1xf32>
    %7 = fuser.add %arg3, %arg0 : (tensor<5xf32>, tensor<?x1x5xf32>) -> tensor<?x1x5xf32>
    %8 = fuser.sub %arg0, %arg1 : (tensor<?x1x5xf32>, tensor<3x1xf32>) -> tensor<?x3x5xf32>
    %9 = fuser.sub %arg0, %arg2 : (tensor<?x1x5xf32>, tensor<f32>) -> tensor<?x1x5xf32>
    %10 = fuser.sub %arg0, %0 : (tensor<?x1x5xf32>, tensor<f32>) -> tensor<?x1x5xf32>
    %11 = fuser.sub %1, %arg1 : (tensor<f32>, tensor<3x1xf32>) -> tensor<3x1xf32>
    %12 = fuser.sub %arg3, %arg0 : (tensor<5xf32>, tensor<?x1x5xf32>) -> tensor<?x1x5xf32>
    %13 = fuser.mul %arg0, %arg1 : (tensor<?x1x5xf32>, tensor<3x1xf32>) -> tensor<?x3x5xf32>
    %14 = fuser.mul %arg0, %arg2 : (tensor<?x1x5xf32>, tensor<f32>) -> tensor<?x1x5xf32>
    %15 = fuser.mul %arg0, %0 : (tensor<?x1x5xf32>, tensor<f32>) -> tensor<?x1x5xf32>
    %16 = fuser.mul %1, %arg1 : (tensor<f32>, tensor<3x1xf32>) -> tensor<3x1xf32>
    %17 = fuser.mul %arg3, %arg0 : (tensor<5xf32>, tensor<?x1x5xf32>) -> tensor<?x1x5xf32>
    %18 = fuser.div %arg0, %arg1 : (tensor<?x1x5xf32>, tensor<3x1xf32>) -> tensor<?x3x5xf32>
    %19 = fuser.div %arg0, %arg2 : (tensor<?x1x5xf32>, tensor<f32>) -> tensor<?x1x5xf32>
    %20 = fuser.mul %arg0, %2 : (tensor<?x1x5xf32>, tensor<f32>) -> tensor<?x1x5xf32>
    %21 = fuser.div %1, %arg1 : (tensor<f32>, tensor<3x1xf32>) -> tensor<3x1xf32>
    %22 = fuser.div %arg3, %arg0 : (tensor<5xf32>, tensor<?x1x5xf32>) -> tensor<?x1x5xf32>
    %23 = fuser.minimum %arg0, %arg1 : (tensor<?x1x5xf32>, tensor<3x1xf32>) -> tensor<?x3x5xf32>
    %24 = fuser.minimum %arg0, %arg2 : (tensor<?x1x5xf32>, tensor<f32>) -> tensor<?x1x5xf32>
    %25 = fuser.minimum %arg0, %0 : (tensor<?x1x5xf32>, tensor<f32>) -> tensor<?x1x5xf32>
    %26 = fuser.minimum %1, %arg1 : (tensor<f32>, tensor<3x1xf32>) -> tensor<3x1xf32>
    %27 = fuser.minimum %arg3, %arg0 : (tensor<5xf32>, tensor<?x1x5xf32>) -> tensor<?x1x5xf32>
    %28 = fuser.maximum %arg0, %arg1 : (tensor<?x1x5xf32>, tensor<3x1xf32>) -> tensor<?x3x5xf32>
    %29 = fuser.maximum %arg0, %arg2 : (tensor<?x1x5xf32>, tensor<f32>) -> tensor<?x1x5xf32>
    %30 = fuser.maximum %arg0, %0 : (tensor<?x1x5xf32>, tensor<f32>) -> tensor<?x1x5xf32>
    %31 = fuser.maximum %1, %arg1 : (tensor<f32>, tensor<3x1xf32>) -> tensor<3x1xf32>
    %32 = fuser.maximum %arg3, %arg0 : (tensor<5xf32>, tensor<?x1x5xf32>) -> tensor<?x1x5xf32>
    return %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32 : tensor<?x3x5xf32>, tensor<?x1x5xf32>, tensor<?x1x5xf32>, tensor<3x1xf32>, tensor<?x1x5xf32>, tensor<?x3x5xf32>, tensor<?x1x5xf32>, tensor<?x1x5xf32>, tensor<3x1xf32>, tensor<?x1x5xf32>, tensor<?x3x5xf32>, tensor<?x1x5xf32>, tensor<?x1x5xf32>, tensor<3x1xf32>, tensor<?x1x5xf32>, tensor<?x3x5xf32>, tensor<?x1x5xf32>, tensor<?x1x5xf32>, tensor<3x1xf32>, tensor<?x1x5xf32>, tensor<?x3x5xf32>, tensor<?x1x5xf32>, tensor<?x1x5xf32>, tensor<3x1xf32>, tensor<?x1x5xf32>, tensor<?x3x5xf32>, tensor<?x1x5xf32>, tensor<?x1x5xf32>, tensor<3x1xf32>, tensor<?x1x5xf32>
  }
}
