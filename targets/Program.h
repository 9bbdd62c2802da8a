// A compiled program as plain data: all that a host needs to run it.
#pragma once

#include "dialect/rock/Size.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/Error.h"

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace chert {

/// The values of a function's symbols in one call. Unlike `Size::substitute`, this builds no sizes,
/// and so is quick enough for each launch.
struct SizeValues {
  llvm::ArrayRef<Symbol> symbols;
  llvm::ArrayRef<int64_t> values;

  int64_t of(const Size &size) const { return size.isStatic() ? size.constant() : evaluate(size); }
  llvm::SmallVector<int64_t> of(const Sizes &sizes) const;

private:
  int64_t evaluate(const Size &size) const;
};

/// An address: `offset` bytes into one of the function's buffers, into its workspace, or into the
/// memory that its setup fills.
struct BufferRef {
  /// Counts the function's arguments, then its results. Absent for the other two.
  std::optional<unsigned> argument;
  Size offset;
  bool isPrepared = false;

  bool operator==(const BufferRef &) const = default;
};

/// The parameters of a TMA descriptor, which the host encodes with
/// `cuTensorMapEncodeTiled` or `cuTensorMapEncodeIm2col`. Lists start at the innermost axis.
/// Elements are unsigned integers, there is no interleave, and outside the tensor lies zero.
struct TensorMap {
  BufferRef base;
  int64_t elementBytes = 0;
  Sizes sizes;
  /// In bytes, for every axis but the innermost.
  Sizes strides;
  /// For im2col: channels per pixel, then pixels per column.
  llvm::SmallVector<int64_t> box;
  llvm::SmallVector<int64_t> elementStrides;
  /// 0, 32, 64 or 128.
  int64_t swizzleBytes = 0;
  /// The corners of the pixel box, for im2col alone.
  Sizes lowerCorner;
  Sizes upperCorner;

  bool operator==(const TensorMap &) const = default;
};

/// What a compiled kernel takes of a compute unit. PTX leaves the registers to the driver's
/// assembler, so there they are not known.
struct KernelResources {
  /// The vector registers of a lane, and those that are spilled.
  std::optional<int64_t> registers, spills;
  /// Shared memory that the kernel declares itself.
  std::optional<int64_t> staticSharedBytes;
  /// Workgroups that fit one compute unit.
  std::optional<int64_t> occupancy;
};

/// How to launch a kernel from another compiler, beyond what chert's own need.
struct ForeignLaunch {
  /// The y and z of the grid and of the block.
  std::array<int64_t, 2> grid{1, 1}, block{1, 1};
  /// If not empty, the argument block, and where in it the pointer to each buffer goes.
  std::vector<std::byte> arguments;
  llvm::SmallVector<uint32_t> pointerOffsets;
};

/// The kernel's parameters are a pointer for each buffer, an i64 for each scalar, then each tensor
/// map by value.
struct Launch {
  std::string kernel;
  /// Workgroups, and threads in each. Both are one-dimensional.
  Size grid = 1;
  int64_t block = 1;
  /// Workgroups in a cluster. The kernel's own directive states it too.
  int64_t cluster = 1;
  /// Workgroups that the kernel leaves registers for on one compute unit.
  int64_t occupancy = 1;
  /// Dynamic shared memory, which the launch must ask for.
  int64_t sharedBytes = 0;
  /// The kernel itself waits for the one before it in the stream, so it may be launched early
  /// (CUDA's programmatic stream serialisation).
  bool mayStartEarly = false;
  /// It need run only once, before the first call. Such launches come first.
  bool isSetup = false;
  llvm::SmallVector<BufferRef> buffers;
  Sizes scalars;
  std::vector<TensorMap> tensorMaps;
  /// The offset and size of each value in the workspace that no later launch reads.
  llvm::SmallVector<std::pair<Size, Size>> freedWorkspace;
  KernelResources resources;
  /// Where in the input the ops stand that it computes, each as `file:line:column`.
  std::vector<std::string> source;
  ForeignLaunch foreign;

  /// Fails if a device cannot launch it at these sizes.
  llvm::Error checkLimits(const SizeValues &sizes) const;
};

/// One function of the source problem. Its launches run in order. Every buffer and the workspace
/// must be aligned to 16 bytes, or with `--one-launch` to its elements.
struct ProgramFunction {
  std::string name;
  /// The `perf_config` of its first matmul, or empty if it has none.
  std::string perfConfig;
  Size workspaceBytes;
  std::vector<Launch> launches;
  /// The results that the host must set to zero first, which only `--one-launch` gives.
  llvm::SmallVector<unsigned> zeroedResults;
  /// What the setup leaves for every call.
  int64_t preparedBytes = 0;

  llvm::ArrayRef<Launch> setup() const {
    return llvm::ArrayRef(launches).take_while([](const Launch &launch) { return launch.isSetup; });
  }
  llvm::ArrayRef<Launch> eachCall() const {
    return llvm::ArrayRef(launches).drop_front(setup().size());
  }
  /// Of static sizes, for a device that keeps the prepared memory behind the workspace.
  int64_t scratchBytes() const { return workspaceBytes.value() + preparedBytes; }

  /// The function for these values of its symbols, without the launches that then have no
  /// workgroup. A device runs only one whose sizes are all static.
  llvm::Expected<ProgramFunction> at(const Size::Values &values) const;
};

struct Program {
  std::string arch;
  /// An AMD code object, or PTX text.
  std::string object;
  /// The problem that was compiled, as MLIR text.
  std::string source;
  std::vector<ProgramFunction> functions;
};

} // namespace chert
