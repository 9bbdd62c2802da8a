// tile.dot on each kind of instruction. An operand's fragments count along K first, then along M or
// N; the sum's along N first.
#include "mlir/Dialect/Math/IR/Math.h"
#include "passes/distribute/Thread.h"
#include "targets/amdgpu/Amdgpu.h"
#include "targets/nvptx/Nvptx.h"

using namespace mlir;
using chert::tile::layoutOf;

namespace chert {
namespace {

using Kind = MatrixInstruction::Kind;

int64_t repeatsAlong(const Layout &sum, unsigned axis) {
  return countOf(sum.collapsed(axis ^ 1).registers);
}

/// One instruction's worth of multiply-adds, on the lane's own rows and columns.
Value multiplyLanewise(Emitter &b, const MatrixInstruction &instruction,
                       const MatrixOperands &operands) {
  SmallVector<Value> rows = gatherAll(b, cellsOf(operands.a), instruction.k);
  SmallVector<Value> columns = gatherAll(b, cellsOf(operands.b), instruction.k);
  SmallVector<Value> sums = gatherAll(b, cellsOf(operands.sum), 1);
  for (auto [number, sum] : llvm::enumerate(sums)) {
    Value x = rows[number / columns.size()];
    Value y = columns[number % columns.size()];
    if (!instruction.intrinsic.empty()) {
      Type type = sum.getType().isInteger() ? b.getI32Type() : x.getType();
      sum = callIntrinsic(b, sum.getType(), instruction.intrinsic,
                          {reinterpret(b, x, type), reinterpret(b, y, type), sum,
                           constantLike(b, b.getI1Type(), 0)});
    } else if (sum.getType().isInteger()) {
      sum = arith::AddIOp::create(b, sum, arith::MulIOp::create(b, x, y));
    } else {
      sum = math::FmaOp::create(b, x, y, sum);
    }
  }
  return gather(b, cellsOf(sums));
}

void emitInRegisters(Thread &thread, tile::DotOp op, const MatrixInstruction &instruction) {
  Emitter &b = thread.b;
  auto fragmentsOf = [&](Value tile) {
    return gatherAll(b, thread.tileOf(tile), layoutOf(tile).fragmentSize());
  };
  const Layout &layout = layoutOf(op.getType());
  SmallVector<Value> lhs = fragmentsOf(op.getA());
  SmallVector<Value> rhs = fragmentsOf(op.getB());
  auto scales = llvm::map_to_vector(op.getScales(), fragmentsOf);
  Type fragment = groupType(op.getType().getElementType(), layout.fragmentSize());
  SmallVector<Value> sums =
      op.getSum() ? fragmentsOf(op.getSum())
                  : SmallVector<Value>(layout.fragmentCount(),
                                       arith::ConstantOp::create(b, b.getZeroAttr(fragment)));
  int64_t columns = repeatsAlong(layout, 1);
  int64_t steps = int64_t(rhs.size()) / columns;
  int64_t begin = op.getHalf() == 1 ? steps / 2 : 0;
  for (int64_t step = begin; step < (op.getHalf() == 0 ? steps / 2 : steps); ++step)
    for (auto [number, sum] : llvm::enumerate(sums)) {
      int64_t left = int64_t(number) / columns * steps + step;
      int64_t right = int64_t(number) % columns * steps + step;
      MatrixOperands operands{lhs[left], rhs[right], sum};
      if (!scales.empty())
        std::tie(operands.scaleA, operands.scaleB) = std::pair(scales[0][left], scales[1][right]);
      sum = instruction.kind == Kind::Lanewise ? multiplyLanewise(b, instruction, operands)
                                               : amdgpu::multiply(b, instruction, operands);
    }
  // The back end would read the operands of many slices ahead, and then spill them.
  if (instruction.kind == Kind::Lanewise)
    thread.target.endStretch(b);
  thread.define(op, cellsOf(sums));
}

/// The part of a tile in shared memory that this wave's team multiplies.
class TeamOperand {
public:
  /// `across` is the tile's axis that is not K.
  TeamOperand(Thread &thread, Value tile, unsigned across, const Layout &sum,
              const MatrixInstruction &instruction)
      : type(tile.getType()), across(across) {
    Digits teams = splitDigits(sum.waves, instruction.waves())->second;
    corner[across] = placeOf(teams, thread.waveIndex() / instruction.waves())[across];
    pointer = offsetPointer(thread.b, thread.valueOf(tile), thread.indices().emit(bytesAt(corner)));
  }

  nvptx::SharedOperand at(int64_t first, int64_t depth) const {
    IndexPair place;
    place[across] = first;
    place[across ^ 1] = depth;
    Pair panel = tile::panelShape(type);
    int64_t bytes = tile::elementBytes(type);
    unsigned inner = tile::innerAxis(type);
    return {pointer, bytesAt(place).constant(), panel[inner] * bytes,
            inner == across ? panel[0] * panel[1] * bytes : 0};
  }

private:
  Index bytesAt(const IndexPair &place) const {
    return layoutOf(type).addressOf(place) * tile::elementBytes(type);
  }

  Type type;
  unsigned across;
  IndexPair corner;
  Value pointer;
};

void emitAsynchronous(Thread &thread, tile::DotOp op, const MatrixInstruction &instruction) {
  Emitter &b = thread.b;
  const Layout &layout = layoutOf(op.getType());
  size_t count = layout.fragmentSize() * layout.fragmentCount();
  int64_t rows = repeatsAlong(layout, 0);
  int64_t steps = tile::tileShape(op.getA())[1] / instruction.k;
  if (!op.getWithin().empty())
    clearRowsOutside(thread, op.getB(), op.getWithin()[0], op.getWithin()[1]);
  TeamOperand rhs(thread, op.getB(), 1, layout, instruction);
  std::optional<TeamOperand> lhs;
  SmallVector<Value> registers;
  if (op.getSum())
    registers = gatherAll(b, thread.tileOf(op.getSum()), 1);
  size_t firstWord = registers.size();
  if (isa<MemRefType>(op.getA().getType()))
    lhs.emplace(thread, op.getA(), 0, layout, instruction);
  else
    for (Value word :
         gatherAll(b, thread.tileOf(op.getA()), 4 / tile::elementBytes(op.getA().getType())))
      registers.push_back(reinterpret(b, word, b.getI32Type()));
  nvptx::beginProducts(b, registers);

  Cells words = cellsOf(ArrayRef(registers).drop_front(firstWord));
  registers.resize(count);
  for (int64_t step = 0; step < steps; ++step)
    for (int64_t row = 0; row < rows; ++row) {
      std::variant<Value, nvptx::SharedOperand> left;
      if (lhs)
        left = lhs->at(row * instruction.m, step * instruction.k);
      else
        left = gather(b, ArrayRef(words).slice(4 * (row * steps + step), 4));
      nvptx::startProduct(b, instruction, left, rhs.at(0, step * instruction.k),
                          MutableArrayRef(registers).slice(row * count / rows, count / rows),
                          op.getSum() || step > 0);
    }
  nvptx::endProducts(b);
  thread.define(op, cellsOf(registers));
}

} // namespace

void emit(Thread &thread, tile::DotOp op) {
  const MatrixInstruction &instruction = *findInstruction(thread.chip, op.getInstruction());
  if (instruction.kind == Kind::Shared)
    emitAsynchronous(thread, op, instruction);
  else
    emitInRegisters(thread, op, instruction);
}

void emit(Thread &thread, tile::WaitDotsOp op) {
  SmallVector<Value> registers = gatherAll(thread.b, thread.tileOf(op.getStarted()), 1);
  nvptx::waitForProducts(thread.b, int64_t(op.getPending()), registers);
  thread.define(op, cellsOf(registers));
}

} // namespace chert
