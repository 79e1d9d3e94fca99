// Deciding which events are scheduled and read together. Each group is tried as it grows, since the
// kernel accepts one that it can never schedule: the NMI watchdog may hold a counter, say.
#pragma once

#include <ctime>

#include "runtime/linux/open_event.h"

namespace footfall::runtime {

struct Group {
  // In place of the event of a leader that is there only because its members need it.
  static constexpr uint8_t kNoEvent = kMaxEvents;

  struct Member {
    int fd;
    uint8_t event;
    bool gives_time;  // of an event with several parts, the one that is read innermost
    uint64_t id;
    const perf_event_mmap_page* page;
  };

  // What a read() of the leader gives.
  struct Reading {
    uint64_t size;
    uint64_t enabled_ns;
    uint64_t running_ns;
    std::array<uint64_t, kMaxEvents> counts;
  };

  std::span<Member> members() { return {room.data(), size}; }
  std::span<const Member> members() const { return {room.data(), size}; }

  template <class Reader>
  [[gnu::always_inline]] bool read(Reader& kernel, Reading& reading) const {
    const size_t words = 3 + size;
    return kernel.read(room[0].fd, &reading.size, words) == static_cast<long>(words) &&
           reading.size == size;
  }

  uint32_t pmu;
  uint32_t size;
  bool has_pages;
  bool is_top_down;  // `slots` leads it, and only top-down metrics may join
  EventSpec::Modes leaders_modes;
  std::array<Member, kMaxEvents> room;
};

// What became of an event.
struct Placement {
  bool is_counted = false;
  bool is_user_only = false;
  bool covers_all_cores = true;
  Note problem;
};

class Groups {
 public:
  explicit Groups(Kernel& kernel) : kernel_(kernel) {}

  // `slots` comes before the top-down metrics, and software events after a map_pages().
  Placement add(const CorePmus& cores, const EventSpec& spec, uint8_t event);
  void map_pages(const CorePmus& cores);
  // Puts those that need a system call first, and sets all going.
  void enable();
  // After a fork the pages are gone, and the descriptors may have become something else's.
  void close(bool has_forked);

  std::span<const Group> all() const { return {groups_.data(), size_}; }

 private:
  enum class Trial { kPassed, kNeverRan, kStayedAtZero };

  bool may_join(const Group& group, const EventSpec& spec, const Encoding& part) const;
  OpenedEvent open_member(Group& group, const EventSpec& spec, const Encoding& part, uint8_t event);
  bool add_part(const CorePmus& cores, const EventSpec& spec, const Encoding& part, uint8_t event,
                Placement& placement);
  Trial try_out(const Group& group, bool must_move);

  Kernel& kernel_;
  size_t size_ = 0;
  bool software_joins_first_ = false;
  std::array<Group, kMaxEvents * kMaxCoreKinds> groups_;
};

inline uint64_t clock_ns(clockid_t clock) {
  timespec now{};
  ::clock_gettime(clock, &now);
  return static_cast<uint64_t>(now.tv_sec) * 1'000'000'000 + now.tv_nsec;
}

}  // namespace footfall::runtime
