// Follows a WatchPlan and the user's SIGUSR1. It tells the engine when to translate, and marks with
// kCounting events the records that count. So a recording needs no plan to be read.
#pragma once

#include <map>

#include "model/execution.h"
#include "model/losses.h"
#include "selection/burst_pacer.h"
#include "selection/fault_sampler.h"

namespace footfall {

class WatchSelector final : public ExecutionConsumer {
 public:
  struct Options {
    bool starts_paused = false;  // If so, a toggle does what the markers do.
    bool may_run_natively = true;
    bool may_sample_faults = true;  // by the kernel's count
    BurstPacer::Meters meters;      // The selector supplies the last two itself.
  };

  WatchSelector(const WatchPlan& plan, Options options, ExecutionConsumer& next, Losses& losses);

  std::unique_ptr<ExecutionSink> begin_image(const ImageInfo& image,
                                             ExecutionSink* parent) override;

  // The plan's times count from the first call.
  Watching poll();
  // Starts or stops watching, and returns whether it is now on.
  bool toggle();
  bool was_toggled() const { return toggles_ > 0; }

  // Says so if the program has ended before anything was counted.
  std::optional<std::string> warning() const;

  BurstPacer* pacer() { return pacer_ ? &*pacer_ : nullptr; }

 private:
  class Image;
  using Clock = BurstPacer::Clock;
  enum class Level : uint8_t { kCounted, kSimulated, kUnwanted };

  Level level() const;
  void turn(bool is_on);
  double busy_ns(double wall_ns);
  double unpredicted_ns();

  const WatchPlan& plan_;
  Options options_;
  ExecutionConsumer& next_;
  Losses& losses_;
  std::optional<BurstPacer> pacer_;
  std::optional<FaultSampler> faults_;
  std::optional<Clock::time_point> start_;
  std::optional<Clock::time_point> first_on_;
  bool is_on_;
  bool is_marked_on_ = false;  // by the latest marker or toggle
  uint64_t toggles_ = 0;
  bool has_gaps_;
  bool has_regions_ = false;
  // These two are of each live process, when it was last read.
  std::map<uint32_t, double> busy_ns_;
  std::map<uint32_t, double> unpredicted_ns_;
};

}  // namespace footfall
