#ifndef CHERT_MIGRAPHX_OPS
#define CHERT_MIGRAPHX_OPS

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/BuiltinTypeInterfaces.td"
include "mlir/IR/BuiltinAttributes.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def MIGraphX_Dialect : Dialect {
  let name = "migraphx";
  let cppNamespace = "::chert::migraphx";
  let summary = "The graphs that MIGraphX hands to its kernel compiler";
  let description = [{
    Every op has one result. An attribute that an op does not declare is ignored,
    unless it is known to change values. Signless integers count as signed.
  }];
  let useDefaultTypePrinterParser = 1;
}

def MIGraphX_StridedType : TypeDef<MIGraphX_Dialect, "Strided", [ShapedTypeInterface]> {
  let mnemonic = "shaped";
  let summary = "lengths, an element type and strides";
  let description = [{
    In `!migraphx.shaped<3x5xf16, 8x1>`, element `(i, j)` lies `8 * i + j` elements into its buffer.
    Strides bind only on a function's arguments and results; other values are logical tensors.
  }];
  let parameters = (ins ArrayRefParameter<"int64_t">:$shape, ArrayRefParameter<"int64_t">:$strides,
                        "::mlir::Type":$elementType);
  let builders = [TypeBuilderWithInferredContext<(ins "::llvm::ArrayRef<int64_t>":$shape,
      "::llvm::ArrayRef<int64_t>":$strides, "::mlir::Type":$elementType), [{
    return $_get(elementType.getContext(), shape, strides, elementType);
  }]>];
  let extraClassDeclaration = [{
    bool hasRank() const { return true; }
    /// A new shape gets row-major strides.
    ::mlir::ShapedType cloneWith(std::optional<::llvm::ArrayRef<int64_t>> shape,
                                 ::mlir::Type elementType) const;
    /// Whether every length and stride is known.
    bool isStatic() const;
    /// The strides of a buffer without gaps, in this type's order, that has these lengths.
    ::chert::Sizes getPackedStrides(const ::chert::Sizes &lengths) const;
    /// For a type that is not static. If all the new lengths are, it gets those strides.
    StridedType withLengths(::llvm::ArrayRef<int64_t> lengths) const;
    /// How many elements a buffer holds if it ends at the last one.
    int64_t getSpan() const;
    /// The axes longer than 1 that are not broadcast, from the slowest in memory to the fastest.
    ::llvm::SmallVector<int64_t> getMemoryOrder() const;
  }];
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
}

class MIGraphX_Of<list<Type> elements> : ShapedContainerType<
    elements, MIGraphX_StridedType.predicate, "!migraphx.shaped", "::chert::migraphx::StridedType">;

def MIGraphX_Fp8 : AnyTypeOf<[F8E4M3FN, F8E5M2, F8E4M3FNUZ, F8E5M2FNUZ], "fp8">;
def MIGraphX_Integer : Type<And<[AnyInteger.predicate, Neg<AnyI1.predicate>]>,
                            "integer (not i1)">;
def MIGraphX_Any : MIGraphX_Of<[AnyInteger, AnyFloat]>;
def MIGraphX_Numbers : MIGraphX_Of<[MIGraphX_Integer, AnyFloat]>;
def MIGraphX_Floats : MIGraphX_Of<[AnyFloat]>;
def MIGraphX_Bytes : MIGraphX_Of<[AnyI8]>;
def MIGraphX_FloatFactors : MIGraphX_Of<[F32, F16, BF16, MIGraphX_Fp8, F4E2M1FN]>;
def MIGraphX_QuantFactors : MIGraphX_Of<[I8, SI8, MIGraphX_Fp8, F4E2M1FN]>;
def MIGraphX_FloatResults : MIGraphX_Of<[F32, F16, BF16, MIGraphX_Fp8]>;
def MIGraphX_QuantResults : MIGraphX_Of<[I32, SI32, F32]>;

class MIGraphX_Trait<string name> : NativeOpTrait<name> { let cppNamespace = "::chert::migraphx"; }
def MIGraphX_Pointwise : MIGraphX_Trait<"Pointwise">;

class MIGraphX_Op<string mnemonic, list<Trait> traits = []>
    : Op<MIGraphX_Dialect, mnemonic, [Pure] # traits>;

class MIGraphX_OneOperandOp<string mnemonic, list<Trait> traits = []>
    : MIGraphX_Op<mnemonic, [SameOperandsAndResultElementType] # traits> {
  let results = (outs MIGraphX_Any:$output);
  let assemblyFormat = "$input attr-dict `:` type($input) `->` type($output)";
}

def MIGraphX_LiteralOp : MIGraphX_Op<"literal"> {
  let summary = "A constant";
  let description = [{ A splat fills any shape; other values have the result's shape. }];
  let arguments = (ins ElementsAttr:$value);
  let results = (outs MIGraphX_Any:$output);
  let assemblyFormat = "`(` $value `)` attr-dict `:` type($output)";
  let hasVerifier = 1;
}

// Pointwise ops. An operand's axis of length 1 stretches to the result's length.

class MIGraphX_UnaryOp<string mnemonic, string what, Type type = MIGraphX_Floats>
    : MIGraphX_OneOperandOp<mnemonic, [MIGraphX_Pointwise]> {
  let summary = what;
  let arguments = (ins type:$input);
}

def MIGraphX_AbsOp : MIGraphX_UnaryOp<"abs", "The magnitude", MIGraphX_Numbers>;
def MIGraphX_CeilOp : MIGraphX_UnaryOp<"ceil", "Rounds up", MIGraphX_Numbers>;
def MIGraphX_ErfOp : MIGraphX_UnaryOp<"erf", "The error function">;
def MIGraphX_ExpOp : MIGraphX_UnaryOp<"exp", "The natural exponential">;
def MIGraphX_FloorOp : MIGraphX_UnaryOp<"floor", "Rounds down", MIGraphX_Numbers>;
def MIGraphX_LogOp : MIGraphX_UnaryOp<"log", "The natural logarithm">;
def MIGraphX_NegOp : MIGraphX_UnaryOp<"neg", "The negative of a signed number", MIGraphX_Numbers> {
  let hasVerifier = 1;
}
def MIGraphX_RecipOp : MIGraphX_UnaryOp<"recip", "1 / x">;
def MIGraphX_ReluOp : MIGraphX_UnaryOp<"relu", "max(x, 0)", MIGraphX_Numbers>;
def MIGraphX_RsqrtOp : MIGraphX_UnaryOp<"rsqrt", "1 / sqrt(x)">;
def MIGraphX_SigmoidOp : MIGraphX_UnaryOp<"sigmoid", "1 / (1 + exp(-x))">;
def MIGraphX_SqrtOp : MIGraphX_UnaryOp<"sqrt", "The square root">;
def MIGraphX_TanhOp : MIGraphX_UnaryOp<"tanh", "The hyperbolic tangent">;
def MIGraphX_AcosOp : MIGraphX_UnaryOp<"acos", "The inverse cosine">;
def MIGraphX_AcoshOp : MIGraphX_UnaryOp<"acosh", "The inverse hyperbolic cosine">;
def MIGraphX_AsinOp : MIGraphX_UnaryOp<"asin", "The inverse sine">;
def MIGraphX_AsinhOp : MIGraphX_UnaryOp<"asinh", "The inverse hyperbolic sine">;
def MIGraphX_AtanOp : MIGraphX_UnaryOp<"atan", "The inverse tangent">;
def MIGraphX_AtanhOp : MIGraphX_UnaryOp<"atanh", "The inverse hyperbolic tangent">;
def MIGraphX_CosOp : MIGraphX_UnaryOp<"cos", "The cosine">;
def MIGraphX_CoshOp : MIGraphX_UnaryOp<"cosh", "The hyperbolic cosine">;
def MIGraphX_Log2Op : MIGraphX_UnaryOp<"log2", "The logarithm to base 2">;
def MIGraphX_SinOp : MIGraphX_UnaryOp<"sin", "The sine">;
def MIGraphX_SinhOp : MIGraphX_UnaryOp<"sinh", "The hyperbolic sine">;
def MIGraphX_TanOp : MIGraphX_UnaryOp<"tan", "The tangent">;
def MIGraphX_NearbyIntOp : MIGraphX_UnaryOp<"nearbyint", "Rounds to nearest even", MIGraphX_Numbers>;
def MIGraphX_NotOp : MIGraphX_UnaryOp<"not", "1 where x is 0, else 0", MIGraphX_Numbers>;
def MIGraphX_SignOp : MIGraphX_UnaryOp<"sign", "1, -1, or else 0, also for a NaN", MIGraphX_Numbers>;
def MIGraphX_EluOp : MIGraphX_UnaryOp<"elu", "x where it is over 0, else alpha (exp(x) - 1)"> {
  let arguments = (ins MIGraphX_Floats:$input, OptionalAttr<Builtin_FloatAttr>:$alpha);
  let extraClassDeclaration = [{
    double getFactor() { return getAlpha() ? getAlphaAttr().getValueAsDouble() : 1; }
  }];
}

class MIGraphX_RetypingOp<string mnemonic, string what, Type result>
    : MIGraphX_Op<mnemonic, [MIGraphX_Pointwise]> {
  let summary = what;
  let arguments = (ins MIGraphX_Numbers:$input);
  let results = (outs result:$output);
  let assemblyFormat = "$input attr-dict `:` type($input) `->` type($output)";
}

def MIGraphX_IsInfOp : MIGraphX_RetypingOp<"isinf", "1 for an infinity, else 0", MIGraphX_Bytes>;
def MIGraphX_IsNanOp : MIGraphX_RetypingOp<"isnan", "1 for a NaN, else 0", MIGraphX_Bytes>;
def MIGraphX_BitCastOp
    : MIGraphX_RetypingOp<"bit_cast", "The same bits, as a type of the same width", MIGraphX_Numbers> {
  let hasVerifier = 1;
}

class MIGraphX_BinaryOp<string mnemonic, string what, list<Trait> traits = []>
    : MIGraphX_Op<mnemonic, [MIGraphX_Pointwise, SameOperandsAndResultElementType] # traits> {
  let summary = what;
  let arguments = (ins MIGraphX_Numbers:$lhs, MIGraphX_Numbers:$rhs);
  let results = (outs MIGraphX_Numbers:$output);
  let assemblyFormat = "$lhs `,` $rhs attr-dict `:` type($lhs) `,` type($rhs) `->` type($output)";
}

def MIGraphX_AddOp : MIGraphX_BinaryOp<"add", "The sum; integers wrap", [Commutative]>;
def MIGraphX_SubOp : MIGraphX_BinaryOp<"sub", "The difference; integers wrap">;
def MIGraphX_MulOp : MIGraphX_BinaryOp<"mul", "The product; integers wrap", [Commutative]>;
def MIGraphX_DivOp : MIGraphX_BinaryOp<"div", "The quotient"> {
  let description = [{
    Integers truncate toward zero. An integer divided by 0 gives 0, and the least signed integer
    divided by -1 gives itself.
  }];
}
def MIGraphX_PowOp : MIGraphX_BinaryOp<"pow", "The power"> {
  let description = [{ Integers are raised in f32, and converted back as by `convert`. }];
}
def MIGraphX_MaxOp : MIGraphX_BinaryOp<"max", "The greater operand", [Commutative]> {
  let description = [{
    IEEE 754 `maximum` for floats: a NaN on either side is the result, and +0 is above -0. Unsigned
    integers compare as unsigned. The shapes are equal; a broadcast operand has strides of 0.
  }];
  let hasVerifier = 1;
}
def MIGraphX_GreaterOp : MIGraphX_BinaryOp<"greater", "1 where lhs > rhs, else 0">;
def MIGraphX_GreaterOrEqualOp : MIGraphX_BinaryOp<"greater_or_equal", "1 where lhs >= rhs, else 0">;
def MIGraphX_EqualOp : MIGraphX_BinaryOp<"equal", "1 where lhs = rhs, else 0", [Commutative]>;
def MIGraphX_LessOp : MIGraphX_BinaryOp<"less", "1 where lhs < rhs, else 0">;
def MIGraphX_MinOp : MIGraphX_BinaryOp<"min", "The lesser operand, by the rules of `max`", [Commutative]>;
def MIGraphX_LogicalAndOp : MIGraphX_BinaryOp<"logical_and", "1 where neither is 0, else 0", [Commutative]>;
def MIGraphX_LogicalOrOp : MIGraphX_BinaryOp<"logical_or", "0 where both are 0, else 1", [Commutative]>;
def MIGraphX_LogicalXorOp : MIGraphX_BinaryOp<"logical_xor", "1 where just one is 0, else 0", [Commutative]>;
def MIGraphX_BitwiseAndOp : MIGraphX_BinaryOp<"bitwise_and", "The bits that both have", [Commutative]> {
  let arguments = (ins MIGraphX_Of<[MIGraphX_Integer]>:$lhs, MIGraphX_Of<[MIGraphX_Integer]>:$rhs);
}
def MIGraphX_SqDiffOp : MIGraphX_BinaryOp<"sqdiff", "The square of the difference">;
def MIGraphX_PReluOp : MIGraphX_BinaryOp<"prelu", "lhs * rhs where lhs < 0, else lhs">;
def MIGraphX_FmodOp : MIGraphX_BinaryOp<"fmod", "The remainder with the sign of lhs"> {
  let description = [{ That of an integer by 0 is 0, as it is for `mod`. }];
}
def MIGraphX_ModOp : MIGraphX_BinaryOp<"mod", "The remainder with the sign of rhs">;

def MIGraphX_WhereOp : MIGraphX_Op<"where", [
    MIGraphX_Pointwise, AllElementTypesMatch<["onTrue", "onFalse", "output"]>]> {
  let summary = "The first choice where the condition is not 0, else the second";
  let arguments = (ins MIGraphX_Bytes:$condition, MIGraphX_Any:$onTrue, MIGraphX_Any:$onFalse);
  let results = (outs MIGraphX_Any:$output);
  let assemblyFormat = [{
    $condition `,` $onTrue `,` $onFalse attr-dict
    `:` type($condition) `,` type($onTrue) `,` type($onFalse) `->` type($output)
  }];
}

def MIGraphX_ClipOp : MIGraphX_Op<"clip", [MIGraphX_Pointwise, SameOperandsAndResultElementType]> {
  let summary = "min(max(x, low), high)";
  let arguments = (ins MIGraphX_Numbers:$input, MIGraphX_Numbers:$low, MIGraphX_Numbers:$high);
  let results = (outs MIGraphX_Numbers:$output);
  let assemblyFormat = [{
    $input `,` $low `,` $high attr-dict
    `:` type($input) `,` type($low) `,` type($high) `->` type($output)
  }];
}

def MIGraphX_ConvertOp : MIGraphX_Op<"convert", [MIGraphX_Pointwise]> {
  let summary = "A saturating conversion to the result's element type";
  let description = [{
    To an integer: toward zero, clamped to the type's range, and 0 for NaN. To a float: to nearest
    even, and a finite value beyond the type's range becomes its largest. An infinity stays one if
    the type has infinities, and otherwise saturates too.
  }];
  let arguments = (ins MIGraphX_Any:$input);
  let results = (outs MIGraphX_Any:$output);
  let assemblyFormat = "$input attr-dict `:` type($input) `to` type($output)";
}

class MIGraphX_LinearOp<string mnemonic, list<Trait> traits>
    : MIGraphX_Op<mnemonic, [MIGraphX_Pointwise] # traits> {
  let arguments = (ins MIGraphX_Numbers:$input, MIGraphX_Floats:$scale,
                       Optional<MIGraphX_Numbers>:$zeroPoint);
  let results = (outs MIGraphX_Numbers:$output);
  let assemblyFormat = [{
    $input `,` $scale (`,` $zeroPoint^)? attr-dict
    `:` type($input) `,` type($scale) (`,` qualified(type($zeroPoint))^)? `->` type($output)
  }];
}

def MIGraphX_QuantizeLinearOp
    : MIGraphX_LinearOp<"quantizelinear", [AllElementTypesMatch<["input", "scale"]>]> {
  let summary = "input / scale + zeroPoint, saturated";
  let description = [{ For an integer result the quotient is first rounded to nearest even. }];
}

def MIGraphX_DequantizeLinearOp
    : MIGraphX_LinearOp<"dequantizelinear", [AllElementTypesMatch<["scale", "output"]>]> {
  let summary = "(input - zeroPoint) * scale, with a difference that does not wrap";
}

def MIGraphX_UnpackOp : MIGraphX_OneOperandOp<"unpack"> {
  let summary = "Bytes as pairs of 4-bit integers";
  let description = [{
    Doubles the axis; the low half of a byte goes to the even index. Only `ui8` extends with zeros.
  }];
  let arguments = (ins MIGraphX_Bytes:$input, I64Attr:$axis);
  let hasVerifier = 1;
}

// Views.

def MIGraphX_TransposeOp : MIGraphX_OneOperandOp<"transpose"> {
  let summary = "Axis i of the result is axis permutation[i] of the input";
  let arguments = (ins MIGraphX_Any:$input, I64ArrayAttr:$permutation);
  let hasVerifier = 1;
}

def MIGraphX_ReshapeOp : MIGraphX_OneOperandOp<"reshape"> {
  let summary = "The same elements, in row-major order of the logical indices";
  let arguments = (ins MIGraphX_Any:$input, I64ArrayAttr:$dims);
  let hasVerifier = 1;
}

def MIGraphX_SliceOp : MIGraphX_OneOperandOp<"slice"> {
  let summary = "A half-open range of each of the given axes";
  let arguments = (ins MIGraphX_Any:$input, I64ArrayAttr:$axes, I64ArrayAttr:$starts,
                       I64ArrayAttr:$ends);
  let extraClassDeclaration = [{
    /// Where the slice starts, on every axis.
    ::llvm::SmallVector<int64_t> getOffsets();
  }];
  let hasVerifier = 1;
}

class MIGraphX_StretchOp<string mnemonic> : MIGraphX_OneOperandOp<mnemonic> {
  let extraClassDeclaration = [{
    /// The shape, of the result's rank, that the input takes before its axes of length 1 stretch.
    ::llvm::SmallVector<int64_t> getAlignedShape();
  }];
  let hasVerifier = 1;
}

def MIGraphX_BroadcastOp : MIGraphX_StretchOp<"broadcast"> {
  let summary = "Puts the input's axes at `axis` onward, and repeats it along the others";
  let arguments = (ins MIGraphX_Any:$input, I64Attr:$axis, OptionalAttr<I64ArrayAttr>:$out_lens);
}

def MIGraphX_MultiBroadcastOp : MIGraphX_StretchOp<"multibroadcast"> {
  let summary = "Stretches the axes of length 1";
  let description = [{
    If the rank grows, the new axes are those where the result's stride is 0, or the leading ones
    if the strides do not tell. The result's type decides, not `out_lens`.
  }];
  let arguments = (ins MIGraphX_Any:$input, OptionalAttr<I64ArrayAttr>:$out_lens);
}

// Matmuls, convolutions and reductions.

def MIGraphX_DotOp : MIGraphX_Op<"dot", [AllElementTypesMatch<["a", "b"]>]> {
  let summary = "[..., M, K] times [..., K, N], summed in f32";
  let description = [{ B has as many matrices as A, or one that the whole batch shares. }];
  let arguments = (ins MIGraphX_FloatFactors:$a, MIGraphX_FloatFactors:$b,
                       OptionalAttr<StrAttr>:$perf_config);
  let results = (outs MIGraphX_FloatResults:$output);
  let assemblyFormat = "$a `,` $b attr-dict `:` type($a) `,` type($b) `->` type($output)";
  let hasVerifier = 1;
}

def MIGraphX_QuantDotOp : MIGraphX_Op<"quant_dot", [AttrSizedOperandSegments]> {
  let summary = "A `dot` of 8-bit or scaled 4-bit numbers, summed in i32 or f32";
  let description = [{ A scale has its operand's shape, and multiplies it element by element. }];
  let arguments = (ins MIGraphX_QuantFactors:$a, MIGraphX_QuantFactors:$b,
                       Optional<MIGraphX_Floats>:$scaleA, Optional<MIGraphX_Floats>:$scaleB,
                       OptionalAttr<StrAttr>:$perf_config);
  let results = (outs MIGraphX_QuantResults:$output);
  let assemblyFormat = [{
    $a (`scaled` `by` $scaleA^)? `,` $b (`scaled` `by` $scaleB^)? attr-dict
    `:` type($a) (`scaled` `by` qualified(type($scaleA))^)?
    `,` type($b) (`scaled` `by` qualified(type($scaleB))^)? `->` type($output)
  }];
  let hasVerifier = 1;
}

class MIGraphX_ConvOp<string mnemonic, Type factors, Type sums> : MIGraphX_Op<mnemonic> {
  let arguments = (ins factors:$input, factors:$filter, I64ArrayAttr:$padding, I64ArrayAttr:$stride,
                       I64ArrayAttr:$dilation, I64Attr:$group, OptionalAttr<I64Attr>:$padding_mode,
                       OptionalAttr<StrAttr>:$perf_config);
  let results = (outs sums:$output);
  let assemblyFormat = [{
    $input `,` $filter attr-dict `:` type($input) `,` type($filter) `->` type($output)
  }];
  let extraClassDeclaration = [{
    Window getWindow() {
      return Window(getStride(), getDilation(), getPadding(), getGroupAttr().getInt());
    }
  }];
  let hasVerifier = 1;
}

def MIGraphX_ConvolutionOp
    : MIGraphX_ConvOp<"convolution", MIGraphX_FloatFactors, MIGraphX_FloatResults> {
  let summary = "Image [N, C...] and filter [K, C / group...] give [N, K...]";
  let description = [{ `padding` lists the near end of every axis, then the far ends. }];
}

def MIGraphX_QuantConvolutionOp
    : MIGraphX_ConvOp<"quant_convolution", MIGraphX_QuantFactors, MIGraphX_QuantResults> {
  let summary = "A `convolution` of 8-bit numbers, summed in i32 or f32";
}

def MIGraphX_BackwardsDataConvolutionOp
    : MIGraphX_ConvOp<"backwards_data_convolution", MIGraphX_FloatFactors, MIGraphX_FloatResults> {
  let summary = "Input [N, K...] and filter [K, C / group...] give [N, C...]";
  let description = [{
    Input position `i` and tap `t` add into position `i * stride + t * dilation - padding`.
  }];
}

class MIGraphX_ReduceOp<string mnemonic, string what> : MIGraphX_OneOperandOp<mnemonic> {
  let summary = what # " along the axes, which keep length 1";
  let arguments = (ins MIGraphX_Numbers:$input, I64ArrayAttr:$axes);
  let hasVerifier = 1;
}

def MIGraphX_ReduceSumOp : MIGraphX_ReduceOp<"reduce_sum", "The sum">;
def MIGraphX_ReduceMaxOp : MIGraphX_ReduceOp<"reduce_max", "The `max`">;
def MIGraphX_ReduceMeanOp : MIGraphX_ReduceOp<"reduce_mean", "The mean"> {
  let description = [{ The mean of integers is their exact sum divided toward zero. }];
}

def MIGraphX_SoftmaxOp : MIGraphX_OneOperandOp<"softmax"> {
  let summary = "exp(x - max) / sum along an axis";
  let description = [{ A row that is minus infinity throughout gives zeros. }];
  let arguments = (ins MIGraphX_Floats:$input, I64Attr:$axis);
  let hasVerifier = 1;
}

#endif
