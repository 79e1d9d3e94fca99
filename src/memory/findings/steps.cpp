#include "memory/findings/steps.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <set>
#include <tuple>
#include <utility>

namespace footfall {

namespace {

constexpr uint64_t kMostCopies = 64;

// A site's last address in one sampling window.
struct Position {
  uint64_t window = UINT64_MAX;
  uint64_t address = 0;
  auto operator<=>(const Position&) const = default;
};

struct SiteSample {
  Steps steps;
  // Newest first. A window may end just as a loop restarts, so one position is not enough.
  std::array<Position, 4> positions;
};

// Sites with equal keys may be copies of one operand in an unrolled loop. A loop is identified by
// its source line, else its function, else a 256-byte range of code.
auto operand_of(const Catalog& catalog, SiteId id, const Steps& steps) {
  const Site& site = catalog.site(id);
  const FunctionId function =
      site.place.line == SourceLineId{} ? site.place.function : FunctionId{};
  const uint64_t code = site.place == Place{} ? site.instruction_address / 256 : 0;
  return std::tuple(site.place.line, function, code, site.object, site.size, is_write(id),
                    steps.leader);
}

// Unrolling a loop N times makes N copies of an operand, whose addresses divide their common step
// evenly. They also stay side by side, unlike operands that walk different parts of one object.
uint64_t count_copies(const Position& own, uint64_t step, const std::set<Position>& all) {
  // Any copy may be an iteration ahead of this one, or behind it.
  const auto has_copy = [&](uint64_t distance) {
    const uint64_t at = own.address + distance;
    return std::ranges::any_of(std::array{at, at - step, at + step, at - 2 * step},
                               [&](uint64_t address) {
                                 return all.contains({own.window, address});
                               });
  };
  for (uint64_t count = kMostCopies; count > 1; --count) {
    bool are_all_there = step % count == 0;
    for (uint64_t i = 1; are_all_there && i < count; ++i)
      are_all_there = has_copy(step / count * i);
    if (are_all_there) return count;
  }
  return 1;
}

uint64_t stride_of(const SiteSample& sample, const std::set<Position>& all) {
  const uint64_t step = std::abs(std::max(sample.steps.leader, -INT64_MAX));
  uint64_t copies = 1;
  for (const Position& position : sample.positions) {
    if (step != 0 && position != Position{})
      copies = std::max(copies, count_copies(position, step, all));
  }
  return step / copies;
}

}  // namespace

struct StrideSampler::Sites {
  struct Entry {
    SiteId site = 0;
    SiteSample sample;
  };

  SiteSample& of(SiteId site) {
    numbers.grow(site + size_t{1});
    if (numbers[site] == 0) {
      entries.push_back({site, {}});
      numbers[site] = entries.size();
    }
    return entries[numbers[site] - 1].sample;
  }

  ZeroedArray<Entry> entries;
  ZeroedArray<uint32_t> numbers;  // by site: 1 plus the index of its entry
};

StrideSampler::StrideSampler(uint32_t cache_line_bytes)
    : cache_line_bytes_(cache_line_bytes), sites_(std::make_unique<Sites>()) {}

StrideSampler::~StrideSampler() = default;

void StrideSampler::add(const SampledAccess& access) {
  const unsigned shift = part_shift(cache_line_bytes_);
  const uint64_t address = access.address >> shift << shift;
  auto& [steps, positions] = sites_->of(access.site);
  steps.parts |= uint64_t{1} << ((address & (cache_line_bytes_ - 1)) >> shift);
  if (positions[0].window != access.window) {
    std::shift_right(positions.begin(), positions.end(), 1);
    positions[0] = {access.window, address};
    return;
  }
  const auto step = static_cast<int64_t>(address - std::exchange(positions[0].address, address));
  ++steps.total;
  steps.short_ones += -int64_t{cache_line_bytes_} < step && step < cache_line_bytes_ ? 1 : 0;
  steps.leader = steps.lead == 0 ? step : steps.leader;
  steps.lead += step == steps.leader ? 1 : UINT64_MAX;
}

StepsBySite StrideSampler::finish(const Catalog& catalog) const {
  boost::unordered_flat_map<decltype(operand_of(catalog, 0, {})), std::set<Position>> operands;
  for (const auto& [site, sample] : sites_->entries.span()) {
    if (sample.steps.has_one_step()) operands.try_emplace(operand_of(catalog, site, sample.steps));
  }
  for (const auto& [site, sample] : sites_->entries.span()) {
    if (sample.steps.total == 0) continue;
    if (const auto found = operands.find(operand_of(catalog, site, sample.steps));
        found != operands.end())
      found->second.insert(sample.positions.begin(), sample.positions.end());
  }
  StepsBySite by_site(sites_->entries.size());
  for (const auto& [site, sample] : sites_->entries.span()) {
    Steps& steps = by_site[site] = sample.steps;
    if (steps.has_one_step())
      steps.stride = stride_of(sample, operands.at(operand_of(catalog, site, steps)));
  }
  return by_site;
}

}  // namespace footfall
