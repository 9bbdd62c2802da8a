// The sizes of a tuning space.
#ifndef CHERT_DIALECT_ROCKENUMS_H
#define CHERT_DIALECT_ROCKENUMS_H

typedef enum RocmlirTuningParamSetKind {
  RocmlirTuningParamSetKindQuick = 0,
  RocmlirTuningParamSetKindFull = 1,
  RocmlirTuningParamSetKindExhaustive = 2
} RocmlirTuningParamSetKind;

#endif
