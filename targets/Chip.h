// A chip is a row of numbers and capabilities. Passes ask for those, never for a name.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

namespace chert {

struct Costs;

enum class Vendor : uint8_t { Amd, Nvidia };

enum class Capability : uint8_t {
  Mfma,               ///< CDNA's matrix instructions, from f32 to i8.
  MfmaBf16x4,         ///< MFMA on four bf16 a lane, not two.
  MfmaI8x4,           ///< MFMA on four i8 a lane, which later chips dropped with bf16 pairs.
  MfmaI8x8,           ///< MFMA on eight i8 a lane.
  MfmaWide,           ///< MFMA on 16 bytes a lane.
  Wmma,               ///< RDNA's matrix instructions.
  WmmaUnrepeated,     ///< WMMA whose half-waves hold different K, not the same.
  Wgmma,              ///< Asynchronous matrix instructions that read shared memory.
  Dot,                ///< Per-lane dot products of f16 and i8.
  Fp8Fnuz,            ///< Matrix instructions and conversions for the FNUZ 8-bit floats.
  Fp8Ocp,             ///< The same for the OCP ones.
  ScaledMatrix,       ///< Matrix instructions on fp4 and fp8 with block scales.
  ScalingConversions, ///< Conversions of small floats that apply a scale.
  Bf16Conversions,    ///< Rounding of f32 to bf16 in one instruction.
  DirectToLds,        ///< Loads of 4 bytes a lane straight into shared memory.
  WideDirectToLds,    ///< The same with 16 bytes.
  TransposingReads,   ///< Shared-memory reads that transpose 16-bit elements between lanes.
  LaneSwaps,          ///< Lanes 16 or 32 apart trade registers in one instruction.
  TensorCopies,       ///< TMA, with clusters and multicast.
  MmaSync,            ///< NVIDIA's matrix instructions on registers, with ldmatrix and cp.async.
  FullRateMma, ///< Matrix instructions on narrow types take their rows' cycles, not twice that.
  UnifiedRegisters, ///< An MFMA's accumulator may be in VGPRs, which share one file with the AGPRs.
  StoreMatrix,      ///< stmatrix.
  PingPong,         ///< Waves of a SIMD alternate well at its matrix unit, given priorities.
  EarlyLaunch,      ///< A kernel may start while the one before it ends.
  UnalignedAccess,  ///< Wide global accesses need only their element's alignment.
};
constexpr unsigned capabilityCount = unsigned(Capability::UnalignedAccess) + 1;

/// The spelling that suites and `--list-archs` use.
llvm::StringRef capabilityName(Capability capability);

/// On every chip.
constexpr int64_t mostThreadsInWorkgroup = 1024;

/// What the chips of one design share.
struct Architecture {
  Vendor vendor;
  int64_t waveSize;
  /// Shared memory that one workgroup may use, and that a compute unit has.
  int64_t sharedBytes;
  int64_t sharedBytesPerUnit;
  /// Shared memory that the system reserves for each workgroup.
  int64_t reservedSharedBytes;
  /// Bytes of shared memory that one pass over the banks serves.
  int64_t bankBytes;
  /// 32-bit registers that one lane may use for any value, and that the lanes of a SIMD's waves
  /// share. A lane's AGPRs are not among the first: they hold only accumulators.
  int64_t registersPerLane;
  int64_t registersPerSimd;
  /// The deepest pipeline of asynchronous copies. More than 2 needs a wait that can leave some
  /// groups pending.
  int64_t mostCopyStages;
  const Costs &costs;
  uint32_t capabilities;
};

struct Chip : Architecture {
  llvm::StringRef name;
  /// The compute units of the best-known GPU with this chip. On RDNA they are workgroup processors.
  int64_t computeUnits;
  int64_t chiplets;

  bool has(Capability capability) const { return (capabilities >> unsigned(capability) & 1) != 0; }
  /// Whether half of a lane's registers can hold only accumulators.
  bool hasAccumulatorFile() const {
    return has(Capability::Mfma) && !has(Capability::UnifiedRegisters);
  }
};

llvm::ArrayRef<Chip> allChips();

/// A chip, and the `sramecc` and `xnack` settings that its code is built for.
struct TargetId {
  const Chip *chip;
  /// Such as "sramecc+", in alphabetical order.
  llvm::SmallVector<std::string, 2> settings;

  /// Reads "gfx942", "sm_90" or "amdgcn-amd-amdhsa:gfx90a:sramecc+:xnack-".
  static llvm::Expected<TargetId> parse(llvm::StringRef text);
  /// Without the triple: "gfx90a:sramecc+:xnack-".
  std::string str() const;
};

} // namespace chert
