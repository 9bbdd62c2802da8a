#include "harness/problems/Flags.h"

#include "harness/problems/Fields.h"
#include "harness/problems/MIOpenDriver.h"
#include "support/Failure.h"

#include "llvm/ADT/StringExtras.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

using llvm::Error;
using llvm::Expected;
using llvm::StringRef;

namespace chert {
namespace {

using enum ProblemKind;

// chert draws its own inputs, derives its own bounds and needs no host code, so these do nothing.
constexpr StringRef ignoredSwitches =
    "ph,host-harness,pv,pv_with_mlir,pv_with_gpu,pv_with_cpp,pv-strict,pv-f64,clone-harness,pr,"
    "print-results,pi,print-inputs,pvr,print-validation-results,prc,cpu-kernels,reverse_grid,"
    "disable-split-k-for-tuning,supportsSplitK,verifier-keep-perf-config,cpu-timers,"
    "apply-bufferization-pipeline,use-block-pingpong,host";
constexpr StringRef ignoredOptions =
    "rand,rand_type,rand_side,rand_min,rand_max,rand_min_int,rand_max_int,rand_type_int_for_inputs,"
    "verifier,print-verify-results,p_verify,RMS_threshold,absDiff_threshold,relDiff_threshold,"
    "comparator,atol,rtol,kernel-repeats,device,dev,num_chiplets,v4r1,kernel_id,dot,atomic_add,"
    "atomic_add_f16,atomic_add_bf16,atomic_fmax_f32,direct_to_lds_32b,direct_to_lds_128b,"
    "inputFusions,outputFusions,num-pages,page-size";

struct Refusal {
  StringRef flag;
  bool isSwitch;
  StringRef reason;
};

constexpr StringRef tiledByConfig =
    "lays an operand out for one of rocMLIR's kernels: leave it out";
constexpr StringRef asksOfTuner =
    "asks rocMLIR's tuner. --emit-tuning-space lists chert's candidates";
constexpr Refusal refusals[] = {
    {"paged-attention", true,
     "passes pages by their addresses. -page_size N has a table of numbers"},
    {"accelLayoutA", true, tiledByConfig},
    {"accelLayoutB", true, tiledByConfig},
    {"conv-config", false, "is a whole problem in MIOpen's old words: give its sizes as flags"},
    {"dynamic-arg-shapes", false, "gives sizes by position: name them with --size NAME=N"},
    {"emit-tuning-key", true, asksOfTuner},
    {"emit-split-k-selection-likelihood", true, asksOfTuner},
    {"emit-module-fusibility-for", false,
     "asks about one kernel: try chert-verify --one-launch --compile-only"},
};

/// The Triton port's names for `-dynamic`. Channels stay static, which gives the same results.
constexpr std::pair<StringRef, StringRef> dynamicDims[] = {
    {"n", "batchsize"}, {"hi", "in_h"}, {"wi", "in_w"}, {"c", ""}, {"k", ""}};

constexpr std::array<StringRef, 3> axisLetters{"h", "w", "d"};

std::string withDashes(StringRef names) {
  auto dashed = [](StringRef name) { return (name.size() == 1 ? "-" : "--") + name.str(); };
  return llvm::join(llvm::map_range(llvm::split(names, ','), dashed), ",");
}

/// A flag may be repeated. One with no help is not listed.
CLI::Option *add(CLI::App &app, StringRef names, bool isSwitch, StringRef help = "",
                 StringRef heading = "Problem") {
  CLI::Option *option =
      isSwitch ? app.add_flag(withDashes(names)) : app.add_option(withDashes(names));
  return option->description(help.str())->group(help.empty() ? "" : heading.str())->take_all();
}

StringRef headingOf(const Field &field) {
  bool isGemm = field.appliesTo(GemmGemm) || field.appliesTo(Gemm);
  if (field.appliesTo(Conv))
    return isGemm ? "Problem" : "Convolution";
  if (field.appliesTo(Attention))
    return "Attention";
  return isGemm ? "GEMM" : "Files and graphs";
}

/// What the command line gave for each flag, under the flag's first name.
class Given {
public:
  explicit Given(const CLI::App &app) {
    for (const CLI::Option *option : app.get_options())
      if (option->count() != 0) {
        values[option->get_single_name()] = option->results();
        for (const std::string &letter : option->get_snames())
          values[letter] = option->results();
      }
  }

  llvm::ArrayRef<std::string> all(StringRef name) const { return values.lookup(name); }
  bool has(StringRef name) const { return values.contains(name); }
  StringRef last(StringRef name) const { return all(name).back(); }
  Expected<bool> isOn(StringRef name) const {
    return has(name) ? parseBoolean(name, last(name)) : false;
  }

private:
  llvm::StringMap<llvm::ArrayRef<std::string>> values;
};

/// A line of a problem list names no operation, so its sizes tell.
Expected<ProblemKind> kindOf(const Given &given) {
  if (given.has("file"))
    return File;
  if (given.has("random-graph"))
    return Graph;
  if (!given.has("operation")) {
    if (given.has("seq_len_q") || given.has("seq_len_k"))
      return Attention;
    if (given.has("m") || given.has("n") || given.has("k"))
      return given.has("gemmO") ? GemmGemm : Gemm;
    return given.has("gemmO") ? ConvGemm : Conv;
  }
  StringRef rest = given.last("operation");
  std::string name = rest.consume_front("conv2d") ? "conv" + rest.str() : rest.str();
  Words known;
  for (unsigned kind = 0; kind < unsigned(File); ++kind)
    if (known.emplace_back(nameOf(ProblemKind(kind))) == name)
      return ProblemKind(kind);
  return badInput("unknown operation '{0}'; expected one of {1}", name, llvm::join(known, ", "));
}

/// What `-p` stands for.
void setExampleSizes(Problem &p) {
  p.groups = p.queryHeads = p.keyHeads = 1;
  p.m = p.queries = p.keys = 1024;
  p.k = p.gemmO = 769;
  p.n = 512;
  p.headSize = p.valueSize = 32;
  bool large = p.mfma == "on";
  p.batch = 128;
  p.inChannels = large ? 1024 : 8;
  p.outChannels = large ? 1024 : 128;
  p.axes[0] = p.axes[1] = large ? SpatialAxis{14, 1} : SpatialAxis{32, 3};
}

/// Flags that set several fields. They come first, so that a field's own flag wins.
Error applyShorthands(const Given &given, llvm::ArrayRef<Field> fields, Problem &problem) {
  if (given.has("t")) {
    auto [a, b] = given.last("t").split('_');
    problem.typeA = a;
    problem.typeB = b.empty() ? a : b;
  }
  for (StringRef letter : axisLetters) {
    std::string name = "padding_" + letter.str();
    for (const Field &field : fields)
      if (given.has(name) && field.name().starts_with(name))
        if (Error error = field.parse(given.last(name)))
          return error;
  }
  // rocMLIR's later suites call a GEMM's result O.
  return problem.kind == Gemm ? given.isOn("transO").moveInto(problem.transC) : Error::success();
}

/// How many keys before the last one a query sees. 0 if the flag is absent, or -1 for off.
Expected<int64_t> lookBack(const Given &given, StringRef flag) {
  int32_t keys = -1;
  if (given.has(flag) && (given.last(flag).getAsInteger(10, keys) || keys < -1 || keys == 0))
    return badInput("-{0} must be a positive whole number, or -1, not '{1}'", flag,
                    given.last(flag));
  return std::max(keys, 0);
}

/// Newer flags that say what older fields do, in other words.
Error applyNewerFlags(const Given &given, Problem &p) {
  int64_t sliding = 0, causal = 0;
  if (Error error = lookBack(given, "sliding_window_look_back").moveInto(sliding))
    return error;
  if (Error error = lookBack(given, "causal_look_back").moveInto(causal))
    return error;
  if (causal != 0)
    p.causalWindow = std::min<int64_t>(causal + 1, INT32_MAX);
  if (sliding != 0)
    p.window = sliding;
  if (constexpr int64_t mostBatches = 1 << 20;
      sliding != 0 && p.lastKeys.empty() && p.groups <= mostBatches)
    p.lastKeys.assign(p.groups, p.keys - 1);
  for (StringRef list : given.all("dynamic-dims"))
    for (StringRef name : llvm::split(list, ',')) {
      const auto *row = llvm::find_if(dynamicDims, [&](auto each) { return each.first == name; });
      if (p.batch != 0 && row != std::end(dynamicDims))
        name = row->second;
      if (!name.empty())
        p.dynamic.push_back(name.consume_front("seq_") ? "seq_len_" + name.str() : name.str());
    }
  for (const Refusal &refusal : refusals)
    if (given.has(refusal.flag) && !given.last(refusal.flag).equals_insensitive("false"))
      return badInput("-{0} {1}", refusal.flag, refusal.reason);
  return Error::success();
}

} // namespace

void addProblemFlags(CLI::App &app) {
  app.add_option("file")->description("An MLIR file to take instead of generating one");
  add(app, "operation", false,
      "gemm, conv, conv_bwd_data, conv_bwd_weight, attention, gemm_gemm or conv_gemm");
  add(app, "t,dtype", false,
      "Type of both inputs, or X_Y: f32, f16, bf16, i8, fp8, bf8, f8E4M3FN, f4E2M1FN...");
  add(app, "p,populate-default-values", true, "Use rocmlir-gen's example sizes");
  Problem problem;
  for (const Field &field : fieldsOf(problem))
    add(app, field.names, std::holds_alternative<bool *>(field.member), field.help,
        headingOf(field))
        ->type_name(field.choices.str());
  add(app, "padding_h", false, "Padding at both ends; also _w and _d", "Convolution");
  add(app, "padding_w", false);
  add(app, "padding_d", false);
  for (StringRef name : {"sliding_window_look_back", "causal_look_back", "dynamic-dims"})
    add(app, name, false);
  for (const Refusal &refusal : refusals)
    add(app, refusal.flag, refusal.isSwitch);
  for (StringRef name : llvm::split(ignoredSwitches, ','))
    add(app, name, true);
  for (StringRef name : llvm::split(ignoredOptions, ','))
    add(app, name, false);
}

Expected<Problem> problemFrom(const CLI::App &app) {
  Given given(app);
  Problem problem;
  if (Error error = kindOf(given).moveInto(problem.kind))
    return error;
  if (problem.kind == File)
    problem.file = given.last("file");
  if (problem.kind == File && given.has("operation"))
    return badInput("'{0}' is not a flag, and a file cannot go with --operation", problem.file);

  std::vector<Field> fields = fieldsOf(problem);
  if (Error error = applyShorthands(given, fields, problem))
    return error;
  for (const Field &field : fields)
    for (StringRef value : given.all(field.name()))
      if (Error error = field.appliesTo(problem.kind) ? field.parse(value) : Error::success())
        return error;
  Expected<bool> example = given.isOn("p");
  if (!example)
    return example.takeError();
  if (*example)
    setExampleSizes(problem);
  if (Error error = applyNewerFlags(given, problem))
    return error;
  return problem;
}

Expected<Problem> parseProblem(llvm::ArrayRef<std::string> words) {
  // Adding the options takes longer than parsing a line.
  thread_local const std::unique_ptr<CLI::App> app = [] {
    auto made = std::make_unique<CLI::App>();
    made->set_help_flag();
    addProblemFlags(*made);
    return made;
  }();
  Expected<Words> flags = toGeneratorFlags(words);
  if (!flags)
    return flags.takeError();
  if (Error error = parseCommandLine(*app, *flags).takeError())
    return error;
  return problemFrom(*app);
}

} // namespace chert
