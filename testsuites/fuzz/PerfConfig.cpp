// A perf_config is refused, or prints as text that parses back and gives a plan or a reason.
#include "harness/problems/Problem.h"
#include "passes/Pipelines.h"
#include "support/Check.h"
#include "targets/TuningConfig.h"

using namespace chert;

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  const Chip &chip = allChips()[size % allChips().size()];
  std::optional<TuningConfig> config = expectedToOptional(TuningConfig::parse({data, size}, chip));
  if (!config)
    return 0;
  if (llvm::StringRef(data, size).contains('='))
    check(cantFail(TuningConfig::parse(config->str(), chip)).str() == config->str(),
          "a perf_config parses back");
  Session session(llvm::nulls());
  for (const char *flags : {"-t f16 -m 300 -n 200 -k 4000",
                            "-t f16 -seq_len_q 70 -seq_len_k 900 -head_dim_qk 64 -head_dim_v 48"}) {
    auto module = cantFail(generate(
        cantFail(parseProblem(splitWords(flags + (" --arch " + chip.name.str())))), session));
    cantFail(setPerfConfig(*module, {data, size}));
    consumeError(lowerTo(*module, Level::Scheduled, {}));
  }
  return 0;
}
