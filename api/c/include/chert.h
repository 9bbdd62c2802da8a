// Compiles or loads a program of chert, and launches it on the caller's buffers. docs/c-api.md has
// an example. Any thread may call any function, and threads may share a program.
#ifndef CHERT_H
#define CHERT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/// These are also the exit statuses of the tools.
typedef enum chert_status {
  CHERT_OK = 0,
  CHERT_KERNEL_FAULT = 1,
  CHERT_BAD_INPUT = 2,
  CHERT_INTERNAL_FAULT = 3
} chert_status;

/// What this thread's last call with a status had to say: its error, or any warnings.
const char *chert_message(void);

typedef enum chert_device {
  /// The calling thread's current GPU, of HIP or of CUDA. Buffers are in its memory.
  CHERT_GPU = 0,
  /// For AMD's chips. Buffers are in the host's memory, and a launch returns when it has ended.
  CHERT_EMULATOR = 1,
  /// The program can be described and saved, but not launched.
  CHERT_NO_DEVICE = 2
} chert_device;

/// Zeros give the defaults. The strings are those of the tools' flags.
typedef struct chert_options {
  chert_device device;
  /// The default is the text's own chip, else that of the GPU, else gfx942.
  const char *arch;
  const char *perf_config;
  const char *tuning_db;
  /// Fixes symbolic dimensions of an ONNX model, as in "batch=8,tokens=128".
  const char *sizes;
} chert_options;

typedef struct chert_program chert_program;
/// It lives as long as its program.
typedef struct chert_function chert_function;

/// The text is a source or an ONNX model, which is compiled, or a compiled program. A model's
/// weights go to the device. `options` may be null.
chert_status chert_load(const char *text, size_t length, const chert_options *options,
                        chert_program **program);
/// The same from a file, as a model with external data must be.
chert_status chert_load_file(const char *path, const chert_options *options,
                             chert_program **program);
/// Its launches must have ended.
void chert_free(chert_program *program);
/// The compiled program, as `chert-translate` writes it. The text lives as long as the program.
/// That of a model has weights only if it came from a file.
const char *chert_text(const chert_program *program);

/// Null past the last.
const chert_function *chert_function_at(const chert_program *program, size_t number);
const char *chert_function_name(const chert_function *function);

/// A call gives a value for each size that is known only at run time, in this order. Where there is
/// none, `sizes` may be null.
size_t chert_size_count(const chert_function *function);
const char *chert_size_name(const chert_function *function, size_t number);

typedef enum chert_role {
  CHERT_INPUT = 0,
  CHERT_RESULT = 1,
  /// It is added to what its buffer holds.
  CHERT_ACCUMULATED = 2,
  /// The caller sets its buffer to zero before each launch.
  CHERT_ZEROED = 3,
  /// It takes the buffer of the input numbered `updated`, so its own pointer may be null.
  CHERT_IN_PLACE = 4
} chert_role;

enum { CHERT_MAX_RANK = 16 };

typedef struct chert_buffer {
  /// Such as "arg0" or "result0", and "f16".
  const char *name, *type;
  /// What an ONNX model calls it, or empty.
  const char *own_name;
  chert_role role;
  size_t updated, rank;
  /// Strides are in elements.
  int64_t shape[CHERT_MAX_RANK], strides[CHERT_MAX_RANK];
  /// Of the buffer, and what its address must be a multiple of.
  size_t bytes, alignment;
} chert_buffer;

/// The arguments but for the weights, and then the results.
size_t chert_buffer_count(const chert_function *function);
chert_status chert_describe(const chert_function *function, const int64_t *sizes, size_t number,
                            chert_buffer *buffer);
/// The workspace is aligned to 16 bytes, and need not be cleared. Calls that may overlap need one
/// each.
chert_status chert_workspace_bytes(const chert_function *function, const int64_t *sizes,
                                   size_t *bytes);

/// Puts the function's kernels on a `hipStream_t` or `CUstream`, and does not wait for them. The
/// program's GPU must be the thread's current one. Nothing is launched if a size or a pointer is
/// refused.
chert_status chert_launch(const chert_function *function, const int64_t *sizes,
                          void *const *buffers, void *workspace, void *stream);

#ifdef __cplusplus
}
#endif

#endif
