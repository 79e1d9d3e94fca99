#include "model/image_expander.h"

namespace footfall {

ImageExpander::ImageExpander(AccessConsumer& next, const ImageInfo& image,
                             const ImageExpander* parent, const Catalog* catalog)
    : next_(next.begin_image(image)), sizes_from_(catalog) {
  if (parent == nullptr) return;
  batch_.may_share = has_shared_memory_ = parent->has_shared_memory_;
  next_->inherit(*parent->next_, parent->batch_.time);
}

void ImageExpander::define(BlockId id, const Block& block) {
  constexpr size_t kEach = AccessGroup::kAccesses;
  if (id >= firsts_.size()) {
    firsts_.grow(id + size_t{1}, {});
    further_.resize(id + size_t{1});
  }
  AccessGroup& first = firsts_[id];
  const uint32_t further = block.accesses.empty() ? 0 : (block.accesses.size() - 1) / kEach;
  if (further > further_[id].count) {
    further_[id] = {static_cast<uint32_t>(more_.size()), further};
    more_.grow(more_.size() + further);
  }
  const uint32_t more = further_[id].start;
  first = AccessGroup{.accesses = static_cast<uint16_t>(block.accesses.size()),
                      .retired = block.retired,
                      .record_words = block.record_words};
  if (const uint64_t header = record_header(id, block.record_words);
      further == 0 && block.record_words <= AccessGroup::kShortWords &&
      header < AccessGroup::kNotShort)
    first.short_header = header;
  std::fill_n(more_.data() + more, further, AccessGroup{});

  for (size_t i = 0; i < block.accesses.size(); ++i) {
    AccessGroup& group = i < kEach ? first : more_[more + i / kEach - 1];
    const RecordedValue& address = block.accesses[i].address;
    // Word 0 is the header, a constant: taking it off here saves a test for each access.
    const uint64_t header = address.word == 0 ? record_header(id, block.record_words) : 0;
    group.offsets[i % kEach] = address.offset - header;
    group.words[i % kEach] = address.word;
    group.sites[i % kEach] = block.accesses[i].site;
    const uint32_t size =
        sizes_from_ != nullptr ? sizes_from_->site(block.accesses[i].site).size : 0;
    group.sizes[i % kEach] = size <= UINT8_MAX ? size : 0;
    if (is_write(block.accesses[i].site)) ++first.writes;
  }
}

void ImageExpander::event(const Event& event) {
  constexpr uint64_t kMicrosecondsFrom1601To1970 = 11'644'473'600'000'000;
  if (event.kind == EventKind::kThreadSwitch) {
    flush();
    batch_.thread = static_cast<ThreadId>(event.values[0]);
  } else if (event.kind == EventKind::kThreadExit) {
    flush();
    next_->end_thread(batch_.thread);
  } else if (event.kind == EventKind::kCounting) {
    flush();
    batch_.counted = event.values[0] != 0;
  } else if (event.kind == EventKind::kTime) {
    flush();
    batch_.time = event.values[0] / 1000 + kMicrosecondsFrom1601To1970;
  } else if (event.kind == EventKind::kThreadStart) {
    order({Ordering::Kind::kStart, batch_.thread, event.values[0], event.values[1]});
  } else if (event.kind == EventKind::kThreadCreate) {
    order({Ordering::Kind::kCreate, batch_.thread, event.values[0]});
    batch_.may_share = true;
  } else if (event.kind == EventKind::kThreadJoin) {
    order({Ordering::Kind::kJoin, batch_.thread, 0, event.values[0]});
  } else if (event.kind == EventKind::kGap) {
    remap(event);
    order({Ordering::Kind::kGap, batch_.thread});
  } else if (event.kind == EventKind::kFaultsDue) {
    remap(event);
  } else if (event.kind == EventKind::kMap || event.kind == EventKind::kUnmap ||
             event.kind == EventKind::kAdvise) {
    remap(event);
    // Many programs share a table of the C library's, which no process writes.
    has_shared_memory_ |= event.kind == EventKind::kMap && (event.values[3] & kMapShared) != 0 &&
                          !event.text.ends_with("/gconv-modules.cache");
    batch_.may_share |= has_shared_memory_;
  }
}

void ImageExpander::remap(const Event& event) {
  flush();
  next_->remap(event);
}

void ImageExpander::order(const Ordering& ordering) {
  flush();
  next_->order(ordering);
}

void ImageExpander::give(CodeSample sample) {
  flush();
  next_->sample(std::make_shared<CodeSample>(std::move(sample)));
}

void ImageExpander::mark(const Mark& mark) {
  flush();
  next_->mark(mark);
}

void ImageExpander::finish() {
  flush();
  next_->finish();
}

void ImageExpander::flush() {
  if (size_ == 0 && batch_.instructions == 0 && batch_.allocations.empty()) return;
  batch_.addresses = {columns_.addresses.data(), size_};
  batch_.sites = {columns_.sites.data(), size_};
  if (sizes_from_ != nullptr) batch_.sizes = {columns_.sizes.data(), size_};
  pass_on(batch_);
  size_ = 0;
  batch_.instructions = 0;
}

}  // namespace footfall
