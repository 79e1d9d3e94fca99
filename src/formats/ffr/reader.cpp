#include "formats/ffr/reader.h"

#include <fmt/format.h>

#include <map>
#include <set>
#include <utility>

#include "base/text.h"
#include "formats/ffr/access_chunks.h"
#include "formats/ffr/chunk_feed.h"
#include "formats/ffr/labels.h"
#include "formats/ffr/sample_chunks.h"
#include "formats/ffr/sections.h"
#include "formats/ffr/timeline_chunks.h"

namespace footfall::ffr {

namespace {

class Reader {
 public:
  Reader(Input& input, Catalog& catalog, const Consumers& consumers, Losses& losses,
         const ReadOptions& options)
      : input_(input),
        catalog_(catalog),
        consumers_(consumers),
        losses_(losses),
        part_(options.part),
        scanner_(input, part_ != nullptr ? part_->offsets : std::span<const uint64_t>()),
        feed_(scanner_, losses, options.pool, options.decodes_ahead),
        ended_(part_ != nullptr && !part_->has_end) {}

  std::string read() {
    bool has_enough = false;
    for (Chunk* chunk = nullptr; !(has_enough = consumers_.has_enough()) &&
                                 (chunk = feed_.next(is_skipping_)) != nullptr;) {
      try {
        read_chunk(*chunk);
      } catch (const BadData& error) {
        losses_.add("damaged-chunk", fmt::format("{}: in the chunk at offset {}, {}", input_.name(),
                                                 chunk->offset(), error.what()));
      }
    }
    if (!has_accesses_ && !has_samples_ && !has_timeline_ && !has_branches_ && !ended_ &&
        !has_enough) {
      throw Error(
          fmt::format("{}: expected the chunks of a footfall recording from offset {}, and "
                      "found no valid one with accesses, samples or events in its {}",
                      input_.name(), file_header().size(), counted(scanner_.offset(), "byte")));
    }
    if (access_chunks_) {
      access_chunks_->finish();
    } else if (!has_samples_ && !has_timeline_ && !has_branches_) {
      consumer();
    }
    if (!ended_ && !has_enough) {
      losses_.add("cut-file", fmt::format("{} stops at offset {} with no end chunk: it was cut, or "
                                          "its recorder was killed or ran out of disk",
                                          input_.name(), scanner_.offset()));
    }
    for (auto& [number, image] : images_) {
      if (image.sink) image.sink->finish();
    }
    return metadata_;
  }

 private:
  using Chunk = OpenChunk;

  struct Image {
    std::unique_ptr<ExecutionSink> sink;  // null once it has finished
    std::set<ThreadId> threads;
    ThreadId running = 0;
    uint64_t next_chunk = 0;
    uint64_t accesses = 0;
    bool is_branch_trace = false;
    bool is_in_step = true;      // the sink has had everything up to next_chunk
    bool has_had_events = true;  // at least those of the chunk before it
  };

  ExecutionConsumer& consumer() {
    if (consumer_ == nullptr) consumer_ = &consumers_.executions(metadata_);
    return *consumer_;
  }

  void read_chunk(Chunk& chunk) {
    if (chunk.type() == ChunkType::kExecution) return read_execution(chunk);
    if (chunk.type() == ChunkType::kAccesses && consumers_.accesses) return read_accesses(chunk);
    if (chunk.type() == ChunkType::kSamples && consumers_.samples) return read_samples(chunk);
    if (chunk.type() == ChunkType::kTimeline && consumers_.timeline) return read_timeline(chunk);
    if (chunk.type() == ChunkType::kHardwareTrace && consumers_.hardware_trace) {
      has_branches_ = true;
      return consumers_.hardware_trace({parse_choice(chunk.section(kTraceChoice)),
                                        chunk.section(kTracePreamble),
                                        chunk.section(kTraceRecords)});
    }
    if (chunk.type() != ChunkType::kStart && chunk.type() != ChunkType::kEnd) return;
    metadata_ = chunk.section(0);
    if (chunk.type() == ChunkType::kStart) return;
    ByteReader list(chunk.section(1));
    for (size_t count = list.varint(kMaxLosses); count > 0; --count) {
      const std::string_view kind = list.text();
      const uint64_t times = list.varint();
      losses_.add({std::string(kind), times, std::string(list.text())});
    }
    ended_ = true;
  }

  void read_accesses(Chunk& chunk) {
    std::array<std::string_view, kAccessSections> sections;
    for (size_t i = 0; i < sections.size(); ++i) sections[i] = chunk.section(i);
    if (!access_chunks_) {
      access_chunks_.emplace(Import{catalog_, consumers_.accesses(metadata_), losses_},
                             input_.name());
    }
    access_chunks_->read(sections, chunk.offset());
    has_accesses_ |= !sections[kSiteNumbers].empty();
  }

  void read_samples(Chunk& chunk) {
    const auto [catalog, sink] = consumers_.samples();
    read_sample_chunk([&](size_t index) { return chunk.section(index); }, catalog, sink);
    has_samples_ = true;
  }

  void read_timeline(Chunk& chunk) {
    if (!std::exchange(has_timeline_, true)) {
      if (TimelineSink* sink = consumers_.timeline()) timeline_.emplace(*sink);
    }
    std::array<std::string_view, kTimelineSections> sections;
    for (size_t i = 0; timeline_ && i < sections.size(); ++i) sections[i] = chunk.section(i);
    if (timeline_) timeline_->read(sections);
  }

  void read_execution(Chunk& chunk) {
    SectionReader state(chunk.section(kState), catalog_);
    const auto [number, index, flags, accesses_before, accesses, parent] = ChunkState::read(state);
    ImageInfo info{state.varint<uint32_t>(), {}};
    info.command.resize(state.varint(kMaxTextBytes));
    for (std::string& word : info.command) word = state.text();
    info.is_branch_trace = (flags & kIsBranchTrace) != 0;
    info.clock = std::min(static_cast<FlowClock>(flags >> kClockShift & 3), FlowClock::kTicks);

    if (part_ != nullptr) info.number = number;
    if (!images_.contains(number)) begin_image(number, info, index == 0 ? parent : 0);
    Image& image = images_[number];
    if (!image.sink || index < image.next_chunk) throw BadData("a process goes back in time");
    if (accesses_before > image.accesses) {
      losses_.add("lost-accesses",
                  fmt::format("{}: {} of pid {} are lost, before offset {}", input_.name(),
                              counted(accesses_before - image.accesses, "access"), info.pid,
                              chunk.offset()),
                  accesses_before - image.accesses);
    }
    const bool is_in_step = std::exchange(image.is_in_step, false) && index == image.next_chunk;
    has_accesses_ |= accesses > 0;
    image.next_chunk = index + 1;
    image.accesses = accesses_before + accesses;

    image.has_had_events = false;
    is_skipping_ = true;
    if (image.sink->wants_records()) {
      const bool with_records = !image.sink->pass_over(accesses);
      if (with_records && !is_in_step) restore(state, flags, image);
      decode(chunk, image, with_records, flags);
      image.is_in_step = with_records;
      is_skipping_ = !with_records;
      image.has_had_events = true;
    }
    if ((flags & kIsLast) == 0) return;
    live_ -= 1 + std::exchange(image.threads, {}).size();
    std::exchange(image.sink, nullptr)->finish();
  }

  void begin_image(uint64_t number, const ImageInfo& info, uint64_t parent_plus_1) {
    add_live();
    const auto parent = images_.find(parent_plus_1 - 1);
    const bool is_at_fork = parent_plus_1 != 0 && parent != images_.end() &&
                            parent->second.has_had_events &&
                            parent->second.is_branch_trace == info.is_branch_trace;
    has_branches_ |= info.is_branch_trace;
    ExecutionConsumer& taker =
        info.is_branch_trace && consumers_.branches ? consumers_.branches(metadata_) : consumer();
    images_[number].is_branch_trace = info.is_branch_trace;
    images_[number].sink =
        taker.begin_image(info, is_at_fork ? parent->second.sink.get() : nullptr);
  }

  // Each costs the analyses memory of its own.
  void add_live() {
    if (live_ == kMaxLiveThreads)
      throw BadData("too many threads and processes are alive at once: over 16,384");
    ++live_;
  }

  void give(Image& image, const Event& event) {
    if (event.kind == EventKind::kThreadSwitch) {
      image.running = static_cast<ThreadId>(event.values[0]);
      if (!image.threads.contains(image.running)) add_live();
      image.threads.insert(image.running);
    } else if (event.kind == EventKind::kThreadExit) {
      live_ -= image.threads.erase(image.running);
    }
    image.sink->event(event);
  }

  // Tells a sink that has missed something how things stand at the start of the chunk.
  void restore(SectionReader& state, uint32_t flags, Image& image) {
    ExecutionSink& sink = *image.sink;
    give(image, {EventKind::kTime, {state.varint()}});
    const uint64_t running = state.varint<ThreadId>();
    for (size_t threads = state.varint(kMaxLiveThreads); threads > 0; --threads) {
      give(image, {EventKind::kThreadSwitch, {state.varint<ThreadId>()}});
      state.varint();  // its accesses so far
      state.stack(frames_);
      sink.set_stack(frames_);
    }
    if ((flags & kHasThread) != 0) give(image, {EventKind::kThreadSwitch, {running}});
    give(image, {EventKind::kCounting, {(flags & kIsCounted) != 0 ? 1U : 0U}});
    give(image,
         {(flags & kMarkerIsOn) != 0 ? EventKind::kRecordingStart : EventKind::kRecordingStop});
  }

  void decode(Chunk& chunk, Image& image, bool with_records, uint32_t flags) {
    const bool has_places = (flags & kHasPlaces) != 0;
    const bool has_inlined = (flags & kHasInlined) != 0;
    ExecutionSink& sink = *image.sink;
    RecordDecoder& records = chunk.records();
    if (with_records) {
      if (!chunk.is_decoded())
        records.start_chunk(chunk.section(kBlockIds), chunk.section(kValues));
      SectionReader places(has_places ? chunk.section(kPlaces) : "", catalog_);
      SectionReader inlined(has_inlined ? chunk.section(kInlined) : "", catalog_);
      BlockId id = 0;
      for (SectionReader blocks(chunk.section(kBlocks), catalog_); !blocks.empty();) {
        blocks.block(block_);
        if (has_places) places.places(block_);
        if (has_inlined) inlined.inlined(block_);
        if (!chunk.is_decoded()) records.add_block(block_);
        sink.define(++id, block_);
      }
    }
    LabelReader labels(catalog_);
    LabelId label{};
    for (SectionReader events(chunk.section(kEvents), catalog_); !events.empty();) {
      const uint64_t before = events.varint(with_records ? records.remaining() : UINT64_MAX);
      if (with_records) records.execute(before, sink);
      std::optional<Event> event = events.event(frames_);
      if (!event) {
        sink.set_stack(frames_);
      } else if (event->kind == EventKind{kLabelEvent}) {
        label = labels.read(*event);
      } else {
        event->label = std::exchange(label, {});
        give(image, *event);
      }
    }
    if (with_records) records.execute(records.remaining(), sink);
  }

  Input& input_;
  Catalog& catalog_;
  const Consumers& consumers_;
  Losses& losses_;
  const Part* part_;
  ChunkScanner scanner_;
  ChunkFeed feed_;
  bool ended_;
  bool is_skipping_ = false;
  ExecutionConsumer* consumer_ = nullptr;
  std::string metadata_;
  bool has_accesses_ = false;
  bool has_samples_ = false;
  bool has_timeline_ = false;
  bool has_branches_ = false;
  size_t live_ = 0;
  std::map<uint64_t, Image> images_;
  std::optional<AccessChunkReader> access_chunks_;
  std::optional<TimelineChunkReader> timeline_;
  Block block_;
  std::vector<Frame> frames_;
};

}  // namespace

bool is_recording(std::string_view head) {
  const bool is_cut_in_magic = !head.empty() && kMagic.starts_with(head);
  return is_cut_in_magic || head.starts_with(kMagic) || head.find(kSyncWord) != head.npos;
}

std::string read(Input& input, Catalog& catalog, const Consumers& consumers, Losses& losses,
                 const ReadOptions& options) {
  return Reader(input, catalog, consumers, losses, options).read();
}

}  // namespace footfall::ffr
