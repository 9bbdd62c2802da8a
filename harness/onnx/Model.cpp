#include "harness/onnx/Model.h"

#include "harness/Session.h"
#include "harness/onnx/Refusal.h"
#include "harness/tensors/RunFile.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/xxhash.h"

#include <filesystem>
#include <google/protobuf/wire_format_lite.h>
#include <onnx/onnx.pb.h>
#include <sys/mman.h>

using namespace llvm;
namespace proto = ::onnx;

namespace chert::onnx {
namespace {

/// Parses a message, but gives each of its fields of one number to `take`. Protobuf itself would
/// copy them, and they hold the weights.
void parseWithout(int field, StringRef bytes, google::protobuf::MessageLite &message,
                  function_ref<void(StringRef)> take) {
  using Wire = google::protobuf::internal::WireFormatLite;
  google::protobuf::io::CodedInputStream in(bytes.bytes_begin(), int(bytes.size()));
  std::string rest;
  bool isWhole = true;
  for (size_t start = 0; isWhole && start < bytes.size(); start = in.CurrentPosition()) {
    uint32_t tag = in.ReadTag();
    int length = 0;
    if (tag != Wire::MakeTag(field, Wire::WIRETYPE_LENGTH_DELIMITED)) {
      isWhole = Wire::SkipField(&in, tag);
      rest += bytes.slice(start, in.CurrentPosition());
    } else if ((isWhole = in.ReadVarintSizeAsInt(&length) && in.Skip(length))) {
      take(bytes.substr(in.CurrentPosition() - length, length));
    }
  }
  require(isWhole && message.MergeFromString(rest),
          "this is no whole ONNX model: it is cut short or damaged");
}

Bytes viewOf(const std::shared_ptr<MemoryBuffer> &file, StringRef part) {
  return {file, {const_cast<uint8_t *>(part.bytes_begin()), part.size()}};
}

/// The low bytes of each number.
template <typename Numbers>
Bytes packed(const Numbers &numbers, size_t bytesEach) {
  Bytes bytes = take(Bytes::allocate(numbers.size() * bytesEach));
  for (auto [position, number] : enumerate(numbers))
    std::memcpy(bytes.data() + position * bytesEach, &number, bytesEach);
  return bytes;
}

bool isInside(const std::filesystem::path &file, const std::filesystem::path &folder) {
  return !folder.empty() && *file.lexically_relative(folder).begin() != "..";
}

GraphInput inputOf(const proto::ValueInfoProto &info) {
  const proto::TypeProto::Tensor &tensor = info.type().tensor_type();
  GraphInput input{info.name(), tensor.has_shape() ? typeOfCode(tensor.elem_type()) : std::nullopt};
  for (const proto::TensorShapeProto::Dimension &axis : tensor.shape().dim())
    if (axis.has_dim_value() && axis.dim_value() >= 0)
      input.shape.emplace_back(axis.dim_value());
    else
      input.shape.emplace_back(axis.dim_param());
  return input;
}

bool isOwnDomain(StringRef domain) { return domain.empty() || domain == "ai.onnx"; }

} // namespace

class ModelReader {
public:
  ModelReader(Model &model, StringRef path) : model(model), path(path.str()) {}

  void read() {
    proto::ModelProto whole;
    proto::GraphProto graph;
    parseWithout(whole.kGraphFieldNumber, model.bytes, whole, [&](StringRef bytes) {
      parseWithout(graph.kInitializerFieldNumber, bytes, graph,
                   [&](StringRef tensor) { readInitializer(tensor); });
    });
    for (const proto::OperatorSetIdProto &set : whole.opset_import())
      model.opset = isOwnDomain(set.domain()) ? set.version() : model.opset;
    require(graph.output_size() > 0 && whole.opset_import_size() > 0,
            "this is no whole ONNX model: it lacks its outputs or its opset");
    readGraph(graph, model.graph);
  }

private:
  void readInitializer(StringRef bytes) {
    proto::TensorProto tensor;
    std::optional<Bytes> raw;
    parseWithout(tensor.kRawDataFieldNumber, bytes, tensor,
                 [&](StringRef data) { raw = viewOf(model.file, data); });
    model.graph.initializers.emplace_back(tensor.name(), add(tensor, tensor.name(), raw));
  }

  void readGraph(const proto::GraphProto &from, Graph &graph) {
    require(from.sparse_initializer_size() == 0, "sparse initializers are not supported");
    for (const proto::TensorProto &tensor : from.initializer())
      graph.initializers.emplace_back(tensor.name(), add(tensor, tensor.name()));
    for (const proto::ValueInfoProto &input : from.input())
      graph.inputs.push_back(inputOf(input));
    for (const proto::ValueInfoProto &output : from.output())
      graph.outputs.push_back(output.name());
    for (const proto::NodeProto &each : from.node()) {
      Node node{(isOwnDomain(each.domain()) ? "" : each.domain() + ".") + each.op_type(),
                each.name().empty() && each.output_size() > 0 ? each.output(0) : each.name(),
                {each.input().begin(), each.input().end()},
                {each.output().begin(), each.output().end()}};
      for (const proto::AttributeProto &attribute : each.attribute())
        node.attributes[attribute.name()] = readAttribute(attribute, node.name);
      graph.nodes.push_back(std::move(node));
    }
  }

  AttributeValue readAttribute(const proto::AttributeProto &from, StringRef node) {
    switch (from.type()) {
    case proto::AttributeProto::INT:
      return from.i();
    case proto::AttributeProto::FLOAT:
      return double(from.f());
    case proto::AttributeProto::STRING:
      return from.s();
    case proto::AttributeProto::INTS:
      return Shape(from.ints().begin(), from.ints().end());
    case proto::AttributeProto::FLOATS:
      return std::vector<double>(from.floats().begin(), from.floats().end());
    case proto::AttributeProto::TENSOR:
      return add(from.t(), node);
    case proto::AttributeProto::GRAPH: {
      auto graph = std::make_shared<Graph>();
      readGraph(from.g(), *graph);
      return graph;
    }
    default:
      return {};
    }
  }

  /// Each graph has names of its own, so one that is taken gets a number.
  TensorName add(const proto::TensorProto &from, StringRef name, std::optional<Bytes> raw = {}) {
    std::string key = printable(name);
    while (model.tensors.contains(key))
      key += "#" + utostr(model.tensors.size());
    try {
      std::optional<ElementType> type = typeOfCode(from.data_type());
      require(type, "chert has no elements of ONNX's type {0}", from.data_type());
      Shape shape(from.dims().begin(), from.dims().end());
      require(std::ssize(shape) <= maxRank && all_of(shape, [](int64_t x) { return x >= 0; }),
              "its shape is not that of any tensor");
      int64_t size = divideCeilSigned(elementCount(shape) * type->deviceBits(), 8);
      Bytes bytes = from.data_location() == from.EXTERNAL ? external(from, size)
                    : raw                                 ? *raw
                                                          : embedded(from, *type);
      require(bytes.size() == size, "it has {0} bytes, and {1} needs {2}", bytes.size(),
              describeTensor(shape, *type), size);
      model.tensors.try_emplace(key, StoredTensor{*type, shape, bytes});
    } catch (const Refusal &refusal) {
      refuse("tensor '{0}': {1}", name, refusal.text);
    }
    return {key};
  }

  static Bytes embedded(const proto::TensorProto &from, ElementType type) {
    if (from.has_raw_data())
      return packed(from.raw_data(), 1);
    switch (from.data_type()) {
    case proto::TensorProto::FLOAT:
      return packed(from.float_data(), 4);
    case proto::TensorProto::DOUBLE:
      return packed(from.double_data(), 8);
    case proto::TensorProto::INT64:
      return packed(from.int64_data(), 8);
    case proto::TensorProto::UINT32:
    case proto::TensorProto::UINT64:
      return packed(from.uint64_data(), type.hostBytes());
    default:
      return packed(from.int32_data(), type.hostBytes());
    }
  }

  Bytes external(const proto::TensorProto &from, uint64_t length) {
    std::string location;
    uint64_t offset = 0;
    for (const proto::StringStringEntryProto &entry : from.external_data())
      if (entry.key() == "location")
        location = entry.value();
      else if (entry.key() == "offset" || entry.key() == "length")
        require(to_integer(entry.value(), entry.key() == "offset" ? offset : length, 10),
                "its {0} is no number", entry.key());
    std::shared_ptr<MemoryBuffer> &file = model.dataFiles[location];
    file = file ? file : open(location);
    StringRef all = file->getBuffer();
    require(offset <= all.size() && length <= all.size() - offset,
            "{0} ends before its data does: is that file cut short?", location);
    return viewOf(file, all.substr(offset, length));
  }

  /// A download cache has links to both the model and its data. Either may be followed, as long as
  /// the two end in one folder.
  std::shared_ptr<MemoryBuffer> open(const std::string &location) const {
    namespace fs = std::filesystem;
    require(!path.empty(), "its data is in {0}, so the model must be given as a file", location);
    std::error_code code;
    fs::path folder = fs::canonical(fs::absolute(path).parent_path(), code);
    fs::path realFolder = fs::canonical(path, code).parent_path(), named = folder / location;
    bool staysInside = !StringRef(location).contains('\0') && fs::path(location).is_relative() &&
                       !is_contained(fs::path(location), "..");
    fs::path real = staysInside ? fs::canonical(named, code) : fs::path();
    require(!code, "cannot read its data from {0}: {1}", named.native(), code.message());
    require(staysInside && (isInside(real, folder) || isInside(real, realFolder)) &&
                fs::is_regular_file(real, code),
            "its data is in {0}, which is no file in the model's own folder", location);
    auto file = MemoryBuffer::getFile(real.native(), false, /*RequiresNullTerminator=*/false);
    require(file, "cannot read its data from {0}: {1}", named.native(), file.getError().message());
    return std::move(*file);
  }

  Model &model;
  std::filesystem::path path;
};

std::optional<ElementType> typeOfCode(int64_t code) {
  // The schema that is built in has numbers up to 16, and takes later ones as they come.
  static constexpr StringRef names[] = {
      "",     "f32",      "ui8",        "i8",     "ui16",       "i16",  "i32", "i64",
      "",     "i1",       "f16",        "f64",    "ui32",       "ui64", "",    "",
      "bf16", "f8E4M3FN", "f8E4M3FNUZ", "f8E5M2", "f8E5M2FNUZ", "ui4",  "i4",  "f4E2M1FN"};
  return uint64_t(code) < std::size(names) ? ElementType::parse(names[code]) : std::nullopt;
}

Expected<HostTensor> StoredTensor::load() const {
  if (type->bits != 4)
    return HostTensor{type, shape, bytes};
  Expected<HostTensor> tensor = HostTensor::allocate(type, shape);
  for (int64_t position = 0; tensor && position < tensor->size(); ++position)
    tensor->setBits(position, bytes.data()[position / 2] >> position % 2 * 4 & 0xF);
  return tensor;
}

/// Every writer starts with the field `ir_version`, whose tag is no character of any text.
bool Model::hasMagic(StringRef start) {
  return start.starts_with("\x08") && !RunFile::hasMagic(start);
}

bool Model::isModel(const MemoryBuffer &file) {
  return hasMagic(file.getBuffer()) || file.getBufferIdentifier().ends_with_insensitive(".onnx");
}

Expected<std::shared_ptr<const Model>> Model::parse(std::shared_ptr<MemoryBuffer> file,
                                                    StringRef bytes, StringRef path) {
  auto model = std::make_shared<Model>();
  model->file = std::move(file);
  model->bytes = bytes;
  if (Error error = catchRefusal(model->file->getBufferIdentifier(), [&] {
        require(!bytes.starts_with("version https://git-lfs"),
                "this only points to a model: fetch it with `git lfs pull`");
        require(bytes.size() <= maxFileBytes, "a model over 2 GiB must have external data");
        ModelReader(*model, path).read();
      }))
    return error;
  return model;
}

std::string Model::hash() const {
  constexpr size_t chunk = 16 << 20;
  std::vector<uint64_t> parts;
  auto add = [&](MemoryBuffer &owner, StringRef all) {
    for (size_t start = 0; start < all.size(); start += chunk) {
      parts.push_back(xxh3_64bits(all.substr(start, chunk)));
      // LLVM's dontNeedIfMmap frees nothing with glibc.
      if (owner.getBufferKind() == MemoryBuffer::MemoryBuffer_MMap)
        madvise(const_cast<char *>(owner.getBufferStart()), owner.getBufferSize(), MADV_DONTNEED);
    }
  };
  add(*file, bytes);
  for (const auto &data : make_second_range(dataFiles))
    add(*data, data->getBuffer());
  return utohexstr(xxh3_64bits({reinterpret_cast<uint8_t *>(parts.data()), 8 * parts.size()}));
}

} // namespace chert::onnx
