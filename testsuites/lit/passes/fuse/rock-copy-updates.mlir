// RUN: chert-opt %s --arch gfx942 --rock-store-indices --rock-partition --rock-copy-updates --remarks 2>%t \
// RUN:   | grep -v chert.source | FileCheck %s
// RUN: FileCheck %s --check-prefix=REMARK --implicit-check-not=remark: < %t

!table = tensor<100x8xf16>
!rows = tensor<5x8xf16>
!ids = tensor<5x8xi32>

// CHECK-LABEL: @in_place
// CHECK-NOT: @copy
// CHECK: rock.overwrite %arg0
func.func @in_place(%table: !table, %rows: !rows, %ids: !ids) -> (!table {rock.in_place = 0}) {
  %new = rock.scatter %rows into %table by (i, j) -> (0, j) plus (%ids : !ids) times [1] on [0] : !rows into !table
  return %new : !table
}

// CHECK-LABEL: @kept
// CHECK: %[[COPY:.*]] = rock.launch @chert.kernels::@copy{{.*}}(%arg0)
// CHECK: rock.overwrite %[[COPY]]
// REMARK: remark: this update copies the whole argument
func.func @kept(%table: !table, %rows: !rows, %ids: !ids) -> !table {
  %new = rock.scatter %rows into %table by (i, j) -> (0, j) plus (%ids : !ids) times [1] on [0] : !rows into !table
  return %new : !table
}

// CHECK-LABEL: @reversed
// CHECK: %[[NEW:.*]] = rock.launch {{.*}}(%arg0)
// CHECK: %[[COPY:.*]] = rock.launch @chert.kernels::@copy{{.*}}(%[[NEW]])
// CHECK: rock.overwrite %arg0 {{.*}}%[[COPY]]
// REMARK: remark: result 0 is copied into its argument's buffer at the end
func.func @reversed(%table: !table) -> (!table {rock.in_place = 0}) {
  %new = rock.view %table by (i, j) -> (99 - i, j) : !table to !table
  return %new : !table
}
