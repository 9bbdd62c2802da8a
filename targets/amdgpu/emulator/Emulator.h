// Runs AMDGPU code objects on the host, and checks what hardware would let pass in silence.
// docs/emulator.md lists the checks and what is not modelled.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace chert::emulator {

/// An argument that the caller gives. Hidden arguments are the emulator's to fill.
struct Argument {
  /// Its place in the kernel-argument segment, in bytes.
  uint32_t offset = 0;
  uint32_t size = 0;
  /// An address in global memory, and not a plain value.
  bool isPointer = false;
};

/// What the metadata note says of a kernel.
struct Kernel {
  std::string name;
  std::vector<Argument> arguments;
  /// Where the last of `arguments` ends, or the whole block if the metadata lists none.
  uint32_t argumentBytes = 0;
  uint32_t staticLdsBytes = 0;
  /// For each lane.
  uint32_t scratchBytes = 0;
  uint32_t maxWorkgroupSize = 0;
  uint32_t waveSize = 0;
  /// The vector registers that a lane is allocated, and those that it spills.
  uint32_t registers = 0;
  uint32_t spills = 0;
};

/// Host memory that kernels see at `address`. An access that leaves `bytes` is a fault.
struct Buffer {
  uint64_t address = 0;
  llvm::MutableArrayRef<std::byte> bytes;
  /// For reports, such as "arg0". May be empty.
  std::string name;
  bool isReadOnly = false;
};

/// Buffers lie below this address, and above the first 4 GiB, which are the emulator's own.
constexpr uint64_t addressLimit = uint64_t(1) << 47;

/// A good address for the `index`th buffer, of up to 32 GiB, for an index below `bufferSlots`: far
/// from its neighbours, so that a stray access hits none, and just below a multiple of 4 GiB, so
/// that address arithmetic which drops a carry is caught.
constexpr uint64_t bufferAddress(uint64_t index) { return ((index + 1) << 36) - 256; }
constexpr uint64_t bufferSlots = (addressLimit >> 36) - 1;

struct Dispatch {
  std::string kernel;
  /// Workgroups, and threads in each.
  std::array<uint32_t, 3> grid{1, 1, 1};
  std::array<uint32_t, 3> block{1, 1, 1};
  uint32_t dynamicLdsBytes = 0;
  /// One value for each of the kernel's arguments, zero-extended to its size. Those left off the
  /// end are zero.
  std::vector<uint64_t> arguments;
  /// In place of `arguments`: the bytes of the kernel-argument segment, as HIP's `extra` has them.
  llvm::ArrayRef<std::byte> packedArguments;
  /// They must not overlap.
  std::vector<Buffer> buffers;
};

/// A sequence of instructions that a chip can get wrong. docs/hazards.md has the rules.
struct Hazard {
  /// Names the rule, the instructions, and the distance found and needed.
  std::string text;
  /// Of the instruction that can go wrong.
  uint64_t address = 0;
  /// It breaks a rule, but the timing of the instructions around it may well hide that. Code that
  /// others ship has many such.
  bool isLatent = false;
};

/// The hazards that do not stop a kernel from running.
enum class AllowedHazards : uint8_t { None, Latent, All };

/// The first hazard, and how many more there are.
std::string summarize(llvm::StringRef kernel, llvm::ArrayRef<Hazard> hazards);

/// How the waves of a workgroup take turns between two barriers. Only a kernel with a race can
/// tell.
enum class WaveOrder : uint8_t {
  /// Each runs all the way, the first one first. That is the faster.
  Ascending,
  /// One instruction each, which is nearer to what a chip does.
  ByTurns,
};

struct Options {
  AllowedHazards allowedHazards = AllowedHazards::None;
  /// Fill in the statistics. Counting bank conflicts slows a run down.
  bool statistics = false;
  /// Where to print the instructions of one wave, with the values that they leave.
  llvm::raw_ostream *trace = nullptr;
  /// That wave: its workgroup, counted with x fastest, and its place there.
  uint64_t tracedWorkgroup = 0;
  uint32_t tracedWave = 0;
  /// Instructions that one wave may execute before the kernel counts as a runaway. With 0, the
  /// limit grows with the size of the buffers.
  uint64_t instructionBudget = 0;
  WaveOrder order = WaveOrder::Ascending;
  /// Races in LDS go into the statistics, and the run goes on.
  bool allowsRaces = false;
};

enum class InstructionKind : uint8_t {
  Scalar,
  Vector,
  Matrix,
  ScalarMemory,
  VectorMemory,
  Lds,
  Branch,
  Wait,
  Barrier,
  Other,
};
constexpr unsigned instructionKindCount = unsigned(InstructionKind::Other) + 1;

llvm::StringRef kindName(InstructionKind kind);

struct LdsTraffic {
  uint64_t instructions = 0;
  uint64_t bytes = 0;
  /// Passes over the banks beyond the one that each phase of an access needs.
  uint64_t conflicts = 0;

  LdsTraffic &operator+=(const LdsTraffic &other);
};

/// One LDS instruction of the kernel.
struct LdsSite {
  std::string instruction;
  LdsTraffic traffic;
};

/// The addresses of two instructions that race, and a report of where they did.
using Races = std::map<std::pair<uint64_t, uint64_t>, std::string>;

/// Counts over all waves. They are not times.
struct Statistics {
  uint64_t waves = 0;
  std::array<uint64_t, instructionKindCount> instructions{};
  /// Two for each multiply-add in a matrix instruction.
  uint64_t matrixOperations = 0;
  uint64_t globalBytesRead = 0;
  uint64_t globalBytesWritten = 0;
  uint64_t scratchBytes = 0;
  LdsTraffic ldsReads;
  LdsTraffic ldsWrites;
  /// By address in the code object.
  std::map<uint64_t, LdsSite> ldsSites;
  Races races;

  Statistics &operator+=(const Statistics &other);
  /// A table for people, with the instructions that have bank conflicts.
  void print(llvm::raw_ostream &os) const;
};

class Sampler;

class CodeObject {
public:
  /// Keeps a copy of what it needs. An object that is malformed, or is for an unknown chip, is
  /// `Status::BadInput`.
  static llvm::Expected<std::unique_ptr<CodeObject>> load(llvm::StringRef elf);
  virtual ~CodeObject() = default;

  /// Such as "gfx942".
  virtual llvm::StringRef arch() const = 0;
  virtual llvm::ArrayRef<Kernel> kernels() const = 0;
  /// The error lists the kernels that there are.
  llvm::Expected<const Kernel &> kernel(llvm::StringRef name) const;
  /// Those on any path through one of `kernels()`, in the order of their addresses.
  virtual llvm::ArrayRef<Hazard> hazards(const Kernel &kernel) const = 0;

  /// Runs the workgroups through `llvm::parallel`; several threads may call it at once. A fault or
  /// a hazard in the kernel is `Status::Wrong`. An illegal launch, or reaching an instruction that
  /// is not modelled, is `Status::BadInput`. Of several faults, that of the first workgroup is
  /// reported.
  virtual llvm::Expected<Statistics> run(const Dispatch &dispatch,
                                         const Options &options = {}) const = 0;
  /// This object and the dispatch must outlive the result.
  virtual llvm::Expected<std::unique_ptr<Sampler>> sample(const Dispatch &dispatch) const = 0;
};

} // namespace chert::emulator
