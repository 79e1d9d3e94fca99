#include "memory/cache/slow_sweeps.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace footfall {

namespace {

constexpr int64_t kLongestStep = 32;
// Instructions may take turns in one sweep, and then each leaves out some of its lines.
constexpr int64_t kLongestLeap = 1024;
constexpr int kLeastRun = 4;
constexpr uint32_t kLeastGaps = 3;
constexpr uint32_t kMostMissedBursts = 8;
constexpr size_t kMostSlowSweeps = 24;

int short_direction(uint64_t from, uint64_t to) {
  const auto step = static_cast<int64_t>(to - from);
  return static_cast<int>(step > 0 && step <= kLongestStep) -
         static_cast<int>(step < 0 && step >= -kLongestStep);
}

}  // namespace

void SlowSweeps::begin_burst(uint32_t time) {
  for (const uint32_t number : std::exchange(met_, {}))
    sweeps_[number].trail.times += time - std::exchange(sweeps_[number].time, 0);
  ++burst_;
  slow_.clear();
}

// Whether the sweep can have come to that line in so many gaps, by going on or by starting a lap.
bool SlowSweeps::Trail::crosses(uint32_t more_gaps, uint64_t line) {
  constexpr double kMostSpeedUp = 8;
  constexpr double kKeptEvidence = 0.75;
  const auto advance = static_cast<double>(ahead(line));
  const double most = kMostSpeedUp * more_gaps * lines_for_gap;
  const uint64_t outside = std::max(line, high) - std::min(line, low) - (high - low);
  // Nothing bounds the first advance, so the second must bear it out.
  if (gaps == 1 && kMostSpeedUp * advance < more_gaps * lines_for_gap) return false;
  if (advance > 0 && (gaps == 0 || advance <= most)) {
    lines_for_gap =
        std::lerp(lines_for_gap, advance / more_gaps, 1.0 / std::min(gaps + 1, kLeastGaps));
    ++gaps_in_lap;
  } else if (advance < 0 && gaps_in_lap >= kLeastGaps && static_cast<double>(outside) <= most) {
    gaps_in_lap = 0;
  } else {
    return false;
  }
  ++gaps;
  lines *= kKeptEvidence;
  times *= kKeptEvidence;
  touches *= kKeptEvidence;
  return true;
}

void SlowSweeps::follow(uint64_t line, SiteId site, uint32_t time) {
  for (const uint32_t number : slow_) {
    Trail& other = sweeps_[number].trail;
    other.touches += std::abs(other.ahead(line)) <= kLongestStep ? 1 : 0;
  }
  const auto [entry, is_new] = numbers_.try_emplace(site, sweeps_.size());
  Sweep& sweep = is_new ? sweeps_.emplace_back() : sweeps_[entry->second];
  Trail& trail = sweep.trail;
  const int direction = short_direction(std::exchange(sweep.last, line), line);
  sweep.run = direction * sweep.run > 0 ? std::clamp(sweep.run + direction, -kLeastRun, kLeastRun)
                                        : direction;
  const bool is_in_run = std::abs(sweep.run) == kLeastRun;
  if (sweep.burst != burst_) {
    if (!is_in_run) return;
    const uint32_t gaps = burst_ - std::exchange(sweep.burst, burst_);
    if (std::exchange(sweep.lead, 0) < 0 || direction != trail.direction ||
        gaps > kMostMissedBursts || !trail.crosses(gaps, line))
      trail = {line, line, line, direction};
    met_.push_back(entry->second);
    sweep.time = time;
    if (trail.gaps >= kLeastGaps && slow_.size() < kMostSlowSweeps) slow_.push_back(entry->second);
  } else if (const int64_t step = trail.ahead(line);
             step > 0 && step <= (is_in_run ? kLongestLeap : kLongestStep)) {
    trail.lines += static_cast<double>(step);
    trail.touches += trail.gaps < kLeastGaps ? 1 : 0;
    ++sweep.lead;
  } else {
    sweep.lead -= is_in_run ? 1 : 0;
    return;
  }
  trail.times += time - std::exchange(sweep.time, time);
  trail.head = line;
  trail.low = std::min(trail.low, line);
  trail.high = std::max(trail.high, line);
}

// A sweep that skips most lines says nothing of those behind it.
SlowSweeps::History SlowSweeps::history_of(uint64_t line) const {
  History history;
  for (const uint32_t number : slow_) {
    const Trail& trail = sweeps_[number].trail;
    if (line + kLongestStep < trail.low || line > trail.high + kLongestStep ||
        sweeps_[number].lead < 0)
      continue;
    const double time_for_line = std::max(trail.times / std::max(trail.lines, 1.0), 1.0);
    const double lap_time = time_for_line * static_cast<double>(trail.high - trail.low);
    const int64_t ahead = trail.ahead(line);
    if (std::abs(ahead) <= kLongestStep) {
      history.lap_time = std::max(history.lap_time, lap_time);
    } else if (line >= trail.low && line <= trail.high && 2 * trail.touches >= trail.lines) {
      history.time_since =
          std::min(history.time_since,
                   (ahead > 0 ? lap_time : 0) - time_for_line * static_cast<double>(ahead));
    }
  }
  return history;
}

}  // namespace footfall
