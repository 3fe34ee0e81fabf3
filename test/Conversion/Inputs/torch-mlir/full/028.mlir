#map = affine_map<(d0, d1) -> (d1)>
#map1 = affine_map<(d0, d1) -> (d0, d1)>
#map2 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>
#map3 = affine_map<(d0, d1, d2, d3) -> (0, d1, 0, 0)>
#map4 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, 0)>
module {
  func.func @forward(%arg0: tensor<1024x8192xf32>, %arg1: tensor<1024x8192xf32>) -> tensor<1024x8192xf32> {
    %cst = arith.constant 0.000000e+00 : f32
    %cst_0 = arith.constant 0.000000e+00 : f64
    %cst_1 = arith.constant 1.000000e-05 : f64
    %cst_2 = arith.constant dense_resource<torch_tensor_8192_torch.float32> : tensor<8192xf32>
    %cst_3 = arith.constant dense_resource<torch_tensor_8192_8192_torch.float32> : tensor<8192x8192xf32>
    %cst_4 = arith.constant 8.192000e+03 : f64
    %cst_5 = arith.constant 8.192000e+03 : f32
    %0 = tensor.empty() : tensor<8192x8192xf32>
    %transposed = linalg.transpose ins(%cst_3 : tensor<8192x8192xf32>) outs(%0 : tensor<8192x8192xf32>) permutation = [1, 0] 
    %1 = tensor.empty() : tensor<1024x8192xf32>
    %2 = linalg.fill ins(%cst : f32) outs(%1 : tensor<1024x8192xf32>) -> tensor<1024x8192xf32>
    %3 = linalg.matmul ins(%arg0, %transposed : tensor<1024x8192xf32>, tensor<8192x8192xf32>) outs(%2 : tensor<1024x8192xf32>) -> tensor<1024x8192xf32>
    %4 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel"]} ins(%cst_2 : tensor<8192xf32>) outs(%1 : tensor<1024x8192xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<1024x8192xf32>
    %5 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%3, %4 : tensor<1024x8192xf32>, tensor<1024x8192xf32>) outs(%1 : tensor<1024x8192xf32>) {
    ^bb0(%in: f32, %in_6: f32, %out: f32):
      %28 = arith.addf %in, %in_6 : f32
      linalg.yield %28 : f32
    } -> tensor<1024x8192xf32>
    %expanded = tensor.expand_shape %5 [[0, 1], [2, 3]] output_shape [1, 1024, 1, 8192] : tensor<1024x8192xf32> into tensor<1x1024x1x8192xf32>
    %6 = tensor.empty() : tensor<1x1024x1x8192xf64>
    %7 = linalg.generic {indexing_maps = [#map2, #map2], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%expanded : tensor<1x1024x1x8192xf32>) outs(%6 : tensor<1x1024x1x8192xf64>) {
    ^bb0(%in: f32, %out: f64):
      %28 = arith.extf %in : f32 to f64
      linalg.yield %28 : f64
    } -> tensor<1x1024x1x8192xf64>
    %8 = tensor.empty() : tensor<1x1024x1x1xf64>
    %9 = linalg.fill ins(%cst_0 : f64) outs(%8 : tensor<1x1024x1x1xf64>) -> tensor<1x1024x1x1xf64>
    %10 = linalg.generic {indexing_maps = [#map2, #map3], iterator_types = ["reduction", "parallel", "reduction", "reduction"]} ins(%7 : tensor<1x1024x1x8192xf64>) outs(%9 : tensor<1x1024x1x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %28 = arith.addf %in, %out : f64
      linalg.yield %28 : f64
    } -> tensor<1x1024x1x1xf64>
    %11 = linalg.generic {indexing_maps = [#map2, #map2], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%10 : tensor<1x1024x1x1xf64>) outs(%8 : tensor<1x1024x1x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %28 = arith.divf %in, %cst_4 : f64
      linalg.yield %28 : f64
    } -> tensor<1x1024x1x1xf64>
    %12 = linalg.generic {indexing_maps = [#map2, #map4, #map2], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%7, %11 : tensor<1x1024x1x8192xf64>, tensor<1x1024x1x1xf64>) outs(%6 : tensor<1x1024x1x8192xf64>) {
    ^bb0(%in: f64, %in_6: f64, %out: f64):
      %28 = arith.subf %in, %in_6 : f64
      linalg.yield %28 : f64
    } -> tensor<1x1024x1x8192xf64>
    %13 = linalg.generic {indexing_maps = [#map2, #map2, #map2], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%12, %12 : tensor<1x1024x1x8192xf64>, tensor<1x1024x1x8192xf64>) outs(%6 : tensor<1x1024x1x8192xf64>) {
    ^bb0(%in: f64, %in_6: f64, %out: f64):
      %28 = arith.mulf %in, %in_6 : f64
      linalg.yield %28 : f64
    } -> tensor<1x1024x1x8192xf64>
    %14 = linalg.generic {indexing_maps = [#map2, #map3], iterator_types = ["reduction", "parallel", "reduction", "reduction"]} ins(%13 : tensor<1x1024x1x8192xf64>) outs(%9 : tensor<1x1024x1x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %28 = arith.addf %in, %out : f64
      linalg.yield %28 : f64
    } -> tensor<1x1024x1x1xf64>
    %15 = linalg.generic {indexing_maps = [#map2, #map2], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%14 : tensor<1x1024x1x1xf64>) outs(%8 : tensor<1x1024x1x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %28 = arith.divf %in, %cst_4 : f64
      linalg.yield %28 : f64
    } -> tensor<1x1024x1x1xf64>
    %16 = tensor.empty() : tensor<1x1024x1x1xf32>
    %17 = linalg.generic {indexing_maps = [#map2, #map2], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%15 : tensor<1x1024x1x1xf64>) outs(%16 : tensor<1x1024x1x1xf32>) {
    ^bb0(%in: f64, %out: f32):
      %28 = arith.truncf %in : f64 to f32
      linalg.yield %28 : f32
    } -> tensor<1x1024x1x1xf32>
    %18 = linalg.fill ins(%cst : f32) outs(%16 : tensor<1x1024x1x1xf32>) -> tensor<1x1024x1x1xf32>
    %19 = linalg.generic {indexing_maps = [#map2, #map3], iterator_types = ["reduction", "parallel", "reduction", "reduction"]} ins(%expanded : tensor<1x1024x1x8192xf32>) outs(%18 : tensor<1x1024x1x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %28 = arith.addf %in, %out : f32
      linalg.yield %28 : f32
    } -> tensor<1x1024x1x1xf32>
    %20 = linalg.generic {indexing_maps = [#map2, #map2], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%19 : tensor<1x1024x1x1xf32>) outs(%16 : tensor<1x1024x1x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %28 = arith.divf %in, %cst_5 : f32
      linalg.yield %28 : f32
    } -> tensor<1x1024x1x1xf32>
    %21 = linalg.generic {indexing_maps = [#map2, #map2], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%17 : tensor<1x1024x1x1xf32>) outs(%16 : tensor<1x1024x1x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %28 = arith.truncf %cst_1 : f64 to f32
      %29 = arith.addf %in, %28 : f32
      linalg.yield %29 : f32
    } -> tensor<1x1024x1x1xf32>
    %22 = linalg.generic {indexing_maps = [#map2, #map2], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%21 : tensor<1x1024x1x1xf32>) outs(%16 : tensor<1x1024x1x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %28 = math.rsqrt %in : f32
      linalg.yield %28 : f32
    } -> tensor<1x1024x1x1xf32>
    %23 = tensor.empty() : tensor<1x1024x1x8192xf32>
    %24 = linalg.generic {indexing_maps = [#map2, #map4, #map2], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%expanded, %20 : tensor<1x1024x1x8192xf32>, tensor<1x1024x1x1xf32>) outs(%23 : tensor<1x1024x1x8192xf32>) {
    ^bb0(%in: f32, %in_6: f32, %out: f32):
      %28 = arith.subf %in, %in_6 : f32
      linalg.yield %28 : f32
    } -> tensor<1x1024x1x8192xf32>
    %25 = linalg.generic {indexing_maps = [#map2, #map4, #map2], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%24, %22 : tensor<1x1024x1x8192xf32>, tensor<1x1024x1x1xf32>) outs(%23 : tensor<1x1024x1x8192xf32>) {
    ^bb0(%in: f32, %in_6: f32, %out: f32):
      %28 = arith.mulf %in, %in_6 : f32
      linalg.yield %28 : f32
    } -> tensor<1x1024x1x8192xf32>
    %collapsed = tensor.collapse_shape %25 [[0, 1, 2], [3]] : tensor<1x1024x1x8192xf32> into tensor<1024x8192xf32>
    %26 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%collapsed, %arg1 : tensor<1024x8192xf32>, tensor<1024x8192xf32>) outs(%1 : tensor<1024x8192xf32>) {
    ^bb0(%in: f32, %in_6: f32, %out: f32):
      %28 = arith.addf %in, %in_6 : f32
      linalg.yield %28 : f32
    } -> tensor<1024x8192xf32>
    %27 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%26, %arg1 : tensor<1024x8192xf32>, tensor<1024x8192xf32>) outs(%1 : tensor<1024x8192xf32>) {
    ^bb0(%in: f32, %in_6: f32, %out: f32):
      %28 = arith.mulf %in, %in_6 : f32
      linalg.yield %28 : f32
    } -> tensor<1024x8192xf32>
    return %27 : tensor<1024x8192xf32>
  }
}

{-#

#-}
