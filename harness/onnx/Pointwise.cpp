// The ops that work element by element.
#include "harness/onnx/Call.h"
#include "passes/import/Scalars.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"

#include <numbers>

using namespace mlir;

namespace chert::onnx {
namespace {

enum class Takes : uint8_t { Floats, Numbers, Integers };

Tensors operands(const Call &call, size_t count, Takes takes) {
  Tensors x = call.all();
  require(x.size() == count, "it takes {0} inputs", count);
  for (const Tensor &each : x) {
    require(each.type == x[0].type, "its inputs are of both {0} and {1}", x[0].type, each.type);
    require(takes == Takes::Numbers || (takes == Takes::Floats) == each.isFloat(),
            "it does not take {0}", each.type);
  }
  return x;
}

/// A truth counts as a number without a sign.
Type numberType(Type type) {
  return type.isInteger(1) ? IntegerType::get(type.getContext(), 1, IntegerType::Unsigned) : type;
}

Tensor applyLike(Builder &b, StringRef name, const Tensors &x) {
  return b.map(x, x[0].type, [&](Terms e) {
    return computeLike(b.b, name, numberType(x[0].type), llvm::to_vector_of<Value>(e));
  });
}

/// An op that means what the migraphx op of that name does.
auto like(StringRef name, size_t count = 1, Takes takes = Takes::Floats) {
  return [=](const Call &call) { return applyLike(call.b, name, operands(call, count, takes)); };
}

/// The same over any number of inputs.
auto chained(StringRef name) {
  return [=](const Call &call) {
    Tensors x = operands(call, call.inputs.size(), Takes::Numbers);
    for (const Tensor &next : llvm::drop_begin(x))
      x[0] = applyLike(call.b, name, {x[0], next});
    return x[0];
  };
}

template <typename Op>
Tensor bitwise(const Call &call) {
  Tensors x = operands(call, 2, Takes::Integers);
  return call.b.map(x, x[0].type, [](Terms e) { return e[0].apply<Op>(e[1]); });
}

Tensor invert(const Call &call) {
  Tensors x = operands(call, 1, Takes::Integers);
  return call.b.map(x, x[0].type, [](Terms e) { return e[0] ^ -1; });
}

auto comparison(arith::CmpFPredicate floats, arith::CmpIPredicate withSign,
                arith::CmpIPredicate without) {
  return [=](const Call &call) {
    Builder &b = call.b;
    Tensors x = operands(call, 2, Takes::Numbers);
    return b.map(x, b.b.getI1Type(), [&](Terms e) -> Value {
      if (x[0].isFloat())
        return arith::CmpFOp::create(b.b, floats, widen(b.b, e[0]), widen(b.b, e[1]));
      return arith::CmpIOp::create(
          b.b, numberType(x[0].type).isUnsignedInteger() ? without : withSign, e[0], e[1]);
    });
  };
}

/// A function of one float.
auto activation(Term (*formula)(const Call &, const Term &)) {
  return [=](const Call &call) {
    return call.b.mapWide(call[0], call[0].type, [&](Terms e) { return formula(call, e[0]); });
  };
}

Term sigmoid(const Call &call, const Term &x) {
  return call.b.term(computeLike(call.b.b, "sigmoid", x.element(), Value(x)));
}

Term ramp(const Term &x, double alpha, double beta) {
  return (x * alpha + beta).apply<arith::MaximumFOp>(x.like(0)).apply<arith::MinimumFOp>(x.like(1));
}

/// Past 20, the sum rounds to `x`, and later `exp` overflows.
Term softplus(const Call &, const Term &x) {
  return select(x > 20, x, x.apply<math::ExpOp>().apply<math::Log1pOp>());
}

Term elu(const Term &x, double alpha) { return select(x > 0, x, x.apply<math::ExpM1Op>() * alpha); }

Term gelu(const Call &call, const Term &x) {
  using std::numbers::inv_sqrtpi, std::numbers::sqrt2;
  Term curve = call.choice("approximate", {"none", "tanh"}) == "none"
                   ? (x * (1 / sqrt2)).apply<math::ErfOp>()
                   : ((x + x * x * x * 0.044715) * (sqrt2 * inv_sqrtpi)).apply<math::TanhOp>();
  return x * 0.5 * (curve + 1);
}

Term shrink(const Call &call, const Term &x) {
  double bias = call.real("bias", 0), limit = call.real("lambd", 0.5);
  return select(x < -limit, x + bias, select(x > limit, x - bias, 0));
}

Tensor clip(const Call &call) {
  Tensor x = call[0];
  for (auto [number, name, op] : {std::tuple(1, "min", "max"), std::tuple(2, "max", "min")}) {
    std::optional<double> given = call.attribute<double>(name);
    Tensor bound = given && x.isFloat() ? call.b.number(x.type, *given) : call.optional(number);
    require(!bound || bound.type == x.type, "its {0} is not of {1}", name, x.type);
    x = bound ? applyLike(call.b, op, {x, bound}) : x;
  }
  return x;
}

/// A power of integers is taken in f64, whose error must not round a whole result down.
Tensor power(const Call &call) {
  Builder &b = call.b;
  auto real = [&](const Tensor &x) { return x.isFloat() ? x : b.cast(x, b.b.getF64Type()); };
  return b.cast(b.mapWide({real(call[0]), real(call[1])}, real(call[0]).type,
                          [&](Terms e) {
                            Term result = e[0].apply<math::PowFOp>(e[1]);
                            return call[0].isFloat() ? result : result * (1 + 1e-12);
                          }),
                call[0].type);
}

Tensor average(const Call &call) {
  Tensors x = operands(call, call.inputs.size(), Takes::Floats);
  return call.b.mapWide(
      x, x[0].type, [](Terms e) { return llvm::sum_of(e.drop_front(), e[0]) / double(e.size()); });
}

Tensor isInfinite(const Call &call) {
  Builder &b = call.b;
  return b.map(operands(call, 1, Takes::Floats), b.b.getI1Type(), [&](Terms e) {
    Term x = b.term(widen(b.b, e[0]));
    return (equals(x, INFINITY) & (call.integer("detect_positive", 1) != 0)) |
           (equals(x, -INFINITY) & (call.integer("detect_negative", 1) != 0));
  });
}

/// PyTorch's attention has `Where(IsNaN(p), 0, p)` for the rows of a softmax that are wholly
/// masked. chert's softmax gives zeros there, so the guard can go, and attention is found.
bool guardsSoftmax(const Call &call) {
  Value probabilities = call[2].value;
  auto test = call[0].value.getDefiningOp<linalg::GenericOp>();
  if (!test || !probabilities.getDefiningOp<linalg::SoftmaxOp>() ||
      call[1].rank() > call[2].rank() || test.getInputs() != ValueRange(probabilities))
    return false;
  auto check = test.getBody()->back().getOperand(0).getDefiningOp<arith::CmpFOp>();
  const Elements *other = call.context.known(call[1]);
  return check && check.getPredicate() == arith::CmpFPredicate::UNO && other &&
         other->size() == 1 && other->front().isZero();
}

Tensor where(const Call &call) {
  require(call[0].type.isInteger(1) && call[1].type == call[2].type,
          "it needs a condition, and two choices of one type");
  if (call.has(0) && call.has(2) && guardsSoftmax(call))
    return call[2];
  return call.b.map({call[0], call[1], call[2]}, call[1].type,
                    [](Terms e) { return select(e[0], e[1], e[2]); });
}

Tensor cast(const Call &call, Type type) {
  require(call.integer("saturate", 1) == 1 || !isa<FloatType>(type) ||
              type.getIntOrFloatBitWidth() > 8,
          "a cast that does not saturate is not supported");
  return call.b.cast(call[0], type);
}

Items dropout(const Call &call) {
  require(!call.has(2) || call.scalar(2) == 0 || (call.has(1) && call.reals(1)[0] == 0),
          "training is not supported");
  return {call[0], call.b.broadcast(call.b.number(call.b.b.getI1Type(), 1), call[0].shape)};
}

} // namespace

Lowerings pointwiseOps() {
  using enum Takes;
  using enum arith::CmpFPredicate;
  using enum arith::CmpIPredicate;
  using C = const Call &;
  using X = const Term &;
  return {
      {"Abs", like("abs", 1, Numbers)},
      {"Neg", like("neg", 1, Numbers)},
      {"Sign", like("sign", 1, Numbers)},
      {"Relu", like("relu", 1, Numbers)},
      {"Ceil", like("ceil")},
      {"Floor", like("floor")},
      {"Round", like("nearbyint")},
      {"Reciprocal", like("recip")},
      {"Sqrt", like("sqrt")},
      {"Exp", like("exp")},
      {"Log", like("log")},
      {"Erf", like("erf")},
      {"Sigmoid", like("sigmoid")},
      {"Sin", like("sin")},
      {"Cos", like("cos")},
      {"Tan", like("tan")},
      {"Asin", like("asin")},
      {"Acos", like("acos")},
      {"Atan", like("atan")},
      {"Sinh", like("sinh")},
      {"Cosh", like("cosh")},
      {"Tanh", like("tanh")},
      {"Asinh", like("asinh")},
      {"Acosh", like("acosh")},
      {"Atanh", like("atanh")},

      {"Add", like("add", 2, Numbers)},
      {"Sub", like("sub", 2, Numbers)},
      {"Mul", like("mul", 2, Numbers)},
      {"Div", like("div", 2, Numbers)},
      {"PRelu", like("prelu", 2, Numbers)},
      {"Mod",
       [](C call) { return like(call.integer("fmod", 0) ? "fmod" : "mod", 2, Numbers)(call); },
       "fmod"},
      {"Pow", power},
      {"Max", chained("max")},
      {"Min", chained("min")},
      {"Sum", chained("add")},
      {"Mean", average},
      {"Clip", clip, "min max"},

      {"Not", invert},
      {"And", bitwise<arith::AndIOp>},
      {"Or", bitwise<arith::OrIOp>},
      {"Xor", bitwise<arith::XOrIOp>},
      {"BitwiseNot", invert},
      {"BitwiseAnd", bitwise<arith::AndIOp>},
      {"BitwiseOr", bitwise<arith::OrIOp>},
      {"BitwiseXor", bitwise<arith::XOrIOp>},
      {"BitShift",
       [](C call) {
         return (call.choice("direction", {"LEFT", "RIGHT"}) == "LEFT"
                     ? bitwise<arith::ShLIOp>
                     : bitwise<arith::ShRUIOp>)(call);
       },
       "direction"},

      {"Equal", comparison(OEQ, eq, eq)},
      {"Less", comparison(OLT, slt, ult)},
      {"LessOrEqual", comparison(OLE, sle, ule)},
      {"Greater", comparison(OGT, sgt, ugt)},
      {"GreaterOrEqual", comparison(OGE, sge, uge)},
      {"IsNaN",
       [](C call) {
         return call.b.map(operands(call, 1, Floats), call.b.b.getI1Type(),
                           [&](Terms e) { return isNaN(call.b.term(widen(call.b.b, e[0]))); });
       }},
      {"IsInf", isInfinite, "detect_negative detect_positive"},
      {"Where", where},

      {"LeakyRelu",
       activation([](C call, X x) { return select(x < 0, x * call.real("alpha", 0.01), x); }),
       "alpha"},
      {"ThresholdedRelu",
       activation([](C call, X x) { return select(x > call.real("alpha", 1), x, 0); }), "alpha"},
      {"Elu", activation([](C call, X x) { return elu(x, call.real("alpha", 1)); }), "alpha"},
      {"Selu", activation([](C call, X x) {
         return elu(x, call.real("alpha", 1.67326319217681884765625)) *
                call.real("gamma", 1.05070102214813232421875);
       }),
       "alpha gamma"},
      {"Celu", activation([](C call, X x) {
         return select(x > 0, x,
                       (x / call.real("alpha", 1)).apply<math::ExpM1Op>() * call.real("alpha", 1));
       }),
       "alpha"},
      {"HardSigmoid", activation([](C call, X x) {
         return ramp(x, call.real("alpha", 0.2), call.real("beta", 0.5));
       }),
       "alpha beta"},
      {"HardSwish", activation([](C, X x) { return x * ramp(x, 1.0 / 6, 0.5); })},
      {"Swish",
       activation([](C call, X x) { return x * sigmoid(call, x * call.real("alpha", 1)); }),
       "alpha"},
      {"Softplus", activation(softplus)},
      {"Softsign", activation([](C, X x) { return x / (abs(x) + 1); })},
      {"Mish", activation([](C call, X x) { return x * softplus(call, x).apply<math::TanhOp>(); })},
      {"Gelu", activation(gelu), "approximate"},
      {"Shrink", activation(shrink), "bias lambd"},

      {"Cast", [](C call) { return cast(call, call.type("to")); }, "to saturate round_mode"},
      {"CastLike", [](C call) { return cast(call, call[1].type); }, "saturate round_mode"},
      {"Dropout", dropout, "ratio seed"},
  };
}

} // namespace chert::onnx
