#include "memory/locality/curve_estimator.h"

#include <cmath>
#include <numeric>
#include <utility>

#include "base/isa.h"

namespace footfall {

namespace {

constexpr double kLeastSampledLines = 16;  // the curve omits smaller sampled cache sizes
constexpr size_t kSieveAccesses = 1024;

// The hash uses 32-bit arithmetic, so that every instruction set can vectorise it.
uint32_t hash_of_line(uint64_t line) {
  uint32_t hash =
      static_cast<uint32_t>(line) + (static_cast<uint32_t>(line >> 32) + 1) * 0x9e3779b1U;
  hash = (hash ^ hash >> 16) * 0x7feb352dU;
  hash = (hash ^ hash >> 15) * 0x846ca68bU;
  return hash ^ hash >> 16;
}

// Returns the curve's sizes in cache lines: four per octave, plus those of the configured caches.
std::vector<uint64_t> estimated_sizes(const MemoryConfig& config, double rate) {
  std::vector<uint64_t> sizes;
  for (const CacheShape& cache : config.caches)
    sizes.push_back(cache.size_bytes / config.cache_line_bytes);
  for (unsigned octave = 0; octave < 56; ++octave) {
    for (uint64_t quarters = 4; quarters < 8; ++quarters) sizes.push_back((quarters << octave) / 4);
  }
  std::ranges::sort(sizes);
  sizes.erase(std::unique(sizes.begin(), sizes.end()), sizes.end());
  std::erase_if(sizes, [&](uint64_t lines) {
    const double sampled = static_cast<double>(lines) * rate;
    return (rate < 1 && sampled < kLeastSampledLines) || sampled > CacheLineIndex::kMaxLines;
  });
  return sizes;
}

using EstimatedCurve = std::vector<EstimateReport::Point>;

double misses_between(const EstimatedCurve& curve, double lines) {
  const auto after = std::ranges::upper_bound(curve, lines, {}, &EstimateReport::Point::lines);
  if (after == curve.begin()) return static_cast<double>(after->misses);
  if (after == curve.end()) return static_cast<double>(after[-1].misses);
  const auto from = static_cast<double>(after[-1].lines);
  return std::lerp(static_cast<double>(after[-1].misses), static_cast<double>(after->misses),
                   (lines - from) / (static_cast<double>(after->lines) - from));
}

// Sampling also perturbs the distances, which can move a cliff in the curve to the wrong side of a
// size. This adds, to each point's error, the change in the curve over the error of its size.
void add_error_of_sizes(EstimatedCurve& curve, double rate) {
  for (EstimateReport::Point& point : curve) {
    const auto lines = static_cast<double>(point.lines);
    const auto misses = static_cast<double>(point.misses);
    const double two_errors = 2 * std::sqrt(lines * (1 - rate) / rate);
    const double change = std::max(misses_between(curve, lines - two_errors) - misses,
                                   misses - misses_between(curve, lines + two_errors));
    point.standard_error = std::llround(std::hypot(point.standard_error, change / 2));
  }
}

}  // namespace

class CurveEstimator::Sink final : public AccessSink {
 public:
  explicit Sink(CurveEstimator& owner) : owner_(owner), counts_(owner.counts_) {}

  void accept(const AccessBatch& batch) override {
    if (batch.counted != is_counted_) measure();
    is_counted_ = batch.counted;
    for (size_t at = 0; at < batch.size(); at += kSieveAccesses) {
      const size_t count = std::min(kSieveAccesses, batch.size() - at);
      with_best_isa([&](auto) { sieve(&batch.addresses[at], &batch.sites[at], count); });
    }
  }

  void end_thread(ThreadId /*thread*/) override {}
  void finish() override {
    measure();
    const uint64_t lines = std::count(was_counted_.begin(), was_counted_.end(), true);
    counts_.sampled_lines += lines;
    counts_.sampled_images += lines > 0 ? 1 : 0;
    counts_.most_lines = std::max(counts_.most_lines, lines);
  }

 private:
  void sieve(const uint64_t* addresses, const SiteId* sites, size_t count) {
    const uint32_t* const sizes = owner_.sizes_.current();
    const unsigned shift = owner_.cache_line_shift_;
    const uint32_t highest = owner_.highest_hash_;
    const uint32_t cache_line_bytes = 1U << shift;
    std::array<uint32_t, kSieveAccesses> bytes;
    for_each_loaded(sites, count, [&](size_t i, size_t site) { bytes[i] = sizes[site]; });
    std::array<uint8_t, kSieveAccesses> is_kept{};  // sampled, or spans several cache lines
    uint32_t writes = 0;
    for (size_t i = 0; i < count; ++i) {
      const uint32_t end =
          (static_cast<uint32_t>(addresses[i]) & (cache_line_bytes - 1)) + bytes[i];
      is_kept[i] = static_cast<int>(hash_of_line(addresses[i] >> shift) <= highest) |
                   static_cast<int>(end > cache_line_bytes);
      writes += sites[i] & 1;
    }
    uint64_t touches = count;
    for_each_above(is_kept.data(), count, 0, [&](size_t i) {
      const CacheLineRange range(addresses[i], bytes[i], shift);
      touches += range.last - range.first;
      range.for_each([&](uint64_t line) {
        if (hash_of_line(line) > highest) return;
        lines_.push_back(line);
        if (lines_.size() == kMaxRunTouches) measure();
      });
    });
    if (!is_counted_) return;
    counts_.reads += count - writes;
    counts_.writes += writes;
    counts_.touches += touches;
  }

  [[gnu::noinline]] void measure() {
    if (lines_.empty()) return;
    std::array<uint32_t, kMaxRunTouches> distances;
    const ReuseMeter::Run run = owner_.meter_.measure(history_, lines_, distances.data());
    if (is_counted_) {
      was_counted_.resize(history_.index.size());
      for (const uint32_t number : run.numbers) was_counted_[number] = true;
      for (size_t i = 0; i < lines_.size(); ++i) {
        const size_t reached =
            distances[i] < owner_.near_.size()
                ? owner_.near_[distances[i]]
                : std::ranges::upper_bound(owner_.reaches_, distances[i]) - owner_.reaches_.begin();
        ++counts_.reuses[reached][hash_of_line(lines_[i]) % EstimateCounts::kGroups];
      }
    }
    lines_.clear();
  }

  CurveEstimator& owner_;
  EstimateCounts& counts_;
  ReuseHistory history_;
  std::vector<bool> was_counted_;  // by CacheLineIndex number
  std::vector<uint64_t> lines_;    // sampled, and not yet measured
  bool is_counted_ = true;
};

CurveEstimator::CurveEstimator(const MemoryConfig& config, double rate, const Catalog& catalog)
    : cache_line_shift_(std::countr_zero(config.cache_line_bytes)),
      highest_hash_(static_cast<uint32_t>(std::llround(std::ldexp(rate, 32)) - 1)),
      near_(kMaxRunTouches),
      sizes_(catalog) {
  for (const uint64_t lines : estimated_sizes(config, rate))
    reaches_.push_back(std::llround(static_cast<double>(lines) * rate));
  for (size_t distance = 0; distance < near_.size(); ++distance)
    near_[distance] = std::ranges::upper_bound(reaches_, distance) - reaches_.begin();
  counts_.reuses.resize(reaches_.size() + 1);
}

std::unique_ptr<AccessSink> CurveEstimator::begin_image(const ImageInfo& /*image*/) {
  return std::make_unique<Sink>(*this);
}

void EstimateCounts::merge(const EstimateCounts& more) {
  reads += more.reads;
  writes += more.writes;
  touches += more.touches;
  sampled_lines += more.sampled_lines;
  sampled_images += more.sampled_images;
  most_lines = std::max(most_lines, more.most_lines);
  reuses.resize(std::max(reuses.size(), more.reuses.size()));
  for (size_t i = 0; i < more.reuses.size(); ++i) {
    for (size_t group = 0; group < kGroups; ++group) reuses[i][group] += more.reuses[i][group];
  }
}

// Misses are scaled by the rate rather than by the sample's share of the touches. One hot cache
// line in the sample can change that share many times over, although it hardly ever misses.
EstimateReport summarise(const MemoryConfig& config, double rate, const EstimateCounts& counts) {
  const auto scaled = [&](double sampled) {
    return static_cast<uint64_t>(
        std::min(std::round(sampled / rate), static_cast<double>(counts.touches)));
  };
  EstimateReport report{rate,
                        config.cache_line_bytes,
                        config.caches,
                        counts.reads,
                        counts.writes,
                        counts.touches,
                        0,
                        counts.sampled_images,
                        counts.sampled_lines,
                        scaled(static_cast<double>(counts.sampled_lines)),
                        {}};
  const std::vector<uint64_t> sizes = estimated_sizes(config, rate);
  std::array<uint64_t, EstimateCounts::kGroups> groups{};
  for (size_t reached = counts.reuses.size(); reached-- > 0;) {
    for (size_t group = 0; group < groups.size(); ++group)
      groups[group] += counts.reuses[reached][group];
    report.sampled_touches = std::accumulate(groups.begin(), groups.end(), uint64_t{0});
    if (reached == 0) break;
    const auto sum = static_cast<double>(report.sampled_touches);
    double squares = 0;
    for (const uint64_t misses : groups)
      squares += std::pow(static_cast<double>(misses) - sum / groups.size(), 2);
    const double error = std::sqrt(squares * groups.size() / (groups.size() - 1) * (1 - rate));
    report.miss_curve.push_back({sizes[reached - 1], scaled(sum), scaled(error)});
  }
  std::ranges::reverse(report.miss_curve);
  add_error_of_sizes(report.miss_curve, rate);

  // Past the first power of two that holds the footprint and every reuse, keep only cache sizes.
  const uint64_t cold = report.miss_curve.empty() ? 0 : report.miss_curve.back().misses;
  bool has_ended = false;
  EstimatedCurve kept;
  for (const EstimateReport::Point& point : report.miss_curve) {
    const auto is_its_size = [&](const CacheShape& cache) {
      return cache.size_bytes / config.cache_line_bytes == point.lines;
    };
    if (!has_ended || std::ranges::any_of(config.caches, is_its_size)) kept.push_back(point);
    has_ended |= std::has_single_bit(point.lines) && point.lines >= report.footprint_lines &&
                 point.misses == cold;
  }
  report.miss_curve = std::move(kept);
  return report;
}

}  // namespace footfall
