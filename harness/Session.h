// One MLIR context, with its inputs and the place where its diagnostics go.
#pragma once

#include "support/Tool.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/SourceMgr.h"

namespace chert {

/// What `Session::parse` refuses.
constexpr int64_t maxNesting = 256;
constexpr int64_t maxRank = 16;
constexpr int64_t maxTensorElements = int64_t(1) << 48;
constexpr int64_t maxSourceOps = 100'000;

/// Lowered MLIR holds its source and its constants again, so it may be larger than other text.
constexpr uint64_t maxLoweredBytes = uint64_t(2) << 30;
/// The most bytes of MLIR text that starts so.
uint64_t mlirSizeLimit(llvm::StringRef start);

/// Reports an op past the count, or a type past the rank or the elements, that a source may have.
mlir::LogicalResult checkLimits(mlir::Operation *source);

/// The module as text for the next tool. Fails if that tool would refuse it, since passes and
/// printing can take a module past a limit that its input was within.
llvm::Expected<std::string> printForNextTool(mlir::ModuleOp module);

/// Use one for each thread. Its modules must be destroyed before it is.
class Session {
public:
  explicit Session(llvm::raw_ostream &diagnostics = messages(), bool showRemarks = false);

  mlir::MLIRContext &context() { return mlirContext; }
  llvm::SourceMgr &sources() { return sourceManager; }

  /// Keeps a copy of `text`, cleaned as pasted IR is, for diagnostics to quote.
  const llvm::MemoryBuffer &addSource(llvm::StringRef text, llvm::StringRef name);

  /// Parses and verifies a module, at any level, and holds it to the limits. A source is tidied. If
  /// `function` is given, no other is kept.
  llvm::Expected<mlir::OwningOpRef<mlir::ModuleOp>>
  parse(llvm::StringRef text, llvm::StringRef name, llvm::StringRef function = "");
  llvm::Expected<mlir::OwningOpRef<mlir::ModuleOp>> parse(const llvm::MemoryBuffer &source,
                                                          llvm::StringRef function = "");

private:
  void print(const mlir::Diagnostic &diagnostic);

  llvm::raw_ostream &diagnostics;
  bool isParsing = false;
  /// For the first line that does not parse.
  llvm::StringRef advice;
  llvm::SourceMgr sourceManager;
  mlir::MLIRContext mlirContext;
};

} // namespace chert
