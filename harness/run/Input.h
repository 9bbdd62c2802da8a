// What an earlier stage wrote: MLIR at any level, or a run file.
#pragma once

#include "harness/Compile.h"
#include "harness/Session.h"
#include "harness/tensors/RunFile.h"
#include "harness/tensors/Signature.h"

namespace chert {

struct Input {
  /// For messages.
  std::string name;
  /// MLIR. For a run file, its source problem.
  std::string text;
  std::optional<RunFile> run;

  /// "-" is standard input.
  static llvm::Expected<Input> read(llvm::StringRef path);
  static llvm::Expected<Input> of(std::unique_ptr<llvm::MemoryBuffer> buffer);
  /// The most bytes of an input that starts so.
  static uint64_t sizeLimit(llvm::StringRef start);

  /// The module, ready to lower. That of a run file keeps the run's chip and perf_config, unless
  /// `options` give others.
  llvm::Expected<mlir::OwningOpRef<mlir::ModuleOp>> toModule(Session &session,
                                                             CompileOptions options) const;
  /// The same, but back at the source level if the input has been lowered.
  llvm::Expected<mlir::OwningOpRef<mlir::ModuleOp>> toSource(Session &session,
                                                             const CompileOptions &options) const;
};

/// A problem as the user wrote it, which is what inputs are drawn for and results are judged by.
struct Source {
  std::unique_ptr<Session> session;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  std::vector<Signature> signatures;

  static llvm::Expected<Source> parse(llvm::StringRef text);
};

/// A program with its source. Function `i` of the one has signature `i` of the other.
struct Compiled {
  Program program;
  Source source;

  /// Does the missing stages of a module that names its chip.
  static llvm::Expected<Compiled> of(mlir::ModuleOp module);
};

} // namespace chert
