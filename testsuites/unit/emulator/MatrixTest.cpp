// Each matrix instruction multiplies what is placed in its registers by the documented layouts, and
// by the tables of AMD's matrix instruction calculator where the corpus has one.
#include "testsuites/unit/emulator/Kernels.h"
#include "testsuites/unit/emulator/Numbers.h"

#include "llvm/Support/Regex.h"

#include <cmath>
#include <random>

using namespace llvm;

namespace chert::emulator::test {
namespace {

/// The kernel loads these registers of each lane, runs one instruction, and stores them again.
enum Register : uint8_t { A = 8, B = 16, C = 24, D = 40, ScaleA = 56, ScaleB = 57, End = 60 };

struct Placement {
  char matrix;
  unsigned row;
  unsigned column;
  unsigned lane;
  /// From the operand's first register.
  unsigned bit;
};

struct Multiplication {
  /// `name` is like v_mfma_f32_16x16x32_fp8_bf8.
  Multiplication(StringRef arch, StringRef name) : arch(arch), name(name) {
    SmallVector<StringRef> parts;
    Regex("_([a-z]+[0-9]+)_([0-9]+)x[0-9]+x([0-9]+)_?([a-z0-9]+)(_[fb][pf]8)?").match(name, &parts);
    d = typeNamed(parts[1]);
    parts[2].getAsInteger(10, side);
    parts[3].getAsInteger(10, depth);
    a = typeNamed(parts[4]);
    b = parts[5].empty() ? a : typeNamed(parts[5].drop_front());
    if (parts[4].starts_with("iu"))
      modifiers = "neg_lo:[1,1,0]";
  }

  NumberType typeNamed(StringRef word) const {
    std::string fnuz = arch == "gfx942" ? "FNUZ" : "";
    return NumberType(StringSwitch<std::string>(word)
                          .Cases({"fp8", "f8f6f4"}, fnuz.empty() ? "f8E4M3FN" : "f8E4M3FNUZ")
                          .Case("bf8", "f8E5M2" + fnuz)
                          .Case("xf32", "f32")
                          .Case("iu8", "i8")
                          .Case("iu4", "i4")
                          .Default(word.str()));
  }

  /// The group of lanes and the element in a lane that hold `k`.
  std::pair<unsigned, unsigned> placeOfK(unsigned k, unsigned bits) const {
    unsigned groups = waveSizeOf(arch) / side, share = depth / groups;
    if (arch == "gfx1100")
      return {0, k};
    if (arch == "gfx1201" && bits == 16)
      return {k / 4 % 2, k % 4 + k / 8 * 4};
    if (bits == 8 && share == 32)
      return {k / 16 % groups, k % 16 + 16 * (k / (16 * groups))};
    return {k / share, k % share};
  }

  std::vector<Placement> documentedLayout() const {
    std::vector<Placement> layout;
    unsigned groups = waveSizeOf(arch) / side, copies = arch == "gfx1100" ? 2 : 1;
    for (unsigned i = 0; i < side; ++i) {
      for (unsigned k = 0; k < depth * copies; ++k)
        for (bool isA : {true, false}) {
          unsigned bits = (isA ? a : b).bits;
          auto [group, element] = placeOfK(k % depth, bits);
          layout.push_back({isA ? 'A' : 'B', isA ? i : k % depth, isA ? k % depth : i,
                            i + side * (group + k / depth), element * bits});
        }
      for (unsigned row = 0; row < side; ++row)
        if (arch == "gfx1100")
          layout.push_back({'D', row, i, i + 16 * (row % 2), row / 2 * 32});
        else if (arch == "gfx1201")
          layout.push_back({'D', row, i, i + 16 * (row / 8), row % 8 * d.bits});
        else
          layout.push_back({'D', row, i, i + side * (row / 4 % groups),
                            (row % 4 + row / (4 * groups) * 4) * 32});
    }
    return layout;
  }

  std::string operand(unsigned first, unsigned count) const {
    return formatv("{0}[{1}:{2}]", arch == "gfx908" && first >= C ? 'a' : 'v', first,
                   first + count - 1);
  }

  std::string program() const {
    unsigned lanes = waveSizeOf(arch), share = side * depth / (arch == "gfx1100" ? 16 : lanes);
    unsigned results = side * side / lanes * (arch == "gfx1201" ? d.bits : 32) / 32;
    std::string before = formatv("v_mul_u32_u24 v0, {0}, v0\n", 4 * End), after;
    for (unsigned first = A; first < End; first += 4) {
      std::string registers = formatv("v[{0}:{1}]", first, first + 3);
      before += formatv("global_load_dwordx4 {0}, v0, s[20:21] offset:{1}\n", registers, 4 * first);
      after += formatv("global_store_dwordx4 v0, {0}, s[20:21] offset:{1}\n", registers, 4 * first);
    }
    before += "s_waitcnt 0\n";
    for (unsigned i = 0; i < results && arch == "gfx908"; ++i) {
      before += formatv("v_accvgpr_write_b32 a{0}, v{0}\n", C + i);
      after = formatv("v_accvgpr_read_b32 v{0}, a{0}\ns_nop 1\n", D + i).str() + after;
    }
    return formatv("{0}s_nop 0\n{1} {2}, {3}, {4}, {5} {6}\ns_nop 15\ns_nop 3\n{7}", before, name,
                   operand(D, results), operand(A, share * a.bits / 32),
                   operand(B, share * b.bits / 32), operand(C, results), modifiers, after);
  }

  StringRef arch;
  StringRef name;
  std::string modifiers;
  unsigned side = 0;
  unsigned depth = 0;
  NumberType a{"f32"};
  NumberType b{"f32"};
  NumberType d{"f32"};
  /// Which byte of each scale register counts, for a scaled instruction.
  std::optional<std::array<unsigned, 2>> scaleBytes;
  /// The bits of neg_lo and neg_hi, for floats.
  std::array<unsigned, 2> negations{};
};

class Trial {
public:
  Trial(const Multiplication &op, ArrayRef<Placement> layout)
      : op(op), layout(layout), lanes(waveSizeOf(op.arch), APInt(32 * End, 0)) {
    for (const Placement &place : layout) {
      const NumberType &type = place.matrix == 'A' ? op.a : place.matrix == 'B' ? op.b : op.d;
      // Every format holds these, and every sum of their products that the test meets.
      double drawn = int(random() % 5) - 2;
      double value =
          values.try_emplace({place.matrix, place.row, place.column}, drawn).first->second;
      unsigned first = place.matrix == 'A' ? A : place.matrix == 'B' ? B : C;
      lanes[place.lane].insertBits(type.encode(value), 32 * first + place.bit);
    }
    for (APInt &lane : lanes)
      for (unsigned byte = 4 * ScaleA; byte < 4 * (ScaleB + 1); ++byte)
        lane.insertBits(125 + random() % 5, 8 * byte, 8);
  }

  void check() {
    std::vector<uint32_t> memory;
    for (const APInt &lane : lanes)
      for (unsigned index = 0; index < End; ++index)
        memory.push_back(lane.extractBitsAsZExtValue(32, 32 * index));
    Outcome outcome =
        run(assemble(op.arch, op.program()), dispatchOf({bytesOf(memory)}, lanes.size()));
    ASSERT_TRUE(succeeds(outcome));
    EXPECT_EQ(outcome.statistics.matrixOperations, 2 * op.side * op.side * op.depth);
    for (const Placement &place : layout)
      if (place.matrix == 'D')
        ASSERT_EQ(op.d.decode(memory[place.lane * End + D + place.bit / 32] >> place.bit % 32),
                  expected(place.row, place.column))
            << "row " << place.row << ", column " << place.column;
  }

private:
  double scale(unsigned input, unsigned index, unsigned k) const {
    if (!op.scaleBytes)
      return 1;
    unsigned bit = 32 * (ScaleA + input) + 8 * (*op.scaleBytes)[input];
    return std::ldexp(1,
                      int(lanes[index + op.side * (k / 32)].extractBitsAsZExtValue(8, bit)) - 127);
  }

  double expected(unsigned row, unsigned column) const {
    double sum = values.at({'D', row, column});
    sum = op.negations[1] & 4 ? std::abs(sum) : sum;
    sum = op.negations[0] & 4 ? -sum : sum;
    auto sign = [&](unsigned k) { return llvm::popcount(op.negations[k % 2] & 3) == 1 ? -1 : 1; };
    for (unsigned k = 0; k < op.depth; ++k)
      sum += sign(k) * values.at({'A', row, k}) * scale(0, row, k) * values.at({'B', k, column}) *
             scale(1, column, k);
    return sum;
  }

  const Multiplication &op;
  ArrayRef<Placement> layout;
  std::mt19937 random;
  std::vector<APInt> lanes;
  std::map<std::tuple<char, unsigned, unsigned>, double> values;
};

std::vector<std::string> instructionsOf(StringRef arch) {
  std::vector<std::string> names;
  auto add = [&](std::initializer_list<const char *> shapes, ArrayRef<StringRef> types) {
    for (const char *shape : shapes)
      for (StringRef type : types)
        names.push_back(((isRdna(arch) ? "v_wmma_" : "v_mfma_") + Twine(shape) + type).str());
  };
  const std::array<StringRef, 4> eightBit = {"_fp8_fp8", "_fp8_bf8", "_bf8_fp8", "_bf8_bf8"};
  if (arch == "gfx908" || arch == "gfx90a")
    add({"f32_16x16x16f16", "f32_32x32x8f16", "f32_16x16x4f32", "f32_32x32x2f32", "f32_16x16x8bf16",
         "f32_32x32x4bf16", "i32_16x16x16i8", "i32_32x32x8i8"},
        {""});
  if (arch == "gfx90a")
    add({"f32_16x16x16", "f32_32x32x8"}, {"bf16_1k"});
  if (arch == "gfx942" || arch == "gfx950") {
    add({"f32_16x16x4_f32", "f32_32x32x2_f32", "i32_16x16x32_i8", "i32_32x32x16_i8"}, {""});
    add({"f32_16x16x16", "f32_32x32x8"}, {"_f16", "_bf16"});
    add({"f32_16x16x32", "f32_32x32x16"}, eightBit);
  }
  if (arch == "gfx942")
    add({"f32_16x16x8", "f32_32x32x4"}, {"_xf32"});
  if (arch == "gfx950") {
    add({"f32_16x16x32", "f32_32x32x16"}, {"_f16", "_bf16"});
    add({"i32_16x16x64_i8", "i32_32x32x32_i8", "f32_16x16x128_f8f6f4", "f32_32x32x64_f8f6f4"},
        {""});
  }
  if (arch == "gfx1100" || arch == "gfx1201")
    add({"f32_16x16x16_f16", "f32_16x16x16_bf16", "f16_16x16x16_f16", "bf16_16x16x16_bf16",
         "i32_16x16x16_iu8", "i32_16x16x16_iu4"},
        {""});
  if (arch == "gfx1201") {
    add({"f32_16x16x16"}, eightBit);
    add({"i32_16x16x32_iu4"}, {""});
  }
  return names;
}

TEST(Matrix, FollowsTheDocumentedLayouts) {
  for (const std::string &arch : chips)
    for (const std::string &name : instructionsOf(arch)) {
      SCOPED_TRACE(arch + " " + name);
      Multiplication op(arch, name);
      Trial(op, op.documentedLayout()).check();
    }
}

TEST(Matrix, FollowsTheCalculatorsTables) {
  auto instructions = corpusTable("matrix-layouts/cycles.csv", ',');
  if (instructions.empty())
    GTEST_SKIP() << "CHERT_SHARED names no corpus";
  for (const std::vector<std::string> &row : instructions) {
    SCOPED_TRACE(row[0] + " " + row[1]);
    std::vector<Placement> layout;
    for (const auto &cells : corpusTable("matrix-layouts/" + row[0] + "/" + row[1] + ".csv", ',')) {
      auto number = [&](unsigned column) { return unsigned(std::stoi(cells[column])); };
      layout.push_back({cells[0][0], number(2), number(3), number(4), 32 * number(5) + number(6)});
    }
    ASSERT_FALSE(layout.empty());
    Trial(Multiplication(row[0], row[1]), layout).check();
  }
}

TEST(Matrix, ScalesBlocksOfEveryPairOfFormats) {
  const std::array formats = {"f8E4M3FN", "f8E5M2", "f6E2M3FN", "f6E3M2FN", "f4E2M1FN"};
  for (unsigned a = 0; a < formats.size(); ++a)
    for (unsigned b = 0; b < formats.size(); ++b) {
      Multiplication op("gfx950", (a + b) % 2 ? "v_mfma_scale_f32_16x16x128_f8f6f4"
                                              : "v_mfma_scale_f32_32x32x64_f8f6f4");
      op.a = NumberType(formats[a]);
      op.b = NumberType(formats[b]);
      op.scaleBytes = {a % 4, b % 4};
      op.modifiers =
          formatv(", v{0}, v{1} op_sel:[{2},{3},0] op_sel_hi:[{4},{5},0] cbsz:{6} blgp:{7}",
                  +ScaleA, +ScaleB, a % 2, b % 2, a / 2 % 2, b / 2 % 2, a, b);
      SCOPED_TRACE(op.modifiers);
      Trial(op, op.documentedLayout()).check();
    }
}

TEST(Matrix, PutsHalvesWhereOpSelSays) {
  Multiplication op("gfx1100", "v_wmma_f16_16x16x16_f16");
  op.modifiers = "op_sel:[0,0,1]";
  std::vector<Placement> layout = op.documentedLayout();
  for (Placement &place : layout)
    place.bit += place.matrix == 'D' ? 16 : 0;
  Trial(op, layout).check();
}

TEST(Matrix, NegatesWhatItsModifiersName) {
  for (StringRef arch : {"gfx1100", "gfx1201"})
    for (auto [low, high] : {std::pair{4U, 0U}, {0U, 4U}, {4U, 4U}, {1U, 0U}, {0U, 2U}, {3U, 1U}}) {
      Multiplication op(arch, "v_wmma_f32_16x16x16_f16");
      op.negations = {low, high};
      op.modifiers = formatv("neg_lo:[{0},{1},{2}] neg_hi:[{3},{4},{5}]", low & 1, low >> 1 & 1,
                             low >> 2, high & 1, high >> 1 & 1, high >> 2);
      SCOPED_TRACE(op.modifiers);
      Trial(op, op.documentedLayout()).check();
    }
}

TEST(Matrix, ReportsInputsThatDoNotRepeatOnRdna3) {
  EXPECT_TRUE(fails(run(assemble("gfx1100", "v_wmma_f32_16x16x16_f16 v[16:23], v[0:7], v[8:15], 0"),
                        dispatchOf({}, 32)),
                    Status::Wrong, {"lanes 16 to 31 of v0"}));
}

TEST(Matrix, RefusesWhatItDoesNotModel) {
  for (const char *instruction : {"v_mfma_f32_4x4x4_16b_f16 a[0:3], v[0:1], v[2:3], 0",
                                  "v_mfma_f32_16x16x16_f16 a[0:3], v[0:1], v[2:3], 0 blgp:1",
                                  "v_mfma_f64_16x16x4_f64 a[0:7], v[0:1], v[2:3], 0"})
    EXPECT_TRUE(fails(run(assemble("gfx942", instruction), dispatchOf({}, 64)), Status::BadInput,
                      {instruction, "modelled"}));
}

} // namespace
} // namespace chert::emulator::test
