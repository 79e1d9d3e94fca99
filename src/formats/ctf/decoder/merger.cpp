#include "formats/ctf/decoder/merger.h"

#include <algorithm>
#include <queue>
#include <unordered_map>

#include "base/text.h"
#include "formats/ctf/decoder/event_decoder.h"
#include "model/losses.h"

namespace footfall::ctf {

namespace {

// A source, and how far it has been read.
struct OpenSource {
  const Source* request;
  uint32_t index;
  std::optional<Origin> origin;
  size_t open_streams = 0;
  std::optional<std::pair<int64_t, int64_t>> span{};  // of its events
  int64_t end = INT64_MIN;                            // of its last packet

  bool is_user() const { return origin && origin->is_user; }
  bool shares_host_with(const OpenSource& other) const {
    return origin && other.origin && origin->host == other.origin->host;
  }
};

std::string setting_of(const bt_trace* trace, const char* name) {
  const bt_value* value = bt_trace_borrow_environment_entry_value_by_name_const(trace, name);
  if (value == nullptr) return "";
  return bt_value_is_string(value) != 0 ? bt_value_string_get(value)
                                        : std::to_string(bt_value_integer_signed_get(value));
}

Origin origin_of(const bt_trace* trace) {
  return {setting_of(trace, "hostname") + setting_of(trace, "host"),
          setting_of(trace, "domain") != "kernel",
          setting_of(trace, "kernel_release") + setting_of(trace, "release"),
          parse_count(setting_of(trace, "vpid"))};
}

class Merger {
 public:
  Merger(const Request& request, Sender& sender)
      : wants_fields_(request.wants_fields), sender_(sender), clock_starts_(request.clock_starts) {
    for (const Source& source : request.sources)
      sources_.push_back({&source, static_cast<uint32_t>(sources_.size()), source.origin});
  }

  void run(Streams& streams) {
    cursors_.reserve(streams.size());
    for (const std::unique_ptr<Stream>& stream : streams) {
      ++sources_[stream->source()].open_streams;
      cursors_.push_back({stream.get(), &sources_[stream->source()]});
    }
    using Entry = std::tuple<int64_t, bool, size_t>;  // at one time, the kernel's come first
    std::priority_queue<Entry, std::vector<Entry>, std::greater<>> order;
    const auto entry_of = [&](size_t i) {
      return Entry(cursors_[i].time, cursors_[i].source->is_user(), i);
    };
    for (size_t i = 0; i < cursors_.size(); ++i) {
      if (advance(cursors_[i])) order.push(entry_of(i));
    }
    open_gaps_of_lost_streams();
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
    for (const Loss& loss : losses_.list())
      sender_.send(Record::kLoss, loss.kind, loss.count, loss.detail);
  }

 private:
  using Kind = TimelineEvent::Kind;

  struct Cursor {
    Stream* stream;
    OpenSource* source;
    std::string name{};
    __int128_t shift = 0;

    // These are for a repaired trace. The times are the trace's own, without the shift.
    bool has_holes = false;
    std::vector<int64_t> holes{};  // those that are still to come, the latest first
    std::optional<int64_t> last_message_ns{};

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
    const char* path = bt_stream_get_name(stream);
    OpenSource& source = *cursor.source;
    cursor.name = source.request->name + "/" + std::string(base_name(path != nullptr ? path : ""));
    if (!source.origin) {
      source.origin = origin_of(bt_stream_borrow_trace_const(stream));
      sender_.send(Record::kOrigin, source.index, *source.origin);
    }
    const std::string& host = source.origin->host;
    const bt_clock_class* clock = cursor.stream->clock();
    if (clock == nullptr) return losses_.add("skipped-file", cursor.name + " has no clock");
    // LTTng names its clock after the boot, and estimates its start anew for each trace.
    int64_t start = 0;
    if (bt_clock_class_cycles_to_ns_from_origin(clock, 0, &start) !=
        BT_CLOCK_CLASS_CYCLES_TO_NS_FROM_ORIGIN_STATUS_OK)
      bt_current_thread_clear_error();
    cursor.shift = source.request->offset_ns;
    if (const std::string id = identity_of(clock); !id.empty()) {
      const auto [known, is_new] = clock_starts_.try_emplace({host, id}, start);
      if (is_new) sender_.send(Record::kClock, std::pair(host, id), start);
      cursor.shift += __int128_t{known->second} - start;
    }
  }

  static int64_t shifted(const Cursor& cursor, std::optional<int64_t> time) {
    if (!time) return cursor.time;
    return static_cast<int64_t>(
        std::clamp<__int128_t>(*time + cursor.shift, -kFarthestNs, kFarthestNs));
  }

  static void add_gap(Cursor& cursor, std::optional<int64_t> start, std::optional<int64_t> end) {
    if (!cursor.is_in_gap && !cursor.gap_start) cursor.gap_start = shifted(cursor, start);
    cursor.gap_end = std::max(cursor.gap_end.value_or(INT64_MIN), shifted(cursor, end));
  }

  // A loss is known only to lie between the ends of two packets.
  static void add_gap(Cursor& cursor, const bt_clock_snapshot* start,
                      const bt_clock_snapshot* end) {
    add_gap(cursor, nanoseconds_of(start), nanoseconds_of(end));
  }

  // A hole is a gap from the last message before it to the first one after it.
  static void follow_holes(Cursor& cursor, const bt_message* message) {
    const std::optional<int64_t> time = cursor.stream->time_of(message);
    if (!time) return;
    if (!cursor.last_message_ns) {
      for (const Hole& hole : cursor.source->request->holes) {
        if (hole.stream_class == cursor.stream->class_id() && hole.cpu == cursor.stream->cpu())
          cursor.holes.push_back(hole.after_ns);
      }
      std::ranges::sort(cursor.holes, std::greater<>());
      cursor.has_holes = !cursor.holes.empty();
    }
    for (; !cursor.holes.empty() && cursor.holes.back() < *time; cursor.holes.pop_back())
      add_gap(cursor, cursor.last_message_ns, time);
    cursor.last_message_ns = time;
  }

  void open_gaps_of_lost_streams() {
    for (const OpenSource& source : sources_) {
      for (const uint32_t cpu : source.request->lost_cpus) {
        if (source.origin)
          sender_.send_event({Kind::kGapStart, source.is_user(), source.index, cpu, INT64_MIN});
      }
    }
  }

  void take_loss(Cursor& cursor, const bt_message* message, bool is_of_packets) {
    uint64_t count = 0;
    const bool is_counted = (is_of_packets ? bt_message_discarded_packets_get_count
                                           : bt_message_discarded_events_get_count)(
                                message, &count) == BT_PROPERTY_AVAILABILITY_AVAILABLE;
    const std::string what = is_of_packets ? "a packet of events"
                             : is_counted  ? "an event"
                                           : "an unknown number of events";
    const Source& source = *cursor.source->request;
    const bool may_be_damage = is_of_packets && (cursor.has_holes || !source.lost_cpus.empty());
    losses_.add("lost-events",
                may_be_damage
                    ? source.name + ": " + what + " was damaged, or the tracer discarded it"
                    : source.name + ": the tracer discarded " + what + "; give it larger buffers",
                is_counted ? count : 1);
    if (is_counted && !is_of_packets) sender_.send(Record::kDiscarded, count);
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
      add_gap(cursor, std::nullopt, std::nullopt);
    }
  }

  void read_to_event(Cursor& cursor) {
    while (const bt_message* message = cursor.stream->next()) {
      const bt_message_type type = bt_message_get_type(message);
      if (!cursor.source->request->holes.empty()) follow_holes(cursor, message);
      if (type == BT_MESSAGE_TYPE_EVENT && cursor.stream->clock() != nullptr) {
        cursor.event = bt_message_event_borrow_event_const(message);
        cursor.event_time = shifted(
            cursor, nanoseconds_of(bt_message_event_borrow_default_clock_snapshot_const(message)));
        if (cursor.event_time < cursor.time)
          losses_.add(
              "bad-timestamp",
              cursor.name +
                  ": an event is older than the one before it, and is given that event's time");
        return;
      }
      if (type == BT_MESSAGE_TYPE_PACKET_END)
        cursor.source->end =
            std::max(cursor.source->end, shifted(cursor, cursor.stream->time_of(message)));
      if (type == BT_MESSAGE_TYPE_STREAM_BEGINNING)
        begin_stream(cursor, bt_message_stream_beginning_borrow_stream_const(message));
      if (type == BT_MESSAGE_TYPE_DISCARDED_EVENTS || type == BT_MESSAGE_TYPE_DISCARDED_PACKETS)
        take_loss(cursor, message, type == BT_MESSAGE_TYPE_DISCARDED_PACKETS);
    }
    cursor.has_ended = true;
    if (cursor.holes.empty()) return;
    add_gap(cursor, cursor.last_message_ns, std::nullopt);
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

  // After a host's kernel trace, the states of its threads are unknown until its next one.
  void end_stream(const Cursor& cursor) {
    OpenSource& source = *cursor.source;
    if (--source.open_streams > 0 || source.is_user() || !source.span) return;
    bool has_later = false;
    bool has_other = false;
    for (const OpenSource& other : sources_) {
      if (other.open_streams == 0 || other.is_user() || !other.shares_host_with(source)) continue;
      has_other = true;
      has_later |= !other.span;
    }
    if (has_later) forget_states(source, source.span->second);
    if (!has_other) ended_kernels_.push_back(&source);
  }

  // A user-space trace may go on after the kernel's has stopped.
  void check_kernel_lasts(const OpenSource& user, int64_t time) {
    const auto ended = std::ranges::find_if(ended_kernels_, [&](const OpenSource* kernel) {
      return time > kernel->end && kernel->shares_host_with(user);
    });
    if (ended == ended_kernels_.end()) return;
    forget_states(**ended, time);
    ended_kernels_.erase(ended);
  }

  void forget_states(const OpenSource& kernel, int64_t time) {
    for (const Kind kind : {Kind::kGapStart, Kind::kGapEnd})
      sender_.send_event({kind, false, kernel.index, kNoCpu, time});
  }

  void deliver(Cursor& cursor) {
    OpenSource& source = *cursor.source;
    if (!source.origin) throw BadData("a stream has events before its beginning");
    const Origin& origin = *source.origin;
    TimelineEvent out{cursor.gap,  origin.is_user, source.index, cursor.stream->cpu(),
                      cursor.time, std::nullopt,   origin.pid};
    if (cursor.gap == Kind::kOther) {
      const bt_event* event = std::exchange(cursor.event, nullptr);
      const bt_event_class* type = bt_event_borrow_class_const(event);
      auto decoder = decoders_.find(type);
      if (decoder == decoders_.end())
        decoder =
            decoders_.try_emplace(type, event, origin.is_user, origin.kernel_release, wants_fields_)
                .first;
      decoder->second.decode(event, out);
      if (!ended_kernels_.empty()) check_kernel_lasts(source, out.time_ns);
      source.end = std::max(source.end, out.time_ns);
      source.span = {source.span ? source.span->first : out.time_ns, out.time_ns};
    }
    sender_.send_event(out);
  }

  void check_overlap() {
    for (const OpenSource& user : sources_) {
      bool has_kernel = false;
      bool overlaps = false;
      for (const OpenSource& kernel : sources_) {
        if (!user.is_user() || kernel.is_user() || !kernel.shares_host_with(user) || !user.span ||
            !kernel.span)
          continue;
        has_kernel = true;
        overlaps |=
            user.span->first <= kernel.span->second && kernel.span->first <= user.span->second;
      }
      if (has_kernel && !overlaps)
        losses_.add("unaligned-trace", user.request->name +
                                           " shares no time with its host's kernel trace; if their "
                                           "clocks differ, give --clock-offset");
    }
  }

  bool wants_fields_;
  Sender& sender_;
  ClockStarts clock_starts_;
  std::vector<OpenSource> sources_;
  Losses losses_;
  std::vector<Cursor> cursors_;
  std::vector<const OpenSource*> ended_kernels_;
  std::unordered_map<const bt_event_class*, EventDecoder> decoders_;
};

}  // namespace

void merge(const Request& request, Streams& streams, Sender& sender) {
  Merger(request, sender).run(streams);
}

}  // namespace footfall::ctf
