// What an earlier stage wrote: MLIR at any level, a listing or a run file. Or an ONNX model.
#pragma once

#include "harness/Compile.h"
#include "harness/Session.h"
#include "harness/onnx/ModelFile.h"
#include "harness/run/Listings.h"
#include "harness/run/Sizes.h"
#include "harness/tensors/RunFile.h"
#include "harness/tensors/Signature.h"

namespace chert {

struct Input {
  /// For messages.
  std::string name;
  /// MLIR. For a run file or a listing, its source problem.
  std::string text;
  std::optional<RunFile> run;
  std::optional<KernelListing> listing;
  /// The input itself, which then has no text, or what its text takes its weights from.
  std::shared_ptr<onnx::ModelFile> model;

  bool isModel() const { return model && !model->text; }

  /// "-" is standard input.
  static llvm::Expected<Input> read(llvm::StringRef path);
  static llvm::Expected<Input> of(std::shared_ptr<llvm::MemoryBuffer> buffer);
  /// These take anything but a model for MLIR.
  static llvm::Expected<Input> readSource(llvm::StringRef path);
  static llvm::Expected<Input> ofSource(std::shared_ptr<llvm::MemoryBuffer> buffer);
  /// The most bytes of an input that starts so.
  static uint64_t sizeLimit(llvm::StringRef start);

  /// The module as the input has it. Only a model's depends on the sizes.
  llvm::Expected<mlir::OwningOpRef<mlir::ModuleOp>> parse(Session &session,
                                                          const SizeChoice &sizes = {}) const;
  /// The module, ready to lower. That of a run file keeps the run's chip and perf_config, unless
  /// `options` give others. That of a listing is compiled, and has the listing's kernels.
  llvm::Expected<mlir::OwningOpRef<mlir::ModuleOp>>
  toModule(Session &session, CompileOptions options, const SizeChoice &sizes = {}) const;
  /// The same, but back at the source level if the input has been lowered.
  llvm::Expected<mlir::OwningOpRef<mlir::ModuleOp>>
  toSource(Session &session, const CompileOptions &options, const SizeChoice &sizes = {}) const;

  /// Gives `tensors` their plain names, and adds what they lack of a run's tensors or of a model's
  /// weights. `module` is the input's.
  llvm::Error complete(NamedTensors &tensors, mlir::ModuleOp module) const;
  /// For a tool that runs nothing, `--size` means something only with a model.
  llvm::Error checkFixable(llvm::ArrayRef<std::string> sizes) const;
  /// For a crash of the running tool, which has the input as this word.
  Reproducer reproducer(llvm::StringRef word) const;
};

/// A problem as the user wrote it, which is what inputs are drawn for and results are judged by.
struct Source {
  std::unique_ptr<Session> session;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  /// A copy at the chosen sizes, which the signatures are of. Null if the module is static.
  mlir::OwningOpRef<mlir::ModuleOp> fixed;
  std::vector<Signature> signatures;
  std::vector<ChosenSizes> sizes;

  static llvm::Expected<Source> parse(llvm::StringRef text, const SizeChoice &choice = {});
  /// The program at those sizes. Fails unless it is one of this source.
  llvm::Expected<Program> fit(Program program) const;
};

/// A program with its source. Function `i` of the one has signature `i` of the other.
struct Compiled {
  /// At the source's chosen sizes.
  Program program;
  Source source;
  /// The same for any sizes.
  std::vector<ProgramFunction> general;

  /// Does the missing stages of a module that names its chip.
  static llvm::Expected<Compiled> of(mlir::ModuleOp module, const SizeChoice &choice = {});
};

} // namespace chert
