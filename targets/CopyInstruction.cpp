#include "targets/CopyInstruction.h"

#include "llvm/ADT/StringExtras.h"

namespace chert {

std::optional<Layout> SharedCopy::pointersFor(const Layout &registers, unsigned inner) const {
  Digits own = registers.elements;
  own.append(registers.registers);
  auto instructions = splitDigits(own, elements);
  if (!instructions)
    return std::nullopt;
  // Where in the tile each of the named bits leads.
  auto digitsOf = [&](llvm::StringRef bits) {
    Digits digits;
    for (llvm::StringRef bit : llvm::split(bits, ' ')) {
      Pair step = placeOf(bit[0] == 'e' ? instructions->first : registers.lanes,
                          int64_t(1) << (bit[1] - '0'));
      digits.push_back({2, unsigned(step[1] != 0), step[0] + step[1]});
    }
    return digits;
  };

  Layout pointers{digitsOf(vector), instructions->second, digitsOf(pointer), registers.waves};
  pointers.lanes.push_back({countOf(registers.lanes) / countOf(pointers.lanes), 0, 0});
  pointers = pointers.simplified();
  if (pointers.elements != Digits{{pointers.fragmentSize(), inner, 1}})
    return std::nullopt;
  return pointers;
}

} // namespace chert
