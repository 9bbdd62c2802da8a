// An ONNX file as plain data. Its weights stay where they are, and are read when they are needed.
#pragma once

#include "harness/tensors/HostTensor.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/Support/MemoryBuffer.h"

#include <variant>
#include <vector>

namespace chert::onnx {

struct Graph;

/// Names an entry of `Model::tensors`.
struct TensorName {
  std::string name;
};

/// It is empty for a kind that no supported op takes.
using AttributeValue = std::variant<std::monostate, int64_t, double, std::string, Shape,
                                    std::vector<double>, TensorName, std::shared_ptr<Graph>>;

struct Node {
  /// An op of another domain than ONNX's own has that in front, as in "com.microsoft.Gelu".
  std::string op;
  /// Its own, else that of its first output.
  std::string name;
  /// One that is left out is empty.
  std::vector<std::string> inputs, outputs;
  std::map<std::string, AttributeValue, std::less<>> attributes;
};

struct GraphInput {
  std::string name;
  /// Absent unless it is a tensor of numbers whose rank is known.
  std::optional<ElementType> type;
  /// A length, or the name of a size. That may be empty.
  std::vector<std::variant<int64_t, std::string>> shape;
};

struct Graph {
  std::vector<Node> nodes;
  std::vector<GraphInput> inputs;
  std::vector<std::string> outputs;
  /// By their names in this graph.
  std::vector<std::pair<std::string, TensorName>> initializers;
};

/// The type that ONNX gives this number, if chert has it.
std::optional<ElementType> typeOfCode(int64_t code);

struct StoredTensor {
  ElementType type;
  Shape shape;
  /// As ONNX has them, with 4-bit elements in pairs.
  Bytes bytes;

  llvm::Expected<HostTensor> load() const;
};

class Model {
public:
  /// Protobuf's own.
  static constexpr uint64_t maxFileBytes = INT32_MAX;

  /// Whether the file has the name of a model, or starts as one does.
  static bool isModel(const llvm::MemoryBuffer &file);
  static bool hasMagic(llvm::StringRef start);

  /// `bytes` lie in `file`. External data comes from the folder of `path`, and so a model without
  /// one can have none.
  static llvm::Expected<std::shared_ptr<const Model>>
  parse(std::shared_ptr<llvm::MemoryBuffer> file, llvm::StringRef bytes, llvm::StringRef path);

  /// Of the file and all its external data.
  std::string hash() const;

  /// Of ONNX's own domain.
  int64_t opset = 0;
  Graph graph;
  /// The initializers of all graphs, and the tensors in attributes.
  llvm::StringMap<StoredTensor> tensors;
  llvm::StringRef bytes;

private:
  friend class ModelReader;

  std::shared_ptr<llvm::MemoryBuffer> file;
  /// By their locations.
  std::map<std::string, std::shared_ptr<llvm::MemoryBuffer>> dataFiles;
};

} // namespace chert::onnx
