// Tensors in the host's memory.
#pragma once

#include "harness/tensors/ElementType.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/Error.h"

#include <cstring>
#include <map>
#include <memory>
#include <string>

namespace chert {

using Shape = llvm::SmallVector<int64_t, 6>;

/// The largest tensor or buffer, and the highest rank, that chert will hold on the host.
constexpr int64_t maxTensorBytes = int64_t(64) << 30;
constexpr size_t maxTensorRank = 32;

/// Saturates instead of overflowing.
int64_t elementCount(llvm::ArrayRef<int64_t> shape);
Shape rowMajorStrides(llvm::ArrayRef<int64_t> shape);
/// The indices of the element at a row-major position.
Shape indicesAt(int64_t position, llvm::ArrayRef<int64_t> shape);
/// Such as "3x5xf16".
std::string describeTensor(llvm::ArrayRef<int64_t> shape, ElementType type);

/// A range of memory. Copies and slices share it, so that a large tensor is held once.
class Bytes {
public:
  Bytes() = default;
  Bytes(std::shared_ptr<void> owner, llvm::MutableArrayRef<uint8_t> range)
      : owner(std::move(owner)), range(range) {}
  /// Zeros, which cost nothing until they are touched. Fails if there is not that much memory.
  static llvm::Expected<Bytes> allocate(int64_t size);
  /// The same for any size, on the promise that little of it will be touched.
  static llvm::Expected<Bytes> reserve(int64_t size);

  uint8_t *data() const { return range.data(); }
  int64_t size() const { return int64_t(range.size()); }
  llvm::MutableArrayRef<uint8_t> array() const { return range; }
  Bytes slice(int64_t offset, int64_t size) const { return {owner, range.slice(offset, size)}; }

private:
  std::shared_ptr<void> owner;
  llvm::MutableArrayRef<uint8_t> range;
};

/// Calls `use` with an unsigned integer of that many bytes, so that it is compiled for each size.
template <typename Use>
auto withWord(unsigned bytes, Use use) {
  switch (bytes) {
  case 1:
    return use(uint8_t());
  case 2:
    return use(uint16_t());
  case 4:
    return use(uint32_t());
  default:
    return use(uint64_t());
  }
}

/// Row-major, with a byte for each element of fewer than 8 bits. Copies share the elements.
struct HostTensor {
  ElementType type;
  Shape shape;
  Bytes bytes;

  /// All bits zero.
  static llvm::Expected<HostTensor> allocate(ElementType type, llvm::ArrayRef<int64_t> shape);

  int64_t size() const { return bytes.size() / type.hostBytes(); }
  uint64_t bitsAt(int64_t position) const {
    return withWord(type.hostBytes(), [&](auto word) -> uint64_t {
      std::memcpy(&word, bytes.data() + position * sizeof word, sizeof word);
      return word;
    });
  }
  void setBits(int64_t position, uint64_t bits) const {
    withWord(type.hostBytes(), [&](auto word) {
      word = decltype(word)(bits);
      std::memcpy(bytes.data() + position * sizeof word, &word, sizeof word);
    });
  }
  double at(int64_t position) const { return type.decode(bitsAt(position)); }
  void set(int64_t position, double value) const { setBits(position, type.encode(value)); }
};

/// By their names in a run file.
using NamedTensors = std::map<std::string, HostTensor>;

} // namespace chert
