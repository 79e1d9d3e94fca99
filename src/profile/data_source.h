// Decodes Linux's perf_mem_data_src, in which a processor says what served a sampled access.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace footfall {

constexpr std::string_view kUnknownLevel = "unknown";

struct DataSource {
  explicit DataSource(uint64_t bits);

  bool is_load;
  bool is_store;
  bool is_hitm;  // the line came from another core's cache, in which it was modified
  bool is_locked;
  bool is_tlb_miss;
};

// Such as "L2", "L1 miss", "L3 HITM" or "remote RAM, 1 hop".
std::string level_name(uint64_t bits);

}  // namespace footfall
