#include "runtime/linux/groups.h"

#include "runtime/linux/user_page.h"

namespace footfall::runtime {

namespace {

// Several turns of the kernel's multiplexing, in case others want the counters too.
constexpr uint64_t kTrialNanoseconds = 25'000'000;

}  // namespace

Groups::Trial Groups::try_out(const Group& group, bool must_move) {
  Group::Reading first{};
  Group::Reading now{};
  group.read(kernel_, first);
  kernel_.set_enabled(group.room[0].fd, true);
  Trial trial = Trial::kNeverRan;
  for (const uint64_t end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + kTrialNanoseconds;
       trial != Trial::kPassed && clock_ns(CLOCK_THREAD_CPUTIME_ID) < end;) {
    if (!group.read(kernel_, now) || now.running_ns == first.running_ns) continue;
    trial = must_move && now.counts[group.size - 1] == 0 ? Trial::kStayedAtZero : Trial::kPassed;
  }
  kernel_.set_enabled(group.room[0].fd, false);
  return trial;
}

bool Groups::may_join(const Group& group, const EventSpec& spec, const Encoding& part) const {
  if (group.size == 0) return true;
  if (group.size == group.room.size() || part.top_down == TopDown::kSlots) return false;
  // The metrics are shares of their leader's count, so they are in its modes.
  if (group.is_top_down || part.top_down == TopDown::kMetric) {
    return group.is_top_down && part.top_down == TopDown::kMetric && group.pmu == part.pmu &&
           group.leaders_modes == spec.modes;
  }
  return group.pmu == part.pmu || (part.pmu == PERF_TYPE_SOFTWARE && software_joins_first_);
}

OpenedEvent Groups::open_member(Group& group, const EventSpec& spec, const Encoding& part,
                                uint8_t event) {
  perf_event_attr attributes{};
  attributes.read_format =
      PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
  attributes.disabled = group.size == 0 ? 1 : 0;
  attributes.config1 = spec.is_of_core ? Processor::kUserAccess : 0;
  const OpenedEvent opened =
      open_event(kernel_, spec, part, attributes, group.size == 0 ? -1 : group.room[0].fd);
  if (opened.fd >= 0)
    group.room[group.size++] = {opened.fd, event, false, kernel_.id_of(opened.fd), nullptr};
  return opened;
}

bool Groups::add_part(const CorePmus& cores, const EventSpec& spec, const Encoding& part,
                      uint8_t event, Placement& placement) {
  const bool is_software = part.pmu == PERF_TYPE_SOFTWARE;
  groups_[size_] = {part.pmu, 0, false, part.top_down != TopDown::kNo, spec.modes, {}};
  for (Group& group : std::span(groups_.data(), size_ + 1)) {
    if (!may_join(group, spec, part)) continue;
    const uint32_t old_size = group.size;
    const auto undo = [&] {
      while (group.size > old_size) kernel_.close(group.room[--group.size].fd);
    };
    const bool needs_leader = old_size == 0 && part.top_down == TopDown::kMetric;
    OpenedEvent opened;
    if (needs_leader) opened = open_member(group, spec, slots_for(part), Group::kNoEvent);
    if (!needs_leader || opened.fd >= 0) opened = open_member(group, spec, part, event);
    if (opened.fd < 0) {
      undo();
      placement.problem = explain_refusal(kernel_, cores, spec, -opened.fd);
      continue;
    }
    // The thread may have moved to another kind of core, where the group cannot run.
    const auto can_try = [&] { return cores.serves(part.pmu, kernel_.current_cpu()); };
    const Trial trial =
        !is_software && can_try() ? try_out(group, spec.never_stands_still) : Trial::kPassed;
    if (trial == Trial::kPassed || !can_try()) {
      size_ += old_size == 0 ? 1 : 0;
      placement.is_user_only |= opened.is_user_only;
      return true;
    }
    undo();
    placement.problem.assign(
        trial == Trial::kStayedAtZero
            ? kStoodStill
            : "it never gets a counter; end other users of the PMU, or free the watchdog's with "
              "sudo sysctl kernel.nmi_watchdog=0");
  }
  return false;
}

Placement Groups::add(const CorePmus& cores, const EventSpec& spec, uint8_t event) {
  Placement placement{.covers_all_cores = spec.covers_all_cores, .problem = spec.problem};
  for (const Encoding& part : std::span(spec.parts.data(), spec.part_count)) {
    const bool is_added = add_part(cores, spec, part, event, placement);
    placement.is_counted |= is_added;
    placement.covers_all_cores &= is_added;
  }
  return placement;
}

void Groups::map_pages(const CorePmus& cores) {
  for (Group& group : std::span(groups_.data(), size_)) {
    const bool has_metrics = group.is_top_down && group.size > 1;
    group.has_pages = cores.find(group.pmu) != nullptr && !has_metrics;
    for (Group::Member& member : group.members()) {
      if (group.has_pages) member.page = kernel_.map(member.fd, 1);
      // Parts on several kinds of core can only be added up with their present times.
      group.has_pages = member.page != nullptr && member.page->cap_user_rdpmc != 0 &&
                        (member.page->cap_user_time != 0 || cores.size() == 1);
    }
  }
  // If the hardware's events need a system call anyway, one call does for all.
  software_joins_first_ = size_ == 1 && !groups_[0].has_pages && cores.size() == 1 &&
                          cores.find(groups_[0].pmu) != nullptr;
}

void Groups::enable() {
  const std::span<Group> groups(groups_.data(), size_);
  std::partition(groups.begin(), groups.end(), [](const Group& group) { return !group.has_pages; });
  uint32_t timed = 0;
  for (auto group = groups.rbegin(); group != groups.rend(); ++group) {
    for (Group::Member& member : group->members()) {
      member.gives_time = (timed >> member.event & 1) == 0;
      timed |= 1U << member.event;
    }
  }
  for (const Group& group : groups) kernel_.set_enabled(group.room[0].fd, true);
}

void Groups::close(bool has_forked) {
  for (const Group& group : all()) {
    for (const Group::Member& member : group.members()) {
      if (member.page != nullptr && !has_forked) kernel_.unmap(member.page, 1);
      if (kernel_.id_of(member.fd) == member.id) kernel_.close(member.fd);
    }
  }
  size_ = 0;
  software_joins_first_ = false;
}

}  // namespace footfall::runtime
