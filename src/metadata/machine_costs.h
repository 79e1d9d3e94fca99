// What instructions, misses and page faults cost on one machine. docs/time.md says how each figure
// is measured and used.
#pragma once

#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "metadata/machine.h"

namespace footfall {

// The costs of a line of 64 bytes that one cache, or memory, supplies.
struct LevelCosts {
  uint64_t size_bytes = 0;
  uint64_t usable_bytes = 0;  // It is less than the size if other machines share the cache.
  double latency_ns = 0;
  double scattered_ns = 0;  // between two lines, when many are awaited at once
  double stream_ns = 0;     // likewise, when a prefetcher fetches them
  double writeback_ns = 0;
  bool operator==(const LevelCosts&) const = default;
};

struct WalkCosts {
  double latency_ns = 0;
  double scattered_ns = 0;
  bool operator==(const WalkCosts&) const = default;
};

// The initial values are those of a usual x86-64 server, in a virtual machine.
struct MachineCosts {
  bool is_calibrated = false;
  double cycle_ns = 0.3;
  double issue_width = 4.5;
  // How many instructions can enter the core behind a miss, and how many of those can depend on it.
  double window_instructions = 250;
  double waiting_instructions = 110;
  double forwarding_ns = 1;
  double float_add_ns = 0.9;
  double misprediction_ns = 5.5;
  double atomic_ns = 4;
  std::vector<LevelCosts> caches{{32 << 10, 32 << 10, 1.3, 0, 0, 0},
                                 {1 << 20, 1 << 20, 4.2, 0.8, 0.6, 0.3},
                                 {32 << 20, 32 << 20, 17, 2, 1.3, 0.4}};
  LevelCosts memory{0, 0, 130, 6.5, 3, 1};
  double streaming_store_ns = 2.5;
  // These two are of a line in a walk whose lines all fall into one set of the first cache.
  double crowded_read_ns = 1.5;
  double crowded_write_ns = 6;
  WalkCosts near_walk{18, 5};  // for a line that is in a cache
  WalkCosts far_walk{45, 11};
  // What remains of a near walk with huge pages. A hypervisor may map those in small ones.
  double huge_walk_ns = 6;
  double page_fault_ns = 1200;
  double huge_page_fault_ns = 100'000;
  double transfer_ns = 60;  // of a line from one core to another
  // These two are what each write adds, when two threads do nothing else.
  double contended_write_ns = 1.5;
  double contended_atomic_ns = 18;
  bool operator==(const MachineCosts&) const = default;
};

// The costs to assume for a machine that has not been calibrated.
MachineCosts default_costs(const Machine& machine);

nlohmann::ordered_json costs_json(const MachineCosts& costs);
// Throws BadData, which names the key.
MachineCosts parse_costs(const nlohmann::json& object);

// These two throw an Error that names the file.
MachineCosts read_costs(const std::string& path);
void write_costs(const std::string& path, const MachineCosts& costs);

// Keeps this machine's costs for this user's later runs, and returns the file's path. Throws Error.
std::string keep_costs(const MachineCosts& costs);
// Returns nothing if none have been kept, or with a warning if their file is damaged.
std::optional<MachineCosts> kept_costs(const std::function<void(const std::string&)>& warn);

}  // namespace footfall
