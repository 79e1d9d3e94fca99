#include "compat/totals.h"

#include "base/text.h"
#include "compat/number_set.h"
#include "memory/locality/hyperloglog.h"

namespace footfall {

class TotalsCounter::Sink final : public AccessSink {
 public:
  Sink(TotalsCounter& owner, ImageInfo image) : owner_(owner), image_(std::move(image)) {
    if (owner.hll_bits_) estimate_.emplace(*owner.hll_bits_);
  }

  void accept(const AccessBatch& batch) override {
    if (!batch.counted || batch.size() == 0) return;
    const uint32_t* const sizes = owner_.sizes_.current();
    const unsigned shift = std::countr_zero(owner_.totals_.cache_line_bytes);
    lines_.clear();
    for (size_t i = 0; i < batch.size(); ++i) {
      const uint32_t size = sizes[batch.sites[i]];
      const size_t direction = is_write(batch.sites[i]) ? 1 : 0;
      const CacheLineRange range(batch.addresses[i], size, shift);
      ++owner_.by_size_[direction][size];
      owner_.touches_[direction] += range.last - range.first + 1;
      range.for_each([&](uint64_t line) { lines_.push_back(line); });
      if (lines_.size() >= kMostLines) add_lines();
    }
    add_lines();
    owner_.times_.add(batch);
    accesses_ += batch.size();
  }

  void end_thread(ThreadId /*thread*/) override {}

  void finish() override {
    if (accesses_ == 0) return;
    RunTotals& totals = owner_.totals_;
    ++totals.images;
    totals.footprint_lines = totals.footprint_lines.value_or(0) + footprint_.count();
    if (estimate_) totals.estimated_footprint_lines += estimate_->estimate();
    totals.has_sizes &= image_.has_sizes;
    owner_.has_clock_ &= image_.time_unit == TimeUnit::kMicroseconds;
    if (accesses_ > owner_.largest_image_ && !image_.command.empty()) {
      owner_.largest_image_ = accesses_;
      totals.name = base_name(image_.command[0]);
    }
  }

 private:
  static constexpr size_t kMostLines = 4096;

  void add_lines() {
    footprint_.add(lines_);
    if (estimate_) {
      for (const uint64_t line : lines_) estimate_->add(line);
    }
    lines_.clear();
  }

  TotalsCounter& owner_;
  ImageInfo image_;
  NumberSet footprint_;
  std::optional<SizedHyperLogLog> estimate_;
  std::vector<uint64_t> lines_;
  uint64_t accesses_ = 0;
};

TotalsCounter::TotalsCounter(const Catalog& catalog, uint32_t cache_line_bytes,
                             std::optional<unsigned> hll_bits)
    : sizes_(catalog), hll_bits_(hll_bits) {
  totals_.cache_line_bytes = cache_line_bytes;
  totals_.footprint_lines = 0;
  for (std::vector<uint64_t>& counts : by_size_) counts.resize(kMaxAccessBytes + 1);
}

std::unique_ptr<AccessSink> TotalsCounter::begin_image(const ImageInfo& image) {
  return std::make_unique<Sink>(*this, image);
}

RunTotals TotalsCounter::totals() const {
  const auto direction = [](const std::vector<uint64_t>& by_size) {
    RunTotals::Direction sum;
    for (uint32_t size = 1; size < by_size.size(); ++size) {
      sum.accesses += by_size[size];
      sum.sizes[size_class(size)] += by_size[size];
    }
    if (sum.accesses > 0) sum.commonest_size = std::ranges::max_element(by_size) - by_size.begin();
    return sum;
  };
  RunTotals totals = totals_;
  totals.reads = direction(by_size_[0]);
  totals.writes = direction(by_size_[1]);
  totals.reads.touches = touches_[0];
  totals.writes.touches = touches_[1];
  if (has_clock_ && times_.last > times_.first) totals.microseconds = times_.last - times_.first;
  return totals;
}

RunTotals totals_of(const SeriesSummary& series) {
  const auto direction = [](uint64_t accesses, const SizeCounts& sizes) {
    const size_t commonest = std::ranges::max_element(sizes) - sizes.begin();
    const bool is_known = sizes[commonest] > 0 && commonest + 1 < kSizeClasses;
    return RunTotals::Direction{accesses, sizes,
                                is_known ? std::optional(1U << commonest) : std::nullopt};
  };
  RunTotals totals;
  totals.name = series.info.command;
  totals.reads = direction(series.reads, series.read_sizes);
  totals.writes = direction(series.writes, series.write_sizes);
  totals.cache_line_bytes = series.info.cache_line_bytes;
  TimeRange times = series.times;
  times.add(series.info.start_time);
  // A window is stamped at its end, so the duration is unknown if the start time is missing.
  if (times.first != 0 && times.last > times.first) totals.microseconds = times.last - times.first;
  return totals;
}

}  // namespace footfall
