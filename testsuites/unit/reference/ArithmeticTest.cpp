// Every expansion of passes/arithmetic, compiled and run: on the emulator, and on any local GPU.
#include "harness/run/Runner.h"
#include "testsuites/unit/reference/Trial.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/StringExtras.h"

#include <cmath>
#include <random>

namespace chert {
namespace {

/// One op on `%a` and `%b`, whose types are `$A` and `$B`, and the type of its result.
struct Step {
  std::string op, result;
};

/// A function with one result for each step.
std::string mapping(const HostTensor &a, const HostTensor &b, llvm::ArrayRef<Step> steps) {
  std::string body;
  std::vector<std::string> names, types;
  for (const Step &step : steps) {
    names.push_back("%r" + std::to_string(names.size()));
    types.push_back("tensor<$nx" + step.result + ">");
    body += llvm::formatv("{0} = rock.map %x, %y : tensor<$nx$A>, tensor<$nx$B> -> {1} {{\n"
                          "^bb0(%a: $A, %b: $B): %c = {2} rock.yield %c : {3} }\n",
                          names.back(), types.back(), step.op, step.result);
  }
  return filled(
      llvm::formatv(
          "func.func @f(%x: tensor<$nx$A>, %y: tensor<$nx$B>) -> ({0}) {{\n{1}return {2} : {0} }",
          llvm::join(types, ", "), body, llvm::join(names, ", ")),
      {{"n", std::to_string(a.size())}, {"A", a.type->name.str()}, {"B", b.type->name.str()}});
}

HostTensor tensorOf(llvm::StringRef type, int64_t size) {
  return must(HostTensor::allocate(ElementType::named(type), size));
}

/// Each code in turn, `step` elements at a time.
HostTensor allCodes(llvm::StringRef type, int64_t size, int64_t step = 1) {
  HostTensor tensor = tensorOf(type, size);
  for (int64_t position = 0; position < size; ++position)
    tensor.setBits(position, position / step % (1 << tensor.type->bits));
  return tensor;
}

/// The special values, each `step` times, then arguments near 1, whole ones, and any bits at all.
HostTensor awkwardFloats(llvm::StringRef type, int64_t step) {
  const double specials[] = {0,     -0.0,   1,     -1,   0.5,   -0.5,     2,         -2,
                             3,     -3,     2.5,   33,   -33,   0.25,     88.5,      -88.5,
                             1e-40, -1e-40, 1e-20, 3e38, -3e38, INFINITY, -INFINITY, NAN};
  constexpr int64_t count = std::size(specials);
  HostTensor tensor = tensorOf(type, 3001);
  std::mt19937_64 random(step);
  for (int64_t position = 0; position < tensor.size(); ++position) {
    double fraction = double(random() >> 11) * 0x1p-52 - 1;
    if (position < count * count)
      tensor.set(position, specials[position / step % count]);
    else if (position % 8 == 0)
      tensor.setBits(position, random());
    else
      tensor.set(position, position % 8 == 1 ? std::round(fraction * 40)
                                             : std::ldexp(fraction, int(random() % 12) - 6));
  }
  return tensor;
}

class Arithmetic : public testing::TestWithParam<std::string> {
protected:
  /// Runs the steps on the chip, and expects each result to pass.
  RunFile run(const HostTensor &a, const HostTensor &b, llvm::ArrayRef<Step> steps) {
    Session session;
    auto module = must(session.parse(mapping(a, b, steps), "steps"));
    must(prepare(*module, {GetParam()}));
    Compiled compiled = must(Compiled::of(*module));
    RunFile run = must(runner.run(compiled, {{"arg0", a}, {"arg1", b}}, 0)).run;
    std::vector<Verdict> verdicts = must(judge(compiled.source.signatures[0], run));
    for (auto [step, verdict] : llvm::zip(steps, verdicts))
      EXPECT_EQ(verdict.outcome, Outcome::Passed) << step.op << " of " << a.type->name.str() << "\n"
                                                  << verdict.summary << "\n"
                                                  << verdict.details;
    return run;
  }

  /// A verdict takes -0 for 0, so conversions are also held to APFloat's bits.
  void convert(const HostTensor &x, const char *op, llvm::ArrayRef<const char *> types) {
    std::vector<Step> steps;
    for (std::string type : types)
      steps.push_back({op + (" %a : $A to " + type), type});
    RunFile file = run(x, x, steps);
    for (size_t index = 0; index < steps.size(); ++index) {
      const HostTensor &y = file.tensors.at("result" + std::to_string(index));
      bool keepsInfinity = llvm::APFloat::semanticsHasInf(*y.type->semantics);
      for (int64_t at = 0; at < x.size() && y.type->precision > 1; ++at) {
        double value = x.at(at);
        if (y.type->bits <= 8 && !(keepsInfinity && std::isinf(value)))
          value = std::clamp(value, -y.type->largest, y.type->largest);
        ASSERT_TRUE(std::isnan(value) || y.bitsAt(at) == y.type.encode(value))
            << steps[index].op << " of " << x.at(at);
      }
    }
  }

  Runner runner{DeviceOptions()};
};

constexpr const char *smallFloats[] = {"f8E4M3FN",   "f8E5M2",   "f8E4M3FNUZ",
                                       "f8E5M2FNUZ", "f4E2M1FN", "f8E8M0FNU"};

TEST_P(Arithmetic, WidensEveryCode) {
  for (const char *type : smallFloats)
    convert(allCodes(type, 256), "arith.extf", {"f32", "f16", "bf16", "f64"});
}

TEST_P(Arithmetic, NarrowsEveryHalfAndEachSideOfEveryTie) {
  convert(allCodes("f16", 65536), "arith.truncf", llvm::ArrayRef(smallFloats).drop_back());
  for (const char *type : {"f32", "f64"}) {
    // A tie of a small float has at most 4 bits after the point.
    HostTensor x = tensorOf(type, 2 * 3 * 16 * 40);
    for (int64_t at = 0; at < x.size(); ++at) {
      x.set(at,
            std::ldexp(at % 2 != 0 ? -1 : 1, int(at / 96) - 21) * (1 + double(at / 6 % 16) / 16));
      x.setBits(at, x.bitsAt(at) + at / 2 % 3 - 1);
    }
    convert(x, "arith.truncf", llvm::ArrayRef(smallFloats).drop_back());
  }
  convert(awkwardFloats("f32", 1), "arith.truncf", {"bf16", "f16", "f8E4M3FN", "f8E5M2"});
}

TEST_P(Arithmetic, ScalesEveryCode) {
  for (std::string type : llvm::ArrayRef(smallFloats).drop_back()) {
    run(allCodes(type, 65536), allCodes("f8E8M0FNU", 65536, 256),
        {{"arith.scaling_extf %a, %b : $A, $B to f32", "f32"},
         {"arith.scaling_extf %a, %b : $A, $B to bf16", "bf16"}});
    HostTensor scales = tensorOf("f32", 3001);
    assign(scales, {1, 0x1p-5, 8, 0.5, 0x1p-20, 0x1p9, 0x1p-100});
    run(awkwardFloats("f32", 1), scales,
        Step{"arith.scaling_truncf %a, %b : $A, $B to " + type, type});
  }
}

TEST_P(Arithmetic, FloatFunctionsKeepTheirAccuracy) {
  std::vector<Step> steps;
  for (std::string name :
       {"exp",  "exp2",  "expm1", "log",   "log2",  "log10", "log1p", "sqrt",  "rsqrt",     "cbrt",
        "tanh", "erf",   "erfc",  "sin",   "cos",   "tan",   "asin",  "acos",  "atan",      "sinh",
        "cosh", "asinh", "acosh", "atanh", "floor", "ceil",  "trunc", "round", "roundeven", "absf"})
    steps.push_back({"math." + name + " %a : $A", "$A"});
  for (std::string name : {"isnan", "isinf", "isfinite", "isnormal"})
    steps.push_back({"math." + name + " %a : $A", "i1"});
  for (std::string name : {"math.powf", "math.atan2", "math.copysign", "arith.divf",
                           "arith.maximumf", "arith.minimumf"})
    steps.push_back({name + " %a, %b : $A", "$A"});
  run(awkwardFloats("f64", 1), awkwardFloats("f64", 24), steps);
  steps.push_back({"arith.remf %a, %b : $A", "$A"});
  run(awkwardFloats("f32", 1), awkwardFloats("f32", 24), steps);
  for (const char *type : {"bf16", "f8E5M2"})
    run(awkwardFloats(type, 1), awkwardFloats(type, 24), llvm::ArrayRef(steps).take_back(14));
}

TEST_P(Arithmetic, IntegerOpsAreExact) {
  std::vector<Step> steps;
  for (std::string name :
       {"arith.ceildivsi", "arith.ceildivui", "arith.floordivsi", "arith.remsi", "math.ipowi"})
    steps.push_back({name + " %a, %b : $A", "$A"});
  steps.push_back({"arith.sitofp %a : $A to f8E4M3FN", "f8E4M3FN"});
  for (const char *type : {"i4", "i8"}) {
    HostTensor divisors = tensorOf(type, 256 * 9);
    assign(divisors, {1, 2, 3, 5, 7, -2, -3, -7, -8});
    run(allCodes(type, divisors.size()), divisors, steps);
  }
  run(allCodes("i1", 16), allCodes("i1", 16), Step{"arith.sitofp %a : i1 to bf16", "bf16"});
}

std::vector<std::string> chips() {
  std::vector<std::string> names{"gfx908",  "gfx90a",  "gfx942", "gfx950",
                                 "gfx1030", "gfx1100", "gfx1201"};
  for (const std::string &local : localArchs())
    if (!llvm::is_contained(names, local))
      names.push_back(local);
  return names;
}

INSTANTIATE_TEST_SUITE_P(Chips, Arithmetic, testing::ValuesIn(chips()), [](const auto &info) {
  return info.param.substr(0, info.param.find(':'));
});

} // namespace
} // namespace chert
