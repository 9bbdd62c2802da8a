// The symbols of a function, and what equations and inequalities between sizes teach about them.
#pragma once

#include "dialect/rock/Size.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <map>

namespace chert {

class SizeSolver {
public:
  /// Reads the declarations of the arguments.
  explicit SizeSolver(mlir::func::FuncOp function);

  /// False once an attempt has gone through without a change, or has failed.
  bool startAttempt();
  /// False once the attempt has changed a symbol, or has failed. The calls below then do nothing.
  bool goesOn() const { return state == State::Going; }
  bool hasFailed() const { return state == State::Failed; }

  void unify(const Size &a, const Size &b, mlir::Operation *op);
  /// The size must not be negative.
  void require(const Size &size, mlir::Operation *op);
  void fail(mlir::Operation *op, const llvm::Twine &message);

  llvm::ArrayRef<Sizes> argumentShapes() const { return shapes; }
  /// Those that could not become the bound of a symbol.
  const Sizes &requirements() const { return unproved; }

private:
  /// Of a symbol.
  struct Origin {
    size_t order;
    bool isNamed, hasTypical;
  };

  Size declare(mlir::BlockArgument argument, unsigned axis, mlir::Attribute declaration);
  /// Those of the size, the one that is most worth keeping last.
  llvm::SmallVector<Symbol> symbolsOf(const Size &size) const;
  void merge(const Symbol &lost, Symbol kept, mlir::Operation *op);
  bool eliminate(const Size &zero, bool needsProof);
  bool addDivisor(const Size &zero);
  bool tighten(const Size &natural);
  void replace(const Size::Values &values);

  mlir::func::FuncOp function;
  enum class State : uint8_t { Changed, Going, Failed } state = State::Changed;
  std::vector<Sizes> shapes;
  std::map<std::string, Origin> origins;
  /// What the bounds of eliminated symbols ask, and what this attempt has found.
  Sizes inherited, unproved;
};

} // namespace chert
