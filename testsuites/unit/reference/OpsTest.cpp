// The reference's reading of each kind of op, against values worked out from the definitions.
#include "testsuites/unit/reference/Trial.h"

#include "llvm/ADT/StringExtras.h"

#include <cmath>

namespace chert {
namespace {

using Values = std::vector<double>;

/// The expected values pass, and with any one of them changed the result fails.
void expectOnly(const std::string &text, const std::vector<Values> &inputs,
                const Values &expected) {
  Trial trial(text);
  for (auto [index, values] : llvm::enumerate(inputs))
    assign(trial.arg(int(index)), values);
  ASSERT_EQ(trial.result().size(), std::ssize(expected)) << text;
  assign(trial.result(), expected);
  EXPECT_TRUE(trial.passes()) << text;
  for (auto [at, value] : llvm::enumerate(expected))
    trial.result().set(int64_t(at), !std::isfinite(value) ? 1
                                    : value > 0           ? std::floor(value * 0.75)
                                                          : value + 1);
  EXPECT_EQ(trial.verdict().wrong, std::ssize(expected)) << text;
}

/// "2x3xf32" as a row-major shaped type.
std::string shaped(llvm::StringRef tensor) {
  Shape shape;
  for (llvm::StringRef rest = tensor; llvm::isDigit(rest[0]); rest = rest.drop_front())
    rest.consumeInteger(10, shape.emplace_back());
  Shape strides = rowMajorStrides(shape);
  return llvm::formatv("!migraphx.shaped<{0}, {1:$[x]}>", tensor,
                       llvm::make_range(strides.begin(), strides.end()));
}

/// A function of one op in generic form. The last type is the result's.
std::string oneOp(const std::string &op, std::vector<std::string> types,
                  const std::string &attributes = "") {
  for (std::string &type : types)
    type = op.starts_with("migraphx") ? shaped(type) : "tensor<" + type + ">";
  std::string result = types.back();
  types.pop_back();
  std::vector<std::string> names, arguments;
  for (const std::string &type : types) {
    names.push_back("%x" + std::to_string(names.size()));
    arguments.push_back(names.back() + ": " + type);
  }
  return llvm::formatv(
      R"(func.func @f({0}) -> {1} {{ %r = "{2}"({3}) {{{4}} : ({5}) -> {1} return %r : {1} })",
      llvm::join(arguments, ", "), result, op, llvm::join(names, ", "), attributes,
      llvm::join(types, ", "));
}

TEST(MIGraphX, SignednessSurvives) {
  expectOnly(oneOp("migraphx.max", {"2xui8", "2xui8", "2xui8"}), {{255, 100}, {1, 200}},
             {255, 200});
  expectOnly(oneOp("migraphx.div", {"3xsi8", "3xsi8", "3xsi8"}), {{-7, -128, 5}, {2, -1, 0}},
             {-3, -128, 0});
  expectOnly(oneOp("migraphx.mul", {"1xui32", "1xui32", "1xui32"}), {{4294967295}, {4294967291}},
             {5});
  expectOnly(oneOp("migraphx.greater", {"2xui8", "2xui8", "2xui8"}), {{200, 1}, {100}}, {1, 0});
  expectOnly(oneOp("migraphx.dequantizelinear", {"1xsi8", "1xf32", "1xsi8", "1xf32"}),
             {{-128}, {1}, {127}}, {-255});
  expectOnly(oneOp("migraphx.unpack", {"2x1xsi8", "4x1xsi8"}, "axis = 0"), {{-31, 0x7F}},
             {1, -2, -1, 7});
  expectOnly(oneOp("migraphx.unpack", {"1xui8", "2xui8"}, "axis = 0"), {{0xE1}}, {1, 14});
  expectOnly(oneOp("migraphx.pow", {"3xsi8", "3xsi8", "3xsi8"}), {{-3, 5, 2}, {3, 4, -1}},
             {-27, 127, 0});
}

TEST(MIGraphX, ConversionsSaturate) {
  expectOnly(oneOp("migraphx.convert", {"4xf32", "4xsi8"}), {{-2.9, 300, NAN, -INFINITY}},
             {-2, 127, 0, -128});
  expectOnly(oneOp("migraphx.convert", {"2xf32", "2xf16"}), {{1e6, INFINITY}}, {65504, INFINITY});
  expectOnly(oneOp("migraphx.convert", {"2xf32", "2xf8E4M3FN"}), {{1000, 1.0625 + 0x1p-20}},
             {448, 1.125});
  expectOnly(oneOp("migraphx.quantizelinear", {"3xf32", "3xf32", "3xui8", "3xui8"}),
             {{600, 5, 7}, {2}, {10}}, {255, 12, 14});
}

TEST(MIGraphX, PointwiseOpsKeepNaN) {
  expectOnly(oneOp("migraphx.max", {"2xf32", "2xf32", "2xf32"}), {{NAN, 1}, {1, NAN}}, {NAN, NAN});
  expectOnly(oneOp("migraphx.relu", {"3xf16", "3xf16"}), {{NAN, -2, 2}}, {NAN, 0, 2});
  expectOnly(oneOp("migraphx.clip", {"2xf32", "1xf32", "2xf32", "2xf32"}), {{0, 9}, {3}, {2, 5}},
             {2, 5});
  expectOnly(oneOp("migraphx.where", {"2xsi8", "2xf32", "2xf32", "2xf32"}),
             {{-1, 0}, {4, NAN}, {NAN, 6}}, {4, 6});
  expectOnly(oneOp("migraphx.sigmoid", {"3xf32", "3xf32"}), {{0, -200, 200}}, {0.5, 0, 1});
  expectOnly(oneOp("migraphx.log", {"2xf32", "2xf32"}), {{0, -1}}, {-INFINITY, NAN});
}

TEST(MIGraphX, EitherSideOfANearTiePasses) {
  Trial trial(oneOp("migraphx.quantizelinear", {"1xf32", "1xf32", "1xsi8"}));
  assign(trial.arg(0), {7.5});
  assign(trial.arg(1), {3});
  for (double got : {1, 2, 3, 4}) {
    assign(trial.result(), {got});
    EXPECT_TRUE(trial.ends(got == 2 || got == 3 ? Outcome::Passed : Outcome::Failed));
  }
}

TEST(MIGraphX, ViewsAndReductions) {
  Values ramp{1, 2, 3, 4, 5, 6};
  expectOnly(oneOp("migraphx.transpose", {"1x2x3xf32", "3x1x2xf32"}, "permutation = [2, 0, 1]"),
             {ramp}, {1, 4, 2, 5, 3, 6});
  expectOnly(
      oneOp("migraphx.slice", {"2x3xf32", "2x2xf32"}, "axes = [1], starts = [1], ends = [3]"),
      {ramp}, {2, 3, 5, 6});
  expectOnly(oneOp("migraphx.broadcast", {"2xf32", "2x2xf32"}, "axis = 0"), {{1, 2}}, {1, 1, 2, 2});
  expectOnly(oneOp("migraphx.reduce_mean", {"2x3xf16", "1x3xf16"}, "axes = [0]"), {ramp},
             {2.5, 3.5, 4.5});
  expectOnly(oneOp("migraphx.reduce_mean", {"3xsi8", "1xsi8"}, "axes = [0]"), {{-100, -100, -102}},
             {-100});
  expectOnly(oneOp("migraphx.reduce_max", {"2x3xf32", "2x1xf32"}, "axes = [1]"), {{-5, -6, -7}},
             {-5, -5});
  expectOnly(oneOp("migraphx.softmax", {"2x2xf32", "2x2xf32"}, "axis = 0"), {{-60000, -INFINITY}},
             {0.5, 0, 0.5, 0});
}

TEST(MIGraphX, Convolutions) {
  auto window = [](const char *padding, int stride, int groups) -> std::string {
    return llvm::formatv("padding = [{0}], stride = [{1}, {1}], dilation = [1, 1], group = {2}",
                         padding, stride, groups);
  };
  expectOnly(oneOp("migraphx.convolution", {"1x1x2x2xf32", "1x1x1x1xf32", "1x1x2x4xf32"},
                   window("0, 1, 0, 1", 1, 1)),
             {{1, 2, 3, 4}, {1}}, {0, 1, 2, 0, 0, 3, 4, 0});
  expectOnly(oneOp("migraphx.quant_convolution", {"2x2x1x2xsi8", "2x1x1x2xsi8", "2x2x1x1xsi32"},
                   window("0, 0, 0, 0", 1, 2)),
             {{1, 2, 3, 4, 5, 6, 7, 8}, {1, 10, -1, 100}}, {21, 397, 65, 793});
  expectOnly(oneOp("migraphx.backwards_data_convolution",
                   {"1x1x2x2xf32", "1x1x1x1xf32", "1x1x3x3xf32"}, window("0, 0, 0, 0", 2, 1)),
             {{1, 2, 3, 4}, {2}}, {2, 0, 4, 0, 0, 0, 6, 0, 8});
}

TEST(Rock, ConvolutionGradientsAndScales) {
  std::string window =
      "strides = array<i64: 2>, dilations = array<i64: 1>, padding = array<i64: 1>, direction = ";
  // Outputs 0 and 1 meet image positions -1, 0 and 1, 2.
  expectOnly(oneOp("rock.conv", {"1x1x1x2xf32", "1x1x1x2xf32", "1x1x1x4xf32"}, window + "1 : i32"),
             {{1, 10}, {2, 3}}, {3, 20, 30, 0});
  expectOnly(oneOp("rock.conv", {"1x1x1x2xf32", "1x1x1x4xf32", "1x1x1x2xf32"}, window + "2 : i32"),
             {{1, 10}, {2, 3, 4, 5}}, {30, 42});
  expectOnly(
      oneOp("rock.gemm",
            {"1x1x4xf4E2M1FN", "1x4x1xf4E2M1FN", "1x1x2xf8E8M0FNU", "1x2x1xf8E8M0FNU", "1x1x1xf32"},
            "operandSegmentSizes = array<i32: 1, 1, 1, 1, 0>"),
      {{1, 1.5, 6, -2}, {1}, {2, 8}, {1, 0.5}}, {21});
  expectOnly(oneOp("rock.view", {"2x2xf32", "6xf32"},
                   "map = affine_map<(i) -> (i mod 3 - 1, i floordiv 3)>"),
             {{1, 2, 3, 4}}, {0, 1, 3, 0, 2, 4});
}

TEST(Arith, TheOpSaysWhatIsUnsigned) {
  expectOnly(oneOp("arith.maxui", {"1xi8", "1xi8", "1xi8"}), {{-56}, {100}}, {-56});
  expectOnly(oneOp("arith.shrui", {"1xi8", "1xi8", "1xi8"}), {{-16}, {4}}, {15});
  expectOnly(oneOp("arith.floordivsi", {"1xi32", "1xi32", "1xi32"}), {{-7}, {2}}, {-4});
  expectOnly(oneOp("arith.sitofp", {"2xi1", "2xbf16"}), {{1, 0}}, {-1, 0});
  expectOnly(oneOp("arith.uitofp", {"1xi8", "1xf32"}), {{-56}}, {200});
  expectOnly(oneOp("arith.cmpf", {"3xf32", "3xf32", "3xi1"}, "predicate = 11"), {{1, NAN, 3}, {2}},
             {1, 1, 0});
  expectOnly(oneOp("arith.mulf", {"1xbf16", "1xbf16", "1xbf16"}), {{1.0078125}, {1.5}}, {1.515625});
}

TEST(Linalg, ProductsPoolsAndSlices) {
  expectOnly(
      R"(func.func @f(%a: tensor<2x2xi8>, %b: tensor<2x3xi8>, %c: tensor<2x3xi32>) -> tensor<2x3xi32> {
    %r = linalg.matmul ins(%a, %b : tensor<2x2xi8>, tensor<2x3xi8>) outs(%c : tensor<2x3xi32>) -> tensor<2x3xi32>
    return %r : tensor<2x3xi32> })",
      {{1, 2, -3, 100}, {1, 0, 2, 0, 1, 3}, {10}}, {11, 12, 18, 7, 110, 304});
  expectOnly(R"(func.func @f(%x: tensor<1x3x1xf32>, %init: tensor<1x2x1xf32>) -> tensor<1x2x1xf32> {
    %nine = arith.constant 9.0 : f32
    %padded = tensor.pad %x low[0, 1, 0] high[0, 0, 0] {
    ^bb0(%i: index, %j: index, %k: index):
      tensor.yield %nine : f32
    } : tensor<1x3x1xf32> to tensor<1x4x1xf32>
    %window = tensor.empty() : tensor<2xf32>
    %r = linalg.pooling_nwc_max {strides = dense<2> : tensor<1xi64>} ins(%padded, %window : tensor<1x4x1xf32>, tensor<2xf32>)
        outs(%init : tensor<1x2x1xf32>) -> tensor<1x2x1xf32>
    return %r : tensor<1x2x1xf32> })",
             {{1, 5, 3}, {2}}, {9, 5});
}

TEST(Tosa, IsReadThroughLinalg) {
  expectOnly(oneOp("tosa.reverse", {"3xf32", "3xf32"}, "axis = 0 : i32"), {{1, 2, 3}}, {3, 2, 1});
  expectOnly(oneOp("tosa.concat", {"1xi32", "2xi32", "3xi32"}, "axis = 0 : i32"), {{7}, {8, 9}},
             {7, 8, 9});
  expectOnly(oneOp("tosa.reduce_sum", {"2x2xf32", "1x2xf32"}, "axis = 0 : i32"), {{1, 2, 3, 4}},
             {4, 6});
}

std::pair<float, float> rangeOf(const HostTensor &tensor) {
  auto [low, high] = std::ranges::minmax(floatsOf(tensor));
  return {low, high};
}

TEST(Inputs, SuitTheirUses) {
  EXPECT_GE(rangeOf(Trial(oneOp("migraphx.log", {"999xf16", "999xf16"})).arg(0)).first, 0.5);
  Trial division(oneOp("migraphx.div", {"999xsi8", "999xsi8", "999xsi8"}));
  EXPECT_EQ(rangeOf(division.arg(0)), std::pair(-128.F, 127.F));
  EXPECT_EQ(rangeOf(division.arg(1)).first, 1);
  EXPECT_EQ(
      rangeOf(Trial(oneOp("migraphx.where", {"999xsi8", "999xf32", "999xf32", "999xf32"})).arg(0)),
      std::pair(-1.F, 1.F));

  Trial quantized(oneOp("migraphx.quantizelinear", {"999xf32", "999xf32", "999xsi8"}));
  float largest = rangeOf(quantized.arg(0)).second / rangeOf(quantized.arg(1)).first;
  EXPECT_TRUE(largest > 8 && largest < 256) << largest;

  Trial narrow(oneOp("migraphx.dot", {"1x16000xf4E2M1FN", "16000x1xf4E2M1FN", "1x1xf8E4M3FNUZ"}));
  EXPECT_LT(rangeOf(narrow.arg(0)).second, 6);
}

TEST(Inputs, HonourTheirAttributesAndTheSeed) {
  std::string text = R"(func.func @f(%a: tensor<9999xi32> {chert.range = [-2, 5]},
      %b: tensor<3xf16> {chert.values = [1, 2.5, 3]}, %c: tensor<9999xf32>) { return })";
  Trial trial(text);
  EXPECT_EQ(rangeOf(trial.arg(0)), std::pair(-2.F, 5.F));
  EXPECT_EQ(floatsOf(trial.arg(1)), std::vector<float>({1, 2.5, 3}));
  EXPECT_EQ(floatsOf(trial.arg(2)), floatsOf(Trial(text).arg(2)));
  EXPECT_NE(floatsOf(trial.arg(2)), floatsOf(Trial(text, 2).arg(2)));

  for (const char *attribute :
       {"chert.range = [3, 1]", "chert.range = \"wide\"", "chert.values = [1, 2]"}) {
    Session session;
    auto module = must(session.parse(
        filled("func.func @f(%x: tensor<3xi8> {$a}) { return }", {{"a", attribute}}), "f"));
    NamedTensors tensors;
    EXPECT_TRUE(llvm::errorToBool(completeInputs(must(signaturesOf(*module))[0], 0, tensors)))
        << attribute;
  }
}

} // namespace
} // namespace chert
