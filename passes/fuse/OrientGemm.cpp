#include "passes/analysis/RawOperands.h"
#include "passes/analysis/StoredTensors.h"
#include "passes/analysis/Transfers.h"
#include "passes/fuse/Passes.h"
#include "passes/fuse/RewritePass.h"
#include "passes/fuse/Rewrites.h"
#include "passes/planning/Instructions.h"

using namespace mlir;
using namespace chert::rock;

namespace chert {

#define GEN_PASS_DEF_ORIENTGEMMPASS
#include "passes/fuse/Passes.h.inc"

namespace {

constexpr int64_t largeK = 512, smallTile = 8192;

/// The length of the blocks of rows that are contiguous in memory, such as the pixels of one image
/// in NCHW. 0 if there are none.
int64_t contiguousRows(Value matrices) {
  std::optional<Access> access = plainAccess(matrices);
  if (!access || !access->address.bounds.empty())
    return 0;
  for (const auto &[atom, coefficient] : access->address.offset.terms()) {
    int64_t rows = atom->modulus.constant();
    if (coefficient != 1 || rows <= 0 || atom->modulus != rows || access->shape[1] % rows != 0)
      continue;
    SmallVector<Index> at = Index::variables({access->shape[1] / rows, rows, access->shape[2]});
    auto steps =
        access->address.offset.substitute({0, at[0] * rows + at[1], at[2]}).linearCoefficients(3);
    if (steps && (*steps)[1] == 1)
      return rows;
  }
  return 0;
}

/// Whether the matrices are computed from at most a byte for each element.
bool isNarrowInMemory(Value matrices) {
  SmallVector<RawAccess, 1> loads = rawAccessesOf(matrices);
  return loads.size() == 1 && loads[0].bytesEach() <= 1;
}

void orient(GemmOp gemm, const Machine &machine) {
  if (!InstructionSet::of(machine.chip).tma)
    return;
  auto transposeSince = [&](StringRef reason) {
    emitRemark(gemm.getLoc()) << reason << ", so it is computed, and tiled, as its transpose";
    transpose(gemm);
  };
  // A TMA box cannot cross from one such block to the next, so each becomes a batch.
  if (int64_t rows = contiguousRows(gemm.getA());
      !gemm.getScaleA() && shapeOf(gemm)[0] == 1 && rows >= 256 && rows % 8 == 0) {
    gemm = rebatch(gemm, shapeOf(gemm)[1] / rows);
    // The transpose is stored faster, but has fewer tile shapes with which to fill the chip.
    bool hasFewDeepTiles = shapeOf(gemm.getA())[2].typical() >= largeK &&
                           numElements(gemm).typical() < smallTile * machine.computeUnits;
    if (!hasFewDeepTiles)
      transposeSince("this matmul's rows are contiguous");
    return;
  }
  // An instruction with many rows and few columns would mostly multiply padding.
  int64_t least = usualSize(machine.chip);
  SmallVector<int64_t> shape = shapeOf(gemm).typical();
  // A B that is computed, such as quantised weights, can then stay in registers.
  bool computesB = !plainAccess(gemm.getB()) && plainAccess(gemm.getA());
  if ((computesB ? 1 : 2) * shape[1] <= least && shape[2] > least)
    transposeSince("this matmul has few rows");
  else if (computesB && shape[2] > least && isNarrowInMemory(gemm.getB()))
    transposeSince("this matmul's weights are unpacked in registers");
}

struct OrientGemm : RewritePass<impl::OrientGemmPassBase<OrientGemm>, GemmOp, orient> {};

} // namespace
} // namespace chert
