#include "formats/ffr/timeline_chunks.h"

#include <utility>

#include "formats/ffr/chunk_queue.h"
#include "formats/ffr/sections.h"

namespace footfall::ffr {

namespace {

using TimelineKind = TimelineEvent::Kind;

constexpr size_t kFullTimelineChunkBytes = 2 << 20;

// An event starts with its kind and these. The start or end of a system call is never in an
// interrupt, and uses that bit to say that its number follows.
enum TimelineTag : uint8_t {
  kHasContext = 32,
  kIsUser = 64,
  kIsInInterrupt = 128,
  kHasNumber = 128
};

enum TimelineField : uint8_t {
  kWithSubject = 1,
  kWithText = 2,
  kWithSuccessor = 4,  // the state, the next thread and its name
  kWithProcess = 8,
  kWithBytes = 16,
  kWithFunction = 32,
  kWithAddress = 64,
};

uint8_t fields_of(TimelineKind kind, bool has_number) {
  using enum TimelineEvent::Kind;
  switch (kind) {
    // clang-format off
    case kCall: case kReturn: return kWithFunction;
    case kSwitch: return kWithSubject | kWithText | kWithSuccessor;
    case kWaking: case kWoken: case kRename: case kWakerStack: case kCommand: return kWithSubject | kWithText;
    case kFork: return kWithSubject | kWithText | kWithProcess;
    case kSyscallEnter: return kWithText | (has_number ? kWithAddress : 0);
    case kSyscallExit: return has_number ? kWithBytes : 0;
    case kWaitStack: return kWithSubject | kWithText | kWithSuccessor | kWithAddress;
    case kTransfers: return kWithSubject | kWithText | kWithBytes | kWithAddress;
    case kInterrupt: case kBeginRegion: case kEndRegion: return kWithText;
    case kSample: return kWithText | kWithBytes;
    default: return 0;
      // clang-format on
  }
}

bool is_system_call(TimelineKind kind) {
  return kind == TimelineKind::kSyscallEnter || kind == TimelineKind::kSyscallExit;
}

uint64_t coded_id(std::optional<uint32_t> id) { return id ? *id + uint64_t{1} : 0; }

std::optional<uint32_t> read_id(ByteReader& in) {
  const uint64_t coded = in.varint(uint64_t{UINT32_MAX} + 1);
  return coded != 0 ? std::optional<uint32_t>(coded - 1) : std::nullopt;
}

class TimelineChunkWriter final : public TimelineWriter {
 public:
  TimelineChunkWriter(ChunkQueue& queue, uint64_t nanoseconds)
      : queue_(queue), nanoseconds_(static_cast<int64_t>(nanoseconds)) {}

  uint32_t host(const std::string& /*name*/) override { return 0; }
  bool wants_fields() const override { return false; }
  void add_discarded(uint64_t events) override { chunk_.discarded += events; }

  void add(const TimelineEvent& event) override {
    ByteWriter& out = chunk_.events;
    if (out.size() == 0) chunk_.first_time = event.time_ns;
    const bool has_context = event.cpu != chunk_.cpu || event.tid != chunk_.tid ||
                             event.pid != chunk_.pid || event.thread_name != chunk_.thread_name;
    const bool has_number = is_system_call(event.kind) && (event.address != 0 || event.bytes != 0);
    out.fixed<uint8_t>(static_cast<uint8_t>(event.kind) | (has_context ? kHasContext : 0) |
                       (event.is_user ? kIsUser : 0) |
                       (event.is_in_interrupt ? kIsInInterrupt : 0) |
                       (has_number ? kHasNumber : 0));
    chunk_.times.varint(event.time_ns - std::exchange(chunk_.time, event.time_ns));
    if (has_context) write_context(event);
    const uint8_t fields = fields_of(event.kind, has_number);
    fields == kWithFunction ? write_function(event) : write_fields(event, fields);
    if (out.size() + chunk_.times.size() > kFullTimelineChunkBytes) submit();
  }

  void reach(int64_t time_ns) override {
    if (chunk_.events.size() > 0 && time_ns - chunk_.first_time > nanoseconds_) submit();
  }

  void finish() override { submit(); }

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  struct Chunk {
    ByteWriter events;
    ByteWriter times;
    uint64_t discarded = 0;
    int64_t first_time = 0;
    int64_t time = 0;
    uint32_t cpu = kNoCpu;
    std::optional<uint32_t> tid;
    std::optional<uint32_t> pid;
    std::string thread_name;
    std::unordered_map<std::string, uint32_t, Hash, std::equal_to<>> texts;
    std::vector<uint32_t> functions;  // each one's number here, plus 1
    uint32_t function_count = 0;
  };

  void write_text(std::string_view text) {
    text = text.substr(0, kMaxTextBytes);
    if (const auto found = chunk_.texts.find(text); found != chunk_.texts.end())
      return chunk_.events.varint(found->second);
    chunk_.events.varint(chunk_.texts.size());
    chunk_.events.text(text);
    chunk_.texts.emplace(text, chunk_.texts.size());
  }

  void write_context(const TimelineEvent& event) {
    chunk_.events.varint((chunk_.cpu = event.cpu) + 1U);
    chunk_.events.varint(coded_id(chunk_.tid = event.tid));
    chunk_.events.varint(coded_id(chunk_.pid = event.pid));
    write_text(chunk_.thread_name = event.thread_name);
  }

  void write_function(const TimelineEvent& event) {
    if (event.address >= chunk_.functions.size()) chunk_.functions.resize(event.address + 1);
    uint32_t& number = chunk_.functions[event.address];
    if (number != 0) return chunk_.events.varint(number - 1);
    chunk_.events.varint(chunk_.function_count);
    number = ++chunk_.function_count;
    write_text(event.text);
    write_text(event.detail);
  }

  void write_fields(const TimelineEvent& event, uint8_t fields) {
    ByteWriter& out = chunk_.events;
    if ((fields & kWithSubject) != 0) out.varint(event.subject + 1U);
    if ((fields & kWithText) != 0) write_text(event.text);
    if ((fields & kWithSuccessor) != 0) {
      out.varint(static_cast<uint8_t>(event.state));
      out.varint(event.next + 1U);
      write_text(event.detail);
    }
    if ((fields & kWithProcess) != 0) out.varint(coded_id(event.subject_pid));
    if ((fields & kWithBytes) != 0) out.varint(event.bytes);
    if ((fields & kWithAddress) != 0) out.varint(event.address);
  }

  void submit() {
    ByteWriter head;
    head.varint(chunks_++);
    head.varint(chunk_.discarded);
    queue_.submit(ChunkType::kTimeline, {head.take(), chunk_.events.take(), chunk_.times.take()});
    chunk_ = {};
  }

  ChunkQueue& queue_;
  int64_t nanoseconds_;
  uint64_t chunks_ = 0;
  Chunk chunk_;
};

}  // namespace

std::unique_ptr<TimelineWriter> make_timeline_writer(ChunkQueue& queue,
                                                     uint64_t chunk_nanoseconds) {
  return std::make_unique<TimelineChunkWriter>(queue, chunk_nanoseconds);
}

TimelineChunkReader::TimelineChunkReader(TimelineSink& sink) : sink_(sink), host_(sink.host("")) {
  sink.note_own_recording();
}

void TimelineChunkReader::give(const TimelineEvent& event) {
  if (event.time_ns < now_.value_or(0)) throw BadData("its timeline goes back in time");
  now_ = event.time_ns;
  if (event.kind == TimelineKind::kGapStart || event.kind == TimelineKind::kGapEnd) {
    if (event.is_user) throw BadData("it has a gap in user space");
    uint32_t& open = open_gaps_[event.cpu];
    if (event.kind == TimelineKind::kGapEnd && open == 0) return;
    open += event.kind == TimelineKind::kGapStart ? 1 : -1;
  }
  sink_.add(event);
}

void TimelineChunkReader::bridge_gap(int64_t until) {
  if (!now_ || until < *now_) return;
  for (const bool is_user : {false, true})
    sink_.add({TimelineKind::kGapStart, is_user, host_, kNoCpu, now_.value_or(0)});
  for (auto [cpu, open] : std::exchange(open_gaps_, {})) {
    while (open-- > 0) sink_.add({TimelineKind::kGapEnd, false, host_, cpu, until});
  }
  for (const bool is_user : {false, true})
    sink_.add({TimelineKind::kGapEnd, is_user, host_, kNoCpu, until});
}

void TimelineChunkReader::read(std::span<const std::string_view> sections) {
  using Named = decltype(functions_)::const_iterator;
  ByteReader head(sections[kTimelineHead]);
  const uint64_t number = head.varint();
  if (number < next_chunk_) throw BadData("its timeline goes back in time");
  sink_.add_discarded(head.varint());
  ByteReader in(sections[kTimelineEvents]);
  ByteReader times(sections[kTimelineTimes]);
  std::vector<std::string_view> texts;
  std::vector<Named> functions;
  const auto text = [&] {
    return numbered(in, texts, [&] { return in.bytes(in.varint(kMaxTextBytes)); });
  };
  const auto define_function = [&]() -> Named {
    const std::string_view name = text();
    if (name.empty()) throw BadData("a function has no name");
    return functions_.try_emplace({std::string(name), std::string(text())}, functions_.size() + 1)
        .first;
  };

  TimelineEvent event{.host = host_};
  for (bool follows_gap = number != next_chunk_; !in.empty();) {
    const auto tag = in.fixed<uint8_t>();
    if (tag % kHasContext > static_cast<uint8_t>(TimelineKind::kTransfers))
      throw BadData("an event is of an unknown kind");
    event.time_ns += times.varint<int64_t>(INT64_MAX / 2 - event.time_ns);
    if ((tag & kHasContext) != 0) {
      event.cpu = in.varint<uint32_t>() - 1;
      event.tid = read_id(in);
      event.pid = read_id(in);
      event.thread_name = text();
    }
    event.text = event.detail = {};
    event.address = event.bytes = 0;
    event.kind = static_cast<TimelineKind>(tag % kHasContext);
    event.is_user = (tag & kIsUser) != 0;
    event.is_in_interrupt = (tag & kIsInInterrupt) != 0 && !is_system_call(event.kind);
    const uint8_t fields = fields_of(event.kind, (tag & kHasNumber) != 0);
    if ((fields & kWithFunction) != 0) {
      const auto& [names, id] = *numbered(in, functions, define_function);
      event.text = names.first;
      event.detail = names.second;
      event.address = id;
    }
    if ((fields & kWithSubject) != 0) event.subject = in.varint<uint32_t>() - 1;
    if ((fields & kWithText) != 0) event.text = text();
    if ((fields & kWithSuccessor) != 0) {
      event.state = static_cast<TimelineEvent::State>(
          in.varint(static_cast<uint8_t>(TimelineEvent::State::kDead)));
      event.next = in.varint<uint32_t>() - 1;
      event.detail = text();
    }
    if ((fields & kWithProcess) != 0) event.subject_pid = read_id(in);
    if ((fields & kWithBytes) != 0) event.bytes = in.varint();
    if ((fields & kWithAddress) != 0) event.address = in.varint();
    if (std::exchange(follows_gap, false)) bridge_gap(event.time_ns);
    give(event);
  }
  next_chunk_ = number + 1;
}

}  // namespace footfall::ffr
