// The model that a program takes its weights from. What a tool writes of it is MLIR and a last line
// that links to the model, with a version, a hash and a path:
//
//   // chert.model 1 5C0E7B2A91D4F386 /models/resnet.onnx
//
// A model that came through a pipe has no path, and its bytes follow that line.
#pragma once

#include "harness/onnx/Model.h"

#include "mlir/IR/BuiltinOps.h"

namespace chert::onnx {

class ModelFile {
public:
  /// Null unless the file is a model, or text with a link.
  static llvm::Expected<std::shared_ptr<ModelFile>> find(std::shared_ptr<llvm::MemoryBuffer> file);
  static bool isIn(const llvm::MemoryBuffer &file);
  /// The most bytes of a model, or of MLIR with or without one, that starts so.
  static uint64_t sizeLimit(llvm::StringRef start);

  /// A linked model is read only now, and must not have changed.
  llvm::Expected<const Model &> open();
  /// By the names `arg0`... The module is at any level.
  llvm::Expected<NamedTensors> weightsOf(mlir::ModuleOp module);
  /// Unless `isBinary`, a model without a path is left out.
  void writeLink(llvm::raw_ostream &os, bool isBinary) const;

  /// What stands before the link. Absent for the model itself.
  std::optional<llvm::StringRef> text;
  /// Absolute, or else empty.
  std::string path;

private:
  std::shared_ptr<llvm::MemoryBuffer> file;
  /// The model's, if they are in `file`.
  llvm::StringRef bytes;
  std::string hash;
  std::shared_ptr<const Model> model;
};

} // namespace chert::onnx
