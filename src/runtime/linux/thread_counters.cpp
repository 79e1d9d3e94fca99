#include "runtime/linux/thread_counters.h"

#include "runtime/linux/usage.h"

namespace footfall::runtime {

namespace {

// Events are added to the groups in this order.
enum class OpeningStage : uint8_t { kOfSlots, kOfHardware, kOfSoftware };

OpeningStage stage_of(const Encoding& part) {
  if (part.top_down == TopDown::kSlots) return OpeningStage::kOfSlots;
  return part.pmu == PERF_TYPE_SOFTWARE ? OpeningStage::kOfSoftware : OpeningStage::kOfHardware;
}

}  // namespace

void ThreadCounters::open(const EventNames& names, bool may_read_pages) {
  const CorePmus cores(kernel_);
  switches_.open(kernel_);
  reads_usage_ = !switches_.is_open();
  size_ = names.size();
  using enum OpeningStage;
  std::array<OpeningStage, kMaxEvents> stages{};  // the first stage finds each event's
  for (const OpeningStage stage : {kOfSlots, kOfHardware, kOfSoftware}) {
    for (size_t i = 0; i < size_; ++i) {
      if (stages[i] != stage) continue;
      const EventSpec spec = specify(kernel_, cores, names[i].view());
      stages[i] = stage_of(spec.parts[0]);
      if (stages[i] != stage) continue;
      events_[i] = {spec.usage != Usage::kSwitches ? groups_.add(cores, spec, i) : Placement{}};
      if (events_[i].is_counted || spec.usage == Usage::kNone) continue;
      events_[i] = {{.is_counted = true, .problem = {}}, spec.usage};
      reads_usage_ |= spec.usage != Usage::kSwitches;
    }
    if (stage == kOfHardware && may_read_pages) groups_.map_pages(cores);
  }
  groups_.enable();
  slow_groups_ = std::ranges::count(groups_.all(), false, &Group::has_pages);
}

void ThreadCounters::close(bool has_forked) {
  groups_.close(has_forked);
  switches_.close(kernel_, has_forked);
}

uint32_t ThreadCounters::bits_of(const Group& group) {
  uint32_t bits = 0;
  for (const Group::Member& member : group.members()) bits |= 1U << member.event;
  return bits;
}

void ThreadCounters::read_usage(Snapshot& out) const {
  rusage all{};
  ::getrusage(RUSAGE_THREAD, &all);
  if (!switches_.is_open()) out.switches = figure_in(all, Usage::kSwitches);
  for (size_t i = 0; i < size_; ++i) {
    // getrusage() has a thread's time only as of the last tick.
    const Usage usage = events_[i].usage;
    out.readings[i].count +=
        usage == Usage::kCpuTime ? clock_ns(CLOCK_THREAD_CPUTIME_ID) : figure_in(all, usage);
  }
}

footfall_count ThreadCounters::count(const Snapshot& difference, size_t i) const {
  const Event& event = events_[i];
  const char* const problem = !event.is_counted                    ? event.problem.c_str()
                              : (difference.unread >> i & 1) != 0  ? kUnread
                              : (difference.untimed >> i & 1) != 0 ? kUntimed
                                                                   : nullptr;
  if (problem != nullptr) return {"", 0, FOOTFALL_UNAVAILABLE, problem};
  footfall_count count = settle(reading(difference, i), event.covers_all_cores);
  if (count.status != FOOTFALL_COUNTED) return count;
  if (event.is_user_only) count.note = kUserOnly;
  if (event.usage != Usage::kNone && event.usage != Usage::kSwitches) count.note = kFromUsage;
  return count;
}

bool ThreadCounters::is_read_in_user_space() const {
  return std::ranges::any_of(groups_.all(), [](const Group& group) {
    Processor cpu;
    PageReading reading;
    return group.has_pages && read_page(*group.room[0].page, cpu, true, reading);
  });
}

}  // namespace footfall::runtime
