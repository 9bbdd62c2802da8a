#include "targets/Emitter.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace chert {

Value constantLike(Emitter &b, Type type, int64_t value) {
  return arith::ConstantOp::create(
      b, b.getIntegerAttr(type, APInt(64, value).trunc(type.getIntOrFloatBitWidth())));
}

int64_t bytesOf(Type type) {
  auto vector = dyn_cast<VectorType>(type);
  return (vector ? vector.getNumElements() : 1) *
         getElementTypeOrSelf(type).getIntOrFloatBitWidth() / 8;
}

Type bitsType(Emitter &b, int64_t bytes) {
  if (bytes <= 4)
    return b.getIntegerType(bytes * 8);
  return VectorType::get(bytes / 4, b.getI32Type());
}

Value reinterpret(Emitter &b, Value value, Type type) {
  if (value.getType() == type)
    return value;
  auto asVector = [](Type some) {
    return isa<VectorType>(some) ? cast<VectorType>(some) : VectorType::get(1, some);
  };
  if (!isa<VectorType>(value.getType()))
    value = vector::BroadcastOp::create(b, asVector(value.getType()), value);
  if (value.getType() != asVector(type))
    value = vector::BitCastOp::create(b, asVector(type), value);
  return isa<VectorType>(type) ? value : vector::ExtractOp::create(b, value, 0);
}

Value offsetPointer(Emitter &b, Value pointer, Value bytes) {
  return LLVM::GEPOp::create(b, pointer.getType(), b.getI8Type(), pointer, bytes);
}

Value callIntrinsic(Emitter &b, Type result, const Twine &name, ValueRange arguments) {
  return LLVM::CallIntrinsicOp::create(b, result, b.getStringAttr(name), arguments).getResult(0);
}

void emitIf(Emitter &b, Value condition, function_ref<void()> body) {
  if (!condition)
    return body();
  auto branch = scf::IfOp::create(b, condition, /*withElseRegion=*/false);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(branch.thenBlock());
  body();
}

static int64_t lengthOf(Value value) {
  auto vector = dyn_cast<VectorType>(value.getType());
  return vector ? vector.getNumElements() : 1;
}

Value insertParameter(FunctionOpInterface kernel, unsigned place, Type type,
                      ArrayRef<NamedAttribute> attributes) {
  Builder b(kernel);
  auto types = llvm::to_vector(kernel.getArgumentTypes());
  unsigned count = types.size();
  types.insert(types.begin() + place, type);
  function_interface_impl::insertFunctionArguments(
      kernel, place, type, b.getDictionaryAttr(attributes), kernel.getLoc(), count,
      LLVM::LLVMFunctionType::get(b.getType<LLVM::LLVMVoidType>(), types));
  return kernel.getArgument(place);
}

Type groupType(Type element, int64_t count) {
  return count == 1 ? element : VectorType::get(count, element);
}

Value gather(Emitter &b, ArrayRef<Cell> cells) {
  Value first = cells[0].source;
  Type type = groupType(getElementTypeOrSelf(first), int64_t(cells.size()));
  if (cells.size() == 1)
    return isa<VectorType>(first.getType()) ? vector::ExtractOp::create(b, first, cells[0].index)
                                            : first;
  if (llvm::all_equal(cells))
    return vector::BroadcastOp::create(b, type, gather(b, cells[0]));

  llvm::SmallSetVector<Value, 4> sources;
  SmallVector<int64_t> mask;
  for (const Cell &cell : cells) {
    sources.insert(cell.source);
    mask.push_back(cell.index + (cell.source == first ? 0 : lengthOf(first)));
  }
  if (first.getType() == type && llvm::equal(mask, llvm::seq<int64_t>(lengthOf(first))))
    return first;
  if (sources.size() <= 2 && isa<VectorType>(first.getType()) &&
      sources.back().getType() == first.getType())
    return vector::ShuffleOp::create(b, first, sources.back(), mask);
  return vector::FromElementsOp::create(b, type, gatherAll(b, cells, 1));
}

SmallVector<Value> gatherAll(Emitter &b, ArrayRef<Cell> cells, int64_t size) {
  SmallVector<Value> groups;
  for (; !cells.empty(); cells = cells.drop_front(size))
    groups.push_back(gather(b, cells.take_front(size)));
  return groups;
}

Cells cellsOf(ValueRange groups) {
  Cells cells;
  for (Value group : groups)
    for (int64_t index = 0; index < lengthOf(group); ++index)
      cells.push_back({group, index});
  return cells;
}

SmallVector<Value> wordsOf(Emitter &b, Value value) {
  return gatherAll(b, cellsOf(reinterpret(b, value, bitsType(b, bytesOf(value.getType())))), 1);
}

Value pointerTo(Emitter &b, const GlobalAddress &address) {
  Value pointer =
      offsetPointer(b, offsetPointer(b, address.buffer, address.uniform), address.varying);
  return offsetPointer(b, pointer, constantLike(b, b.getI64Type(), address.constant));
}

} // namespace chert
