#map = affine_map<(d0, d1) -> (d1)>
#map1 = affine_map<(d0, d1) -> (d0, d1)>
#map2 = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map3 = affine_map<(d0, d1, d2) -> (d0, d1, 0)>
#map4 = affine_map<(d0, d1, d2) -> (d2)>
module {
  func.func @forward(%arg0: tensor<64x128x768xf32>) -> tensor<64x128x768xf32> {
    %cst = arith.constant 0.000000e+00 : f32
    %cst_0 = arith.constant 1.000000e+00 : f32
    %cst_1 = arith.constant 5.000000e-01 : f32
    %cst_2 = arith.constant 0.000000e+00 : f64
    %cst_3 = arith.constant dense_resource<torch_tensor_768_torch.float32_2> : tensor<768xf32>
    %cst_4 = arith.constant dense_resource<torch_tensor_768_torch.float32_1> : tensor<768xf32>
    %cst_5 = arith.constant 9.9999999999999998E-13 : f64
    %cst_6 = arith.constant dense_resource<torch_tensor_768_torch.float32> : tensor<768xf32>
    %cst_7 = arith.constant dense_resource<torch_tensor_768_3072_torch.float32> : tensor<768x3072xf32>
    %cst_8 = arith.constant dense_resource<torch_tensor_3072_torch.float32> : tensor<3072xf32>
    %cst_9 = arith.constant dense_resource<torch_tensor_3072_768_torch.float32> : tensor<3072x768xf32>
    %cst_10 = arith.constant 1.41421354 : f32
    %cst_11 = arith.constant 7.680000e+02 : f64
    %cst_12 = arith.constant 7.680000e+02 : f32
    %collapsed = tensor.collapse_shape %arg0 [[0, 1], [2]] : tensor<64x128x768xf32> into tensor<8192x768xf32>
    %0 = tensor.empty() : tensor<768x3072xf32>
    %transposed = linalg.transpose ins(%cst_9 : tensor<3072x768xf32>) outs(%0 : tensor<768x3072xf32>) permutation = [1, 0] 
    %1 = tensor.empty() : tensor<8192x3072xf32>
    %2 = linalg.fill ins(%cst : f32) outs(%1 : tensor<8192x3072xf32>) -> tensor<8192x3072xf32>
    %3 = linalg.matmul ins(%collapsed, %transposed : tensor<8192x768xf32>, tensor<768x3072xf32>) outs(%2 : tensor<8192x3072xf32>) -> tensor<8192x3072xf32>
    %4 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel"]} ins(%cst_8 : tensor<3072xf32>) outs(%1 : tensor<8192x3072xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<8192x3072xf32>
    %5 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%3, %4 : tensor<8192x3072xf32>, tensor<8192x3072xf32>) outs(%1 : tensor<8192x3072xf32>) {
    ^bb0(%in: f32, %in_16: f32, %out: f32):
      %37 = arith.addf %in, %in_16 : f32
      linalg.yield %37 : f32
    } -> tensor<8192x3072xf32>
    %expanded = tensor.expand_shape %5 [[0, 1], [2]] output_shape [64, 128, 3072] : tensor<8192x3072xf32> into tensor<64x128x3072xf32>
    %6 = tensor.empty() : tensor<64x128x3072xf32>
    %7 = linalg.generic {indexing_maps = [#map2, #map2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%expanded : tensor<64x128x3072xf32>) outs(%6 : tensor<64x128x3072xf32>) {
    ^bb0(%in: f32, %out: f32):
      %37 = arith.divf %in, %cst_10 : f32
      %38 = math.erf %37 : f32
      %39 = arith.addf %38, %cst_0 : f32
      %40 = arith.mulf %39, %cst_1 : f32
      %41 = arith.mulf %in, %40 : f32
      linalg.yield %41 : f32
    } -> tensor<64x128x3072xf32>
    %collapsed_13 = tensor.collapse_shape %7 [[0, 1], [2]] : tensor<64x128x3072xf32> into tensor<8192x3072xf32>
    %8 = tensor.empty() : tensor<3072x768xf32>
    %transposed_14 = linalg.transpose ins(%cst_7 : tensor<768x3072xf32>) outs(%8 : tensor<3072x768xf32>) permutation = [1, 0] 
    %9 = tensor.empty() : tensor<8192x768xf32>
    %10 = linalg.fill ins(%cst : f32) outs(%9 : tensor<8192x768xf32>) -> tensor<8192x768xf32>
    %11 = linalg.matmul ins(%collapsed_13, %transposed_14 : tensor<8192x3072xf32>, tensor<3072x768xf32>) outs(%10 : tensor<8192x768xf32>) -> tensor<8192x768xf32>
    %12 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel"]} ins(%cst_6 : tensor<768xf32>) outs(%9 : tensor<8192x768xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<8192x768xf32>
    %13 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%11, %12 : tensor<8192x768xf32>, tensor<8192x768xf32>) outs(%9 : tensor<8192x768xf32>) {
    ^bb0(%in: f32, %in_16: f32, %out: f32):
      %37 = arith.addf %in, %in_16 : f32
      linalg.yield %37 : f32
    } -> tensor<8192x768xf32>
    %expanded_15 = tensor.expand_shape %13 [[0, 1], [2]] output_shape [64, 128, 768] : tensor<8192x768xf32> into tensor<64x128x768xf32>
    %14 = tensor.empty() : tensor<64x128x768xf32>
    %15 = linalg.generic {indexing_maps = [#map2, #map2, #map2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%expanded_15, %arg0 : tensor<64x128x768xf32>, tensor<64x128x768xf32>) outs(%14 : tensor<64x128x768xf32>) {
    ^bb0(%in: f32, %in_16: f32, %out: f32):
      %37 = arith.addf %in, %in_16 : f32
      linalg.yield %37 : f32
    } -> tensor<64x128x768xf32>
    %16 = tensor.empty() : tensor<64x128x768xf64>
    %17 = linalg.generic {indexing_maps = [#map2, #map2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%15 : tensor<64x128x768xf32>) outs(%16 : tensor<64x128x768xf64>) {
    ^bb0(%in: f32, %out: f64):
      %37 = arith.extf %in : f32 to f64
      linalg.yield %37 : f64
    } -> tensor<64x128x768xf64>
    %18 = tensor.empty() : tensor<64x128x1xf64>
    %19 = linalg.fill ins(%cst_2 : f64) outs(%18 : tensor<64x128x1xf64>) -> tensor<64x128x1xf64>
    %20 = linalg.generic {indexing_maps = [#map2, #map3], iterator_types = ["parallel", "parallel", "reduction"]} ins(%17 : tensor<64x128x768xf64>) outs(%19 : tensor<64x128x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %37 = arith.addf %in, %out : f64
      linalg.yield %37 : f64
    } -> tensor<64x128x1xf64>
    %21 = linalg.generic {indexing_maps = [#map2, #map2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%20 : tensor<64x128x1xf64>) outs(%18 : tensor<64x128x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %37 = arith.divf %in, %cst_11 : f64
      linalg.yield %37 : f64
    } -> tensor<64x128x1xf64>
    %22 = linalg.generic {indexing_maps = [#map2, #map3, #map2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%17, %21 : tensor<64x128x768xf64>, tensor<64x128x1xf64>) outs(%16 : tensor<64x128x768xf64>) {
    ^bb0(%in: f64, %in_16: f64, %out: f64):
      %37 = arith.subf %in, %in_16 : f64
      linalg.yield %37 : f64
    } -> tensor<64x128x768xf64>
    %23 = linalg.generic {indexing_maps = [#map2, #map2, #map2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%22, %22 : tensor<64x128x768xf64>, tensor<64x128x768xf64>) outs(%16 : tensor<64x128x768xf64>) {
    ^bb0(%in: f64, %in_16: f64, %out: f64):
      %37 = arith.mulf %in, %in_16 : f64
      linalg.yield %37 : f64
    } -> tensor<64x128x768xf64>
    %24 = linalg.generic {indexing_maps = [#map2, #map3], iterator_types = ["parallel", "parallel", "reduction"]} ins(%23 : tensor<64x128x768xf64>) outs(%19 : tensor<64x128x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %37 = arith.addf %in, %out : f64
      linalg.yield %37 : f64
    } -> tensor<64x128x1xf64>
    %25 = linalg.generic {indexing_maps = [#map2, #map2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%24 : tensor<64x128x1xf64>) outs(%18 : tensor<64x128x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %37 = arith.divf %in, %cst_11 : f64
      linalg.yield %37 : f64
    } -> tensor<64x128x1xf64>
    %26 = tensor.empty() : tensor<64x128x1xf32>
    %27 = linalg.generic {indexing_maps = [#map2, #map2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%25 : tensor<64x128x1xf64>) outs(%26 : tensor<64x128x1xf32>) {
    ^bb0(%in: f64, %out: f32):
      %37 = arith.truncf %in : f64 to f32
      linalg.yield %37 : f32
    } -> tensor<64x128x1xf32>
    %28 = linalg.fill ins(%cst : f32) outs(%26 : tensor<64x128x1xf32>) -> tensor<64x128x1xf32>
    %29 = linalg.generic {indexing_maps = [#map2, #map3], iterator_types = ["parallel", "parallel", "reduction"]} ins(%15 : tensor<64x128x768xf32>) outs(%28 : tensor<64x128x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %37 = arith.addf %in, %out : f32
      linalg.yield %37 : f32
    } -> tensor<64x128x1xf32>
    %30 = linalg.generic {indexing_maps = [#map2, #map2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%29 : tensor<64x128x1xf32>) outs(%26 : tensor<64x128x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %37 = arith.divf %in, %cst_12 : f32
      linalg.yield %37 : f32
    } -> tensor<64x128x1xf32>
    %31 = linalg.generic {indexing_maps = [#map2, #map2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%27 : tensor<64x128x1xf32>) outs(%26 : tensor<64x128x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %37 = arith.truncf %cst_5 : f64 to f32
      %38 = arith.addf %in, %37 : f32
      linalg.yield %38 : f32
    } -> tensor<64x128x1xf32>
    %32 = linalg.generic {indexing_maps = [#map2, #map2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%31 : tensor<64x128x1xf32>) outs(%26 : tensor<64x128x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %37 = math.rsqrt %in : f32
      linalg.yield %37 : f32
    } -> tensor<64x128x1xf32>
    %33 = linalg.generic {indexing_maps = [#map2, #map3, #map2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%15, %30 : tensor<64x128x768xf32>, tensor<64x128x1xf32>) outs(%14 : tensor<64x128x768xf32>) {
    ^bb0(%in: f32, %in_16: f32, %out: f32):
      %37 = arith.subf %in, %in_16 : f32
      linalg.yield %37 : f32
    } -> tensor<64x128x768xf32>
    %34 = linalg.generic {indexing_maps = [#map2, #map3, #map2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%33, %32 : tensor<64x128x768xf32>, tensor<64x128x1xf32>) outs(%14 : tensor<64x128x768xf32>) {
    ^bb0(%in: f32, %in_16: f32, %out: f32):
      %37 = arith.mulf %in, %in_16 : f32
      linalg.yield %37 : f32
    } -> tensor<64x128x768xf32>
    %35 = linalg.generic {indexing_maps = [#map2, #map4, #map2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%34, %cst_4 : tensor<64x128x768xf32>, tensor<768xf32>) outs(%14 : tensor<64x128x768xf32>) {
    ^bb0(%in: f32, %in_16: f32, %out: f32):
      %37 = arith.mulf %in, %in_16 : f32
      linalg.yield %37 : f32
    } -> tensor<64x128x768xf32>
    %36 = linalg.generic {indexing_maps = [#map2, #map4, #map2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%35, %cst_3 : tensor<64x128x768xf32>, tensor<768xf32>) outs(%14 : tensor<64x128x768xf32>) {
    ^bb0(%in: f32, %in_16: f32, %out: f32):
      %37 = arith.addf %in, %in_16 : f32
      linalg.yield %37 : f32
    } -> tensor<64x128x768xf32>
    return %36 : tensor<64x128x768xf32>
  }
}

{-#

#-}
