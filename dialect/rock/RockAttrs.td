// The dialect, and the attributes that carry decisions from one stage to the later ones.
#ifndef CHERT_ROCK_ATTRS
#define CHERT_ROCK_ATTRS

include "dialect/rock/RockParameters.td"
include "mlir/IR/EnumAttr.td"

def Rock_Dialect : Dialect {
  let name = "rock";
  let cppNamespace = "::chert::rock";
  let summary = "Matmuls, reductions, views and element-wise maps on whole tensors";
  let description = [{
    The kernel level. Every value is a tensor with signless elements, and with a `#rock.sizes` if its shape is not static; as in `arith`,
    the ops say what is unsigned. A function's arguments and results are row-major buffers.

    Views and maps cost nothing where they stand: they are evaluated tile by tile inside the kernel
    of the matmul or reduction that they feed or follow.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::math::MathDialect"];
  let hasConstantMaterializer = 1;
  let useDefaultAttributePrinterParser = 1;
  let extraClassDeclaration = "void registerAttributes();";
}

class Rock_Attr<string name, string keyword> : AttrDef<Rock_Dialect, name> {
  let mnemonic = keyword;
  let assemblyFormat = "`<` struct(params) `>`";
  let genVerifyDecl = 1;
}

class Rock_Number<string value, string summary> : DefaultValuedParameter<"int64_t", value, summary>;
class Rock_Flag<string summary> : DefaultValuedParameter<"bool", "false", summary>;
class Rock_List<string summary> : AttrParameter<"::mlir::DenseI64ArrayAttr", summary>;

def Rock_SymbolAttr : AttrDef<Rock_Dialect, "Symbol"> {
  let mnemonic = "symbol";
  let summary = "A size that is known only at run time";
  let description = [{
    ```mlir
    #n = #rock.symbol<"n", typical = 1024, min = 16, max = 4096, divisor = 16>
    ```
  }];
  let parameters = (ins AttrParameter<"::chert::Symbol", "", "const ::chert::Symbol &">:$value);
  let hasCustomAssemblyFormat = 1;
}

def Rock_SizesAttr : AttrDef<Rock_Dialect, "Sizes"> {
  let mnemonic = "sizes";
  let summary = "Expressions of symbols, with `+`, `-`, `*`, `floordiv`, `max` and `min`";
  let description = [{
    In a type, there is one for each `?`.

    ```mlir
    tensor<?x64x?xf16, #rock.sizes<[8 * #batch, (#n + 1) floordiv 2]>>
    ```
  }];
  let parameters = (ins Rock_Sizes<"">:$value);
  let assemblyFormat = "`<` $value `>`";
}

def Rock_IndexMapAttr : AttrDef<Rock_Dialect, "IndexMap"> {
  let mnemonic = "map";
  let summary = "An affine map whose symbols are sizes";
  let description = [{
    ```mlir
    #rock.map<(d0, d1)[s0] -> (d0 * s0 + d1) where [#n]>
    ```
  }];
  let parameters = (ins Rock_IndexMapParameter:$value);
  let assemblyFormat = "`<` $value `>`";
}

def Rock_AnyMap : Attr<CPred<"::llvm::isa<::mlir::AffineMapAttr, ::chert::rock::IndexMapAttr>($_self)">,
                       "affine map or #rock.map"> {
  let storageType = "::mlir::Attribute";
  let returnType = "::chert::IndexMap";
  let convertFromStorage = "::chert::IndexMap::of($_self)";
  let constBuilderCall = "$0.toAttribute()";
}

def Rock_LoadPath : I32EnumAttr<"LoadPath", "how staged tiles reach shared memory", [
    I32EnumAttrCase<"Registers", 0, "registers">,
    I32EnumAttrCase<"AsyncCopy", 1, "async_copy">,
    I32EnumAttrCase<"Tma", 2, "tma">]> {
  let cppNamespace = "::chert::rock";
}

def Rock_ScheduleAttr : Rock_Attr<"Schedule", "schedule"> {
  let summary = "How a workgroup shares out its tiles and overlaps loads with dots";
  let description = [{
    A `tile.stage` that the path in `loads` cannot serve, because it is computed, transposed or
    misaligned, goes through registers. With `tma` the kernel is persistent and warp-specialised,
    and takes as many of the `stages` as shared memory holds.

    With `ping_pong`, two groups of waves alternate at the matrix units. With `tma` each group is
    `waves` and has a tile of its own. Otherwise they are the two halves of `waves`.

    ```mlir
    #rock.schedule<waves = [8, 1], loads = tma, stages = 8, cluster = 2>
    ```
  }];
  let parameters = (ins
    Rock_List<"the waves that share a tile, along M and along N">:$waves,
    DefaultValuedParameter<"LoadPath", "LoadPath::Registers",
                           "`registers`, `async_copy` or `tma`">:$loads,
    Rock_Number<"1", "buffers in shared memory for each tile that a loop stages">:$stages,
    Rock_Flag<"two groups of waves alternate at the matrix units">:$ping_pong,
    Rock_Number<"1", "workgroups, on neighbouring rows of the grid, that share TMA loads or exchange tiles">:$cluster,
    Rock_Number<"1", "workgroups that should fit one compute unit">:$occupancy);
  let extraClassDeclaration = [{
    int64_t getWaveCount() const { return getWaves()[0] * getWaves()[1]; }
  }];
}

def Rock_ClusterAxis : I32EnumAttr<"ClusterAxis", "what differs among the workgroups of a cluster", [
    I32EnumAttrCase<"M", 0, "m">, I32EnumAttrCase<"N", 1, "n">, I32EnumAttrCase<"K", 2, "k">]> {
  let cppNamespace = "::chert::rock";
}

def Rock_PlanAttr : Rock_Attr<"Plan", "plan"> {
  let summary = "All that is decided about the kernel of a matmul or of attention";
  let description = [{
    `--rock-plan` decides it once, from the user's `perf_config` and the cost model. The later passes
    obey it.

    ```mlir
    #rock.plan<tile = [128, 128, 32], instructions = ["fma.f32"], schedule = <waves = [2, 2]>>
    ```
  }];
  let parameters = (ins
    Rock_List<"M, N and K of the first dot; for attention, then N of the second">:$tile,
    AttrParameter<"::mlir::ArrayAttr", "the name of each dot's matrix instruction">:$instructions,
    Rock_Number<"1", "the parts into which `--rock-split-k` is yet to cut the K loop">:$split,
    DefaultValuedParameter<"ClusterAxis", "ClusterAxis::M",
        "a cluster along `m` shares B, one along `n` shares A, and one along `k` splits the K loop">:$cluster_axis,
    Rock_Number<"0", "if not 0, so many workgroups share out the steps of all K loops evenly">:$stream_k,
    "ScheduleAttr":$schedule);
}

def Rock_VersionAttr : Rock_Attr<"Version", "version"> {
  let summary = "A plan for some of the sizes that a matmul has at run time";
  let parameters = (ins Rock_Size<"1 for those sizes, and otherwise 0">:$when, "PlanAttr":$plan);
  let genVerifyDecl = 0;
}

def Rock_TensorMapAttr : Rock_Attr<"TensorMap", "tensor_map"> {
  let summary = "A TMA descriptor that the host encodes and passes to the kernel";
  let description = [{ Lists start at the innermost axis. }];
  let parameters = (ins
    AttrParameter<"int64_t", "which of the kernel's parameters">:$buffer,
    Rock_Size<"bytes into that buffer", "0">:$offset,
    "int64_t":$element_bytes,
    Rock_Sizes<"">:$sizes,
    Rock_OptionalSizes<"in bytes, for every axis but the innermost">:$strides,
    Rock_List<"">:$box,
    Rock_List<"">:$element_strides,
    Rock_Number<"0", "">:$swizzle_bytes,
    Rock_OptionalSizes<"for im2col alone">:$lower_corner,
    Rock_OptionalSizes<"for im2col alone">:$upper_corner);
}

class Rock_Count<string summary> : OptionalParameter<"std::optional<int64_t>", summary>;

def Rock_ResourcesAttr : Rock_Attr<"Resources", "resources"> {
  let summary = "What a compiled kernel takes of a compute unit, as far as its object says";
  let parameters = (ins
    Rock_Count<"the vector registers of a lane">:$registers,
    Rock_Count<"vector registers that are spilled">:$spills,
    Rock_Count<"shared memory that the kernel declares itself">:$static_shared_bytes,
    Rock_Count<"workgroups that fit one compute unit">:$occupancy);
  let genVerifyDecl = 0;
}

def Rock_LaunchAttr : Rock_Attr<"Launch", "launch"> {
  let summary = "What a host needs to launch a compiled kernel";
  let parameters = (ins
    Rock_Size<"workgroups">:$grid,
    AttrParameter<"int64_t", "threads in each">:$block,
    Rock_Number<"1", "workgroups in a cluster">:$cluster,
    Rock_Number<"1", "workgroups that the kernel leaves registers for on one compute unit">:$occupancy,
    Rock_Number<"0", "dynamic shared memory">:$shared_bytes,
    Rock_Flag<"the kernel itself waits for the one before it">:$may_start_early,
    Rock_OptionalSizes<"its i64 parameters, after the buffers">:$scalars,
    OptionalParameter<"::mlir::ArrayAttr", "its last parameters">:$tensor_maps);
}

#endif
