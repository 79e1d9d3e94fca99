#include "memory/cache/cache_analysis.h"

namespace footfall {

namespace {

constexpr uint64_t kKernelPageBytes = 4096;
// Faults that bursts do not meet stay due for so many turns. The kernel also counts kinds of fault
// that footfall never sees.
constexpr uint64_t kTurnsDue = 8;

}  // namespace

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
          presumed_.try_emplace(step.image, config_).first->second.begin_burst(step.change.end);
      },
      [&](const ImageFaultsDue& step) {
        ImageFaultsDue& due = due_faults_[step.image];
        due.count = std::min(due.count + step.count, std::max(due.count, kTurnsDue * step.count));
        due.are_steady = step.are_steady;
      },
      [&](const ThreadEnd& end) { hierarchy_of(end.image).end_thread(end.thread); },
      [&](const ImageEnd& end) {
        images_.erase(end.image);
        presumed_.erase(end.image);
        due_faults_.erase(end.image);
      });
}

// The kernel's count is mostly of small pages, and says nothing of a size that the user has chosen.
bool CacheAnalysis::counts_fault(const Epoch& epoch, unsigned page_shift) {
  const auto due = due_faults_.find(epoch.image);
  if (due == due_faults_.end() ||
      uint64_t{config_.cache_line_bytes} << page_shift != kKernelPageBytes)
    return epoch.counted;
  if (epoch.counted && due->second.are_steady) return true;
  if (due->second.count == 0) return false;
  --due->second.count;
  ++due_faults_met_;
  return true;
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
  if (level > 0 && level + 1 == config_.caches.size() && presumed_.contains(epoch.image))
      [[unlikely]] {
    PresumedContents& presumed = presumed_.at(epoch.image);
    const PageTable& pages = images_.at(epoch.image).pages();
    for (const CacheEvent& event : events) {
      const bool is_unknown = event.kind == kMiss &&
                              reuses_->distances[epoch.first_visit + event.origin] == kColdDistance;
      if (!is_unknown || !presumed.holds_line(event.line) ||
          pages.was_absent(event.line * config_.cache_line_bytes))
        rest.push_back(event);
    }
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
      const bool is_counted = counts_fault(epoch, visits.page_shifts[origin]);
      effects[origin] |= VisitOutcomes::kPageFault |
                         (event.kind == kRefault ? VisitOutcomes::kRefault : 0) |
                         (is_counted ? VisitOutcomes::kFaultIsCounted : 0);
      page_faults_[sites[origin]] += is_counted ? 1 : 0;
    } else if (event.kind == kUnknownPage && presumed_.contains(epoch.image) &&
               presumed_.at(epoch.image).holds_page(event.line)) {
      misses[sites[origin]] -= weight;
      outcomes[origin] -= outcome;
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
