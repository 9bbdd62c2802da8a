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
/// The source, if there is one, tells their own names, and the weights, which are left out.
void printSummary(const RunFile &run, llvm::raw_ostream &os, const Source *source = nullptr);

/// A line for each launch, with the ops that it computes.
void printLaunchTimes(llvm::ArrayRef<Launch> launches, llvm::ArrayRef<Seconds> times,
                      llvm::raw_ostream &os);

/// Such as "178.9 us, 768.2 TFLOP/s".
std::string describeSpeed(Seconds time, double operations);

} // namespace chert
