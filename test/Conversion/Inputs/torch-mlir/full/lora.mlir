#map = affine_map<(d0, d1) -> (d1)>
#map1 = affine_map<(d0, d1) -> (d0, d1)>
module {
  func.func @forward(%arg0: tensor<2048x4096xf32>) -> tensor<2048x4096xf32> {
    %cst = arith.constant 0.000000e+00 : f32
    %cst_0 = arith.constant dense_resource<torch_tensor_4096_16_torch.float32> : tensor<4096x16xf32>
    %cst_1 = arith.constant dense_resource<torch_tensor_16_4096_torch.float32> : tensor<16x4096xf32>
    %cst_2 = arith.constant dense_resource<torch_tensor_4096_torch.float32> : tensor<4096xf32>
    %cst_3 = arith.constant dense_resource<torch_tensor_4096_4096_torch.float32> : tensor<4096x4096xf32>
    %cst_4 = arith.constant 2.000000e+00 : f32
    %0 = tensor.empty() : tensor<4096x4096xf32>
    %transposed = linalg.transpose ins(%cst_3 : tensor<4096x4096xf32>) outs(%0 : tensor<4096x4096xf32>) permutation = [1, 0] 
    %1 = tensor.empty() : tensor<2048x4096xf32>
    %2 = linalg.fill ins(%cst : f32) outs(%1 : tensor<2048x4096xf32>) -> tensor<2048x4096xf32>
    %3 = linalg.matmul ins(%arg0, %transposed : tensor<2048x4096xf32>, tensor<4096x4096xf32>) outs(%2 : tensor<2048x4096xf32>) -> tensor<2048x4096xf32>
    %4 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel"]} ins(%cst_2 : tensor<4096xf32>) outs(%1 : tensor<2048x4096xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2048x4096xf32>
    %5 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%3, %4 : tensor<2048x4096xf32>, tensor<2048x4096xf32>) outs(%1 : tensor<2048x4096xf32>) {
    ^bb0(%in: f32, %in_7: f32, %out: f32):
      %14 = arith.addf %in, %in_7 : f32
      linalg.yield %14 : f32
    } -> tensor<2048x4096xf32>
    %6 = tensor.empty() : tensor<4096x16xf32>
    %transposed_5 = linalg.transpose ins(%cst_1 : tensor<16x4096xf32>) outs(%6 : tensor<4096x16xf32>) permutation = [1, 0] 
    %7 = tensor.empty() : tensor<2048x16xf32>
    %8 = linalg.fill ins(%cst : f32) outs(%7 : tensor<2048x16xf32>) -> tensor<2048x16xf32>
    %9 = linalg.matmul ins(%arg0, %transposed_5 : tensor<2048x4096xf32>, tensor<4096x16xf32>) outs(%8 : tensor<2048x16xf32>) -> tensor<2048x16xf32>
    %10 = tensor.empty() : tensor<16x4096xf32>
    %transposed_6 = linalg.transpose ins(%cst_0 : tensor<4096x16xf32>) outs(%10 : tensor<16x4096xf32>) permutation = [1, 0] 
    %11 = linalg.matmul ins(%9, %transposed_6 : tensor<2048x16xf32>, tensor<16x4096xf32>) outs(%2 : tensor<2048x4096xf32>) -> tensor<2048x4096xf32>
    %12 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%11 : tensor<2048x4096xf32>) outs(%1 : tensor<2048x4096xf32>) {
    ^bb0(%in: f32, %out: f32):
      %14 = arith.mulf %in, %cst_4 : f32
      linalg.yield %14 : f32
    } -> tensor<2048x4096xf32>
    %13 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%5, %12 : tensor<2048x4096xf32>, tensor<2048x4096xf32>) outs(%1 : tensor<2048x4096xf32>) {
    ^bb0(%in: f32, %in_7: f32, %out: f32):
      %14 = arith.addf %in, %in_7 : f32
      linalg.yield %14 : f32
    } -> tensor<2048x4096xf32>
    return %13 : tensor<2048x4096xf32>
  }
}

{-#

#-}
