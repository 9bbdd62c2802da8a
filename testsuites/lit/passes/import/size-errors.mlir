// RUN: chert-opt %s --rock-import --split-input-file --verify-diagnostics

// expected-error @+1 {{must list an entry for each '?', of which there are 2}}
func.func @too_few(%x: tensor<?x?xf32> {chert.sizes = ["n"]}) -> tensor<?x?xf32> {
  return %x : tensor<?x?xf32>
}

// -----

// expected-error @+1 {{'chert.sizes': }}
func.func @no_size(%x: tensor<?xf32> {chert.sizes = [{name = "n", min = 9, max = 3}]}) -> tensor<?xf32> {
  return %x : tensor<?xf32>
}

// -----

func.func @apart(%a: tensor<?xf32> {chert.sizes = [{name = "a", max = 3}]},
                 %b: tensor<?xf32> {chert.sizes = [{name = "b", min = 9}]}) -> tensor<?xf32> {
  // expected-error @+1 {{no size meets all that is declared}}
  %0 = arith.addf %a, %b : tensor<?xf32>
  return %0 : tensor<?xf32>
}

// -----

func.func @from_data(%n: index, %value: f32) -> tensor<?xf32> {
  // expected-error @+1 {{has a size that does not follow from the shapes of the arguments}}
  %0 = tensor.splat %value[%n] : tensor<?xf32>
  return %0 : tensor<?xf32>
}

// -----

// expected-error @+1 {{with a '?', it can have no gaps}}
func.func @gaps(%x: !migraphx.shaped<?x4xf32, 8x1>) {
  return
}

// -----

// expected-error @+1 {{the axes of length '?' must lie in memory in their order}}
func.func @order(%x: !migraphx.shaped<?x?xf32, 1x?>) {
  return
}

// -----

func.func @hidden_fault(%x: !migraphx.shaped<6x4xf32, 4x1>, %y: !migraphx.shaped<?xf32, 1>)
    -> !migraphx.shaped<5x4xf32, 4x1> {
  %0 = migraphx.relu %x : <6x4xf32, 4x1> -> <?x4xf32, 4x1>
  // expected-error @+1 {{cannot broadcast [6, 4] to [5, 4]}}
  %1 = migraphx.neg %0 : <?x4xf32, 4x1> -> <5x4xf32, 4x1>
  return %1 : !migraphx.shaped<5x4xf32, 4x1>
}
