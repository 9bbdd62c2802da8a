#include "passes/distribute/Thread.h"
#include "passes/distribute/VectorAccess.h"

using namespace mlir;
using chert::tile::layoutOf;
using chert::tile::tileShape;

namespace chert {
namespace {

class SharedTile {
public:
  /// `origin` may use one more variable than a thread's own, whose value is `rank`.
  SharedTile(Thread &thread, Value base, Type type, IndexPair origin = {}, Pair repeats = {1, 1},
             ValueRange rank = {})
      : thread(thread), b(thread.b), indices(thread.indices({}, rank)), base(base), type(type),
        layout(layoutOf(type)), origin(std::move(origin)), repeats(repeats),
        element(getElementTypeOrSelf(type)) {}

  Cells load(const Layout &registers) {
    if (auto [row, pointers] = copyFor(registers, &SharedCopy::load); row)
      return cellsOf(llvm::map_to_vector(pointers, [&, row = row](Value pointer) {
        return reinterpret(b, row->load(b, *row, pointer), groupType(element, row->elements));
      }));
    std::vector<VectorAccess> vectors = vectorsOf(registers);
    if (repeats != Pair{1, 1} && tile::elementBytes(type) < 4)
      if (std::vector<VectorAccess> words = vectorsOf(registers, 4 / tile::elementBytes(type));
          words.size() < vectors.size())
        return pickFromWords(registers, loadVectors(registers, words, b.getI32Type()));
    return loadVectors(registers, vectors, element);
  }

  void store(ArrayRef<Cell> cells, const Layout &registers) {
    if (auto [row, pointers] = copyFor(registers, &SharedCopy::store); row) {
      for (auto [number, pointer] : llvm::enumerate(pointers))
        row->store(b, *row, pointer, gather(b, cells.slice(number * row->elements, row->elements)));
      return;
    }
    for (const VectorAccess &access : vectorsOf(registers)) {
      Value bits = gatherVector(b, access, cells);
      Value pointer = pointerTo(access.address);
      emitIf(b, indices.allHold(access.address.bounds),
             [&] { LLVM::StoreOp::create(b, bits, pointer, bytesOf(bits.getType())); });
    }
  }

private:
  /// The vectors' addresses count values of type `unit`.
  Cells loadVectors(const Layout &registers, ArrayRef<VectorAccess> vectors, Type unit) {
    size_t count = registers.fragmentSize() * registers.fragmentCount();
    return scatterVectors(b, vectors, count, unit, [&](const VectorAccess &access, Type bits) {
      Value pointer = pointerTo({access.address.offset * (bytesOf(unit) / bytesOf(element))});
      // A lane that overhangs the tile may read any value, but must stay in bounds.
      if (Value exists = indices.allHold(access.address.bounds))
        pointer = arith::SelectOp::create(b, exists, pointer, base);
      return LLVM::LoadOp::create(b, bits, pointer, bytesOf(bits));
    });
  }

  /// Where neighbouring lanes have neighbouring bytes, each loads the whole words in wide vectors,
  /// and shifts its own bytes out of them.
  Cells pickFromWords(const Layout &registers, ArrayRef<Cell> words) {
    IndexPair first = thread.placeIn(registers);
    int64_t bits = element.getIntOrFloatBitWidth();
    Cells cells;
    for (auto [place, word] : llvm::zip(registers.lanePlaces(), words)) {
      Index offset = addressOf({first[0] + place[0], first[1] + place[1]}).offset;
      Value shift = indices.emit(offset * bits % 32);
      Value own = arith::TruncIOp::create(b, b.getIntegerType(bits),
                                          arith::ShRUIOp::create(b, gather(b, word), shift));
      cells.push_back({b.createOrFold<arith::BitcastOp>(element, own)});
    }
    return cells;
  }

  Address addressOf(const IndexPair &inPart) const {
    Position place{{(inPart[0] + origin[0]) / repeats[0], (inPart[1] + origin[1]) / repeats[1]}};
    for (unsigned axis : {0, 1})
      place.require(place.coordinates[axis], tileShape(type)[axis]);
    return {layout.addressOf({place.coordinates[0], place.coordinates[1]}), place.bounds};
  }

  /// Their addresses count groups of `together` elements.
  std::vector<VectorAccess> vectorsOf(const Layout &registers, int64_t together = 1) const {
    return vectorize(registers, thread.placeIn(registers), together * tile::elementBytes(type),
                     /*aligned=*/true, [&](const IndexPair &place) {
                       Address address = addressOf(place);
                       return Address{address.offset / together, address.bounds};
                     });
  }

  /// Addresses that differ by whole periods of the swizzle share one register, and the difference
  /// becomes the instruction's immediate offset.
  Value pointerTo(const Address &address) {
    Index bytes = address.offset * tile::elementBytes(type);
    int64_t period = layout.swizzle.period();
    int64_t outside = llvm::divideFloorSigned(bytes.constant(), period) * period;
    Value &pointer = pointers[bytes - outside];
    if (!pointer)
      pointer =
          offsetPointer(b, base, applySwizzle(b, indices.emit(bytes - outside), layout.swizzle));
    return offsetPointer(b, pointer, constantI32(b, outside));
  }

  /// The widest copy instruction that moves more than a lane's plain vector, if any fits, and the
  /// lane's pointer for each use of it.
  template <typename Emit>
  std::pair<const SharedCopy *, SmallVector<Value>> copyFor(const Layout &registers,
                                                            Emit SharedCopy::*emit) {
    unsigned inner = tile::innerAxis(type);
    Digits own = registers.elements;
    own.append(registers.registers);
    own = simplify(own);
    int64_t plain = !own.empty() && own[0].axis == inner && own[0].stride == 1 ? own[0].size : 1;
    Pair extent = registers.extent(), shape = tileShape(type);
    bool isOwn =
        cast<LLVM::LLVMPointerType>(base.getType()).getAddressSpace() == sharedAddressSpace;
    if (!isOwn || repeats != Pair{1, 1} || origin[0].max() + extent[0] > shape[0] ||
        origin[1].max() + extent[1] > shape[1])
      return {};
    for (const SharedCopy &row : thread.kernel.instructions().sharedCopies) {
      if (!(row.*emit) || row.elementBytes != tile::elementBytes(type) || row.elements <= plain)
        continue;
      std::optional<Layout> pointed = row.pointersFor(registers, inner);
      if (!pointed || origin[inner].divisor() % pointed->fragmentSize() != 0 ||
          tile::panelShape(type)[inner] % pointed->fragmentSize() != 0)
        continue;
      IndexPair first = thread.placeIn(*pointed);
      return {&row, llvm::map_to_vector(llvm::seq(pointed->fragmentCount()), [&](int64_t number) {
                Pair step = placeOf(pointed->registers, number);
                return pointerTo(addressOf({first[0] + step[0], first[1] + step[1]}));
              })};
    }
    return {};
  }

  Thread &thread;
  Emitter &b;
  IndexEmitter indices;
  Value base;
  Type type;
  const Layout &layout;
  IndexPair origin;
  Pair repeats;
  Type element;
  std::map<Index, Value> pointers;
};

} // namespace

Value applySwizzle(Emitter &b, Value bytes, const Swizzle &swizzle) {
  if (swizzle.bits == 0)
    return bytes;
  Value source = arith::ShRUIOp::create(b, bytes, constantI32(b, swizzle.from - 4));
  return arith::XOrIOp::create(b, bytes,
                               arith::AndIOp::create(b, source, constantI32(b, swizzle.mask())));
}

void storeShared(Thread &thread, ArrayRef<Cell> cells, const Layout &layout, Value pointer,
                 Type shared) {
  SharedTile(thread, pointer, shared).store(cells, layout);
}

void emit(Thread &thread, tile::SharedLoadOp op) {
  SharedTile source(thread, thread.valueOf(op.getSource()), op.getSource().getType(),
                    {op.getOrigin()[0], op.getOrigin()[1]}, op.getRepeatCounts());
  thread.define(op, source.load(layoutOf(op.getType())));
}

void emit(Thread &thread, tile::ClusterLoadOp op) {
  int64_t cluster = thread.launch.cluster;
  Index firstRow = Index::variable(Thread::laneVariable + 1, cluster) * tileShape(op.getType())[0];
  Value base =
      thread.tma().inWorkgroup(thread.b, thread.valueOf(op.getSource()), int64_t(op.getRank()));
  SharedTile source(thread, base, op.getSource().getType(), {firstRow, 0}, /*repeats=*/{1, 1},
                    thread.rankAmong(cluster));
  thread.define(op, source.load(layoutOf(op.getType())));
}

void emit(Thread &thread, tile::SharedStoreOp op) {
  storeShared(thread, thread.tileOf(op.getValue()), layoutOf(op.getValue()),
              thread.valueOf(op.getTarget()), op.getTarget().getType());
}

/// A swizzle permutes chunks only within a row, so clearing whole rows can ignore it.
void emit(Thread &thread, tile::ClearRowsOp op) {
  Value tile = op.getTarget();
  Emitter &b = thread.b;
  constexpr int64_t chunkBytes = 16;
  auto [rows, columns] = tileShape(tile);
  int64_t bytes = tile::elementBytes(tile.getType());
  Value chunks = constantI32(b, columns * bytes / chunkBytes);
  auto clamp = [&](Value old, Value low) -> Value {
    return arith::MinSIOp::create(b, arith::MaxSIOp::create(b, thread.valueOf(old), low),
                                  constantI32(b, tileShape(tile)[0]));
  };
  Value begin = clamp(op.getBegin(), constantI32(b, 0));
  Value kept = arith::SubIOp::create(b, clamp(op.getEnd(), begin), begin);
  Value count =
      arith::MulIOp::create(b, arith::SubIOp::create(b, constantI32(b, rows), kept), chunks);
  emitIf(b, arith::CmpIOp::create(b, arith::CmpIPredicate::ne, count, constantI32(b, 0)), [&] {
    auto loop = scf::ForOp::create(b, thread.lane, count, constantI32(b, thread.chip.waveSize));
    b.setInsertionPointToStart(loop.getBody());
    Value row = arith::DivUIOp::create(b, loop.getInductionVar(), chunks);
    Value isBefore = arith::CmpIOp::create(b, arith::CmpIPredicate::ult, row, begin);
    row = arith::SelectOp::create(b, isBefore, row, arith::AddIOp::create(b, row, kept));
    Value chunk = arith::RemUIOp::create(b, loop.getInductionVar(), chunks);
    SmallVector<Index> place = Index::variables({rows, columns * bytes / chunkBytes});
    Index offset = layoutOf(tile).addressOf({place[0], place[1] * (chunkBytes / bytes)}) * bytes;
    Value zeros = arith::ConstantOp::create(b, b.getZeroAttr(bitsType(b, chunkBytes)));
    LLVM::StoreOp::create(
        b, zeros,
        offsetPointer(b, thread.valueOf(tile), IndexEmitter(b, {row, chunk}).emit(offset)),
        chunkBytes);
    b.setInsertionPointAfter(loop);
    thread.target.fenceAsyncProxy(b);
    thread.tma().waveBarrier(b);
  });
}

} // namespace chert
