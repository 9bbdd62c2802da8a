// From a module at the binary level to plain data.
#include "dialect/rock/Launch.h"
#include "dialect/tile/Tile.h"
#include "passes/Pipelines.h"
#include "passes/analysis/FirstFit.h"
#include "passes/common/Module.h"
#include "support/Failure.h"

using namespace mlir;
using chert::rock::ownerOf;

namespace chert {
namespace {

constexpr int64_t workspaceAlignment = 256;

Size bytesOf(Value value) { return rock::numElements(value) * tile::elementBytes(value.getType()); }

SmallVector<Value> buffersOf(rock::LaunchOp launch) {
  return llvm::map_to_vector(
      llvm::concat<Value>(ValueRange(launch.getInputs()), ValueRange(launch.getResults())),
      ownerOf);
}

/// Gives a place in the workspace to each value of a launch that has no buffer yet, and returns the
/// workspace's size. A value lives from the launch that writes it through the last that uses it.
/// Even a launch that starts early touches no memory until the one before it has ended.
///
/// The typical sizes decide the places. For other sizes, each value starts behind all those that
/// were below it and live beside it.
Size placeInWorkspace(func::FuncOp host, const DenseMap<Value, int64_t> &lastUse,
                      DenseMap<Value, BufferRef> &buffers) {
  struct Placed {
    Value value;
    Interval time;
    int64_t typicalOffset;
    Size bytes;
  };
  FirstFit workspace;
  std::vector<Placed> all;
  for (auto [step, op] : llvm::enumerate(host.getOps<rock::LaunchOp>()))
    for (Value value : buffersOf(op))
      if (!buffers.contains(value)) {
        Interval time{int64_t(step), lastUse.at(value) + 1};
        Size bytes = bytesOf(value);
        int64_t offset = workspace.place(time, bytes.typical(), workspaceAlignment);
        buffers[value].offset = offset;
        all.push_back({value, time, offset, roundUp(bytes, workspaceAlignment)});
      }
  if (llvm::all_of(all, [](const Placed &one) { return one.bytes.isStatic(); }))
    return roundUp(workspace.bytes(), workspaceAlignment);

  llvm::stable_sort(all, [](auto &a, auto &b) { return a.typicalOffset < b.typicalOffset; });
  // Even the tensor map of an empty value needs an address.
  Size total = workspaceAlignment;
  for (auto [number, one] : llvm::enumerate(all)) {
    Size offset;
    for (const Placed &below : ArrayRef(all).take_front(number))
      if (below.time.overlaps(one.time))
        offset = Size::cover(offset, buffers[below.value].offset + below.bytes);
    buffers[one.value].offset = offset;
    total = Size::cover(total, offset + one.bytes);
  }
  return total;
}

llvm::Expected<ProgramFunction> readFunction(func::FuncOp host) {
  auto config = host->getAttrOfType<StringAttr>(chosenConfigAttrName);
  ProgramFunction function{host.getName().str(), config ? config.str() : ""};
  for (unsigned number : llvm::seq(host.getNumResults()))
    if (host.getResultAttr(number, rock::zeroedAttrName))
      function.zeroedResults.push_back(number);
  DenseMap<Value, BufferRef> buffers;
  for (BlockArgument argument : host.getArguments())
    buffers[argument] = {argument.getArgNumber()};
  for (auto [number, result] : llvm::enumerate(host.front().getTerminator()->getOperands()))
    if (Value updated = rock::argumentUpdatedBy(host, number);
        updated ? ownerOf(result) != updated
                : !buffers.try_emplace(ownerOf(result), BufferRef{host.getNumArguments() + number})
                       .second)
      return badInput("no launch of @{0} writes its result {1}", function.name, number);
  for (auto op : host.getOps<rock::LaunchOp>())
    for (Value result : op.getSetup() ? op.getResults() : ValueRange()) {
      auto [entry, isNew] =
          buffers.try_emplace(ownerOf(result), BufferRef{{}, function.preparedBytes, true});
      if (!bytesOf(result).isStatic() || !entry->second.isPrepared)
        return badInput("a setup launch of @{0} writes what differs between calls", function.name);
      if (isNew)
        function.preparedBytes += roundUp(bytesOf(result), workspaceAlignment).value();
    }
  DenseMap<Value, int64_t> lastUse;
  for (auto [step, op] : llvm::enumerate(host.getOps<rock::LaunchOp>()))
    for (Value value : buffersOf(op))
      lastUse[value] = int64_t(step);
  function.workspaceBytes = placeInWorkspace(host, lastUse, buffers);

  for (Operation &op : host.front().without_terminator()) {
    if (isa<rock::OverwriteOp>(op))
      continue;
    auto call = dyn_cast<rock::LaunchOp>(op);
    if (!call || !call.getLaunch())
      return badInput("@{0} holds a {1} that is not a compiled launch", function.name,
                      op.getName());
    Launch launch = launchFrom(call.getLaunchAttr());
    launch.kernel = call.getKernel().getLeafReference().str();
    launch.isSetup = call.getSetup();
    if (std::optional<Size> when = call.getWhen())
      launch.grid = Size::min(launch.grid, *when * INT32_MAX);
    if (rock::ResourcesAttr used = call.getResourcesAttr())
      launch.resources = {used.getRegisters(), used.getSpills(), used.getStaticSharedBytes(),
                          used.getOccupancy()};
    if (ArrayAttr source = call.getSourceAttr())
      for (StringRef place : source.getAsValueRange<StringAttr>())
        launch.source.push_back(place.str());
    for (Value value : buffersOf(call)) {
      const BufferRef &buffer = launch.buffers.emplace_back(buffers.at(value));
      if (!buffer.argument && !buffer.isPrepared && lastUse[value] == std::ssize(function.launches))
        launch.freedWorkspace.emplace_back(buffer.offset, bytesOf(value));
    }
    for (TensorMap &map : launch.tensorMaps) {
      unsigned parameter = map.base.argument.value_or(0);
      if (parameter >= launch.buffers.size())
        return badInput("a tensor map of {0} names a buffer that the launch lacks", launch.kernel);
      const BufferRef &buffer = launch.buffers[parameter];
      map.base = {buffer.argument, buffer.offset + map.base.offset, buffer.isPrepared};
    }
    function.launches.push_back(std::move(launch));
  }
  return function;
}

} // namespace

llvm::Expected<Program> compile(ModuleOp module, const LowerOptions &options) {
  if (llvm::Error error = lowerTo(module, Level::Binary, options))
    return error;
  Program program{archOf(module), objectOf(module).value_or("").str(), sourceOf(module)};
  for (auto host : module.getOps<func::FuncOp>()) {
    if (host.isExternal())
      continue;
    llvm::Expected<ProgramFunction> function = readFunction(host);
    if (!function)
      return function.takeError();
    program.functions.push_back(std::move(*function));
  }
  return program;
}

} // namespace chert
