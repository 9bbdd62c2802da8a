// Makes code objects for the tests from LLVM IR or assembly, and runs them.
#pragma once

#include "support/Failure.h"
#include "targets/Backend.h"
#include "targets/Target.h"
#include "targets/amdgpu/emulator/Emulator.h"

#include <gtest/gtest.h>

namespace chert::emulator::test {

inline const std::vector<std::string> chips = {"gfx908",  "gfx90a",  "gfx942", "gfx950",
                                               "gfx1030", "gfx1100", "gfx1201"};

inline bool isRdna(llvm::StringRef arch) { return arch.starts_with("gfx1"); }
inline unsigned waveSizeOf(llvm::StringRef arch) { return isRdna(arch) ? 32 : 64; }

/// A test that runs for each chip.
using ChipTest = testing::TestWithParam<std::string>;
inline std::string chipName(const testing::TestParamInfo<std::string> &info) { return info.param; }

inline const Target &amdgpu() {
  return Target::of(*llvm::cantFail(TargetId::parse("gfx942")).chip);
}

/// With all of the chip's features. The repairs keep hazards out of the code.
std::string compile(llvm::StringRef arch, llvm::StringRef ir,
                    llvm::ArrayRef<Repair> repairs = amdgpu().repairs());

/// A kernel "k" that runs `body` with its two pointers in s[20:21] and s[22:23], the workgroup's id
/// in s24 and the thread's in v0. It has 64 vector registers, and as many accumulators on CDNA.
std::string assemble(llvm::StringRef arch, llvm::StringRef body);

template <typename T>
llvm::MutableArrayRef<std::byte> bytesOf(std::vector<T> &values) {
  return {reinterpret_cast<std::byte *>(values.data()), values.size() * sizeof(T)};
}

/// Of kernel "k", with the buffers as its arguments.
Dispatch dispatchOf(llvm::ArrayRef<llvm::MutableArrayRef<std::byte>> buffers, uint32_t threads,
                    uint32_t workgroups = 1, uint32_t ldsBytes = 0);

struct Outcome {
  Status status = Status::Right;
  std::string message;
  Statistics statistics;
};

/// Those of kernel "k", a line each.
std::string hazardsIn(llvm::StringRef elf);

Outcome run(llvm::StringRef elf, const Dispatch &dispatch, const Options &options = {});

testing::AssertionResult succeeds(const Outcome &outcome);
/// With that status, and a message that has each of `parts`.
testing::AssertionResult fails(const Outcome &outcome, Status status,
                               llvm::ArrayRef<llvm::StringRef> parts);

/// The rows of a table in the shared corpus, without its heading; none without CHERT_SHARED.
std::vector<std::vector<std::string>> corpusTable(const llvm::Twine &path, char separator);
/// Empty if it is not there.
std::string corpusFile(const llvm::Twine &path);

} // namespace chert::emulator::test
