#pragma once

#include <map>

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
    CodePlace user_place{};
    std::array<FieldSpan, 2> fields{};  // of the site and its rival, if both are on this object
  };

  size_t process = 0;               // its index in the memory report
  std::vector<uint64_t> misses;     // by level
  std::vector<SiteEvidence> sites;  // longest stall first
  std::map<size_t, Object> objects;
  std::vector<SharedSite> sharing;
  SpinCounts spinning{};
  uint64_t stall_ns = 0;
};

// The faults have no gains yet.
std::vector<Fault> find_faults(const MemoryReport& memory, const std::vector<ObjectReport>& objects,
                               const ProcessEvidence& process);

}  // namespace footfall
