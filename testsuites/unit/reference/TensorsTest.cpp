#include "harness/tensors/Buffers.h"
#include "support/Failure.h"
#include "testsuites/unit/reference/Trial.h"

#include "llvm/ADT/APFloat.h"

#include <cmath>
#include <random>

namespace chert {
namespace {

using llvm::ArrayRef;

bool isSame(double a, double b) {
  return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
}

TEST(ElementType, QuickPathsAgreeWithAPFloat) {
  for (const char *name :
       {"f16", "bf16", "f8E4M3FN", "f8E5M2", "f8E4M3FNUZ", "f8E5M2FNUZ", "f4E2M1FN"}) {
    ElementType type = ElementType::named(name);
    for (uint64_t code = 0; code < 1U << type->bits; ++code) {
      double value = type.decode(code), tie = value / 2 + type.decode(code + 1) / 2;
      ASSERT_TRUE(isSame(
          value, llvm::APFloat(*type->semantics, llvm::APInt(type->bits, code)).convertToDouble()));
      for (double x : {tie, std::nextafter(tie, 0), -tie * 1.001})
        ASSERT_TRUE(isSame(type.round(x), type.decode(type.encode(x)))) << name << " " << x;
    }
  }
}

TEST(ElementType, IsTheSameHoweverItIsFound) {
  mlir::MLIRContext context;
  EXPECT_EQ(ElementType::of(mlir::Float32Type::get(&context)), ElementType::named("f32"));
  EXPECT_EQ(ElementType::ofDtype("F32"), ElementType::parse("f32"));
}

TEST(ElementType, TheTwoFp8FamiliesDiffer) {
  EXPECT_EQ(ElementType::named("f8E4M3FN").decode(0x40), 2);
  EXPECT_EQ(ElementType::named("f8E4M3FNUZ").decode(0x40), 1);
  EXPECT_TRUE(isSame(ElementType::named("f8E4M3FN").decode(0x80), -0.0));
  EXPECT_TRUE(std::isnan(ElementType::named("f8E4M3FNUZ").decode(0x80)));
  EXPECT_TRUE(std::isnan(ElementType::named("f8E8M0FNU").decode(0xFF)));
}

std::string copying(const std::string &from, const std::string &to) {
  return filled(R"(func.func @f(%x: !migraphx.shaped<$from>) -> !migraphx.shaped<$to> {
    %y = migraphx.convert %x : <$from> to <$to>
    return %y : !migraphx.shaped<$to> })",
                {{"from", from}, {"to", to}});
}

TEST(Buffers, FollowTheStridesAndPairUpNibbles) {
  Trial trial(copying("2x5x3xsi4, 1x0x4", "2x5x3xf16, 15x3x1"));
  EXPECT_EQ(trial.arg(0).shape, Shape({2, 1, 3}));
  assign(trial.arg(0), {1, 2, 3, 4, 5, -1});
  std::vector<Buffer> buffers = must(makeBuffers(trial.signature, trial.run.tensors));
  EXPECT_EQ(buffers[0].contents().array().vec(),
            std::vector<uint8_t>({0x41, 0x99, 0x52, 0x99, 0xF3}));
  EXPECT_EQ(buffers[1].contents().size(), 60);
}

/// The faults of a kernel that fills these slots of a 2x3 result with rows 4 elements apart.
std::string faultsOfWriting(const std::string &type, ArrayRef<int64_t> slots, uint8_t value) {
  Trial trial(copying("2x3x" + type + ", 3x1", "2x3x" + type + ", 4x1"));
  int64_t size = trial.result().type.hostBytes();
  must(runOnMarkedBuffers(trial.signature, trial.run, [&](ArrayRef<Buffer> buffers) {
    for (int64_t slot : slots)
      std::memset(buffers[1].contents().data() + slot * size, value, size);
    return llvm::Error::success();
  }));
  EXPECT_EQ(trial.run.faults.empty(), trial.verdict().summary.find(';') == std::string::npos);
  return trial.run.faults["result0"];
}

TEST(Buffers, MarkersShowWhatWasAndWasNotWritten) {
  for (const char *type : {"f32", "f16", "si8", "f8E4M3FNUZ"})
    for (uint8_t value : {0x00, 0xA5, 0x80}) {
      EXPECT_EQ(faultsOfWriting(type, {0, 1, 2, 4, 5, 6}, value), "");
      EXPECT_EQ(faultsOfWriting(type, {0, 1, 2, 4, 6}, value),
                "1 elements were never written, the first at [1, 1]");
      EXPECT_EQ(faultsOfWriting(type, {0, 1, 2, 3, 4, 5, 6}, value),
                "1 elements of the gaps were written, the first at offset 3");
      EXPECT_NE(faultsOfWriting(type, {0, 1, 2, 4, 5, 6, 7}, value).find("after the buffer"),
                std::string::npos);
      EXPECT_NE(faultsOfWriting(type, {-1, 0, 1, 2, 4, 5, 6}, value).find("before the buffer"),
                std::string::npos);
    }
}

TEST(Signature, RefusesWhatIsNoStaticTensor) {
  for (const char *type :
       {"tensor<?xf32>", "memref<4xf32>", "i7", "tensor<4xi7>", "tensor<1099511627776xf32>"}) {
    Session session;
    auto module =
        must(session.parse(filled("func.func @f(%x: $t) { return }", {{"t", type}}), "f"));
    EXPECT_EQ(takeFailure(signaturesOf(*module).takeError()).status, Status::BadInput) << type;
  }
}

llvm::Expected<RunFile> parseRun(llvm::StringRef bytes) {
  return RunFile::parse(llvm::MemoryBuffer::getMemBufferCopy(bytes));
}

std::string writtenRun() {
  Trial trial(copying("2x3xf8E5M2FNUZ, 3x1", "2x3xf32, 3x1"));
  trial.run.source = "caf\xC3\xA9 \"quoted\"\n";
  trial.run.notes["seed"] = "1";
  trial.run.faults["result0"] = "a fault";
  assign(trial.arg(0), {1.5});
  std::string bytes;
  llvm::raw_string_ostream os(bytes);
  must(trial.run.write(os));
  return bytes;
}

TEST(RunFile, KeepsEverything) {
  EXPECT_TRUE(RunFile::hasMagic(writtenRun()));
  RunFile run = must(parseRun(writtenRun()));
  EXPECT_EQ(run.source, "caf\xC3\xA9 \"quoted\"\n");
  EXPECT_EQ(run.notes.at("seed"), "1");
  EXPECT_EQ(run.faults.at("result0"), "a fault");
  EXPECT_EQ(describeTensor(run.tensors.at("arg0").shape, run.tensors.at("arg0").type),
            "2x3xf8E5M2FNUZ");
  EXPECT_EQ(run.tensors.at("arg0").at(5), 1.5);
}

TEST(RunFile, KeepsASourceThatIsTooLargeForTheHeader) {
  // It is under the limit until JSON has escaped it.
  RunFile run{.source = std::string(50'000'001, '"')};
  std::string bytes;
  llvm::raw_string_ostream os(bytes);
  must(run.write(os));
  RunFile read = must(parseRun(bytes));
  EXPECT_TRUE(read.source == run.source);
  EXPECT_TRUE(read.tensors.empty());
}

TEST(RunFile, WritesNothingThatItCannotRead) {
  RunFile run;
  HostTensor tensor = must(HostTensor::allocate(ElementType::named("f32"), Shape(16, 1)));
  for (int index = 0; index < 50'000; ++index)
    run.tensors.emplace("arg" + std::to_string(index), tensor);
  std::string bytes;
  llvm::raw_string_ostream os(bytes);
  EXPECT_EQ(takeFailure(run.write(os)).status, Status::BadInput);
  EXPECT_EQ(bytes, "");
}

TEST(RunFile, RefusesHostileHeaders) {
  for (
      const std::string &header : std::vector<std::string>{
          "[]", "{", std::string(100000, '['), R"({"a":1})",
          R"({"a":{"dtype":"F32","shape":[-1],"data_offsets":[0,4]}})",
          R"({"a":{"dtype":"F32","shape":[2],"data_offsets":[0,4]}})",
          R"({"a":{"dtype":"U8","shape":[4],"data_offsets":[4,8]}})",
          R"({"a":{"dtype":"F4","shape":[9],"data_offsets":[0,4]}})",
          R"({"a":{"dtype":"F4","shape":[4],"data_offsets":[0,4]}})",
          R"({"a":{"dtype":"C64","shape":[1],"data_offsets":[0,4]}})",
          R"({"a":{"dtype":"F64","shape":[4294967296,4294967296],"data_offsets":[0,0]}})",
          R"({"a":{"dtype":"U8","shape":[1099511627776],"data_offsets":[0,1099511627776]}})",
          R"({"a":{"dtype":"U8","shape":[4],"data_offsets":[0,4]},"__metadata__":{"chert.type.a":"f64"}})",
          R"({"a":{"dtype":"U8","shape":[4],"data_offsets":[0,4]},"__metadata__":{"chert.version":"3"}})"}) {
    uint64_t length = header.size();
    std::string file = std::string(reinterpret_cast<char *>(&length), 8) + header + "data";
    EXPECT_EQ(takeFailure(parseRun(file).takeError()).status, Status::BadInput)
        << header.substr(0, 99);
  }
}

TEST(RunFile, SurvivesTruncationAndDamage) {
  std::string whole = writtenRun();
  for (size_t size = 0; size < whole.size(); ++size)
    EXPECT_EQ(takeFailure(parseRun(whole.substr(0, size)).takeError()).status, Status::BadInput);
  std::mt19937 random(1);
  for (int trial = 0; trial < 2000; ++trial) {
    std::string damaged = whole;
    damaged[random() % whole.size()] = "0123456789-[]{},\"\\\xFF"[random() % 19];
    RunFile run = llvm::expectedToOptional(parseRun(damaged)).value_or(RunFile());
    for (const auto &[name, tensor] : run.tensors)
      EXPECT_EQ(tensor.size(), elementCount(tensor.shape)) << name;
  }
}

} // namespace
} // namespace chert
