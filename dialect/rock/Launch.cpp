#include "dialect/rock/Launch.h"

#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

using namespace mlir;

namespace chert::rock {
namespace {

/// A launch dictionary of format version 1. A missing field reads as a value that the attribute's
/// verifier refuses.
struct Fields {
  Attribute find(StringRef name) const { return all ? all.get(name) : Attribute(); }
  DenseI64ArrayAttr list(StringRef name) const {
    return dyn_cast_if_present<DenseI64ArrayAttr>(find(name));
  }
  Sizes sizes(StringRef name) const {
    return list(name) ? Sizes(list(name).asArrayRef()) : Sizes();
  }
  int64_t number(StringRef name) const {
    auto attr = dyn_cast_if_present<IntegerAttr>(find(name));
    return attr ? int64_t(attr.getValue().getLimitedValue(INT64_MAX)) : -1;
  }

  DictionaryAttr all;
};

LaunchAttr upgradeLaunch(OpAsmParser &parser, SMLoc loc, const Fields &launch) {
  MLIRContext *context = parser.getContext();
  SmallVector<Attribute> maps;
  if (auto old = dyn_cast_if_present<ArrayAttr>(launch.find("tensor_maps")))
    for (Attribute element : old) {
      Fields map{dyn_cast<DictionaryAttr>(element)};
      maps.push_back(parser.getChecked<TensorMapAttr>(
          loc, context, map.number("buffer"), Size(map.number("offset")),
          map.number("element_bytes"), map.sizes("sizes"), map.sizes("strides"), map.list("box"),
          map.list("element_strides"), map.number("swizzle_bytes"), map.sizes("lower_corner"),
          map.sizes("upper_corner")));
      if (!maps.back())
        return {};
    }
  return parser.getChecked<LaunchAttr>(loc, context, Size(launch.number("grid")),
                                       launch.number("block"), launch.number("cluster"),
                                       launch.number("resident"), launch.number("shared_bytes"),
                                       bool(launch.find("may_start_early")), Sizes(),
                                       maps.empty() ? ArrayAttr() : ArrayAttr::get(context, maps));
}

} // namespace

SymbolRefAttr kernelSymbol(StringAttr name) {
  return SymbolRefAttr::get(name.getContext(), kernelsName, FlatSymbolRefAttr::get(name));
}

ParseResult parseKernel(OpAsmParser &parser, SymbolRefAttr &kernel) {
  std::string name;
  if (failed(parser.parseOptionalString(&name)))
    return parser.parseAttribute(kernel, parser.getBuilder().getNoneType());
  kernel = kernelSymbol(parser.getBuilder().getStringAttr(name));
  return success();
}

void printKernel(OpAsmPrinter &printer, LaunchOp, SymbolRefAttr kernel) { printer << kernel; }

ParseResult parseLaunch(OpAsmParser &parser, LaunchAttr &launch) {
  if (succeeded(parser.parseOptionalKeyword("with")))
    return parser.parseCustomAttributeWithFallback(launch);
  SMLoc loc = parser.getCurrentLocation();
  NamedAttrList old;
  if (parser.parseOptionalAttrDict(old))
    return failure();
  if (!old.empty())
    launch = upgradeLaunch(parser, loc, {old.getDictionary(parser.getContext())});
  return success(old.empty() || launch);
}

void printLaunch(OpAsmPrinter &printer, LaunchOp, LaunchAttr launch) {
  if (!launch)
    return;
  printer << " with ";
  printer.printStrippedAttrOrType(launch);
}

bool isScratch(Value value) {
  auto argument = dyn_cast<BlockArgument>(value);
  auto kernel =
      argument ? dyn_cast<FunctionOpInterface>(argument.getOwner()->getParentOp()) : nullptr;
  return kernel && kernel.getArgAttr(argument.getArgNumber(), scratchAttrName);
}

BlockArgument argumentUpdatedBy(Operation *op, unsigned result) {
  auto function = cast<FunctionOpInterface>(op);
  auto number = function.getResultAttrOfType<IntegerAttr>(result, inPlaceAttrName);
  return number && number.getValue().ult(function.getNumArguments())
             ? function.getArgument(number.getValue().getZExtValue())
             : BlockArgument();
}

bool isUpdatedInPlace(Value value) {
  auto function = dyn_cast<FunctionOpInterface>(value.getParentBlock()->getParentOp());
  return function && llvm::any_of(llvm::seq(function.getNumResults()), [&](unsigned result) {
           return argumentUpdatedBy(function, result) == value;
         });
}

Value beforeUpdates(Value value) {
  while (auto update = value.getDefiningOp<OverwriteOp>())
    value = update.getOld();
  return value;
}

Value ownerOf(Value value) {
  auto update = value.hasOneUse() ? dyn_cast<OverwriteOp>(*value.user_begin()) : nullptr;
  return beforeUpdates(update && update.getWritten() == value ? update.getOld() : value);
}

LogicalResult OverwriteOp::verify() {
  auto launch = getWritten().getDefiningOp<LaunchOp>();
  Operation *older = getOld().getDefiningOp();
  if (auto update = dyn_cast_if_present<OverwriteOp>(older))
    older = update.getWritten().getDefiningOp();
  if (!launch || !getWritten().hasOneUse() ||
      (older && (older->getBlock() != launch->getBlock() || !older->isBeforeInBlock(launch))))
    return emitOpError("needs a launch's result that nothing else uses, and an older tensor");
  if (!llvm::all_equal({bufferSize(getOld().getType()), bufferSize(getWritten().getType()),
                        bufferSize(getType())}))
    return emitOpError("needs tensors of as many bytes");
  return success();
}

LogicalResult LaunchOp::verifySymbolUses(SymbolTableCollection &symbols) {
  Operation *kernels = symbols.lookupNearestSymbolFrom(*this, getKernel().getRootReference());
  if (!kernels || getKernel().getNestedReferences().size() != 1)
    return emitOpError("needs a kernel inside @") << kernelsName;
  // A binary does not list its kernels.
  if (!kernels->hasTrait<OpTrait::SymbolTable>())
    return success();
  auto kernel = symbols.lookupNearestSymbolFrom<FunctionOpInterface>(*this, getKernel());
  if (!kernel)
    return emitOpError("names no kernel: ") << getKernel();

  // A kernel on tensors returns its results, one on tiles takes their buffers, and one on threads
  // has only pointers.
  SmallVector<Type> taken(kernel.getArgumentTypes()), given(getOperandTypes());
  llvm::append_range(taken, kernel.getResultTypes());
  llvm::append_range(given, getResultTypes());
  auto isBuffer = [](Type type) {
    auto shaped = dyn_cast<ShapedType>(type);
    return hasSizes(type) && shaped.getElementType().isIntOrFloat();
  };
  if (llvm::all_of(taken, isBuffer) &&
      !llvm::equal(llvm::map_range(taken, bufferSize), llvm::map_range(given, bufferSize)))
    return emitOpError("has inputs and results of other sizes than the kernel's buffers: ")
           << taken;
  if (kernel.isExternal())
    return success();
  for (Value input : kernel.getArguments().take_front(getNumOperands()))
    for (Operation *user : input.getUsers())
      if (hasEffect<MemoryEffects::Write>(user, input) && !isScratch(input))
        return user->emitOpError("writes a buffer that its launch passes as an input");
  return success();
}

} // namespace chert::rock
