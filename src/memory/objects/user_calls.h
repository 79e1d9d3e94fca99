// Charges the accesses of a library's code to the user's line that has led there.
//
// Each frame knows the innermost call that the user's code has made. An access of the library gets
// a site of its own for each such call, so every count by site can be summed by the user's lines.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "base/zeroed_array.h"
#include "model/execution.h"
#include "model/runtime_code.h"

namespace footfall {

class UserCalls {
 public:
  explicit UserCalls(Catalog& catalog) : catalog_(catalog), origins_(catalog) {}

  // Returns a number for the call, or 0 unless the user's code has made it.
  uint32_t number_of(const Frame& call);
  bool has_any() const { return places_.size() > 1; }
  bool is_of_library(FunctionId function) { return origins_.is_of_library(function); }

  // Replaces each site. Some of the new ones may be beyond any that were known.
  void charge(uint32_t call, std::span<SiteId> sites) {
    for (SiteId& site : sites) {
      const uint64_t key = uint64_t{call} << 32 | site;
      Recent& recent = recent_[(site + call * 0x9e3779b1) % kRecent];
      if (recent.key != key) [[unlikely]] {
        recent = {key, charged(call, site)};
      }
      site = recent.site;
    }
  }

  // Whether some sites have been left as they were, to bound the memory.
  bool is_full() const { return sites_.size() == kMostSites; }

 private:
  static constexpr size_t kRecent = 1 << 14;
  static constexpr size_t kMostSites = 1 << 19;

  struct Recent {
    uint64_t key;
    SiteId site;
  };

  SiteId charged(uint32_t call, SiteId site);

  Catalog& catalog_;
  CodeOrigins origins_;
  std::vector<Place> places_{1};  // by number
  boost::unordered_flat_map<std::pair<FunctionId, SourceLineId>, uint32_t> numbers_;
  boost::unordered_flat_map<uint64_t, SiteId> sites_;
  ZeroedArray<Recent> recent_{kRecent};
};

}  // namespace footfall
