#include "dialect/rock/Scalars.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "passes/tile/SiblingTiles.h"
#include "passes/tile/TiledSums.h"

using namespace mlir;
using chert::rock::shapeOf;

namespace chert {
namespace {

/// A tile of 4-bit elements, packed with two neighbours along K in each byte.
Value packedTile(KernelBuilder &kernel, Value matrices, const Window &window, unsigned depthAxis) {
  Fusion fusion(kernel, window);
  Emitter &body = fusion.map.body;
  auto place = [&](int64_t which) {
    Position position = window.everything();
    Index &depth = position.coordinates[depthAxis + 1];
    depth = depth * 2 + which;
    return position;
  };
  if (Value byte = fusion.storedPair(matrices, place(0), place(1)))
    return fusion.map.finish(byte, window.tile, body.getI8Type());
  Value low = fusion.nibble(matrices, place(0), 0);
  Value both = arith::OrIOp::create(body, low, fusion.nibble(matrices, place(1), 1));
  return kernel.clearBeyond(fusion.map.finish(both, window.tile, body.getI8Type()), window,
                            depthAxis);
}

bool readsZeroOutside(KernelBuilder &kernel, Value matrices) {
  Position position{Index::variables(shapeOf(matrices))};
  Value root = rock::lookThroughGathers(matrices, position);
  return kernel.bufferOf(root) && getElementTypeOrSelf(root).getIntOrFloatBitWidth() >= 8;
}

tile::StageOp stageTile(KernelBuilder &kernel, function_ref<Value()> emit) {
  Emitter &b = kernel.b;
  OpBuilder::InsertionGuard guard(b);
  auto stage = tile::StageOp::create(b, MemRefType::get({1, 1}, b.getI8Type()), ValueRange());
  b.createBlock(&stage.getRegion());
  Value tile = emit();
  tile::YieldOp::create(b, tile);
  stage.getResult().setType(MemRefType::get(tile::tileShape(tile), getElementTypeOrSelf(tile)));
  return stage;
}

Window windowOn(Value matrices, Pair tile, std::array<Value, 3> block) {
  Sizes shape = shapeOf(matrices);
  return {{shape[0], shape[1], shape[2]}, tile, block};
}

/// Scales beyond the end of K must not be NaN, which would survive the multiplication by zero.
Value stageScales(KernelBuilder &kernel, Value scales, Pair tile, std::array<Value, 3> block,
                  unsigned depthAxis) {
  tile[depthAxis] /= elementsPerScale;
  Window window = windowOn(scales, tile, block);
  return stageTile(kernel, [&] {
    Value values = kernel.tileOf(scales, window, window.everything(), getElementTypeOrSelf(scales));
    return readsZeroOutside(kernel, scales) ? values
                                            : kernel.clearBeyond(values, window, depthAxis);
  });
}

/// Whether the K loop applies the matmul's scales, and not its instruction.
bool scalesSums(rock::GemmOp gemm, int64_t k) {
  return gemm.getScaleA() && getElementTypeOrSelf(gemm.getScaleA()).isF32() &&
         gemm.getScaleBlock() % k == 0;
}

/// One step of that loop. The scales are stages that stay in registers, so they are loaded a step
/// ahead.
Value addScaledDot(KernelBuilder &kernel, rock::GemmOp gemm, const DotPlan &plan,
                   std::array<Value, 3> block, Value step, const MatrixOperands &operands) {
  Emitter &b = kernel.b;
  auto [m, n, k] = plan.tile;
  Value depth = b.createOrFold<arith::DivUIOp>(step, constantI32(b, gemm.getScaleBlock() / k));
  auto load = [&](Value scales, Pair tile, std::array<Value, 3> at) {
    Window window = windowOn(scales, tile, at);
    tile::StageOp stage = stageTile(
        kernel, [&] { return kernel.tileOf(scales, window, window.everything(), b.getF32Type()); });
    stage.getResult().setType(cast<ShapedType>(stage.getYielded().getType()));
    return stage;
  };
  Value ofRows = load(gemm.getScaleA(), {m, 1}, {block[0], block[1], depth});
  Value ofColumns = load(gemm.getScaleB(), {1, n}, {block[0], depth, block[2]});
  Value dot = emitDot(b, *plan.instructions[0], operands.a, operands.b, nullptr);
  return mapTiles(
      b, {dot, ofRows, ofColumns, operands.acc}, [](Emitter &body, ValueRange x) -> Value {
        Value sum = rock::convertScalar(body, body.getLoc(), x[0], body.getF32Type());
        return math::FmaOp::create(body, sum, arith::MulFOp::create(body, x[1], x[2]), x[3]);
      });
}

} // namespace

Value emitSteps(Emitter &b, const Size &steps) {
  return steps.isStatic() ? constantI32(b, steps.value())
                          : arith::MaxSIOp::create(b, emitSize(b, steps), constantI32(b, 1));
}

ValueRange emitLoop(Emitter &b, Value begin, Value end, ValueRange carried, LoopBody body) {
  auto loop = scf::ForOp::create(b, begin, end, constantI32(b, 1), carried,
                                 [](OpBuilder &, Location, Value, ValueRange) {});
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(loop.getBody());
  scf::YieldOp::create(b, body(loop.getInductionVar(), loop.getRegionIterArgs()));
  return loop.getResults();
}

tile::StageOp stageOperand(KernelBuilder &kernel, Value matrices, Pair tile,
                           std::array<Value, 3> block, unsigned depthAxis, Element type) {
  Window window = windowOn(matrices, tile, block);
  if (type == Element::E2M1) {
    window.tile[depthAxis] /= 2;
    window.shape[depthAxis + 1] = ceilDiv(window.shape[depthAxis + 1], 2);
    // An odd K gets a zero to end its last pair.
    Sizes even(shapeOf(matrices));
    even[depthAxis + 1] = 2 * window.shape[depthAxis + 1];
    OpBuilder before(kernel.source.front().getTerminator());
    matrices = rock::createView(before, matrices.getLoc(), matrices, even, Index::variables(even));
  }
  return stageTile(kernel, [&] {
    if (type == Element::E2M1)
      return packedTile(kernel, matrices, window, depthAxis);
    Value values =
        kernel.tileOf(matrices, window, window.everything(), typeOf(type, kernel.b.getContext()));
    return readsZeroOutside(kernel, matrices) ? values
                                              : kernel.clearBeyond(values, window, depthAxis);
  });
}

Type sumTypeOf(Operation *op, const MatrixInstruction &instruction) {
  auto gemm = dyn_cast<rock::GemmOp>(op);
  return typeOf(gemm && gemm.getScaleA() ? Element::F32 : instruction.typeC, op->getContext());
}

Value emitDot(Emitter &b, const MatrixInstruction &instruction, Value lhs, Value rhs, Value acc,
              ValueRange scales) {
  auto type = RankedTensorType::get({tile::tileShape(lhs)[0], tile::tileShape(rhs)[1]},
                                    typeOf(instruction.typeC, b.getContext()));
  return tile::DotOp::create(b, type, lhs, rhs, acc, scales, b.getStringAttr(instruction.name));
}

SmallVector<Value> emitKLoop(KernelBuilder &kernel, ArrayRef<Operation *> ops, const DotPlan &plan,
                             std::array<Value, 3> block, std::optional<Steps> part) {
  Emitter &b = kernel.b;
  auto [m, n, k] = plan.tile;
  auto [batch, row, column] = block;
  const MatrixInstruction &instruction = *plan.instructions[0];
  Size depth = shapeOf(ops[0]->getOperand(0))[2];
  Type element = sumTypeOf(ops[0], instruction);
  bool addsOutside = instruction.longestK && depth.most() > instruction.longestK;

  auto multiply = [&](Operation *op, Value index, Value lhs, Value rhs, Value acc) {
    SmallVector<Value> scales;
    auto gemm = dyn_cast<rock::GemmOp>(op);
    if (gemm && scalesSums(gemm, k))
      return addScaledDot(kernel, gemm, plan, block, index, {lhs, rhs, acc});
    if (gemm && gemm.getScaleA())
      scales = {stageScales(kernel, gemm.getScaleA(), {m, k}, {batch, row, index}, 1),
                stageScales(kernel, gemm.getScaleB(), {k, n}, {batch, index, column}, 0)};
    Value dot = emitDot(b, instruction, lhs, rhs, addsOutside ? Value() : acc, scales);
    if (!addsOutside)
      return dot;
    return mapTiles(b, {acc, dot}, [](Emitter &body, ValueRange x) {
      return rock::createAdd(body, body.getLoc(), x[0], x[1]);
    });
  };
  auto step = [&](Value index, ValueRange carried) {
    if (part)
      index = arith::AddIOp::create(b, index, part->first);
    // All the stages come before the dots, so that they travel together.
    DenseMap<Value, Value> lhs, rhs;
    auto stage = [&](Value matrices, Pair tile, std::array<Value, 3> at, unsigned depthAxis,
                     Element type) {
      tile::StageOp staged = stageOperand(kernel, matrices, tile, at, depthAxis, type);
      // What lies past the edge of M or N reaches only results that are not stored.
      if (!isa<rock::AttentionOp>(ops[0]) &&
          shapeOf(matrices)[(depthAxis ^ 1) + 1] % tile[depthAxis ^ 1] != 0)
        staged.setLoose(depthAxis ^ 1);
      return staged;
    };
    for (Operation *op : ops) {
      if (Value matrices = op->getOperand(0); !lhs.contains(matrices))
        lhs[matrices] = stage(matrices, {m, k}, {batch, row, index}, 1, instruction.typeA);
      if (Value matrices = op->getOperand(1); !rhs.contains(matrices))
        rhs[matrices] = stage(matrices, {k, n}, {batch, index, column}, 0, instruction.typeB);
    }
    SmallVector<Value> sums;
    for (auto [op, acc] : llvm::zip(ops, carried))
      sums.push_back(multiply(op, index, lhs[op->getOperand(0)], rhs[op->getOperand(1)], acc));
    return sums;
  };
  SmallVector<Value> zeros(ops.size(), fillTile(b, {m, n}, b.getZeroAttr(element)));
  // The maximum changes no value, but shows that the loop runs.
  Value count = part ? b.createOrFold<arith::MaxSIOp>(part->count, constantI32(b, 1))
                     : emitSteps(b, ceilDiv(depth, k));
  return emitLoop(b, constantI32(b, 0), count, zeros, step);
}

void emitGemm(KernelBuilder &kernel, rock::GemmOp gemm, const DotPlan &plan,
              const Machine &machine) {
  SiblingTiles tiles(kernel, gemm, plan);
  emitTiledSums(kernel, plan, machine,
                {tiles.window(), ceilDiv(shapeOf(gemm.getA())[2], plan.tile[2]).constant(),
                 std::bind_front(&SiblingTiles::accumulate, &tiles),
                 std::bind_front(&SiblingTiles::finish, &tiles), gemm.getUsed()});
}

} // namespace chert
