#include "targets/amdgpu/emulator/instructions/Operands.h"

using namespace llvm;

namespace chert::emulator {

Field takeField(Assembly &assembly, StringRef modifier) {
  StringRef name = assembly.take(modifier).value_or("DWORD");
  auto part = uint8_t(name.empty() ? 0 : name.back() - '0');
  if (name.starts_with("BYTE_") && part < 4)
    return {uint8_t(8 * part), 8};
  if (name.starts_with("WORD_") && part < 2)
    return {uint8_t(16 * part), 16};
  if (name != "DWORD")
    assembly.refuse("'" + modifier + "' names no part of a register");
  return {};
}

Source Source::of(const Operand &operand, Format literal, unsigned word) {
  Source source{.isSignExtended = operand.isSignExtended};
  if (operand.isVector() || operand.isScalar()) {
    source.kind = operand.isVector() ? Kind::Vector : Kind::Scalar;
    source.index = operand.registers.first + word;
  } else {
    source.constant = operand.constant(literal) >> (word ? 32 : 0);
  }
  if (operand.isHighHalf)
    source.field = highHalf;
  return source;
}

} // namespace chert::emulator
