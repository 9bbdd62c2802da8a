#include "targets/amdgpu/emulator/Launch.h"

#include "targets/amdgpu/emulator/Wave.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringSwitch.h"

using namespace llvm;
using namespace llvm::amdhsa;

namespace chert::emulator {
namespace {

/// One wave of a sound kernel does little for each byte that it is given.
constexpr uint64_t baseBudget = 1 << 24, budgetPerByte = 16;

uint64_t volume(const std::array<uint32_t, 3> &sizes) {
  return SaturatingMultiply<uint64_t>(uint64_t(sizes[0]) * sizes[1], sizes[2]);
}

void put(MutableArrayRef<std::byte> bytes, Argument place, uint64_t value) {
  std::memcpy(bytes.data() + place.offset, &value, std::min<size_t>(place.size, sizeof value));
}

unsigned rankOf(const Dispatch &dispatch) {
  unsigned rank = 3;
  while (rank > 1 && dispatch.grid[rank - 1] == 1 && dispatch.block[rank - 1] == 1)
    --rank;
  return rank;
}

uint64_t hiddenValue(StringRef kind, const Dispatch &dispatch) {
  unsigned axis = std::min(unsigned(kind.back() - 'x'), 2U);
  return StringSwitch<uint64_t>(kind)
      .StartsWith("hidden_block_count_", dispatch.grid[axis])
      .StartsWith("hidden_group_size_", dispatch.block[axis])
      .Case("hidden_grid_dims", rankOf(dispatch))
      .Case("hidden_dynamic_lds_size", dispatch.dynamicLdsBytes)
      .Case("hidden_shared_base", ldsAperture >> 32)
      .Case("hidden_private_base", scratchAperture >> 32)
      .Default(0);
}

bool startsBefore(const Buffer &a, const Buffer &b) { return a.address < b.address; }

Error validateBuffers(std::vector<Buffer> buffers) {
  sort(buffers, startsBefore);
  uint64_t free = uint64_t(1) << 32;
  for (const Buffer &buffer : buffers) {
    if (buffer.address < free || buffer.address > addressLimit - buffer.bytes.size())
      return badInput("the buffer at {0:x} overlaps another, or lies outside the address space",
                      buffer.address);
    free = buffer.address + buffer.bytes.size();
  }
  return Error::success();
}

} // namespace

Error Launch::validate(const Image &image, const Kernel &kernel, const Dispatch &dispatch) {
  auto [x, y, z] = dispatch.grid;
  if (!volume(dispatch.grid) || x > INT32_MAX || y > UINT16_MAX || z > UINT16_MAX ||
      uint64_t(x) * dispatch.block[0] > UINT32_MAX)
    return badInput("cannot launch a grid of {0} x {1} x {2} workgroups", x, y, z);
  if (uint64_t threads = volume(dispatch.block); !threads || threads > kernel.maxWorkgroupSize)
    return badInput("kernel '{0}' takes 1 to {1} threads a workgroup, not {2}", kernel.name,
                    kernel.maxWorkgroupSize, threads);
  const Processor &processor = *image.processor;
  if (uint64_t lds = uint64_t(kernel.staticLdsBytes) + dispatch.dynamicLdsBytes;
      lds > processor.isa.ldsBytes)
    return badInput("kernel '{0}' needs {1} bytes of LDS; {2} has {3}", kernel.name, lds,
                    processor.name, processor.isa.ldsBytes);
  if (dispatch.arguments.size() > kernel.arguments.size())
    return badInput("kernel '{0}' takes {1} arguments, not {2}", kernel.name,
                    kernel.arguments.size(), dispatch.arguments.size());
  if (!dispatch.packedArguments.empty() && dispatch.packedArguments.size() < kernel.argumentBytes)
    return badInput("kernel '{0}' takes {1} bytes of arguments, not {2}", kernel.name,
                    kernel.argumentBytes, dispatch.packedArguments.size());
  return validateBuffers(dispatch.buffers);
}

Launch::Launch(const Image &image, unsigned kernelIndex, const Code &code, const Dispatch &dispatch,
               const Options &options)
    : isa(image.processor->isa), kernel(image.kernels[kernelIndex]), code(code), dispatch(dispatch),
      options(options), threads(volume(dispatch.block)), workgroups(volume(dispatch.grid)),
      ldsBytes(kernel.staticLdsBytes + dispatch.dynamicLdsBytes),
      instructionBudget(options.instructionBudget), entry(image.entries[kernelIndex]) {
  if (!instructionBudget) {
    instructionBudget = baseBudget;
    for (const Buffer &buffer : dispatch.buffers)
      instructionBudget += budgetPerByte * buffer.bytes.size();
  }
  allocateRegisters(image);
  fillArguments();
  fillPacket();
  mapMemory(image);
  chooseUserScalars();
}

bool Launch::namesAccumulators(const Image &image) const {
  uint64_t end = image.codeEnd;
  for (const Entry &other : image.entries)
    end = other.address > entry.address ? std::min(end, other.address) : end;
  return any_of(code.all(), [&](const Instruction &each) {
    return each.address >= entry.address && each.address < end && each.namesAccumulators;
  });
}

void Launch::allocateRegisters(const Image &image) {
  const kernel_descriptor_t &descriptor = entry.descriptor;
  unsigned total = entry.vgprs;
  unsigned plain = std::min(total, reg::a0), accumulators = isa.hasAccumulatorFile ? plain : 0;
  if (isa.hasUnifiedFile) {
    plain = 4 * (1 + field(descriptor.compute_pgm_rsrc3, COMPUTE_PGM_RSRC3_GFX90A_ACCUM_OFFSET));
    // The registers from there on have two names. A kernel may use either, but not both.
    plain = std::min(namesAccumulators(image) ? plain : reg::a0, total);
    accumulators = std::min(total - plain, reg::a0);
  }
  allocated = {{{0, uint16_t(plain)}, {reg::a0, uint16_t(accumulators)}}};
  for (RegisterRange range : allocated)
    missing.insert(RegisterRange{uint16_t(range.end()), uint16_t(reg::a0 - range.count)});
}

void Launch::fillArguments() {
  // Compilers widen their loads of the last arguments, since the segment is padded.
  arguments.resize(alignTo(entry.segmentBytes, 16) + 16);
  if (!dispatch.packedArguments.empty())
    copy(dispatch.packedArguments.take_front(kernel.argumentBytes), arguments.begin());
  for (auto [value, place] : zip_first(dispatch.arguments, kernel.arguments))
    put(arguments, place, value);
  for (const HiddenArgument &hidden : entry.hidden)
    put(arguments, hidden.place, hiddenValue(hidden.kind, dispatch));
}

/// An hsa_kernel_dispatch_packet_t.
void Launch::fillPacket() {
  put(packet, {2, 2}, rankOf(dispatch));
  for (unsigned axis = 0; axis < 3; ++axis) {
    put(packet, {4 + 2 * axis, 2}, dispatch.block[axis]);
    put(packet, {12 + 4 * axis, 4}, uint64_t(dispatch.grid[axis]) * dispatch.block[axis]);
  }
  put(packet, {24, 4}, kernel.scratchBytes);
  put(packet, {28, 4}, ldsBytes);
  put(packet, {40, 8}, argumentAddress);
}

void Launch::mapMemory(const Image &image) {
  // The image is shared between launches; being read-only keeps it constant.
  auto *loaded = reinterpret_cast<std::byte *>(const_cast<uint8_t *>(image.memory.data()));
  buffers = {{packetAddress, packet, "the dispatch packet", true},
             {argumentAddress, arguments, "the kernel's arguments", true},
             {imageAddress, {loaded, image.memory.size()}, "the code object", true}};
  append_range(buffers, dispatch.buffers);
  sort(buffers, startsBefore);
}

void Launch::chooseUserScalars() {
  const kernel_descriptor_t &descriptor = entry.descriptor;
  // In the order of their enable bits: the scratch descriptor, the packet, the queue, the
  // arguments, the dispatch's id, the base of flat scratch, and the size of scratch.
  const SmallVector<uint32_t, 4> fields[] = {{scratchAddress, 0, UINT32_MAX, 0},
                                             {packetAddress, 0},
                                             {0, 0},
                                             {argumentAddress, 0},
                                             {0, 0},
                                             {scratchAddress, 0},
                                             {kernel.scratchBytes}};
  for (auto [bit, words] : enumerate(fields))
    if (descriptor.kernel_code_properties >> bit & 1)
      append_range(userScalars, words);

  size_t first = field(descriptor.kernarg_preload, KERNARG_PRELOAD_SPEC_OFFSET);
  size_t count = field(descriptor.kernarg_preload, KERNARG_PRELOAD_SPEC_LENGTH);
  for (size_t word = first; word < std::min(first + count, arguments.size() / 4); ++word)
    std::memcpy(&userScalars.emplace_back(), &arguments[4 * word], 4);
  userScalars.resize(
      field(descriptor.compute_pgm_rsrc2, COMPUTE_PGM_RSRC2_GFX6_GFX120_USER_SGPR_COUNT), junk);
}

const Buffer &Launch::bufferNear(uint64_t address) const {
  return *std::prev(std::partition_point(buffers.begin() + 1, buffers.end(),
                                         [&](const Buffer &b) { return b.address <= address; }));
}

std::array<uint32_t, 3> Launch::coordinates(uint64_t workgroup) const {
  uint64_t x = dispatch.grid[0], y = dispatch.grid[1];
  return {uint32_t(workgroup % x), uint32_t(workgroup / x % y), uint32_t(workgroup / x / y)};
}

void Launch::setWorkgroupIds(Wave &wave, uint64_t workgroup) const {
  uint32_t enabled = entry.descriptor.compute_pgm_rsrc2;
  std::array<uint32_t, 3> id = coordinates(workgroup);
  unsigned next = reg::s0 + userScalars.size();
  if (isa.hasArchitectedIds) {
    wave.s(reg::ttmp0 + 7) = id[1] | id[2] << 16;
    wave.s(reg::ttmp0 + 8) = wave.index << 25;
    wave.s(reg::ttmp0 + 9) = id[0];
    return;
  }
  for (unsigned axis = 0; axis < 3; ++axis)
    if (enabled & COMPUTE_PGM_RSRC2_ENABLE_SGPR_WORKGROUP_ID_X << axis)
      wave.s(next++) = id[axis];
  if (enabled & COMPUTE_PGM_RSRC2_ENABLE_SGPR_WORKGROUP_INFO)
    wave.s(next++) = uint32_t(wave.index == 0) << 31 | divideCeil(threads, wave.size);
  // The wave's offset into scratch: each has its own here.
  if (enabled & COMPUTE_PGM_RSRC2_ENABLE_PRIVATE_SEGMENT && !isa.hasArchitectedScratch)
    wave.s(next) = 0;
}

void Launch::setThreadIds(Wave &wave) const {
  unsigned first = wave.index * wave.size, count = std::min(wave.size, threads - first);
  unsigned axes = 1 + std::min(2U, field(entry.descriptor.compute_pgm_rsrc2,
                                         COMPUTE_PGM_RSRC2_ENABLE_VGPR_WORKITEM_ID));
  const std::array<uint32_t, 3> &block = dispatch.block;
  std::array<uint32_t, 3> id{first % block[0], first / block[0] % block[1],
                             first / block[0] / block[1]};
  for (unsigned lane = 0; lane < count; ++lane) {
    wave.v(0)[lane] = id[0];
    for (unsigned axis = 1; axis < axes; ++axis)
      if (isa.packsIds)
        wave.v(0)[lane] |= id[axis] << 10 * axis;
      else
        wave.v(axis)[lane] = id[axis];
    for (unsigned axis = 0; axis < 3 && ++id[axis] == block[axis]; ++axis)
      id[axis] = 0;
  }
  wave.setPair(reg::exec, maskTrailingOnes<uint64_t>(count));
}

void Launch::start(Wave &wave, uint64_t workgroup) const {
  for (RegisterRange range : allocated)
    for (unsigned index = range.first; index < range.end(); ++index)
      wave.v(index).fill(junk);
  fill(wave.scratch, junk);
  wave.scalars.fill(junk);
  wave.setPair(reg::scc, 0);
  copy(userScalars, wave.scalars.begin());
  setWorkgroupIds(wave, workgroup);
  setThreadIds(wave);
  wave.scoreboard.reset(missing, isa.isRdna ? 6 : 4);
  wave.signalled.reset();
  wave.executed = 0;
  wave.indexesRegisters = false;
  wave.state = Wave::State::Running;

  static const Instruction descriptor{.text = ".amdhsa_kernel"};
  wave.current = &descriptor;
  wave.jump(entry.startAddress);
  // MODE has the rounding and denormal fields, DX10_CLAMP, IEEE and FP16_OVFL of the descriptor.
  uint32_t rsrc1 = entry.descriptor.compute_pgm_rsrc1;
  wave.setMode((rsrc1 >> 12 & 0xFF) | (rsrc1 >> 21 & 1) << 8 | (rsrc1 >> 23 & 1) << 9 |
               (rsrc1 >> 26 & 1) << 23);
}

} // namespace chert::emulator
