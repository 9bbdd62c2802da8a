// RUN: chert-opt %s --linalg-to-rock --rock-recognize-updates | FileCheck %s
// RUN: chert-verify %s --arch gfx942

!cache = tensor<40x8xf16>
#row = affine_map<(i, j) -> (j)>
#all = affine_map<(i, j) -> (i, j)>

// CHECK-LABEL: @one_row
// CHECK: rock.scatter {{.*}} into %arg0 {{.*}} : tensor<1x8xf16> into tensor<40x8xf16>
func.func @one_row(%cache: !cache, %new: tensor<8xf16>, %position: index) -> (!cache {rock.in_place = 0}) {
  %updated = linalg.generic {indexing_maps = [#row, #all], iterator_types = ["parallel", "parallel"]}
      ins(%new : tensor<8xf16>) outs(%cache : !cache) {
  ^bb0(%x: f16, %old: f16):
    %i = linalg.index 0 : index
    %isNew = arith.cmpi eq, %i, %position : index
    %y = arith.select %isNew, %x, %old : f16
    linalg.yield %y : f16
  } -> !cache
  return %updated : !cache
}

// CHECK-LABEL: @many_rows
// CHECK-NOT: rock.scatter
func.func @many_rows(%cache: !cache, %new: tensor<8xf16>, %position: index) -> (!cache {rock.in_place = 0}) {
  %updated = linalg.generic {indexing_maps = [#row, #all], iterator_types = ["parallel", "parallel"]}
      ins(%new : tensor<8xf16>) outs(%cache : !cache) {
  ^bb0(%x: f16, %old: f16):
    %i = linalg.index 0 : index
    %isNew = arith.cmpi sge, %i, %position : index
    %y = arith.select %isNew, %x, %old : f16
    linalg.yield %y : f16
  } -> !cache
  return %updated : !cache
}
