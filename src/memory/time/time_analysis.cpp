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

  // Gives the row's last path what the row has added since it came there.
  [[gnu::noinline]] void change_path(StallRow& row, PathId next) {
    const VisitStall::Sums before = std::exchange(row.before_last_path, row.all);
    if (before != row.all) {
      uint32_t& number = path_numbers[row.last_path];
      if (number == 0) paths.push_back({row.last_path, row.site});
      if (number == 0) number = paths.size();
      VisitStall::Sums& sums = paths[number - 1].sums;
      for (const size_t kind : {0, 1})
        sums.estimates[kind] += row.all.estimates[kind] - before.estimates[kind];
      sums.fault_ns += row.all.fault_ns - before.fault_ns;
    }
    row.last_path = next;
  }

  std::map<uint32_t, Thread> threads;
  StallRows rows;
  ZeroedArray<uint32_t> path_numbers;  // by id: 1 + an index into `paths`
  std::vector<Path> paths;
  BlockSpeeds speeds;
  bool is_forked = false;
  bool has_marks = false;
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
      largest_fault_bits_(config.tlb.is_page_size_fixed ? 21 : 30),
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
      [&](const ThreadMark& mark) { image_of(mark.image).has_marks = true; },
      [&](const ImageOrdering& step) {
        image_of(step.image).is_forked |= step.ordering.kind == Ordering::Kind::kFork;
      },
      [&](const ThreadEnd& end) { image_of(end.image).threads.erase(end.thread); },
      [&](const ImageEnd& end) {
        out.ended_images[end.image] = end_image(image_of(end.image));
        images_.erase(end.image);
      });
}

float TimeAnalysis::fault_ns(const Image& image, const Visit& visit) const {
  constexpr unsigned kHugePageBits = 21;
  // A child has its parent's pages, until it writes them.
  if (image.is_forked && visit.writes == 0) return 0;
  const unsigned bits = std::min(visit.page_shift + line_shift_, largest_fault_bits_);
  const double ns = bits >= kHugePageBits ? std::ldexp(costs_.huge_page_fault_ns,
                                                       static_cast<int>(bits - kHugePageBits))
                                          : costs_.page_fault_ns;
  return static_cast<float>(ns) * (visit.writes != 0 ? 1 : kShareOfReadFault);
}

// A plain miss is counted, and is not sampled, cold, one of coherence or one in the TLB too. Most
// misses are plain, and the compiler makes a far shorter way for those.
template <bool IsPlain>
[[gnu::always_inline]] inline void TimeAnalysis::add_miss(Image& image, Thread& thread,
                                                          const Epoch& epoch,
                                                          const Columns& columns, size_t k) {
  const Visit& visit = columns.visits[k];
  const uint8_t effects = columns.effects[k];
  const bool faults = !IsPlain && (effects & VisitOutcomes::kPageFault) != 0;
  const bool is_cold = !IsPlain && columns.distances[k] == kColdDistance;
  // A line that another thread has taken costs by its contended writes instead.
  const size_t missed =
      !IsPlain && columns.coherence[k] != 0 ? 0 : columns.misses[k] % VisitOutcomes::kTlbMiss;
  const uint32_t number = image.rows.number_of(visit.site, catalog_);
  StallRow& row = image.rows[number];

  uint64_t stride = 0;
  size_t level = missed;
  if (IsPlain || missed > 0) {
    stride = image.rows[row.walker].strides.follow(visit.line);
    if (missed + 1 == levels_ && columns.distances[k] > usable_lines_) level = levels_;
    if (stride == 0 || is_cold || faults) {
      StreamDetector::Stream& stream = thread.streams.stream_of(visit.line, page_shift_);
      stream.is_fresh |= faults && visit.writes != 0;
      if (stream.follow(visit.line)) stride = 1;
      if ((is_cold || faults) && stream.is_fresh) level = 1;
    }
  }
  const Supplier& supplier = suppliers_[level];
  // A write-back to a cache that is only in part this machine's goes on to memory.
  size_t written = effects % VisitOutcomes::kPageFault;
  if (level != missed && written == missed && level == levels_) written = levels_;
  SampledMiss miss{image.sampled_touches + visit.first, number, static_cast<uint8_t>(level),
                   stride - 1 < longest_stride_};
  miss.transfer_ns = suppliers_[written].writeback_ns;
  float walk_share = 0;
  if (miss.is_stream) {
    miss.estimate_ns = miss.transfer_ns += std::min(
        supplier.stream_ns * static_cast<float>(static_cast<int>(stride)), supplier.scattered_ns);
  } else {
    miss.latency_ns = supplier.latency_ns;
    miss.transfer_ns += supplier.scattered_ns;
    // Lines that are a multiple of a page apart crowd into one set, so few can be fetched at once.
    if (stride % (uint64_t{1} << page_shift_) == 0 && stride != 0) {
      miss.transfer_ns = std::max(
          miss.transfer_ns,
          static_cast<float>(visit.writes != 0 ? costs_.crowded_write_ns : costs_.crowded_read_ns));
    }
    if (!IsPlain && columns.misses[k] >= VisitOutcomes::kTlbMiss && !faults) {
      const WalkCosts& walk = level == levels_ ? costs_.far_walk : costs_.near_walk;
      miss.latency_ns += static_cast<float>(walk.latency_ns);
      miss.walk_ns = static_cast<float>(walk.scattered_ns);
      walk_share = 1 - (supplier.latency_ns + 1) / (miss.latency_ns + 1);
    }
    const uint64_t now = thread.touches + visit.first;
    const uint64_t gap = now - std::exchange(thread.last_misses[level], now);
    const int exposed =
        is_write(visit.site) ? 0 : static_cast<int>(std::min(gap, kOverlappingTouches));
    miss.estimate_ns =
        std::max(IsPlain ? miss.transfer_ns : std::max(miss.transfer_ns, miss.walk_ns),
                 miss.latency_ns * (static_cast<float>(exposed) / kOverlappingTouches));
  }
  if (!IsPlain && image.is_sampling) image.sampled_misses.push_back(miss);
  if (!IsPlain && !epoch.counted) return;

  const size_t kind = miss.is_stream ? 1 : 0;
  const float fault = faults ? fault_ns(image, visit) : 0;
  if (image.has_marks) columns.stalls[k] = {miss.estimate_ns, fault, miss.is_stream};
  if (visit.path != row.last_path) image.change_path(row, visit.path);
  ++row.misses[kind][missed];
  row.all.estimates[kind] += miss.estimate_ns;
  if (IsPlain) return;
  row.walks += walk_share > 0 ? 1 : 0;
  row.walk_estimate += walk_share * miss.estimate_ns;
  if (is_cold) row.cold_estimates[kind] += miss.estimate_ns;
  row.all.fault_ns += fault;
  if ((effects & VisitOutcomes::kRefault) == 0) return;
  row.refault_ns += fault;
  ++row.refaults;
}

[[gnu::flatten]] void TimeAnalysis::add_epoch(Image& image, const Epoch& epoch,
                                              const Columns columns) {
  Thread& thread = image.threads[epoch.thread];
  const bool may_be_plain = epoch.counted && !image.is_sampling;
  for_each_above(columns.misses, epoch.visits, 0, [&](size_t k) {
    if (may_be_plain && columns.misses[k] < VisitOutcomes::kTlbMiss && columns.coherence[k] == 0 &&
        columns.distances[k] != kColdDistance) [[likely]] {
      add_miss<true>(image, thread, epoch, columns, k);
    } else {
      add_miss<false>(image, thread, epoch, columns, k);
    }
  });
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

std::vector<SiteStall> TimeAnalysis::end_image(Image& image) {
  for (StallRow& row : image.rows.all()) image.change_path(row, row.last_path);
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
