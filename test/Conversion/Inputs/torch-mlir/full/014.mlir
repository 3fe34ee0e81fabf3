#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> (d0, 0)>
module {
  func.func @forward(%arg0: tensor<1024x8192xf32>) -> tensor<1024x1xf32> {
    %cst = arith.constant 0.000000e+00 : f32
    %cst_0 = arith.constant dense_resource<torch_tensor_8192_8192_torch.float32> : tensor<8192x8192xf32>
    %cst_1 = arith.constant 2.000000e+00 : f32
    %cst_2 = arith.constant 1.500000e+00 : f32
    %0 = tensor.empty() : tensor<8192x8192xf32>
    %transposed = linalg.transpose ins(%cst_0 : tensor<8192x8192xf32>) outs(%0 : tensor<8192x8192xf32>) permutation = [1, 0] 
    %1 = tensor.empty() : tensor<1024x8192xf32>
    %2 = linalg.fill ins(%cst : f32) outs(%1 : tensor<1024x8192xf32>) -> tensor<1024x8192xf32>
    %3 = linalg.matmul ins(%arg0, %transposed : tensor<1024x8192xf32>, tensor<8192x8192xf32>) outs(%2 : tensor<1024x8192xf32>) -> tensor<1024x8192xf32>
    %4 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%3 : tensor<1024x8192xf32>) outs(%1 : tensor<1024x8192xf32>) {
    ^bb0(%in: f32, %out: f32):
      %9 = arith.divf %in, %cst_1 : f32
      linalg.yield %9 : f32
    } -> tensor<1024x8192xf32>
    %5 = tensor.empty() : tensor<1024x1xf32>
    %6 = linalg.fill ins(%cst : f32) outs(%5 : tensor<1024x1xf32>) -> tensor<1024x1xf32>
    %7 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "reduction"]} ins(%4 : tensor<1024x8192xf32>) outs(%6 : tensor<1024x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %9 = arith.addf %in, %out : f32
      linalg.yield %9 : f32
    } -> tensor<1024x1xf32>
    %8 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%7 : tensor<1024x1xf32>) outs(%5 : tensor<1024x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %9 = arith.mulf %in, %cst_2 : f32
      linalg.yield %9 : f32
    } -> tensor<1024x1xf32>
    return %8 : tensor<1024x1xf32>
  }
}

{-#

#-}
