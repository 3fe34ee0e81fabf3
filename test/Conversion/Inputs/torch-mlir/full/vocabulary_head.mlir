#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> (d0, 0)>
#map2 = affine_map<(d0, d1) -> (d1)>
#map3 = affine_map<(d0, d1) -> (d0)>
module {
  func.func @forward(%arg0: tensor<2048x768xf32>) -> tensor<2048x50257xf32> {
    %cst = arith.constant 0.000000e+00 : f64
    %cst_0 = arith.constant 0.000000e+00 : f32
    %c0_i64 = arith.constant 0 : i64
    %cst_1 = arith.constant 0xFF800000 : f32
    %cst_2 = arith.constant dense_resource<torch_tensor_50257_768_torch.float32> : tensor<50257x768xf32>
    %cst_3 = arith.constant dense_resource<torch_tensor_768_torch.float32_1> : tensor<768xf32>
    %cst_4 = arith.constant dense_resource<torch_tensor_768_torch.float32> : tensor<768xf32>
    %cst_5 = arith.constant 9.9999999999999998E-13 : f64
    %cst_6 = arith.constant 7.680000e+02 : f64
    %cst_7 = arith.constant 7.680000e+02 : f32
    %0 = tensor.empty() : tensor<2048x768xf64>
    %1 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%arg0 : tensor<2048x768xf32>) outs(%0 : tensor<2048x768xf64>) {
    ^bb0(%in: f32, %out: f64):
      %36 = arith.extf %in : f32 to f64
      linalg.yield %36 : f64
    } -> tensor<2048x768xf64>
    %2 = tensor.empty() : tensor<2048x1xf64>
    %3 = linalg.fill ins(%cst : f64) outs(%2 : tensor<2048x1xf64>) -> tensor<2048x1xf64>
    %4 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "reduction"]} ins(%1 : tensor<2048x768xf64>) outs(%3 : tensor<2048x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %36 = arith.addf %in, %out : f64
      linalg.yield %36 : f64
    } -> tensor<2048x1xf64>
    %5 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%4 : tensor<2048x1xf64>) outs(%2 : tensor<2048x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %36 = arith.divf %in, %cst_6 : f64
      linalg.yield %36 : f64
    } -> tensor<2048x1xf64>
    %6 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel"]} ins(%1, %5 : tensor<2048x768xf64>, tensor<2048x1xf64>) outs(%0 : tensor<2048x768xf64>) {
    ^bb0(%in: f64, %in_8: f64, %out: f64):
      %36 = arith.subf %in, %in_8 : f64
      linalg.yield %36 : f64
    } -> tensor<2048x768xf64>
    %7 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%6, %6 : tensor<2048x768xf64>, tensor<2048x768xf64>) outs(%0 : tensor<2048x768xf64>) {
    ^bb0(%in: f64, %in_8: f64, %out: f64):
      %36 = arith.mulf %in, %in_8 : f64
      linalg.yield %36 : f64
    } -> tensor<2048x768xf64>
    %8 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "reduction"]} ins(%7 : tensor<2048x768xf64>) outs(%3 : tensor<2048x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %36 = arith.addf %in, %out : f64
      linalg.yield %36 : f64
    } -> tensor<2048x1xf64>
    %9 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%8 : tensor<2048x1xf64>) outs(%2 : tensor<2048x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %36 = arith.divf %in, %cst_6 : f64
      linalg.yield %36 : f64
    } -> tensor<2048x1xf64>
    %10 = tensor.empty() : tensor<2048x1xf32>
    %11 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%9 : tensor<2048x1xf64>) outs(%10 : tensor<2048x1xf32>) {
    ^bb0(%in: f64, %out: f32):
      %36 = arith.truncf %in : f64 to f32
      linalg.yield %36 : f32
    } -> tensor<2048x1xf32>
    %12 = linalg.fill ins(%cst_0 : f32) outs(%10 : tensor<2048x1xf32>) -> tensor<2048x1xf32>
    %13 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "reduction"]} ins(%arg0 : tensor<2048x768xf32>) outs(%12 : tensor<2048x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %36 = arith.addf %in, %out : f32
      linalg.yield %36 : f32
    } -> tensor<2048x1xf32>
    %14 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%13 : tensor<2048x1xf32>) outs(%10 : tensor<2048x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %36 = arith.divf %in, %cst_7 : f32
      linalg.yield %36 : f32
    } -> tensor<2048x1xf32>
    %15 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%11 : tensor<2048x1xf32>) outs(%10 : tensor<2048x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %36 = arith.truncf %cst_5 : f64 to f32
      %37 = arith.addf %in, %36 : f32
      linalg.yield %37 : f32
    } -> tensor<2048x1xf32>
    %16 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%15 : tensor<2048x1xf32>) outs(%10 : tensor<2048x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %36 = math.rsqrt %in : f32
      linalg.yield %36 : f32
    } -> tensor<2048x1xf32>
    %17 = tensor.empty() : tensor<2048x768xf32>
    %18 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel"]} ins(%arg0, %14 : tensor<2048x768xf32>, tensor<2048x1xf32>) outs(%17 : tensor<2048x768xf32>) {
    ^bb0(%in: f32, %in_8: f32, %out: f32):
      %36 = arith.subf %in, %in_8 : f32
      linalg.yield %36 : f32
    } -> tensor<2048x768xf32>
    %19 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel"]} ins(%18, %16 : tensor<2048x768xf32>, tensor<2048x1xf32>) outs(%17 : tensor<2048x768xf32>) {
    ^bb0(%in: f32, %in_8: f32, %out: f32):
      %36 = arith.mulf %in, %in_8 : f32
      linalg.yield %36 : f32
    } -> tensor<2048x768xf32>
    %20 = linalg.generic {indexing_maps = [#map, #map2, #map], iterator_types = ["parallel", "parallel"]} ins(%19, %cst_4 : tensor<2048x768xf32>, tensor<768xf32>) outs(%17 : tensor<2048x768xf32>) {
    ^bb0(%in: f32, %in_8: f32, %out: f32):
      %36 = arith.mulf %in, %in_8 : f32
      linalg.yield %36 : f32
    } -> tensor<2048x768xf32>
    %21 = linalg.generic {indexing_maps = [#map, #map2, #map], iterator_types = ["parallel", "parallel"]} ins(%20, %cst_3 : tensor<2048x768xf32>, tensor<768xf32>) outs(%17 : tensor<2048x768xf32>) {
    ^bb0(%in: f32, %in_8: f32, %out: f32):
      %36 = arith.addf %in, %in_8 : f32
      linalg.yield %36 : f32
    } -> tensor<2048x768xf32>
    %22 = tensor.empty() : tensor<768x50257xf32>
    %transposed = linalg.transpose ins(%cst_2 : tensor<50257x768xf32>) outs(%22 : tensor<768x50257xf32>) permutation = [1, 0] 
    %23 = tensor.empty() : tensor<2048x50257xf32>
    %24 = linalg.fill ins(%cst_0 : f32) outs(%23 : tensor<2048x50257xf32>) -> tensor<2048x50257xf32>
    %25 = linalg.matmul ins(%21, %transposed : tensor<2048x768xf32>, tensor<768x50257xf32>) outs(%24 : tensor<2048x50257xf32>) -> tensor<2048x50257xf32>
    %26 = tensor.empty() : tensor<2048xi64>
    %27 = linalg.fill ins(%c0_i64 : i64) outs(%26 : tensor<2048xi64>) -> tensor<2048xi64>
    %28 = tensor.empty() : tensor<2048xf32>
    %29 = linalg.fill ins(%cst_1 : f32) outs(%28 : tensor<2048xf32>) -> tensor<2048xf32>
    %30:2 = linalg.generic {indexing_maps = [#map, #map3, #map3], iterator_types = ["parallel", "reduction"]} ins(%25 : tensor<2048x50257xf32>) outs(%29, %27 : tensor<2048xf32>, tensor<2048xi64>) {
    ^bb0(%in: f32, %out: f32, %out_8: i64):
      %36 = linalg.index 1 : index
      %37 = arith.index_cast %36 : index to i64
      %38 = arith.maximumf %in, %out : f32
      %39 = arith.cmpf ogt, %in, %out : f32
      %40 = arith.select %39, %37, %out_8 : i64
      linalg.yield %38, %40 : f32, i64
    } -> (tensor<2048xf32>, tensor<2048xi64>)
    %expanded = tensor.expand_shape %30#0 [[0, 1]] output_shape [2048, 1] : tensor<2048xf32> into tensor<2048x1xf32>
    %31 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel"]} ins(%25, %expanded : tensor<2048x50257xf32>, tensor<2048x1xf32>) outs(%23 : tensor<2048x50257xf32>) {
    ^bb0(%in: f32, %in_8: f32, %out: f32):
      %36 = arith.subf %in, %in_8 : f32
      linalg.yield %36 : f32
    } -> tensor<2048x50257xf32>
    %32 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%31 : tensor<2048x50257xf32>) outs(%23 : tensor<2048x50257xf32>) {
    ^bb0(%in: f32, %out: f32):
      %36 = math.exp %in : f32
      linalg.yield %36 : f32
    } -> tensor<2048x50257xf32>
    %33 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "reduction"]} ins(%32 : tensor<2048x50257xf32>) outs(%12 : tensor<2048x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %36 = arith.addf %in, %out : f32
      linalg.yield %36 : f32
    } -> tensor<2048x1xf32>
    %34 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%33 : tensor<2048x1xf32>) outs(%10 : tensor<2048x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %36 = math.log %in : f32
      linalg.yield %36 : f32
    } -> tensor<2048x1xf32>
    %35 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel"]} ins(%31, %34 : tensor<2048x50257xf32>, tensor<2048x1xf32>) outs(%23 : tensor<2048x50257xf32>) {
    ^bb0(%in: f32, %in_8: f32, %out: f32):
      %36 = arith.subf %in, %in_8 : f32
      linalg.yield %36 : f32
    } -> tensor<2048x50257xf32>
    return %35 : tensor<2048x50257xf32>
  }
}

{-#

#-}
