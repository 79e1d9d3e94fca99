#include "selection/burst_pacer.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace footfall {

namespace {

constexpr double kMillisecondNs = 1e6;
// A warm-up has an access for so many nanoseconds of the gap's work.
constexpr double kGapNsForWarmAccess = 50;
constexpr uint64_t kLeastWarmAccesses = 100'000;
constexpr uint64_t kLeastCountedAccesses = 256;
constexpr double kMostWorkForWarmAccess = 16;
// A gap lasts so many times as long as the burst before it, which bounds the slowdown.
constexpr double kLeastGapForBurst = 3;
constexpr double kMostGapStretch = 8;
// A search for page faults gives up after any of these.
constexpr uint64_t kMostSearchedAccesses = 1'000'000;
constexpr double kLongestSearchNs = 20 * kMillisecondNs;
constexpr double kLongestIdleSearchNs = 100 * kMillisecondNs;

double ns_between(BurstPacer::Clock::time_point from, BurstPacer::Clock::time_point to) {
  return std::chrono::duration<double, std::nano>(to - from).count();
}

}  // namespace

void BurstPacer::restart(Clock::time_point now) {
  burst_start_ = now;
  begin_gap(now);
}

// Gaps grow with the run, from 5 ms to 2 s.
double BurstPacer::usual_gap_ns() const {
  return std::clamp(std::max(std::min(native_ns_ / 4, 100 * kMillisecondNs), native_ns_ / 200),
                    5 * kMillisecondNs, 2000 * kMillisecondNs);
}

// Gaps vary, so as not to keep step with the program.
void BurstPacer::begin_gap(Clock::time_point now) {
  meters_.busy_ns(0);
  meters_.unpredicted_ns();
  gap_busy_ns_ = gap_unpredicted_ns_ = 0;
  jitter_ = std::uniform_real_distribution(0.7, 1.3)(random_);
  phase_ = Phase::kGap;
  gap_start_ = burst_end_ = busy_read_at_ = now;
}

void BurstPacer::read_busy_time(Clock::time_point now) {
  const double busy = meters_.busy_ns(ns_between(std::exchange(busy_read_at_, now), now));
  gap_busy_ns_ += busy;
  whole_ns_ += busy;
}

// The kernel counts system time in ticks, which may be longer than the gap.
double BurstPacer::unpredicted_in_gap() {
  gap_unpredicted_ns_ += meters_.unpredicted_ns();
  return std::clamp(gap_unpredicted_ns_, -gap_busy_ns_, gap_busy_ns_);
}

// By the clock on the wall, most bursts would begin where footfall itself holds the program up.
bool BurstPacer::is_gap_over(Clock::time_point now) const {
  if (plan_.between_bursts) return now - gap_start_ >= *plan_.between_bursts;
  const double usual = usual_gap_ns() * std::max(busy_cores_, 1.0);
  const double least = kLeastGapForBurst * ns_between(burst_start_, burst_end_) * busy_cores_;
  return gap_busy_ns_ >= jitter_ * std::clamp(least, usual, kMostGapStretch * usual);
}

void BurstPacer::tick(Clock::time_point now) {
  if (phase_ == Phase::kSearching && ns_between(search_start_, now) > kLongestIdleSearchNs)
    end_search(now);
  if (phase_ == Phase::kSurveying && now > survey_deadline_) end_survey(now);
  if (phase_ != Phase::kGap) return;
  read_busy_time(now);
  if (!is_gap_over(now)) return;
  // More would leave too few bursts, where a slow one has stretched the gap.
  const double warm_ns =
      plan_.between_bursts ? gap_busy_ns_ : std::min(gap_busy_ns_, usual_gap_ns());
  const double wall_ns = std::max(ns_between(burst_end_, now), 1.0);
  // Busy time is measured from the gap's start, even if the last burst's accesses were still
  // coming.
  busy_cores_ = gap_busy_ns_ / std::max(ns_between(gap_start_, now), 1.0);
  native_ns_ += std::min(gap_busy_ns_, wall_ns);
  const double unpredicted_ns = unpredicted_in_gap();
  unsampled_ns_ += gap_busy_ns_ - unpredicted_ns;
  whole_ns_ -= unpredicted_ns;
  phase_ = Phase::kWarming;
  burst_start_ = now;
  seen_ = 0;
  fills_at_start_ = meters_.cache_fills();
  remaining_ =
      plan_.burst_accesses
          ? *plan_.burst_accesses / 2
          : std::max<uint64_t>(std::llround(warm_ns / kGapNsForWarmAccess), kLeastWarmAccesses);
  work_left_ = kMostWorkForWarmAccess * static_cast<double>(remaining_);
}

// Accesses that miss are slow to simulate, but they also warm the caches sooner.
bool BurstPacer::is_warm_early(Clock::time_point now) const {
  constexpr double kWarmShareOfGap = 0.15;
  constexpr double kEnoughFills = 2;
  const double gap_ns = plan_.between_bursts ? ns_between(gap_start_, burst_start_)
                                             : usual_gap_ns() / std::min(busy_cores_, 1.0);
  return !plan_.burst_accesses && seen_ >= kLeastWarmAccesses &&
         ns_between(burst_start_, now) > kWarmShareOfGap * gap_ns &&
         meters_.cache_fills() - fills_at_start_ >= kEnoughFills;
}

// Takes the accesses that have been seen in that time.
void BurstPacer::add_unsampled(Clock::time_point start, Clock::time_point now) {
  const double ns = std::min(static_cast<double>(seen_) * ns_per_access_, ns_between(start, now));
  unsampled_ns_ += ns;
  whole_ns_ += ns;
}

void BurstPacer::end_warm_up(Clock::time_point now) {
  constexpr double kLeastNsPerAccess = 0.05;
  constexpr double kLeastNsPerWork = 0.025;
  ns_per_access_ = std::max(meters_.ns_per_access(), kLeastNsPerAccess);
  const bool has_few_accesses = is_out_of_work();
  ns_per_work_ = has_few_accesses ? std::max(meters_.ns_per_work(), kLeastNsPerWork) : 0;
  if (has_few_accesses) ns_per_access_ = 0;
  add_unsampled(burst_start_, now);
  const double wanted_ns = unsampled_ns_ / kWorkForOneCounted;
  work_left_ = wanted_ns / std::max(ns_per_work_, kLeastNsPerWork);
  remaining_ = plan_.burst_accesses
                   ? *plan_.burst_accesses / 2
                   : std::llround(has_few_accesses ? work_left_ : wanted_ns / ns_per_access_);
  has_counted_ = false;
  if (remaining_ < kLeastCountedAccesses) return begin_gap(now);
  phase_ = Phase::kCounting;
  unsampled_ns_ = 0;
}

// Only code that misses often can fill the last cache soon enough.
void BurstPacer::end_counting(Clock::time_point now) {
  constexpr double kMostSurveyingShare = 1.0 / 8;
  constexpr double kFreeSurveyingNs = 200 * kMillisecondNs;
  constexpr double kMostSurveyedAccesses = 40e6;
  const double progress = meters_.survey_progress();
  const double accesses = static_cast<double>(seen_) / progress;
  const double allowed_ns = kFreeSurveyingNs + kMostSurveyingShare * (native_ns_ - surveyed_at_ns_);
  if (plan_.burst_accesses || plan_.between_bursts || progress <= 0 || progress >= 1 ||
      accesses > kMostSurveyedAccesses ||
      ns_between(burst_start_, now) * (1 / progress - 1) > meters_.survey_need() * allowed_ns)
    return begin_gap(now);
  phase_ = Phase::kSurveying;
  survey_start_ = now;
  survey_deadline_ = now + std::chrono::nanoseconds(std::llround(allowed_ns));
  surveyed_at_ns_ = native_ns_;
  seen_ = 0;
  remaining_ = std::llround(2 * accesses * (1 - progress));
  work_left_ = kMostWorkForWarmAccess * accesses;
}

// A survey has its own allowance, so it does not stretch the next gap.
void BurstPacer::end_survey(Clock::time_point now) {
  add_unsampled(survey_start_, now);
  burst_start_ += now - survey_start_;
  begin_gap(now);
}

// In a steady program there is a search for every two bursts.
double BurstPacer::fault_step() const {
  constexpr double kLongestStep = 1.0 / 16;
  constexpr double kMostSearchingShare = 1.0 / 8;
  constexpr double kFreeSearchingNs = 100 * kMillisecondNs;
  if (searching_ns_ > kFreeSearchingNs + kMostSearchingShare * native_ns_)
    return std::numeric_limits<double>::infinity();
  return std::min(2 * usual_gap_ns() / std::max(native_ns_, 1.0), kLongestStep);
}

void BurstPacer::want_faults(uint64_t count, Clock::time_point now) {
  if (phase_ == Phase::kSearching) faults_to_meet_ += count;
  if (phase_ != Phase::kGap) return;
  read_busy_time(now);
  gap_unpredicted_ns_ += meters_.unpredicted_ns();
  phase_ = Phase::kSearching;
  search_start_ = now;
  faults_to_meet_ = meters_.due_faults_met() + count;
  remaining_ = kMostSearchedAccesses;
}

// The gap goes on afterwards, as if the search had taken no time.
void BurstPacer::end_search(Clock::time_point now) {
  // A program that has been idle meanwhile has lost little by it.
  constexpr double kLeastCostNs = 5 * kMillisecondNs;
  constexpr double kMostCostForBusyTime = 8;
  searching_ns_ += std::min(ns_between(search_start_, now),
                            kLeastCostNs + kMostCostForBusyTime * meters_.busy_ns(0));
  meters_.unpredicted_ns();
  for (Clock::time_point* time : {&gap_start_, &burst_start_, &burst_end_, &busy_read_at_})
    *time += now - search_start_;
  phase_ = Phase::kGap;
}

void BurstPacer::advance(uint64_t accesses, Clock::time_point now, uint64_t instructions) {
  if (phase_ == Phase::kSearching) {
    remaining_ -= std::min(remaining_, accesses);
    if (remaining_ == 0 || meters_.due_faults_met() >= faults_to_meet_ ||
        ns_between(search_start_, now) > kLongestSearchNs)
      end_search(now);
    return;
  }
  if (phase_ == Phase::kGap) {
    // Accesses that come after a pause are those of a new program, which starts translated.
    constexpr double kLongestPauseNs = 20 * kMillisecondNs;
    if (ns_between(burst_end_, now) < kLongestPauseNs) burst_end_ = now;
    return;
  }
  const auto work = static_cast<double>(instructions + accesses);
  if (phase_ == Phase::kCounting) {
    bursts_ += work > 0 && !std::exchange(has_counted_, true) ? 1 : 0;
    const double ns = static_cast<double>(accesses) * ns_per_access_ + work * ns_per_work_;
    counted_ns_ += ns;
    whole_ns_ += ns;
  }
  seen_ += accesses;
  remaining_ -= std::min(remaining_, accesses);
  work_left_ -= work;
  if (is_out_of_work()) remaining_ = 0;
  if (phase_ == Phase::kWarming && (remaining_ == 0 || is_warm_early(now))) {
    end_warm_up(now);
  } else if (phase_ == Phase::kCounting && remaining_ == 0) {
    end_counting(now);
  } else if (phase_ == Phase::kSurveying &&
             (remaining_ == 0 || meters_.survey_progress() >= 1 || now > survey_deadline_)) {
    end_survey(now);
  }
}

double BurstPacer::counted_share(Clock::time_point now) {
  if (phase_ == Phase::kGap) read_busy_time(now);
  const double whole_ns = whole_ns_ - (phase_ == Phase::kGap ? unpredicted_in_gap() : 0);
  return whole_ns > 0 ? counted_ns_ / whole_ns : 0;
}

}  // namespace footfall
