#include "harness/run/Bench.h"
#include "harness/run/Reports.h"

#include "llvm/Support/xxhash.h"

using namespace llvm;

namespace chert {

Expected<Bench> Bench::of(Device &device, const Source &source, RunFile &run) {
  Bench bench(run);
  for (const Signature &signature : source.signatures) {
    auto buffers = makeBuffers(signature, run.tensors);
    if (!buffers)
      return buffers.takeError();
    auto resident = device.keep(onHost(signature, *buffers));
    if (!resident)
      return resident.takeError();
    bench.functions.push_back({signature, std::move(*buffers), std::move(*resident)});
  }
  return bench;
}

Expected<uint64_t> Bench::execute(Executable &executable, const Program &program) {
  hash_code hash = 0;
  for (auto [own, function] : zip_equal(functions, program.functions)) {
    if (Error error = own.resident->run(executable, function))
      return error;
    for (const Buffer &buffer : own.buffers)
      if (buffer.isResult)
        hash = hash_combine(hash, xxh3_64bits(buffer.whole.array()));
  }
  return hash;
}

Error Bench::collect(Executable &executable, const Program &program) {
  run->arch = program.arch;
  for (auto [own, function] : zip_equal(functions, program.functions))
    if (Error error =
            collectResults(own.signature, *run, own.buffers, [&](ArrayRef<Buffer> others) {
              return executable.run(function, onHost(own.signature, others));
            }))
      return error;
  return Error::success();
}

Expected<Seconds> Bench::measure(Executable &executable, const Program &program, Seconds duration) {
  Seconds total{};
  for (auto [own, function] : zip_equal(functions, program.functions)) {
    Expected<Seconds> time = own.resident->time(executable, function, duration);
    if (!time)
      return time.takeError();
    total += *time;
  }
  return total;
}

Error Bench::printLaunches(Executable &executable, const Program &program, raw_ostream &os) {
  for (auto [own, function] : zip_equal(functions, program.functions)) {
    Expected<std::vector<Seconds>> times = own.resident->timeLaunches(executable, function);
    if (!times)
      return times.takeError();
    printLaunchTimes(function.eachCall(), *times, os);
  }
  return Error::success();
}

} // namespace chert
