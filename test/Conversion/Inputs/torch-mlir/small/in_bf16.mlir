#map = affine_map<(d0) -> (d0)>
#map1 = affine_map<()[s0] -> (s0 * 5)>
#map2 = affine_map<(d0, d1) -> (d0, d1)>
#map3 = affine_map<(d0, d1) -> (d1)>
#map4 = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map5 = affine_map<(d0, d1, d2) -> (d0, d1, 0)>
#map6 = affine_map<(d0, d1, d2) -> (d2)>
#map7 = affine_map<(d0, d1, d2) -> (d0, d1)>
module {
  func.func @forward(%arg0: tensor<?x5x16xbf16>, %arg1: tensor<24x16xbf16>, %arg2: tensor<24xbf16>, %arg3: tensor<8x24xbf16>, %arg4: tensor<8xbf16>, %arg5: tensor<8xbf16>, %arg6: tensor<8xbf16>) -> tensor<?x5x8xbf16> {
    %c5_i64 = arith.constant 5 : i64
    %c0_i64 = arith.constant 0 : i64
    %c0 = arith.constant 0 : index
    %c5 = arith.constant 5 : index
    %cst = arith.constant 0.000000e+00 : f32
    %cst_0 = arith.constant 0.000000e+00 : f64
    %cst_1 = arith.constant 0xFF800000 : f32
    %cst_2 = arith.constant 1.000000e-05 : f64
    %cst_3 = arith.constant 8.000000e+00 : f64
    %cst_4 = arith.constant 8.000000e+00 : f32
    %dim = tensor.dim %arg0, %c0 : tensor<?x5x16xbf16>
    %0 = arith.index_cast %dim : index to i64
    %1 = arith.muli %0, %c5_i64 : i64
    %collapsed = tensor.collapse_shape %arg0 [[0, 1], [2]] : tensor<?x5x16xbf16> into tensor<?x16xbf16>
    %2 = tensor.empty() : tensor<16x24xbf16>
    %transposed = linalg.transpose ins(%arg1 : tensor<24x16xbf16>) outs(%2 : tensor<16x24xbf16>) permutation = [1, 0] 
    %3 = tensor.empty() : tensor<24xf32>
    %4 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]} ins(%arg2 : tensor<24xbf16>) outs(%3 : tensor<24xf32>) {
    ^bb0(%in: bf16, %out: f32):
      %72 = arith.extf %in : bf16 to f32
      linalg.yield %72 : f32
    } -> tensor<24xf32>
    %5 = affine.apply #map1()[%dim]
    %6 = tensor.empty(%5) : tensor<?x16xf32>
    %7 = linalg.generic {indexing_maps = [#map2, #map2], iterator_types = ["parallel", "parallel"]} ins(%collapsed : tensor<?x16xbf16>) outs(%6 : tensor<?x16xf32>) {
    ^bb0(%in: bf16, %out: f32):
      %72 = arith.extf %in : bf16 to f32
      linalg.yield %72 : f32
    } -> tensor<?x16xf32>
    %8 = tensor.empty() : tensor<16x24xf32>
    %9 = linalg.generic {indexing_maps = [#map2, #map2], iterator_types = ["parallel", "parallel"]} ins(%transposed : tensor<16x24xbf16>) outs(%8 : tensor<16x24xf32>) {
    ^bb0(%in: bf16, %out: f32):
      %72 = arith.extf %in : bf16 to f32
      linalg.yield %72 : f32
    } -> tensor<16x24xf32>
    %10 = tensor.empty(%5) : tensor<?x24xf32>
    %11 = linalg.fill ins(%cst : f32) outs(%10 : tensor<?x24xf32>) -> tensor<?x24xf32>
    %12 = linalg.matmul ins(%7, %9 : tensor<?x16xf32>, tensor<16x24xf32>) outs(%11 : tensor<?x24xf32>) -> tensor<?x24xf32>
    %13 = arith.cmpi sge, %1, %c0_i64 : i64
    cf.assert %13, "negative values not allowed in new dimensions"
    %14 = arith.index_cast %1 : i64 to index
    %15 = tensor.empty(%14) : tensor<?x24xf32>
    %16 = linalg.generic {indexing_maps = [#map3, #map2], iterator_types = ["parallel", "parallel"]} ins(%4 : tensor<24xf32>) outs(%15 : tensor<?x24xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<?x24xf32>
    %17 = arith.cmpi eq, %5, %14 : index
    cf.assert %17, "mismatched size for broadcast"
    %18 = linalg.generic {indexing_maps = [#map2, #map2, #map2], iterator_types = ["parallel", "parallel"]} ins(%12, %16 : tensor<?x24xf32>, tensor<?x24xf32>) outs(%10 : tensor<?x24xf32>) {
    ^bb0(%in: f32, %in_7: f32, %out: f32):
      %72 = arith.addf %in, %in_7 : f32
      linalg.yield %72 : f32
    } -> tensor<?x24xf32>
    %19 = tensor.empty(%5) : tensor<?x24xbf16>
    %20 = linalg.generic {indexing_maps = [#map2, #map2], iterator_types = ["parallel", "parallel"]} ins(%18 : tensor<?x24xf32>) outs(%19 : tensor<?x24xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %72 = arith.truncf %in : f32 to bf16
      linalg.yield %72 : bf16
    } -> tensor<?x24xbf16>
    %21 = tensor.empty() : tensor<24x8xbf16>
    %transposed_5 = linalg.transpose ins(%arg3 : tensor<8x24xbf16>) outs(%21 : tensor<24x8xbf16>) permutation = [1, 0] 
    %22 = tensor.empty() : tensor<8xf32>
    %23 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]} ins(%arg4 : tensor<8xbf16>) outs(%22 : tensor<8xf32>) {
    ^bb0(%in: bf16, %out: f32):
      %72 = arith.extf %in : bf16 to f32
      linalg.yield %72 : f32
    } -> tensor<8xf32>
    %24 = linalg.generic {indexing_maps = [#map2, #map2], iterator_types = ["parallel", "parallel"]} ins(%20 : tensor<?x24xbf16>) outs(%10 : tensor<?x24xf32>) {
    ^bb0(%in: bf16, %out: f32):
      %72 = arith.extf %in : bf16 to f32
      linalg.yield %72 : f32
    } -> tensor<?x24xf32>
    %25 = tensor.empty() : tensor<24x8xf32>
    %26 = linalg.generic {indexing_maps = [#map2, #map2], iterator_types = ["parallel", "parallel"]} ins(%transposed_5 : tensor<24x8xbf16>) outs(%25 : tensor<24x8xf32>) {
    ^bb0(%in: bf16, %out: f32):
      %72 = arith.extf %in : bf16 to f32
      linalg.yield %72 : f32
    } -> tensor<24x8xf32>
    %27 = tensor.empty(%5) : tensor<?x8xf32>
    %28 = linalg.fill ins(%cst : f32) outs(%27 : tensor<?x8xf32>) -> tensor<?x8xf32>
    %29 = linalg.matmul ins(%24, %26 : tensor<?x24xf32>, tensor<24x8xf32>) outs(%28 : tensor<?x8xf32>) -> tensor<?x8xf32>
    cf.assert %13, "negative values not allowed in new dimensions"
    %30 = tensor.empty(%14) : tensor<?x8xf32>
    %31 = linalg.generic {indexing_maps = [#map3, #map2], iterator_types = ["parallel", "parallel"]} ins(%23 : tensor<8xf32>) outs(%30 : tensor<?x8xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<?x8xf32>
    cf.assert %17, "mismatched size for broadcast"
    %32 = linalg.generic {indexing_maps = [#map2, #map2, #map2], iterator_types = ["parallel", "parallel"]} ins(%29, %31 : tensor<?x8xf32>, tensor<?x8xf32>) outs(%27 : tensor<?x8xf32>) {
    ^bb0(%in: f32, %in_7: f32, %out: f32):
      %72 = arith.addf %in, %in_7 : f32
      linalg.yield %72 : f32
    } -> tensor<?x8xf32>
    %33 = tensor.empty(%5) : tensor<?x8xbf16>
    %34 = linalg.generic {indexing_maps = [#map2, #map2], iterator_types = ["parallel", "parallel"]} ins(%32 : tensor<?x8xf32>) outs(%33 : tensor<?x8xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %72 = arith.truncf %in : f32 to bf16
      linalg.yield %72 : bf16
    } -> tensor<?x8xbf16>
    %35 = arith.divsi %5, %c5 : index
    %expanded = tensor.expand_shape %34 [[0, 1], [2]] output_shape [%35, 5, 8] : tensor<?x8xbf16> into tensor<?x5x8xbf16>
    %36 = tensor.empty(%35) : tensor<?x5x8xf32>
    %37 = linalg.generic {indexing_maps = [#map4, #map4], iterator_types = ["parallel", "parallel", "parallel"]} ins(%expanded : tensor<?x5x8xbf16>) outs(%36 : tensor<?x5x8xf32>) {
    ^bb0(%in: bf16, %out: f32):
      %72 = arith.extf %in : bf16 to f32
      linalg.yield %72 : f32
    } -> tensor<?x5x8xf32>
    %38 = tensor.empty(%35) : tensor<?x5x8xf64>
    %39 = linalg.generic {indexing_maps = [#map4, #map4], iterator_types = ["parallel", "parallel", "parallel"]} ins(%37 : tensor<?x5x8xf32>) outs(%38 : tensor<?x5x8xf64>) {
    ^bb0(%in: f32, %out: f64):
      %72 = arith.extf %in : f32 to f64
      linalg.yield %72 : f64
    } -> tensor<?x5x8xf64>
    %40 = tensor.empty(%35) : tensor<?x5x1xf64>
    %41 = linalg.fill ins(%cst_0 : f64) outs(%40 : tensor<?x5x1xf64>) -> tensor<?x5x1xf64>
    %42 = linalg.generic {indexing_maps = [#map4, #map5], iterator_types = ["parallel", "parallel", "reduction"]} ins(%39 : tensor<?x5x8xf64>) outs(%41 : tensor<?x5x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %72 = arith.addf %in, %out : f64
      linalg.yield %72 : f64
    } -> tensor<?x5x1xf64>
    %43 = linalg.generic {indexing_maps = [#map4, #map4], iterator_types = ["parallel", "parallel", "parallel"]} ins(%42 : tensor<?x5x1xf64>) outs(%40 : tensor<?x5x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %72 = arith.divf %in, %cst_3 : f64
      linalg.yield %72 : f64
    } -> tensor<?x5x1xf64>
    %44 = linalg.generic {indexing_maps = [#map4, #map5, #map4], iterator_types = ["parallel", "parallel", "parallel"]} ins(%39, %43 : tensor<?x5x8xf64>, tensor<?x5x1xf64>) outs(%38 : tensor<?x5x8xf64>) {
    ^bb0(%in: f64, %in_7: f64, %out: f64):
      %72 = arith.subf %in, %in_7 : f64
      linalg.yield %72 : f64
    } -> tensor<?x5x8xf64>
    %45 = linalg.generic {indexing_maps = [#map4, #map4, #map4], iterator_types = ["parallel", "parallel", "parallel"]} ins(%44, %44 : tensor<?x5x8xf64>, tensor<?x5x8xf64>) outs(%38 : tensor<?x5x8xf64>) {
    ^bb0(%in: f64, %in_7: f64, %out: f64):
      %72 = arith.mulf %in, %in_7 : f64
      linalg.yield %72 : f64
    } -> tensor<?x5x8xf64>
    %46 = linalg.generic {indexing_maps = [#map4, #map5], iterator_types = ["parallel", "parallel", "reduction"]} ins(%45 : tensor<?x5x8xf64>) outs(%41 : tensor<?x5x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %72 = arith.addf %in, %out : f64
      linalg.yield %72 : f64
    } -> tensor<?x5x1xf64>
    %47 = linalg.generic {indexing_maps = [#map4, #map4], iterator_types = ["parallel", "parallel", "parallel"]} ins(%46 : tensor<?x5x1xf64>) outs(%40 : tensor<?x5x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %72 = arith.divf %in, %cst_3 : f64
      linalg.yield %72 : f64
    } -> tensor<?x5x1xf64>
    %48 = tensor.empty(%35) : tensor<?x5x1xf32>
    %49 = linalg.generic {indexing_maps = [#map4, #map4], iterator_types = ["parallel", "parallel", "parallel"]} ins(%47 : tensor<?x5x1xf64>) outs(%48 : tensor<?x5x1xf32>) {
    ^bb0(%in: f64, %out: f32):
      %72 = arith.truncf %in : f64 to f32
      linalg.yield %72 : f32
    } -> tensor<?x5x1xf32>
    %50 = linalg.fill ins(%cst : f32) outs(%48 : tensor<?x5x1xf32>) -> tensor<?x5x1xf32>
    %51 = linalg.generic {indexing_maps = [#map4, #map5], iterator_types = ["parallel", "parallel", "reduction"]} ins(%37 : tensor<?x5x8xf32>) outs(%50 : tensor<?x5x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %72 = arith.addf %in, %out : f32
      linalg.yield %72 : f32
    } -> tensor<?x5x1xf32>
    %52 = linalg.generic {indexing_maps = [#map4, #map4], iterator_types = ["parallel", "parallel", "parallel"]} ins(%51 : tensor<?x5x1xf32>) outs(%48 : tensor<?x5x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %72 = arith.divf %in, %cst_4 : f32
      linalg.yield %72 : f32
    } -> tensor<?x5x1xf32>
    %53 = linalg.generic {indexing_maps = [#map4, #map4], iterator_types = ["parallel", "parallel", "parallel"]} ins(%49 : tensor<?x5x1xf32>) outs(%48 : tensor<?x5x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %72 = arith.truncf %cst_2 : f64 to f32
      %73 = arith.addf %in, %72 : f32
      linalg.yield %73 : f32
    } -> tensor<?x5x1xf32>
    %54 = linalg.generic {indexing_maps = [#map4, #map4], iterator_types = ["parallel", "parallel", "parallel"]} ins(%53 : tensor<?x5x1xf32>) outs(%48 : tensor<?x5x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %72 = math.rsqrt %in : f32
      linalg.yield %72 : f32
    } -> tensor<?x5x1xf32>
    %55 = linalg.generic {indexing_maps = [#map4, #map5, #map4], iterator_types = ["parallel", "parallel", "parallel"]} ins(%37, %52 : tensor<?x5x8xf32>, tensor<?x5x1xf32>) outs(%36 : tensor<?x5x8xf32>) {
    ^bb0(%in: f32, %in_7: f32, %out: f32):
      %72 = arith.subf %in, %in_7 : f32
      linalg.yield %72 : f32
    } -> tensor<?x5x8xf32>
    %56 = linalg.generic {indexing_maps = [#map4, #map5, #map4], iterator_types = ["parallel", "parallel", "parallel"]} ins(%55, %54 : tensor<?x5x8xf32>, tensor<?x5x1xf32>) outs(%36 : tensor<?x5x8xf32>) {
    ^bb0(%in: f32, %in_7: f32, %out: f32):
      %72 = arith.mulf %in, %in_7 : f32
      linalg.yield %72 : f32
    } -> tensor<?x5x8xf32>
    %57 = linalg.generic {indexing_maps = [#map4, #map6, #map4], iterator_types = ["parallel", "parallel", "parallel"]} ins(%56, %arg5 : tensor<?x5x8xf32>, tensor<8xbf16>) outs(%36 : tensor<?x5x8xf32>) {
    ^bb0(%in: f32, %in_7: bf16, %out: f32):
      %72 = arith.extf %in_7 : bf16 to f32
      %73 = arith.mulf %in, %72 : f32
      linalg.yield %73 : f32
    } -> tensor<?x5x8xf32>
    %58 = linalg.generic {indexing_maps = [#map4, #map6, #map4], iterator_types = ["parallel", "parallel", "parallel"]} ins(%57, %arg6 : tensor<?x5x8xf32>, tensor<8xbf16>) outs(%36 : tensor<?x5x8xf32>) {
    ^bb0(%in: f32, %in_7: bf16, %out: f32):
      %72 = arith.extf %in_7 : bf16 to f32
      %73 = arith.addf %in, %72 : f32
      linalg.yield %73 : f32
    } -> tensor<?x5x8xf32>
    %59 = tensor.empty(%35) : tensor<?x5x8xbf16>
    %60 = linalg.generic {indexing_maps = [#map4, #map4], iterator_types = ["parallel", "parallel", "parallel"]} ins(%58 : tensor<?x5x8xf32>) outs(%59 : tensor<?x5x8xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %72 = arith.truncf %in : f32 to bf16
      linalg.yield %72 : bf16
    } -> tensor<?x5x8xbf16>
    %61 = linalg.generic {indexing_maps = [#map4, #map4], iterator_types = ["parallel", "parallel", "parallel"]} ins(%60 : tensor<?x5x8xbf16>) outs(%36 : tensor<?x5x8xf32>) {
    ^bb0(%in: bf16, %out: f32):
      %72 = arith.extf %in : bf16 to f32
      linalg.yield %72 : f32
    } -> tensor<?x5x8xf32>
    %62 = tensor.empty(%35) : tensor<?x5xi64>
    %63 = linalg.fill ins(%c0_i64 : i64) outs(%62 : tensor<?x5xi64>) -> tensor<?x5xi64>
    %64 = tensor.empty(%35) : tensor<?x5xf32>
    %65 = linalg.fill ins(%cst_1 : f32) outs(%64 : tensor<?x5xf32>) -> tensor<?x5xf32>
    %66:2 = linalg.generic {indexing_maps = [#map4, #map7, #map7], iterator_types = ["parallel", "parallel", "reduction"]} ins(%61 : tensor<?x5x8xf32>) outs(%65, %63 : tensor<?x5xf32>, tensor<?x5xi64>) {
    ^bb0(%in: f32, %out: f32, %out_7: i64):
      %72 = linalg.index 2 : index
      %73 = arith.index_cast %72 : index to i64
      %74 = arith.maximumf %in, %out : f32
      %75 = arith.cmpf ogt, %in, %out : f32
      %76 = arith.select %75, %73, %out_7 : i64
      linalg.yield %74, %76 : f32, i64
    } -> (tensor<?x5xf32>, tensor<?x5xi64>)
    %expanded_6 = tensor.expand_shape %66#0 [[0], [1, 2]] output_shape [%35, 5, 1] : tensor<?x5xf32> into tensor<?x5x1xf32>
    %67 = linalg.generic {indexing_maps = [#map4, #map5, #map4], iterator_types = ["parallel", "parallel", "parallel"]} ins(%61, %expanded_6 : tensor<?x5x8xf32>, tensor<?x5x1xf32>) outs(%36 : tensor<?x5x8xf32>) {
    ^bb0(%in: f32, %in_7: f32, %out: f32):
      %72 = arith.subf %in, %in_7 : f32
      linalg.yield %72 : f32
    } -> tensor<?x5x8xf32>
    %68 = linalg.generic {indexing_maps = [#map4, #map4], iterator_types = ["parallel", "parallel", "parallel"]} ins(%67 : tensor<?x5x8xf32>) outs(%36 : tensor<?x5x8xf32>) {
    ^bb0(%in: f32, %out: f32):
      %72 = math.exp %in : f32
      linalg.yield %72 : f32
    } -> tensor<?x5x8xf32>
    %69 = linalg.generic {indexing_maps = [#map4, #map5], iterator_types = ["parallel", "parallel", "reduction"]} ins(%68 : tensor<?x5x8xf32>) outs(%50 : tensor<?x5x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %72 = arith.addf %in, %out : f32
      linalg.yield %72 : f32
    } -> tensor<?x5x1xf32>
    %70 = linalg.generic {indexing_maps = [#map4, #map5, #map4], iterator_types = ["parallel", "parallel", "parallel"]} ins(%68, %69 : tensor<?x5x8xf32>, tensor<?x5x1xf32>) outs(%36 : tensor<?x5x8xf32>) {
    ^bb0(%in: f32, %in_7: f32, %out: f32):
      %72 = arith.divf %in, %in_7 : f32
      linalg.yield %72 : f32
    } -> tensor<?x5x8xf32>
    %71 = linalg.generic {indexing_maps = [#map4, #map4], iterator_types = ["parallel", "parallel", "parallel"]} ins(%70 : tensor<?x5x8xf32>) outs(%59 : tensor<?x5x8xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %72 = arith.truncf %in : f32 to bf16
      linalg.yield %72 : bf16
    } -> tensor<?x5x8xbf16>
    return %71 : tensor<?x5x8xbf16>
  }
}
