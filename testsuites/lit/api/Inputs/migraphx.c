// migraphx ARCH THREADS [FILE...] makes MIGraphX's sequences of calls, on so many threads.
//
// Without files it builds one module op by op, checks the rest of the interface on it, and writes
// layer.hsaco. Each file is a module, and gets a line with its launch and its zeroed arguments.
#include <mlir-c/BuiltinAttributes.h>
#include <mlir-c/BuiltinTypes.h>
#include <mlir-c/Diagnostics.h>
#include <mlir-c/Dialect/MIGraphX.h>
#include <mlir-c/Dialect/Rock.h>
#include <mlir-c/RegisterRocMLIR.h>

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(holds)                                                                             \
  ((holds) ? (void)0 : (printf("line %d: not %s\n", __LINE__, #holds), exit(1)))
#define TEXT mlirStringRefCreateFromCString
#define ROCK(name) (MLIR_MIGRAPHX_DIALECT_API_VERSION == 4 ? name : "rock." name)

static const char *arch;
static MlirDialectRegistry registry;
static MlirLlvmThreadPool pool;

typedef struct {
  MlirContext context;
  MlirModule module;
  char said[4096];
} Request;

typedef struct {
  char key[ROCMLIR_TUNING_KEY_BUFSZ], configs[128][256];
  unsigned count;
} Tuning;

typedef struct {
  char *object, said[4096];
  size_t bytes, zeroedCount, zeroed[8];
  uint32_t launch[3];
} Kernel;

static void append(MlirStringRef text, void *said) {
  snprintf(strchr(said, 0), 4096 - strlen(said), "%.*s", (int)text.length, text.data);
}

static MlirLogicalResult hear(MlirDiagnostic diagnostic, void *said) {
  mlirDiagnosticPrint(diagnostic, append, said);
  return mlirLogicalResultSuccess();
}

static MlirNamedAttribute named(MlirContext context, const char *name, MlirAttribute value) {
  return mlirNamedAttributeGet(mlirIdentifierGet(context, TEXT(name)), value);
}

static MlirValue addOp(MlirBlock block, MlirLocation place, const char *name, intptr_t count,
                       const MlirValue *operands, const MlirType *type) {
  MlirOperationState state = mlirOperationStateGet(TEXT(name), place);
  mlirOperationStateAddOperands(&state, count, operands);
  if (type)
    mlirOperationStateAddResults(&state, 1, type);
  MlirOperation op = mlirOperationCreate(&state);
  mlirBlockAppendOwnedOperation(block, op);
  return type ? mlirOperationGetResult(op, 0) : (MlirValue){0};
}

// relu(arg0 x arg2), or with `last` another op. Nothing uses arg1.
static MlirModule buildLayer(MlirContext context, const char *last) {
  MlirLocation place = mlirLocationUnknownGet(context), places[] = {place, place, place};
  MlirType f32 = mlirF32TypeGet(context), i64 = mlirIntegerTypeGet(context, 64);
  MlirType a = rocmlirMIXRShapedTypeGet(2, (int64_t[]){70, 40}, (int64_t[]){40, 1}, f32);
  MlirType b = rocmlirMIXRShapedTypeGet(2, (int64_t[]){40, 50}, (int64_t[]){50, 1}, f32);
  MlirType c = rocmlirMIXRShapedTypeGet(2, (int64_t[]){70, 50}, (int64_t[]){50, 1}, f32);
  REQUIRE(mlirShapedTypeGetDimSize(rocmlirMIXRShapedTypeAsTensor(c), 1) == 50);
  MlirType arguments[] = {a, a, b};
  MlirBlock body = mlirBlockCreate(3, arguments, places);
  MlirValue operands[] = {mlirBlockGetArgument(body, 0), mlirBlockGetArgument(body, 2)};
  MlirValue value = addOp(body, place, "migraphx.dot", 2, operands, &c);
  value = addOp(body, place, last, 1, &value, &c);
  addOp(body, place, "func.return", 1, &value, NULL);

  MlirNamedAttribute attributes[] = {
      named(context, "function_type",
            mlirTypeAttrGet(mlirFunctionTypeGet(context, 3, arguments, 1, &c))),
      named(context, "sym_name", mlirStringAttrGet(context, TEXT("mlir_dot_relu"))),
      named(context, ROCK("kernel"), mlirStringAttrGet(context, TEXT("mixr"))),
      named(context, ROCK("arch"), mlirStringAttrGet(context, TEXT(arch))),
      named(context, ROCK("num_cu"), mlirIntegerAttrGet(i64, 38)),
      named(context, ROCK("num_chiplets"), mlirIntegerAttrGet(i64, 1))};
  MlirRegion region = mlirRegionCreate();
  mlirRegionAppendOwnedBlock(region, body);
  MlirOperationState state = mlirOperationStateGet(TEXT("func.func"), place);
  mlirOperationStateAddAttributes(&state, 6, attributes);
  mlirOperationStateAddOwnedRegions(&state, 1, &region);
  MlirModule module = mlirModuleCreateEmpty(place);
  mlirBlockAppendOwnedOperation(mlirModuleGetBody(module), mlirOperationCreate(&state));
  return module;
}

static MlirModule readModule(MlirContext context, const char *path) {
  MlirModule module = mlirModuleCreateParseFromFile(context, TEXT(path));
  REQUIRE(!mlirModuleIsNull(module));
  mlirOperationSetAttributeByName(mlirModuleGetOperation(module), TEXT("rock.arch"),
                                  mlirStringAttrGet(context, TEXT(arch)));
  return module;
}

static bool run(Request *request, MlirPassManager passes) {
  MlirLogicalResult result =
      mlirPassManagerRunOnOp(passes, mlirModuleGetOperation(request->module));
  mlirPassManagerDestroy(passes);
  return mlirLogicalResultIsSuccess(result);
}

// A source is a file, or the last op of the layer.
static void begin(Request *request, const char *source) {
  request->said[0] = 0;
  request->context = mlirContextCreateWithRegistry(registry, false);
  mlirContextSetThreadPool(request->context, pool);
  mlirContextLoadAllAvailableDialects(request->context);
  mlirContextAttachDiagnosticHandler(request->context, hear, request->said, NULL);
  request->module = (strstr(source, ".mlir") ? readModule : buildLayer)(request->context, source);
  MlirPassManager passes = mlirPassManagerCreate(request->context);
  mlirMIGraphXAddHighLevelPipeline(passes);
  REQUIRE(run(request, passes));
}

static void end(Request *request) {
  mlirModuleDestroy(request->module);
  mlirContextDestroy(request->context);
}

static void tune(const char *source, RocmlirTuningParamSetKind kind, Tuning *tuning) {
  Request request;
  begin(&request, source);
  MlirRockTuningSpace space = mlirRockTuningSpaceCreate(request.module, kind);
  MlirRockTuningParam param = mlirRockTuningParamCreate();
  tuning->count = mlirRockTuningGetNumParams(space);
  for (unsigned i = 0; i < tuning->count; ++i) {
    REQUIRE(mlirRockTuningParamGet(space, i, param));
    REQUIRE(mlirRockTuningParamToString(param, tuning->configs[i], 256) ==
            strlen(tuning->configs[i]));
  }
  REQUIRE(!mlirRockTuningParamGet(space, tuning->count, param));
  REQUIRE(mlirRockTuningGetKey(request.module, tuning->key, sizeof tuning->key) ==
          strlen(tuning->key));
  mlirRockTuningParamDestroy(param);
  mlirRockTuningSpaceDestroy(space);
  end(&request);
}

static bool isFusible(const char *source, const char *config) {
  Request request;
  begin(&request, source);
  bool fuses = mlirIsModuleFusible(request.module, TEXT(config));
  REQUIRE(request.said[0] == 0);
  end(&request);
  return fuses;
}

// With a table, it gives the configuration.
static Kernel compile(const char *source, const char *config, MlirRockTuningTable *table) {
  Request request;
  begin(&request, source);
  REQUIRE(table ? mlirRockTuningSetFromTable(*table, request.module)
                : mlirRockTuningSetFromStr(request.module, TEXT(config)));
  MlirPassManager passes = mlirPassManagerCreate(request.context);
#if MLIR_MIGRAPHX_DIALECT_API_VERSION == 4
  mlirMIGraphXAddBackendPipeline(passes, arch);
#else
  mlirMIGraphXAddBackendPipeline(passes, &(MlirMIGraphXBackendOptions){arch, config, 3});
#endif
  Kernel kernel = {0};
  bool compiles = run(&request, passes);
  REQUIRE(compiles == mlirGetBinary(request.module, &kernel.bytes, NULL));
  if (compiles) {
    REQUIRE(mlirGetBinary(request.module, &kernel.bytes, kernel.object = malloc(kernel.bytes)));
    mlirGetKernelAttrs(request.module, kernel.launch);
    REQUIRE(kernel.launch[2] == (MLIR_MIGRAPHX_DIALECT_API_VERSION > 4));
    MlirAttribute values[8];
    kernel.zeroedCount = mlirGetNumPrefillArgs(request.module);
    mlirGetPrefillArgsInfo(request.module, kernel.zeroed, values, 8);
    for (size_t i = 0; i < kernel.zeroedCount; ++i)
      REQUIRE(mlirFloatAttrGetValueDouble(values[i]) == 0);
  }
  strcpy(kernel.said, request.said);
  end(&request);
  return kernel;
}

static bool areEqual(Kernel a, Kernel b) {
  return a.object && a.bytes == b.bytes && memcmp(a.object, b.object, a.bytes) == 0;
}

static void checkTuning(Kernel byDefault) {
  static Tuning full, other;
  tune("migraphx.relu", RocmlirTuningParamSetKindFull, &full);
  tune("migraphx.tanh", RocmlirTuningParamSetKindExhaustive, &other);
  REQUIRE(full.count > 1 && other.count > full.count && strcmp(full.key, other.key) != 0);
  printf("key %s\n", full.key);
  unsigned others = 0;
  for (unsigned i = 0; i < full.count; ++i) {
    Kernel kernel = compile("migraphx.relu", full.configs[i], NULL);
    REQUIRE(isFusible("migraphx.relu", full.configs[i]) && kernel.object);
    others += !areEqual(kernel, byDefault);
    REQUIRE(i > 0 || others == 0);
  }
  // With one step of K, a candidate that differs in its stages alone gives the same code.
  REQUIRE(others > full.count / 2);

  MlirRockTuningTable table = mlirRockTuningTableCreate();
  REQUIRE(mlirRockTuningUpdateTable(table, TEXT(full.key), TEXT(full.configs[1]), 3));
  REQUIRE(mlirRockTuningUpdateTable(table, TEXT(full.key), TEXT(full.configs[2]), 2));
  REQUIRE(!mlirRockTuningUpdateTable(table, TEXT(full.key), TEXT(full.configs[3]), 4));
  REQUIRE(areEqual(compile("migraphx.relu", "", &table),
                   compile("migraphx.relu", full.configs[2], NULL)));
  mlirRockTuningTableDestroy(table);

  REQUIRE(!isFusible("migraphx.relu", "tile=7x7x7"));
  printf("refused: %s\n", compile("migraphx.relu", "tile=7x7x7", NULL).said);
#if MLIR_MIGRAPHX_DIALECT_API_VERSION >= 6
  Request request;
  begin(&request, "migraphx.relu");
  MlirType f16 = mlirF16TypeGet(request.context);
  REQUIRE(mlirMIGraphXLDSUsageFitsArch(64, arch, f16, (MlirModule){0}));
  REQUIRE(!mlirMIGraphXLDSUsageFitsArch(8192, arch, f16, (MlirModule){0}));
  REQUIRE(mlirMIGraphXLDSUsageFitsArch(8192, arch, f16, request.module));
  end(&request);
#endif
}

static char **files;
static int jobs;
static atomic_int next;
static Kernel kernels[256];

static void *work(void *unused) {
  for (int job; (job = next++) < jobs;) {
    const char *source = files[0] ? files[job] : "migraphx.relu";
    Tuning tuning;
    tune(source, RocmlirTuningParamSetKindQuick, &tuning);
    REQUIRE(tuning.count == isFusible(source, "default"));
    kernels[job] = compile(source, tuning.count ? tuning.configs[0] : "default", NULL);
  }
  return NULL;
}

int main(int count, char **words) {
  arch = words[1];
  int threadCount = atoi(words[2]);
  files = words + 3;
  jobs = files[0] ? count - 3 : threadCount;
  REQUIRE(jobs <= 256 && threadCount <= 256);
  registry = mlirDialectRegistryCreate();
  mlirRegisterRocMLIRDialects(registry);
  mlirRegisterRocMLIRPasses();
  pool = mlirLlvmThreadPoolCreate();
  pthread_t threads[256];
  for (int i = 0; i < threadCount; ++i)
    pthread_create(&threads[i], NULL, work, NULL);
  for (int i = 0; i < threadCount; ++i)
    pthread_join(threads[i], NULL);

  for (int job = 0; job < jobs; ++job) {
    Kernel *kernel = &kernels[job];
    REQUIRE(files[0] || areEqual(*kernel, kernels[0]));
    if (!files[0] && job > 0)
      continue;
    printf("%s: --block %u --grid %u", files[0] ? files[job] : "layer", kernel->launch[0],
           kernel->launch[1]);
    for (size_t i = 0; i < kernel->zeroedCount; ++i)
      printf(", zeroed %zu", kernel->zeroed[i]);
    printf("%s\n", kernel->said);
  }
  if (!files[0]) {
    FILE *file = fopen("layer.hsaco", "wb");
    fwrite(kernels[0].object, 1, kernels[0].bytes, file);
    fclose(file);
    checkTuning(kernels[0]);
  }
}
