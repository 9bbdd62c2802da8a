#include "harness/run/ForeignKernel.h"

#include "support/Tool.h"

#include "llvm/ADT/StringExtras.h"

#include <cmath>

using namespace llvm;

namespace chert {
namespace {

constexpr uint32_t pointerBytes = 8;

Error parseExtents(StringRef flag, StringRef text, int64_t &x, std::array<int64_t, 2> &yz) {
  SmallVector<StringRef, 3> parts;
  text.split(parts, ',');
  if (parts.size() > 3)
    return badInput("{0} takes X[,Y[,Z]], not '{1}'", flag, text);
  for (auto [part, extent] : zip(parts, std::array{&x, &yz[0], &yz[1]}))
    if (part.trim().getAsInteger(10, *extent) || *extent < 1 || *extent > INT32_MAX)
      return badInput("{0}: '{1}' is not a whole number from 1 to {2}", flag, part, INT32_MAX);
  return Error::success();
}

/// The bits of a scalar, and its size in bytes.
Expected<std::pair<uint64_t, uint32_t>> parseScalar(StringRef kind, StringRef text) {
  bool isUnsigned = kind.starts_with("u");
  auto type = ElementType::parse(
      isUnsigned && !kind.starts_with("ui") ? ("ui" + kind.drop_front()).str() : kind.str());
  if (!type || (*type)->bits < 8)
    return badInput("'{0}' is no kind of argument: give i8 to i64, u8 to u64, f16, bf16, f32, f64, "
                    "tensor or buffer",
                    kind);
  unsigned bits = (*type)->bits, radix = text.contains_insensitive("0x") ? 0 : 10;
  if (double number = 0; type->isFloat()) {
    if (!text.getAsDouble(number) && std::isfinite(type->round(number)) == std::isfinite(number))
      return std::pair(type->encode(number), bits / 8);
  } else if (uint64_t natural = 0; !text.getAsInteger(radix, natural)) {
    // In hexadecimal the bits are meant, whatever their sign.
    if (isUIntN(isUnsigned || radix == 0 ? bits : bits - 1, natural))
      return std::pair(natural, bits / 8);
  } else if (int64_t negative = 0;
             !isUnsigned && !text.getAsInteger(radix, negative) && isIntN(bits, negative)) {
    return std::pair(uint64_t(negative), bits / 8);
  }
  return badInput("'{0}' is no value of {1}", text, kind);
}

class Binder {
public:
  Binder(ForeignKernel &bound, const emulator::Kernel &kernel, const NamedTensors &tensors)
      : bound(bound), kernel(kernel), tensors(tensors) {}

  Error bindInOrder() {
    for (size_t index = 0; index < tensors.size(); ++index) {
      std::string name = "arg" + utostr(index);
      if (!tensors.contains(name))
        return badInput(
            "the {0} inputs must be arg0 to arg{1}, but there is no {2}; --arg places others",
            tensors.size(), tensors.size() - 1, name);
      if (Error error = passTensor(name))
        return error;
    }
    if (!all_of(kernel.arguments, std::mem_fn(&emulator::Argument::isPointer)))
      note("the kernel's arguments that are no pointers are zero; --arg gives them values");
    return Error::success();
  }

  Error bind(ArrayRef<std::string> arguments) {
    bound.launch.foreign.arguments.resize(kernel.argumentBytes);
    givenBy.resize(kernel.argumentBytes);
    for (StringRef argument : arguments)
      if (Error error = bindOne(argument))
        return badInput("--arg {0}: {1}", argument, toString(std::move(error)));
    return Error::success();
  }

private:
  Error bindOne(StringRef argument) {
    auto [place, rest] = argument.split('=');
    auto [kind, value] = rest.split(':');
    uint32_t offset = 0;
    if (place.getAsInteger(place.starts_with("0x") ? 0 : 10, offset) || value.empty())
      return badInput("expected OFFSET=KIND:VALUE, such as 16=i32:128 or 0=tensor:x");
    ForeignLaunch &foreign = bound.launch.foreign;
    if (kind == "tensor" || kind == "buffer") {
      foreign.pointerOffsets.push_back(offset);
      if (Error error = claim(offset, pointerBytes, argument))
        return error;
      return kind == "tensor" ? passTensor(value.str())
                              : passZeros("buffer" + utostr(offset), value);
    }
    auto scalar = parseScalar(kind, value);
    if (!scalar)
      return scalar.takeError();
    if (Error error = claim(offset, scalar->second, argument))
      return error;
    std::memcpy(&foreign.arguments[offset], &scalar->first, scalar->second);
    return Error::success();
  }

  Error claim(uint64_t offset, uint32_t bytes, StringRef argument) {
    if (offset + bytes > givenBy.size())
      return badInput("the arguments of {0} end at byte {1}", kernel.name, givenBy.size());
    for (StringRef &other : MutableArrayRef(givenBy).slice(offset, bytes))
      if (StringRef earlier = std::exchange(other, argument); !earlier.empty())
        return badInput("it overlaps --arg {0}", earlier);
    return Error::success();
  }

  Error passTensor(const std::string &name) {
    auto passed = find_if(bound.buffers, [&](const HostBuffer &each) { return each.name == name; });
    if (passed != bound.buffers.end()) {
      bound.launch.buffers.push_back({unsigned(passed - bound.buffers.begin())});
      return Error::success();
    }
    auto given = tensors.find(name);
    if (given == tensors.end())
      return badInput("--inputs has no tensor '{0}'; it has: {1}", name,
                      join(make_first_range(tensors), ", "));
    Expected<Bytes> stored = storedBytes(given->second);
    Expected<Bytes> copy = stored ? Bytes::allocate(stored->size()) : stored.takeError();
    if (!copy)
      return copy.takeError();
    llvm::copy(stored->array(), copy->data());
    pass(name, {given->second.type, given->second.shape, *copy});
    return Error::success();
  }

  Error passZeros(const std::string &name, StringRef size) {
    int64_t bytes = 0;
    if (size.getAsInteger(10, bytes) || bytes < 0 || bytes > maxTensorBytes)
      return badInput("a buffer has from 0 to {0} bytes", maxTensorBytes);
    if (tensors.contains(name))
      return badInput("its name would be {0}, which a tensor of --inputs has", name);
    Expected<Bytes> zeros = Bytes::reserve(bytes);
    if (zeros)
      pass(name, {ElementType::named("ui8"), {bytes}, *zeros});
    return zeros.takeError();
  }

  void pass(const std::string &name, const HostTensor &tensor) {
    bound.launch.buffers.push_back({unsigned(bound.buffers.size())});
    bound.buffers.push_back({name, tensor.bytes.array()});
    bound.contents.push_back(tensor);
  }

  ForeignKernel &bound;
  const emulator::Kernel &kernel;
  const NamedTensors &tensors;
  /// For each byte of the block.
  std::vector<StringRef> givenBy;
};

} // namespace

Expected<ForeignKernel> ForeignKernel::of(StringRef object, const ForeignCall &call,
                                          const NamedTensors &tensors) {
  auto loaded = emulator::CodeObject::load(object);
  if (!loaded)
    return loaded.takeError();
  ArrayRef<emulator::Kernel> all = (*loaded)->kernels();
  Expected<const emulator::Kernel &> kernel =
      (*loaded)->kernel(call.kernel.empty() && all.size() == 1 ? all[0].name : call.kernel);
  if (!kernel)
    return kernel.takeError();

  ForeignKernel bound{object.str(),
                      (*loaded)->arch().str(),
                      {.kernel = kernel->name, .sharedBytes = call.ldsBytes}};
  Launch &launch = bound.launch;
  int64_t grid = 1;
  if (Error error = parseExtents("--grid", call.grid, grid, launch.foreign.grid))
    return error;
  launch.grid = grid;
  if (Error error = parseExtents("--block", call.block, launch.block, launch.foreign.block))
    return error;
  Binder binder(bound, *kernel, tensors);
  if (Error error = call.arguments.empty() ? binder.bindInOrder() : binder.bind(call.arguments))
    return error;
  return bound;
}

Expected<RunFile> ForeignKernel::run(Runner &runner) const {
  Expected<Device &> device = runner.deviceFor(arch);
  if (!device)
    return device.takeError();
  auto executable = device->load(object);
  if (!executable)
    return executable.takeError();
  if (Error error = (*executable)->run({.launches = {launch}}, buffers))
    return error;
  RunFile file{.arch = arch, .notes = {{"device", device->name()}}};
  for (auto [buffer, own] : zip_equal(buffers, contents)) {
    Expected<HostTensor> tensor = fromStoredBytes(own.type, own.shape, own.bytes);
    if (!tensor)
      return tensor.takeError();
    file.tensors.emplace(buffer.name, std::move(*tensor));
  }
  return file;
}

} // namespace chert
