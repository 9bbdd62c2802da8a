// A dot becomes one `tile.mma` for each slice of K. With K = 64 and slices of 32:
//
//   a0 = shared_load A[0, 0];    b0 = shared_load B[0, 0];    c0 = mma a0, b0 plus acc
//   a1 = shared_load A[0, 32];   b1 = shared_load B[32, 0];   c1 = mma a1, b1 plus c0
//
// An asynchronous instruction reads shared memory itself, and takes all of K in one `tile.mma`.
//
// An operand that maps compute from shared memory is computed slice by slice, so that only one or
// two slices take registers. An asynchronous instruction then takes those slices too.
#include "passes/schedule/Builders.h"
#include "passes/schedule/DotLayouts.h"
#include "passes/schedule/Passes.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using chert::tile::layoutOf;
using chert::tile::tileShape;

namespace chert {

#define GEN_PASS_DEF_SLICEDOTSPASS
#include "passes/schedule/Passes.h.inc"

namespace {

using Kind = MatrixInstruction::Kind;

/// Lane `i` of each group has the scale of the `i`-th 32 elements.
Layout scaleAtom(const MatrixInstruction &instruction) {
  return {{}, {}, {{instruction.m, 0, 1}, {instruction.k / elementsPerScale, 1, 1}}};
}

/// Whether the tile comes from a load or a dot inside `scope`, so that no compiler can hoist it.
bool isComputedAnew(Value tile, Operation *scope) {
  llvm::SetVector<Value> sources(llvm::from_range, ValueRange(tile));
  for (size_t next = 0; next < sources.size(); ++next) {
    Operation *op = sources[next].getDefiningOp();
    if (!op || !tile::inRegisters(sources[next]) || !scope->isProperAncestor(op))
      continue;
    if (isa<tile::LoadOp, tile::SharedLoadOp, tile::MmaOp>(op))
      return true;
    sources.insert_range(op->getOperands());
    if (isa<scf::IfOp, scf::ForOp, tile::StageOp>(op))
      for (Region &region : op->getRegions())
        sources.insert(
            region.front().back().getOperand(cast<OpResult>(sources[next]).getResultNumber()));
  }
  return false;
}

/// Whether the tile is read from a stage in this block, or computed by maps from such a one.
bool comesFromShared(Value tile, Block *block) {
  Operation *op = tile.getDefiningOp();
  if (!op || op->getBlock() != block || !op->hasOneUse())
    return false;
  if (auto load = dyn_cast<tile::SharedLoadOp>(op))
    return bool(load.getSource().getDefiningOp<tile::StageOp>());
  return isa<tile::MapOp>(op) &&
         llvm::any_of(op->getOperands(), [&](Value in) { return comesFromShared(in, block); });
}

/// Emits the part of a tile that lies at `origin`, with the shape and the layout of `like`.
Value computePart(Emitter &b, Value whole, Type like, Pair origin) {
  Pair shape = tileShape(like);
  for (unsigned axis : {0, 1})
    if (tileShape(whole)[axis] == 1) {
      shape[axis] = 1;
      origin[axis] = 0;
    }
  Type type = tile::withLayout(RankedTensorType::get(shape, getElementTypeOrSelf(whole)),
                               layoutOf(like).fitted(shape));
  Operation *op = whole.getDefiningOp();
  if (!comesFromShared(whole, b.getBlock()))
    return tile::ExtractSliceOp::create(b, type, whole, ArrayRef(origin));
  if (auto load = dyn_cast<tile::SharedLoadOp>(op)) {
    Pair place{load.getOrigin()[0] + origin[0], load.getOrigin()[1] + origin[1]};
    return tile::SharedLoadOp::create(b, type, load.getSource(), ArrayRef(place),
                                      load.getRepeatsAttr());
  }
  auto inputs = llvm::map_to_vector(op->getOperands(), [&](Value input) {
    return tile::inRegisters(input) ? computePart(b, input, like, origin) : input;
  });
  auto map = tile::MapOp::create(b, type, inputs);
  IRMapping mapping;
  op->getRegion(0).cloneInto(&map.getRegion(), mapping);
  return map;
}

/// Side 0 is A. For side 1, B, everything is transposed.
class Slicer {
public:
  Slicer(const TileKernel &kernel, tile::DotOp dot)
      : kernel(kernel), dot(dot), instruction(instructionOf(kernel, dot)), b(dot.getLoc(), dot),
        accumulator(layoutOf(dot.getType())), depth(tileShape(dot.getA())[1]) {}

  void run() {
    std::optional<DepthOrder> inPlace = orderInRegisters(0);
    Value lhs = inPlace ? dot.getA() : shared(dot.getA(), 0);
    bool keepsRhs = !inPlace && !instruction.async && comesFromShared(dot.getB(), b.getBlock()) &&
                    (inPlace = orderInRegisters(1));
    Value rhs = keepsRhs ? dot.getB() : shared(dot.getB(), 1);
    dot.replaceAllUsesWith(instruction.async ? multiplyAsync(lhs, rhs, inPlace)
                                             : multiplySlices(lhs, rhs, inPlace));
    dot.erase();
  }

private:
  Value multiply(Value lhs, Value rhs, Value acc, ValueRange scales, int64_t firstK = 0) {
    return tile::MmaOp::create(b, dot.getType(), lhs, rhs, acc, scales, instruction.name,
                               IntegerAttr(), uint64_t(firstK));
  }

  Value multiplyAsync(Value lhs, Value rhs, const std::optional<DepthOrder> &inPlace) {
    Value result = dot.getAcc();
    if (!inPlace)
      return multiply(lhs, rhs, result, {});
    for (int64_t number = 0; number < depth / inPlace->length; ++number)
      result = multiply(slice(lhs, 0, instruction.a, *inPlace, number), rhs, result, {},
                        number * inPlace->length);
    return result;
  }

  Value multiplySlices(Value lhs, Value rhs, const std::optional<DepthOrder> &inPlace) {
    std::array<DepthOrder, 2> orders{DepthOrder::hardware(instruction.a),
                                     DepthOrder::hardware(instruction.b.transposed())};
    int64_t steps = inPlace ? inPlace->length / orders[0].length : 1;
    if (instruction.keepsDepthOrder)
      orders = {DepthOrder::hardware(instruction.a, steps),
                DepthOrder::hardware(instruction.b.transposed(), steps)};
    else if (inPlace)
      orders.fill(*inPlace);
    else if (instruction.k > 1 || tile::innerAxis(lhs.getType()) == 1 ||
             tile::innerAxis(rhs.getType()) == 0)
      orders.fill(DepthOrder::wide(instruction, depth, tile::elementBytes(lhs.getType())));
    SmallVector<Value> scales;
    for (auto [side, source] : llvm::enumerate(dot.getScales()))
      scales.push_back(shared(source, side));

    Value result = dot.getAcc();
    for (int64_t number = 0; number < depth / orders[0].length; ++number) {
      Value left = slice(lhs, 0, instruction.a, orders[0], number);
      Value right = slice(rhs, 1, instruction.b.transposed(), orders[1], number);
      SmallVector<Value> own;
      for (auto [side, source] : llvm::enumerate(scales))
        own.push_back(slice(source, side, scaleAtom(instruction),
                            DepthOrder::hardware(scaleAtom(instruction)), number));
      result = multiply(left, right, result, own);
    }
    return result;
  }

  /// An order of K in which an operand that is in registers can stay there.
  std::optional<DepthOrder> orderInRegisters(unsigned side) {
    Value operand = dot->getOperand(side);
    if (!tile::inRegisters(operand))
      return std::nullopt;
    // The registers that an asynchronous instruction has read may not last to a loop's next step.
    Operation *loop = dot->getParentOfType<scf::ForOp>();
    if (instruction.async && !isComputedAnew(dot.getA(), loop ? loop : kernel.op))
      return std::nullopt;
    int64_t steps = instruction.async ? depth / instruction.k : 1;
    std::optional<DepthOrder> preferred = DepthOrder::chained(instruction);
    if (comesFromShared(operand, b.getBlock()))
      preferred = DepthOrder::computed(instruction, side, accumulator, depth);
    Layout atom = side ? instruction.b.transposed() : instruction.a;
    for (const std::optional<DepthOrder> &order :
         {preferred, {DepthOrder::hardware(atom, steps)}}) {
      if (!order || depth % order->length != 0)
        continue;
      Layout layout = sliceLayout(side, atom, *order);
      if (llvm::all_of(llvm::seq(depth / order->length), [&](int64_t number) {
            Pair origin{};
            origin[side ^ 1] = number * order->length;
            return tile::staysInRegisters(operand.getType(), layout, origin);
          }))
        return order;
    }
    return std::nullopt;
  }

  /// Inserts in the block that defines `source`, so that the slices of a loop-invariant operand are
  /// loaded once, before the loop.
  Emitter builderFor(Value source) {
    return {dot.getLoc(), source.getParentBlock()->findAncestorOpInBlock(*dot)};
  }

  Value shared(Value operand, unsigned side) {
    Emitter early = builderFor(operand);
    return tile::inRegisters(operand) ? storeToShared(early, operand, side ^ 1, kernel.chip())
                                      : operand;
  }

  Layout sliceLayout(unsigned side, const Layout &atom, const DepthOrder &order) const {
    return side ? operandLayout(atom, accumulator.transposed(), order).transposed()
                : operandLayout(atom, accumulator, order);
  }

  Value slice(Value source, unsigned side, const Layout &atom, const DepthOrder &order,
              int64_t number) {
    Pair shape = tileShape(source);
    Pair origin{};
    shape[side ^ 1] = order.length;
    origin[side ^ 1] = number * order.length;
    Type type = tile::withLayout(RankedTensorType::get(shape, getElementTypeOrSelf(source)),
                                 sliceLayout(side, atom, order));
    Emitter early = builderFor(source);
    if (tile::inRegisters(source))
      return computePart(early, source, type, origin);
    return tile::SharedLoadOp::create(early, type, source, ArrayRef(origin));
  }

  const TileKernel &kernel;
  tile::DotOp dot;
  const MatrixInstruction &instruction;
  Emitter b;
  Layout accumulator;
  int64_t depth;
};

LogicalResult sliceDots(TileKernel &kernel) {
  for (auto dot : tile::collect<tile::DotOp>(kernel.op))
    Slicer(kernel, dot).run();
  eraseDeadOps(kernel.op);
  return success();
}

struct SliceDots : TileKernelPass<impl::SliceDotsPassBase<SliceDots>, withLayouts<sliceDots>> {};

} // namespace
} // namespace chert
