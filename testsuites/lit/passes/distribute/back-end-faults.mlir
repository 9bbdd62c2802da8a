// Padding that no lane can read is a vector of constants, whose bitcasts MLIR must not fold.
// RUN: chert-gen --arch gfx1030 --random-graph 378361702 | chert-verify
// RUN: chert-gen --arch gfx950 --random-graph 704793125 | chert-verify

// LLVM's NVPTX back end makes +1 of a signed true, and misspells some comparisons of bf16.
// RUN: chert-translate %s --arch sm_90 --emit=asm | FileCheck %s --implicit-check-not=ftz.bf16
// RUN: chert-verify %s --arch gfx942
// CHECK: {{-1|0xBF80|0fBF800000}}
func.func @signed_true(%x: tensor<64xbf16>, %y: tensor<64xbf16>) -> tensor<64xbf16> {
  %less = arith.cmpf olt, %x, %y : tensor<64xbf16>
  %number = arith.sitofp %less : tensor<64xi1> to tensor<64xbf16>
  return %number : tensor<64xbf16>
}
