// The square of each row's sum, after a product with a weight.
func.func @forward(%x: tensor<?x512xf32>, %weight: tensor<512x1024xf32> {fuser.param}) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %rows = tensor.dim %x, %c0 : tensor<?x512xf32>

  %matrix = tensor.empty(%rows) : tensor<?x1024xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%matrix : tensor<?x1024xf32>) -> tensor<?x1024xf32>
  %product = linalg.matmul ins(%x, %weight : tensor<?x512xf32>, tensor<512x1024xf32>)
                           outs(%zeros : tensor<?x1024xf32>) -> tensor<?x1024xf32>

  %column = tensor.empty(%rows) : tensor<?xf32>
  %start = linalg.fill ins(%zero : f32) outs(%column : tensor<?xf32>) -> tensor<?xf32>
  %sums = linalg.reduce { arith.addf } ins(%product : tensor<?x1024xf32>)
                                       outs(%start : tensor<?xf32>) dimensions = [1]

  %squares = arith.mulf %sums, %sums : tensor<?xf32>
  %result = math.absf %squares : tensor<?xf32>
  return %result : tensor<?xf32>
}
