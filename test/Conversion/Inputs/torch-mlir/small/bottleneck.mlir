#map = affine_map<(d0, d1) -> (d1)>
#map1 = affine_map<(d0, d1) -> (d0, d1)>
module {
  func.func @forward(%arg0: tensor<?x16xf32>, %arg1: tensor<2x16xf32>, %arg2: tensor<2xf32>, %arg3: tensor<16x2xf32>, %arg4: tensor<16xf32>) -> tensor<?x16xf32> {
    %true = arith.constant true
    %c0_i64 = arith.constant 0 : i64
    %c0 = arith.constant 0 : index
    %cst = arith.constant 0.000000e+00 : f32
    %dim = tensor.dim %arg0, %c0 : tensor<?x16xf32>
    %0 = arith.index_cast %dim : index to i64
    %1 = tensor.empty() : tensor<16x2xf32>
    %transposed = linalg.transpose ins(%arg1 : tensor<2x16xf32>) outs(%1 : tensor<16x2xf32>) permutation = [1, 0] 
    %2 = tensor.empty(%dim) : tensor<?x2xf32>
    %3 = linalg.fill ins(%cst : f32) outs(%2 : tensor<?x2xf32>) -> tensor<?x2xf32>
    %4 = linalg.matmul ins(%arg0, %transposed : tensor<?x16xf32>, tensor<16x2xf32>) outs(%3 : tensor<?x2xf32>) -> tensor<?x2xf32>
    %5 = arith.cmpi sge, %0, %c0_i64 : i64
    cf.assert %5, "negative values not allowed in new dimensions"
    %6 = tensor.empty(%dim) : tensor<?x2xf32>
    %7 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel"]} ins(%arg2 : tensor<2xf32>) outs(%6 : tensor<?x2xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<?x2xf32>
    cf.assert %true, "mismatched size for broadcast"
    %8 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%4, %7 : tensor<?x2xf32>, tensor<?x2xf32>) outs(%2 : tensor<?x2xf32>) {
    ^bb0(%in: f32, %in_1: f32, %out: f32):
      %17 = arith.addf %in, %in_1 : f32
      linalg.yield %17 : f32
    } -> tensor<?x2xf32>
    %9 = tensor.empty() : tensor<2x16xf32>
    %transposed_0 = linalg.transpose ins(%arg3 : tensor<16x2xf32>) outs(%9 : tensor<2x16xf32>) permutation = [1, 0] 
    %10 = tensor.empty(%dim) : tensor<?x16xf32>
    %11 = linalg.fill ins(%cst : f32) outs(%10 : tensor<?x16xf32>) -> tensor<?x16xf32>
    %12 = linalg.matmul ins(%8, %transposed_0 : tensor<?x2xf32>, tensor<2x16xf32>) outs(%11 : tensor<?x16xf32>) -> tensor<?x16xf32>
    cf.assert %5, "negative values not allowed in new dimensions"
    %13 = tensor.empty(%dim) : tensor<?x16xf32>
    %14 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel"]} ins(%arg4 : tensor<16xf32>) outs(%13 : tensor<?x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<?x16xf32>
    cf.assert %true, "mismatched size for broadcast"
    %15 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%12, %14 : tensor<?x16xf32>, tensor<?x16xf32>) outs(%10 : tensor<?x16xf32>) {
    ^bb0(%in: f32, %in_1: f32, %out: f32):
      %17 = arith.addf %in, %in_1 : f32
      linalg.yield %17 : f32
    } -> tensor<?x16xf32>
    %16 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%15 : tensor<?x16xf32>) outs(%10 : tensor<?x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      %17 = arith.cmpf ugt, %in, %cst : f32
      %18 = arith.select %17, %in, %cst : f32
      linalg.yield %18 : f32
    } -> tensor<?x16xf32>
    return %16 : tensor<?x16xf32>
  }
}
