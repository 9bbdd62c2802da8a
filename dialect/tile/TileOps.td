// The ops of the tile level. Those that scheduling adds are in ScheduledOps.td.
#ifndef CHERT_TILE_OPS
#define CHERT_TILE_OPS

include "dialect/tile/TileBase.td"

def Tile_AccessOpInterface : OpInterface<"AccessOpInterface"> {
  let cppNamespace = "::chert::tile";
  let description = [{ An op on one tile of a `#tile.access`. }];
  let methods = [
    InterfaceMethod<"", "::chert::tile::AccessAttr", "getAccess">,
    InterfaceMethod<"", "void", "setAccessAttr", (ins "::chert::tile::AccessAttr":$access)>,
    InterfaceMethod<"The batch, the block of rows and the block of columns.",
                    "std::array<::mlir::Value, 3>", "getBlock">,
    InterfaceMethod<"The tile that is read, written or computed.", "::mlir::Value", "getTile">,
    InterfaceMethod<"The buffer in global memory, or null.", "::mlir::Value", "getGlobal">];
  let verify = "return ::chert::tile::verifyAccess($_op);";
}

// `tileName` is the operand or result that holds the tile.
class Tile_AccessOp<string mnemonic, dag operands, string tileName, list<Trait> traits = [],
                    string global = "getBuffer()">
    : Tile_Op<mnemonic, traits # [Tile_AccessOpInterface]> {
  let arguments = !con(operands, (ins I32:$batch, I32:$row, I32:$column, Tile_AccessAttr:$access));
  string tile = " qualified($access) `[` $batch `,` $row `,` $column `]` attr-dict ";
  let extraClassDeclaration = [{
    std::array<::mlir::Value, 3> getBlock() { return {getBatch(), getRow(), getColumn()}; }
    ::mlir::Value getTile() { return get}] # tileName # [{(); }
    ::mlir::Value getGlobal() { return }] # global # [{; }
  }];
}

def Tile_KernelOp : Tile_Op<"kernel", [FunctionOpInterface, IsolatedFromAbove, NoTerminator,
                                       SingleBlock]> {
  let summary = "A kernel on flat buffers";
  let description = [{
    At the tile level it holds one `tile.grid`, and before that only constants and scalars. Without a
    `schedule` it has 256 threads and stages its tiles through one buffer each. `workgroups` is the
    size of the launch, once the grid has been mapped onto it.

    ```mlir
    tile.kernel @copy(%in: memref<4096xf32>, %out: memref<4096xf32>)
        attributes {schedule = #rock.schedule<waves = [2, 2], stages = 2>} {
      tile.grid [1, 2, 2] { ... }
    }
    ```
  }];
  let arguments = (ins SymbolNameAttr:$sym_name, TypeAttrOf<FunctionType>:$function_type,
                       OptionalAttr<DictArrayAttr>:$arg_attrs, OptionalAttr<DictArrayAttr>:$res_attrs,
                       OptionalAttr<Tile_Schedule>:$schedule,
                       OptionalAttr<Rock_OneSize>:$workgroups);
  let regions = (region SizedRegion<1>:$region);
  let extraClassDeclaration = [{
    ::mlir::Region *getCallableRegion() { return &getRegion(); }
    ::llvm::ArrayRef<::mlir::Type> getArgumentTypes() { return getFunctionType().getInputs(); }
    ::llvm::ArrayRef<::mlir::Type> getResultTypes() { return {}; }
  }];
  let hasCustomAssemblyFormat = 1;
  let hasRegionVerifier = 1;
}

def Tile_GridOp : Tile_Op<"grid", [NoTerminator, SingleBlock, HasParent<"KernelOp">]> {
  let summary = "The independent tiles of a kernel's work";
  let description = [{
    The region runs once for each batch, row and column, in any order and side by side. Tiles that run
    at the same time should be `band` rows high, so that they share what they read (Triton's
    `GROUP_M`). With `uneven`, earlier columns take longer; if it is `irregular` too, data decides by how much.

    A grid of one batch may end early, `up_to` so many rows and columns.
  }];
  let arguments = (ins Tile_Extents:$extents, Variadic<I32>:$limits,
                       DefaultValuedAttr<Tile_Count, "1">:$band, UnitAttr:$uneven, UnitAttr:$irregular);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    custom<Extents>($extents) (`up_to` `(` $limits^ `)`)? (`band` $band^)? (`uneven` $uneven^)?
    (`irregular` $irregular^)? attr-dict-with-keyword $region
  }];
  let extraClassDeclaration = [{
    ::chert::Size getTileCount() { return ::chert::Sizes(getExtents()).product(); }
  }];
  let hasVerifier = 1;
}

def Tile_SizeOp : Tile_Op<"size", [Pure, HasParent<"KernelOp">]> {
  let summary = "A size that is known only at run time, as a scalar";
  let description = [{
    ```mlir
    %steps = tile.size #rock.sizes<[(#k + 63) floordiv 64]>
    ```
  }];
  let arguments = (ins Rock_OneSize:$value);
  let results = (outs I32:$result);
  let assemblyFormat = "$value attr-dict";
}

def Tile_ConstantOp : Tile_Op<"constant", [Pure, HasParent<"KernelOp">]> {
  let summary = "A buffer that is part of the program";
  let description = [{ The value is a 1-D tensor of integers with the elements' bits. }];
  let arguments = (ins AnyIntElementsAttr:$value);
  let results = (outs Tile_Buffer:$result);
  let assemblyFormat = "$value attr-dict `->` type($result)";
  let hasVerifier = 1;
}

def Tile_LoadOp : Tile_AccessOp<"load", (ins Arg<Tile_Buffer, "", [MemRead]>:$buffer), "Result",
                                [AllElementTypesMatch<["buffer", "result"]>]> {
  let summary = "Reads a tile from a buffer; elements that do not exist are zero";
  let results = (outs Tile_Registers:$result);
  let assemblyFormat = "$buffer `as`" # tile # "`:` type($buffer) `->` type($result)";
}

def Tile_StoreOp : Tile_AccessOp<"store",
    (ins Tile_Registers:$value, Arg<Tile_Buffer, "", [MemWrite]>:$buffer), "Value",
    [AllElementTypesMatch<["buffer", "value"]>]> {
  let summary = "Writes the elements of a tile that exist";
  let description = [{
    A kernel stores each element at most once. It may load a buffer that it stores to only to update
    it: outside loops, by a load, a map and a store of the same tile. An argument with `rock.scratch`
    is free of both rules.
  }];
  let assemblyFormat = "$value `,` $buffer `as`" # tile # "`:` type($value) `->` type($buffer)";
}

def Tile_AtomicAddOp : Tile_AccessOp<"atomic_add",
    (ins Tile_Registers:$value, Arg<Tile_Buffer, "", [MemRead, MemWrite]>:$buffer), "Value"> {
  let summary = "Adds the elements of a tile that exist to memory, in any order";
  let description = [{
    Elements of any tiles may share an address. They are f32 or i32, and the kernel does not load them.
    A buffer of f16 takes a tile of f32, and each addition to it is rounded.
  }];
  let assemblyFormat = "$value `,` $buffer `as`" # tile # "`:` type($value) `->` type($buffer)";
}

def Tile_IndexOp : Tile_AccessOp<"index", (ins), "Result", [Pure], "nullptr"> {
  let summary = "The offset of each element, as a value";
  let results = (outs ConfinedType<Tile_Registers, [StaticShapeTensorOf<[I32, I64]>.predicate],
                                   "tile of i32 or i64", "::mlir::RankedTensorType">:$result);
  let assemblyFormat = tile # "`:` type($result)";
}

def Tile_InsideOp : Tile_AccessOp<"inside", (ins), "Result", [Pure], "nullptr"> {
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

def Tile_YieldOp : Tile_Op<"yield", [Pure, Terminator, ParentOneOf<["MapOp", "ReduceOp", "StageOp"]>]> {
  let summary = "What a region computes";
  let arguments = (ins AnyType:$value);
  let assemblyFormat = "$value attr-dict `:` type($value)";
}

def Tile_MapOp : Tile_Op<"map", [Pure, IsolatedFromAbove]> {
  let summary = "An element-wise computation";
  let description = [{
    The region takes one element of each input, and holds scalar `arith` and `math` ops. Scalars and
    axes of length 1 are broadcast.
  }];
  let arguments = (ins Variadic<AnyTypeOf<[Tile_Registers, I32]>>:$inputs);
  let results = (outs Tile_Registers:$result);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$inputs attr-dict `:` functional-type($inputs, $result) $region";
  let hasRegionVerifier = 1;
}

def Tile_TransposeOp : Tile_Op<"transpose", [Pure, SameOperandsAndResultElementType]> {
  let summary = "Exchanges rows and columns";
  let description = [{ It moves no data: the result has the source's layout, transposed. }];
  let arguments = (ins Tile_Registers:$source);
  let results = (outs Tile_Registers:$result);
  let assemblyFormat = "$source attr-dict `:` type($source) `->` type($result)";
  let hasVerifier = 1;
}

def Tile_ReduceOp : Tile_Op<"reduce", [Pure, IsolatedFromAbove, SameOperandsAndResultElementType]> {
  let summary = "Combines the elements along one axis";
  let description = [{
    The region combines two elements, and must be associative and commutative. The order is fixed by
    the layout, so results repeat bit for bit. The result has length 1 on the axis.

    ```mlir
    %sums = tile.reduce %x along 1 : tensor<64x32xf32> -> tensor<64x1xf32> {
    ^bb0(%a: f32, %b: f32):
      %c = arith.addf %a, %b : f32
      tile.yield %c : f32
    }
    ```

    Once there are layouts, a reduction may be partial: its result then keeps one element for each of
    the lanes, or of the waves, that the axis is spread over.
  }];
  let arguments = (ins Tile_Registers:$source, Tile_Bit:$axis);
  let results = (outs Tile_Registers:$result);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$source `along` $axis attr-dict `:` type($source) `->` type($result) $region";
  let hasRegionVerifier = 1;
}

def Tile_MayExceedOp : Tile_Op<"may_exceed", [Pure]> {
  let summary = "A cheap test for elements above a limit, which may give false alarms";
  let description = [{
    No element may be negative. The result is true for each row that holds NaN or an element above
    `limit`, and may be true for any other. It guards an `scf.if` whose `then` is always right, and
    whose `else` is a shortcut for small elements.

    It is the one scalar that can differ between waves: each votes on the sums of its own rows. Where
    the waves could not go separate ways, for instance round a barrier, the result is always true.
  }];
  let arguments = (ins ConfinedType<Tile_Registers, [StaticShapeTensorOf<[F32, F64]>.predicate],
                                    "tile of f32 or f64", "::mlir::RankedTensorType">:$source,
                       F64Attr:$limit);
  let results = (outs I1:$result);
  let assemblyFormat = "$source `,` $limit attr-dict `:` type($source)";
}

def Tile_ConvertLayoutOp : Tile_Op<"convert_layout", [Pure, SameOperandsAndResultShape,
                                                      SameOperandsAndResultElementType]> {
  let summary = "The same tile in another layout";
  let description = [{
    It is free if each element stays in its lane. Otherwise it is lowered to a trip through shared
    memory.
  }];
  let arguments = (ins Tile_Registers:$source);
  let results = (outs Tile_Registers:$result);
  let assemblyFormat = "$source attr-dict `:` type($source) `->` type($result)";
}

def Tile_AllToAllOp : Tile_Op<"all_to_all", [SameOperandsAndResultElementType]> {
  let summary = "Exchanges slices of a tile among the workgroups of a cluster";
  let description = [{
    Each workgroup cuts its tile into one slice of rows for each of them. Result `j` of the workgroup
    on row `r` of the grid is slice `r % cluster` of the tile of workgroup `j`. It cannot stand in a
    loop or a branch.

    ```mlir
    %x, %y = tile.all_to_all %acc : tensor<128x64xf32> -> tensor<64x64xf32>, tensor<64x64xf32>
    ```
  }];
  let arguments = (ins Tile_Registers:$source);
  let results = (outs Variadic<Tile_Registers>:$slices);
  let assemblyFormat = "$source attr-dict `:` type($source) `->` type($slices)";
  let hasVerifier = 1;
}

def Tile_ArriveOp : Tile_Op<"arrive"> {
  let summary = "Counts this workgroup among `count`, and tells whether it is the last of them";
  let description = [{
    The counter is an element of an argument with `rock.scratch`, and must start at zero.
    The last workgroup sets it to zero
    again, and may then load what the others stored to that buffer before they arrived. Nobody waits.
    With `if_last`, a workgroup that would not be the last is not counted.

    Scheduling adds `through`, a word of shared memory by which one thread tells the others.

    ```mlir
    %last = tile.arrive %scratch[%tile] among %parts : memref<65536xi32>
    ```
  }];
  let arguments = (ins Arg<ConfinedType<Tile_Buffer, [MemRefOf<[I32]>.predicate], "buffer of i32",
                                        "::mlir::MemRefType">, "", [MemRead, MemWrite]>:$buffer,
                       I32:$index, I32:$count, UnitAttr:$if_last, Optional<Tile_Shared>:$flag);
  let results = (outs I1:$result);
  let assemblyFormat = [{
    (`if_last` $if_last^)? $buffer `[` $index `]` `among` $count attr-dict `:` type($buffer)
    (`through` $flag^ `:` type($flag))?
  }];
}

def Tile_StageOp : Tile_Op<"stage", [RecursiveMemoryEffects]> {
  let summary = "An operand of dots, on its way from global to shared memory";
  let description = [{
    The region holds loads and maps, and uses only buffers and scalars from outside. So a schedule is
    free to run it some steps ahead, or to hand a plain load to an asynchronous copy or to TMA. Any
    number of dots may read the result. A stage that gives a `tensor` stays in registers.

    With `rows`, those before the first number and from the second on count as zero, whatever they
    hold. Unlike a mask in the region, that leaves the load to TMA.

    With `loose`, the elements past the edge of a load along that axis may hold anything in place of
    zero. TMA is slow to fill in zeros, and a matmul needs them only along K.
  }];
  let arguments = (ins Variadic<I32>:$rows, OptionalAttr<Tile_Bit>:$loose);
  let builders = [OpBuilder<(ins "::mlir::Type":$type, "::mlir::ValueRange":$rows), [{
    build($_builder, $_state, type, rows, ::mlir::IntegerAttr());
  }]>];
  let results = (outs Tile_Any:$result);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "(`rows` `(` $rows^ `)`)? (`loose` $loose^)? attr-dict `:` type($result) $region";
  let extraClassDeclaration = [{
    ::mlir::Value getYielded() { return getRegion().front().back().getOperand(0); }
  }];
  let hasRegionVerifier = 1;
}

// An op that multiplies A by B.
class Tile_MultiplyOp<string mnemonic, dag attributes> : Tile_Op<mnemonic, [AttrSizedOperandSegments,
    OptionalTypesMatchWith<"the accumulator has the result's type", "result", "acc", "$_self">]> {
  let arguments = !con((ins Arg<Tile_Any, "", [MemRead]>:$a, Arg<Tile_Any, "", [MemRead]>:$b,
                            Optional<Tile_Registers>:$acc, Variadic<Tile_Any>:$scales), attributes);
  let results = (outs Tile_Registers:$result);
  string operandFormat = [{
    $a `,` $b (`plus` $acc^)? (`scales` `(` $scales^ `:` type($scales) `)`)?
  }];
  string typeFormat = "attr-dict `:` type($a) `,` type($b) `->` type($result)";
  let hasVerifier = 1;
}

def Tile_DotOp : Tile_MultiplyOp<"dot", (ins OptionalAttr<StrAttr>:$instruction)> {
  let summary = "A matmul of two tiles, added to an accumulator if there is one";
  let description = [{
    Each operand is a stage or any tile in registers. Integers are signed. `using` names a row of the
    target's table of matrix instructions. Without it the fastest that fits is chosen, and operands
    are widened where they must be. M and N are multiples of 16.

    Elements of 4 bits come packed in i8 along K, and each scale, an E8M0 exponent, covers 32
    elements. Both need `using`.

    ```mlir
    %c = tile.dot %a, %b plus %acc : memref<64x32xf16>, memref<32x64xf16> -> tensor<64x64xf32>
    ```
  }];
  let assemblyFormat = operandFormat # "(`using` $instruction^)?" # typeFormat;
}

include "dialect/tile/ScheduledOps.td"

#endif
