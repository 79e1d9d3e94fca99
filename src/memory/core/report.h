// The results of the memory analyses, as plain values. docs/counting.md defines the terms.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "memory/core/config.h"
#include "metadata/run_metadata.h"
#include "model/catalog.h"
#include "model/count_table.h"
#include "model/image.h"

namespace footfall {

struct Totals {
  uint64_t instructions = 0;
  uint64_t reads = 0;
  uint64_t writes = 0;
  uint64_t footprint_lines = 0;

  uint64_t accesses() const { return reads + writes; }
  void add(const Totals& more) {
    instructions += more.instructions;
    reads += more.reads;
    writes += more.writes;
    footprint_lines += more.footprint_lines;
  }
};

// The minimum, maximum and sum of a per-window value over consecutive windows.
struct WindowBucket {
  uint32_t min = UINT32_MAX;
  uint32_t max = 0;
  uint64_t sum = 0;
  bool operator==(const WindowBucket&) const = default;
};

struct WindowSeries {
  uint64_t windows = 0;
  uint64_t windows_per_bucket = 1;  // the last bucket may have fewer
  std::vector<WindowBucket> buckets;

  uint64_t windows_in(size_t bucket) const;
  WindowBucket whole() const;
};

// One thread's working set at one window size.
struct WorkingSetSeries {
  uint64_t window_accesses = 0;
  WindowSeries exact;
  WindowSeries estimated;  // by HyperLogLog; empty for small windows
};

// All threads' windows of one size.
struct WorkingSetSummary {
  uint64_t window_accesses = 0;
  uint64_t windows = 0;
  WindowBucket exact;
  std::optional<WindowBucket> estimated;
};

struct ThreadReport {
  uint32_t pid = 0;
  ThreadId tid = 0;
  Totals totals;
  std::string program;
  std::vector<WorkingSetSeries> working_set;  // by size, up to one that holds all
  uint32_t input = 0;                         // as in ImageInfo
  uint64_t summed_threads = 0;  // If it is not 0, the row is their sum, with no tid and no windows.
  // How many threads its process had started before it, if the input tells.
  std::optional<uint32_t> start_number{};
};

struct ProcessReport {
  ImageInfo image;
  Totals totals;
  uint64_t threads = 0;
  uint32_t image_index = 0;  // index into AccessCounts::images
};

struct ReuseBin {
  uint64_t min = 0;
  uint64_t max = 0;
  uint64_t count = 0;
};

struct CurvePoint {
  uint64_t lines = 0;
  uint64_t misses = 0;
};

struct CacheReport {
  CacheShape shape;
  uint64_t accesses = 0;
  uint64_t read_misses = 0;
  uint64_t write_misses = 0;
  uint64_t writebacks = 0;

  uint64_t misses() const { return read_misses + write_misses; }
};

// Sorts by stall, then by misses summed over the levels, and then by accesses, highest first. Ties
// are broken by name, so that the order does not depend on the catalog's ids.
template <class Row, class CostOf, class NameOf>
void sort_by_cost(std::vector<Row>& rows, CostOf cost_of, NameOf name_of) {
  using Weight = std::tuple<uint64_t, uint64_t, uint64_t>;
  std::vector<std::pair<Weight, Row*>> order;
  order.reserve(rows.size());
  for (Row& row : rows) {
    const CountRow& cost = std::invoke(cost_of, row);
    order.emplace_back(Weight(cost.at("stall_ns"), cost.misses_of_all_levels(), cost.accesses()),
                       &row);
  }
  std::ranges::sort(order, [&](const auto& a, const auto& b) {
    return a.first != b.first ? a.first > b.first
                              : std::invoke(name_of, *a.second) < std::invoke(name_of, *b.second);
  });
  std::vector<Row> sorted;
  sorted.reserve(rows.size());
  for (const auto& [weight, row] : order) sorted.push_back(std::move(*row));
  rows = std::move(sorted);
}

// An empty name or file marks the row for what could not be attributed.
struct FunctionReport {
  struct Line {
    SourceLine line;
    CountRow cost;
  };

  std::string name;
  std::string module;
  std::string file;
  CountRow cost;
  std::vector<Line> lines;  // sorted by file and line number
  uint64_t code_ns = 0;     // its time if nothing missed
};

struct SourceLineReport {
  std::string file;
  uint32_t line = 0;
  std::string function;  // the function that makes most of this source line's accesses
  CountRow cost;

  // For a user's line, the functions of the standard library that it is charged for.
  struct LibraryPart {
    std::string function;
    bool is_inlined = false;
    CountRow cost;
  };
  std::vector<LibraryPart> library{};  // as sort_by_cost() leaves them

  // For a line that is compiled into several functions, as a template's is, the part of each.
  struct FunctionPart {
    std::string function;
    CountRow cost;
  };
  std::vector<FunctionPart> functions{};  // as sort_by_cost() leaves them
};

struct InstructionReport {
  uint64_t address = 0;  // 0 in the row for accesses that have none
  CountRow cost;
};

// docs/time.md defines these. All are summed over the threads.
struct TimeReport {
  MachineCosts costs;
  uint64_t stall_ns = 0;
  uint64_t code_ns = 0;   // the time if nothing missed
  bool has_code = false;  // Without it, `code_ns` is only a guess.
  // The measured time in system calls or blocked, and the same once for each thread that is
  // usually busy. Both are 0 if it is unknown, as for a part of a run.
  uint64_t system_ns = 0;
  uint64_t summed_system_ns = 0;
  bool has_system_time = false;
  bool may_hide_waits = false;  // for a source that the recorder did not slow
  double stall_margin = 0;      // of a sample's stall, as a share of it

  uint64_t predicted_ns() const { return code_ns + stall_ns; }
  uint64_t whole_ns() const { return predicted_ns() + summed_system_ns; }
};

struct MemoryReport {
  uint32_t cache_line_bytes = 0;
  Totals totals;
  CountRow counts;  // of all sites
  bool has_instructions = false;
  uint64_t touches = 0;
  SizeCounts read_sizes{};
  SizeCounts write_sizes{};
  std::vector<ProcessReport> processes;
  std::vector<ThreadReport> threads;
  uint64_t thread_count = 0;
  std::vector<WorkingSetSummary> working_set;
  uint64_t cold_touches = 0;
  std::vector<ReuseBin> reuse;
  std::vector<CurvePoint> miss_curve;
  std::vector<CacheReport> caches;
  std::optional<CacheReport> instruction_cache;
  TlbShape tlb_shape;
  HugePagePolicy huge_pages{};
  CacheReport tlb;
  std::optional<TimeReport> time;
  // If the run was sampled, the counts are those of its bursts, and the curves are empty.
  std::optional<Bursts> bursts;
  std::vector<FunctionReport> functions;        // as sort_by_cost() leaves them
  std::vector<SourceLineReport> lines;          // likewise
  std::vector<SourceLineReport> user_lines;     // likewise; only where call stacks are followed
  std::vector<InstructionReport> instructions;  // likewise; only where no code has a name

  const std::vector<SourceLineReport>& shown_lines() const {
    return user_lines.empty() ? lines : user_lines;
  }
};

}  // namespace footfall
