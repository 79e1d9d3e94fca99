#include "analysis/causes/line_use.h"

#include <boost/unordered/unordered_flat_map.hpp>

#include "analysis/memory/cache.h"
#include "base/isa.h"

namespace footfall {

struct LineUse::Copies : boost::unordered_flat_map<uint64_t, Copy> {};

LineUse::LineUse(uint64_t sets, uint32_t ways)
    : ways_(ways), fetches_(sets), copies_(std::make_unique<Copies>()) {}

LineUse::~LineUse() = default;

// A line is sure to have left once its set has fetched as many others as it has ways.
void LineUse::forget_evicted() {
  // Erasing in place would leave a table that grows at times of its own choosing.
  auto kept = std::make_unique<Copies>();
  kept->reserve(forget_at_);
  SetIndex(fetches_.size()).dispatch([&](auto set_of) {
    for (const auto& entry : *copies_) {
      if (fetches_[set_of(entry.first)] - entry.second.fetches_then < ways_) kept->insert(entry);
    }
  });
  forget_at_ = 3 * kept->size() + 2 * kMaxRunTouches;
  kept->reserve(forget_at_);
  copies_ = std::move(kept);
}

void LineUse::add(const TouchRun& run, const RunLinks& links, std::span<const Fetch> fetches,
                  uint64_t* parts, Cells& cells) {
  if (copies_->size() + links.firsts.size() > forget_at_) forget_evicted();

  with_best_isa([&](auto) {
    // Where each touch finds the parts that its copy has used so far.
    std::array<uint16_t, kMaxRunTouches> earlier;
    std::ranges::copy(links.previous, earlier.begin());
    std::array<Copy*, kMaxRunTouches> by_first;  // by the position of the line's first touch
    for (const uint16_t first : links.firsts) by_first[first] = &(*copies_)[run.lines[first]];
    for (const Fetch& fetch : fetches) {
      if (std::exchange(earlier[fetch.position], 0) == 0)
        *by_first[fetch.position] = {0, fetch.cell};
    }
    for (const uint16_t first : links.firsts) parts[first + 1] |= by_first[first]->used;
    uint64_t* const used = parts;
    const size_t touches = run.lines.size();
#pragma GCC unroll 4
    for (size_t i = 0; i < touches; ++i) used[i + 1] |= used[earlier[i]];

    const auto credit = [&](Copy& copy, uint64_t now) {
      if (copy.cell != kNobody) cells[copy.cell].used_parts += std::popcount(now & ~copy.used);
      copy.used = now;
    };
    SetIndex(fetches_.size()).dispatch([&](auto set_of) {
      for (const Fetch& fetch : fetches) {
        ++fetches_[set_of(run.lines[fetch.position])];
        if (links.previous[fetch.position] == 0) continue;
        Copy& copy = copies_->find(run.lines[fetch.position])->second;
        credit(copy, used[links.previous[fetch.position]]);
        copy = {0, fetch.cell};
      }
      for (size_t k = 0; k < links.firsts.size(); ++k) {
        Copy& copy = *by_first[links.firsts[k]];
        credit(copy, used[links.lasts[k] + 1]);
        copy.fetches_then = fetches_[set_of(run.lines[links.firsts[k]])];
      }
    });
  });
}

}  // namespace footfall
