#include "memory/cache/cache_analysis.h"

namespace footfall {

CacheAnalysis::CacheAnalysis(const MemoryConfig& config)
    : config_(config), misses_(config.caches.size() + 1), writebacks_(misses_.size()) {}

void CacheAnalysis::simulate(const EpochBatch& batch, const VisitReuses& reuses,
                             VisitOutcomes& outcomes) {
  for (std::vector<uint64_t>& by_site : misses_) by_site.resize(batch.site_count);
  page_faults_.resize(batch.site_count);
  outcomes.misses.grow(batch.visit_room());
  outcomes.coherence.grow(batch.visit_room());
  outcomes.effects.grow(batch.visit_room());
  outcomes.places.grow(batch.visit_room());
  std::fill_n(outcomes.misses.data(), batch.visit_count, 0);
  std::fill_n(outcomes.coherence.data(), batch.visit_count, 0);
  std::fill_n(outcomes.effects.data(), batch.visit_count, 0);
  outcomes_ = &outcomes;
  reuses_ = &reuses;
  const auto hierarchy_of = [this](uint32_t image) -> Hierarchy& {
    return images_.try_emplace(image, config_, listeners_).first->second;
  };
  batch.for_each_step(
      [&](const Epoch& epoch) {
        const size_t first = epoch.first_visit;
        hierarchy_of(epoch.image)
            .serve(epoch, batch.visits_of(epoch), &reuses.numbers[first], &outcomes.places[first]);
      },
      [&](const ImagePageChange& step) {
        hierarchy_of(step.image).follow(step.change);
        if (step.change.kind == PageChange::Kind::kUnknown && step.change.end != 0)
          resident_lines_[step.image] = step.change.end / config_.cache_line_bytes;
      },
      [&](const ThreadEnd& end) { hierarchy_of(end.image).end_thread(end.thread); },
      [&](const ImageEnd& end) {
        images_.erase(end.image);
        resident_lines_.erase(end.image);
      });
}

// After a gap, the last cache may well hold a line that is
// new here. What room the known lines leave there is shared out evenly among the unknown ones.
bool CacheAnalysis::is_presumed_hit(const Epoch& epoch, const Visits& visits, size_t origin) const {
  const size_t at = epoch.first_visit + origin;
  if (reuses_->distances[at] != kColdDistance) return false;
  const uint64_t room = config_.caches.back().size_bytes / config_.cache_line_bytes;
  const uint64_t resident = resident_lines_.at(epoch.image);
  const uint64_t known = reuses_->numbers[at];
  const uint64_t draw = visits.lines[origin] / 64 * 0x9e3779b97f4a7c15 >> 48;
  return resident <= room || (known < room && draw * (resident - known) < (room - known) << 16);
}

void CacheAnalysis::hear(const Epoch& epoch, const Visits& visits,
                         std::span<const CacheEvent> events) {
  using enum CacheEvent::Kind;
  if (events[0].kind == kInvalidation) return;
  const size_t level = events[0].level;
  const uint8_t outcome = level == config_.caches.size() ? VisitOutcomes::kTlbMiss : 1;
  const uint64_t weight = epoch.counted ? 1 : 0;
  uint8_t* const outcomes = &outcomes_->misses[epoch.first_visit];
  uint8_t* const effects = &outcomes_->effects[epoch.first_visit];
  uint64_t* const misses = misses_[level].data();
  const SiteId* const sites = visits.sites;
  uint64_t writebacks = 0;
  std::vector<CacheEvent> rest;
  if (level > 0 && level + 1 == config_.caches.size() && resident_lines_.contains(epoch.image))
      [[unlikely]] {
    std::ranges::copy_if(events, std::back_inserter(rest), [&](const CacheEvent& event) {
      return event.kind != kMiss || !is_presumed_hit(epoch, visits, event.origin);
    });
    events = rest;
  }
  for (const CacheEvent& event : events) {
    const size_t origin = event.origin;
    if (event.kind == kMiss) [[likely]] {
      misses[sites[origin]] += weight;
      outcomes[origin] += outcome;
    } else if (event.kind == kWriteback) {
      ++writebacks;
      effects[origin] =
          effects[origin] / VisitOutcomes::kPageFault * VisitOutcomes::kPageFault + level + 1;
    } else if (event.kind == kCoherenceMiss) {
      misses[sites[origin]] += weight;
      outcomes[origin] += outcome;
      outcomes_->coherence[epoch.first_visit + origin] |= 1U << level;
    } else if (event.kind == kPageFault || event.kind == kRefault) {
      effects[origin] |=
          VisitOutcomes::kPageFault | (event.kind == kRefault ? VisitOutcomes::kRefault : 0);
      page_faults_[sites[origin]] += weight;
    }
  }
  writebacks_[level] += weight * writebacks;
}

void CacheAnalysis::put_counts(MemoryCounts& out) {
  const size_t levels = config_.caches.size();
  for (size_t level = 0; level < levels; ++level) {
    out.sites.set("misses", level, std::move(misses_[level]));
    out.writebacks.push_back(writebacks_[level]);
  }
  out.sites.set("tlb_misses", 0, std::move(misses_[levels]));
  out.sites.set("page_faults", 0, std::move(page_faults_));
}

}  // namespace footfall
