#map = affine_map<()[s0] -> (s0 * 5)>
#map1 = affine_map<(d0, d1) -> (d1)>
#map2 = affine_map<(d0, d1) -> (d0, d1)>
#map3 = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map4 = affine_map<(d0, d1, d2) -> (d0, d1, 0)>
#map5 = affine_map<(d0, d1, d2) -> (d2)>
module {
  func.func @forward(%arg0: tensor<?x5x16xf32>, %arg1: tensor<24x16xf32>, %arg2: tensor<24xf32>, %arg3: tensor<16x24xf32>, %arg4: tensor<16xf32>, %arg5: tensor<16xf32>, %arg6: tensor<16xf32>) -> tensor<?x5x16xf32> {
    %c5_i64 = arith.constant 5 : i64
    %c0_i64 = arith.constant 0 : i64
    %c0 = arith.constant 0 : index
    %c5 = arith.constant 5 : index
    %cst = arith.constant 0.000000e+00 : f32
    %cst_0 = arith.constant 1.000000e+00 : f32
    %cst_1 = arith.constant 5.000000e-01 : f32
    %cst_2 = arith.constant 0.000000e+00 : f64
    %cst_3 = arith.constant 9.9999999999999998E-13 : f64
    %cst_4 = arith.constant 1.41421354 : f32
    %cst_5 = arith.constant 1.600000e+01 : f64
    %cst_6 = arith.constant 1.600000e+01 : f32
    %dim = tensor.dim %arg0, %c0 : tensor<?x5x16xf32>
    %0 = arith.index_cast %dim : index to i64
    %1 = arith.muli %0, %c5_i64 : i64
    %collapsed = tensor.collapse_shape %arg0 [[0, 1], [2]] : tensor<?x5x16xf32> into tensor<?x16xf32>
    %2 = tensor.empty() : tensor<16x24xf32>
    %transposed = linalg.transpose ins(%arg1 : tensor<24x16xf32>) outs(%2 : tensor<16x24xf32>) permutation = [1, 0] 
    %3 = affine.apply #map()[%dim]
    %4 = tensor.empty(%3) : tensor<?x24xf32>
    %5 = linalg.fill ins(%cst : f32) outs(%4 : tensor<?x24xf32>) -> tensor<?x24xf32>
    %6 = linalg.matmul ins(%collapsed, %transposed : tensor<?x16xf32>, tensor<16x24xf32>) outs(%5 : tensor<?x24xf32>) -> tensor<?x24xf32>
    %7 = arith.cmpi sge, %1, %c0_i64 : i64
    cf.assert %7, "negative values not allowed in new dimensions"
    %8 = arith.index_cast %1 : i64 to index
    %9 = tensor.empty(%8) : tensor<?x24xf32>
    %10 = linalg.generic {indexing_maps = [#map1, #map2], iterator_types = ["parallel", "parallel"]} ins(%arg2 : tensor<24xf32>) outs(%9 : tensor<?x24xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<?x24xf32>
    %11 = arith.cmpi eq, %3, %8 : index
    cf.assert %11, "mismatched size for broadcast"
    %12 = linalg.generic {indexing_maps = [#map2, #map2, #map2], iterator_types = ["parallel", "parallel"]} ins(%6, %10 : tensor<?x24xf32>, tensor<?x24xf32>) outs(%4 : tensor<?x24xf32>) {
    ^bb0(%in: f32, %in_10: f32, %out: f32):
      %50 = arith.addf %in, %in_10 : f32
      linalg.yield %50 : f32
    } -> tensor<?x24xf32>
    %13 = arith.divsi %3, %c5 : index
    %expanded = tensor.expand_shape %12 [[0, 1], [2]] output_shape [%13, 5, 24] : tensor<?x24xf32> into tensor<?x5x24xf32>
    %14 = tensor.empty(%13) : tensor<?x5x24xf32>
    %15 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel", "parallel"]} ins(%expanded : tensor<?x5x24xf32>) outs(%14 : tensor<?x5x24xf32>) {
    ^bb0(%in: f32, %out: f32):
      %50 = arith.divf %in, %cst_4 : f32
      %51 = math.erf %50 : f32
      %52 = arith.addf %51, %cst_0 : f32
      %53 = arith.mulf %52, %cst_1 : f32
      %54 = arith.mulf %in, %53 : f32
      linalg.yield %54 : f32
    } -> tensor<?x5x24xf32>
    %collapsed_7 = tensor.collapse_shape %15 [[0, 1], [2]] : tensor<?x5x24xf32> into tensor<?x24xf32>
    %16 = tensor.empty() : tensor<24x16xf32>
    %transposed_8 = linalg.transpose ins(%arg3 : tensor<16x24xf32>) outs(%16 : tensor<24x16xf32>) permutation = [1, 0] 
    %17 = affine.apply #map()[%13]
    %18 = tensor.empty(%17) : tensor<?x16xf32>
    %19 = linalg.fill ins(%cst : f32) outs(%18 : tensor<?x16xf32>) -> tensor<?x16xf32>
    %20 = linalg.matmul ins(%collapsed_7, %transposed_8 : tensor<?x24xf32>, tensor<24x16xf32>) outs(%19 : tensor<?x16xf32>) -> tensor<?x16xf32>
    cf.assert %7, "negative values not allowed in new dimensions"
    %21 = tensor.empty(%8) : tensor<?x16xf32>
    %22 = linalg.generic {indexing_maps = [#map1, #map2], iterator_types = ["parallel", "parallel"]} ins(%arg4 : tensor<16xf32>) outs(%21 : tensor<?x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<?x16xf32>
    %23 = arith.cmpi eq, %17, %8 : index
    cf.assert %23, "mismatched size for broadcast"
    %24 = linalg.generic {indexing_maps = [#map2, #map2, #map2], iterator_types = ["parallel", "parallel"]} ins(%20, %22 : tensor<?x16xf32>, tensor<?x16xf32>) outs(%18 : tensor<?x16xf32>) {
    ^bb0(%in: f32, %in_10: f32, %out: f32):
      %50 = arith.addf %in, %in_10 : f32
      linalg.yield %50 : f32
    } -> tensor<?x16xf32>
    %25 = arith.divsi %17, %c5 : index
    %expanded_9 = tensor.expand_shape %24 [[0, 1], [2]] output_shape [%25, 5, 16] : tensor<?x16xf32> into tensor<?x5x16xf32>
    %26 = arith.cmpi eq, %25, %dim : index
    cf.assert %26, "mismatched size for broadcast"
    %27 = tensor.empty(%25) : tensor<?x5x16xf32>
    %28 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel", "parallel"]} ins(%expanded_9, %arg0 : tensor<?x5x16xf32>, tensor<?x5x16xf32>) outs(%27 : tensor<?x5x16xf32>) {
    ^bb0(%in: f32, %in_10: f32, %out: f32):
      %50 = arith.addf %in, %in_10 : f32
      linalg.yield %50 : f32
    } -> tensor<?x5x16xf32>
    %29 = tensor.empty(%25) : tensor<?x5x16xf64>
    %30 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel", "parallel"]} ins(%28 : tensor<?x5x16xf32>) outs(%29 : tensor<?x5x16xf64>) {
    ^bb0(%in: f32, %out: f64):
      %50 = arith.extf %in : f32 to f64
      linalg.yield %50 : f64
    } -> tensor<?x5x16xf64>
    %31 = tensor.empty(%25) : tensor<?x5x1xf64>
    %32 = linalg.fill ins(%cst_2 : f64) outs(%31 : tensor<?x5x1xf64>) -> tensor<?x5x1xf64>
    %33 = linalg.generic {indexing_maps = [#map3, #map4], iterator_types = ["parallel", "parallel", "reduction"]} ins(%30 : tensor<?x5x16xf64>) outs(%32 : tensor<?x5x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %50 = arith.addf %in, %out : f64
      linalg.yield %50 : f64
    } -> tensor<?x5x1xf64>
    %34 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel", "parallel"]} ins(%33 : tensor<?x5x1xf64>) outs(%31 : tensor<?x5x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %50 = arith.divf %in, %cst_5 : f64
      linalg.yield %50 : f64
    } -> tensor<?x5x1xf64>
    %35 = linalg.generic {indexing_maps = [#map3, #map4, #map3], iterator_types = ["parallel", "parallel", "parallel"]} ins(%30, %34 : tensor<?x5x16xf64>, tensor<?x5x1xf64>) outs(%29 : tensor<?x5x16xf64>) {
    ^bb0(%in: f64, %in_10: f64, %out: f64):
      %50 = arith.subf %in, %in_10 : f64
      linalg.yield %50 : f64
    } -> tensor<?x5x16xf64>
    %36 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel", "parallel"]} ins(%35, %35 : tensor<?x5x16xf64>, tensor<?x5x16xf64>) outs(%29 : tensor<?x5x16xf64>) {
    ^bb0(%in: f64, %in_10: f64, %out: f64):
      %50 = arith.mulf %in, %in_10 : f64
      linalg.yield %50 : f64
    } -> tensor<?x5x16xf64>
    %37 = linalg.generic {indexing_maps = [#map3, #map4], iterator_types = ["parallel", "parallel", "reduction"]} ins(%36 : tensor<?x5x16xf64>) outs(%32 : tensor<?x5x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %50 = arith.addf %in, %out : f64
      linalg.yield %50 : f64
    } -> tensor<?x5x1xf64>
    %38 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel", "parallel"]} ins(%37 : tensor<?x5x1xf64>) outs(%31 : tensor<?x5x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %50 = arith.divf %in, %cst_5 : f64
      linalg.yield %50 : f64
    } -> tensor<?x5x1xf64>
    %39 = tensor.empty(%25) : tensor<?x5x1xf32>
    %40 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel", "parallel"]} ins(%38 : tensor<?x5x1xf64>) outs(%39 : tensor<?x5x1xf32>) {
    ^bb0(%in: f64, %out: f32):
      %50 = arith.truncf %in : f64 to f32
      linalg.yield %50 : f32
    } -> tensor<?x5x1xf32>
    %41 = linalg.fill ins(%cst : f32) outs(%39 : tensor<?x5x1xf32>) -> tensor<?x5x1xf32>
    %42 = linalg.generic {indexing_maps = [#map3, #map4], iterator_types = ["parallel", "parallel", "reduction"]} ins(%28 : tensor<?x5x16xf32>) outs(%41 : tensor<?x5x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %50 = arith.addf %in, %out : f32
      linalg.yield %50 : f32
    } -> tensor<?x5x1xf32>
    %43 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel", "parallel"]} ins(%42 : tensor<?x5x1xf32>) outs(%39 : tensor<?x5x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %50 = arith.divf %in, %cst_6 : f32
      linalg.yield %50 : f32
    } -> tensor<?x5x1xf32>
    %44 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel", "parallel"]} ins(%40 : tensor<?x5x1xf32>) outs(%39 : tensor<?x5x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %50 = arith.truncf %cst_3 : f64 to f32
      %51 = arith.addf %in, %50 : f32
      linalg.yield %51 : f32
    } -> tensor<?x5x1xf32>
    %45 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel", "parallel"]} ins(%44 : tensor<?x5x1xf32>) outs(%39 : tensor<?x5x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %50 = math.rsqrt %in : f32
      linalg.yield %50 : f32
    } -> tensor<?x5x1xf32>
    %46 = linalg.generic {indexing_maps = [#map3, #map4, #map3], iterator_types = ["parallel", "parallel", "parallel"]} ins(%28, %43 : tensor<?x5x16xf32>, tensor<?x5x1xf32>) outs(%27 : tensor<?x5x16xf32>) {
    ^bb0(%in: f32, %in_10: f32, %out: f32):
      %50 = arith.subf %in, %in_10 : f32
      linalg.yield %50 : f32
    } -> tensor<?x5x16xf32>
    %47 = linalg.generic {indexing_maps = [#map3, #map4, #map3], iterator_types = ["parallel", "parallel", "parallel"]} ins(%46, %45 : tensor<?x5x16xf32>, tensor<?x5x1xf32>) outs(%27 : tensor<?x5x16xf32>) {
    ^bb0(%in: f32, %in_10: f32, %out: f32):
      %50 = arith.mulf %in, %in_10 : f32
      linalg.yield %50 : f32
    } -> tensor<?x5x16xf32>
    %48 = linalg.generic {indexing_maps = [#map3, #map5, #map3], iterator_types = ["parallel", "parallel", "parallel"]} ins(%47, %arg5 : tensor<?x5x16xf32>, tensor<16xf32>) outs(%27 : tensor<?x5x16xf32>) {
    ^bb0(%in: f32, %in_10: f32, %out: f32):
      %50 = arith.mulf %in, %in_10 : f32
      linalg.yield %50 : f32
    } -> tensor<?x5x16xf32>
    %49 = linalg.generic {indexing_maps = [#map3, #map5, #map3], iterator_types = ["parallel", "parallel", "parallel"]} ins(%48, %arg6 : tensor<?x5x16xf32>, tensor<16xf32>) outs(%27 : tensor<?x5x16xf32>) {
    ^bb0(%in: f32, %in_10: f32, %out: f32):
      %50 = arith.addf %in, %in_10 : f32
      linalg.yield %50 : f32
    } -> tensor<?x5x16xf32>
    return %49 : tensor<?x5x16xf32>
  }
}
