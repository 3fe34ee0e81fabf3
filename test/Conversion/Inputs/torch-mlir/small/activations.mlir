#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> ()>
module {
  func.func @forward(%arg0: tensor<?x16xf32>) -> (tensor<?x16xf32>, tensor<?x16xf32>, tensor<?x16xf32>, tensor<?x16xf32>, tensor<?x16xf32>, tensor<?x16xf32>, tensor<?x16xf32>, tensor<?x16xf32>, tensor<?x16xf32>, tensor<?x16xf32>, tensor<?x16xf32>, tensor<?x16xf32>, tensor<?x16xf32>, tensor<?x16xf32>, tensor<?x16xf32>, tensor<?x16xf32>, tensor<?x16xf32>) {
    %c3_i64 = arith.constant 3 : i64
    %c0 = arith.constant 0 : index
    %cst = arith.constant 0.000000e+00 : f32
    %cst_0 = arith.constant 1.000000e+00 : f32
    %cst_1 = arith.constant 5.000000e-01 : f32
    %cst_2 = arith.constant 4.471500e-02 : f32
    %cst_3 = arith.constant 7.977240e-01 : f32
    %cst_4 = arith.constant dense<3.000000e+00> : tensor<f32>
    %cst_5 = arith.constant dense<-2.000000e+00> : tensor<f32>
    %cst_6 = arith.constant dense<0.000000e+00> : tensor<f32>
    %cst_7 = arith.constant 2.000000e+01 : f64
    %cst_8 = arith.constant 2.000000e-01 : f64
    %cst_9 = arith.constant 1.41421354 : f32
    %cst_10 = arith.constant 2.000000e+01 : f32
    %cst_11 = arith.constant 3.000000e+00 : f32
    %cst_12 = arith.constant 6.000000e+00 : f32
    %cst_13 = arith.constant -1.000000e+00 : f32
    %dim = tensor.dim %arg0, %c0 : tensor<?x16xf32>
    %0 = tensor.empty(%dim) : tensor<?x16xf32>
    %1 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%arg0 : tensor<?x16xf32>) outs(%0 : tensor<?x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      %37 = arith.cmpf ugt, %in, %cst : f32
      %38 = arith.select %37, %in, %cst : f32
      linalg.yield %38 : f32
    } -> tensor<?x16xf32>
    %2 = linalg.generic {indexing_maps = [#map1, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%cst_6, %arg0 : tensor<f32>, tensor<?x16xf32>) outs(%0 : tensor<?x16xf32>) {
    ^bb0(%in: f32, %in_14: f32, %out: f32):
      %37 = arith.cmpf ogt, %in, %in_14 : f32
      %38 = arith.select %37, %in, %in_14 : f32
      linalg.yield %38 : f32
    } -> tensor<?x16xf32>
    %3 = linalg.generic {indexing_maps = [#map1, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%cst_6, %arg0 : tensor<f32>, tensor<?x16xf32>) outs(%0 : tensor<?x16xf32>) {
    ^bb0(%in: f32, %in_14: f32, %out: f32):
      %37 = arith.cmpf olt, %in, %in_14 : f32
      %38 = arith.select %37, %in, %in_14 : f32
      linalg.yield %38 : f32
    } -> tensor<?x16xf32>
    %4 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%3 : tensor<?x16xf32>) outs(%0 : tensor<?x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      %37 = arith.truncf %cst_8 : f64 to f32
      %38 = arith.mulf %in, %37 : f32
      linalg.yield %38 : f32
    } -> tensor<?x16xf32>
    %5 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%2, %4 : tensor<?x16xf32>, tensor<?x16xf32>) outs(%0 : tensor<?x16xf32>) {
    ^bb0(%in: f32, %in_14: f32, %out: f32):
      %37 = arith.addf %in, %in_14 : f32
      linalg.yield %37 : f32
    } -> tensor<?x16xf32>
    %6 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%3 : tensor<?x16xf32>) outs(%0 : tensor<?x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      %37 = math.exp %in : f32
      linalg.yield %37 : f32
    } -> tensor<?x16xf32>
    %7 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%6 : tensor<?x16xf32>) outs(%0 : tensor<?x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      %37 = arith.subf %in, %cst_0 : f32
      linalg.yield %37 : f32
    } -> tensor<?x16xf32>
    %8 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%7 : tensor<?x16xf32>) outs(%0 : tensor<?x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      %37 = arith.mulf %in, %cst_1 : f32
      linalg.yield %37 : f32
    } -> tensor<?x16xf32>
    %9 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%2, %8 : tensor<?x16xf32>, tensor<?x16xf32>) outs(%0 : tensor<?x16xf32>) {
    ^bb0(%in: f32, %in_14: f32, %out: f32):
      %37 = arith.addf %in, %in_14 : f32
      linalg.yield %37 : f32
    } -> tensor<?x16xf32>
    %10 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%arg0 : tensor<?x16xf32>) outs(%0 : tensor<?x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      %37 = arith.divf %in, %cst_9 : f32
      %38 = math.erf %37 : f32
      %39 = arith.addf %38, %cst_0 : f32
      %40 = arith.mulf %39, %cst_1 : f32
      %41 = arith.mulf %in, %40 : f32
      linalg.yield %41 : f32
    } -> tensor<?x16xf32>
    %11 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%arg0 : tensor<?x16xf32>) outs(%0 : tensor<?x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      %37 = math.fpowi %in, %c3_i64 : f32, i64
      %38 = arith.mulf %37, %cst_2 : f32
      %39 = arith.addf %in, %38 : f32
      %40 = arith.mulf %39, %cst_3 : f32
      %41 = math.tanh %40 : f32
      %42 = arith.addf %41, %cst_0 : f32
      %43 = arith.mulf %42, %cst_1 : f32
      %44 = arith.mulf %in, %43 : f32
      linalg.yield %44 : f32
    } -> tensor<?x16xf32>
    %12 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%arg0 : tensor<?x16xf32>) outs(%0 : tensor<?x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      %37 = arith.negf %in : f32
      %38 = math.exp %37 : f32
      %39 = arith.addf %38, %cst_0 : f32
      %40 = arith.divf %cst_0, %39 : f32
      linalg.yield %40 : f32
    } -> tensor<?x16xf32>
    %13 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%arg0, %12 : tensor<?x16xf32>, tensor<?x16xf32>) outs(%0 : tensor<?x16xf32>) {
    ^bb0(%in: f32, %in_14: f32, %out: f32):
      %37 = arith.mulf %in, %in_14 : f32
      linalg.yield %37 : f32
    } -> tensor<?x16xf32>
    %14 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%arg0 : tensor<?x16xf32>) outs(%0 : tensor<?x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      %37 = math.exp %in : f32
      linalg.yield %37 : f32
    } -> tensor<?x16xf32>
    %15 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%14 : tensor<?x16xf32>) outs(%0 : tensor<?x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      %37 = math.log1p %in : f32
      linalg.yield %37 : f32
    } -> tensor<?x16xf32>
    %16 = tensor.empty(%dim) : tensor<?x16xi1>
    %17 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%arg0 : tensor<?x16xf32>) outs(%16 : tensor<?x16xi1>) {
    ^bb0(%in: f32, %out: i1):
      %37 = arith.cmpf ogt, %in, %cst_10 : f32
      linalg.yield %37 : i1
    } -> tensor<?x16xi1>
    %18 = linalg.generic {indexing_maps = [#map, #map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%17, %arg0, %15 : tensor<?x16xi1>, tensor<?x16xf32>, tensor<?x16xf32>) outs(%0 : tensor<?x16xf32>) {
    ^bb0(%in: i1, %in_14: f32, %in_15: f32, %out: f32):
      %37 = arith.select %in, %in_14, %in_15 : f32
      linalg.yield %37 : f32
    } -> tensor<?x16xf32>
    %19 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%18 : tensor<?x16xf32>) outs(%0 : tensor<?x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      %37 = math.tanh %in : f32
      linalg.yield %37 : f32
    } -> tensor<?x16xf32>
    %20 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%arg0, %19 : tensor<?x16xf32>, tensor<?x16xf32>) outs(%0 : tensor<?x16xf32>) {
    ^bb0(%in: f32, %in_14: f32, %out: f32):
      %37 = arith.mulf %in, %in_14 : f32
      linalg.yield %37 : f32
    } -> tensor<?x16xf32>
    %21 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%arg0 : tensor<?x16xf32>) outs(%16 : tensor<?x16xi1>) {
    ^bb0(%in: f32, %out: i1):
      %37 = arith.extf %in : f32 to f64
      %38 = arith.cmpf ogt, %37, %cst_7 : f64
      linalg.yield %38 : i1
    } -> tensor<?x16xi1>
    %22 = linalg.generic {indexing_maps = [#map, #map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%21, %arg0, %15 : tensor<?x16xi1>, tensor<?x16xf32>, tensor<?x16xf32>) outs(%0 : tensor<?x16xf32>) {
    ^bb0(%in: i1, %in_14: f32, %in_15: f32, %out: f32):
      %37 = arith.select %in, %in_14, %in_15 : f32
      linalg.yield %37 : f32
    } -> tensor<?x16xf32>
    %23 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel"]} ins(%arg0, %cst_5 : tensor<?x16xf32>, tensor<f32>) outs(%0 : tensor<?x16xf32>) {
    ^bb0(%in: f32, %in_14: f32, %out: f32):
      %37 = arith.cmpf ogt, %in, %in_14 : f32
      %38 = arith.select %37, %in, %in_14 : f32
      linalg.yield %38 : f32
    } -> tensor<?x16xf32>
    %24 = linalg.generic {indexing_maps = [#map1, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%cst_4, %23 : tensor<f32>, tensor<?x16xf32>) outs(%0 : tensor<?x16xf32>) {
    ^bb0(%in: f32, %in_14: f32, %out: f32):
      %37 = arith.cmpf olt, %in, %in_14 : f32
      %38 = arith.select %37, %in, %in_14 : f32
      linalg.yield %38 : f32
    } -> tensor<?x16xf32>
    %25 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%arg0 : tensor<?x16xf32>) outs(%0 : tensor<?x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      %37 = arith.addf %in, %cst_11 : f32
      linalg.yield %37 : f32
    } -> tensor<?x16xf32>
    %26 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%25 : tensor<?x16xf32>) outs(%0 : tensor<?x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      %37 = arith.cmpf ult, %in, %cst : f32
      %38 = arith.select %37, %cst, %in : f32
      linalg.yield %38 : f32
    } -> tensor<?x16xf32>
    %27 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%26 : tensor<?x16xf32>) outs(%0 : tensor<?x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      %37 = arith.cmpf ugt, %in, %cst_12 : f32
      %38 = arith.select %37, %cst_12, %in : f32
      linalg.yield %38 : f32
    } -> tensor<?x16xf32>
    %28 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%arg0, %27 : tensor<?x16xf32>, tensor<?x16xf32>) outs(%0 : tensor<?x16xf32>) {
    ^bb0(%in: f32, %in_14: f32, %out: f32):
      %37 = arith.mulf %in, %in_14 : f32
      linalg.yield %37 : f32
    } -> tensor<?x16xf32>
    %29 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%28 : tensor<?x16xf32>) outs(%0 : tensor<?x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      %37 = arith.divf %in, %cst_12 : f32
      linalg.yield %37 : f32
    } -> tensor<?x16xf32>
    %30 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%27 : tensor<?x16xf32>) outs(%0 : tensor<?x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      %37 = arith.divf %in, %cst_12 : f32
      linalg.yield %37 : f32
    } -> tensor<?x16xf32>
    %31 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%arg0 : tensor<?x16xf32>) outs(%0 : tensor<?x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      %37 = math.tanh %in : f32
      linalg.yield %37 : f32
    } -> tensor<?x16xf32>
    %32 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%arg0 : tensor<?x16xf32>) outs(%0 : tensor<?x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      %37 = arith.cmpf ult, %in, %cst_13 : f32
      %38 = arith.select %37, %cst_13, %in : f32
      linalg.yield %38 : f32
    } -> tensor<?x16xf32>
    %33 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%arg0 : tensor<?x16xf32>) outs(%0 : tensor<?x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      %37 = math.fpowi %in, %c3_i64 : f32, i64
      linalg.yield %37 : f32
    } -> tensor<?x16xf32>
    %34 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%arg0 : tensor<?x16xf32>) outs(%0 : tensor<?x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      %37 = math.rsqrt %in : f32
      linalg.yield %37 : f32
    } -> tensor<?x16xf32>
    %35 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%arg0 : tensor<?x16xf32>) outs(%0 : tensor<?x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      %37 = arith.negf %in : f32
      linalg.yield %37 : f32
    } -> tensor<?x16xf32>
    %36 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%arg0, %35 : tensor<?x16xf32>, tensor<?x16xf32>) outs(%0 : tensor<?x16xf32>) {
    ^bb0(%in: f32, %in_14: f32, %out: f32):
      %37 = arith.cmpf olt, %in, %in_14 : f32
      %38 = arith.select %37, %in, %in_14 : f32
      linalg.yield %38 : f32
    } -> tensor<?x16xf32>
    return %1, %5, %9, %10, %11, %13, %20, %22, %24, %29, %30, %12, %31, %32, %33, %34, %36 : tensor<?x16xf32>, tensor<?x16xf32>, tensor<?x16xf32>, tensor<?x16xf32>, tensor<?x16xf32>, tensor<?x16xf32>, tensor<?x16xf32>, tensor<?x16xf32>, tensor<?x16xf32>, tensor<?x16xf32>, tensor<?x16xf32>, tensor<?x16xf32>, tensor<?x16xf32>, tensor<?x16xf32>, tensor<?x16xf32>, tensor<?x16xf32>, tensor<?x16xf32>
  }
}
