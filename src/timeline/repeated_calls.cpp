#include "timeline/repeated_calls.h"

#include "base/text.h"

namespace footfall {

namespace {

// A request and its reply take a few such calls, so only those after this many count.
constexpr uint8_t kLeastStreak = 4;

}  // namespace

RepeatedCalls::Family RepeatedCalls::family_of(uint32_t name) {
  if (name >= families_.size()) families_.resize(name + size_t{1});
  if (families_[name] != Family::kUnjudged) return families_[name];
  const auto is_in = [&](std::string_view calls) {
    return std::ranges::count(split(calls, ' '), builder_.report.texts[name]) > 0;
  };
  return families_[name] =
             is_in("read readv pread64 recvfrom recvmsg write writev pwrite64 sendto sendmsg")
                 ? Family::kTransfer
             : is_in("sched_yield poll ppoll select pselect6 epoll_wait epoll_pwait epoll_pwait2")
                 ? Family::kPoll
                 : Family::kOther;
}

void RepeatedCalls::add(const Scheduler::EndedCall& call) {
  const Family family = family_of(call.name);
  const bool is_polling = family != Family::kOther && call.result == 1;
  const bool is_small =
      family == Family::kTransfer && call.result > 1 && call.result - 1 <= kMostSmallBytes;
  if (!is_polling && !is_small) return note_block(call.thread);
  if (call.thread >= streaks_.size()) streaks_.resize(call.thread + size_t{1});
  if (streaks_[call.thread] < kLeastStreak) {
    ++streaks_[call.thread];
    return;
  }
  Sums& sums = all_[{builder_.name_of(call.thread), is_polling}];
  ++sums.calls[call.name];
  ++sums.count;
  sums.bytes += call.result - 1;
  sums.time_ns += call.length_ns;
}

void RepeatedCalls::add_counted(uint32_t thread, const TimelineEvent& transfers) {
  const uint64_t calls = transfers.address;
  if (calls == 0 || transfers.bytes / calls > kMostSmallBytes || !builder_.holds(transfers.time_ns))
    return;
  Sums& sums = all_[{builder_.name_of(thread), transfers.bytes < calls / 2}];
  sums.calls[builder_.text(transfers.text)] += calls;
  sums.count += calls;
  sums.bytes += transfers.bytes;
}

void RepeatedCalls::note_block(uint32_t thread) {
  if (thread < streaks_.size()) streaks_[thread] = 0;
}

}  // namespace footfall
