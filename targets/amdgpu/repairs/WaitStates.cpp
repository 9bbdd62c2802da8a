// CDNA chips need wait states between certain instructions. LLVM 22 knows nearly all the distances,
// but its backward search enters each block only once, and stops at the nearest MFMA:
//
//   v_mfma v[0:3] ...
//   s_cbranch_execz join     LLVM measures the way through the block,
//   (5 instructions)         and misses the shorter one around it.
//   join: v_add v4, v0, v0
//
// This pass searches again. For two instructions that are close on some path and share a register,
// it asks LLVM what they would need side by side, and pads for what is still missing.
#include "targets/amdgpu/repairs/Repairs.h"

#include "llvm/CodeGen/ScheduleHazardRecognizer.h"
#include "llvm/CodeGen/TargetSchedule.h"

using namespace llvm;

namespace chert::amdgpu {
namespace {

/// The most wait states that any rule asks for after an MFMA, and after any other instruction.
constexpr int mfmaReach = 20, otherReach = 5;

bool isMfma(StringRef name) { return name.starts_with("V_MFMA") || name.starts_with("V_SMFMAC"); }
bool isWideBufferStore(StringRef name) {
  return name.starts_with("BUFFER_STORE_DWORDX3") || name.starts_with("BUFFER_STORE_DWORDX4");
}

bool isAgprMove(StringRef name) { return name.starts_with("V_ACCVGPR_"); }
bool isLoadToLds(StringRef name) { return name.contains("_LOAD_") && name.contains("_LDS"); }

/// The same for all forms of one MFMA, whichever registers it uses.
StringRef mfmaKind(StringRef name) {
  name.consume_back("_e64");
  name.consume_back("_vgprcd");
  name.consume_back("_mac");
  return name;
}

int waitStatesOf(const MachineInstr &instruction) {
  if (instruction.isMetaInstruction() || instruction.isBundle() || instruction.isInlineAsm())
    return 0;
  return nameOf(instruction) == "S_NOP" ? int(instruction.getOperand(0).getImm()) + 1 : 1;
}

/// An instruction, with its registers in a form that is quick to compare.
struct Issued {
  Issued(const MachineInstr &instruction, int end)
      : instruction(&instruction), name(nameOf(instruction)), end(end),
        reach(isMfma(name) ? mfmaReach : otherReach) {
    const TargetRegisterInfo &registers = *instruction.getMF()->getSubtarget().getRegisterInfo();
    for (const MachineOperand &operand : instruction.operands()) {
      if (!operand.isReg() || !operand.getReg())
        continue;
      Span &span = spans.emplace_back(Span{.isWritten = operand.isDef()});
      for (MCRegUnit unit : registers.regunits(operand.getReg())) {
        span.first = std::min(span.first, unsigned(unit));
        span.last = std::max(span.last, unsigned(unit));
      }
    }
  }

  bool mayDependOn(const Issued &other) const {
    for (const Span &a : spans)
      for (const Span &b : other.spans)
        if ((a.isWritten || b.isWritten) && a.first <= b.last && b.first <= a.last)
          return true;
    return false;
  }

  /// The register units of one operand.
  struct Span {
    unsigned first = UINT_MAX;
    unsigned last = 0;
    bool isWritten;
  };

  const MachineInstr *instruction;
  StringRef name;
  /// In wait states from the start of the block that is being padded; at most 0 if it is in
  /// another.
  int end;
  int reach;
  SmallVector<Span, 6> spans;
};

/// How many wait states two instructions need between them.
class Distances {
public:
  explicit Distances(MachineFunction &function)
      : function(function), registers(*function.getSubtarget().getRegisterInfo()),
        recognizer(
            function.getSubtarget().getInstrInfo()->CreateTargetPostRAHazardRecognizer(function)),
        scratch(function.CreateMachineBasicBlock()),
        isCdna2(hasFeatures(function, "+gfx90a-insts")),
        isCdna3(hasFeatures(function, "+gfx940-insts")),
        isCdna4(hasFeatures(function, "+gfx950-insts")) {
    model.init(&function.getSubtarget());
  }
  ~Distances() { function.deleteMachineBasicBlock(scratch); }

  int between(const Issued &first, const Issued &second) {
    scratch->push_back(function.CloneMachineInstr(first.instruction));
    scratch->push_back(function.CloneMachineInstr(second.instruction));
    int known = int(recognizer->PreEmitNoops(&scratch->back()));
    scratch->clear();
    return std::max(known, unknownToLlvm(first, second));
  }

  /// Whether operand `position` of an instruction meets the result of an earlier one.
  bool reads(const Issued &second, unsigned position, const Issued &first) const {
    const MachineOperand &operand = second.instruction->getOperand(position);
    return operand.isReg() &&
           registers.regsOverlap(operand.getReg(), first.instruction->getOperand(0).getReg());
  }

private:
  int passesOf(const Issued &mfma) const { return model.computeInstrLatency(mfma.instruction); }

  int unknownToLlvm(const Issued &first, const Issued &second) const {
    // A store reads its data late even if its scalar offset is a register.
    if (isCdna3 && isWideBufferStore(first.name) && second.name.starts_with("V_"))
      return second.instruction->modifiesRegister(first.instruction->getOperand(0).getReg(),
                                                  &registers);
    // For a load to LDS, LLVM checks M0 and then returns, before its rules for CDNA1's AGPR moves.
    if (!isCdna2 && isAgprMove(first.name) && isLoadToLds(second.name))
      return second.mayDependOn(first) ? 2 : 1;
    if (!isMfma(second.name))
      return 0;
    // The manuals forward a dot product's result only to another of its kind.
    if (isCdna2 && first.name.starts_with("V_DOT") &&
        second.instruction->readsRegister(first.instruction->getOperand(0).getReg(), &registers))
      return 3;
    // Likewise an accumulator is forwarded only along a chain of one kind of MFMA.
    if (isMfma(first.name) && reads(second, 3, first) &&
        (isCdna3 ? mfmaKind(first.name) != mfmaKind(second.name)
                 : passesOf(first) != passesOf(second)))
      return passesOf(first) + isCdna3 + isCdna4;
    return 0;
  }

  MachineFunction &function;
  const TargetRegisterInfo &registers;
  std::unique_ptr<ScheduleHazardRecognizer> recognizer;
  /// Outside the function's code.
  MachineBasicBlock *scratch;
  TargetSchedModel model;
  /// Or later.
  bool isCdna2, isCdna3, isCdna4;
};

/// The last instruction of `from` that runs on the way to `to`. A taken branch skips those after
/// it.
MachineBasicBlock::const_reverse_instr_iterator exitTo(const MachineBasicBlock &from,
                                                       const MachineBasicBlock &to) {
  for (const MachineInstr &branch : from.terminators())
    if (any_of(branch.operands(),
               [&](const MachineOperand &each) { return each.isMBB() && each.getMBB() == &to; }))
      return branch.getReverseIterator();
  return from.instr_rbegin();
}

/// What may have issued shortly before `block` starts, each as late as on any path.
SmallVector<Issued, 0> issuedBefore(const MachineBasicBlock &block) {
  SmallVector<Issued, 0> issued;
  SmallDenseMap<const MachineInstr *, unsigned, 32> positions;
  SmallDenseMap<const MachineBasicBlock *, int> nearest{{&block, 0}};
  SmallVector<const MachineBasicBlock *> pending{&block};
  while (!pending.empty()) {
    const MachineBasicBlock *later = pending.pop_back_val();
    for (const MachineBasicBlock *earlier : later->predecessors()) {
      int distance = nearest[later];
      for (auto each = exitTo(*earlier, *later);
           each != earlier->instr_rend() && distance < mfmaReach; ++each) {
        int length = waitStatesOf(*each);
        if (length && (distance < otherReach || isMfma(nameOf(*each)))) {
          auto [position, isNew] = positions.try_emplace(&*each, issued.size());
          if (isNew)
            issued.emplace_back(*each, -distance);
          issued[position->second].end = std::max(issued[position->second].end, -distance);
        }
        distance += length;
      }
      int &least = nearest.try_emplace(earlier, mfmaReach).first->second;
      if (distance < least) {
        least = distance;
        pending.push_back(earlier);
      }
    }
  }
  return issued;
}

/// The wait states that `second`, which would start at `now`, still lacks.
int missingBefore(const Issued &second, int now, ArrayRef<Issued> recent, Distances &distances) {
  int missing = 0;
  bool hasFreshAccumulator = false;
  for (const Issued &first : reverse(recent)) {
    if (!second.mayDependOn(first) && !(isAgprMove(first.name) && isLoadToLds(second.name)))
      continue;
    if (isMfma(first.name) && isMfma(second.name)) {
      // Once an MFMA of this block has written all of the accumulator, older ones do not reach it.
      if (hasFreshAccumulator && !distances.reads(second, 1, first) &&
          !distances.reads(second, 2, first))
        continue;
      const MachineOperand &accumulator = second.instruction->getOperand(3);
      hasFreshAccumulator |= first.end > 0 && accumulator.isReg() &&
                             accumulator.getReg() == first.instruction->getOperand(0).getReg();
    }
    missing = std::max(missing, distances.between(first, second) - (now - first.end));
  }
  return missing;
}

bool padBlock(MachineBasicBlock &block, Distances &distances) {
  const TargetInstrInfo &instructions = *block.getParent()->getSubtarget().getInstrInfo();
  SmallVector<Issued, 0> recent = issuedBefore(block);
  bool changed = false;
  int now = 0;
  for (MachineInstr &instruction : block.instrs()) {
    int length = waitStatesOf(instruction);
    if (!length)
      continue;
    erase_if(recent, [&](const Issued &each) { return now - each.end >= each.reach; });
    // Inside a block, LLVM is right about every other first instruction.
    StringRef name = nameOf(instruction);
    bool isTracked =
        isMfma(name) || isWideBufferStore(name) || name.starts_with("V_DOT") || isAgprMove(name);
    // The rules whose second instruction is a scalar one concern none that chert emits.
    if (!name.starts_with("S_") && (isTracked || !recent.empty())) {
      Issued second(instruction, 0);
      if (int missing = missingBefore(second, now, recent, distances)) {
        instructions.insertNoops(block, getBundleStart(instruction.getIterator()), missing);
        now += missing;
        changed = true;
      }
      second.end = now + length;
      if (isTracked)
        recent.push_back(std::move(second));
    }
    now += length;
  }
  return changed;
}

} // namespace

bool padEveryPath(MachineFunction &function) {
  if (hasFeatures(function, "+no-data-dep-hazard"))
    return false;
  Distances distances(function);
  bool changed = false;
  for (MachineBasicBlock &block : function)
    changed |= padBlock(block, distances);
  return changed;
}

} // namespace chert::amdgpu
