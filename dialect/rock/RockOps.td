#ifndef CHERT_ROCK_OPS
#define CHERT_ROCK_OPS

include "dialect/rock/RockAttrs.td"
include "mlir/IR/OpBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Rock_MatmulOpInterface : OpInterface<"MatmulOpInterface"> {
  let cppNamespace = "::chert::rock";
  let description = [{ An op whose kernel is built round dots, and so needs a plan. }];
  let methods = [
    InterfaceMethod<"The batches of matrices that the dots read, in the order of their use.",
                    "::mlir::MutableArrayRef<::mlir::OpOperand>", "getMatrices">,
    InterfaceMethod<"What the user asked for, or null.", "::mlir::StringAttr", "getPerfConfigAttr">,
    InterfaceMethod<"", "::mlir::Attribute", "removePerfConfigAttr">,
    InterfaceMethod<"Null before planning.", "::chert::rock::PlanAttr", "getPlanAttr">,
    InterfaceMethod<"", "void", "setPlanAttr", (ins "::chert::rock::PlanAttr":$plan)>];
}

class Rock_Op<string mnemonic, list<Trait> traits = []> : Op<Rock_Dialect, mnemonic, traits>;

class Rock_TensorOf<list<Type> elements>
    : RankedTensorOf<elements, [Rock_HasSizes], "statically shaped or #rock.sizes tensor">;
def Rock_Tensor : Rock_TensorOf<[AnySignlessInteger, AnyFloat]>;
def Rock_Matrices : ConfinedType<Rock_Tensor, [HasAnyRankOfPred<[3]>],
                                 "batch of matrices", "::mlir::RankedTensorType">;
def Rock_PerBatch : ConfinedType<Rock_TensorOf<[I32]>, [HasAnyRankOfPred<[1]>],
                                 "vector of i32", "::mlir::RankedTensorType">;

def Rock_Direction : I32EnumAttr<"Direction", "which tensor a convolution computes", [
    I32EnumAttrCase<"Forward", 0, "forward">,
    I32EnumAttrCase<"BackwardData", 1, "backward_data">,
    I32EnumAttrCase<"BackwardWeight", 2, "backward_weight">]> {
  let cppNamespace = "::chert::rock";
}

def Rock_Combiner : I32EnumAttr<"Combiner", "how a reduction combines two elements", [
    I32EnumAttrCase<"Sum", 0, "sum">,
    I32EnumAttrCase<"Product", 1, "product">,
    I32EnumAttrCase<"Max", 2, "max">,
    I32EnumAttrCase<"Min", 3, "min">,
    I32EnumAttrCase<"UnsignedMax", 4, "umax">,
    I32EnumAttrCase<"UnsignedMin", 5, "umin">]> {
  let cppNamespace = "::chert::rock";
}

def Rock_ViewOp : Rock_Op<"view", [Pure, SameOperandsAndResultElementType]> {
  let summary = "A tensor read through an index map";
  let description = [{
    Element `i` of the result is element `map(i)` of the source, or zero where that lies outside the
    source. This one op is every transpose, reshape, slice, broadcast, padding and window.

    ```mlir
    %padded = rock.view %x by (d0, d1) -> (d1 - 1, d0) : tensor<4x8xf16> to tensor<8x6xf16>
    ```
  }];
  let arguments = (ins Rock_Tensor:$source, Rock_AnyMap:$map);
  let results = (outs Rock_Tensor:$result);
  let assemblyFormat = [{
    $source `by` custom<BareMap>($map) attr-dict `:` type($source) `to` type($result)
  }];
  let hasVerifier = 1;
  let hasFolder = 1;
}

def Rock_IndexedOpInterface : OpInterface<"IndexedOpInterface"> {
  let cppNamespace = "::chert::rock";
  let description = [{
    An op that pairs each element `i` of a small tensor with an element of a large one, which indices
    from data choose. Its coordinates are `map(i)`, with element `i` of each of the `indices`, times its
    number in `steps`, added to its axis in `axes`. Indices are signed.
  }];
  let methods = [
    InterfaceMethod<"", "::mlir::Value", "getSmall">,
    InterfaceMethod<"", "::mlir::Value", "getLarge">,
    InterfaceMethod<"", "::mlir::OperandRange", "getIndices">,
    InterfaceMethod<"", "::mlir::MutableOperandRange", "getIndicesMutable">,
    InterfaceMethod<"", "::chert::IndexMap", "getMap">,
    InterfaceMethod<"", "::llvm::ArrayRef<int64_t>", "getAxes">,
    InterfaceMethod<"", "::llvm::ArrayRef<int64_t>", "getSteps">];
}

class Rock_IndexedOp<string mnemonic, dag tensors, string small, string large, list<Trait> traits>
    : Rock_Op<mnemonic, traits # [Pure, Rock_IndexedOpInterface]> {
  let arguments = !con(tensors, (ins Variadic<Rock_TensorOf<[I8, I16, I32, I64]>>:$indices,
      Rock_AnyMap:$map,
      ConfinedAttr<DenseI64ArrayAttr, [DenseArrayStrictlySorted<DenseI64ArrayAttr>]>:$axes,
      ConfinedAttr<DenseI64ArrayAttr, [DenseArrayStrictlyPositive<DenseI64ArrayAttr>]>:$steps));
  let results = (outs Rock_Tensor:$result);
  string indexFormat = [{
    `by` custom<BareMap>($map) (`plus` `(` $indices^ `:` type($indices) `)`)? `times` $steps `on` $axes
    attr-dict `:`
  }];
  let extraClassDeclaration = [{
    ::mlir::Value getSmall() { return get}] # small # [{(); }
    ::mlir::Value getLarge() { return get}] # large # [{(); }
  }];
  let hasVerifier = 1;
}

def Rock_GatherOp : Rock_IndexedOp<"gather", (ins Rock_Tensor:$source), "Result", "Source",
                                   [AllElementTypesMatch<["source", "result"]>]> {
  let summary = "A view whose coordinates also come from data";
  let description = [{
    Element `i` of the result is the source's at `map(i)`, after element `i` of each index tensor, times
    its step, has been added to its axis. Outside the source it is zero. Like a view, it costs nothing
    where it stands.

    ```mlir
    %rows = rock.gather %table by (d0, d1) -> (0, d1) plus (%ids : tensor<5x8xi32>) times [1] on [0]
        : tensor<100x8xf16> to tensor<5x8xf16>
    ```
  }];
  let assemblyFormat = "$source " # indexFormat # " type($source) `to` type($result)";
}

def Rock_ScatterOp : Rock_IndexedOp<"scatter", (ins Rock_Tensor:$updates, Rock_Tensor:$dest), "Updates",
    "Dest", [AllElementTypesMatch<["updates", "result"]>, AllTypesMatch<["dest", "result"]>]> {
  let summary = "A tensor with some elements replaced";
  let description = [{
    Element `i` of the updates replaces the element of `dest` that a `rock.gather` would read. An update
    outside `dest` is dropped. Of several for one element, any may win. A kernel writes only the updates,
    into the buffer of `dest` or of a copy of it.

    ```mlir
    %new = rock.scatter %row into %cache by (d0, d1) -> (0, d1) plus (%at : tensor<1x8xi32>) times [1] on [0]
        : tensor<1x8xf16> into tensor<100x8xf16>
    ```
  }];
  let assemblyFormat = "$updates `into` $dest " # indexFormat # " type($updates) `into` type($dest)";
}

def Rock_IotaOp : Rock_Op<"iota", [Pure]> {
  let summary = "The vector 0, 1, 2...";
  let description = [{ A view of it gives any index as a value. }];
  let results = (outs ConfinedType<Rock_TensorOf<[I32, I64]>, [HasAnyRankOfPred<[1]>],
                                   "vector of i32 or i64", "::mlir::RankedTensorType">:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
}

def Rock_YieldOp : Rock_Op<"yield", [Pure, Terminator, ParentOneOf<["MapOp", "AttentionOp"]>]> {
  let summary = "The element that a region computes";
  let arguments = (ins AnyTypeOf<[AnySignlessInteger, AnyFloat]>:$value);
  let assemblyFormat = "$value attr-dict `:` type($value)";
}

def Rock_MapOp : Rock_Op<"map", [Pure, IsolatedFromAbove, SameOperandsAndResultShape]> {
  let summary = "An element-wise computation";
  let description = [{
    The region takes one element of each input and holds scalar `arith` and `math` ops. An f16 or
    bf16 value may be kept in f32 instead of being rounded.

    ```mlir
    %sum = rock.map %x, %y : tensor<8xf16>, tensor<8xf16> -> tensor<8xf16> {
    ^bb0(%a: f16, %b: f16):
      %c = arith.addf %a, %b : f16
      rock.yield %c : f16
    }
    ```
  }];
  let arguments = (ins Variadic<Rock_Tensor>:$inputs);
  let results = (outs Rock_Tensor:$result);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$inputs attr-dict `:` type($inputs) `->` type($result) $region";
  let hasRegionVerifier = 1;
}

def Rock_GemmOp : Rock_Op<"gemm", [Pure, AttrSizedOperandSegments, Rock_MatmulOpInterface]> {
  let summary = "A batch of matmuls";
  let description = [{
    `[G, M, K]` times `[G, K, N]` gives `[G, M, N]`. Floats accumulate in f32 and signed integers in
    i32; the accumulator is then converted to the result's type.

    With scales, `[G, M, K / Q]` and `[G, K / Q, N]`, each scale multiplies Q consecutive values of
    its operand along K.

    With `used`, only the first `used[0]` batches need be computed, and the others may hold anything.
    Plans are then made for `typical_used` of them. `versions` has plans for other sizes than the typical ones.
  }];
  let arguments = (ins Rock_Matrices:$a, Rock_Matrices:$b, Optional<Rock_Matrices>:$scaleA,
                       Optional<Rock_Matrices>:$scaleB, Optional<Rock_PerBatch>:$used,
                       OptionalAttr<ConfinedAttr<I64Attr, [IntPositive]>>:$typical_used,
                       OptionalAttr<StrAttr>:$perf_config, OptionalAttr<Rock_PlanAttr>:$plan,
                       OptionalAttr<TypedArrayAttrBase<Rock_VersionAttr, "versions">>:$versions);
  let results = (outs Rock_Matrices:$result);
  let assemblyFormat = [{
    $a `,` $b (`scales` `(` $scaleA^ `:` type($scaleA) `,` $scaleB `:` type($scaleB) `)`)?
    (`used` `(` $used^ `:` type($used) `)`)?
    attr-dict `:` type($a) `,` type($b) `->` type($result)
  }];
  let builders = [
    OpBuilder<(ins "::mlir::Value":$a, "::mlir::Value":$b, "::mlir::Type":$element)>,
    OpBuilder<(ins "::mlir::Type":$type, "::mlir::Value":$a, "::mlir::Value":$b, "::mlir::Value":$scaleA,
                   "::mlir::Value":$scaleB, "::mlir::StringAttr":$perfConfig), [{
      build($_builder, $_state, type, a, b, scaleA, scaleB, /*used=*/nullptr,
            /*typical_used=*/nullptr, perfConfig, PlanAttr(), /*versions=*/nullptr);
    }]>];
  let extraClassDeclaration = [{
    /// The steps of K that share a scale. The op must have scales.
    int64_t getScaleBlock();
    /// Takes over what a matmul of the same batches was told: its configuration, and which are used.
    void standInFor(GemmOp other);
    ::mlir::MutableArrayRef<::mlir::OpOperand> getMatrices() {
      return (*this)->getOpOperands().take_front(2);
    }
  }];
  let hasVerifier = 1;
}

def Rock_SiblingGemmOp : Rock_Op<"sibling_gemm", [Pure]> {
  let summary = "A matmul that runs in the kernel of another, with which it shares an operand";
  let description = [{
    It computes what a `rock.gemm` of `a` and `b` does, and follows the plan of its leader. One of
    its operands is the leader's own, and the other must exist before the leader.

    With `same_tile` all results have one shape. A workgroup computes the same tile of each in one K
    loop, so an epilogue can combine them, as SwiGLU's does. The plan's tile is then theirs side by
    side. Otherwise each has its own tiles and epilogue, as the projections to Q, K and V have.

    ```mlir
    %up = rock.sibling_gemm same_tile %x, %w beside %gate
        : tensor<1x8x4xf16>, tensor<1x4x6xf16> beside tensor<1x8x6xf32> -> tensor<1x8x6xf32>
    ```
  }];
  let arguments = (ins Rock_Matrices:$a, Rock_Matrices:$b, Rock_Matrices:$leader,
                       UnitAttr:$same_tile);
  let results = (outs Rock_Matrices:$result);
  let assemblyFormat = [{
    (`same_tile` $same_tile^)? $a `,` $b `beside` $leader attr-dict `:` type($a) `,` type($b)
    `beside` type($leader) `->` type($result)
  }];
  let hasVerifier = 1;
}

def Rock_ConvOp : Rock_Op<"conv", [Pure]> {
  let summary = "A grouped convolution, or one of its two gradients";
  let description = [{
    Three tensors take part: the image `[N, G, C, in...]`, the filter `[G, K, C, taps...]` and the
    output `[N, G, K, out...]`. Output position `o` and tap `t` meet image position
    `o * stride + t * dilation - padding`, and contribute nothing where that is outside the image.
    The shapes imply the padding at the far end. Other layouts are views.

    | direction | lhs | rhs | result |
    | --- | --- | --- | --- |
    | `forward` | image | filter | output |
    | `backward_data` | output | filter | image |
    | `backward_weight` | output | image | filter |

    Types are as for `rock.gemm`.
  }];
  let arguments = (ins Rock_Direction:$direction, Rock_Tensor:$lhs, Rock_Tensor:$rhs,
                       DenseI64ArrayAttr:$strides, DenseI64ArrayAttr:$dilations,
                       DenseI64ArrayAttr:$padding, OptionalAttr<StrAttr>:$perf_config);
  let results = (outs Rock_Tensor:$result);
  let assemblyFormat = [{
    $direction $lhs `,` $rhs `strides` $strides `dilations` $dilations `padding` $padding
    attr-dict `:` type($lhs) `,` type($rhs) `->` type($result)
  }];
  let extraClassDeclaration = [{
    ::chert::Sizes getImageShape();
    ::chert::Sizes getFilterShape();
    ::chert::Sizes getOutputShape();
  }];
  let hasVerifier = 1;
}

def Rock_AttentionOp : Rock_Op<"attention", [Pure, IsolatedFromAbove, AttrSizedOperandSegments,
                                           Rock_MatmulOpInterface]> {
  let summary = "Two chained matmuls with a score function and a softmax between them";
  let description = [{
    Queries `[B, Sq, D]` times keys `[B, D, Sk]` give scores `[B, Sq, Sk]`. The region maps each
    score, with one element of each `[B, Sq, Sk]` extra operand, to the softmax's input. Its first
    argument's type is the first matmul's result type, and it may yield any float type. The
    probabilities, cast to the values' type, times values `[B, Sk, Dv]` give the result
    `[B, Sq, Dv]`. The optional second result `[B, Sq]` is each row's log-sum-exp. As
    `[B, Sq, 2]` it is two terms that add up to that: the largest score, and the rest. A merge of
    parts needs them apart, since adding a huge score would round the rest away.

    Optional operands hide key `j` from the query in row `i`, after the region:

    | operand | shape | hides it where |
    | --- | --- | --- |
    | `first` | `[B]` | `j < first` |
    | `last` | `[B]` | `j > last` |
    | `mask` | `[B, Sq, Sk]` | it is false |
    | `diagonal` | `[B]` | `j > i / rows_per_query + diagonal`. It is short for a `mask`, and becomes one |

    Keys and values outside `first` to `last` never reach a result, whatever they hold. A row whose
    scores are all masked or minus infinity gives 0, and a log-sum-exp of minus infinity.

    `--rock-bound-keys` adds four `bounds`, with an element for each batch and each tile of queries.
    The mask hides the keys outside the first two from all of those queries, and the keys from the third
    to the fourth from none.

    With `no_softmax` the op is two chained matmuls: what the region yields, cast to the values' type,
    is multiplied as it is. It then has no masks and no log-sum-exp.
  }];
  let arguments = (ins Rock_Matrices:$queries, Rock_Matrices:$keys, Rock_Matrices:$values,
                       Variadic<Rock_Matrices>:$extras, Optional<Rock_PerBatch>:$first,
                       Optional<Rock_PerBatch>:$last, Optional<Rock_PerBatch>:$diagonal,
                       Optional<Rock_TensorOf<[I1]>>:$mask, Variadic<Rock_TensorOf<[I32]>>:$bounds,
                       DefaultValuedAttr<ConfinedAttr<I64Attr, [IntPositive]>, "1">:$rows_per_query,
                       UnitAttr:$no_softmax, OptionalAttr<StrAttr>:$perf_config,
                       OptionalAttr<Rock_PlanAttr>:$plan);
  let results = (outs Rock_Matrices:$result, Optional<Rock_Tensor>:$lse);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $queries `,` $keys `,` $values
    oilist(`extras` `(` $extras `:` type($extras) `)` | `first` `(` $first `:` type($first) `)`
           | `last` `(` $last `:` type($last) `)` | `diagonal` `(` $diagonal `:` type($diagonal) `)`
           | `mask` `(` $mask `:` type($mask) `)` | `bounds` `(` $bounds `:` type($bounds) `)`)
    attr-dict `:` type($queries) `,` type($keys) `,` type($values) `->` type($result)
    (`,` type($lse)^)? $region
  }];
  let builders = [
    OpBuilder<(ins "::mlir::Type":$type, "::mlir::Type":$lse, "::mlir::Value":$queries,
                   "::mlir::Value":$keys, "::mlir::Value":$values, "::mlir::ValueRange":$extras,
                   "::mlir::Value":$first, "::mlir::Value":$last, "::mlir::Value":$diagonal,
                   "bool":$no_softmax, "::mlir::StringAttr":$perfConfig), [{
      build($_builder, $_state, type, lse, queries, keys, values, extras, first, last, diagonal,
            ::mlir::Value(), ::mlir::ValueRange(), 1, no_softmax, perfConfig, PlanAttr());
    }]>];
  let extraClassDeclaration = [{
    ::mlir::MutableArrayRef<::mlir::OpOperand> getMatrices() {
      return (*this)->getOpOperands().take_front(3);
    }
    bool hasLseTerms() { return getLse() && getLse().getType().getRank() == 3; }
  }];
  let hasRegionVerifier = 1;
}

def Rock_BroadcastLseOp : Rock_Op<"broadcast_lse", [Pure, AllShapesMatch<["output", "result"]>,
                                                   AllElementTypesMatch<["lse", "result"]>]> {
  let summary = "Attention's log-sum-exp for each element of its other result, within its kernel";
  let description = [{
    It is a broadcast that needs no trip through memory, so an epilogue can weigh the result by it, as
    it does for attention sinks.
  }];
  let arguments = (ins Rock_Matrices:$output, Rock_Tensor:$lse);
  let results = (outs Rock_Matrices:$result);
  let assemblyFormat = "$lse `over` $output attr-dict `:` type($lse) `over` type($output) `to` type($result)";
  let hasVerifier = 1;
}

def Rock_ReduceOp : Rock_Op<"reduce", [Pure, SameOperandsAndResultElementType, SameOperandsAndResultRank]> {
  let summary = "A reduction along every axis that the result has with length 1";
  let description = [{
    Floats are combined in f32 or wider, in a fixed order. `max` and `min` are signed for integers,
    and IEEE 754 `maximum` and `minimum` for floats.

    An `atomic` sum lies in the epilogue of its source, which adds to the result's buffer in any order.
    Only views may stand between it and the function's return.

    ```mlir
    %rows = rock.reduce sum %x : tensor<4x8xf16> to tensor<4x1xf16>
    ```
  }];
  let arguments = (ins Rock_Combiner:$combiner, Rock_Tensor:$source, UnitAttr:$atomic);
  let results = (outs Rock_Tensor:$result);
  let assemblyFormat = "(`atomic` $atomic^)? $combiner $source attr-dict `:` type($source) `to` type($result)";
  let hasVerifier = 1;
  let hasFolder = 1;
}

def Rock_ReduceTilesOp : Rock_Op<"reduce_tiles", [Pure, AllElementTypesMatch<["source", "result"]>]> {
  let summary = "The part of a reduction that a matmul's epilogue can do: within each of its tiles";
  let description = [{
    The source lies in the epilogue of `gemm`, and has one element for each of that result's. Taken in
    the order of the latter, `[G, M, N]`, each `length` neighbours along `axis`, 1 or 2, are combined.
    The result is `[G, M, N / length]` or `[G, M / length, N]`, rounded up. The matmul's tile must have
    that length.

    ```mlir
    %p = rock.reduce_tiles sum %squares of %c along 2 by 128
        : tensor<64x512xf32> of tensor<1x64x512xf32> to tensor<1x64x4xf32>
    ```
  }];
  let arguments = (ins Rock_Combiner:$combiner, Rock_Tensor:$source, Rock_Matrices:$gemm,
                       ConfinedAttr<I64Attr, [IntMinValue<1>, IntMaxValue<2>]>:$axis,
                       ConfinedAttr<I64Attr, [IntPositive]>:$length);
  let results = (outs Rock_Matrices:$result);
  let assemblyFormat = [{
    $combiner $source `of` $gemm `along` $axis `by` $length attr-dict `:` type($source) `of`
    type($gemm) `to` type($result)
  }];
  let hasVerifier = 1;
}

def Rock_RowOpInterface : OpInterface<"RowOpInterface"> {
  let cppNamespace = "::chert::rock";
  let description = [{
    An op whose kernel has whole rows in registers. A row is all the elements that differ only along
    `axes`, and has at most 32,768. Such ops on the same rows share one kernel, with the maps between
    and after them.
  }];
  let methods = [InterfaceMethod<"", "::llvm::ArrayRef<int64_t>", "getAxes">];
}

class Rock_RowOp<string mnemonic, dag attributes>
    : Rock_Op<mnemonic, [Pure, SameOperandsAndResultType, Rock_RowOpInterface]> {
  let arguments = !con(attributes, (ins Rock_Tensor:$source,
      ConfinedAttr<DenseI64ArrayAttr, [DenseArrayStrictlySorted<DenseI64ArrayAttr>]>:$axes));
  let results = (outs Rock_Tensor:$result);
  string rowFormat = "$source `along` $axes attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def Rock_HoldRowsOp : Rock_RowOp<"hold_rows", (ins)> {
  let summary = "The same tensor, loaded once by a kernel that keeps whole rows in registers";
  let assemblyFormat = rowFormat;
}

def Rock_AllReduceOp : Rock_RowOp<"all_reduce", (ins Rock_Combiner:$combiner)> {
  let summary = "Gives each element the reduction of its whole row";
  let description = [{
    It is a `rock.reduce` and a broadcast that need no trip through memory.

    ```mlir
    %sums = rock.all_reduce sum %x along [1] : tensor<4x8xf32>
    ```
  }];
  let assemblyFormat = "$combiner " # rowFormat;
}

def Rock_Strided : AnyTypeOf<[AnyStaticShapeTensor, AnyStaticShapeMemRef], "", "::mlir::ShapedType">;

def Rock_ExpandStridesOp : Rock_Op<"expand_strides", [
    AllRanksMatch<["input", "output"]>, AllElementTypesMatch<["input", "output"]>,
    OptionalTypesMatchWith<"the result has the output's type", "result", "output", "$_self">,
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "Writes a tensor into the corner of a larger one";
  let description = [{
    Copies the input to the same indices of the output and writes nothing else. This is how a
    function returns a result with gaps: the output is then a `rock.unwritten`. The memref form has
    no result.

    ```mlir
    %r = rock.expand_strides %small into %big : tensor<2x3xi32> into tensor<2x7xi32> -> tensor<2x7xi32>
    ```
  }];
  let arguments = (ins Rock_Strided:$input, Rock_Strided:$output);
  let results = (outs Optional<AnyStaticShapeTensor>:$result);
  let assemblyFormat = [{
    $input `into` $output attr-dict `:` type($input) `into` type($output) (`->` type($result)^)?
  }];
  let hasVerifier = 1;
}

def Rock_UnwrittenOp : Rock_Op<"unwritten", [Pure]> {
  let summary = "Whatever a result's buffer held before";
  let description = [{
    Returned through `rock.expand_strides`, its elements are gaps that no kernel touches.
  }];
  let results = (outs Rock_Tensor:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
}

def Rock_PackOp : Rock_Op<"pack", [Pure]> {
  let summary = "The bytes of a result of 4-bit elements";
  let description = [{
    Each byte holds two elements in row-major order, the first in its low half. If the source has
    gaps, a byte that holds nothing else is not written, and a half that is a gap keeps its value.
  }];
  let arguments = (ins Rock_Tensor:$source);
  let results = (outs Rock_TensorOf<[I8]>:$result);
  let assemblyFormat = "$source attr-dict `:` type($source) `to` type($result)";
  let hasVerifier = 1;
}

def Rock_MaterializeOp : Rock_Op<"materialize", [Pure, SameOperandsAndResultType]> {
  let summary = "The same tensor, by way of a row-major buffer";
  let description = [{ Nothing is fused across it: a kernel ends here. }];
  let arguments = (ins Rock_Tensor:$source);
  let results = (outs Rock_Tensor:$result);
  let assemblyFormat = "$source attr-dict `:` type($result)";
}

def Rock_LaunchOp : Rock_Op<"launch", [DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "Runs a kernel";
  let description = [{
    The kernel's parameters are the buffers of the inputs, then those of the results. A result that the
    function does not return lives in the workspace. Once the kernel is compiled, `launch` holds its size
    and `resources` its registers. `source` lists where in the input the ops stand that it computes, each as `file:line:column`.
    With `when`, it runs only for sizes that make that 1. A `setup` launch depends only on weights. It
    runs once, when the program is loaded, and its results last.

    ```mlir
    %c = rock.launch @chert.kernels::@gemm(%a, %b) with <grid = 40, block = 256>
        : (tensor<64x32xf16>, tensor<32x64xf16>) -> tensor<64x64xf16>
    ```
  }];
  let arguments = (ins SymbolRefAttr:$kernel, Variadic<Rock_Tensor>:$inputs,
                       OptionalAttr<Rock_LaunchAttr>:$launch, OptionalAttr<StrArrayAttr>:$source,
                       OptionalAttr<Rock_ResourcesAttr>:$resources, OptionalAttr<Rock_OneSize>:$when,
                       UnitAttr:$setup);
  let results = (outs Variadic<Rock_Tensor>:$results);
  let assemblyFormat = [{
    custom<Kernel>($kernel) `(` $inputs `)` `` custom<Launch>($launch) `:`
    functional-type($inputs, $results) attr-dict
  }];
}

def Rock_OverwriteOp : Rock_Op<"overwrite"> {
  let summary = "Has a launch write one of its results into the buffer of an older tensor";
  let description = [{
    The result is `old`, with the elements that the launch has written. No launch from that one on may
    read `old`, and the function may not return it: `--rock-copy-updates` sees to that. All three tensors
    have as many bytes.
  }];
  let arguments = (ins Rock_Tensor:$old, Rock_Tensor:$written);
  let results = (outs Rock_Tensor:$result);
  let assemblyFormat = "$old `with` $written attr-dict `:` type($old) `with` type($written) `to` type($result)";
  let hasVerifier = 1;
}

#endif
