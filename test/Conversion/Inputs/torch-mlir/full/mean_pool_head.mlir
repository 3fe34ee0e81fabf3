#map = affine_map<(d0, d1) -> (d1)>
#map1 = affine_map<(d0, d1) -> (d0, d1)>
#map2 = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map3 = affine_map<(d0, d1, d2) -> (d0, d2)>
module {
  func.func @forward(%arg0: tensor<64x512x768xf32>) -> tensor<64x768xf32> {
    %cst = arith.constant 0.000000e+00 : f32
    %cst_0 = arith.constant dense_resource<torch_tensor_768_torch.float32> : tensor<768xf32>
    %cst_1 = arith.constant dense_resource<torch_tensor_768_768_torch.float32> : tensor<768x768xf32>
    %cst_2 = arith.constant 5.120000e+02 : f32
    %collapsed = tensor.collapse_shape %arg0 [[0, 1], [2]] : tensor<64x512x768xf32> into tensor<32768x768xf32>
    %0 = tensor.empty() : tensor<768x768xf32>
    %transposed = linalg.transpose ins(%cst_1 : tensor<768x768xf32>) outs(%0 : tensor<768x768xf32>) permutation = [1, 0] 
    %1 = tensor.empty() : tensor<32768x768xf32>
    %2 = linalg.fill ins(%cst : f32) outs(%1 : tensor<32768x768xf32>) -> tensor<32768x768xf32>
    %3 = linalg.matmul ins(%collapsed, %transposed : tensor<32768x768xf32>, tensor<768x768xf32>) outs(%2 : tensor<32768x768xf32>) -> tensor<32768x768xf32>
    %4 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel"]} ins(%cst_0 : tensor<768xf32>) outs(%1 : tensor<32768x768xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<32768x768xf32>
    %5 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%3, %4 : tensor<32768x768xf32>, tensor<32768x768xf32>) outs(%1 : tensor<32768x768xf32>) {
    ^bb0(%in: f32, %in_3: f32, %out: f32):
      %11 = arith.addf %in, %in_3 : f32
      linalg.yield %11 : f32
    } -> tensor<32768x768xf32>
    %expanded = tensor.expand_shape %5 [[0, 1], [2]] output_shape [64, 512, 768] : tensor<32768x768xf32> into tensor<64x512x768xf32>
    %6 = tensor.empty() : tensor<64x768xf32>
    %7 = linalg.fill ins(%cst : f32) outs(%6 : tensor<64x768xf32>) -> tensor<64x768xf32>
    %8 = linalg.generic {indexing_maps = [#map2, #map3], iterator_types = ["parallel", "reduction", "parallel"]} ins(%expanded : tensor<64x512x768xf32>) outs(%7 : tensor<64x768xf32>) {
    ^bb0(%in: f32, %out: f32):
      %11 = arith.addf %in, %out : f32
      linalg.yield %11 : f32
    } -> tensor<64x768xf32>
    %9 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%8 : tensor<64x768xf32>) outs(%6 : tensor<64x768xf32>) {
    ^bb0(%in: f32, %out: f32):
      %11 = arith.divf %in, %cst_2 : f32
      linalg.yield %11 : f32
    } -> tensor<64x768xf32>
    %10 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%9 : tensor<64x768xf32>) outs(%6 : tensor<64x768xf32>) {
    ^bb0(%in: f32, %out: f32):
      %11 = math.tanh %in : f32
      linalg.yield %11 : f32
    } -> tensor<64x768xf32>
    return %10 : tensor<64x768xf32>
  }
}

{-#

#-}
