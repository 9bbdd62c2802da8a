#include "passes/planning/LoadBalance.h"
#include "passes/schedule/Passes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace chert {

#define GEN_PASS_DEF_MAPGRIDPASS
#include "passes/schedule/Passes.h.inc"

namespace {

/// Unsigned arithmetic with constants.
struct Number {
  Emitter &b;
  Value value;

  template <typename Op>
  Number apply(Value other) const {
    return {b, b.createOrFold<Op>(value, other)};
  }
  Number operator+(const Number &other) const { return apply<arith::AddIOp>(other.value); }
  Number operator*(int64_t factor) const { return apply<arith::MulIOp>(constantI32(b, factor)); }
  Number operator/(int64_t divisor) const { return apply<arith::DivUIOp>(constantI32(b, divisor)); }
  Number operator%(int64_t modulus) const { return apply<arith::RemUIOp>(constantI32(b, modulus)); }

  /// `below` if this is under the limit, else `above`.
  Number choose(int64_t limit, const Number &below, const Number &above) const {
    Value isBelow =
        arith::CmpIOp::create(b, arith::CmpIPredicate::ult, value, constantI32(b, limit));
    return {b, b.createOrFold<arith::SelectOp>(isBelow, below.value, above.value)};
  }
};

/// The batch, row and column of the tile with this number, in Triton's grouped order. With a band
/// of 2, a grid of 3 x 3 is numbered
///
///   0 2 4
///   1 3 5
///   6 7 8
std::array<Value, 3> tileAt(Emitter &b, tile::GridOp grid, Value number) {
  int64_t rows = grid.getExtents()[1];
  int64_t columns = grid.getExtents()[2];
  int64_t band = std::min(int64_t(grid.getBand()), rows);
  Number all{b, number};
  bool isOneBatch = grid.getExtents()[0] == 1;
  Value batch = isOneBatch ? constantI32(b, 0) : (all / (rows * columns)).value;
  Number inBatch = isOneBatch ? all : all % (rows * columns);
  Number top = inBatch / (band * columns) * band;
  Number inBand = inBatch % (band * columns);
  int64_t lastBand = rows % band;
  if (lastBand == 0)
    return {batch, (top + inBand % band).value, (inBand / band).value};
  return {batch, (top + top.choose(rows - lastBand, inBand % band, inBand % lastBand)).value,
          top.choose(rows - lastBand, inBand / band, inBand / lastBand).value};
}

/// Renumbers the workgroups so that each chiplet, which has its own cache, gets consecutive tiles.
/// With 2 chiplets and runs of 4, workgroups 0, 2, 4 and 6 get tiles 0 to 3.
Value spreadOverChiplets(Emitter &b, Value workgroup, int64_t tiles, const Machine &machine) {
  // The hardware assigns workgroups to chiplets round-robin.
  int64_t chiplets = machine.chiplets();
  auto run = int64_t(llvm::bit_floor(uint64_t(std::min(machine.computeUnits, tiles) / chiplets)));
  if (chiplets == 1 || run < 2)
    return workgroup;
  Number dealt{b, workgroup};
  int64_t round = chiplets * run;
  Number spread = dealt / round * round + dealt % chiplets * run + dealt / chiplets % run;
  return dealt.choose(tiles / round * round, spread, dealt).value;
}

/// Opens the loop of a persistent workgroup, and gives the number of its tile in each round. For an
/// uneven grid every other round runs backwards: see LoadBalance.h.
Value enterRounds(Emitter &b, tile::GridOp grid, int64_t workgroups) {
  Value own = tile::IdOp::create(b, tile::Unit::Workgroup);
  auto seat = [&](Value round) -> Value {
    if (!grid.getUneven())
      return own;
    Value mirrored = arith::SubIOp::create(b, constantI32(b, workgroups - 1), own);
    return b.createOrFold<arith::SelectOp>(b.createOrFold<arith::TruncIOp>(b.getI1Type(), round),
                                           mirrored, own);
  };
  Value whole = constantI32(b, grid.getTileCount() / workgroups);
  Value hasMore = arith::CmpIOp::create(b, arith::CmpIPredicate::ult, seat(whole),
                                        constantI32(b, grid.getTileCount() % workgroups));
  Value rounds =
      arith::AddIOp::create(b, whole, arith::ExtUIOp::create(b, b.getI32Type(), hasMore));
  Value zero = constantI32(b, 0);
  auto loop = scf::ForOp::create(b, zero, rounds, constantI32(b, 1));
  b.setInsertionPointToStart(loop.getBody());
  Value round = loop.getInductionVar();
  Value before = arith::MulIOp::create(b, round, constantI32(b, workgroups));
  return arith::AddIOp::create(b, before, seat(round));
}

int64_t persistentWorkgroups(const TileKernel &kernel, tile::GridOp grid) {
  int64_t cluster = kernel.schedule.getCluster();
  Deal deal{std::min(grid.getTileCount(), kernel.machine.computeUnits / cluster * cluster),
            int64_t(grid.getBand())};
  if (ArrayRef<int64_t> extents = grid.getExtents(); grid.getUneven())
    deal = balanceRounds({extents[0], extents[1], extents[2]}, deal);
  grid.setBand(deal.band);
  return deal.workgroups;
}

LogicalResult mapGrid(TileKernel &kernel) {
  tile::GridOp grid = tile::gridOf(kernel.op);
  if (!grid)
    return success();
  // The launch APIs count a grid's threads in 32 bits.
  ArrayRef<int64_t> extents = grid.getExtents();
  if (double(extents[0]) * double(extents[1]) * double(extents[2]) *
          double(kernel.waves() * kernel.chip().waveSize) >=
      0x1p32)
    return kernel.op.emitError("needs more than 2^32 threads in one launch");

  Emitter b(grid.getLoc(), grid);
  int64_t workgroups = grid.getTileCount();
  Value number;
  if (tile::contains<tile::PipelineOp>(kernel.op)) {
    workgroups = persistentWorkgroups(kernel, grid);
    number = enterRounds(b, grid, workgroups);
  } else {
    number = tile::IdOp::create(b, tile::Unit::Workgroup);
    // Only in a kernel with dots do neighbouring tiles read the same data.
    if (tile::contains<tile::DotOp, tile::MmaOp>(grid) && !grid.getUneven())
      number = spreadOverChiplets(b, number, workgroups, kernel.machine);
  }
  std::array<Value, 3> place = tileAt(b, grid, number);
  IRRewriter(b).inlineBlockBefore(grid.getBody(), b.getBlock(), b.getInsertionPoint(), place);
  grid.erase();
  kernel.op.setWorkgroups(workgroups);
  return success();
}

struct MapGrid : TileKernelPass<impl::MapGridPassBase<MapGrid>, mapGrid> {};

} // namespace
} // namespace chert
