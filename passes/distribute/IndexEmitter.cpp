#include "passes/distribute/IndexEmitter.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace chert {

Type IndexEmitter::typeFor(const Index &index) const {
  return b.getIntegerType(llvm::isInt<32>(index.min()) && llvm::isInt<32>(index.max()) ? 32 : 64);
}

unsigned IndexEmitter::depthOf(uint64_t variableMask) const {
  unsigned deepest = 0;
  for (auto [number, value] : llvm::enumerate(variables)) {
    unsigned depth = 0;
    for (Region *region = variableMask >> number & 1 ? Value(value).getParentRegion() : nullptr;
         region; region = region->getParentRegion())
      ++depth;
    deepest = std::max(deepest, depth);
  }
  return deepest;
}

/// No back end moves a load out of a loop that has barriers, so this does.
Value IndexEmitter::emitLookup(const Index::Atom &atom) {
  Value &value = knownLookups[Index::lookup(*atom.lookup, atom.base)];
  if (value)
    return value;
  OpBuilder::InsertionGuard guard(b);
  auto changesIn = [&](scf::ForOp loop) {
    return llvm::any_of(llvm::enumerate(variables), [&](auto variable) {
      return atom.base.dependsOn(variable.index()) &&
             !loop.isDefinedOutsideOfLoop(variable.value());
    });
  };
  IndexEmitter outside(b, variables, readTable), *indices = this;
  for (scf::ForOp loop;
       (loop = dyn_cast<scf::ForOp>(b.getBlock()->getParentOp())) && !changesIn(loop);) {
    b.setInsertionPoint(loop);
    indices = &outside;
  }
  auto [table, shift, limit] = *atom.lookup;
  Value entry = readTable(*indices, table, atom.base);
  Type type = b.getIntegerType(llvm::isInt<32>(limit) && llvm::isInt<32>(shift) ? 32 : 64);
  if (entry.getType().getIntOrFloatBitWidth() < type.getIntOrFloatBitWidth())
    entry = arith::ExtSIOp::create(b, type, entry);
  entry = b.createOrFold<arith::AddIOp>(entry, constantLike(b, entry.getType(), shift));
  value = arith::MinUIOp::create(b, entry, constantLike(b, entry.getType(), limit));
  return value = value.getType() == type ? value : arith::TruncIOp::create(b, type, value);
}

Value IndexEmitter::emitAtom(const Index::Atom &atom) {
  if (atom.variable)
    return variables[*atom.variable];
  if (atom.lookup)
    return emitLookup(atom);
  // Unsigned division is cheaper than floor division, so the base is first made non-negative by
  // adding whole periods.
  int64_t period = atom.divisor * std::max<int64_t>(atom.modulus, 1);
  int64_t lift = llvm::divideCeilSigned(std::max<int64_t>(-atom.base.min(), 0), period) * period;
  Type type = typeFor(atom.base + lift);
  Value value = emit(atom.base + lift, type);
  value = b.createOrFold<arith::DivUIOp>(value, constantLike(b, type, atom.divisor));
  if (atom.modulus)
    return b.createOrFold<arith::RemUIOp>(value, constantLike(b, type, atom.modulus));
  return b.createOrFold<arith::SubIOp>(value, constantLike(b, type, lift / atom.divisor));
}

Value IndexEmitter::emit(const Index &index, Type type) {
  if (index.isConstant())
    return constantLike(b, type, index.constant());
  Value &value = known[{type.getIntOrFloatBitWidth(), index}];
  if (value)
    return value;

  // The term that changes most often is added last, so that LLVM can hoist the rest out of the
  // loop.
  Index last = index.constant();
  if (last == 0)
    last = Index(*llvm::max_element(index.terms(), [&](const Index::Term &x, const Index::Term &y) {
      return depthOf(x.atom->variableMask) < depthOf(y.atom->variableMask);
    }));
  if (last != index)
    return value = arith::AddIOp::create(b, emit(index - last, type), emit(last, type));

  auto [atom, coefficient] = index.terms()[0];
  if (coefficient != 1)
    return value = arith::MulIOp::create(b, emit(Index({atom, 1}), type),
                                         constantLike(b, type, coefficient));
  value = emitAtom(*atom);
  if (value.getType() == type)
    return value;
  return value = type.isInteger(64) ? Value(arith::ExtSIOp::create(b, type, value))
                                    : arith::TruncIOp::create(b, type, value);
}

Value IndexEmitter::allHold(ArrayRef<Bound> bounds) {
  SmallVector<Bound> sorted(bounds);
  llvm::stable_sort(sorted, [&](const Bound &x, const Bound &y) {
    return depthOf(x.index.variableMask()) < depthOf(y.index.variableMask());
  });
  Value all;
  for (const auto &[index, extent] : sorted) {
    Value &holds = knownBounds[{extent, index}];
    if (!holds) {
      Type type = llvm::isInt<32>(extent) ? typeFor(index) : b.getI64Type();
      holds = arith::CmpIOp::create(b, arith::CmpIPredicate::ult, emit(index, type),
                                    constantLike(b, type, extent));
    }
    all = all ? arith::AndIOp::create(b, all, holds) : holds;
  }
  return all;
}

} // namespace chert
