// What each instruction of a kernel asks of a compute unit.
#pragma once

#include "targets/amdgpu/emulator/Sampler.h"
#include "targets/amdgpu/timing/Figures.h"

namespace chert::timing {

enum class Port : uint8_t {
  /// It takes only its wave's turn.
  None,
  Scalar,
  ScalarLoad,
  Vector,
  /// Packed f32, where that needs the matrix unit too.
  Packed,
  Matrix,
  LdsRead,
  LdsWrite,
  Load,
  LoadToLds,
  Store,
  Wait,
  Barrier,
};

struct Site {
  Site(const emulator::FlowNode &node, const emulator::Launch &launch, const UnitFigures &unit);

  bool isMemory() const { return port >= Port::Load && port <= Port::Store; }

  const emulator::Instruction *instruction;
  Port port = Port::None;
  /// Until its wave can issue again, and until its vector or matrix unit is free.
  int issue, busy = 0;
  emulator::Wait wait;
  /// The wave's new priority, or -1.
  int priority = -1;
  /// The bytes of a lane, for an access that the trace has none for.
  int width = 4;
  /// Of a matrix instruction: its multiply-adds, and their cycles at the peak rate for its type.
  int multiplyAdds = 0;
  double peakCycles = 0;
  bool isNarrow = false, isWide = false;
  /// Only where the hardware checks dependences.
  llvm::SmallVector<uint16_t, 4> reads, writes;
};

} // namespace chert::timing
