// Decides when the bursts of a sampled run begin, and which of their accesses count.
//
// A burst stands for the processor time since the last, less that of system calls. So it counts a
// fixed share of that time, by the predicted time of its own accesses; otherwise a phase with slow
// accesses would weigh too much. Gaps and warm-ups are measured in the program's work, so that a
// busy machine gives the same sample as an idle one. docs/watching.md has the method.
#pragma once

#include <functional>
#include <random>

#include "selection/watch_plan.h"

namespace footfall {

class BurstPacer {
 public:
  using Clock = std::chrono::steady_clock;
  // A survey goes on after the counted part to measure distant reuses (presumed_distances.h). A
  // search for page faults (fault_sampler.h) interrupts a gap. Neither counts any access.
  enum class Phase : uint8_t { kGap, kWarming, kCounting, kSurveying, kSearching };
  // The work that one counted nanosecond stands for.
  static constexpr double kWorkForOneCounted = 800;

  struct Meters {
    std::function<double()> ns_per_access;  // as predicted for the latest warm-up
    std::function<double()> ns_per_work;    // likewise, for an instruction or an access
    // How many times over the misses of all warm-ups would have filled a core's own caches.
    std::function<double()> cache_fills;
    std::function<uint64_t()> due_faults_met;  // in all
    // How much of a survey the present burst has done, and how much it needs one. Both are up to 1.
    std::function<double()> survey_progress;
    std::function<double()> survey_need;
    // The processor time that the program has used since the last call, which was so long ago.
    std::function<double(double wall_ns)> busy_ns{};
    // The part of it since the last call that is no work of the program's own, as in system calls.
    std::function<double()> unpredicted_ns{};
  };

  BurstPacer(const WatchPlan& plan, Meters meters) : plan_(plan), meters_(std::move(meters)) {}

  Phase phase() const { return phase_; }
  // The accesses that the present phase of a burst still wants.
  uint64_t remaining() const { return remaining_; }

  // Starts a gap afresh, as when watching begins. The time up to now will not be sampled.
  void restart(Clock::time_point now);
  // Ends a gap or a search whose time is over.
  void tick(Clock::time_point now);
  // Takes accesses of a burst, which may be somewhat more than it wants. More of them come in the
  // gap, since the engine runs ahead; their time is a part of the burst's cost.
  void advance(uint64_t accesses, Clock::time_point now, uint64_t instructions = 0);

  // As FaultSampler::poll() wants it. It is infinite while searches have used up their time.
  double fault_step() const;
  // So many more page faults are due. In a gap, that begins a search for them.
  void want_faults(uint64_t count, Clock::time_point now);

  uint64_t bursts() const { return bursts_; }
  // Of the work since the first restart().
  double counted_share(Clock::time_point now);

 private:
  double usual_gap_ns() const;
  void begin_gap(Clock::time_point now);
  bool is_gap_over(Clock::time_point now) const;
  bool is_warm_early(Clock::time_point now) const;
  bool is_out_of_work() const { return work_left_ < 0 && !plan_.burst_accesses; }
  void add_unsampled(Clock::time_point start, Clock::time_point now);
  void end_warm_up(Clock::time_point now);
  void end_counting(Clock::time_point now);
  void end_survey(Clock::time_point now);
  void end_search(Clock::time_point now);
  void read_busy_time(Clock::time_point now);
  double unpredicted_in_gap();

  const WatchPlan& plan_;
  Meters meters_;
  std::minstd_rand random_{std::random_device()()};
  Phase phase_ = Phase::kGap;
  Clock::time_point gap_start_;
  Clock::time_point burst_start_;
  Clock::time_point burst_end_;  // when its last accesses came
  Clock::time_point busy_read_at_;
  double jitter_ = 1;
  double gap_busy_ns_ = 0;
  double gap_unpredicted_ns_ = 0;  // of that, up to the meter's last call
  double busy_cores_ = 1;          // in the last gap
  double native_ns_ = 0;           // of all gaps so far
  uint64_t remaining_ = 0;
  uint64_t seen_ = 0;         // since the warm-up began
  double work_left_ = 0;      // In code that makes few accesses, this ends a phase.
  bool has_counted_ = false;  // in this burst
  double fills_at_start_ = 0;
  double ns_per_access_ = 1;  // One of these two measures the counted part, and the other is 0.
  double ns_per_work_ = 0;
  double unsampled_ns_ = 0;  // the work that the next counted accesses will stand for
  double whole_ns_ = 0;
  double counted_ns_ = 0;
  uint64_t bursts_ = 0;
  Clock::time_point survey_start_;
  Clock::time_point survey_deadline_;
  double surveyed_at_ns_ = 0;  // as native_ns_ was at the last survey
  Clock::time_point search_start_;
  double searching_ns_ = 0;      // of all searches so far
  uint64_t faults_to_meet_ = 0;  // by the end of this one
};

}  // namespace footfall
