#include "passes/planning/Instructions.h"

using namespace mlir;

namespace chert {

using Kind = MatrixInstruction::Kind;

int64_t usualSize(const Chip &chip) { return InstructionSet::of(chip).matrix.front().m; }

Instructions suitableInstructions(const Chip &chip, Type a, Type b, int64_t size, bool scaled) {
  Instructions found;
  for (const MatrixInstruction &row : InstructionSet::of(chip).matrix)
    if ((row.kind == Kind::Lanewise ? 0 : row.m) == size && (!scaled || row.kind == Kind::Scaled) &&
        canHold(typeOf(row.typeA, a.getContext()), a) &&
        canHold(typeOf(row.typeB, b.getContext()), b))
      found.push_back(&row);
  llvm::stable_sort(found, [](const MatrixInstruction *x, const MatrixInstruction *y) {
    return x->rate() > y->rate();
  });
  const MatrixInstruction *best = found.empty() ? nullptr : found.front();
  llvm::erase_if(found, [&](const MatrixInstruction *row) {
    return row->typeA != best->typeA || row->typeB != best->typeB;
  });
  return found;
}

bool chainsInRegisters(const MatrixInstruction &first, const MatrixInstruction &second) {
  auto sameLanes = [&](const Digit &result, const Digit &operand) {
    bool isFree = !second.keepsDepthOrder && result.axis == 1;
    return result == operand || (isFree && result.size == operand.size);
  };
  return first.kind != Kind::Lanewise && llvm::equal(first.c.lanes, second.a.lanes, sameLanes);
}

} // namespace chert
