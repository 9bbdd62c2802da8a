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

/// The first of the instructions along K that the op issues, and one past its last.
Pair stepsOf(tile::MmaOp op, int64_t steps) {
  return {op.getHalf() == 1 ? steps / 2 : 0, op.getHalf() == 0 ? steps / 2 : steps};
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
  auto [begin, end] = stepsOf(op, steps);
  for (int64_t step = begin; step < end; ++step)
    for (auto [number, acc] : llvm::enumerate(accs)) {
      int64_t left = int64_t(number) / columns * steps + step;
      int64_t right = int64_t(number) % columns * steps + step;
      MatrixOperands operands{lhs[left], rhs[right], acc};
      if (!scales.empty())
        std::tie(operands.scaleA, operands.scaleB) = std::pair(scales[0][left], scales[1][right]);
      acc = instruction.emit(b, instruction, operands);
    }
  thread.define(op, cellsOf(accs));
}

/// Goes through the lane's results row by row, across its fragments. Each multiply-add then shares
/// an operand with the one before, and reads only two registers anew.
void emitLanewise(Thread &thread, tile::MmaOp op, const MatrixInstruction &instruction) {
  Emitter &b = thread.b;
  const Layout &layout = layoutOf(op.getType());
  ArrayRef<Cell> lhs = thread.tileOf(op.getA()), rhs = thread.tileOf(op.getB());
  Value zero = arith::ConstantOp::create(b, b.getZeroAttr(op.getType().getElementType()));
  Cells accs = op.getAcc() ? thread.tileOf(op.getAcc())
                           : Cells(layout.fragmentSize() * layout.fragmentCount(), {zero});
  // The rows and the columns of one fragment, and the fragments in a row.
  int64_t k = instruction.k, rows = instruction.a.fragmentSize() / k;
  int64_t columns = instruction.b.fragmentSize() / k, across = repeatsAlong(layout, 1);
  int64_t steps = std::ssize(rhs) / (across * columns * k);
  auto [begin, end] = stepsOf(op, steps);
  for (int64_t step = begin; step < end; ++step) {
    Cells right;
    for (int64_t fragment = 0; fragment < across; ++fragment)
      llvm::append_range(right, rhs.slice((fragment * steps + step) * columns * k, columns * k));
    Value allColumns = gather(b, right);
    for (int64_t row = 0; row < rows * repeatsAlong(layout, 0); ++row) {
      auto own = llvm::map_to_vector(llvm::seq(across * columns), [&](int64_t column) {
        int64_t fragment = row / rows * across + column / columns;
        return &accs[(fragment * rows + row % rows) * columns + column % columns];
      });
      Value left = gather(b, lhs.slice(((row / rows * steps + step) * rows + row % rows) * k, k));
      Value sums = instruction.emit(
          b, instruction, {left, allColumns, gather(b, Cells(llvm::make_pointee_range(own)))});
      for (auto [cell, sum] : llvm::zip(own, cellsOf(sums)))
        *cell = sum;
    }
  }
  // Without this, the back end hoists the loads of many slices, and then spills them.
  thread.target.schedulingBarrier(b);
  thread.define(op, std::move(accs));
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
      unit.start(b, instruction, left, rhs.at(0, int64_t(op.getFirstK()) + step * instruction.k),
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
  else if (instruction.kind == Kind::Lanewise)
    emitLanewise(thread, op, instruction);
  else
    emitInRegisters(thread, op, instruction);
}

/// A vector store ties its values to neighbouring registers, and so to the same banks as the
/// operands of their multiply-adds. If zero is added in between, the back end is free to place
/// them.
Cells detachAccumulator(Thread &thread, tile::MmaOp op, const Cells &sums) {
  Emitter &b = thread.b;
  if (thread.kernel.instructions().find(op.getInstruction())->k > 1 ||
      !op.getType().getElementType().isF32())
    return sums;
  Value zero = arith::ConstantOp::create(b, b.getF32FloatAttr(0));
  return llvm::map_to_vector<0>(
      sums, [&](const Cell &sum) { return Cell{arith::AddFOp::create(b, gather(b, sum), zero)}; });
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
