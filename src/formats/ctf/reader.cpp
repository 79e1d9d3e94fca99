#include "formats/ctf/reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <queue>
#include <set>
#include <unordered_map>

#include "base/error.h"
#include "base/text.h"
#include "formats/ctf/event_decoder.h"
#include "formats/ctf/graph.h"

namespace footfall::ctf {

namespace {

using Kind = TimelineEvent::Kind;

// One trace, in all its pieces.
struct Source {
  std::string name;
  std::vector<std::string> folders;
  int64_t offset = 0;

  bool is_described = false;
  bool is_user = false;
  uint32_t host = 0;
  std::optional<uint32_t> pid{};
  std::string kernel_release{};
  size_t open_streams = 0;
  std::optional<std::pair<int64_t, int64_t>> span{};
};

std::string setting_of(const bt_trace* trace, const char* name) {
  const bt_value* value = bt_trace_borrow_environment_entry_value_by_name_const(trace, name);
  if (value == nullptr) return "";
  return bt_value_is_string(value) != 0 ? bt_value_string_get(value)
                                        : std::to_string(bt_value_integer_signed_get(value));
}

class Merger {
 public:
  Merger(std::vector<Source>& sources, TimelineSink& sink, Losses& losses)
      : sources_(sources), sink_(sink), losses_(losses) {}

  void run(Streams& streams) {
    cursors_.reserve(streams.size());
    for (const std::unique_ptr<Stream>& stream : streams) {
      ++sources_[stream->source()].open_streams;
      cursors_.push_back({stream.get(), &sources_[stream->source()]});
    }
    using Entry = std::tuple<int64_t, bool, size_t>;  // at one time, the kernel's come first
    std::priority_queue<Entry, std::vector<Entry>, std::greater<>> order;
    const auto entry_of = [&](size_t i) {
      return Entry(cursors_[i].time, cursors_[i].source->is_user, i);
    };
    for (size_t i = 0; i < cursors_.size(); ++i) {
      if (advance(cursors_[i])) order.push(entry_of(i));
    }
    while (!order.empty()) {
      const size_t i = std::get<2>(order.top());
      order.pop();
      bool has_more = false;
      do {
        deliver(cursors_[i]);
      } while ((has_more = advance(cursors_[i])) && (order.empty() || entry_of(i) < order.top()));
      if (has_more) order.push(entry_of(i));
    }
    check_overlap();
  }

 private:
  struct Cursor {
    Stream* stream;
    Source* source;
    std::string name{};
    uint32_t cpu = kNoCpu;
    int64_t shift = 0;
    bool has_clock = false;

    // What is next: the start or end of a gap, or else the event.
    int64_t time = INT64_MIN;
    Kind gap = Kind::kOther;
    const bt_event* event = nullptr;
    int64_t event_time = 0;
    std::optional<int64_t> gap_start{};
    std::optional<int64_t> gap_end{};
    bool has_ended = false;
    bool is_in_gap = false;
  };

  void begin_stream(Cursor& cursor, const bt_stream* stream) {
    const bt_trace* trace = bt_stream_borrow_trace_const(stream);
    const char* path = bt_stream_get_name(stream);
    Source& source = *cursor.source;
    cursor.name = source.name + "/" + std::string(base_name(path != nullptr ? path : ""));
    if (!std::exchange(source.is_described, true)) {
      source.is_user = setting_of(trace, "domain") != "kernel";
      source.host = sink_.host(setting_of(trace, "hostname") + setting_of(trace, "host"));
      source.kernel_release = setting_of(trace, "kernel_release") + setting_of(trace, "release");
      if (const std::optional<uint64_t> pid = parse_count(setting_of(trace, "vpid")))
        source.pid = *pid;
    }
    const bt_clock_class* clock =
        bt_stream_class_borrow_default_clock_class_const(bt_stream_borrow_class_const(stream));
    cursor.has_clock = clock != nullptr;
    if (clock == nullptr) return losses_.add("skipped-file", cursor.name + " has no clock");
    // LTTng names its clock after the boot, and estimates its start anew for each trace.
    int64_t start = 0;
    if (bt_clock_class_cycles_to_ns_from_origin(clock, 0, &start) !=
        BT_CLOCK_CLASS_CYCLES_TO_NS_FROM_ORIGIN_STATUS_OK)
      bt_current_thread_clear_error();
    cursor.shift = source.offset;
    if (const uint8_t* id = bt_clock_class_get_uuid(clock); id != nullptr)
      cursor.shift +=
          clock_starts_.try_emplace({source.host, std::string(id, id + 16)}, start).first->second -
          start;
  }

  static int64_t time_of(const Cursor& cursor, const bt_clock_snapshot* snapshot) {
    constexpr int64_t kFar = INT64_MAX / 2;
    int64_t time = 0;
    if (bt_clock_snapshot_get_ns_from_origin(snapshot, &time) ==
        BT_CLOCK_SNAPSHOT_GET_NS_FROM_ORIGIN_STATUS_OK)
      return std::clamp(time, -kFar, kFar) + cursor.shift;
    bt_current_thread_clear_error();
    return cursor.time;
  }

  // A loss is known only to lie between the ends of two packets.
  void add_gap(Cursor& cursor, const bt_clock_snapshot* start, const bt_clock_snapshot* end) {
    if (!cursor.is_in_gap && !cursor.gap_start)
      cursor.gap_start = start != nullptr ? time_of(cursor, start) : cursor.time;
    cursor.gap_end = std::max(cursor.gap_end.value_or(INT64_MIN),
                              end != nullptr ? time_of(cursor, end) : cursor.time);
  }

  void take_loss(Cursor& cursor, const bt_message* message, bool is_of_packets) {
    uint64_t count = 0;
    const bool is_counted = (is_of_packets ? bt_message_discarded_packets_get_count
                                           : bt_message_discarded_events_get_count)(
                                message, &count) == BT_PROPERTY_AVAILABILITY_AVAILABLE;
    const std::string what = is_of_packets ? "a packet of events"
                             : is_counted  ? "an event"
                                           : "an unknown number of events";
    losses_.add("lost-events",
                cursor.source->name + ": the tracer discarded " + what + "; give it larger buffers",
                is_counted ? count : 1);
    if (is_counted && !is_of_packets) sink_.add_discarded(count);
    const bt_stream_class* type = bt_stream_borrow_class_const(
        is_of_packets ? bt_message_discarded_packets_borrow_stream_const(message)
                      : bt_message_discarded_events_borrow_stream_const(message));
    if (is_of_packets &&
        bt_stream_class_discarded_packets_have_default_clock_snapshots(type) != 0) {
      add_gap(cursor,
              bt_message_discarded_packets_borrow_beginning_default_clock_snapshot_const(message),
              bt_message_discarded_packets_borrow_end_default_clock_snapshot_const(message));
    } else if (!is_of_packets &&
               bt_stream_class_discarded_events_have_default_clock_snapshots(type) != 0) {
      add_gap(cursor,
              bt_message_discarded_events_borrow_beginning_default_clock_snapshot_const(message),
              bt_message_discarded_events_borrow_end_default_clock_snapshot_const(message));
    } else {
      add_gap(cursor, nullptr, nullptr);
    }
  }

  void read_to_event(Cursor& cursor) {
    while (const bt_message* message = cursor.stream->next()) {
      const bt_message_type type = bt_message_get_type(message);
      if (type == BT_MESSAGE_TYPE_EVENT && cursor.has_clock) {
        cursor.event = bt_message_event_borrow_event_const(message);
        cursor.event_time =
            time_of(cursor, bt_message_event_borrow_default_clock_snapshot_const(message));
        if (cursor.event_time < cursor.time)
          losses_.add(
              "bad-timestamp",
              cursor.name + ": an event is older than the one before it, and is moved up to that");
        return;
      }
      if (type == BT_MESSAGE_TYPE_STREAM_BEGINNING)
        begin_stream(cursor, bt_message_stream_beginning_borrow_stream_const(message));
      if (type == BT_MESSAGE_TYPE_DISCARDED_EVENTS || type == BT_MESSAGE_TYPE_DISCARDED_PACKETS)
        take_loss(cursor, message, type == BT_MESSAGE_TYPE_DISCARDED_PACKETS);
      if (type != BT_MESSAGE_TYPE_PACKET_BEGINNING) continue;
      if (const bt_field* context = bt_packet_borrow_context_field_const(
              bt_message_packet_beginning_borrow_packet_const(message)))
        cursor.cpu =
            integer_in(bt_field_structure_borrow_member_field_by_name_const(context, "cpu_id"))
                .value_or(kNoCpu);
    }
    cursor.has_ended = true;
    if (cursor.stream->damage().empty()) return;
    losses_.add("damaged-record", cursor.name + " is damaged, and the rest of it is unread: " +
                                      cursor.stream->damage());
    if (!cursor.is_in_gap && !cursor.gap_start) cursor.gap_start = cursor.time;
    cursor.gap_end.reset();
  }

  // False at its end.
  bool advance(Cursor& cursor) {
    if (cursor.event == nullptr && !cursor.has_ended) read_to_event(cursor);
    const int64_t event_time = cursor.event != nullptr ? cursor.event_time : INT64_MAX;
    int64_t time = event_time;
    cursor.gap = Kind::kOther;
    if (cursor.gap_start) {
      cursor.gap = Kind::kGapStart;
      time = std::min(std::exchange(cursor.gap_start, std::nullopt).value_or(0), event_time);
      cursor.is_in_gap = true;
    } else if (cursor.gap_end && *cursor.gap_end <= event_time) {
      cursor.gap = Kind::kGapEnd;
      time = std::exchange(cursor.gap_end, std::nullopt).value_or(0);
      cursor.is_in_gap = false;
    } else if (cursor.event == nullptr) {
      end_stream(cursor);
      return false;
    }
    cursor.time = std::max(cursor.time, time);
    return true;
  }

  // Nothing is known of the time until that host's next trace.
  void end_stream(const Cursor& cursor) {
    Source& source = *cursor.source;
    const auto comes_later = [&](const Source& other) {
      return other.open_streams > 0 && !other.span && other.host == source.host && !other.is_user;
    };
    if (--source.open_streams > 0 || source.is_user || !source.span ||
        std::ranges::none_of(sources_, comes_later))
      return;
    for (const Kind kind : {Kind::kGapStart, Kind::kGapEnd})
      sink_.add({kind, false, source.host, kNoCpu, source.span->second});
  }

  void deliver(Cursor& cursor) {
    Source& source = *cursor.source;
    TimelineEvent out{cursor.gap,  source.is_user, source.host, cursor.cpu,
                      cursor.time, std::nullopt,   source.pid};
    if (cursor.gap == Kind::kOther) {
      const bt_event* event = std::exchange(cursor.event, nullptr);
      const bt_event_class* type = bt_event_borrow_class_const(event);
      auto decoder = decoders_.find(type);
      if (decoder == decoders_.end())
        decoder = decoders_
                      .try_emplace(type, event, source.is_user, source.kernel_release,
                                   sink_.wants_fields())
                      .first;
      decoder->second.decode(event, out);
      source.span = {source.span ? source.span->first : out.time_ns, out.time_ns};
    }
    sink_.add(out);
  }

  void check_overlap() {
    for (const Source& user : sources_) {
      bool has_kernel = false;
      bool overlaps = false;
      for (const Source& kernel : sources_) {
        if (!user.is_user || kernel.is_user || kernel.host != user.host || !user.span ||
            !kernel.span)
          continue;
        has_kernel = true;
        overlaps |=
            user.span->first <= kernel.span->second && kernel.span->first <= user.span->second;
      }
      if (has_kernel && !overlaps)
        losses_.add("unaligned-trace", user.name +
                                           " shares no time with its host's kernel trace; if their "
                                           "clocks differ, give --clock-offset");
    }
  }

  std::vector<Source>& sources_;
  TimelineSink& sink_;
  Losses& losses_;
  std::vector<Cursor> cursors_;
  std::map<std::pair<uint32_t, std::string>, int64_t> clock_starts_;  // by host and clock
  std::unordered_map<const bt_event_class*, EventDecoder> decoders_;
};

bool lies_under(const std::string& name, const std::string& path) {
  const std::string whole = std::filesystem::path(name).lexically_normal();
  std::string start = std::filesystem::path(path).lexically_normal();
  if (start.ends_with('/')) start.pop_back();
  return whole.starts_with(start) &&
         (whole.size() == start.size() || whole[start.size()] == '/' || whole[start.size()] == ':');
}

std::vector<Source> group(const std::vector<Trace>& traces, const ClockOffsets& offsets) {
  std::vector<Source> sources;
  std::map<std::string, size_t> by_identity;
  for (const Trace& trace : traces) {
    const std::string identity = traces.size() > 1 ? identity_of(trace.folder) : "";
    const size_t index = identity.empty()
                             ? sources.size()
                             : by_identity.try_emplace(identity, sources.size()).first->second;
    if (index == sources.size()) sources.push_back({trace.name, {}});
    sources[index].folders.push_back(trace.folder);
    for (const auto& [path, nanoseconds] : offsets) {
      if (lies_under(trace.name, path)) sources[index].offset = nanoseconds;
    }
  }
  return sources;
}

std::string merge(const std::vector<Trace>& traces, const ClockOffsets& offsets, TimelineSink& sink,
                  Losses& losses) {
  std::vector<Source> sources = group(traces, offsets);
  std::vector<std::vector<std::string>> folders;
  folders.reserve(sources.size());
  for (const Source& source : sources) folders.push_back(source.folders);
  return with_streams(folders,
                      [&](Streams& streams) { Merger(sources, sink, losses).run(streams); });
}

}  // namespace

void read(std::vector<Trace> traces, const ClockOffsets& offsets, TimelineSink& sink,
          Losses& losses) {
  std::set<std::string> seen;
  std::erase_if(traces, [&](const Trace& trace) { return !seen.insert(trace.folder).second; });
  for (const auto& offset : offsets) {
    if (std::ranges::none_of(
            traces, [&](const Trace& trace) { return lies_under(trace.name, offset.first); }))
      throw UsageError("--clock-offset: no trace among the inputs lies under " + offset.first);
  }
  if (merge(traces, offsets, sink, losses).empty()) return;

  // Nothing has been given to the sink yet.
  const auto trial = [](const std::string& folder) {
    return with_streams({{folder}}, [](Streams&) {});
  };
  Copies copies;
  std::vector<Trace> sound;
  std::vector<std::string> refusals;
  for (const Trace& trace : traces) {
    try {
      sound.push_back(trial(trace.folder).empty() ? trace : copies.mend(trace, trial, losses));
    } catch (const Error& error) {
      refusals.emplace_back(error.what());
    }
  }
  if (sound.empty()) throw Error(refusals.at(0));
  for (const std::string& refusal : refusals) losses.add("skipped-file", refusal);
  if (const std::string problem = merge(sound, offsets, sink, losses); !problem.empty())
    throw Error(sound[0].name + " cannot be read with the other traces: " + problem);
}

}  // namespace footfall::ctf
