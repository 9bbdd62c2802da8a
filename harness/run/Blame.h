// Traces a wrong result to the first launch that went wrong.
//
// The launches run one at a time. The reference evaluates each kernel's `rock` ops on what that
// launch really read, so an error does not spread to the verdicts of later ones. That finds a fault
// of the stages after fusion, or of an edited listing. If every launch passes, fusion itself is in
// doubt.
#pragma once

#include "harness/run/Runner.h"

namespace chert {

/// Prints what it finds, and nothing for a program of one launch or one that cannot be run here.
/// Without a `program`, or with sizes at run time, the source is compiled anew for the run's sizes.
void blame(const Source &source, const Program *program, const RunFile &run, Runner &runner,
           llvm::raw_ostream &os);

} // namespace chert
