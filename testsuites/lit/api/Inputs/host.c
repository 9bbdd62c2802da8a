// host FILE runs, through chert.h on the emulator, an f32 GEMM whose M is known only at run time.
#include <chert.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(holds)                                                                             \
  ((holds) ? (void)0                                                                               \
           : (printf("line %d: not %s: %s\n", __LINE__, #holds, chert_message()), exit(1)))
#define REFUSED(call) (REQUIRE((call) == CHERT_BAD_INPUT), puts(chert_message()))

static char source[1 << 16];
static const chert_function *shared;

static chert_program *load(const char *text, chert_options options) {
  chert_program *program;
  REQUIRE(chert_load(text, strlen(text), &options, &program) == CHERT_OK && !*chert_message());
  return program;
}

static void multiply(const chert_function *gemm, int64_t m) {
  chert_buffer shapes[3];
  float *buffers[3];
  for (size_t i = 0; i < 3; ++i) {
    REQUIRE(chert_describe(gemm, &m, i, &shapes[i]) == CHERT_OK);
    buffers[i] = malloc(shapes[i].bytes);
    for (size_t at = 0; at < shapes[i].bytes / sizeof(float); ++at)
      buffers[i][at] = (float)((at * 7 + i) % 11) - 5;
  }
  size_t bytes;
  REQUIRE(chert_workspace_bytes(gemm, &m, &bytes) == CHERT_OK && bytes >= 2 * shapes[2].bytes);
  REQUIRE(chert_launch(gemm, &m, (void **)buffers, malloc(bytes), NULL) == CHERT_OK);
  int64_t k = shapes[0].shape[2], n = shapes[2].shape[2];
  REQUIRE(shapes[2].shape[1] == m && shapes[2].role == CHERT_RESULT &&
          !strcmp(shapes[2].type, "f32"));
  for (int64_t at = 0; at < m * n; ++at) {
    float sum = 0;
    for (int64_t i = 0; i < k; ++i)
      sum += buffers[0][at / n * shapes[0].strides[1] + i] * buffers[1][i * n + at % n];
    REQUIRE(buffers[2][at] == sum);
  }
}

static void *work(void *number) {
  chert_program *own = load(source, (chert_options){CHERT_EMULATOR, "gfx1100", "split=2"});
  multiply(chert_function_at(own, 0), 3 + (intptr_t)number);
  multiply(shared, 50 * (intptr_t)number);
  chert_free(own);
  return NULL;
}

int main(int count, char **words) {
  fread(source, 1, sizeof source - 1, fopen(words[1], "r"));
  chert_program *compiled =
      load(source, (chert_options){CHERT_NO_DEVICE, .perf_config = "split=2"});
  chert_program *program = load(chert_text(compiled), (chert_options){CHERT_EMULATOR}), *none;
  shared = chert_function_at(program, 0);
  REQUIRE(!chert_function_at(program, 1) && !chert_size_name(shared, 1));
  printf("%s has %zu buffers and the size %s\n", chert_function_name(shared),
         chert_buffer_count(shared), chert_size_name(shared, 0));
  pthread_t threads[4];
  for (intptr_t i = 0; i < 4; ++i)
    pthread_create(&threads[i], NULL, work, (void *)i);
  for (int i = 0; i < 4; ++i)
    pthread_join(threads[i], NULL);

  char *memory = malloc(1 << 20);
  void *fine[] = {memory, memory, memory}, *odd[] = {memory, memory + 4, memory},
       *null[] = {0, 0, 0};
  int64_t one = 1, negative = -1, huge = 1000000000;
  REFUSED(chert_launch(shared, NULL, fine, memory, NULL));
  REFUSED(chert_launch(shared, &negative, fine, memory, NULL));
  REFUSED(chert_launch(shared, &huge, fine, memory, NULL));
  REFUSED(chert_launch(shared, &one, odd, memory, NULL));
  REFUSED(chert_launch(shared, &one, null, memory, NULL));
  REFUSED(chert_launch(shared, &one, fine, NULL, NULL));
  REFUSED(chert_launch(chert_function_at(compiled, 0), &one, fine, memory, NULL));
  REFUSED(chert_describe(shared, &one, 3, &(chert_buffer){0}));
  REFUSED(chert_load("func.func @f(", 13, NULL, &none));
  REFUSED(chert_load("", 0, &(chert_options){CHERT_EMULATOR}, &none));
  REFUSED(chert_load(source, strlen(source), &(chert_options){CHERT_EMULATOR, "sm_90"}, &none));
  REQUIRE(!none);
  chert_free(compiled);
  chert_free(program);
}
