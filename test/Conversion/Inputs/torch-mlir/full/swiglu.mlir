#map = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map1 = affine_map<(d0, d1, d2) -> (d0, d1, 0)>
#map2 = affine_map<(d0, d1, d2) -> (d2)>
module {
  func.func @forward(%arg0: tensor<4x512x4096xf32>) -> tensor<4x512x4096xf32> {
    %cst = arith.constant 0.000000e+00 : f32
    %cst_0 = arith.constant 1.000000e+00 : f32
    %cst_1 = arith.constant dense_resource<torch_tensor_4096_11008_torch.float32> : tensor<4096x11008xf32>
    %cst_2 = arith.constant dense_resource<torch_tensor_11008_4096_torch.float32_1> : tensor<11008x4096xf32>
    %cst_3 = arith.constant dense_resource<torch_tensor_11008_4096_torch.float32> : tensor<11008x4096xf32>
    %cst_4 = arith.constant 9.9999999999999995E-7 : f64
    %cst_5 = arith.constant dense_resource<torch_tensor_4096_torch.float32> : tensor<4096xf32>
    %cst_6 = arith.constant 4.096000e+03 : f32
    %0 = tensor.empty() : tensor<4x512x4096xf32>
    %1 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%arg0, %arg0 : tensor<4x512x4096xf32>, tensor<4x512x4096xf32>) outs(%0 : tensor<4x512x4096xf32>) {
    ^bb0(%in: f32, %in_12: f32, %out: f32):
      %24 = arith.mulf %in, %in_12 : f32
      linalg.yield %24 : f32
    } -> tensor<4x512x4096xf32>
    %2 = tensor.empty() : tensor<4x512x1xf32>
    %3 = linalg.fill ins(%cst : f32) outs(%2 : tensor<4x512x1xf32>) -> tensor<4x512x1xf32>
    %4 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel", "reduction"]} ins(%1 : tensor<4x512x4096xf32>) outs(%3 : tensor<4x512x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %24 = arith.addf %in, %out : f32
      linalg.yield %24 : f32
    } -> tensor<4x512x1xf32>
    %5 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%4 : tensor<4x512x1xf32>) outs(%2 : tensor<4x512x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %24 = arith.divf %in, %cst_6 : f32
      linalg.yield %24 : f32
    } -> tensor<4x512x1xf32>
    %6 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%5 : tensor<4x512x1xf32>) outs(%2 : tensor<4x512x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %24 = arith.truncf %cst_4 : f64 to f32
      %25 = arith.addf %in, %24 : f32
      linalg.yield %25 : f32
    } -> tensor<4x512x1xf32>
    %7 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%6 : tensor<4x512x1xf32>) outs(%2 : tensor<4x512x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %24 = math.rsqrt %in : f32
      linalg.yield %24 : f32
    } -> tensor<4x512x1xf32>
    %8 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%arg0, %7 : tensor<4x512x4096xf32>, tensor<4x512x1xf32>) outs(%0 : tensor<4x512x4096xf32>) {
    ^bb0(%in: f32, %in_12: f32, %out: f32):
      %24 = arith.mulf %in, %in_12 : f32
      linalg.yield %24 : f32
    } -> tensor<4x512x4096xf32>
    %9 = linalg.generic {indexing_maps = [#map, #map2, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%8, %cst_5 : tensor<4x512x4096xf32>, tensor<4096xf32>) outs(%0 : tensor<4x512x4096xf32>) {
    ^bb0(%in: f32, %in_12: f32, %out: f32):
      %24 = arith.mulf %in, %in_12 : f32
      linalg.yield %24 : f32
    } -> tensor<4x512x4096xf32>
    %10 = tensor.empty() : tensor<4096x11008xf32>
    %transposed = linalg.transpose ins(%cst_3 : tensor<11008x4096xf32>) outs(%10 : tensor<4096x11008xf32>) permutation = [1, 0] 
    %collapsed = tensor.collapse_shape %9 [[0, 1], [2]] : tensor<4x512x4096xf32> into tensor<2048x4096xf32>
    %11 = tensor.empty() : tensor<2048x11008xf32>
    %12 = linalg.fill ins(%cst : f32) outs(%11 : tensor<2048x11008xf32>) -> tensor<2048x11008xf32>
    %13 = linalg.matmul ins(%collapsed, %transposed : tensor<2048x4096xf32>, tensor<4096x11008xf32>) outs(%12 : tensor<2048x11008xf32>) -> tensor<2048x11008xf32>
    %expanded = tensor.expand_shape %13 [[0, 1], [2]] output_shape [4, 512, 11008] : tensor<2048x11008xf32> into tensor<4x512x11008xf32>
    %14 = tensor.empty() : tensor<4x512x11008xf32>
    %15 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%expanded : tensor<4x512x11008xf32>) outs(%14 : tensor<4x512x11008xf32>) {
    ^bb0(%in: f32, %out: f32):
      %24 = arith.negf %in : f32
      %25 = math.exp %24 : f32
      %26 = arith.addf %25, %cst_0 : f32
      %27 = arith.divf %cst_0, %26 : f32
      linalg.yield %27 : f32
    } -> tensor<4x512x11008xf32>
    %16 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%expanded, %15 : tensor<4x512x11008xf32>, tensor<4x512x11008xf32>) outs(%14 : tensor<4x512x11008xf32>) {
    ^bb0(%in: f32, %in_12: f32, %out: f32):
      %24 = arith.mulf %in, %in_12 : f32
      linalg.yield %24 : f32
    } -> tensor<4x512x11008xf32>
    %transposed_7 = linalg.transpose ins(%cst_2 : tensor<11008x4096xf32>) outs(%10 : tensor<4096x11008xf32>) permutation = [1, 0] 
    %17 = linalg.matmul ins(%collapsed, %transposed_7 : tensor<2048x4096xf32>, tensor<4096x11008xf32>) outs(%12 : tensor<2048x11008xf32>) -> tensor<2048x11008xf32>
    %expanded_8 = tensor.expand_shape %17 [[0, 1], [2]] output_shape [4, 512, 11008] : tensor<2048x11008xf32> into tensor<4x512x11008xf32>
    %18 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%16, %expanded_8 : tensor<4x512x11008xf32>, tensor<4x512x11008xf32>) outs(%14 : tensor<4x512x11008xf32>) {
    ^bb0(%in: f32, %in_12: f32, %out: f32):
      %24 = arith.mulf %in, %in_12 : f32
      linalg.yield %24 : f32
    } -> tensor<4x512x11008xf32>
    %19 = tensor.empty() : tensor<11008x4096xf32>
    %transposed_9 = linalg.transpose ins(%cst_1 : tensor<4096x11008xf32>) outs(%19 : tensor<11008x4096xf32>) permutation = [1, 0] 
    %collapsed_10 = tensor.collapse_shape %18 [[0, 1], [2]] : tensor<4x512x11008xf32> into tensor<2048x11008xf32>
    %20 = tensor.empty() : tensor<2048x4096xf32>
    %21 = linalg.fill ins(%cst : f32) outs(%20 : tensor<2048x4096xf32>) -> tensor<2048x4096xf32>
    %22 = linalg.matmul ins(%collapsed_10, %transposed_9 : tensor<2048x11008xf32>, tensor<11008x4096xf32>) outs(%21 : tensor<2048x4096xf32>) -> tensor<2048x4096xf32>
    %expanded_11 = tensor.expand_shape %22 [[0, 1], [2]] output_shape [4, 512, 4096] : tensor<2048x4096xf32> into tensor<4x512x4096xf32>
    %23 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%expanded_11, %arg0 : tensor<4x512x4096xf32>, tensor<4x512x4096xf32>) outs(%0 : tensor<4x512x4096xf32>) {
    ^bb0(%in: f32, %in_12: f32, %out: f32):
      %24 = arith.addf %in, %in_12 : f32
      linalg.yield %24 : f32
    } -> tensor<4x512x4096xf32>
    return %23 : tensor<4x512x4096xf32>
  }
}

{-#

#-}
