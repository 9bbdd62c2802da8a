// Both routes give kernels that compute what the migraphx source says, on the emulator.
#include "harness/run/Runner.h"
#include "testsuites/unit/import/Routes.h"

#include <cmath>

namespace chert {
namespace {

/// Bit for bit, but all NaNs are alike.
void expectValues(const HostTensor &got, mlir::DenseElementsAttr expected) {
  for (auto [position, item] : llvm::enumerate(expected.getValues<mlir::Attribute>())) {
    auto at = static_cast<int64_t>(position);
    auto real = llvm::dyn_cast<mlir::FloatAttr>(item);
    llvm::APInt bits =
        real ? real.getValue().bitcastToAPInt() : llvm::cast<mlir::IntegerAttr>(item).getValue();
    if (real && real.getValue().isNaN())
      ASSERT_TRUE(std::isnan(got.at(at))) << "element " << at << " is " << got.at(at);
    else
      ASSERT_EQ(got.bitsAt(at), bits.getZExtValue()) << "element " << at << " is " << got.at(at);
  }
}

struct Results : OwnGraphs {};

TEST_P(Results, AreRight) {
  Session session;
  auto module = must(session.parse(text(), "<graphs>"));
  mlir::PassManager pm(&session.context());
  addRoute(pm, route());
  ASSERT_TRUE(succeeded(pm.run(*module)));
  ASSERT_EQ(llvm::toString(prepare(*module, {.arch = "gfx942"})), "");

  // Inputs are drawn for the migraphx source, and the results are judged by it.
  Compiled compiled{must(compile(*module, {.verifyEach = true})), must(Source::parse(text()))};
  Runner runner({.choice = DeviceChoice::Emulator});
  RunFile run = must(runner.run(compiled, {}, /*seed=*/1)).run;
  for (Signature &signature : compiled.source.signatures) {
    for (auto [index, verdict] : llvm::enumerate(must(judge(signature, run)))) {
      SCOPED_TRACE(verdict.name);
      auto expected =
          signature.function.getResultAttrOfType<mlir::DenseElementsAttr>(index, "test.expected");
      // A stated value may promise more than the reference's bounds can check.
      EXPECT_LE(verdict.outcome, expected ? Outcome::Unchecked : Outcome::Passed)
          << verdict.summary << "\n"
          << verdict.details;
      if (expected)
        expectValues(run.tensors.at(verdict.name), expected);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Import, Results, OwnGraphs::all(), OwnGraphs::nameOf);

} // namespace
} // namespace chert
