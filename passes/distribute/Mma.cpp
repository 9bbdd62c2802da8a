// tile.mma on each kind of instruction. An operand's fragments count along K first, then along M or
// N; the accumulator's along N first.
#include "passes/distribute/Thread.h"

using namespace mlir;
using chert::tile::layoutOf;

namespace chert {
namespace {

using Kind = MatrixInstruction::Kind;

int64_t repeatsAlong(const Layout &acc, unsigned axis) {
  return countOf(acc.collapsed(axis ^ 1).registers);
}

void emitInRegisters(Thread &thread, tile::MmaOp op, const MatrixInstruction &instruction) {
  Emitter &b = thread.b;
  auto fragmentsOf = [&](Value tile) {
    return gatherAll(b, thread.tileOf(tile), layoutOf(tile).fragmentSize());
  };
  const Layout &layout = layoutOf(op.getType());
  SmallVector<Value> lhs = fragmentsOf(op.getA());
  SmallVector<Value> rhs = fragmentsOf(op.getB());
  auto scales = llvm::map_to_vector(op.getScales(), fragmentsOf);
  Type fragment = groupType(op.getType().getElementType(), layout.fragmentSize());
  SmallVector<Value> accs =
      op.getAcc() ? fragmentsOf(op.getAcc())
                  : SmallVector<Value>(layout.fragmentCount(),
                                       arith::ConstantOp::create(b, b.getZeroAttr(fragment)));
  int64_t columns = repeatsAlong(layout, 1);
  int64_t steps = int64_t(rhs.size()) / columns;
  int64_t begin = op.getHalf() == 1 ? steps / 2 : 0;
  for (int64_t step = begin; step < (op.getHalf() == 0 ? steps / 2 : steps); ++step)
    for (auto [number, acc] : llvm::enumerate(accs)) {
      int64_t left = int64_t(number) / columns * steps + step;
      int64_t right = int64_t(number) % columns * steps + step;
      MatrixOperands operands{lhs[left], rhs[right], acc};
      if (!scales.empty())
        std::tie(operands.scaleA, operands.scaleB) = std::pair(scales[0][left], scales[1][right]);
      acc = instruction.emit(b, instruction, operands);
    }
  // Without this, the back end hoists the loads of many slices, and then spills them.
  if (instruction.kind == Kind::Lanewise)
    thread.target.schedulingBarrier(b);
  thread.define(op, cellsOf(accs));
}

/// The part of a tile in shared memory that this wave's warpgroup multiplies.
class WarpgroupOperand {
public:
  /// `across` is the tile's axis that is not K.
  WarpgroupOperand(Thread &thread, Value tile, unsigned across, const Layout &acc,
                   const MatrixInstruction &instruction)
      : type(tile.getType()), across(across) {
    Digits warpgroups = splitDigits(acc.waves, instruction.waves())->second;
    corner[across] = placeOf(warpgroups, thread.waveIndex() / instruction.waves())[across];
    pointer = offsetPointer(thread.b, thread.valueOf(tile), thread.indices().emit(bytesAt(corner)));
  }

  SharedOperand at(int64_t first, int64_t depth) const {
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

void emitAsynchronous(Thread &thread, tile::MmaOp op, const MatrixInstruction &instruction) {
  Emitter &b = thread.b;
  const Layout &layout = layoutOf(op.getType());
  size_t count = layout.fragmentSize() * layout.fragmentCount();
  int64_t rows = repeatsAlong(layout, 0);
  int64_t steps = tile::tileShape(op.getA())[1] / instruction.k;
  WarpgroupOperand rhs(thread, op.getB(), 1, layout, instruction);
  std::optional<WarpgroupOperand> lhs;
  SmallVector<Value> registers;
  if (op.getAcc())
    registers = gatherAll(b, thread.tileOf(op.getAcc()), 1);
  size_t firstWord = registers.size();
  if (isa<MemRefType>(op.getA().getType()))
    lhs.emplace(thread, op.getA(), 0, layout, instruction);
  else
    for (Value word :
         gatherAll(b, thread.tileOf(op.getA()), 4 / tile::elementBytes(op.getA().getType())))
      registers.push_back(reinterpret(b, word, b.getI32Type()));
  const AsyncMma &unit = *instruction.async;
  unit.begin(b, registers);

  Cells words = cellsOf(ArrayRef(registers).drop_front(firstWord));
  size_t wordsEach = words.size() / (rows * steps);
  registers.resize(count);
  for (int64_t step = 0; step < steps; ++step)
    for (int64_t row = 0; row < rows; ++row) {
      std::variant<Value, SharedOperand> left;
      if (lhs)
        left = lhs->at(row * instruction.m, step * instruction.k);
      else
        left = gather(b, ArrayRef(words).slice(wordsEach * (row * steps + step), wordsEach));
      unit.start(b, instruction, left, rhs.at(0, step * instruction.k),
                 MutableArrayRef(registers).slice(row * count / rows, count / rows),
                 op.getAcc() || step > 0);
    }
  unit.commit(b);
  thread.define(op, cellsOf(registers));
}

} // namespace

void emit(Thread &thread, tile::MmaOp op) {
  const MatrixInstruction &instruction = *thread.kernel.instructions().find(op.getInstruction());
  if (instruction.async)
    emitAsynchronous(thread, op, instruction);
  else
    emitInRegisters(thread, op, instruction);
}

void emit(Thread &thread, tile::MmaWaitOp op) {
  SmallVector<Value> registers;
  for (Value started : op.getStarted())
    registers.append(gatherAll(thread.b, thread.tileOf(started), 1));
  thread.asyncMma->wait(thread.b, int64_t(op.getPending()), registers);
  ArrayRef<Value> left = registers;
  for (auto [started, result] : llvm::zip(op.getStarted(), op.getResults())) {
    size_t count = thread.tileOf(started).size();
    thread.define(result, cellsOf(left.take_front(count)));
    left = left.drop_front(count);
  }
}

} // namespace chert
