#include "passes/common/Module.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Iterators.h"

using namespace mlir;
using namespace chert::rock;

namespace chert {
namespace {

template <typename Attr>
Attr nearest(Operation *op, StringRef name) {
  for (; op; op = op->getParentOp())
    if (auto attr = op->getAttrOfType<Attr>(name))
      return attr;
  return {};
}

bool isStorable(Type type, bool mayBeEmpty = false) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor && hasSizes(tensor) && (mayBeEmpty || shapeOf(tensor).product() != 0) &&
         tensor.getElementType().isSignlessIntOrFloat() &&
         llvm::is_contained({1, 4, 8, 16, 32, 64}, tensor.getElementTypeBitWidth());
}

/// In a diagnostic's metadata.
constexpr StringLiteral internalTag = "chert.internal";

} // namespace

ModuleOp kernelsOf(ModuleOp module) { return module.lookupSymbol<ModuleOp>(kernelsName); }

LogicalResult checkKernelLevel(func::FuncOp function) {
  auto isUnused = [&](size_t number) {
    return number < function.getBody().getNumArguments() &&
           function.getArgument(number).use_empty();
  };
  for (auto [number, type] : llvm::enumerate(
           llvm::concat<const Type>(function.getArgumentTypes(), function.getResultTypes())))
    if (!isStorable(type, isUnused(number)))
      return function.emitError("a kernel cannot take or return ") << type;
  if (!function.getBody().hasOneBlock())
    return function.emitError("a kernel function has one block");
  for (Operation &op : function.front().without_terminator()) {
    if ((!isa<RockDialect>(op.getDialect()) && !isa<arith::ConstantOp>(op)) ||
        isa<ConvOp, LaunchOp, OverwriteOp>(op))
      return op.emitOpError("cannot be part of a kernel");
    for (Type type : op.getResultTypes())
      if (!isStorable(type) && !op.use_empty())
        return op.emitOpError("has a type that no kernel can hold: ") << type;
    if (isa<PackOp>(op) && !llvm::all_of(op.getUsers(), llvm::IsaPred<func::ReturnOp>))
      return op.emitOpError("can only be returned");
  }
  return success();
}

Value scratchOf(func::FuncOp kernel) {
  for (BlockArgument argument : kernel.getArguments())
    if (isScratch(argument))
      return argument;
  return nullptr;
}

void eraseDeadOps(Operation *root) {
  root->walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
    if (op != root && isOpTriviallyDead(op))
      op->erase();
  });
}

std::optional<Machine> machineOf(Operation *op) {
  auto arch = nearest<StringAttr>(op, rock::archAttrName);
  if (!arch) {
    emitError(op->getLoc(), "no chip is named: give --arch");
    return std::nullopt;
  }
  llvm::Expected<TargetId> id = TargetId::parse(arch);
  if (!id) {
    emitError(op->getLoc(), llvm::toString(id.takeError()));
    return std::nullopt;
  }
  auto units = nearest<IntegerAttr>(op, rock::computeUnitsAttrName);
  int64_t count = units ? int64_t(units.getValue().getLimitedValue(1 << 16)) : 0;
  return Machine{*id, *id->chip, count ? count : id->chip->computeUnits, asksForOneLaunch(op)};
}

bool asksForOneLaunch(Operation *op) { return bool(nearest<UnitAttr>(op, oneLaunchAttrName)); }

LogicalResult reportInternal(Operation *op, const Twine &message) {
  InFlightDiagnostic error = emitError(op->getLoc(), "internal fault: " + message);
  error.getUnderlyingDiagnostic()->getMetadata().emplace_back(
      StringAttr::get(op->getContext(), internalTag));
  return error;
}

bool isInternal(Diagnostic &diagnostic) {
  return llvm::any_of(diagnostic.getMetadata(), [](const DiagnosticArgument &tag) {
    return tag.getKind() == DiagnosticArgument::DiagnosticArgumentKind::Attribute &&
           tag.getAsAttribute() == StringAttr::get(tag.getAsAttribute().getContext(), internalTag);
  });
}

LaunchAttr toAttribute(const Launch &launch, MLIRContext *context) {
  Builder b(context);
  auto list = [&](ArrayRef<int64_t> numbers) {
    return numbers.empty() ? DenseI64ArrayAttr() : b.getDenseI64ArrayAttr(numbers);
  };
  SmallVector<Attribute> maps;
  for (const TensorMap &map : launch.tensorMaps)
    maps.push_back(TensorMapAttr::get(context, *map.base.argument, map.base.offset,
                                      map.elementBytes, map.sizes, map.strides, list(map.box),
                                      list(map.elementStrides), map.swizzleBytes, map.lowerCorner,
                                      map.upperCorner));
  return LaunchAttr::get(context, launch.grid, launch.block, launch.cluster, launch.occupancy,
                         launch.sharedBytes, launch.mayStartEarly, launch.scalars,
                         maps.empty() ? ArrayAttr() : b.getArrayAttr(maps));
}

Launch launchFrom(LaunchAttr attribute) {
  Launch launch{.grid = attribute.getGrid(),
                .block = attribute.getBlock(),
                .cluster = attribute.getCluster(),
                .occupancy = attribute.getOccupancy(),
                .sharedBytes = attribute.getSharedBytes(),
                .mayStartEarly = attribute.getMayStartEarly(),
                .scalars = attribute.getScalars()};
  auto list = [](DenseI64ArrayAttr numbers) {
    return numbers ? SmallVector<int64_t>(numbers.asArrayRef()) : SmallVector<int64_t>();
  };
  if (ArrayAttr maps = attribute.getTensorMaps())
    for (auto map : maps.getAsRange<TensorMapAttr>())
      launch.tensorMaps.push_back({{unsigned(map.getBuffer()), map.getOffset()},
                                   map.getElementBytes(),
                                   map.getSizes(),
                                   map.getStrides(),
                                   list(map.getBox()),
                                   list(map.getElementStrides()),
                                   map.getSwizzleBytes(),
                                   map.getLowerCorner(),
                                   map.getUpperCorner()});
  return launch;
}

} // namespace chert
