#pragma once

#include <map>
#include <tuple>

#include "memory/findings/findings.h"

namespace footfall {

// Judges each process by itself. A fault that several of them have is kept once.
class FaultList {
 public:
  FaultList(const MemoryReport& memory, const std::vector<ObjectReport>& objects)
      : memory_(memory), objects_(objects) {}

  // The order of the processes does not matter.
  void add(const ProcessEvidence& process);

  // Returns the faults that are worth curing, longest stall first.
  std::vector<Fault> take();

 private:
  const MemoryReport& memory_;
  const std::vector<ObjectReport>& objects_;
  std::map<std::tuple<FindingKind, CodePlace, std::set<size_t>>, Fault> faults_;
};

}  // namespace footfall
