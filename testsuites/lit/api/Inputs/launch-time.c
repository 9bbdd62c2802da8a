// launch-time FILE prints what chert_launch takes beside a CUDA driver whose calls return at once.
// Built as a shared library, it is that driver. The sizes change with each launch.
#include <chert.h>

#include <stdio.h>
#include <time.h>

// clang-format off
#define IDLE(name) int name(void) { return 0; }
IDLE(cuInit) IDLE(cuDeviceGet) IDLE(cuDeviceGetName) IDLE(cuCtxGetDevice) IDLE(cuCtxSetCurrent)
IDLE(cuDevicePrimaryCtxRetain) IDLE(cuLibraryLoadData) IDLE(cuLibraryGetModule)
IDLE(cuFuncSetAttribute)
IDLE(cuTensorMapEncodeTiled) IDLE(cuTensorMapEncodeIm2col) IDLE(cuLaunchKernelEx)
int cuDeviceGetCount(int *count) { *count = 1; return 0; }
int cuModuleGetFunction(void **function) { *function = function; return 0; }
int cuDeviceGetAttribute(int *value, int which) { *value = which == 75 ? 9 : which == 16 ? 132 : 0; return 0; }
// clang-format on

static double microseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

int main(int count, char **words) {
  static char text[1 << 20];
  chert_program *program;
  if (chert_load(text, fread(text, 1, sizeof text, fopen(words[1], "r")), NULL, &program))
    return puts(chert_message()), 1;
  void *buffers[16];
  for (int i = 0; i < 16; ++i)
    buffers[i] = (void *)4096;
  double best = 1e9;
  for (int round = 0; round < 20; ++round) {
    double start = microseconds();
    for (int64_t i = 1; i <= 1000; ++i)
      if (chert_launch(chert_function_at(program, 0), (int64_t[]){i, i, i}, buffers, buffers[0],
                       NULL))
        return puts(chert_message()), 1;
    double each = (microseconds() - start) / 1000;
    best = each < best ? each : best;
  }
  printf("%.2f us\n", best);
  return best > 3;
}
