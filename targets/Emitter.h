// Building one thread's scalar and vector ops. The targets and the passes share these.
#pragma once

#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

namespace chert {

using Emitter = mlir::ImplicitLocOpBuilder;

constexpr unsigned globalAddressSpace = 1;
constexpr unsigned sharedAddressSpace = 3;

/// A place in a buffer, in bytes, as the sum of three parts. The two values are both i32, or both
/// i64 if the lanes of a wave may lie 2 GiB apart.
struct GlobalAddress {
  /// The start of the buffer. If i32 does not reach all of it, this may be a place near the lanes.
  mlir::Value buffer;
  /// No access goes further than this.
  int64_t bufferBytes;
  bool mayBeEmpty;
  /// The same in every lane.
  mlir::Value uniform;
  mlir::Value varying;
  int64_t constant;
  /// Whether no part is ever negative, so that each partial sum is inside the buffer too.
  bool ascends;
  int64_t alignment;
  /// Where this i1 is false, a load gives zero and a store does nothing. Null means always.
  mlir::Value exists;
};

mlir::Value constantLike(Emitter &b, mlir::Type type, int64_t value);
inline mlir::Value constantI32(Emitter &b, int64_t value) {
  return constantLike(b, b.getI32Type(), value);
}
/// The same bits as another scalar or vector type.
mlir::Value reinterpret(Emitter &b, mlir::Value value, mlir::Type type);
/// i8, i16, i32 or a vector of i32.
mlir::Type bitsType(Emitter &b, int64_t bytes);
int64_t bytesOf(mlir::Type type);
mlir::Value offsetPointer(Emitter &b, mlir::Value pointer, mlir::Value bytes);
mlir::Value pointerTo(Emitter &b, const GlobalAddress &address);
mlir::Value callIntrinsic(Emitter &b, mlir::Type result, const llvm::Twine &name,
                          mlir::ValueRange arguments);
/// Emits `body` under the condition, or always if that is null.
void emitIf(Emitter &b, mlir::Value condition, llvm::function_ref<void()> body);

/// Adds a parameter to an `llvm.func`, whose own `insertArgument` refuses a void result.
mlir::Value insertParameter(mlir::FunctionOpInterface kernel, unsigned place, mlir::Type type,
                            llvm::ArrayRef<mlir::NamedAttribute> attributes = {});

/// Names one element of a vector, or a scalar, without extracting it. Vectors are cut and joined
/// only where they are used, so moving elements about within a lane costs nothing.
struct Cell {
  mlir::Value source;
  int64_t index = 0;

  bool operator==(const Cell &) const = default;
};
using Cells = llvm::SmallVector<Cell, 0>;

/// A vector, or the scalar if `count` is 1.
mlir::Type groupType(mlir::Type element, int64_t count);
/// The cells as one value of that type.
mlir::Value gather(Emitter &b, llvm::ArrayRef<Cell> cells);
/// Gathers the cells in groups of `size`.
llvm::SmallVector<mlir::Value> gatherAll(Emitter &b, llvm::ArrayRef<Cell> cells, int64_t size);
Cells cellsOf(mlir::ValueRange groups);
/// The bits of a value as i32, lowest first.
llvm::SmallVector<mlir::Value> wordsOf(Emitter &b, mlir::Value value);

} // namespace chert
