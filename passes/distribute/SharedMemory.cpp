#include "passes/distribute/Pieces.h"
#include "passes/distribute/Thread.h"
#include "targets/amdgpu/Amdgpu.h"
#include "targets/nvptx/Nvptx.h"

using namespace mlir;
using chert::tile::layoutOf;
using chert::tile::tileShape;

namespace chert {
namespace {

class SharedTile {
public:
  SharedTile(Thread &thread, Value base, Type type, Pair origin = {})
      : thread(thread), b(thread.b), indices(thread.indices()), base(base), type(type),
        layout(layoutOf(type)), origin(origin), element(getElementTypeOrSelf(type)) {}

  std::vector<Piece> piecesOf(const Layout &registers) {
    return joinPieces(registers, thread.placeIn(registers), tile::elementBytes(type),
                      /*aligned=*/true, [&](const IndexPair &inPart) {
                        Position place{{inPart[0] + origin[0], inPart[1] + origin[1]}};
                        for (unsigned axis : {0, 1})
                          place.require(place.coordinates[axis], tileShape(type)[axis]);
                        return Address{
                            layout.addressOf({place.coordinates[0], place.coordinates[1]}),
                            place.bounds};
                      });
  }

  /// Whole periods of the swizzle become the instruction's own offset, and share one register.
  Value pointerTo(const Piece &piece) {
    Index bytes = piece.address.offset * tile::elementBytes(type);
    int64_t period = layout.swizzle.period();
    int64_t outside = llvm::divideFloorSigned(bytes.constant(), period) * period;
    Value &pointer = pointers[bytes - outside];
    if (!pointer)
      pointer =
          offsetPointer(b, base, applySwizzle(b, indices.emit(bytes - outside), layout.swizzle));
    return offsetPointer(b, pointer, constantI32(b, outside));
  }

  Cells read(const Layout &registers) {
    size_t count = registers.fragmentSize() * registers.fragmentCount();
    if (std::optional<Layout> rows = asMatrices(registers)) {
      SmallVector<Value> pairs;
      for (const Piece &piece : piecesOf(*rows))
        for (Value word : nvptx::loadMatrices(b, pointerTo(piece)))
          pairs.push_back(reinterpret(b, word, groupType(element, 2)));
      return cellsOf(pairs);
    }
    if (std::optional<Layout> across = asTransposed(registers)) {
      SmallVector<Value> quads;
      for (const Piece &piece : piecesOf(*across))
        quads.push_back(
            reinterpret(b, amdgpu::readTransposed(b, pointerTo(piece)), groupType(element, 4)));
      return cellsOf(quads);
    }
    return scatterPieces(b, piecesOf(registers), count, element,
                         [&](const Piece &piece, Type bits) {
                           return LLVM::LoadOp::create(b, bits, pointerTo(piece), bytesOf(bits));
                         });
  }

  void write(ArrayRef<Cell> cells, const Layout &registers) {
    if (std::optional<Layout> rows = asMatrices(registers)) {
      for (auto [number, piece] : llvm::enumerate(piecesOf(*rows))) {
        auto words =
            llvm::map_to_vector(gatherAll(b, cells.slice(8 * number, 8), 2),
                                [&](Value pair) { return reinterpret(b, pair, b.getI32Type()); });
        nvptx::storeMatrices(b, pointerTo(piece), words);
      }
      return;
    }
    for (const Piece &piece : piecesOf(registers)) {
      Value bits = gatherPiece(b, piece, cells);
      Value pointer = pointerTo(piece);
      emitIf(b, indices.allHold(piece.address.bounds),
             [&] { LLVM::StoreOp::create(b, bits, pointer, bytesOf(bits.getType())); });
    }
  }

private:
  /// Where two fragments of a sum are four 8x8 matrices: the rows that the lanes then point at.
  std::optional<Layout> asMatrices(const Layout &registers) const {
    auto pairs = splitDigits(registers.registers, 2);
    if (!thread.chip.has(Capability::Wgmma) || tile::elementBytes(type) != 2 ||
        tile::innerAxis(type) != 1 || registers.elements != Digits{{2, 1, 1}, {2, 0, 8}} ||
        registers.lanes != Digits{{4, 1, 2}, {8, 0, 1}} || !pairs ||
        pairs->first != Digits{{2, 1, 8}})
      return std::nullopt;
    return Layout{{{8, 1, 1}}, pairs->second, {{16, 0, 1}, {2, 1, 8}}, registers.waves};
  }

  /// Where 16 lanes lie along a row and each wants four rows: what they point at to get that.
  std::optional<Layout> asTransposed(const Layout &registers) const {
    unsigned inner = tile::innerAxis(type);
    auto lanes = splitDigits(registers.lanes, 16);
    auto elements = splitDigits(registers.elements, 4);
    if (!thread.chip.has(Capability::TransposingReads) || tile::elementBytes(type) != 2 || !lanes ||
        !elements || lanes->first != Digits{{16, inner, 1}} ||
        elements->first != Digits{{4, inner ^ 1, 1}})
      return std::nullopt;
    Layout across{
        {{4, inner, 1}}, elements->second, {{4, inner, 4}, {4, inner ^ 1, 1}}, registers.waves};
    across.registers.append(registers.registers);
    across.lanes.append(lanes->second);
    return across;
  }

  Thread &thread;
  Emitter &b;
  IndexEmitter indices;
  Value base;
  Type type;
  const Layout &layout;
  Pair origin;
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

void emit(Thread &thread, tile::ReadOp op) {
  Value source = op.getSource();
  Pair origin{op.getOrigin()[0], op.getOrigin()[1]};
  const Layout &layout = layoutOf(op.getType());
  thread.define(
      op, isa<TensorType>(source.getType())
              ? readRegisters(thread, source, layout, origin)
              : SharedTile(thread, thread.valueOf(source), source.getType(), origin).read(layout));
}

void writeShared(Thread &thread, ArrayRef<Cell> cells, const Layout &layout, Value pointer,
                 Type shared) {
  SharedTile(thread, pointer, shared).write(cells, layout);
}

/// Every wave clears them all, and so waits for no other. Whole rows need no swizzle.
void clearRowsOutside(Thread &thread, Value tile, Value oldBegin, Value oldEnd) {
  Emitter &b = thread.b;
  constexpr int64_t chunkBytes = 16;
  auto [rows, columns] = tileShape(tile);
  int64_t bytes = tile::elementBytes(tile.getType());
  Value chunks = constantI32(b, columns * bytes / chunkBytes);
  Value begin = thread.valueOf(oldBegin);
  Value kept = arith::SubIOp::create(b, thread.valueOf(oldEnd), begin);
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
    nvptx::fenceEngines(b);
    nvptx::waveBarrier(b);
  });
}

void emit(Thread &thread, tile::WriteOp op) {
  writeShared(thread, thread.tileOf(op.getValue()), layoutOf(op.getValue()),
              thread.valueOf(op.getTarget()), op.getTarget().getType());
}

} // namespace chert
