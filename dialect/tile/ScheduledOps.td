// The ops that scheduling adds: shared memory, copies, waits and roles.
#ifndef CHERT_TILE_SCHEDULED_OPS
#define CHERT_TILE_SCHEDULED_OPS

include "dialect/tile/TileBase.td"

def Tile_IdOp : Tile_Op<"id", [Pure]> {
  let summary = "The number of this workgroup in the launch, or of this wave in the workgroup";
  let arguments = (ins Tile_Unit:$unit);
  let results = (outs I32:$result);
  let assemblyFormat = "$unit attr-dict";
}

def Tile_AllocOp : Tile_Op<"alloc"> {
  let summary = "Room for some tiles in shared memory, from a byte offset on";
  let arguments = (ins Tile_Count:$slots, I64Attr:$offset);
  let results = (outs Res<Tile_Shared, "", [MemAlloc]>:$result);
  let assemblyFormat = "$slots `at` $offset attr-dict `:` type($result)";
}

def Tile_SlotOp : Tile_Op<"slot", [Pure, AllTypesMatch<["first", "result"]>]> {
  let summary = "One of the tiles of a `tile.alloc`";
  let arguments = (ins Tile_Shared:$first, I32:$index);
  let results = (outs Tile_Shared:$result);
  let assemblyFormat = "$first `[` $index `]` attr-dict `:` type($result)";
}

def Tile_WriteOp : Tile_Op<"write", [AllShapesMatch<["value", "target"]>,
                                     AllElementTypesMatch<["value", "target"]>]> {
  let summary = "Moves a tile from registers to shared memory";
  let arguments = (ins Tile_Registers:$value, Arg<Tile_Shared, "", [MemWrite]>:$target);
  let assemblyFormat = "$value `,` $target attr-dict `:` type($value) `->` type($target)";
}

def Tile_ReadOp : Tile_Op<"read", [AllElementTypesMatch<["source", "result"]>]> {
  let summary = "A part of a tile, in another layout";
  let description = [{
    The source is in shared memory, or in registers if elements stay in their lanes, or only
    cross to the other half of the wave.
  }];
  let arguments = (ins Arg<Tile_Any, "", [MemRead]>:$source, Tile_Pair:$origin);
  let results = (outs Tile_Registers:$result);
  let assemblyFormat = "$source $origin attr-dict `:` type($source) `->` type($result)";
  let hasVerifier = 1;
}

def Tile_BarrierOp : Tile_Op<"barrier"> {
  let summary = "Waits for the workgroup; what it wrote to shared memory can then be read";
  let description = [{
    A `pinned` barrier is also one that the back end moves no instruction across.
  }];
  let arguments = (ins UnitAttr:$pinned);
  let assemblyFormat = "(`pinned` $pinned^)? attr-dict";
}

def Tile_PriorityOp : Tile_Op<"priority"> {
  let summary = "Lets this wave issue ahead of others on its SIMD, or no longer";
  let arguments = (ins ConfinedAttr<I64Attr, [IntMinValue<0>, IntMaxValue<3>]>:$level);
  let assemblyFormat = "$level attr-dict";
}

def Tile_CopyOp : Tile_AccessOp<"copy", (ins Tile_Buffer:$buffer, Tile_Shared:$target)> {
  let summary = "Starts a load straight into shared memory, which all waves share out";
  let assemblyFormat = "$target `,` $buffer `as`" # tile # "`:` type($buffer) `->` type($target)";
}

def Tile_WaitCopiesOp : Tile_Op<"wait_copies"> {
  let summary = "Waits for this wave's part of every `tile.copy`";
  let assemblyFormat = "attr-dict";
}

def Tile_WaitDotsOp : Tile_Op<"wait_dots", [AllTypesMatch<["started", "result"]>]> {
  let summary = "Waits until at most `pending` products are unfinished, and passes a result on";
  let arguments = (ins I64Attr:$pending, Tile_Registers:$started);
  let results = (outs Tile_Registers:$result);
  let assemblyFormat = "$pending `,` $started attr-dict `:` type($result)";
}

def Tile_RolesOp : Tile_Op<"roles", [NoTerminator, SingleBlock]> {
  let summary = "Runs a producer on one thread, beside teams of consumers";
  let description = [{
    A team is the waves of one matrix instruction. The producer belongs to an extra team, which gives
    up its registers to the others.
  }];
  let arguments = (ins Tile_Count:$teams);
  let regions = (region SizedRegion<1>:$producer, SizedRegion<1>:$consumer);
  let assemblyFormat = "$teams attr-dict `producer` $producer `consumer` $consumer";
}

def Tile_RingOp : Tile_Op<"ring"> {
  let summary = "Passes slots round between the producer and `consumers` waves";
  let description = [{
    Each thread goes through the slots in order, and the ring keeps count. A `multicast` ring is filled
    by the producers of the whole cluster. Its barriers lie at `offset` in shared memory.
  }];
  let arguments = (ins Tile_Count:$slots, Tile_Count:$consumers, UnitAttr:$multicast,
                       I64Attr:$offset);
  let results = (outs Tile_RingType:$result);
  let assemblyFormat = "$slots `for` $consumers (`multicast` $multicast^)? `at` $offset attr-dict";
}

def Tile_AcquireOp : Tile_Op<"acquire"> {
  let summary = "The producer waits for the next slot to be free; `bytes` will fill it";
  let arguments = (ins Tile_RingType:$ring, Tile_Count:$bytes);
  let results = (outs I32:$slot);
  let assemblyFormat = "$ring `for` $bytes attr-dict";
}

def Tile_TensorLoadOp : Tile_AccessOp<"tensor_load",
    (ins Tile_Buffer:$buffer, Tile_Shared:$target, Tile_RingType:$ring, I32:$slot,
         UnitAttr:$multicast)> {
  let summary = "Has the copy engine fill a tile of an acquired slot";
  let description = [{
    With `multicast` each workgroup of the cluster fetches a share, and all receive the whole.
  }];
  let assemblyFormat = "(`multicast` $multicast^)? $target `of` $ring `[` $slot `]` `,` $buffer `as`" #
                       tile # "`:` type($buffer) `->` type($target)";
}

def Tile_AwaitOp : Tile_Op<"await"> {
  let summary = "A consumer waits for the next slot to be full";
  let arguments = (ins Tile_RingType:$ring);
  let results = (outs I32:$slot);
  let assemblyFormat = "$ring attr-dict";
}

def Tile_ReleaseOp : Tile_Op<"release"> {
  let summary = "A consumer is done with the oldest slot that it holds";
  let description = [{
    `after_reads` says that its lanes read the slot themselves, and must first have finished.
  }];
  let arguments = (ins Tile_RingType:$ring, Optional<I1>:$condition, UnitAttr:$after_reads);
  let assemblyFormat = "$ring (`if` $condition^)? (`after_reads` $after_reads^)? attr-dict";
}

def Tile_SkipOp : Tile_Op<"skip"> {
  let summary = "A consumer leaves some slots to another team";
  let arguments = (ins Tile_RingType:$ring, I32:$count);
  let assemblyFormat = "$ring `,` $count attr-dict";
}

def Tile_TakeTurnOp : Tile_Op<"take_turn"> {
  let summary = "Waits for this team's turn at the matrix units; the first team begins";
  let assemblyFormat = "attr-dict";
}

def Tile_PassTurnOp : Tile_Op<"pass_turn"> {
  let summary = "Gives the turn to the next team";
  let assemblyFormat = "attr-dict";
}

def Tile_TensorStoreOp : Tile_AccessOp<"tensor_store",
    (ins Tile_Registers:$value, Tile_Buffer:$buffer, Tile_Shared:$staging)> {
  let summary = "A store by the copy engine, in pieces";
  let description = [{
    Each wave passes its rows through its own share of the slots of `staging`, a `tile.alloc`.
  }];
  let assemblyFormat = "$value `through` $staging `,` $buffer `as`" # tile #
                       "`:` type($value) `,` type($staging) `->` type($buffer)";
}

#endif
