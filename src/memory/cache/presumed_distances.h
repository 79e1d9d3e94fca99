// Gives a reuse distance to the first touch of each line in a burst. The line's last touch was
// probably in a native stretch, so the distance that the bursts alone give would be wrong.
// docs/watching.md has the method.
#pragma once

#include <array>
#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <optional>
#include <vector>

#include "memory/cache/footprint_curve.h"
#include "memory/cache/slow_sweeps.h"
#include "memory/core/config.h"
#include "memory/core/epochs.h"
#include "memory/core/prefetch_detector.h"

namespace footfall {

struct Presumption {
  uint32_t distance = 0;
  // The chances that its outcome is wrong in the cache before the last, and in the last.
  double near_doubt = 0;
  double last_doubt = 0;
};

// Each process image that has had a gap has its own. The same touches always get the same
// distances, so a recording always gives the same report.
class PresumedDistances {
 public:
  explicit PresumedDistances(const MemoryConfig& config);

  // Call this after each gap.
  void begin_burst(uint64_t resident_bytes);
  // Call this before the visits of each epoch.
  void begin_epoch(const Epoch& epoch) {
    threads_.insert(epoch.thread);
    touches_ += epoch.touches;
  }

  // Whether the burst has gone on for so long that it needs no more visits.
  bool is_done() const { return burst_lines_ >= last_lines_ && survey_progress() >= 1; }
  // Until then, a visit must be given to one of the next two if its distance is at least this.
  // That is its distance among the touches that footfall has seen.
  uint32_t least_wanted() const;
  // Returns nothing if the simulated outcome is right. `has_missed` is that of the last cache.
  std::optional<Presumption> follow(uint64_t line, SiteId site, uint32_t distance, bool has_missed);
  // Takes a new line in a page that was absent, and so has no earlier touch.
  void follow_absent(uint64_t line);

  // Takes a presumed miss of the last cache, and says whether it needs a write-back besides those
  // that the simulation has found. `has_writeback` says whether this miss has one of those.
  bool lacks_writeback(bool writes, bool has_writeback);

  // The TLB's entries are shared out evenly among the resident pages.
  bool holds_page(uint64_t page) const;

  // A burst that goes on until this is 1 is a survey, which measures true distances.
  double survey_progress() const;
  // How much of the burst a survey would make surer, from 0 to 1.
  double survey_need() const;

 private:
  // A line is remembered if a burst has touched it in this generation or the one before. Such
  // lines are often busier than their neighbours, so each pair below is for the other lines and for
  // the remembered ones.
  struct Region {
    std::array<uint32_t, 2> generations{};  // the lines whose last touch was in each
    uint32_t burst = 0;                     // the last that has met it, which the rest are of
    std::array<uint32_t, 2> lines{};        // when that burst came
    std::array<uint32_t, 2> scattered{};    // the first touches outside streams
    std::array<double, 2>
        rates{};  // as in FootprintCurve, or 0 if it was not busy at the last solve()
    StreamDetector::Stream stream{};
    double log_spreads = 0;  // the sum of log(1 + Walker::spread()) over its scattered touches
  };

  // A region is idle until the burst has had a scattered touch in it. The lines of idle regions are
  // in three classes, and those of busy ones in a pair.
  static constexpr size_t kRemembered = 0;
  static constexpr size_t kBesideRemembered = 1;
  static constexpr size_t kElsewhere = 2;
  static constexpr size_t kBusy = 3;
  static constexpr size_t kClasses = 5;
  // It measures how many touches come for each unit of weight. The weight of an idle region is its
  // lines, and that of a busy one its touches so far.
  struct Class {
    double touches = 0;      // These three fade.
    double exposure = 0;     // the weight, summed over time
    double log_spreads = 0;  // as in Region
    double weight = 0;
  };

  struct Walker {
    StrideDetector strides;
    std::vector<uint32_t> distances;  // a sample of those that surveys have measured
    uint64_t measured = 0;
    uint32_t surveys = 0;
    uint32_t last_survey = 0;
    double survey_density = 0;  // as far_density() was in that survey
    // Its recent scattered touches, and those of them that were presumed to miss the last cache.
    double scattered = 0;
    double missed = 0;
    // How many of those touches were of remembered lines, and how many would have been if it chose
    // evenly among the lines of a region.
    double remembered = 0;
    double remembered_by_chance = 0;

    // Of the rates of the lines that it uses, as in TouchRates.
    double spread() const;
  };

  // The first touch of a line in the burst.
  struct Touch {
    uint64_t line;
    uint32_t distance;  // among the touches that footfall has seen
    size_t kind;        // 1 if the line is remembered
    bool is_stream;
    SlowSweeps::History swept;
    Region& region;
    Walker& walker;
  };

  static size_t idle_class_of(const Region& region, size_t kind);
  uint32_t resident_lines() const;
  uint32_t peak_lines() const;
  Region& region_of(uint64_t line);
  void remember(Region& region, uint32_t distance);
  void solve();
  Presumption presume(const Touch& touch);
  double guessed_distance(const Touch& touch);
  double distance_after(double time) const;
  double scattered_distance(const Touch& touch) const;
  double stream_draw(const Touch& touch) const;
  double far_density() const;
  bool is_like_its_survey(const Walker& walker) const;
  std::optional<uint32_t> surveyed_distance(const Touch& touch) const;
  static double last_doubt(const Touch& touch, double unsurveyed);
  void add_scattered(const Touch& touch, bool misses);
  void learn(Walker& walker, uint32_t distance);
  double draw(uint64_t number) const;

  uint32_t line_bytes_;
  uint32_t last_lines_;    // of the last cache
  uint32_t usable_lines_;  // of those
  uint32_t near_lines_;    // of the cache before it
  uint64_t tlb_reach_bytes_;

  uint64_t resident_bytes_ = 0;
  uint32_t peak_lines_ = 0;  // resident, before the present burst
  uint32_t seen_lines_ = 0;  // since the first gap
  boost::unordered_flat_map<uint64_t, Region> regions_;
  std::array<uint32_t, 2> generations_{};  // as in Region
  boost::unordered_flat_map<SiteId, Walker> walkers_;
  SlowSweeps sweeps_;
  uint32_t spare_writebacks_ = 0;  // simulated ones that no written line has accounted for
  double usual_density_ = 0;       // the mean of far_density() over the recent bursts

  // The rest are of the present burst.
  uint32_t burst_ = 0;
  uint32_t burst_lines_ = 0;
  uint64_t touches_ = 0;
  uint64_t far_touches_ = 0;     // those that are not known to hit the cache before the last
  double unsurveyed_lines_ = 0;  // weighted by how few surveys they have had
  boost::unordered_flat_set<uint32_t> threads_;
  std::vector<uint64_t> busy_regions_;
  std::array<double, kClasses> first_idle_lines_{};
  std::array<Class, kClasses> classes_{};
  std::array<double, kBusy> idle_rates_{};
  FootprintCurve curve_;
  uint32_t solved_lines_ = 0;  // burst_lines_ at the curve's last solve()
};

}  // namespace footfall
