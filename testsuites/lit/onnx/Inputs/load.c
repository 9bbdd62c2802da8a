// load MODEL [SIZES] runs the `layer` of models.py on four rows, through chert.h on the emulator.
// It reads the inputs' bytes from standard input, and writes the file `results`.
#include <chert.h>

#include <stdio.h>
#include <stdlib.h>

#define REQUIRE(call) ((call) == CHERT_OK ? (void)0 : (puts(chert_message()), exit(1)))

int main(int argc, char **argv) {
  chert_options options = {CHERT_EMULATOR, "gfx942", .sizes = argc > 2 ? argv[2] : NULL};
  chert_program *program;
  REQUIRE(chert_load_file(argv[1], &options, &program));
  const chert_function *model = chert_function_at(program, 0);
  for (size_t i = 0; i < chert_size_count(model); ++i)
    printf("size %s\n", chert_size_name(model, i));

  enum { count = 4 };
  if (chert_buffer_count(model) != count)
    return 1;
  const int64_t rows = 4;
  chert_buffer shapes[count];
  void *buffers[count];
  for (size_t i = 0; i < count; ++i) {
    REQUIRE(chert_describe(model, &rows, i, &shapes[i]));
    printf("%s %zu\n", shapes[i].own_name, shapes[i].bytes);
    buffers[i] = malloc(shapes[i].bytes);
    if (shapes[i].role == CHERT_INPUT && fread(buffers[i], shapes[i].bytes, 1, stdin) != 1)
      return 1;
  }
  size_t bytes;
  REQUIRE(chert_workspace_bytes(model, &rows, &bytes));
  REQUIRE(chert_launch(model, &rows, buffers, malloc(bytes), NULL));
  chert_free(program);

  FILE *results = fopen("results", "wb");
  for (size_t i = 0; i < count; ++i)
    if (shapes[i].role != CHERT_INPUT)
      fwrite(buffers[i], shapes[i].bytes, 1, results);
  return fclose(results);
}
