// From a module at the binary level to plain data.
#include "dialect/tile/Tile.h"
#include "passes/Pipelines.h"
#include "passes/common/Module.h"
#include "support/Failure.h"

using namespace mlir;

namespace chert {
namespace {

constexpr int64_t workspaceAlignment = 256;

llvm::Expected<ProgramFunction> readFunction(func::FuncOp host) {
  auto config = host->getAttrOfType<StringAttr>(chosenConfigAttrName);
  ProgramFunction function{host.getName().str(), config ? config.str() : ""};
  DenseMap<Value, BufferRef> buffers;
  for (BlockArgument argument : host.getArguments())
    buffers[argument] = {argument.getArgNumber()};
  for (auto [number, result] : llvm::enumerate(host.front().getTerminator()->getOperands()))
    if (!buffers.try_emplace(result, BufferRef{host.getNumArguments() + number}).second)
      return badInput("no launch of @{0} writes its result {1}", function.name, number);

  for (Operation &op : host.front().without_terminator()) {
    auto call = dyn_cast<rock::LaunchOp>(op);
    if (!call || !call.getLaunch())
      return badInput("@{0} holds a {1} that is not a compiled launch", function.name,
                      op.getName());
    for (Value result : call.getResults())
      if (buffers.try_emplace(result, BufferRef{std::nullopt, function.workspaceBytes}).second)
        function.workspaceBytes +=
            int64_t(llvm::alignTo(tile::tileBytes(result.getType()), workspaceAlignment));
    Launch launch = launchFrom(call.getLaunchAttr());
    launch.kernel = call.getKernel().getLeafReference().str();
    for (Value value :
         llvm::concat<Value>(ValueRange(call.getInputs()), ValueRange(call.getResults())))
      launch.buffers.push_back(buffers.at(value));
    for (TensorMap &map : launch.tensorMaps) {
      unsigned parameter = map.base.argument.value_or(0);
      if (parameter >= launch.buffers.size())
        return badInput("a tensor map of {0} names a buffer that the launch lacks", launch.kernel);
      const BufferRef &buffer = launch.buffers[parameter];
      map.base = {buffer.argument, buffer.offset + map.base.offset};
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
