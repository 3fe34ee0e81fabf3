#map = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map1 = affine_map<(d0, d1, d2) -> (d0, d1, 0)>
#map2 = affine_map<(d0, d1, d2) -> (d2)>
#map3 = affine_map<()[s0] -> (s0 * 5)>
#map4 = affine_map<(d0, d1) -> (d1)>
#map5 = affine_map<(d0, d1) -> (d0, d1)>
module {
  func.func @forward(%arg0: tensor<?x5x16xf32>, %arg1: tensor<16xf32>, %arg2: tensor<16xf32>, %arg3: tensor<16x16xf32>, %arg4: tensor<16xf32>, %arg5: tensor<16x16xf32>, %arg6: tensor<16xf32>, %arg7: tensor<16x16xf32>, %arg8: tensor<16xf32>) -> (tensor<?x5x16xf32>, tensor<?x5x16xf32>, tensor<?x5x16xf32>) {
    %c5_i64 = arith.constant 5 : i64
    %c0_i64 = arith.constant 0 : i64
    %c0 = arith.constant 0 : index
    %c5 = arith.constant 5 : index
    %cst = arith.constant 0.000000e+00 : f64
    %cst_0 = arith.constant 0.000000e+00 : f32
    %cst_1 = arith.constant 9.9999999999999998E-13 : f64
    %cst_2 = arith.constant 1.600000e+01 : f64
    %cst_3 = arith.constant 1.600000e+01 : f32
    %cst_4 = arith.constant 1.250000e-01 : f32
    %dim = tensor.dim %arg0, %c0 : tensor<?x5x16xf32>
    %0 = arith.index_cast %dim : index to i64
    %1 = tensor.empty(%dim) : tensor<?x5x16xf64>
    %2 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%arg0 : tensor<?x5x16xf32>) outs(%1 : tensor<?x5x16xf64>) {
    ^bb0(%in: f32, %out: f64):
      %44 = arith.extf %in : f32 to f64
      linalg.yield %44 : f64
    } -> tensor<?x5x16xf64>
    %3 = tensor.empty(%dim) : tensor<?x5x1xf64>
    %4 = linalg.fill ins(%cst : f64) outs(%3 : tensor<?x5x1xf64>) -> tensor<?x5x1xf64>
    %5 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel", "reduction"]} ins(%2 : tensor<?x5x16xf64>) outs(%4 : tensor<?x5x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %44 = arith.addf %in, %out : f64
      linalg.yield %44 : f64
    } -> tensor<?x5x1xf64>
    %6 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%5 : tensor<?x5x1xf64>) outs(%3 : tensor<?x5x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %44 = arith.divf %in, %cst_2 : f64
      linalg.yield %44 : f64
    } -> tensor<?x5x1xf64>
    %7 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%2, %6 : tensor<?x5x16xf64>, tensor<?x5x1xf64>) outs(%1 : tensor<?x5x16xf64>) {
    ^bb0(%in: f64, %in_9: f64, %out: f64):
      %44 = arith.subf %in, %in_9 : f64
      linalg.yield %44 : f64
    } -> tensor<?x5x16xf64>
    %8 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%7, %7 : tensor<?x5x16xf64>, tensor<?x5x16xf64>) outs(%1 : tensor<?x5x16xf64>) {
    ^bb0(%in: f64, %in_9: f64, %out: f64):
      %44 = arith.mulf %in, %in_9 : f64
      linalg.yield %44 : f64
    } -> tensor<?x5x16xf64>
    %9 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel", "reduction"]} ins(%8 : tensor<?x5x16xf64>) outs(%4 : tensor<?x5x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %44 = arith.addf %in, %out : f64
      linalg.yield %44 : f64
    } -> tensor<?x5x1xf64>
    %10 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%9 : tensor<?x5x1xf64>) outs(%3 : tensor<?x5x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %44 = arith.divf %in, %cst_2 : f64
      linalg.yield %44 : f64
    } -> tensor<?x5x1xf64>
    %11 = tensor.empty(%dim) : tensor<?x5x1xf32>
    %12 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%10 : tensor<?x5x1xf64>) outs(%11 : tensor<?x5x1xf32>) {
    ^bb0(%in: f64, %out: f32):
      %44 = arith.truncf %in : f64 to f32
      linalg.yield %44 : f32
    } -> tensor<?x5x1xf32>
    %13 = linalg.fill ins(%cst_0 : f32) outs(%11 : tensor<?x5x1xf32>) -> tensor<?x5x1xf32>
    %14 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel", "reduction"]} ins(%arg0 : tensor<?x5x16xf32>) outs(%13 : tensor<?x5x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %44 = arith.addf %in, %out : f32
      linalg.yield %44 : f32
    } -> tensor<?x5x1xf32>
    %15 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%14 : tensor<?x5x1xf32>) outs(%11 : tensor<?x5x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %44 = arith.divf %in, %cst_3 : f32
      linalg.yield %44 : f32
    } -> tensor<?x5x1xf32>
    %16 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%12 : tensor<?x5x1xf32>) outs(%11 : tensor<?x5x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %44 = arith.truncf %cst_1 : f64 to f32
      %45 = arith.addf %in, %44 : f32
      linalg.yield %45 : f32
    } -> tensor<?x5x1xf32>
    %17 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%16 : tensor<?x5x1xf32>) outs(%11 : tensor<?x5x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %44 = math.rsqrt %in : f32
      linalg.yield %44 : f32
    } -> tensor<?x5x1xf32>
    %18 = tensor.empty(%dim) : tensor<?x5x16xf32>
    %19 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%arg0, %15 : tensor<?x5x16xf32>, tensor<?x5x1xf32>) outs(%18 : tensor<?x5x16xf32>) {
    ^bb0(%in: f32, %in_9: f32, %out: f32):
      %44 = arith.subf %in, %in_9 : f32
      linalg.yield %44 : f32
    } -> tensor<?x5x16xf32>
    %20 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%19, %17 : tensor<?x5x16xf32>, tensor<?x5x1xf32>) outs(%18 : tensor<?x5x16xf32>) {
    ^bb0(%in: f32, %in_9: f32, %out: f32):
      %44 = arith.mulf %in, %in_9 : f32
      linalg.yield %44 : f32
    } -> tensor<?x5x16xf32>
    %21 = linalg.generic {indexing_maps = [#map, #map2, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%20, %arg1 : tensor<?x5x16xf32>, tensor<16xf32>) outs(%18 : tensor<?x5x16xf32>) {
    ^bb0(%in: f32, %in_9: f32, %out: f32):
      %44 = arith.mulf %in, %in_9 : f32
      linalg.yield %44 : f32
    } -> tensor<?x5x16xf32>
    %22 = linalg.generic {indexing_maps = [#map, #map2, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%21, %arg2 : tensor<?x5x16xf32>, tensor<16xf32>) outs(%18 : tensor<?x5x16xf32>) {
    ^bb0(%in: f32, %in_9: f32, %out: f32):
      %44 = arith.addf %in, %in_9 : f32
      linalg.yield %44 : f32
    } -> tensor<?x5x16xf32>
    %23 = arith.muli %0, %c5_i64 : i64
    %collapsed = tensor.collapse_shape %22 [[0, 1], [2]] : tensor<?x5x16xf32> into tensor<?x16xf32>
    %24 = tensor.empty() : tensor<16x16xf32>
    %transposed = linalg.transpose ins(%arg3 : tensor<16x16xf32>) outs(%24 : tensor<16x16xf32>) permutation = [1, 0] 
    %25 = affine.apply #map3()[%dim]
    %26 = tensor.empty(%25) : tensor<?x16xf32>
    %27 = linalg.fill ins(%cst_0 : f32) outs(%26 : tensor<?x16xf32>) -> tensor<?x16xf32>
    %28 = linalg.matmul ins(%collapsed, %transposed : tensor<?x16xf32>, tensor<16x16xf32>) outs(%27 : tensor<?x16xf32>) -> tensor<?x16xf32>
    %29 = arith.cmpi sge, %23, %c0_i64 : i64
    cf.assert %29, "negative values not allowed in new dimensions"
    %30 = arith.index_cast %23 : i64 to index
    %31 = tensor.empty(%30) : tensor<?x16xf32>
    %32 = linalg.generic {indexing_maps = [#map4, #map5], iterator_types = ["parallel", "parallel"]} ins(%arg4 : tensor<16xf32>) outs(%31 : tensor<?x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<?x16xf32>
    %33 = arith.cmpi eq, %25, %30 : index
    cf.assert %33, "mismatched size for broadcast"
    %34 = linalg.generic {indexing_maps = [#map5, #map5, #map5], iterator_types = ["parallel", "parallel"]} ins(%28, %32 : tensor<?x16xf32>, tensor<?x16xf32>) outs(%26 : tensor<?x16xf32>) {
    ^bb0(%in: f32, %in_9: f32, %out: f32):
      %44 = arith.addf %in, %in_9 : f32
      linalg.yield %44 : f32
    } -> tensor<?x16xf32>
    %35 = arith.divsi %25, %c5 : index
    %expanded = tensor.expand_shape %34 [[0, 1], [2]] output_shape [%35, 5, 16] : tensor<?x16xf32> into tensor<?x5x16xf32>
    %36 = tensor.empty(%35) : tensor<?x5x16xf32>
    %37 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%expanded : tensor<?x5x16xf32>) outs(%36 : tensor<?x5x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      %44 = arith.mulf %in, %cst_4 : f32
      linalg.yield %44 : f32
    } -> tensor<?x5x16xf32>
    %transposed_5 = linalg.transpose ins(%arg5 : tensor<16x16xf32>) outs(%24 : tensor<16x16xf32>) permutation = [1, 0] 
    %38 = linalg.matmul ins(%collapsed, %transposed_5 : tensor<?x16xf32>, tensor<16x16xf32>) outs(%27 : tensor<?x16xf32>) -> tensor<?x16xf32>
    cf.assert %29, "negative values not allowed in new dimensions"
    %39 = linalg.generic {indexing_maps = [#map4, #map5], iterator_types = ["parallel", "parallel"]} ins(%arg6 : tensor<16xf32>) outs(%31 : tensor<?x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<?x16xf32>
    cf.assert %33, "mismatched size for broadcast"
    %40 = linalg.generic {indexing_maps = [#map5, #map5, #map5], iterator_types = ["parallel", "parallel"]} ins(%38, %39 : tensor<?x16xf32>, tensor<?x16xf32>) outs(%26 : tensor<?x16xf32>) {
    ^bb0(%in: f32, %in_9: f32, %out: f32):
      %44 = arith.addf %in, %in_9 : f32
      linalg.yield %44 : f32
    } -> tensor<?x16xf32>
    %expanded_6 = tensor.expand_shape %40 [[0, 1], [2]] output_shape [%35, 5, 16] : tensor<?x16xf32> into tensor<?x5x16xf32>
    %transposed_7 = linalg.transpose ins(%arg7 : tensor<16x16xf32>) outs(%24 : tensor<16x16xf32>) permutation = [1, 0] 
    %41 = linalg.matmul ins(%collapsed, %transposed_7 : tensor<?x16xf32>, tensor<16x16xf32>) outs(%27 : tensor<?x16xf32>) -> tensor<?x16xf32>
    cf.assert %29, "negative values not allowed in new dimensions"
    %42 = linalg.generic {indexing_maps = [#map4, #map5], iterator_types = ["parallel", "parallel"]} ins(%arg8 : tensor<16xf32>) outs(%31 : tensor<?x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<?x16xf32>
    cf.assert %33, "mismatched size for broadcast"
    %43 = linalg.generic {indexing_maps = [#map5, #map5, #map5], iterator_types = ["parallel", "parallel"]} ins(%41, %42 : tensor<?x16xf32>, tensor<?x16xf32>) outs(%26 : tensor<?x16xf32>) {
    ^bb0(%in: f32, %in_9: f32, %out: f32):
      %44 = arith.addf %in, %in_9 : f32
      linalg.yield %44 : f32
    } -> tensor<?x16xf32>
    %expanded_8 = tensor.expand_shape %43 [[0, 1], [2]] output_shape [%35, 5, 16] : tensor<?x16xf32> into tensor<?x5x16xf32>
    return %37, %expanded_6, %expanded_8 : tensor<?x5x16xf32>, tensor<?x5x16xf32>, tensor<?x5x16xf32>
  }
}
