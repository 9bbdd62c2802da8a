// The CUDA runtime against the stand-in, which logs each call and ends the process on a wrong one.
#include "support/Failure.h"
#include "targets/Device.h"

#include <gtest/gtest.h>

using namespace chert;

namespace {

constexpr const char *ptx = R"(.target sm_90a
.entry first(.param .u64 .ptr a, .param .u64 .ptr w, .param .align 64 .b8 m[128], .param .align 64 .b8 n[128]) {}
.entry second(.param .u64 .ptr w) {})";

class Cuda : public testing::Test {
protected:
  void SetUp() override {
    setenv("CHERT_CUDA_LIBRARY", STAND_IN, 1);
    setenv("STAND_IN_ARCH", "sm_90", 1);
    setenv("STAND_IN_LOG", "1", 1);
    testing::internal::CaptureStderr();
    device = llvm::cantFail(openDevice(llvm::cantFail(TargetId::parse("sm_90")), {}));
  }
  static std::string calls() { return testing::internal::GetCapturedStderr(); }

  std::unique_ptr<Device> device;
  std::vector<uint8_t> bytes = std::vector<uint8_t>(1 << 20);
  HostBuffer buffer{"arg0", bytes, 4096};
};

TEST_F(Cuda, LaunchesWithTensorMapsClustersAndEarlyStart) {
  TensorMap tiled{{0}, 2, {64, 100}, {128}, {32, 8}, {1, 1}, 64};
  TensorMap im2col{{0, 256}, 4,        {32, 6, 5, 2}, {128, 768, 3840}, {32, 64}, {1, 2, 2, 1},
                   128,      {-1, -2}, {0, 1}};
  ProgramFunction function{
      .workspaceBytes = 100,
      .launches = {{"first", 6, 384, 2, 1, 200'000, false, false, {{0}, {}}, {}, {tiled, im2col}},
                   {"second", 1, 32, 1, 1, 0, true, false, {{std::nullopt, 16}}}}};
  llvm::Error error = llvm::cantFail(device->load(ptx))->run(function, buffer);
  std::string log = calls();
  ASSERT_EQ(toString(std::move(error)), "");
  size_t at = 0;
  for (const char *line :
       {"cuLibraryLoadData\n", "cuMemcpyHtoD_v2\n", "cuTensorMapEncodeTiled\n",
        "2-byte elements, sizes [64, 100], strides [128], steps [1, 1], swizzle 64\n",
        "box [32, 8]\n", "cuTensorMapEncodeIm2col\n",
        "4-byte elements, sizes [32, 6, 5, 2], strides [128, 768, 3840], steps [1, 2, 2, 1]",
        "swizzle 128\n  corners [-1, -2] [0, 1], 32 channels, 64 pixels\n",
        "first: grid 6, block 384, shared 200000, attribute 4 = [2, 1, 1]\n",
        "second: grid 1, block 32, shared 0, attribute 6 = [1, 0, 0]\n", "cuStreamQuery\n",
        "cuMemcpyDtoH_v2\n", "cuMemFree_v2\n", "cuLibraryUnload\n"})
    ASSERT_NE(at = log.find(line, at), std::string::npos) << line << "is missing from\n" << log;
}

TEST_F(Cuda, TimesOneRunOverCopiesThatOverflowTheCache) {
  ProgramFunction function{
      .launches = {{.kernel = "second", .buffers = {{0}}}, {.kernel = "second", .buffers = {{0}}}}};
  std::unique_ptr<Executable> executable = llvm::cantFail(device->load(ptx));
  llvm::cantFail(executable->run(function, buffer));
  Seconds time = llvm::cantFail(
      llvm::cantFail(device->keep(buffer))->time(*executable, function, Seconds(0.01)));
  EXPECT_NE(calls().find("cuMemcpyDtoD_v2"), std::string::npos);
  EXPECT_NEAR(time.count(), 20e-6, 1e-9);
}

TEST_F(Cuda, ShowsTheCompilersLog) {
  Failure failure = takeFailure(device->load("no PTX").takeError());
  calls();
  EXPECT_EQ(failure.status, Status::Internal);
  EXPECT_TRUE(failure.text.ends_with("(cuLibraryLoadData gave 218)\nptxas fatal: no target"))
      << failure.text;
}

} // namespace
