// What a host of chert's rocMLIR package calls once.
#ifndef CHERT_REGISTERROCMLIR_H
#define CHERT_REGISTERROCMLIR_H

#include "mlir-c/IR.h"

#ifdef __cplusplus
extern "C" {
#endif

MLIR_CAPI_EXPORTED void mlirRegisterRocMLIRDialects(MlirDialectRegistry registry);
MLIR_CAPI_EXPORTED void mlirRegisterRocMLIRPasses(void);

#ifdef __cplusplus
}
#endif

#endif
