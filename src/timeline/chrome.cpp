#include <fmt/format.h>

#include <utility>

#include "output/json_writer.h"
#include "timeline/exports.h"
#include "timeline/labels.h"

namespace footfall {

namespace {

// A track's slices must nest, so each CPU and thread becomes a Chrome "process" with a track for
// each kind of slice. Pids come from row numbers, since real ids collide across hosts and on reuse.
class ChromeWriter {
 public:
  ChromeWriter(const TimelineReport& timeline, OutputFile& file)
      : timeline_(timeline), file_(file) {}

  void write() {
    file_.write(R"({"displayTimeUnit":"ns","traceEvents":[)");
    for (const Slice& slice : timeline_.slices) add(slice);
    file_.write("\n]}\n");
  }

 private:
  enum Track : uint32_t { kStates, kKernelWork, kCalls, kMarks, kSampled, kFirstRegions };
  static constexpr uint64_t kFirstTid = 1 << 24;  // above all pids, so no track is a main thread

  // Times are relative to the first event, since a double cannot hold nanoseconds since 1970.
  static std::string microseconds(uint64_t nanoseconds) {
    return fmt::format("{}.{:03}", nanoseconds / 1000, nanoseconds % 1000);
  }

  void event(const std::string& members) {
    file_.write((std::exchange(is_first_, false) ? "\n{" : ",\n{") + members + "}");
  }

  std::string place_of(bool is_cpu, uint32_t row, uint32_t track) {
    constexpr std::array kTitles = {"state", "in the kernel",  "calls",
                                    "marks", "sampled stacks", "regions"};
    const uint64_t pid =
        row == kNoRow ? 1 : 2 + uint64_t{row} + (is_cpu ? 0 : timeline_.cpus.size());
    if (named_.insert(pid).second) {
      const std::string title =
          row == kNoRow ? "Lost user events" : (is_cpu ? cpu_label : thread_label)(timeline_, row);
      event(fmt::format(R"("ph":"M","name":"process_name","pid":{},"args":{{"name":{}}})", pid,
                        json_string(title)));
    }
    const auto [tid, is_new] = tids_.try_emplace({pid, track}, kFirstTid + tids_.size());
    std::string place = fmt::format(R"("pid":{},"tid":{})", pid, tid->second);
    if (is_new)
      event(fmt::format(R"("ph":"M","name":"thread_name",{},"args":{{"name":"{}"}})", place,
                        kTitles[std::min<uint32_t>(track, kFirstRegions)]));
    return place;
  }

  void put(const Slice& slice, bool is_cpu, uint32_t row, uint32_t track, const std::string& name,
           const std::string& arguments = "") {
    const std::string common =
        fmt::format(R"("name":{},{})", json_string(name), place_of(is_cpu, row, track));
    const uint64_t start = slice.start_ns - timeline_.first_ns;
    // Viewers add duration to start in floating point, which can make neighbours overlap. So only
    // stack slices, which arrive innermost first, use a duration; the rest use begin and end.
    const bool is_stack = track == kCalls || track == kSampled;
    const std::string phase = track == kMarks ? R"("i","s":"t")"
                              : is_stack      ? R"("X","dur":)" + microseconds(slice.length_ns)
                                              : R"("B")";
    event(fmt::format(R"("ph":{},{},"ts":{}{})", phase, common, microseconds(start), arguments));
    if (track != kMarks && !is_stack)
      event(fmt::format(R"("ph":"E",{},"ts":{}{})", common, microseconds(start + slice.length_ns),
                        arguments));
  }

  std::string argument(const char* name, uint32_t text) const {
    return text != 0
               ? fmt::format(R"(,"args":{{"{}":{}}})", name, json_string(timeline_.texts[text]))
               : "";
  }

  void add(const Slice& slice) {
    switch (slice.kind) {
      case Slice::Kind::kOnCore:
        if (slice.what == kNoRow) return;
        put(slice, true, slice.owner, kStates, thread_label(timeline_, slice.what));
        return put(slice, false, slice.what, kStates, "on " + cpu_label(timeline_, slice.owner));
      case Slice::Kind::kInterrupt:
      case Slice::Kind::kSystemCall:
        return put(slice, slice.kind == Slice::Kind::kInterrupt, slice.owner, kKernelWork,
                   timeline_.texts[slice.what]);
      case Slice::Kind::kGap:
        return put(slice, true, slice.owner, kStates, "unknown: events were lost");
      case Slice::Kind::kRunnable:
        return put(slice, false, slice.owner, kStates, "runnable", argument("waker", slice.what));
      case Slice::Kind::kBlocked:
        return put(slice, false, slice.owner, kStates, "blocked");
      case Slice::Kind::kCall:
        return put(slice, false, slice.owner, kCalls,
                   timeline_.functions[slice.what].function.name);
      case Slice::Kind::kRegion:
        return put(slice, false, slice.owner, kFirstRegions + slice.more,
                   timeline_.regions[slice.what].function.name);
      case Slice::Kind::kSampled:
        return put(slice, false, slice.owner, kSampled, timeline_.texts[slice.what]);
      case Slice::Kind::kMark:
        return put(slice, false, slice.owner, kMarks, timeline_.texts[slice.what],
                   argument("fields", slice.more));
    }
  }

  const TimelineReport& timeline_;
  OutputFile& file_;
  std::set<uint64_t> named_;
  std::map<std::pair<uint64_t, uint32_t>, uint64_t> tids_;  // by process and track
  bool is_first_ = true;
};

}  // namespace

void write_chrome(const TimelineReport& timeline, OutputFile& file) {
  ChromeWriter(timeline, file).write();
}

}  // namespace footfall
