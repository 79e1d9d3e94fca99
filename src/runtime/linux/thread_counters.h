// One thread's counters. They run from open() on and are never reset, so any two snapshots make a
// span, and spans nest and overlap freely.
#pragma once

#include "runtime/linux/groups.h"
#include "runtime/linux/snapshot.h"
#include "runtime/linux/switch_counter.h"
#include "runtime/linux/user_page.h"

namespace footfall::runtime {

// All that a reading takes. Tests use a made-up one.
struct RealMachine : Processor {
  [[gnu::always_inline]] static long read(int fd, uint64_t* words, size_t count) {
    return read_words(fd, words, count);
  }
};

class ThreadCounters {
 public:
  struct Event : Placement {
    Usage usage = Usage::kNone;  // if it is counted by that instead
  };

  explicit ThreadCounters(Kernel& kernel) : kernel_(kernel), groups_(kernel) {}

  void open(const EventNames& names, bool may_read_pages);
  void close(bool has_forked);

  // What costs most is read first at a start and last at a stop, so the cheap reads see least of
  // it.
  template <class Cpu = RealMachine>
  [[gnu::always_inline]] void start(Snapshot& out, Cpu cpu = {}) const {
    clear(out);
    const std::span<const Group> groups = groups_.all();
    if (reads_usage_) read_usage(out);
    for (size_t i = 0; i < slow_groups_; ++i) read_by_call(groups[i], cpu, out);
    read_time(out);
    for (size_t i = slow_groups_; i < groups.size(); ++i) read_by_pages(groups[i], cpu, out);
    if (slow_groups_ < groups.size()) cpu.fence();
  }

  template <class Cpu = RealMachine>
  [[gnu::always_inline]] void stop(Snapshot& out, Cpu cpu = {}) const {
    clear(out);
    const std::span<const Group> groups = groups_.all();
    if (slow_groups_ < groups.size()) cpu.fence();
    for (size_t i = groups.size(); i-- > slow_groups_;) read_by_pages(groups[i], cpu, out);
    read_time(out);
    for (size_t i = slow_groups_; i-- > 0;) read_by_call(groups[i], cpu, out);
    if (reads_usage_) read_usage(out);
  }

  size_t size() const { return size_; }
  const Event& event(size_t i) const { return events_[i]; }

  // An event's part of a difference, raw and as users get it, but for its name.
  CounterReading reading(const Snapshot& difference, size_t i) const {
    return events_[i].usage == Usage::kSwitches ? CounterReading{difference.switches, 0, 0}
                                                : difference.readings[i];
  }
  footfall_count count(const Snapshot& difference, size_t i) const;

  // Whether the hardware's counters can be read without a system call just now.
  bool is_read_in_user_space() const;

 private:
  void clear(Snapshot& out) const {
    out.unread = out.untimed = 0;
    std::fill_n(out.readings.begin(), size_, CounterReading{});
  }

  void read_time(Snapshot& out) const {
    if (switches_.is_open()) out.switches = switches_.read();
    out.time_ns = clock_ns(CLOCK_MONOTONIC);
  }

  static void add(const Group& group, const Group::Reading& reading, Snapshot& out) {
    for (size_t i = 0; i < group.size; ++i) {
      const Group::Member& member = group.room[i];
      if (member.event == Group::kNoEvent) continue;
      out.readings[member.event] +=
          {reading.counts[i], member.gives_time ? reading.enabled_ns : 0, reading.running_ns};
    }
  }

  template <class Cpu>
  [[gnu::always_inline]] static void read_by_call(const Group& group, Cpu& cpu, Snapshot& out) {
    Group::Reading reading;
    if (group.read(cpu, reading)) return add(group, reading, out);
    out.unread |= bits_of(group);
  }

  template <class Cpu>
  void read_by_pages(const Group& group, Cpu& cpu, Snapshot& out) const {
    Group::Reading reading;
    PageReading page;
    for (size_t i = 0; i < group.size; ++i) {
      if (!read_page(*group.room[i].page, cpu, i == 0, page)) return read_by_call(group, cpu, out);
      reading.counts[i] = page.count;
    }
    // Stale times still show that a group has always had its counters, but cannot scale.
    if (!page.is_timed && page.enabled_ns != page.running_ns) return read_by_call(group, cpu, out);
    reading.enabled_ns = page.enabled_ns;
    reading.running_ns = page.running_ns;
    add(group, reading, out);
    if (!page.is_timed) out.untimed |= bits_of(group);
  }

  static uint32_t bits_of(const Group& group);
  void read_usage(Snapshot& out) const;

  Kernel& kernel_;
  size_t size_ = 0;
  size_t slow_groups_ = 0;
  bool reads_usage_ = false;
  SwitchCounter switches_;
  Groups groups_;
  std::array<Event, kMaxEvents> events_;
};

}  // namespace footfall::runtime
