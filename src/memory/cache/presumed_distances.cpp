#include "memory/cache/presumed_distances.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace footfall {

namespace {

constexpr uint32_t kRegionLines = 1024;
// A survey warms up for so many far touches, in multiples of the last cache's lines, and then
// measures until it has had the second number.
constexpr double kSurveyWarmUp = 1.5;
constexpr double kSurveyLength = 2.5;
constexpr double kFading = 1 - 1.0 / 4096;
constexpr size_t kKeptDistances = 256;
constexpr uint32_t kRecentBursts = 8;
constexpr uint32_t kBurstsOfPeak = 32;  // in which a peak of the resident size fades
// These are rules of thumb for the share of presumed outcomes that may be wrong.
constexpr double kNearDoubt = 0.5;
constexpr double kStreamDoubt = 0.5;
constexpr double kSweepDoubt = 0.15;
constexpr double kLeastScatteredDoubt = 0.04;

uint64_t scrambled(uint64_t number) {
  number *= 0x9e3779b97f4a7c15;
  return (number ^ number >> 32) * 0x9e3779b97f4a7c15;
}

// The spreads of walkers that share lines differ by orders of magnitude, so the mean is geometric.
double spread_of(double touches, double log_spreads) {
  return touches > 0 ? std::exp(log_spreads / touches) - 1 : 0;
}

uint32_t lines_in(uint64_t bytes, uint32_t line_bytes) {
  return std::min<uint64_t>(bytes / line_bytes, kColdDistance - 1);
}

}  // namespace

PresumedDistances::PresumedDistances(const MemoryConfig& config)
    : line_bytes_(config.cache_line_bytes),
      last_lines_(lines_in(config.caches.back().size_bytes, line_bytes_)),
      usable_lines_(std::min(last_lines_, config.usable_lines())),
      near_lines_(lines_in(config.caches[std::max<size_t>(config.caches.size(), 2) - 2].size_bytes,
                           line_bytes_)),
      tlb_reach_bytes_(config.tlb.entries * config.tlb.page_bytes) {}

void PresumedDistances::begin_burst(uint64_t resident_bytes) {
  peak_lines_ = peak_lines() - peak_lines() / kBurstsOfPeak;
  resident_bytes_ = resident_bytes;
  if (is_done()) {
    regions_.clear();
    generations_ = {};
  }
  if (generations_[0] >= last_lines_ / 2) {
    generations_ = {0, generations_[0]};
    erase_if(regions_, [](const auto& entry) { return entry.second.generations[0] == 0; });
    for (auto& [number, region] : regions_) region.generations = {0, region.generations[0]};
  }
  if (burst_ > 0)
    usual_density_ =
        std::lerp(usual_density_, far_density(), 1.0 / std::min(burst_, kRecentBursts));
  ++burst_;
  sweeps_.begin_burst(burst_lines_);
  burst_lines_ = solved_lines_ = 0;
  touches_ = far_touches_ = 0;
  unsurveyed_lines_ = 0;
  busy_regions_.clear();
  threads_.clear();
  const double resident = resident_lines();
  const double remembered = generations_[0] + generations_[1];
  const auto in_regions = static_cast<double>(regions_.size() * kRegionLines);
  first_idle_lines_ = {remembered, in_regions - remembered, resident - in_regions};
  classes_ = {};
  curve_.clear_streams();
  solve();
}

uint32_t PresumedDistances::resident_lines() const {
  return lines_in(resident_bytes_, line_bytes_);
}

// Memory that has been given back may still fill the cache.
uint32_t PresumedDistances::peak_lines() const { return std::max(peak_lines_, resident_lines()); }

// From 0 to 1, and never either.
double PresumedDistances::draw(uint64_t number) const {
  return (static_cast<double>(scrambled(number + (uint64_t{burst_} << 44)) >> 32) + 0.5) * 0x1p-32;
}

PresumedDistances::Region& PresumedDistances::region_of(uint64_t line) {
  Region& region = regions_[line / kRegionLines];
  if (region.burst != burst_) {
    const uint32_t remembered = region.generations[0] + region.generations[1];
    region = {region.generations, burst_, {kRegionLines - remembered, remembered}};
  }
  return region;
}

// Takes the first touch of a line in the burst.
void PresumedDistances::remember(Region& region, uint32_t distance) {
  ++burst_lines_;
  seen_lines_ += distance == kColdDistance ? 1 : 0;
  if (distance < generations_[0]) return;
  if (distance - generations_[0] < generations_[1]) {
    --region.generations[1];
    --generations_[1];
  }
  ++region.generations[0];
  ++generations_[0];
}

// The rates stay as they are until the next call. Otherwise the lines of one object would vouch for
// each other, since they are touched together.
void PresumedDistances::solve() {
  constexpr double kKeptEvidence = 0.6;
  // Each class is taken to have had one more touch, so that no rate is 0.
  std::array<double, kClasses> factors{};
  for (size_t i = 0; i < kClasses; ++i) {
    Class& one = classes_[i];
    one.exposure += one.weight * (burst_lines_ - solved_lines_);
    factors[i] = (one.touches + 1) / std::max(one.exposure, 1.0);
    one = {one.touches * kKeptEvidence, one.exposure * kKeptEvidence,
           one.log_spreads * kKeptEvidence};
  }
  solved_lines_ = burst_lines_;
  std::array<double, kClasses> idle_lines = first_idle_lines_;
  curve_.clear_groups();
  for (const uint64_t number : busy_regions_) {
    Region& region = regions_.at(number);
    const double spread = spread_of(region.scattered[0] + region.scattered[1], region.log_spreads);
    const double swept_time =
        sweeps_.history_of(number * kRegionLines + kRegionLines / 2).time_since - burst_lines_;
    for (const size_t kind : {0, 1}) {
      const double touched = region.scattered[kind];
      if (touched == 0) continue;
      const double others = std::max(region.lines[kind] - touched, 1.0);
      const bool is_measured = classes_[kBusy + kind].exposure > 0;
      region.rates[kind] =
          touched * (is_measured ? factors[kBusy + kind] : 1.0 / burst_lines_) / others;
      curve_.add_group(others, {region.rates[kind], spread}, swept_time);
      classes_[kBusy + kind].weight += touched;
      idle_lines[idle_class_of(region, kind)] -= region.lines[kind];
    }
  }
  for (size_t i = 0; i < kBusy; ++i) {
    Class& one = classes_[i];
    one.weight = std::max(idle_lines[i], 1.0);
    idle_rates_[i] = std::min(factors[i], 1 / one.weight);
    curve_.add_group(one.weight, {idle_rates_[i], spread_of(one.touches, one.log_spreads)},
                     SlowSweeps::kNever);
  }
  curve_.solve(burst_lines_, last_lines_);
}

size_t PresumedDistances::idle_class_of(const Region& region, size_t kind) {
  return kind == 1 ? kRemembered : region.lines[1] > 0 ? kBesideRemembered : kElsewhere;
}

// If the lines' rates differ, those that bursts have touched are the busier ones. In a gamma
// distribution, one touch makes the expected rate 1 + spread times as high.
double PresumedDistances::Walker::spread() const {
  constexpr double kAssumedTouches = 4;  // of each kind, with no spread
  const double of_remembered =
      (remembered + kAssumedTouches) / (remembered_by_chance + kAssumedTouches);
  const double of_others = (scattered - remembered + kAssumedTouches) /
                           (scattered - remembered_by_chance + kAssumedTouches);
  return std::max(of_remembered / of_others - 1, 0.0);
}

// The distance of a line whose last touch was so long before the burst.
double PresumedDistances::distance_after(double time) const {
  return burst_lines_ + curve_.lines_within(std::max(time, 0.0));
}

// The time since the line's last touch is drawn at the rates of its like.
double PresumedDistances::scattered_distance(const Touch& touch) const {
  // A greater spread comes from favourite lines, which guessed_distance() has already taken out.
  constexpr double kMostDrawnSpread = 1;
  const double own = touch.region.rates[touch.kind];
  const double rate = own > 0 ? own : idle_rates_[idle_class_of(touch.region, touch.kind)];
  const TouchRates rates{rate, std::min(touch.walker.spread(), kMostDrawnSpread)};
  return distance_after(rates.time_exceeded_by(draw(touch.line)));
}

// Neighbours get the same draw, since a stream hits or misses for long stretches.
double PresumedDistances::stream_draw(const Touch& touch) const {
  constexpr uint64_t kStretchLines = 64;
  return draw(touch.line / kStretchLines);
}

double PresumedDistances::far_density() const {
  return static_cast<double>(far_touches_) / static_cast<double>(std::max<uint64_t>(touches_, 1));
}

// Surveys begin where far touches are dense. If that was in a rare sweep, the code after it found
// the cache emptied, which says nothing of the rest of the run.
bool PresumedDistances::is_like_its_survey(const Walker& walker) const {
  constexpr double kMostThinning = 4;
  return kMostThinning * std::max(usual_density_, far_density()) >= walker.survey_density;
}

std::optional<uint32_t> PresumedDistances::surveyed_distance(const Touch& touch) const {
  constexpr size_t kTries = 8;
  const std::vector<uint32_t>& kept = touch.walker.distances;
  if (kept.size() < kKeptDistances || !is_like_its_survey(touch.walker)) return std::nullopt;
  const auto first = static_cast<size_t>((touch.is_stream ? stream_draw(touch) : draw(touch.line)) *
                                         kKeptDistances);
  for (size_t i = 0; i < kTries; ++i) {
    if (const uint32_t one = kept[(first + 37 * i) % kKeptDistances]; one >= burst_lines_)
      return one;
  }
  return std::nullopt;
}

// Every distance of a survey has the same chance to be kept, and earlier surveys fade.
void PresumedDistances::learn(Walker& walker, uint32_t distance) {
  constexpr uint32_t kMostSurveys = 3;
  if (std::exchange(walker.last_survey, burst_) != burst_) {
    walker.surveys = std::min(walker.surveys + 1, kMostSurveys);
    walker.measured -= walker.measured / kMostSurveys;
    walker.survey_density = far_density();
  }
  ++walker.measured;
  if (walker.distances.size() < kKeptDistances) return walker.distances.push_back(distance);
  if (const uint64_t place = scrambled(walker.measured) / 256 % walker.measured;
      place < kKeptDistances)
    walker.distances[place] = distance;
}

double PresumedDistances::guessed_distance(const Touch& touch) {
  constexpr uint32_t kLeastLinesBetweenSolves = 256;
  if (burst_lines_ >= solved_lines_ + solved_lines_ / 8 + kLeastLinesBetweenSolves) solve();
  double guess = touch.distance;
  if (!touch.is_stream) {
    // A favourite line comes back as soon in the run as it does in the bursts.
    const bool is_favourite =
        draw(~touch.line) * touch.walker.remembered > touch.walker.remembered_by_chance;
    if (!is_favourite) guess = kColdDistance;
  } else if (touch.distance == kColdDistance) {
    // The stream may have begun anywhere in the data.
    guess = std::lerp(seen_lines_, std::max(peak_lines(), seen_lines_), stream_draw(touch));
  }
  if (touch.swept.lap_time > 0) {
    guess = std::max(guess, distance_after(touch.swept.lap_time - burst_lines_));
  } else if (!touch.is_stream || touch.region.rates[touch.kind] > 0) {
    guess = std::min(guess, scattered_distance(touch));
  }
  if (touch.swept.time_since != SlowSweeps::kNever)
    guess = std::min(guess, distance_after(touch.swept.time_since - burst_lines_));
  return std::max<double>(std::min(guess, peak_lines() - 1.0), burst_lines_);
}

Presumption PresumedDistances::presume(const Touch& touch) {
  const std::optional<uint32_t> surveyed = surveyed_distance(touch);
  Presumption result{surveyed ? *surveyed : static_cast<uint32_t>(guessed_distance(touch))};
  const double unsurveyed = surveyed ? 1 / std::pow(1.0 + touch.walker.surveys, 2) : 1;
  if (burst_lines_ < near_lines_ * threads_.size() && resident_lines() > near_lines_)
    result.near_doubt = kNearDoubt;
  if (peak_lines() > usable_lines_) result.last_doubt = last_doubt(touch, unsurveyed);
  // The guess is better for scattered accesses, so they ask less for a survey.
  unsurveyed_lines_ += touch.is_stream ? unsurveyed : unsurveyed / 2;
  if (touch.is_stream) {
    curve_.add_stream_line(result.distance);
  } else {
    add_scattered(touch, result.distance >= last_lines_);
  }
  return result;
}

// The guess for a scattered touch is least sure if its instruction both hits and misses. If that
// mostly hits, its few presumed misses may all be wrong.
double PresumedDistances::last_doubt(const Touch& touch, double unsurveyed) {
  if (touch.is_stream) return unsurveyed * (touch.swept.lap_time > 0 ? kSweepDoubt : kStreamDoubt);
  const double missed = touch.walker.missed / std::max(touch.walker.scattered, 1.0);
  return kLeastScatteredDoubt + missed * (1 - missed);
}

void PresumedDistances::add_scattered(const Touch& touch, bool misses) {
  Region& region = touch.region;
  Walker& walker = touch.walker;
  walker.scattered = kFading * walker.scattered + 1;
  walker.missed = kFading * walker.missed + (misses ? 1 : 0);
  walker.remembered = kFading * walker.remembered + static_cast<double>(touch.kind);
  walker.remembered_by_chance =
      kFading * walker.remembered_by_chance + region.lines[1] / double{kRegionLines};
  if (region.scattered == std::array<uint32_t, 2>{})
    busy_regions_.push_back(touch.line / kRegionLines);
  ++region.scattered[touch.kind];
  Class& own = classes_[region.rates[touch.kind] > 0 ? kBusy + touch.kind
                                                     : idle_class_of(region, touch.kind)];
  const double log_spread = std::log(1 + walker.spread());
  ++own.touches;
  own.log_spreads += log_spread;
  region.log_spreads += log_spread;
}

std::optional<Presumption> PresumedDistances::follow(uint64_t line, SiteId site, uint32_t distance,
                                                     bool has_missed) {
  Region& region = region_of(line);
  Walker& walker = walkers_[site];
  const bool has_stride = walker.strides.follow(line) != 0;
  const bool is_stream = region.stream.follow(line) || has_stride;
  sweeps_.follow(line, site, burst_lines_);
  const bool is_first = distance >= burst_lines_;
  const bool is_known = !is_first || burst_lines_ >= last_lines_;
  // The distance that is kept gives the true outcome, even where the sets have decided that.
  if (static_cast<double>(++far_touches_) > kSurveyWarmUp * last_lines_ && is_known)
    learn(walker,
          has_missed ? std::max(distance, last_lines_) : std::min(distance, last_lines_ - 1));
  std::optional<Presumption> result;
  if (!is_known) {
    const size_t kind = distance < generations_[0] + generations_[1] ? 1 : 0;
    const SlowSweeps::History swept = sweeps_.history_of(line);
    result =
        presume({line, distance, kind, is_stream || swept.lap_time > 0, swept, region, walker});
  }
  if (is_first) remember(region, distance);
  return result;
}

uint32_t PresumedDistances::least_wanted() const {
  return survey_progress() < 1 ? std::min(burst_lines_, near_lines_) : burst_lines_;
}

// Filling new memory is no survey, since what comes just after it is not the usual state.
void PresumedDistances::follow_absent(uint64_t line) {
  resident_bytes_ += line_bytes_;
  curve_.add_stream_line(kColdDistance);
  remember(region_of(line), kColdDistance);
}

// In a full cache, each line that comes in and is written must later leave dirty. The simulated
// cache may have room, or evict what it held in an earlier phase, until the burst has filled it.
bool PresumedDistances::lacks_writeback(bool writes, bool has_writeback) {
  constexpr uint32_t kMostSpare = 256;
  if (burst_lines_ >= last_lines_) return false;
  if (has_writeback && !writes) spare_writebacks_ = std::min(spare_writebacks_ + 1, kMostSpare);
  if (has_writeback || !writes || resident_lines() <= last_lines_) return false;
  return std::exchange(spare_writebacks_, std::max(spare_writebacks_, 1U) - 1) == 0;
}

bool PresumedDistances::holds_page(uint64_t page) const {
  return draw(page) * static_cast<double>(resident_bytes_) < static_cast<double>(tlb_reach_bytes_);
}

double PresumedDistances::survey_progress() const {
  return static_cast<double>(far_touches_) / (kSurveyLength * last_lines_);
}

double PresumedDistances::survey_need() const {
  if (peak_lines() <= usable_lines_) return 0;
  return unsurveyed_lines_ / std::max(burst_lines_, 1U);
}

}  // namespace footfall
