#include "harness/onnx/Import.h"

#include "dialect/rock/Rock.h"
#include "harness/Session.h"
#include "harness/onnx/Arguments.h"
#include "harness/tensors/Signature.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/Verifier.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

#include <deque>

using namespace mlir;

namespace chert::onnx {
namespace {

constexpr int64_t newestOpset = 27;
/// Loops are unrolled, so this bounds the time that a model can take.
constexpr int64_t mostSteps = maxSourceOps;

const Lowering *findLowering(StringRef op) {
  static const llvm::StringMap<Lowering> all = [] {
    llvm::StringMap<Lowering> byName;
    for (auto table : {attentionOps, constantOps, controlOps, gridSampleOps, indexedOps,
                       normalisationOps, pointwiseOps, productOps, quantisationOps, reductionOps,
                       resizeOps, topKOps, viewOps, windowOps})
      for (const Lowering &lowering : table())
        byName.try_emplace(lowering.op, lowering);
    return byName;
  }();
  auto found = all.find(op);
  return found == all.end() ? nullptr : &found->second;
}

using NodesByOp = std::map<StringRef, SmallVector<StringRef>>;

void findUnsupported(const Graph &graph, NodesByOp &nodes) {
  for (const Node &node : graph.nodes) {
    if (!findLowering(node.op))
      nodes[node.op].push_back(node.name);
    for (const AttributeValue &attribute : llvm::make_second_range(node.attributes))
      if (const auto *inner = std::get_if<std::shared_ptr<Graph>>(&attribute))
        findUnsupported(**inner, nodes);
  }
}

void checkSupport(const Model &model) {
  NodesByOp unsupported;
  findUnsupported(model.graph, unsupported);
  std::string list;
  for (const auto &[op, nodes] : unsupported)
    list +=
        llvm::formatv("\n  {0}: node '{1}'{2}", op, nodes[0],
                      nodes.size() > 1 ? " and " + llvm::utostr(nodes.size() - 1) + " more" : "");
  require(list.empty(), "these ops are not supported:{0}", list);
  require(model.opset >= 1 && model.opset <= newestOpset,
          "it is of opset {0}, and chert knows those up to {1}", model.opset, newestOpset);
}

class Importer : Context {
public:
  Importer(const Model &model, const SizeChoice &choice, func::FuncOp function)
      : model(model), function(function), b(function), arguments(model, choice, b),
        ofModel(b, [this](BlockArgument x) { return arguments.storedValues(x); }),
        withInputs(b, [this](BlockArgument x) { return arguments.fixValues(x); }) {}

  void run() {
    const Graph &graph = model.graph;
    Scope &top = scopes.emplace_back();
    // Early models list their initializers as inputs too.
    llvm::StringSet<> initializers(llvm::from_range, llvm::make_first_range(graph.initializers));
    for (const GraphInput &input : graph.inputs)
      if (!initializers.contains(input.name))
        top[input.name] = arguments.addInput(input);
    SmallVector<Value> results;
    SmallVector<DictionaryAttr> names;
    for (auto [name, item] : llvm::zip(graph.outputs, lowerGraph(graph))) {
      const auto *x = std::get_if<Tensor>(&item);
      require(x && x->value, "the output '{0}' is no tensor, or has no elements", name);
      results.push_back(b.withSign(x->value, x->type));
      names.push_back(
          b.b.getDictionaryAttr({{ownNameAttrName, b.b.getStringAttr(printable(name))}}));
    }
    func::ReturnOp::create(b.b, results);
    arguments.finish(function);
    function.setAllResultAttrs(names);
  }

private:
  using Scope = llvm::StringMap<Item>;

  Tensor stored(const TensorName &name) override { return arguments.stored(name); }
  const Elements *known(const Tensor &x) override { return ofModel.fold(x); }
  const Elements *needed(const Tensor &x) override {
    return known(x) ? known(x) : withInputs.fold(x);
  }

  Items run(const Graph &graph, const Items &inputs) override {
    require(inputs.size() == graph.inputs.size(), "its graph must have {0} inputs", inputs.size());
    countStep();
    Scope &own = scopes.emplace_back();
    for (auto [input, item] : llvm::zip(graph.inputs, inputs))
      own[input.name] = item;
    Items outputs = lowerGraph(graph);
    scopes.pop_back();
    return outputs;
  }

  void countStep() {
    require(++steps <= mostSteps, "the model has over {0} nodes once its loops are unrolled",
            mostSteps);
  }

  Item lookUp(StringRef name) const {
    if (name.empty())
      return Tensor();
    for (const Scope &scope : llvm::reverse(scopes))
      if (auto found = scope.find(name); found != scope.end())
        return found->second;
    refuse("no earlier node gives '{0}'", name);
  }

  Items lookUp(ArrayRef<std::string> names) const {
    Items items;
    for (StringRef name : names)
      items.push_back(lookUp(name));
    return items;
  }

  Items lowerGraph(const Graph &graph) {
    for (const auto &[name, tensor] : graph.initializers)
      scopes.back()[name] = stored(tensor);
    Location outer = b.b.getLoc();
    for (const Node &node : graph.nodes)
      try {
        b.b.setLoc(NameLoc::get(b.b.getStringAttr(printable(node.name))));
        lowerNode(node);
      } catch (const Refusal &refusal) {
        refuse("node '{0}' ({1}): {2}", node.name, node.op, refusal.text);
      }
    b.b.setLoc(outer);
    return lookUp(graph.outputs);
  }

  void lowerNode(const Node &node) {
    countStep();
    const Lowering &lowering = *findLowering(node.op);
    for (StringRef name : llvm::make_first_range(node.attributes))
      require(llvm::is_contained(llvm::split(lowering.attributes, ' '), name),
              "its attribute '{0}' is not supported", name);
    Items results = lowering.lower(Call(node, lookUp(node.inputs), model.opset, b, *this));
    for (auto [number, name] : llvm::enumerate(node.outputs)) {
      if (name.empty())
        continue;
      require(number < results.size(), "it has no output {0}", number);
      auto *x = std::get_if<Tensor>(&results[number]);
      scopes.back()[name] = x && x->value ? simplified(*x) : results[number];
    }
  }

  /// A few known numbers become a literal, so that the compiler sees a scale as a constant.
  Tensor simplified(const Tensor &x) {
    constexpr int64_t few = 16;
    const Elements *elements = x.shape.product().most() <= few ? known(x) : nullptr;
    if (!elements || x.type.getIntOrFloatBitWidth() == 4)
      return x;
    auto numbers = llvm::map_to_vector(
        *elements, [&](const Element &e) { return e.toAttribute(getElementTypeOrSelf(x.value)); });
    bool isLiteral =
        !llvm::is_contained(numbers, nullptr) && (!x.isFloat() || llvm::all_equal(numbers));
    return isLiteral ? b.constant(x.type, x.shape, numbers) : x;
  }

  const Model &model;
  func::FuncOp function;
  Builder b;
  Arguments arguments;
  Folder ofModel, withInputs;
  std::deque<Scope> scopes;
  int64_t steps = 0;
};

} // namespace

llvm::Expected<OwningOpRef<ModuleOp>> import(const Model &model, StringRef name,
                                             const SizeChoice &choice, MLIRContext &context) {
  context.loadDialect<func::FuncDialect, linalg::LinalgDialect, rock::RockDialect>();
  Location loc = FileLineColLoc::get(&context, name, 0, 0);
  OwningOpRef<ModuleOp> module = ModuleOp::create(loc);
  auto function = func::FuncOp::create(loc, "model", FunctionType::get(&context, {}, {}));
  module->push_back(function);
  if (llvm::Error error = catchRefusal(name, [&] {
        checkSupport(model);
        Importer(model, choice, function).run();
      }))
    return error;
  if (failed(checkLimits(*module)) || failed(verify(*module)))
    return badInput("");
  return module;
}

} // namespace chert::onnx
