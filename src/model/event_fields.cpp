#include "model/event_fields.h"

#include <bit>
#include <charconv>
#include <utility>

namespace footfall {

namespace {

constexpr uint64_t kInterruptFlags = 0x58;  // hard, soft or non-maskable
constexpr uint64_t kCloneThread = 0x10000;

// From a sched_switch's prev_state, whose bits have moved from one Linux to another.
TimelineEvent::State state_after_switch(uint64_t bits, std::string_view kernel_release) {
  using enum TimelineEvent::State;
  if (bits == 16 || bits == 32 || (bits == 64 && is_older_linux(kernel_release, 4, 14)))
    return kDead;
  if (bits == 512 && !is_older_linux(kernel_release, 3, 9)) return kBlocked;  // parked
  // Preemption is one bit above all the states, wherever they end. Others that high come in pairs.
  return bits == 0 || (bits >= 256 && std::has_single_bit(bits)) ? kRunnable : kBlocked;
}

// Takes off the first of these that it starts with.
bool take_prefix(std::string_view& name, std::initializer_list<std::string_view> prefixes) {
  for (const std::string_view prefix : prefixes) {
    if (!name.starts_with(prefix)) continue;
    name.remove_prefix(prefix.size());
    return true;
  }
  return false;
}

// These are the events that only `footfall convert --to ctf` writes.
TimelineEvent::Kind classify_own_event(std::string_view name, const BindField& bind) {
  using enum FieldRole;
  using Kind = TimelineEvent::Kind;
  if (!bind(kSubject, {"tid"}) || !bind(kText, {"stack", "words", "call"})) return Kind::kOther;
  bind(kDetail, {"system_call"});
  bind(kAddress, {"mutex", "calls"});
  bind(kNext, {"holder"});
  bind(kBytes, {"bytes"});
  return name == "wait_stack"    ? Kind::kWaitStack
         : name == "waker_stack" ? Kind::kWakerStack
         : name == "command"     ? Kind::kCommand
         : name == "transfers"   ? Kind::kTransfers
                                 : Kind::kOther;
}

}  // namespace

bool is_older_linux(std::string_view release, int major, int minor) {
  std::pair version(99, 0);
  const char* const end = release.data() + release.size();
  const char* const dot = std::from_chars(release.data(), end, version.first).ptr;
  if (dot != end) std::from_chars(dot + 1, end, version.second);
  return version < std::pair(major, minor);
}

bool waits_for_mutex(uint64_t operation, uint64_t value) {
  constexpr uint64_t kCommandBits = 127;
  constexpr uint64_t kWait = 0;
  constexpr uint64_t kLockWithPriority = 6;
  constexpr uint64_t kLockWithPriority2 = 13;
  const uint64_t command = operation & kCommandBits;
  return (command == kWait && static_cast<uint32_t>(value) == 2) || command == kLockWithPriority ||
         command == kLockWithPriority2;
}

void set_number(FieldRole role, uint64_t number, std::string_view kernel_release,
                TimelineEvent& out) {
  using enum FieldRole;
  switch (role) {
    // clang-format off
    case kTid: out.tid = number; break;
    case kPid: if (number != 0) out.pid = number; break;
    case kCpu: out.cpu = number; break;
    case kSubject: out.subject = number; break;
    case kSubjectPid: if (number != 0) out.subject_pid = number; break;
    case kNamespaceTid: out.namespace_tid = number; break;
    case kNext: out.next = number; break;
    case kState: out.state = state_after_switch(number, kernel_release); break;
    case kIsRelocated: out.is_relocated = number != 0; break;
    case kAddress: out.address = number; break;
    case kBytes: out.bytes = number; break;
    case kContextFlags: out.is_in_interrupt = (number & kInterruptFlags) != 0; break;
    case kCloneFlags: if ((number & kCloneThread) == 0) out.subject_pid = out.subject; break;
    case kFutexOperation: out.bytes = number; break;
    case kFutexValue: if (!waits_for_mutex(std::exchange(out.bytes, 0), number)) out.address = 0; break;
    case kResult: out.bytes = static_cast<int32_t>(number) < 0 ? 1 : number + 1; break;
    default: break;
      // clang-format on
  }
}

void set_text(FieldRole role, std::string_view text, TimelineEvent& out) {
  (role == FieldRole::kText     ? out.text
   : role == FieldRole::kDetail ? out.detail
                                : out.thread_name) = text;
}

KernelEventClass classify_kernel_event(std::string_view whole_name, const BindField& bind) {
  using enum FieldRole;
  using Kind = TimelineEvent::Kind;
  std::string_view name = whole_name.substr(whole_name.find(':') + 1);
  Kind kind = Kind::kOther;
  if (name == "sched_switch") {
    const bool is_whole = bind(kSubject, {"prev_tid", "prev_pid"}) &&
                          bind(kNext, {"next_tid", "next_pid"}) && bind(kState, {"prev_state"});
    kind = is_whole ? Kind::kSwitch : Kind::kOther;
    bind(kText, {"prev_comm"});
    bind(kDetail, {"next_comm"});
    name = "";
  } else if (name == "sched_waking" || name == "sched_wakeup" || name == "sched_wakeup_new") {
    if (bind(kSubject, {"tid", "pid"}))
      kind = name == "sched_wakeup" ? Kind::kWoken : Kind::kWaking;
    bind(kText, {"comm"});
    bind(kContextFlags, {"common_flags"});
    name = "";
  } else if (name == "task_rename") {
    if (bind(kText, {"newcomm"})) kind = Kind::kRename;
    bind(kSubject, {"pid"});
    name = "";
  } else if (name == "task_newtask") {
    if (bind(kSubject, {"pid"}) && bind(kCloneFlags, {"clone_flags"})) kind = Kind::kFork;
    bind(kText, {"comm"});
    name = "";
  } else if (name == "sched_process_fork") {
    if (bind(kSubject, {"child_tid"}) ? (bind(kSubjectPid, {"child_pid"}), true)
                                      : bind(kSubject, {"child_pid"}))
      kind = Kind::kFork;
    bind(kText, {"child_comm"});
    bind(kNamespaceTid, {"vtids"});
    name = "";
  } else if (name == "lttng_statedump_process_state" || name == "lttng_statedump_process_pid_ns") {
    if (bind(kSubject, {"tid"})) kind = Kind::kKnownThread;
    bind(kSubjectPid, {"pid"});
    bind(kNamespaceTid, {"vtid"});
    bind(kText, {"name"});
    name = "";
  } else if (name == "sched_process_exec") {
    kind = Kind::kExec;
    bind(kDetail, {"filename"});
  } else if (whole_name.starts_with("footfall:")) {
    kind = classify_own_event(name, bind);
  } else if (name == "exit_syscall" ||
             take_prefix(name, {"syscall_exit_", "compat_syscall_exit_"}) ||
             (name.starts_with("sys_exit") && name != whole_name)) {
    kind = Kind::kSyscallExit;
    bind(kResult, {"ret"});
  } else if (take_prefix(name, {"syscall_entry_", "compat_syscall_entry_", "sys_enter_",
                                "compat_sys_", "sys_"})) {
    kind = Kind::kSyscallEnter;
    if ((name == "enter" || name == "unknown") && bind(kNumberedText, {"id"})) name = "syscall";
    if (name == "futex")
      bind(kAddress, {"uaddr"}) && bind(kFutexOperation, {"op"}) && bind(kFutexValue, {"val"});
  } else if (name.find("irq") != name.npos || name.starts_with("hrtimer_expire_") ||
             name.starts_with("local_timer_") || whole_name.starts_with("irq_vectors:")) {
    if (name.ends_with("_exit")) kind = Kind::kEndInterrupt;
    if (name.ends_with("_entry")) kind = Kind::kInterrupt;
    name = name.substr(0, name.rfind('_'));
    take_prefix(name, {"x86_irq_vectors_", "irq_"});
    bind(kText, {"name"}) || bind(kNumberedText, {"vec"});
  }
  return {kind, std::string(name)};
}

}  // namespace footfall
