// Which values can be computed where a product or a reduction leaves its result: in registers.
#pragma once

#include "dialect/rock/Views.h"

#include "llvm/ADT/SetVector.h"

namespace chert {

/// The ops that a kernel is built round.
inline bool isAnchor(mlir::Operation *op) {
  return llvm::isa<rock::GemmOp, rock::AttentionOp, rock::ReduceOp>(op);
}

/// Each element of a value follows from one element of an anchor's result, and no other of them.
struct Origin {
  mlir::Value root;
  /// In the value, in terms of `Index::variables(shapeOf(root))`.
  Position position;
};

/// Where `position` in the source of a view or of `rock.expand_strides` ends up, if in one place.
std::optional<Position> forwardPosition(mlir::Operation *op, const Position &position);

class Flow {
public:
  explicit Flow(mlir::Block &block);

  /// Null for a value that is computed from memory wherever it is needed.
  const Origin *originOf(mlir::Value value) const;
  /// The values with an origin that some other kernel reads.
  llvm::ArrayRef<mlir::Value> cuts() const { return stored.getArrayRef(); }

private:
  void visit(mlir::Operation *op);
  std::optional<Origin> originOfMap(rock::MapOp map) const;
  void cut(mlir::Value value);

  llvm::DenseMap<mlir::Value, Origin> origins;
  /// The number of the last op whose kernel must have run, or be running, for the value to exist.
  llvm::DenseMap<mlir::Value, int64_t> ready;
  llvm::SetVector<mlir::Value> stored;
  int64_t visited = 0;
};

} // namespace chert
