#include "timeline/text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"
#include "model/function_name.h"
#include "timeline/labels.h"
#include "timeline/wait_text.h"

namespace footfall {

namespace {

constexpr size_t kTimelineRows = 8;
constexpr size_t kWorstShown = 3;

class TimelineText {
 public:
  TimelineText(const TimelineReport& timeline, const TextStyle& style)
      : timeline_(timeline),
        style_(style),
        has_states_(std::ranges::any_of(timeline.cpus, &TimelineCpu::switches) ||
                    std::ranges::any_of(timeline.threads, [](const TimelineThread& thread) {
                      return thread.time.known_ns() > 0;
                    })) {}

  std::string all() const {
    const size_t threads = std::ranges::count_if(
        threads_, [&](uint32_t row) { return timeline_.threads[row].tid.has_value(); });
    std::string out =
        wrap(fmt::format("{} over {}; {}, {}, {}", counted(timeline_.events, "event"),
                         time_label(timeline_.last_ns - timeline_.first_ns),
                         counted(timeline_.cpus.size(), "CPU"), counted(threads, "thread"),
                         counted(timeline_.calls, "call")),
             style_.width);
    if (!(regions_.rows.empty() && functions_.rows.empty()) &&
        std::ranges::count_if(timeline_.threads, &TimelineThread::user_events) > 1)
      out += wrap("The times of calls and regions are sums over all threads and processes.",
                  style_.width);
    for (const std::string& part :
         {timeline_findings_text(timeline_, style_), longest_waits_text(timeline_, style_),
          critical_paths_text(timeline_, style_), process_tree_text(timeline_, style_),
          split_table(regions_), waits(regions_), split_table(functions_), waits(functions_),
          cpus(), thread_table(), wakeups(), system_calls(), marks()})
      out += part.empty() ? "" : "\n" + part;
    return out;
  }

 private:
  using Cells = std::vector<std::string>;

  struct Code {
    bool is_regions;
    std::vector<const TimelineFunction*> rows;

    std::string name_of(const TimelineFunction& row) const {
      return is_regions ? row.function.name : brief_name(row.function.name);
    }
  };

  template <class Row, class ToCells>
  std::string rows_table(Cells heading, const std::vector<Row>& all, size_t usual,
                         ToCells cells_of) const {
    std::vector<Cells> rows = {std::move(heading)};
    const size_t shown = std::min(all.size(), style_.top.value_or(usual));
    for (size_t i = 0; i < shown; ++i) rows.push_back(cells_of(all[i]));
    if (shown < all.size()) rows.push_back({"and " + with_commas(all.size() - shown) + " more"});
    return all.empty() ? "" : table(rows, style_, 20);
  }

  std::string split_table(const Code& code) const {
    const bool shows_self = !has_states_ && !code.is_regions;
    Cells heading = {code.is_regions ? "Regions" : "Functions", "Calls", "Wall time"};
    if (shows_self) heading.emplace_back("Without callees");
    if (has_states_) heading.insert(heading.end(), {"On CPU", "Runnable", "Blocked", "Unknown"});
    return rows_table(heading, code.rows, kTimelineRows, [&](const TimelineFunction* row) {
      Cells cells = {code.name_of(*row), short_count(row->calls),
                     row->wall_ns > 0 ? time_label(row->wall_ns) : "-"};
      if (shows_self) cells.push_back(row->wall_ns > 0 ? time_label(row->self_ns) : "-");
      for (const uint64_t part : {row->time.on_cpu_ns, row->time.runnable_ns, row->time.blocked_ns,
                                  row->wall_ns - row->time.known_ns()}) {
        if (has_states_) cells.push_back(percent(part, row->wall_ns));
      }
      return cells;
    });
  }

  // Each wait is listed once, under the innermost call or region that was open in its thread.
  std::string waits(const Code& code) const {
    struct OwnWait {
      WaitCause cause;
      uint64_t nanoseconds;
      const TimelineFunction* function;
    };
    std::vector<OwnWait> all;
    for (const TimelineFunction* function : code.rows) {
      for (const auto& [cause, nanoseconds] : function->own_waits)
        all.push_back({cause, nanoseconds, function});
    }
    std::ranges::stable_sort(all, std::greater<>(), &OwnWait::nanoseconds);
    return rows_table({code.is_regions ? "Where regions were blocked" : "Where calls were blocked",
                       "Time", "In", "Woken by"},
                      all, kTimelineRows / 2, [&](const OwnWait& wait) {
                        return Cells{code.name_of(*wait.function), time_label(wait.nanoseconds),
                                     text(wait.cause.system_call), text(wait.cause.waker)};
                      });
  }

  std::string text(uint32_t number) const {
    return number != 0 ? fit(timeline_.texts[number], 22) : "-";
  }

  std::string use_over_time(const TimelineCpu& cpu) const {
    constexpr size_t kSteps = 32;
    constexpr std::array<std::string_view, 5> kBlocks = {" ", "▁", "▃", "▅", "█"};
    constexpr std::array<std::string_view, 5> kAscii = {" ", "_", ".", ":", "#"};
    const uint64_t span = timeline_.last_ns - timeline_.first_ns;
    const uint64_t buckets = (std::max<uint64_t>(span, 1) - 1) / timeline_.bucket_ns + 1;
    const uint64_t each = (buckets + kSteps - 1) / kSteps;
    std::string out;
    for (uint64_t first = 0; first < buckets; first += each) {
      double busy = 0;
      for (uint64_t i = first; i < std::min<uint64_t>(first + each, cpu.busy_over_time.size()); ++i)
        busy += static_cast<double>(cpu.busy_over_time[i]);
      const uint64_t step_ns =
          std::min(each * timeline_.bucket_ns, span - first * timeline_.bucket_ns);
      const double quarters = busy > 0 ? std::ceil(4 * busy / static_cast<double>(step_ns)) : 0;
      out +=
          (style_.unicode ? kBlocks : kAscii)[std::min<size_t>(static_cast<size_t>(quarters), 4)];
    }
    return "|" + out + "|";
  }

  // Shares are of the whole span. If only some threads were traced, idle time counts as unknown.
  std::string cpus() const {
    if (!has_states_) return "";
    const uint64_t span = timeline_.last_ns - timeline_.first_ns;
    return rows_table(
        {"Cores", "Busy", "Share", "Unknown", "Over time"}, cpus_in_order(timeline_),
        2 * kTimelineRows, [&](uint32_t row) {
          const TimelineCpu& cpu = timeline_.cpus[row];
          const uint64_t known = cpu.busy_ns + (timeline_.has_every_thread ? cpu.idle_ns : 0);
          return Cells{cpu_label(timeline_, row), time_label(cpu.busy_ns),
                       percent(cpu.busy_ns, span), percent(span - std::min(span, known), span),
                       use_over_time(cpu)};
        });
  }

  std::string thread_table() const {
    const Cells heading =
        has_states_ ? Cells{"Threads", "On CPU", "Runnable", "Blocked", "Switches", "Moves"}
                    : Cells{"Threads", "Events", "Seen on CPUs"};
    return rows_table(heading, threads_, kTimelineRows, [&](uint32_t number) {
      const TimelineThread& row = timeline_.threads[number];
      if (!has_states_)
        return Cells{thread_label(timeline_, number), with_commas(row.user_events),
                     fit(fmt::format("{}", fmt::join(row.cpus, ",")), 30)};
      return Cells{thread_label(timeline_, number),  time_label(row.time.on_cpu_ns),
                   time_label(row.time.runnable_ns), time_label(row.time.blocked_ns),
                   short_count(row.switches),        short_count(row.migrations)};
    });
  }

  std::string wakeups() const {
    const WakeupLatency& all = timeline_.wakeups;
    if (all.count == 0) return "";
    std::string summary = counted(all.count, "wake-up");
    for (const auto& [share, nanoseconds] : all.percentiles)
      summary += fmt::format("; p{} {}", share, time_label(nanoseconds));
    const std::vector<Wakeup> worst(
        all.worst.begin(),
        all.worst.begin() +
            static_cast<ptrdiff_t>(std::min(all.worst.size(), style_.top.value_or(kWorstShown))));
    return rows_table({"Slowest wake-ups", "Latency", "At", "Woken by"}, worst, kWorstShown,
                      [&](const Wakeup& one) {
                        return Cells{thread_label(timeline_, one.thread),
                                     time_label(one.latency_ns),
                                     time_label(one.time_ns - timeline_.first_ns), text(one.waker)};
                      }) +
           "  " + wrap(summary, style_.width - 2);
  }

  std::string system_calls() const {
    return rows_table(
        {"System calls", "Calls", "Time", "Mean", "Longest"}, timeline_.system_calls, kTimelineRows,
        [&](const SystemCalls& row) {
          Cells cells = {timeline_.texts[row.name], short_count(row.calls), "-", "-", "-"};
          if (row.timed_calls > 0)
            cells = {cells[0], cells[1], time_label(row.total_ns),
                     time_label(row.total_ns / row.timed_calls), time_label(row.max_ns)};
          return cells;
        });
  }

  std::string marks() const {
    std::vector<std::pair<uint32_t, uint64_t>> all(timeline_.marks.begin(), timeline_.marks.end());
    std::ranges::stable_sort(all, std::greater<>(), [](const auto& mark) { return mark.second; });
    return rows_table({"Other user events", "Count"}, all, kTimelineRows / 2,
                      [&](const auto& mark) {
                        return Cells{timeline_.texts[mark.first], with_commas(mark.second)};
                      });
  }

  const TimelineReport& timeline_;
  const TextStyle& style_;
  bool has_states_;
  std::vector<uint32_t> threads_ = threads_in_order(timeline_);
  Code regions_{true, longest_first(timeline_.regions)};
  Code functions_{false, longest_first(timeline_.functions)};
};

}  // namespace

std::string timeline_text(const TimelineReport& timeline, const TextStyle& style) {
  return TimelineText(timeline, style).all();
}

}  // namespace footfall
