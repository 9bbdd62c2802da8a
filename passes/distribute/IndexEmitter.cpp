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

Value IndexEmitter::emitSize(const Size &size, Type type) {
  Value sum = constantLike(b, type, size.constant());
  for (const Size::Term &term : size.terms()) {
    Value product = constantLike(b, type, term.coefficient);
    for (const auto &atom : term.factors) {
      Value factor = readSize(Size(Size::Term{{atom}, 1}));
      // By way of i32, LLVM learns that a narrow multiplication will do.
      if (type.isInteger(32) || (atom->least >= 0 && llvm::isInt<32>(atom->most)))
        factor = arith::TruncIOp::create(b, b.getI32Type(), factor);
      if (factor.getType() != type)
        factor = arith::ExtUIOp::create(b, type, factor);
      product = b.createOrFold<arith::MulIOp>(factor, product);
    }
    sum = b.createOrFold<arith::AddIOp>(product, sum);
  }
  return sum;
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
  IndexEmitter outside(b, variables, readTable, readSize), *indices = this;
  for (scf::ForOp loop;
       (loop = dyn_cast<scf::ForOp>(b.getBlock()->getParentOp())) && !changesIn(loop);) {
    b.setInsertionPoint(loop);
    indices = &outside;
  }
  auto [table, shift, limit] = *atom.lookup;
  Value entry = readTable(*indices, table, atom.base);
  Type type =
      b.getIntegerType(typeFor(limit).isInteger(32) && typeFor(shift).isInteger(32) ? 32 : 64);
  if (entry.getType().getIntOrFloatBitWidth() < type.getIntOrFloatBitWidth())
    entry = arith::ExtSIOp::create(b, type, entry);
  entry = b.createOrFold<arith::AddIOp>(entry, emitSize(shift, entry.getType()));
  value = arith::MinUIOp::create(b, entry, emitSize(limit, entry.getType()));
  return value = value.getType() == type ? value : arith::TruncIOp::create(b, type, value);
}

Value IndexEmitter::emitAtom(const Index::Atom &atom) {
  if (atom.variable)
    return variables[*atom.variable];
  if (atom.lookup)
    return emitLookup(atom);
  // Unsigned division is cheaper than floor division, so the base is first made non-negative by
  // adding whole periods.
  Size steps = atom.modulus == 0 ? 1 : atom.modulus, period = atom.divisor * steps;
  Size periods = ceilDiv(Size::max(-atom.base.lowest(), 0), period);
  Index lifted = atom.base + periods * period;
  Type type = typeFor(period).isInteger(32) ? typeFor(lifted) : b.getI64Type();
  Value value = emit(lifted, type);
  value = b.createOrFold<arith::DivUIOp>(value, emitSize(Size::max(atom.divisor, 1), type));
  if (atom.modulus != 0)
    return b.createOrFold<arith::RemUIOp>(value, emitSize(Size::max(atom.modulus, 1), type));
  return b.createOrFold<arith::SubIOp>(value, emitSize(periods, type));
}

Value IndexEmitter::emit(const Index &index, Type type) {
  if (index.isConstant())
    return constantLike(b, type, index.constant());
  Value &value = known[{type.getIntOrFloatBitWidth(), index}];
  if (value)
    return value;
  if (index.isUniform())
    return value = emitSize(index.uniform(), type);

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
    return value = arith::MulIOp::create(b, emit(Index({atom, 1}), type), emit(coefficient, type));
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
      Type type = llvm::isInt<32>(extent.most()) ? typeFor(index) : b.getI64Type();
      holds = arith::CmpIOp::create(b, arith::CmpIPredicate::ult, emit(index, type),
                                    emit(extent, type));
    }
    all = all ? arith::AndIOp::create(b, all, holds) : holds;
  }
  return all;
}

} // namespace chert
