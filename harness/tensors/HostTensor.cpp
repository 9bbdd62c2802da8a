#include "harness/tensors/HostTensor.h"

#include "support/Failure.h"

#include "llvm/Support/MathExtras.h"

#include <cstdlib>
#include <sys/mman.h>

namespace chert {

int64_t elementCount(llvm::ArrayRef<int64_t> shape) {
  // Leaves room to count the bits of that many elements.
  constexpr uint64_t most = uint64_t(1) << 56;
  uint64_t count = 1;
  for (int64_t length : shape)
    count = std::min(llvm::SaturatingMultiply<uint64_t>(count, length), most);
  return int64_t(count);
}

Shape rowMajorStrides(llvm::ArrayRef<int64_t> shape) {
  Shape strides;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    strides.push_back(elementCount(shape.drop_front(axis + 1)));
  return strides;
}

Shape indicesAt(int64_t position, llvm::ArrayRef<int64_t> shape) {
  Shape indices(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; position /= shape[axis])
    indices[axis] = position % shape[axis];
  return indices;
}

std::string describeTensor(llvm::ArrayRef<int64_t> shape, ElementType type) {
  std::string text;
  for (int64_t length : shape)
    text += std::to_string(length) + "x";
  return text + type->name.str();
}

llvm::Expected<Bytes> Bytes::allocate(int64_t size) {
  // A buffer adds its guard bands to the largest tensor.
  if (size > maxTensorBytes + (1 << 20))
    return badInput("{0} bytes are more than the limit of {1} GiB for a tensor or a run file", size,
                    maxTensorBytes >> 30);
  std::shared_ptr<void> memory(std::calloc(std::max<int64_t>(size, 1), 1), std::free);
  if (!memory)
    return badInput("there is not enough memory for a tensor of {0} bytes", size);
  return Bytes(memory, {static_cast<uint8_t *>(memory.get()), size_t(size)});
}

llvm::Expected<Bytes> Bytes::reserve(int64_t size) {
  auto length = size_t(std::max<int64_t>(size, 1));
  void *start = mmap(nullptr, length, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED)
    return badInput("there are no addresses left for {0} bytes", size);
  return Bytes({start, [length](void *own) { munmap(own, length); }},
               {static_cast<uint8_t *>(start), size_t(size)});
}

llvm::Expected<HostTensor> HostTensor::allocate(ElementType type, llvm::ArrayRef<int64_t> shape) {
  llvm::Expected<Bytes> bytes = Bytes::allocate(elementCount(shape) * type.hostBytes());
  if (!bytes)
    return bytes.takeError();
  return HostTensor{type, Shape(shape), std::move(*bytes)};
}

} // namespace chert
