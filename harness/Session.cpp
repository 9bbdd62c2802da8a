#include "harness/Session.h"

#include "dialect/rock/Launch.h"
#include "harness/pasted/Text.h"
#include "harness/pasted/Tidy.h"
#include "passes/Pipelines.h"
#include "passes/common/Source.h"
#include "support/Failure.h"
#include "support/Files.h"
#include "support/Text.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/AsmParser/AsmParserState.h"
#include "mlir/IR/Diagnostics.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/MathExtras.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using llvm::Error;
using llvm::Expected;
using llvm::SourceMgr;

namespace chert {
namespace {

/// MLIR's parser recurses on brackets, so their depth is bounded before it sees them.
Error checkText(StringRef text, StringRef name) {
  if (text.contains('\0'))
    return badInput("{0} is not MLIR text", name);
  int64_t depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    char c = text[at];
    if (c == '"') {
      for (++at; at < text.size() && text[at] != '"'; ++at)
        at += text[at] == '\\' ? 1 : 0;
    } else if (text.substr(at).starts_with("//")) {
      at = std::min(text.find_first_of("\r\n", at), text.size());
    } else if (is_contained(ArrayRef<StringRef>{"->", ">=", "<="}, text.substr(at, 2))) {
      ++at;
    } else if (StringRef(")]}>").contains(c)) {
      depth = std::max<int64_t>(depth - 1, 0);
    } else if (StringRef("([{<").contains(c) && ++depth > maxNesting) {
      return badInput("{0}:{1}: brackets nest deeper than the limit of {2}", name,
                      text.take_front(at).count('\n') + 1, maxNesting);
    }
  }
  return Error::success();
}

LogicalResult checkType(Type type, Location location) {
  auto shaped = dyn_cast<ShapedType>(type);
  if (!shaped || !shaped.hasRank())
    return success();
  if (shaped.getRank() > maxRank)
    return emitError(location) << "rank " << shaped.getRank() << " is over the limit of "
                               << maxRank;
  uint64_t elements = 1;
  for (int64_t size : shaped.getShape())
    elements = llvm::SaturatingMultiply<uint64_t>(elements, std::max<int64_t>(size, 1));
  if (elements > maxTensorElements)
    return emitError(location) << type << " is over the limit of 2^"
                               << llvm::Log2_64(maxTensorElements) << " elements";
  return success();
}

/// In the generic form, `"dialect.op"(...) <{a = 1, b = 2}>`, MLIR's parser silently drops what the
/// op does not declare. Another version of the dialect may have meant something by it, so it is put
/// back as an ordinary attribute. `rest` is the text from the op's name on.
void restoreDroppedProperties(Operation *op, StringRef rest) {
  constexpr size_t longest = 4096; // Anything longer is a constant's value.
  rest = rest.take_front(longest);
  StringRef properties = rest.starts_with("\"") ? rest.split(')').second.ltrim() : "";
  if (!properties.starts_with("<{"))
    return;
  // Text that uses aliases does not parse alone, and stays as the parser took it.
  ScopedDiagnosticHandler quiet(op->getContext(), [](Diagnostic &) {});
  DictionaryAttr given;
  for (size_t end = properties.find("}>"); !given && end != StringRef::npos;
       end = properties.find("}>", end + 1))
    given = dyn_cast_if_present<DictionaryAttr>(
        parseAttribute(properties.slice(1, end + 1), op->getContext()));
  for (NamedAttribute attribute : given ? given.getValue() : ArrayRef<NamedAttribute>())
    if (!op->getInherentAttr(attribute.getName()) && !op->hasAttr(attribute.getName()))
      op->setDiscardableAttr(attribute.getName(), attribute.getValue());
}

OwningOpRef<ModuleOp> parseModule(const llvm::MemoryBuffer &source, MLIRContext &context) {
  StringRef text = source.getBuffer();
  SourceMgr manager;
  manager.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(source.getMemBufferRef()), SMLoc());
  Block top;
  AsmParserState places;
  if (failed(parseAsmSourceFile(manager, &top, ParserConfig(&context, /*verifyAfterParse=*/false),
                                text.contains("<{") ? &places : nullptr)))
    return nullptr;
  for (const AsmParserState::OperationDefinition &each : places.getOpDefs())
    restoreDroppedProperties(each.op, text.drop_front(each.loc.Start.getPointer() - text.data()));
  return detail::constructContainerOpForParserIfNecessary<ModuleOp>(
      &top, &context, FileLineColLoc::get(&context, source.getBufferIdentifier(), 0, 0));
}

SourceMgr::DiagKind kindOf(DiagnosticSeverity severity) {
  switch (severity) {
  case DiagnosticSeverity::Note:
    return SourceMgr::DK_Note;
  case DiagnosticSeverity::Warning:
    return SourceMgr::DK_Warning;
  case DiagnosticSeverity::Remark:
    return SourceMgr::DK_Remark;
  default:
    return SourceMgr::DK_Error;
  }
}

} // namespace

LogicalResult checkLimits(Operation *source) {
  int64_t ops = 0;
  WalkResult walk = source->walk([&](Block *block) -> WalkResult {
    for (BlockArgument argument : block->getArguments())
      if (failed(checkType(argument.getType(), argument.getLoc())))
        return failure();
    for (Operation &op : *block) {
      if (++ops > maxSourceOps)
        return op.emitError() << "the problem is over the limit of " << maxSourceOps << " ops";
      for (Type type : op.getResultTypes())
        if (failed(checkType(type, op.getLoc())))
          return failure();
    }
    return success();
  });
  return failure(walk.wasInterrupted());
}

uint64_t mlirSizeLimit(StringRef start) {
  return start.contains("chert.source = \"") ? maxLoweredBytes : maxTextBytes;
}

Expected<std::string> printForNextTool(ModuleOp module) {
  if (failed(verify(module)))
    return fail(Status::Internal, "the passes left IR that is not valid");
  bool isSource = levelOf(module) == Level::Source;
  if (isSource && failed(checkLimits(module)))
    return badInput("nothing is written, since no tool could read it");
  std::string text;
  llvm::raw_string_ostream os(text);
  module->print(os, OpPrintingFlags().assumeVerified());
  if (uint64_t most = mlirSizeLimit(StringRef(text).take_front(maxTextBytes)); text.size() > most)
    return badInput("the output would be over the limit of {0} MiB of text", most >> 20);
  if (Error error = checkText(text, "the output"))
    return error;
  if (Error error = isSource ? Error::success() : checkText(sourceOf(module), "the printed source"))
    return error;
  return text;
}

Session::Session(raw_ostream &diagnostics, bool showRemarks)
    : diagnostics(diagnostics), mlirContext(MLIRContext::Threading::DISABLED) {
  DialectRegistry registry;
  registerDialects(registry);
  registerPastedDialects(registry);
  mlirContext.appendDialectRegistry(registry);
  mlirContext.printOpOnDiagnostic(false);
  mlirContext.getDiagEngine().registerHandler([this, showRemarks](Diagnostic &diagnostic) {
    if (diagnostic.getSeverity() == DiagnosticSeverity::Remark && !showRemarks)
      return;
    print(diagnostic);
    for (const Diagnostic &note : diagnostic.getNotes())
      print(note);
  });
}

// MLIR's own printer opens any file that a location names, and quotes a line of any length: one
// that holds a code object runs to hundreds of kilobytes.
void Session::print(const Diagnostic &diagnostic) {
  constexpr size_t longestQuote = 400;
  SourceMgr::DiagKind kind = kindOf(diagnostic.getSeverity());
  auto where = diagnostic.getLocation()->findInstanceOf<FileLineColLoc>();
  std::string place;
  if (where) {
    StringRef file = where.getFilename();
    place = where.getLine() == 0
                ? file.str()
                : llvm::formatv("{0}:{1}:{2}", file, where.getLine(), where.getColumn()).str();
    for (unsigned id = sourceManager.getNumBuffers(); id > 0 && where.getLine() != 0; --id) {
      if (sourceManager.getMemoryBuffer(id)->getBufferIdentifier() != file)
        continue;
      SMLoc at = sourceManager.FindLocForLineAndColumn(id, where.getLine(), where.getColumn());
      llvm::SMDiagnostic quoted = sourceManager.GetMessage(at, kind, diagnostic.str());
      if (at.isValid() && isParsing && kind == SourceMgr::DK_Error && advice.empty())
        advice = adviceFor(quoted.getLineContents());
      if (at.isValid() && quoted.getLineContents().size() <= longestQuote)
        return quoted.print(nullptr, diagnostics);
      break;
    }
  }
  if (auto node = where ? nullptr : diagnostic.getLocation()->findInstanceOf<NameLoc>())
    place = "node '" + printable(node.getName()) + "'";
  llvm::SMDiagnostic(place, kind, diagnostic.str()).print(nullptr, diagnostics);
}

const llvm::MemoryBuffer &Session::addSource(StringRef text, StringRef name) {
  return *sourceManager.getMemoryBuffer(sourceManager.AddNewSourceBuffer(
      llvm::MemoryBuffer::getMemBufferCopy(cleanPastedIr(asTyped(decodeText(text)), name), name),
      SMLoc()));
}

Expected<OwningOpRef<ModuleOp>> Session::parse(StringRef text, StringRef name, StringRef function) {
  return parse(addSource(text, name), function);
}

Expected<OwningOpRef<ModuleOp>> Session::parse(const llvm::MemoryBuffer &source,
                                               StringRef function) {
  StringRef name = source.getBufferIdentifier();
  if (Error error = checkText(source.getBuffer(), name))
    return error;
  llvm::SaveAndRestore parsing(isParsing, true);
  advice = "";
  auto module = parseModule(source, mlirContext);
  if (module && !module->lookupSymbol(rock::kernelsName)) {
    if (succeeded(checkLimits(*module)) && succeeded(tidy(*module, function)))
      return module;
  } else if (module && succeeded(verify(*module))) {
    // Lowering may have shared kernels among the functions, so the choice is made in the source.
    if (function.empty() || !recordedSource(*module))
      return module;
    return parse(sourceOf(*module), name, function);
  }
  return badInput("{0}", advice);
}

} // namespace chert
