#include "passes/common/MapBuilder.h"
#include "passes/planning/Instructions.h"
#include "passes/schedule/DotLayouts.h"
#include "passes/schedule/Passes.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using chert::tile::tileShape;

namespace chert {

#define GEN_PASS_DEF_SELECTINSTRUCTIONSPASS
#include "passes/schedule/Passes.h.inc"

namespace {

using Kind = MatrixInstruction::Kind;

/// Two elements of 4 bits are one i8.
Type storedAs(Element element, MLIRContext *context) {
  return bitsOf(element) == 4 ? IntegerType::get(context, 8) : typeOf(element, context);
}

/// Why the instruction cannot do a dot of this shape in this kernel, or nothing.
std::string misfitOf(const TileKernel &kernel, tile::DotOp dot, const MatrixInstruction &row) {
  Pair shape = tileShape(dot.getType());
  int64_t depth = tileShape(dot.getA())[1] * (bitsOf(row.typeA) == 4 ? 2 : 1);
  if (shape[0] % row.m != 0 || shape[1] % columnUnit(row) != 0 || depth % row.k != 0)
    return llvm::formatv("M, N and K that are multiples of {0}, {1} and {2}", row.m,
                         columnUnit(row), row.k);
  if (kernel.waves() % row.waves() != 0)
    return llvm::formatv("waves in groups of {0}", row.waves());
  if (row.async) {
    // The registers are shared with the other workgroups on the compute unit.
    int64_t threads = std::max(kernel.mostThreads(), kernel.waves() * kernel.chip().waveSize *
                                                         kernel.schedule.getOccupancy());
    int64_t widest = std::max<int64_t>(row.async->widestTile(kernel.chip(), threads), 0);
    if (shape[1] / waveGrid(kernel, row, shape)[1] > widest)
      return llvm::formatv("at most {0} columns for each warpgroup", widest);
  }
  if (dot.getScales().empty())
    return "";
  Pair lhs{shape[0], depth / elementsPerScale}, rhs{depth / elementsPerScale, shape[1]};
  bool areBytes = llvm::all_of(dot.getScales().getTypes(), [](Type type) {
    return getElementTypeOrSelf(type).getIntOrFloatBitWidth() == 8;
  });
  if (row.kind != Kind::Scaled || !areBytes || tileShape(dot.getScales()[0]) != lhs ||
      tileShape(dot.getScales()[1]) != rhs)
    return "no scales, or if it takes them, one byte for each 32 of K";
  return "";
}

LogicalResult checkNamed(const TileKernel &kernel, tile::DotOp dot) {
  const MatrixInstruction *row = kernel.instructions().find(*dot.getInstruction());
  if (!row)
    return dot.emitOpError("names an instruction that ") << kernel.chip().name << " lacks";
  MLIRContext *context = dot.getContext();
  std::array taken{storedAs(row->typeA, context), storedAs(row->typeB, context),
                   typeOf(row->typeC, context)};
  if (taken != std::array{getElementTypeOrSelf(dot.getA()), getElementTypeOrSelf(dot.getB()),
                          dot.getType().getElementType()})
    return dot.emitOpError("names an instruction on other types: ") << ArrayRef<Type>(taken);
  std::string misfit = misfitOf(kernel, dot, *row);
  return misfit.empty() ? success() : dot.emitOpError("names an instruction that needs ") << misfit;
}

/// Converts an operand to a wider type. A stage is cloned, and converts before shared memory.
void widen(OpOperand &operand, Type element) {
  if (getElementTypeOrSelf(operand.get()) == element)
    return;
  Emitter b(operand.get().getLoc(), operand.getOwner());
  auto stage = operand.get().getDefiningOp<tile::StageOp>();
  if (!stage)
    return operand.set(convertTile(b, operand.get(), element));
  b.setInsertionPoint(stage);
  stage = cast<tile::StageOp>(b.clone(*stage));
  Operation *yield = stage.getRegion().front().getTerminator();
  b.setInsertionPoint(yield);
  yield->setOperand(0, convertTile(b, stage.getYielded(), element));
  stage.getResult().setType(stage.getType().clone(element));
  operand.set(stage);
}

LogicalResult select(const TileKernel &kernel, tile::DotOp dot) {
  MLIRContext *context = dot.getContext();
  const MatrixInstruction *best = nullptr;
  for (const MatrixInstruction &row : kernel.instructions().matrix) {
    // An instruction that accumulates in less than full precision is used only if the dot names it.
    bool isExact = !row.longestK && bitsOf(row.typeA) > 4 && bitsOf(row.typeB) > 4 &&
                   typeOf(row.typeC, context) == dot.getType().getElementType() &&
                   canHold(typeOf(row.typeA, context), getElementTypeOrSelf(dot.getA())) &&
                   canHold(typeOf(row.typeB, context), getElementTypeOrSelf(dot.getB()));
    if (isExact && (!best || row.rate() > best->rate()) && misfitOf(kernel, dot, row).empty())
      best = &row;
  }
  if (!best)
    return dot.emitOpError("fits no instruction of ")
           << kernel.chip().name
           << ": M and N must be multiples of 16, and the result of 32 or 64 bits";
  dot.setInstruction(best->name);
  widen(dot.getAMutable(), typeOf(best->typeA, context));
  widen(dot.getBMutable(), typeOf(best->typeB, context));
  return success();
}

LogicalResult selectInstructions(TileKernel &kernel) {
  for (auto dot : tile::collect<tile::DotOp>(kernel.op))
    if (failed(dot.getInstruction() ? checkNamed(kernel, dot) : select(kernel, dot)))
      return failure();
  eraseDeadOps(kernel.op);
  return success();
}

struct SelectInstructions
    : TileKernelPass<impl::SelectInstructionsPassBase<SelectInstructions>, selectInstructions> {};

} // namespace
} // namespace chert
