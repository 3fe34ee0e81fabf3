#map = affine_map<(d0, d1) -> (d1)>
#map1 = affine_map<(d0, d1) -> (d0, d1)>
module {
  func.func @forward(%arg0: tensor<1024x8192xf32>) -> tensor<1024x8192xf32> {
    %cst = arith.constant 0.000000e+00 : f32
    %cst_0 = arith.constant dense_resource<torch_tensor_8192_torch.float32> : tensor<8192xf32>
    %cst_1 = arith.constant dense_resource<torch_tensor_8192_8192_torch.float32> : tensor<8192x8192xf32>
    %cst_2 = arith.constant 2.000000e+01 : f32
    %0 = tensor.empty() : tensor<8192x8192xf32>
    %transposed = linalg.transpose ins(%cst_1 : tensor<8192x8192xf32>) outs(%0 : tensor<8192x8192xf32>) permutation = [1, 0] 
    %1 = tensor.empty() : tensor<1024x8192xf32>
    %2 = linalg.fill ins(%cst : f32) outs(%1 : tensor<1024x8192xf32>) -> tensor<1024x8192xf32>
    %3 = linalg.matmul ins(%arg0, %transposed : tensor<1024x8192xf32>, tensor<8192x8192xf32>) outs(%2 : tensor<1024x8192xf32>) -> tensor<1024x8192xf32>
    %4 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel"]} ins(%cst_0 : tensor<8192xf32>) outs(%1 : tensor<1024x8192xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<1024x8192xf32>
    %5 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%3, %4 : tensor<1024x8192xf32>, tensor<1024x8192xf32>) outs(%1 : tensor<1024x8192xf32>) {
    ^bb0(%in: f32, %in_3: f32, %out: f32):
      %19 = arith.addf %in, %in_3 : f32
      linalg.yield %19 : f32
    } -> tensor<1024x8192xf32>
    %6 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%5 : tensor<1024x8192xf32>) outs(%1 : tensor<1024x8192xf32>) {
    ^bb0(%in: f32, %out: f32):
      %19 = math.exp %in : f32
      linalg.yield %19 : f32
    } -> tensor<1024x8192xf32>
    %7 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%6 : tensor<1024x8192xf32>) outs(%1 : tensor<1024x8192xf32>) {
    ^bb0(%in: f32, %out: f32):
      %19 = math.log1p %in : f32
      linalg.yield %19 : f32
    } -> tensor<1024x8192xf32>
    %8 = tensor.empty() : tensor<1024x8192xi1>
    %9 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%5 : tensor<1024x8192xf32>) outs(%8 : tensor<1024x8192xi1>) {
    ^bb0(%in: f32, %out: i1):
      %19 = arith.cmpf ogt, %in, %cst_2 : f32
      linalg.yield %19 : i1
    } -> tensor<1024x8192xi1>
    %10 = linalg.generic {indexing_maps = [#map1, #map1, #map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%9, %5, %7 : tensor<1024x8192xi1>, tensor<1024x8192xf32>, tensor<1024x8192xf32>) outs(%1 : tensor<1024x8192xf32>) {
    ^bb0(%in: i1, %in_3: f32, %in_4: f32, %out: f32):
      %19 = arith.select %in, %in_3, %in_4 : f32
      linalg.yield %19 : f32
    } -> tensor<1024x8192xf32>
    %11 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%10 : tensor<1024x8192xf32>) outs(%1 : tensor<1024x8192xf32>) {
    ^bb0(%in: f32, %out: f32):
      %19 = math.tanh %in : f32
      linalg.yield %19 : f32
    } -> tensor<1024x8192xf32>
    %12 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%5, %11 : tensor<1024x8192xf32>, tensor<1024x8192xf32>) outs(%1 : tensor<1024x8192xf32>) {
    ^bb0(%in: f32, %in_3: f32, %out: f32):
      %19 = arith.mulf %in, %in_3 : f32
      linalg.yield %19 : f32
    } -> tensor<1024x8192xf32>
    %13 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%12 : tensor<1024x8192xf32>) outs(%1 : tensor<1024x8192xf32>) {
    ^bb0(%in: f32, %out: f32):
      %19 = math.exp %in : f32
      linalg.yield %19 : f32
    } -> tensor<1024x8192xf32>
    %14 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%13 : tensor<1024x8192xf32>) outs(%1 : tensor<1024x8192xf32>) {
    ^bb0(%in: f32, %out: f32):
      %19 = math.log1p %in : f32
      linalg.yield %19 : f32
    } -> tensor<1024x8192xf32>
    %15 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%12 : tensor<1024x8192xf32>) outs(%8 : tensor<1024x8192xi1>) {
    ^bb0(%in: f32, %out: i1):
      %19 = arith.cmpf ogt, %in, %cst_2 : f32
      linalg.yield %19 : i1
    } -> tensor<1024x8192xi1>
    %16 = linalg.generic {indexing_maps = [#map1, #map1, #map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%15, %12, %14 : tensor<1024x8192xi1>, tensor<1024x8192xf32>, tensor<1024x8192xf32>) outs(%1 : tensor<1024x8192xf32>) {
    ^bb0(%in: i1, %in_3: f32, %in_4: f32, %out: f32):
      %19 = arith.select %in, %in_3, %in_4 : f32
      linalg.yield %19 : f32
    } -> tensor<1024x8192xf32>
    %17 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%16 : tensor<1024x8192xf32>) outs(%1 : tensor<1024x8192xf32>) {
    ^bb0(%in: f32, %out: f32):
      %19 = math.tanh %in : f32
      linalg.yield %19 : f32
    } -> tensor<1024x8192xf32>
    %18 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%12, %17 : tensor<1024x8192xf32>, tensor<1024x8192xf32>) outs(%1 : tensor<1024x8192xf32>) {
    ^bb0(%in: f32, %in_3: f32, %out: f32):
      %19 = arith.mulf %in, %in_3 : f32
      linalg.yield %19 : f32
    } -> tensor<1024x8192xf32>
    return %18 : tensor<1024x8192xf32>
  }
}

{-#

#-}
