#include "targets/amdgpu/emulator/Code.h"

#include "targets/amdgpu/emulator/Disassembler.h"
#include "targets/amdgpu/emulator/Image.h"
#include "targets/amdgpu/emulator/Wave.h"
#include "targets/amdgpu/emulator/instructions/Decoders.h"

#include "llvm/Support/Endian.h"

using namespace llvm;

namespace chert::emulator {
namespace {

struct Family {
  StringLiteral prefix;
  Action (*decode)(Assembly &);
  InstructionKind kind;
};

constexpr Family families[] = {
    {"v_", decodeVector, InstructionKind::Vector},
    {"v_", decodeMatrix, InstructionKind::Matrix},
    {"v_cvt_", decodeSmallFloatConversion, InstructionKind::Vector},
    {"v_", decodeCrossLane, InstructionKind::Vector},
    {"s_", decodeScalar, InstructionKind::Scalar},
    {"s_", decodeWait, InstructionKind::Wait},
    {"s_", decodeBranch, InstructionKind::Branch},
    {"s_", decodeBarrier, InstructionKind::Barrier},
    {"s_", decodeScalarMemory, InstructionKind::ScalarMemory},
    {"s_", decodeScalarFloat, InstructionKind::Scalar},
    {"v_s_", decodeScalarFloat, InstructionKind::Vector},
    {"ds_", decodeLds, InstructionKind::Lds},
    {"ds_", decodeCrossLane, InstructionKind::Lds},
    {"", decodeControl, InstructionKind::Other},
    {"", decodeVectorMemory, InstructionKind::VectorMemory},
};

void refuse(Instruction &instruction, std::string reason) {
  instruction.uses = {};
  instruction.action = [reason = std::move(reason)](Wave &wave) { wave.refuse(reason); };
}

void decodeSingle(Instruction &instruction, Assembly &assembly) {
  for (const Family &family : families) {
    if (!assembly.mnemonic.starts_with(family.prefix))
      continue;
    instruction.action = family.decode(assembly);
    instruction.kind = family.kind;
    if (instruction.action)
      return;
  }
  assembly.refuse("the instruction is not modelled");
}

void decode(Instruction &instruction, ArrayRef<uint8_t> bytes, const Isa &isa, unsigned waveSize) {
  auto [firstText, secondText] = StringRef(instruction.text).split(" :: ");
  Assembly first(firstText, isa, waveSize);
  first.immediate = instruction.immediate = support::endian::read16le(bytes.data());
  first.nextAddress = instruction.address + bytes.size();
  instruction.namesAccumulators = first.uses.intersects(RegisterRange{reg::a0, reg::s0 - reg::a0});
  if (secondText.empty()) {
    decodeSingle(instruction, first);
  } else {
    Assembly second(secondText, isa, waveSize);
    instruction.action = decodeDual(first, second);
    instruction.kind = InstructionKind::Vector;
    first.uses.insert(second.uses);
    first.refuse(second.refusal());
  }
  instruction.uses = first.uses;
  if (std::string reason = first.refusal(); !reason.empty())
    refuse(instruction, std::move(reason));
}

/// Moves the vector registers of the operands that `m0` selects.
void indexOperands(Assembly &assembly, uint32_t m0) {
  constexpr unsigned resultBit = 15, firstSourceBit = 12;
  if (assembly.mnemonic.contains("mac") || assembly.mnemonic.contains("swap") ||
      assembly.mnemonic.contains("_co_") || assembly.mnemonic.contains("lane"))
    assembly.refuse("indexing its registers is not modelled");
  assembly.uses = {};
  for (auto [position, operand] : enumerate(assembly.operands)) {
    unsigned bit = position == 0 ? resultBit : firstSourceBit + position - 1;
    RegisterRange &range = operand.registers;
    if (position < 4 && (m0 >> bit & 1) && range.first < reg::a0) {
      if (range.end() + (m0 & 0xFF) > reg::a0)
        assembly.refuse("its index leads past the last register");
      else
        range.first += m0 & 0xFF;
    }
    assembly.uses.insert(range);
  }
}

} // namespace

const Instruction &Code::indexed(const Instruction &instruction, uint32_t m0) const {
  std::scoped_lock lock(mutex);
  auto [form, isNew] = indexedForms.try_emplace({&instruction, m0 & 0xF0FF});
  if (isNew) {
    form->second = {.address = instruction.address, .text = instruction.text};
    Assembly assembly(instruction.text, isa, waveSize);
    indexOperands(assembly, m0);
    decodeSingle(form->second, assembly);
    form->second.uses = assembly.uses;
    if (std::string reason = assembly.refusal(); !reason.empty())
      refuse(form->second, std::move(reason));
  }
  return form->second;
}

std::string Instruction::describe() const { return formatv("`{0}` at {1:x}", text, address); }

Code::Code(const Image &image, unsigned waveSize)
    : isa(image.processor->isa), waveSize(waveSize), begin(image.codeBegin),
      starts(image.code().size() / 4, -1) {
  Disassembler disassembler(*image.processor, waveSize);
  instructions.reserve(starts.size() + 1);
  for (size_t word = 0; word < starts.size();) {
    starts[word] = int32_t(instructions.size());
    Instruction &instruction = instructions.emplace_back();
    instruction.address = begin + 4 * word;
    ArrayRef<uint8_t> rest = image.code().drop_front(4 * word);
    size_t size = disassembler.print(rest, instruction.text);
    if (size) {
      decode(instruction, rest.take_front(size), image.processor->isa, waveSize);
    } else {
      instruction.text = formatv(".long {0:x8}", support::endian::read32le(rest.data()));
      refuse(instruction, "it is not an instruction");
    }
    word += std::max<size_t>(size / 4, 1);
  }
  instructions.push_back({.action = [](Wave &wave) { wave.fault("ran past the end of the code"); },
                          .address = uint32_t(image.codeEnd),
                          .text = ".end"});
}

} // namespace chert::emulator
