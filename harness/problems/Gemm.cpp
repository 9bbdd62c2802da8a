// The generator's matmuls: one, or two in a chain.
#include "dialect/rock/Rock.h"
#include "harness/problems/FunctionPlan.h"
#include "support/Failure.h"

using namespace mlir;
using llvm::Error;
using llvm::Expected;

namespace chert {

/// G, M, N and K. The K of a chain is static.
static std::array<Size, 4> sizesOf(const Problem &p) {
  return {sizeOf(p, "g", p.groups), sizeOf(p, "m", p.m), sizeOf(p, "n", p.n),
          p.kind == ProblemKind::Gemm ? sizeOf(p, "k", p.k, 0, p.scaled ? p.scaleBlock : 1) : p.k};
}

static std::vector<PlannedTensor> factors(const Problem &p, const ProblemTypes &types) {
  auto [g, m, n, k] = sizesOf(p);
  return {matrices("A", types.a, {g, m, k}, p.transA), matrices("B", types.b, {g, k, n}, p.transB)};
}

Expected<FunctionPlan> planGemm(const Problem &problem, const ProblemTypes &types) {
  const Problem &p = problem;
  if (Error error = requireSizes(p, {{"m", p.m}, {"n", p.n}, {"k", p.k}}))
    return error;
  auto [g, m, n, k] = sizesOf(p);
  FunctionPlan plan{
      "rock_gemm", factors(p, types), {matrices("C", types.result, {g, m, n}, p.transC)}};
  if (p.scaled) {
    if (p.k % p.scaleBlock != 0)
      return badInput("with -scaledGemm, -k ({0}) must be a multiple of -quantBlockSize ({1})", p.k,
                      p.scaleBlock);
    if (types.a.isInteger() || types.scaleA.isInteger() || types.scaleB.isInteger())
      return badInput("-scaledGemm takes float inputs and scales");
    Size blocks = k / p.scaleBlock;
    llvm::append_values(plan.arguments,
                        matrices("A's scales", types.scaleA, {g, m, blocks}, p.transScaleA),
                        matrices("B's scales", types.scaleB, {g, blocks, n}, p.transScaleB));
  }
  plan.body = [&p](OpBuilder &b, Location loc, ValueRange in,
                   TypeRange out) -> FunctionPlan::Values {
    return {rock::GemmOp::create(b, loc, out[0], in[0], in[1], p.scaled ? in[2] : Value(),
                                 p.scaled ? in[3] : Value(), StringAttr())};
  };
  return plan;
}

Expected<FunctionPlan> planGemmGemm(const Problem &problem, const ProblemTypes &types) {
  const Problem &p = problem;
  if (Error error = requireSizes(p, {{"m", p.m}, {"n", p.n}, {"k", p.k}, {"gemmO", p.gemmO}}))
    return error;
  if (Error error = requireWideFloats(p, types))
    return error;
  auto [g, m, n, k] = sizesOf(p);
  FunctionPlan plan{"rock_gemm_gemm",
                    factors(p, types),
                    {matrices("the output", types.result, {g, m, p.gemmO}, p.transO)}};
  plan.arguments.push_back(matrices("C", types.a, {g, n, p.gemmO}, p.transC));
  plan.body = [](OpBuilder &b, Location loc, ValueRange in, TypeRange out) -> FunctionPlan::Values {
    auto chain = rock::AttentionOp::create(b, loc, out[0], Type(), in[0], in[1], in[2],
                                           ValueRange(), Value(), Value(), Value(),
                                           /*no_softmax=*/true, StringAttr());
    OpBuilder::InsertionGuard guard(b);
    Block *block = b.createBlock(&chain.getRegion(), {}, b.getF32Type(), loc);
    rock::YieldOp::create(b, loc, block->getArgument(0));
    return {chain.getResult()};
  };
  return plan;
}

} // namespace chert
