#include "passes/config/Plan.h"
#include "passes/schedule/Layouts.h"
#include "passes/schedule/Passes.h"

#include <numeric>

using namespace mlir;
using chert::tile::layoutOf;
using chert::tile::tileShape;

namespace chert {

#define GEN_PASS_DEF_SLICEPRODUCTSPASS
#include "passes/schedule/Passes.h.inc"

namespace {

using Kind = MatrixInstruction::Kind;

Digits onAxis(ArrayRef<Digit> digits, unsigned axis) {
  Digits kept(digits);
  llvm::erase_if(kept, [&](const Digit &digit) { return digit.axis != axis || digit.stride == 0; });
  return kept;
}

/// Which K each place of one slice holds, on axis 1. A and B must agree on it, and on nothing else.
struct DepthOrder {
  /// Of one instruction, and from one instruction to the next.
  Digits elements, steps;
  int64_t laneStride = 0;
  int64_t length = 0;
};

DepthOrder hardwareOrder(const Layout &operand, int64_t steps = 1) {
  int64_t length = operand.extent()[1];
  Digits lanes = onAxis(operand.lanes, 1);
  return {onAxis(operand.elements, 1),
          {{steps, 1, length}},
          lanes.empty() ? 0 : lanes[0].stride,
          steps * length};
}

/// One read of up to 16 bytes feeds several instructions.
DepthOrder wideOrder(const MatrixInstruction &instruction, int64_t depth, int64_t elementBytes) {
  int64_t own = countOf(onAxis(instruction.a.elements, 1));
  int64_t steps = std::gcd(std::max<int64_t>(16 / (own * elementBytes), 1), depth / instruction.k);
  return {{{own, 1, 1}}, {{steps, 1, own}}, own * steps, steps * instruction.k};
}

/// The order in which another product left its result.
DepthOrder chainedOrder(const MatrixInstruction &instruction) {
  int64_t length = std::max(instruction.n, instruction.k);
  Digits own = onAxis(instruction.c.elements, 1);
  own.push_back({length / instruction.n, 1, instruction.n});
  auto [elements, steps] = *splitDigits(own, countOf(onAxis(instruction.a.elements, 1)));
  return {elements, steps, onAxis(instruction.c.lanes, 1)[0].stride, length};
}

/// An operand seen as an A, with the rows that `sum`, seen likewise, gives each wave.
Layout operandLayout(const Layout &atom, const Layout &sum, const DepthOrder &order) {
  Layout layout{order.elements, order.steps, atom.lanes, sum.collapsed(1).waves};
  layout.elements.append(onAxis(atom.elements, 0));
  // Where the order of K is the hardware's own, so is the place of the rows among its digits.
  if (order.elements == onAxis(atom.elements, 1))
    layout.elements = atom.elements;
  layout.registers.append(onAxis(sum.registers, 0));
  for (Digit &digit : layout.lanes)
    if (digit.axis == 1 && digit.stride != 0)
      digit.stride = order.laneStride;
  return layout.simplified();
}

/// Lane `i` of each group has the scale of the `i`-th 32 elements.
Layout scaleAtom(const MatrixInstruction &instruction) {
  return {{}, {}, {{instruction.m, 0, 1}, {instruction.k / elementsPerScale, 1, 1}}};
}

class Slicer {
public:
  Slicer(Workgroup &group, tile::DotOp dot)
      : group(group), dot(dot), instruction(group.instructionOf(dot)), b(dot.getLoc(), dot),
        sum(layoutOf(dot.getType())) {}

  void run() {
    bool isChained = isa<TensorType>(dot.getA().getType());
    if (isChained && !chainsInRegisters(*group.instruction, instruction)) {
      dot.getAMutable().assign(throughShared(dot.getA()));
      isChained = false;
    }
    int64_t depth = tileShape(dot.getA())[1];
    if (instruction.kind == Kind::Shared) {
      DepthOrder whole = hardwareOrder(instruction.a, depth / instruction.k);
      if (isChained || computeAsOperand(group, dot, operandLayout(instruction.a, sum, whole)))
        dot.getAMutable().assign(read(dot.getA(), 0, instruction.a, whole, 0));
      return;
    }

    std::array<DepthOrder, 2> orders{hardwareOrder(instruction.a),
                                     hardwareOrder(instruction.b.transposed())};
    // Lanes that each hold all of K get it from each other, in its own order.
    if (isChained && orders[0].laneStride != 0)
      orders.fill(chainedOrder(instruction));
    else if (!isChained && instruction.kind != Kind::Scaled &&
             (instruction.k > 1 || tile::innerAxis(dot.getA().getType()) == 1 ||
              tile::innerAxis(dot.getB().getType()) == 0))
      orders.fill(wideOrder(instruction, depth, tile::elementBytes(dot.getA().getType())));

    Value result = dot.getSum();
    for (int64_t slice = 0; slice < depth / orders[0].length; ++slice) {
      Value lhs = read(dot.getA(), 0, instruction.a, orders[0], slice);
      Value rhs = read(dot.getB(), 1, instruction.b.transposed(), orders[1], slice);
      SmallVector<Value> scales;
      for (auto [side, source] : llvm::enumerate(dot.getScales()))
        scales.push_back(read(source, side, scaleAtom(instruction),
                              hardwareOrder(scaleAtom(instruction)), slice));
      result = tile::DotOp::create(b, dot.getType(), lhs, rhs, result, scales, dot.getWithin(),
                                   instruction.name, IntegerAttr());
    }
    dot.replaceAllUsesWith(result);
    dot.erase();
  }

private:
  /// Side 0 is A. For side 1, B, everything is transposed.
  Value read(Value source, unsigned side, const Layout &atom, const DepthOrder &order,
             int64_t slice) {
    Layout layout = operandLayout(atom, side ? sum.transposed() : sum, order);
    Pair shape = tileShape(source);
    Pair origin{};
    shape[side ^ 1] = order.length;
    origin[side ^ 1] = slice * order.length;
    auto type = RankedTensorType::get(shape, getElementTypeOrSelf(source));
    // What was staged outside the loop stays in registers.
    OpBuilder::InsertionGuard guard(b);
    if (source.getParentBlock() != dot->getBlock())
      b.setInsertionPoint(source.getParentBlock()->findAncestorOpInBlock(*dot));
    return tile::ReadOp::create(b, tile::withLayout(type, side ? layout.transposed() : layout),
                                source, ArrayRef(origin));
  }

  /// The barrier at the top of the loop keeps the next step's write from these reads.
  Value throughShared(Value tile) {
    Value room = allocate(
        b,
        tile::rowMajorShared(tileShape(tile), getElementTypeOrSelf(tile), group.chip().bankBytes),
        1);
    tile::WriteOp::create(b, tile, room);
    tile::BarrierOp::create(b, false);
    return room;
  }

  Workgroup &group;
  tile::DotOp dot;
  const MatrixInstruction &instruction;
  Emitter b;
  Layout sum;
};

struct SliceProducts : impl::SliceProductsPassBase<SliceProducts> {
  void runOnOperation() override {
    auto slice = [](Workgroup &group) {
      WalkResult walk = group.grid.walk([&](tile::DotOp dot) -> WalkResult {
        if (!tile::layoutAttrOf(dot.getType()))
          return dot.emitOpError("has no layout: run --tile-assign-layouts first");
        if (isa<MemRefType>(dot.getB().getType()) && !dot.getA().getDefiningOp<tile::ReadOp>())
          Slicer(group, dot).run();
        return WalkResult::advance();
      });
      return failure(walk.wasInterrupted());
    };
    if (failed(forEachWorkgroup(getOperation(), slice)))
      signalPassFailure();
  }
};

} // namespace
} // namespace chert
