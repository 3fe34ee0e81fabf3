#map = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map1 = affine_map<(d0, d1, d2) -> (d0, d1, 0)>
#map2 = affine_map<(d0, d1, d2) -> (d2)>
#map3 = affine_map<(d0, d1) -> (d1)>
#map4 = affine_map<(d0, d1) -> (d0, d1)>
module {
  func.func @forward(%arg0: tensor<64x128x768xf32>) -> (tensor<64x128x768xf32>, tensor<64x128x768xf32>, tensor<64x128x768xf32>) {
    %cst = arith.constant 0.000000e+00 : f64
    %cst_0 = arith.constant 0.000000e+00 : f32
    %cst_1 = arith.constant dense_resource<torch_tensor_768_torch.float32_4> : tensor<768xf32>
    %cst_2 = arith.constant dense_resource<torch_tensor_768_768_torch.float32_2> : tensor<768x768xf32>
    %cst_3 = arith.constant dense_resource<torch_tensor_768_torch.float32_3> : tensor<768xf32>
    %cst_4 = arith.constant dense_resource<torch_tensor_768_768_torch.float32_1> : tensor<768x768xf32>
    %cst_5 = arith.constant dense_resource<torch_tensor_768_torch.float32_2> : tensor<768xf32>
    %cst_6 = arith.constant dense_resource<torch_tensor_768_768_torch.float32> : tensor<768x768xf32>
    %cst_7 = arith.constant dense_resource<torch_tensor_768_torch.float32_1> : tensor<768xf32>
    %cst_8 = arith.constant dense_resource<torch_tensor_768_torch.float32> : tensor<768xf32>
    %cst_9 = arith.constant 9.9999999999999998E-13 : f64
    %cst_10 = arith.constant 7.680000e+02 : f64
    %cst_11 = arith.constant 7.680000e+02 : f32
    %cst_12 = arith.constant 1.250000e-01 : f32
    %0 = tensor.empty() : tensor<64x128x768xf64>
    %1 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%arg0 : tensor<64x128x768xf32>) outs(%0 : tensor<64x128x768xf64>) {
    ^bb0(%in: f32, %out: f64):
      %35 = arith.extf %in : f32 to f64
      linalg.yield %35 : f64
    } -> tensor<64x128x768xf64>
    %2 = tensor.empty() : tensor<64x128x1xf64>
    %3 = linalg.fill ins(%cst : f64) outs(%2 : tensor<64x128x1xf64>) -> tensor<64x128x1xf64>
    %4 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel", "reduction"]} ins(%1 : tensor<64x128x768xf64>) outs(%3 : tensor<64x128x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %35 = arith.addf %in, %out : f64
      linalg.yield %35 : f64
    } -> tensor<64x128x1xf64>
    %5 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%4 : tensor<64x128x1xf64>) outs(%2 : tensor<64x128x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %35 = arith.divf %in, %cst_10 : f64
      linalg.yield %35 : f64
    } -> tensor<64x128x1xf64>
    %6 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%1, %5 : tensor<64x128x768xf64>, tensor<64x128x1xf64>) outs(%0 : tensor<64x128x768xf64>) {
    ^bb0(%in: f64, %in_17: f64, %out: f64):
      %35 = arith.subf %in, %in_17 : f64
      linalg.yield %35 : f64
    } -> tensor<64x128x768xf64>
    %7 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%6, %6 : tensor<64x128x768xf64>, tensor<64x128x768xf64>) outs(%0 : tensor<64x128x768xf64>) {
    ^bb0(%in: f64, %in_17: f64, %out: f64):
      %35 = arith.mulf %in, %in_17 : f64
      linalg.yield %35 : f64
    } -> tensor<64x128x768xf64>
    %8 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel", "reduction"]} ins(%7 : tensor<64x128x768xf64>) outs(%3 : tensor<64x128x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %35 = arith.addf %in, %out : f64
      linalg.yield %35 : f64
    } -> tensor<64x128x1xf64>
    %9 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%8 : tensor<64x128x1xf64>) outs(%2 : tensor<64x128x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %35 = arith.divf %in, %cst_10 : f64
      linalg.yield %35 : f64
    } -> tensor<64x128x1xf64>
    %10 = tensor.empty() : tensor<64x128x1xf32>
    %11 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%9 : tensor<64x128x1xf64>) outs(%10 : tensor<64x128x1xf32>) {
    ^bb0(%in: f64, %out: f32):
      %35 = arith.truncf %in : f64 to f32
      linalg.yield %35 : f32
    } -> tensor<64x128x1xf32>
    %12 = linalg.fill ins(%cst_0 : f32) outs(%10 : tensor<64x128x1xf32>) -> tensor<64x128x1xf32>
    %13 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel", "reduction"]} ins(%arg0 : tensor<64x128x768xf32>) outs(%12 : tensor<64x128x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %35 = arith.addf %in, %out : f32
      linalg.yield %35 : f32
    } -> tensor<64x128x1xf32>
    %14 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%13 : tensor<64x128x1xf32>) outs(%10 : tensor<64x128x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %35 = arith.divf %in, %cst_11 : f32
      linalg.yield %35 : f32
    } -> tensor<64x128x1xf32>
    %15 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%11 : tensor<64x128x1xf32>) outs(%10 : tensor<64x128x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %35 = arith.truncf %cst_9 : f64 to f32
      %36 = arith.addf %in, %35 : f32
      linalg.yield %36 : f32
    } -> tensor<64x128x1xf32>
    %16 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%15 : tensor<64x128x1xf32>) outs(%10 : tensor<64x128x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %35 = math.rsqrt %in : f32
      linalg.yield %35 : f32
    } -> tensor<64x128x1xf32>
    %17 = tensor.empty() : tensor<64x128x768xf32>
    %18 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%arg0, %14 : tensor<64x128x768xf32>, tensor<64x128x1xf32>) outs(%17 : tensor<64x128x768xf32>) {
    ^bb0(%in: f32, %in_17: f32, %out: f32):
      %35 = arith.subf %in, %in_17 : f32
      linalg.yield %35 : f32
    } -> tensor<64x128x768xf32>
    %19 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%18, %16 : tensor<64x128x768xf32>, tensor<64x128x1xf32>) outs(%17 : tensor<64x128x768xf32>) {
    ^bb0(%in: f32, %in_17: f32, %out: f32):
      %35 = arith.mulf %in, %in_17 : f32
      linalg.yield %35 : f32
    } -> tensor<64x128x768xf32>
    %20 = linalg.generic {indexing_maps = [#map, #map2, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%19, %cst_8 : tensor<64x128x768xf32>, tensor<768xf32>) outs(%17 : tensor<64x128x768xf32>) {
    ^bb0(%in: f32, %in_17: f32, %out: f32):
      %35 = arith.mulf %in, %in_17 : f32
      linalg.yield %35 : f32
    } -> tensor<64x128x768xf32>
    %21 = linalg.generic {indexing_maps = [#map, #map2, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%20, %cst_7 : tensor<64x128x768xf32>, tensor<768xf32>) outs(%17 : tensor<64x128x768xf32>) {
    ^bb0(%in: f32, %in_17: f32, %out: f32):
      %35 = arith.addf %in, %in_17 : f32
      linalg.yield %35 : f32
    } -> tensor<64x128x768xf32>
    %collapsed = tensor.collapse_shape %21 [[0, 1], [2]] : tensor<64x128x768xf32> into tensor<8192x768xf32>
    %22 = tensor.empty() : tensor<768x768xf32>
    %transposed = linalg.transpose ins(%cst_6 : tensor<768x768xf32>) outs(%22 : tensor<768x768xf32>) permutation = [1, 0] 
    %23 = tensor.empty() : tensor<8192x768xf32>
    %24 = linalg.fill ins(%cst_0 : f32) outs(%23 : tensor<8192x768xf32>) -> tensor<8192x768xf32>
    %25 = linalg.matmul ins(%collapsed, %transposed : tensor<8192x768xf32>, tensor<768x768xf32>) outs(%24 : tensor<8192x768xf32>) -> tensor<8192x768xf32>
    %26 = linalg.generic {indexing_maps = [#map3, #map4], iterator_types = ["parallel", "parallel"]} ins(%cst_5 : tensor<768xf32>) outs(%23 : tensor<8192x768xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<8192x768xf32>
    %27 = linalg.generic {indexing_maps = [#map4, #map4, #map4], iterator_types = ["parallel", "parallel"]} ins(%25, %26 : tensor<8192x768xf32>, tensor<8192x768xf32>) outs(%23 : tensor<8192x768xf32>) {
    ^bb0(%in: f32, %in_17: f32, %out: f32):
      %35 = arith.addf %in, %in_17 : f32
      linalg.yield %35 : f32
    } -> tensor<8192x768xf32>
    %expanded = tensor.expand_shape %27 [[0, 1], [2]] output_shape [64, 128, 768] : tensor<8192x768xf32> into tensor<64x128x768xf32>
    %28 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%expanded : tensor<64x128x768xf32>) outs(%17 : tensor<64x128x768xf32>) {
    ^bb0(%in: f32, %out: f32):
      %35 = arith.mulf %in, %cst_12 : f32
      linalg.yield %35 : f32
    } -> tensor<64x128x768xf32>
    %transposed_13 = linalg.transpose ins(%cst_4 : tensor<768x768xf32>) outs(%22 : tensor<768x768xf32>) permutation = [1, 0] 
    %29 = linalg.matmul ins(%collapsed, %transposed_13 : tensor<8192x768xf32>, tensor<768x768xf32>) outs(%24 : tensor<8192x768xf32>) -> tensor<8192x768xf32>
    %30 = linalg.generic {indexing_maps = [#map3, #map4], iterator_types = ["parallel", "parallel"]} ins(%cst_3 : tensor<768xf32>) outs(%23 : tensor<8192x768xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<8192x768xf32>
    %31 = linalg.generic {indexing_maps = [#map4, #map4, #map4], iterator_types = ["parallel", "parallel"]} ins(%29, %30 : tensor<8192x768xf32>, tensor<8192x768xf32>) outs(%23 : tensor<8192x768xf32>) {
    ^bb0(%in: f32, %in_17: f32, %out: f32):
      %35 = arith.addf %in, %in_17 : f32
      linalg.yield %35 : f32
    } -> tensor<8192x768xf32>
    %expanded_14 = tensor.expand_shape %31 [[0, 1], [2]] output_shape [64, 128, 768] : tensor<8192x768xf32> into tensor<64x128x768xf32>
    %transposed_15 = linalg.transpose ins(%cst_2 : tensor<768x768xf32>) outs(%22 : tensor<768x768xf32>) permutation = [1, 0] 
    %32 = linalg.matmul ins(%collapsed, %transposed_15 : tensor<8192x768xf32>, tensor<768x768xf32>) outs(%24 : tensor<8192x768xf32>) -> tensor<8192x768xf32>
    %33 = linalg.generic {indexing_maps = [#map3, #map4], iterator_types = ["parallel", "parallel"]} ins(%cst_1 : tensor<768xf32>) outs(%23 : tensor<8192x768xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<8192x768xf32>
    %34 = linalg.generic {indexing_maps = [#map4, #map4, #map4], iterator_types = ["parallel", "parallel"]} ins(%32, %33 : tensor<8192x768xf32>, tensor<8192x768xf32>) outs(%23 : tensor<8192x768xf32>) {
    ^bb0(%in: f32, %in_17: f32, %out: f32):
      %35 = arith.addf %in, %in_17 : f32
      linalg.yield %35 : f32
    } -> tensor<8192x768xf32>
    %expanded_16 = tensor.expand_shape %34 [[0, 1], [2]] output_shape [64, 128, 768] : tensor<8192x768xf32> into tensor<64x128x768xf32>
    return %28, %expanded_14, %expanded_16 : tensor<64x128x768xf32>, tensor<64x128x768xf32>, tensor<64x128x768xf32>
  }
}

{-#

#-}
