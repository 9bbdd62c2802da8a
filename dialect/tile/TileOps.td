// The ops of the tile level. Those that scheduling adds are in ScheduledOps.td.
#ifndef CHERT_TILE_OPS
#define CHERT_TILE_OPS

include "dialect/tile/TileBase.td"

def Tile_GridOp : Tile_Op<"grid", [NoTerminator, SingleBlock, RecursiveMemoryEffects]> {
  let summary = "The independent pieces of a kernel's work";
  let description = [{
    The region runs once for each batch, row and column. Pieces that run at the same time should be
    `band` rows high, so that they share what they read. With `uneven`, earlier columns take longer.
  }];
  let arguments = (ins ConfinedAttr<DenseI64ArrayAttr, [DenseArrayCount<3>,
                           DenseArrayStrictlyPositive<DenseI64ArrayAttr>]>:$extents,
                       Tile_Count:$band, UnitAttr:$uneven);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$extents `band` $band (`uneven` $uneven^)? attr-dict-with-keyword $region";
  let hasVerifier = 1;
}

def Tile_ConstantOp : Tile_Op<"constant", [Pure]> {
  let summary = "A buffer that is part of the program";
  let arguments = (ins ElementsAttr:$value);
  let results = (outs Tile_Buffer:$result);
  let assemblyFormat = "$value attr-dict `->` type($result)";
}

def Tile_LoadOp : Tile_AccessOp<"load", (ins Arg<Tile_Buffer, "", [MemRead]>:$buffer),
                                [AllElementTypesMatch<["buffer", "result"]>]> {
  let summary = "Reads a tile from a buffer; elements that do not exist are zero";
  let results = (outs Tile_Registers:$result);
  let assemblyFormat = "$buffer `as`" # tile # "`:` type($buffer) `->` type($result)";
}

def Tile_StoreOp : Tile_AccessOp<"store",
    (ins Tile_Registers:$value, Arg<Tile_Buffer, "", [MemWrite]>:$buffer),
    [AllElementTypesMatch<["buffer", "value"]>]> {
  let summary = "Writes the elements of a tile that exist";
  let assemblyFormat = "$value `,` $buffer `as`" # tile # "`:` type($value) `->` type($buffer)";
}

def Tile_IndexOp : Tile_AccessOp<"index", (ins), [Pure]> {
  let summary = "The offset of each element, as a value";
  let results = (outs ConfinedType<Tile_Registers, [StaticShapeTensorOf<[I32, I64]>.predicate],
                                   "tile of i32 or i64", "::mlir::RankedTensorType">:$result);
  let assemblyFormat = tile # "`:` type($result)";
}

def Tile_InsideOp : Tile_AccessOp<"inside", (ins), [Pure]> {
  let summary = "Whether each element exists";
  let results = (outs ConfinedType<Tile_Registers, [StaticShapeTensorOf<[I1]>.predicate],
                                   "tile of i1", "::mlir::RankedTensorType">:$result);
  let assemblyFormat = tile # "`:` type($result)";
}

def Tile_ScalarOp : Tile_Op<"scalar", [Pure]> {
  let summary = "The element of a 1x1 tile, which every thread knows";
  let arguments = (ins Tile_Registers:$source);
  let results = (outs I32:$result);
  let assemblyFormat = "$source attr-dict `:` type($source)";
  let hasVerifier = 1;
}

def Tile_YieldOp : Tile_Op<"yield", [Pure, Terminator, ParentOneOf<["MapOp", "StageOp"]>]> {
  let summary = "What a region computes";
  let arguments = (ins AnyType:$value);
  let assemblyFormat = "$value attr-dict `:` type($value)";
}

def Tile_MapOp : Tile_Op<"map", [Pure, IsolatedFromAbove]> {
  let summary = "An element-wise computation";
  let description = [{
    The region takes one element of each input. Scalars and axes of length 1 are broadcast.
  }];
  let arguments = (ins Variadic<AnyTypeOf<[Tile_Registers, I32]>>:$inputs);
  let results = (outs Tile_Registers:$result);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$inputs attr-dict `:` functional-type($inputs, $result) $region";
  let hasRegionVerifier = 1;
}

def Tile_ReduceOp : Tile_Op<"reduce", [Pure,
                                       AllElementTypesMatch<["source", "result"]>]> {
  let summary = "Combines each row into one element";
  let description = [{
    `combiner` names a commutative op of `arith`. With scope `registers` each lane keeps its own share
    of the row, and only linear maps may follow until scope `lanes` brings the shares together.
    `like` is the tile that the shares came from.
  }];
  let arguments = (ins StrAttr:$combiner, Tile_Scope:$scope, Tile_Registers:$source,
                       OptionalAttr<TypeAttrOf<Tile_Registers>>:$like);
  let results = (outs Tile_Registers:$result);
  let assemblyFormat = [{
    $combiner $scope $source (`like` $like^)? attr-dict `:` type($source) `->` type($result)
  }];
  let hasVerifier = 1;
}

def Tile_StageOp : Tile_Op<"stage", [RecursiveMemoryEffects]> {
  let summary = "An operand of a product, on its way through shared memory";
  let description = [{
    The region uses only buffers and scalars from outside, so a schedule is free to run it early, or
    on other waves, or to hand a plain load to a copy engine.
  }];
  let results = (outs Tile_Shared:$result);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "attr-dict `:` type($result) $region";
  let extraClassDeclaration = [{
    ::mlir::Value getYielded() { return getRegion().front().back().getOperand(0); }
  }];
  let hasRegionVerifier = 1;
}

def Tile_DotOp : Tile_Op<"dot", [AttrSizedOperandSegments, MemoryEffects<[MemRead]>,
    OptionalTypesMatchWith<"the sum has the result's type", "result", "sum", "$_self">]> {
  let summary = "A matrix product, added to a sum if there is one";
  let description = [{
    `instruction` is a row of the target's table. Elements of 4 bits come packed in i8 along K, and
    each scale, an E8M0 exponent, covers 32 elements. An instruction that reads shared memory only
    starts here: `tile.wait_dots` gives its result. With `half` 0 or 1, a product of operands in
    registers issues only that half of its instructions along K.

    With `within`, the rows of B before the first number and from the second on count as zero, whatever
    they hold. They are overwritten in shared memory, so a copy engine can still bring the tile.
  }];
  let arguments = (ins Tile_Any:$a, Tile_Any:$b, Optional<Tile_Registers>:$sum,
                       Variadic<Tile_Any>:$scales, Variadic<I32>:$within, StrAttr:$instruction,
                       OptionalAttr<ConfinedAttr<I64Attr, [IntMinValue<0>, IntMaxValue<1>]>>:$half);
  let results = (outs Tile_Registers:$result);
  let assemblyFormat = [{
    $instruction (`half` $half^)? $a `,` $b (`plus` $sum^)?
    (`scales` `(` $scales^ `:` type($scales) `)`)? (`within` `(` $within^ `)`)? attr-dict
    `:` type($a) `,` type($b) `->` type($result)
  }];
  let hasVerifier = 1;
}

include "dialect/tile/ScheduledOps.td"

#endif
