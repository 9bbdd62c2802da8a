// Programs, runs and timings, written for other programs and for people.
#pragma once

#include "harness/run/Input.h"
#include "targets/Device.h"

namespace chert {

/// All that a host needs to launch the object without chert. docs/tools.md lists the fields.
void printJson(const Compiled &compiled, llvm::raw_ostream &os);
/// All that decides how the program's kernels are launched, as text to compare.
std::string describeLaunches(const Program &program);

/// A line for each tensor, with its range and its first values.
void printSummary(const RunFile &run, llvm::raw_ostream &os);

/// Such as "178.9 us, 768.2 TFLOP/s".
std::string describeSpeed(Seconds time, double operations);

} // namespace chert
