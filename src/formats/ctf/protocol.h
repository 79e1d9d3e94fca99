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

inline auto numbers_of(auto& event) {
  return std::tie(event.kind, event.is_user, event.host, event.cpu, event.tid, event.pid,
                  event.subject, event.subject_pid, event.inner_tid, event.next, event.state,
                  event.is_relocated, event.is_in_interrupt, event.address, event.bytes);
}

inline void write_event(const TimelineEvent& event, ByteWriter& out) {
  out.fixed(event.time_ns);
  std::apply([&](const auto&... numbers) { pack(out, numbers...); }, numbers_of(event));
  for (const std::string_view text : {event.thread_name, event.text, event.detail}) out.text(text);
}

// The event's texts refer to the reader's bytes.
inline TimelineEvent read_event(ByteReader& in) {
  TimelineEvent event;
  event.time_ns = in.fixed<int64_t>();
  std::apply([&](auto&... numbers) { unpack(in, numbers...); }, numbers_of(event));
  for (std::string_view* text : {&event.thread_name, &event.text, &event.detail}) *text = in.text();
  return event;
}

}  // namespace footfall::ctf
