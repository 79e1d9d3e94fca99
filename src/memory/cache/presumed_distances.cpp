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
// These are rules of thumb for the share of presumed outcomes that may be wrong.
constexpr double kNearDoubt = 0.5;
constexpr double kStreamDoubt = 0.5;
constexpr double kLeastScatteredDoubt = 0.04;

uint64_t scrambled(uint64_t number) {
  number *= 0x9e3779b97f4a7c15;
  return (number ^ number >> 32) * 0x9e3779b97f4a7c15;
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
    one = {one.touches * kKeptEvidence, one.exposure * kKeptEvidence, 0};
  }
  solved_lines_ = burst_lines_;
  std::array<double, kClasses> idle_lines = first_idle_lines_;
  curve_.clear_groups();
  for (const uint64_t number : busy_regions_) {
    Region& region = regions_.at(number);
    for (const size_t kind : {0, 1}) {
      const double touched = region.scattered[kind];
      if (touched == 0) continue;
      const double others = std::max(region.lines[kind] - touched, 1.0);
      const bool is_measured = classes_[kBusy + kind].exposure > 0;
      region.rates[kind] =
          touched * (is_measured ? factors[kBusy + kind] : 1.0 / burst_lines_) / others;
      curve_.add_group(others, region.rates[kind]);
      classes_[kBusy + kind].weight += touched;
      idle_lines[idle_class_of(region, kind)] -= region.lines[kind];
    }
  }
  for (size_t i = 0; i < kBusy; ++i) {
    Class& one = classes_[i];
    one.weight = std::max(idle_lines[i], 1.0);
    idle_rates_[i] = std::min(factors[i], 1 / one.weight);
    curve_.add_group(one.weight, idle_rates_[i]);
  }
  curve_.solve(burst_lines_);
}

size_t PresumedDistances::idle_class_of(const Region& region, size_t kind) {
  return kind == 1 ? kRemembered : region.lines[1] > 0 ? kBesideRemembered : kElsewhere;
}

// The time since the line's last touch is drawn at the rate of its like.
double PresumedDistances::scattered_distance(const Touch& touch) const {
  const double own = touch.region.rates[touch.kind];
  const double rate = own > 0 ? own : idle_rates_[idle_class_of(touch.region, touch.kind)];
  return burst_lines_ + curve_.lines_within(-std::log(draw(touch.line)) / rate);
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
    guess = std::lerp(seen_lines_, std::max(resident_lines(), seen_lines_), stream_draw(touch));
  }
  if (!touch.is_stream || touch.region.rates[touch.kind] > 0)
    guess = std::min(guess, scattered_distance(touch));
  return std::max<double>(std::min(guess, resident_lines() - 1.0), burst_lines_);
}

Presumption PresumedDistances::presume(const Touch& touch) {
  const std::optional<uint32_t> surveyed = surveyed_distance(touch);
  Presumption result{surveyed ? *surveyed : static_cast<uint32_t>(guessed_distance(touch))};
  const double unsurveyed = surveyed ? 1 / std::pow(1.0 + touch.walker.surveys, 2) : 1;
  if (burst_lines_ < near_lines_ * threads_.size() && resident_lines() > near_lines_)
    result.near_doubt = kNearDoubt;
  if (resident_lines() > usable_lines_)
    result.last_doubt = touch.is_stream ? kStreamDoubt * unsurveyed : scattered_doubt(touch.walker);
  // The guess is better for scattered accesses, so they ask less for a survey.
  unsurveyed_lines_ += touch.is_stream ? unsurveyed : unsurveyed / 2;
  if (touch.is_stream) {
    curve_.add_stream_line(result.distance);
  } else {
    add_scattered(touch, result.distance >= last_lines_);
  }
  return result;
}

// The guess is least sure for an instruction that both hits and misses. If it mostly hits, its few
// presumed misses may all be wrong.
double PresumedDistances::scattered_doubt(const Walker& walker) {
  const double missed = walker.missed / std::max(walker.scattered, 1.0);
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
  ++classes_[region.rates[touch.kind] > 0 ? kBusy + touch.kind : idle_class_of(region, touch.kind)]
        .touches;
}

std::optional<Presumption> PresumedDistances::follow(uint64_t line, SiteId site, uint32_t distance,
                                                     bool has_missed) {
  Region& region = region_of(line);
  Walker& walker = walkers_[site];
  const bool has_stride = walker.strides.follow(line) != 0;
  const bool is_stream = region.stream.follow(line) || has_stride;
  const bool is_first = distance >= burst_lines_;
  const bool is_known = !is_first || burst_lines_ >= last_lines_;
  // The distance that is kept gives the true outcome, even where the sets have decided that.
  if (static_cast<double>(++far_touches_) > kSurveyWarmUp * last_lines_ && is_known)
    learn(walker,
          has_missed ? std::max(distance, last_lines_) : std::min(distance, last_lines_ - 1));
  std::optional<Presumption> result;
  if (!is_known) {
    const size_t kind = distance < generations_[0] + generations_[1] ? 1 : 0;
    result = presume({line, distance, kind, is_stream, region, walker});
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
  if (resident_lines() <= usable_lines_) return 0;
  return unsurveyed_lines_ / std::max(burst_lines_, 1U);
}

}  // namespace footfall
