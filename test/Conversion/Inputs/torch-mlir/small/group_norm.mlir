#map = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>
#map1 = affine_map<(d0, d1, d2, d3) -> (d0, d1, 0, 0)>
#map2 = affine_map<(d0, d1, d2, d3) -> (d0, d1, 0, d3)>
#map3 = affine_map<(d0, d1, d2, d3) -> (0, d1, d2, d3)>
#map4 = affine_map<(d0, d1) -> (d0, d1)>
module {
  func.func @forward(%arg0: tensor<3x4xf32>, %arg1: tensor<4xf32>, %arg2: tensor<4xf32>) -> tensor<3x4xf32> {
    %c2_i64 = arith.constant 2 : i64
    %c1_i64 = arith.constant 1 : i64
    %c3_i64 = arith.constant 3 : i64
    %cst = arith.constant 0.000000e+00 : f64
    %cst_0 = arith.constant 0.000000e+00 : f32
    %c0_i64 = arith.constant 0 : i64
    %cst_1 = arith.constant 1.000000e-05 : f64
    %cst_2 = arith.constant 2.000000e+00 : f64
    %cst_3 = arith.constant 2.000000e+00 : f32
    %cst_4 = arith.constant dense_resource<torch_tensor_3_4_torch.int64> : tensor<3x4xi64>
    %cst_5 = arith.constant dense_resource<torch_tensor_3_4_torch.int64_1> : tensor<3x4xi64>
    %cst_6 = arith.constant dense_resource<torch_tensor_3_4_torch.int64_2> : tensor<3x4xi64>
    %cst_7 = arith.constant dense_resource<torch_tensor_3_4_torch.int64_3> : tensor<3x4xi64>
    %cst_8 = arith.constant dense_resource<torch_tensor_3_4_torch.int64_4> : tensor<3x4xi64>
    %cst_9 = arith.constant dense_resource<torch_tensor_3_4_torch.int64_5> : tensor<3x4xi64>
    %cst_10 = arith.constant dense_resource<torch_tensor_3_4_torch.int64_6> : tensor<3x4xi64>
    %cst_11 = arith.constant dense_resource<torch_tensor_3_4_torch.int64_7> : tensor<3x4xi64>
    %expanded = tensor.expand_shape %arg0 [[0], [1, 2, 3]] output_shape [3, 2, 2, 1] : tensor<3x4xf32> into tensor<3x2x2x1xf32>
    %0 = tensor.empty() : tensor<3x2x2x1xf64>
    %1 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%expanded : tensor<3x2x2x1xf32>) outs(%0 : tensor<3x2x2x1xf64>) {
    ^bb0(%in: f32, %out: f64):
      %27 = arith.extf %in : f32 to f64
      linalg.yield %27 : f64
    } -> tensor<3x2x2x1xf64>
    %2 = tensor.empty() : tensor<3x2x1x1xf64>
    %3 = linalg.fill ins(%cst : f64) outs(%2 : tensor<3x2x1x1xf64>) -> tensor<3x2x1x1xf64>
    %4 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel", "reduction", "reduction"]} ins(%1 : tensor<3x2x2x1xf64>) outs(%3 : tensor<3x2x1x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %27 = arith.addf %in, %out : f64
      linalg.yield %27 : f64
    } -> tensor<3x2x1x1xf64>
    %5 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%4 : tensor<3x2x1x1xf64>) outs(%2 : tensor<3x2x1x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %27 = arith.divf %in, %cst_2 : f64
      linalg.yield %27 : f64
    } -> tensor<3x2x1x1xf64>
    %6 = linalg.generic {indexing_maps = [#map, #map2, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%1, %5 : tensor<3x2x2x1xf64>, tensor<3x2x1x1xf64>) outs(%0 : tensor<3x2x2x1xf64>) {
    ^bb0(%in: f64, %in_14: f64, %out: f64):
      %27 = arith.subf %in, %in_14 : f64
      linalg.yield %27 : f64
    } -> tensor<3x2x2x1xf64>
    %7 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%6, %6 : tensor<3x2x2x1xf64>, tensor<3x2x2x1xf64>) outs(%0 : tensor<3x2x2x1xf64>) {
    ^bb0(%in: f64, %in_14: f64, %out: f64):
      %27 = arith.mulf %in, %in_14 : f64
      linalg.yield %27 : f64
    } -> tensor<3x2x2x1xf64>
    %8 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel", "reduction", "reduction"]} ins(%7 : tensor<3x2x2x1xf64>) outs(%3 : tensor<3x2x1x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %27 = arith.addf %in, %out : f64
      linalg.yield %27 : f64
    } -> tensor<3x2x1x1xf64>
    %9 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%8 : tensor<3x2x1x1xf64>) outs(%2 : tensor<3x2x1x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %27 = arith.divf %in, %cst_2 : f64
      linalg.yield %27 : f64
    } -> tensor<3x2x1x1xf64>
    %10 = tensor.empty() : tensor<3x2x1x1xf32>
    %11 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%9 : tensor<3x2x1x1xf64>) outs(%10 : tensor<3x2x1x1xf32>) {
    ^bb0(%in: f64, %out: f32):
      %27 = arith.truncf %in : f64 to f32
      linalg.yield %27 : f32
    } -> tensor<3x2x1x1xf32>
    %12 = linalg.fill ins(%cst_0 : f32) outs(%10 : tensor<3x2x1x1xf32>) -> tensor<3x2x1x1xf32>
    %13 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel", "reduction", "reduction"]} ins(%expanded : tensor<3x2x2x1xf32>) outs(%12 : tensor<3x2x1x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %27 = arith.addf %in, %out : f32
      linalg.yield %27 : f32
    } -> tensor<3x2x1x1xf32>
    %14 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%13 : tensor<3x2x1x1xf32>) outs(%10 : tensor<3x2x1x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %27 = arith.divf %in, %cst_3 : f32
      linalg.yield %27 : f32
    } -> tensor<3x2x1x1xf32>
    %15 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%11 : tensor<3x2x1x1xf32>) outs(%10 : tensor<3x2x1x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %27 = arith.truncf %cst_1 : f64 to f32
      %28 = arith.addf %in, %27 : f32
      linalg.yield %28 : f32
    } -> tensor<3x2x1x1xf32>
    %16 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%15 : tensor<3x2x1x1xf32>) outs(%10 : tensor<3x2x1x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %27 = math.rsqrt %in : f32
      linalg.yield %27 : f32
    } -> tensor<3x2x1x1xf32>
    %expanded_12 = tensor.expand_shape %arg1 [[0, 1, 2, 3]] output_shape [1, 2, 2, 1] : tensor<4xf32> into tensor<1x2x2x1xf32>
    %17 = tensor.empty() : tensor<3x2x2x1xf32>
    %18 = linalg.generic {indexing_maps = [#map2, #map3, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%16, %expanded_12 : tensor<3x2x1x1xf32>, tensor<1x2x2x1xf32>) outs(%17 : tensor<3x2x2x1xf32>) {
    ^bb0(%in: f32, %in_14: f32, %out: f32):
      %27 = arith.mulf %in, %in_14 : f32
      linalg.yield %27 : f32
    } -> tensor<3x2x2x1xf32>
    %19 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%14 : tensor<3x2x1x1xf32>) outs(%10 : tensor<3x2x1x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %27 = arith.negf %in : f32
      linalg.yield %27 : f32
    } -> tensor<3x2x1x1xf32>
    %20 = linalg.generic {indexing_maps = [#map2, #map, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%19, %18 : tensor<3x2x1x1xf32>, tensor<3x2x2x1xf32>) outs(%17 : tensor<3x2x2x1xf32>) {
    ^bb0(%in: f32, %in_14: f32, %out: f32):
      %27 = arith.mulf %in, %in_14 : f32
      linalg.yield %27 : f32
    } -> tensor<3x2x2x1xf32>
    %expanded_13 = tensor.expand_shape %arg2 [[0, 1, 2, 3]] output_shape [1, 2, 2, 1] : tensor<4xf32> into tensor<1x2x2x1xf32>
    %21 = linalg.generic {indexing_maps = [#map, #map3, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%20, %expanded_13 : tensor<3x2x2x1xf32>, tensor<1x2x2x1xf32>) outs(%17 : tensor<3x2x2x1xf32>) {
    ^bb0(%in: f32, %in_14: f32, %out: f32):
      %27 = arith.addf %in, %in_14 : f32
      linalg.yield %27 : f32
    } -> tensor<3x2x2x1xf32>
    %22 = tensor.empty() : tensor<3x4xf32>
    %23 = linalg.generic {indexing_maps = [#map4, #map4, #map4, #map4, #map4], iterator_types = ["parallel", "parallel"]} ins(%cst_4, %cst_5, %cst_6, %cst_7 : tensor<3x4xi64>, tensor<3x4xi64>, tensor<3x4xi64>, tensor<3x4xi64>) outs(%22 : tensor<3x4xf32>) {
    ^bb0(%in: i64, %in_14: i64, %in_15: i64, %in_16: i64, %out: f32):
      %27 = arith.cmpi slt, %in, %c0_i64 : i64
      %28 = arith.addi %in, %c3_i64 : i64
      %29 = arith.select %27, %28, %in : i64
      %30 = arith.index_cast %29 : i64 to index
      %31 = arith.cmpi slt, %in_14, %c0_i64 : i64
      %32 = arith.addi %in_14, %c2_i64 : i64
      %33 = arith.select %31, %32, %in_14 : i64
      %34 = arith.index_cast %33 : i64 to index
      %35 = arith.cmpi slt, %in_15, %c0_i64 : i64
      %36 = arith.addi %in_15, %c2_i64 : i64
      %37 = arith.select %35, %36, %in_15 : i64
      %38 = arith.index_cast %37 : i64 to index
      %39 = arith.cmpi slt, %in_16, %c0_i64 : i64
      %40 = arith.addi %in_16, %c1_i64 : i64
      %41 = arith.select %39, %40, %in_16 : i64
      %42 = arith.index_cast %41 : i64 to index
      %extracted = tensor.extract %18[%30, %34, %38, %42] : tensor<3x2x2x1xf32>
      linalg.yield %extracted : f32
    } -> tensor<3x4xf32>
    %24 = linalg.generic {indexing_maps = [#map4, #map4, #map4, #map4, #map4], iterator_types = ["parallel", "parallel"]} ins(%cst_8, %cst_9, %cst_10, %cst_11 : tensor<3x4xi64>, tensor<3x4xi64>, tensor<3x4xi64>, tensor<3x4xi64>) outs(%22 : tensor<3x4xf32>) {
    ^bb0(%in: i64, %in_14: i64, %in_15: i64, %in_16: i64, %out: f32):
      %27 = arith.cmpi slt, %in, %c0_i64 : i64
      %28 = arith.addi %in, %c3_i64 : i64
      %29 = arith.select %27, %28, %in : i64
      %30 = arith.index_cast %29 : i64 to index
      %31 = arith.cmpi slt, %in_14, %c0_i64 : i64
      %32 = arith.addi %in_14, %c2_i64 : i64
      %33 = arith.select %31, %32, %in_14 : i64
      %34 = arith.index_cast %33 : i64 to index
      %35 = arith.cmpi slt, %in_15, %c0_i64 : i64
      %36 = arith.addi %in_15, %c2_i64 : i64
      %37 = arith.select %35, %36, %in_15 : i64
      %38 = arith.index_cast %37 : i64 to index
      %39 = arith.cmpi slt, %in_16, %c0_i64 : i64
      %40 = arith.addi %in_16, %c1_i64 : i64
      %41 = arith.select %39, %40, %in_16 : i64
      %42 = arith.index_cast %41 : i64 to index
      %extracted = tensor.extract %21[%30, %34, %38, %42] : tensor<3x2x2x1xf32>
      linalg.yield %extracted : f32
    } -> tensor<3x4xf32>
    %25 = linalg.generic {indexing_maps = [#map4, #map4, #map4], iterator_types = ["parallel", "parallel"]} ins(%arg0, %23 : tensor<3x4xf32>, tensor<3x4xf32>) outs(%22 : tensor<3x4xf32>) {
    ^bb0(%in: f32, %in_14: f32, %out: f32):
      %27 = arith.mulf %in, %in_14 : f32
      linalg.yield %27 : f32
    } -> tensor<3x4xf32>
    %26 = linalg.generic {indexing_maps = [#map4, #map4, #map4], iterator_types = ["parallel", "parallel"]} ins(%25, %24 : tensor<3x4xf32>, tensor<3x4xf32>) outs(%22 : tensor<3x4xf32>) {
    ^bb0(%in: f32, %in_14: f32, %out: f32):
      %27 = arith.addf %in, %in_14 : f32
      linalg.yield %27 : f32
    } -> tensor<3x4xf32>
    return %26 : tensor<3x4xf32>
  }
}

{-#
  dialect_resources: {
    builtin: {
      torch_tensor_3_4_torch.int64: "0x08000000000000000000000000000000000000000000000000000000000000000000000001000000000000000100000000000000010000000000000001000000000000000200000000000000020000000000000002000000000000000200000000000000",
      torch_tensor_3_4_torch.int64_1: "0x08000000000000000000000000000000000000000100000000000000010000000000000000000000000000000000000000000000010000000000000001000000000000000000000000000000000000000000000001000000000000000100000000000000",
      torch_tensor_3_4_torch.int64_2: "0x08000000000000000000000001000000000000000000000000000000010000000000000000000000000000000100000000000000000000000000000001000000000000000000000000000000010000000000000000000000000000000100000000000000",
      torch_tensor_3_4_torch.int64_3: "0x08000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000",
      torch_tensor_3_4_torch.int64_4: "0x08000000000000000000000000000000000000000000000000000000000000000000000001000000000000000100000000000000010000000000000001000000000000000200000000000000020000000000000002000000000000000200000000000000",
      torch_tensor_3_4_torch.int64_5: "0x08000000000000000000000000000000000000000100000000000000010000000000000000000000000000000000000000000000010000000000000001000000000000000000000000000000000000000000000001000000000000000100000000000000",
      torch_tensor_3_4_torch.int64_6: "0x08000000000000000000000001000000000000000000000000000000010000000000000000000000000000000100000000000000000000000000000001000000000000000000000000000000010000000000000000000000000000000100000000000000",
      torch_tensor_3_4_torch.int64_7: "0x08000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000"
    }
  }
#-}
