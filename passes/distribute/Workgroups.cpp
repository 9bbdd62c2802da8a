// Synchronisation between workgroups.
#include "passes/distribute/Thread.h"

using namespace mlir;
using LLVM::AtomicOrdering;

namespace chert {

void emit(Thread &thread, tile::ClusterBarrierOp) {
  thread.tma().clusterBarrier(thread.b, /*publishes=*/true);
}

/// Every thread releases its stores, one counts for them all, and every thread of the last
/// workgroup acquires.
void emit(Thread &thread, tile::ArriveOp op) {
  Emitter &b = thread.b;
  StringRef scope = thread.target.deviceScope();
  auto equal = [&](Value x, Value y) -> Value {
    return arith::CmpIOp::create(b, arith::CmpIPredicate::eq, x, y);
  };
  Value zero = constantI32(b, 0), one = constantI32(b, 1);
  Value others = arith::SubIOp::create(b, thread.valueOf(op.getCount()), one);
  Value flag = thread.valueOf(op.getFlag());

  if (!op.getIfLast())
    LLVM::FenceOp::create(b, AtomicOrdering::release, scope);
  thread.barrier();
  emitIf(b, equal(thread.target.threadId(b), zero), [&] {
    Value counter = offsetPointer(
        b, thread.valueOf(op.getBuffer()),
        arith::MulIOp::create(b, thread.valueOf(op.getIndex()), constantI32(b, sizeof(int32_t))));
    auto update = [&](LLVM::AtomicBinOp how, Value value) -> Value {
      return LLVM::AtomicRMWOp::create(b, how, counter, value, AtomicOrdering::monotonic, scope);
    };
    Value before = update(LLVM::AtomicBinOp::add, op.getIfLast() ? zero : one);
    LLVM::StoreOp::create(b, before, flag);
    emitIf(b, equal(before, others), [&] { update(LLVM::AtomicBinOp::xchg, zero); });
  });
  thread.barrier();
  Value isLast =
      equal(thread.target.makeUniform(b, LLVM::LoadOp::create(b, b.getI32Type(), flag)), others);
  emitIf(b, isLast, [&] { LLVM::FenceOp::create(b, AtomicOrdering::acquire, scope); });
  thread.loads.clear();
  thread.define(op, isLast);
}

} // namespace chert
