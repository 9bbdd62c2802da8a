#include "targets/amdgpu/emulator/Wave.h"

#include "targets/amdgpu/emulator/Workgroup.h"

using namespace llvm;

namespace chert::emulator {

Wave::Wave(Workgroup &group, unsigned index)
    : group(group), index(index), size(group.launch.kernel.waveSize),
      allLanes(maskTrailingOnes<uint64_t>(size)),
      vectors(std::make_unique_for_overwrite<Lanes[]>(reg::s0 + reg::widest)),
      scratch(size * divideCeil(group.launch.kernel.scratchBytes, 4)) {}

uint64_t Wave::run(uint64_t limit) {
  auto &counts = group.statistics.instructions;
  uint64_t count = 0;
  for (; state == State::Running && count < limit; ++count) {
    ++counts[unsigned(fetch().kind)];
    if (current->uses.intersects(scoreboard.blocked())) [[unlikely]]
      reportBlockedUse();
    else
      current->action(*this);
  }
  return count;
}

void Wave::indexCurrent() {
  if (current->kind == InstructionKind::Vector)
    current = &group.launch.code.indexed(*current, s(reg::m0));
}

void Wave::setMode(uint32_t value) {
  constexpr uint32_t rounding = 0xF, otherDenormals = 0xC0, clampsHalves = 1 << 23;
  unsigned singleDenormals = value >> 4 & 3;
  if (value & (rounding | clampsHalves) || ~value & otherDenormals || singleDenormals % 3)
    refuse(formatv("the floating-point mode {0:x} is not modelled", value));
  mode = value;
}

void Wave::jump(uint64_t address) {
  next = group.launch.code.at(address);
  if (!next)
    fault("jumps to {0:x}, where no instruction starts", address);
}

Ticket Wave::issue(Queue queue, RegisterRange results) {
  // A load may follow another into one register only if they complete in order.
  for (unsigned index = results.first; index < results.end(); ++index)
    if (scoreboard.blocked().contains(index) &&
        (queue == Queue::Scalar || group.launch.missing.contains(index) ||
         scoreboard.claim(index).ticket.queue != queue))
      reportBlocked(index);
  return scoreboard.issue(queue, current, results);
}

void Wave::stop(Status status, const Twine &message) {
  state = State::Faulted;
  group.fail(status, formatv("wave {0}: {1} {2}", index, current->describe(), message.str()));
}

void Wave::reportBlocked(unsigned index) {
  if (group.launch.missing.contains(index))
    fault("uses {0}, which the kernel's descriptor does not allocate", reg::name(index));
  else
    fault("uses {0} before its load, {1}, was waited for", reg::name(index),
          scoreboard.claim(index).load->describe());
}

void Wave::reportBlockedUse() {
  unsigned index = 0;
  while (!current->uses.contains(index) || !scoreboard.blocked().contains(index))
    ++index;
  reportBlocked(index);
}

Uniform::Uniform(Assembly &assembly, unsigned position, Format format)
    : mask(is64Bit(format) ? UINT64_MAX : UINT32_MAX) {
  const Operand &operand = assembly.operand(position);
  if (operand.isVector() || operand.isNegated || operand.isAbsolute)
    assembly.refuse("operand " + Twine(position) + " is not a plain scalar");
  else if (operand.isScalar())
    first = operand.registers.first;
  else
    constant = operand.constant(format);
}

} // namespace chert::emulator
