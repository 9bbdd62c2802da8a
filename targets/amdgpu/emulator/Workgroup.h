// Runs the waves of a workgroup in turn, from one barrier to the next.
#pragma once

#include "targets/amdgpu/emulator/Launch.h"
#include "targets/amdgpu/emulator/Lds.h"
#include "targets/amdgpu/emulator/Wave.h"

namespace chert::emulator {

class Probe;

/// One is reused for all the workgroups that a thread runs.
class Workgroup {
public:
  explicit Workgroup(const Launch &launch);

  /// False if it failed, or gave up because an earlier workgroup has.
  bool run(uint64_t number);
  /// Only the first failure is kept.
  void fail(Status status, const std::string &message);

  const Launch &launch;
  Lds lds;
  std::vector<Wave> waves;
  /// Over all runs.
  Statistics statistics;
  uint64_t number = 0;
  std::optional<Failure> failure;
  /// Set while the workgroup is sampled, and not run.
  Probe *probe = nullptr;

private:
  /// Until it is at a barrier, or for `turn` instructions.
  bool advance(Wave &wave, uint64_t turn);
  std::string locate(const std::string &message) const;
  /// False once there is nothing more to run.
  bool passBarrier();
};

} // namespace chert::emulator
