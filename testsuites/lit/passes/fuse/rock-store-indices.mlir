// RUN: chert-opt %s --arch gfx942 --rock-store-indices | FileCheck %s --implicit-check-not=rock.materialize

!table = tensor<100x8xf16>
!rows = tensor<5x8xf16>
!ids = tensor<5x8xi32>

// CHECK-LABEL: @given
func.func @given(%table: !table, %ids: tensor<5xi32>) -> !rows {
  %all = rock.view %ids by (i, j) -> (i) : tensor<5xi32> to !ids
  %rows = rock.gather %table by (i, j) -> (0, j) plus (%all : !ids) times [1] on [0] : !table to !rows
  return %rows : !rows
}

// Only the five indices are stored, not their broadcast.
// CHECK-LABEL: @computed
// CHECK: rock.materialize {{.*}} : tensor<5xi32>
// CHECK: rock.gather
func.func @computed(%table: !table, %ids: tensor<5xi32>) -> !rows {
  %squares = rock.map %ids : tensor<5xi32> -> tensor<5xi32> {
  ^bb0(%id: i32):
    %square = arith.muli %id, %id : i32
    rock.yield %square : i32
  }
  %all = rock.view %squares by (i, j) -> (i) : tensor<5xi32> to !ids
  %rows = rock.gather %table by (i, j) -> (0, j) plus (%all : !ids) times [1] on [0] : !table to !rows
  return %rows : !rows
}

// A thread must not read a row that another has replaced.
// CHECK-LABEL: @moved
// CHECK: %[[ROWS:.*]] = rock.materialize {{.*}} : tensor<5x8xf16>
// CHECK: rock.scatter %[[ROWS]] into %arg0
func.func @moved(%table: !table, %ids: !ids) -> !table {
  %rows = rock.view %table by (i, j) -> (i, j) : !table to !rows
  %new = rock.scatter %rows into %table by (i, j) -> (0, j) plus (%ids : !ids) times [1] on [0] : !rows into !table
  return %new : !table
}
