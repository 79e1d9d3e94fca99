#include "formats/ffr/writer.h"

#include <map>
#include <utility>

#include "formats/ffr/access_chunks.h"
#include "formats/ffr/chunk_queue.h"
#include "formats/ffr/labels.h"
#include "formats/ffr/sections.h"
#include "model/allocation_sites.h"
#include "model/call_stack.h"

namespace footfall::ffr {

namespace {

constexpr size_t kFirstChunkRecords = 4 << 10;
constexpr size_t kFullSectionBytes = 4 << 20;

// One process image's chunks. Each has its own block numbers, names and predictions.
class ImageWriter final : public ExecutionSink {
 public:
  struct Shared {
    Catalog& catalog;
    const Writer::Limits& limits;
    ChunkQueue& queue;
    uint64_t& accesses;
  };

  ImageWriter(const Shared& shared, uint32_t number, ImageInfo info, ImageWriter* parent)
      : shared_(shared),
        number_(number),
        info_(std::move(info)),
        parent_(parent != nullptr ? parent->number_ + 1 : 0) {
    if (parent != nullptr) parent->close_chunk(0);  // so that a reader, too, has it at the fork
    // An empty chunk at once, so that a reader meets images in the order that they began.
    open_chunk();
    close_chunk(0);
    if (parent == nullptr) return;
    const std::span<const Frame> frames = parent->thread_->stack.frames();
    inherited_stack_.assign(frames.begin(), frames.end());
    if (parent->marker_is_on_) event({EventKind::kRecordingStart});
  }

  void define(BlockId id, const Block& block) override { records_.define(id, block); }

  void execute(std::span<const uint64_t> records) override {
    const uint64_t* record = records.data();
    const uint64_t* const end = record + records.size();
    while (record != end && wants_records()) {
      if (const Block* block = records_.adopt(record, end)) {
        blocks_.block(*block);
        places_.places(*block);
        has_inlined_ |= inlined_.inlined(*block);
        has_places_ |= !block->places.empty() || has_inlined_;
      }
      uint64_t accesses = 0;
      record = records_.encode(record, end, thread_->stack, accesses);
      chunk_accesses_ += accesses;
      thread_->accesses += accesses;
      shared_.accesses += accesses;
      close_if_full();
    }
  }

  void event(const Event& event) override {
    // With its caller, an allocation can be understood without decoding any records.
    const bool has_caller = names_caller(event);
    const AllocationSite site = has_caller ? sites_.site_of(event, thread_->stack.frames())
                                           : AllocationSite{{}, event.label};
    if (site.label != LabelId{}) {
      begin_event(kLabelEvent);
      labels_.write(site.label, shared_.catalog, events_);
    }
    begin_event(static_cast<uint32_t>(event.kind) + (has_caller ? kHasCaller : 0));
    events_.event(event);
    if (has_caller) events_.stack({&site.caller, 1}, 1);
    follow(event);
    close_if_full();
  }

  void set_stack(std::span<const Frame> frames) override {
    begin_event(kSetStackEvent);
    events_.stack(frames, kMaxFrames);
    thread_->stack.assign(frames);
    close_if_full();
  }

  void finish() override { close_chunk(kIsLast); }

  bool wants_records() const override { return !shared_.queue.has_failed(); }

 private:
  struct Thread {
    uint64_t accesses = 0;
    CallStack stack;
  };

  void begin_event(uint32_t kind) {
    events_.varint(records_.record_count() -
                   std::exchange(records_at_last_event_, records_.record_count()));
    events_.varint(kind);
  }

  // Keeps the state that each chunk starts with.
  void follow(const Event& event) {
    switch (event.kind) {
      case EventKind::kThreadSwitch:
        running_ = static_cast<ThreadId>(event.values[0]);
        thread_ = &threads_[*running_];
        if (!inherited_stack_.empty()) set_stack(std::exchange(inherited_stack_, {}));
        break;
      case EventKind::kThreadExit:
        if (running_) threads_.erase(*running_);
        running_.reset();
        thread_ = &no_thread_;
        break;
      case EventKind::kTime:
        time_ = event.values[0];
        if (opened_at_ == 0) opened_at_ = time_;
        break;
      case EventKind::kCounting:
        counted_ = event.values[0] != 0;
        break;
      case EventKind::kRecordingStart:
      case EventKind::kRecordingStop:
        marker_is_on_ = event.kind == EventKind::kRecordingStart;
        break;
      default:
        thread_->stack.follow(event);
    }
  }

  void close_if_full() {
    // An image's first chunks are smaller, so that a short recording that is cut still gives some.
    const size_t most =
        std::min(shared_.limits.records, kFirstChunkRecords << std::min<uint64_t>(2 * chunks_, 16));
    if (records_.record_count() >= most || records_.block_count() == kMaxChunkBlocks ||
        std::max({records_.value_bytes(), blocks_.weight(), places_.weight(), inlined_.weight(),
                  events_.weight()}) >= kFullSectionBytes ||
        (time_ >= opened_at_ && time_ - opened_at_ >= shared_.limits.nanoseconds)) {
      close_chunk(0);
    }
  }

  void open_chunk() {
    state_ = blocks_ = places_ = inlined_ = events_ = SectionWriter(shared_.catalog);
    has_places_ = has_inlined_ = false;
    labels_.start_chunk();
    records_.start_chunk();
    records_at_last_event_ = 0;
    accesses_before_ += std::exchange(chunk_accesses_, 0);
    opened_at_ = time_;

    opening_flags_ = (counted_ ? kIsCounted : 0U) | (running_ ? kHasThread : 0U) |
                     (marker_is_on_ ? kMarkerIsOn : 0U);
    state_.varint(time_);
    state_.varint(running_.value_or(0));
    state_.varint(threads_.size());
    for (const auto& [tid, thread] : threads_) {
      state_.varint(tid);
      state_.varint(thread.accesses);
      state_.stack(thread.stack.frames(), kMaxFrames / threads_.size());
    }
  }

  void close_chunk(uint32_t flags) {
    ByteWriter head;
    head.varint(number_);
    head.varint(chunks_++);
    head.varint(flags | opening_flags_ | (has_places_ ? kHasPlaces : 0U) |
                (has_inlined_ ? kHasInlined : 0U) | (info_.is_branch_trace ? kIsBranchTrace : 0U) |
                static_cast<uint32_t>(info_.clock) << kClockShift);
    head.varint(accesses_before_);
    head.varint(chunk_accesses_);
    head.varint(parent_);
    head.varint(info_.pid);
    head.varint(info_.command.size());
    for (const std::string& word : info_.command) head.text(word);
    head.bytes(state_.take());
    std::vector<std::string> last;
    if (has_places_) last.push_back(places_.take());
    if (has_inlined_) last.push_back(inlined_.take());
    shared_.queue.submit(ChunkType::kExecution, {head.take(), blocks_.take(), events_.take()},
                         records_.sections(), std::move(last));
    open_chunk();
  }

  Shared shared_;
  uint32_t number_;
  ImageInfo info_;
  uint32_t parent_;  // its number plus 1

  SiteFinder sites_{shared_.catalog};
  std::map<ThreadId, Thread> threads_;
  Thread no_thread_;
  Thread* thread_ = &no_thread_;
  std::optional<ThreadId> running_;
  std::vector<Frame> inherited_stack_;
  uint64_t time_ = 0;
  bool counted_ = true;
  bool marker_is_on_ = false;
  uint64_t chunks_ = 0;
  uint64_t accesses_before_ = 0;

  // The open chunk.
  SectionWriter state_{shared_.catalog};
  SectionWriter blocks_{shared_.catalog};
  SectionWriter places_{shared_.catalog};
  SectionWriter inlined_{shared_.catalog};
  bool has_places_ = false;
  bool has_inlined_ = false;
  SectionWriter events_{shared_.catalog};
  LabelWriter labels_;
  RecordEncoder records_;
  uint32_t opening_flags_ = 0;
  uint64_t opened_at_ = 0;
  uint64_t chunk_accesses_ = 0;
  size_t records_at_last_event_ = 0;
};

}  // namespace

Writer::Writer(Catalog& catalog, std::string_view metadata, Output output, Limits limits)
    : catalog_(catalog), limits_(limits), queue_(std::make_unique<ChunkQueue>(std::move(output))) {
  queue_->submit(ChunkType::kStart, {std::string(metadata)});
}

Writer::~Writer() = default;

std::unique_ptr<ExecutionSink> Writer::begin_image(const ImageInfo& image, ExecutionSink* parent) {
  return std::make_unique<ImageWriter>(ImageWriter::Shared{catalog_, limits_, *queue_, accesses_},
                                       images_++, image, static_cast<ImageWriter*>(parent));
}

std::unique_ptr<AccessSink> Writer::begin_image(const ImageInfo& image) {
  return make_access_writer(catalog_, *queue_, images_++, image, accesses_);
}

SampleSink& Writer::samples(const SampleCatalog& catalog) {
  // Samples are few, and each chunk repeats their names.
  if (!samples_) samples_ = make_sample_writer(catalog, *queue_, 4 * limits_.nanoseconds);
  return *samples_;
}

TimelineSink& Writer::timeline() {
  if (!timeline_) timeline_ = make_timeline_writer(*queue_, limits_.nanoseconds);
  return *timeline_;
}

void Writer::hardware_trace(const TracePart& part) {
  queue_->submit(ChunkType::kHardwareTrace, {coded_choice(part.choice), std::string(part.preamble),
                                             std::string(part.records)});
}

void Writer::finish(std::string_view metadata, const Losses& losses) {
  if (samples_) samples_->finish();
  if (timeline_) timeline_->finish();
  ByteWriter list;
  list.varint(losses.list().size());
  for (const Loss& loss : losses.list()) {
    list.text(loss.kind);
    list.varint(loss.count);
    list.text(loss.detail);
  }
  queue_->submit(ChunkType::kEnd, {std::string(metadata), list.take()});
  queue_->finish();
}

std::string Writer::failure() const { return queue_->failure(); }
uint64_t Writer::bytes_written() const { return queue_->bytes_written(); }

}  // namespace footfall::ffr
