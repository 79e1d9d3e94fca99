// Every count that the memory analyses keep for a site or a call path. A new one needs a row here
// and a stage that puts its column in the CountTable; merging, JSON, `diff` and the page follow.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace footfall {

struct MetricInfo {
  enum Unit : uint8_t { kCount, kNanoseconds };
  enum Shape : uint8_t { kSingle, kPerLevel };  // one value, or one for each level of cache
  enum Merge : uint8_t { kSum, kMax };
  enum Visibility : uint8_t {
    kInternal,    // Other figures are derived from it.
    kInRows,      // It is in every row of the JSON whose table has it.
    kEverywhere,  // It is also in the run's totals, in `diff` and on the page.
  };

  std::string_view name;  // its key in the JSON
  Visibility visibility;
  Shape shape = kSingle;
  Unit unit = kCount;
  Merge merge = kSum;
};

inline constexpr auto kMetrics = std::to_array<MetricInfo>({
    {"instructions", MetricInfo::kInRows},
    {"reads", MetricInfo::kEverywhere},
    {"writes", MetricInfo::kEverywhere},
    {"misses", MetricInfo::kEverywhere, MetricInfo::kPerLevel},
    {"tlb_misses", MetricInfo::kInRows},
    {"page_faults", MetricInfo::kEverywhere},
    {"stall_ns", MetricInfo::kEverywhere, MetricInfo::kSingle, MetricInfo::kNanoseconds},
    // The parts of the stall. Streams, page walks and page faults exclude each other. The cold part
    // is without page faults, and refaults are among those.
    {"stream_stall_ns", MetricInfo::kInternal},
    {"walk_stall_ns", MetricInfo::kInternal},
    {"fault_stall_ns", MetricInfo::kInternal},
    {"cold_stall_ns", MetricInfo::kInternal},
    {"refault_stall_ns", MetricInfo::kInternal},
    // The page faults that the process would not have had if it had given no memory back.
    {"refaults", MetricInfo::kInternal},
    {"walks",
     MetricInfo::kInternal},  // the misses in the TLB that are neither faults nor in streams
    {"prefetched_misses", MetricInfo::kInternal, MetricInfo::kPerLevel},
    // Functions and source lines have it with --icache, where the JSON lists it among the misses.
    {"instruction_misses", MetricInfo::kInternal},
    {"cold_misses", MetricInfo::kInternal, MetricInfo::kPerLevel},
    // After a gap, a first touch need not be the program's first, so its miss is one of these.
    {"unclassified_misses", MetricInfo::kInternal, MetricInfo::kPerLevel},
    // The hits and misses that a burst has only presumed, each weighted by the doubt about it.
    {"doubtful_outcomes", MetricInfo::kInternal, MetricInfo::kPerLevel},
    {"conflict_misses", MetricInfo::kInternal, MetricInfo::kPerLevel},
    {"coherence_misses", MetricInfo::kInternal, MetricInfo::kPerLevel},
    // The conflict misses that an ideal cache of half the size would not have had.
    {"sharp_conflict_misses", MetricInfo::kInternal, MetricInfo::kPerLevel},
    // The parts that were used, of the cache lines that the site fetched into the first level.
    {"used_parts", MetricInfo::kInternal},
    // Bursts are dealt out to these groups in turn, whose differences give the margins of error.
    {"group_0_stall_ns", MetricInfo::kInternal},
    {"group_1_stall_ns", MetricInfo::kInternal},
    {"group_2_stall_ns", MetricInfo::kInternal},
    {"group_3_stall_ns", MetricInfo::kInternal},
    {"group_4_stall_ns", MetricInfo::kInternal},
    {"group_5_stall_ns", MetricInfo::kInternal},
    {"group_6_stall_ns", MetricInfo::kInternal},
    {"group_7_stall_ns", MetricInfo::kInternal},
});

// A row of kMetrics. A name that the table lacks does not compile.
class Metric {
 public:
  consteval Metric(const char* name) {  // NOLINT(google-explicit-constructor)
    while (kMetrics.at(index_).name != name) ++index_;
  }

  static constexpr auto all() {
    std::array<Metric, kMetrics.size()> metrics{};
    for (size_t i = 0; i < metrics.size(); ++i) metrics[i].index_ = i;
    return metrics;
  }

  constexpr Metric() = default;
  constexpr size_t index() const { return index_; }
  constexpr const MetricInfo* operator->() const { return &kMetrics[index_]; }

 private:
  size_t index_ = 0;
};

inline constexpr auto kBurstGroups = std::to_array<Metric>(
    {"group_0_stall_ns", "group_1_stall_ns", "group_2_stall_ns", "group_3_stall_ns",
     "group_4_stall_ns", "group_5_stall_ns", "group_6_stall_ns", "group_7_stall_ns"});

}  // namespace footfall
