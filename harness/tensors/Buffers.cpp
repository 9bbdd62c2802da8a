#include "harness/tensors/Buffers.h"

#include "support/Failure.h"

#include <cmath>

using llvm::Error;
using llvm::Expected;

namespace chert {
namespace {

/// An argument's gaps past this size stay zero, so that they take no memory.
constexpr int64_t maxMarkedArgumentBytes = int64_t(256) << 20;

enum class Marker : uint8_t { First, Second };

/// The bits that fill a buffer before a run, to show what was not written. The first marker is an
/// unusual NaN in each type that has NaNs. The second differs from it in every nibble and in the
/// lowest bit of every byte, so no 4-bit or 1-bit element can equal both.
uint64_t markerBits(ElementType type, Marker marker) {
  uint64_t bits = 0xFFF5FFF5FFF5FFF5;
  if (type->bits <= 8 && type.isFloat())
    bits = type->bits == 8 && std::isnan(type.decode(0x80)) ? 0x8080808080808080 : ~uint64_t(0);
  else if (type->bits <= 8)
    bits = type->bits == 4 ? 0x9999999999999999 : 0xA5A5A5A5A5A5A5A5;
  return marker == Marker::First ? bits : bits ^ 0x3333333333333333;
}

/// `bytes` starts at an element's start.
void fill(const Bytes &bytes, uint64_t pattern) {
  uint8_t *next = bytes.data(), *end = next + bytes.size();
  for (; end - next >= 8; next += 8)
    std::memcpy(next, &pattern, 8);
  std::memcpy(next, &pattern, end - next);
}

std::array<Bytes, 2> guardBands(const Buffer &buffer) {
  return {buffer.whole.slice(0, Buffer::guardBytes),
          buffer.whole.slice(buffer.whole.size() - Buffer::guardBytes, Buffer::guardBytes)};
}

/// A parameter's buffer as an array of elements, gaps included.
class Slots {
public:
  Slots(const Parameter &parameter, const Bytes &contents)
      : words{parameter.type, {}, contents}, bits(parameter.type.deviceBits()) {}

  int64_t size() const { return words.bytes.size() * 8 / bits; }
  uint64_t mask() const { return llvm::maskTrailingOnes<uint64_t>(bits); }
  uint64_t get(int64_t slot) const {
    return bits == 4 ? words.bitsAt(slot / 2) >> slot % 2 * 4 & 0xF : words.bitsAt(slot);
  }
  void set(int64_t slot, uint64_t value) const {
    if (bits != 4)
      return words.setBits(slot, value);
    int64_t shift = slot % 2 * 4;
    words.setBits(slot / 2, (words.bitsAt(slot / 2) & 0xF0 >> shift) | (value & 0xF) << shift);
  }

private:
  HostTensor words;
  unsigned bits;
};

/// Whether the buffer's bytes are those of the host's tensor.
bool isPlain(const Parameter &parameter) {
  for (auto [length, stride, plain] :
       llvm::zip(parameter.shape, parameter.strides, rowMajorStrides(parameter.shape)))
    if (length > 1 && stride != plain)
      return false;
  return parameter.type->bits >= 8 && !parameter.hasGaps();
}

/// Visits each element's row-major position and its slot in the buffer.
template <typename Visit>
void forEachElement(const Parameter &parameter, Visit visit) {
  Shape index(parameter.shape.size());
  int64_t slot = 0;
  for (int64_t position = 0, count = elementCount(parameter.shape); position < count; ++position) {
    visit(position, slot);
    for (size_t axis = index.size(); axis-- > 0; index[axis] = 0) {
      slot += parameter.strides[axis];
      if (++index[axis] < parameter.shape[axis])
        break;
      slot -= parameter.strides[axis] * index[axis];
    }
  }
}

Expected<Buffer> makeBuffer(const Parameter &parameter, bool isResult, const NamedTensors &inputs,
                            Marker marker) {
  Expected<Bytes> whole =
      Bytes::allocate((parameter.inPlaceOf ? 0 : parameter.bufferBytes) + 2 * Buffer::guardBytes);
  if (!whole)
    return whole.takeError();
  Buffer buffer{std::move(*whole), isResult};
  uint64_t pattern = markerBits(parameter.type, marker);
  for (const Bytes &band : guardBands(buffer))
    fill(band, pattern);
  if (isResult || (parameter.hasGaps() && parameter.bufferBytes <= maxMarkedArgumentBytes))
    fill(buffer.contents(), pattern);
  if (isResult && !parameter.accumulates())
    return buffer;
  auto tensor = findTensor(inputs, isResult ? parameter.initialName : parameter.name, parameter);
  if (!tensor)
    return tensor.takeError();
  pack(parameter, *tensor, buffer.contents());
  return buffer;
}

auto parametersOf(const Signature &signature) {
  return llvm::concat<const Parameter>(signature.arguments, signature.results);
}

Expected<std::vector<Buffer>> makeMarkedBuffers(const Signature &signature,
                                                const NamedTensors &inputs, Marker marker) {
  std::vector<Buffer> buffers;
  for (const Parameter &parameter : parametersOf(signature)) {
    auto buffer =
        makeBuffer(parameter, buffers.size() >= signature.arguments.size(), inputs, marker);
    if (!buffer)
      return buffer.takeError();
    if (parameter.isZeroed)
      llvm::fill(buffer->contents().array(), 0);
    buffer->isResult |= signature.isUpdatedInPlace(buffers.size());
    buffers.push_back(std::move(*buffer));
  }
  return buffers;
}

/// How many of something there are, and the first.
struct Tally {
  int64_t count = 0, first = 0;

  void add(int64_t where) { first = count++ == 0 ? where : std::min(first, where); }
};

/// Describes any write to a guard band or to a result's gaps. Empty if there was none.
std::string strayWrites(const Parameter &parameter, const Buffer &buffer, Marker marker) {
  uint64_t pattern = markerBits(parameter.type, marker);
  for (auto [isAfter, band] : llvm::enumerate(guardBands(buffer))) {
    Tally touched;
    for (int64_t byte = 0; byte < band.size(); ++byte)
      if (band.data()[byte] != uint8_t(pattern >> byte % 8 * 8))
        touched.add(byte + (isAfter ? parameter.bufferBytes : -Buffer::guardBytes));
    if (touched.count > 0)
      return llvm::formatv("{0} bytes {1} the buffer were written, the first at offset {2}",
                           touched.count, isAfter ? "after" : "before", touched.first);
  }
  if (!buffer.isResult || !parameter.hasGaps())
    return "";
  Slots slots(parameter, buffer.contents());
  std::vector<bool> isElement(slots.size());
  forEachElement(parameter, [&](int64_t, int64_t slot) { isElement[slot] = true; });
  // With an odd count of 4-bit elements, the last byte has an unused half. A kernel cannot store
  // the other half without it, so it is not checked.
  bool endsInSpareHalf = parameter.type->bits == 4 && isElement[slots.size() - 2];
  Tally touched;
  for (int64_t slot = 0, end = slots.size() - int(endsInSpareHalf); slot < end; ++slot)
    if (!isElement[slot] && slots.get(slot) != (pattern & slots.mask()))
      touched.add(slot);
  if (touched.count == 0)
    return "";
  return llvm::formatv("{0} elements of the gaps were written, the first at offset {1}",
                       touched.count, touched.first);
}

bool holdsMarker(const HostTensor &tensor) {
  uint64_t marker = markerBits(tensor.type, Marker::First) &
                    llvm::maskTrailingOnes<uint64_t>(tensor.type.deviceBits());
  return withWord(tensor.type.hostBytes(), [&](auto word) {
    auto *words = reinterpret_cast<const decltype(word) *>(tensor.bytes.data());
    return std::count(words, words + tensor.size(), decltype(word)(marker)) != 0;
  });
}

/// What a result's two runs, with different markers, disagree on.
std::string differences(const HostTensor &first, const HostTensor &second) {
  uint64_t mask = llvm::maskTrailingOnes<uint64_t>(first.type.deviceBits());
  Tally unwritten, changed;
  for (int64_t position = 0, end = first.size(); position < end; ++position) {
    uint64_t a = first.bitsAt(position), b = second.bitsAt(position);
    bool keptMarkers = a == (markerBits(first.type, Marker::First) & mask) &&
                       b == (markerBits(first.type, Marker::Second) & mask);
    if (a != b)
      (keptMarkers ? unwritten : changed).add(position);
  }
  const Tally &tally = unwritten.count > 0 ? unwritten : changed;
  if (tally.count == 0)
    return "";
  Shape indices = indicesAt(tally.first, first.shape);
  return llvm::formatv("{0} elements {1}, the first at [{2}]", tally.count,
                       unwritten.count > 0 ? "were never written"
                                           : "depend on what the buffers held before",
                       llvm::make_range(indices.begin(), indices.end()));
}

void noteFault(RunFile &run, const std::string &name, const std::string &fault) {
  if (!fault.empty())
    run.faults.emplace(name, fault);
}

/// Notes the faults that the buffers show, and gives the results.
Expected<std::vector<HostTensor>> readBack(const Signature &signature, RunFile &run,
                                           llvm::ArrayRef<Buffer> buffers, Marker marker) {
  std::vector<HostTensor> results;
  for (auto [number, parameter] : llvm::enumerate(parametersOf(signature))) {
    const Buffer &buffer = buffers[parameter.inPlaceOf.value_or(number)];
    noteFault(run, parameter.name, strayWrites(parameter, buffer, marker));
    if (number < signature.arguments.size()) {
      if (!buffer.isResult && isPlain(parameter) &&
          buffer.contents().array() != run.tensors.at(parameter.name).bytes.array())
        noteFault(run, parameter.name, "this input was overwritten");
      continue;
    }
    Expected<HostTensor> tensor = unpack(parameter, buffer.contents());
    if (!tensor)
      return tensor.takeError();
    results.push_back(std::move(*tensor));
  }
  return results;
}

} // namespace

Expected<HostTensor> unpack(const Parameter &parameter, const Bytes &contents) {
  if (isPlain(parameter))
    return HostTensor{parameter.type, parameter.shape, contents};
  Expected<HostTensor> tensor = HostTensor::allocate(parameter.type, parameter.shape);
  if (!tensor)
    return tensor;
  Slots slots(parameter, contents);
  forEachElement(parameter,
                 [&](int64_t at, int64_t slot) { tensor->setBits(at, slots.get(slot)); });
  return tensor;
}

void pack(const Parameter &parameter, const HostTensor &tensor, const Bytes &contents) {
  if (isPlain(parameter)) {
    llvm::copy(tensor.bytes.array(), contents.data());
    return;
  }
  Slots slots(parameter, contents);
  forEachElement(parameter, [&](int64_t position, int64_t slot) {
    uint64_t bits = tensor.bitsAt(position);
    slots.set(slot, parameter.type->bits == 1 ? uint64_t(bits != 0) : bits);
  });
}

Expected<Bytes> packed(const Parameter &parameter, const HostTensor &tensor) {
  if (isPlain(parameter) && reinterpret_cast<uintptr_t>(tensor.bytes.data()) % 16 == 0)
    return tensor.bytes;
  Expected<Bytes> contents = Bytes::allocate(parameter.bufferBytes);
  if (contents)
    pack(parameter, tensor, *contents);
  return contents;
}

Expected<std::vector<Buffer>> makeBuffers(const Signature &signature, const NamedTensors &inputs) {
  return makeMarkedBuffers(signature, inputs, Marker::First);
}

Error runOnMarkedBuffers(const Signature &signature, RunFile &run, Launcher launch) {
  auto buffers = makeBuffers(signature, run.tensors);
  if (!buffers)
    return buffers.takeError();
  if (Error error = launch(*buffers))
    return error;
  return collectResults(signature, run, *buffers, launch);
}

Error collectResults(const Signature &signature, RunFile &run, llvm::ArrayRef<Buffer> buffers,
                     Launcher launch) {
  for (const Parameter &parameter : parametersOf(signature))
    run.faults.erase(parameter.name);
  auto first = readBack(signature, run, buffers, Marker::First);
  if (!first)
    return first.takeError();
  bool inDoubt = false;
  for (auto [result, tensor] : llvm::zip(signature.results, *first)) {
    run.tensors.insert_or_assign(result.name, tensor);
    inDoubt |= (result.hasGaps() && result.type->bits <= 8) || holdsMarker(tensor);
  }
  if (!inDoubt)
    return Error::success();
  auto others = makeMarkedBuffers(signature, run.tensors, Marker::Second);
  if (!others)
    return others.takeError();
  if (Error error = launch(*others))
    return error;
  auto second = readBack(signature, run, *others, Marker::Second);
  if (!second)
    return second.takeError();
  for (auto [result, a, b] : llvm::zip(signature.results, *first, *second))
    if (!result.accumulates())
      noteFault(run, result.name, differences(a, b));
  return Error::success();
}

} // namespace chert
