// Branches, loops and sequences. Exporters use them for what Python decided while tracing, so their
// conditions and counts are known, and they are unrolled.
#include "harness/onnx/Call.h"

using namespace mlir;

namespace chert::onnx {
namespace {

using Subgraph = std::shared_ptr<Graph>;

Items branch(const Call &call) {
  return call.context.run(*call.required<Subgraph>(call.scalar(0) ? "then_branch" : "else_branch"),
                          {});
}

Tensor stacked(Builder &b, Tensors parts, int64_t axis, bool addsAxis) {
  require(!parts.empty(), "it has no tensor to join");
  axis = axisIn(axis, parts[0].rank() + (addsAxis ? 1 : 0));
  for (Tensor &part : parts)
    if (Sizes shape = part.shape; addsAxis && axis <= part.rank()) {
      shape.insert(shape.begin() + axis, 1);
      part = b.reshape(part, shape);
    }
  return b.concat(parts, axis);
}

Items loop(const Call &call) {
  Builder &b = call.b;
  const Graph &body = *call.required<Subgraph>("body");
  int64_t trips = call.has(0) ? call.scalar(0) : INT64_MAX;
  bool goesOn = !call.has(1) || call.scalar(1) != 0;
  Items carried = ArrayRef(call.inputs).drop_front(std::min<size_t>(2, call.inputs.size()));
  require(body.outputs.size() > carried.size(), "its body has too few outputs");
  std::vector<Tensors> scans(body.outputs.size() - carried.size() - 1);
  for (int64_t trip = 0; trip < trips && goesOn; ++trip) {
    carried.insert(carried.begin(),
                   {b.number(b.b.getI64Type(), double(trip)), b.number(b.b.getI1Type(), 1)});
    // The outputs are read as a node's inputs are.
    Node reader{.inputs = body.outputs};
    Call outputs(reader, call.context.run(body, carried), call.opset, b, call.context);
    goesOn = !call.has(1) || outputs.scalar(0) != 0;
    carried = ArrayRef(outputs.inputs).drop_front().drop_back(scans.size());
    for (auto [number, scan] : llvm::enumerate(scans))
      scan.push_back(outputs[1 + carried.size() + number]);
  }
  for (const Tensors &scan : scans)
    carried.emplace_back(stacked(b, scan, 0, /*addsAxis=*/true));
  return carried;
}

Items insert(const Call &call) {
  Tensors sequence = call.sequence(0);
  int64_t size = std::ssize(sequence), place = call.has(2) ? call.scalar(2) : size;
  sequence.insert(sequence.begin() + (place == size ? size : axisIn(place, size)), call[1]);
  return {sequence};
}

Items splitToSequence(const Call &call) {
  Builder &b = call.b;
  Tensor x = call[0];
  int64_t axis = axisIn(call.integer("axis", 0), x.rank()), whole = fixed(x.shape[axis]);
  Integers lengths = call.has(1) ? call.integers(1) : Integers{1};
  if (int64_t each = lengths[0];
      (!call.has(1) || call[1].rank() == 0) && each > 0 && whole / each < 1 << 12) {
    lengths.assign(whole / each, each);
    lengths.append(whole % each ? 1 : 0, whole % each);
  }
  Tensors parts;
  int64_t start = 0;
  for (int64_t length : lengths) {
    require(length >= 0 && length <= whole - start, "its parts do not fit a length of {0}", whole);
    Tensor part = b.slice(x, axis, std::exchange(start, start + length), length);
    parts.push_back(call.has(1) || call.integer("keepdims", 1)
                        ? part
                        : b.reshape(part, withoutAxes(part.shape, axis)));
  }
  agreed(start, whole);
  return {parts};
}

} // namespace

Lowerings controlOps() {
  using C = const Call &;
  return {
      {"Identity", [](C call) { return call.inputs; }},
      {"If", branch, "then_branch else_branch"},
      {"Loop", loop, "body"},
      {"SequenceEmpty", [](C) { return Items{Tensors()}; }, "dtype"},
      {"SequenceConstruct", [](C call) { return Items{call.all()}; }},
      {"SequenceInsert", insert},
      {"SequenceAt",
       [](C call) {
         return call.sequence(0)[axisIn(call.scalar(1), std::ssize(call.sequence(0)))];
       }},
      {"SequenceLength",
       [](C call) {
         return call.b.number(call.b.b.getI64Type(), double(call.sequence(0).size()));
       }},
      {"SplitToSequence", splitToSequence, "axis keepdims"},
      {"ConcatFromSequence",
       [](C call) {
         return stacked(call.b, call.sequence(0), call.required<int64_t>("axis"),
                        call.integer("new_axis", 0) != 0);
       },
       "axis new_axis"},
  };
}

} // namespace chert::onnx
