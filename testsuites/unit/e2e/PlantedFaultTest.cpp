#include "dialect/rock/Views.h"
#include "harness/fuzz/Reduce.h"
#include "harness/run/Runner.h"

#include <gtest/gtest.h>

namespace chert {
namespace {

/// The planted fault: a K of more than one step of 32 loses what is left after its last whole step.
void loseTailOfK(rock::GemmOp gemm) {
  llvm::ArrayRef<int64_t> shape = rock::dimsOf(gemm.getA());
  if (shape[2] < 32)
    return;
  mlir::OpBuilder b(gemm);
  llvm::SmallVector<int64_t> whole{shape[0], shape[1], shape[2] / 32 * 32};
  mlir::Value cut = rock::createView(b, gemm.getLoc(), gemm.getA(), whole, Index::variables(whole));
  gemm.getAMutable().assign(
      rock::createView(b, gemm.getLoc(), cut, shape, Index::variables(shape)));
}

TEST(Reduce, FindsTheSmallestCaseOfAPlantedFault) {
  Runner runner({DeviceChoice::Emulator});
  auto judge = [&](mlir::ModuleOp module, const Attempt &) -> llvm::Error {
    Source source = cantFail(Source::parse(sourceOf(module)));
    module.walk(loseTailOfK);
    llvm::Expected<Compiled> compiled = Compiled::of(module);
    if (!compiled)
      return compiled.takeError();
    auto loaded = runner.run(*compiled, {}, /*seed=*/1);
    return loaded ? judgeRun(source, loaded->run, {}, llvm::outs()) : loaded.takeError();
  };
  Session session;
  Problem problem =
      cantFail(parseProblem(splitWords("--arch gfx942 -t f16 -g 2 -m 100 -n 70 -k 75 -transA")));
  std::string test = cantFail(reduce(*cantFail(generate(problem, session)), judge, {}));
  EXPECT_TRUE(
      llvm::StringRef(test).contains("--operation gemm -t f32 --arch gfx942 -m 1 -n 1 -k 33\n"))
      << test;
}

} // namespace
} // namespace chert
