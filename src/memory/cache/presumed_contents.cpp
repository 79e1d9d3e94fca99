#include "memory/cache/presumed_contents.h"

#include <algorithm>

namespace footfall {

namespace {

constexpr uint64_t kRegionLines = 1024;
constexpr uint32_t kRecentBursts = 16;

double share_with_room(double room, double lines) { return room / std::max(lines, 1.0); }

// The same number always gives the same answer, so a recording always gives the same report.
bool is_drawn(uint64_t number, double share) {
  constexpr double kDraws = 1 << 16;
  return static_cast<double>(number * 0x9e3779b97f4a7c15 >> 48) < share * kDraws;
}

}  // namespace

PresumedContents::PresumedContents(const MemoryConfig& config)
    : line_bytes_(config.cache_line_bytes),
      room_(config.caches.back().size_bytes / line_bytes_),
      tlb_reach_bytes_(config.tlb.entries * config.tlb.page_bytes) {}

void PresumedContents::begin_burst(uint64_t resident_bytes) {
  ++burst_;
  erase_if(regions_,
           [this](const auto& entry) { return burst_ - entry.second.last_burst > kRecentBursts; });
  double known = 0;
  for (const auto& [number, region] : regions_) known += region.known_lines;
  const double resident = static_cast<double>(resident_bytes) / line_bytes_;
  const double in_use = std::min(static_cast<double>(regions_.size() * kRegionLines), resident);
  room_left_ = static_cast<double>(room_) - known;
  unknown_in_use_ = std::max(in_use - known, 0.0);
  unknown_elsewhere_ = resident - in_use;
  share_of_pages_ =
      share_with_room(static_cast<double>(tlb_reach_bytes_), static_cast<double>(resident_bytes));
}

bool PresumedContents::holds_line(uint64_t line) {
  Region& region = regions_.try_emplace(line / kRegionLines, Region{burst_}).first->second;
  region.last_burst = burst_;
  ++region.known_lines;
  const bool is_in_use = region.first_burst != burst_;
  double& unknown = is_in_use ? unknown_in_use_ : unknown_elsewhere_;
  const double share = share_with_room(room_left_ - (is_in_use ? 0 : unknown_in_use_), unknown);
  --room_left_;
  unknown = std::max(unknown - 1, 0.0);
  return is_drawn(line / 64, share);
}

bool PresumedContents::holds_page(uint64_t page) const { return is_drawn(page, share_of_pages_); }

}  // namespace footfall
