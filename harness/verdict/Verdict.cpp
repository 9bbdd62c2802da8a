#include "harness/verdict/Verdict.h"

#include "harness/reference/Reference.h"
#include "harness/verdict/Bounds.h"
#include "harness/verdict/Comparison.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using llvm::ArrayRef;
using llvm::Expected;
using llvm::formatv;

namespace chert {
namespace {

using reference::Reference;

/// Why bounds do not tell a wrong result.
std::string causeOfWidth(const Reference &read, size_t index, const Bounds &bounds,
                         llvm::StringRef checked) {
  const Tightness &tightness = bounds.tightness;
  if (tightness.unbounded * 8 <= tightness.counted)
    return formatv("on these inputs rounding errors may be about as large as the values, in {0} of "
                   "{1}",
                   tightness.counted - tightness.sharp, checked);
  std::vector<bool> isNeeded = read.graph.neededBy(read.results[index]);
  for (const reference::Node &node : read.graph.nodes())
    if (const auto *empty = node.as<reference::Uninitialised>(); empty && isNeeded[node.index])
      return formatv("{0} of {1} depend on the uninitialised contents of {2}; an accumulator needs "
                     "a starting value, as from linalg.fill",
                     tightness.unbounded, checked, empty->origin);
  return formatv("on these inputs {0} of {1} may be anything, as after an overflow or a division "
                 "by what may be zero",
                 tightness.unbounded, checked);
}

/// Two right values lie in one interval, so they differ by at most its width.
std::vector<reference::Interval> around(const HostTensor &expected, const Bounds &bounds) {
  std::vector<reference::Interval> moved = bounds.values;
  for (auto [rank, bound] : llvm::enumerate(moved)) {
    double theirs = expected.at(bounds.positions[int64_t(rank)]), width = 2 * bound.radius();
    if (bound.isFinite() || !bound.admits(theirs))
      bound = std::isfinite(width) ? reference::Interval{theirs - width, theirs + width}
                                   : reference::Interval::exactly(theirs);
  }
  return moved;
}

/// Holds one result against one reading of the function, or against `expected` with the room that
/// the reading gives. The summary lacks its beginning.
Verdict compare(const Reference &read, size_t index, ArrayRef<HostTensor> inputs,
                const HostTensor &got, const HostTensor *expected, const VerdictOptions &options,
                const std::string &cacheKey) {
  const reference::Tensor &result = read.results[index];
  std::shared_ptr<const Bounds> uncached;
  std::shared_ptr<const Bounds> &bounds = options.cache ? (*options.cache)[cacheKey] : uncached;
  if (!bounds)
    if (auto found = Bounds::of(read.graph, result, inputs, options.seed, options.workLimit))
      bounds = std::make_shared<Bounds>(std::move(*found));
  if (!bounds)
    return {.outcome = Outcome::Unchecked,
            .summary = "even one element takes the reference too long"};

  Comparison comparison(got);
  auto add = [&](const Bounds &part) {
    if (expected)
      comparison.add(part.positions, around(*expected, part));
    else
      comparison.add(part.positions, part.values);
  };
  add(*bounds);
  if (auto suspects = bounds->ofSuspects(read.graph, result, inputs, got, options.workLimit))
    add(*suspects);
  Verdict verdict{.compared = comparison.compared, .wrong = comparison.wrong};
  std::string checked =
      verdict.compared < got.size()
          ? formatv("{0} elements sampled from {1}", verdict.compared, got.size()).str()
          : formatv("{0} elements", got.size()).str();
  llvm::StringRef whose = expected ? "their bounds around the expected results" : "their bounds";
  if (verdict.wrong > 0) {
    verdict.outcome = Outcome::Failed;
    verdict.summary = formatv("{0} of {1} outside {2}", verdict.wrong, checked, whose);
    verdict.details = comparison.details();
  } else if (!bounds->tightness.tellsWrongResults()) {
    verdict.outcome = Outcome::Unchecked;
    verdict.summary = causeOfWidth(read, index, *bounds, checked);
  } else {
    verdict.summary = formatv("all {0} within {1}", checked, whose);
    if (bounds->tightness.vague > 0)
      verdict.summary += formatv(", which for {0} are too wide to tell", bounds->tightness.vague);
  }
  return verdict;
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

/// Results from elsewhere often come in a wider float type, and are rounded.
Expected<HostTensor> findExpected(const NamedTensors &tensors, Parameter result) {
  ElementType type = result.type, given = tensors.at(result.name).type;
  if (type.isFloat() && given.isFloat())
    result.type = given;
  Expected<HostTensor> found = findTensor(tensors, result.name, result);
  if (!found || found->type == type)
    return found;
  Expected<HostTensor> rounded = HostTensor::allocate(type, found->shape);
  for (int64_t position = 0; rounded && position < found->size(); ++position)
    rounded->set(position, found->at(position));
  return rounded;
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

  reference::MatrixUnit unit = reference::MatrixUnit::of(run.arch);
  Expected<Reference> read = Reference::of(signature, {unit});
  std::string unreadable = read ? "" : llvm::toString(read.takeError());
  std::vector<Verdict> verdicts;
  for (auto [index, result, got] :
       llvm::enumerate(signature.results, ArrayRef(tensors).take_back(signature.results.size()))) {
    auto hold = [&](const HostTensor *expected) {
      if (!unreadable.empty())
        return Verdict{.outcome = Outcome::Unchecked, .summary = unreadable};
      Verdict first = compare(*read, index, tensors, got, expected, options, result.name);
      if (first.outcome != Outcome::Unchecked || !read->graph.addsToScores)
        return first;
      // Beside a mask of -10000, f16 loses the scores and f32 keeps them. Bounds that admit both
      // say nothing, but a result is right if it passes as one of them.
      Reference inF32 = cantFail(Reference::of(signature, {unit, /*keepsScoresInF32=*/true}));
      Verdict second =
          compare(inF32, index, tensors, got, expected, options, result.name + " in f32");
      return second.outcome == Outcome::Passed ? second : first;
    };
    Verdict verdict = hold(nullptr);
    if (verdict.outcome != Outcome::Failed && options.expected &&
        options.expected->contains(result.name)) {
      Expected<HostTensor> theirs = findExpected(*options.expected, result);
      if (!theirs)
        return theirs.takeError();
      verdict = llvm::equal(theirs->bytes.array(), got.bytes.array())
                    ? Verdict{.compared = got.size(),
                              .summary = formatv("all {0} elements equal the expected results",
                                                 got.size())}
                    : hold(&*theirs);
      if (verdict.outcome == Outcome::Failed)
        verdict.details += "  The reference admits this result there, and not the expected one.\n";
    }
    verdict.name = result.name;
    verdict.elements = got.size();
    std::vector<std::string> findings = faultsOf(signature, result, run);
    if (!findings.empty())
      verdict.outcome = Outcome::Failed;
    else if (verdict.outcome == Outcome::Unchecked)
      verdict.cause = verdict.summary;
    findings.push_back(verdict.summary);
    static constexpr const char *words[] = {"passed", "unchecked", "FAILED"};
    verdict.summary =
        formatv("{0} {1}: {2}, {3}", result.title(), describeTensor(got.shape, got.type),
                words[llvm::to_underlying(verdict.outcome)], llvm::join(findings, "; "));
    verdicts.push_back(std::move(verdict));
  }
  return verdicts;
}

llvm::Error errorOf(ArrayRef<Verdict> verdicts) {
  if (worstOutcome(verdicts) == Outcome::Failed)
    return fail(Status::Wrong, "");
  for (const Verdict &verdict : verdicts)
    if (verdict.outcome == Outcome::Unchecked)
      return llvm::make_error<UncheckedFailure>(verdict.name +
                                                " could not be checked: " + verdict.cause);
  return llvm::Error::success();
}

Outcome worstOutcome(ArrayRef<Verdict> verdicts) {
  Outcome worst = Outcome::Passed;
  for (const Verdict &verdict : verdicts)
    worst = std::max(worst, verdict.outcome);
  return worst;
}

} // namespace chert
