// From a problem to its module.
#include "dialect/rock/Views.h"
#include "harness/Compile.h"
#include "harness/graphs/RandomGraph.h"
#include "harness/problems/FunctionPlan.h"
#include "harness/problems/Template.h"
#include "harness/run/Sizes.h"
#include "harness/tensors/Signature.h"
#include "passes/Pipelines.h"
#include "support/Files.h"
#include "support/Tool.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using llvm::Error;
using llvm::Expected;

namespace chert {
namespace {

bool isGenerated(const Problem &problem) { return problem.kind < ProblemKind::File; }

RankedTensorType storedType(const PlannedTensor &tensor, MLIRContext *context) {
  return rock::tensorType(tensor.order.empty()
                              ? tensor.shape
                              : Sizes(applyPermutation(ArrayRef<Size>(tensor.shape), tensor.order)),
                          tensor.type.get(context));
}

Value addArgument(OpBuilder &b, func::FuncOp function, const PlannedTensor &tensor) {
  RankedTensorType type = storedType(tensor, b.getContext());
  NamedAttrList attributes;
  if (!tensor.values.empty())
    attributes.set(valuesAttrName, b.getI32TensorAttr(llvm::to_vector_of<int32_t>(tensor.values)));
  unsigned index = function.getNumArguments();
  std::ignore = function.insertArgument(index, type, attributes.getDictionary(b.getContext()),
                                        function.getLoc());
  Value argument = function.getArgument(index);
  if (tensor.order.empty())
    return argument;
  return rock::createTranspose(b, function.getLoc(), argument,
                               invertPermutationVector(tensor.order));
}

void buildFunction(OpBuilder &b, Location loc, const Problem &problem, const FunctionPlan &plan) {
  SmallVector<Type> resultTypes, storedTypes;
  for (const PlannedTensor &result : plan.results) {
    storedTypes.push_back(storedType(result, b.getContext()));
    resultTypes.push_back(rock::tensorType(result.shape, result.type.get(b.getContext())));
  }
  auto function = func::FuncOp::create(b, loc, plan.function, b.getFunctionType({}, storedTypes));
  if (problem.storeMethod == "atomic_add")
    function.setResultAttr(0, rock::accumulateAttrName, b.getUnitAttr());
  b.setInsertionPointToStart(function.addEntryBlock());

  FunctionPlan::Values arguments;
  for (const PlannedTensor &argument : plan.arguments)
    arguments.push_back(addArgument(b, function, argument));
  FunctionPlan::Values results = plan.body(b, loc, arguments, resultTypes);
  for (auto [value, result] : llvm::zip(results, plan.results))
    if (!result.order.empty())
      value = rock::createTranspose(b, loc, value, result.order);
  func::ReturnOp::create(b, loc, results);

  // Views that were folded into others.
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(function.front())))
    if (isa<rock::ViewOp>(op) && op.use_empty())
      op.erase();
}

Expected<OwningOpRef<ModuleOp>> build(const Problem &problem, MLIRContext &context) {
  Expected<FunctionPlan> plan = planOf(problem);
  if (!plan)
    return plan.takeError();
  context.loadDialect<func::FuncDialect, rock::RockDialect>();
  OpBuilder b(&context);
  OwningOpRef<ModuleOp> module = ModuleOp::create(b.getUnknownLoc());
  Problem portable = problem;
  portable.arch = portable.perfConfig = "";
  (*module)->setAttr(problemAttrName, b.getStringAttr(shellLine(flagsOf(portable))));
  b.setInsertionPointToStart(module->getBody());
  buildFunction(b, b.getUnknownLoc(), problem, *plan);
  return module;
}

Expected<OwningOpRef<ModuleOp>> read(const Problem &problem, Session &session) {
  auto file = readInput(problem.file, mlirSizeLimit);
  if (!file)
    return file.takeError();
  StringRef name = (*file)->getBufferIdentifier();
  Expected<std::string> text =
      fillPlaceholders(decodeText((*file)->getBuffer()), name, problem.definitions);
  return text ? session.parse(*text, name, problem.function) : text.takeError();
}

/// The perf_config, or else one that says what rocmlir-gen's older flags ask for.
std::string perfConfigFor(const Problem &problem, const Chip &chip) {
  if (!problem.perfConfig.empty() || chip.vendor != Vendor::Amd)
    return problem.perfConfig;
  Words config;
  if ((problem.mfma == "off" && chip.has(Capability::Mfma)) ||
      (problem.wmma == "off" && chip.has(Capability::Wmma)))
    config.emplace_back("matrix=off");
  constexpr std::array schedules{"single", "double", "direct", "direct"};
  if (problem.scheduleVersion != 0)
    config.push_back(std::string("schedule=") + schedules[problem.scheduleVersion - 1]);
  return llvm::join(config, ",");
}

Error applyTarget(const Problem &problem, ModuleOp module) {
  if (problem.computeUnits != 0)
    module->setAttr(rock::computeUnitsAttrName,
                    Builder(module).getI64IntegerAttr(problem.computeUnits));
  if (!problem.sizes.empty())
    module->setAttr(chosenSizesAttrName,
                    Builder(module).getStrArrayAttr(llvm::to_vector_of<StringRef>(problem.sizes)));
  std::string config = problem.perfConfig;
  if (std::string arch = problem.arch.empty() ? archOf(module) : problem.arch; !arch.empty()) {
    Expected<TargetId> target = TargetId::parse(arch);
    if (!target)
      return target.takeError();
    // A file that names several chips keeps them, so that the tool that compiles it asks which.
    if (!problem.arch.empty() || !errorToBool(checkOneChip(module)))
      if (Error error = setArch(module, *target))
        return error;
    config = perfConfigFor(problem, *target->chip);
  }
  return config.empty() ? Error::success() : setPerfConfig(module, config);
}

} // namespace

Error validate(const Problem &problem) {
  return isGenerated(problem) ? planOf(problem).takeError() : Error::success();
}

int64_t bufferBytes(const Problem &problem) {
  int64_t bits = 0;
  if (auto plan = isGenerated(problem) ? expectedToOptional(planOf(problem)) : std::nullopt)
    for (const PlannedTensor &tensor : llvm::concat<PlannedTensor>(plan->arguments, plan->results))
      bits += tensor.shape.product().typical() * tensor.type.bits;
  return bits / 8;
}

Expected<OwningOpRef<ModuleOp>> generate(const Problem &problem, Session &session) {
  auto module =
      isGenerated(problem) ? build(problem, session.context())
      : problem.kind == ProblemKind::File
          ? read(problem, session)
          : session.parse(randomGraph(problem.graphSeed, problem.isFusible), "<random graph>");
  if (module)
    if (Error error = applyTarget(problem, **module))
      return error;
  return module;
}

} // namespace chert
