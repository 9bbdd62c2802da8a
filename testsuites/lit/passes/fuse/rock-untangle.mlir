// RUN: chert-opt %s --rock-untangle | FileCheck %s --implicit-check-not=rock.materialize

!v = tensor<3600xf32>

// Each of these shuffles uses its index twice, so the expression doubles until the value is stored.
// CHECK-LABEL: @shuffles
// CHECK: %[[STORED:.*]] = rock.materialize
// CHECK-NEXT: rock.view %[[STORED]]
func.func @shuffles(%0: !v) -> !v {
  %1 = rock.view %0 by (i) -> ((i mod 7) * 514 + i floordiv 7) : !v to !v
  %2 = rock.view %1 by (i) -> ((i mod 11) * 327 + i floordiv 11) : !v to !v
  %3 = rock.view %2 by (i) -> ((i mod 7) * 514 + i floordiv 7) : !v to !v
  %4 = rock.view %3 by (i) -> ((i mod 11) * 327 + i floordiv 11) : !v to !v
  %5 = rock.view %4 by (i) -> ((i mod 7) * 514 + i floordiv 7) : !v to !v
  %6 = rock.view %5 by (i) -> ((i mod 11) * 327 + i floordiv 11) : !v to !v
  %7 = rock.view %6 by (i) -> ((i mod 7) * 514 + i floordiv 7) : !v to !v
  %8 = rock.view %7 by (i) -> ((i mod 11) * 327 + i floordiv 11) : !v to !v
  %9 = rock.view %8 by (i) -> ((i mod 7) * 514 + i floordiv 7) : !v to !v
  return %9 : !v
}

// Transposes only permute the indices, and stay fused.
// CHECK-LABEL: @transposes
// CHECK-COUNT-3: rock.view
func.func @transposes(%0: tensor<4x6xf32>) -> tensor<6x4xf32> {
  %1 = rock.view %0 by (i, j) -> (j, i) : tensor<4x6xf32> to tensor<6x4xf32>
  %2 = rock.view %1 by (i, j) -> (j, i) : tensor<6x4xf32> to tensor<4x6xf32>
  %3 = rock.view %2 by (i, j) -> (j, i) : tensor<4x6xf32> to tensor<6x4xf32>
  return %3 : tensor<6x4xf32>
}
