// What footfall and its CTF decoder say to each other.
//
// On a damaged trace libbabeltrace2 may abort, divide by zero, loop or take all memory, so it runs
// in a program of its own, footfall-ctf. That program is executed and not just forked, because the
// caller may be Python or an MPI rank, whose other threads hold locks.
//
// The decoder reads one Request from its standard input. It answers on kReplyDescriptor with
// blocks: each is its size in 32 bits, and then whole records. Both ends are of one build.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "base/packing.h"
#include "model/timeline.h"

namespace footfall::ctf {

constexpr int kReplyDescriptor = 3;

// What a trace's metadata says of where it was recorded.
struct Origin {
  std::string host;
  bool is_user = false;
  std::string kernel_release;
  std::optional<uint32_t> pid;

  auto packed_fields() { return std::tie(host, is_user, kernel_release, pid); }
};

// The stream that some packets belong to, and the times that they cover on the trace's own clock.
struct Extent {
  uint64_t stream_class = 0;
  uint32_t cpu = kNoCpu;
  int64_t first_ns = 0;
  int64_t last_ns = 0;
};

// Damaged packets were taken out of this stream, just before its first message after `after_ns`.
struct Hole {
  uint64_t stream_class = 0;
  uint32_t cpu = kNoCpu;
  int64_t after_ns = 0;
};

// One trace. It has several folders if it was rotated.
struct Source {
  std::string name;
  std::vector<std::string> folders;
  int64_t offset_ns = 0;
  std::optional<Origin> origin{};
  std::vector<Hole> holes{};
  std::vector<uint32_t> lost_cpus{};  // of the streams of which nothing can be read

  auto packed_fields() { return std::tie(name, folders, offset_ns, origin, holes, lost_cpus); }
};

// When each clock started, by its host and its id.
using ClockStarts = std::map<std::pair<std::string, std::string>, int64_t>;

struct Request {
  enum class Task : uint8_t {
    kMerge,     // send the events of all sources, in the order of time
    kCheck,     // decode all of one source, and send only its extent
    kIdentify,  // send what the pieces of a rotated trace share, for each source in turn
  };

  Task task{};
  std::vector<Source> sources{};
  ClockStarts clock_starts{};
  bool wants_fields = false;
  bool is_repaired = false;  // a step back in time is then a loss, and no longer a failure

  auto packed_fields() { return std::tie(task, sources, clock_starts, wants_fields, is_repaired); }
};

// Beside each record is what follows it.
enum class Record : uint8_t {
  kStarted,    // whether its library reads CTF 2
  kOpened,     // nothing
  kOrigin,     // the index of a source, and its Origin
  kClock,      // a key of ClockStarts, and its value
  kEvent,      // a TimelineEvent, whose `host` is the index of its source
  kDiscarded,  // a number of events
  kLoss,       // the kind, count and detail of a Loss
  kExtent,     // an Extent
  kIdentity,   // a text, which may be empty
  // One of these three is the last, unless the decoder dies.
  kFinished,
  kDamaged,  // what is wrong with the input
  kFailed,   // what is wrong with the installation or the machine
};

// An event is sent as this, and then its three texts. Copying it whole is much faster than packing
// each of its numbers.
struct EventHead {
  int64_t time_ns;
  uint64_t address, bytes;
  uint32_t host, cpu, tid, pid, subject, subject_pid, namespace_tid, next;
  uint32_t thread_name_bytes, text_bytes, detail_bytes;
  TimelineEvent::Kind kind;
  TimelineEvent::State state;
  uint16_t is_user : 1, is_relocated : 1, is_in_interrupt : 1;
  uint16_t has_tid : 1, has_pid : 1, has_subject_pid : 1;
};

inline void write_event(const TimelineEvent& event, ByteWriter& out) {
  out.fixed(EventHead{.time_ns = event.time_ns,
                      .address = event.address,
                      .bytes = event.bytes,
                      .host = event.host,
                      .cpu = event.cpu,
                      .tid = event.tid.value_or(0),
                      .pid = event.pid.value_or(0),
                      .subject = event.subject,
                      .subject_pid = event.subject_pid.value_or(0),
                      .namespace_tid = event.namespace_tid,
                      .next = event.next,
                      .thread_name_bytes = static_cast<uint32_t>(event.thread_name.size()),
                      .text_bytes = static_cast<uint32_t>(event.text.size()),
                      .detail_bytes = static_cast<uint32_t>(event.detail.size()),
                      .kind = event.kind,
                      .state = event.state,
                      .is_user = event.is_user,
                      .is_relocated = event.is_relocated,
                      .is_in_interrupt = event.is_in_interrupt,
                      .has_tid = event.tid.has_value(),
                      .has_pid = event.pid.has_value(),
                      .has_subject_pid = event.subject_pid.has_value()});
  for (const std::string_view text : {event.thread_name, event.text, event.detail}) {
    if (!text.empty()) out.bytes(text);
  }
}

// The event's texts refer to the reader's bytes.
inline TimelineEvent read_event(ByteReader& in) {
  const auto head = in.fixed<EventHead>();
  const auto id = [](uint16_t is_known, uint32_t number) {
    return is_known != 0 ? std::optional(number) : std::nullopt;
  };
  return {.kind = head.kind,
          .is_user = head.is_user != 0,
          .host = head.host,
          .cpu = head.cpu,
          .time_ns = head.time_ns,
          .tid = id(head.has_tid, head.tid),
          .pid = id(head.has_pid, head.pid),
          .thread_name = in.bytes(head.thread_name_bytes),
          .subject = head.subject,
          .subject_pid = id(head.has_subject_pid, head.subject_pid),
          .namespace_tid = head.namespace_tid,
          .next = head.next,
          .state = head.state,
          .is_relocated = head.is_relocated != 0,
          .is_in_interrupt = head.is_in_interrupt != 0,
          .address = head.address,
          .bytes = head.bytes,
          .text = in.bytes(head.text_bytes),
          .detail = in.bytes(head.detail_bytes)};
}

}  // namespace footfall::ctf
