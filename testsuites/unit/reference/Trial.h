// A problem with seeded inputs, whose results a test fills in by its own means.
#pragma once

#include "harness/Session.h"
#include "harness/reference/Inputs.h"
#include "harness/verdict/Verdict.h"

#include "llvm/Support/FormatVariadic.h"

#include <gtest/gtest.h>

namespace chert {

/// Ends the test program on an error, with its message.
inline const llvm::ExitOnError must;

/// Replaces each `$name`.
inline std::string filled(std::string text, const std::map<std::string, std::string> &values) {
  for (const auto &[name, value] : llvm::reverse(values))
    for (size_t at = 0; (at = text.find("$" + name, at)) != std::string::npos;)
      text.replace(at, name.size() + 1, value);
  return text;
}

inline std::string gemm(int m, int n, int k, const std::string &in, const std::string &out) {
  return filled(
      R"(func.func @f(%a: tensor<1x$mx$kx$in>, %b: tensor<1x$kx$nx$in>) -> tensor<1x$mx$nx$out> {
    %c = rock.gemm %a, %b : tensor<1x$mx$kx$in>, tensor<1x$kx$nx$in> -> tensor<1x$mx$nx$out>
    return %c : tensor<1x$mx$nx$out> })",
      {{"m", std::to_string(m)},
       {"n", std::to_string(n)},
       {"k", std::to_string(k)},
       {"in", in},
       {"out", out}});
}

class Trial {
public:
  explicit Trial(const std::string &text, uint64_t seed = 1)
      : module(must(session.parse(text, "trial"))), signature(must(signaturesOf(*module)).front()) {
    must(completeInputs(signature, seed, run.tensors));
    for (const Parameter &result : signature.results)
      run.tensors.emplace(result.name, must(HostTensor::allocate(result.type, result.shape)));
  }

  const HostTensor &arg(int index) const { return run.tensors.at(signature.arguments[index].name); }
  const HostTensor &result(int index = 0) const {
    return run.tensors.at(signature.results[index].name);
  }

  Verdict verdict(int index = 0) const { return must(judge(signature, run, options))[index]; }

  testing::AssertionResult ends(Outcome outcome) const {
    std::vector<Verdict> verdicts = must(judge(signature, run, options));
    testing::AssertionResult answer(worstOutcome(verdicts) == outcome);
    for (const Verdict &each : verdicts)
      answer << each.summary << "\n" << each.details;
    return answer;
  }
  testing::AssertionResult passes() const { return ends(Outcome::Passed); }
  testing::AssertionResult fails() const { return ends(Outcome::Failed); }

  Session session;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  Signature signature;
  RunFile run;
  VerdictOptions options;
};

/// The values repeat to fill the tensor.
inline void assign(const HostTensor &tensor, llvm::ArrayRef<double> values) {
  for (int64_t position = 0; position < tensor.size(); ++position)
    tensor.set(position, values[position % values.size()]);
}

inline std::vector<float> floatsOf(const HostTensor &tensor) {
  std::vector<float> values;
  for (int64_t position = 0; position < tensor.size(); ++position)
    values.push_back(float(tensor.at(position)));
  return values;
}

} // namespace chert
