// RUN: chert-opt %s --rock-import --split-input-file --verify-diagnostics

// expected-error @+1 {{axes 0 and 1 overlap}}
func.func @overlap(%x: !migraphx.shaped<3x4xf32, 2x1>) {
  return
}

// -----

// expected-error @+1 {{no axis has stride 1}}
func.func @sparse(%x: !migraphx.shaped<4xf32, 2>) {
  return
}

// -----

// expected-error @+1 {{the stride of axis 0 is not a multiple of that of axis 1}}
func.func @uneven(%x: !migraphx.shaped<2x2x2xf32, 7x3x1>) {
  return
}

// -----

// expected-error @+1 {{a result cannot be broadcast, but axis 0 has stride 0}}
func.func @broadcast_result(%x: !migraphx.shaped<4xf32, 0>) -> !migraphx.shaped<4xf32, 0> {
  return %x : !migraphx.shaped<4xf32, 0>
}

// -----

func.func @unknown(%x: !migraphx.shaped<4xf32, 1>) {
  // expected-error @+1 {{custom op 'migraphx.gamma' is unknown}}
  %0 = migraphx.gamma %x : <4xf32, 1> -> <4xf32, 1>
  return
}

// -----

func.func private @elsewhere(!migraphx.shaped<4xf32, 1>)

func.func @call(%x: !migraphx.shaped<4xf32, 1>) {
  // expected-error @+1 {{needs a function of this module, with a body}}
  call @elsewhere(%x) : (!migraphx.shaped<4xf32, 1>) -> ()
  return
}

// -----

// expected-error @+1 {{a kernel takes dense tensors of numbers, not 'memref<4xf32>'}}
func.func @buffer(%x: memref<4xf32>) {
  return
}

// -----

func.func @chase(%next: tensor<4xi32>, %start: tensor<i32>) -> tensor<i32> {
  %0 = linalg.reduce ins(%next : tensor<4xi32>) outs(%start : tensor<i32>) dimensions = [0] (%unused: i32, %at: i32) {
    %j = arith.index_cast %at : i32 to index
    // expected-error @+1 {{has indices that depend on a reduction's running value}}
    %y = tensor.extract %next[%j] : tensor<4xi32>
    linalg.yield %y : i32
  }
  return %0 : tensor<i32>
}

// -----

// expected-error @+1 {{'rock.in_place' of result 0 must be the number of an argument of the same type}}
func.func @no_such_argument(%x: tensor<4xf32>) -> (tensor<4xf32> {rock.in_place = 1}) {
  return %x : tensor<4xf32>
}

// -----

// expected-error @+1 {{'rock.in_place' of result 1 names an argument that an earlier result has taken}}
func.func @taken_twice(%x: tensor<4xf32>) -> (tensor<4xf32> {rock.in_place = 0}, tensor<4xf32> {rock.in_place = 0}) {
  return %x, %x : tensor<4xf32>, tensor<4xf32>
}

// -----

func.func @recurrence(%x: tensor<4xf32>, %start: tensor<f32>) -> tensor<f32> {
  // expected-error @+1 {{needs a reduction that is a sum, a product, a maximum or a minimum}}
  %0 = linalg.reduce ins(%x : tensor<4xf32>) outs(%start : tensor<f32>) dimensions = [0] (%y: f32, %sum: f32) {
    %half = arith.mulf %sum, %y : f32
    %next = arith.addf %half, %sum : f32
    linalg.yield %next : f32
  }
  return %0 : tensor<f32>
}

// -----

func.func @foreign_custom(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{is of an unknown kind: acme.twirl}}
  %0 = tosa.custom %x {domain_name = "acme", implementation_attrs = "", operator_name = "twirl"} : (tensor<4xf32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}

// -----

func.func @custom_attributes(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{needs a dictionary as its implementation_attrs}}
  %0 = tosa.custom %x {domain_name = "migraphx", implementation_attrs = "{", operator_name = "sqrt"} : (tensor<4xf32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}

// -----

func.func @custom_operands(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{'migraphx.div' op expected 2 operands}}
  %0 = tosa.custom %x {domain_name = "migraphx", implementation_attrs = "{}", operator_name = "div"} : (tensor<4xf32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}
