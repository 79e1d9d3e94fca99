// Completes ftrace's events, which say nothing of processes. Where it follows one program, ftrace
// also tells half the story of the threads that meet the program's, and this takes that out.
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
  // What can be found out about a thread that no event has introduced.
  using Enquiry = std::function<OtherThread(uint32_t tid)>;

  ThreadFilter(StreamMerger& merger, bool follows_all, Enquiry enquire)
      : merger_(merger),
        follows_all_(follows_all),
        has_begun_(follows_all),
        enquire_(std::move(enquire)) {}

  void add(TimelineEvent& event);
  // One of the program's threads has just been switched in. If no event has said which, it is
  // `tid`. Returns which it is.
  uint32_t confirm_switch_in(uint32_t cpu, int64_t time, uint32_t tid);

 private:
  bool is_followed(uint32_t tid) const { return follows_all_ || pids_.contains(tid); }
  void switch_in_at_exec(const TimelineEvent& exec);
  const std::string& name_of_stranger(uint32_t tid, int64_t time);

  StreamMerger& merger_;
  bool follows_all_;
  bool has_begun_;
  Enquiry enquire_;
  std::string first_name_;
  std::unordered_map<uint32_t, std::optional<uint32_t>> pids_;  // of the threads that it follows
  std::unordered_map<uint32_t, std::string> strangers_;
  int64_t strangers_since_ = 0;
};

}  // namespace footfall
