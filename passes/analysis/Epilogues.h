// Which values can be computed in the epilogue of a matmul or a reduction, while its result is
// still in registers, and which of them must be stored because another kernel reads them.
//
//   %p = gemm %a, %b          an anchor
//   %q = map %p, %bias        follows %p element by element: in its epilogue
//   %r = view %q (transpose)  likewise, at other coordinates
//   %s = map %q, %r           needs two elements of %p at once, so %q is a cut
#pragma once

#include "dialect/rock/Views.h"

#include "llvm/ADT/SetVector.h"

namespace chert {

/// Says that each element of a value depends on exactly one element of `root`, an anchor's result.
struct Origin {
  mlir::Value root;
  /// Where each element of `root` ends up in the value, in terms of
  /// `Index::variables(shapeOf(root))`.
  Position position;

  /// The op that the kernel is built round.
  mlir::Operation *anchor() const;
};

/// Where `position` in the source of a view, a scatter, an atomic sum or a `rock.expand_strides`
/// ends up, if in one place.
std::optional<Position> forwardPosition(mlir::Operation *op, const Position &position);

/// Whether each element goes to one element of a result, which has no others.
bool isOnlyReturned(mlir::Value value);
bool isAddedAtomically(mlir::Value result);

class EpilogueAnalysis {
public:
  explicit EpilogueAnalysis(mlir::Block &block);

  /// Whether a kernel is built round the op: a matmul, a reduction, or the first to hold some rows.
  bool isAnchor(mlir::Operation *op) const;
  /// Null for a value that is computed from memory wherever it is needed.
  const Origin *originOf(mlir::Value value) const;
  /// The anchor of the kernel that computes the value, or that makes the update. It may be null.
  mlir::Operation *anchorOf(mlir::Value value) const;
  /// The values with an origin that some other kernel reads.
  llvm::ArrayRef<mlir::Value> cuts() const { return stored.getArrayRef(); }

private:
  void visit(mlir::Operation *op);
  void visitScatter(rock::ScatterOp scatter);
  std::optional<Origin> originOfMap(rock::MapOp map) const;
  void cut(mlir::Value value);

  llvm::DenseMap<mlir::Value, Origin> origins;
  /// The number of the last op whose kernel must have run, or be running, for the value to exist.
  llvm::DenseMap<mlir::Value, int64_t> ready;
  /// For the updates of buffers that an epilogue makes. Whoever reads those reads memory.
  llvm::DenseMap<mlir::Value, mlir::Operation *> writers;
  llvm::SetVector<mlir::Value> stored;
  int64_t visited = 0;
};

} // namespace chert
