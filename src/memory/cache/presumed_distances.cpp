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
// These are rules of thumb for the share of presumed outcomes that may be wrong.
constexpr double kNearDoubt = 0.5;
constexpr double kStreamDoubt = 0.5;
constexpr double kScatteredDoubt = 0.1;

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
  if (generations_[0] >= last_lines_ / 2) {
    generations_ = {0, generations_[0]};
    erase_if(regions_, [](const auto& entry) { return entry.second.generations[0] == 0; });
    for (auto& [number, region] : regions_) region.generations = {0, region.generations[0]};
  }
  ++burst_;
  burst_lines_ = solved_lines_ = 0;
  far_touches_ = 0;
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

// Without a survey, the stream is taken to have begun anywhere in the data. Neighbours get the same
// draw, since a stream hits or misses for long stretches.
double PresumedDistances::stream_distance(const Touch& touch) const {
  constexpr uint64_t kStretchLines = 64;
  constexpr size_t kTries = 8;
  const Walker& walker = touch.walker;
  const double share = draw(touch.line / kStretchLines);
  const size_t kept = walker.distances.size();
  for (size_t i = 0; i < kTries && kept == kKeptDistances; ++i) {
    const uint32_t measured = walker.distances[(static_cast<size_t>(share * kept) + 37 * i) % kept];
    if (measured >= burst_lines_) return measured;
  }
  if (touch.distance != kColdDistance) return touch.distance;
  return std::lerp(seen_lines_, std::max(resident_lines(), seen_lines_), share);
}

// Every measured distance has the same chance to be kept.
void PresumedDistances::learn(Walker& walker, uint32_t distance) {
  walker.surveys += std::exchange(walker.last_survey, burst_) != burst_ ? 1 : 0;
  ++walker.measured;
  if (walker.distances.size() < kKeptDistances) return walker.distances.push_back(distance);
  if (const uint64_t place = scrambled(walker.measured) / 256 % walker.measured;
      place < kKeptDistances)
    walker.distances[place] = distance;
}

double PresumedDistances::distance_of(const Touch& touch) {
  if (burst_lines_ >= last_lines_) return touch.distance;
  constexpr uint32_t kLeastLinesBetweenSolves = 256;
  if (burst_lines_ >= solved_lines_ + solved_lines_ / 8 + kLeastLinesBetweenSolves) solve();
  const Walker& walker = touch.walker;
  double presumed = touch.is_stream ? stream_distance(touch) : scattered_distance(touch);
  if (touch.is_stream && walker.surveys == 0 && touch.region.rates[touch.kind] > 0)
    presumed = std::min(presumed, scattered_distance(touch));
  // A favourite line comes back as soon in the run as it does in the bursts.
  if (!touch.is_stream && draw(~touch.line) * walker.remembered > walker.remembered_by_chance)
    presumed = std::min<double>(presumed, touch.distance);
  return std::min(presumed, resident_lines() - 1.0);
}

void PresumedDistances::add_scattered(const Touch& touch) {
  Region& region = touch.region;
  Walker& walker = touch.walker;
  walker.remembered = kFading * walker.remembered + static_cast<double>(touch.kind);
  walker.remembered_by_chance =
      kFading * walker.remembered_by_chance + region.lines[1] / double{kRegionLines};
  if (region.scattered == std::array<uint32_t, 2>{})
    busy_regions_.push_back(touch.line / kRegionLines);
  ++region.scattered[touch.kind];
  ++classes_[region.rates[touch.kind] > 0 ? kBusy + touch.kind : idle_class_of(region, touch.kind)]
        .touches;
}

std::optional<Presumption> PresumedDistances::follow(uint64_t line, SiteId site,
                                                     uint32_t distance) {
  Region& region = region_of(line);
  Walker& walker = walkers_[site];
  const bool has_stride = walker.strides.follow(line) != 0;
  const bool is_stream = region.stream.follow(line) || has_stride;
  const bool is_measured =
      static_cast<double>(++far_touches_) > kSurveyWarmUp * last_lines_ && is_stream;
  if (distance < burst_lines_) {
    if (is_measured) learn(walker, distance);
    return std::nullopt;
  }

  const Touch touch{line,      distance, distance < generations_[0] + generations_[1] ? 1U : 0U,
                    is_stream, region,   walker};
  Presumption result{static_cast<uint32_t>(
      std::clamp<double>(distance_of(touch), burst_lines_, kColdDistance - 1))};
  const double unsurveyed = 1 / std::pow(1.0 + walker.surveys, 2);
  if (burst_lines_ < near_lines_ * threads_.size() && resident_lines() > near_lines_)
    result.near_doubt = kNearDoubt;
  if (burst_lines_ < last_lines_ && resident_lines() > usable_lines_)
    result.last_doubt = is_stream ? kStreamDoubt * unsurveyed : kScatteredDoubt;
  if (is_measured) learn(walker, result.distance);
  if (is_stream) {
    curve_.add_stream_line(result.distance);
    unsurveyed_lines_ += unsurveyed;
  } else {
    add_scattered(touch);
  }
  remember(region, distance);
  return result;
}

// Filling new memory is no survey, since what comes just after it is not the usual state.
void PresumedDistances::follow_absent(uint64_t line) {
  curve_.add_stream_line(kColdDistance);
  remember(region_of(line), kColdDistance);
}

bool PresumedDistances::holds_page(uint64_t page) const {
  return draw(page) * static_cast<double>(resident_bytes_) < static_cast<double>(tlb_reach_bytes_);
}

double PresumedDistances::survey_progress() const {
  return static_cast<double>(far_touches_) / (kSurveyLength * last_lines_);
}

double PresumedDistances::stream_doubt() const {
  if (resident_lines() <= usable_lines_) return 0;
  return unsurveyed_lines_ / std::max(burst_lines_, 1U);
}

}  // namespace footfall
