#include "formats/tracedat/clock.h"

#include <algorithm>
#include <cstdlib>
#include <string>

namespace footfall::tracedat {

namespace {

using Wide = __int128_t;

// Any two such times can be subtracted.
int64_t bounded(Wide time) {
  constexpr Wide kFarthest = INT64_MAX / 2;
  return static_cast<int64_t>(std::clamp(time, -kFarthest, kFarthest));
}

// It is text, in decimal or with 0x. trace-cmd writes a negative date as its 64 bits.
int64_t number_in(perf::Fields value) {
  return static_cast<int64_t>(std::strtoull(std::string(value.last_text()).c_str(), nullptr, 0));
}

}  // namespace

void Clock::read_date(perf::Fields value) {
  constexpr Wide kNanosecondsInMicrosecond = 1000;
  offset_ns_ = bounded(offset_ns_ + number_in(value) * kNanosecondsInMicrosecond);
}

void Clock::read_offset(perf::Fields value) {
  offset_ns_ = bounded(Wide{offset_ns_} + number_in(value));
}

void Clock::read_tick_rate(perf::Fields value) {
  tick_factor_ = value.u32();
  tick_shift_ = value.u32() % 64;
}

void Clock::read_time_shift(perf::Fields value) {
  constexpr uint32_t kInterpolate = 1;
  value.u64();  // the id of the host's trace
  interpolates_ = (value.u32() & kInterpolate) != 0;
  samples_.clear();
  for (uint32_t left = value.u32(); left > 0; --left) {
    const uint32_t count = value.u32();
    const perf::Words times = value.words(count);
    const perf::Words offsets = value.words(count);
    const perf::Words scales = value.words(count);
    std::vector<Sample>& samples = samples_.emplace_back();
    for (size_t i = 0; i < count; ++i) {
      samples.push_back({bounded(static_cast<int64_t>(times[i])),
                         bounded(static_cast<int64_t>(offsets[i])),
                         static_cast<int64_t>(scales[i])});
    }
  }
  const bool has_shifts = !value.empty();  // older files end here
  for (std::vector<Sample>& samples : samples_) {
    for (Sample& sample : samples) sample.scale_shift = has_shifts ? value.u64() % 64 : 0;
    std::ranges::stable_sort(samples, {}, &Sample::ticks);
    const auto coincide = [](const Sample& a, const Sample& b) { return a.ticks == b.ticks; };
    samples.erase(std::unique(samples.begin(), samples.end(), coincide), samples.end());
  }
}

// A time is corrected by the two samples around it, or else by the nearest two.
int64_t Clock::host_ticks(int64_t ticks, const std::vector<Sample>& samples) const {
  if (samples.empty()) return ticks;
  if (samples.size() == 1) return bounded(ticks + samples[0].offset);
  const auto after =
      std::ranges::upper_bound(samples.begin() + 1, samples.end() - 1, ticks, {}, &Sample::ticks);
  const Sample& before = after[-1];
  Wide offset = before.offset;
  if (interpolates_) {
    const Wide length = after->ticks - before.ticks;
    offset += (Wide{ticks - before.ticks} * (after->offset - before.offset) + length / 2) / length;
  }
  return bounded((Wide{ticks} * before.scale >> before.scale_shift) + offset);
}

int64_t Clock::nanoseconds(uint64_t ticks, uint32_t cpu) const {
  Wide time = cpu < samples_.size() ? host_ticks(bounded(ticks), samples_[cpu]) : Wide{ticks};
  if (has_tick_rate()) time = time * tick_factor_ >> tick_shift_;
  return bounded(time + offset_ns_);
}

}  // namespace footfall::tracedat
