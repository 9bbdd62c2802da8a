// A safetensors file is the length of its header in 8 bytes, the header as JSON, and the data.
#include "harness/tensors/RunFile.h"

#include "support/Failure.h"
#include "support/Text.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/EndianStream.h"
#include "llvm/Support/JSON.h"

using llvm::Error;
using llvm::Expected;
using llvm::StringRef;
namespace json = llvm::json;

namespace chert {
namespace {

/// Version 2 adds safetensors' newer types, and the source as a tensor. A file that needs neither
/// says 1, so that the first release reads it too.
constexpr StringRef firstVersion = "1", version = "2";
constexpr StringRef metadataKey = "__metadata__", versionKey = "chert.version";
constexpr StringRef sourceKey = "chert.source", archKey = "chert.arch";
constexpr StringRef notePrefix = "chert.note.", faultPrefix = "chert.fault.";
constexpr StringRef typePrefix = "chert.type.";

constexpr int64_t lengthBytes = 8;
/// The limit of the format's own readers.
constexpr int64_t maxHeaderBytes = 100'000'000;
constexpr int64_t maxHeaderItems = 1'000'000, maxHeaderDepth = 8;

/// Gives the next bytes of the file. `what` names them, should the file end first.
using Take = llvm::function_ref<Expected<Bytes>(int64_t size, StringRef what)>;

template <typename... Args>
Error malformed(const char *format, Args &&...args) {
  return badInput("not a valid safetensors file: {0}",
                  llvm::formatv(format, std::forward<Args>(args)...).str());
}

Error truncated(StringRef what) { return malformed("it ends inside its {0}", what); }

/// The format has no F4 that ends in half a byte. Such a tensor is stored as U8, a code in each.
StringRef dtypeOf(ElementType type, llvm::ArrayRef<int64_t> shape) {
  return type->dtype == "F4" && elementCount(shape) % 2 != 0 ? "U8" : type->dtype;
}

int64_t storedSize(StringRef dtype, ElementType type, llvm::ArrayRef<int64_t> shape) {
  return dtype == "F4" ? elementCount(shape) / 2 : elementCount(shape) * type.hostBytes();
}

struct Entry {
  std::string name;
  ElementType type;
  Shape shape;
  int64_t begin, end;
};

Expected<Entry> parseEntry(StringRef name, const json::Value &value, const json::Object &metadata) {
  std::string dtype;
  std::vector<int64_t> shape, offsets;
  json::Path::Root root(name);
  json::ObjectMapper fields(value, root);
  if (!fields || !fields.map("dtype", dtype) || !fields.map("shape", shape) ||
      !fields.map("data_offsets", offsets))
    return malformed("{0}", llvm::toString(root.getError()));
  std::optional<ElementType> type = ElementType::ofDtype(dtype);
  if (!type)
    return badInput("tensor '{0}' has the type '{1}', which chert cannot hold", name, dtype);
  if (std::optional<StringRef> exact = metadata.getString((typePrefix + name).str()))
    if (type = ElementType::parse(*exact);
        !type || (dtype == "U8" ? !type->mayBeStoredAsU8() : (*type)->dtype != dtype))
      return malformed("tensor '{0}' cannot be both {1} and {2}", name, dtype, *exact);
  if (shape.size() > maxTensorRank || llvm::any_of(shape, [](int64_t n) { return n < 0; }))
    return malformed("tensor '{0}' has a negative length or over {1} axes", name, maxTensorRank);
  if (dtype == "F4" && dtypeOf(*type, shape) != dtype)
    return malformed("tensor '{0}' is an F4 of an odd size; give it as U8, a code in each", name);
  if (offsets.size() != 2 || offsets[0] < 0 || offsets[1] < offsets[0] ||
      offsets[1] - offsets[0] != storedSize(dtype, *type, shape))
    return malformed("the offsets of tensor '{0}' do not span {1}", name,
                     describeTensor(shape, *type));
  return Entry{name.str(), *type, Shape(llvm::ArrayRef(shape)), offsets[0], offsets[1]};
}

Error parseMetadata(const json::Object &metadata, RunFile &run) {
  StringRef written = metadata.getString(versionKey).value_or(version);
  if (written != firstVersion && written != version)
    return badInput("the run file has version {0}; this chert reads up to {1}", written, version);
  for (const auto &[fullKey, value] : metadata) {
    std::optional<StringRef> text = value.getAsString();
    StringRef key = fullKey;
    if (!text)
      return malformed("the metadata '{0}' is not a string", key);
    if (key == sourceKey)
      run.source = *text;
    else if (key == archKey)
      run.arch = *text;
    else if (key.consume_front(notePrefix))
      run.notes[key.str()] = *text;
    else if (key.consume_front(faultPrefix))
      run.faults[key.str()] = *text;
  }
  return Error::success();
}

Expected<json::Value> takeHeader(Take take) {
  Expected<Bytes> prefix = take(lengthBytes, "header");
  if (!prefix)
    return prefix.takeError();
  uint64_t length = llvm::support::endian::read64le(prefix->data());
  if (length > uint64_t(maxHeaderBytes))
    return malformed("its header claims {0} bytes; the limit is {1}", length, maxHeaderBytes);
  Expected<Bytes> bytes = take(int64_t(length), "header");
  if (!bytes)
    return bytes.takeError();
  StringRef text(reinterpret_cast<const char *>(bytes->data()), length);
  if (!isModestJson(text, maxHeaderDepth, maxHeaderItems))
    return malformed("its header nests too deeply or has over {0} items", maxHeaderItems);
  Expected<json::Value> header = json::parse(text);
  if (!header)
    return malformed("its header is not JSON: {0}", llvm::toString(header.takeError()));
  if (!header->getAsObject())
    return malformed("its header is not a JSON object");
  return header;
}

Expected<RunFile> takeRunFile(Take take) {
  Expected<json::Value> header = takeHeader(take);
  if (!header)
    return header.takeError();
  const json::Object &fields = *header->getAsObject(), none;
  const json::Object *given = fields.getObject(metadataKey);
  const json::Object &metadata = given ? *given : none;
  RunFile run;
  if (Error error = parseMetadata(metadata, run))
    return error;

  std::vector<Entry> entries;
  for (const auto &[name, value] : fields) {
    if (StringRef(name) == metadataKey)
      continue;
    Expected<Entry> entry = parseEntry(name, value, metadata);
    if (!entry)
      return entry.takeError();
    entries.push_back(std::move(*entry));
  }
  llvm::sort(entries, [](const Entry &a, const Entry &b) {
    return std::tie(a.begin, a.end, a.name) < std::tie(b.begin, b.end, b.name);
  });
  int64_t offset = 0;
  for (Entry &entry : entries) {
    if (entry.begin != std::exchange(offset, entry.end))
      return malformed("tensor '{0}' overlaps another or follows a hole", entry.name);
    Expected<Bytes> bytes = take(entry.end - entry.begin, "tensor '" + entry.name + "'");
    if (!bytes)
      return bytes.takeError();
    if (entry.name == sourceKey) {
      run.source = llvm::toStringRef(bytes->array());
      continue;
    }
    Expected<HostTensor> tensor = fromStoredBytes(entry.type, entry.shape, std::move(*bytes));
    if (!tensor)
      return tensor.takeError();
    run.tensors.emplace(entry.name, std::move(*tensor));
  }
  Expected<Bytes> more = take(1, "");
  if (more)
    return malformed("it goes on after its last tensor");
  llvm::consumeError(more.takeError());
  return run;
}

std::string asUtf8(const std::string &text) {
  return json::isUTF8(text) ? text : json::fixUTF8(text);
}

/// A tensor on its way into a file.
struct Stored {
  StringRef name;
  ElementType type;
  Shape shape;
  Bytes bytes;
};

std::string headerOf(const RunFile &run, llvm::ArrayRef<Stored> tensors) {
  json::Object metadata{{archKey, asUtf8(run.arch)}}, fields;
  for (const auto &[key, text] : run.notes)
    metadata[asUtf8(notePrefix.str() + key)] = asUtf8(text);
  for (const auto &[key, text] : run.faults)
    metadata[asUtf8(faultPrefix.str() + key)] = asUtf8(text);
  bool hasNewType = false;
  int64_t offset = 0;
  for (const auto &[name, type, shape, bytes] : tensors) {
    StringRef dtype = dtypeOf(type, shape);
    hasNewType |= type.mayBeStoredAsU8() && dtype != "U8";
    metadata[(typePrefix + name).str()] = type->name;
    fields[name] = json::Object{{"dtype", dtype},
                                {"shape", json::Array(shape)},
                                {"data_offsets", json::Array{offset, offset + bytes.size()}}};
    offset += bytes.size();
  }
  bool isSourceATensor = fields.get(sourceKey) != nullptr;
  if (!isSourceATensor)
    metadata[sourceKey] = asUtf8(run.source);
  metadata[versionKey] = hasNewType || isSourceATensor ? version : firstVersion;
  fields[metadataKey] = std::move(metadata);

  std::string header = llvm::formatv("{0}", json::Value(std::move(fields)));
  header.resize(llvm::alignTo(header.size(), lengthBytes), ' ');
  return header;
}

} // namespace

Expected<Bytes> storedBytes(const HostTensor &tensor) {
  if (dtypeOf(tensor.type, tensor.shape) != "F4")
    return tensor.bytes;
  Expected<Bytes> pairs = Bytes::allocate(tensor.size() / 2);
  for (int64_t at = 0; pairs && at < pairs->size(); ++at)
    pairs->data()[at] = (tensor.bitsAt(2 * at) & 15) | tensor.bitsAt(2 * at + 1) << 4;
  return pairs;
}

Expected<HostTensor> fromStoredBytes(ElementType type, llvm::ArrayRef<int64_t> shape, Bytes bytes) {
  if (bytes.size() == elementCount(shape) * type.hostBytes())
    return HostTensor{type, Shape(shape), std::move(bytes)};
  Expected<HostTensor> tensor = HostTensor::allocate(type, shape);
  for (int64_t at = 0; tensor && at < tensor->size(); ++at)
    tensor->setBits(at, bytes.data()[at / 2] >> at % 2 * 4 & 15);
  return tensor;
}

bool RunFile::hasMagic(StringRef start) {
  return start.size() >= magicBytes && start.substr(4, 5) == StringRef("\0\0\0\0{", 5);
}

Expected<RunFile> RunFile::parse(std::shared_ptr<llvm::MemoryBuffer> buffer) {
  llvm::MutableArrayRef<uint8_t> range(
      reinterpret_cast<uint8_t *>(const_cast<char *>(buffer->getBufferStart())),
      buffer->getBufferSize());
  Bytes rest(std::move(buffer), range);
  return takeRunFile([&](int64_t size, StringRef what) -> Expected<Bytes> {
    if (size > rest.size())
      return truncated(what);
    return std::exchange(rest, rest.slice(size, rest.size() - size)).slice(0, size);
  });
}

Expected<RunFile> RunFile::read(llvm::sys::fs::file_t file, StringRef start) {
  return takeRunFile([&](int64_t size, StringRef what) -> Expected<Bytes> {
    Expected<Bytes> bytes = Bytes::allocate(size);
    if (!bytes)
      return bytes;
    StringRef known = start.take_front(size);
    start = start.drop_front(known.size());
    llvm::MutableArrayRef<char> rest(reinterpret_cast<char *>(bytes->data()), size);
    llvm::copy(known, rest.begin());
    for (rest = rest.drop_front(known.size()); !rest.empty();) {
      Expected<size_t> count = llvm::sys::fs::readNativeFile(file, rest);
      if (!count)
        return badInput("cannot read the run file: {0}", llvm::toString(count.takeError()));
      if (*count == 0)
        return truncated(what);
      rest = rest.drop_front(*count);
    }
    return bytes;
  });
}

Expected<RunFile> RunFile::read(const llvm::Twine &path) {
  Expected<llvm::sys::fs::file_t> file = llvm::sys::fs::openNativeFileForRead(path);
  if (!file)
    return badInput("cannot open '{0}': {1}", path.str(), llvm::toString(file.takeError()));
  llvm::scope_exit close([&] { (void)llvm::sys::fs::closeFile(*file); });
  Expected<RunFile> run = read(*file);
  if (!run)
    return badInput("{0}: {1}", path.str(), llvm::toString(run.takeError()));
  return run;
}

Error RunFile::write(llvm::raw_ostream &os) const {
  std::vector<Stored> stored;
  for (const auto &[name, tensor] : tensors) {
    if (!json::isUTF8(name))
      return badInput("a run file cannot hold '{0}': names must be UTF-8", asUtf8(name));
    Expected<Bytes> bytes = storedBytes(tensor);
    if (!bytes)
      return bytes.takeError();
    stored.push_back({name, tensor.type, tensor.shape, std::move(*bytes)});
  }
  // The widest elements come first, so that every tensor is aligned.
  std::ranges::stable_sort(stored, std::greater(),
                           [](const Stored &each) { return each.type.hostBytes(); });

  std::string header = std::ssize(source) < maxHeaderBytes ? headerOf(*this, stored) : "";
  if (header.empty() || std::ssize(header) > maxHeaderBytes) {
    // A source with large literals does not fit in the header.
    Expected<Bytes> text = Bytes::allocate(std::ssize(source));
    if (!text)
      return text.takeError();
    llvm::copy(source, text->data());
    stored.push_back({sourceKey, ElementType::named("ui8"), {text->size()}, *text});
    header = headerOf(*this, stored);
  }
  if (std::ssize(header) > maxHeaderBytes || !isModestJson(header, maxHeaderDepth, maxHeaderItems))
    return badInput("{0} tensors do not fit in the header of a run file", tensors.size());

  llvm::support::endian::write<uint64_t>(os, header.size(), llvm::endianness::little);
  os << header;
  for (const Stored &each : stored)
    os << llvm::toStringRef(each.bytes.array());
  return Error::success();
}

} // namespace chert
