#include "memory/cache/cache_analysis.h"

#include <cmath>

namespace footfall {

namespace {

constexpr uint64_t kKernelPageBytes = 4096;
// Faults that bursts do not meet stay due for so many turns. The kernel also counts kinds of fault
// that footfall never sees.
constexpr uint64_t kTurnsDue = 8;

}  // namespace

CacheAnalysis::CacheAnalysis(const MemoryConfig& config)
    : config_(config),
      usable_lines_(config.usable_lines()),
      misses_(config.caches.size() + 1),
      writebacks_(misses_.size()),
      doubts_(config.caches.size()) {}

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
  const auto hierarchy_of = [this](uint32_t image) -> Hierarchy& {
    return images_.try_emplace(image, config_, listeners_).first->second;
  };
  batch.for_each_step(
      [&](const Epoch& epoch) {
        const size_t first = epoch.first_visit;
        hierarchy_of(epoch.image)
            .serve(epoch, batch.visits_of(epoch), &reuses.numbers[first], &outcomes.places[first]);
        if (presumed_.contains(epoch.image))
          presume(epoch, batch.visits_of(epoch), &reuses.distances[first]);
      },
      [&](const ImagePageChange& step) {
        hierarchy_of(step.image).follow(step.change);
        if (step.change.kind != PageChange::Kind::kUnknown) return;
        survey_need_ = survey_progress_ = 0;
        if (step.change.end != 0)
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
        survey_need_ = 0;
        due_faults_.erase(end.image);
      });
}

// Corrects the last cache's outcomes for the lines that are new to the burst.
void CacheAnalysis::presume(const Epoch& epoch, const Visits& visits, const uint32_t* distances) {
  PresumedDistances& presumed = presumed_.at(epoch.image);
  if (presumed.is_done()) return;
  const PageTable& pages = images_.at(epoch.image).pages();
  presumed.begin_epoch(epoch);
  uint32_t least = presumed.least_wanted();
  for (size_t k = 0; k < visits.count; ++k) {
    if (distances[k] < least) continue;
    const uint64_t line = visits.lines[k];
    const size_t missed = outcomes_->misses[epoch.first_visit + k] % VisitOutcomes::kTlbMiss;
    if (distances[k] == kColdDistance && pages.was_absent(line * config_.cache_line_bytes)) {
      presumed.follow_absent(line);
      presume_writeback(epoch, k, visits.writes[k] != 0, presumed);
    } else if (const std::optional<Presumption> guess = presumed.follow(
                   line, visits.sites[k], distances[k], missed == config_.caches.size())) {
      correct(epoch, k, visits.sites[k], distances[k], *guess);
      presume_writeback(epoch, k, visits.writes[k] != 0, presumed);
    }
    least = presumed.least_wanted();
  }
  survey_progress_.store(presumed.survey_progress(), std::memory_order_relaxed);
  survey_need_.store(presumed.survey_need(), std::memory_order_relaxed);
}

// `distance` is the visit's among the touches that footfall has seen.
void CacheAnalysis::correct(const Epoch& epoch, size_t visit, SiteId site, uint32_t distance,
                            const Presumption& guess) {
  const size_t last = config_.caches.size() - 1;
  const uint64_t last_lines = config_.caches[last].size_bytes / config_.cache_line_bytes;
  const size_t at = epoch.first_visit + visit;
  const size_t missed = outcomes_->misses[at] % VisitOutcomes::kTlbMiss;
  const bool hits = guess.distance < last_lines;
  const auto doubt = [&](size_t level, double chance) {
    doubts_[level].resize(misses_[level].size());
    doubts_[level][site] += epoch.counted ? std::llround(kWholeDoubt * chance) : 0;
  };
  // The use of lines is measured by what the first cache holds, so its outcomes must stand.
  if (last == 0) return doubt(0, missed > 0 && hits ? 1 : 0);
  if (missed < last || outcomes_->coherence[at] >> (last - 1) != 0) return;
  doubt(last - 1, guess.near_doubt);
  const bool is_conflict = missed > last && distance < last_lines;
  if (is_conflict) return;
  doubt(last, guess.last_doubt);
  const size_t now_missed = hits ? last : last + 1;
  outcomes_->misses[at] += now_missed - missed;
  misses_[last][site] += epoch.counted ? now_missed - missed : 0;
  uint8_t& effects = outcomes_->effects[at];
  if (hits && missed > last && effects % VisitOutcomes::kPageFault > last) {
    --effects;
    writebacks_[last] -= epoch.counted ? 1 : 0;
  }
  if (!hits || (guess.distance > usable_lines_) != (distance > usable_lines_))
    effects |= VisitOutcomes::kDistanceMisleads;
}

// Call this once the visit's outcome is settled.
void CacheAnalysis::presume_writeback(const Epoch& epoch, size_t visit, bool writes,
                                      PresumedDistances& presumed) {
  const size_t levels = config_.caches.size();
  const size_t at = epoch.first_visit + visit;
  if (levels == 1 || outcomes_->misses[at] % VisitOutcomes::kTlbMiss != levels) return;
  uint8_t& effects = outcomes_->effects[at];
  const size_t written = effects % VisitOutcomes::kPageFault;
  if (!presumed.lacks_writeback(writes, written == levels)) return;
  effects += levels - written;
  writebacks_[levels - 1] += epoch.counted ? 1 : 0;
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
    if (!doubts_[level].empty())
      out.sites.set("doubtful_outcomes", level, std::move(doubts_[level]));
    out.writebacks.push_back(writebacks_[level]);
  }
  out.sites.set("tlb_misses", 0, std::move(misses_[levels]));
  out.sites.set("page_faults", 0, std::move(page_faults_));
}

}  // namespace footfall
