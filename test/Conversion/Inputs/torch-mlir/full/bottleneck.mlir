#map = affine_map<(d0, d1) -> (d1)>
#map1 = affine_map<(d0, d1) -> (d0, d1)>
module {
  func.func @forward(%arg0: tensor<4096x4096xf32>) -> tensor<4096x4096xf32> {
    %cst = arith.constant 0.000000e+00 : f32
    %cst_0 = arith.constant dense_resource<torch_tensor_4096_torch.float32> : tensor<4096xf32>
    %cst_1 = arith.constant dense_resource<torch_tensor_4096_64_torch.float32> : tensor<4096x64xf32>
    %cst_2 = arith.constant dense_resource<torch_tensor_64_torch.float32> : tensor<64xf32>
    %cst_3 = arith.constant dense_resource<torch_tensor_64_4096_torch.float32> : tensor<64x4096xf32>
    %0 = tensor.empty() : tensor<4096x64xf32>
    %transposed = linalg.transpose ins(%cst_3 : tensor<64x4096xf32>) outs(%0 : tensor<4096x64xf32>) permutation = [1, 0] 
    %1 = linalg.fill ins(%cst : f32) outs(%0 : tensor<4096x64xf32>) -> tensor<4096x64xf32>
    %2 = linalg.matmul ins(%arg0, %transposed : tensor<4096x4096xf32>, tensor<4096x64xf32>) outs(%1 : tensor<4096x64xf32>) -> tensor<4096x64xf32>
    %3 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel"]} ins(%cst_2 : tensor<64xf32>) outs(%0 : tensor<4096x64xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<4096x64xf32>
    %4 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%2, %3 : tensor<4096x64xf32>, tensor<4096x64xf32>) outs(%0 : tensor<4096x64xf32>) {
    ^bb0(%in: f32, %in_5: f32, %out: f32):
      %12 = arith.addf %in, %in_5 : f32
      linalg.yield %12 : f32
    } -> tensor<4096x64xf32>
    %5 = tensor.empty() : tensor<64x4096xf32>
    %transposed_4 = linalg.transpose ins(%cst_1 : tensor<4096x64xf32>) outs(%5 : tensor<64x4096xf32>) permutation = [1, 0] 
    %6 = tensor.empty() : tensor<4096x4096xf32>
    %7 = linalg.fill ins(%cst : f32) outs(%6 : tensor<4096x4096xf32>) -> tensor<4096x4096xf32>
    %8 = linalg.matmul ins(%4, %transposed_4 : tensor<4096x64xf32>, tensor<64x4096xf32>) outs(%7 : tensor<4096x4096xf32>) -> tensor<4096x4096xf32>
    %9 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel"]} ins(%cst_0 : tensor<4096xf32>) outs(%6 : tensor<4096x4096xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<4096x4096xf32>
    %10 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%8, %9 : tensor<4096x4096xf32>, tensor<4096x4096xf32>) outs(%6 : tensor<4096x4096xf32>) {
    ^bb0(%in: f32, %in_5: f32, %out: f32):
      %12 = arith.addf %in, %in_5 : f32
      linalg.yield %12 : f32
    } -> tensor<4096x4096xf32>
    %11 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%10 : tensor<4096x4096xf32>) outs(%6 : tensor<4096x4096xf32>) {
    ^bb0(%in: f32, %out: f32):
      %12 = arith.cmpf ugt, %in, %cst : f32
      %13 = arith.select %12, %in, %cst : f32
      linalg.yield %13 : f32
    } -> tensor<4096x4096xf32>
    return %11 : tensor<4096x4096xf32>
  }
}

{-#
  dialect_resources: {
    builtin: {
      torch_tensor_64_torch.float32: "0x040000000E333DBC26A53D3CF2357B3C2AF87FBC0086E13880B443397C9092BB9C30CFBBAEB3553CA437D1BB6820D33B20BA453B786C683B9CF92BBCA0B2023AAE22703C180A053B58899F3BB89A1E3C64CC3ABCB036C13ADC27A2BBFC4E993BBC47A2BBEAAF5BBC32F703BCF0A5EA3A344D343CBC8863BC6E1233BC80BF31BA80CE063BFE92183C243E873B9C5369BCE8BD2ABC308CD33B945B6C3CE853253B2E0D2DBC3E2363BC622B60BCE2F5583C60982E3A1299753C2092973A90958B3AF0083BBC88293E3C50A2953ADAC0353C60F7ACBA808E3ABCD0DD23BBB02DCB3A8A8C303C7A343CBC90EFFF3A80405139884224BC1098A03B7062813AC02E99390081BEBB"
    }
  }
#-}
