// Adds process ids to ftrace's events, which have only thread ids. When one program is traced, it
// also removes the partial events of other threads that switch with or wake the program's.
#pragma once

#include <functional>

#include "capture/timeline/stream_merger.h"

namespace footfall {

class ThreadFilter {
 public:
  struct OtherThread {
    std::optional<uint32_t> pid;
    std::string name;
  };
  // Looks up a thread that no event has introduced.
  using Lookup = std::function<OtherThread(uint32_t tid)>;

  ThreadFilter(StreamMerger& merger, bool follows_all, Lookup look_up)
      : merger_(merger),
        follows_all_(follows_all),
        has_begun_(follows_all),
        look_up_(std::move(look_up)) {}

  void add(TimelineEvent& event);
  // Called when one of the program's threads has just been switched in. Returns the thread that
  // earlier events put on `cpu`. If there is none, it takes that thread to be `tid`.
  uint32_t confirm_switch_in(uint32_t cpu, int64_t time, uint32_t tid);

 private:
  bool is_followed(uint32_t tid) const { return follows_all_ || pids_.contains(tid); }
  void switch_in_at_exec(const TimelineEvent& exec);
  const std::string& untraced_name(uint32_t tid, int64_t time);

  StreamMerger& merger_;
  bool follows_all_;
  bool has_begun_;
  Lookup look_up_;
  std::string first_name_;
  std::unordered_map<uint32_t, std::optional<uint32_t>> pids_;  // by tid, for traced threads
  std::unordered_map<uint32_t, std::string> untraced_names_;
  int64_t names_cached_at_ = 0;
};

}  // namespace footfall
