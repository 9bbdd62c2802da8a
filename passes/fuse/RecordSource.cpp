#include "passes/common/Source.h"
#include "passes/fuse/Passes.h"

namespace chert {

#define GEN_PASS_DEF_RECORDSOURCEPASS
#include "passes/fuse/Passes.h.inc"

namespace {

struct RecordSource : impl::RecordSourcePassBase<RecordSource> {
  void runOnOperation() override { recordSource(getOperation()); }
};

} // namespace
} // namespace chert
