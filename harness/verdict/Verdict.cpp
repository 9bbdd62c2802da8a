#include "harness/verdict/Verdict.h"

#include "harness/reference/Reference.h"
#include "harness/verdict/Comparison.h"
#include "harness/verdict/Sample.h"
#include "targets/Chip.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using llvm::ArrayRef;
using llvm::Expected;
using llvm::formatv;

namespace chert {
namespace {

using reference::Evaluation;

bool hasShortFp8Sums(llvm::StringRef arch) {
  std::optional<TargetId> target = llvm::expectedToOptional(TargetId::parse(arch));
  return target && target->chip->has(Capability::Wgmma);
}

Comparison compare(const reference::Graph &graph, const reference::Tensor &expected,
                   ArrayRef<HostTensor> inputs, const HostTensor &got,
                   const VerdictOptions &options) {
  Comparison comparison(got);
  auto add = [&](const std::optional<Evaluation> &evaluation) {
    if (evaluation)
      comparison.add(evaluation->positions(), evaluation->run(inputs));
    return evaluation.has_value();
  };
  if (add(Evaluation::ofAll(graph, *expected.node, options.workLimit)))
    return comparison;
  std::optional<Evaluation> grid = sampleGrid(graph, expected, options.seed, options.workLimit);
  if (!add(grid))
    return comparison;
  std::vector<int64_t> others = suspects(got);
  llvm::erase_if(others, [&](int64_t position) { return grid->positions().contains(position); });
  if (!others.empty())
    add(Evaluation::of(graph, *expected.node, others, options.workLimit));
  return comparison;
}

/// Sets the outcome, and gives the words for it.
std::string conclude(const Comparison &comparison, Verdict &verdict) {
  verdict.compared = comparison.compared;
  verdict.wrong = comparison.wrong;
  verdict.details = comparison.details();
  bool isSample = verdict.compared < verdict.elements;
  std::string checked =
      isSample ? formatv("{0} elements sampled from {1}", verdict.compared, verdict.elements).str()
               : formatv("{0} elements", verdict.elements).str();
  if (verdict.wrong > 0) {
    verdict.outcome = Outcome::Failed;
    return formatv("{0} of {1} outside their bounds", verdict.wrong, checked);
  }
  if (verdict.compared > 0 && comparison.vague * 2 <= verdict.compared)
    return formatv("all {0} within their bounds", checked);
  verdict.outcome = Outcome::Unchecked;
  if (verdict.compared == 0)
    return "even one element takes the reference too long";
  return formatv("on these inputs {0} of {1} have bounds as large as their values",
                 comparison.vague, checked);
}

/// Those of the result, and those of the arguments, which no other verdict reports.
std::vector<std::string> faultsOf(const Signature &signature, const Parameter &result,
                                  const RunFile &run) {
  std::vector<std::string> faults;
  if (auto fault = run.faults.find(result.name); fault != run.faults.end())
    faults.push_back(fault->second);
  for (const Parameter &argument : signature.arguments)
    if (auto fault = run.faults.find(argument.name); fault != run.faults.end())
      faults.push_back(argument.name + ": " + fault->second);
  return faults;
}

} // namespace

Expected<std::vector<Verdict>> judge(const Signature &signature, const RunFile &run,
                                     const VerdictOptions &options) {
  std::vector<Parameter> parameters = reference::inputsOf(signature);
  llvm::append_range(parameters, signature.results);
  std::vector<HostTensor> tensors;
  for (const Parameter &parameter : parameters) {
    Expected<HostTensor> tensor = findTensor(run.tensors, parameter.name, parameter);
    if (!tensor)
      return tensor.takeError();
    tensors.push_back(std::move(*tensor));
  }

  Expected<reference::Reference> read =
      reference::Reference::of(signature, hasShortFp8Sums(run.arch));
  std::string unreadable = read ? "" : llvm::toString(read.takeError());
  std::vector<Verdict> verdicts;
  for (auto [index, result, got] :
       llvm::enumerate(signature.results, ArrayRef(tensors).take_back(signature.results.size()))) {
    Verdict verdict{result.name, unreadable.empty() ? Outcome::Passed : Outcome::Unchecked,
                    got.size()};
    std::vector<std::string> findings = faultsOf(signature, result, run);
    bool hasFault = !findings.empty();
    findings.push_back(
        !unreadable.empty()
            ? unreadable
            : conclude(compare(read->graph, read->results[index], tensors, got, options), verdict));
    if (hasFault)
      verdict.outcome = Outcome::Failed;
    static constexpr const char *words[] = {"passed", "unchecked", "FAILED"};
    verdict.summary =
        formatv("{0} {1}: {2}, {3}", result.name, describeTensor(got.shape, got.type),
                words[llvm::to_underlying(verdict.outcome)], llvm::join(findings, "; "));
    verdicts.push_back(std::move(verdict));
  }
  return verdicts;
}

Outcome worstOutcome(ArrayRef<Verdict> verdicts) {
  Outcome worst = Outcome::Passed;
  for (const Verdict &verdict : verdicts)
    worst = std::max(worst, verdict.outcome);
  return worst;
}

} // namespace chert
