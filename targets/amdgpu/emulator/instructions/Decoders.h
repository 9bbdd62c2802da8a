// The families of instructions. Each decoder gives an empty action for a mnemonic that is not its
// own, and calls `Assembly::refuse` on a form that it does not model.
#pragma once

#include "targets/amdgpu/emulator/Assembly.h"
#include "targets/amdgpu/emulator/Code.h"
#include "targets/amdgpu/emulator/Scoreboard.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

namespace chert::emulator {

/// Nothing if the instruction is no wait.
std::optional<Wait> readWait(Assembly &assembly);

Action decodeScalar(Assembly &assembly);
Action decodeBranch(Assembly &assembly);
Action decodeWait(Assembly &assembly);
Action decodeBarrier(Assembly &assembly);
Action decodeControl(Assembly &assembly);
Action decodeVector(Assembly &assembly);
Action decodeDual(Assembly &first, Assembly &second);
Action decodeScalarFloat(Assembly &assembly);
Action decodeSmallFloatConversion(Assembly &assembly);
Action decodeCrossLane(Assembly &assembly);
Action decodeMatrix(Assembly &assembly);
Action decodeScalarMemory(Assembly &assembly);
Action decodeVectorMemory(Assembly &assembly);
Action decodeLds(Assembly &assembly);

/// Finds the rows of tables by name. A row's `names` are separated by spaces, since the chips spell
/// one instruction in several ways.
template <typename Row>
class Index {
public:
  template <typename... Tables>
  explicit Index(const Tables &...tables) {
    for (llvm::ArrayRef<Row> table : {llvm::ArrayRef<Row>(tables)...})
      for (const Row &row : table)
        for (llvm::StringRef name : llvm::split(row.names, ' '))
          rows[name] = &row;
  }

  const Row *operator[](llvm::StringRef name) const { return rows.lookup(name); }

private:
  llvm::StringMap<const Row *> rows;
};

/// A row for an instruction that has a decoder to itself.
struct Special {
  const char *names;
  Action (*decode)(Assembly &);
};

template <const auto &Table>
Action decodeSpecial(Assembly &assembly) {
  static const Index<Special> index(Table);
  const Special *row = index[assembly.mnemonic];
  return row ? row->decode(assembly) : Action();
}

} // namespace chert::emulator
