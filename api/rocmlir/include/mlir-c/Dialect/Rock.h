// Tuning and prefill. True means success, and every reason for a failure is a diagnostic.
#ifndef CHERT_DIALECT_ROCK_H
#define CHERT_DIALECT_ROCK_H

#include "mlir-c/Dialect/RockEnums.h"
#include "mlir-c/IR.h"

#ifdef __cplusplus
extern "C" {
#endif

#define ROCMLIR_TUNING_KEY_BUFSZ 2048

typedef struct MlirRockTuningSpace {
  void *ptr;
} MlirRockTuningSpace;
typedef struct MlirRockTuningParam {
  void *ptr;
} MlirRockTuningParam;
typedef struct MlirRockTuningTable {
  void *ptr;
} MlirRockTuningTable;

/// The best first. It is empty if the module cannot be one kernel.
MLIR_CAPI_EXPORTED MlirRockTuningSpace mlirRockTuningSpaceCreate(MlirModule module,
                                                                 RocmlirTuningParamSetKind kind);
MLIR_CAPI_EXPORTED void mlirRockTuningSpaceDestroy(MlirRockTuningSpace space);
MLIR_CAPI_EXPORTED unsigned mlirRockTuningGetNumParams(MlirRockTuningSpace space);

MLIR_CAPI_EXPORTED MlirRockTuningParam mlirRockTuningParamCreate(void);
MLIR_CAPI_EXPORTED void mlirRockTuningParamDestroy(MlirRockTuningParam param);
MLIR_CAPI_EXPORTED bool mlirRockTuningParamGet(MlirRockTuningSpace space, unsigned position,
                                               MlirRockTuningParam into);
/// These two fill the buffer as `strncpy` does, and give the whole length.
MLIR_CAPI_EXPORTED size_t mlirRockTuningParamToString(MlirRockTuningParam param, char *buffer,
                                                      size_t length);
/// `(size_t)-1` if the module has no key.
MLIR_CAPI_EXPORTED size_t mlirRockTuningGetKey(MlirModule module, char *buffer, size_t length);
MLIR_CAPI_EXPORTED bool mlirRockTuningSetFromStr(MlirModule module, MlirStringRef perfConfig);

/// Threads may share a table. It keeps the fastest entry for each key.
MLIR_CAPI_EXPORTED MlirRockTuningTable mlirRockTuningTableCreate(void);
MLIR_CAPI_EXPORTED void mlirRockTuningTableDestroy(MlirRockTuningTable table);
MLIR_CAPI_EXPORTED bool mlirRockTuningUpdateTable(MlirRockTuningTable table, MlirStringRef key,
                                                  MlirStringRef perfConfig, float time);
MLIR_CAPI_EXPORTED bool mlirRockTuningSetFromTable(MlirRockTuningTable table, MlirModule module);

MLIR_CAPI_EXPORTED bool mlirIsModuleFusible(MlirModule module, MlirStringRef perfConfig);

/// Of a compiled module: the kernel's arguments that must be filled before each launch.
MLIR_CAPI_EXPORTED size_t mlirGetNumPrefillArgs(MlirModule module);
MLIR_CAPI_EXPORTED void mlirGetPrefillArgsInfo(MlirModule module, size_t *indices,
                                               MlirAttribute *values, size_t length);

#ifdef __cplusplus
}
#endif

#endif
