// Evaluating views and maps for one tile: this is where prologues and epilogues come from.
//
// For example, a tile of `relu(gemm + broadcast(bias))` becomes a 1xN `tile.load` of the bias,
// whose access holds the view, and one `tile.map` that adds it to the accumulator and clamps.
#pragma once

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "passes/analysis/Epilogues.h"
#include "passes/common/GridOrder.h"
#include "passes/common/MapBuilder.h"

namespace chert {

/// One tile of a batch of matrices. Positions within it are in terms of `Index::variables(shape)`.
struct Window {
  Extents shape;
  Pair tile;
  std::array<mlir::Value, 3> block;

  Position everything() const { return {Index::variables(shape)}; }
};

/// A kernel on tensors, and the kernel on buffers that is being built from it.
class KernelBuilder {
public:
  KernelBuilder(mlir::func::FuncOp source, tile::KernelOp target);

  /// The buffer of an argument or of a constant, or null.
  mlir::Value bufferOf(mlir::Value tensor);

  /// A tile of any tensor outside the anchor's epilogue. Elements beyond the window's edge are
  /// unspecified.
  mlir::Value tileOf(mlir::Value tensor, const Window &window, const Position &position,
                     mlir::Type element);
  /// An element of a vector of i32, or of a matrix.
  mlir::Value scalarOf(mlir::Value tensor, mlir::Value batch, mlir::Value row = nullptr);
  /// The number of each row or of each column of the window.
  mlir::Value coordinates(const Window &window, unsigned axis);
  /// Whether each row or each column lies before the window's edge.
  mlir::Value inside(const Window &window, unsigned axis);
  /// The tile, with zero beyond the window's edge on one axis.
  mlir::Value clearBeyond(mlir::Value tile, const Window &window, unsigned axis);

  /// Stores the results that follow from `root`, an anchor's result, given the tile of it that lies
  /// at `coordinates`. With a filter, only those that pass it.
  void storeResults(mlir::Value root, mlir::Value tile, const Window &window,
                    llvm::ArrayRef<Index> coordinates,
                    llvm::function_ref<bool(mlir::Value)> filter = nullptr);
  /// What a result's buffer holds so far.
  mlir::Value loadResult(unsigned number, const Window &window, const Position &position);
  void storeResult(unsigned number, mlir::Value tile, const Window &window,
                   const Position &position);

  /// Emits a `tile.grid`, and leaves the builder inside it.
  std::array<mlir::Value, 3> enterGrid(const Extents &extents, int64_t band, bool uneven = false);

  mlir::func::FuncOp source;
  tile::KernelOp target;
  EpilogueAnalysis epilogues;
  /// The tiles of values in the anchor's epilogue that have been computed already.
  llvm::DenseMap<mlir::Value, mlir::Value> computed;
  Emitter b;

private:
  void addToResult(unsigned number, mlir::Value terms, Window window, Position position);
  void reduceTiles(rock::ReduceTilesOp op, mlir::Value tile, const Window &window);
  mlir::Value resultBuffer(unsigned number);
  Access resultAccess(unsigned number, const Window &window, const Position &position);

  llvm::DenseMap<mlir::Value, mlir::Value> buffers;
};

/// Inlines the ops behind some elements into one map, and emits the loads that it needs.
class Fusion {
public:
  Fusion(KernelBuilder &kernel, const Window &window)
      : map(kernel.b), kernel(kernel), window(window) {}

  /// Says that the anchor's result `root` is in this tile, at these coordinates.
  void bind(mlir::Value root, mlir::Value tile, llvm::ArrayRef<Index> coordinates);
  /// Where the window lies in a value that follows the bound result.
  Position positionOf(mlir::Value value) const;
  mlir::Value element(mlir::Value tensor, const Position &position);
  /// An element of 4 bits, in half 0 or 1 of a byte.
  mlir::Value nibble(mlir::Value tensor, const Position &position, int64_t half);
  /// The byte of a buffer that has these two elements of 4 bits as its halves, or null.
  mlir::Value storedPair(mlir::Value tensor, Position low, Position high);
  /// Whether all the bounds hold.
  mlir::Value holds(llvm::ArrayRef<Bound> bounds);

  MapBuilder map;

private:
  struct Request {
    Position position;
    mlir::Value scalar;
  };

  Request &request(mlir::Value value, const Position &position);
  /// The element of each operand that one element of the op's result needs.
  llvm::SmallVector<std::pair<mlir::Value, Position>, 2> needs(mlir::Value value,
                                                               const Position &position);
  mlir::Value compute(mlir::Value value, const Position &position);
  mlir::Value load(mlir::Value tensor, const Position &position);
  template <typename Op, typename... Operands>
  mlir::Value accessTile(Access access, mlir::Type element, Operands... operands);

  KernelBuilder &kernel;
  Window window;
  mlir::Value boundRoot, boundTile;
  llvm::SmallVector<Index> boundAt;
  llvm::DenseMap<mlir::Value, std::vector<Request>> requests;
};

/// How an element lies in a buffer: those of 1 and 4 bits are in bytes.
mlir::Type storageType(mlir::Type element);
/// Where a tensor's element is, given that its buffer may pack two in a byte.
Access accessTo(mlir::Value tensor, const Extents &shape, const Position &position);

} // namespace chert
