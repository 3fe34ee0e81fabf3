// RUN: split-file %s %t
// RUN: fuser-opt %t/fires.mlir --fuser-simplify=enable-rules=recognize-activation | FileCheck %s
// RUN: fuser-check-rules %t/fires.mlir --rule=recognize-activation
// RUN: fuser-opt %t/stays.mlir --fuser-simplify=disable-rules=all -o %t/before
// RUN: fuser-opt %t/stays.mlir --fuser-simplify=enable-rules=recognize-activation | diff %t/before -

//--- fires.mlir

// CHECK-LABEL: func.func @silu(
// CHECK-NEXT:     fuser.silu %arg0
// CHECK-NEXT:     return
func.func @silu(%x: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %g = fuser.sigmoid %x : (tensor<4x8xf32>) -> tensor<4x8xf32>
  %z = fuser.mul %g, %x : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x8xf32>
  return %z : tensor<4x8xf32>
}

// CHECK-LABEL: func.func @mish(
// CHECK-NEXT:     fuser.mish %arg0
// CHECK-NEXT:     return
func.func @mish(%x: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %b = fuser.constant 1.0 : tensor<f32>
  %h = fuser.constant 20.0 : tensor<f32>
  %s = fuser.softplus %x, %b, %h : (tensor<4x8xf32>, tensor<f32>, tensor<f32>) -> tensor<4x8xf32>
  %g = fuser.tanh %s : (tensor<4x8xf32>) -> tensor<4x8xf32>
  %z = fuser.mul %x, %g : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x8xf32>
  return %z : tensor<4x8xf32>
}

!t = tensor<4x8xf32>
// CHECK-LABEL: func.func @tanh_form(
// CHECK-NEXT:     fuser.gelu_tanh %arg0
// CHECK-NEXT:     return
func.func @tanh_form(%x: !t) -> !t {
  %half = fuser.constant 0.5 : tensor<f32>
  %one = fuser.constant 1.0 : tensor<f32>
  %three = fuser.constant 3.0 : tensor<f32>
  %cubic = fuser.constant 0.044715 : tensor<f32>
  %slope = fuser.constant 0.7978845608028654 : tensor<f32>
  %0 = fuser.pow %x, %three : (!t, tensor<f32>) -> !t
  %1 = fuser.mul %0, %cubic : (!t, tensor<f32>) -> !t
  %2 = fuser.add %x, %1 : (!t, !t) -> !t
  %3 = fuser.mul %2, %slope : (!t, tensor<f32>) -> !t
  %4 = fuser.tanh %3 : (!t) -> !t
  %g = fuser.add %4, %one : (!t, tensor<f32>) -> !t
  %h = fuser.mul %x, %half : (!t, tensor<f32>) -> !t
  %z = fuser.mul %h, %g : (!t, !t) -> !t
  return %z : !t
}

// As ONNX has it, with the half last.
// CHECK-LABEL: func.func @erf_form(
// CHECK-NEXT:     fuser.gelu %arg0
// CHECK-NEXT:     return
func.func @erf_form(%x: !t) -> !t {
  %half = fuser.constant 0.5 : tensor<f32>
  %one = fuser.constant 1.0 : tensor<f32>
  %root = fuser.constant 1.4142135623730951 : tensor<f32>
  %0 = fuser.div %x, %root : (!t, tensor<f32>) -> !t
  %1 = fuser.erf %0 : (!t) -> !t
  %g = fuser.add %1, %one : (!t, tensor<f32>) -> !t
  %2 = fuser.mul %x, %g : (!t, !t) -> !t
  %z = fuser.mul %2, %half : (!t, tensor<f32>) -> !t
  return %z : !t
}

// CHECK-LABEL: func.func @nearly_erf_form(
// CHECK-NOT:      fuser.gelu
// CHECK:          return
func.func @nearly_erf_form(%x: !t) -> !t {
  %half = fuser.constant 0.5 : tensor<f32>
  %one = fuser.constant 1.0 : tensor<f32>
  %root = fuser.constant 1.41421 : tensor<f32>
  %0 = fuser.div %x, %root : (!t, tensor<f32>) -> !t
  %1 = fuser.erf %0 : (!t) -> !t
  %2 = fuser.add %1, %one : (!t, tensor<f32>) -> !t
  %g = fuser.mul %2, %half : (!t, tensor<f32>) -> !t
  %z = fuser.mul %x, %g : (!t, !t) -> !t
  return %z : !t
}

// CHECK-LABEL: func.func @named_gate(
// CHECK-NEXT:     fuser.hardswish %arg0
// CHECK-NEXT:     return
func.func @named_gate(%x: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %g = fuser.hardsigmoid %x : (tensor<4x8xf32>) -> tensor<4x8xf32>
  %z = fuser.mul %x, %g : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x8xf32>
  return %z : tensor<4x8xf32>
}

// CHECK-LABEL: func.func @divided_first(
// CHECK-NEXT:     fuser.hardswish %arg0
// CHECK-NEXT:     return
func.func @divided_first(%x: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %zero = fuser.constant 0.0 : tensor<f32>
  %one = fuser.constant 1.0 : tensor<f32>
  %three = fuser.constant 3.0 : tensor<f32>
  %six = fuser.constant 6.0 : tensor<f32>
  %a = fuser.add %x, %three : (tensor<4x8xf32>, tensor<f32>) -> tensor<4x8xf32>
  %d = fuser.div %a, %six : (tensor<4x8xf32>, tensor<f32>) -> tensor<4x8xf32>
  %g = fuser.clamp %d, %zero, %one : (tensor<4x8xf32>, tensor<f32>, tensor<f32>) -> tensor<4x8xf32>
  %z = fuser.mul %x, %g : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x8xf32>
  return %z : tensor<4x8xf32>
}

// CHECK-LABEL: func.func @clamped_first(
// CHECK-NEXT:     fuser.hardswish %arg0
// CHECK-NEXT:     return
func.func @clamped_first(%x: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %zero = fuser.constant 0.0 : tensor<f32>
  %three = fuser.constant 3.0 : tensor<f32>
  %six = fuser.constant 6.0 : tensor<f32>
  %a = fuser.add %x, %three : (tensor<4x8xf32>, tensor<f32>) -> tensor<4x8xf32>
  %c = fuser.hardtanh %a, %zero, %six : (tensor<4x8xf32>, tensor<f32>, tensor<f32>) -> tensor<4x8xf32>
  %g = fuser.div %c, %six : (tensor<4x8xf32>, tensor<f32>) -> tensor<4x8xf32>
  %z = fuser.mul %x, %g : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x8xf32>
  return %z : tensor<4x8xf32>
}

//--- stays.mlir

func.func @gate_of_another(%x: tensor<4x8xf32>, %y: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %g = fuser.sigmoid %y : (tensor<4x8xf32>) -> tensor<4x8xf32>
  %z = fuser.mul %x, %g : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x8xf32>
  return %z : tensor<4x8xf32>
}

func.func @gate_is_needed(%x: tensor<4x8xf32>) -> (tensor<4x8xf32>, tensor<4x8xf32>) {
  %g = fuser.sigmoid %x : (tensor<4x8xf32>) -> tensor<4x8xf32>
  %z = fuser.mul %x, %g : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x8xf32>
  return %z, %g : tensor<4x8xf32>, tensor<4x8xf32>
}

func.func @other_beta(%x: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %b = fuser.constant 2.0 : tensor<f32>
  %h = fuser.constant 20.0 : tensor<f32>
  %s = fuser.softplus %x, %b, %h : (tensor<4x8xf32>, tensor<f32>, tensor<f32>) -> tensor<4x8xf32>
  %g = fuser.tanh %s : (tensor<4x8xf32>) -> tensor<4x8xf32>
  %z = fuser.mul %x, %g : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x8xf32>
  return %z : tensor<4x8xf32>
}

func.func @low_threshold(%x: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %b = fuser.constant 1.0 : tensor<f32>
  %h = fuser.constant 2.0 : tensor<f32>
  %s = fuser.softplus %x, %b, %h : (tensor<4x8xf32>, tensor<f32>, tensor<f32>) -> tensor<4x8xf32>
  %g = fuser.tanh %s : (tensor<4x8xf32>) -> tensor<4x8xf32>
  %z = fuser.mul %x, %g : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x8xf32>
  return %z : tensor<4x8xf32>
}

func.func @other_bound(%x: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %zero = fuser.constant 0.0 : tensor<f32>
  %three = fuser.constant 3.0 : tensor<f32>
  %six = fuser.constant 6.0 : tensor<f32>
  %a = fuser.add %x, %three : (tensor<4x8xf32>, tensor<f32>) -> tensor<4x8xf32>
  %d = fuser.div %a, %six : (tensor<4x8xf32>, tensor<f32>) -> tensor<4x8xf32>
  %g = fuser.clamp %d, %zero, %three : (tensor<4x8xf32>, tensor<f32>, tensor<f32>) -> tensor<4x8xf32>
  %z = fuser.mul %x, %g : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x8xf32>
  return %z : tensor<4x8xf32>
}
