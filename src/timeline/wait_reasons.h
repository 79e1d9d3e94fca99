// Tells what a wait is for, from its system call and the names of its innermost frames.
#pragma once

#include "timeline/report.h"

namespace footfall {

// `is_for_mutex` is what the arguments of a futex call say.
WaitReason reason_for(const TimelineReport& timeline, uint32_t stack, uint32_t system_call,
                      bool is_for_mutex);

// Whether the stack is that of a thread which waits for CPython's global interpreter lock.
bool waits_for_python(const TimelineReport& timeline, uint32_t stack);

// A program may have one function through which it waits for locks, requests and timers alike. This
// names such a wait by the nearest caller of that function which waits for only one reason.
void see_through_wait_wrappers(TimelineReport& timeline);

// As the JSON has it, such as "lock".
std::string_view name_of(WaitReason reason);

}  // namespace footfall
