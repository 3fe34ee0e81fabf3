// RUN: fuser-opt %s --fuser-mark-params=params=f:0,f:2-3 | FileCheck %s
// CHECK: @f(%arg0: f32 {fuser.param}, %arg1: f32, %arg2: f32 {fuser.param}, %arg3: f32 {fuser.param})
// CHECK: @g(%arg0: f32)

// RUN: not fuser-opt %s --fuser-mark-params=params=0 2>&1 | FileCheck %s --check-prefix=WHICH
// WHICH: the parameter '0' must name one of the module's public functions, as in 'f:0'

// RUN: not fuser-opt %s --fuser-mark-params=params=g:1 2>&1 | FileCheck %s --check-prefix=PAST
// PAST: the parameter 'g:1' is past the 1 arguments of @g

// RUN: not fuser-opt %s --fuser-mark-params=params=h:0 2>&1 | FileCheck %s --check-prefix=NONE
// NONE: the parameter 'h:0' is of no function that the module defines

// RUN: not fuser-opt %s --fuser-mark-params=params=weight 2>&1 | FileCheck %s --check-prefix=FORM
// FORM: the parameter 'weight' is not like 1, 1-4 or forward:1

func.func @f(%a: f32, %b: f32, %c: f32, %d: f32) {
  return
}

func.func @g(%a: f32) {
  return
}
