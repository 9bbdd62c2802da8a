// The record of a run: its inputs, results and source problem, as one safetensors file.
#pragma once

#include "harness/tensors/HostTensor.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/raw_ostream.h"

namespace chert {

/// Any safetensors file reads as one; only those that chert wrote have more than tensors.
struct RunFile {
  /// The problem as MLIR text, and the chip that ran it.
  std::string source;
  std::string arch;
  /// Whatever else is worth keeping, such as "device", "seed" and "perf_config".
  std::map<std::string, std::string> notes;
  NamedTensors tensors;
  /// What the values cannot show, by tensor name: unwritten elements, touched gaps and guard bands.
  std::map<std::string, std::string> faults;

  /// How many bytes `hasMagic` needs.
  static constexpr size_t magicBytes = 9;
  /// Whether a stream that starts so is a safetensors file, and not text.
  static bool hasMagic(llvm::StringRef start);

  /// The tensors point into `buffer`, and must not be written if that maps a file.
  static llvm::Expected<RunFile> parse(std::shared_ptr<llvm::MemoryBuffer> buffer);
  /// Reads a file or pipe to its end, holding each tensor once. `start` is what the caller has
  /// already taken from it.
  static llvm::Expected<RunFile> read(llvm::sys::fs::file_t file, llvm::StringRef start = {});
  static llvm::Expected<RunFile> read(const llvm::Twine &path);

  /// Fails, with nothing written, if `read` would refuse the file.
  llvm::Error write(llvm::raw_ostream &os) const;
};

/// The note that holds a tensor's name in its model.
inline std::string ownNameNote(const std::string &tensor) { return "name." + tensor; }

/// A tensor's bytes as a file holds them. They are its own, except that the elements of an F4 pair
/// up, the first in the low half of a byte.
llvm::Expected<Bytes> storedBytes(const HostTensor &tensor);
/// The reverse.
llvm::Expected<HostTensor> fromStoredBytes(ElementType type, llvm::ArrayRef<int64_t> shape,
                                           Bytes bytes);

} // namespace chert
