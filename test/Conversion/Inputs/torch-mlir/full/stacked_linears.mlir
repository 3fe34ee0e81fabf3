#map = affine_map<(d0, d1) -> (d1)>
#map1 = affine_map<(d0, d1) -> (d0, d1)>
module {
  func.func @forward(%arg0: tensor<4096x1024xf32>) -> tensor<4096x1024xf32> {
    %cst = arith.constant 0.000000e+00 : f32
    %cst_0 = arith.constant dense_resource<torch_tensor_1024_torch.float32> : tensor<1024xf32>
    %cst_1 = arith.constant dense_resource<torch_tensor_1024_4096_torch.float32> : tensor<1024x4096xf32>
    %cst_2 = arith.constant dense_resource<torch_tensor_4096_torch.float32> : tensor<4096xf32>
    %cst_3 = arith.constant dense_resource<torch_tensor_4096_1024_torch.float32> : tensor<4096x1024xf32>
    %0 = tensor.empty() : tensor<1024x4096xf32>
    %transposed = linalg.transpose ins(%cst_3 : tensor<4096x1024xf32>) outs(%0 : tensor<1024x4096xf32>) permutation = [1, 0] 
    %1 = tensor.empty() : tensor<4096x4096xf32>
    %2 = linalg.fill ins(%cst : f32) outs(%1 : tensor<4096x4096xf32>) -> tensor<4096x4096xf32>
    %3 = linalg.matmul ins(%arg0, %transposed : tensor<4096x1024xf32>, tensor<1024x4096xf32>) outs(%2 : tensor<4096x4096xf32>) -> tensor<4096x4096xf32>
    %4 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel"]} ins(%cst_2 : tensor<4096xf32>) outs(%1 : tensor<4096x4096xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<4096x4096xf32>
    %5 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%3, %4 : tensor<4096x4096xf32>, tensor<4096x4096xf32>) outs(%1 : tensor<4096x4096xf32>) {
    ^bb0(%in: f32, %in_5: f32, %out: f32):
      %12 = arith.addf %in, %in_5 : f32
      linalg.yield %12 : f32
    } -> tensor<4096x4096xf32>
    %6 = tensor.empty() : tensor<4096x1024xf32>
    %transposed_4 = linalg.transpose ins(%cst_1 : tensor<1024x4096xf32>) outs(%6 : tensor<4096x1024xf32>) permutation = [1, 0] 
    %7 = linalg.fill ins(%cst : f32) outs(%6 : tensor<4096x1024xf32>) -> tensor<4096x1024xf32>
    %8 = linalg.matmul ins(%5, %transposed_4 : tensor<4096x4096xf32>, tensor<4096x1024xf32>) outs(%7 : tensor<4096x1024xf32>) -> tensor<4096x1024xf32>
    %9 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel"]} ins(%cst_0 : tensor<1024xf32>) outs(%6 : tensor<4096x1024xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<4096x1024xf32>
    %10 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%8, %9 : tensor<4096x1024xf32>, tensor<4096x1024xf32>) outs(%6 : tensor<4096x1024xf32>) {
    ^bb0(%in: f32, %in_5: f32, %out: f32):
      %12 = arith.addf %in, %in_5 : f32
      linalg.yield %12 : f32
    } -> tensor<4096x1024xf32>
    %11 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%10 : tensor<4096x1024xf32>) outs(%6 : tensor<4096x1024xf32>) {
    ^bb0(%in: f32, %out: f32):
      %12 = arith.cmpf ugt, %in, %cst : f32
      %13 = arith.select %12, %in, %cst : f32
      linalg.yield %13 : f32
    } -> tensor<4096x1024xf32>
    return %11 : tensor<4096x1024xf32>
  }
}

{-#

#-}
