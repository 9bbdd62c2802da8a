// RUN: chert-opt %s --tile-draw-layouts -o /dev/null 2>&1 | FileCheck %s --implicit-check-not=tile.layout

!shared = memref<2x4xf32, #tile.layout<element [2:m1, 4:n1]>>
!tile = tensor<2x4xf32, #tile.layout<element [2:n1], lane [2:m1, 2:n2]>>

// In shared memory a cell shows its address. This tile lies column after column.
// CHECK: #tile.layout<element [2:m1, 4:n1]>
// CHECK-NEXT: 0 2 4 6
// CHECK-NEXT: 1 3 5 7
// In registers it shows the thread and the element. A layout is drawn once, however many tiles have it.
// CHECK: #tile.layout<element [2:n1], lane [2:m1, 2:n2]>
// CHECK-NEXT: 0.0 0.1 2.0 2.1
// CHECK-NEXT: 1.0 1.1 3.0 3.1
tile.kernel @k() attributes {workgroups = 1} {
  %a = tile.shared_alloc 1 : !shared
  %t = tile.shared_load %a [0, 0] : !shared -> !tile
  %u = tile.shared_load %a [0, 0] : !shared -> !tile
  %no_layout = tile.shared_alloc 1 : memref<2x4xf32>
}
