// The ops that scheduling adds: matrix instructions, shared memory, copies and synchronisation.
// TileOps.td includes this file.
#ifndef CHERT_TILE_SCHEDULED_OPS
#define CHERT_TILE_SCHEDULED_OPS

def Tile_IdOp : Tile_Op<"id", [Pure]> {
  let summary = "The number of this workgroup in the launch, or of this wave in the workgroup";
  let arguments = (ins Tile_Unit:$unit);
  let results = (outs I32:$result);
  let assemblyFormat = "$unit attr-dict";
}

//===--- Matrix instructions ---===//

def Tile_MmaOp : Tile_MultiplyOp<"mma", (ins StrAttr:$instruction, OptionalAttr<Tile_Bit>:$half,
                                             DefaultValuedAttr<Tile_Natural, "0">:$first_k)> {
  let summary = "A dot whose operands have the layouts of its matrix instruction";
  let description = [{
    An asynchronous instruction reads B from shared memory, and only starts here: `tile.mma_wait`
    gives its result. With `half` 0 or 1, only that half of the instructions along K is issued.
    An A in registers may be a slice of K, which meets the rows of a shared B from `first_k` on.
  }];
  let assemblyFormat = "$instruction (`half` $half^)? (`from` $first_k^)?" # operandFormat # typeFormat;
  let extraClassDeclaration = [{
    bool isAsync() { return ::llvm::isa<::mlir::MemRefType>(getB().getType()); }
  }];
}

def Tile_MmaWaitOp : Tile_Op<"mma_wait", [RangedTypesMatchWith<"each result has its operand's type",
    "started", "results", "$_self">]> {
  let summary = "Waits until at most `pending` asynchronous `tile.mma` are unfinished";
  let description = [{ The accumulators pass through it, so that no use of them moves ahead. }];
  let arguments = (ins Tile_Natural:$pending, Variadic<Tile_Registers>:$started);
  let results = (outs Variadic<Tile_Registers>:$results);
  let assemblyFormat = "$pending `,` $started attr-dict `:` type($started)";
}

def Tile_ExtractSliceOp : Tile_Op<"extract_slice", [Pure, SameOperandsAndResultElementType]> {
  let summary = "A part of a tile in registers";
  let description = [{ Elements stay in their lanes, or only cross to the other half of the wave. }];
  let arguments = (ins Tile_Registers:$source, Tile_Pair:$origin);
  let results = (outs Tile_Registers:$result);
  let assemblyFormat = "$source $origin attr-dict `:` type($source) `->` type($result)";
  let hasVerifier = 1;
}

def Tile_SetPriorityOp : Tile_Op<"set_priority"> {
  let summary = "Sets this wave's priority among the waves of its SIMD";
  let arguments = (ins ConfinedAttr<I64Attr, [IntMinValue<0>, IntMaxValue<3>]>:$level);
  let assemblyFormat = "$level attr-dict";
}

//===--- Shared memory ---===//

def Tile_SharedAllocOp : Tile_Op<"shared_alloc"> {
  let summary = "One or more buffers for a tile in shared memory";
  let description = [{ The result is the first. Allocation gives them a byte `offset`. }];
  let arguments = (ins Tile_Count:$buffers, OptionalAttr<Tile_Natural>:$offset);
  let results = (outs Res<Tile_Shared, "", [MemAlloc]>:$result);
  let assemblyFormat = "$buffers (`at` $offset^)? attr-dict `:` type($result)";
}

def Tile_SharedIndexOp : Tile_Op<"shared_index", [Pure]> {
  let summary = "One of the buffers of a `tile.shared_alloc`";
  let description = [{
    With `as`, each few neighbouring buffers count as one, whose tile is theirs side by side.
  }];
  let arguments = (ins Tile_Shared:$first, I32:$index);
  let results = (outs Tile_Shared:$result);
  let assemblyFormat = [{
    $first `[` $index `]` attr-dict `:` custom<BufferTypes>(type($first), type($result))
  }];
  let builders = [OpBuilder<(ins "::mlir::Value":$first, "::mlir::Value":$index), [{
    build($_builder, $_state, first.getType(), first, index);
  }]>];
  let extraClassDeclaration = [{
    /// Whether so many buffers of one type, one after another, hold a tile of the other.
    static bool liesSideBySide(::mlir::Type part, int64_t count, ::mlir::Type whole);
  }];
  let hasVerifier = 1;
}

def Tile_SharedStoreOp : Tile_Op<"shared_store", [AllShapesMatch<["value", "target"]>,
                                                  AllElementTypesMatch<["value", "target"]>]> {
  let summary = "Moves a tile from registers to shared memory";
  let arguments = (ins Tile_Registers:$value, Arg<Tile_Shared, "", [MemWrite]>:$target);
  let assemblyFormat = "$value `,` $target attr-dict `:` type($value) `->` type($target)";
}

def Tile_SharedLoadOp : Tile_Op<"shared_load", [AllElementTypesMatch<["source", "result"]>]> {
  let summary = "Moves a part of a tile from shared memory to registers";
  let description = [{
    With `repeats`, the source stands for a larger tile in which each element fills so many rows and
    columns, and `origin` is a place in that. Eight weights that are packed along a row into one i32
    are read with `repeats [1, 8]`.
  }];
  let arguments = (ins Arg<Tile_Shared, "", [MemRead]>:$source, Tile_Pair:$origin,
                       OptionalAttr<Tile_Pair>:$repeats);
  let results = (outs Tile_Registers:$result);
  let assemblyFormat = [{
    $source $origin (`repeats` $repeats^)? attr-dict `:` type($source) `->` type($result)
  }];
  let builders = [OpBuilder<(ins "::mlir::Type":$type, "::mlir::Value":$source,
                                 "::llvm::ArrayRef<int64_t>":$origin),
                            [{ build($_builder, $_state, type, source, origin, nullptr); }]>];
  let extraClassDeclaration = [{
    ::chert::Pair getRepeatCounts() {
      return getRepeats() ? ::chert::Pair{(*getRepeats())[0], (*getRepeats())[1]} : ::chert::Pair{1, 1};
    }
  }];
  let hasVerifier = 1;
}

def Tile_BarrierOp : Tile_Op<"barrier"> {
  let summary = "Waits for the waves that share the tile; what they wrote can then be read";
  let description = [{
    A `pinned` barrier is also one that the back end moves no instruction across.
  }];
  let arguments = (ins UnitAttr:$pinned);
  let assemblyFormat = "(`pinned` $pinned^)? attr-dict";
}

def Tile_ClusterBarrierOp : Tile_Op<"cluster_barrier"> {
  let summary = "A barrier for all the workgroups of a cluster";
  let assemblyFormat = "attr-dict";
}

def Tile_ClusterLoadOp : Tile_Op<"cluster_load", [AllElementTypesMatch<["source", "result"]>]> {
  let summary = "Moves this workgroup's slice of rows from the shared memory of workgroup `rank`";
  let arguments = (ins Arg<Tile_Shared, "", [MemRead]>:$source, Tile_Natural:$rank);
  let results = (outs Tile_Registers:$result);
  let assemblyFormat = "$source `of` $rank attr-dict `:` type($source) `->` type($result)";
}

def Tile_AsyncCopyOp : Tile_AccessOp<"async_copy", (ins Arg<Tile_Buffer, "", [MemRead]>:$buffer,
    Arg<Tile_Shared, "", [MemWrite]>:$target, Optional<I1>:$condition), "Target"> {
  let summary = "Starts a load straight into shared memory, which all waves share out";
  let description = [{ Where the condition is false, it loads nothing and writes zeros. }];
  let assemblyFormat = "$target (`if` $condition^)? `,` $buffer `as`" # tile #
                       "`:` type($buffer) `->` type($target)";
}

def Tile_AsyncCommitOp : Tile_Op<"async_commit"> {
  let summary = "Makes the copies since the last commit one group";
  let assemblyFormat = "attr-dict";
}

def Tile_AsyncWaitOp : Tile_Op<"async_wait"> {
  let summary = "Waits until at most `pending` groups of this wave's copies are unfinished";
  let description = [{
    The operands are the buffers that this completes. Other waves can read them after a barrier.
  }];
  let arguments = (ins Tile_Natural:$pending, Variadic<Tile_Shared>:$completed);
  let assemblyFormat = "$pending `,` $completed attr-dict `:` type($completed)";
}

//===--- TMA and warp specialisation ---===//

def Tile_WarpSpecializeOp : Tile_Op<"warp_specialize", [NoTerminator, SingleBlock,
                                                        HasParent<"KernelOp">]> {
  let summary = "Runs a producer on one thread, beside warpgroups of consumers";
  let description = [{
    The producer belongs to an extra warpgroup, which gives up its registers to the others.
  }];
  let arguments = (ins Tile_Count:$warpgroups);
  let regions = (region SizedRegion<1>:$producer, SizedRegion<1>:$consumer);
  let assemblyFormat = "$warpgroups attr-dict `producer` $producer `consumer` $consumer";
}

def Tile_PipelineOp : Tile_Op<"pipeline", [HasParent<"KernelOp">]> {
  let summary = "An mbarrier pipeline: a full and an empty barrier for each stage";
  let description = [{
    Each thread goes round the stages in order, and the pipeline keeps count. A `multicast` one is
    filled by the producers of the whole cluster. Its mbarriers lie at `offset` in shared memory.
  }];
  let arguments = (ins Tile_Count:$stages, UnitAttr:$multicast, OptionalAttr<Tile_Natural>:$offset);
  let results = (outs Tile_PipelineType:$result);
  let assemblyFormat = "$stages (`multicast` $multicast^)? (`at` $offset^)? attr-dict";
}

def Tile_ProducerAcquireOp : Tile_Op<"producer_acquire"> {
  let summary = "Waits for the next stage to be empty; `bytes` will fill it";
  let arguments = (ins Tile_PipelineType:$pipeline, Tile_Count:$bytes);
  let results = (outs I32:$stage);
  let assemblyFormat = "$pipeline `for` $bytes attr-dict";
}

def Tile_TmaLoadOp : Tile_AccessOp<"tma_load",
    (ins Tile_Buffer:$buffer, Tile_Shared:$target, Tile_PipelineType:$pipeline, I32:$stage,
         UnitAttr:$multicast, OptionalAttr<Tile_Bit>:$loose), "Target"> {
  let summary = "Starts a TMA load into a buffer of an acquired stage";
  let description = [{
    With `multicast` each workgroup of the cluster fetches a share, and all receive the whole.
    `loose` is as for `tile.stage`.
  }];
  let assemblyFormat = "(`multicast` $multicast^)? (`loose` $loose^)? $target `of` $pipeline `[` $stage `]` " #
                       "`,` $buffer `as`" # tile # "`:` type($buffer) `->` type($target)";
}

def Tile_ConsumerWaitOp : Tile_Op<"consumer_wait"> {
  let summary = "Waits for the next stage to be full";
  let description = [{
    With `after_release` it first waits for the stage's last reader, which is the other warpgroup of
    a ping-pong pair, to release it.
  }];
  let arguments = (ins Tile_PipelineType:$pipeline, UnitAttr:$after_release);
  let results = (outs I32:$stage);
  let assemblyFormat = "$pipeline (`after_release` $after_release^)? attr-dict";
}

def Tile_ConsumerReleaseOp : Tile_Op<"consumer_release"> {
  let summary = "Gives the oldest stage that this wave holds back to the producer";
  let description = [{
    `after_loads` says that its lanes read the stage themselves, and must first have finished.
  }];
  let arguments = (ins Tile_PipelineType:$pipeline, Optional<I1>:$condition, UnitAttr:$after_loads);
  let assemblyFormat = "$pipeline (`if` $condition^)? (`after_loads` $after_loads^)? attr-dict";
}

def Tile_ConsumerSkipOp : Tile_Op<"consumer_skip"> {
  let summary = "Advances past the stages that another warpgroup consumes";
  let arguments = (ins Tile_PipelineType:$pipeline, I32:$count);
  let assemblyFormat = "$pipeline `,` $count attr-dict";
}

def Tile_ClearRowsOp : Tile_Op<"clear_rows"> {
  let summary = "Zeroes the rows of a full stage that lie before `begin` or from `end` on";
  let description = [{ Every wave clears all of those rows, so no barrier is needed. }];
  let arguments = (ins Tile_Shared:$target, I32:$begin, I32:$end);
  let assemblyFormat = "$target `outside` $begin `,` $end attr-dict `:` type($target)";
}

def Tile_PingPongWaitOp : Tile_Op<"ping_pong_wait"> {
  let summary = "Waits until the previous warpgroup hands over the matrix units";
  let assemblyFormat = "attr-dict";
}

def Tile_PingPongArriveOp : Tile_Op<"ping_pong_arrive"> {
  let summary = "Hands the matrix units to the next warpgroup";
  let assemblyFormat = "attr-dict";
}

def Tile_TmaStoreOp : Tile_AccessOp<"tma_store",
    (ins Tile_Registers:$value, Tile_Buffer:$buffer, Tile_Shared:$staging), "Value"> {
  let summary = "A store by TMA, a few columns at a time";
  let description = [{
    Each wave passes its rows through its own share of the buffers of `staging`, a
    `tile.shared_alloc`.
  }];
  let assemblyFormat = "$value `through` $staging `,` $buffer `as`" # tile #
                       "`:` type($value) `,` type($staging) `->` type($buffer)";
}

#endif
