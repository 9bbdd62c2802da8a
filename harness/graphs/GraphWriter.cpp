#include "harness/graphs/GraphWriter.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using llvm::ArrayRef;
using llvm::formatv;
using llvm::StringRef;

namespace chert {
namespace {

using Node = GraphWriter::Node;

std::string typeOf(const Node *x) {
  return formatv("!migraphx.shaped<{0:$[x]}x{1}, {2:$[x]}>", llvm::iterator_range(x->shape),
                 x->type, llvm::iterator_range(x->strides));
}

std::string nameOf(const Node *x) { return x->name; }

/// A matmul's third and fourth operands are the scales of the first two.
std::string joinOperands(const Node &node, std::string (*describe)(const Node *)) {
  auto x = llvm::map_to_vector(node.operands, describe);
  if (x.size() == 4)
    return formatv("{0} scaled by {2}, {1} scaled by {3}", x[0], x[1], x[2], x[3]);
  return llvm::join(x, ", ");
}

std::string lineOf(const Node &node) {
  if (node.op == "literal")
    return formatv("{0} = migraphx.literal(dense<{1}> : tensor<{2:$[x]}x{3}>) : {4}", node.name,
                   node.attributes, llvm::iterator_range(node.shape), node.type, typeOf(&node));
  return formatv("{0} = migraphx.{1} {2}{3} : {4} {5} {6}", node.name, node.op,
                 joinOperands(node, nameOf),
                 node.attributes.empty() ? "" : " {" + node.attributes + "}",
                 joinOperands(node, typeOf), node.op == "convert" ? "to" : "->", typeOf(&node));
}

} // namespace

Node *GraphWriter::op(StringRef name, ArrayRef<Node *> operands, const Dims &shape, StringRef type,
                      StringRef attributes) {
  std::string value = name.empty() ? formatv("%arg{0}", arguments++).str()
                                   : formatv("%{0}", nodes.size() - arguments).str();
  return &nodes.emplace_back(Node{value, name.str(), llvm::to_vector(operands), attributes.str(),
                                  shape, type.str(), mlir::computeStrides(shape)});
}

Node *GraphWriter::argument(const Dims &shape, StringRef type) { return op("", {}, shape, type); }

Node *GraphWriter::literal(const Dims &shape, StringRef type, StringRef value) {
  return op("literal", {}, shape, type, value);
}

Node *GraphWriter::pointwise(StringRef name, ArrayRef<Node *> operands) {
  return op(name, operands, operands.back()->shape, operands.back()->type);
}

Node *GraphWriter::convert(Node *x, StringRef type) {
  return x->type == type ? x : op("convert", x, x->shape, type);
}

Node *GraphWriter::reshape(Node *x, const Dims &shape) {
  return op("reshape", x, shape, x->type, "dims = " + list(shape));
}

Node *GraphWriter::transpose(Node *x, const Dims &permutation) {
  return op("transpose", x, mlir::applyPermutation(x->shape, permutation), x->type,
            "permutation = " + list(permutation));
}

Node *GraphWriter::slice(Node *x, int64_t axis, int64_t start, int64_t length) {
  Dims shape = x->shape;
  shape[axis] = length;
  return op(
      "slice", x, shape, x->type,
      formatv("axes = [{0}], starts = [{1}], ends = [{2}]", axis, start, start + length).str());
}

Node *GraphWriter::broadcast(Node *x, const Dims &shape) {
  return op("multibroadcast", x, shape, x->type, "out_lens = " + list(shape));
}

Node *GraphWriter::reduce(StringRef name, Node *x, int64_t axis) {
  Dims shape = x->shape;
  shape[axis] = 1;
  return op(name, x, shape, x->type, "axes = " + list(axis));
}

std::string GraphWriter::list(ArrayRef<int64_t> values) {
  return formatv("[{0}]", llvm::iterator_range(values));
}

std::string GraphWriter::print(ArrayRef<Node *> results) const {
  llvm::SmallVector<std::string> parameters;
  std::string body;
  for (const Node &node : nodes) {
    if (node.op.empty())
      parameters.push_back(node.name + ": " + typeOf(&node));
    else
      body += "  " + lineOf(node) + "\n";
  }
  std::string types = llvm::join(llvm::map_range(results, typeOf), ", ");
  return formatv("func.func @graph({0}) -> ({1}) attributes {{rock.kernel = \"mixr\"} {{\n"
                 "{2}  return {3} : {1}\n}\n",
                 llvm::join(parameters, ", "), types, body,
                 llvm::join(llvm::map_range(results, nameOf), ", "));
}

} // namespace chert
