#include "memory/time/time_analysis.h"

#include <algorithm>
#include <cmath>

#include "base/isa.h"
#include "memory/time/shares.h"
#include "memory/time/stall_rows.h"

namespace footfall {

namespace {

constexpr uint64_t kLongestPrefetchedStride = 2048;
// The quick estimate lets the misses among this many touches overlap.
constexpr uint64_t kOverlappingTouches = 64;
// The share of a miss's latency that the estimate counts, by the touches since the last miss, for
// reads and for writes.
constexpr auto kExposedShares = [] {
  std::array<std::array<float, 2>, kOverlappingTouches + 1> shares{};
  for (size_t gap = 0; gap <= kOverlappingTouches; ++gap)
    shares[gap][0] = static_cast<float>(gap) / kOverlappingTouches;
  return shares;
}();
// Most pages that are first read are a file's, which the kernel maps several at a time.
constexpr float kShareOfReadFault = 0.25;

void estimate(SampledMiss& miss, float exposed_share) {
  miss.estimate_ns =
      std::max(std::max(miss.transfer_ns, miss.walk_ns), miss.latency_ns * exposed_share);
}

}  // namespace

struct TimeAnalysis::Thread {
  // Takes a miss at that position of the present epoch.
  float exposed_share(const Price& price, uint64_t position, SiteId site) {
    const uint64_t now = touches + position;
    const uint64_t gap = now - std::exchange(last_misses[price.queue], now);
    return kExposedShares[std::min(gap, kOverlappingTouches)][site % 2];
  }

  StreamDetector streams;
  uint64_t touches = 0;
  std::array<uint64_t, MemoryConfig::kMaxLevels + 2> last_misses{};  // by queue, in touches
};

struct TimeAnalysis::Image {
  // The estimates of a call path's misses, which share out its function's stall.
  struct Path {
    PathId id = 0;
    SiteId site = 0;  // of its first miss
    VisitStall::Sums sums{};
  };

  // Gives the row's last path what the row has added since it came there.
  [[gnu::noinline]] void change_path(StallRow& row, PathId next) {
    const VisitStall::Sums before = std::exchange(row.before_last_path, row.all);
    if (before != row.all) {
      uint32_t& number = path_numbers[row.last_path];
      if (number == 0) paths.push_back({row.last_path, row.site});
      if (number == 0) number = paths.size();
      paths[number - 1].sums.add_change(before, row.all);
    }
    row.last_path = next;
  }

  void add_to(StallRow& row, PathId path, size_t missed, size_t kind, const SampledMiss& miss) {
    if (path != row.last_path) [[unlikely]] {
      change_path(row, path);
    }
    ++row.misses[missed][kind];
    row.all.estimates[kind] += miss.estimate_ns;
    row.lone_ns[kind] += miss.transfer_ns + miss.latency_ns;
  }

  void add_fault(StallRow& row, PathId path, float ns, bool is_refault) {
    if (path != row.last_path) change_path(row, path);
    row.all.fault_ns += ns;
    if (!is_refault) return;
    row.refault_ns += ns;
    ++row.refaults;
  }

  std::map<uint32_t, Thread> threads;
  StallRows rows;
  ZeroedArray<uint32_t> path_numbers;  // by id: 1 + an index into `paths`
  std::vector<Path> paths;
  BlockSpeeds speeds;
  bool is_forked = false;
  bool has_marks = false;
  bool has_gap = false;
  bool is_counting = false;
  ThreadId last_thread = 0;
  bool is_sampling = false;
  uint32_t probes = 0;  // since the last gap
  uint32_t sampled_touches = 0;
  std::vector<SampledMiss> sampled_misses;
};

// What is known of an epoch's visits, and where their stalls go.
struct TimeAnalysis::Columns {
  Visits visits;
  const uint32_t* distances;
  const uint8_t* misses;
  const uint8_t* coherence;
  const uint8_t* effects;
  VisitStall* stalls;
};

TimeAnalysis::TimeAnalysis(const MemoryConfig& config, const Catalog& catalog)
    : catalog_(catalog),
      costs_(config.costs_by_level()),
      core_(config),
      levels_(config.caches.size()),
      line_shift_(std::countr_zero(config.cache_line_bytes)),
      page_shift_(12 - std::min(line_shift_, 12U)),
      longest_stride_(std::max<uint64_t>(kLongestPrefetchedStride >> line_shift_, 1)),
      largest_fault_bits_(config.tlb.is_page_size_fixed ? 21 : 30),
      usable_lines_(config.usable_lines()),
      own_levels_(std::max(levels_ - 1, 1U)),
      own_lines_(static_cast<double>(config.caches[own_levels_ - 1].size_bytes >> line_shift_)) {
  fill_prices(config);
}

void TimeAnalysis::fill_prices(const MemoryConfig& config) {
  // As in LevelCosts, for the lines that are simulated. The latency is that beyond a hit's.
  struct Supplier {
    float latency_ns = 0;
    float scattered_ns = 0;
    float stream_ns = 0;
    float writeback_ns = 0;
  };
  std::vector<Supplier> suppliers(1);
  const double scale = config.cache_line_bytes / 64.0;
  for (size_t level = 1; level <= levels_; ++level) {
    const LevelCosts& own = level < levels_ ? costs_.caches[level] : costs_.memory;
    suppliers.push_back(
        {static_cast<float>(std::max(own.latency_ns - config.costs.caches[0].latency_ns, 0.0)),
         static_cast<float>(std::max(own.scattered_ns, own.stream_ns * scale)),
         static_cast<float>(own.stream_ns * scale), static_cast<float>(own.writeback_ns * scale)});
  }
  for (uint32_t queue = 0; const Supplier& supplier : suppliers) {
    ++queue;
    for (const Supplier& taker : suppliers) {
      const float scattered_ns = taker.writeback_ns + supplier.scattered_ns;
      prices_.push_back({scattered_ns, supplier.latency_ns, 0, queue});
      for (uint64_t stride = 1; stride <= longest_stride_; ++stride) {
        prices_.push_back(
            {taker.writeback_ns +
                 std::min(supplier.stream_ns * static_cast<float>(stride), supplier.scattered_ns),
             0, 1, 0});
      }
      for (const double crowded_ns : {costs_.crowded_read_ns, costs_.crowded_write_ns})
        prices_.push_back({std::max(scattered_ns, static_cast<float>(crowded_ns)),
                           supplier.latency_ns, 0, queue});
    }
  }
}

TimeAnalysis::~TimeAnalysis() = default;

void TimeAnalysis::add(const EpochBatch& batch, const VisitReuses& reuses,
                       const VisitOutcomes& outcomes, BatchStalls& out) {
  out.visits.grow(batch.visit_count);
  out.ended_images.clear();
  const auto image_of = [this](uint32_t number) -> Image& {
    std::unique_ptr<Image>& image = images_[number];
    if (!image) image = std::make_unique<Image>();
    return *image;
  };
  batch.for_each_step(
      [&](const Epoch& epoch) {
        Image& image = image_of(epoch.image);
        image.rows.expect_sites(batch.site_count);
        image.path_numbers.grow(batch.path_count);
        const size_t at = epoch.first_visit;
        add_epoch(image, epoch,
                  {batch.visits_of(epoch), &reuses.distances[at], &outcomes.misses[at],
                   &outcomes.coherence[at], &outcomes.effects[at], &out.visits[at]});
      },
      [&](const ImageSample& step) { take_sample(image_of(step.image), *step.sample); },
      [&](const ThreadMark& mark) { image_of(mark.image).has_marks = true; },
      [&](const ImageOrdering& step) {
        image_of(step.image).is_forked |= step.ordering.kind == Ordering::Kind::kFork;
        if (step.ordering.kind != Ordering::Kind::kGap) return;
        image_of(step.image).has_gap = true;
        image_of(step.image).probes = 0;
        pace_.restart();
      },
      [&](const ThreadEnd& end) { image_of(end.image).threads.erase(end.thread); },
      [&](const ImageEnd& end) {
        out.ended_images[end.image] = end_image(image_of(end.image));
        images_.erase(end.image);
      });
}

float TimeAnalysis::fault_ns(const Image& image, const Visits& visits, size_t k) const {
  constexpr unsigned kHugePageBits = 21;
  // A child has its parent's pages, until it writes them.
  if (image.is_forked && visits.writes[k] == 0) return 0;
  const unsigned bits = std::min(visits.page_shifts[k] + line_shift_, largest_fault_bits_);
  const double ns = bits >= kHugePageBits ? std::ldexp(costs_.huge_page_fault_ns,
                                                       static_cast<int>(bits - kHugePageBits))
                                          : costs_.page_fault_ns;
  return static_cast<float>(ns) * (visits.writes[k] != 0 ? 1 : kShareOfReadFault);
}

// Returns the level that supplies a miss, and the level that takes its write-back.
inline std::pair<uint32_t, uint32_t> TimeAnalysis::levels_of(uint32_t missed, uint32_t effects,
                                                             uint32_t distance) const {
  // A cache that is only in part this machine's passes the miss and its write-back on to memory.
  const uint32_t is_beyond = static_cast<uint32_t>(missed + 1 == levels_) &
                             static_cast<uint32_t>(missed > 0) &
                             static_cast<uint32_t>(distance > usable_lines_);
  const uint32_t written = effects % VisitOutcomes::kPageFault;
  return {missed + is_beyond, written + (is_beyond & static_cast<uint32_t>(written == missed))};
}

inline uint32_t TimeAnalysis::first_price_of(uint32_t level, uint32_t written) const {
  return (level * static_cast<uint32_t>(levels_ + 1) + written) *
         static_cast<uint32_t>(longest_stride_ + 3);
}

// Returns an index into the prices of one supplier and write-back.
inline size_t TimeAnalysis::pattern_of(uint64_t stride, const uint16_t& writes) const {
  if (stride <= longest_stride_) return stride;
  // Lines that are a multiple of a page apart crowd into one set, so few can be fetched at once.
  return stride % (uint64_t{1} << page_shift_) == 0 ? longest_stride_ + 1 + writes : 0;
}

// Adds a walk of the page tables to a miss, and returns its share of the latency.
inline float TimeAnalysis::add_walk(bool is_from_memory, SampledMiss& miss) const {
  const WalkCosts& walk = is_from_memory ? costs_.far_walk : costs_.near_walk;
  const float own_ns = miss.latency_ns;
  miss.latency_ns += static_cast<float>(walk.latency_ns);
  miss.walk_ns = static_cast<float>(walk.scattered_ns);
  return 1 - (own_ns + 1) / (miss.latency_ns + 1);
}

[[gnu::noinline]] void TimeAnalysis::add_any_miss(Image& image, Thread& thread, const Epoch& epoch,
                                                  const Columns& columns, size_t k) {
  const Visits& visits = columns.visits;
  const uint64_t line = visits.lines[k];
  const SiteId site = visits.sites[k];
  const uint32_t effects = columns.effects[k];
  const bool faults = (effects & VisitOutcomes::kPageFault) != 0;
  const bool is_cold = columns.distances[k] == kColdDistance;
  // A line that another thread has taken costs by its contended writes instead.
  const uint32_t missed =
      columns.coherence[k] != 0 ? 0 : columns.misses[k] % VisitOutcomes::kTlbMiss;
  const uint32_t number = image.rows.number_of(site, catalog_);
  StallRow& row = image.rows[number];

  uint32_t distance = columns.distances[k];
  if ((effects & VisitOutcomes::kDistanceMisleads) != 0)
    distance = distance > usable_lines_ ? 0 : kColdDistance;
  auto [level, written] = levels_of(missed, effects, distance);
  uint64_t stride = missed > 0 ? image.rows[row.walker].strides.follow(line) : 0;
  if (missed > 0 && (stride == 0 || is_cold || faults)) {
    StreamDetector::Stream& stream = thread.streams.stream_of(line, page_shift_);
    stream.is_fresh |= faults && visits.writes[k] != 0;
    if (stream.follow(line)) stride = 1;
    if ((is_cold || faults) && stream.is_fresh) {
      level = 1;
      written = effects % VisitOutcomes::kPageFault;
    }
  }
  const Price& price =
      prices_[first_price_of(level, written) + pattern_of(stride, visits.writes[k])];
  SampledMiss miss{image.sampled_touches + visits.firsts[k],
                   number,
                   static_cast<uint8_t>(level),
                   price.kind != 0,
                   price.latency_ns,
                   price.transfer_ns};
  const bool walks = !miss.is_stream && columns.misses[k] >= VisitOutcomes::kTlbMiss && !faults;
  const float walk_share = walks ? add_walk(level == levels_, miss) : 0;
  estimate(miss, thread.exposed_share(price, visits.firsts[k], site));
  if (image.is_sampling) image.sampled_misses.push_back(miss);
  const float any_fault = faults ? fault_ns(image, visits, k) : 0;
  const bool is_fault_counted = (effects & VisitOutcomes::kFaultIsCounted) != 0;
  if (is_fault_counted)
    image.add_fault(row, visits.paths[k], any_fault, (effects & VisitOutcomes::kRefault) != 0);
  if (!epoch.counted) {
    pace_.add_fault(any_fault);
    if (missed >= own_levels_)
      warming_misses_.store(warming_misses_ + 1, std::memory_order_relaxed);
    return;
  }
  if (image.has_marks)
    columns.stalls[k] = {miss.estimate_ns, is_fault_counted ? any_fault : 0, miss.is_stream};
  image.add_to(row, visits.paths[k], missed, price.kind, miss);
  row.walks += walk_share > 0 ? 1 : 0;
  row.walk_estimate += walk_share * miss.estimate_ns;
  if (is_cold && !image.has_gap) row.cold_estimates[price.kind] += miss.estimate_ns;
}

// A plain miss is one in a cache that is not cold, one of coherence or a page fault. Most misses
// are plain, and this does for them what add_any_miss() would, unless the epoch is sampled or not
// counted.
inline void TimeAnalysis::add_mostly_plain(Image& image, Thread& thread, const Epoch& epoch,
                                           const Columns& columns) {
  const size_t count = padded(columns.visits.count);
  const uint8_t* const misses = columns.misses;
  const uint8_t* const coherence = columns.coherence;
  const uint8_t* const effects = columns.effects;
  const uint32_t* const distances = columns.distances;
  const uint16_t* const firsts = columns.visits.firsts;
  std::array<uint32_t, kMaxEpochVisits> first_prices;
  std::array<uint32_t, kMaxEpochVisits> firsts_and_depths;
  std::array<uint16_t, kMaxEpochVisits> outcomes;
  for (size_t k = 0; k < count; ++k) {
    const auto is_plain =
        static_cast<uint8_t>(static_cast<uint8_t>(effects[k] < VisitOutcomes::kPageFault) &
                             static_cast<uint8_t>(coherence[k] == 0));
    outcomes[k] = (misses[k] % VisitOutcomes::kTlbMiss & -is_plain) | effects[k] << 8;
  }
  for (size_t k = 0; k < count; ++k) {
    const uint32_t depth =
        outcomes[k] % 256U & -static_cast<uint32_t>(distances[k] != kColdDistance);
    const auto [level, written] = levels_of(depth, outcomes[k] / 256, distances[k]);
    first_prices[k] = first_price_of(level, written);
    firsts_and_depths[k] = firsts[k] | depth << 16;
  }
  const uint64_t* const lines = columns.visits.lines;
  const SiteId* const sites = columns.visits.sites;
  const uint32_t* const numbers = image.rows.numbers();
  const Price* const prices = prices_.data();
  for_each_above(columns.misses, columns.visits.count, 0, [&](size_t k) {
    const size_t number = numbers[sites[k]];
    const size_t depth = firsts_and_depths[k] >> 16;
    if (depth == 0 || number == 0) [[unlikely]] {
      return add_any_miss(image, thread, epoch, columns, k);
    }
    StallRow& row = image.rows[number - 1];
    uint64_t stride = image.rows[row.walker].strides.follow(lines[k]);
    if (stride == 0)
      stride = thread.streams.stream_of(lines[k], page_shift_).follow(lines[k]) ? 1 : 0;
    const Price& price = prices[first_prices[k] + pattern_of(stride, columns.visits.writes[k])];
    SampledMiss miss{.latency_ns = price.latency_ns, .transfer_ns = price.transfer_ns};
    const float exposed_share =
        thread.exposed_share(price, firsts_and_depths[k] & 0xffff, sites[k]);
    if (misses[k] >= VisitOutcomes::kTlbMiss && price.kind == 0) {
      const float walk_share = add_walk(first_prices[k] >= first_price_of(levels_, 0), miss);
      estimate(miss, exposed_share);
      row.walks += walk_share > 0 ? 1 : 0;
      row.walk_estimate += walk_share * miss.estimate_ns;
    } else {
      miss.estimate_ns = std::max(price.transfer_ns, price.latency_ns * exposed_share);
    }
    image.add_to(row, columns.visits.paths[k], depth, price.kind, miss);
  });
}

void TimeAnalysis::add_epoch(Image& image, const Epoch& epoch, const Columns& columns) {
  constexpr size_t kFewVisits = 16;
  Thread& thread = image.threads[epoch.thread];
  if (std::exchange(image.is_counting, epoch.counted) && !epoch.counted && image.has_gap)
    image.rows.end_burst(epoch.thread);
  image.last_thread = epoch.thread;
  if (!epoch.counted || image.is_sampling || image.has_marks || epoch.visits <= kFewVisits) {
    for_each_above(columns.misses, epoch.visits, 0,
                   [&](size_t k) { add_any_miss(image, thread, epoch, columns, k); });
  } else {
    with_best_isa([&](auto) { add_mostly_plain(image, thread, epoch, columns); });
  }
  if (!epoch.counted) pace_.add_touches(epoch.touches);
  thread.touches += epoch.touches;
  image.sampled_touches += epoch.touches;
}

// The counted parts of bursts have too few samples to give steady factors, so a probe teaches them
// too, once the caches are no longer cold.
void TimeAnalysis::take_probe(Image& image, const CodeSample& sample) {
  constexpr uint32_t kColdProbes = 8;
  const std::vector<double> times = core_.run(sample, image.sampled_misses);
  double stall_ns = 0;
  for (const SampledMiss& miss : image.sampled_misses) stall_ns += miss.stall_ns;
  pace_.add_probe(sample, times, stall_ns);
  if (++image.probes > kColdProbes) image.rows.learn(image.sampled_misses, false);
}

void TimeAnalysis::take_sample(Image& image, const CodeSample& sample) {
  if (sample.kind == CodeSample::Kind::kProbe) take_probe(image, sample);
  if (sample.kind == CodeSample::Kind::kWeights) image.speeds.add_to(speeds_, sample.weights);
  if (sample.kind == CodeSample::Kind::kWhole) {
    image.speeds.add(sample.blocks, core_.run(sample, image.sampled_misses));
    image.rows.learn(image.sampled_misses, true);
  }
  image.is_sampling = sample.kind == CodeSample::Kind::kBegin;
  image.sampled_touches = 0;
  image.sampled_misses.clear();
}

std::vector<SiteStall> TimeAnalysis::end_image(Image& image) {
  for (StallRow& row : image.rows.all()) image.change_path(row, row.last_path);
  if (image.has_gap) image.rows.end_burst(image.last_thread);
  std::vector<SiteStall> stalls = image.rows.finish(catalog_, levels_);
  for (const SiteStall& stall : stalls) sites_.merge(stall.site, stall.counts);
  add_to_paths(image, stalls);
  return stalls;
}

// Each function's stall is shared among its paths by their estimates.
void TimeAnalysis::add_to_paths(const Image& image, std::span<const SiteStall> stalls) {
  struct Sums {
    uint64_t stall_ns = 0;
    std::array<uint64_t, 2> by_kind{};
    std::array<double, 2> estimates{};
    std::vector<const Image::Path*> paths{};
  };
  std::map<FunctionId, Sums> functions;
  const auto sums_of = [&](SiteId site) -> Sums& {
    return functions[catalog_.site(site).place.function];
  };
  for (const Image::Path& path : image.paths) {
    Sums& sums = sums_of(path.site);
    sums.paths.push_back(&path);
    for (const size_t kind : {0, 1}) sums.estimates[kind] += path.sums.estimates[kind];
  }
  path_stalls_.resize(std::max(path_stalls_.size(), image.path_numbers.size()));
  for (const SiteStall& site : stalls) {
    Sums& sums = sums_of(site.site);
    const uint64_t stall = site.counts.at("stall_ns");
    // A path that has been cut short stands for several functions.
    (sums.paths.empty() ? path_stalls_[image.rows.of(site.site).last_path] : sums.stall_ns) +=
        stall;
    sums.by_kind[0] += stall - site.counts.at("stream_stall_ns") - site.counts.at("fault_stall_ns");
    sums.by_kind[1] += site.counts.at("stream_stall_ns");
  }
  for (const auto& [function, sums] : functions) {
    if (sums.paths.empty()) continue;
    std::array<double, 2> factors{};
    for (const size_t kind : {0, 1})
      factors[kind] = static_cast<double>(sums.by_kind[kind]) / std::max(sums.estimates[kind], 1.0);
    std::vector<uint64_t> weights;
    for (const Image::Path* path : sums.paths) weights.push_back(1 + path->sums.ns(factors));
    const std::vector<uint64_t> parts = divide_among(sums.stall_ns, weights);
    for (size_t i = 0; i < parts.size(); ++i) path_stalls_[sums.paths[i]->id] += parts[i];
  }
}

FunctionSpeeds TimeAnalysis::put_counts(CountTable& sites, CountTable& paths) {
  // Every row has a stall, even if nothing has missed.
  sites_.set("stall_ns", 0, {});
  sites.take_metrics(std::move(sites_));
  paths.set("stall_ns", 0, std::move(path_stalls_));
  return std::move(speeds_);
}

}  // namespace footfall
