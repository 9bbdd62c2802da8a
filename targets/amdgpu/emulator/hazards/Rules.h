// Hazard rules as rows of data. docs/hazards.md lists them with their sources. The compiler has no
// part in these tables, so that a mistake in its own shows here.
#pragma once

#include "targets/amdgpu/emulator/hazards/Effects.h"

namespace chert::emulator {

struct Generations {
  Generation oldest;
  Generation newest;

  bool contains(Generation generation) const {
    return oldest <= generation && generation <= newest;
  }
};

/// What counts towards the distance between two instructions.
enum class Measure : uint8_t { WaitStates, VectorInstructions, Nothing };

/// Two instructions that must keep a distance if they meet in a register. Take "a VALU writes a
/// VGPR, and a DPP instruction reads it: 2 wait states". `first` gives a VALU's destinations,
/// `second` gives a DPP instruction's sources, and both give no register for other instructions.
struct Rule {
  llvm::StringLiteral name;
  Generations generations;
  RegisterSet (*first)(const Effects &);
  RegisterSet (*second)(const Effects &);
  /// The distance; or, if that depends on the two instructions, its limit and a function for it.
  unsigned distance;
  unsigned (*distanceOf)(const Effects &first, const Effects &second) = nullptr;
  Measure measure = Measure::WaitStates;
  /// Whether a later instruction waits for the first one, and so ends the hazard at any distance.
  bool (*waitsFor)(const Effects &first, const Effects &later) = nullptr;
  /// Such an instruction, for reports.
  llvm::StringLiteral wait = "";
};

/// An instruction that a chip can get wrong by itself.
struct Erratum {
  llvm::StringLiteral name;
  Generations generations;
  bool (*affects)(const Effects &, unsigned allocatedVgprs);
  /// Follows the instruction in a report.
  llvm::StringLiteral description;
  /// See `Hazard::isLatent`.
  bool isLatent = false;
};

struct RuleBook {
  llvm::ArrayRef<Rule> rules;
  llvm::ArrayRef<Erratum> errata;
};

RuleBook cdnaRules();
RuleBook rdnaRules();

// What both tables are written with.

inline RegisterSet onlyIf(bool condition, const RegisterSet &registers) {
  return condition ? registers : RegisterSet();
}

constexpr RegisterSet vectorRegisters = RegisterRange{0, reg::s0};
/// With VCC, but not M0 or the execution mask.
constexpr RegisterSet scalarRegisters = RegisterRange{reg::s0, reg::m0 - reg::s0};
constexpr RegisterSet vccRegisters = RegisterRange{reg::vcc, 2};
constexpr RegisterSet execRegisters = RegisterRange{reg::exec, 2};

inline RegisterSet valuWritesVgpr(const Effects &e) {
  return onlyIf(e.unit == Unit::Valu, e.writes & vectorRegisters);
}
inline RegisterSet valuWritesExec(const Effects &e) {
  return onlyIf(e.unit == Unit::Valu, e.writes & execRegisters);
}
inline RegisterSet transcendentalWrites(const Effects &e) {
  return onlyIf(e.isTranscendental, e.writes);
}
inline RegisterSet vectorReads(const Effects &e) { return onlyIf(e.isVector(), e.reads); }
inline RegisterSet permlaneUsesExec(const Effects &e) {
  return onlyIf(e.is("v_permlane"), execRegisters);
}

/// A matrix instruction computes D = A * B + C. A sparse one adds to D, and has an index for C.
inline bool isSparse(const Effects &e) { return e.is("v_smfmac") || e.is("v_swmmac"); }
inline RegisterRange accumulatorOf(const Effects &e) { return e.operand(isSparse(e) ? 0 : 3); }
inline RegisterSet matrixWrites(const Effects &e) {
  return onlyIf(e.unit == Unit::Matrix, e.writes);
}
/// A and B, with their scales or index.
inline RegisterSet matrixReadsFactors(const Effects &e) {
  RegisterSet factors;
  for (unsigned position = 1; e.unit == Unit::Matrix && position < e.operands.size(); ++position)
    if (position != 3 || isSparse(e))
      factors.insert(e.operand(position));
  return factors;
}

} // namespace chert::emulator
