#include "passes/analysis/LinearForm.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace chert {
namespace {

/// No number of a form is larger, so sums of a few forms fit 64 bits.
constexpr double largest = 0x1p50;

bool fits(const LinearForm &x, unsigned bits) {
  return x.isIndex() && llvm::isIntN(bits, x.index.min()) && llvm::isIntN(bits, x.index.max());
}

double magnitudeOf(const LinearForm &x) {
  int64_t most = std::max(-x.index.min(), x.index.max());
  for (const LinearForm::Term &term : x.terms)
    most = std::max(most, std::abs(term.coefficient));
  return double(most);
}

std::optional<LinearForm> ofConversion(Operation *op, const LinearForm &x) {
  bool keepsValue =
      isa<arith::ExtSIOp>(op) || (fits(x, op->getResult(0).getType().getIntOrFloatBitWidth()) &&
                                  (isa<arith::TruncIOp>(op) || x.index.min() >= 0));
  return keepsValue ? std::optional(x) : std::nullopt;
}

std::optional<LinearForm> ofArithmetic(Operation *op, const LinearForm &x, const LinearForm &y) {
  if (isa<arith::AddIOp>(op))
    return x + y;
  if (isa<arith::SubIOp>(op))
    return x - y;
  if (isa<arith::MaxSIOp, arith::MinSIOp>(op) && x.isIndex() && y.isIndex()) {
    if (Index excess = x.index - y.index; excess.min() >= 0 || excess.max() <= 0)
      return (excess.min() >= 0) == isa<arith::MaxSIOp>(op) ? x : y;
  }
  if (!y.isIndex() || !y.index.isConstant())
    return std::nullopt;
  int64_t constant = y.index.constant();
  if (isa<arith::MulIOp>(op) && magnitudeOf(x) * std::abs(double(constant)) < largest)
    return x * constant;
  if (!x.isIndex() || constant <= 0 || (x.index.min() < 0 && !isa<arith::FloorDivSIOp>(op)))
    return std::nullopt;
  if (isa<arith::DivSIOp, arith::DivUIOp, arith::FloorDivSIOp>(op))
    return LinearForm{x.index / constant};
  if (isa<arith::RemSIOp, arith::RemUIOp>(op))
    return LinearForm{x.index % constant};
  return std::nullopt;
}

LinearForm formOf(const ElementGraph &graph, Value node, int &opsLeft) {
  unsigned bits = node.getType().getIntOrFloatBitWidth();
  std::optional<LinearForm> form;
  Operation *op = node.getDefiningOp();
  auto operand = [&](unsigned number) { return formOf(graph, op->getOperand(number), opsLeft); };
  if (APInt value; matchPattern(node, m_ConstantInt(&value)) && value.isSignedIntN(48))
    form = {value.getSExtValue()};
  else if (const ElementGraph::Leaf *leaf = graph.asLeaf(node); leaf && !leaf->tensor)
    form = {leaf->coordinates[0]};
  else if (op && --opsLeft >= 0 && isa<arith::ExtSIOp, arith::ExtUIOp, arith::TruncIOp>(op))
    form = ofConversion(op, operand(0));
  else if (op && opsLeft >= 0 && bits >= 32 && op->getNumOperands() == 2) {
    LinearForm first = operand(0);
    form = ofArithmetic(op, first, operand(1));
  }
  if (!form || magnitudeOf(*form) > largest || (form->isIndex() && !fits(*form, bits)))
    return {0, {{node, 1}}};
  return *form;
}

} // namespace

LinearForm LinearForm::of(const ElementGraph &graph, Value node) {
  int opsLeft = 64;
  return formOf(graph, node, opsLeft);
}

LinearForm LinearForm::operator+(const LinearForm &other) const {
  LinearForm sum{index + other.index, terms};
  for (const Term &term : other.terms) {
    Term *same = llvm::find_if(sum.terms, [&](const Term &own) { return own.node == term.node; });
    if (same == sum.terms.end())
      sum.terms.push_back(term);
    else if ((same->coefficient += term.coefficient) == 0)
      sum.terms.erase(same);
  }
  return sum;
}

LinearForm LinearForm::operator*(int64_t factor) const {
  LinearForm product{index * factor};
  for (const Term &term : factor == 0 ? ArrayRef<Term>() : ArrayRef(terms))
    product.terms.push_back({term.node, term.coefficient * factor});
  return product;
}

LinearForm LinearForm::partWith(const ElementGraph &graph, uint64_t variableMask) const {
  LinearForm part;
  for (const Index::Term &term : index.terms())
    if (term.atom->variableMask & variableMask)
      part.index = part.index + Index(term);
  for (const Term &term : terms)
    if (graph.variablesOf(term.node) & variableMask)
      part.terms.push_back(term);
  return part;
}

Value LinearForm::node(ElementGraph &graph) const {
  Type i64 = IntegerType::get(graph.getContext(), 64);
  Value total = graph.index(index, i64);
  for (const Term &term : terms) {
    Value x = graph.resizeInteger(term.node, i64);
    total = graph.create<arith::AddIOp>(
        total, graph.create<arith::MulIOp>(x, graph.index(term.coefficient, i64)));
  }
  return total;
}

Value LinearForm::narrowNode(ElementGraph &graph, int64_t least, const Size &most) const {
  Type i32 = IntegerType::get(graph.getContext(), 32);
  if (fits(*this, 32))
    return graph.index(index, i32);
  if (index == 0 && terms.size() == 1 && terms[0].coefficient == 1 &&
      terms[0].node.getType().getIntOrFloatBitWidth() <= 32)
    return graph.resizeInteger(terms[0].node, i32);
  LinearForm clamped = extremum(graph, extremum(graph, *this, {least}, true), {most}, false);
  return graph.resizeInteger(clamped.node(graph), i32);
}

LinearForm quotient(ElementGraph &graph, const LinearForm &x, int64_t divisor) {
  if (divisor == 1 || x.isIndex())
    return {x.index / divisor, x.terms};
  return LinearForm::of(
      graph, graph.create<arith::FloorDivSIOp>(x.node(graph), LinearForm{divisor}.node(graph)));
}

LinearForm extremum(ElementGraph &graph, const LinearForm &x, const LinearForm &y, bool greatest) {
  return LinearForm::of(graph, greatest
                                   ? graph.create<arith::MaxSIOp>(x.node(graph), y.node(graph))
                                   : graph.create<arith::MinSIOp>(x.node(graph), y.node(graph)));
}

} // namespace chert
