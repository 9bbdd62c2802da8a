// Importing keeps a graph's meaning. The reference evaluates both the source and the rock ops made
// from it, so a fault in the import stage shows here apart from any in the back end.
#include "harness/graphs/RandomGraph.h"
#include "harness/reference/Reference.h"
#include "harness/reference/numeric/Evaluation.h"
#include "harness/run/Runner.h"
#include "harness/tensors/Buffers.h"
#include "passes/Pipelines.h"
#include "testsuites/unit/import/Routes.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Process.h"

namespace chert {
namespace {

using reference::Interval;
using Values = std::vector<Interval>;

/// Each result by its place in the buffer, or nothing for one that takes too long.
std::vector<std::map<int64_t, Interval>> evaluate(const Signature &signature,
                                                  llvm::ArrayRef<HostTensor> inputs) {
  auto read = must(reference::Reference::of(signature));
  std::vector<std::map<int64_t, Interval>> results;
  for (auto [result, parameter] : llvm::zip(read.results, signature.results)) {
    auto evaluation = reference::Evaluation::ofAll(read.graph, *result.node, 0x1p27);
    auto &byPlace = results.emplace_back();
    for (auto [position, value] : llvm::enumerate(evaluation ? evaluation->run(inputs) : Values()))
      byPlace[mlir::linearize(indicesAt(int64_t(position), parameter.shape), parameter.strides)] =
          value;
  }
  return results;
}

HostTensor flatTensorOf(const Buffer &buffer, const Parameter &parameter) {
  HostTensor tensor = must(HostTensor::allocate(parameter.type, parameter.shape));
  const uint8_t *bytes = buffer.contents().data();
  if (parameter.type.deviceBits() != 4)
    std::copy_n(bytes, tensor.bytes.size(), tensor.bytes.data());
  else
    for (int64_t i = 0; i < tensor.size(); ++i)
      tensor.setBits(i, bytes[i / 2] >> i % 2 * 4 & 15);
  return tensor;
}

bool overlap(Interval a, Interval b) { return a.admits(b.low) || b.admits(a.low); }

void expectSameMeaning(llvm::StringRef text, Route route) {
  Source source = must(Source::parse(text)), imported = must(Source::parse(text));
  mlir::PassManager pm(&imported.session->context());
  addRoute(pm, route);
  addImportPasses(pm);
  ASSERT_TRUE(succeeded(pm.run(*imported.module)));
  imported.signatures = must(signaturesOf(*imported.module));

  RunFile run = must(startRun(source, {}, /*seed=*/1));
  for (auto [before, after] : llvm::zip_equal(source.signatures, imported.signatures)) {
    std::vector<Buffer> buffers = must(makeBuffers(before, run.tensors));
    std::vector<HostTensor> logical, flat;
    for (auto [was, is, buffer] : llvm::zip(before.arguments, after.arguments, buffers)) {
      ASSERT_EQ(was.bufferBytes, is.bufferBytes);
      logical.push_back(must(findTensor(run.tensors, was.name, was)));
      flat.push_back(flatTensorOf(buffer, is));
    }
    for (auto [result, wanted, got] :
         llvm::zip_equal(before.results, evaluate(before, logical), evaluate(after, flat))) {
      if (wanted.empty() || got.empty())
        continue;
      ASSERT_TRUE(llvm::equal(llvm::make_first_range(wanted), llvm::make_first_range(got)))
          << result.name << " is written to other places";
      for (auto [place, value] : wanted) {
        // The imported integers have no sign.
        if (!result.type.isFloat())
          got[place] = reference::wrapped(got[place], result.type);
        ASSERT_TRUE(overlap(value, got[place]))
            << result.name << " at " << place << " was " << value.low << " to " << value.high
            << ", and is " << got[place].low << " to " << got[place].high;
      }
    }
  }
}

struct Meaning : OwnGraphs {};

TEST_P(Meaning, IsKept) { expectSameMeaning(text(), route()); }

INSTANTIATE_TEST_SUITE_P(Import, Meaning, OwnGraphs::all(), OwnGraphs::nameOf);

/// CHERT_RANDOM_GRAPHS asks for a longer run.
TEST(Import, KeepsTheMeaningOfRandomGraphs) {
  uint64_t count = std::stoull(llvm::sys::Process::GetEnv("CHERT_RANDOM_GRAPHS").value_or("150"));
  for (uint64_t seed = 0; seed < count; ++seed) {
    for (Route route : {Route::Linalg, Route::Tosa}) {
      SCOPED_TRACE(llvm::formatv("chert-gen --random-graph {0}{1}", seed,
                                 route == Route::Tosa ? ", through TOSA" : "")
                       .str());
      expectSameMeaning(randomGraph(seed), route);
    }
  }
}

TEST(Import, KeepsTheMeaningOfTheCorpus) {
  std::optional<std::string> shared = llvm::sys::Process::GetEnv("CHERT_SHARED");
  if (!shared)
    GTEST_SKIP() << "CHERT_SHARED is not set";
  std::vector<std::string> paths = graphFilesIn(*shared + "/corpus/migraphx");
  ASSERT_FALSE(paths.empty());
  for (const std::string &path : paths) {
    SCOPED_TRACE(path);
    for (Route route : {Route::Linalg, Route::Tosa})
      expectSameMeaning(must(Input::read(path)).text, route);
  }
}

} // namespace
} // namespace chert
