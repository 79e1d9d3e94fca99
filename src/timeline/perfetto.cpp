#include <algorithm>
#include <protozero/pbf_writer.hpp>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "model/event_fields.h"
#include "timeline/exports.h"
#include "timeline/labels.h"

namespace footfall {

namespace {

using Message = protozero::pbf_writer;

// The field numbers of Perfetto's messages.
namespace packet {
enum : uint32_t {
  kFtraceEvents = 1,
  kProcessTree = 2,
  kTimestamp = 8,
  kSequence = 10,
  kTrackEvent = 11,
  kSystemInfo = 45,
  kTrackDescriptor = 60
};
}
namespace ftrace {
enum : uint32_t { kTimestamp = 1, kPid = 2, kSwitch = 4, kWaking = 20 };
}
namespace track {
enum : uint32_t { kUuid = 1, kName = 2, kThread = 4, kParent = 5 };
}
namespace track_event {
enum : uint32_t { kAnnotations = 4, kType = 9, kTrack = 11, kName = 23 };
enum Type : uint32_t { kBegin = 1, kEnd = 2, kInstant = 3 };
}  // namespace track_event

class PerfettoWriter {
 public:
  PerfettoWriter(const TimelineReport& timeline, OutputFile& file)
      : timeline_(timeline), file_(file) {}

  void write() {
    // Perfetto needs a kernel version to decode the thread states in the switch events.
    write_packet([](Message& out) {
      Message info(out, packet::kSystemInfo);
      Message names(info, 1);
      names.add_string(1, "Linux");
      names.add_string(3, "6.1.0");
    });
    write_threads();
    std::vector<const Slice*> slices;
    for (const Slice& slice : timeline_.slices) slices.push_back(&slice);
    // Slices are stored as they end, so of two calls with the same start, the outer comes later.
    std::ranges::reverse(slices);
    std::ranges::stable_sort(slices, {}, [](const Slice* slice) {
      return std::pair(slice->start_ns, depth_of(*slice));
    });
    std::vector<const Slice*> on_core(timeline_.cpus.size());
    for (const Slice* slice : slices) {
      if (slice->kind == Slice::Kind::kOnCore) {
        write_switches(std::exchange(on_core[slice->owner], slice), slice);
      } else if (slice->kind == Slice::Kind::kRunnable) {
        write_waking(*slice);
      } else if (slice->kind != Slice::Kind::kBlocked) {
        write_slice(*slice);
      }
    }
    for (const Slice* last : on_core) write_switches(last, nullptr);
    for (auto& [uuid, ends] : open_) close_until(uuid, 0);
  }

 private:
  // The first two lanes belong to a CPU, and the rest to a thread.
  enum Lane : uint64_t {
    kCpuLane,
    kGapLane,
    kOwnLane,
    kKernelLane,
    kSampledLane,
    kFirstRegionLane
  };

  static uint32_t depth_of(const Slice& slice) {
    return slice.kind == Slice::Kind::kCall || slice.kind == Slice::Kind::kSampled ? slice.more : 0;
  }

  template <class Fill>
  void write_packet(Fill fill) {
    bytes_.clear();
    {
      Message trace(bytes_);
      Message out(trace, 1);
      out.add_uint32(packet::kSequence, 1);
      fill(out);
    }
    file_.write(bytes_);
  }

  // Perfetto's clock is the time since boot, so timestamps must not be negative.
  uint64_t time_of(int64_t time) const { return time - std::min<int64_t>(timeline_.first_ns, 0); }
  int32_t tid_of(uint32_t row) const {
    return row != kNoRow ? static_cast<int32_t>(timeline_.threads[row].tid.value_or(0)) : 0;
  }
  std::string name_of(uint32_t row) const {
    return row != kNoRow ? printable(timeline_.threads[row].name) : "swapper";
  }

  void write_threads() {
    for (const uint32_t row : threads_in_order(timeline_)) {
      const std::optional<uint32_t> pid = timeline_.threads[row].pid;
      if (!pid) continue;
      write_packet([&](Message& out) {
        Message tree(out, packet::kProcessTree);
        Message thread(tree, 2);
        thread.add_int32(1, tid_of(row));
        thread.add_string(2, name_of(row));
        thread.add_uint32(3, pid.value_or(0));
      });
    }
  }

  template <class Fill>
  void write_ftrace(uint32_t cpu, int64_t time, uint32_t thread, uint32_t kind, Fill fill) {
    write_packet([&](Message& out) {
      Message bundle(out, packet::kFtraceEvents);
      bundle.add_uint32(1, timeline_.cpus[cpu].number);
      Message event(bundle, 2);
      event.add_uint64(ftrace::kTimestamp, time_of(time));
      event.add_uint32(ftrace::kPid, tid_of(thread));
      Message fields(event, kind);
      fill(fields);
    });
  }

  void write_switch(uint32_t cpu, int64_t time, const Slice* from, uint32_t to) {
    const uint32_t thread = from != nullptr ? from->what : kNoRow;
    write_ftrace(cpu, time, thread, ftrace::kSwitch, [&](Message& fields) {
      fields.add_string(1, name_of(thread));
      fields.add_int32(2, tid_of(thread));
      fields.add_int64(
          4, from != nullptr ? bits_of(static_cast<TimelineEvent::State>(from->more)) : 0);
      fields.add_string(5, name_of(to));
      fields.add_int32(6, tid_of(to));
    });
  }

  // The format can only show unknown time as idle, so a separate track marks the gaps.
  void write_switches(const Slice* before, const Slice* after) {
    const bool adjoin = before != nullptr && after != nullptr && end_of(*before) == after->start_ns;
    if (before != nullptr && !adjoin) write_switch(before->owner, end_of(*before), before, kNoRow);
    if (after != nullptr)
      write_switch(after->owner, after->start_ns, adjoin ? before : nullptr, after->what);
    if (after != nullptr && after->what != kNoRow) last_cpus_[after->what] = after->owner;
  }

  void write_waking(const Slice& slice) {
    if (slice.what == 0 || timeline_.cpus.empty()) return;  // preempted, or the waker is unknown
    write_ftrace(last_cpus_[slice.more != kNoRow ? slice.more : slice.owner], slice.start_ns,
                 slice.more, ftrace::kWaking, [&](Message& fields) {
                   fields.add_string(1, name_of(slice.owner));
                   fields.add_int32(2, tid_of(slice.owner));
                 });
  }

  uint64_t track_of(uint64_t lane, uint32_t row) {
    const uint64_t uuid = (uint64_t{row} + 1) << 16 | lane;
    if (open_.contains(uuid)) return uuid;
    const uint64_t parent = lane > kOwnLane ? track_of(kOwnLane, row) : 0;
    open_[uuid];
    write_packet([&](Message& out) {
      Message descriptor(out, packet::kTrackDescriptor);
      descriptor.add_uint64(track::kUuid, uuid);
      if (parent != 0) descriptor.add_uint64(track::kParent, parent);
      if (lane == kOwnLane && timeline_.threads[row].tid) {
        Message thread(descriptor, track::kThread);
        thread.add_uint32(1, timeline_.threads[row].pid.value_or(tid_of(row)));
        thread.add_int32(2, tid_of(row));
        thread.add_string(5, name_of(row));
        return;
      }
      descriptor.add_string(
          track::kName, lane == kOwnLane           ? "[unknown]"
                        : lane == kKernelLane      ? "system calls"
                        : lane == kSampledLane     ? "sampled stacks"
                        : lane >= kFirstRegionLane ? "regions"
                        : row == kNoRow            ? "Lost user events"
                                                   : cpu_label(timeline_, row) +
                                              (lane == kCpuLane ? " interrupts" : " lost events"));
    });
    return uuid;
  }

  void write_event(uint64_t uuid, int64_t time, track_event::Type type, const std::string& name,
                   uint32_t fields = 0) {
    write_packet([&](Message& out) {
      out.add_uint64(packet::kTimestamp, time_of(time));
      Message event(out, packet::kTrackEvent);
      event.add_uint32(track_event::kType, type);
      event.add_uint64(track_event::kTrack, uuid);
      if (type != track_event::kEnd) event.add_string(track_event::kName, printable(name));
      if (fields == 0) return;
      Message annotation(event, track_event::kAnnotations);
      annotation.add_string(10, "fields");
      annotation.add_string(6, printable(timeline_.texts[fields]));
    });
  }

  static int64_t end_of(const Slice& slice) {
    return slice.start_ns + static_cast<int64_t>(slice.length_ns);
  }

  void close_until(uint64_t uuid, size_t depth) {
    for (std::vector<int64_t>& ends = open_[uuid]; ends.size() > depth; ends.pop_back())
      write_event(uuid, ends.back(), track_event::kEnd, "");
  }

  void write_slice(const Slice& slice) {
    using enum Slice::Kind;
    const uint64_t uuid = track_of(slice.kind == kInterrupt    ? kCpuLane
                                   : slice.kind == kGap        ? kGapLane
                                   : slice.kind == kSystemCall ? kKernelLane
                                   : slice.kind == kSampled    ? kSampledLane
                                   : slice.kind == kRegion     ? kFirstRegionLane + slice.more
                                                               : kOwnLane,
                                   slice.owner);
    if (slice.kind == kMark)
      return write_event(uuid, slice.start_ns, track_event::kInstant, timeline_.texts[slice.what],
                         slice.more);
    close_until(uuid, depth_of(slice));
    open_[uuid].push_back(end_of(slice));
    write_event(uuid, slice.start_ns, track_event::kBegin,
                slice.kind == kCall     ? timeline_.functions[slice.what].function.name
                : slice.kind == kRegion ? timeline_.regions[slice.what].function.name
                : slice.kind == kGap    ? "unknown"
                                        : timeline_.texts[slice.what]);
  }

  const TimelineReport& timeline_;
  OutputFile& file_;
  std::string bytes_;
  std::map<uint64_t, std::vector<int64_t>> open_;  // the ends of each track's open slices
  std::map<uint32_t, uint32_t> last_cpus_;         // by thread
};

}  // namespace

void write_perfetto(const TimelineReport& timeline, OutputFile& file) {
  if (timeline.hosts.size() > 1)
    throw Error(
        "the traces are of several hosts, whose CPUs would collide; convert one at a time, or --to "
        "chrome");
  PerfettoWriter(timeline, file).write();
}

}  // namespace footfall
