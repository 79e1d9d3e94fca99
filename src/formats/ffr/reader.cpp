#include "formats/ffr/reader.h"

#include <fmt/core.h>

#include <map>
#include <set>
#include <utility>

#include "base/text.h"
#include "formats/ffr/access_chunks.h"
#include "formats/ffr/chunks.h"
#include "formats/ffr/records.h"
#include "formats/ffr/sample_chunks.h"
#include "formats/ffr/sections.h"
#include "formats/ffr/timeline_chunks.h"

namespace footfall::ffr {

namespace {

class Reader {
 public:
  Reader(Input& input, Catalog& catalog, const Consumers& consumers, Losses& losses)
      : input_(input),
        catalog_(catalog),
        consumers_(consumers),
        losses_(losses),
        scanner_(input, losses) {}

  std::string read() {
    bool has_enough = false;
    for (std::optional<Chunk> chunk;
         !(has_enough = consumers_.has_enough()) && (chunk = scanner_.next());) {
      try {
        read_chunk(*chunk);
      } catch (const BadData& error) {
        losses_.add("damaged-chunk", fmt::format("{}: in the chunk at offset {}, {}", input_.name(),
                                                 chunk->offset, error.what()));
      }
    }
    if (!has_accesses_ && !has_samples_ && !has_timeline_ && !has_branches_ && !ended_ &&
        !has_enough) {
      throw Error(
          fmt::format("{}: expected the chunks of a footfall recording from offset {}, and "
                      "found no sound one with accesses, samples or events in its {}",
                      input_.name(), file_header().size(), counted(input_.offset(), "byte")));
    }
    if (access_chunks_) {
      access_chunks_->finish();
    } else if (!has_samples_ && !has_timeline_ && !has_branches_) {
      consumer();
    }
    if (!ended_ && !has_enough) {
      losses_.add("cut-file", fmt::format("{} stops at offset {} with no end chunk: it was cut, or "
                                          "its recorder was killed or ran out of disk",
                                          input_.name(), input_.offset()));
    }
    for (auto& [number, image] : images_) {
      if (image.sink) image.sink->finish();
    }
    return metadata_;
  }

 private:
  using Chunk = ChunkScanner::Chunk;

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

  std::string_view section(const Chunk& chunk, size_t index) {
    return scanner_.section(chunk, index, buffers_[index],
                            index == kValues ? RecordDecoder::kValuePadding : 0);
  }

  void read_chunk(const Chunk& chunk) {
    if (chunk.type == ChunkType::kExecution) return read_execution(chunk);
    if (chunk.type == ChunkType::kAccesses && consumers_.accesses) return read_accesses(chunk);
    if (chunk.type == ChunkType::kSamples && consumers_.samples) return read_samples(chunk);
    if (chunk.type == ChunkType::kTimeline && consumers_.timeline) return read_timeline(chunk);
    if (chunk.type == ChunkType::kHardwareTrace && consumers_.hardware_trace) {
      has_branches_ = true;
      return consumers_.hardware_trace({parse_choice(section(chunk, kTraceChoice)),
                                        section(chunk, kTracePreamble),
                                        section(chunk, kTraceRecords)});
    }
    if (chunk.type != ChunkType::kStart && chunk.type != ChunkType::kEnd) return;
    metadata_ = section(chunk, 0);
    if (chunk.type == ChunkType::kStart) return;
    ByteReader list(section(chunk, 1));
    for (size_t count = list.varint(kMaxLosses); count > 0; --count) {
      const std::string_view kind = list.text();
      const uint64_t times = list.varint();
      losses_.add(kind, list.text(), times);
    }
    ended_ = true;
  }

  void read_accesses(const Chunk& chunk) {
    std::array<std::string_view, kAccessSections> sections;
    for (size_t i = 0; i < sections.size(); ++i) sections[i] = section(chunk, i);
    if (!access_chunks_) {
      access_chunks_.emplace(Import{catalog_, consumers_.accesses(metadata_), losses_},
                             input_.name());
    }
    access_chunks_->read(sections, chunk.offset);
    has_accesses_ |= !sections[kSiteNumbers].empty();
  }

  void read_samples(const Chunk& chunk) {
    std::array<std::string_view, kSampleSections> sections;
    for (size_t i = 0; i < sections.size(); ++i) sections[i] = section(chunk, i);
    const auto [catalog, sink] = consumers_.samples();
    read_sample_chunk(sections, catalog, sink);
    has_samples_ = true;
  }

  void read_timeline(const Chunk& chunk) {
    if (!std::exchange(has_timeline_, true)) {
      if (TimelineSink* sink = consumers_.timeline()) timeline_.emplace(*sink);
    }
    std::array<std::string_view, kTimelineSections> sections;
    for (size_t i = 0; timeline_ && i < sections.size(); ++i) sections[i] = section(chunk, i);
    if (timeline_) timeline_->read(sections);
  }

  void read_execution(const Chunk& chunk) {
    SectionReader state(section(chunk, kState), catalog_);
    const uint64_t number = state.varint();
    const uint64_t index = state.varint();
    const auto flags = state.varint<uint32_t>();
    const uint64_t accesses_before = state.varint();
    const uint64_t accesses = state.varint();
    const uint64_t parent = state.varint();
    ImageInfo info{state.varint<uint32_t>(), {}};
    info.command.resize(state.varint(kMaxTextBytes));
    for (std::string& word : info.command) word = state.text();
    info.is_branch_trace = (flags & kIsBranchTrace) != 0;
    info.clock = std::min(static_cast<FlowClock>(flags >> kClockShift & 3), FlowClock::kTicks);

    if (!images_.contains(number)) begin_image(number, info, index == 0 ? parent : 0);
    Image& image = images_[number];
    if (!image.sink || index < image.next_chunk) throw BadData("a process goes back in time");
    if (accesses_before > image.accesses) {
      losses_.add(
          "lost-accesses",
          fmt::format("{}: {} of pid {} are lost, before offset {}", input_.name(),
                      counted(accesses_before - image.accesses, "access"), info.pid, chunk.offset),
          accesses_before - image.accesses);
    }
    const bool is_in_step = std::exchange(image.is_in_step, false) && index == image.next_chunk;
    has_accesses_ |= accesses > 0;
    image.next_chunk = index + 1;
    image.accesses = accesses_before + accesses;

    image.has_had_events = false;
    if (image.sink->wants_records()) {
      const bool with_records = !image.sink->pass_over(accesses);
      if (with_records && !is_in_step) restore(state, flags, image);
      decode(chunk, image, with_records, (flags & kHasPlaces) != 0);
      image.is_in_step = with_records;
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
    if (live_ == kMaxLiveThreads) throw BadData("too many threads and processes are alive at once");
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

  void decode(const Chunk& chunk, Image& image, bool with_records, bool has_places) {
    ExecutionSink& sink = *image.sink;
    if (with_records) {
      decoder_.start_chunk(section(chunk, kBlockIds), section(chunk, kValues));
      SectionReader places(has_places ? section(chunk, kPlaces) : "", catalog_);
      for (SectionReader blocks(section(chunk, kBlocks), catalog_); !blocks.empty();) {
        blocks.block(block_);
        if (has_places) places.places(block_);
        sink.define(decoder_.add_block(block_), block_);
      }
    }
    for (SectionReader events(section(chunk, kEvents), catalog_); !events.empty();) {
      const uint64_t records = events.varint(with_records ? decoder_.remaining() : UINT64_MAX);
      if (with_records) decoder_.execute(records, sink);
      const auto kind = events.varint<uint32_t>();
      if (kind == kSetStackEvent) {
        events.stack(frames_);
        sink.set_stack(frames_);
        continue;
      }
      const bool has_caller = kind >= kHasCaller && kind < 2 * kHasCaller;
      Event event = events.event(static_cast<EventKind>(has_caller ? kind - kHasCaller : kind));
      if (has_caller) {
        events.stack(frames_);
        event.caller = frames_.empty() ? nullptr : frames_.data();
      }
      give(image, event);
    }
    if (with_records) decoder_.execute(decoder_.remaining(), sink);
  }

  Input& input_;
  Catalog& catalog_;
  const Consumers& consumers_;
  Losses& losses_;
  ChunkScanner scanner_;
  ExecutionConsumer* consumer_ = nullptr;
  std::string metadata_;
  bool has_accesses_ = false;
  bool has_samples_ = false;
  bool has_timeline_ = false;
  bool has_branches_ = false;
  bool ended_ = false;
  size_t live_ = 0;
  std::map<uint64_t, Image> images_;
  std::optional<AccessChunkReader> access_chunks_;
  std::optional<TimelineChunkReader> timeline_;
  std::array<std::string, std::max<size_t>(kExecutionSections, kAccessSections)> buffers_;
  RecordDecoder decoder_;
  Block block_;
  std::vector<Frame> frames_;
};

}  // namespace

bool is_recording(std::string_view head) {
  const bool is_cut_in_magic = !head.empty() && kMagic.starts_with(head);
  return is_cut_in_magic || head.starts_with(kMagic) || head.find(kSyncWord) != head.npos;
}

std::string read(Input& input, Catalog& catalog, const Consumers& consumers, Losses& losses) {
  return Reader(input, catalog, consumers, losses).read();
}

}  // namespace footfall::ffr
