// The schedule for chips with a copy engine. The producer and the consumers each run their own copy
// of the tile program's loops, and meet at rings: a stage becomes `acquire` and `tensor_load` in
// the one, and `await` and `release` in the other. Workgroups stay, and take piece after piece.
#include "passes/schedule/Rings.h"
#include "passes/schedule/Schedules.h"

using namespace mlir;
using chert::tile::tileShape;

namespace chert {
namespace {

bool dependsOn(Value value, Value source) {
  Operation *op = value.getDefiningOp();
  if (auto loop = scf::getForInductionVarOwner(value))
    return dependsOn(loop.getLowerBound(), source) || dependsOn(loop.getUpperBound(), source);
  return value == source || (op && llvm::any_of(op->getOperands(), [&](Value operand) {
                               return dependsOn(operand, source);
                             }));
}

class RoleScheduler {
public:
  explicit RoleScheduler(Workgroup &group)
      : group(group), grid(group.grid), b(grid.getLoc(), grid),
        takesTurns(group.config.schedule == Schedule::PingPong),
        teams(group.waves / group.instruction->waves() * (takesTurns ? 2 : 1)) {}

  Launch run() {
    rings = makeRings(b, group, teams);
    chooseMulticast();
    launch.block = (teams + 1) * group.instruction->waves() * group.chip().waveSize;
    launch.grid =
        std::min(piecesOf(grid), group.machine.computeUnits / launch.cluster * launch.cluster);
    if (grid.getUneven())
      launch.grid = balanceRounds(grid, launch.grid);

    auto roles = tile::RolesOp::create(b, uint64_t(teams));
    b.createBlock(&roles.getProducer());
    IRMapping mapping;
    mapping.map(grid.getBody()->getArguments(), enterPieces(constantI32(b, 0), 1));
    emitProducer(*grid.getBody(), mapping);
    b.createBlock(&roles.getConsumer());
    emitConsumer(roles);
    return launch;
  }

private:
  bool isSharedByRows(tile::StageOp stage) {
    Value row = grid.getBody()->getArgument(1);
    return launch.cluster > 1 && isa<tile::DotOp>(*stage->user_begin()) &&
           llvm::none_of(tile::plainLoad(stage).getBlock(),
                         [&](Value index) { return dependsOn(index, row); });
  }

  /// The workgroups of a cluster have neighbouring rows, and must take the same steps.
  void chooseMulticast() {
    int64_t size = std::max<int64_t>(group.config.cluster, 1);
    if (grid.getExtents()[1] % size != 0 || grid.getUneven() || group.machine.computeUnits < size) {
      if (size > 1)
        emitRemark(grid.getLoc(), "no cluster is formed: the rows of tiles do not pair up");
      return;
    }
    launch.cluster = size;
    for (Ring &ring : rings)
      ring.barriers.setMulticast(
          llvm::any_of(ring.stages, [&](tile::StageOp stage) { return isSharedByRows(stage); }));
  }

  /// Opens the loop over this workgroup's pieces. Uneven ones are dealt back and forth.
  std::array<Value, 3> enterPieces(Value firstRound, int64_t stride) {
    Value own = tile::IdOp::create(b, tile::Unit::Workgroup);
    auto seat = [&](Value round) -> Value {
      if (!grid.getUneven())
        return own;
      Value mirrored = arith::SubIOp::create(b, constantI32(b, launch.grid - 1), own);
      return b.createOrFold<arith::SelectOp>(b.createOrFold<arith::TruncIOp>(b.getI1Type(), round),
                                             mirrored, own);
    };
    Value whole = constantI32(b, piecesOf(grid) / launch.grid);
    Value hasMore = arith::CmpIOp::create(b, arith::CmpIPredicate::ult, seat(whole),
                                          constantI32(b, piecesOf(grid) % launch.grid));
    Value rounds =
        arith::AddIOp::create(b, whole, arith::ExtUIOp::create(b, b.getI32Type(), hasMore));
    auto loop = scf::ForOp::create(b, firstRound, rounds, constantI32(b, stride));
    b.setInsertionPointToStart(loop.getBody());
    Value round = loop.getInductionVar();
    Value before = arith::MulIOp::create(b, round, constantI32(b, launch.grid));
    return pieceOf(b, grid, arith::AddIOp::create(b, before, seat(round)));
  }

  std::pair<Ring *, size_t> ringOf(tile::StageOp stage) {
    Ring &ring =
        *llvm::find_if(rings, [&](Ring &r) { return llvm::is_contained(r.stages, stage); });
    return {&ring, llvm::find(ring.stages, stage) - ring.stages.begin()};
  }

  /// Copies the loops, the stages and whatever one thread can compute.
  void emitProducer(Block &block, IRMapping &mapping) {
    auto isKnown = [&](Value value) {
      return mapping.contains(value) || !grid->isAncestor(value.getParentBlock()->getParentOp());
    };
    auto isScalar = [](Type type) {
      return type.isInteger() || (isa<TensorType>(type) && tileShape(type) == Pair{1, 1});
    };
    Value slot;
    for (Operation &op : block) {
      if (auto loop = dyn_cast<scf::ForOp>(op)) {
        auto copy = scf::ForOp::create(b, mapping.lookupOrDefault(loop.getLowerBound()),
                                       mapping.lookupOrDefault(loop.getUpperBound()),
                                       mapping.lookupOrDefault(loop.getStep()));
        mapping.map(loop.getInductionVar(), copy.getInductionVar());
        OpBuilder::InsertionGuard guard(b);
        b.setInsertionPointToStart(copy.getBody());
        emitProducer(*loop.getBody(), mapping);
      } else if (auto stage = dyn_cast<tile::StageOp>(op)) {
        auto [ring, number] = ringOf(stage);
        if (number == 0)
          slot = tile::AcquireOp::create(b, ring->barriers, uint64_t(ring->sum(tile::tileBytes)));
        emitProducer(stage.getRegion().front(), mapping);
        tile::LoadOp load = tile::plainLoad(stage);
        auto at = llvm::map_to_vector(load.getBlock(),
                                      [&](Value v) { return mapping.lookupOrDefault(v); });
        tile::TensorLoadOp::create(
            b, load.getBuffer(), tile::SlotOp::create(b, ring->rooms[number], slot), ring->barriers,
            slot, isSharedByRows(stage), at[0], at[1], at[2], load.getAccess());
      } else if (op.getNumResults() == 1 && isScalar(op.getResult(0).getType()) &&
                 llvm::all_of(op.getOperands(), isKnown)) {
        b.clone(op, mapping);
      }
    }
  }

  void consume(Ring &ring) {
    Emitter here(ring.stages[0].getLoc(), ring.stages[0]);
    Value slot = tile::AwaitOp::create(here, ring.barriers);
    Operation *user = *ring.stages[0]->user_begin();
    for (auto [stage, room] : llvm::zip(ring.stages, ring.rooms))
      stage.replaceAllUsesWith(tile::SlotOp::create(here, room, slot).getResult());
    Operation *last = isa<tile::DotOp>(user) ? user->getNextNode() : user;
    here.setInsertionPointAfter(here.getBlock()->findAncestorOpInBlock(*last));
    tile::ReleaseOp::create(here, ring.barriers, Value(), isa<tile::ReadOp>(user));
  }

  /// A step starts its product, and only then waits for the one before and frees that one's slot.
  static void keepSumInFlight(scf::ForOp loop, tile::WaitDotsOp wait) {
    auto release = cast<tile::ReleaseOp>(wait->getNextNode());
    wait.setPending(1);
    Emitter here(loop.getLoc(), release);
    release.getConditionMutable().assign(arith::CmpIOp::create(
        here, arith::CmpIPredicate::ne, loop.getInductionVar(), loop.getLowerBound()));
    here.setInsertionPointAfter(waitBehind(loop));
    tile::ReleaseOp::create(here, release.getRing(), Value(), false);
  }

  /// Passes over the slots of so many of the other team's pieces.
  void skipPieces(Value count, scf::ForOp steps) {
    int64_t length = steps.getStaticTripCount()->getSExtValue();
    for (Ring &ring : rings)
      tile::SkipOp::create(
          b, ring.barriers,
          b.createOrFold<arith::MulIOp>(count, constantI32(b, ring.isInLoop ? length : 1)));
  }

  void emitConsumer(tile::RolesOp roles) {
    Value team = constantI32(b, 0);
    scf::ForOp steps = *grid.getBody()->getOps<scf::ForOp>().begin();
    if (takesTurns) {
      team = arith::DivUIOp::create(b, tile::IdOp::create(b, tile::Unit::Wave),
                                    constantI32(b, group.waves));
      skipPieces(team, steps);
    }
    inlineGrid(b, grid, enterPieces(team, takesTurns ? 2 : 1));
    if (takesTurns)
      skipPieces(constantI32(b, 1), steps);
    waitAfterProducts(group);
    for (Ring &ring : rings)
      consume(ring);
    for (Ring &ring : rings)
      for (tile::StageOp stage : ring.stages)
        stage.erase();

    roles.getConsumer().walk([](scf::ForOp loop) {
      if (tile::WaitDotsOp wait = waitForCarriedSum(loop))
        keepSumInFlight(loop, wait);
    });
    if (takesTurns) {
      b.setInsertionPoint(steps);
      tile::TakeTurnOp::create(b);
      // Behind the loop, ahead of the last wait, it would make ptxas serialise the products.
      b.setInsertionPoint(steps.getBody()->getTerminator());
      Value last = b.createOrFold<arith::SubIOp>(steps.getUpperBound(), steps.getStep());
      emitIf(b, arith::CmpIOp::create(b, arith::CmpIPredicate::eq, steps.getInductionVar(), last),
             [&] { tile::PassTurnOp::create(b); });
    }
    overlapChainedProducts(steps, teams > 1);
  }

  Workgroup &group;
  tile::GridOp grid;
  Emitter b;
  bool takesTurns;
  int64_t teams;
  std::vector<Ring> rings;
  Launch launch;
};

} // namespace

std::optional<Launch> scheduleRoles(Workgroup &group) {
  WalkResult walk = group.grid.walk([](tile::StageOp stage) {
    tile::LoadOp load = tile::plainLoad(stage);
    return load && isCopyable(load, tile::innerAxis(stage.getType())) ? WalkResult::advance()
                                                                      : WalkResult::interrupt();
  });
  if (walk.wasInterrupted())
    return std::nullopt;
  return RoleScheduler(group).run();
}

} // namespace chert
