#include "passes/schedule/DotLayouts.h"

#include "passes/planning/Instructions.h"

#include <numeric>

using llvm::ArrayRef;

namespace chert {

static Digits onAxis(ArrayRef<Digit> digits, unsigned axis) {
  Digits kept(digits);
  llvm::erase_if(kept, [&](const Digit &digit) { return digit.axis != axis || digit.stride == 0; });
  return kept;
}

const MatrixInstruction &instructionOf(const TileKernel &kernel, tile::DotOp dot) {
  return *kernel.instructions().find(*dot.getInstruction());
}

Pair waveGrid(const TileKernel &kernel, const MatrixInstruction &instruction, Pair shape) {
  int64_t groups = kernel.waves() / instruction.waves();
  int64_t alongM = kernel.schedule.getWaves()[0];
  int64_t wanted = alongM % instruction.waves() == 0 ? alongM / instruction.waves() : groups;
  int64_t rows = shape[0] / instruction.m, columns = shape[1] / columnUnit(instruction);
  int64_t alongN = std::gcd(columns, groups / std::gcd(rows, wanted));
  return {std::gcd(rows, groups / alongN), alongN};
}

Layout accumulatorLayout(const TileKernel &kernel, const MatrixInstruction &instruction,
                         Pair shape) {
  Pair grid = waveGrid(kernel, instruction, shape);
  Pair own{shape[0] / grid[0], shape[1] / grid[1]};
  Layout layout = instruction.c;
  layout.registers = {{own[1] / instruction.n, 1, instruction.n},
                      {own[0] / instruction.m, 0, instruction.m}};
  layout.waves.append({{grid[1], 1, own[1]}, {grid[0], 0, own[0]}});
  layout.waves.push_back({kernel.waves() / countOf(layout.waves), 0, 0});
  return layout.simplified();
}

Layout withRowsInRuns(Layout layout) {
  int64_t stride = 1;
  for (Digit &digit :
       llvm::concat<Digit>(layout.elements, layout.registers, layout.lanes, layout.waves))
    if (digit.axis == 0 && digit.stride != 0)
      digit.stride = std::exchange(stride, stride * digit.size);
  return layout.simplified();
}

bool allowsRowsInRuns(const MatrixInstruction &instruction) {
  auto rowsOf = [](const Layout &layout) { return layout.collapsed(1).simplified(); };
  return rowsOf(instruction.a) == rowsOf(instruction.c);
}

Layout accumulatorLayout(const TileKernel &kernel, const MatrixInstruction &instruction, Pair shape,
                         mlir::Value lhs) {
  Layout usual = accumulatorLayout(kernel, instruction, shape), inRuns = withRowsInRuns(usual);
  bool follows = allowsRowsInRuns(instruction) && tile::inRegisters(lhs) &&
                 tile::layoutAttrOf(lhs.getType()) &&
                 tile::layoutOf(lhs).collapsed(1) == inRuns.collapsed(1);
  return follows ? inRuns : usual;
}

DepthOrder DepthOrder::computed(const MatrixInstruction &instruction, unsigned side,
                                const Layout &accumulator, int64_t depth) {
  if (!instruction.keepsDepthOrder)
    return wide(instruction, depth, bitsOf(instruction.typeA) / 8);
  // Each slice of an asynchronous dot ends in a wait, so it gets several instructions. Two
  // instructions are also enough for whole vectors of 4-bit weights.
  int64_t rows = countOf(onAxis(accumulator.registers, 0));
  int64_t steps = instruction.async && rows == 1 ? 8 : 2;
  return hardware(side ? instruction.b.transposed() : instruction.a,
                  std::gcd(steps, depth / instruction.k));
}

DepthOrder DepthOrder::repeatedTo(int64_t depth) const {
  DepthOrder whole = *this;
  whole.steps.push_back({depth / length, 1, length});
  whole.length = depth;
  return whole;
}

DepthOrder DepthOrder::of(const Layout &operand) {
  Digits lanes = onAxis(operand.lanes, 1);
  return {simplify(onAxis(operand.elements, 1)), simplify(onAxis(operand.registers, 1)),
          lanes.empty() ? 0 : lanes[0].stride, operand.extent()[1]};
}

DepthOrder DepthOrder::hardware(const Layout &operand, int64_t steps) {
  int64_t length = operand.extent()[1];
  Digits lanes = onAxis(operand.lanes, 1);
  return {onAxis(operand.elements, 1),
          {{steps, 1, length}},
          lanes.empty() ? 0 : lanes[0].stride,
          steps * length};
}

DepthOrder DepthOrder::wide(const MatrixInstruction &instruction, int64_t depth,
                            int64_t elementBytes) {
  int64_t own = countOf(onAxis(instruction.a.elements, 1));
  int64_t steps = std::gcd(std::max<int64_t>(16 / (own * elementBytes), 1), depth / instruction.k);
  return {{{own, 1, 1}}, {{steps, 1, own}}, own * steps, steps * instruction.k};
}

std::optional<DepthOrder> DepthOrder::chained(const MatrixInstruction &instruction) {
  int64_t length = std::max(instruction.n, instruction.k);
  Digits own = onAxis(instruction.c.elements, 1);
  own.push_back({length / instruction.n, 1, instruction.n});
  auto parts = splitDigits(own, countOf(onAxis(instruction.a.elements, 1)));
  Digits lanes = onAxis(instruction.c.lanes, 1);
  if (instruction.keepsDepthOrder || !parts ||
      countOf(lanes) != countOf(onAxis(instruction.a.lanes, 1)))
    return std::nullopt;
  return DepthOrder{parts->first, parts->second, lanes[0].stride, length};
}

Layout operandLayout(const Layout &atom, const Layout &accumulator, const DepthOrder &order) {
  Layout layout{order.elements, order.steps, atom.lanes, accumulator.collapsed(1).waves};
  layout.elements.append(onAxis(atom.elements, 0));
  // In the hardware's own order of K, keep the instruction's interleaving of row and K digits too.
  if (order.elements == onAxis(atom.elements, 1))
    layout.elements = atom.elements;
  layout.registers.append(onAxis(accumulator.registers, 0));
  for (Digit &digit : layout.lanes)
    if (digit.axis == 1 && digit.stride != 0)
      digit.stride = order.laneStride;
  return accumulator == withRowsInRuns(accumulator) ? withRowsInRuns(layout) : layout.simplified();
}

} // namespace chert
