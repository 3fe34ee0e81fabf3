module {
  func.func @forward_prepare(%arg0: tensor<512x1024xf32> {fuser.param}) -> tensor<512x1xf32> {
    %0 = fuser.reduce sum %arg0 over [1] : tensor<512x1024xf32> -> tensor<512x1xf32>
    return %0 : tensor<512x1xf32>
  }
  func.func @forward(%arg0: tensor<?x512xf32>, %arg1: tensor<512x1xf32> {fuser.param}) -> tensor<?xf32> attributes {fuser.prepare = @forward_prepare} {
    %0 = fuser.reshape %arg1 : tensor<512x1xf32> -> tensor<1x512xf32>
    %1 = fuser.linear %arg0, %0 : (tensor<?x512xf32>, tensor<1x512xf32>) -> tensor<?x1xf32>
    %2 = fuser.square %1 : (tensor<?x1xf32>) -> tensor<?x1xf32>
    %3 = fuser.abs %2 : (tensor<?x1xf32>) -> tensor<?x1xf32>
    %4 = fuser.reshape %3 : tensor<?x1xf32> -> tensor<?xf32>
    return %4 : tensor<?xf32>
  }
}

