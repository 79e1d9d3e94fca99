#include "analysis/memory/touch_splitter.h"

#include <algorithm>
#include <bit>
#include <map>

#include "base/isa.h"

namespace footfall {

using Kind = TouchParcel::Kind;
using Piece = TouchParcel::Piece;

class TouchSplitter::ImageSink final : public AccessSink {
 public:
  ImageSink(TouchSplitter& splitter, uint32_t image) : splitter_(splitter), image_(image) {}

  void accept(const AccessBatch& batch) override {
    AccessCounts& counts = splitter_.counts_;
    const auto [thread, added] = threads_.try_emplace(batch.thread, counts.threads.size());
    if (added) counts.threads.push_back({image_, batch.thread, {}});
    counts.has_instructions |= batch.instructions > 0;
    if (batch.counted) {
      uint32_t writes = 0;
      with_best_isa([&](auto) {
        uint32_t sum = 0;
        for (const SiteId site : batch.sites) sum += site & 1;
        writes = sum;
      });
      Totals& totals = counts.threads[thread->second].totals;
      totals.instructions += batch.instructions;
      totals.reads += batch.sites.size() - writes;
      totals.writes += writes;
    }
    splitter_.split(batch, {.counted = batch.counted, .image = image_, .thread = thread->second});
  }

  void end_thread(ThreadId tid) override {
    if (const auto thread = threads_.extract(tid)) {
      splitter_.add_piece({.kind = Kind::kEndThread, .image = image_, .thread = thread.mapped()});
    }
  }

  void finish() override {
    while (!threads_.empty()) end_thread(threads_.begin()->first);
    splitter_.add_piece({.kind = Kind::kEndImage, .image = image_});
  }

 private:
  TouchSplitter& splitter_;
  uint32_t image_;
  std::map<ThreadId, uint32_t> threads_;
};

TouchSplitter::TouchSplitter(const Catalog& catalog, uint32_t line_bytes, ParcelOutlet& outlet)
    : catalog_(catalog), line_shift_(std::countr_zero(line_bytes)), outlet_(outlet) {
  start_parcel();
}

std::unique_ptr<AccessSink> TouchSplitter::begin_image(const ImageInfo& image) {
  counts_.images.push_back(image);
  return std::make_unique<ImageSink>(*this, counts_.images.size() - 1);
}

void TouchSplitter::start_parcel() {
  parcel_ = &outlet_.current();
  parcel_->pieces.clear();
  parcel_->spills.clear();
  used_ = 0;
}

void TouchSplitter::link_last_run() {
  if (!parcel_->pieces.empty() && parcel_->pieces.back().kind == Kind::kRun) {
    linker_.link(*parcel_, parcel_->pieces.back());
  }
}

void TouchSplitter::flush() {
  link_last_run();
  parcel_->site_count = counts_.sites.size();
  outlet_.submit();
  start_parcel();
}

void TouchSplitter::add_piece(Piece piece) {
  if (used_ == TouchParcel::kCapacity || parcel_->pieces.size() == TouchParcel::kCapacity) flush();
  link_last_run();
  piece.start = used_;
  piece.first_spill = parcel_->spills.size();
  parcel_->pieces.push_back(piece);
}

Piece& TouchSplitter::run_with_room(const Piece& kind) {
  const Piece* last = parcel_->pieces.empty() ? nullptr : &parcel_->pieces.back();
  if (last == nullptr || last->kind != Kind::kRun || last->thread != kind.thread ||
      last->counted != kind.counted || last->touches == kMaxRunTouches ||
      used_ == TouchParcel::kCapacity) {
    add_piece(kind);
  }
  return parcel_->pieces.back();
}

void TouchSplitter::split(const AccessBatch& batch, const Piece& kind) {
  for (size_t site = counts_.sites.size(); site < catalog_.site_count(); ++site) {
    counts_.sites.push_back({0, catalog_.site(site).size - 1});
  }
  accesses_seen_ += batch.sites.size();
  for (size_t next = 0; next < batch.sites.size();) {
    const size_t done = split_whole_lines(batch, next, run_with_room(kind));
    if (done == 0) split_crossing(batch.addresses[next], batch.sites[next], kind);
    next += std::max<size_t>(done, 1);
  }
}

// Takes accesses until one crosses a line or the run is full, and says how many.
size_t TouchSplitter::split_whole_lines(const AccessBatch& batch, size_t from, Piece& run) {
  const size_t most = std::min(
      {batch.sites.size() - from, kMaxRunTouches - run.touches, TouchParcel::kCapacity - used_});
  size_t done = 0;
  with_best_isa([&done, most, addresses = &batch.addresses[from], sites = &batch.sites[from],
                 lines = &parcel_->lines[used_], out_sites = &parcel_->sites[used_],
                 tallies = counts_.sites.data(), shift = line_shift_,
                 weight = uint64_t{run.counted}](auto) {
    size_t i = 0;
    for (; i < most; ++i) {
      const SiteId site = sites[i];
      const uint64_t address = addresses[i];
      if (((address + tallies[site].last_byte) >> shift) != address >> shift) break;
      tallies[site].accesses += weight;
      lines[i] = address >> shift;
      out_sites[i] = site;
    }
    done = i;
  });
  run.touches += done;
  used_ += done;
  return done;
}

void TouchSplitter::split_crossing(uint64_t address, SiteId site, const Piece& kind) {
  AccessCounts::Site& tally = counts_.sites[site];
  tally.accesses += kind.counted ? 1 : 0;
  const uint64_t last = (address + std::min<uint64_t>(tally.last_byte, ~address)) >> line_shift_;
  for (uint64_t line = address >> line_shift_;; ++line) {
    Piece& run = run_with_room(kind);
    parcel_->lines[used_] = line;
    parcel_->sites[used_++] = site;
    ++run.touches;
    if (line == last) return;
    parcel_->spills.push_back(run.touches - 1);
    ++run.spills;
  }
}

}  // namespace footfall
