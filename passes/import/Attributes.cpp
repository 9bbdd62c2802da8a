#include "passes/import/Attributes.h"

#include "dialect/migraphx/MIGraphX.h"
#include "dialect/rock/Rock.h"
#include "passes/import/Functions.h"
#include "passes/import/Import.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace chert {
namespace {

/// Whether the attribute is this number, or a list of nothing else. False and true are 0 and 1.
bool isAll(Attribute value, int64_t number) {
  if (auto integer = dyn_cast<IntegerAttr>(value))
    return integer.getValue() == uint64_t(number);
  if (auto real = dyn_cast<FloatAttr>(value))
    return real.getValueAsDouble() == double(number);
  if (auto list = dyn_cast<ArrayAttr>(value))
    return llvm::all_of(list, [&](Attribute item) { return isAll(item, number); });
  if (auto list = dyn_cast<DenseI64ArrayAttr>(value))
    return llvm::count(list.asArrayRef(), number) == list.size();
  auto splat = dyn_cast<SplatElementsAttr>(value);
  return splat && isAll(splat.getSplatValue<Attribute>(), number);
}

/// Attributes that change values in rocMLIR, MIGraphX, ONNX or an older MLIR.
struct Meaningful {
  /// With commas between them.
  StringRef names;
  /// Whether this value asks for what the op does anyway.
  bool (*isNeutral)(Attribute value, Operation *op);
  /// How to say the same to chert.
  StringRef advice;
};

bool isZero(Attribute value, Operation *) { return isAll(value, 0); }
bool isOne(Attribute value, Operation *) { return isAll(value, 1); }
bool isNever(Attribute, Operation *) { return false; }

bool agreesWithSign(Attribute value, Operation *op) {
  return op->getNumOperands() > 0 &&
         getElementTypeOrSelf(op->getOperand(0)).isUnsignedInteger() != isAll(value, 0);
}

bool isTosaLayout(Attribute value, Operation *op) {
  auto text = dyn_cast<StringAttr>(value);
  return text && op->getName().getDialectNamespace() == "tosa" &&
         llvm::is_contained<StringRef>({"nhwc", "kyxc", "nhwk"}, text.getValue());
}

constexpr StringRef declaredOnly = "use the attributes that the op declares";
constexpr Meaningful meaningful[] = {
    {"isUnsigned,is_unsigned,zeroExtend,unsigned", agreesWithSign,
     "give the operand an unsigned type, such as ui8"},
    {"transA,transB,transC,transpose_a,transpose_b,transpose_c,aTransposed,bTransposed,cTransposed",
     isZero, "write the transposition as an op"},
    {"filter_layout,input_layout,output_layout", isTosaLayout, "write the transposition as an op"},
    {"alpha,scale,multiplier", isOne, "write the multiplication as an op"},
    {"bias,zero_point,input_zp,input1_zp,weight_zp,output_zp,a_zp,b_zp,shift,quantization_info",
     isZero, "give it as an operand, or write it as an op"},
    {"group,groups,group_count,stride,strides,dilation,dilations,step,steps,saturate", isOne,
     declaredOnly},
    {"pad,pads,padding,output_padding,auto_pad,use_dynamic_same_auto_pad,ceil_mode", isZero,
     "write the padding as an op, or with the attributes that the op declares"},
    {"round,double_round,causal,is_causal", isZero, declaredOnly},
    {"rounding_mode,roundingmode,nan_mode,activation", isNever, declaredOnly},
    {"storeMethod,store_method,rock.accumulate", isNever,
     "to add to a result's buffer, mark that result rock.accumulate"},
};

/// Names and hints for other compilers, what MIGraphX repeats from the result's type, and what
/// chert reads elsewhere. Any name with a dialect's prefix is harmless too, by MLIR's convention.
constexpr StringRef harmless =
    "name,layer_name,onnx_node_name,lowering_config,compilation_info,root_op,xdlopsV2,features,"
    "acc_type,out_dyn_dims,out_lens,out_type,target_type,perf_config,arch,num_cu";

bool isAmong(StringRef name, StringRef names) {
  return llvm::is_contained(llvm::split(names, ','), name);
}

const Meaningful *findMeaningful(StringRef name) {
  const auto *row =
      llvm::find_if(meaningful, [&](const Meaningful &each) { return isAmong(name, each.names); });
  return row == std::end(meaningful) ? nullptr : row;
}

bool isHonoured(Operation *op, NamedAttribute attribute) {
  if (auto name = op->getAttrOfType<StringAttr>("operator_name"); name && name == "conv_bwd_data")
    return isAmong(attribute.getName(), "group,stride,dilation,pad");
  return attribute.getName() == groupAttrName && isa<IntegerAttr>(attribute.getValue()) &&
         isAmong(op->getName().getStringRef(), "tosa.conv2d,tosa.conv3d");
}

/// With a `padding_mode`, MIGraphX works out a "same" padding, while rocMLIR obeys `padding`. The
/// op is taken only where the two agree whichever end gets the odd element.
template <typename Conv>
LogicalResult verifyPaddingMode(Conv conv) {
  if (conv.getPaddingMode().value_or(0) == 0)
    return success();
  migraphx::Window window = conv.getWindow();
  for (auto [axis, stride] : llvm::enumerate(window.strides)) {
    int64_t length = rock::dimsOf(conv.getInput())[axis + 2];
    if (length == ShapedType::kDynamic)
      length = stride;
    int64_t span = (rock::dimsOf(conv.getFilter())[axis + 2] - 1) * window.dilations[axis] + 1;
    int64_t same = std::max<int64_t>((length - 1) / stride * stride + span - length, 0);
    if ((stride > 1 && conv.getInput().getType().isDynamicDim(axis + 2)) ||
        2 * window.lowPadding[axis] != same || 2 * window.highPadding[axis] != same)
      return conv.emitOpError("has a 'padding_mode' that its padding does not spell out; give the "
                              "amounts in 'padding', and padding_mode = 0");
  }
  return success();
}

/// chert's own attributes, on a module, a function or an op.
LogicalResult verifyOwn(Operation *op) {
  for (StringRef name : {StringRef(rock::archAttrName), StringRef(perfConfigAttrName)})
    if (Attribute value = op->getAttr(name); value && !isa<StringAttr>(value))
      return op->emitError() << "'" << name << "' must be a string";
  Attribute units = op->getAttr(rock::computeUnitsAttrName);
  if (auto count = dyn_cast_if_present<IntegerAttr>(units);
      units && (!count || count.getValue().isNegative()))
    return op->emitError() << "'" << rock::computeUnitsAttrName << "' must be a whole number";
  return success();
}

LogicalResult verifyOp(Operation *op) {
  for (NamedAttribute attribute : op->getDiscardableAttrs()) {
    const Meaningful *row = findMeaningful(attribute.getName());
    if (row && !isHonoured(op, attribute) && !row->isNeutral(attribute.getValue(), op))
      return op->emitOpError("does not take '")
             << attribute.getName().getValue()
             << "', which would change its values: " << row->advice;
  }
  return llvm::TypeSwitch<Operation *, LogicalResult>(op)
      .Case<migraphx::ConvolutionOp, migraphx::QuantConvolutionOp,
            migraphx::BackwardsDataConvolutionOp>([](auto conv) { return verifyPaddingMode(conv); })
      .Default(success());
}

/// Of a function, an argument or a result. `allowed` are those of chert's that it may have.
LogicalResult verifyPlace(func::FuncOp function, const Twine &place,
                          ArrayRef<NamedAttribute> attributes, StringRef allowed) {
  for (NamedAttribute attribute : attributes) {
    StringRef name = attribute.getName();
    bool accumulates = name == rock::accumulateAttrName;
    if ((accumulates || name == rock::inPlaceAttrName || name.starts_with("chert.")) &&
        !isAmong(name, allowed))
      return function.emitError() << place << " does not take '" << name << "'";
    if (accumulates && !isa<UnitAttr>(attribute.getValue()) && !isAll(attribute.getValue(), 1))
      return function.emitError() << "'" << name << "' takes no value; leave it out to overwrite "
                                  << place;
  }
  return success();
}

LogicalResult verifyInPlace(func::FuncOp function, unsigned result) {
  if (!function.getResultAttr(result, rock::inPlaceAttrName))
    return success();
  auto refuse = [&](StringRef reason) {
    return function.emitError() << "'" << rock::inPlaceAttrName << "' of result " << result << ' '
                                << reason;
  };
  Value argument = rock::argumentUpdatedBy(function, result);
  auto type = dyn_cast<ShapedType>(function.getResultTypes()[result]);
  if (!argument || !type || argument.getType() != type)
    return refuse("must be the number of an argument of the same type");
  if (llvm::any_of(llvm::seq(result), [&](unsigned other) {
        return rock::argumentUpdatedBy(function, other) == argument;
      }))
    return refuse("names an argument that an earlier result has taken");
  if (function.getResultAttr(result, rock::accumulateAttrName))
    return refuse("does not go with rock.accumulate");
  auto strided = dyn_cast<migraphx::StridedType>(type);
  if ((type.getElementType().isIntOrFloat() && type.getElementTypeBitWidth() == 4) ||
      (strided && strided.isStatic() && strided.getSpan() != strided.getNumElements()))
    return refuse("needs elements of whole bytes, with no gaps and no broadcast");
  return success();
}

void modernize(Operation *op) {
  auto rename = [&](StringRef old, const std::string &name) {
    if (Attribute value = op->removeAttr(old); value && !op->hasAttr(name))
      op->setAttr(name, value);
    auto text = op->getAttrOfType<StringAttr>(name);
    auto number = op->getAttrOfType<IntegerAttr>(name);
    // Lit tests have `##TOKEN_ARCH##`, which their RUN lines replace.
    if ((text && (text.empty() || text.strref().contains("##"))) ||
        (number && number.getValue().isZero()))
      op->removeAttr(name);
  };
  for (StringRef old : {"kernel", "arch", "num_cu", "num_chiplets", "enable_splitk_for_tuning"})
    rename(old, "rock." + old.str());
  rename("mhal.arch", rock::archAttrName.str());
  rename("numCU", rock::computeUnitsAttrName.str());
}

} // namespace

LogicalResult verifyAttributes(func::FuncOp function) {
  if (failed(verifyOwn(function->getParentOp())) || failed(verifyOwn(function)) ||
      failed(verifyPlace(function, "a function", function->getAttrs(), "")))
    return failure();
  for (unsigned number : llvm::seq(function.getNumArguments()))
    if (failed(verifyPlace(
            function, "argument " + Twine(number),
            function_interface_impl::getArgAttrs(function, number),
            "chert.values,chert.range,chert.sizes,chert.name,chert.weight,chert.fixed")))
      return failure();
  for (unsigned number : llvm::seq(function.getNumResults()))
    if (failed(verifyPlace(function, "result " + Twine(number), function.getResultAttrs(number),
                           "rock.accumulate,rock.in_place,chert.name")) ||
        failed(verifyInPlace(function, number)))
      return failure();
  WalkResult walk = function.getBody().walk([](Operation *op) -> WalkResult {
    return success(succeeded(verifyOwn(op)) && succeeded(verifyOp(op)));
  });
  return failure(walk.wasInterrupted());
}

void warnOfUnknownAttributes(ModuleOp module) {
  llvm::StringSet<> seen;
  module.walk([&](Operation *op) {
    if (isa<ModuleOp, func::FuncOp>(op) || op->getName().getStringRef() == "tosa.custom")
      return;
    for (NamedAttribute attribute : op->getDiscardableAttrs()) {
      StringRef name = attribute.getName();
      if (seen.insert(name).second && !name.contains('.') && !name.starts_with("__") &&
          !isAmong(name, harmless) && !findMeaningful(name))
        emitWarning(op->getLoc()) << "'" << op->getName() << "' has no attribute '" << name
                                  << "', so it is ignored";
    }
  });
}

void modernizeAttributes(ModuleOp module) {
  modernize(module);
  for (auto function : module.getOps<func::FuncOp>()) {
    // rocMLIR also reads these from a matmul.
    for (Operation &op : function.getOps())
      for (StringRef name : {"arch", "num_cu", "rock.arch", "rock.num_cu"})
        if (Attribute value = op.removeDiscardableAttr(name); value && !function->hasAttr(name))
          function->setAttr(name, value);
    modernize(function);
  }
}

} // namespace chert
