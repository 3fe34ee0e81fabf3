#map = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
module {
  func.func @forward(%arg0: tensor<?x4x16xf32>) -> (tensor<?x16x4xf32>, tensor<?x64xf32>, tensor<?x2x16xf32>, tensor<?x16xf32>, tensor<?x4x32xf32>, tensor<?x4x4xf32>) {
    %c0_i64 = arith.constant 0 : i64
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %cst = arith.constant 0.000000e+00 : f32
    %dim = tensor.dim %arg0, %c0 : tensor<?x4x16xf32>
    %0 = arith.index_cast %dim : index to i64
    %1 = tensor.empty(%dim) : tensor<?x16x4xf32>
    %transposed = linalg.transpose ins(%arg0 : tensor<?x4x16xf32>) outs(%1 : tensor<?x16x4xf32>) permutation = [0, 2, 1] 
    %collapsed = tensor.collapse_shape %arg0 [[0], [1, 2]] : tensor<?x4x16xf32> into tensor<?x64xf32>
    %extracted_slice = tensor.extract_slice %arg0[0, 1, 0] [%dim, 2, 16] [1, 1, 1] : tensor<?x4x16xf32> to tensor<?x2x16xf32>
    %extracted_slice_0 = tensor.extract_slice %arg0[0, 2, 0] [%dim, 1, 16] [1, 1, 1] : tensor<?x4x16xf32> to tensor<?x1x16xf32>
    %collapsed_1 = tensor.collapse_shape %extracted_slice_0 [[0, 1], [2]] : tensor<?x1x16xf32> into tensor<?x16xf32>
    %2 = tensor.empty(%dim) : tensor<?x4x16xf32>
    %3 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%arg0 : tensor<?x4x16xf32>) outs(%2 : tensor<?x4x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      %12 = arith.negf %in : f32
      linalg.yield %12 : f32
    } -> tensor<?x4x16xf32>
    %concat = tensor.concat dim(2) %arg0, %3 : (tensor<?x4x16xf32>, tensor<?x4x16xf32>) -> tensor<?x4x32xf32>
    %4 = arith.cmpi sge, %0, %c0_i64 : i64
    cf.assert %4, "unimplemented: dynamic negative broadcast sizes"
    %5 = tensor.empty(%dim) : tensor<?x4x16xf32>
    %6 = linalg.generic {indexing_maps = [#map], iterator_types = ["parallel", "parallel", "parallel"]} outs(%5 : tensor<?x4x16xf32>) {
    ^bb0(%out: f32):
      %12 = linalg.index 0 : index
      %13 = linalg.index 1 : index
      %14 = linalg.index 2 : index
      %15 = arith.cmpi eq, %dim, %c1 : index
      %16 = arith.select %15, %c0, %12 : index
      %extracted = tensor.extract %arg0[%16, %13, %14] : tensor<?x4x16xf32>
      linalg.yield %extracted : f32
    } -> tensor<?x4x16xf32>
    cf.assert %4, "unimplemented: dynamic negative broadcast sizes"
    %7 = tensor.empty(%dim) : tensor<?x16x4xf32>
    %8 = linalg.generic {indexing_maps = [#map], iterator_types = ["parallel", "parallel", "parallel"]} outs(%7 : tensor<?x16x4xf32>) {
    ^bb0(%out: f32):
      %12 = linalg.index 0 : index
      %13 = linalg.index 1 : index
      %14 = linalg.index 2 : index
      %15 = arith.cmpi eq, %dim, %c1 : index
      %16 = arith.select %15, %c0, %12 : index
      %extracted = tensor.extract %transposed[%16, %13, %14] : tensor<?x16x4xf32>
      linalg.yield %extracted : f32
    } -> tensor<?x16x4xf32>
    %9 = tensor.empty(%dim) : tensor<?x4x4xf32>
    %10 = linalg.fill ins(%cst : f32) outs(%9 : tensor<?x4x4xf32>) -> tensor<?x4x4xf32>
    %11 = linalg.batch_matmul ins(%6, %8 : tensor<?x4x16xf32>, tensor<?x16x4xf32>) outs(%10 : tensor<?x4x4xf32>) -> tensor<?x4x4xf32>
    return %transposed, %collapsed, %extracted_slice, %collapsed_1, %concat, %11 : tensor<?x16x4xf32>, tensor<?x64xf32>, tensor<?x2x16xf32>, tensor<?x16xf32>, tensor<?x4x32xf32>, tensor<?x4x4xf32>
  }
}
