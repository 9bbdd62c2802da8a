#include "support/Files.h"

#include "support/Failure.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Signals.h"
#include "llvm/Support/SmallVectorMemoryBuffer.h"

using namespace llvm;
namespace fs = llvm::sys::fs;

namespace chert {
namespace {

using Writer = function_ref<Error(raw_ostream &)>;

Error cannot(StringRef verb, StringRef name, std::error_code code) {
  return badInput("cannot {0} {1}: {2}", verb, name, code.message());
}

/// Stops early once `tooLong` says so, because a stream may never end.
ErrorOr<std::unique_ptr<MemoryBuffer>> readStream(fs::file_t file, StringRef name,
                                                  function_ref<bool(StringRef)> tooLong) {
  constexpr size_t chunk = 1 << 20;
  SmallVector<char, 0> bytes;
  while (!tooLong(StringRef(bytes.data(), bytes.size()))) {
    size_t size = bytes.size();
    bytes.resize_for_overwrite(size + chunk);
    Expected<size_t> count = fs::readNativeFile(file, MutableArrayRef(bytes).drop_front(size));
    if (!count)
      return errorToErrorCode(count.takeError());
    bytes.truncate(size + *count);
    if (*count == 0)
      break;
  }
  return std::make_unique<SmallVectorMemoryBuffer>(std::move(bytes), name);
}

ErrorOr<std::unique_ptr<MemoryBuffer>> readPath(StringRef path,
                                                function_ref<bool(StringRef)> tooLong) {
  if (fs::is_regular_file(path))
    return MemoryBuffer::getFile(path);
  Expected<fs::file_t> file = fs::openNativeFileForRead(path);
  if (!file)
    return errorToErrorCode(file.takeError());
  scope_exit close([&] { std::ignore = fs::closeFile(*file); });
  return readStream(*file, path, tooLong);
}

Error writeStream(raw_fd_ostream &os, StringRef name, Writer write) {
  Error error = write(os);
  os.flush();
  std::error_code code = os.error();
  os.clear_error();
  return error || !code ? std::move(error) : cannot("write", name, code);
}

Error replaceFile(StringRef path, Writer write) {
  // Replace what a link points to, not the link.
  SmallString<128> target;
  if (fs::real_path(path, target))
    target = path;
  // A percent sign in the folder's name must not be taken for part of the pattern.
  std::string scratch = formatv("{0}.{1:x-}.tmp", target, sys::Process::GetRandomNumber());
  std::error_code code;
  raw_fd_ostream os(scratch, code, fs::CD_CreateNew);
  if (code)
    return cannot("write", path, code);
  sys::RemoveFileOnSignal(scratch);
  scope_exit discard([&] {
    std::ignore = fs::remove(scratch);
    sys::DontRemoveFileOnSignal(scratch);
  });
  if (ErrorOr<fs::perms> old = fs::getPermissions(target))
    std::ignore = fs::setPermissions(scratch, *old);
  if (Error error = writeStream(os, path, write))
    return error;
  code = fs::rename(scratch, target);
  return code ? cannot("write", path, code) : Error::success();
}

} // namespace

Expected<std::unique_ptr<MemoryBuffer>> readInput(StringRef path,
                                                  function_ref<bool(StringRef)> isData) {
  bool piped = path == "-";
  StringRef name = piped ? "standard input" : path;
  if (piped && sys::Process::StandardInIsUserInput())
    return badInput("no input: name a file or pipe one in (--help has an example)");
  auto tooLong = [&](StringRef bytes) {
    return bytes.size() > maxTextBytes && !(isData && isData(bytes));
  };
  auto buffer =
      piped ? readStream(fs::getStdinHandle(), "<stdin>", tooLong) : readPath(path, tooLong);
  if (!buffer)
    return cannot("read", name, buffer.getError());
  if ((*buffer)->getBufferSize() == 0)
    return badInput("{0} is empty{1}", name, piped ? ": did an earlier stage fail?" : "");
  if (tooLong((*buffer)->getBuffer()))
    return badInput("{0} is over the limit of {1} MiB of text", name, maxTextBytes >> 20);
  return std::move(*buffer);
}

StringRef withoutByteOrderMark(StringRef text) {
  text.consume_front("\xEF\xBB\xBF");
  return text;
}

Error writeOutput(StringRef path, Writer write) {
  if (path == "-")
    return writeStream(outs(), "standard output", write);
  if (!fs::exists(path) || fs::is_regular_file(path))
    return replaceFile(path, write);
  // A device or a pipe cannot be replaced.
  std::error_code code;
  raw_fd_ostream os(path, code);
  return code ? cannot("write", path, code) : writeStream(os, path, write);
}

Error writeOutput(StringRef path, StringRef content) {
  return writeOutput(path, [&](raw_ostream &os) {
    os << content;
    return Error::success();
  });
}

bool isTerminalOutput(StringRef path) {
  return path == "-" && sys::Process::StandardOutIsDisplayed();
}

} // namespace chert
