#ifndef CHERT_SCHEDULE_PASSES
#define CHERT_SCHEDULE_PASSES

include "mlir/Pass/PassBase.td"

class TilePass<string name> : Pass<"tile-" # name, "::mlir::ModuleOp">;

def NormalizeLoopsPass : TilePass<"normalize-loops"> {
  let summary = "Make each loop that stages or multiplies count from 0 by 1, and at least once";
  let description = [{
    A loop that may be empty goes into an `scf.if`. A pipeline can then start its first loads
    unguarded.
  }];
}

def SelectInstructionsPass : TilePass<"select-instructions"> {
  let summary = "Give each dot a matrix instruction";
  let description = [{
    A dot that names none gets the fastest that fits its shape and the schedule's waves. If that takes
    wider types, the operands are converted. A named instruction is checked.
  }];
}

def StageRawOperandsPass : TilePass<"stage-raw-operands"> {
  let summary = "Run an operand's prologue between shared memory and the dot";
  let description = [{
    TMA and asynchronous copies cannot compute. So the loads of a computed stage, such as packed
    weights, become plain stages, and each wave computes its own part of the operand from them, in the
    instruction's layout. Small loads, such as those of scales, go straight to registers. It applies
    where no two waves need the same part.
  }];
}

def AssignLayoutsPass : TilePass<"assign-layouts"> {
  let summary = "Give each tile a layout";
  let description = [{
    Dots anchor the layout of their accumulators, and then loads and stores anchor those in which
    memory moves in the widest vectors. Layouts spread from there, and `tile.convert_layout` stands
    where two meet. A tile that is cheap to compute is rematerialised instead.
  }];
}

def BypassSharedPass : TilePass<"bypass-shared"> {
  let summary = "Keep a computed A in registers, where an asynchronous dot is narrow";
  let description = [{
    The stage computes A, such as dequantised weights, in the instruction's own layout. K is permuted in
    both operands, so that each lane still loads whole vectors.
  }];
}

def ShareDivisorsPass : TilePass<"share-divisors"> {
  let summary = "Take one reciprocal for the elements of a lane that have the same divisor";
  let description = [{
    Each quotient is then a product. Two fused multiply-adds correct its last bit, unless it is only
    rounded to 16 bits.
  }];
  let dependentDialects = ["::mlir::math::MathDialect"];
}

def DeferReductionsPass : TilePass<"defer-reductions"> {
  let summary = "Move the shuffles of a running sum out of its loop";
  let description = [{
    Where a loop only scales a carried sum and adds a `tile.reduce` to it, each lane keeps its own
    share, and one reduction after the loop brings the shares together.
  }];
}

def SplitWaveReductionsPass : TilePass<"split-wave-reductions"> {
  let summary = "Reduce first within each wave, then across them";
  let description = [{
    Between the two steps stands a `tile.convert_layout` that gives each wave all the partial results.
  }];
}

def SliceDotsPass : TilePass<"slice-dots"> {
  let summary = "Turn each dot into `tile.mma` on operands in the instruction's layouts";
  let description = [{
    A dot becomes a load of each operand and a `tile.mma` for each slice of K. An A in registers is used
    where it is if the layouts allow. Other operands in registers pass through shared memory.
  }];
}

def LowerConversionsPass : TilePass<"lower-conversions"> {
  let summary = "Pass the layout conversions that cross lanes through shared memory";
}

def LowerExchangesPass : TilePass<"lower-exchanges"> {
  let summary = "Give shared memory to the ops by which workgroups work together";
  let description = [{
    For a `tile.all_to_all` each workgroup stores its tile, and after a barrier of the cluster loads its
    slices from the others. A `tile.arrive` gets its flag.
  }];
}

def InsertMmaWaitsPass : TilePass<"insert-mma-waits"> {
  let summary = "Follow each asynchronous `tile.mma` by a wait for it";
  let description = [{
    Later passes move the waits as far as dependences allow.
  }];
}

def UseTmaPass : TilePass<"use-tma"> {
  let summary = "Load the stages by TMA, through mbarrier pipelines";
  let description = [{
    Each group of plain loads whose place one thread can compute gets a pipeline. As far as shared
    memory lasts, stores and the other whole tiles that the kernel loads go by TMA too, and pipelines
    get deeper. The program stays sequential until `--tile-specialize-warps`.
  }];
}

def JoinDotsPass : TilePass<"join-dots"> {
  let summary = "Make one wide asynchronous dot of several that share their A";
  let description = [{
    Their Bs must come through one pipeline. A is then read from shared memory once.
  }];
}

def HoistLoadsPass : TilePass<"hoist-loads"> {
  let summary = "Start an epilogue's small loads before the K loop";
  let description = [{
    Loads move as far as registers are free during the loop. It applies to kernels that TMA feeds, and
    on chips that interleave their loads.
  }];
}

def MapGridPass : TilePass<"map-grid"> {
  let summary = "Replace the grid by each workgroup's choice of tiles";
  let description = [{
    A workgroup has one tile, in a cache-friendly order. A kernel with pipelines is persistent:
    it has a workgroup for each compute unit, which loops over tiles.
  }];
}

def SpecializeWarpsPass : TilePass<"specialize-warps"> {
  let summary = "Move the TMA loads to a producer warp";
  let description = [{
    The producer gets a copy of the loops, branches and scalars that they depend on.
  }];
}

def PingPongWavesPass : TilePass<"ping-pong-waves"> {
  let summary = "Pipeline loops so that one half of the waves loads while the other multiplies";
  let description = [{
    It applies, with `ping_pong` and without TMA, to the innermost loops that pass nothing but their
    stages through shared memory. In a chain of two dots, one half does the work between the dots
    while the other multiplies.
  }];
}

def PipelineLoopsPass : TilePass<"pipeline-loops"> {
  let summary = "Start the loads of each loop's stages some steps before their use";
  let description = [{
    A stage whose place depends on what the loop computes is left where it is.
  }];
}

def LowerStagesPass : TilePass<"lower-stages"> {
  let summary = "Load and store the remaining stages where they stand";
}

def DeferMmaWaitsPass : TilePass<"defer-mma-waits"> {
  let summary = "Leave accumulators in flight from one step of a loop to the next";
  let description = [{
    It applies where a loop's asynchronous `tile.mma` only add to values that it carries. Where A comes
    from registers in slices, each slice stays in flight while the next is computed.
  }];
}

def OverlapDotsPass : TilePass<"overlap-dots"> {
  let summary = "Delay a loop's last dot by a step, so that it overlaps the work that feeds it";
  let description = [{
    In attention, a warpgroup then starts the scores of one block together with the values of the block
    before. Several warpgroups take the matrix units in turn, so one's softmax runs beside another's dots.
  }];
}

def PingPongWarpgroupsPass : TilePass<"ping-pong-warpgroups"> {
  let summary = "Give two consumer warpgroups alternate tiles";
  let description = [{
    One runs its epilogue while the other has the matrix units.
  }];
}

def AllocateSharedPass : TilePass<"allocate-shared"> {
  let summary = "Give each buffer its place in shared memory, by liveness";
}

def InsertBarriersPass : TilePass<"insert-barriers"> {
  let summary = "Place the barriers that hazards in shared memory call for";
}

def DrawLayoutsPass : TilePass<"draw-layouts"> {
  let summary = "Print each layout as a picture, on standard error";
  let description = [{
    A cell shows the thread and, after a dot, which of its elements holds it; in shared memory, the
    address before the swizzle.
  }];
}

#endif
