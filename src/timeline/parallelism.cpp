#include "timeline/parallelism.h"

#include <algorithm>
#include <utility>

namespace footfall {

namespace {

constexpr uint64_t kLeastPhaseNanoseconds = 20'000'000;
constexpr uint64_t kMostInterruptionNanoseconds = 10'000'000;
constexpr uint64_t kInterruptedShare = 5;  // A phase ends when 1/N of it has been interrupted.

}  // namespace

void Parallelism::advance(int64_t now) {
  const int64_t start = now_.value_or(now);
  if (now < start) return;
  now_ = now;
  const uint64_t length = builder_.length(start, now);
  if (length == 0) return;
  if (active_ >= times_.size()) times_.resize(active_ + size_t{1});
  times_[active_] += length;
  if (active_ == 1) {
    if (phase_.total_ns == 0) phase_.longest.start_ns = builder_.clipped(start);
    phase_.total_ns += length;
    phase_threads_[active_rows_] += length;
    phase_.names[builder_.name_of(active_rows_)] += length;
    latest_interruption_ns_ = 0;
  } else if (phase_.total_ns > 0) {
    interruptions_ns_ += length;
    latest_interruption_ns_ += length;
    if (interruptions_ns_ > phase_.total_ns / kInterruptedShare ||
        latest_interruption_ns_ > kMostInterruptionNanoseconds)
      end_phase();
  }
}

void Parallelism::end_phase() {
  const SerialPhases phase = std::exchange(phase_, {});
  const std::map<uint32_t, uint64_t> threads = std::exchange(phase_threads_, {});
  interruptions_ns_ = latest_interruption_ns_ = 0;
  if (phase.total_ns < kLeastPhaseNanoseconds) return;
  phases_.total_ns += phase.total_ns;
  ++phases_.count;
  if (phase.total_ns > phases_.longest.length_ns) {
    const auto busiest =
        std::ranges::max_element(threads, {}, [](const auto& thread) { return thread.second; });
    phases_.longest = {phase.longest.start_ns, phase.total_ns, busiest->first};
  }
  for (const auto& [name, time] : phase.names) phases_.names[name] += time;
  for (const auto& [stack, samples] : phase.stacks) phases_.stacks[stack] += samples;
}

void Parallelism::follow(const Scheduler::Change& change) {
  advance(change.time);
  if (change.thread >= is_active_.size()) is_active_.resize(change.thread + size_t{1});
  const bool is_active = change.to == ThreadState::kRunning || change.to == ThreadState::kRunnable;
  if (is_active_[change.thread] == is_active) return;
  is_active_[change.thread] = is_active;
  active_ += is_active ? 1 : -1;
  active_rows_ ^= change.thread;
}

void Parallelism::add_sample(uint32_t stack, int64_t time) {
  advance(time);
  if (active_ == 1) ++phase_.stacks[stack];
}

uint64_t Parallelism::stalled_ns(int64_t now) {
  advance(now);
  return times_[0];
}

}  // namespace footfall
