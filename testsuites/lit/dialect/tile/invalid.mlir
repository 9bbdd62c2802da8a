// RUN: chert-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{the digits of each axis must count through it without gap or overlap}}
#gap = #tile.layout<element [4:n1], lane [16:n8]>

// -----

// expected-error @+1 {{expected a digit such as 4:m2 or 16:n1}}
#axis = #tile.layout<element [4:k1]>

// -----

// expected-error @+1 {{a swizzle takes up to 4 bits, from above those that it flips}}
#swizzle = #tile.layout<element [64:n1, 8:m1], swizzle 3 from 5>

// -----

// expected-error @+1 {{an access has three axes, a lookup for each symbol and positive divisors}}
#flat = #tile.access<[8, 8], (m, n) -> (m * 8 + n)>

// -----

// expected-error @+1 {{an access has a limit or a lookup for each result after the offset}}
#no_limit = #tile.access<[1, 8, 8], (g, m, n) -> (m * 8 + n - 1, n - 1)>

// -----

// expected-error @+1 {{the shape and the limits of an access are positive}}
#empty = #tile.access<[1, 0, 8], (g, m, n) -> (m * 8 + n)>

// -----

// expected-error @+1 {{takes flat buffers of whole bytes, and returns nothing}}
tile.kernel @k(%x: memref<8x8xf32>) attributes {workgroups = 1} {
  tile.barrier
}

// -----

// expected-error @+1 {{takes flat buffers of whole bytes, and returns nothing}}
tile.kernel @k(%x: memref<8xi4>) attributes {workgroups = 1} {
  tile.barrier
}

// -----

// expected-error @+1 {{needs either a tile.grid or a number of workgroups}}
tile.kernel @k() {
  tile.barrier
}

// -----

tile.kernel @k() {
  // expected-error @+1 {{needs a region that takes three i32}}
  tile.grid [1, 1, 1] {
  ^bb0(%m: i32, %n: i32):
  }
}

// -----

tile.kernel @k() {
  // expected-error @+1 {{must be inside the kernel's one tile.grid}}
  tile.barrier
  tile.grid [1, 1, 1] {
  ^bb0(%g: i32, %m: i32, %n: i32):
  }
}

// -----

tile.kernel @k() {
  tile.grid [1, 1, 1] {
  ^bb0(%g: i32, %m: i32, %n: i32):
  }
  // expected-error @+1 {{must be inside the kernel's one tile.grid}}
  tile.grid [1, 1, 1] {
  ^bb0(%g: i32, %m: i32, %n: i32):
  }
}

// -----

tile.kernel @k() attributes {workgroups = 1} {
  // expected-error @+1 {{must be on integer scalars; tiles and floats belong in a tile.map}}
  %one = arith.constant 1.0 : f32
}

// -----

tile.kernel @k() attributes {workgroups = 1} {
  %c1 = arith.constant 1 : i32
  // expected-error @+1 {{cannot be part of a tile kernel}}
  %bits = math.ctpop %c1 : i32
}

// -----

tile.kernel @k() attributes {workgroups = 1} {
  %c1 = arith.constant 1 : i64
  // expected-error @+1 {{must count in signed i32}}
  scf.for %k = %c1 to %c1 step %c1 : i64 {
  }
}

// -----

tile.kernel @k(%x: memref<8xf32>, %y: memref<8xf32>) attributes {workgroups = 1} {
  %true = arith.constant true
  // expected-error @+1 {{can pass on only integers and tiles in registers}}
  %either = scf.if %true -> memref<8xf32> {
    scf.yield %x : memref<8xf32>
  } else {
    scf.yield %y : memref<8xf32>
  }
}

// -----

#x = #tile.access<[1, 8, 8], (g, m, n) -> (m * 8 + n)>
tile.kernel @k() {
  tile.grid [1, 1, 1] {
  ^bb0(%g: i32, %m: i32, %n: i32):
    // expected-error @+1 {{has a tile whose encoding is no #tile.layout}}
    %t = tile.index #x[%g, %m, %n] : tensor<8x8xi32, "blocked">
  }
}

// -----

#x = #tile.access<[1, 8, 8], (g, m, n) -> (m * 8 + n)>
#rows = #tile.layout<element [4:n1], lane [4:m1]>
tile.kernel @k() {
  tile.grid [1, 1, 1] {
  ^bb0(%g: i32, %m: i32, %n: i32):
    // expected-error @+1 {{has a layout that does not fit its tile}}
    %t = tile.index #x[%g, %m, %n] : tensor<8x8xi32, #rows>
  }
}

// -----

tile.kernel @k() attributes {workgroups = 1} {
  // expected-error @+1 {{has a layout that does not fit its tile}}
  %a = tile.shared_alloc 1 : memref<4x4xf32, #tile.layout<element [8:n1, 4:m1]>>
}

// -----

#x = #tile.access<[1, 8, 8], (g, m, n) -> (m * 8 + n)>
tile.kernel @k() attributes {workgroups = 1} {
  %c0 = arith.constant 0 : i32
  %table = tile.constant dense<0> : tensor<64xi32> -> memref<64xi32>
  %t = tile.index #x[%c0, %c0, %c0] : tensor<8x8xi32>
  // expected-error @+1 {{cannot write a constant}}
  tile.store %t, %table as #x[%c0, %c0, %c0] : tensor<8x8xi32> -> memref<64xi32>
}

// -----

tile.kernel @k() attributes {workgroups = 1} {
  // expected-error @+1 {{needs a tensor with the buffer's length and width}}
  %table = tile.constant dense<0> : tensor<4xi32> -> memref<4xf16>
}

// -----

#x = #tile.access<[1, 8, 8], (g, m, n) -> (m * 8 + n)>
tile.kernel @k(%x: memref<64xf32>) {
  tile.grid [1, 1, 1] {
  ^bb0(%g: i32, %m: i32, %n: i32):
    // expected-error @+1 {{reads a buffer that the kernel stores to, but is no update}}
    %t = tile.load %x as #x[%g, %m, %n] : memref<64xf32> -> tensor<8x8xf32>
    %u = tile.transpose %t : tensor<8x8xf32> -> tensor<8x8xf32>
    tile.store %u, %x as #x[%g, %m, %n] : tensor<8x8xf32> -> memref<64xf32>
  }
}

// -----

#x = #tile.access<[1, 8, 8], (g, m, n) -> (m * 8 + n)>
tile.kernel @k() {
  tile.grid [1, 3, 1] {
  ^bb0(%g: i32, %m: i32, %n: i32):
    // expected-error @+1 {{has an index 1 that runs from 0 to 2, but its access has 2 such blocks}}
    %t = tile.index #x[%g, %m, %n] : tensor<4x8xi32>
  }
}

// -----

#x = #tile.access<[1, 8, 8], (g, m, n) -> (m * 8 + n)>
tile.kernel @k() attributes {workgroups = 1} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c4 = arith.constant 4 : i32
  scf.for %k = %c0 to %c4 step %c1 : i32 {
    // expected-error @+1 {{has an index 2 that runs from 0 to 3, but its access has 2 such blocks}}
    %t = tile.index #x[%c0, %c0, %k] : tensor<8x4xi32>
  }
}

// -----

#x = #tile.access<[1, 8, 8], (g, m, n) -> (m * 8 + n)>
tile.kernel @k(%x: memref<60xf32>) {
  tile.grid [1, 1, 1] {
  ^bb0(%g: i32, %m: i32, %n: i32):
    // expected-error @+1 {{has an access that reaches offset 63 of 'memref<60xf32>'}}
    %t = tile.load %x as #x[%g, %m, %n] : memref<60xf32> -> tensor<8x8xf32>
  }
}

// -----

func.func @f(%t: tensor<1x4xi32>) {
  // expected-error @+1 {{needs a 1x1 tile of i32}}
  %s = tile.scalar %t : tensor<1x4xi32>
  return
}

// -----

func.func @f(%t: tensor<4x4xf32>) {
  // expected-error @+1 {{needs a region from ('f32') to 'f16'}}
  %u = tile.map %t : (tensor<4x4xf32>) -> tensor<4x4xf16> {
  ^bb0(%e: f32):
    tile.yield %e : f32
  }
  return
}

// -----

func.func @f(%t: tensor<4x4xf32>) {
  %u = tile.map %t : (tensor<4x4xf32>) -> tensor<4x4xf32> {
  ^bb0(%e: f32):
    // expected-error @+1 {{is not a scalar integer or float op of arith or math}}
    tile.barrier
    tile.yield %e : f32
  }
  return
}

// -----

func.func @f(%t: tensor<4x4xf32>) {
  // expected-error @+1 {{cannot broadcast 'tensor<4x4xf32>' to 'tensor<4x8xf32>'}}
  %u = tile.map %t : (tensor<4x4xf32>) -> tensor<4x8xf32> {
  ^bb0(%e: f32):
    tile.yield %e : f32
  }
  return
}

// -----

#rows = #tile.layout<element [4:n1], lane [4:m1]>
#columns = #tile.layout<element [4:m1], lane [4:n1]>
func.func @f(%t: tensor<4x4xf32, #rows>) {
  // expected-error @+1 {{has an input in another layout than its result}}
  %u = tile.map %t : (tensor<4x4xf32, #rows>) -> tensor<4x4xf32, #columns> {
  ^bb0(%e: f32):
    tile.yield %e : f32
  }
  return
}

// -----

func.func @f(%t: tensor<4x8xf32>) {
  // expected-error @+1 {{must exchange the two lengths}}
  %u = tile.transpose %t : tensor<4x8xf32> -> tensor<4x8xf32>
  return
}

// -----

#rows = #tile.layout<element [4:n1], lane [4:m1]>
func.func @f(%t: tensor<4x4xf32, #rows>) {
  // expected-error @+1 {{must give its source's layout, transposed}}
  %u = tile.transpose %t : tensor<4x4xf32, #rows> -> tensor<4x4xf32, #rows>
  return
}

// -----

func.func @f(%t: tensor<4x4xf32>) {
  // expected-error @+1 {{needs a region from ('f32', 'f32') to 'f32'}}
  %u = tile.reduce %t along 1 : tensor<4x4xf32> -> tensor<4x1xf32> {
  ^bb0(%p: f32):
    tile.yield %p : f32
  }
  return
}

// -----

func.func @f(%t: tensor<4x4xf32>) {
  // expected-error @+1 {{must give one element for each row}}
  %u = tile.reduce %t along 1 : tensor<4x4xf32> -> tensor<4x2xf32> {
  ^bb0(%p: f32, %q: f32):
    tile.yield %p : f32
  }
  return
}

// -----

func.func @f(%t: tensor<4x4xf32>) {
  // expected-error @+1 {{must give one element for each column}}
  %u = tile.reduce %t along 0 : tensor<4x4xf32> -> tensor<4x1xf32> {
  ^bb0(%p: f32, %q: f32):
    tile.yield %p : f32
  }
  return
}

// -----

#rows = #tile.layout<element [4:n1], lane [4:m1]>
func.func @f(%t: tensor<4x4xf32, #rows>) {
  // expected-error @+1 {{needs layouts on both tiles or on neither}}
  %u = tile.reduce %t along 1 : tensor<4x4xf32, #rows> -> tensor<4x1xf32> {
  ^bb0(%p: f32, %q: f32):
    tile.yield %p : f32
  }
  return
}

// -----

#rows = #tile.layout<element [4:n1], lane [4:m1]>
func.func @f(%t: tensor<4x3xf32, #rows>) {
  // expected-error @+1 {{needs a layout that does not overhang the axis, and keeps the other one}}
  %u = tile.reduce %t along 1 : tensor<4x3xf32, #rows> -> tensor<4x1xf32, #tile.layout<lane [4:m1]>> {
  ^bb0(%p: f32, %q: f32):
    tile.yield %p : f32
  }
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{needs a region that takes nothing and ends in tile.yield}}
  %s = tile.stage : memref<4x4xf32> {
  ^bb0(%t: tensor<4x4xf32>):
    tile.yield %t : tensor<4x4xf32>
  }
  return
}

// -----

#x = #tile.access<[1, 8, 8], (g, m, n) -> (m * 8 + n)>
func.func @f(%i: i32) {
  // expected-error @+1 {{must yield a tile of its result's shape and element type}}
  %s = tile.stage : memref<4x4xf32> {
    %t = tile.index #x[%i, %i, %i] : tensor<4x4xi32>
    tile.yield %t : tensor<4x4xi32>
  }
  return
}

// -----

#x = #tile.access<[1, 8, 8], (g, m, n) -> (m * 8 + n)>
#rows = #tile.layout<element [4:n1], lane [4:m1]>
func.func @f(%i: i32) {
  // expected-error @+1 {{must give the tile that it yields, if that stays in registers}}
  %s = tile.stage : tensor<4x4xi32, #rows> {
    %t = tile.index #x[%i, %i, %i] : tensor<4x4xi32>
    tile.yield %t : tensor<4x4xi32>
  }
  return
}

// -----

#x = #tile.access<[1, 8, 8], (g, m, n) -> (m * 8 + n)>
func.func @f(%i: i32) {
  // expected-error @+1 {{can keep only one range of rows}}
  %s = tile.stage rows(%i) : memref<4x4xi32> {
    %t = tile.index #x[%i, %i, %i] : tensor<4x4xi32>
    tile.yield %t : tensor<4x4xi32>
  }
  return
}

// -----

#x = #tile.access<[1, 8, 8], (g, m, n) -> (m * 8 + n)>
func.func @f(%i: i32) {
  %s = tile.stage : memref<4x4xi32> {
    %t = tile.index #x[%i, %i, %i] : tensor<4x4xi32>
    // expected-error @+1 {{cannot be part of a stage, which holds loads, maps and scalars}}
    %u = tile.transpose %t : tensor<4x4xi32> -> tensor<4x4xi32>
    tile.yield %t : tensor<4x4xi32>
  }
  return
}

// -----

func.func @f(%t: tensor<4x4xf32>) {
  %s = tile.stage : memref<4x4xf32> {
    // expected-error @+1 {{uses a tile from outside its stage}}
    tile.yield %t : tensor<4x4xf32>
  }
  return
}

// -----

func.func @f(%a: tensor<16x32xf16>, %b: tensor<16x16xf16>) {
  // expected-error @+1 {{needs shapes MxK, KxN and MxN}}
  %c = tile.dot %a, %b : tensor<16x32xf16>, tensor<16x16xf16> -> tensor<16x16xf32>
  return
}

// -----

func.func @f(%a: tensor<4x4xf32>) {
  // expected-error @+1 {{needs shapes MxK, KxN and MxN}}
  %c = tile.mma "fma.f32" %a, %a : tensor<4x4xf32>, tensor<4x4xf32> -> tensor<4x8xf32>
  return
}

// -----

func.func @f(%a: tensor<4x4xf32>) {
  // expected-error @+1 {{needs both scales or neither}}
  %c = tile.dot %a, %a scales(%a : tensor<4x4xf32>) : tensor<4x4xf32>, tensor<4x4xf32> -> tensor<4x4xf32>
  return
}

// -----

#rows = #tile.layout<element [4:n1], lane [4:m1]>
func.func @f(%t: tensor<4x4xf32, #rows>) {
  // expected-error @+1 {{reaches outside its source}}
  %u = tile.extract_slice %t [0, 1] : tensor<4x4xf32, #rows> -> tensor<4x4xf32, #rows>
  return
}

// -----

func.func @f(%s: memref<4x4xf32>) {
  // expected-error @+1 {{needs layouts}}
  %u = tile.shared_load %s [0, 0] : memref<4x4xf32> -> tensor<4x4xf32>
  return
}

// -----

#rows = #tile.layout<element [4:n1], lane [4:m1]>
#columns = #tile.layout<element [4:m1], lane [4:n1]>
func.func @f(%t: tensor<4x4xf32, #rows>) {
  // expected-error @+1 {{would move elements between lanes}}
  %u = tile.extract_slice %t [0, 0] : tensor<4x4xf32, #rows> -> tensor<4x4xf32, #columns>
  return
}

// -----

// expected-error @+1 {{needs a name of letters, digits and underscores}}
tile.kernel @my.kernel() attributes {workgroups = 1} {
  tile.barrier
}

// -----

func.func @f() {
  %t = tile.map : () -> tensor<4x4xf128> {
    // expected-error @+1 {{gives 'f128', in which no chip computes}}
    %x = arith.constant 1.0 : f128
    tile.yield %x : f128
  }
  return
}

// -----

#x = #tile.access<[1, 8, 4], (g, m, n) -> (m * 4 + n)>
tile.kernel @next_block(%x: memref<32xf32>) {
  %c1 = arith.constant 1 : i32
  tile.grid [1, 2, 1] {
  ^bb0(%g: i32, %m: i32, %n: i32):
    %next = arith.addi %m, %c1 : i32
    // expected-error @+1 {{has an index 1 that runs from 1 to 2, but its access has 2 such blocks}}
    %t = tile.load %x as #x[%g, %next, %n] : memref<32xf32> -> tensor<4x4xf32>
  }
}

// -----

#x = #tile.access<[1, 4, 4], (g, m, n) -> (m * 4 + n)>
func.func @f(%x: tensor<16xf32>) -> tensor<16xf32> {
  %y = rock.launch @chert.kernels::@backwards(%x) : (tensor<16xf32>) -> tensor<16xf32>
  return %y : tensor<16xf32>
}
module @chert.kernels {
  tile.kernel @backwards(%x: memref<16xf32>, %y: memref<16xf32>) {
    tile.grid [1, 1, 1] {
    ^bb0(%g: i32, %m: i32, %n: i32):
      %t = tile.load %y as #x[%g, %m, %n] : memref<16xf32> -> tensor<4x4xf32>
      // expected-error @+1 {{writes a buffer that its launch passes as an input}}
      tile.store %t, %x as #x[%g, %m, %n] : tensor<4x4xf32> -> memref<16xf32>
    }
  }
}

// -----

// expected-error @+1 {{uses only the lookups before it}}
#circular = #tile.access<[1, 8, 8], (g, m, n)[s] -> (s * 8 + n, s) lookups [<table = 0, limit = 4>]>

// -----

#rows = #tile.access<[1, 8, 8], (g, m, n)[s] -> (s * 8 + n, s, m) under [8] lookups [<table = 0, limit = 8>]>
tile.kernel @table_of_floats(%x: memref<64xf32>) {
  tile.grid [1, 1, 1] {
  ^bb0(%g: i32, %m: i32, %n: i32):
    // expected-error @+1 {{needs as its table an argument of integers that is only read}}
    %t = tile.load %x as #rows[%g, %m, %n] : memref<64xf32> -> tensor<8x8xf32>
  }
}
