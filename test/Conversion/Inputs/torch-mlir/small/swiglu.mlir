#map = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map1 = affine_map<(d0, d1, d2) -> (d0, d1, 0)>
#map2 = affine_map<(d0, d1, d2) -> (d2)>
#map3 = affine_map<()[s0] -> (s0 * 5)>
module {
  func.func @forward(%arg0: tensor<?x5x16xf32>, %arg1: tensor<16xf32>, %arg2: tensor<24x16xf32>, %arg3: tensor<24x16xf32>, %arg4: tensor<16x24xf32>) -> tensor<?x5x16xf32> {
    %c0 = arith.constant 0 : index
    %c5 = arith.constant 5 : index
    %cst = arith.constant 0.000000e+00 : f32
    %cst_0 = arith.constant 1.000000e+00 : f32
    %cst_1 = arith.constant 9.9999999999999995E-7 : f64
    %cst_2 = arith.constant 1.600000e+01 : f32
    %dim = tensor.dim %arg0, %c0 : tensor<?x5x16xf32>
    %0 = tensor.empty(%dim) : tensor<?x5x16xf32>
    %1 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%arg0, %arg0 : tensor<?x5x16xf32>, tensor<?x5x16xf32>) outs(%0 : tensor<?x5x16xf32>) {
    ^bb0(%in: f32, %in_8: f32, %out: f32):
      %30 = arith.mulf %in, %in_8 : f32
      linalg.yield %30 : f32
    } -> tensor<?x5x16xf32>
    %2 = tensor.empty(%dim) : tensor<?x5x1xf32>
    %3 = linalg.fill ins(%cst : f32) outs(%2 : tensor<?x5x1xf32>) -> tensor<?x5x1xf32>
    %4 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel", "reduction"]} ins(%1 : tensor<?x5x16xf32>) outs(%3 : tensor<?x5x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %30 = arith.addf %in, %out : f32
      linalg.yield %30 : f32
    } -> tensor<?x5x1xf32>
    %5 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%4 : tensor<?x5x1xf32>) outs(%2 : tensor<?x5x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %30 = arith.divf %in, %cst_2 : f32
      linalg.yield %30 : f32
    } -> tensor<?x5x1xf32>
    %6 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%5 : tensor<?x5x1xf32>) outs(%2 : tensor<?x5x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %30 = arith.truncf %cst_1 : f64 to f32
      %31 = arith.addf %in, %30 : f32
      linalg.yield %31 : f32
    } -> tensor<?x5x1xf32>
    %7 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%6 : tensor<?x5x1xf32>) outs(%2 : tensor<?x5x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %30 = math.rsqrt %in : f32
      linalg.yield %30 : f32
    } -> tensor<?x5x1xf32>
    %8 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%arg0, %7 : tensor<?x5x16xf32>, tensor<?x5x1xf32>) outs(%0 : tensor<?x5x16xf32>) {
    ^bb0(%in: f32, %in_8: f32, %out: f32):
      %30 = arith.mulf %in, %in_8 : f32
      linalg.yield %30 : f32
    } -> tensor<?x5x16xf32>
    %9 = linalg.generic {indexing_maps = [#map, #map2, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%8, %arg1 : tensor<?x5x16xf32>, tensor<16xf32>) outs(%0 : tensor<?x5x16xf32>) {
    ^bb0(%in: f32, %in_8: f32, %out: f32):
      %30 = arith.mulf %in, %in_8 : f32
      linalg.yield %30 : f32
    } -> tensor<?x5x16xf32>
    %10 = tensor.empty() : tensor<16x24xf32>
    %transposed = linalg.transpose ins(%arg2 : tensor<24x16xf32>) outs(%10 : tensor<16x24xf32>) permutation = [1, 0] 
    %collapsed = tensor.collapse_shape %9 [[0, 1], [2]] : tensor<?x5x16xf32> into tensor<?x16xf32>
    %11 = affine.apply #map3()[%dim]
    %12 = tensor.empty(%11) : tensor<?x24xf32>
    %13 = linalg.fill ins(%cst : f32) outs(%12 : tensor<?x24xf32>) -> tensor<?x24xf32>
    %14 = linalg.matmul ins(%collapsed, %transposed : tensor<?x16xf32>, tensor<16x24xf32>) outs(%13 : tensor<?x24xf32>) -> tensor<?x24xf32>
    %15 = arith.divsi %11, %c5 : index
    %expanded = tensor.expand_shape %14 [[0, 1], [2]] output_shape [%15, 5, 24] : tensor<?x24xf32> into tensor<?x5x24xf32>
    %16 = tensor.empty(%15) : tensor<?x5x24xf32>
    %17 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%expanded : tensor<?x5x24xf32>) outs(%16 : tensor<?x5x24xf32>) {
    ^bb0(%in: f32, %out: f32):
      %30 = arith.negf %in : f32
      %31 = math.exp %30 : f32
      %32 = arith.addf %31, %cst_0 : f32
      %33 = arith.divf %cst_0, %32 : f32
      linalg.yield %33 : f32
    } -> tensor<?x5x24xf32>
    %18 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%expanded, %17 : tensor<?x5x24xf32>, tensor<?x5x24xf32>) outs(%16 : tensor<?x5x24xf32>) {
    ^bb0(%in: f32, %in_8: f32, %out: f32):
      %30 = arith.mulf %in, %in_8 : f32
      linalg.yield %30 : f32
    } -> tensor<?x5x24xf32>
    %transposed_3 = linalg.transpose ins(%arg3 : tensor<24x16xf32>) outs(%10 : tensor<16x24xf32>) permutation = [1, 0] 
    %19 = linalg.matmul ins(%collapsed, %transposed_3 : tensor<?x16xf32>, tensor<16x24xf32>) outs(%13 : tensor<?x24xf32>) -> tensor<?x24xf32>
    %expanded_4 = tensor.expand_shape %19 [[0, 1], [2]] output_shape [%15, 5, 24] : tensor<?x24xf32> into tensor<?x5x24xf32>
    %20 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%18, %expanded_4 : tensor<?x5x24xf32>, tensor<?x5x24xf32>) outs(%16 : tensor<?x5x24xf32>) {
    ^bb0(%in: f32, %in_8: f32, %out: f32):
      %30 = arith.mulf %in, %in_8 : f32
      linalg.yield %30 : f32
    } -> tensor<?x5x24xf32>
    %21 = tensor.empty() : tensor<24x16xf32>
    %transposed_5 = linalg.transpose ins(%arg4 : tensor<16x24xf32>) outs(%21 : tensor<24x16xf32>) permutation = [1, 0] 
    %collapsed_6 = tensor.collapse_shape %20 [[0, 1], [2]] : tensor<?x5x24xf32> into tensor<?x24xf32>
    %22 = affine.apply #map3()[%15]
    %23 = tensor.empty(%22) : tensor<?x16xf32>
    %24 = linalg.fill ins(%cst : f32) outs(%23 : tensor<?x16xf32>) -> tensor<?x16xf32>
    %25 = linalg.matmul ins(%collapsed_6, %transposed_5 : tensor<?x24xf32>, tensor<24x16xf32>) outs(%24 : tensor<?x16xf32>) -> tensor<?x16xf32>
    %26 = arith.divsi %22, %c5 : index
    %expanded_7 = tensor.expand_shape %25 [[0, 1], [2]] output_shape [%26, 5, 16] : tensor<?x16xf32> into tensor<?x5x16xf32>
    %27 = arith.cmpi eq, %26, %dim : index
    cf.assert %27, "mismatched size for broadcast"
    %28 = tensor.empty(%26) : tensor<?x5x16xf32>
    %29 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%expanded_7, %arg0 : tensor<?x5x16xf32>, tensor<?x5x16xf32>) outs(%28 : tensor<?x5x16xf32>) {
    ^bb0(%in: f32, %in_8: f32, %out: f32):
      %30 = arith.addf %in, %in_8 : f32
      linalg.yield %30 : f32
    } -> tensor<?x5x16xf32>
    return %29 : tensor<?x5x16xf32>
  }
}
