// RUN: fuser-opt --fuser-lower-products %s | FileCheck %s --check-prefixes=CHECK,FP32
// RUN: fuser-opt --fuser-lower-products=precision=tf32 %s | FileCheck %s --check-prefixes=CHECK,TF32
// RUN: fuser-opt --fuser-lower-products=precision=ieee %s | FileCheck %s --check-prefixes=CHECK,PLAIN
// RUN: fuser-opt --fuser-lower-products=arch=80 %s | FileCheck %s --check-prefixes=CHECK,PLAIN

// CHECK-LABEL: func @wide
// FP32:        %[[WEIGHT:.*]], %[[NOTES:.*]] = kernel.pack_weight {{.*}} terms 2
// FP32:        %[[FAINT:.*]] = fuser.reduce sum
// FP32:        %[[INPUT:.*]] = kernel.pack {{.*}} terms 2
// FP32:        %[[SPILL:.*]] = kernel.spill %{{.*}}, %[[FAINT]]
// FP32:        kernel.packed_product %[[INPUT]], %[[WEIGHT]], %{{.*}}, %[[SPILL]], %{{.*}}, %[[NOTES]] terms 2 starts [0] input scaled weight noted
// TF32:        kernel.packed_product %arg0, %arg1 terms 1
// PLAIN:       fuser.linear %arg0, %arg1, %arg2 :
func.func @wide(%x: tensor<1024x100xf32>, %w: tensor<4096x100xf32> {fuser.param}, %b: tensor<4096xf32> {fuser.param}) -> tensor<1024x4096xf32> {
  %y = fuser.linear %x, %w, %b : (tensor<1024x100xf32>, tensor<4096x100xf32>, tensor<4096xf32>) -> tensor<1024x4096xf32>
  return %y : tensor<1024x4096xf32>
}

// Where the tensor cores are the bound, f16 instructions repay the scaling.
// CHECK-LABEL: func @deep
// TF32:        kernel.pack_weight {{.*}} terms 1
// TF32:        kernel.pack {{.*}} terms 1
func.func @deep(%x: tensor<4096x4096xf32>, %w: tensor<4096x4096xf32> {fuser.param}) -> tensor<4096x4096xf32> {
  %y = fuser.linear %x, %w : (tensor<4096x4096xf32>, tensor<4096x4096xf32>) -> tensor<4096x4096xf32>
  return %y : tensor<4096x4096xf32>
}

// CHECK-LABEL: func @joined_weights
// FP32:        kernel.packed_product %arg0, %arg1, %arg2 terms 1 starts [0, 64]
func.func @joined_weights(%x: tensor<256x128xbf16>, %w: tensor<64x128xbf16> {fuser.param}, %v: tensor<32x128xbf16> {fuser.param}) -> (tensor<256x64xbf16>, tensor<256x32xbf16>) {
  %both = fuser.concat %w, %v dim 0 : (tensor<64x128xbf16>, tensor<32x128xbf16>) -> tensor<96x128xbf16>
  %y = fuser.linear %x, %both : (tensor<256x128xbf16>, tensor<96x128xbf16>) -> tensor<256x96xbf16>
  %first = fuser.narrow %y dim 1 start 0 : tensor<256x96xbf16> -> tensor<256x64xbf16>
  %second = fuser.narrow %y dim 1 start 64 : tensor<256x96xbf16> -> tensor<256x32xbf16>
  return %first, %second : tensor<256x64xbf16>, tensor<256x32xbf16>
}

// A slice that spans two weights needs them joined.
// CHECK-LABEL: func @slice_of_two_weights
// FP32:        %[[BOTH:.*]] = fuser.concat %arg1, %arg2
// FP32:        kernel.packed_product %arg0, %[[BOTH]] terms 1 starts [0, 32]
func.func @slice_of_two_weights(%x: tensor<256x128xbf16>, %w: tensor<64x128xbf16> {fuser.param}, %v: tensor<32x128xbf16> {fuser.param}) -> (tensor<256x32xbf16>, tensor<256x64xbf16>) {
  %both = fuser.concat %w, %v dim 0 : (tensor<64x128xbf16>, tensor<32x128xbf16>) -> tensor<96x128xbf16>
  %y = fuser.linear %x, %both : (tensor<256x128xbf16>, tensor<96x128xbf16>) -> tensor<256x96xbf16>
  %first = fuser.narrow %y dim 1 start 0 : tensor<256x96xbf16> -> tensor<256x32xbf16>
  %second = fuser.narrow %y dim 1 start 32 : tensor<256x96xbf16> -> tensor<256x64xbf16>
  return %first, %second : tensor<256x32xbf16>, tensor<256x64xbf16>
}

// The kernel splits the input of a narrow product itself.
// CHECK-LABEL: func @narrow
// FP32:        kernel.packed_product %arg0, {{.*}} input split_on_chip weight noted : (tensor<1024x100xf32>, tensor<64x256xf16>, tensor<128xf32>,
func.func @narrow(%x: tensor<1024x100xf32>, %w: tensor<64x100xf32> {fuser.param}) -> tensor<1024x64xf32> {
  %y = fuser.linear %x, %w : (tensor<1024x100xf32>, tensor<64x100xf32>) -> tensor<1024x64xf32>
  return %y : tensor<1024x64xf32>
}

// CHECK-LABEL: func @few_columns
// CHECK:       fuser.mul
// CHECK:       fuser.reduce sum
func.func @few_columns(%x: tensor<1024x100xf32>, %w: tensor<2x100xf32> {fuser.param}) -> tensor<1024x2xf32> {
  %y = fuser.linear %x, %w : (tensor<1024x100xf32>, tensor<2x100xf32>) -> tensor<1024x2xf32>
  return %y : tensor<1024x2xf32>
}

// CHECK-LABEL: func @few_terms
// FP32-COUNT-2: fuser.mul
// FP32-NEXT:   fuser.add
// FP32-NEXT:   return
func.func @few_terms(%x: tensor<1024x2xf32>, %w: tensor<64x2xf32> {fuser.param}) -> tensor<1024x64xf32> {
  %y = fuser.linear %x, %w : (tensor<1024x2xf32>, tensor<64x2xf32>) -> tensor<1024x64xf32>
  return %y : tensor<1024x64xf32>
}

// Both sides are read as they lie, and CSE will give them one split.
// CHECK-LABEL: func @covariance
// FP32-NOT:    kernel.pack{{ }}
// FP32:        kernel.packed_product {{.*}} terms 2 starts [0] input scaled weight scaled {input_transposed, weight_transposed}
// PLAIN:       fuser.linear
func.func @covariance(%x: tensor<5000x2048xf32>) -> tensor<2048x2048xf32> {
  %t = fuser.permute %x [1, 0] : tensor<5000x2048xf32> -> tensor<2048x5000xf32>
  %y = fuser.linear %t, %t : (tensor<2048x5000xf32>, tensor<2048x5000xf32>) -> tensor<2048x2048xf32>
  return %y : tensor<2048x2048xf32>
}

// In 16 bits only an epilogue gains on the library.
// CHECK-LABEL: func @batches
// FP32:        fuser.matmul %arg0, %arg1
// FP32:        kernel.packed_product %arg0, %arg1 terms 1 starts [0] {weight_transposed}
!matrices = tensor<16x512x512xbf16>
func.func @batches(%a: !matrices, %b: !matrices) -> (!matrices, !matrices) {
  %bare = fuser.matmul %a, %b : (!matrices, !matrices) -> !matrices
  %y = fuser.matmul %a, %b : (!matrices, !matrices) -> !matrices
  %z = fuser.relu %y : (!matrices) -> !matrices
  return %bare, %z : !matrices, !matrices
}

// Splitting its operands would take longer than this product does.
// CHECK-LABEL: func @two_inputs
// CHECK:       fuser.linear %arg0, %arg1
func.func @two_inputs(%x: tensor<64x100xf32>, %y: tensor<64x100xf32>) -> tensor<64x64xf32> {
  %z = fuser.linear %x, %y : (tensor<64x100xf32>, tensor<64x100xf32>) -> tensor<64x64xf32>
  return %z : tensor<64x64xf32>
}

// A library cannot add a wider bias, so it must not round its sums.
// CHECK-LABEL: func @wider_bias
// CHECK:       %[[SUMS:.*]] = fuser.linear %arg0, %arg1 : {{.*}} -> tensor<64x64xf32>
// CHECK:       fuser.add %[[SUMS]], %arg2 : {{.*}} -> tensor<64x64xf16>
func.func @wider_bias(%x: tensor<64x100xf16>, %y: tensor<64x100xf16>, %b: tensor<64xf32>) -> tensor<64x64xf16> {
  %z = fuser.linear %x, %y, %b : (tensor<64x100xf16>, tensor<64x100xf16>, tensor<64xf32>) -> tensor<64x64xf16>
  return %z : tensor<64x64xf16>
}

// TMA reads aligned 16-bit operands where they are, and slices become results.
// CHECK-LABEL: func @slices
// FP32:        kernel.packed_product %arg0, %arg1 terms 1 starts [0, 40]
// FP32-NOT:    fuser.narrow
func.func @slices(%x: tensor<64x128xbf16>, %w: tensor<100x128xbf16> {fuser.param}) -> (tensor<64x60xbf16>, tensor<64x40xbf16>) {
  %y = fuser.linear %x, %w : (tensor<64x128xbf16>, tensor<100x128xbf16>) -> tensor<64x100xbf16>
  %right = fuser.narrow %y dim 1 start 40 : tensor<64x100xbf16> -> tensor<64x60xbf16>
  %left = fuser.narrow %y dim 1 start 0 : tensor<64x100xbf16> -> tensor<64x40xbf16>
  return %right, %left : tensor<64x60xbf16>, tensor<64x40xbf16>
}

// With a scale for each block, the first product's epilogue can split the result.
// CHECK-LABEL: func @chained
// FP32:        kernel.pack {{.*}} tensor<64x2x64xf32> -> tensor<64x2x128xf16>
// FP32:        kernel.packed_product {{.*}} (tensor<64x256xf16>, tensor<1024x256xf16>, tensor<64x2x1xf32>, tensor<64x128xf32>,
func.func @chained(%x: tensor<64x100xf32>, %v: tensor<128x100xf32> {fuser.param}, %w: tensor<1024x128xf32> {fuser.param}) -> tensor<64x1024xf32> {
  %h = fuser.linear %x, %v : (tensor<64x100xf32>, tensor<128x100xf32>) -> tensor<64x128xf32>
  %a = fuser.relu %h : (tensor<64x128xf32>) -> tensor<64x128xf32>
  %y = fuser.linear %a, %w : (tensor<64x128xf32>, tensor<1024x128xf32>) -> tensor<64x1024xf32>
  return %y : tensor<64x1024xf32>
}
