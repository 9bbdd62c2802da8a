// Index expressions as integer ops.
#pragma once

#include "dialect/rock/Views.h"
#include "targets/Emitter.h"

#include <map>

namespace chert {

/// Caches the values that it emits, so one emitter must stay within one block.
class IndexEmitter {
public:
  /// Loads an entry of a kernel's argument, with an emitter for the place where that is to be.
  using TableReader = std::function<mlir::Value(IndexEmitter &, unsigned table, const Index &)>;

  /// Gives the i64 that holds a size of one atom.
  using SizeReader = std::function<mlir::Value(const Size &)>;

  /// Variable `i` is the i32 `variables[i]`.
  IndexEmitter(Emitter &b, llvm::ArrayRef<mlir::Value> variables, TableReader readTable = nullptr,
               SizeReader readSize = nullptr)
      : b(b), variables(variables), readTable(std::move(readTable)), readSize(std::move(readSize)) {
  }

  mlir::Value emit(const Index &index, mlir::Type type);
  mlir::Value emit(const Index &index) { return emit(index, b.getI32Type()); }
  /// An i1 that is true where all the bounds hold, or null if there are no bounds.
  mlir::Value allHold(llvm::ArrayRef<Bound> bounds);

  /// i32 if that holds every value, else i64.
  mlir::Type typeFor(const Index &index) const;

private:
  mlir::Value emitSize(const Size &size, mlir::Type type);
  mlir::Value emitAtom(const Index::Atom &atom);
  mlir::Value emitLookup(const Index::Atom &atom);
  /// The number of regions round the innermost of the variables.
  unsigned depthOf(uint64_t variableMask) const;

  Emitter &b;
  llvm::SmallVector<mlir::Value> variables;
  TableReader readTable;
  SizeReader readSize;
  std::map<Index, mlir::Value> knownLookups;
  std::map<std::pair<unsigned, Index>, mlir::Value> known;
  std::map<std::pair<Index, Index>, mlir::Value> knownBounds;
};

} // namespace chert
