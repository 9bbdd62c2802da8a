// One thread's program while it is being built, and the ops' translations into it.
#pragma once

#include "passes/Kernel.h"
#include "passes/distribute/IndexEmitter.h"
#include "passes/distribute/Registers.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

namespace chert {

class Thread {
public:
  /// Starts `function`, whose parameters are the buffers of `kernel`.
  Thread(mlir::func::FuncOp kernel, mlir::LLVM::LLVMFuncOp function, const Chip &chip,
         Launch launch);

  void emitBlock(mlir::Block &block);

  /// Scalars, and pointers for buffers and for tiles in shared memory.
  mlir::Value valueOf(mlir::Value old) const { return values.lookup(old); }
  void define(mlir::Value old, mlir::Value value) { values.map(old, value); }
  const Cells &tileOf(mlir::Value old) const { return tiles.at(old); }
  void define(mlir::Value old, Cells cells) { tiles[old] = std::move(cells); }

  // An index is in terms of a tile's number, then of these, then of any others.
  static constexpr unsigned waveVariable = Access::firstPlaceVariable;
  static constexpr unsigned laneVariable = waveVariable + 1;
  Index waveIndex() const { return Index::variable(waveVariable, workingWaves); }
  Index laneIndex() const { return Index::variable(laneVariable, chip.waveSize); }
  /// Of this thread's first element.
  IndexPair placeIn(const Layout &layout) const;
  /// `block` is old values, or empty.
  IndexEmitter indices(llvm::ArrayRef<mlir::Value> block = {}, mlir::ValueRange others = {});
  mlir::Value sharedPointer(int64_t offset);

  Emitter b;
  const Chip &chip;
  const Target &target;
  mlir::LLVM::LLVMFuncOp function;
  Launch launch;
  mlir::Value lane, wave;
  /// All but a producer's.
  int64_t workingWaves;
  /// Set where only one lane runs, so that lanes cannot exchange values.
  bool isAlone = false;
  /// A matrix unit reads shared memory behind the threads' backs.
  bool hasEngines = false;
  /// While in a `tile.roles`.
  int64_t teams = 0;
  /// What has been loaded since the last store: by block, buffer, tile and width, then by address.
  /// The windows of a stencil overlap, and ptxas joins no loads that are predicated.
  llvm::DenseMap<
      std::tuple<mlir::Block *, mlir::Value, mlir::Value, mlir::Value, mlir::Value, mlir::Type>,
      std::map<std::vector<Index>, mlir::Value>>
      loads;
  /// For each ring: where this thread is in it.
  llvm::DenseMap<mlir::Value, std::array<mlir::Value, 3>> cursors;

private:
  void emitOp(mlir::Operation &op);
  void emitLoop(mlir::scf::ForOp loop);
  void emitBranch(mlir::scf::IfOp branch);
  llvm::SmallVector<mlir::Type> flatTypes(mlir::TypeRange types);
  llvm::SmallVector<mlir::Value> flatten(mlir::ValueRange old);
  /// Gives what is left of `flat`.
  mlir::ValueRange unflatten(mlir::ValueRange old, mlir::ValueRange flat);

  mlir::IRMapping values;
  llvm::DenseMap<mlir::Value, Cells> tiles;
  mlir::Value sharedBase;
};

// Elementwise.cpp
void emit(Thread &thread, tile::MapOp op);
void emit(Thread &thread, tile::ReduceOp op);
void emit(Thread &thread, tile::IndexOp op);
void emit(Thread &thread, tile::InsideOp op);
Cells readRegisters(Thread &thread, mlir::Value source, const Layout &layout, Pair origin);

// GlobalMemory.cpp
void emit(Thread &thread, tile::LoadOp op);
void emit(Thread &thread, tile::StoreOp op);
void emit(Thread &thread, tile::CopyOp op);

// SharedMemory.cpp
mlir::Value applySwizzle(Emitter &b, mlir::Value bytes, const Swizzle &swizzle);
void emit(Thread &thread, tile::ReadOp op);
void emit(Thread &thread, tile::WriteOp op);
void clearRowsOutside(Thread &thread, mlir::Value tile, mlir::Value begin, mlir::Value end);
void writeShared(Thread &thread, llvm::ArrayRef<Cell> cells, const Layout &layout,
                 mlir::Value pointer, mlir::Type shared);

// Products.cpp
void emit(Thread &thread, tile::DotOp op);
void emit(Thread &thread, tile::WaitDotsOp op);

// Roles.cpp
void emit(Thread &thread, tile::RolesOp op);
void emit(Thread &thread, tile::RingOp op);
void emit(Thread &thread, tile::AcquireOp op);
void emit(Thread &thread, tile::AwaitOp op);
void emit(Thread &thread, tile::ReleaseOp op);
void emit(Thread &thread, tile::SkipOp op);
void emit(Thread &thread, tile::TakeTurnOp op);
void emit(Thread &thread, tile::PassTurnOp op);
void emit(Thread &thread, tile::TensorLoadOp op);
void emit(Thread &thread, tile::TensorStoreOp op);

} // namespace chert
