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
constexpr float kOverlappingTouches = 64;
// Most pages that are first read are a file's, which the kernel maps several at a time.
constexpr float kShareOfReadFault = 0.25;

}  // namespace

struct TimeAnalysis::Thread {
  StreamDetector streams;
  uint64_t touches = 0;
  std::array<uint64_t, MemoryConfig::kMaxLevels + 1> last_misses{};  // by supplier, in touches
};

struct TimeAnalysis::Image {
  // The estimates of a call path's misses, which share out its function's stall.
  struct Path {
    PathId id = 0;
    SiteId site = 0;  // of its first miss
    VisitStall::Sums sums{};
  };

  Path& path_of(const Visit& visit) {
    if (path_numbers[visit.path] == 0) [[unlikely]] {
      paths.push_back({visit.path, visit.site});
      path_numbers[visit.path] = paths.size();
    }
    return paths[path_numbers[visit.path] - 1];
  }

  std::map<uint32_t, Thread> threads;
  StallRows rows;
  ZeroedArray<uint32_t> path_numbers;  // by id: 1 + an index into `paths`
  std::vector<Path> paths;
  BlockSpeeds speeds;
  bool is_sampling = false;
  uint32_t sampled_touches = 0;
  std::vector<SampledMiss> sampled_misses;
};

// What is known of an epoch's visits, and where their stalls go.
struct TimeAnalysis::Columns {
  const Visit* visits;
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
      usable_lines_(kColdDistance) {
  const LevelCosts& last = costs_.caches.back();
  if (last.usable_bytes < last.size_bytes) usable_lines_ = last.usable_bytes >> line_shift_;
  const double scale = config.cache_line_bytes / 64.0;
  for (size_t level = 1; level <= levels_; ++level) {
    const LevelCosts& own = level < levels_ ? costs_.caches[level] : costs_.memory;
    suppliers_[level] = {
        static_cast<float>(std::max(own.latency_ns - config.costs.caches[0].latency_ns, 0.0)),
        static_cast<float>(std::max(own.scattered_ns, own.stream_ns * scale)),
        static_cast<float>(own.stream_ns * scale), static_cast<float>(own.writeback_ns * scale)};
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
                  {&batch.visits[at], &reuses.distances[at], &outcomes.misses[at],
                   &outcomes.coherence[at], &outcomes.effects[at], &out.visits[at]});
      },
      [&](const ImageSample& step) { take_sample(image_of(step.image), *step.sample); },
      [&](const ThreadEnd& end) { image_of(end.image).threads.erase(end.thread); },
      [&](const ImageEnd& end) {
        out.ended_images[end.image] = end_image(image_of(end.image));
        images_.erase(end.image);
      });
}

float TimeAnalysis::fault_ns(const Visit& visit) const {
  constexpr unsigned kHugePageBits = 21;
  const unsigned bits = visit.page_shift + line_shift_;
  const double ns = bits >= kHugePageBits
                        ? std::ldexp(costs_.huge_page_fault_ns, std::min(bits - kHugePageBits, 9U))
                        : costs_.page_fault_ns;
  return static_cast<float>(ns) * (visit.writes != 0 ? 1 : kShareOfReadFault);
}

inline void TimeAnalysis::add_miss(Image& image, Thread& thread, const Epoch& epoch,
                                   const Columns& columns, size_t k) {
  const Visit& visit = columns.visits[k];
  const uint8_t effects = columns.effects[k];
  const bool faults = (effects & VisitOutcomes::kPageFault) != 0;
  const bool is_cold = columns.distances[k] == kColdDistance;
  // A line that another thread has taken costs by its contended writes instead.
  const size_t missed = columns.coherence[k] != 0 ? 0 : columns.misses[k] % VisitOutcomes::kTlbMiss;
  const uint32_t number = image.rows.number_of(visit.site);
  StallRow& row = image.rows[number];

  // Lines that are a multiple of a page apart crowd into one set, so few can be fetched at once.
  const bool is_aligned = row.strides.is_aligned(visit.line, page_shift_);
  uint64_t step = 0;
  size_t level = missed;
  if (missed > 0) {
    StreamDetector::Stream& stream = thread.streams.stream_of(visit.line, page_shift_);
    stream.is_fresh |= faults && visit.writes != 0;
    step = row.strides.follow(visit.line, longest_stride_);
    step = stream.follow(visit.line) ? 1 : step;
    if (missed + 1 == levels_ && columns.distances[k] > usable_lines_) level = levels_;
    if (stream.is_fresh) level = 1;
  }
  const Supplier& supplier = suppliers_[level];
  // A write-back to a cache that is only in part this machine's goes on to memory.
  size_t written = effects % VisitOutcomes::kPageFault;
  if (written > 0 && written == missed && level == levels_) written = levels_;
  SampledMiss miss{image.sampled_touches + visit.first, number, static_cast<uint8_t>(level),
                   step > 0};
  miss.transfer_ns = suppliers_[written].writeback_ns +
                     (miss.is_stream ? std::min(supplier.stream_ns * static_cast<float>(step),
                                                supplier.scattered_ns)
                                     : supplier.scattered_ns);
  miss.estimate_ns = miss.transfer_ns;
  float walk_share = 0;
  if (!miss.is_stream) {
    miss.latency_ns = supplier.latency_ns;
    if (is_aligned) {
      miss.transfer_ns = std::max(
          miss.transfer_ns,
          static_cast<float>(visit.writes != 0 ? costs_.crowded_write_ns : costs_.crowded_read_ns));
    }
    if (columns.misses[k] >= VisitOutcomes::kTlbMiss && !faults) {
      const WalkCosts& walk = level == levels_ ? costs_.far_walk : costs_.near_walk;
      miss.latency_ns += static_cast<float>(walk.latency_ns);
      miss.walk_ns = static_cast<float>(walk.scattered_ns);
      walk_share = 1 - (supplier.latency_ns + 1) / (miss.latency_ns + 1);
    }
    const uint64_t now = thread.touches + visit.first;
    const auto gap = static_cast<float>(
        static_cast<int64_t>(now - std::exchange(thread.last_misses[level], now)));
    const float exposed = is_write(visit.site) ? 0 : std::min(gap / kOverlappingTouches, 1.0F);
    miss.estimate_ns = std::max({miss.transfer_ns, miss.walk_ns, exposed * miss.latency_ns});
  }
  if (image.is_sampling) image.sampled_misses.push_back(miss);
  if (!epoch.counted) return;

  const size_t kind = miss.is_stream ? 1 : 0;
  const VisitStall stall{miss.estimate_ns, faults ? fault_ns(visit) : 0, miss.is_stream};
  columns.stalls[k] = stall;
  image.path_of(visit).sums.add(stall);
  row.last_path = visit.path;
  ++row.misses[kind][missed];
  row.estimates[kind] += miss.estimate_ns;
  row.walks += walk_share > 0 ? 1 : 0;
  row.walk_estimate += walk_share * miss.estimate_ns;
  if (is_cold) row.cold_estimates[kind] += miss.estimate_ns;
  if (!faults) return;
  row.fault_ns += stall.fault_ns;
  if ((effects & VisitOutcomes::kRefault) == 0) return;
  row.refault_ns += stall.fault_ns;
  ++row.refaults;
}

void TimeAnalysis::add_epoch(Image& image, const Epoch& epoch, const Columns& columns) {
  Thread& thread = image.threads[epoch.thread];
  for_each_above(columns.misses, epoch.visits, 0,
                 [&](size_t k) { add_miss(image, thread, epoch, columns, k); });
  thread.touches += epoch.touches;
  image.sampled_touches += epoch.touches;
}

void TimeAnalysis::take_sample(Image& image, const CodeSample& sample) {
  if (sample.kind == CodeSample::Kind::kWeights) image.speeds.add_to(speeds_, sample.weights);
  if (sample.kind == CodeSample::Kind::kWhole) {
    image.speeds.add(sample.blocks, core_.run(sample, image.sampled_misses));
    image.rows.learn(image.sampled_misses);
  }
  image.is_sampling = sample.kind == CodeSample::Kind::kBegin;
  image.sampled_touches = 0;
  image.sampled_misses.clear();
}

std::vector<SiteStall> TimeAnalysis::end_image(const Image& image) {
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
  sites.set("stall_ns", 0, {});
  sites.take_columns(std::move(sites_));
  paths.set("stall_ns", 0, std::move(path_stalls_));
  return std::move(speeds_);
}

}  // namespace footfall
