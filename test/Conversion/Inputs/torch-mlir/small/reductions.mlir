#map = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map1 = affine_map<(d0, d1, d2) -> (d0, d2)>
#map2 = affine_map<(d0, d1, d2) -> (d0, 0, d2)>
#map3 = affine_map<(d0, d1, d2) -> (d0, d1)>
#map4 = affine_map<(d0, d1, d2) -> (d0, d1, 0)>
#map5 = affine_map<(d0, d1, d2) -> ()>
#map6 = affine_map<(d0, d1) -> (d0, d1)>
#map7 = affine_map<(d0, d1, d2) -> (d0)>
#map8 = affine_map<(d0) -> (d0)>
#map9 = affine_map<(d0, d1, d2) -> (d1, d2)>
#map10 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>
#map11 = affine_map<(d0, d1, d2, d3) -> (d0, d1, 0, 0)>
module {
  func.func @forward(%arg0: tensor<?x4x16xf32>) -> (tensor<?x4x16xf32>, tensor<?x4x16xf32>, tensor<?x4xf32>, tensor<?x16xf32>, tensor<?x4xf32>, tensor<?xf32>, tensor<4x16xf32>, tensor<?x4xf32>, tensor<?x4x16xf32>, tensor<?x4x4xf32>, tensor<?x4x7xf32>) {
    %c0_i64 = arith.constant 0 : i64
    %c0 = arith.constant 0 : index
    %cst = arith.constant 0xFF800000 : f32
    %cst_0 = arith.constant 0.000000e+00 : f32
    %cst_1 = arith.constant 0x7F800000 : f32
    %cst_2 = arith.constant 0.000000e+00 : f64
    %cst_3 = arith.constant 1.500000e+01 : f64
    %cst_4 = arith.constant dense<0.000000e+00> : tensor<f32>
    %cst_5 = arith.constant 1.000000e-05 : f64
    %cst_6 = arith.constant 0x7FF0000000000000 : f64
    %cst_7 = arith.constant 6.400000e+01 : f32
    %cst_8 = arith.constant 1.600000e+01 : f64
    %cst_9 = arith.constant 3.200000e+01 : f64
    %cst_10 = arith.constant 3.200000e+01 : f32
    %cst_11 = arith.constant 4.000000e+00 : f32
    %dim = tensor.dim %arg0, %c0 : tensor<?x4x16xf32>
    %0 = tensor.empty(%dim) : tensor<?x16xi64>
    %1 = linalg.fill ins(%c0_i64 : i64) outs(%0 : tensor<?x16xi64>) -> tensor<?x16xi64>
    %2 = tensor.empty(%dim) : tensor<?x16xf32>
    %3 = linalg.fill ins(%cst : f32) outs(%2 : tensor<?x16xf32>) -> tensor<?x16xf32>
    %4:2 = linalg.generic {indexing_maps = [#map, #map1, #map1], iterator_types = ["parallel", "reduction", "parallel"]} ins(%arg0 : tensor<?x4x16xf32>) outs(%3, %1 : tensor<?x16xf32>, tensor<?x16xi64>) {
    ^bb0(%in: f32, %out: f32, %out_18: i64):
      %87 = linalg.index 1 : index
      %88 = arith.index_cast %87 : index to i64
      %89 = arith.maximumf %in, %out : f32
      %90 = arith.cmpf ogt, %in, %out : f32
      %91 = arith.select %90, %88, %out_18 : i64
      linalg.yield %89, %91 : f32, i64
    } -> (tensor<?x16xf32>, tensor<?x16xi64>)
    %expanded = tensor.expand_shape %4#0 [[0, 1], [2]] output_shape [%dim, 1, 16] : tensor<?x16xf32> into tensor<?x1x16xf32>
    %5 = tensor.empty(%dim) : tensor<?x4x16xf32>
    %6 = linalg.generic {indexing_maps = [#map, #map2, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%arg0, %expanded : tensor<?x4x16xf32>, tensor<?x1x16xf32>) outs(%5 : tensor<?x4x16xf32>) {
    ^bb0(%in: f32, %in_18: f32, %out: f32):
      %87 = arith.subf %in, %in_18 : f32
      linalg.yield %87 : f32
    } -> tensor<?x4x16xf32>
    %7 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%6 : tensor<?x4x16xf32>) outs(%5 : tensor<?x4x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      %87 = math.exp %in : f32
      linalg.yield %87 : f32
    } -> tensor<?x4x16xf32>
    %8 = tensor.empty(%dim) : tensor<?x1x16xf32>
    %9 = linalg.fill ins(%cst_0 : f32) outs(%8 : tensor<?x1x16xf32>) -> tensor<?x1x16xf32>
    %10 = linalg.generic {indexing_maps = [#map, #map2], iterator_types = ["parallel", "reduction", "parallel"]} ins(%7 : tensor<?x4x16xf32>) outs(%9 : tensor<?x1x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      %87 = arith.addf %in, %out : f32
      linalg.yield %87 : f32
    } -> tensor<?x1x16xf32>
    %11 = linalg.generic {indexing_maps = [#map, #map2, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%7, %10 : tensor<?x4x16xf32>, tensor<?x1x16xf32>) outs(%5 : tensor<?x4x16xf32>) {
    ^bb0(%in: f32, %in_18: f32, %out: f32):
      %87 = arith.divf %in, %in_18 : f32
      linalg.yield %87 : f32
    } -> tensor<?x4x16xf32>
    %12 = tensor.empty(%dim) : tensor<?x4xi64>
    %13 = linalg.fill ins(%c0_i64 : i64) outs(%12 : tensor<?x4xi64>) -> tensor<?x4xi64>
    %14 = tensor.empty(%dim) : tensor<?x4xf32>
    %15 = linalg.fill ins(%cst : f32) outs(%14 : tensor<?x4xf32>) -> tensor<?x4xf32>
    %16:2 = linalg.generic {indexing_maps = [#map, #map3, #map3], iterator_types = ["parallel", "parallel", "reduction"]} ins(%arg0 : tensor<?x4x16xf32>) outs(%15, %13 : tensor<?x4xf32>, tensor<?x4xi64>) {
    ^bb0(%in: f32, %out: f32, %out_18: i64):
      %87 = linalg.index 2 : index
      %88 = arith.index_cast %87 : index to i64
      %89 = arith.maximumf %in, %out : f32
      %90 = arith.cmpf ogt, %in, %out : f32
      %91 = arith.select %90, %88, %out_18 : i64
      linalg.yield %89, %91 : f32, i64
    } -> (tensor<?x4xf32>, tensor<?x4xi64>)
    %expanded_12 = tensor.expand_shape %16#0 [[0], [1, 2]] output_shape [%dim, 4, 1] : tensor<?x4xf32> into tensor<?x4x1xf32>
    %17 = linalg.generic {indexing_maps = [#map, #map4, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%arg0, %expanded_12 : tensor<?x4x16xf32>, tensor<?x4x1xf32>) outs(%5 : tensor<?x4x16xf32>) {
    ^bb0(%in: f32, %in_18: f32, %out: f32):
      %87 = arith.subf %in, %in_18 : f32
      linalg.yield %87 : f32
    } -> tensor<?x4x16xf32>
    %18 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%17 : tensor<?x4x16xf32>) outs(%5 : tensor<?x4x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      %87 = math.exp %in : f32
      linalg.yield %87 : f32
    } -> tensor<?x4x16xf32>
    %19 = tensor.empty(%dim) : tensor<?x4x1xf32>
    %20 = linalg.fill ins(%cst_0 : f32) outs(%19 : tensor<?x4x1xf32>) -> tensor<?x4x1xf32>
    %21 = linalg.generic {indexing_maps = [#map, #map4], iterator_types = ["parallel", "parallel", "reduction"]} ins(%18 : tensor<?x4x16xf32>) outs(%20 : tensor<?x4x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %87 = arith.addf %in, %out : f32
      linalg.yield %87 : f32
    } -> tensor<?x4x1xf32>
    %22 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%21 : tensor<?x4x1xf32>) outs(%19 : tensor<?x4x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %87 = math.log %in : f32
      linalg.yield %87 : f32
    } -> tensor<?x4x1xf32>
    %23 = linalg.generic {indexing_maps = [#map, #map4, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%17, %22 : tensor<?x4x16xf32>, tensor<?x4x1xf32>) outs(%5 : tensor<?x4x16xf32>) {
    ^bb0(%in: f32, %in_18: f32, %out: f32):
      %87 = arith.subf %in, %in_18 : f32
      linalg.yield %87 : f32
    } -> tensor<?x4x16xf32>
    %24 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%expanded_12 : tensor<?x4x1xf32>) outs(%19 : tensor<?x4x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %87 = math.absf %in : f32
      linalg.yield %87 : f32
    } -> tensor<?x4x1xf32>
    %25 = tensor.empty(%dim) : tensor<?x4x1xi1>
    %26 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%24 : tensor<?x4x1xf32>) outs(%25 : tensor<?x4x1xi1>) {
    ^bb0(%in: f32, %out: i1):
      %87 = arith.extf %in : f32 to f64
      %88 = arith.cmpf oeq, %87, %cst_6 : f64
      linalg.yield %88 : i1
    } -> tensor<?x4x1xi1>
    %27 = linalg.generic {indexing_maps = [#map, #map5, #map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%26, %cst_4, %expanded_12 : tensor<?x4x1xi1>, tensor<f32>, tensor<?x4x1xf32>) outs(%19 : tensor<?x4x1xf32>) {
    ^bb0(%in: i1, %in_18: f32, %in_19: f32, %out: f32):
      %87 = arith.select %in, %in_18, %in_19 : f32
      linalg.yield %87 : f32
    } -> tensor<?x4x1xf32>
    %collapsed = tensor.collapse_shape %27 [[0], [1, 2]] : tensor<?x4x1xf32> into tensor<?x4xf32>
    %28 = linalg.generic {indexing_maps = [#map, #map4, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%arg0, %27 : tensor<?x4x16xf32>, tensor<?x4x1xf32>) outs(%5 : tensor<?x4x16xf32>) {
    ^bb0(%in: f32, %in_18: f32, %out: f32):
      %87 = arith.subf %in, %in_18 : f32
      linalg.yield %87 : f32
    } -> tensor<?x4x16xf32>
    %29 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%28 : tensor<?x4x16xf32>) outs(%5 : tensor<?x4x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      %87 = math.exp %in : f32
      linalg.yield %87 : f32
    } -> tensor<?x4x16xf32>
    %30 = linalg.fill ins(%cst_0 : f32) outs(%14 : tensor<?x4xf32>) -> tensor<?x4xf32>
    %31 = linalg.generic {indexing_maps = [#map, #map3], iterator_types = ["parallel", "parallel", "reduction"]} ins(%29 : tensor<?x4x16xf32>) outs(%30 : tensor<?x4xf32>) {
    ^bb0(%in: f32, %out: f32):
      %87 = arith.addf %in, %out : f32
      linalg.yield %87 : f32
    } -> tensor<?x4xf32>
    %32 = linalg.generic {indexing_maps = [#map6, #map6], iterator_types = ["parallel", "parallel"]} ins(%31 : tensor<?x4xf32>) outs(%14 : tensor<?x4xf32>) {
    ^bb0(%in: f32, %out: f32):
      %87 = math.log %in : f32
      linalg.yield %87 : f32
    } -> tensor<?x4xf32>
    %33 = linalg.generic {indexing_maps = [#map6, #map6, #map6], iterator_types = ["parallel", "parallel"]} ins(%32, %collapsed : tensor<?x4xf32>, tensor<?x4xf32>) outs(%14 : tensor<?x4xf32>) {
    ^bb0(%in: f32, %in_18: f32, %out: f32):
      %87 = arith.addf %in, %in_18 : f32
      linalg.yield %87 : f32
    } -> tensor<?x4xf32>
    %34 = linalg.fill ins(%cst_1 : f32) outs(%14 : tensor<?x4xf32>) -> tensor<?x4xf32>
    %35:2 = linalg.generic {indexing_maps = [#map, #map3, #map3], iterator_types = ["parallel", "parallel", "reduction"]} ins(%arg0 : tensor<?x4x16xf32>) outs(%34, %13 : tensor<?x4xf32>, tensor<?x4xi64>) {
    ^bb0(%in: f32, %out: f32, %out_18: i64):
      %87 = linalg.index 2 : index
      %88 = arith.index_cast %87 : index to i64
      %89 = arith.minimumf %in, %out : f32
      %90 = arith.cmpf olt, %in, %out : f32
      %91 = arith.select %90, %88, %out_18 : i64
      linalg.yield %89, %91 : f32, i64
    } -> (tensor<?x4xf32>, tensor<?x4xi64>)
    %36 = tensor.empty(%dim) : tensor<?xf32>
    %37 = linalg.fill ins(%cst_0 : f32) outs(%36 : tensor<?xf32>) -> tensor<?xf32>
    %38 = linalg.generic {indexing_maps = [#map, #map7], iterator_types = ["parallel", "reduction", "reduction"]} ins(%arg0 : tensor<?x4x16xf32>) outs(%37 : tensor<?xf32>) {
    ^bb0(%in: f32, %out: f32):
      %87 = arith.addf %in, %out : f32
      linalg.yield %87 : f32
    } -> tensor<?xf32>
    %39 = linalg.generic {indexing_maps = [#map8, #map8], iterator_types = ["parallel"]} ins(%38 : tensor<?xf32>) outs(%36 : tensor<?xf32>) {
    ^bb0(%in: f32, %out: f32):
      %87 = arith.divf %in, %cst_7 : f32
      linalg.yield %87 : f32
    } -> tensor<?xf32>
    %40 = tensor.empty() : tensor<4x16xf32>
    %41 = linalg.fill ins(%cst_0 : f32) outs(%40 : tensor<4x16xf32>) -> tensor<4x16xf32>
    %42 = linalg.generic {indexing_maps = [#map, #map9], iterator_types = ["reduction", "parallel", "parallel"]} ins(%arg0 : tensor<?x4x16xf32>) outs(%41 : tensor<4x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      %87 = arith.addf %in, %out : f32
      linalg.yield %87 : f32
    } -> tensor<4x16xf32>
    %43 = arith.index_cast %dim : index to i64
    %44 = linalg.generic {indexing_maps = [#map6, #map6], iterator_types = ["parallel", "parallel"]} ins(%42 : tensor<4x16xf32>) outs(%40 : tensor<4x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      %87 = arith.sitofp %43 : i64 to f32
      %88 = arith.divf %in, %87 : f32
      linalg.yield %88 : f32
    } -> tensor<4x16xf32>
    %45 = tensor.empty(%dim) : tensor<?x4x16xf64>
    %46 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%arg0 : tensor<?x4x16xf32>) outs(%45 : tensor<?x4x16xf64>) {
    ^bb0(%in: f32, %out: f64):
      %87 = arith.extf %in : f32 to f64
      linalg.yield %87 : f64
    } -> tensor<?x4x16xf64>
    %47 = tensor.empty(%dim) : tensor<?x4x1xf64>
    %48 = linalg.fill ins(%cst_2 : f64) outs(%47 : tensor<?x4x1xf64>) -> tensor<?x4x1xf64>
    %49 = linalg.generic {indexing_maps = [#map, #map4], iterator_types = ["parallel", "parallel", "reduction"]} ins(%46 : tensor<?x4x16xf64>) outs(%48 : tensor<?x4x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %87 = arith.addf %in, %out : f64
      linalg.yield %87 : f64
    } -> tensor<?x4x1xf64>
    %50 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%49 : tensor<?x4x1xf64>) outs(%47 : tensor<?x4x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %87 = arith.divf %in, %cst_8 : f64
      linalg.yield %87 : f64
    } -> tensor<?x4x1xf64>
    %51 = linalg.generic {indexing_maps = [#map, #map4, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%46, %50 : tensor<?x4x16xf64>, tensor<?x4x1xf64>) outs(%45 : tensor<?x4x16xf64>) {
    ^bb0(%in: f64, %in_18: f64, %out: f64):
      %87 = arith.subf %in, %in_18 : f64
      linalg.yield %87 : f64
    } -> tensor<?x4x16xf64>
    %52 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%51, %51 : tensor<?x4x16xf64>, tensor<?x4x16xf64>) outs(%45 : tensor<?x4x16xf64>) {
    ^bb0(%in: f64, %in_18: f64, %out: f64):
      %87 = arith.mulf %in, %in_18 : f64
      linalg.yield %87 : f64
    } -> tensor<?x4x16xf64>
    %53 = tensor.empty(%dim) : tensor<?x4xf64>
    %54 = linalg.fill ins(%cst_2 : f64) outs(%53 : tensor<?x4xf64>) -> tensor<?x4xf64>
    %55 = linalg.generic {indexing_maps = [#map, #map3], iterator_types = ["parallel", "parallel", "reduction"]} ins(%52 : tensor<?x4x16xf64>) outs(%54 : tensor<?x4xf64>) {
    ^bb0(%in: f64, %out: f64):
      %87 = arith.addf %in, %out : f64
      linalg.yield %87 : f64
    } -> tensor<?x4xf64>
    %56 = linalg.generic {indexing_maps = [#map6, #map6], iterator_types = ["parallel", "parallel"]} ins(%55 : tensor<?x4xf64>) outs(%53 : tensor<?x4xf64>) {
    ^bb0(%in: f64, %out: f64):
      %87 = arith.divf %in, %cst_3 : f64
      linalg.yield %87 : f64
    } -> tensor<?x4xf64>
    %57 = linalg.generic {indexing_maps = [#map6, #map6], iterator_types = ["parallel", "parallel"]} ins(%56 : tensor<?x4xf64>) outs(%14 : tensor<?x4xf32>) {
    ^bb0(%in: f64, %out: f32):
      %87 = arith.truncf %in : f64 to f32
      linalg.yield %87 : f32
    } -> tensor<?x4xf32>
    %expanded_13 = tensor.expand_shape %arg0 [[0], [1, 2], [3]] output_shape [%dim, 2, 2, 16] : tensor<?x4x16xf32> into tensor<?x2x2x16xf32>
    %58 = tensor.empty(%dim) : tensor<?x2x2x16xf64>
    %59 = linalg.generic {indexing_maps = [#map10, #map10], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%expanded_13 : tensor<?x2x2x16xf32>) outs(%58 : tensor<?x2x2x16xf64>) {
    ^bb0(%in: f32, %out: f64):
      %87 = arith.extf %in : f32 to f64
      linalg.yield %87 : f64
    } -> tensor<?x2x2x16xf64>
    %60 = tensor.empty(%dim) : tensor<?x2x1x1xf64>
    %61 = linalg.fill ins(%cst_2 : f64) outs(%60 : tensor<?x2x1x1xf64>) -> tensor<?x2x1x1xf64>
    %62 = linalg.generic {indexing_maps = [#map10, #map11], iterator_types = ["parallel", "parallel", "reduction", "reduction"]} ins(%59 : tensor<?x2x2x16xf64>) outs(%61 : tensor<?x2x1x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %87 = arith.addf %in, %out : f64
      linalg.yield %87 : f64
    } -> tensor<?x2x1x1xf64>
    %63 = linalg.generic {indexing_maps = [#map10, #map10], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%62 : tensor<?x2x1x1xf64>) outs(%60 : tensor<?x2x1x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %87 = arith.divf %in, %cst_9 : f64
      linalg.yield %87 : f64
    } -> tensor<?x2x1x1xf64>
    %64 = linalg.generic {indexing_maps = [#map10, #map11, #map10], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%59, %63 : tensor<?x2x2x16xf64>, tensor<?x2x1x1xf64>) outs(%58 : tensor<?x2x2x16xf64>) {
    ^bb0(%in: f64, %in_18: f64, %out: f64):
      %87 = arith.subf %in, %in_18 : f64
      linalg.yield %87 : f64
    } -> tensor<?x2x2x16xf64>
    %65 = linalg.generic {indexing_maps = [#map10, #map10, #map10], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%64, %64 : tensor<?x2x2x16xf64>, tensor<?x2x2x16xf64>) outs(%58 : tensor<?x2x2x16xf64>) {
    ^bb0(%in: f64, %in_18: f64, %out: f64):
      %87 = arith.mulf %in, %in_18 : f64
      linalg.yield %87 : f64
    } -> tensor<?x2x2x16xf64>
    %66 = linalg.generic {indexing_maps = [#map10, #map11], iterator_types = ["parallel", "parallel", "reduction", "reduction"]} ins(%65 : tensor<?x2x2x16xf64>) outs(%61 : tensor<?x2x1x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %87 = arith.addf %in, %out : f64
      linalg.yield %87 : f64
    } -> tensor<?x2x1x1xf64>
    %67 = linalg.generic {indexing_maps = [#map10, #map10], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%66 : tensor<?x2x1x1xf64>) outs(%60 : tensor<?x2x1x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %87 = arith.divf %in, %cst_9 : f64
      linalg.yield %87 : f64
    } -> tensor<?x2x1x1xf64>
    %68 = tensor.empty(%dim) : tensor<?x2x1x1xf32>
    %69 = linalg.generic {indexing_maps = [#map10, #map10], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%67 : tensor<?x2x1x1xf64>) outs(%68 : tensor<?x2x1x1xf32>) {
    ^bb0(%in: f64, %out: f32):
      %87 = arith.truncf %in : f64 to f32
      linalg.yield %87 : f32
    } -> tensor<?x2x1x1xf32>
    %70 = linalg.fill ins(%cst_0 : f32) outs(%68 : tensor<?x2x1x1xf32>) -> tensor<?x2x1x1xf32>
    %71 = linalg.generic {indexing_maps = [#map10, #map11], iterator_types = ["parallel", "parallel", "reduction", "reduction"]} ins(%expanded_13 : tensor<?x2x2x16xf32>) outs(%70 : tensor<?x2x1x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %87 = arith.addf %in, %out : f32
      linalg.yield %87 : f32
    } -> tensor<?x2x1x1xf32>
    %72 = linalg.generic {indexing_maps = [#map10, #map10], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%71 : tensor<?x2x1x1xf32>) outs(%68 : tensor<?x2x1x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %87 = arith.divf %in, %cst_10 : f32
      linalg.yield %87 : f32
    } -> tensor<?x2x1x1xf32>
    %73 = linalg.generic {indexing_maps = [#map10, #map10], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%69 : tensor<?x2x1x1xf32>) outs(%68 : tensor<?x2x1x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %87 = arith.truncf %cst_5 : f64 to f32
      %88 = arith.addf %in, %87 : f32
      linalg.yield %88 : f32
    } -> tensor<?x2x1x1xf32>
    %74 = linalg.generic {indexing_maps = [#map10, #map10], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%73 : tensor<?x2x1x1xf32>) outs(%68 : tensor<?x2x1x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %87 = math.rsqrt %in : f32
      linalg.yield %87 : f32
    } -> tensor<?x2x1x1xf32>
    %75 = tensor.empty(%dim) : tensor<?x2x2x16xf32>
    %76 = linalg.generic {indexing_maps = [#map10, #map11, #map10], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%expanded_13, %72 : tensor<?x2x2x16xf32>, tensor<?x2x1x1xf32>) outs(%75 : tensor<?x2x2x16xf32>) {
    ^bb0(%in: f32, %in_18: f32, %out: f32):
      %87 = arith.subf %in, %in_18 : f32
      linalg.yield %87 : f32
    } -> tensor<?x2x2x16xf32>
    %77 = linalg.generic {indexing_maps = [#map10, #map11, #map10], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%76, %74 : tensor<?x2x2x16xf32>, tensor<?x2x1x1xf32>) outs(%75 : tensor<?x2x2x16xf32>) {
    ^bb0(%in: f32, %in_18: f32, %out: f32):
      %87 = arith.mulf %in, %in_18 : f32
      linalg.yield %87 : f32
    } -> tensor<?x2x2x16xf32>
    %collapsed_14 = tensor.collapse_shape %77 [[0], [1, 2], [3]] : tensor<?x2x2x16xf32> into tensor<?x4x16xf32>
    %expanded_15 = tensor.expand_shape %arg0 [[0], [1], [2, 3]] output_shape [%dim, 4, 1, 16] : tensor<?x4x16xf32> into tensor<?x4x1x16xf32>
    %78 = tensor.empty(%dim) : tensor<?x4x1x4xf32>
    %79 = linalg.fill ins(%cst_0 : f32) outs(%78 : tensor<?x4x1x4xf32>) -> tensor<?x4x1x4xf32>
    %80 = tensor.empty() : tensor<1x4xf32>
    %81 = linalg.pooling_nchw_sum {dilations = dense<1> : vector<2xi64>, strides = dense<[1, 4]> : vector<2xi64>} ins(%expanded_15, %80 : tensor<?x4x1x16xf32>, tensor<1x4xf32>) outs(%79 : tensor<?x4x1x4xf32>) -> tensor<?x4x1x4xf32>
    %82 = linalg.generic {indexing_maps = [#map10, #map10], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%81 : tensor<?x4x1x4xf32>) outs(%78 : tensor<?x4x1x4xf32>) {
    ^bb0(%in: f32, %out: f32):
      %87 = arith.divf %in, %cst_11 : f32
      linalg.yield %87 : f32
    } -> tensor<?x4x1x4xf32>
    %collapsed_16 = tensor.collapse_shape %82 [[0], [1, 2], [3]] : tensor<?x4x1x4xf32> into tensor<?x4x4xf32>
    %83 = tensor.empty(%dim) : tensor<?x4x1x7xf32>
    %84 = linalg.fill ins(%cst : f32) outs(%83 : tensor<?x4x1x7xf32>) -> tensor<?x4x1x7xf32>
    %85 = tensor.empty() : tensor<1x3xf32>
    %86 = linalg.pooling_nchw_max {dilations = dense<1> : vector<2xi64>, strides = dense<[1, 2]> : vector<2xi64>} ins(%expanded_15, %85 : tensor<?x4x1x16xf32>, tensor<1x3xf32>) outs(%84 : tensor<?x4x1x7xf32>) -> tensor<?x4x1x7xf32>
    %collapsed_17 = tensor.collapse_shape %86 [[0], [1, 2], [3]] : tensor<?x4x1x7xf32> into tensor<?x4x7xf32>
    return %11, %23, %33, %4#0, %35#0, %39, %44, %57, %collapsed_14, %collapsed_16, %collapsed_17 : tensor<?x4x16xf32>, tensor<?x4x16xf32>, tensor<?x4xf32>, tensor<?x16xf32>, tensor<?x4xf32>, tensor<?xf32>, tensor<4x16xf32>, tensor<?x4xf32>, tensor<?x4x16xf32>, tensor<?x4x4xf32>, tensor<?x4x7xf32>
  }
}
