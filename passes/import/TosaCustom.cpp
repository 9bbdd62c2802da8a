#include "passes/import/TosaCustom.h"

#include "dialect/migraphx/MIGraphX.h"
#include "dialect/rock/Rock.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/Verifier.h"

using namespace mlir;

namespace chert {
namespace {

/// MLIR's parser recurses on brackets, and no op's attributes are nearly so long.
constexpr size_t longestAttributes = 1024;

NamedAttrList only(StringRef name, Attribute value) {
  NamedAttrList list;
  list.set(name, value);
  return list;
}

/// Each method gives null after an error.
class Replacer {
public:
  explicit Replacer(tosa::CustomOp op)
      : op(op), b(op.getLoc(), op), type(cast<RankedTensorType>(op.getType(0))) {}

  Value run() {
    StringRef domain = op.getDomainName(), name = op.getOperatorName();
    if (domain == graphDomain)
      return fromGraph(name);
    if (domain != rockDomain && domain != "rocmlir")
      return unknown();
    if (name == "conv_bwd_data" && op.getNumOperands() == 5)
      return backwardData();
    if ((name == "unsigned_div" || name == "unsigned_max") && op.getNumOperands() == 2)
      return graphOp(name.split('_').second, op.getOperands(), type, signs({true, true, true}));
    if (op.getNumOperands() != 1)
      return unknown();
    if (name == "unsigned_cast")
      return unsignedCast();
    if (name == "fp_to_int_cast")
      return graphOp("convert", op.getOperands(), type, {});
    if (name != expandStridesOperator)
      return unknown();
    Value gaps = rock::UnwrittenOp::create(b, type);
    return verified(rock::ExpandStridesOp::create(b, type, op.getOperand(0), gaps));
  }

private:
  Value refuse(const Twine &reason) {
    op.emitOpError(reason);
    return nullptr;
  }

  Value unknown() {
    return refuse("is of an unknown kind: " + op.getDomainName() + "." + op.getOperatorName() +
                  (op.getOperatorName() == "deref"
                       ? ". A kernel reads only its arguments: gather from a pool of pages"
                       : ""));
  }

  static Value verified(Operation *made) {
    return succeeded(verify(made)) ? made->getResult(0) : nullptr;
  }

  NamedAttrList signs(ArrayRef<bool> isUnsigned) {
    return only(unsignedAttrName, b.getDenseBoolArrayAttr(isUnsigned));
  }

  /// The migraphx op of that name on signless tensors, between casts.
  Value graphOp(StringRef name, ValueRange operands, RankedTensorType result,
                NamedAttrList attributes) {
    if (llvm::is_contained(operands, Value()))
      return nullptr;
    OperationState state(b.getLoc(), ("migraphx." + name).str());
    if (!state.name.isRegistered())
      return refuse("names no migraphx op: " + name);
    auto isUnsigned = dyn_cast_if_present<DenseBoolArrayAttr>(attributes.erase(unsignedAttrName));
    auto strided = [&, number = 0](Type plain) mutable -> Type {
      auto tensor = cast<RankedTensorType>(plain);
      Type element = tensor.getElementType();
      if (isUnsigned && number < isUnsigned.size() && isUnsigned[number] && element.isInteger())
        element = b.getIntegerType(element.getIntOrFloatBitWidth(), /*isSigned=*/false);
      ++number;
      return migraphx::StridedType::get({}, {}, element).cloneWith(tensor.getShape(), element);
    };
    auto convert = [&](Value x, Type to) {
      return UnrealizedConversionCastOp::create(b, to, x).getResult(0);
    };
    for (Value operand : operands)
      state.addOperands(convert(operand, strided(operand.getType())));
    state.addTypes(strided(result));
    state.addAttributes(attributes);
    Value made = verified(b.create(state));
    return made ? convert(made, result) : nullptr;
  }

  Value fromGraph(StringRef name) {
    DictionaryAttr attributes;
    if (op.getImplementationAttrs().size() <= longestAttributes) {
      // The parser's own message would point into the string, not into the file.
      ScopedDiagnosticHandler quiet(op.getContext(), [](Diagnostic &) { return success(); });
      attributes = dyn_cast_if_present<DictionaryAttr>(
          parseAttribute(op.getImplementationAttrs(), op.getContext()));
    }
    return attributes ? graphOp(name, op.getOperands(), type, attributes)
                      : refuse("needs a dictionary as its implementation_attrs");
  }

  /// Unlike `migraphx.convert`, it wraps an integer.
  Value unsignedCast() {
    Value x = op.getOperand(0);
    auto from = dyn_cast<IntegerType>(getElementTypeOrSelf(x));
    if (!from)
      return graphOp("convert", x, type, signs({false, true}));
    if (x.getType() == type)
      return x;
    if (!type.getElementType().isInteger())
      return verified(arith::UIToFPOp::create(b, type, x));
    if (from.getWidth() < type.getElementTypeBitWidth())
      return verified(arith::ExtUIOp::create(b, type, x));
    return verified(arith::TruncIOp::create(b, type, x));
  }

  Value transposed(Value x, ArrayRef<int64_t> order) {
    if (!x)
      return nullptr;
    auto from = cast<RankedTensorType>(x.getType());
    return graphOp("transpose", x, from.clone(applyPermutation(from.getShape(), order)),
                   only("permutation", b.getI64ArrayAttr(order)));
  }

  /// Channels are last, and the weights are `[K, taps..., C / group]`. Pads come in pairs for each
  /// axis.
  Value backwardData() {
    int64_t axes = type.getRank() - 2;
    auto list = [&](StringRef name, int64_t each, int64_t usual) {
      auto given = op->getAttrOfType<DenseI64ArrayAttr>(name);
      return given ? SmallVector<int64_t>(given.asArrayRef())
                   : SmallVector<int64_t>(std::max<int64_t>(each * axes, 0), usual);
    };
    SmallVector<int64_t> pads = list("pad", 2, 0), outPads = list("out_pad", 2, 0), padding;
    auto hasRank = [&](Value x) { return cast<ShapedType>(x.getType()).getRank() == axes + 2; };
    if (axes < 1 || std::ssize(pads) != 2 * axes || outPads.size() != pads.size() ||
        !llvm::all_of(op.getOperands().take_front(2), hasRank))
      return refuse("needs tensors of one rank, and two pads for each axis of the image");
    if (!llvm::all_of(op.getOperands().take_back(2),
                      [](Value point) { return matchPattern(point, m_AnyZeroFloat()); }))
      return refuse("needs floats, whose zero points are 0");
    for (int64_t end : {0, 1})
      for (int64_t axis : llvm::seq(axes))
        padding.push_back(int64_t(uint64_t(pads[2 * axis + end]) - outPads[2 * axis + end]));

    SmallVector<int64_t> channelsFirst{0, axes + 1};
    llvm::append_range(channelsFirst, llvm::seq<int64_t>(1, axes + 1));
    Attribute group = op->getAttr("group");
    NamedAttrList window({b.getNamedAttr("padding", b.getI64ArrayAttr(padding)),
                          b.getNamedAttr("stride", b.getI64ArrayAttr(list("stride", 1, 1))),
                          b.getNamedAttr("dilation", b.getI64ArrayAttr(list("dilation", 1, 1))),
                          b.getNamedAttr("group", group ? group : b.getI64IntegerAttr(1))});
    if (Attribute config = op->getAttr("perf_config"))
      window.set("perf_config", config);
    std::array factors{transposed(op.getOperand(0), channelsFirst),
                       transposed(op.getOperand(1), channelsFirst)};
    Value sums = graphOp("backwards_data_convolution", factors,
                         type.clone(applyPermutation(type.getShape(), channelsFirst)), window);
    Value bias = graphOp("multibroadcast", op.getOperand(2), type,
                         only("out_lens", b.getI64ArrayAttr(type.getShape())));
    return graphOp("add", {transposed(sums, invertPermutationVector(channelsFirst)), bias}, type,
                   {});
  }

  tosa::CustomOp op;
  ImplicitLocOpBuilder b;
  RankedTensorType type;
};

} // namespace

LogicalResult replaceCustomOp(Operation *custom) {
  if (custom->getNumResults() != 1)
    return custom->emitOpError("needs one result");
  Value replacement = Replacer(cast<tosa::CustomOp>(custom)).run();
  if (!replacement)
    return failure();
  custom->getResult(0).replaceAllUsesWith(replacement);
  custom->erase();
  return success();
}

} // namespace chert
