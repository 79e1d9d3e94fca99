#include "memory/time/calibration.h"

#include <algorithm>
#include <bit>
#include <chrono>
#include <cmath>
#include <list>

#include "memory/time/calibration_loops.h"

namespace footfall {

namespace {

using calibration::Buffer;
using calibration::Scatter;
using calibration::Sweep;

constexpr uint64_t kMebibyte = 1 << 20;
constexpr uint64_t kWarmingLaps = 4;
constexpr size_t kMostCalibratedCaches = 4;

// Every loop is timed in each of many rounds, so that a busy moment disturbs none of the results.
class Timings {
 public:
  // The result is set by run(). It is the time that one in `one_in` of the rounds has beaten.
  const double& add(std::function<double()> loop, size_t one_in = 2) {
    return loops_.emplace_back(Loop{std::move(loop), one_in}).result;
  }

  void run(std::chrono::steady_clock::time_point deadline) {
    constexpr size_t kMostRounds = 31;
    for (size_t round = 0; round < kMostRounds; ++round) {
      for (Loop& loop : loops_) {
        if (round > 0 && std::chrono::steady_clock::now() > deadline) break;
        loop.times.push_back(loop.run());
      }
    }
    for (Loop& loop : loops_) {
      std::ranges::sort(loop.times);
      loop.result = loop.times[(loop.times.size() - 1) / loop.one_in];
    }
  }

 private:
  struct Loop {
    std::function<double()> run;
    size_t one_in;
    std::vector<double> times{};
    double result = 0;
  };

  std::list<Loop> loops_;
};

// A cost has three digits, since no more would repeat.
double cost(double ns, double least = 0, double most = 1e5) {
  ns = std::clamp(ns, least, most);
  if (ns < 1e-3) return least;
  const double scale = std::pow(10, 2 - std::floor(std::log10(ns)));
  return scale >= 1 ? std::round(ns * scale) / scale
                    : std::round(ns * scale) * std::round(1 / scale);
}

class Calibration {
 public:
  explicit Calibration(const Machine& machine)
      : machine_(machine),
        costs_(default_costs(machine)),
        has_huge_pages_(machine.transparent_huge_pages == "always" ||
                        machine.transparent_huge_pages == "madvise"),
        bytes_(std::max(std::min(std::bit_ceil(std::clamp(2 * costs_.caches.back().size_bytes,
                                                          256 * kMebibyte, 512 * kMebibyte)),
                                 std::bit_floor(machine.memory_bytes / 8)),
                        64 * kMebibyte)),
        huge_(bytes_, true),
        small_(bytes_, false) {}

  MachineCosts run() {
    huge_.fill();
    small_.fill();
    plan_core();
    plan_levels();
    plan_pages();
    if (usable_cores() > 1) plan_sharing();
    timings_.run(deadline_);
    for (const std::function<void()>& conclude : conclusions_) conclude();
    costs_.is_calibrated = true;
    return costs_;
  }

 private:
  // Without huge pages, a walk keeps within what the TLB covers for a while.
  Scatter scatter_over(uint64_t bytes) const {
    return {huge_, bytes / 64, 1, has_huge_pages_ ? UINT64_MAX : 4 * kMebibyte / 64};
  }

  // A walk that fits a cache first brings its lines there.
  const double& add_walk(Scatter walk, double (Scatter::*time)(), size_t one_in = 2) {
    return timings_.add(
        [walk, time, is_cached = walk.lines * 64 < bytes_]() mutable {
          for (const uint64_t end = walk.position + kWarmingLaps * walk.lines;
               is_cached && walk.position < end;)
            walk.gather();
          return (walk.*time)();
        },
        one_in);
  }

  // Other programs take lines from a shared cache while a slow walk makes its lap.
  const double& add_long_chase(Scatter walk) {
    static constexpr uint64_t kLongestLap = 1 << 17;
    return timings_.add([walk]() mutable {
      for (const uint64_t end = walk.position + 2 * walk.lines; walk.position < end;) walk.gather();
      for (const uint64_t end = walk.position + std::min(walk.lines, kLongestLap);
           walk.position < end;)
        walk.chase();
      return walk.chase();
    });
  }

  const double& add_sweep(uint64_t bytes, Sweep kind) {
    return timings_.add([this, bytes, kind] {
      if (bytes == bytes_) return calibration::sweep(small_, bytes, kind, true);
      calibration::sweep(huge_, bytes, kind, false);
      return calibration::sweep(huge_, bytes, kind, false);
    });
  }

  void plan_core() {
    using namespace calibration;
    const double& cycle = timings_.add(dependent_additions);
    const double& slot = timings_.add(independent_additions);
    const double& float_add = timings_.add(float_additions);
    const double& forwarded = timings_.add(forwarded_additions);
    const double& atomic = timings_.add(atomic_additions);
    const double& foreseen = timings_.add([] { return branches(false); });
    const double& random = timings_.add([] { return branches(true); });
    conclusions_.emplace_back([&] {
      costs_.cycle_ns = cost(cycle, 0.001);
      costs_.issue_width = cost(cycle / slot, 1, 16);
      costs_.float_add_ns = cost(float_add);
      costs_.forwarding_ns = cost(forwarded - cycle);
      costs_.atomic_ns = cost(atomic);
      costs_.misprediction_ns = cost(2 * (random - foreseen));
    });
  }

  void plan_level(LevelCosts& level, uint64_t bytes) {
    // In some rounds, other programs take most of a shared cache.
    const size_t one_in = bytes < bytes_ ? 6 : 2;
    const double& chase = add_walk(scatter_over(bytes), &Scatter::chase, one_in);
    const double& gather = add_walk(scatter_over(bytes), &Scatter::gather, one_in);
    const double& read = add_sweep(bytes, Sweep::kRead);
    const double& update = add_sweep(bytes, Sweep::kUpdate);
    conclusions_.emplace_back([&] {
      level = {level.size_bytes, level.size_bytes, cost(chase),
               cost(gather),     cost(read),       cost(update - read)};
    });
  }

  void plan_levels() {
    if (!machine_.caches.empty()) costs_.caches.clear();
    for (const MachineCache& cache : machine_.caches) {
      if (costs_.caches.size() < kMostCalibratedCaches) costs_.caches.push_back({cache.size_bytes});
    }
    uint64_t bytes = 0;
    uint64_t inner_bytes = 2048;
    for (LevelCosts& level : costs_.caches) {
      bytes =
          std::clamp(std::min(std::bit_ceil(4 * inner_bytes), std::bit_floor(level.size_bytes / 2)),
                     uint64_t{4096}, bytes_ / 2);
      inner_bytes = level.size_bytes;
      plan_level(level, bytes);
    }
    plan_level(costs_.memory, bytes_);
    plan_usable_size(bytes);

    const double& streaming = add_sweep(bytes_, Sweep::kStreamingStore);
    const double& crowded_read =
        timings_.add([this] { return calibration::crowded_walk(small_, false); });
    const double& crowded_write =
        timings_.add([this] { return calibration::crowded_walk(small_, true); });
    const double& used = add_walk(scatter_over(bytes_), &Scatter::gather_and_use);
    const double& busy = add_walk(scatter_over(bytes_), &Scatter::gather_and_work);
    conclusions_.emplace_back([&] {
      costs_.streaming_store_ns = cost(streaming);
      costs_.crowded_read_ns = cost(crowded_read);
      costs_.crowded_write_ns = cost(crowded_write);
      const double instructions = (Scatter::kBusyInstructions + 2) * costs_.memory.latency_ns;
      costs_.window_instructions = cost(instructions / busy, 64, 1000);
      costs_.waiting_instructions = cost(instructions / used, 32, costs_.window_instructions);
    });
  }

  // The usable part of the last cache ends where half of a walk's lines come from memory.
  void plan_usable_size(uint64_t fitting_bytes) {
    std::vector<const double*> chases;
    for (uint64_t bytes = 2 * fitting_bytes;
         bytes <= std::min(costs_.caches.back().size_bytes, bytes_ / 4); bytes *= 2)
      chases.push_back(&add_long_chase(scatter_over(bytes)));
    conclusions_.emplace_back([this, chases, fitting_bytes] {
      LevelCosts& last = costs_.caches.back();
      const double middle = (last.latency_ns + costs_.memory.latency_ns) / 2;
      double before = last.latency_ns;
      for (size_t i = 0; i < chases.size() && before < middle; before = *chases[i++]) {
        if (*chases[i] < middle) continue;
        const double doublings = static_cast<double>(i) + (middle - before) / (*chases[i] - before);
        last.usable_bytes =
            std::llround(static_cast<double>(fitting_bytes) * std::exp2(doublings) / 65536) * 65536;
      }
      last.usable_bytes = std::max(last.usable_bytes, fitting_bytes);
    });
  }

  void plan_walk(WalkCosts& walk, const Scatter& over_pages, const Scatter& without_walks) {
    const double& chase = add_walk(over_pages, &Scatter::chase);
    const double& plain = add_walk(without_walks, &Scatter::chase);
    const double& gather = add_walk(over_pages, &Scatter::gather);
    conclusions_.emplace_back([&] { walk = {cost(chase - plain), cost(gather)}; });
  }

  void plan_pages() {
    constexpr uint64_t kPages = 8192;
    plan_walk(costs_.near_walk, {small_, kPages, 65}, scatter_over(kPages * 64));
    plan_walk(costs_.far_walk, {small_, bytes_ / 64}, scatter_over(bytes_));
    conclusions_.emplace_back(
        [this] { costs_.huge_walk_ns = cost(costs_.near_walk.latency_ns / 3); });
    const double& fault = timings_.add([] { return calibration::page_faults(false); });
    conclusions_.emplace_back([&] { costs_.page_fault_ns = cost(fault, 0, 1e8); });
    if (!has_huge_pages_) return;
    const double& chase = add_walk({huge_, kPages, 65}, &Scatter::chase);
    const double& plain = add_walk(scatter_over(kPages * 64), &Scatter::chase);
    conclusions_.emplace_back(
        [&] { costs_.huge_walk_ns = cost(chase - plain, 0, costs_.near_walk.latency_ns); });
    const double& huge = timings_.add([] { return calibration::page_faults(true); });
    conclusions_.emplace_back([&] { costs_.huge_page_fault_ns = cost(huge, 0, 1e8); });
  }

  void plan_sharing() {
    for (const bool is_atomic : {false, true}) {
      const double& shared =
          timings_.add([=] { return calibration::shared_writes(is_atomic, true); });
      const double& apart =
          timings_.add([=] { return calibration::shared_writes(is_atomic, false); });
      double& result = is_atomic ? costs_.contended_atomic_ns : costs_.contended_write_ns;
      conclusions_.emplace_back([&] { result = cost(shared - apart); });
    }
    const double& transfer = timings_.add(calibration::line_transfers);
    conclusions_.emplace_back([&] { costs_.transfer_ns = cost(transfer, 0, 500); });
  }

  std::chrono::steady_clock::time_point deadline_ =
      std::chrono::steady_clock::now() + std::chrono::seconds(5);
  const Machine& machine_;
  MachineCosts costs_;
  bool has_huge_pages_;
  uint64_t bytes_;  // of each buffer, which no cache holds
  Buffer huge_;
  Buffer small_;
  Timings timings_;
  std::vector<std::function<void()>> conclusions_;  // They turn the timings into costs, in order.
};

}  // namespace

MachineCosts calibrate() {
  const Machine machine = this_machine();
  return Calibration(machine).run();
}

}  // namespace footfall
