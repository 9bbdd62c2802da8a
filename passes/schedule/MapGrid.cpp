#include "passes/analysis/Dependences.h"
#include "passes/common/GridOrder.h"
#include "passes/planning/LoadBalance.h"
#include "passes/schedule/Builders.h"
#include "passes/schedule/Passes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace chert {

#define GEN_PASS_DEF_MAPGRIDPASS
#include "passes/schedule/Passes.h.inc"

namespace {

/// Renumbers the workgroups so that each chiplet, which has its own cache, gets consecutive tiles.
/// With 2 chiplets and runs of 4, workgroups 0, 2, 4 and 6 get tiles 0 to 3.
Value spreadOverChiplets(Emitter &b, Value workgroup, const Size &tiles, const Machine &machine) {
  // The hardware assigns workgroups to chiplets round-robin.
  int64_t chiplets = machine.chiplets();
  auto run = int64_t(
      llvm::bit_floor(uint64_t(std::min(machine.computeUnits, tiles.typical()) / chiplets)));
  if (chiplets == 1 || run < 2)
    return workgroup;
  Number dealt{b, workgroup};
  int64_t round = chiplets * run;
  Number spread = dealt / round * round + dealt % chiplets * run + dealt / chiplets % run;
  return choose(dealt.isUnder(tiles / round * round), spread, dealt).value;
}

/// Opens the loop of a persistent workgroup, and gives the number of its tile in each round. For an
/// uneven grid every other round runs backwards: see LoadBalance.h.
Value enterRounds(Emitter &b, tile::GridOp grid, Value limit, int64_t workgroups) {
  Value own = tile::IdOp::create(b, tile::Unit::Workgroup);
  auto seat = [&](Value round) -> Value {
    if (!grid.getUneven())
      return own;
    Value mirrored = arith::SubIOp::create(b, constantI32(b, workgroups - 1), own);
    return b.createOrFold<arith::SelectOp>(b.createOrFold<arith::TruncIOp>(b.getI1Type(), round),
                                           mirrored, own);
  };
  Size tiles = grid.getTileCount();
  Value whole = limit ? (Number{b, limit} / workgroups).value : emitSize(b, tiles / workgroups);
  Value rest = limit ? (Number{b, limit} % workgroups).value : emitSize(b, tiles % workgroups);
  Value hasMore = arith::CmpIOp::create(b, arith::CmpIPredicate::ult, seat(whole), rest);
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
  Deal deal{std::min(grid.getTileCount().most(), kernel.machine.computeUnits / cluster * cluster),
            int64_t(grid.getBand())};
  if (grid.getUneven() && !grid.getIrregular() && grid.getTileCount().isStatic())
    deal = balanceRounds(typicalOf(grid.getExtents()), deal);
  else if (int64_t rows = grid.getExtents()[1].typical(); grid.getUneven() && !grid.getIrregular())
    // A narrow last band would start its longest tiles too late.
    deal.band =
        std::max(deal.band, llvm::divideCeilSigned(rows, std::max<int64_t>(rows / deal.band, 1)));
  grid.setBand(deal.band);
  return deal.workgroups;
}

/// The rows and columns at which the grid ends early, if it does. What they follow from moves
/// behind the pipelines, so that the producer and the consumers each get a copy.
std::vector<Number> limitsOf(Emitter &b, tile::GridOp grid) {
  BackwardSlice slice(grid->getParentOp());
  for (Value limit : grid.getLimits())
    slice.add(limit.getDefiningOp());
  IRMapping copies;
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(*grid->getBlock())))
    if (slice.contains(op) && !isa<tile::SizeOp, tile::ConstantOp>(op))
      b.clone(*op, copies);
  std::vector<Number> limits;
  for (auto [limit, extent] : llvm::zip(grid.getLimits(), Sizes(grid.getExtents()).drop_front()))
    limits.push_back(lesser({b, copies.lookupOrDefault(limit)}, {b, emitSize(b, extent)}));
  return limits;
}

LogicalResult mapGrid(TileKernel &kernel) {
  tile::GridOp grid = tile::gridOf(kernel.op);
  if (!grid)
    return success();
  // The launch APIs count a grid's threads in 32 bits.
  Extents extents = grid.getExtents();
  if (llvm::product_of(typicalOf(extents), 1.0) * double(kernel.waves() * kernel.chip().waveSize) >=
      0x1p32)
    return kernel.op.emitError("needs more than 2^32 threads in one launch");

  if (int64_t cluster = kernel.cluster(); cluster > 1) {
    if (extents[1] % cluster != 0 || grid.getUneven() ||
        (!grid.getLimits().empty() && !kernel.isPersistent()) ||
        (kernel.isPersistent() && kernel.machine.computeUnits < cluster))
      return grid.emitOpError("needs rows that the cluster divides, and cannot be `uneven`");
    // A cluster's workgroups have consecutive tiles, which must lie in one column.
    grid.setBand(llvm::alignTo(grid.getBand(), cluster));
  }

  Emitter b(grid.getLoc(), grid);
  Size workgroups = grid.getTileCount();
  std::vector<Number> limits = limitsOf(b, grid);
  Value number, limit = limits.empty() ? Value() : (limits[0] * limits[1]).value;
  if (kernel.isPersistent()) {
    int64_t seats = persistentWorkgroups(kernel, grid);
    number = enterRounds(b, grid, limit, seats);
    workgroups = Size::min(workgroups, seats);
  } else {
    number = tile::IdOp::create(b, tile::Unit::Workgroup);
    // Only in a kernel with dots do neighbouring tiles read the same data.
    if (tile::contains<tile::DotOp, tile::MmaOp>(grid) && !grid.getUneven())
      number = spreadOverChiplets(b, number, workgroups, kernel.machine);
    if (limit)
      b.setInsertionPointToStart(scf::IfOp::create(b, Number{b, number}.isUnder(Number{b, limit}),
                                                   /*withElseRegion=*/false)
                                     .thenBlock());
  }
  auto band = int64_t(grid.getBand());
  std::array<Value, 3> place;
  if (limit) {
    auto [row, column] = tileAt({b, number}, limits[0], limits[1], band);
    place = {constantI32(b, 0), row, column};
  } else {
    place = tileAt({b, number}, extents, band);
  }
  IRRewriter(b).inlineBlockBefore(grid.getBody(), b.getBlock(), b.getInsertionPoint(), place);
  grid.erase();
  if (limit)
    eraseDeadOps(kernel.op);
  kernel.op.setWorkgroups(workgroups);
  return success();
}

struct MapGrid : TileKernelPass<impl::MapGridPassBase<MapGrid>, mapGrid> {};

} // namespace
} // namespace chert
