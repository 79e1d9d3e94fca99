#pragma once

#include <map>
#include <tuple>

#include "memory/findings/fault.h"
#include "memory/findings/patterns.h"

namespace footfall {

// The input of the rules for one process. Objects are identified by their index in the report.
struct ProcessEvidence {
  struct Object {
    uint64_t footprint_lines = 0;
    std::vector<CurvePoint> miss_curve;
  };

  struct SharedSite {
    CodePlace place;
    size_t object = 0;
    CodePlace rival;
    Contention contention;
  };

  size_t process = 0;               // its index in the memory report
  std::vector<uint64_t> misses;     // by level
  std::vector<SiteEvidence> sites;  // longest stall first
  std::map<size_t, Object> objects;
  std::vector<SharedSite> sharing;
  SpinCounts spinning{};
  uint64_t stall_ns = 0;
};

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
