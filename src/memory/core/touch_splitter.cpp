#include "memory/core/touch_splitter.h"

#include <algorithm>
#include <bit>
#include <map>

#include "base/isa.h"

namespace footfall {

using Piece = TouchParcel::Piece;

class TouchSplitter::ImageSink final : public AccessSink {
 public:
  ImageSink(TouchSplitter& splitter, uint32_t image)
      : splitter_(splitter), image_(image), has_outcomes_(splitter.has_details_) {}

  void accept(const AccessBatch& batch) override {
    for_each_thread_stretch(batch,
                            [this](const AccessBatch& stretch) { count_and_split(stretch); });
  }

  void end_thread(ThreadId tid) override {
    if (const auto thread = threads_.extract(tid)) {
      const ImageInfo& info = splitter_.counts_.images[image_];
      splitter_.add_piece(
          {.kind = TouchParcel::Kind::kEndThread,
           .image = image_,
           .thread = thread.mapped(),
           .image_place = info.input + std::max(image_, static_cast<uint32_t>(info.number))});
    }
  }

  void mark(const Mark& mark) override {
    has_outcomes_ = true;
    splitter_.add_piece({.kind = TouchParcel::Kind::kMark,
                         .image = image_,
                         .thread = number_of(mark.thread),
                         .mark = mark});
  }

  void finish() override {
    while (!threads_.empty()) end_thread(threads_.begin()->first);
    splitter_.add_piece({.kind = TouchParcel::Kind::kEndImage, .image = image_});
  }

 private:
  uint32_t number_of(ThreadId tid) {
    std::vector<AccessCounts::Thread>& all = splitter_.counts_.threads;
    const auto [thread, added] = threads_.try_emplace(tid, all.size());
    if (added) all.push_back({image_, tid, {}});
    return thread->second;
  }

  void count_and_split(const AccessBatch& batch) {
    AccessCounts& counts = splitter_.counts_;
    const uint32_t thread = number_of(batch.thread);
    counts.has_instructions |= batch.instructions > 0;
    if (batch.counted) {
      uint32_t writes = 0;
      with_best_isa([&](auto) {
        uint32_t sum = 0;
        for (const SiteId site : batch.sites) sum += site & 1;
        writes = sum;
      });
      Totals& totals = counts.threads[thread].totals;
      totals.instructions += batch.instructions;
      totals.reads += batch.sites.size() - writes;
      totals.writes += writes;
    }
    splitter_.split(batch, {.counted = batch.counted,
                            .image = image_,
                            .thread = thread,
                            .segment = batch.segment,
                            .has_outcomes = has_outcomes_});
  }

  TouchSplitter& splitter_;
  uint32_t image_;
  bool has_outcomes_;  // outcomes are needed for causes and for regions
  std::map<ThreadId, uint32_t> threads_;
};

TouchSplitter::TouchSplitter(const Catalog& catalog, const MemoryConfig& config,
                             ParcelSink& parcels, uint32_t input)
    : catalog_(catalog),
      cache_line_shift_(std::countr_zero(config.cache_line_bytes)),
      has_details_(config.explains),
      input_(input),
      parcels_(parcels) {
  start_parcel();
}

std::unique_ptr<AccessSink> TouchSplitter::begin_image(const ImageInfo& image) {
  counts_.images.push_back(image);
  counts_.images.back().input = input_;
  return std::make_unique<ImageSink>(*this, counts_.images.size() - 1);
}

void TouchSplitter::start_parcel() {
  parcel_ = &parcels_.current();
  parcel_->pieces.clear();
  parcel_->spills.clear();
  if (has_details_ && !parcel_->detail_columns)
    parcel_->detail_columns = std::make_unique<TouchParcel::DetailColumns>();
  used_ = 0;
}

void TouchSplitter::flush() {
  parcel_->site_count = sites_.size();
  parcels_.submit();
  start_parcel();
}

[[gnu::noinline]] void TouchSplitter::add_piece(Piece piece) {
  if (used_ == TouchParcel::kCapacity || parcel_->pieces.size() == TouchParcel::kCapacity) flush();
  piece.start = used_;
  piece.first_spill = parcel_->spills.size();
  parcel_->pieces.push_back(piece);
}

Piece& TouchSplitter::run_with_room(const Piece& kind) {
  const Piece* last = parcel_->pieces.empty() ? nullptr : &parcel_->pieces.back();
  if (last == nullptr || last->kind != TouchParcel::Kind::kRun || last->thread != kind.thread ||
      last->counted != kind.counted || last->segment != kind.segment ||
      last->touches == kMaxRunTouches || used_ == TouchParcel::kCapacity) {
    add_piece(kind);
  }
  return parcel_->pieces.back();
}

void TouchSplitter::put_counts(MemoryCounts& out) {
  std::vector<uint64_t> reads(sites_.size());
  std::vector<uint64_t> writes(sites_.size());
  for (SiteId site = 0; site < sites_.size(); ++site)
    (is_write(site) ? writes : reads)[site] = sites_[site].accesses;
  out.sites.set("reads", 0, std::move(reads));
  out.sites.set("writes", 0, std::move(writes));
  out.accesses = std::move(counts_);
}

void TouchSplitter::split(const AccessBatch& batch, const Piece& kind) {
  for (size_t site = sites_.size(); site < catalog_.site_count(); ++site) {
    sites_.push_back({0, catalog_.site(site).size - 1});
  }
  accesses_seen_ += batch.sites.size();
  for (size_t at = 0; at < batch.sites.size(); at += kStepAccesses) {
    const AccessBatch step = batch.slice(at, std::min(kStepAccesses, batch.sites.size() - at));
    with_best_isa([this, &step, &kind](auto) { split_step(step, kind); });
  }
}

inline void TouchSplitter::split_step(const AccessBatch& step, const Piece& kind) {
  const size_t count = step.size();
  const uint64_t* const addresses = step.addresses.data();
  const SiteId* const sites = step.sites.data();
  uint16_t* __restrict const last_bytes = last_bytes_.data();
  SiteState* const states = sites_.data();
  const uint64_t weight = kind.counted ? 1 : 0;
  const auto count_access = [&](size_t i) {
    SiteState& site = states[sites[i]];
    last_bytes[i] = site.last_byte;
    site.accesses += weight;
  };
  // The parcel's memory was last used by another core. This loop has time to prefetch it.
  const size_t room = std::min(count, TouchParcel::kCapacity - used_);
  const uint64_t* const lines = parcel_->lines.data() + used_;
  const SiteId* const out_sites = parcel_->sites.data() + used_;
  const PathId* const paths = has_details_ ? &parcel_->detail_columns->paths[used_] : out_sites;
  size_t at = 0;
  for (; at + 16 <= room; at += 16) {
    __builtin_prefetch(lines + at, 1);
    __builtin_prefetch(lines + at + 8, 1);
    __builtin_prefetch(out_sites + at, 1);
    __builtin_prefetch(paths + at, 1);
#pragma GCC unroll 16
    for (size_t i = 0; i < 16; ++i) count_access(at + i);
  }
  for (; at < count; ++at) count_access(at);

  std::array<uint8_t, kStepAccesses + 64> crosses;
  std::fill_n(&crosses[count / 64 * 64], 64, 0);
  const uint32_t line_end = (1U << cache_line_shift_) - 1;
  const auto classify = [&, shift = part_shift(line_end + 1)](auto with_details) {
    uint8_t* __restrict const offsets = offsets_.data();
    uint8_t* __restrict const extents = extents_.data();
    for (size_t i = 0; i < count; ++i) {
      const uint32_t start = static_cast<uint32_t>(addresses[i]) & line_end;
      const uint32_t last = start + last_bytes[i];
      crosses[i] = last > line_end ? 1 : 0;
      if constexpr (with_details) {
        offsets[i] = start >> shift;
        extents[i] = (last >> shift) - (start >> shift);
      }
    }
  };
  has_details_ ? classify(std::true_type{}) : classify(std::false_type{});
  size_t next = 0;
  for_each_above(crosses.data(), count, 0, [&](size_t i) {
    add_whole(step, next, i, kind);
    add_crossing(step, i, kind);
    next = i + 1;
  });
  add_whole(step, next, count, kind);
}

// Appends accesses that each lie within one cache line.
inline void TouchSplitter::add_whole(const AccessBatch& step, size_t first, size_t end,
                                     const Piece& kind) {
  while (first < end) {
    Piece& run = run_with_room(kind);
    const size_t count =
        std::min({end - first, kMaxRunTouches - run.touches, TouchParcel::kCapacity - used_});
    const uint64_t* const addresses = &step.addresses[first];
    uint64_t* __restrict const lines = &parcel_->lines[used_];
    const unsigned shift = cache_line_shift_;
    for (size_t i = 0; i < count; ++i) lines[i] = addresses[i] >> shift;
    std::copy_n(&step.sites[first], count, &parcel_->sites[used_]);
    if (has_details_) add_details(step, first, count);
    run.touches += count;
    used_ += count;
    first += count;
  }
}

inline void TouchSplitter::add_details(const AccessBatch& step, size_t first, size_t count) {
  TouchParcel::DetailColumns& columns = *parcel_->detail_columns;
  std::copy_n(&offsets_[first], count, &columns.offsets[used_]);
  std::copy_n(&extents_[first], count, &columns.extents[used_]);
  if (!step.paths.empty()) std::copy_n(&step.paths[first], count, &columns.paths[used_]);
  if (step.paths.empty()) std::fill_n(&columns.paths[used_], count, 0);
}

inline void TouchSplitter::add_crossing(const AccessBatch& step, size_t index, const Piece& kind) {
  const uint64_t line_end = (uint64_t{1} << cache_line_shift_) - 1;
  const uint64_t last =
      step.addresses[index] + std::min<uint64_t>(last_bytes_[index], ~step.addresses[index]);
  for (uint64_t address = step.addresses[index];; address = (address | line_end) + 1) {
    const uint64_t stop = std::min(last, address | line_end);
    Piece& run = run_with_room(kind);
    parcel_->lines[used_] = address >> cache_line_shift_;
    parcel_->sites[used_] = step.sites[index];
    if (has_details_) {
      TouchParcel::DetailColumns& columns = *parcel_->detail_columns;
      const unsigned shift = part_shift(1U << cache_line_shift_);
      columns.offsets[used_] =
          address == step.addresses[index] ? offsets_[index] : RunDetails::kContinued;
      columns.extents[used_] = (stop >> shift) - (address >> shift);
      columns.paths[used_] = step.paths.empty() ? 0 : step.paths[index];
    }
    ++used_;
    ++run.touches;
    if (stop == last) return;
    parcel_->spills.push_back(run.touches - 1);
    ++run.spills;
  }
}

}  // namespace footfall
