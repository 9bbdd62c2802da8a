#include "harness/run/Sizes.h"

#include "dialect/migraphx/MIGraphX.h"
#include "dialect/rock/Rock.h"
#include "harness/Session.h"
#include "passes/Pipelines.h"
#include "passes/import/Functions.h"
#include "passes/import/Passes.h"
#include "support/Failure.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Verifier.h"

using namespace mlir;
using llvm::Error;
using llvm::Expected;

namespace chert {
namespace {

/// One length of a tensor that the user has given.
struct Given {
  std::string tensor;
  size_t axis;
  Size size;
  int64_t length;
};

std::vector<std::string> flagsIn(ModuleOp source, StringRef attribute) {
  std::vector<std::string> words;
  if (auto own = source->getAttrOfType<ArrayAttr>(attribute))
    for (Attribute word : own)
      words.push_back(isa<StringAttr>(word) ? cast<StringAttr>(word).str() : "");
  return words;
}

/// The module's own, and then those given. One that is static already may only be repeated.
Expected<Size::Values> parseFlags(ModuleOp source, ArrayRef<std::string> flags) {
  std::vector<std::string> words = flagsIn(source, chosenSizesAttrName);
  llvm::append_range(words, flags);
  Expected<Size::Values> values = parseSizeFlags(words);
  Expected<Size::Values> fixed =
      values ? parseSizeFlags(flagsIn(source, fixedSizesAttrName)) : values.takeError();
  if (!fixed)
    return fixed;
  for (const auto &[name, value] : *fixed)
    if (auto given = values->extract(name); given && given.mapped() != value)
      return badInput("the size {0} was fixed at {1} when the model was imported", name,
                      value.value());
  return values;
}

Expected<std::vector<Given>> givenLengths(func::FuncOp function, const FunctionSizes &sizes,
                                          const std::string &prefix, const NamedTensors *inputs) {
  std::vector<Given> lengths;
  for (auto [number, type] : llvm::enumerate(function.getArgumentTypes())) {
    std::string name = prefix + "arg" + std::to_string(number);
    if (!inputs || !inputs->contains(name) || sizes.parameters[number].empty())
      continue;
    const Shape &given = inputs->at(name).shape;
    Sizes shape = shapeWith(type, sizes.parameters[number]);
    if (given.size() != shape.size())
      return badInput("tensor '{0}' needs {1} axes, since they tell its sizes", name, shape.size());
    for (auto [axis, size, length] : llvm::enumerate(shape, given))
      if (cast<ShapedType>(type).isDynamicDim(axis))
        lengths.push_back({name, axis, size, length});
  }
  return lengths;
}

/// Finds each symbol that is the only unknown of a length such as `12 * batch + 1`.
void solve(ArrayRef<Given> lengths, Size::Values &values) {
  for (bool found = true; std::exchange(found, false);)
    for (const Given &given : lengths) {
      Size size = given.size.substitute(values);
      if (size.terms().size() != 1 || size.terms()[0].factors.size() != 1)
        continue;
      const auto &[factors, coefficient] = size.terms()[0];
      if (factors[0]->kind != Size::Atom::Kind::Symbol)
        continue;
      const Symbol &symbol = factors[0]->symbol;
      values[symbol.name] =
          int64_t(__int128(given.length - size.constant()) * symbol.divisor / coefficient);
      found = true;
    }
}

std::string describe(const Size &size, const SizeValues &values) {
  std::set<Symbol> symbols;
  size.collectSymbols(symbols);
  std::string text;
  for (const Symbol &symbol : symbols)
    text += (text.empty() ? " with " : ", ") + symbol.name + " = " +
            std::to_string(values.of(Size(symbol)));
  return text;
}

Expected<Size::Values> choose(const FunctionSizes &sizes, ArrayRef<Given> lengths,
                              const Size::Values &flags) {
  Size::Values values;
  auto symbols = llvm::to_vector(sizes.symbols());
  SmallVector<int64_t> numbers;
  for (const Symbol &symbol : symbols) {
    solve(lengths, values);
    auto flag = flags.find(symbol.name);
    numbers.push_back(
        values.try_emplace(symbol.name, flag != flags.end() ? flag->second : Size(symbol).typical())
            .first->second.value());
    if (Error error = checkSizes({symbol, numbers.back()}, {}))
      return error;
  }
  SizeValues chosen{symbols, numbers};
  for (const auto &[tensor, axis, size, length] : lengths)
    if (chosen.of(size) != length)
      return badInput("axis {0} of tensor '{1}' has length {2}, but must be {3}{4}", axis, tensor,
                      length, size.str(), describe(size, chosen));
  if (Error error = checkSizes(chosen, sizes.requirements))
    return error;
  return values;
}

/// Its types are static, and this makes its ops agree. Lengths are folded from their own operands,
/// so the verifier checks what was inferred.
void dropLengthOperands(func::FuncOp function) {
  function.walk([](Operation *op) {
    OpBuilder b(op);
    SmallVector<Value> folded;
    if (op->getNumResults() == 1 && op->getResult(0).getType().isIntOrIndex() &&
        (isa<tensor::DimOp>(op) || isa<func::FuncOp>(op->getParentOp())) &&
        !isa<tensor::ExtractOp>(op) && succeeded(b.tryFold(op, folded)) && !folded.empty())
      op->replaceAllUsesWith(folded);
  });
  for (Operation &op : function.front())
    llvm::TypeSwitch<Operation *>(&op)
        .Case<tensor::EmptyOp, tensor::SplatOp>(
            [](auto made) { made.getDynamicSizesMutable().clear(); })
        .Case([](tensor::ExpandShapeOp reshape) {
          reshape.getOutputShapeMutable().clear();
          reshape.setStaticOutputShape(rock::dimsOf(reshape));
        })
        .Case<tensor::ExtractSliceOp, tensor::InsertSliceOp>([](auto slice) {
          slice.setStaticSizes(sizesOf(slice.getMixedSizes()).values());
          slice.getSizesMutable().clear();
        });
  function.walk([](tensor::DimOp dim) {
    if (dim.use_empty())
      dim.erase();
  });
  eraseDeadOps(function);
}

bool isGraph(func::FuncOp function) {
  return llvm::any_of(function.getArgumentTypes(), llvm::IsaPred<migraphx::StridedType>);
}

/// `inferred` is the function in linalg or in rock, with all its sizes.
LogicalResult makeStatic(func::FuncOp function, func::FuncOp inferred, const ChosenSizes &sizes) {
  if (isGraph(function)) {
    for (auto [argument, own] : llvm::zip(function.getArguments(), sizes.general.parameters))
      if (auto type = dyn_cast<migraphx::StridedType>(argument.getType()); type && !type.isStatic())
        argument.setType(type.withLengths(shapeWith(type, own.substitute(sizes.values)).values()));
    migraphx::propagateShapes(function.front());
  } else {
    rock::substituteSizes(inferred, sizes.values);
    dropLengthOperands(inferred);
    function.getBody().takeBody(inferred.getBody());
  }
  updateSignature(function);
  for (unsigned index : llvm::seq(function.getNumArguments()))
    function.removeArgAttr(index, sizesAttrName);
  if (failed(checkLimits(function)))
    return failure();
  // Verifiers refuse most ops on a static tensor that is empty.
  bool hasEmpty = llvm::any_of(function.getOps(), [](Operation &op) {
    return llvm::any_of(
        llvm::concat<Value>(op.getOperands(), ValueRange(op.getResults())), [](Value value) {
          return isa<ShapedType>(value.getType()) && llvm::is_contained(rock::dimsOf(value), 0);
        });
  });
  return hasEmpty ? success() : verify(function);
}

} // namespace

Expected<Size::Values> parseSizeFlags(ArrayRef<std::string> flags) {
  Size::Values values;
  for (StringRef word : flags)
    for (StringRef each : llvm::split(word, ',')) {
      auto [name, number] = each.split('=');
      int64_t value = 0;
      if (number.getAsInteger(10, value) || value < 0)
        return badInput("--size takes NAME=N with a whole number, not '{0}'", each);
      values[name.str()] = value;
    }
  return values;
}

Error checkSizes(const SizeValues &sizes, const Sizes &requirements) {
  for (auto [symbol, value] : llvm::zip_equal(sizes.symbols, sizes.values))
    if (!symbol.admits(value))
      return badInput("the size {0} is {1}, but must be {2}from {3} to {4}", symbol.name, value,
                      symbol.divisor == 1 ? ""
                                          : "a multiple of " + std::to_string(symbol.divisor) + " ",
                      symbol.least, symbol.most);
  for (const Size &requirement : requirements)
    if (sizes.of(requirement) < 0)
      return badInput("{0} must not be negative, as it is{1}", requirement.str(),
                      describe(requirement, sizes));
  return Error::success();
}

Sizes shapeWith(Type written, const Sizes &sizes) {
  auto strided = dyn_cast<migraphx::StridedType>(written);
  const Size *next = sizes.begin();
  Sizes shape;
  for (auto [axis, length] : llvm::enumerate(cast<ShapedType>(written).getShape()))
    shape.push_back(length != ShapedType::kDynamic               ? length
                    : strided && strided.getStrides()[axis] == 0 ? 1
                                                                 : *next++);
  return shape;
}

Expected<std::vector<ChosenSizes>> fixSizes(ModuleOp source, const SizeChoice &choice) {
  Expected<Size::Values> flags = parseFlags(source, choice.flags);
  if (!flags)
    return flags.takeError();
  auto functions = llvm::filter_to_vector(source.getOps<func::FuncOp>(),
                                          [](func::FuncOp f) { return !f.isExternal(); });
  OwningOpRef<ModuleOp> lowered;
  if (llvm::any_of(functions, isDynamic)) {
    lowered = source.clone();
    PassManager pm(source.getContext());
    pm.addPass(createMIGraphXToLinalgPass());
    pm.addPass(createTosaToLinalgOnTensorsPass());
    if (Error error = runPasses(pm, *lowered))
      return error;
  }

  std::vector<ChosenSizes> all;
  std::set<std::string> names;
  for (func::FuncOp function : functions) {
    ChosenSizes &sizes = all.emplace_back();
    if (!isDynamic(function))
      continue;
    auto inferred = lowered->lookupSymbol<func::FuncOp>(function.getName());
    eraseDeadOps(inferred);
    FailureOr<FunctionSizes> general = inferSizes(inferred);
    if (failed(general))
      return badInput("");
    sizes.general = *general;
    auto lengths =
        givenLengths(function, *general, functions.size() > 1 ? function.getName().str() + "/" : "",
                     choice.inputs);
    if (Error error = lengths ? choose(*general, *lengths, *flags).moveInto(sizes.values)
                              : lengths.takeError())
      return error;
    if (failed(makeStatic(function, inferred, sizes)))
      return badInput("");
    for (const auto &[name, value] : sizes.values)
      names.insert(name);
  }
  for (const auto &[name, value] : *flags)
    if (!names.contains(name))
      return badInput("the problem has no size '{0}'; it has {1}", name,
                      names.empty() ? "none" : llvm::join(names, ", "));
  return all;
}

} // namespace chert
