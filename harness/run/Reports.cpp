#include "harness/run/Reports.h"

#include "harness/run/HostParameters.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

#include "support/Text.h"
#include <cmath>

using namespace llvm;

namespace chert {

// json::Value finds these by the namespace of their argument.
static json::Value toJSON(const Size::Tree &tree) {
  if (tree.operation.empty())
    return tree.symbol ? json::Value(tree.symbol->name) : tree.number;
  json::Array list{tree.operation};
  for (const Size::Tree &operand : tree.operands)
    list.push_back(toJSON(operand));
  return list;
}

static json::Value toJSON(const Size &size) { return toJSON(size.toTree()); }

static json::Value toJSON(const Symbol &symbol) {
  return json::Object{{"name", symbol.name},
                      {"min", symbol.least},
                      {"max", symbol.most},
                      {"divisor", symbol.divisor},
                      {"typical", Size(symbol).typical()}};
}

static json::Value toJSON(const BufferRef &ref) {
  return json::Object{{"argument", ref.argument     ? json::Value(*ref.argument)
                                   : ref.isPrepared ? "prepared"
                                                    : "workspace"},
                      {"offset", ref.offset}};
}

static json::Value toJSON(const TensorMap &map) {
  SmallVector<int64_t> steps = map.elementStrides;
  steps.resize(map.sizes.size(), 1);
  json::Object fields{{"kind", map.lowerCorner.empty() ? "tiled" : "im2col"},
                      {"base", map.base},
                      {"element_bytes", map.elementBytes},
                      {"sizes", json::Array(map.sizes)},
                      {"strides", json::Array(map.strides)},
                      {"box", json::Array(map.box)},
                      {"element_strides", json::Array(steps)},
                      {"swizzle_bytes", map.swizzleBytes}};
  if (!map.lowerCorner.empty()) {
    fields["lower_corner"] = json::Array(map.lowerCorner);
    fields["upper_corner"] = json::Array(map.upperCorner);
  }
  return fields;
}

static json::Value toJSON(const Launch &launch) {
  json::Array source;
  for (const std::string &place : launch.source)
    source.push_back(json::isUTF8(place) ? place : json::fixUTF8(place));
  json::Object fields{{"kernel", launch.kernel},
                      {"grid", launch.grid},
                      {"block", launch.block},
                      {"cluster", launch.cluster},
                      {"shared_bytes", launch.sharedBytes},
                      {"may_start_early", launch.mayStartEarly},
                      {"buffers", json::Array(launch.buffers)},
                      {"tensor_maps", launch.tensorMaps},
                      {"source", std::move(source)}};
  if (!launch.scalars.empty())
    fields["scalars"] = json::Array(launch.scalars);
  auto addIfKnown = [&](StringRef key, std::optional<int64_t> count) {
    if (count)
      fields[key] = *count;
  };
  addIfKnown("registers", launch.resources.registers);
  addIfKnown("spills", launch.resources.spills);
  addIfKnown("static_shared_bytes", launch.resources.staticSharedBytes);
  addIfKnown("occupancy", launch.resources.occupancy);
  return fields;
}

static json::Value toJSON(const HostParameter &parameter) {
  constexpr const char *roles[] = {"input",  "result",   "accumulated",
                                   "zeroed", "in_place", "weight"};
  json::Object fields{{"name", parameter.chosen.name},
                      {"role", roles[to_underlying(parameter.role)]},
                      {"type", parameter.chosen.type->name},
                      {"shape", json::Array(parameter.shape)},
                      {"strides", json::Array(parameter.strides)},
                      {"bytes", parameter.bytes}};
  if (!parameter.chosen.ownName.empty())
    fields["own_name"] = parameter.chosen.ownName;
  if (parameter.chosen.inPlaceOf)
    fields["argument"] = *parameter.chosen.inPlaceOf;
  return fields;
}

namespace {

json::Object describe(const ProgramFunction &function, ArrayRef<HostParameter> parameters,
                      const FunctionSizes &sizes) {
  json::Object fields{{"function", function.name},
                      {"perf_config", function.perfConfig},
                      {"arguments", json::Array(parameters)},
                      {"workspace_bytes", function.workspaceBytes},
                      {"launches", json::Array(function.eachCall())}};
  if (!function.setup().empty()) {
    fields["setup"] = json::Array(function.setup());
    fields["prepared_bytes"] = function.preparedBytes;
  }
  if (!sizes.symbols().empty()) {
    fields["sizes"] = json::Array(sizes.symbols());
    fields["not_negative"] = json::Array(sizes.requirements);
  }
  return fields;
}

} // namespace

void printJson(const Compiled &compiled, raw_ostream &os) {
  json::Array functions;
  const Source &source = compiled.source;
  // A host that knows version 1 can run any program of static size whose results need nothing of
  // it.
  bool needsMore = false;
  for (auto [number, function, signature, sizes] :
       enumerate(compiled.general, source.signatures, source.sizes)) {
    functions.push_back(describe(function, hostParameters(source, number), sizes.general));
    needsMore |=
        !sizes.values.empty() || any_of(signature.arguments, std::mem_fn(&Parameter::isWeight)) ||
        any_of(signature.results,
               [](const Parameter &result) { return result.inPlaceOf || result.isZeroed; });
  }
  json::Object top = functions.size() == 1 ? std::move(*functions.front().getAsObject())
                                           : json::Object{{"functions", std::move(functions)}};
  top["version"] = needsMore ? 2 : 1;
  top["arch"] = compiled.program.arch;
  os << formatv("{0:2}\n", json::Value(std::move(top)));
}

std::string describeLaunches(const Program &program) {
  json::Array parts;
  for (const ProgramFunction &function : program.functions) {
    parts.push_back(function.workspaceBytes);
    for (Launch launch : function.launches) {
      launch.source.clear();
      parts.push_back(launch);
    }
  }
  return formatv("{0}", json::Value(std::move(parts)));
}

void printSummary(const RunFile &run, raw_ostream &os, const Source *source) {
  constexpr int64_t shown = 4;
  StringMap<const Parameter *> parameters;
  for (const Signature &signature : source ? ArrayRef(source->signatures) : ArrayRef<Signature>())
    for (const Parameter &each : concat<const Parameter>(signature.arguments, signature.results))
      parameters[each.name] = &each;
  for (const auto &[name, tensor] : run.tensors) {
    const Parameter *parameter = parameters.lookup(name);
    if (parameter && parameter->isWeight)
      continue;
    double least = INFINITY, most = -INFINITY;
    int64_t nans = 0;
    for (int64_t position = 0, end = tensor.size(); position < end; ++position) {
      double value = tensor.at(position);
      least = std::fmin(least, value);
      most = std::fmax(most, value);
      nans += int64_t(std::isnan(value));
    }
    os << (parameter ? parameter->title() : name) << ' '
       << describeTensor(tensor.shape, tensor.type) << ':';
    for (int64_t position = 0; position < std::min(tensor.size(), shown); ++position)
      os << format(" %.6g", tensor.at(position));
    if (tensor.size() > shown)
      os << format(" ... (from %.6g to %.6g)", least, most);
    os << (nans == 0 ? "" : formatv(", {0} NaN", nans).str()) << '\n';
  }
}

void printLaunchTimes(ArrayRef<Launch> launches, ArrayRef<Seconds> times, raw_ostream &os) {
  for (auto [launch, time] : zip_equal(launches, times))
    os << formatv("{0,9:f1} us  {1,-32} {2}\n", time.count() * 1e6, launch.kernel,
                  printable(join(launch.source, " ")));
}

std::string describeSpeed(Seconds time, double operations) {
  std::string text = formatv("{0:f1} us", time.count() * 1e6);
  if (operations > 0)
    text += formatv(", {0:f1} TFLOP/s", operations / time.count() / 1e12);
  return text;
}

} // namespace chert
