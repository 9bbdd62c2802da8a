#include "support/Files.h"

#include "support/Failure.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Signals.h"
#include "llvm/Support/SmallVectorMemoryBuffer.h"

#include <filesystem>

#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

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

std::string folderOf(StringRef path) {
  return sys::path::has_parent_path(path) ? sys::path::parent_path(path).str() : ".";
}

/// A link in /proc, such as the one behind /dev/stdout, stands for an open file and not for a name.
bool isInProc(StringRef path) {
  struct statfs system{};
  return statfs(folderOf(path).c_str(), &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

/// The end of a chain of links, which need not exist yet.
ErrorOr<std::string> followLinks(StringRef start) {
  constexpr int longestChain = 40; // As in Linux.
  std::filesystem::path path = start.str();
  for (int length = 0; length < longestChain; ++length) {
    std::error_code isNoLink;
    std::filesystem::path target = std::filesystem::read_symlink(path, isNoLink);
    if (isNoLink || isInProc(path.native()))
      return path.native();
    path = path.parent_path() / target;
  }
  return std::make_error_code(std::errc::too_many_symbolic_link_levels);
}

/// The N of /proc/self/fd/N, by any spelling.
std::optional<int> ownDescriptor(StringRef path) {
  SmallString<32> folder, own;
  int number = 0;
  if (fs::real_path(folderOf(path), folder) || fs::real_path("/proc/self/fd", own) ||
      folder != own || sys::path::filename(path).getAsInteger(10, number))
    return std::nullopt;
  return number;
}

/// `path` is the user's name for `target`.
Error replaceFile(StringRef target, StringRef path, Writer write) {
  // Renaming needs only the folder's permission, and would overwrite a write-protected file.
  if (std::error_code code = fs::access(target, fs::AccessMode::Write); code && fs::exists(target))
    return cannot("write", path, code);
  // createUniqueFile would take a percent sign in the folder's name for part of its pattern.
  std::string scratch = formatv("{0}/chert-{1}-{2:x-}.tmp", folderOf(target), getpid(),
                                sys::Process::GetRandomNumber());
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

Expected<std::unique_ptr<MemoryBuffer>> readInput(StringRef path, SizeLimit limit) {
  bool piped = path == "-";
  StringRef name = piped ? "standard input" : path;
  if (piped && sys::Process::StandardInIsUserInput())
    return badInput("no input: name a file or pipe one in (--help has an example)");
  uint64_t most = maxTextBytes;
  auto tooLong = [&](StringRef bytes) {
    if (limit && bytes.size() > most)
      most = limit(bytes.take_front(maxTextBytes));
    return bytes.size() > most;
  };
  auto buffer =
      piped ? readStream(fs::getStdinHandle(), "<stdin>", tooLong) : readPath(path, tooLong);
  if (!buffer)
    return cannot("read", name, buffer.getError());
  if ((*buffer)->getBufferSize() == 0)
    return badInput("{0} is empty{1}", name, piped ? ": did an earlier stage fail?" : "");
  if (tooLong((*buffer)->getBuffer()))
    return badInput("{0} is over the limit of {1} MiB of text", name, most >> 20);
  return std::move(*buffer);
}

std::string decodeText(StringRef bytes) {
  std::string text;
  ArrayRef<char> raw(bytes.data(), bytes.size());
  if (hasUTF16ByteOrderMark(raw) && convertUTF16ToUTF8String(raw, text))
    return text;
  return withoutByteOrderMark(bytes).str();
}

StringRef withoutByteOrderMark(StringRef text) {
  text.consume_front("\xEF\xBB\xBF");
  return text;
}

Error writeOutput(StringRef path, Writer write) {
  if (path == "-")
    return writeStream(outs(), "standard output", write);
  ErrorOr<std::string> target = followLinks(path);
  if (!target)
    return cannot("write", path, target.getError());
  // Opening the file again would lose the position that the shell shares with other commands.
  if (std::optional<int> descriptor = ownDescriptor(*target)) {
    outs().flush();
    raw_fd_ostream os(*descriptor, /*shouldClose=*/false);
    return writeStream(os, path, write);
  }
  if (!isInProc(*target) && (!fs::exists(*target) || fs::is_regular_file(*target)))
    return replaceFile(*target, path, write);
  std::error_code code;
  raw_fd_ostream os(*target, code, fs::CD_OpenExisting, fs::FA_Write,
                    fs::is_regular_file(*target) ? fs::OF_Append : fs::OF_None);
  return code ? cannot("write", path, code) : writeStream(os, path, write);
}

Error writeOutput(StringRef path, StringRef content) {
  return writeOutput(path, [&](raw_ostream &os) {
    os << content;
    return Error::success();
  });
}

Error writeIfNamed(StringRef path, function_ref<void(raw_ostream &)> write) {
  return path.empty() ? Error::success() : writeOutput(path, [&](raw_ostream &os) {
    write(os);
    return Error::success();
  });
}

bool isTerminalOutput(StringRef path) {
  return path == "-" && sys::Process::StandardOutIsDisplayed();
}

} // namespace chert
