// Random element-wise expressions, compiled by LLVM for each chip, must give on the emulator what
// LLVM's constant folder gives. Each round of --gtest_repeat draws new ones.
#include "testsuites/unit/emulator/Kernels.h"
#include "testsuites/unit/emulator/Numbers.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/SourceMgr.h"

#include <cmath>
#include <random>

using namespace llvm;

namespace chert::emulator::test {
namespace {

struct Scalar {
  const char *ir;
  NumberType number;
};

const std::vector<Scalar> scalars = {
    {"i8", NumberType("i8")},     {"i16", NumberType("i16")},    {"i32", NumberType("i32")},
    {"i64", NumberType("i64")},   {"half", NumberType("f16")},   {"bfloat", NumberType("bf16")},
    {"float", NumberType("f32")}, {"double", NumberType("f64")}, {"i1", NumberType("i1")}};
constexpr unsigned firstFloat = 4, boolean = 8;

// In a form, T is the result's type, I some integer type, F some float type and B i1. Each is
// followed by '#' for any value, '!' for a constant, or '^' for a shift amount; alone it is the
// type's name, and '~' after it leaves that name out. Braces make an instruction of their own, and
// brackets offer a choice.
const std::vector<StringRef> integerForms = {
    "[add|sub|mul|and|or|xor] T#, T~#",
    "[add|sub|mul|and|or|xor] T#, T~#",
    "[add|sub|mul|and|or|xor] T#, T~!",
    "[shl|lshr|ashr] T#, T~^",
    "[shl|lshr|ashr] T#, T~^",
    "[udiv|sdiv|urem|srem] T#, T~[#|!]",
    "select B#, T#, T#",
    "call T @llvm.[smin|smax|umin|umax](T#, T#)",
    "call T @llvm.[sadd|ssub|uadd|usub].sat(T#, T#)",
    "call T @llvm.[ctlz|cttz|abs](T#, i1 false)",
    "call T @llvm.[ctpop|bitreverse](T#)",
    "call T @llvm.[fshl|fshr](T#, T#, T[#|!])",
    "call T @llvm.[smin|umin](T {call T @llvm.[smax|umax](T#, T!)}, T!)",
    "add T {mul T#, T~#}, T~#",
    "[or|and] T {[and|or|xor] T#, T~#}, {xor T#, T~#}",
    "[zext|sext] B# to T",
    "[fptosi|fptoui] F# to T",
    "call T @llvm.[fptosi|fptoui].sat(F#)",
};
const std::vector<StringRef> floatForms = {
    "[fadd|fsub|fmul] T#, T~#",
    "[fadd|fsub|fmul] T#, T~[#|!]",
    "fdiv T#, T~#",
    "fneg T#",
    "call T @llvm.fabs(T#)",
    "select B#, T#, T#",
    "call T @llvm.fma(T#, T#, T#)",
    "call T @llvm.[floor|ceil|trunc|roundeven|round](T#)",
    "call T @llvm.[minimum|maximum|minimumnum|maximumnum|copysign](T#, T#)",
    "call T @llvm.[minimum|maximum](T {call T @llvm.[minimum|maximum](T#, T#)}, T#)",
    "call T @llvm.minimumnum(T {call T @llvm.maximumnum(T#, T!)}, T!)",
    "[sitofp|uitofp] [I|I|I|B]# to T",
};
const std::vector<StringRef> booleanForms = {
    "icmp [eq|ne|ult|ule|ugt|uge|slt|sle|sgt|sge] I#, I~#",
    "fcmp [oeq|one|olt|ole|ogt|oge|ord|uno|ueq|une|ult|ule|ugt|uge] F#, F~#",
    "[and|or|xor] B#, B~#",
};

constexpr unsigned cases = 128, inputsPerType = 3, slotBytes = 32;

/// Draws the text of a kernel. Each input and result has a slot for each case.
class Generator {
public:
  /// A uniform value is the same for a workgroup, and so goes to the scalar unit.
  Generator(unsigned seed, unsigned width, unsigned uniformPercent)
      : random(seed), width(width), uniformPercent(uniformPercent) {}

  std::string kernel(unsigned results) {
    for (unsigned result = 0; result < results; ++result) {
      unsigned type = below(boolean);
      std::string value = operation(type, 1 + below(3));
      std::string place = slot("%out", "%thread", result);
      body += formatv("  store {0} {1}, ptr addrspace(1) {2}\n", name(type), value, place);
    }
    return "define amdgpu_kernel void @k(ptr addrspace(4) %in, ptr addrspace(1) %out) {\n"
           "  %group = call i32 @llvm.amdgcn.workgroup.id.x()\n"
           "  %lane = call i32 @llvm.amdgcn.workitem.id.x()\n"
           "  %thread = add i32 %group, " +
           std::string(uniformPercent == 100 ? "0\n" : "%lane\n") + body + "  ret void\n}\n";
  }

  /// Edge cases, small numbers, or any bits but those of a signalling NaN.
  APInt draw(unsigned type) {
    const NumberType &number = scalars[type].number;
    APInt any(number.bits, random(), /*isSigned=*/false, /*implicitTrunc=*/true);
    if (!number.semantics) {
      APInt run = APInt::getLowBitsSet(number.bits, below(number.bits + 1));
      return pick<APInt>({any, any, any.ashr(below(number.bits)), run, run + 1, ~run,
                          number.encode(int(below(40)) - 16)});
    }
    double special = pick<double>({0, 0, 0.5, 1, 1, 2, 4, 255, 0.15915494, INFINITY, NAN});
    double ordinary = std::ldexp(double(random() >> 11), int(below(24)) - 65);
    if (below(4))
      return number.encode(pick({special, ordinary, ordinary, below(20) / 2.0}) * pick({1, -1}));
    return APFloat(*number.semantics, any).isNaN() ? any.lshr(8) : any;
  }

private:
  unsigned below(unsigned limit) { return random() % limit; }
  template <typename T>
  T pick(std::initializer_list<T> items) {
    return items.begin()[below(items.size())];
  }

  std::string name(unsigned type) const {
    return width == 1 ? scalars[type].ir : formatv("<{0} x {1}>", width, scalars[type].ir).str();
  }

  std::string emit(const std::string &instruction) {
    std::string value = "%v" + std::to_string(count++);
    body += "  " + value + " = " + instruction + "\n";
    return value;
  }

  std::string slot(StringRef base, StringRef index, unsigned row) {
    return emit(
        formatv("getelementptr [{0} x [{1} x i8]], ptr addrspace({2}) {3}, i32 {4}, i32 {5}", cases,
                slotBytes, base == "%in" ? 4 : 1, base, row, index));
  }

  std::string constant(unsigned type, function_ref<APInt()> bits) {
    auto one = [&] {
      const NumberType &number = scalars[type].number;
      std::string digits = toString(bits(), 10, /*Signed=*/true);
      if (!number.semantics)
        return digits;
      return formatv("bitcast (i{0} {1} to {2})", number.bits, digits, scalars[type].ir).str();
    };
    if (width == 1)
      return one();
    std::string element = one(), text;
    for (unsigned i = 0, isSplat = below(2); i < width; ++i)
      text += (i ? ", " : "<") + (scalars[type].ir + (" " + (isSplat ? element : one())));
    return text + ">";
  }

  std::string value(unsigned type, unsigned depth) {
    if (type == boolean || (depth && below(4)))
      return operation(type, depth ? depth - 1 : 0);
    std::string place = slot("%in", below(100) < uniformPercent ? "%group" : "%thread",
                             type * inputsPerType + below(inputsPerType));
    return emit(formatv("load {0}, ptr addrspace(4) {1}, align {2}", name(type), place, slotBytes));
  }

  std::string shiftAmount(unsigned type, unsigned depth) {
    unsigned bits = scalars[type].number.bits;
    if (below(3))
      return constant(type, [&] { return APInt(bits, below(bits) & pick({~0U, ~7U})); });
    std::string any = value(type, depth);
    return emit(formatv("and {0} {1}, {2}", name(type), any,
                        constant(type, [&] { return APInt(bits, bits - 1); })));
  }

  std::string cast(unsigned type, unsigned depth) {
    unsigned from = below(4) + (below(6) ? type & firstFloat : ~type & firstFloat);
    unsigned fromBits = scalars[from].number.bits, toBits = scalars[type].number.bits;
    bool isFloat = type >= firstFloat, isSameKind = (from >= firstFloat) == isFloat;
    // LLVM rounds twice from f64 to 16 bits.
    if (isSameKind == (fromBits == toBits) || (isFloat && fromBits == 64 && toBits == 16))
      return operation(type, depth);
    const char *op = !isSameKind         ? "bitcast"
                     : fromBits > toBits ? (isFloat ? "fptrunc" : "trunc")
                     : isFloat           ? "fpext"
                                         : pick({"zext", "sext"});
    return emit(formatv("{0} {1} {2} to {3}", op, name(from), value(from, depth), name(type)));
  }

  std::string shuffle(unsigned type, unsigned depth) {
    std::string first = value(type, depth), second = value(type, depth);
    return emit(formatv("shufflevector {0} {1}, {0} {2}, {3} {4}", name(type), first, second,
                        name(2), constant(2, [&] { return APInt(32, below(2 * width)); })));
  }

  std::string operation(unsigned type, unsigned depth) {
    if (type != boolean && !below(4))
      return width > 1 && !below(3) ? shuffle(type, depth) : cast(type, depth);
    ArrayRef<StringRef> forms = type == boolean     ? ArrayRef(booleanForms).drop_back(!depth)
                                : type < firstFloat ? ArrayRef(integerForms)
                                                    : ArrayRef(floatForms);
    std::string form = choose(forms[below(forms.size())]);
    StringRef rest = form;
    return expand(rest, {type, below(4), firstFloat + below(4), boolean}, depth);
  }

  std::string choose(StringRef form) {
    auto [before, rest] = form.split('[');
    if (rest.empty())
      return form.str();
    auto [choices, after] = rest.split(']');
    auto options = to_vector(split(choices, '|'));
    std::string chosen = (before + options[below(options.size())]).str();
    return chosen + choose(after);
  }

  /// Emits the instruction that `form` has up to its end or a closing brace.
  std::string expand(StringRef &form, const std::array<unsigned, 4> &types, unsigned depth) {
    std::string text;
    while (!form.empty() && !form.consume_front("}")) {
      char next = form.front();
      form = form.drop_front();
      size_t which = StringRef("TIFB").find(next);
      if (which == StringRef::npos) {
        text += next == '{' ? expand(form, types, depth) : std::string(1, next);
        continue;
      }
      unsigned type = types[which];
      text += form.consume_front("~") ? "" : name(type) + " ";
      if (form.consume_front("#"))
        text += value(type, depth);
      else if (form.consume_front("!"))
        text += constant(type, [&] { return draw(type); });
      else if (form.consume_front("^"))
        text += shiftAmount(type, depth);
    }
    return emit(text);
  }

  std::mt19937_64 random;
  unsigned width;
  unsigned uniformPercent;
  std::string body;
  unsigned count = 0;
};

SmallVector<Constant *> elementsOf(Constant *value) {
  auto *vector = dyn_cast<FixedVectorType>(value->getType());
  SmallVector<Constant *> elements;
  for (unsigned i = 0; i < (vector ? vector->getNumElements() : 1); ++i)
    elements.push_back(vector ? value->getAggregateElement(i) : value);
  return elements;
}

/// Poison, the bits of a NaN, and where LLVM's code differs from its folder: it rounds twice in a
/// bf16 fma and from an integer to bf16, and adds +0 to a product that it narrows to f16.
bool isOpen(llvm::Instruction &instruction, ArrayRef<Constant *> operands, Constant *result) {
  auto *call = dyn_cast<IntrinsicInst>(&instruction);
  Intrinsic::ID intrinsic = call ? call->getIntrinsicID() : Intrinsic::not_intrinsic;
  auto has = [](Constant *value, auto test) {
    return any_of(elementsOf(value), std::mem_fn(test));
  };
  if (any_of(elementsOf(result), IsaPred<UndefValue>))
    return true;
  if (isa<BitCastInst>(instruction) || intrinsic == Intrinsic::copysign)
    return any_of(operands, [&](Constant *operand) { return has(operand, &Constant::isNaN); });
  if (isa<FPTruncInst>(instruction))
    return has(operands[0], &Constant::isNegativeZeroValue);
  return (intrinsic == Intrinsic::fma || isa<SIToFPInst, UIToFPInst>(instruction)) &&
         result->getType()->getScalarType()->isBFloatTy();
}

/// Evaluates a kernel's instructions for one thread.
struct Evaluator {
  /// What the slot that `pointer` names holds.
  Constant *read(Value *pointer, Type *type, ArrayRef<uint8_t> memory) const {
    auto *slot = cast<GetElementPtrInst>(pointer);
    size_t row = cast<ConstantInt>(slot->getOperand(1))->getZExtValue();
    size_t index = slot->getOperand(2)->getName() == "group" ? group : group + lane;
    ArrayRef<uint8_t> bytes = memory.slice((row * cases + index) * slotBytes, slotBytes);
    return ConstantFoldLoadFromConst(ConstantDataArray::get(type->getContext(), bytes), type,
                                     layout);
  }

  /// Null where the value is open.
  Constant *operator()(Value *value) const {
    if (auto *load = dyn_cast<LoadInst>(value))
      return read(load->getPointerOperand(), load->getType(), inputs);
    auto *instruction = dyn_cast<llvm::Instruction>(value);
    if (!instruction)
      return cast<Constant>(value);
    SmallVector<Constant *> operands;
    for (Value *operand : instruction->operands())
      if (!operands.emplace_back((*this)(operand)))
        return nullptr;
    Constant *result = ConstantFoldInstOperands(instruction, operands, layout);
    return result && !isOpen(*instruction, operands, result) ? result : nullptr;
  }

  const DataLayout &layout;
  ArrayRef<uint8_t> inputs;
  unsigned group;
  unsigned lane;
};

/// The expression, with the values that it takes.
void explain(raw_ostream &os, Value *value, const Evaluator &evaluate) {
  auto *instruction = dyn_cast<llvm::Instruction>(value);
  if (!instruction)
    return;
  if (!isa<LoadInst>(value))
    for (Value *operand : instruction->operands())
      explain(os, operand, evaluate);
  os << *value << "  ; " << *evaluate(value) << "\n";
}

/// Gives whether the value could be checked.
bool checkStore(StoreInst &store, const Evaluator &evaluate, ArrayRef<uint8_t> outputs) {
  Value *value = store.getValueOperand();
  Constant *expected = evaluate(value);
  if (!expected)
    return false;
  Constant *got = evaluate.read(store.getPointerOperand(), value->getType(), outputs);
  if (!equal(elementsOf(got), elementsOf(expected),
             [](Constant *a, Constant *b) { return a == b || (a->isNaN() && b->isNaN()); })) {
    std::string text;
    raw_string_ostream os(text);
    explain(os, value, evaluate);
    os << "but the emulator gave " << *got;
    ADD_FAILURE() << text;
  }
  return true;
}

void checkKernel(StringRef arch, unsigned seed, unsigned width, unsigned uniformPercent) {
  SCOPED_TRACE(formatv("seed {0}, width {1}, {2}% uniform", seed, width, uniformPercent).str());
  constexpr unsigned results = 48;
  Generator generator(seed, width, uniformPercent);
  std::string ir = generator.kernel(results);
  std::vector<uint8_t> inputs, outputs(results * cases * slotBytes);
  for (unsigned type = 0; type < boolean; ++type)
    while (inputs.size() < size_t(type + 1) * inputsPerType * cases * slotBytes) {
      APInt bits = generator.draw(type);
      for (unsigned shift = 0; shift < bits.getBitWidth(); shift += 8)
        inputs.push_back(bits.extractBitsAsZExtValue(8, shift));
    }
  bool isUniform = uniformPercent == 100;
  Dispatch dispatch = dispatchOf({bytesOf(inputs), bytesOf(outputs)},
                                 isUniform ? waveSizeOf(arch) : cases, isUniform ? cases : 1);
  ASSERT_TRUE(succeeds(run(compile(arch, ir), dispatch)));

  LLVMContext context;
  SMDiagnostic diagnostic;
  std::unique_ptr<Module> module = parseAssemblyString(ir, diagnostic, context);
  const testing::TestResult &report =
      *testing::UnitTest::GetInstance()->current_test_info()->result();
  unsigned checked = 0;
  for (llvm::Instruction &instruction : module->getFunction("k")->front())
    if (auto *store = dyn_cast<StoreInst>(&instruction))
      for (unsigned i = 0, failures = report.total_part_count();
           i < cases && failures == unsigned(report.total_part_count()); ++i)
        checked += checkStore(
            *store, {module->getDataLayout(), inputs, isUniform ? i : 0, isUniform ? 0 : i},
            outputs);
  EXPECT_GT(checked, results * cases / 3);
}

using Expressions = ChipTest;

TEST_P(Expressions, MatchTheConstantFolder) {
  static unsigned seed = 0;
  for (unsigned width : {1, 2, 4})
    for (unsigned uniformPercent : {15, 100})
      checkKernel(GetParam(), seed++, width, uniformPercent);
}

INSTANTIATE_TEST_SUITE_P(, Expressions, testing::ValuesIn(chips), chipName);
// RDNA 3.5 has the scalar floats of RDNA4 in the encodings of RDNA3.
INSTANTIATE_TEST_SUITE_P(Rdna35, Expressions, testing::Values("gfx1153"), chipName);

} // namespace
} // namespace chert::emulator::test
