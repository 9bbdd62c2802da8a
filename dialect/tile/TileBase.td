#ifndef CHERT_TILE_BASE
#define CHERT_TILE_BASE

include "dialect/rock/RockParameters.td"
include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/FunctionInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Tile_Dialect : Dialect {
  let name = "tile";
  let cppNamespace = "::chert::tile";
  let summary = "One workgroup's program on small matrices";
  let description = [{
    A tile in registers is a 2-D `tensor`, one in shared memory a 2-D `memref`, and a buffer in
    global memory a flat `memref`. Loops, branches and scalars are upstream's `scf` and `arith`.

    At the tile level a program says what is computed, as a Triton kernel does. Scheduling gives each
    tile a `#tile.layout`, and replaces `tile.grid`, `tile.stage` and `tile.dot` by ops that say when
    data moves and who waits.
  }];
  let dependentDialects = ["::chert::rock::RockDialect", "::mlir::arith::ArithDialect",
                           "::mlir::math::MathDialect", "::mlir::scf::SCFDialect"];
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
}

def Tile_LayoutAttr : AttrDef<Tile_Dialect, "Layout"> {
  let mnemonic = "layout";
  let summary = "Which register, lane and wave, or which address, holds each element";
  let description = [{
    Each hardware axis is a list of digits, lowest first. `4:m2` has four values and steps the row
    by 2, `4:n2` steps the column, and stride 0 replicates. In shared memory the element digits count
    addresses, and `swizzle 3 from 7` then flips three address bits from bit 4 by those from bit 7.

    ```mlir
    #tile.layout<element [4:n1], register [2:n16], lane [16:m1, 4:n4], wave [4:m16]>
    #tile.layout<element [64:n1, 128:m1], swizzle 3 from 7>
    ```
  }];
  let parameters = (ins AttrParameter<"::chert::Layout", "", "const ::chert::Layout &">:$value);
  let hasCustomAssemblyFormat = 1;
}

def Tile_LookupAttr : AttrDef<Tile_Dialect, "Lookup"> {
  let mnemonic = "lookup";
  let summary = "An index that an access reads from a table";
  let description = [{
    The table is that argument of the kernel, and holds signed integers. The value is its entry plus
    `shift`, or `limit` where that is negative or larger. A position outside the table reads any entry.
  }];
  let parameters = (ins "unsigned":$table, Rock_Size<"", "0">:$shift, Rock_Size<"">:$limit);
  let assemblyFormat = "`<` struct(params) `>`";
}

def Tile_AccessAttr : AttrDef<Tile_Dialect, "Access"> {
  let mnemonic = "access";
  let summary = "A batch of matrices as offsets in a flat buffer";
  let description = [{
    The map takes a batch, a row and a column. Its first result is the offset. The element exists if
    it is inside the shape and each further result is at least 0 and under its limit. An op names one
    tile by three indices: the batch, the block of rows and the block of columns.

    ```mlir
    #tile.access<[1, 100, 34], (d0, d1, d2) -> (d1 * 32 + d2 - 1, d2 - 1) under [32]>
    ```

    The last symbols of the map are sizes, which follow `where`. Each other one is a `#tile.lookup`, and has a last result: the position in
    its table, which may use the symbols before it. These rows lie in 50 pages of 16:

    ```mlir
    #tile.access<[1, 64, 8], (d0, d1, d2)[s0] -> (s0 * 128 + (d1 mod 16) * 8 + d2, s0, d1 floordiv 16)
                 under [50] lookups [<table = 1, limit = 50>]>
    ```
  }];
  let parameters = (ins Rock_Sizes<"">:$shape, Rock_IndexMapParameter:$map,
                        Rock_Sizes<"">:$limits, ArrayRefParameter<"LookupAttr">:$lookups);
  let builders = [AttrBuilder<(ins "const ::chert::Access &":$access)>];
  let extraClassDeclaration = "::chert::Access getValue() const;";
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
}

def Tile_PipelineType : TypeDef<Tile_Dialect, "Pipeline"> {
  let mnemonic = "pipeline";
  let summary = "The mbarriers through which stages pass between a producer and its consumers";
}

def Tile_Unit : I32EnumAttr<"Unit", "a group of threads", [
    I32EnumAttrCase<"Workgroup", 0, "workgroup">, I32EnumAttrCase<"Wave", 1, "wave">]> {
  let cppNamespace = "::chert::tile";
}

def Tile_IsTile : CPred<"::chert::tile::hasTileShape($_self)">;
def Tile_Stored : Type<CPred<"::chert::tile::isStorable($_self)">, "integer or float of 8 to 64 bits">;
def Tile_Registers : ConfinedType<StaticShapeTensorOf<[AnySignlessInteger, AnyFloat]>, [Tile_IsTile],
    "tile in registers", "::mlir::RankedTensorType">;
def Tile_Shared : ConfinedType<StaticShapeMemRefOf<[Tile_Stored]>, [Tile_IsTile],
    "tile in shared memory", "::mlir::MemRefType">;
def Tile_Buffer : ConfinedType<MemRefOf<[Tile_Stored]>, [HasAnyRankOfPred<[1]>, Rock_HasSizes],
    "buffer", "::mlir::MemRefType">;
def Tile_Any : AnyTypeOf<[Tile_Registers, Tile_Shared], "tile", "::mlir::ShapedType">;
def Tile_Schedule : Attr<CPred<"::llvm::isa<::chert::rock::ScheduleAttr>($_self)">, "#rock.schedule"> {
  let storageType = "::chert::rock::ScheduleAttr";
  let returnType = storageType;
  let convertFromStorage = "$_self";
}
def Tile_Extents : Attr<CPred<"::chert::tile::areExtents($_self)">, "three positive sizes"> {
  let storageType = "::chert::rock::SizesAttr";
  let returnType = "::chert::Extents";
  let convertFromStorage = "::chert::extentsOf($_self.getValue())";
  let constBuilderCall = "::chert::rock::SizesAttr::get($_builder.getContext(), $0)";
}
def Tile_Pair : ConfinedAttr<DenseI64ArrayAttr, [DenseArrayCount<2>]>;
def Tile_Count : ConfinedAttr<I64Attr, [IntPositive]>;
def Tile_Natural : ConfinedAttr<I64Attr, [IntNonNegative]>;
def Tile_Bit : ConfinedAttr<I64Attr, [IntMinValue<0>, IntMaxValue<1>]>;

class Tile_Op<string mnemonic, list<Trait> traits = []> : Op<Tile_Dialect, mnemonic, traits>;

#endif
