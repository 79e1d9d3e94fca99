#include "timeline/advice.h"

#include "base/text.h"

namespace footfall {

std::vector<std::string> advice_on(const TimelineContents& contents) {
  std::vector<std::string> notes;
  const auto note = [&](bool applies, const std::string& sentence) {
    if (applies) notes.push_back(sentence);
  };
  const bool is_own = contents.is_own_recording;
  const std::string as_root = "sudo footfall record --timeline";
  note(!contents.has_switches,
       "Busy cores, thread states and the split of each function's time need the kernel's context "
       "switches: " +
           (is_own ? as_root
                   : "lttng enable-event -k sched_switch,sched_process_fork,sched_process_exec; or "
                     "trace-cmd record -e sched"));
  note(!contents.has_every_thread,
       "Only some threads were traced, so the rest of each core's time is unknown" +
           (is_own ? "; for all: " + as_root + " --all-cpus" : "."));
  // footfall traces wake-ups whenever it traces system calls.
  const bool is_privileged = is_own && (contents.has_system_calls || contents.has_wakeups);
  note(is_own && contents.has_switches && !is_privileged,
       "Time on a CPU leaves out the kernel's work of switching threads and ending them, which can "
       "be a quarter of it where that happens very often.");
  if (!contents.has_wakeups && !is_privileged) {
    notes.push_back(
        (contents.has_switches ? "Blocked time includes the wait for a core after it. " : "") +
        (is_own ? "Wakers, the critical path, wake-up latency, interrupts, and every system call "
                  "and stack need: " +
                      as_root
                : "Wake-up latency, wakers and the critical path need: lttng enable-event -k "
                  "'sched_wak*'; or perf "
                  "sched record; or trace-cmd record -e sched"));
  }
  note(
      contents.estimated_ns > contents.blocked_ns / 100,
      "The stacks of brief waits are sampled: " +
          percent(contents.estimated_ns, contents.blocked_ns) +
          " of the blocked time is shared out among the stacks that were seen for such waits. Each "
          "thread's blocked time is exact.");
  note(contents.stackless_ns > contents.blocked_ns / 10,
       percent(contents.stackless_ns, contents.blocked_ns) + " of the blocked time has no stack" +
           (is_own
                ? ": those waits were too brief to be looked at, or their process may not be read."
                : ". Stacks need traced calls, or: perf sched record --call-graph dwarf"));
  note(contents.has_wakeups && contents.has_every_thread && !contents.has_critical_path,
       "This is a whole machine; --pid gives one process's critical path and findings.");
  note(!contents.has_system_calls && !is_own,
       "System calls need: lttng enable-event -k --syscall --all; or trace-cmd record -e syscalls");
  note(!contents.has_user_code,
       is_own ? "Calls need a program that is built with -finstrument-functions and not linked "
                "statically, and regions one with libfootfall's markers."
              : "Calls need a user-space trace of LTTng's, which is merged only with other CTF "
                "traces: build with -finstrument-functions, "
                "preload liblttng-ust-cyg-profile.so, and lttng enable-event -u 'lttng_ust_*'");
  note(contents.threadless_events > 0,
       "No thread is known for " + counted(contents.threadless_events, "user event") +
           ", so calls among them have no times: lttng add-context -u -t vtid -t vpid -t procname");
  note(contents.has_unmapped_code,
       "Some functions have only addresses, since the trace does not say what was loaded there: "
       "lttng enable-event -u 'lttng_ust_statedump:*,lttng_ust_lib:*', with the vpid context; or "
       "name a program that is not position-independent with --elf");
  note(contents.open_calls > 0, counted(contents.open_calls, "call") +
                                    " had not returned at the end, up to which they count.");
  note(contents.calls_in_gaps > 0,
       "User events were lost during " + counted(contents.calls_in_gaps, "call") +
           ". Such a call counts only up to the loss, so its function's times are too short.");
  return notes;
}

}  // namespace footfall
