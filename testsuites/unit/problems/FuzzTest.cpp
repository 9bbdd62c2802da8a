#include "harness/fuzz/Fuzz.h"

#include "dialect/migraphx/MIGraphX.h"
#include "dialect/rock/Rock.h"
#include "harness/fuzz/Reduce.h"
#include "harness/problems/Fields.h"

#include "mlir/IR/Verifier.h"

#include <gtest/gtest.h>

#include <set>

namespace chert {
namespace {

TEST(Fuzz, DrawsLegalProblemsThatTheirFlagsGiveBack) {
  Session session;
  std::set<std::string> archs;
  std::set<ProblemKind> kinds;
  for (const Case &each : cantFail(drawCases({.count = 400, .seed = 1}))) {
    SCOPED_TRACE(each.name);
    archs.insert(each.problem.arch);
    kinds.insert(each.problem.kind);
    auto module = generate(each.problem, session);
    ASSERT_TRUE(bool(module)) << toString(module.takeError());
    EXPECT_TRUE(succeeded(mlir::verify(**module)));
    Problem drawn = each.problem;
    Problem parsed = cantFail(parseProblem(flagsOf(drawn)));
    for (auto [before, after] : llvm::zip(fieldsOf(drawn), fieldsOf(parsed)))
      EXPECT_EQ(before.print(), after.print()) << before.name().str();
  }
  EXPECT_EQ(archs.size(), 7U);
  EXPECT_EQ(kinds.size(), 8U);
}

TEST(Fuzz, DependsOnTheSeedAndNotOnTheCount) {
  auto third = [](size_t count, uint64_t seed) {
    return flagsOf(cantFail(drawCases({count, seed, {"sm_90"}, {"gemm"}}))[2].problem);
  };
  EXPECT_EQ(third(3, 5), third(30, 5));
  EXPECT_NE(third(3, 5), third(3, 6));
}

TEST(Fuzz, DrawsOnesAndPrimes) {
  std::set<int64_t> sizes;
  for (const Case &each : cantFail(drawCases({200, 1, {}, {"gemm"}})))
    sizes.insert({each.problem.m, each.problem.n, each.problem.k});
  auto isDrawn = [&](int64_t size) { return sizes.contains(size); };
  EXPECT_TRUE(isDrawn(1));
  EXPECT_GE(llvm::count_if(std::array{31, 53, 89, 113, 127, 139, 199, 211}, isDrawn), 4);
  EXPECT_TRUE(errorToBool(drawCases({1, 1, {}, {"gem"}}).takeError()));
}

/// Reduces with a judge that holds each op against `fault`.
std::string reduced(mlir::ModuleOp module,
                    llvm::function_ref<llvm::Error(mlir::Operation *)> fault) {
  auto judge = [&](mlir::ModuleOp trial, const Attempt &) {
    llvm::Error error = llvm::Error::success();
    trial.walk([&](mlir::Operation *op) {
      if (!error)
        error = fault(op);
    });
    return error;
  };
  llvm::Expected<std::string> text = reduce(module, judge, {});
  return text ? *text : toString(text.takeError());
}

TEST(Reduce, ShrinksAProblemWhileItFailsAlike) {
  Session session;
  auto module = cantFail(generate(
      cantFail(parseProblem(splitWords("--arch gfx950 -t bf16 -g 3 -m 500 -n 300 -k 769 -transA"))),
      session));
  std::string text = reduced(*module, [](mlir::Operation *op) -> llvm::Error {
    auto gemm = llvm::dyn_cast<rock::GemmOp>(op);
    int64_t k = gemm ? rock::dimsOf(gemm.getA())[2] : 0;
    if (k == 1)
      return fail(Status::Wrong, "another fault");
    if (k > 32 && k % 32 != 0 && gemm.getA().getType().getElementType().isBF16())
      return fail(Status::Wrong, "the tail of {0} is lost", k);
    return llvm::Error::success();
  });
  EXPECT_TRUE(text.starts_with(
      "// RUN: chert-verify %s --arch gfx950\n"
      "// From chert-gen --operation gemm -t bf16 --arch gfx950 -m 1 -n 1 -k 33\n"))
      << text;
  EXPECT_TRUE(bool(session.parse(text, "reduced")));
  EXPECT_EQ(
      reduced(*module, [](mlir::Operation *) -> llvm::Error { return llvm::Error::success(); }),
      "nothing to reduce: the problem passes");
}

TEST(Reduce, ShrinksAGraphThatCrashes) {
  Session session;
  auto module = cantFail(session.parse(R"(
    !a = !migraphx.shaped<40x24xf16, 1x40>
    !b = !migraphx.shaped<24x56xf16, 56x1>
    !row = !migraphx.shaped<1x56xf16, 56x1>
    !rows = !migraphx.shaped<40x56xf16, 0x1>
    !c = !migraphx.shaped<40x56xf16, 56x1>
    module attributes {rock.arch = "gfx942"} {
      func.func @graph(%a: !a, %b: !b, %bias: !row) -> (!c, !c) {
        %0 = migraphx.relu %b : !b -> !b
        %1 = migraphx.dot %a, %0 : !a, !b -> !c
        %2 = migraphx.multibroadcast %bias {out_lens = [40, 56]} : !row -> !rows
        %3 = migraphx.add %1, %2 : !c, !rows -> !c
        %4 = migraphx.tanh %3 : !c -> !c
        %5 = migraphx.neg %4 : !c -> !c
        return %5, %3 : !c, !c
      }
    })",
                                       "graph"));
  std::string text = reduced(*module, [](mlir::Operation *op) -> llvm::Error {
    bool hasDot = op->getBlock() && !op->getBlock()->getOps<migraphx::DotOp>().empty();
    if (llvm::isa<migraphx::TanhOp>(op) && hasDot && rock::dimsOf(op->getResult(0))[1] > 16)
      _exit(3);
    return llvm::Error::success();
  });
  EXPECT_EQ(llvm::StringRef(text).count(" = migraphx."), 2U) << text;
  EXPECT_TRUE(llvm::StringRef(text).contains("-> !migraphx.shaped<1x17xf16")) << text;
}

} // namespace
} // namespace chert
