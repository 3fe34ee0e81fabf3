#map = affine_map<(d0, d1) -> (d1)>
#map1 = affine_map<(d0, d1) -> (d0, d1)>
#map2 = affine_map<(d0, d1) -> (d0, 0)>
#map3 = affine_map<(d0, d1) -> (d0)>
#map4 = affine_map<(d0, d1) -> ()>
module {
  func.func @forward(%arg0: tensor<2048x8192xf32>) -> tensor<2048x8192xf32> {
    %cst = arith.constant 0.000000e+00 : f32
    %c0_i64 = arith.constant 0 : i64
    %cst_0 = arith.constant 0xFF800000 : f32
    %cst_1 = arith.constant 1.000000e+00 : f32
    %cst_2 = arith.constant 5.000000e-01 : f32
    %cst_3 = arith.constant dense<0.000000e+00> : tensor<f32>
    %cst_4 = arith.constant 0x7FF0000000000000 : f64
    %cst_5 = arith.constant dense_resource<torch_tensor_8192_torch.float32_1> : tensor<8192xf32>
    %cst_6 = arith.constant dense_resource<torch_tensor_8192_torch.float32> : tensor<8192xf32>
    %cst_7 = arith.constant dense_resource<torch_tensor_8192_8192_torch.float32> : tensor<8192x8192xf32>
    %cst_8 = arith.constant 8.192000e+03 : f32
    %cst_9 = arith.constant 1.41421354 : f32
    %0 = tensor.empty() : tensor<8192x8192xf32>
    %transposed = linalg.transpose ins(%cst_7 : tensor<8192x8192xf32>) outs(%0 : tensor<8192x8192xf32>) permutation = [1, 0] 
    %1 = tensor.empty() : tensor<2048x8192xf32>
    %2 = linalg.fill ins(%cst : f32) outs(%1 : tensor<2048x8192xf32>) -> tensor<2048x8192xf32>
    %3 = linalg.matmul ins(%arg0, %transposed : tensor<2048x8192xf32>, tensor<8192x8192xf32>) outs(%2 : tensor<2048x8192xf32>) -> tensor<2048x8192xf32>
    %4 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel"]} ins(%cst_6 : tensor<8192xf32>) outs(%1 : tensor<2048x8192xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2048x8192xf32>
    %5 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%3, %4 : tensor<2048x8192xf32>, tensor<2048x8192xf32>) outs(%1 : tensor<2048x8192xf32>) {
    ^bb0(%in: f32, %in_10: f32, %out: f32):
      %27 = arith.addf %in, %in_10 : f32
      linalg.yield %27 : f32
    } -> tensor<2048x8192xf32>
    %6 = linalg.generic {indexing_maps = [#map1, #map, #map1], iterator_types = ["parallel", "parallel"]} ins(%5, %cst_5 : tensor<2048x8192xf32>, tensor<8192xf32>) outs(%1 : tensor<2048x8192xf32>) {
    ^bb0(%in: f32, %in_10: f32, %out: f32):
      %27 = arith.subf %in, %in_10 : f32
      linalg.yield %27 : f32
    } -> tensor<2048x8192xf32>
    %7 = tensor.empty() : tensor<2048x1xf32>
    %8 = linalg.fill ins(%cst : f32) outs(%7 : tensor<2048x1xf32>) -> tensor<2048x1xf32>
    %9 = linalg.generic {indexing_maps = [#map1, #map2], iterator_types = ["parallel", "reduction"]} ins(%6 : tensor<2048x8192xf32>) outs(%8 : tensor<2048x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %27 = arith.addf %in, %out : f32
      linalg.yield %27 : f32
    } -> tensor<2048x1xf32>
    %10 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%9 : tensor<2048x1xf32>) outs(%7 : tensor<2048x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %27 = arith.divf %in, %cst_8 : f32
      linalg.yield %27 : f32
    } -> tensor<2048x1xf32>
    %11 = tensor.empty() : tensor<2048xi64>
    %12 = linalg.fill ins(%c0_i64 : i64) outs(%11 : tensor<2048xi64>) -> tensor<2048xi64>
    %13 = tensor.empty() : tensor<2048xf32>
    %14 = linalg.fill ins(%cst_0 : f32) outs(%13 : tensor<2048xf32>) -> tensor<2048xf32>
    %15:2 = linalg.generic {indexing_maps = [#map1, #map3, #map3], iterator_types = ["parallel", "reduction"]} ins(%10 : tensor<2048x1xf32>) outs(%14, %12 : tensor<2048xf32>, tensor<2048xi64>) {
    ^bb0(%in: f32, %out: f32, %out_10: i64):
      %27 = arith.maximumf %in, %out : f32
      %28 = arith.cmpf ogt, %in, %out : f32
      %29 = arith.select %28, %c0_i64, %out_10 : i64
      linalg.yield %27, %29 : f32, i64
    } -> (tensor<2048xf32>, tensor<2048xi64>)
    %expanded = tensor.expand_shape %15#0 [[0, 1]] output_shape [2048, 1] : tensor<2048xf32> into tensor<2048x1xf32>
    %16 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%expanded : tensor<2048x1xf32>) outs(%7 : tensor<2048x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %27 = math.absf %in : f32
      linalg.yield %27 : f32
    } -> tensor<2048x1xf32>
    %17 = tensor.empty() : tensor<2048x1xi1>
    %18 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%16 : tensor<2048x1xf32>) outs(%17 : tensor<2048x1xi1>) {
    ^bb0(%in: f32, %out: i1):
      %27 = arith.extf %in : f32 to f64
      %28 = arith.cmpf oeq, %27, %cst_4 : f64
      linalg.yield %28 : i1
    } -> tensor<2048x1xi1>
    %19 = linalg.generic {indexing_maps = [#map1, #map4, #map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%18, %cst_3, %expanded : tensor<2048x1xi1>, tensor<f32>, tensor<2048x1xf32>) outs(%7 : tensor<2048x1xf32>) {
    ^bb0(%in: i1, %in_10: f32, %in_11: f32, %out: f32):
      %27 = arith.select %in, %in_10, %in_11 : f32
      linalg.yield %27 : f32
    } -> tensor<2048x1xf32>
    %20 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%10, %19 : tensor<2048x1xf32>, tensor<2048x1xf32>) outs(%7 : tensor<2048x1xf32>) {
    ^bb0(%in: f32, %in_10: f32, %out: f32):
      %27 = arith.subf %in, %in_10 : f32
      linalg.yield %27 : f32
    } -> tensor<2048x1xf32>
    %21 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%20 : tensor<2048x1xf32>) outs(%7 : tensor<2048x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %27 = math.exp %in : f32
      linalg.yield %27 : f32
    } -> tensor<2048x1xf32>
    %22 = linalg.generic {indexing_maps = [#map1, #map2], iterator_types = ["parallel", "reduction"]} ins(%21 : tensor<2048x1xf32>) outs(%8 : tensor<2048x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %27 = arith.addf %in, %out : f32
      linalg.yield %27 : f32
    } -> tensor<2048x1xf32>
    %23 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%22 : tensor<2048x1xf32>) outs(%7 : tensor<2048x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %27 = math.log %in : f32
      linalg.yield %27 : f32
    } -> tensor<2048x1xf32>
    %24 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%23, %19 : tensor<2048x1xf32>, tensor<2048x1xf32>) outs(%7 : tensor<2048x1xf32>) {
    ^bb0(%in: f32, %in_10: f32, %out: f32):
      %27 = arith.addf %in, %in_10 : f32
      linalg.yield %27 : f32
    } -> tensor<2048x1xf32>
    %25 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%24 : tensor<2048x1xf32>) outs(%7 : tensor<2048x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %27 = arith.divf %in, %cst_9 : f32
      %28 = math.erf %27 : f32
      %29 = arith.addf %28, %cst_1 : f32
      %30 = arith.mulf %29, %cst_2 : f32
      %31 = arith.mulf %in, %30 : f32
      linalg.yield %31 : f32
    } -> tensor<2048x1xf32>
    %26 = linalg.generic {indexing_maps = [#map2, #map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%25, %arg0 : tensor<2048x1xf32>, tensor<2048x8192xf32>) outs(%1 : tensor<2048x8192xf32>) {
    ^bb0(%in: f32, %in_10: f32, %out: f32):
      %27 = arith.addf %in, %in_10 : f32
      linalg.yield %27 : f32
    } -> tensor<2048x8192xf32>
    return %26 : tensor<2048x8192xf32>
  }
}

{-#

#-}
