// Describing and launching one function.
#include "api/c/Program.h"

#include "targets/runtime/Gpu.h"

using namespace chert;
using namespace llvm;

namespace {

static_assert(CHERT_MAX_RANK == maxRank && CHERT_IN_PLACE == int(Role::InPlace));

constexpr size_t usualAlignment = 16;

size_t alignmentOf(const chert_function &function, const HostParameter &parameter) {
  return function.signature.isOneLaunch ? divideCeil(parameter.chosen.type.deviceBits(), 8)
                                        : usualAlignment;
}

/// Calls `body` once the sizes have passed their checks.
chert_status atSizes(const chert_function *function, const int64_t *given,
                     function_ref<Error(const SizeValues &)> body) {
  return statusOf([&] {
    if (!function)
      return badInput("the function is null");
    if (!given && !function->symbols.empty())
      return badInput("@{0} needs a value for the size {1}", function->general.name,
                      function->symbols[0].name);
    SizeValues sizes{function->symbols, {given, function->symbols.size()}};
    if (Error error = checkSizes(sizes, function->requirements))
      return error;
    for (const HostParameter &parameter : function->parameters)
      if (sizes.of(parameter.bytes) > maxTensorBytes)
        return badInput("at these sizes, {0} is over the limit of {1} GiB", parameter.chosen.name,
                        maxTensorBytes >> 30);
    return body(sizes);
  });
}

Error checkPointer(StringRef name, void *pointer, int64_t bytes, size_t alignment) {
  if (bytes > 0 && !pointer)
    return badInput("{0} takes {1} bytes, but its pointer is null", name, bytes);
  if (bytes > 0 && reinterpret_cast<uintptr_t>(pointer) % alignment != 0)
    return badInput("{0} must be aligned to {1} bytes", name, alignment);
  return Error::success();
}

/// The emulator brings its own workspace, in which it finds reads of what was never written. It
/// also runs the setup each time.
Error emulate(const chert_function &function, const SizeValues &sizes, ArrayRef<Address> buffers) {
  Size::Values values;
  for (auto [symbol, value] : zip_equal(sizes.symbols, sizes.values))
    values[symbol.name] = value;
  std::vector<HostBuffer> images;
  for (auto [number, parameter] : enumerate(function.parameters))
    images.push_back(
        {.name = parameter.chosen.name,
         .whole = {reinterpret_cast<uint8_t *>(buffers[number]), size_t(sizes.of(parameter.bytes))},
         .isReadOnly = number < function.signature.arguments.size() &&
                       !function.signature.isUpdatedInPlace(number),
         .misalignment = buffers[number] % usualAlignment,
         .isAddedTo = parameter.role == Role::Zeroed});
  Expected<ProgramFunction> fixed = function.general.at(values);
  return fixed ? function.program.executable->run(*fixed, images) : fixed.takeError();
}

} // namespace

const char *chert_function_name(const chert_function *function) {
  return function ? function->general.name.c_str() : nullptr;
}

size_t chert_size_count(const chert_function *function) {
  return function ? function->symbols.size() : 0;
}

const char *chert_size_name(const chert_function *function, size_t number) {
  return number < chert_size_count(function) ? function->symbols[number].name.c_str() : nullptr;
}

size_t chert_buffer_count(const chert_function *function) {
  return function ? function->passed.size() : 0;
}

chert_status chert_describe(const chert_function *function, const int64_t *sizes, size_t number,
                            chert_buffer *buffer) {
  return atSizes(function, sizes, [&](const SizeValues &values) -> Error {
    if (number >= function->passed.size() || !buffer)
      return badInput("chert_describe needs a number below {0}, and a place for the answer",
                      function->passed.size());
    const HostParameter &parameter = function->parameters[function->passed[number]];
    *buffer = {.name = parameter.chosen.name.c_str(),
               .type = parameter.chosen.type->name.data(),
               .own_name = parameter.chosen.ownName.c_str(),
               .role = chert_role(parameter.role),
               .updated =
                   size_t(lower_bound(function->passed, parameter.chosen.inPlaceOf.value_or(0)) -
                          function->passed.begin()),
               .rank = parameter.shape.size(),
               .bytes = size_t(values.of(parameter.bytes)),
               .alignment = alignmentOf(*function, parameter)};
    copy(values.of(parameter.shape), buffer->shape);
    copy(values.of(parameter.strides), buffer->strides);
    return Error::success();
  });
}

chert_status chert_workspace_bytes(const chert_function *function, const int64_t *sizes,
                                   size_t *bytes) {
  return atSizes(function, sizes, [&](const SizeValues &values) -> Error {
    if (!bytes)
      return badInput("chert_workspace_bytes needs a place for the answer");
    *bytes = values.of(function->general.workspaceBytes);
    return Error::success();
  });
}

chert_status chert_launch(const chert_function *function, const int64_t *sizes,
                          void *const *buffers, void *workspace, void *stream) {
  return atSizes(function, sizes, [&](const SizeValues &values) -> Error {
    const chert_program &program = function->program;
    if (!program.executable)
      return badInput("the program was loaded with CHERT_NO_DEVICE");
    if (!buffers)
      return badInput("the list of buffers is null");
    Placement placement = function->weights ? function->weights->placement : Placement();
    placement.buffers.resize(function->parameters.size());
    placement.workspace = reinterpret_cast<Address>(workspace);
    placement.sizes = values;
    for (const auto &[own, bytes] : function->weightBytes)
      placement.buffers[own] = reinterpret_cast<Address>(bytes.data());
    for (auto [number, own] : enumerate(function->passed)) {
      const HostParameter &parameter = function->parameters[own];
      if (Error error = checkPointer(parameter.chosen.name, buffers[number],
                                     values.of(parameter.bytes), alignmentOf(*function, parameter)))
        return error;
      placement.buffers[own] = reinterpret_cast<Address>(buffers[number]);
    }
    if (Error error = checkPointer("the workspace", workspace,
                                   values.of(function->general.workspaceBytes), usualAlignment))
      return error;
    return program.kind == CHERT_EMULATOR ? emulate(*function, values, placement.buffers)
                                          : static_cast<GpuExecutable &>(*program.executable)
                                                .launch(function->general, placement, stream);
  });
}
