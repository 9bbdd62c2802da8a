// What an earlier stage wrote: MLIR at any level, a listing, or a run file.
#pragma once

#include "harness/Compile.h"
#include "harness/Session.h"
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

  /// "-" is standard input.
  static llvm::Expected<Input> read(llvm::StringRef path);
  static llvm::Expected<Input> of(std::unique_ptr<llvm::MemoryBuffer> buffer);
  /// The most bytes of an input that starts so.
  static uint64_t sizeLimit(llvm::StringRef start);

  /// The module, ready to lower. That of a run file keeps the run's chip and perf_config, unless
  /// `options` give others. That of a listing is compiled, and has the listing's kernels.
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
