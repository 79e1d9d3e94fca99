// What the kernel's events mean, under the old and new names that LTTng, perf and ftrace give them.
#pragma once

#include <functional>

#include "model/timeline.h"

namespace footfall {

// The member of a TimelineEvent that a field is for.
enum class FieldRole : uint8_t {
  kTid,
  kPid,
  kCpu,
  kSubject,
  kSubjectPid,
  kNamespaceTid,
  kNext,
  kState,
  kIsRelocated,
  kAddress,
  kBytes,
  kContextFlags,
  kCloneFlags,      // after the subject
  kFutexOperation,  // after the futex's address
  kFutexValue,      // after its operation
  kResult,
  kNumberedText,  // a number, to follow the class's own text
  kThreadName,
  kText,
  kDetail,
};

constexpr bool is_text(FieldRole role) { return role >= FieldRole::kThreadName; }

void set_number(FieldRole role, uint64_t number, std::string_view kernel_release,
                TimelineEvent& out);
void set_text(FieldRole role, std::string_view text, TimelineEvent& out);

// A sched_switch's prev_state, as Linux has written it since 4.14.
constexpr uint32_t bits_of(TimelineEvent::State state) {
  return state == TimelineEvent::State::kRunnable  ? 0
         : state == TimelineEvent::State::kBlocked ? 1
                                                   : 16;
}

// Whether a futex call with these arguments waits for a mutex. The usual mutex, glibc's among
// others, has the value 2 while threads wait for it.
bool waits_for_mutex(uint64_t operation, uint64_t value);

// An unknown release counts as a new one.
bool is_older_linux(std::string_view release, int major, int minor);

struct KernelEventClass {
  TimelineEvent::Kind kind{};
  std::string text;
};

// Gives the role to the first of these fields that the event has; false if it has none.
using BindField = std::function<bool(FieldRole, std::initializer_list<const char*>)>;

// The name may follow that of its system and a colon.
KernelEventClass classify_kernel_event(std::string_view whole_name, const BindField& bind);

}  // namespace footfall
