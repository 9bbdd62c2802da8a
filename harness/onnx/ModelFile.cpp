#include "harness/onnx/ModelFile.h"

#include "dialect/rock/Rock.h"
#include "harness/Session.h"
#include "harness/tensors/RunFile.h"
#include "harness/tensors/Signature.h"
#include "support/Files.h"
#include "support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"

using namespace llvm;

namespace chert::onnx {
namespace {

constexpr StringLiteral linkStart = "\n// chert.model ", version = "1";

/// Empty unless another process could open the file by it.
std::string lastingPath(StringRef name) {
  SmallString<128> path(name);
  bool lasts = sys::fs::is_regular_file(name) && !sys::fs::make_absolute(path) &&
               path.find_first_of("\r\n") == StringRef::npos &&
               none_of(ArrayRef<StringRef>{"/dev/stdin", "/dev/fd/", "/proc/"},
                       [&](StringRef start) { return path.starts_with(start); });
  return lasts ? path.str().str() : "";
}

} // namespace

bool ModelFile::isIn(const MemoryBuffer &file) {
  return Model::isModel(file) ||
         (!RunFile::hasMagic(file.getBuffer()) && file.getBuffer().contains(linkStart));
}

uint64_t ModelFile::sizeLimit(StringRef start) {
  if (Model::hasMagic(start))
    return Model::maxFileBytes;
  return mlirSizeLimit(start) + (start.contains(linkStart) ? Model::maxFileBytes : 0);
}

Expected<std::shared_ptr<ModelFile>> ModelFile::find(std::shared_ptr<MemoryBuffer> file) {
  if (!isIn(*file))
    return nullptr;
  auto found = std::make_shared<ModelFile>();
  found->file = file;
  StringRef all = file->getBuffer(), name = file->getBufferIdentifier();
  size_t link = Model::hasMagic(all) ? StringRef::npos : all.find(linkStart);
  if (link == StringRef::npos) {
    found->bytes = all;
    found->path = lastingPath(name);
    if (Error error = found->open().takeError())
      return error;
    return found;
  }
  found->text = all.take_front(link + 1);
  auto [line, rest] = all.drop_front(link + linkStart.size()).split('\n');
  SmallVector<StringRef> fields;
  line.rtrim('\r').split(fields, ' ', 2);
  if (fields.size() < 2 || fields[0] != version)
    return badInput("{0}: its link to a model is damaged, or is of a later release", name);
  found->hash = fields[1];
  found->path = fields.size() > 2 ? fields[2] : "";
  found->bytes = found->path.empty() ? rest : "";
  if (!found->path.empty() && !rest.trim().empty())
    return badInput("{0}: its link to a model must be its last line", name);
  return found;
}

Expected<const Model &> ModelFile::open() {
  if (model)
    return *model;
  std::string name = file->getBufferIdentifier().str(), own = path;
  std::shared_ptr<MemoryBuffer> source = file;
  StringRef contents = bytes;
  if (text && !path.empty()) {
    // A program and its model may have moved together.
    SmallString<128> beside = sys::path::parent_path(lastingPath(name));
    sys::path::append(beside, sys::path::filename(path));
    own = sys::fs::is_regular_file(path) ? path : beside.str().str();
    if (!sys::fs::is_regular_file(own))
      return badInput("{0} takes its weights from {1}, which is neither there nor beside it", name,
                      printable(path));
    if (Error error = readInput(own, sizeLimit).moveInto(source))
      return error;
    contents = source->getBuffer();
  }
  auto read = Model::parse(source, contents, own);
  if (!read)
    return read.takeError();
  if (text && (*read)->hash() != hash)
    return badInput("{0} has changed since {1} was made from it: compile it again",
                    own.empty() ? "the model" : printable(own), name);
  return *(model = *read);
}

Expected<NamedTensors> ModelFile::weightsOf(mlir::ModuleOp module) {
  NamedTensors weights;
  for (auto function : module.getOps<mlir::func::FuncOp>())
    for (unsigned number : seq(function.getNumArguments())) {
      auto name = function.getArgAttrOfType<mlir::StringAttr>(number, ownNameAttrName);
      if (!name || !function.getArgAttr(number, rock::weightAttrName))
        continue;
      if (Error error = open().takeError())
        return error;
      auto found = model->tensors.find(name);
      Expected<HostTensor> tensor =
          found != model->tensors.end()
              ? found->second.load()
              : badInput("the model has no tensor '{0}'", printable(name));
      if (!tensor)
        return tensor.takeError();
      weights.emplace("arg" + utostr(number), *tensor);
    }
  return weights;
}

void ModelFile::writeLink(raw_ostream &os, bool isBinary) const {
  if (path.empty() && !isBinary)
    return;
  os << linkStart << version << ' ' << (text ? hash : model->hash());
  if (path.empty())
    os << '\n' << bytes;
  else
    os << ' ' << path << '\n';
}

} // namespace chert::onnx
