#include "harness/run/Reports.h"

#include "dialect/rock/Views.h"
#include "passes/Pipelines.h"

#include "mlir/IR/Matchers.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

#include <cmath>

using namespace llvm;

namespace chert {

constexpr int64_t jsonVersion = 1;

// json::Value finds these by the namespace of their argument.
static json::Value toJSON(const BufferRef &ref) {
  return json::Object{{"argument", ref.argument ? json::Value(*ref.argument) : "workspace"},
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

namespace {

json::Object describe(const ProgramFunction &function, const Signature &signature) {
  json::Array arguments;
  for (const Parameter &parameter :
       concat<const Parameter>(signature.arguments, signature.results)) {
    bool isInput = arguments.size() < signature.arguments.size();
    const char *written = parameter.accumulates() ? "accumulated" : "result";
    arguments.push_back(json::Object{{"name", parameter.name},
                                     {"role", isInput ? "input" : written},
                                     {"type", parameter.type->name},
                                     {"shape", json::Array(parameter.shape)},
                                     {"strides", json::Array(parameter.strides)},
                                     {"bytes", parameter.bufferBytes}});
  }
  return json::Object{{"function", function.name},
                      {"perf_config", function.perfConfig},
                      {"arguments", std::move(arguments)},
                      {"workspace_bytes", function.workspaceBytes},
                      {"launches", function.launches}};
}

double product(ArrayRef<int64_t> sizes) { return product_of(sizes, 1.0); }

double multiplyAdds(rock::AttentionOp attention) {
  ArrayRef<int64_t> queries = rock::shapeOf(attention.getQueries());
  ArrayRef<int64_t> values = rock::shapeOf(attention.getValues());
  double keys = double(values[1]), scores = double(queries[1]) * keys;
  APInt offset;
  if (attention.getDiagonal() &&
      mlir::matchPattern(attention.getDiagonal(), mlir::m_ConstantInt(&offset))) {
    // With unlimited keys, the first n queries would see 1 + 2 + ... + n of them.
    auto triangle = [](double n) { return n > 0 ? n * (n + 1) / 2 : 0; };
    auto seen = [&](double n) { return triangle(n) - triangle(n - keys); };
    double rows = double(attention.getRowsPerQuery()), start = double(offset.getSExtValue());
    scores = rows * (seen(start + double(queries[1]) / rows) - seen(start));
  }
  return double(queries[0]) * scores * double(queries[2] + values[2]);
}

} // namespace

void printJson(const Compiled &compiled, raw_ostream &os) {
  json::Array functions;
  for (auto [function, signature] :
       zip_equal(compiled.program.functions, compiled.source.signatures))
    functions.push_back(describe(function, signature));
  json::Object top = functions.size() == 1 ? std::move(*functions.front().getAsObject())
                                           : json::Object{{"functions", std::move(functions)}};
  top["version"] = jsonVersion;
  top["arch"] = compiled.program.arch;
  os << formatv("{0:2}\n", json::Value(std::move(top)));
}

void printSummary(const RunFile &run, raw_ostream &os) {
  constexpr int64_t shown = 4;
  for (const auto &[name, tensor] : run.tensors) {
    double least = INFINITY, most = -INFINITY;
    int64_t nans = 0;
    for (int64_t position = 0, end = tensor.size(); position < end; ++position) {
      double value = tensor.at(position);
      least = std::fmin(least, value);
      most = std::fmax(most, value);
      nans += int64_t(std::isnan(value));
    }
    os << name << ' ' << describeTensor(tensor.shape, tensor.type) << ':';
    for (int64_t position = 0; position < std::min(tensor.size(), shown); ++position)
      os << format(" %.6g", tensor.at(position));
    if (tensor.size() > shown)
      os << format(" ... (from %.6g to %.6g)", least, most);
    os << (nans == 0 ? "" : formatv(", {0} NaN", nans).str()) << '\n';
  }
}

Expected<double> countOperations(const Source &source) {
  mlir::OwningOpRef<mlir::ModuleOp> module = source.module.get().clone();
  mlir::PassManager pm(module->getContext());
  addImportPasses(pm);
  if (Error error = runPasses(pm, *module))
    return error;
  double count = 0;
  module->walk([&](mlir::Operation *op) {
    if (auto gemm = dyn_cast<rock::GemmOp>(op))
      count += product(rock::shapeOf(gemm.getResult())) * double(rock::shapeOf(gemm.getA())[2]);
    else if (auto conv = dyn_cast<rock::ConvOp>(op))
      count += product(conv.getOutputShape()) * product(conv.getFilterShape().drop_front(2));
    else if (auto attention = dyn_cast<rock::AttentionOp>(op))
      count += multiplyAdds(attention);
  });
  return 2 * count;
}

std::string describeSpeed(Seconds time, double operations) {
  std::string text = formatv("{0:f1} us", time.count() * 1e6);
  if (operations > 0)
    text += formatv(", {0:f1} TFLOP/s", operations / time.count() / 1e12);
  return text;
}

} // namespace chert
